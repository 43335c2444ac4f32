package binder

import (
	"context"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// The parser bounds one text, but views multiply texts, and a flat list of tables or WITH queries
// makes a deep plan. These bound a statement once its views are expanded.
const (
	// maxSources counts queries and items of FROM.
	maxSources = 20_000
	// maxMentionedColumns counts the columns of them all.
	maxMentionedColumns = 1 << 20
	// maxJoinedTables is for one FROM, since the time to plan it grows with the square of its tables.
	maxJoinedTables = 1000
	// maxExprDepth counts expressions within expressions, across subqueries and views.
	maxExprDepth = 10_000
)

var (
	errTooManySources = pgerror.New(pgerror.StatementTooComplex, "statement is too complex").
				WithDetail("With its views expanded, it has more than %d queries and tables, or more than %d columns.", maxSources, maxMentionedColumns)
	errTooManyTables = pgerror.New(pgerror.StatementTooComplex, "FROM can join at most %d tables", maxJoinedTables)
	errExprTooDeep   = pgerror.New(pgerror.StatementTooComplex, "stack depth limit exceeded").
				WithDetail("With their views expanded, expressions are nested more than %d deep.", maxExprDepth)
)

// admitSource counts one more query or item of FROM, and fails if binding should not go on.
func (b *binder) admitSource() error {
	if b.sourceCount++; b.sourceCount > maxSources || b.meta.Len() > maxMentionedColumns {
		return errTooManySources
	}
	return context.Cause(b.ctx)
}
