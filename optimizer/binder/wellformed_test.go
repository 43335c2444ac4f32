package binder

import (
	"fmt"
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// inspector finds where a plan breaks what package plan promises.
type inspector struct {
	meta   *plan.Metadata
	seen   map[plan.Node]bool
	faults []string
}

func faultsOf(q *plan.Query) []string {
	in := &inspector{meta: q.Meta, seen: map[plan.Node]bool{}}
	in.node(q.Root, expr.ColSet{}, nil)
	for _, r := range q.Results {
		in.require(expr.SetOf(q.Root.Output()...), r.ID)
	}
	return in.faults
}

func (in *inspector) failf(format string, args ...any) {
	in.faults = append(in.faults, fmt.Sprintf(format, args...))
}

func (in *inspector) require(available expr.ColSet, ids ...expr.ColID) {
	for _, id := range ids {
		if !available.Has(id) {
			in.failf("column %d %v is read where it is not offered", id, in.meta.Column(id))
		}
	}
}

// node checks n, within which the columns bound and the WITH queries ctes can be read.
func (in *inspector) node(n plan.Node, bound expr.ColSet, ctes []int) {
	if in.seen[n] {
		in.failf("a %T appears twice", n)
	}
	in.seen[n] = true
	if expr.SetOf(n.Output()...).Len() != len(n.Output()) {
		in.failf("a %T outputs a column twice", n)
	}
	var input expr.ColSet
	for i, below := range n.Inputs() {
		input = input.Union(expr.SetOf(below.Output()...))
		bound, ctes := bound, ctes
		switch n := n.(type) {
		case *plan.Apply:
			if i == 1 {
				bound = bound.Union(expr.SetOf(n.Params...))
			}
		case *plan.With:
			ctes = append(slices.Clip(ctes), n.Serial)[:len(ctes)+i]
		case *plan.Recursive:
			ctes = append(slices.Clip(ctes), n.Serial)[:len(ctes)+i]
		}
		in.node(below, bound, ctes)
	}
	if scan, ok := n.(*plan.CTEScan); ok && !slices.Contains(ctes, scan.Serial) {
		in.failf("%s is read where it is not defined", scan.Name)
	}
	in.require(input, columnsRead(n)...)
	available := input.Union(bound)
	plan.VisitExprs(n, func(e *expr.Expr) { in.expr(e, available, ctes) })
}

// columnsRead returns the columns that n names outside its expressions.
func columnsRead(n plan.Node) (ids []expr.ColID) {
	var keys []plan.SortKey
	switch n := n.(type) {
	case *plan.Aggregate:
		ids = n.Keys
		for _, call := range n.Calls {
			keys = append(keys, call.Order...)
		}
	case *plan.GroupingSets:
		ids = n.Keys
	case *plan.Sort:
		keys = n.Keys
	case *plan.Window:
		ids, keys = n.Partition, n.Order
	case *plan.DistinctOn:
		ids = n.Keys
	case *plan.Limit:
		ids = n.Ties
	case *plan.SetOp:
		ids = slices.Concat(n.BranchCols...)
	case *plan.With:
		ids = n.DefCols
	case *plan.Recursive:
		ids = slices.Concat(n.SeedCols, n.StepCols)
	}
	for _, key := range keys {
		ids = append(slices.Clip(ids), key.Col)
	}
	return ids
}

func (in *inspector) expr(e *expr.Expr, available expr.ColSet, ctes []int) {
	switch e.Op {
	case expr.OpColumn:
		in.require(available, e.Col)
		if declared := in.meta.Column(e.Col).Type; declared != e.Type {
			in.failf("column %d of type %s is read as %s", e.Col, declared, e.Type)
		}
	case expr.OpLet:
		available = available.Union(expr.SetOf(e.Col))
	case expr.OpSubquery:
		sub := plan.SubqueryOf(e)
		in.node(sub.Root, expr.SetOf(sub.Params...), ctes)
		if len(sub.Params) != len(e.Args) {
			in.failf("%s takes %d parameters and is given %d", sub.Label(), len(sub.Params), len(e.Args))
		}
		if sub.Test != nil {
			in.expr(sub.Test, expr.SetOf(slices.Concat(sub.Params, sub.Root.Output())...), ctes)
		}
	}
	if isUnknown(e.Type) {
		in.failf("an expression is left with type unknown")
	}
	for _, arg := range e.Args {
		in.expr(arg, available, ctes)
	}
}
