package constraints

import (
	"maps"
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
)

// maxListedRows is the most rows of VALUES whose constants become an IN list.
const maxListedRows = 64

// Deriver works out the constraints of nodes from those of their inputs.
type Deriver struct {
	env  function.Env
	meta *plan.Metadata
	ctes map[int]cte
}

type cte struct {
	cols []expr.ColID
	Summary
}

// NewDeriver returns a deriver for plans whose columns are in meta. env serves to compute calls on constants.
func NewDeriver(env function.Env, meta *plan.Metadata) *Deriver {
	return &Deriver{env, meta, map[int]cte{}}
}

// NewSet returns a set that knows nothing.
func (d *Deriver) NewSet() *Set {
	return &Set{env: d.env, meta: d.meta, columns: map[expr.ColID]column{}}
}

// Walk returns the constraints of n. It calls visit with those of each node, inputs first, subqueries aside.
func (d *Deriver) Walk(n plan.Node, visit func(plan.Node, *Set)) *Set {
	var inputs []*Set
	for i, in := range n.Inputs() {
		inputs = append(inputs, d.Walk(in, visit))
		if with, ok := n.(*plan.With); ok && i == 0 {
			d.DefineCTE(with, inputs[0])
		}
	}
	s := d.Step(n, inputs...)
	visit(n, s)
	return s
}

// DefineCTE tells the scans of with what holds of its definition. Without it, nothing is known of them.
func (d *Deriver) DefineCTE(with *plan.With, def *Set) {
	d.ctes[with.Serial] = cte{with.DefCols, def.Summary(with.DefCols)}
}

// Step returns the constraints of n, given those of its inputs, which it uses up.
func (d *Deriver) Step(n plan.Node, inputs ...*Set) *Set {
	s, _ := d.step(n, inputs, func(s *Set, conds []*expr.Expr) { s.Add(conds...) })
	return s
}

// Verdict is what the constraints say about a node's own conditions.
type Verdict struct {
	Needed, Redundant []*expr.Expr
	// NeverTrue says that no row or pair of rows passes them.
	NeverTrue bool
}

// Judge is Step, and also sifts the conditions of a scan, a filter or a join that has no keys yet.
func (d *Deriver) Judge(n plan.Node, inputs ...*Set) (*Set, Verdict) {
	var v Verdict
	s, tested := d.step(n, inputs, func(s *Set, conds []*expr.Expr) { v.Needed, v.Redundant = s.Sift(conds) })
	v.NeverTrue = tested != nil && tested.impossible
	return s, v
}

// step returns the constraints of n, and those of the rows that pass its conditions, which it has add put in.
func (d *Deriver) step(n plan.Node, inputs []*Set, add func(*Set, []*expr.Expr)) (out, tested *Set) {
	switch n := n.(type) {
	case *plan.Scan:
		out = d.NewSet()
		out.AddTable(n)
		add(out, n.Filters)
	case *plan.Filter:
		out = inputs[0]
		add(out, n.Conds)
	case *plan.Join:
		conds := slices.Clip(n.Conds)
		for _, key := range n.Keys {
			conds = append(conds, key.Equality())
		}
		return d.join(n.Kind, n, inputs, conds, add)
	case *plan.Apply:
		if n.Kind == plan.InnerJoin {
			for i, param := range n.Params {
				inputs[1].Define(param, n.Args[i])
			}
		}
		return d.join(n.Kind, n, inputs, n.Conds, add)
	default:
		return d.unconditional(n, inputs), nil
	}
	return out, out
}

// AddTable adds the NOT NULL and CHECK constraints of the table that scan reads.
func (s *Set) AddTable(scan *plan.Scan) {
	declared := scan.Table.Source.Columns()
	for i, position := range scan.Positions {
		if position >= 0 && declared[position].NotNull {
			s.addNotNull(scan.Cols[i])
		}
	}
	if len(scan.Checks) == 0 {
		return
	}
	var read expr.ColSet
	refs := map[expr.ColID]*expr.Expr{}
	for i, position := range scan.Positions {
		if position >= 0 {
			read.Add(plan.CheckColumn(position))
			refs[plan.CheckColumn(position)] = s.meta.Ref(scan.Cols[i])
		}
	}
	for _, check := range scan.Checks {
		if check.Columns().SubsetOf(read) {
			s.Add(&expr.Expr{Op: expr.OpCoalesce, Type: types.Bool, Args: []*expr.Expr{check.Substitute(refs), expr.True}})
		}
	}
}

func (s *Set) addNotNull(id expr.ColID) { s.Add(expr.Predicate(expr.OpIsNotNull, s.meta.Ref(id))) }

// AddProjection adds the definitions of the columns that n computes or renames.
func (s *Set) AddProjection(n *plan.Project) {
	s.definitions = slices.Grow(s.definitions, len(n.Cols))
	if len(n.Cols) > 2*len(s.columns) {
		columns := make(map[expr.ColID]column, len(s.columns)+len(n.Cols))
		maps.Copy(columns, s.columns)
		s.columns = columns
	}
	for i, e := range n.Exprs {
		if e.Op != expr.OpColumn || e.Col != n.Cols[i] {
			s.Define(n.Cols[i], e)
		}
	}
}

func (d *Deriver) join(kind plan.JoinKind, n plan.Node, sets []*Set, conds []*expr.Expr, add func(*Set, []*expr.Expr)) (out, tested *Set) {
	sides, left, right := n.Inputs(), 0, 1
	if kind.DrivenByRight() {
		kind, left, right = kind.Mirror(), 1, 0
	}
	if kind == plan.InnerJoin || kind == plan.SemiJoin {
		out = merge(sets[left], sets[right])
		add(out, conds)
		return out, out
	}
	// The conditions and the right side's constraints hold only of the rows that found a match.
	out, tested = sets[left], sets[right]
	matching := out.Summary(ReadBy(conds, sides[left]))
	if kind == plan.FullJoin {
		out = d.NewSet().Load(out.Summary(sides[left].Output()).aliases())
		out.impossible = sets[left].impossible && sets[right].impossible
	}
	if kind != plan.AntiJoin && kind != plan.MarkJoin {
		out.Load(tested.Summary(sides[right].Output()).aliases())
	}
	add(tested.Load(matching), conds)
	return out, tested
}

// ReadBy returns the columns of n that conds read.
func ReadBy(conds []*expr.Expr, n plan.Node) []expr.ColID {
	read := expr.And(conds...).Columns()
	return slices.DeleteFunc(slices.Clone(n.Output()), func(id expr.ColID) bool { return !read.Has(id) })
}

func (d *Deriver) unconditional(n plan.Node, inputs []*Set) *Set {
	switch n := n.(type) {
	case *plan.Values:
		return d.values(n)
	case *plan.Project:
		inputs[0].AddProjection(n)
		return inputs[0]
	case *plan.Sort, *plan.Limit, *plan.DistinctOn, *plan.ProjectSet:
		return inputs[0]
	case *plan.Window:
		for _, call := range n.Calls {
			inputs[0].addCall(call.Col, call.Func)
		}
		return inputs[0]
	case *plan.Aggregate:
		// The keys are those of one of the group's rows. With none there is a row even for no input.
		s := inputs[0]
		if len(n.Keys) == 0 {
			s = d.NewSet()
		}
		return s.addCalls(n.Calls)
	case *plan.GroupingSets:
		return d.groupingSets(n, inputs[0]).addCalls(n.Calls)
	case *plan.SetOp:
		return d.setOp(n, inputs)
	case *plan.Recursive:
		return d.union(n.Cols, [][]expr.ColID{n.SeedCols, n.StepCols}, inputs)
	case *plan.With:
		return inputs[1]
	case *plan.CTEScan:
		if def, ok := d.ctes[n.Serial]; ok {
			s := d.NewSet().Load(def.Summary)
			for i, position := range n.Positions {
				s.Define(n.Cols[i], d.meta.Ref(def.cols[position]))
			}
			// Two scans are different rows, so neither may mention the definition's columns.
			return d.NewSet().Load(s.Summary(n.Cols))
		}
	}
	return d.NewSet()
}

func (s *Set) addCalls(calls []plan.AggregateCall) *Set {
	for _, call := range calls {
		s.addCall(call.Col, call.Func)
	}
	return s
}

// addCall adds what is known of the result of an aggregate or a window function that counts rows.
func (s *Set) addCall(col expr.ColID, f *function.Func) {
	var least int64
	switch f.Name {
	case "row_number", "rank", "dense_rank":
		least = 1
	case "count":
	default:
		return
	}
	s.Add(expr.Predicate(expr.OpGe, s.meta.Ref(col), expr.Const(types.Int8, types.IntValue(least))))
}

func (d *Deriver) values(n *plan.Values) *Set {
	s := d.NewSet()
	s.impossible = len(n.Rows) == 0
	if s.impossible || len(n.Rows) > maxListedRows {
		return s
	}
	for i, id := range n.Cols {
		list := []*expr.Expr{d.meta.Ref(id)}
		for _, row := range n.Rows {
			if row[i].Op == expr.OpConst && !row[i].Value.Null {
				list = append(list, row[i])
			}
		}
		if len(n.Rows) == 1 {
			s.Define(id, n.Rows[0][i])
		} else if len(list) > len(n.Rows) && hasRanges(list[0].Type) {
			s.Add(expr.Predicate(expr.OpIn, list...))
		}
	}
	return s
}

// groupingSets keeps what is known of the keys that are in every set. Any other is NULL in some rows.
func (d *Deriver) groupingSets(n *plan.GroupingSets, in *Set) *Set {
	if slices.ContainsFunc(n.Sets, func(set []int) bool { return len(set) == 0 }) {
		return d.NewSet()
	}
	for i, id := range n.Cols {
		if !slices.ContainsFunc(n.Sets, func(set []int) bool { return !slices.Contains(set, i) }) {
			in.Define(id, d.meta.Ref(n.Keys[i]))
		}
	}
	return in
}
