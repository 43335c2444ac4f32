package binder

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

var comparisons = map[string]expr.Op{
	"=": expr.OpEq, "<>": expr.OpNe, "<": expr.OpLt, "<=": expr.OpLe, ">": expr.OpGt, ">=": expr.OpGe,
}

func (l *level) operatorExpr(e *pg_query.A_Expr) (*expr.Expr, error) {
	op, err := l.builtinName(e.Name, e.Location)
	if err != nil {
		return nil, err
	}
	switch e.Kind {
	case pg_query.A_Expr_Kind_AEXPR_OP_ANY, pg_query.A_Expr_Kind_AEXPR_OP_ALL:
		return l.arrayComparison(op, e)
	case pg_query.A_Expr_Kind_AEXPR_DISTINCT, pg_query.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return l.distinctFrom(e)
	case pg_query.A_Expr_Kind_AEXPR_NULLIF:
		return l.nullIf(e)
	case pg_query.A_Expr_Kind_AEXPR_IN:
		return l.inList(op, e)
	case pg_query.A_Expr_Kind_AEXPR_BETWEEN, pg_query.A_Expr_Kind_AEXPR_NOT_BETWEEN,
		pg_query.A_Expr_Kind_AEXPR_BETWEEN_SYM, pg_query.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		return l.between(e)
	}
	if e.Lexpr == nil {
		arg, err := l.operand(e.Rexpr)
		if err != nil {
			return nil, err
		}
		return l.callOperator(op, e.Location, arg)
	}
	if e.Lexpr.GetRowExpr() != nil && e.Rexpr.GetSubLink().GetSubLinkType() == pg_query.SubLinkType_EXPR_SUBLINK {
		return l.rowSubquery(op, e)
	}
	left, right, err := l.sides(e)
	if err != nil {
		return nil, err
	}
	return l.compareTerms(op, left, right, e.Location)
}

// term is an operand of a comparison. A row constructor is kept as its fields,
// since two of those are compared field by field.
type term struct {
	operands []operand
	isRow    bool
}

func (l *level) term(node *pg_query.Node) (term, error) {
	if row := node.GetRowExpr(); row != nil {
		fields, err := l.expandAll(row.Args)
		return term{fields, true}, err
	}
	o, err := l.operand(node)
	return term{operands: []operand{o}}, err
}

func (l *level) sides(e *pg_query.A_Expr) (left, right term, err error) {
	if left, err = l.term(e.Lexpr); err == nil {
		right, err = l.term(e.Rexpr)
	}
	return left, right, err
}

func (s *sharing) shareTerm(t term) term { return term{s.shareAll(t.operands), t.isRow} }

// termValues returns each term as one value.
func (l *level) termValues(terms ...term) ([]operand, error) {
	values := make([]operand, len(terms))
	for i, t := range terms {
		if !t.isRow {
			values[i] = t.operands[0]
			continue
		}
		var err error
		if values[i].Expr, err = l.row(t.operands); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (l *level) compareTerms(op string, left, right term, location int32) (*expr.Expr, error) {
	if left.isRow && right.isRow {
		return l.compareRows(op, left.operands, right.operands, location)
	}
	values, err := l.termValues(left, right)
	if err != nil {
		return nil, err
	}
	return l.operator(op, values[0], values[1], location)
}

// operator applies an infix operator.
func (l *level) operator(op string, left, right operand, location int32) (*expr.Expr, error) {
	comparison, ok := comparisons[op]
	if !ok {
		return l.callOperator(op, location, left, right)
	}
	lt, rt, err := function.ResolveComparison(op, left.Type, right.Type)
	if err != nil {
		return nil, placed(err, location)
	}
	args, err := l.coerceEach([]operand{left, right}, []types.Type{comparedAs(left.Type, lt), comparedAs(right.Type, rt)})
	if err != nil {
		return nil, err
	}
	return expr.Predicate(comparison, args...), nil
}

// comparedAs returns the type that an operand takes in a comparison of type t. There
// is no operator on varchar, so a parameter compared with one is text.
func comparedAs(given, t types.Type) types.Type {
	if isUnknown(given) && t.OID == types.OIDVarchar {
		return types.Text
	}
	return t
}

func (l *level) callOperator(op string, location int32, operands ...operand) (*expr.Expr, error) {
	m, err := function.ResolveOperator(op, typesOf(operands))
	if err != nil {
		return nil, placed(err, location)
	}
	return l.apply(m, operands)
}

func checkRowLengths(left, right []operand, location int32) error {
	if len(left) != len(right) {
		return errorAt(location, pgerror.SyntaxError, "unequal number of entries in row expressions")
	}
	return nil
}

// compareRows compares two lists of fields. The first pair that is unequal or NULL decides an order.
func (l *level) compareRows(op string, left, right []operand, location int32) (*expr.Expr, error) {
	if err := checkRowLengths(left, right, location); err != nil {
		return nil, err
	}
	if len(left) == 0 {
		return nil, errorAt(location, pgerror.FeatureNotSupported, "cannot compare rows of zero length")
	}
	s := sharing{level: l}
	last := len(left) - 1
	pairs := make([]*expr.Expr, len(left))
	for i := range left {
		x, y := left[i], right[i]
		if op != "=" && op != "<>" && i < last {
			x, y = s.share(x), s.share(y)
		}
		var err error
		if pairs[i], err = l.operator(op, x, y, location); err != nil {
			return nil, err
		}
		if pairs[i].Type != types.Bool {
			return nil, errorAt(location, pgerror.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", label(pairs[i].Type))
		}
	}
	switch {
	case op == "=" || last == 0:
		return expr.And(pairs...), nil
	case op == "<>":
		return expr.Or(pairs...), nil
	case !pairs[0].Op.IsComparison():
		return nil, errorAt(location, pgerror.FeatureNotSupported, "could not determine interpretation of row comparison operator %s", op).
			WithHint("Row comparison operators must be associated with btree operator families.")
	}
	strict, e := comparisons[op[:1]], pairs[last]
	for _, pair := range slices.Backward(pairs[:last]) {
		e = expr.Or(expr.Predicate(strict, pair.Args...), expr.And(expr.Predicate(expr.OpEq, pair.Args...), e))
	}
	return s.around(e), nil
}

func (l *level) distinctFrom(e *pg_query.A_Expr) (*expr.Expr, error) {
	distinct := e.Kind == pg_query.A_Expr_Kind_AEXPR_DISTINCT
	for _, pair := range [][2]*pg_query.Node{{e.Lexpr, e.Rexpr}, {e.Rexpr, e.Lexpr}} {
		if pair[1].GetAConst().GetIsnull() {
			arg, err := l.operand(pair[0])
			if err != nil {
				return nil, err
			}
			return testNull(arg.Expr, !distinct), nil
		}
	}
	left, right, err := l.sides(e)
	if err != nil {
		return nil, err
	}
	xs, ys := left.operands, right.operands
	if !left.isRow || !right.isRow {
		values, err := l.termValues(left, right)
		if err != nil {
			return nil, err
		}
		xs, ys = values[:1], values[1:]
	}
	if err := checkRowLengths(xs, ys, e.Location); err != nil {
		return nil, err
	}
	pairs := make([]*expr.Expr, len(xs))
	for i := range xs {
		equal, err := l.operator("=", xs[i], ys[i], e.Location)
		if err != nil {
			return nil, err
		}
		pairs[i] = expr.Predicate(expr.OpNotDistinct, equal.Args...)
	}
	if distinct {
		return not(expr.And(pairs...)), nil
	}
	return expr.And(pairs...), nil
}

func (l *level) between(e *pg_query.A_Expr) (*expr.Expr, error) {
	symmetric := e.Kind == pg_query.A_Expr_Kind_AEXPR_BETWEEN_SYM || e.Kind == pg_query.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM
	ops, within, either := [2]string{">=", "<="}, expr.And, expr.Or
	if e.Kind == pg_query.A_Expr_Kind_AEXPR_NOT_BETWEEN || e.Kind == pg_query.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM {
		ops, within, either = [2]string{"<", ">"}, expr.Or, expr.And
	}
	s := sharing{level: l}
	value, err := l.term(e.Lexpr)
	if err != nil {
		return nil, err
	}
	value = s.shareTerm(value)
	var bounds [2]term
	var tests, swapped [2]*expr.Expr
	for i, node := range e.Rexpr.GetList().GetItems() {
		if bounds[i], err = l.term(node); err != nil {
			return nil, err
		}
		if symmetric {
			bounds[i] = s.shareTerm(bounds[i])
		}
		if tests[i], err = l.compareTerms(ops[i], l.refreshed(value), bounds[i], e.Location); err != nil {
			return nil, err
		}
	}
	if !symmetric {
		return s.around(within(tests[:]...)), nil
	}
	for i, op := range ops {
		if swapped[i], err = l.compareTerms(op, l.refreshed(value), l.refreshed(bounds[1-i]), e.Location); err != nil {
			return nil, err
		}
	}
	return s.around(either(within(tests[:]...), within(swapped[:]...))), nil
}

// refreshed returns t as a second mention of it would be bound: a parameter has the type that the first gave it.
func (b *binder) refreshed(t term) term {
	operands := slices.Clone(t.operands)
	for i, o := range operands {
		if o.Op == expr.OpParam && o.Type != b.params[o.Index] {
			delete(b.openParams, o.Expr)
			operands[i].Expr = &expr.Expr{Op: expr.OpParam, Type: b.params[o.Index], Index: o.Index}
		}
	}
	return term{operands, t.isRow}
}

// isFixed reports whether e has one value for the whole statement.
func isFixed(e *expr.Expr) bool {
	return !e.Any(func(n *expr.Expr) bool { return n.Op == expr.OpColumn || n.Op == expr.OpSubquery }) && !e.Volatile()
}

// inList binds IN (op is "=") or NOT IN ("<>"). The fixed items make one list if they have a
// type in common with the left side; every other item is compared by itself.
func (l *level) inList(op string, e *pg_query.A_Expr) (*expr.Expr, error) {
	left, err := l.term(e.Lexpr)
	if err != nil {
		return nil, err
	}
	var all, varying []term
	fixed := slices.Clone(left.operands)
	for _, node := range e.Rexpr.GetList().GetItems() {
		item, err := l.term(node)
		if err != nil {
			return nil, err
		}
		if all = append(all, item); left.isRow || item.isRow || !isFixed(item.operands[0].Expr) {
			varying = append(varying, item)
		} else {
			fixed = append(fixed, item.operands[0])
		}
	}
	var common types.Type
	listed := len(all)-len(varying) > 1
	if listed {
		common, err = commonType("IN", fixed)
		listed = err == nil
	}
	if !listed {
		varying = all
	}
	s := sharing{level: l}
	if len(varying) > 1 || listed && len(varying) > 0 {
		left = s.shareTerm(left)
	}
	var tests []*expr.Expr
	if listed {
		test, err := l.memberOf(op, left.operands[0], fixed[1:], common, e.Location)
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	for _, item := range varying {
		test, err := l.compareTerms(op, left, item, e.Location)
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	if op == "=" {
		return s.around(expr.Or(tests...)), nil
	}
	return s.around(expr.And(tests...)), nil
}

// memberOf returns left IN (items) for "=", or NOT IN for "<>", with the items taken as of type t.
func (l *level) memberOf(op string, left operand, items []operand, t types.Type, location int32) (*expr.Expr, error) {
	lt, rt, err := function.ResolveComparison(op, left.Type, t)
	if err != nil {
		return nil, placed(err, location)
	}
	args := make([]*expr.Expr, 1+len(items))
	for i, item := range items {
		if item.Expr, err = l.coerce(item, t); err != nil {
			return nil, err
		}
		if args[1+i], err = l.coerce(item, rt); err != nil {
			return nil, err
		}
	}
	if args[0], err = l.coerce(left, comparedAs(left.Type, lt)); err != nil {
		return nil, err
	}
	if op == "=" {
		return expr.Predicate(expr.OpIn, args...), nil
	}
	return not(expr.Predicate(expr.OpIn, args...)), nil
}
