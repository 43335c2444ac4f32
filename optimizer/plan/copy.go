package plan

import "github.com/winnowdb/winnow/sql/expr"

// Copy returns a copy of n in which every column, CTE and subquery that n defines has a fresh
// id, and the new id of each of those columns. n must not have live filters yet.
func Copy(n Node, meta *Metadata) (Node, map[expr.ColID]expr.ColID) {
	c := copier{meta: meta, cols: map[expr.ColID]expr.ColID{}, serials: map[int]int{}, subs: map[*Subquery]*Subquery{}}
	Walk(n, c.define)
	return c.node(n), c.cols
}

type copier struct {
	meta    *Metadata
	cols    map[expr.ColID]expr.ColID
	serials map[int]int
	subs    map[*Subquery]*Subquery
}

func (c *copier) fresh(ids []expr.ColID) {
	for _, id := range ids {
		if c.cols[id] == 0 {
			c.cols[id] = c.meta.NewColumn(c.meta.Column(id))
		}
	}
}

func (c *copier) define(n Node) {
	c.fresh(n.Output())
	for _, sub := range Subqueries(n) {
		c.fresh(sub.Params)
	}
	switch n := n.(type) {
	case *Apply:
		c.fresh(n.Params)
	case *With:
		c.serials[n.Serial] = c.meta.NewSerial()
	case *Recursive:
		c.serials[n.Serial] = c.meta.NewSerial()
	}
}

func (c *copier) col(id expr.ColID) expr.ColID {
	if fresh := c.cols[id]; fresh != 0 {
		return fresh
	}
	return id
}

func (c *copier) serial(serial int) int {
	if fresh := c.serials[serial]; fresh != 0 {
		return fresh
	}
	return serial
}

func convert[T any](s []T, f func(T) T) []T {
	out, _ := mapSlice(s, func(v T) (T, bool) { return f(v), true })
	return out
}

func (c *copier) list(ids []expr.ColID) []expr.ColID { return convert(ids, c.col) }

func (c *copier) order(keys []SortKey) []SortKey {
	return convert(keys, func(k SortKey) SortKey { k.Col = c.col(k.Col); return k })
}

func (c *copier) aggregate(call AggregateCall) AggregateCall {
	call.Col, call.Order = c.col(call.Col), c.order(call.Order)
	return call
}

func (c *copier) expr(e *expr.Expr) *expr.Expr {
	return e.Rewrite(func(e *expr.Expr) *expr.Expr {
		switch e.Op {
		case expr.OpColumn:
			return expr.Column(c.col(e.Col), e.Type)
		case expr.OpSubquery:
			return WithSubquery(e, c.subquery(SubqueryOf(e)))
		}
		return e
	})
}

func (c *copier) subquery(old *Subquery) *Subquery {
	if c.subs[old] == nil {
		c.subs[old] = edited(old, func(s *Subquery) {
			s.Serial, s.Root, s.Params, s.Result = c.meta.NewSerial(), c.node(s.Root), c.list(s.Params), c.col(s.Result)
			if s.Test != nil {
				s.Test = c.expr(s.Test)
			}
		})
	}
	return c.subs[old]
}

func (c *copier) node(old Node) Node {
	// WithInputs always copies, so the result is ours to change.
	result := WithInputs(MapExprs(old, c.expr), convert(old.Inputs(), c.node)...)
	switch n := result.(type) {
	case *Scan:
		n.Cols = c.list(n.Cols)
	case *Values:
		n.Cols = c.list(n.Cols)
	case *Project:
		n.Cols = c.list(n.Cols)
	case *ProjectSet:
		n.Ordinality = c.col(n.Ordinality)
		n.Calls = convert(n.Calls, func(call SetCall) SetCall { call.Cols = c.list(call.Cols); return call })
	case *Join:
		n.Mark = c.col(n.Mark)
	case *Apply:
		n.Params = c.list(n.Params)
	case *Aggregate:
		n.Keys, n.Calls = c.list(n.Keys), convert(n.Calls, c.aggregate)
	case *GroupingSets:
		n.Keys, n.Cols, n.SetIndex, n.Calls = c.list(n.Keys), c.list(n.Cols), c.col(n.SetIndex), convert(n.Calls, c.aggregate)
	case *Sort:
		n.Keys = c.order(n.Keys)
	case *Limit:
		n.Ties = c.list(n.Ties)
	case *DistinctOn:
		n.Keys = c.list(n.Keys)
	case *SetOp:
		n.Cols, n.BranchCols = c.list(n.Cols), convert(n.BranchCols, c.list)
	case *With:
		n.Serial, n.DefCols = c.serial(n.Serial), c.list(n.DefCols)
	case *CTEScan:
		n.Serial, n.Cols = c.serial(n.Serial), c.list(n.Cols)
	case *Recursive:
		n.Serial, n.Cols, n.SeedCols, n.StepCols = c.serial(n.Serial), c.list(n.Cols), c.list(n.SeedCols), c.list(n.StepCols)
	case *Window:
		n.Partition, n.Order = c.list(n.Partition), c.order(n.Order)
		n.Calls = convert(n.Calls, func(call WindowCall) WindowCall { call.Col = c.col(call.Col); return call })
	}
	return result
}
