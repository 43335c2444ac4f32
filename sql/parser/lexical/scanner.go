package lexical

import "strings"

// maxTokenLen is PostgreSQL's longest name. The first route's numbers keep to it too.
const maxTokenLen = 63

// A scanner cuts text into tokens where PostgreSQL's does. It must agree on every kind
// of quoting, or text that it takes for a string could be a deep tree to the parser.
type scanner struct {
	sql        string
	start, pos int // the bounds of the last token
	// afterDot says that the last token was a dot, after which any word is a name.
	afterDot bool
	// signsEnd is the end of a run of + and - that are known to be one operator each.
	signsEnd int
	// oddComment says that a comment was unfinished or ended at a lone carriage
	// return, which the first route's parser reads past.
	oddComment bool
}

func (s *scanner) next() (Token, role) {
	s.skipSpace()
	s.start = s.pos
	if s.pos >= len(s.sql) {
		return Token{Kind: endOfText}, terminator
	}
	c, afterDot := s.sql[s.pos], s.afterDot
	s.afterDot = false
	switch {
	case c|0x20 == 'e' && s.peek(1) == '\'':
		s.escapeString()
		return s.token(other), operand
	case isNameStart(c):
		tok, role := s.word()
		if afterDot {
			role = operand
		}
		return tok, role
	case isDigit(c) || c == '.' && isDigit(s.peek(1)):
		return s.token(s.number()), operand
	case c == '\'':
		return s.token(admitIf(s.quoted(c), String)), operand
	case c == '"':
		s.quoted(c)
		return s.token(other), operand
	case c == '$':
		return s.token(s.dollar()), operand
	case isOperatorChar(c):
		return s.operator(), operator
	}
	kind, role := s.punctuation()
	return s.token(kind), role
}

func (s *scanner) token(kind Kind) Token { return Token{Text: s.sql[s.start:s.pos], Kind: kind} }

func admitIf(ok bool, kind Kind) Kind {
	if ok {
		return kind
	}
	return other
}

// peek returns the byte n ahead, or 0 past the end.
func (s *scanner) peek(n int) byte {
	if s.pos+n < len(s.sql) {
		return s.sql[s.pos+n]
	}
	return 0
}

func (s *scanner) at(prefix string) bool { return strings.HasPrefix(s.sql[s.pos:], prefix) }

func (s *scanner) skipWhile(match func(byte) bool) {
	for s.pos < len(s.sql) && match(s.sql[s.pos]) {
		s.pos++
	}
}

func (s *scanner) skipSpace() {
	for {
		s.skipLineSpace()
		if !s.at("/*") {
			return
		}
		s.skipBlockComment()
	}
}

// skipLineSpace skips white space and -- comments.
func (s *scanner) skipLineSpace() {
	for {
		s.skipWhile(isSpace)
		if !s.at("--") {
			return
		}
		s.skipWhile(func(c byte) bool { return c != '\n' && c != '\r' })
		s.oddComment = s.oddComment || s.peek(0) == '\r' && s.peek(1) != '\n'
	}
}

func (s *scanner) skipBlockComment() {
	s.pos += 2
	for open := 1; open > 0; {
		switch {
		case s.pos == len(s.sql):
			s.oddComment = true
			return
		case s.at("/*"):
			open++
			s.pos += 2
		case s.at("*/"):
			open--
			s.pos += 2
		default:
			s.pos++
		}
	}
}

func (s *scanner) word() (Token, role) {
	s.skipWhile(isNameChar)
	text := s.sql[s.start:s.pos]
	// A letter before a quote may mark a kind of string, as in x'1f'.
	if len(text) > maxTokenLen || len(text) == 1 && s.peek(0) == '\'' {
		return s.token(other), operand
	}
	var buf [maxTokenLen]byte
	lower := buf[:len(text)]
	for i := range lower {
		c := text[i]
		if c >= 0x80 || c == '$' {
			return s.token(other), operand
		}
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		lower[i] = c
	}
	if w, ok := words[string(lower)]; ok {
		return Token{Text: w.text, Kind: w.kind}, w.role
	}
	if text != string(lower) {
		text = string(lower)
	}
	return Token{Text: text, Kind: Name}, operand
}

func (s *scanner) number() Kind {
	digits := func(c byte) bool { return isDigit(c) || c == '_' }
	s.skipWhile(digits)
	if s.peek(0) == '.' {
		s.pos++
		s.skipWhile(digits)
	}
	if s.peek(0)|0x20 == 'e' && (isDigit(s.peek(1)) || isSign(s.peek(1)) && isDigit(s.peek(2))) {
		s.pos += 2
		s.skipWhile(digits)
	}
	text := s.sql[s.start:s.pos]
	return admitIf(len(text) <= maxTokenLen && !strings.Contains(text, "_") && !isNameStart(s.peek(0)), Number)
}

// quoted reads text in which the quote is written twice, and reports whether it ends.
func (s *scanner) quoted(quote byte) bool {
	for s.peek(0) == quote {
		n := strings.IndexByte(s.sql[s.pos+1:], quote)
		if n < 0 {
			s.pos = len(s.sql)
			return false
		}
		s.pos += n + 2
	}
	return true
}

// escapeString reads E'...' with the strings that continue it on later lines,
// in which backslashes are escapes too.
func (s *scanner) escapeString() {
	for s.pos += 2; s.pos < len(s.sql); s.pos++ {
		if s.at(`\`) || s.at(`''`) {
			s.pos++
		} else if s.at(`'`) {
			s.pos++
			end := s.pos
			s.skipLineSpace()
			if !s.at(`'`) || !strings.ContainsAny(s.sql[end:s.pos], "\r\n") {
				s.pos = end
				return
			}
		}
	}
	s.pos = len(s.sql)
}

// dollar reads a parameter or a dollar-quoted string.
func (s *scanner) dollar() Kind {
	s.pos++
	if isDigit(s.peek(0)) {
		s.skipWhile(isDigit)
		return admitIf(!isNameStart(s.peek(0)), Param)
	}
	s.skipWhile(func(c byte) bool { return isNameStart(c) || isDigit(c) })
	if s.peek(0) != '$' {
		return other
	}
	s.pos++
	_, rest, _ := strings.Cut(s.sql[s.pos:], s.sql[s.start:s.pos])
	s.pos = len(s.sql) - len(rest)
	return other
}

func (s *scanner) operator() Token {
	s.pos++
	if s.start >= s.signsEnd {
		for isOperatorChar(s.peek(0)) && !s.at("--") && !s.at("/*") {
			s.pos++
		}
		// Signs at the end are operators of their own (a=-1), unless the run has a
		// character that standard SQL does not use.
		if run := s.sql[s.start:s.pos]; len(run) > 1 && !strings.ContainsAny(run, "~!@#^&|`?%") {
			s.signsEnd = s.pos
			s.pos = s.start + max(1, len(strings.TrimRight(run, "+-")))
		}
	}
	switch s.sql[s.start:s.pos] {
	case "+", "-", "*", "/", "=", "<", ">", "<=", ">=", "<>":
		return s.token(Symbol)
	case "!=":
		return Token{Text: "<>", Kind: Symbol}
	}
	return s.token(other)
}

func (s *scanner) punctuation() (Kind, role) {
	if s.at("::") {
		s.pos += 2
		return Symbol, operator
	}
	s.pos++
	switch s.sql[s.start] {
	case '(':
		return Symbol, opening
	case ')':
		return Symbol, closing
	case '[':
		return other, opening
	case ']':
		return other, closing
	case ',':
		return Symbol, comma
	case ';':
		return Symbol, terminator
	case '.':
		s.afterDot = true
		return Symbol, operand
	}
	return other, operand
}

func isSpace(c byte) bool        { return c == ' ' || '\t' <= c && c <= '\r' }
func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isSign(c byte) bool         { return c == '+' || c == '-' }
func isNameStart(c byte) bool    { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 }
func isNameChar(c byte) bool     { return isNameStart(c) || isDigit(c) || c == '$' }
func isOperatorChar(c byte) bool { return strings.IndexByte("+-*/<>=~!@#^&|`?%", c) >= 0 }
