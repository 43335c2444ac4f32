// Package lexical makes the one pass over SQL text that comes before either parser.
// It bounds how deep a parse tree of the text can be, finds where statements begin
// and end, and admits the text to the first route if every token is on that route's
// list. It never reports a syntax error. Read lexical.go, then depth.go.
package lexical

import (
	"github.com/winnowdb/winnow/sql/memory"
)

// Kind is a class of token.
type Kind uint8

// The kinds that the first route admits, then the rest.
const (
	Name    Kind = iota // unquoted, ASCII and under 64 bytes
	Keyword             // one of admittedKeywords
	Symbol              // punctuation, a comparison or + - * /
	Number              // decimal and unsigned
	String              // in plain single quotes
	Param               // $1

	other
	endOfText
)

// Token is one admitted token.
type Token struct {
	// Text is the token as written, except that words are in lower case and != is <>.
	Text string
	Kind Kind
}

// Span is a run of tokens between semicolons, without the space and comments around it.
type Span struct {
	Start, End int
	// Tokens is set if the text is admitted.
	Tokens []Token
}

// Result is what the pass learned.
type Result struct {
	// TooDeep and TooLong say that the text must not be parsed. Nothing else is set then.
	TooDeep, TooLong bool
	// Admitted says that the first route may try the text.
	Admitted bool
	Spans    []Span
}

// tokenBytes is about what a token comes to hold in the trees and plans, none of which is reserved.
const tokenBytes = 256

// MaxTokens returns the most tokens in one text.
func MaxTokens() int64 { return memory.Ceiling() / tokenBytes }

// Scan reads sql. With gate false it admits nothing, and saves the cost of keeping tokens.
func Scan(sql string, gate bool) Result {
	s := scanner{sql: sql}
	result := Result{Admitted: gate}
	var depth gauge
	var span Span
	for room := MaxTokens(); ; room-- {
		if room < 0 {
			return Result{TooLong: true}
		}
		tok, role := s.next()
		if !depth.add(role) {
			return Result{TooDeep: true}
		}
		if role == terminator {
			if span.End > 0 {
				result.Spans = append(result.Spans, span)
				span = Span{}
			}
			if tok.Kind != endOfText {
				continue
			}
			if !depth.finish() {
				return Result{TooDeep: true}
			}
			result.Admitted = result.Admitted && !s.oddComment
			return result
		}
		if span.End == 0 {
			span.Start = s.start
			result.Admitted = result.Admitted && beginsQueryOrDML(tok)
		}
		span.End = s.pos
		result.Admitted = result.Admitted && tok.Kind != other
		if result.Admitted {
			if span.Tokens == nil {
				span.Tokens = make([]Token, 0, min(len(sql)/4+4, 128))
			}
			span.Tokens = append(span.Tokens, tok)
		}
	}
}

func beginsQueryOrDML(tok Token) bool {
	switch tok.Text {
	case "select", "with", "values", "(", "insert", "update", "delete":
		return true
	}
	return false
}
