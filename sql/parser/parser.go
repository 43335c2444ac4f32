// Package parser turns SQL text into PostgreSQL's raw parse trees.
package parser

import (
	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// Statement is one parsed statement.
type Statement struct {
	// Node is the statement's tree. Its locations are byte offsets into the whole
	// text that was parsed, or -1 when Fast.
	Node *pg_query.Node
	// Fast says that the statement took the first route.
	Fast bool
}

// Parse returns the statements of sql, in order.
func Parse(sql string) ([]Statement, error) { return ParseFull(sql) }

// ParseFull is Parse by the second route only, so its trees have locations.
func ParseFull(sql string) ([]Statement, error) {
	result, err := pg_query.Parse(sql)
	if err != nil {
		return nil, pgerror.New(pgerror.SyntaxError, "%s", err)
	}
	var stmts []Statement
	for _, raw := range result.Stmts {
		stmts = append(stmts, Statement{Node: raw.Stmt})
	}
	return stmts, nil
}
