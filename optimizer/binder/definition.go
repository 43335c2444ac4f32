package binder

import (
	"context"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// This file binds what DDL is about to store as SQL. So that the text will always mean the same,
// a literal that depends on the clock or the time zone is rewritten in the tree that is given.

// definition is what the binder notes of such a query or expression.
type definition struct{ catalog.Query }

// defining reports whether the text at hand is that of a definition, not of a view that it reads.
func (b *binder) defining() bool { return b.definition != nil && len(b.views) == 0 }

func (b *binder) noteUse(v *pg_query.RangeVar, table *catalog.Table) {
	if !b.defining() || b.definition.Use(v.Schemaname, v.Relname) != nil {
		return
	}
	use := catalog.Use{Qualifier: v.Schemaname, Name: v.Relname, Schema: table.Schema}
	if r := table.Relation; r.Transient() {
		for i, c := range table.Source.Columns() {
			use.Columns = append(use.Columns, catalog.UsedColumn{ID: catalog.ColumnID(i + 1), Name: c.Name})
		}
	} else {
		use.Relation = r.OID
		for _, c := range r.Columns {
			use.Columns = append(use.Columns, catalog.UsedColumn{ID: c.ID, Name: c.Name})
		}
	}
	b.definition.Uses = append(b.definition.Uses, use)
}

func (b *binder) noteRead(c column) {
	if !b.defining() || c.table == 0 {
		return
	}
	for _, use := range b.definition.Uses {
		for i, used := range use.Columns {
			if used.ID == c.attribute && (use.Relation == c.table || use.Relation == 0 && used.Name == c.name) {
				use.Columns[i].Read = true
			}
		}
	}
}

func (b *binder) fixLiteral(node *pg_query.Node, t types.Type, v types.Value) {
	if !b.defining() {
		return
	}
	elem := t
	if e, ok := t.Elem(); ok {
		elem = e
	}
	switch text := node.GetAConst().GetSval(); elem.OID {
	case types.OIDDate, types.OIDTime, types.OIDTimeTZ, types.OIDTimestamp, types.OIDTimestampTZ:
		if text != nil {
			text.Sval = string(types.AppendText(nil, t, v, nil))
		}
	}
}

// BindView returns the columns of a new view's query, and its definition without the SQL.
func BindView(ctx context.Context, node *pg_query.Node, opts Options) ([]plan.Result, *catalog.Query, error) {
	b := newBinder(ctx, opts)
	b.definition = new(definition)
	res, err := b.topLevel().statement(node)
	if err != nil {
		return nil, nil, err
	}
	for _, c := range res.columns {
		b.definition.Results = append(b.definition.Results, c.name)
	}
	return b.queryOf(res).Results, &b.definition.Query, nil
}

// BindRefresh returns the plan that computes a materialized view.
func BindRefresh(ctx context.Context, view *catalog.Table, opts Options) (*plan.Query, error) {
	b := newBinder(ctx, opts)
	res, err := b.expandView(view)
	if err != nil {
		return nil, err
	}
	return b.queryOf(res), nil
}

func (b *binder) queryOf(res result) *plan.Query {
	q := &plan.Query{Root: res.node, Meta: b.meta}
	for _, c := range res.columns {
		q.Results = append(q.Results, plan.Result{ID: c.value.Col, Name: c.name, Type: c.value.Type})
	}
	return q
}

// RowExpression is where in a table's definition an expression stands.
type RowExpression struct {
	// Place is what errors call such expressions: "check constraints".
	Place string
	// Table offers its columns, that at position i as expr.ColID(i+1). It may be nil.
	Table *catalog.Relation
	// Type, unless it is the zero Type, is what the value is cast to, as an assignment does.
	Type types.Type
	// Mismatch returns the error for a value of a type that has no such cast.
	Mismatch func(got string) *pgerror.Error
}

// BindRow binds an expression on one row of a table. The caller has refused subqueries.
func BindRow(ctx context.Context, node *pg_query.Node, in RowExpression, opts Options) (*expr.Expr, error) {
	b := newBinder(ctx, opts)
	b.definition = new(definition)
	l := b.rowLevel(in.Table)
	o, err := l.operandIn(&clause{name: in.Place}, node)
	switch {
	case err != nil:
		return nil, err
	case in.Type.OID == 0:
		return l.settle(o)
	case !castable(o.Type, in.Type, function.Assignment):
		return nil, in.Mismatch(label(o.Type))
	}
	return l.cast(o, in.Type, function.Assignment)
}

// rowLevel returns a level that offers the columns of a table, which may be nil.
func (b *binder) rowLevel(table *catalog.Relation) *level {
	l := b.topLevel()
	if table != nil {
		r := &relation{name: table.Name}
		for _, c := range table.Columns {
			r.columns = append(r.columns, column{name: c.Name, value: l.newColumn(r.name, c.Name, c.Type)})
		}
		l.namespace, l.relations = []entry{{relation: r}}, []*relation{r}
	}
	return l
}
