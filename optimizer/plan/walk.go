package plan

import (
	"fmt"
	"slices"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
)

// edited returns a copy of *n that edit has changed.
func edited[T any](n *T, edit func(*T)) *T {
	c := *n
	edit(&c)
	return &c
}

// WithInputs returns a copy of n over other inputs, given in the order of Inputs.
func WithInputs(n Node, in ...Node) Node {
	switch n := n.(type) {
	case *Scan:
		return edited(n, func(*Scan) {})
	case *Values:
		return edited(n, func(*Values) {})
	case *CTEScan:
		return edited(n, func(*CTEScan) {})
	case *Filter:
		return edited(n, func(c *Filter) { c.Input = in[0] })
	case *Project:
		return edited(n, func(c *Project) { c.Input = in[0] })
	case *ProjectSet:
		return edited(n, func(c *ProjectSet) { c.Input = in[0] })
	case *Join:
		return edited(n, func(c *Join) { c.Left, c.Right = in[0], in[1] })
	case *Apply:
		return edited(n, func(c *Apply) { c.Left, c.Right = in[0], in[1] })
	case *Aggregate:
		return edited(n, func(c *Aggregate) { c.Input = in[0] })
	case *GroupingSets:
		return edited(n, func(c *GroupingSets) { c.Input = in[0] })
	case *Sort:
		return edited(n, func(c *Sort) { c.Input = in[0] })
	case *Limit:
		return edited(n, func(c *Limit) { c.Input = in[0] })
	case *DistinctOn:
		return edited(n, func(c *DistinctOn) { c.Input = in[0] })
	case *SetOp:
		return edited(n, func(c *SetOp) { c.Branches = in })
	case *With:
		return edited(n, func(c *With) { c.Def, c.Body = in[0], in[1] })
	case *Recursive:
		return edited(n, func(c *Recursive) { c.Seed, c.Step = in[0], in[1] })
	case *Window:
		return edited(n, func(c *Window) { c.Input = in[0] })
	}
	panic(fmt.Sprintf("unknown plan node %T", n))
}

// MapInputs returns n with f applied to each input: n itself if none changes.
func MapInputs(n Node, f func(Node) Node) Node {
	inputs := n.Inputs()
	if mapped, changed := mapSlice(inputs, func(in Node) (Node, bool) {
		out := f(in)
		return out, out != in
	}); changed {
		return WithInputs(n, mapped...)
	}
	return n
}

// mapSlice applies f to each element, and copies s only if f reports a change.
func mapSlice[T any](s []T, f func(T) (T, bool)) ([]T, bool) {
	out, copied := s, false
	for i, v := range s {
		if mapped, changed := f(v); changed {
			if !copied {
				out, copied = slices.Clone(s), true
			}
			out[i] = mapped
		}
	}
	return out, copied
}

// exprMapper applies f to expressions and counts those that change.
type exprMapper struct {
	f       func(*expr.Expr) *expr.Expr
	changes int
}

func (m *exprMapper) one(e *expr.Expr) *expr.Expr {
	if e == nil {
		return nil
	}
	mapped := m.f(e)
	if mapped != e {
		m.changes++
	}
	return mapped
}

func (m *exprMapper) list(es []*expr.Expr) []*expr.Expr { return each(m, es, m.one) }

func each[T any](m *exprMapper, s []T, f func(T) T) []T {
	out, _ := mapSlice(s, func(v T) (T, bool) {
		before := m.changes
		v = f(v)
		return v, m.changes != before
	})
	return out
}

func (m *exprMapper) aggregates(calls []AggregateCall) []AggregateCall {
	return each(m, calls, func(c AggregateCall) AggregateCall {
		c.Args, c.Filter = m.list(c.Args), m.one(c.Filter)
		return c
	})
}

// mapped returns n with edit applied, or n itself if no expression changed.
func mapped[T any](m *exprMapper, n *T, edit func(T) T) *T {
	c := edit(*n)
	if m.changes == 0 {
		return n
	}
	result := new(T)
	*result = c
	return result
}

// MapExprs returns n with f applied to each of its own expressions: n itself if none changes.
func MapExprs(n Node, f func(*expr.Expr) *expr.Expr) Node {
	m := &exprMapper{f: f}
	switch n := n.(type) {
	case *Scan:
		return mapped(m, n, func(c Scan) Scan {
			c.Filters = m.list(c.Filters)
			c.Live = each(m, c.Live, func(t LiveTarget) LiveTarget { t.Expr = m.one(t.Expr); return t })
			return c
		})
	case *Values:
		return mapped(m, n, func(c Values) Values { c.Rows = each(m, c.Rows, m.list); return c })
	case *Filter:
		return mapped(m, n, func(c Filter) Filter { c.Conds = m.list(c.Conds); return c })
	case *Project:
		return mapped(m, n, func(c Project) Project { c.Exprs = m.list(c.Exprs); return c })
	case *ProjectSet:
		return mapped(m, n, func(c ProjectSet) ProjectSet {
			c.Calls = each(m, c.Calls, func(call SetCall) SetCall { call.Args = m.list(call.Args); return call })
			return c
		})
	case *Join:
		return mapped(m, n, func(c Join) Join {
			c.Keys = each(m, c.Keys, func(k JoinKey) JoinKey { k.Left, k.Right = m.one(k.Left), m.one(k.Right); return k })
			c.Conds, c.Test = m.list(c.Conds), m.one(c.Test)
			return c
		})
	case *Apply:
		return mapped(m, n, func(c Apply) Apply { c.Args, c.Conds = m.list(c.Args), m.list(c.Conds); return c })
	case *Aggregate:
		return mapped(m, n, func(c Aggregate) Aggregate { c.Calls = m.aggregates(c.Calls); return c })
	case *GroupingSets:
		return mapped(m, n, func(c GroupingSets) GroupingSets { c.Calls = m.aggregates(c.Calls); return c })
	case *Limit:
		return mapped(m, n, func(c Limit) Limit { c.Count, c.Offset = m.one(c.Count), m.one(c.Offset); return c })
	case *Window:
		return mapped(m, n, func(c Window) Window {
			c.Calls = each(m, c.Calls, func(call WindowCall) WindowCall {
				call.Args, call.Filter = m.list(call.Args), m.one(call.Filter)
				call.Frame.Start.Offset, call.Frame.End.Offset = m.one(call.Frame.Start.Offset), m.one(call.Frame.End.Offset)
				return call
			})
			return c
		})
	}
	return n
}

// VisitExprs calls f on each of n's own expressions.
func VisitExprs(n Node, f func(*expr.Expr)) {
	if project, ok := n.(*Project); ok {
		// A projection may have thousands.
		for _, e := range project.Exprs {
			f(e)
		}
		return
	}
	MapExprs(n, func(e *expr.Expr) *expr.Expr { f(e); return e })
}

// SubqueryOf returns the plan of an expr.OpSubquery.
func SubqueryOf(e *expr.Expr) *Subquery { return e.Sub.(*Subquery) }

// WithSubquery returns the expr.OpSubquery e with another plan.
func WithSubquery(e *expr.Expr, sub *Subquery) *expr.Expr {
	return edited(e, func(c *expr.Expr) { c.Sub = sub })
}

// Subqueries returns the distinct subqueries in n's own expressions and in their tests.
func Subqueries(n Node) []*Subquery {
	var subs []*Subquery
	var visit func(*expr.Expr)
	visit = func(e *expr.Expr) {
		for _, arg := range e.Args {
			visit(arg)
		}
		if e.Op != expr.OpSubquery || slices.Contains(subs, SubqueryOf(e)) {
			return
		}
		sub := SubqueryOf(e)
		subs = append(subs, sub)
		if sub.Test != nil {
			visit(sub.Test)
		}
	}
	VisitExprs(n, visit)
	return subs
}

// Walk calls f on n and then on every node below it, those of subqueries included.
func Walk(n Node, f func(Node)) {
	f(n)
	for _, sub := range Subqueries(n) {
		Walk(sub.Root, f)
	}
	for _, in := range n.Inputs() {
		Walk(in, f)
	}
}

// Rewrite applies f to every node, inputs first. It does not enter subqueries, and returns n itself if nothing changes.
func Rewrite(n Node, f func(Node) Node) Node {
	return f(MapInputs(n, func(in Node) Node { return Rewrite(in, f) }))
}

// MapSubqueries returns n with f applied to each expr.OpSubquery in its own expressions, arguments first.
func MapSubqueries(n Node, f func(*expr.Expr) *expr.Expr) Node {
	if project, ok := n.(*Project); ok && !slices.ContainsFunc(project.Exprs, (*expr.Expr).HasSubquery) {
		return n
	}
	return MapExprs(n, func(e *expr.Expr) *expr.Expr {
		if !e.HasSubquery() {
			return e
		}
		return e.Rewrite(func(e *expr.Expr) *expr.Expr {
			if e.Op == expr.OpSubquery {
				return f(e)
			}
			return e
		})
	})
}

// Volatile reports whether two runs of n may differ, or have effects.
func Volatile(n Node) bool {
	volatile := false
	VisitExprs(n, func(e *expr.Expr) { volatile = volatile || e.Volatile() })
	return volatile || callsVolatile(n) || slices.ContainsFunc(n.Inputs(), Volatile)
}

func callsVolatile(n Node) bool {
	set, ok := n.(*ProjectSet)
	return ok && slices.ContainsFunc(set.Calls, func(c SetCall) bool { return c.Func.Volatility == function.Volatile })
}
