// Package parser turns SQL text into PostgreSQL's raw parse trees, in pg_query_go's
// node types. Two routes lead there and give the same trees, locations aside. The first
// (package convert) is pure Go and takes everyday queries and DML. The second (full.go)
// is PostgreSQL's own grammar, and takes the rest and reports every syntax error. One
// pass over the text (package lexical) chooses between them and bounds the depth of
// what either builds, so that callers may recurse over the trees. Read parser.go first.
package parser

import (
	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/parser/convert"
	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// Statement is one parsed statement.
type Statement struct {
	// Node is the statement's tree. Its locations are byte offsets into the whole
	// text that was parsed, or -1 when Fast.
	Node *pg_query.Node
	// Text is the statement's own source, from its first token to its last,
	// without the semicolon.
	Text string
	// Fast says that the statement took the first route.
	Fast bool
}

// Parse returns the statements of sql, in order. They all take the same route.
// Its errors are those of ParseFull.
func Parse(sql string) ([]Statement, error) { return parse(sql, true) }

// ParseFull is Parse by the second route only, so its trees have locations. An error is
// a *pgerror.Error: a syntax error with its position, text that is not UTF-8, or a
// statement that is too deep or too long.
func ParseFull(sql string) ([]Statement, error) { return parse(sql, false) }

func parse(sql string, tryFirst bool) ([]Statement, error) {
	if err := checkEncoding(sql); err != nil {
		return nil, err
	}
	scan := lexical.Scan(sql, tryFirst)
	if scan.TooDeep {
		return nil, errTooDeep
	}
	if scan.TooLong {
		return nil, pgerror.New(pgerror.ProgramLimitExceeded, "query text has more than %d tokens", lexical.MaxTokens()).
			WithHint("Send fewer statements or rows at a time, use COPY, or raise --memory-limit.")
	}
	if scan.Admitted {
		if stmts, ok := firstRoute(sql, scan.Spans); ok {
			return stmts, nil
		}
	}
	return secondRoute(sql, scan.Spans)
}

func firstRoute(sql string, spans []lexical.Span) ([]Statement, bool) {
	var stmts []Statement
	for _, span := range spans {
		text := sql[span.Start:span.End]
		node := convert.Statement(text, span.Tokens)
		if node == nil {
			return nil, false
		}
		stmts = append(stmts, Statement{Node: node, Text: text, Fast: true})
	}
	return stmts, true
}
