package binder

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/parser"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// maxViewDepth bounds views within views, as the parser bounds one statement.
const maxViewDepth = 500

// findTable returns what a name in FROM means, or nil. Within a view that is what it
// meant when the view was made, and use then says which columns it had.
func (b *binder) findTable(v *pg_query.RangeVar) (_ *catalog.Table, use *catalog.Use, err error) {
	if len(b.views) == 0 {
		table, err := b.opts.Catalog.Table(b.ctx, v.Schemaname, v.Relname)
		if table != nil {
			b.noteUse(v, table)
		}
		return table, nil, err
	}
	view := b.views[len(b.views)-1]
	if use = view.Relation.Query.Use(v.Schemaname, v.Relname); use == nil {
		return nil, nil, nil
	}
	table, err := view.Open(b.ctx, use)
	return table, use, err
}

// tableItem binds a relation of any kind. use may be nil.
func (l *level) tableItem(table *catalog.Table, use *catalog.Use, v *pg_query.RangeVar) (fromItem, error) {
	if use == nil {
		return l.currentItem(table, v.Relname, v.Alias)
	}
	item, err := l.currentItem(table, v.Relname, &pg_query.Alias{Aliasname: aliasOr(v.Alias, v.Relname)})
	if err != nil {
		return item, err
	}
	l.relations = l.relations[:len(l.relations)-1]
	r := &relation{name: v.Relname, schema: use.Schema, table: item.top.table, columns: make([]column, len(use.Columns))}
	for i, used := range use.Columns {
		at := slices.IndexFunc(item.top.columns, func(c column) bool {
			return use.Relation != 0 && c.attribute == used.ID || use.Relation == 0 && c.name == used.Name
		})
		switch {
		case at >= 0:
			r.columns[i] = item.top.columns[at]
		case used.Read:
			return fromItem{}, pgerror.New(pgerror.UndefinedColumn, `column "%s" of relation "%s" does not exist`, used.Name, table.Name)
		default:
			// A dropped column keeps its place for the sake of a list of aliases.
			r.columns[i].value = null(types.Text)
		}
		r.columns[i].name = used.Name
	}
	return l.item(item.node, r, v.Alias)
}

// currentItem binds a relation with the columns that it has now.
func (l *level) currentItem(table *catalog.Table, name string, alias *pg_query.Alias) (fromItem, error) {
	var res result
	var err error
	switch r := table.Relation; {
	case r != nil && r.Kind == catalog.KindView:
		res, err = l.expandView(table)
	case r != nil && r.Kind == catalog.KindForeign:
		res, err = l.scanForeign(table, aliasOr(alias, name))
	case r != nil && r.Unpopulated && l.definition == nil:
		err = pgerror.New(pgerror.ObjectNotInPrerequisiteState, `materialized view "%s" has not been populated`, r.Name).
			WithHint("Use the REFRESH MATERIALIZED VIEW command.")
	default:
		return l.scanTable(table, name, alias)
	}
	if err != nil {
		return fromItem{}, err
	}
	return l.item(res.node, &relation{name: name, schema: table.Schema, columns: res.columns}, alias)
}

// expandView binds the query of a view or a materialized view, which sees nothing of the statement around it.
func (b *binder) expandView(view *catalog.Table) (result, error) {
	r := view.Relation
	if slices.ContainsFunc(b.views, func(t *catalog.Table) bool { return t.OID == r.OID }) {
		return result{}, pgerror.New(pgerror.InvalidObjectDefinition, `infinite recursion detected in rules for relation "%s"`, r.Name)
	}
	if len(b.views) == maxViewDepth {
		return result{}, pgerror.New(pgerror.StatementTooComplex, "views are nested more than %d deep", maxViewDepth)
	}
	stmts, err := catalog.Derive(r, func() ([]parser.Statement, error) { return parser.Parse(r.Query.SQL) })
	if err != nil {
		return result{}, err
	}
	b.views = append(b.views, view)
	res, err := b.topLevel().statement(stmts[0].Node)
	b.views = b.views[:len(b.views)-1]
	if err != nil {
		return result{}, unplaced(err)
	}
	// The files behind a star may have gained, lost or reordered columns.
	found := res.columns
	res.columns = make([]column, len(r.Columns))
	for i, name := range r.Query.Results {
		at := i
		if i >= len(found) || found[i].name != name {
			at = slices.IndexFunc(found, func(c column) bool { return c.name == name })
		}
		if at < 0 {
			return result{}, pgerror.New(pgerror.UndefinedColumn, `the files behind view "%s" have no column "%s"`, r.Name, name)
		}
		res.columns[i] = found[at]
	}
	return b.asDeclared(res, r)
}

// scanForeign finds a foreign table's columns among those of its files.
func (l *level) scanForeign(table *catalog.Table, name string) (result, error) {
	item, err := l.child().scanTable(table, name, nil)
	if err != nil {
		return result{}, err
	}
	res := result{node: item.node}
	for _, c := range table.Relation.Columns {
		found := item.top.find(c.InFile)
		if len(found) != 1 {
			return result{}, pgerror.New(pgerror.UndefinedColumn, `the files of foreign table "%s" have no column "%s"`, table.Name, c.InFile)
		}
		res.columns = append(res.columns, item.top.columns[found[0]])
	}
	return l.asDeclared(res, table.Relation)
}

// asDeclared gives a result the names and types of r's columns. Types differ only where files decide them.
func (b *binder) asDeclared(res result, r *catalog.Relation) (result, error) {
	columns, converted := make([]column, len(r.Columns)), false
	for i, c := range r.Columns {
		value := res.columns[i].value
		if !castable(value.Type, c.Type, function.Assignment) {
			return result{}, pgerror.New(pgerror.DatatypeMismatch,
				`column "%s" of %s "%s" is of type %s but its files have type %s`, c.Name, r.Kind, r.Name, label(c.Type), label(value.Type))
		}
		declared, err := b.cast(operand{Expr: value}, c.Type, function.Assignment)
		if err != nil {
			return result{}, err
		}
		converted = converted || declared != value
		columns[i] = column{name: c.Name, value: declared, table: r.OID, attribute: c.ID, anyCase: r.Kind == catalog.KindForeign}
	}
	if converted {
		return b.project(res.node, columns), nil
	}
	return result{node: res.node, columns: columns}, nil
}
