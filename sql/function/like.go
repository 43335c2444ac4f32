package function

import (
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func init() {
	for _, t := range takes(types.Text, types.Bpchar, types.Name) {
		args := takes(t, types.Text)
		operator("~~", args, types.Bool, likeMode{}.body()).safeWith(wholeLikePattern)
		operator("!~~", args, types.Bool, likeMode{negate: true}.body()).safeWith(wholeLikePattern)
		operator("~~*", args, types.Bool, likeMode{fold: true}.body()).safeWith(wholeLikePattern)
		operator("!~~*", args, types.Bool, likeMode{fold: true, negate: true}.body()).safeWith(wholeLikePattern)
	}
	args := takes(types.Bytea, types.Bytea)
	operator("~~", args, types.Bool, likeMode{binary: true}.body()).safeWith(wholeLikePattern)
	operator("!~~", args, types.Bool, likeMode{binary: true, negate: true}.body()).safeWith(wholeLikePattern)
	scalar("like_escape", takes(types.Text, types.Text), types.Text, try2(textUnit.likeEscape))
	scalar("like_escape", args, types.Bytea, try2(byteUnit.likeEscape))
}

var (
	errTrailingEscape = pgerror.New(pgerror.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
	errLongEscape     = pgerror.New(pgerror.InvalidEscapeSequence, "invalid escape string").
				WithHint("Escape string must be empty or one character.")
)

// wholeLikePattern reports whether the pattern is a constant that does not end in the middle of an escape.
func wholeLikePattern(args []*types.Value) bool {
	if args[1] == nil {
		return false
	}
	pattern := args[1].Bytes
	return (len(pattern)-len(strings.TrimRight(pattern, `\`)))%2 == 0
}

// likeEscape rewrites a pattern to use the backslash as its escape character.
func (u unit) likeEscape(pattern, escape string) (string, error) {
	if u.count(escape) > 1 {
		return "", errLongEscape
	}
	var out strings.Builder
	for escaped := false; pattern != ""; {
		char := pattern[:u.skip(pattern, 1)]
		pattern = pattern[len(char):]
		switch {
		case escaped:
			escaped = false
		case char == escape:
			char, escaped = `\`, true
		case char == `\`:
			char = `\\`
		}
		out.WriteString(char)
	}
	return out.String(), nil
}

type likeMode struct{ negate, fold, binary bool }

func (m likeMode) body() body {
	return stateful(func() Kernel { return (&likeKernel{likeMode: m}).run }, true)
}

// likeKernel keeps the last pattern compiled.
type likeKernel struct {
	likeMode
	source  string
	pattern *likePattern
	folded  []byte
}

func (k *likeKernel) compiled(source string) *likePattern {
	if k.pattern == nil || source != k.source {
		k.source = strings.Clone(source)
		if source = k.source; k.fold {
			source = string(appendLower(nil, source))
		}
		k.pattern = compileLike(source, unit(k.binary))
	}
	return k.pattern
}

func (k *likeKernel) run(_ Env, args []*vector.Vector, out *vector.Vector) error {
	texts, patterns, negate := args[0], args[1], boolWord(k.negate)
	p := k.compiled(patterns.Text(0))
	if patterns.Const && !k.fold && p.plain {
		p.matchPlain(texts, out.Words, negate)
		return nil
	}
	for i := range out.Words {
		if !patterns.Const {
			p = k.compiled(patterns.Text(i))
		}
		s := texts.Text(i)
		if k.fold {
			k.folded = appendLower(k.folded[:0], s)
			s = borrowString(k.folded)
		}
		matched := p.match(s)
		if matched && p.broken {
			return errTrailingEscape
		}
		out.Words[i] = boolWord(matched) ^ negate
	}
	return nil
}

// borrowString returns b as a string that is valid until b changes.
func borrowString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// likePattern is a pattern cut at each %. Every segment matches a fixed number of characters,
// so the first place at which one fits is the best, and matching never backtracks past a %.
type likePattern struct {
	unit     unit
	segments []likeSegment
	// plain says that the pattern has no _ and is not broken.
	plain bool
	// broken says that the pattern ends in a lone escape. It then matches the texts that reach that far.
	broken bool
}

// likeSegment is the literals between the _ of a segment, of which there is at least one.
type likeSegment []string

func compileLike(source string, u unit) *likePattern {
	p := &likePattern{unit: u, plain: true}
	var segment likeSegment
	var literal []byte
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case c == '%':
			p.segments = append(p.segments, append(segment, string(literal)))
			segment, literal = nil, literal[:0]
		case c == '_':
			segment, literal, p.plain = append(segment, string(literal)), literal[:0], false
		case c != '\\':
			literal = append(literal, c)
		case i+1 < len(source):
			i++
			literal = append(literal, source[i])
		default:
			p = compileLike(source[:i]+"_%", u)
			p.broken = true
			return p
		}
	}
	p.segments = append(p.segments, append(segment, string(literal)))
	return p
}

// matchPlain is match for a whole vector and a plain pattern.
func (p *likePattern) matchPlain(texts *vector.Vector, out []int64, negate int64) {
	last := len(p.segments) - 1
	prefix, suffix := p.segments[0][0], p.segments[last][0]
	switch {
	case last == 0:
		for i := range out {
			out[i] = boolWord(texts.Text(i) == prefix) ^ negate
		}
	case last == 1 && suffix == "":
		for i := range out {
			out[i] = boolWord(strings.HasPrefix(texts.Text(i), prefix)) ^ negate
		}
	default:
		middle, ends := p.segments[1:last], len(prefix)+len(suffix)
		settled := markCandidates(texts, longestLiteral(middle), out) && len(middle) == 1 && ends == 0
		for i, candidate := range out {
			ok := candidate != 0
			if !settled && ok {
				s := texts.Text(i)
				ok = len(s) >= ends && strings.HasPrefix(s, prefix) && strings.HasSuffix(s, suffix) &&
					containsInOrder(s[len(prefix):len(s)-len(suffix)], middle)
			}
			out[i] = boolWord(ok) ^ negate
		}
	}
}

func longestLiteral(segments []likeSegment) (literal string) {
	for _, segment := range segments {
		if len(segment[0]) > len(literal) {
			literal = segment[0]
		}
	}
	return literal
}

func containsInOrder(s string, segments []likeSegment) bool {
	for _, segment := range segments {
		at := indexByEnds(s, segment[0])
		if at < 0 {
			return false
		}
		s = s[at+len(segment[0]):]
	}
	return true
}

func (p *likePattern) match(s string) bool {
	s, ok := p.cutPrefix(s, p.segments[0])
	last := len(p.segments) - 1
	if !ok || last == 0 {
		return ok && s == ""
	}
	s, ok = p.cutSuffix(s, p.segments[last])
	for i := 1; ok && i < last; i++ {
		s, ok = p.cutFirst(s, p.segments[i])
	}
	return ok
}

func (p *likePattern) cutPrefix(s string, segment likeSegment) (rest string, ok bool) {
	s, ok = strings.CutPrefix(s, segment[0])
	for _, literal := range segment[1:] {
		if !ok || s == "" {
			return "", false
		}
		s, ok = strings.CutPrefix(s[p.unit.skip(s, 1):], literal)
	}
	return s, ok
}

func (p *likePattern) cutSuffix(s string, segment likeSegment) (rest string, ok bool) {
	s, ok = strings.CutSuffix(s, segment[len(segment)-1])
	for i := len(segment) - 2; i >= 0; i-- {
		if !ok || s == "" {
			return "", false
		}
		size := 1
		if p.unit == textUnit {
			_, size = utf8.DecodeLastRuneInString(s)
		}
		s, ok = strings.CutSuffix(s[:len(s)-size], segment[i])
	}
	return s, ok
}

// cutFirst returns what follows the first match of segment.
func (p *likePattern) cutFirst(s string, segment likeSegment) (rest string, ok bool) {
	for {
		at := strings.Index(s, segment[0])
		if at < 0 {
			return "", false
		}
		s = s[at:]
		if rest, ok = p.cutPrefix(s, segment); ok || s == "" {
			return rest, ok
		}
		s = s[p.unit.skip(s, 1):]
	}
}
