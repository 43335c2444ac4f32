package binder

import (
	"context"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/parser"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// BindStored binds an expression that the catalog keeps as SQL, and casts it to t as an
// assignment does. The column of r at position i is expr.ColID(i+1).
func BindStored(ctx context.Context, r *catalog.Relation, sql string, t types.Type, opts Options) (*expr.Expr, error) {
	node, err := parseStored(sql)
	if err != nil {
		return nil, unplaced(err)
	}
	mismatch := func(got string) *pgerror.Error {
		return pgerror.New(pgerror.DatatypeMismatch, `expression %s of relation "%s" is of type %s, not %s`, sql, r.Name, got, label(t))
	}
	e, err := BindRow(ctx, node, RowExpression{Place: "a table's definition", Table: r, Type: t, Mismatch: mismatch}, opts)
	return e, unplaced(err)
}

func parseStored(sql string) (*pg_query.Node, error) {
	stmts, err := parser.Parse("SELECT " + sql)
	if err != nil {
		return nil, err
	}
	return stmts[0].Node.GetSelectStmt().TargetList[0].GetResTarget().Val, nil
}

// unplaced drops the position of an error in stored text, which would be taken to lie in the statement's.
func unplaced(err error) error {
	if err == nil {
		return nil
	}
	e := *pgerror.From(err)
	e.Position = 0
	return &e
}
