package binder

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// maxTargets is PostgreSQL's limit on the columns of a result.
const maxTargets = 1664

var errTooManyTargets = pgerror.New(pgerror.TooManyColumns, "target lists can have at most %d entries", maxTargets)

// selection is the bound clauses of a level, before they are stacked into a plan.
type selection struct {
	input plan.Node
	// targets is the select list and, from visible on, what else the later clauses order or group by.
	targets []column
	visible int

	where, having *expr.Expr
	// grouping is nil without GROUP BY.
	grouping   *grouping
	order      []ordering
	distinct   bool
	distinctOn []int
	limit      plan.Limit
	withTies   bool
}

// query binds a SELECT, VALUES or set operation in l, which is new.
func (l *level) query(stmt *pg_query.SelectStmt) (result, error) {
	if err := l.beginQuery(stmt); err != nil {
		return result{}, err
	}
	var res result
	var err error
	switch {
	case isSetOperation(stmt):
		res, err = l.setOperation(stmt)
	case len(stmt.ValuesLists) > 0:
		res, err = l.values(stmt)
	default:
		res, err = l.simpleSelect(stmt)
	}
	if err != nil {
		return result{}, err
	}
	return l.underCTEs(res), nil
}

// beginQuery binds the clauses that every form of query shares.
func (l *level) beginQuery(stmt *pg_query.SelectStmt) error {
	if err := l.admitSource(); err != nil {
		return err
	}
	if stmt.IntoClause != nil {
		return pgerror.Unsupported("SELECT INTO")
	}
	if err := l.checkLocking(stmt); err != nil {
		return err
	}
	return l.with(stmt.WithClause)
}

func (l *level) simpleSelect(stmt *pg_query.SelectStmt) (result, error) {
	s := &selection{}
	var err error
	if s.input, err = l.from(stmt.FromClause); err != nil {
		return result{}, err
	}
	if err = l.windowClause(stmt.WindowClause); err != nil {
		return result{}, err
	}
	if s.targets, err = l.selectList(stmt.TargetList); err != nil {
		return result{}, err
	}
	s.targets = append(s.targets, l.carried...)
	s.visible = len(s.targets)
	if s.where, err = l.optionalCondition(inWhere, stmt.WhereClause); err != nil {
		return result{}, err
	}
	if s.having, err = l.optionalCondition(inHaving, stmt.HavingClause); err != nil {
		return result{}, err
	}
	if err = l.orderBy(s, stmt.SortClause); err != nil {
		return result{}, err
	}
	if err = l.groupBy(s, stmt); err != nil {
		return result{}, err
	}
	if err = l.distinctClause(s, stmt.DistinctClause); err != nil {
		return result{}, err
	}
	if err = l.limitClause(s, stmt); err != nil {
		return result{}, err
	}
	if len(stmt.LockingClause) > 0 {
		return l.stackLocking(s, stmt.LockingClause)
	}
	return l.stack(s)
}

func (l *level) optionalCondition(c *clause, node *pg_query.Node) (*expr.Expr, error) {
	if node == nil {
		return nil, nil
	}
	defer l.enter(c)()
	return l.condition(node, c.name)
}

func (l *level) selectList(items []*pg_query.Node) ([]column, error) {
	defer l.enter(inSelect)()
	targets := make([]column, 0, len(items))
	for _, item := range items {
		target := item.GetResTarget()
		columns, expanded, err := l.expand(target.Val)
		if err != nil {
			return nil, err
		}
		if !expanded && target.Name != "" {
			columns[0].name, columns[0].anyCase = target.Name, false
		}
		if l.annotating() {
			l.notes.Labels[item] = columnNames(columns)
		}
		if targets = append(targets, columns...); len(targets) > maxTargets {
			return nil, errTooManyTargets
		}
	}
	return targets, nil
}

// expand binds an item of a select list, a row or VALUES: one column, unless it ends in a star.
func (l *level) expand(node *pg_query.Node) (columns []column, expanded bool, err error) {
	ref, path := node.GetColumnRef(), node.GetAIndirection()
	switch {
	case ref != nil && endsInStar(ref.Fields):
		columns, err = l.star(ref)
		expanded = true
	case path != nil && endsInStar(path.Indirection):
		columns, err = l.allFields(path)
		expanded = true
	case ref != nil:
		columns = make([]column, 1)
		columns[0], err = l.columnRef(ref)
	default:
		columns = make([]column, 1)
		columns[0].value, err = l.expr(node)
	}
	if !expanded {
		columns[0].name, _ = l.nameOf(node)
	}
	for i := range columns {
		columns[i].node = node
	}
	return columns, expanded, err
}

func (c column) operand() operand { return operand{c.value, c.node} }

// stack builds the plan of a selection, in the order in which SQL evaluates the clauses.
func (l *level) stack(s *selection) (result, error) {
	if !l.keepUnknown {
		if err := l.settleColumns(s.targets); err != nil {
			return result{}, err
		}
	}
	l.markOuterSides()
	node := filtered(s.input, s.where)
	if s.grouping != nil || s.having != nil || len(l.aggregates)+len(l.groupings) > 0 {
		var err error
		if node, err = l.stackGrouping(node, s); err != nil {
			return result{}, err
		}
		node = filtered(node, s.having)
	}
	node = l.stackWindows(node)
	node = l.stackSets(node, valuesOf(s.targets))
	res := l.project(node, s.targets)
	res = s.stackOrder(res)
	res.columns = res.columns[:s.visible]
	return res, nil
}

func (l *level) settleColumns(columns []column) (err error) {
	for i, c := range columns {
		if columns[i].value, err = l.settle(c.operand()); err != nil {
			return err
		}
	}
	return nil
}

func valuesOf(columns []column) []*expr.Expr {
	values := make([]*expr.Expr, len(columns))
	for i, c := range columns {
		values[i] = c.value
	}
	return values
}

func filtered(node plan.Node, cond *expr.Expr) plan.Node {
	if cond == nil {
		return node
	}
	return &plan.Filter{Input: node, Conds: expr.Conjuncts(cond)}
}

func (b *binder) readsInput(e *expr.Expr) bool { return e.Op == expr.OpColumn && !b.isOuter(e.Col) }

// project computes columns over node, each under an id of its own. Unknown literals stay as they are.
func (b *binder) project(node plan.Node, columns []column) result {
	p := &plan.Project{Input: node, Cols: make([]expr.ColID, 0, len(columns)), Exprs: make([]*expr.Expr, 0, len(columns))}
	res := result{node: p, columns: slices.Clone(columns)}
	var passed expr.ColSet
	for i, c := range columns {
		if isUnknown(c.value.Type) {
			continue
		}
		ref := c.value
		if !b.readsInput(ref) || passed.Has(ref.Col) {
			ref = b.newColumnFor(c.name, c.value)
		} else {
			passed.Add(ref.Col)
		}
		p.Cols, p.Exprs = append(p.Cols, ref.Col), append(p.Exprs, c.value)
		res.columns[i].value = ref
	}
	// Above a subquery's projection it stays, so that rules can tell that one from the query's own.
	if _, nested := node.(*plan.Project); !nested && slices.Equal(p.Cols, node.Output()) {
		res.node = node
	}
	return res
}

func (b *binder) passThrough(node plan.Node) *plan.Project {
	p := &plan.Project{Input: node, Cols: slices.Clone(node.Output())}
	for _, id := range p.Cols {
		p.Exprs = append(p.Exprs, b.meta.Ref(id))
	}
	return p
}

// extension gives columns to the expressions that a node can only take as columns.
type extension struct {
	*binder
	exprs []*expr.Expr
	cols  []expr.ColID
}

func (x *extension) column(e *expr.Expr) expr.ColID {
	if x.readsInput(e) {
		return e.Col
	}
	if i := x.indexOf(x.exprs, e); i >= 0 {
		return x.cols[i]
	}
	id := x.newColumnFor("", e).Col
	x.exprs, x.cols = append(x.exprs, e), append(x.cols, id)
	return id
}

// over returns node with the new columns added.
func (x *extension) over(node plan.Node) plan.Node {
	if len(x.cols) == 0 {
		return node
	}
	p := x.passThrough(node)
	p.Cols, p.Exprs = append(p.Cols, x.cols...), append(p.Exprs, x.exprs...)
	return p
}

// expandAll binds the items of a row, in which a star stands for several.
func (l *level) expandAll(nodes []*pg_query.Node) ([]operand, error) {
	operands := make([]operand, 0, len(nodes))
	for _, node := range nodes {
		columns, _, err := l.expand(node)
		if err != nil {
			return nil, err
		}
		for _, c := range columns {
			operands = append(operands, c.operand())
		}
	}
	return operands, nil
}

// selectAll starts SELECT * over node, whose columns r names.
func (l *level) selectAll(node plan.Node, r *relation) *selection {
	l.namespace = []entry{{relation: r}}
	l.relations = append(l.relations, r)
	return &selection{input: node, targets: slices.Clone(r.columns), visible: len(r.columns)}
}
