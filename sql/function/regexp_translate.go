package function

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// regexpOptions are the flags that bear on how a pattern is read.
type regexpOptions struct {
	ignoreCase, expanded, literal bool
	// newlineStops keeps . and negated brackets from matching a newline, and newlineAnchors lets ^ and $ match at one.
	newlineStops, newlineAnchors bool
}

// set applies one flag, and reports whether it is known.
func (o *regexpOptions) set(flag rune) (bool, error) {
	switch flag {
	case 'i', 'c':
		o.ignoreCase = flag == 'i'
	case 'x', 't':
		o.expanded = flag == 'x'
	case 'q':
		o.literal = true
	case 's', 'n', 'm', 'p', 'w':
		o.newlineStops, o.newlineAnchors = flag != 's' && flag != 'w', flag != 's' && flag != 'p'
	case 'b', 'e':
		return true, pgerror.Unsupported(`regular expression option "%c"`, flag)
	default:
		return false, nil
	}
	return true, nil
}

// preference is whether a part of a pattern matches as much or as little as it can.
type preference uint8

const (
	indifferent preference = iota
	longest
	shortest
)

// greedyMark follows each greedy quantifier in translated text, where a ? would make it lazy.
const greedyMark = "\x00"

// regexpPart is a piece of a pattern in Go's syntax.
type regexpPart struct {
	text    string
	prefers preference
	// constraint marks a part that takes no quantifier.
	constraint bool
	// edge is 'm' or 'M' for the start or end of a word.
	edge rune
}

func (p regexpPart) asWritten() string { return strings.ReplaceAll(p.text, greedyMark, "") }
func (p regexpPart) allLazy() string   { return strings.ReplaceAll(p.text, greedyMark, "?") }

// regexpTranslator turns one of PostgreSQL's advanced regular expressions into Go's syntax.
// It keeps the first error, and reads no further.
type regexpTranslator struct {
	regexpOptions
	rest  string
	depth int
	err   error
	// looksBack says that the pattern depends on what precedes a match.
	looksBack bool
}

const (
	maxRegexpDepth = 500
	maxRegexpBytes = 1 << 20
)

var errRegexpTooComplex = invalidRegexp("regular expression is too complex")

func invalidRegexp(reason string) error {
	return pgerror.New(pgerror.InvalidRegularExpression, "invalid regular expression: %s", reason)
}

func (t *regexpTranslator) fail(err error) regexpPart {
	if t.err == nil {
		t.err = err
	}
	t.rest = ""
	return regexpPart{}
}

func (t *regexpTranslator) accept(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *regexpTranslator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

func (t *regexpTranslator) whole() regexpPart {
	if len(t.rest) > maxRegexpBytes {
		return t.fail(errRegexpTooComplex)
	}
	t.prefixes()
	if t.literal {
		var text strings.Builder
		for _, r := range t.rest {
			text.WriteString(t.char(r).text)
		}
		return regexpPart{text: text.String()}
	}
	part := t.alternatives()
	if t.rest != "" {
		t.fail(invalidRegexp("parentheses () not balanced"))
	}
	return part
}

// prefixes reads the director and the embedded options that may start a pattern.
func (t *regexpTranslator) prefixes() {
	if t.literal = t.literal || t.accept("***="); t.literal {
		return
	}
	t.accept("***:")
	if len(t.rest) < 3 || !isASCIILetter(rune(t.rest[2])) || !t.accept("(?") {
		return
	}
	for t.err == nil && !t.accept(")") {
		if known, err := t.set(t.next()); err != nil {
			t.fail(err)
		} else if !known {
			t.fail(invalidRegexp("invalid embedded option"))
		}
	}
}

// more passes over comments and free space, and reports whether the branch goes on.
func (t *regexpTranslator) more() bool {
	for {
		if t.expanded {
			t.rest = strings.TrimLeft(t.rest, asciiSpace)
		}
		switch {
		case t.expanded && t.accept("#"):
			_, t.rest, _ = strings.Cut(t.rest, "\n")
		case t.accept("(?#"):
			_, t.rest, _ = strings.Cut(t.rest, ")")
		default:
			return t.rest != "" && t.rest[0] != '|' && t.rest[0] != ')'
		}
	}
}

func (t *regexpTranslator) alternatives() regexpPart {
	first := t.branch()
	texts := []string{first.text}
	for t.accept("|") {
		texts, first.prefers = append(texts, t.branch().text), longest
	}
	return regexpPart{text: strings.Join(texts, "|"), prefers: first.prefers}
}

func (t *regexpTranslator) branch() regexpPart {
	var parts []regexpPart
	for t.more() {
		parts = append(parts, t.quantified(t.atom()))
	}
	var text strings.Builder
	prefers := indifferent
	for i, part := range parts {
		// Go knows only the boundary of a word, which is its start if a word character must follow.
		if part.edge == 'm' && !wordAtEdge(parts[i+1:], true) || part.edge == 'M' && !wordAtEdge(parts[:i], false) {
			return t.fail(pgerror.Unsupported(`\%c in a regular expression away from a word character`, part.edge))
		}
		if text.WriteString(part.text); prefers == indifferent {
			prefers = part.prefers
		}
	}
	return regexpPart{text: text.String(), prefers: prefers}
}

// wordAtEdge reports whether every match of parts starts, or ends, with a word character.
func wordAtEdge(parts []regexpPart, start bool) bool {
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.asWritten())
	}
	tree, err := syntax.Parse(text.String(), syntax.Perl)
	return err == nil && !mayLackWord(tree.Simplify(), start, true)
}

// mayLackWord reports whether a match of re may have another character than a word's at that edge.
// beyond is the answer for an empty match.
func mayLackWord(re *syntax.Regexp, start, beyond bool) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return !syntax.IsWordChar(re.Rune[(len(re.Rune)-1)*int(boolWord(!start))])
	case syntax.OpCharClass:
		for span := range slices.Chunk(re.Rune, 2) {
			for r := span[0]; r <= span[1]; r++ {
				if !syntax.IsWordChar(r) {
					return true
				}
			}
		}
		return false
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return mayLackWord(sub, start, beyond) })
	case syntax.OpStar, syntax.OpQuest:
		return beyond || mayLackWord(re.Sub[0], start, beyond)
	case syntax.OpConcat:
		inward := slices.All(re.Sub)
		if start {
			inward = slices.Backward(re.Sub)
		}
		for _, sub := range inward {
			beyond = mayLackWord(sub, start, beyond)
		}
		return beyond
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return true
	}
	return beyond
}

func (t *regexpTranslator) atQuantifier() bool {
	return t.rest != "" && strings.IndexByte("*+?", t.rest[0]) >= 0 ||
		len(t.rest) > 1 && t.rest[0] == '{' && isASCIIDigit(rune(t.rest[1]))
}

func (t *regexpTranslator) quantified(atom regexpPart) regexpPart {
	if atom.constraint || !t.more() || !t.atQuantifier() {
		return atom
	}
	quantifier, fixed := string(t.next()), false
	if quantifier == "{" {
		quantifier, fixed = t.bound()
	}
	switch lazy := t.accept("?"); {
	case fixed:
		atom.text += quantifier
	case lazy && quantifier == "{1,1}":
		atom.text, atom.prefers = atom.allLazy(), shortest
	case lazy:
		atom.text, atom.prefers = atom.text+quantifier+"?", shortest
	default:
		atom.text, atom.prefers = atom.text+quantifier+greedyMark, longest
	}
	return atom
}

// bound reads what follows the brace of {m}, {m,} or {m,n}.
func (t *regexpTranslator) bound() (quantifier string, fixed bool) {
	inside, rest, closed := strings.Cut(t.rest, "}")
	t.rest = rest
	first, second, ranged := strings.Cut(inside, ",")
	lo, loErr := strconv.ParseUint(first, 10, 8)
	hi, hiErr := strconv.ParseUint(second, 10, 8)
	switch {
	case !closed:
		t.fail(invalidRegexp("braces {} not balanced"))
	case loErr != nil || second != "" && (hiErr != nil || hi < lo):
		t.fail(invalidRegexp("invalid repetition count(s)"))
	case !ranged:
		return fmt.Sprintf("{%d}", lo), true
	case second == "":
		return fmt.Sprintf("{%d,}", lo), false
	}
	return fmt.Sprintf("{%d,%d}", lo, hi), false
}

func (t *regexpTranslator) atom() regexpPart {
	switch {
	case t.atQuantifier():
		return t.fail(invalidRegexp("quantifier operand invalid"))
	case t.accept("[[:<:]]"):
		return t.constraint('m')
	case t.accept("[[:>:]]"):
		return t.constraint('M')
	}
	switch r := t.next(); r {
	case '(':
		return t.group()
	case '[':
		return t.bracket()
	case '.':
		return t.class(nil, true)
	case '^', '$':
		return t.constraint(r)
	case '\\':
		if t.rest != "" && strings.IndexByte("AZmMyY", t.rest[0]) >= 0 {
			return t.constraint(t.next())
		}
		set, _ := t.escape()
		return t.class(set, false)
	default:
		return t.char(r)
	}
}

func (t *regexpTranslator) constraint(kind rune) regexpPart {
	part := regexpPart{text: `\b`, constraint: true, edge: kind}
	switch {
	case (kind == '^' || kind == '$') && t.newlineAnchors:
		part.text = "(?m:" + string(kind) + ")"
	case kind == '^' || kind == 'A':
		part.text = `\A`
	case kind == '$' || kind == 'Z':
		part.text = `\z`
	case kind == 'Y':
		part.text = `\B`
	}
	t.looksBack = t.looksBack || kind != '$' && kind != 'Z'
	return part
}

func (t *regexpTranslator) group() regexpPart {
	opener := "("
	switch {
	case t.accept("?:"):
		opener = "(?:"
	case t.accept("?=") || t.accept("?!") || t.accept("?<=") || t.accept("?<!"):
		return t.fail(pgerror.Unsupported("lookahead or lookbehind in a regular expression"))
	}
	if t.depth++; t.depth > maxRegexpDepth {
		return t.fail(errRegexpTooComplex)
	}
	part := t.alternatives()
	if t.depth--; !t.accept(")") {
		return t.fail(invalidRegexp("parentheses () not balanced"))
	}
	part.text = opener + part.text + ")"
	return part
}

func (t *regexpTranslator) char(r rune) regexpPart {
	if r == 0 || t.ignoreCase && isASCIILetter(r) {
		return t.class(charSet{r, r}, false)
	}
	return regexpPart{text: regexp.QuoteMeta(string(r))}
}
