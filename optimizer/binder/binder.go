// Package binder turns PostgreSQL's parse tree into a plan whose meaning is finished:
// every column has an id, every overload is chosen and every cast is explicit.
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

// Catalog finds the relations that a statement names.
type Catalog interface {
	// Table returns the table of that name, or nil if there is none. An empty schema means the search path.
	Table(ctx context.Context, schema, name string) (*catalog.Table, error)
	// ReadFiles returns the table that read_parquet or read_csv makes of the files that match the paths.
	ReadFiles(ctx context.Context, function string, paths []string, options map[string]string) (*catalog.Table, error)
}

// Options is what a statement is bound against.
type Options struct {
	Catalog Catalog
	Env     function.Env
	// ParamTypes holds the declared types of $1, $2 and so on: the zero Type for one that is to be inferred.
	ParamTypes []types.Type
	// AllowParams lets the statement mention parameters beyond ParamTypes, or of open types.
	AllowParams bool
}

// Bind returns the plan of a SELECT, VALUES or TABLE statement.
func Bind(ctx context.Context, node *pg_query.Node, opts Options) (*plan.Query, error) {
	return nil, pgerror.Unsupported("this statement")
}

// BindArgument binds argument number position (from 1) of an EXECUTE, an expression that reads
// no table, and casts it to want as an assignment does. expr.Fold gives its value.
func BindArgument(ctx context.Context, node *pg_query.Node, position int, want types.Type, opts Options) (*expr.Expr, error) {
	return nil, pgerror.Unsupported("this expression")
}
