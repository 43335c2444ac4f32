package binder

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

var joinKinds = map[pg_query.JoinType]plan.JoinKind{
	pg_query.JoinType_JOIN_INNER: plan.InnerJoin,
	pg_query.JoinType_JOIN_LEFT:  plan.LeftJoin,
	pg_query.JoinType_JOIN_RIGHT: plan.RightJoin,
	pg_query.JoinType_JOIN_FULL:  plan.FullJoin,
}

// openJoin is a Join or an Apply, and the fields of it that are still to be filled in.
type openJoin struct {
	node        plan.Node
	left, right *plan.Node
	conds       *[]*expr.Expr
}

func newJoin(kind plan.JoinKind, left, right plan.Node, passed *closure) openJoin {
	if len(passed.params) > 0 {
		n := &plan.Apply{Kind: kind, Left: left, Right: right, Params: passed.params, Args: passed.args}
		return openJoin{n, &n.Left, &n.Right, &n.Conds}
	}
	n := &plan.Join{Kind: kind, Left: left, Right: right}
	return openJoin{n, &n.Left, &n.Right, &n.Conds}
}

func (l *level) join(j *pg_query.JoinExpr) (fromItem, error) {
	kind := joinKinds[j.Jointype]
	padsLeft := kind == plan.RightJoin || kind == plan.FullJoin
	padsRight := kind == plan.LeftJoin || kind == plan.FullJoin

	lift := l.barrier(padsLeft, "an outer join")
	left, err := l.fromItem(j.Larg)
	lift()
	if err != nil {
		return fromItem{}, err
	}
	lift = l.barrier(padsRight, "an outer join")
	right, passed, err := l.itemAfter(left, j.Rarg, padsLeft)
	lift()
	if err != nil {
		return fromItem{}, err
	}

	join := newJoin(kind, left.node, right.node, passed)
	entries := slices.Concat(left.entries, right.entries)
	using := names(j.UsingClause)
	if j.IsNatural {
		using = commonNames(left.top, right.top)
	}
	if l.annotating() && len(using) > 0 {
		l.notes.Using[j], l.notes.JoinsByName = using, true
	}
	columns, conds, err := l.mergeColumns(kind, left.top, right.top, using)
	if err == nil && j.Quals != nil {
		conds, err = l.joinCondition(j.Quals, entries)
	}
	if err != nil {
		return fromItem{}, err
	}
	*join.conds = conds
	if padsLeft {
		l.padded(left, join.left)
	}
	if padsRight {
		l.padded(right, join.right)
	}
	return l.joinItem(j, join.node, entries, columns, len(using))
}

// joinItem names a join whose leading columns were merged by USING.
func (l *level) joinItem(j *pg_query.JoinExpr, node plan.Node, inner []entry, columns []column, merged int) (fromItem, error) {
	if aliases := len(j.Alias.GetColnames()); aliases > len(columns) {
		return fromItem{}, tooManyAliases("join expression", j.Alias.Aliasname, len(columns), aliases)
	}
	item, err := l.item(node, &relation{columns: columns}, j.Alias)
	if err != nil || j.Alias != nil {
		return item, err
	}
	inner = slices.DeleteFunc(inner, func(e entry) bool { return e.name == "" })
	if j.JoinUsingAlias != nil {
		using := []entry{{relation: &relation{name: j.JoinUsingAlias.Aliasname, columns: columns[:merged]}}}
		if err := checkDistinctNames(inner, using); err != nil {
			return fromItem{}, err
		}
		inner = append(inner, using...)
	}
	for i := range inner {
		inner[i].qualifiedOnly = true
	}
	item.entries = append(inner, item.entries...)
	return item, nil
}

// joinCondition binds ON, which sees only the two sides and outer levels.
func (l *level) joinCondition(node *pg_query.Node, sides []entry) ([]*expr.Expr, error) {
	before := l.namespace
	l.namespace = sides
	defer func() { l.namespace = before }()
	defer l.enter(inJoin)()
	cond, err := l.condition(node, "JOIN/ON")
	if err != nil {
		return nil, err
	}
	return expr.Conjuncts(cond), nil
}

func commonNames(left, right *relation) []string {
	var common []string
	for _, c := range left.columns {
		if slices.ContainsFunc(right.columns, func(other column) bool { return other.name == c.name }) {
			common = append(common, c.name)
		}
	}
	return common
}

// mergeColumns returns the columns of a join, those of USING first, and the equalities of USING.
func (l *level) mergeColumns(kind plan.JoinKind, left, right *relation, using []string) ([]column, []*expr.Expr, error) {
	columns := make([]column, 0, len(left.columns)+len(right.columns))
	var conds []*expr.Expr
	var usedLeft, usedRight []int
	for n, name := range using {
		if slices.Contains(using[:n], name) {
			return nil, nil, pgerror.New(pgerror.DuplicateColumn, `column name "%s" appears more than once in USING clause`, name)
		}
		i, err := usingColumn(left, name, "left")
		if err != nil {
			return nil, nil, err
		}
		k, err := usingColumn(right, name, "right")
		if err != nil {
			return nil, nil, err
		}
		merged, err := l.mergeColumn(kind, left.columns[i], right.columns[k])
		if err != nil {
			return nil, nil, err
		}
		cond, err := l.operator("=", operand{Expr: left.columns[i].value}, operand{Expr: right.columns[k].value}, -1)
		if err != nil {
			return nil, nil, err
		}
		columns, conds = append(columns, merged), append(conds, cond)
		usedLeft, usedRight = append(usedLeft, i), append(usedRight, k)
	}
	return appendExcept(appendExcept(columns, left.columns, usedLeft), right.columns, usedRight), conds, nil
}

func appendExcept(dst, columns []column, skip []int) []column {
	for i, c := range columns {
		if !slices.Contains(skip, i) {
			dst = append(dst, c)
		}
	}
	return dst
}

func usingColumn(r *relation, name, side string) (int, error) {
	switch found := r.find(name); len(found) {
	case 0:
		return 0, pgerror.New(pgerror.UndefinedColumn, `column "%s" specified in USING clause does not exist in %s table`, name, side)
	case 1:
		return found[0], nil
	}
	return 0, pgerror.New(pgerror.AmbiguousColumn, `common column name "%s" appears more than once in %s table`, name, side)
}

func (l *level) mergeColumn(kind plan.JoinKind, left, right column) (column, error) {
	l.noteRead(left)
	l.noteRead(right)
	values, t, err := l.unify("JOIN/USING", []operand{{Expr: left.value}, {Expr: right.value}})
	if err != nil {
		return column{}, err
	}
	merged := column{name: left.name, anyCase: left.anyCase}
	switch {
	case kind == plan.FullJoin:
		merged.value = &expr.Expr{Op: expr.OpCoalesce, Type: t, Args: values}
		return merged, nil
	case kind == plan.RightJoin || kind == plan.InnerJoin && left.value.Type != t && right.value.Type == t:
		left, values = right, values[1:]
	}
	if left.value.Type == t {
		merged.table, merged.attribute = left.table, left.attribute
	}
	merged.value = withoutModifier(values[0], t)
	return merged, nil
}

// outerSide is a side of an outer join that may be padded with NULLs. The whole row of a relation
// there is NULL when padded, not a row of NULLs, and only a column that is otherwise true can tell.
type outerSide struct {
	node *plan.Node
	// present is that column, or nil while nothing needs it.
	present *expr.Expr
}

func (l *level) padded(item fromItem, node *plan.Node) {
	side := &outerSide{node: node}
	l.outerSides = append(l.outerSides, side)
	for _, e := range item.entries {
		if e.outer == nil {
			e.outer = side
		}
	}
}

func (l *level) presence(side *outerSide) *expr.Expr {
	if side.present == nil {
		side.present = l.newColumn("", "present", types.Bool)
	}
	return side.present
}

// markOuterSides computes the columns that presence has promised, inner joins first.
func (l *level) markOuterSides() {
	for _, side := range l.outerSides {
		if side.present != nil {
			p := l.passThrough(*side.node)
			p.Cols, p.Exprs = append(p.Cols, side.present.Col), append(p.Exprs, expr.True)
			*side.node = p
		}
	}
}
