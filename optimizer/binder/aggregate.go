package binder

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// aggregateCall is a call of an aggregate, whose result ref reads.
type aggregateCall struct {
	ref *expr.Expr
	fn  *function.Func
	// args begins with that many direct arguments.
	args     []*expr.Expr
	direct   int
	distinct bool
	filter   *expr.Expr
	order    []sortExpr
}

// exprs returns every expression of the call. The filter may be nil.
func (c *aggregateCall) exprs() []*expr.Expr {
	exprs := append(slices.Clone(c.args), c.filter)
	for _, key := range c.order {
		exprs = append(exprs, key.Expr)
	}
	return exprs
}

// aggregate binds a call of an aggregate without OVER, whose arguments were bound after mark.
func (l *level) aggregate(node *pg_query.FuncCall, c resolvedCall, mark []int) (*expr.Expr, error) {
	call := &aggregateCall{fn: c.Func, args: c.args, distinct: node.AggDistinct}
	var err error
	if call.filter, err = l.optionalCondition(inFilter, node.AggFilter); err != nil {
		return nil, err
	}
	if err := l.aggregateOrder(call, node, c); err != nil {
		return nil, err
	}
	owner, lift := l.liftToOwner(mark, call.exprs()[call.direct:])
	call.args, call.filter = mapped(call.args, lift), lift(call.filter)
	for i := range call.order {
		call.order[i].Expr = lift(call.order[i].Expr)
	}
	if err := l.checkAggregate(call, owner, node.Location); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(call.exprs(), isVolatile) {
		for _, other := range owner.aggregates {
			if other.fn == call.fn && other.distinct == call.distinct && l.sameList(other.args, call.args) &&
				l.same(other.filter, call.filter) && l.sameOrder(other.order, call.order) {
				return l.reach(owner, other.ref), nil
			}
		}
	}
	call.ref = owner.derive(l.newColumn("", c.Func.Name, c.Result), byAggregate, node.Location)
	l.shareFields(call.ref, expr.Call(c.Func, c.Result, call.args...))
	owner.aggregates = append(owner.aggregates, call)
	return l.reach(owner, call.ref), nil
}

func isVolatile(e *expr.Expr) bool { return e != nil && e.Volatile() }

// aggregateOrder binds WITHIN GROUP, or ORDER BY and DISTINCT among the arguments.
func (l *level) aggregateOrder(call *aggregateCall, node *pg_query.FuncCall, c resolvedCall) (err error) {
	if node.AggWithinGroup {
		call.direct = len(node.Args)
		for i, item := range node.AggOrder {
			key := sortExpr{operand: operand{call.args[call.direct+i], item}}
			if key.direction, err = l.directionOf(item.GetSortBy(), key.Type); err != nil {
				return err
			}
			call.order = append(call.order, key)
		}
		return nil
	}
	if call.order, err = l.sortExprs(node.AggOrder); err != nil || !call.distinct {
		return err
	}
	for _, key := range call.order {
		if l.indexOf(call.args, key.Expr) < 0 && l.indexOf(exprsOf(c.written), key.Expr) < 0 {
			return errorAt(key.location(), pgerror.InvalidColumnReference,
				"in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
		}
	}
	for i, arg := range call.args {
		if call.args[i], err = l.settle(operand{arg, c.written[i].node}); err != nil {
			return err
		}
		if err := checkGroupable(call.args[i].Type, c.written[i].node); err != nil {
			return err
		}
	}
	return nil
}

func (l *level) checkAggregate(call *aggregateCall, owner *level, location int32) error {
	exprs := call.exprs()
	if inner, found := owner.findCall(byAggregate, exprs...); found {
		return errorAt(inner, pgerror.GroupingError, "aggregate function calls cannot be nested")
	}
	if inner, found := l.findCall(bySet, exprs...); found {
		return misplacedSet(inner, "aggregate function calls cannot contain set-returning function calls")
	}
	if inner, found := l.findCall(byWindow, exprs...); found {
		return errorAt(inner, pgerror.GroupingError, "aggregate function calls cannot contain window function calls")
	}
	for _, arg := range call.args[:call.direct] {
		if inner, found := l.findVariable(arg); found && owner != l && l.ownerOf([]*expr.Expr{arg}) == l {
			return errorAt(inner, pgerror.GroupingError, "outer-level aggregate cannot contain a lower-level variable in its direct arguments")
		}
	}
	for inner := l; inner != owner; inner = inner.parent {
		if slices.ContainsFunc(exprs, inner.readsOwnCTE) {
			return errorAt(location, pgerror.FeatureNotSupported, "outer-level aggregate cannot use a nested CTE")
		}
	}
	if !owner.clause.aggregates {
		return errorAt(location, pgerror.GroupingError, "aggregate functions are not allowed in %s", owner.clause.name)
	}
	return nil
}

// markClosures returns the number of parameters of each subquery around l, innermost first.
func (l *level) markClosures() []int {
	var mark []int
	for ; l != nil; l = l.parent {
		if l.boundary != nil {
			mark = append(mark, len(l.boundary.params))
		}
	}
	return mark
}

// ownerOf returns the innermost level whose columns exprs read, or l if they read none.
func (l *level) ownerOf(exprs []*expr.Expr) *level {
	var owners []*level
	for id := range columnsOf(exprs).All() {
		if !l.isOuter(id) {
			return l
		}
		owners = append(owners, l.owners[id])
	}
	for outer := l; outer != nil; outer = outer.parent {
		if slices.Contains(owners, outer) {
			return outer
		}
	}
	return l
}

// liftToOwner finds the level to which an aggregate of exprs belongs, and returns a function that
// turns its expressions into ones of that level. The subqueries in between lose the parameters
// that they gained since mark: the aggregate's arguments are not theirs to read.
func (l *level) liftToOwner(mark []int, exprs []*expr.Expr) (*level, func(*expr.Expr) *expr.Expr) {
	owner := l.ownerOf(exprs)
	var steps []map[expr.ColID]*expr.Expr
	for inner := l; inner != owner; inner = inner.parent {
		c := inner.boundary
		if c == nil {
			continue
		}
		args := make(map[expr.ColID]*expr.Expr, len(c.params))
		for i, param := range c.params {
			args[param] = c.args[i]
		}
		kept := mark[len(steps)]
		c.params, c.args = c.params[:kept], c.args[:kept]
		steps = append(steps, args)
	}
	return owner, func(e *expr.Expr) *expr.Expr {
		for _, args := range steps {
			if e != nil {
				e = e.Substitute(args)
			}
		}
		return e
	}
}

// lower returns the call as a plan has it, with its sort keys computed by x.
func (c *aggregateCall) lower(x *extension) plan.AggregateCall {
	call := plan.AggregateCall{Col: c.ref.Col, Func: c.fn, Args: slices.Clone(c.args), Distinct: c.distinct, Filter: c.filter}
	for _, key := range c.order {
		value := key.Expr
		if c.filter != nil && value.CanFail() && !c.filter.Volatile() && !c.filter.HasSubquery() {
			// The key must not fail on a row that the filter rejects.
			value = caseOf(value.Type, c.filter, value, null(value.Type))
		}
		id := x.column(value)
		call.Order = append(call.Order, key.on(id))
		for i := c.direct; i < len(c.args); i++ {
			if x.same(c.args[i], key.Expr) {
				call.Args[i] = x.meta.Ref(id)
			}
		}
	}
	return call
}
