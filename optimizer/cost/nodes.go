package cost

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// The guesses for what cannot be known before the run.
const (
	setFunctionRows = 100
	recursionRounds = 10
	// leastUnmatched is the share that an anti join is expected to keep even if every row seems to have a match.
	leastUnmatched = 0.1
)

// above returns a relation that offers in's columns and costs that much more.
func above(in *Relation, rows, cost float64) *Relation {
	return &Relation{Rows: max(rows, 1), Cost: in.Cost + cost, Floor: in.Floor, inputs: []*Relation{in}, own: map[expr.ColID]Column{}}
}

// seal marks a relation that no runtime filter passes through.
func seal(r *Relation) *Relation {
	r.sealed, r.Floor = true, r.Cost
	return r
}

// addOpaque gives r those of cols that it does not know yet.
func (e *Estimator) addOpaque(r *Relation, cols ...expr.ColID) *Relation {
	for _, id := range cols {
		if _, ok := r.column(id); !ok {
			r.own[id] = opaque(e.meta.Column(id).Type, max(r.Rows, 1))
		}
	}
	return r
}

func (e *Estimator) node(n plan.Node) *Relation {
	switch n := n.(type) {
	case *plan.Scan:
		return e.scan(n)
	case *plan.Values:
		return e.addOpaque(&Relation{Rows: float64(len(n.Rows)), own: map[expr.ColID]Column{}}, n.Cols...)
	case *plan.Filter:
		in := e.Of(n.Input)
		r := e.filtered(in, e.regarded(n.Conds), nil)
		r.Cost, r.Floor = in.Cost+in.Rows*expressionCost*float64(len(n.Conds)), in.Floor
		return r
	case *plan.Project:
		return e.project(n)
	case *plan.ProjectSet:
		in := e.Of(n.Input)
		rows := in.Rows * setRows(n.Calls[0])
		return e.addOpaque(above(in, rows, rows*expressionCost), n.Output()...)
	case *plan.Join:
		return e.join(n)
	case *plan.Apply:
		left, right := e.Of(n.Left), e.Of(n.Right)
		r := above(left, left.Rows*right.Rows, left.Rows*right.Cost)
		return e.addOpaque(r, n.Right.Output()...)
	case *plan.Aggregate:
		return e.addOpaque(e.aggregate(e.Of(n.Input), n.Keys, len(n.Calls)), n.Output()...)
	case *plan.GroupingSets:
		return e.groupingSets(n)
	case *plan.Sort:
		in := e.Of(n.Input)
		rows := in.Rows
		if n.Top != 0 {
			rows = min(rows, float64(n.Top))
		}
		return above(in, rows, in.Rows*compareCost*math.Log2(rows+1))
	case *plan.Limit:
		return e.limit(n)
	case *plan.DistinctOn:
		in := e.Of(n.Input)
		return seal(above(in, e.Groups(in, n.Keys), in.Rows*compareCost))
	case *plan.SetOp:
		return e.setOp(n)
	case *plan.With:
		e.Define(n.Serial, n.Def, n.DefCols)
		body := e.Of(n.Body)
		return above(body, body.Rows, e.Of(n.Def).Cost)
	case *plan.CTEScan:
		return e.cteScan(n)
	case *plan.Recursive:
		e.Define(n.Serial, n.Seed, n.SeedCols)
		seed, step := e.Of(n.Seed), e.Of(n.Step)
		return e.addOpaque(seal(above(seed, seed.Rows+recursionRounds*step.Rows, recursionRounds*step.Cost)), n.Cols...)
	case *plan.Window:
		in := e.Of(n.Input)
		return e.addOpaque(seal(above(in, in.Rows, in.Rows*compareCost*math.Log2(in.Rows+1))), n.Output()...)
	}
	return e.addOpaque(&Relation{Rows: unknownRows, own: map[expr.ColID]Column{}}, n.Output()...)
}

func (e *Estimator) project(n *plan.Project) *Relation {
	in := e.Of(n.Input)
	r := above(in, in.Rows, 0)
	r.own = make(map[expr.ColID]Column, len(n.Cols))
	for i, value := range n.Exprs {
		if value.Op != expr.OpColumn {
			r.Cost += in.Rows * expressionCost
		}
		if value.Op != expr.OpColumn || value.Col != n.Cols[i] {
			r.own[n.Cols[i]] = Scope{in}.Column(value)
		}
	}
	return r
}

// setRows returns the rows of one call, which are known for a series of constant whole numbers.
func setRows(call plan.SetCall) float64 {
	if call.Func.Name != "generate_series" || len(call.Args) != 2 || call.Args[0].Op != expr.OpConst || call.Args[1].Op != expr.OpConst {
		return setFunctionRows
	}
	first, hasFirst := position(call.Args[0].Type, call.Args[0].Value)
	last, hasLast := position(call.Args[1].Type, call.Args[1].Value)
	if !hasFirst || !hasLast {
		return 1
	}
	return max(last-first+1, 1)
}

// Factor returns the rows that a join of that kind, which is driven by its left side, outputs for each row there.
func (m Matches) Factor(kind plan.JoinKind) float64 {
	switch kind {
	case plan.InnerJoin:
		return m.Fanout
	case plan.LeftJoin, plan.FullJoin:
		return m.Fanout + 1 - m.Matched
	case plan.SemiJoin:
		return m.Matched
	case plan.AntiJoin:
		return max(1-m.Matched, leastUnmatched)
	}
	return 1
}

func (e *Estimator) join(n *plan.Join) *Relation {
	conds := slices.Clone(n.Conds)
	for _, key := range n.Keys {
		conds = append(conds, key.Equality())
	}
	probe, build := e.Of(n.Left), e.Of(n.Right)
	kind, left, right := n.Kind, probe, build
	if kind.DrivenByRight() {
		kind, left, right = kind.Mirror(), build, probe
	}
	matches := e.Matches(Scope{left}, right, conds)
	r := &Relation{Rows: left.Rows * matches.Factor(kind), inputs: []*Relation{probe, build}, own: map[expr.ColID]Column{}}
	if kind == plan.FullJoin {
		r.Rows, r.sealed = max(r.Rows, right.Rows), true
	}
	if kind == plan.LeftJoin {
		for _, id := range n.Output() {
			if c, ok := right.column(id); ok {
				c.Nulls += (1 - c.Nulls) * max(1-matches.Matched, leastUnmatched) / max(matches.Factor(kind), 1)
				c.Distinct, c.Reachable, c.sample = max(1, min(c.Distinct, r.Rows)), false, nil
				r.own[id] = c
			}
		}
	}
	if n.Mark != 0 {
		e.addOpaque(r, n.Mark)
	}
	e.correct(n, r)
	r.Floor = probe.Floor + build.Floor
	r.Cost = probe.Cost + build.Cost + joinOf(n, Side{Rows: probe.Rows}, Side{build.Rows, e.Weight(build, n.Right.Output())},
		Side{r.Rows, float64(len(n.Output()))})
	return r
}

// joinOf returns the cost of n by its method, its inputs aside.
func joinOf(n *plan.Join, probe, build, output Side) float64 {
	total := Join(probe, build, output, n.Hashed())
	if n.Merged {
		total += (probe.Rows + build.Rows) * mergeRowCost
	}
	return total
}

// Groups returns the number of distinct combinations of keys in r.
func (e *Estimator) Groups(r *Relation, keys []expr.ColID) float64 {
	// The columns of one origin have no more combinations than it has rows.
	type source struct {
		origin       *origin
		combinations float64
	}
	var sources []source
	groups := 1.0
	for _, id := range keys {
		c := Scope{r}.Column(e.meta.Ref(id))
		if c.origin == nil {
			groups = min(groups*c.Distinct, maxRows)
			continue
		}
		i := slices.IndexFunc(sources, func(s source) bool { return s.origin == c.origin })
		if i < 0 {
			i, sources = len(sources), append(sources, source{c.origin, 1})
		}
		sources[i].combinations = min(sources[i].combinations*c.Distinct, c.origin.kept)
	}
	for _, s := range sources {
		groups = min(groups*s.combinations, maxRows)
	}
	return max(1, min(groups, r.Rows))
}

func (e *Estimator) aggregate(in *Relation, keys []expr.ColID, calls int) *Relation {
	groups := e.Groups(in, keys)
	r := above(in, groups, Grouping(in.Rows, groups, e.Weight(in, keys)+float64(calls)))
	source := &origin{rows: groups, kept: groups}
	for _, id := range keys {
		c := Scope{in}.Column(e.meta.Ref(id))
		c.Distinct, c.origin, c.sample = min(c.Distinct, groups), source, nil
		r.own[id] = c
	}
	return r
}

func (e *Estimator) groupingSets(n *plan.GroupingSets) *Relation {
	in := e.Of(n.Input)
	r := above(in, 0, 0)
	r.Rows = 0
	for _, set := range n.Sets {
		keys := make([]expr.ColID, len(set))
		for i, key := range set {
			keys[i] = n.Keys[key]
		}
		one := e.aggregate(in, keys, len(n.Calls))
		r.Rows, r.Cost = r.Rows+one.Rows, r.Cost+one.Cost-in.Cost
	}
	for i, id := range n.Cols {
		r.own[id] = detached(Scope{in}.Column(e.meta.Ref(n.Keys[i])))
	}
	return e.addOpaque(seal(r), n.Output()...)
}

// detached returns a column that no longer stands for the rows of a scan.
func detached(c Column) Column {
	c.Reachable, c.origin, c.sample = false, nil, nil
	return c
}

func (e *Estimator) limit(n *plan.Limit) *Relation {
	in := e.Of(n.Input)
	rows := in.Rows
	if n.Count != nil && n.Count.Op == expr.OpConst && !n.Count.Value.Null {
		rows = min(rows, float64(n.Count.Value.Word))
	}
	return seal(above(in, rows, 0))
}

func (e *Estimator) setOp(n *plan.SetOp) *Relation {
	r := &Relation{own: map[expr.ColID]Column{}}
	for b, branch := range n.Branches {
		in := e.Of(branch)
		r.Cost, r.Floor = r.Cost+in.Cost, r.Floor+in.Floor
		switch {
		case b == 0 || n.Kind == plan.UnionAll:
			r.Rows += in.Rows
			for i, id := range n.Cols {
				r.own[id] = united(r.own[id], Scope{in}.Column(e.meta.Ref(n.BranchCols[b][i])), n.Kind == plan.UnionAll)
			}
		case n.Kind == plan.Intersect || n.Kind == plan.IntersectAll:
			r.Rows = min(r.Rows, in.Rows)
		}
		if n.Kind != plan.UnionAll {
			r.Cost += Grouping(in.Rows, in.Rows, float64(len(n.Cols)))
		}
	}
	return r
}

// united adds a branch's column to that of the branches before it, whose Domain is 0 if there are none.
func united(all, branch Column, reachable bool) Column {
	reachable = reachable && (all.Reachable || branch.Reachable)
	if all.Domain > 0 {
		branch.span = span{min(all.span.lo, branch.span.lo), max(all.span.hi, branch.span.hi), all.span.known && branch.span.known, branch.span.step}
		if branch.Domain == 1 {
			// Branches are often told apart by a constant.
			branch.Domain, branch.Distinct = all.Domain+1, all.Distinct+1
		}
		branch.Domain = max(all.Domain, branch.Domain)
		branch.Distinct = min(all.Distinct+branch.Distinct, branch.Domain)
	}
	branch = detached(branch)
	branch.Reachable = reachable
	return branch
}

func (e *Estimator) cteScan(n *plan.CTEScan) *Relation {
	r := &Relation{Rows: unknownRows, own: map[expr.ColID]Column{}}
	if cte, ok := e.ctes[n.Serial]; ok {
		def := e.Of(cte.def)
		r.Rows = def.Rows
		source := &origin{rows: r.Rows, kept: r.Rows}
		for i, id := range n.Cols {
			c := detached(Scope{def}.Column(e.meta.Ref(cte.cols[n.Positions[i]])))
			c.origin = source
			r.own[id] = c
		}
	}
	r.Cost = r.Rows * float64(len(n.Cols))
	return e.addOpaque(seal(r), n.Cols...)
}
