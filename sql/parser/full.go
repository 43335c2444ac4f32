package parser

import (
	"math"

	pg_query "github.com/pganalyze/pg_query_go/v6"
	cparser "github.com/pganalyze/pg_query_go/v6/parser"
	"google.golang.org/protobuf/proto"

	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// decoder has no limit of its own on depth, since the lexical pass has set one.
var decoder = proto.UnmarshalOptions{RecursionLimit: math.MaxInt32}

func secondRoute(sql string, spans []lexical.Span) ([]Statement, error) {
	encoded, err := cparser.ParseToProtobuf(sql)
	if err != nil {
		return nil, grammarError(sql, err)
	}
	var result pg_query.ParseResult
	if err := decoder.Unmarshal(encoded, &result); err != nil {
		return nil, pgerror.Internal("decoding a parse tree: %v", err)
	}
	var stmts []Statement
	for _, raw := range result.Stmts {
		end := len(sql)
		if raw.StmtLen > 0 {
			end = int(raw.StmtLocation + raw.StmtLen)
		}
		// A statement has several spans if it holds semicolons, as a function's body may.
		n := 0
		for n < len(spans) && spans[n].Start < end {
			n++
		}
		if n == 0 {
			return nil, pgerror.Internal("the statement at byte %d has no tokens", raw.StmtLocation)
		}
		stmts = append(stmts, Statement{Node: raw.Stmt, Text: sql[spans[0].Start:spans[n-1].End]})
		spans = spans[n:]
	}
	return stmts, nil
}
