package constraints

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// maxUnionNodes is the size of the largest OR that stands for the branches of a union.
const maxUnionNodes = 1000

func (d *Deriver) setOp(n *plan.SetOp, branches []*Set) *Set {
	if n.Kind == plan.UnionAll {
		return d.union(n.Cols, n.BranchCols, branches)
	}
	// A row of the result equals one of the first branch, and for INTERSECT one of the second, but need not be the same.
	s, equalled := branches[0], n.BranchCols[:1]
	if n.Kind == plan.Intersect || n.Kind == plan.IntersectAll {
		s, equalled = merge(s, branches[1]), n.BranchCols
	}
	for _, cols := range equalled {
		for i, id := range n.Cols {
			s.Add(expr.Predicate(expr.OpNotDistinct, d.meta.Ref(id), d.meta.Ref(cols[i])))
		}
	}
	return d.NewSet().Load(s.Summary(n.Cols))
}

// union returns what all branches share, and the OR of the rest.
func (d *Deriver) union(cols []expr.ColID, branchCols [][]expr.ColID, branches []*Set) *Set {
	var live []*Set
	for b, branch := range branches {
		for i, id := range cols {
			branch.Define(id, d.meta.Ref(branchCols[b][i]))
		}
		if !branch.impossible {
			live = append(live, branch)
		}
	}
	if len(live) == 0 {
		return d.NewSet().Load(Summary{Impossible: true})
	}
	shared := live[0].Summary(cols)
	for _, branch := range live[1:] {
		shared.Conds = slices.DeleteFunc(shared.Conds, func(c *expr.Expr) bool { return c.CanFail() && !branch.states(c) || !branch.Implies(c) })
		shared.Definitions = slices.DeleteFunc(shared.Definitions, func(def Definition) bool {
			t, value := branch.intern(d.meta.Ref(def.Col)), branch.intern(def.Value)
			return branch.find(t) != branch.find(value)
		})
	}
	s := d.NewSet().Load(shared)
	if either := s.either(cols, live); either != nil {
		s.Add(either)
	}
	return s
}

// states reports whether cond has been found true, and so does not fail.
func (s *Set) states(cond *expr.Expr) bool { return s.class(s.intern(cond)).possible == isTrue }

// either returns the OR of what each branch knows about cols and s does not, or nil if some branch knows no more.
func (s *Set) either(cols []expr.ColID, branches []*Set) *expr.Expr {
	var arms []*expr.Expr
	nodes := 0
	for _, branch := range branches {
		sum := branch.Summary(cols)
		for _, def := range sum.Definitions {
			switch ref := s.meta.Ref(def.Col); {
			case def.Value.Op != expr.OpConst:
			case def.Value.Value.Null:
				sum.Conds = append(sum.Conds, expr.Predicate(expr.OpIsNull, ref))
			case hasRanges(ref.Type):
				sum.Conds = append(sum.Conds, expr.Predicate(expr.OpEq, ref, def.Value))
			}
		}
		own := slices.DeleteFunc(sum.Conds, func(c *expr.Expr) bool { return c.Op == expr.OpIsNotNull || c.CanFail() || s.Implies(c) })
		arm := expr.And(own...)
		if len(own) == 0 || arm.Any(func(*expr.Expr) bool { nodes++; return nodes > maxUnionNodes }) {
			return nil
		}
		arms = append(arms, arm)
	}
	return expr.Or(arms...)
}
