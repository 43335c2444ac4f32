package binder

import (
	"context"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/types"
)

// BindType returns the type that a name outside any query stands for, as in PREPARE's list.
func BindType(ctx context.Context, name *pg_query.TypeName, opts Options) (types.Type, error) {
	return newBinder(ctx, opts).typeName(name)
}
