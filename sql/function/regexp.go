package function

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

func init() {
	text, number := types.Text, types.Int4
	for _, t := range takes(text, types.Bpchar, types.Name) {
		for _, name := range []string{"~", "~*", "!~", "!~*"} {
			use := regexpUse{name: name, fixedFlags: strings.Repeat("i", strings.Count(name, "*"))}
			operator(name, takes(t, text), types.Bool, regexpBody(use, func(c *call, m *matcher) (bool, error) {
				return m.extent.MatchString(c.text(0)) != (name[0] == '!'), nil
			})).safeWith(use.compiles)
		}
	}
	regexpScalar(regexpUse{name: "regexp_like", flagsArg: 2}, types.Bool, regexpLike, 2, text, text, text)
	regexpScalar(regexpUse{name: "regexp_match", flagsArg: 2}, textArray, regexpFirstMatch, 2, text, text, text)
	regexpScalar(regexpUse{name: "regexp_split_to_array", flagsArg: 2}, textArray, regexpSplitToArray, 2, text, text, text)
	regexpScalar(regexpUse{name: "regexp_count", flagsArg: 3}, number, regexpCount, 2, text, text, number, text)
	regexpScalar(regexpUse{name: "regexp_instr", flagsArg: 5}, number, regexpInstr, 2, text, text, number, number, number, text, number)
	regexpScalar(regexpUse{name: "regexp_substr", flagsArg: 4}, text, regexpSubstr, 2, text, text, number, number, text, number)
	regexpScalar(regexpUse{name: "regexp_replace", flagsArg: 3, global: true}, text, regexpReplace, 3, text, text, text, text)
	regexpScalar(regexpUse{name: "regexp_replace", flagsArg: 5, global: true}, text, regexpReplace, 4, text, text, text, number, number, text)
	regexpScalar(regexpUse{name: "substring"}, text, func(c *call, m *matcher) (string, error) { return m.firstGroup(c.text(0)) }, 2, text, text)
	for _, args := range [][]types.Type{{text, text}, {text, text, text}} {
		setOf("regexp_matches", args, textArray, regexpUse{flagsArg: 2, global: true}.lister((*matcher).matchArrays))
		setOf("regexp_split_to_table", args, text, regexpUse{name: "regexp_split_to_table", flagsArg: 2}.lister((*matcher).split))
	}
	scalar("similar_to_escape", takes(text), text, try1(func(pattern string) (string, error) { return similarToRegexp(pattern, `\`) }))
	scalar("similar_to_escape", takes(text, text), text, try2(similarToRegexp))
	scalar("substring", takes(text, text, text), text, try3(similarSubstring))
}

// regexpUse says how a function reads its pattern, which is its second argument.
type regexpUse struct {
	name string
	// flagsArg is the argument that holds the flags in the overloads that are long enough, or 0.
	flagsArg   int
	fixedFlags string
	// global says that the flag g is allowed.
	global bool
}

func (u regexpUse) hasFlags(args int) bool { return u.flagsArg > 0 && u.flagsArg < args }

func (u regexpUse) matcher(source regexpSource) (*matcher, error) {
	m, err := matcherFor(source)
	if err == nil && m.global && !u.global {
		return nil, pgerror.New(pgerror.InvalidParameterValue, `%s() does not support the "global" option`, u.name)
	}
	return m, err
}

// compiles reports whether the pattern and the flags are constants without a fault.
func (u regexpUse) compiles(args []*types.Value) bool {
	source := regexpSource{flags: u.fixedFlags}
	if u.hasFlags(len(args)) {
		if args[u.flagsArg] == nil {
			return false
		}
		source.flags = args[u.flagsArg].Bytes
	}
	if args[1] == nil {
		return false
	}
	source.pattern = args[1].Bytes
	_, err := u.matcher(source)
	return err == nil
}

// regexpScalar registers an overload for each number of args from least on.
func regexpScalar[R cell](use regexpUse, result types.Type, f func(*call, *matcher) (R, error), least int, args ...types.Type) {
	for n := least; n <= len(args); n++ {
		if fn := scalar(use.name, args[:n], result, regexpBody(use, f)); !slices.Contains(fn.Args, types.Int4) {
			fn.safeWith(use.compiles)
		}
	}
}

func regexpBody[R cell](use regexpUse, f func(*call, *matcher) (R, error)) body {
	return stateful(func() Kernel {
		var last regexpSource
		var m *matcher
		return rowKernel(func(c *call) (result R, err error) {
			source := regexpSource{c.text(1), use.fixedFlags}
			if use.hasFlags(len(c.args)) {
				source.flags = c.text(use.flagsArg)
			}
			if m == nil || source != last {
				compiled, err := use.matcher(source)
				if err != nil {
					return result, err
				}
				m, last = compiled, source.clone()
			}
			return f(c, m)
		})
	}, true)
}

func (u regexpUse) lister(list func(*matcher, string) []types.Value) lister {
	return func(_ []types.Type, args []types.Value) ([]types.Value, error) {
		source := regexpSource{pattern: args[1].Bytes}
		if u.hasFlags(len(args)) {
			source.flags = args[u.flagsArg].Bytes
		}
		m, err := u.matcher(source)
		if err != nil {
			return nil, err
		}
		return list(m, args[0].Bytes), nil
	}
}

// regexpParameters reads optional integer arguments, and keeps the first error.
type regexpParameters struct {
	*call
	err error
}

// get returns an argument, which must be least or more, and is least if absent.
func (p *regexpParameters) get(arg int, name string, least int64) int64 {
	if arg >= len(p.args) || p.argType(arg).OID != types.OIDInt4 {
		return least
	}
	n := p.int(arg)
	if p.err == nil && (n < least || name == "endoption" && n > 1) {
		p.err = pgerror.New(pgerror.InvalidParameterValue, `invalid value for parameter "%s": %d`, name, n)
	}
	return max(n, least)
}

func regexpLike(c *call, m *matcher) (bool, error) { return m.extent.MatchString(c.text(0)), nil }

func regexpFirstMatch(c *call, m *matcher) (types.Value, error) {
	if arrays := m.matchArrays(c.text(0)); arrays != nil {
		return arrays[0], nil
	}
	return types.Null, nil
}

// matchArrays returns for each match the array of its groups, or of itself if it has none.
func (m *matcher) matchArrays(s string) (arrays []types.Value) {
	for found := range m.all(s, 1) {
		var groups []types.Value
		for n := min(found.groups(), 1); n <= found.groups(); n++ {
			text, ok := found.group(s, n)
			groups = append(groups, types.Value{Bytes: text, Null: !ok})
		}
		if arrays = append(arrays, listValue(types.Text, groups)); !m.global {
			break
		}
		types.RequireValues(len(arrays))
	}
	return arrays
}

func regexpSplitToArray(c *call, m *matcher) (types.Value, error) {
	return listValue(types.Text, m.split(c.text(0))), nil
}

// split cuts s at each match, but not at an empty one at its ends or right after another.
func (m *matcher) split(s string) (fields []types.Value) {
	from := 0
	for found := range m.all(s, 1) {
		if found[0] < len(s) && found[1] > from {
			fields, from = append(fields, types.TextValue(s[from:found[0]])), found[1]
			types.RequireValues(len(fields))
		}
	}
	return append(fields, types.TextValue(s[from:]))
}

func regexpCount(c *call, m *matcher) (count int64, err error) {
	p := regexpParameters{call: c}
	for range m.all(c.text(0), p.get(2, "start", 1)) {
		count++
	}
	return count, p.err
}

// chosenGroup returns the bounds of the group that argument arg names, in the match that the third and fourth do.
func (p *regexpParameters) chosenGroup(m *matcher, arg int) (lo, hi int) {
	found := m.nth(p.text(0), p.get(2, "start", 1), p.get(3, "n", 1))
	n := int(p.get(arg, "subexpr", 0))
	if n == 1 && found.groups() == 0 {
		n = 0
	}
	if n > found.groups() {
		return -1, -1
	}
	return found[2*n], found[2*n+1]
}

func regexpInstr(c *call, m *matcher) (int64, error) {
	p := regexpParameters{call: c}
	at, end := p.chosenGroup(m, 6)
	if p.get(4, "endoption", 0) == 1 {
		at = end
	}
	if at < 0 {
		return 0, p.err
	}
	return textUnit.count(c.text(0)[:at]) + 1, p.err
}

func regexpSubstr(c *call, m *matcher) (types.Value, error) {
	p := regexpParameters{call: c}
	lo, hi := p.chosenGroup(m, 5)
	if lo < 0 {
		return types.Null, p.err
	}
	return types.TextValue(c.text(0)[lo:hi]), p.err
}

func regexpReplace(c *call, m *matcher) ([]byte, error) {
	p, s := regexpParameters{call: c}, c.text(0)
	// wanted is the number of the match to replace, or 0 for all.
	start, wanted := p.get(3, "start", 1), boolWord(!m.global)
	if len(c.args) > 4 {
		wanted = p.get(4, "n", 0)
	}
	var out []byte
	copied, n := 0, int64(0)
	for found := range m.all(s, start) {
		if n++; n < wanted {
			continue
		}
		out, copied = found.expand(append(out, s[copied:found[0]]...), s, c.text(2)), found[1]
		if n == wanted {
			break
		}
	}
	return append(out, s[copied:]...), p.err
}

// expand appends a replacement in which \1 to \9 and \& stand for groups of the match in s.
func (m regexpMatch) expand(dst []byte, s, replacement string) []byte {
	for {
		requireValue(len(dst))
		before, after, _ := strings.Cut(replacement, `\`)
		if after == "" {
			return append(dst, replacement...)
		}
		dst, replacement = append(dst, before...), after[1:]
		switch n := strings.IndexByte("&123456789", after[0]); {
		case n >= 0:
			text, _ := m.group(s, n)
			dst = append(dst, text...)
		case after[0] == '\\':
			dst = append(dst, '\\')
		default:
			dst = append(dst, '\\', after[0])
		}
	}
}

// firstGroup returns the first group of the first match, or all of the match if it has none.
func (m *matcher) firstGroup(s string) (string, error) {
	if found := m.find(s, 0); found != nil {
		if text, ok := found.group(s, min(found.groups(), 1)); ok {
			return text, nil
		}
	}
	return "", errNull
}

func similarSubstring(s, pattern, escape string) (string, error) {
	pattern, err := similarToRegexp(pattern, escape)
	if err != nil {
		return "", err
	}
	m, err := matcherFor(regexpSource{pattern: pattern})
	if err != nil {
		return "", err
	}
	return m.firstGroup(s)
}
