package rules

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/constraints"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// inferFilters gives each scan the conditions that its rows must meet to count for the result.
//
// It works a zone at a time. A zone is filters, projections, sorts and joins, each output row of which is made
// from one row of each of its leaves. So a constraint from anywhere in it may filter any leaf that it can be restated on.
func (p *planner) inferFilters(root plan.Node, _ expr.ColSet) plan.Node {
	if !anyNode(root, joinsOrFilters) {
		return root
	}
	f := inferrer{p, constraints.NewDeriver(p.env, p.meta), map[plan.Node]constraints.Summary{}}
	root, _ = f.zone(root, nil, false)
	return root
}

// joinsOrFilters reports whether n has something to tell a scan that the scan does not test already.
func joinsOrFilters(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Join, *plan.Apply, *plan.Filter:
		return true
	case *plan.SetOp:
		return intersects(n)
	}
	return false
}

func intersects(n plan.Node) bool {
	op, ok := n.(*plan.SetOp)
	return ok && (op.Kind == plan.Intersect || op.Kind == plan.IntersectAll)
}

type inferrer struct {
	*planner
	deriver   *constraints.Deriver
	summaries map[plan.Node]constraints.Summary
}

// zonePart reports whether n is within a zone. A node that calls something volatile must see exactly the rows it does.
func zonePart(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Filter, *plan.Project, *plan.Sort, *plan.With:
		return !volatileHere(n)
	case *plan.Join:
		return n.Kind != plan.FullJoin && !n.Kind.DrivenByRight() && !volatileHere(n)
	}
	return false
}

// needsMatch reports whether each row that j outputs has a match, so that its right side is in the zone of its left.
func needsMatch(j *plan.Join) bool { return j.Kind == plan.InnerJoin || j.Kind == plan.SemiJoin }

// gather adds the constraints of the zone that starts at n to s.
func (f inferrer) gather(n plan.Node, s *constraints.Set) *constraints.Set {
	if scan, ok := n.(*plan.Scan); ok {
		s.AddTable(scan)
		s.Add(scan.Filters...)
		return s
	}
	if !zonePart(n) {
		return s.Load(f.summary(n))
	}
	switch n := n.(type) {
	case *plan.Filter:
		f.gather(n.Input, s).Add(n.Conds...)
	case *plan.Project:
		f.gather(n.Input, s).AddProjection(n)
	case *plan.Sort:
		f.gather(n.Input, s)
	case *plan.With:
		f.defineCTEOnce(n)
		f.gather(n.Body, s)
	case *plan.Join:
		if f.gather(n.Left, s); needsMatch(n) {
			f.gather(n.Right, s).Add(n.Conds...)
		}
	}
	return s
}

func (f inferrer) defineCTEOnce(n *plan.With) {
	if _, done := f.summaries[n]; !done {
		f.summaries[n] = constraints.Summary{}
		f.deriver.DefineCTE(n, f.gather(n.Def, f.deriver.NewSet()))
	}
}

// summary returns the constraints of a leaf.
func (f inferrer) summary(n plan.Node) constraints.Summary {
	sum, done := f.summaries[n]
	if !done {
		inputs := mapEach(n.Inputs(), func(in plan.Node) *constraints.Set { return f.gather(in, f.deriver.NewSet()) })
		sum = f.deriver.Step(n, inputs...).Summary(n.Output())
		f.summaries[n] = sum
	}
	return sum
}

// placement is how one zone's constraints are handed to its leaves.
type placement struct {
	inferrer
	required *constraints.Set
	// track asks for the constraints that hold of each rewritten node.
	track bool
	// repeat also gives a leaf the conditions that are written on it further up.
	repeat bool
}

// zone rewrites the zone that starts at n, of whose rows only those count that meet given.
// If track, it also returns the constraints of the result.
func (f inferrer) zone(n plan.Node, given []constraints.Fact, track bool) (plan.Node, *constraints.Set) {
	required := f.deriver.NewSet()
	if _, alone := n.(*plan.Scan); !alone || len(given) > 0 {
		f.gather(n, required)
	}
	for _, fact := range given {
		required.AddFact(fact)
	}
	return placement{inferrer: f, required: required, track: track}.rewrite(n)
}

func (z placement) rewrite(n plan.Node) (plan.Node, *constraints.Set) {
	if scan, ok := n.(*plan.Scan); ok {
		return z.scan(scan)
	}
	if !zonePart(n) || z.ctx.Err() != nil {
		return z.leaf(n)
	}
	if j, ok := n.(*plan.Join); ok && !needsMatch(j) {
		return z.outerJoin(j)
	}
	inputs := slices.Clone(n.Inputs())
	sets := make([]*constraints.Set, len(inputs))
	for i, in := range inputs {
		if _, isWith := n.(*plan.With); isWith && i == 0 {
			inputs[i], _ = z.zone(in, nil, false)
		} else {
			inputs[i], sets[i] = z.rewrite(in)
		}
	}
	return z.rebuild(n, inputs, sets)
}

func (z placement) rebuild(n plan.Node, inputs []plan.Node, sets []*constraints.Set) (plan.Node, *constraints.Set) {
	if !slices.Equal(inputs, n.Inputs()) {
		n = plan.WithInputs(n, inputs...)
	}
	if !z.track {
		return n, nil
	}
	return n, z.deriver.Step(n, sets...)
}

// outerJoin filters the right side by what holds of the left rows that do arrive. Were it to go by what
// is tested further up, a left row could lose its match and then fail in an expression on the way there.
func (z placement) outerJoin(j *plan.Join) (plan.Node, *constraints.Set) {
	below := z
	below.track, below.repeat = true, !z.on(pushFilters)
	left, known := below.rewrite(j.Left)
	given := known.On(constraints.ReadBy(j.Conds, left))
	for _, cond := range j.Conds {
		given = append(given, constraints.Fact{Cond: cond})
	}
	right, matches := z.zone(j.Right, given, z.track)
	return z.rebuild(j, []plan.Node{left, right}, []*constraints.Set{known, matches})
}

func (z placement) scan(n *plan.Scan) (plan.Node, *constraints.Set) {
	facts := z.required.On(n.Cols)
	if !z.track && !slices.ContainsFunc(facts, z.wanted) {
		return n, nil
	}
	known := z.deriver.Step(n)
	added := z.news(facts, known)
	if len(added) == 0 {
		return n, known
	}
	scan := *n
	scan.Filters = orderConds(n.Filters, added)
	return &scan, known
}

func (z placement) wanted(fact constraints.Fact) bool { return fact.Inferred || z.repeat }

// news returns the filters for those of facts that tell a leaf something, and adds them to what is known there.
func (z placement) news(facts []constraints.Fact, known *constraints.Set) []*expr.Expr {
	var conds []*expr.Expr
	for _, fact := range keep(facts, z.wanted) {
		for _, cond := range expr.Conjuncts(z.tidy(fact.Cond)) {
			cond = trial(cond)
			// The estimate of the join allows for NULLs and for the ranges of single columns. Anything else would count twice.
			if cond.Op == expr.OpIsNotNull || fact.Carried && cond.Columns().Len() > 1 {
				z.estimator.Disregard(cond)
			}
			conds = append(conds, cond)
		}
	}
	if conds, _ = known.Sift(conds); len(conds) > 0 {
		z.fire(inferFilters)
		z.notes.Inferred = append(z.notes.Inferred, conds...)
	}
	return conds
}

// leaf hands what it can to the zones below n, and tests the rest above it.
func (z placement) leaf(n plan.Node) (plan.Node, *constraints.Set) {
	facts := z.unknownTo(n, z.required.On(n.Output()))
	// IS NOT NULL is not worth an operator of its own.
	rest := keep(facts, func(fact constraints.Fact) bool { return z.wanted(fact) && fact.Cond.Op != expr.OpIsNotNull })
	z.track = z.track || len(rest) > 0
	inputs := slices.Clone(n.Inputs())
	sets := make([]*constraints.Set, len(inputs))
	for i, in := range inputs {
		var given []constraints.Fact
		if len(facts) > 0 && !volatileHere(n) {
			given = z.passDown(n, i)
		}
		inputs[i], sets[i] = z.zone(in, given, z.track)
	}
	n, known := z.rebuild(n, inputs, sets)
	if len(rest) == 0 {
		return n, known
	}
	return filter(n, z.news(rest, known)), known
}

// unknownTo leaves out the facts that hold of n as it is. What one branch of an INTERSECT knows is still news to the other.
func (z placement) unknownTo(n plan.Node, facts []constraints.Fact) []constraints.Fact {
	if len(facts) == 0 || intersects(n) {
		return facts
	}
	known := z.deriver.NewSet().Load(z.summary(n))
	return keep(facts, func(fact constraints.Fact) bool { return !known.Implies(fact.Cond) })
}

// passDown returns the zone's constraints that may filter one of a leaf's inputs.
func (z placement) passDown(n plan.Node, input int) []constraints.Fact {
	var through passage
	var with substitution
	if op, ok := n.(*plan.SetOp); ok && (input == 0 || op.Kind == plan.UnionAll || intersects(op)) {
		through, with = passageOfSetOp(op), z.renaming(op.Cols, op.BranchCols[input])
	} else if input == 0 {
		through, with = z.passageOf(n)
	}
	if through.allows == nil {
		return nil
	}
	cols := keep(n.Output(), func(id expr.ColID) bool { return through.allows(expr.Predicate(expr.OpIsNotNull, z.meta.Ref(id))) })
	facts := keep(z.required.On(cols), func(fact constraints.Fact) bool { return through.allows(fact.Cond) })
	for i, fact := range facts {
		facts[i].Cond, facts[i].Inferred = fact.Cond.Substitute(with), z.wanted(fact) || intersects(n)
	}
	return facts
}
