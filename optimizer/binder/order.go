package binder

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// direction is how a sort key orders its values.
type direction struct{ desc, nullsFirst bool }

func (d direction) on(id expr.ColID) plan.SortKey {
	return plan.SortKey{Col: id, Desc: d.desc, NullsFirst: d.nullsFirst}
}

// ordering is an item of a query's ORDER BY, by its index in the targets.
type ordering struct {
	target int
	direction
}

// sortExpr is an item of the ORDER BY of an aggregate or a window.
type sortExpr struct {
	operand
	direction
}

func (b *binder) sameOrder(xs, ys []sortExpr) bool {
	return slices.EqualFunc(xs, ys, func(x, y sortExpr) bool { return x.direction == y.direction && b.same(x.Expr, y.Expr) })
}

func (l *level) directionOf(by *pg_query.SortBy, t types.Type) (direction, error) {
	if !t.Ordered() {
		return direction{}, errorAt(locationOf(by.Node), pgerror.UndefinedFunction,
			"could not identify an ordering operator for type %s", label(t)).
			WithHint("Use an explicit ordering operator or modify the query.")
	}
	d := direction{desc: by.SortbyDir == pg_query.SortByDir_SORTBY_DESC}
	if by.SortbyDir == pg_query.SortByDir_SORTBY_USING {
		op, err := l.builtinName(by.UseOp, by.Location)
		if err != nil {
			return d, err
		}
		if op != "<" && op != ">" {
			return d, errorAt(by.Location, pgerror.WrongObjectType, "operator %s is not a valid ordering operator", op).
				WithHint(`Ordering operators must be "<" or ">" members of btree operator families.`)
		}
		d.desc = op == ">"
	}
	d.nullsFirst = by.SortbyNulls == pg_query.SortByNulls_SORTBY_NULLS_FIRST ||
		d.desc && by.SortbyNulls != pg_query.SortByNulls_SORTBY_NULLS_LAST
	return d, nil
}

// sortExprs binds an ORDER BY in which names and numbers do not refer to the select list.
func (l *level) sortExprs(items []*pg_query.Node) ([]sortExpr, error) {
	keys := make([]sortExpr, len(items))
	for i, item := range items {
		by := item.GetSortBy()
		var err error
		if keys[i].operand, err = l.settled(by.Node); err != nil {
			return nil, err
		}
		if keys[i].direction, err = l.directionOf(by, keys[i].Type); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// checkGroupable fails if values of that type, written at node, cannot be told equal.
func checkGroupable(t types.Type, node *pg_query.Node) error {
	if t.Ordered() {
		return nil
	}
	return errorAt(locationOf(node), pgerror.UndefinedFunction, "could not identify an equality operator for type %s", label(t))
}

// target returns the index of the target that an item of ORDER BY, GROUP BY or DISTINCT ON
// names, numbers or repeats. Any other expression is added to the targets.
func (l *level) target(s *selection, node *pg_query.Node, c *clause) (int, error) {
	i, err := l.namedTarget(s, node, c)
	if err != nil {
		return 0, err
	}
	if i < 0 {
		o, err := l.operandIn(c, node)
		if err != nil {
			return 0, err
		}
		i = slices.IndexFunc(s.targets, func(t column) bool { return l.same(t.value, o.Expr) })
		if i < 0 {
			i, s.targets = len(s.targets), append(s.targets, column{value: o.Expr, node: node})
		} else if isUnknown(o.Type) {
			delete(l.openParams, o.Expr)
		}
	}
	if l.annotating() && i < s.visible {
		l.notes.Keys[node] = i
	}
	s.targets[i].value, err = l.settle(s.targets[i].operand())
	return i, err
}

// namedTarget returns the index of the result column that node names or numbers, or -1.
func (l *level) namedTarget(s *selection, node *pg_query.Node, c *clause) (int, error) {
	if constant := node.GetAConst(); constant != nil {
		if constant.GetIval() == nil {
			return 0, errorAt(constant.Location, pgerror.SyntaxError, "non-integer constant in %s", c.name)
		}
		n := int(constant.GetIval().Ival)
		if n < 1 || n > s.visible {
			return 0, errorAt(constant.Location, pgerror.InvalidColumnReference, "%s position %d is not in select list", c.name, n)
		}
		return n - 1, nil
	}
	name, ok := bareName(node)
	if !ok {
		return -1, nil
	}
	location := node.GetColumnRef().Location
	if c == inGroupBy {
		// GROUP BY prefers a column of FROM to a result column; ORDER BY does the opposite.
		for _, exact := range []bool{true, false} {
			if _, input, err := l.ownColumn(name, exact, location); err != nil || input != nil {
				return -1, err
			}
		}
	}
	found := -1
	for i, t := range s.targets[:s.visible] {
		switch {
		case t.name != name:
		case found < 0:
			found = i
		case !l.same(t.value, s.targets[found].value):
			return 0, errorAt(location, pgerror.AmbiguousColumn, `%s "%s" is ambiguous`, c.name, name)
		}
	}
	return found, nil
}

func (s *selection) orders(target int) bool {
	return slices.ContainsFunc(s.order, func(o ordering) bool { return o.target == target })
}

func (l *level) orderBy(s *selection, items []*pg_query.Node) error {
	for _, item := range items {
		by := item.GetSortBy()
		i, err := l.target(s, by.Node, inOrderBy)
		if err != nil {
			return err
		}
		d, err := l.directionOf(by, s.targets[i].value.Type)
		if err != nil {
			return err
		}
		if !s.orders(i) {
			s.order = append(s.order, ordering{i, d})
		}
	}
	return nil
}

func (l *level) distinctClause(s *selection, items []*pg_query.Node) error {
	if len(items) == 0 {
		return nil
	}
	if items[0].GetNode() != nil {
		return l.distinctOn(s, items)
	}
	s.distinct = true
	for _, o := range s.order {
		if o.target >= s.visible {
			return errorAt(locationOf(s.targets[o.target].node), pgerror.InvalidColumnReference,
				"for SELECT DISTINCT, ORDER BY expressions must appear in select list")
		}
	}
	if s.visible == 0 {
		return pgerror.New(pgerror.SyntaxError, "SELECT DISTINCT must have at least one column")
	}
	if err := l.settleColumns(s.targets); err != nil {
		return err
	}
	for _, t := range s.targets[:s.visible] {
		if err := checkGroupable(t.value.Type, t.node); err != nil {
			return err
		}
	}
	return nil
}

// distinctOn binds DISTINCT ON, whose items must lead ORDER BY. Those that it lacks are added to it.
func (l *level) distinctOn(s *selection, items []*pg_query.Node) error {
	for _, item := range items {
		i, err := l.target(s, item, inDistinctOn)
		if err != nil {
			return err
		}
		if err := checkGroupable(s.targets[i].value.Type, item); err != nil {
			return err
		}
		s.distinctOn = append(s.distinctOn, i)
	}
	leading := slices.IndexFunc(s.order, func(o ordering) bool { return !slices.Contains(s.distinctOn, o.target) })
	if leading < 0 {
		return nil
	}
	for n, i := range s.distinctOn {
		if !slices.ContainsFunc(s.order[:leading], func(o ordering) bool { return o.target == i }) {
			return errorAt(locationOf(items[n]), pgerror.InvalidColumnReference,
				"SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
		}
	}
	return nil
}

func (l *level) limitClause(s *selection, stmt *pg_query.SelectStmt) (err error) {
	if s.limit.Offset, err = l.rowCount(inOffset, "OFFSET", stmt.LimitOffset); err != nil {
		return err
	}
	if s.limit.Count, err = l.rowCount(inLimit, "LIMIT", stmt.LimitCount); err != nil {
		return err
	}
	s.withTies = stmt.LimitOption == pg_query.LimitOption_LIMIT_OPTION_WITH_TIES
	if s.withTies && stmt.LimitCount.GetAConst().GetIsnull() {
		return pgerror.New(pgerror.InvalidRowCountInLimit, "row count cannot be null in FETCH FIRST ... WITH TIES clause")
	}
	return nil
}

// rowCount binds a bigint that reads no column of this level, if node is not nil.
func (l *level) rowCount(c *clause, construct string, node *pg_query.Node) (*expr.Expr, error) {
	if node == nil {
		return nil, nil
	}
	o, err := l.operandIn(c, node)
	if err != nil {
		return nil, err
	}
	e, err := l.argument(o, types.Int8, construct)
	if err != nil {
		return nil, err
	}
	return e, l.checkNoVariables(e, construct)
}

func (l *level) checkNoVariables(e *expr.Expr, construct string) error {
	if location, found := l.findVariable(e); found {
		return errorAt(location, pgerror.InvalidColumnReference, "argument of %s must not contain variables", construct)
	}
	return nil
}

// stackOrder puts DISTINCT, ORDER BY and LIMIT on res, the projected targets.
func (s *selection) stackOrder(res result) result {
	ids := res.ids()
	if s.distinct {
		res.node = &plan.Aggregate{Input: res.node, Keys: ids[:s.visible]}
	}
	var ties, on []expr.ColID
	for _, o := range s.order {
		res.order = append(res.order, o.on(ids[o.target]))
		ties = append(ties, ids[o.target])
	}
	for _, i := range s.distinctOn {
		if slices.Contains(on, ids[i]) {
			continue
		}
		on = append(on, ids[i])
		if !s.orders(i) {
			res.order = append(res.order, plan.SortKey{Col: ids[i]})
		}
	}
	if len(res.order) > 0 {
		res.node = &plan.Sort{Input: res.node, Keys: res.order}
	}
	if len(on) > 0 {
		res.node = &plan.DistinctOn{Input: res.node, Keys: on}
	}
	if limit := s.limit; limit.Count != nil || limit.Offset != nil {
		limit.Input = res.node
		if s.withTies {
			limit.Ties = ties
		}
		res.node = &limit
	}
	return res
}
