package parser

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"unicode/utf8"

	cparser "github.com/pganalyze/pg_query_go/v6/parser"

	"github.com/winnowdb/winnow/sql/pgerror"
)

var errTooDeep = pgerror.New(pgerror.StatementTooComplex, "stack depth limit exceeded").
	WithHint("Use less nesting, or shorter chains of operators, joins and set operations.")

// checkEncoding refuses invalid UTF-8, and NUL, at which the C parser would stop reading.
func checkEncoding(sql string) error {
	if utf8.ValidString(sql) && strings.IndexByte(sql, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRuneInString(sql)
		if r == 0 || r == utf8.RuneError && size == 1 {
			break
		}
		sql = sql[size:]
	}
	// Like PostgreSQL, show as many bytes as the first one announces.
	size := bits.LeadingZeros8(^sql[0])
	if size < 2 || size > utf8.UTFMax {
		size = 1
	}
	shown := fmt.Sprintf("% #x", sql[:min(size, len(sql))])
	return pgerror.New(pgerror.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": %s`, shown)
}

// grammarCodes gives, by how the message begins, the SQLSTATE of errors that the grammar
// raises and that are not syntax errors. pg_query_go passes on only the message.
var grammarCodes = []struct {
	prefix string
	code   pgerror.Code
}{
	{"invalid byte sequence", pgerror.CharacterNotInRepertoire},
	{"precision for type float", pgerror.InvalidParameterValue},
	{"frame start", pgerror.WindowingError},
	{"frame end", pgerror.WindowingError},
	{"UNIQUE predicate", pgerror.FeatureNotSupported},
	{"MATCH PARTIAL", pgerror.FeatureNotSupported},
}

func grammarError(sql string, err error) error {
	var cause *cparser.Error
	if !errors.As(err, &cause) {
		return pgerror.Internal("parsing: %v", err)
	}
	if strings.HasPrefix(cause.Message, "memory exhausted") { // the grammar's own stack is full
		return errTooDeep
	}
	out := pgerror.New(pgerror.SyntaxError, "%s", strings.ToValidUTF8(cause.Message, "?"))
	out.Position = bytePosition(sql, cause.Cursorpos)
	for _, known := range grammarCodes {
		if strings.HasPrefix(cause.Message, known.prefix) {
			out.Code = known.code
		}
	}
	return out
}

// bytePosition turns a position in characters into one in bytes. Both count from 1; 0 is none.
func bytePosition(sql string, position int) int {
	if position <= 0 {
		return 0
	}
	for offset := range sql {
		if position--; position == 0 {
			return offset + 1
		}
	}
	return len(sql) + 1
}
