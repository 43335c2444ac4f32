package binder

import (
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// fromItem is a bound item of FROM.
type fromItem struct {
	node plan.Node
	// top offers the item's columns, and entries is all that it adds to the namespace.
	top     *relation
	entries []entry
}

// oneRow returns the input of a SELECT without FROM.
func oneRow() *plan.Values { return &plan.Values{Rows: [][]*expr.Expr{{}}} }

// from binds the items of FROM, and leaves them in the namespace.
func (l *level) from(items []*pg_query.Node) (plan.Node, error) {
	if len(items) == 0 {
		return oneRow(), nil
	}
	defer l.enter(inFrom)()
	left, err := l.fromItem(items[0])
	if err != nil {
		return nil, err
	}
	for _, item := range items[1:] {
		right, passed, err := l.itemAfter(left, item, false)
		if err != nil {
			return nil, err
		}
		left.node = newJoin(plan.InnerJoin, left.node, right.node, passed).node
		left.entries = append(left.entries, right.entries...)
	}
	l.namespace = left.entries
	return left.node, nil
}

// itemAfter binds the item to the right of left, and returns what it takes from there.
func (l *level) itemAfter(left fromItem, node *pg_query.Node, forbidden bool) (fromItem, *closure, error) {
	if l.joins++; l.joins >= maxJoinedTables {
		return fromItem{}, nil, errTooManyTables
	}
	passed := &closure{}
	before := len(l.namespace)
	for _, e := range left.entries {
		e.via, e.forbidden = passed, forbidden
		l.namespace = append(l.namespace, e)
	}
	right, err := l.fromItem(node)
	l.namespace = l.namespace[:before]
	if err != nil {
		return fromItem{}, nil, err
	}
	return right, passed, checkDistinctNames(left.entries, right.entries)
}

func checkDistinctNames(left, right []entry) error {
	for _, r := range right {
		for _, l := range left {
			differentTables := l.schema != "" && r.schema != "" && l.schema != r.schema
			if r.name != "" && l.name == r.name && !differentTables {
				return pgerror.New(pgerror.DuplicateAlias, `table name "%s" specified more than once`, r.name)
			}
		}
	}
	return nil
}

func (l *level) fromItem(node *pg_query.Node) (fromItem, error) {
	if err := l.admitSource(); err != nil {
		return fromItem{}, err
	}
	item, err := l.itemByKind(node)
	l.annotateItem(node, item.top)
	return item, err
}

func (l *level) itemByKind(node *pg_query.Node) (fromItem, error) {
	switch n := node.Node.(type) {
	case *pg_query.Node_RangeVar:
		return l.namedRelation(n.RangeVar)
	case *pg_query.Node_JoinExpr:
		return l.join(n.JoinExpr)
	case *pg_query.Node_RangeSubselect:
		return l.derivedTable(n.RangeSubselect)
	case *pg_query.Node_RangeFunction:
		return l.rangeFunction(n.RangeFunction)
	case *pg_query.Node_RangeTableSample:
		return l.tableSample(n.RangeTableSample)
	}
	return fromItem{}, pgerror.Unsupported("this kind of FROM item").At(locationOf(node))
}

// item makes r, under an alias that may be nil, the only relation of a FROM item.
func (l *level) item(node plan.Node, r *relation, alias *pg_query.Alias) (fromItem, error) {
	if alias != nil {
		r.name, r.hiddenName, r.schema = alias.Aliasname, r.name, ""
		if len(alias.Colnames) > len(r.columns) {
			return fromItem{}, tooManyAliases("table", r.name, len(r.columns), len(alias.Colnames))
		}
		r.columns = renamed(r.columns, alias.Colnames)
	}
	r.node, l.relations = node, append(l.relations, r)
	return fromItem{node, r, []entry{{relation: r}}}, nil
}

func tooManyAliases(kind, name string, available, specified int) *pgerror.Error {
	return pgerror.New(pgerror.InvalidColumnReference,
		`%s "%s" has %d columns available but %d columns specified`, kind, name, available, specified)
}

func renamed(columns []column, aliases []*pg_query.Node) []column {
	if len(aliases) > 0 {
		columns = slices.Clone(columns)
	}
	for i, name := range names(aliases) {
		columns[i].name, columns[i].anyCase = name, false
	}
	return columns
}

func aliasOr(alias *pg_query.Alias, name string) string {
	if alias != nil {
		return alias.Aliasname
	}
	return name
}

func (l *level) namedRelation(v *pg_query.RangeVar) (fromItem, error) {
	if v.Schemaname == "" {
		if c := l.findCTE(v.Relname); c != nil {
			return l.scanCTE(c, v)
		}
	}
	parts := slices.DeleteFunc([]string{v.Catalogname, v.Schemaname, v.Relname}, func(s string) bool { return s == "" })
	if v.Catalogname != "" && v.Catalogname != l.opts.Env.Database() {
		return fromItem{}, errorAt(v.Location, pgerror.FeatureNotSupported,
			`cross-database references are not implemented: "%s"`, strings.Join(parts, "."))
	}
	table, use, err := l.findTable(v)
	if err != nil {
		return fromItem{}, placed(err, v.Location)
	}
	if table == nil {
		return fromItem{}, errorAt(v.Location, pgerror.UndefinedTable,
			`relation "%s" does not exist`, strings.Join(parts[max(len(parts)-2, 0):], "."))
	}
	if l.annotating() {
		l.notes.Tables[v] = table
	}
	return l.tableItem(table, use, v)
}

func (l *level) scanTable(table *catalog.Table, name string, alias *pg_query.Alias) (fromItem, error) {
	checks, err := l.trustedChecks(table)
	if err != nil {
		return fromItem{}, err
	}
	stored := table.Source.Columns()
	scan := &plan.Scan{
		Table: table, Alias: aliasOr(alias, name), Checks: checks,
		Cols: make([]expr.ColID, len(stored)), Positions: make([]int, len(stored)),
	}
	r := &relation{name: name, schema: table.Schema, table: table, columns: make([]column, len(stored))}
	for i, c := range stored {
		ref := l.newColumn(scan.Alias, c.Name, c.Type)
		scan.Cols[i], scan.Positions[i] = ref.Col, i
		r.columns[i] = column{name: c.Name, value: ref, anyCase: true}
		if table.OID != 0 {
			r.columns[i].table, r.columns[i].attribute = table.OID, int16(i+1)
		}
		if table.Stored != nil {
			r.columns[i].attribute, r.columns[i].anyCase = table.Relation.Columns[i].ID, false
		}
	}
	return l.item(scan, r, alias)
}

func (l *level) derivedTable(sub *pg_query.RangeSubselect) (fromItem, error) {
	l.lateral = sub.Lateral
	res, err := l.child().statement(sub.Subquery)
	l.lateral = false
	if err != nil {
		return fromItem{}, err
	}
	return l.item(res.node, &relation{columns: res.columns}, sub.Alias)
}
