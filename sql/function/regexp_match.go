package function

import (
	"iter"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// matcher is a compiled regular expression, safe for concurrent use. PostgreSQL picks the longest
// or the shortest match at the earliest place, by the pattern's first quantifier, and then divides it among the groups.
type matcher struct {
	extent *regexp.Regexp
	// resumed is any character and then extent as a group, for searching on from within a text.
	// It is nil if what precedes a match does not matter.
	resumed *regexp.Regexp
	// divider finds the groups of a shortest match. It is nil if extent's own are right.
	divider *regexp.Regexp
	global  bool
}

type regexpSource struct{ pattern, flags string }

// matchers spares compiling for each worker, and for each row of a set-returning function.
var matchers = struct {
	sync.Mutex
	bySource map[regexpSource]*matcher
}{bySource: map[regexpSource]*matcher{}}

const (
	maxCachedMatchers = 64
	maxCachedPattern  = 4096
)

func matcherFor(source regexpSource) (*matcher, error) {
	matchers.Lock()
	m := matchers.bySource[source]
	matchers.Unlock()
	if m != nil {
		return m, nil
	}
	source = source.clone()
	m, err := compileMatcher(source)
	if err != nil || len(source.pattern)+len(source.flags) > maxCachedPattern {
		return m, err
	}
	matchers.Lock()
	defer matchers.Unlock()
	if len(matchers.bySource) == maxCachedMatchers {
		clear(matchers.bySource)
	}
	matchers.bySource[source] = m
	return m, nil
}

func (s regexpSource) clone() regexpSource {
	return regexpSource{strings.Clone(s.pattern), strings.Clone(s.flags)}
}

func compileMatcher(source regexpSource) (*matcher, error) {
	m, t := &matcher{global: strings.Contains(source.flags, "g")}, regexpTranslator{rest: source.pattern}
	for _, flag := range source.flags {
		if known, err := t.set(flag); err != nil {
			return nil, err
		} else if !known && flag != 'g' {
			return nil, pgerror.New(pgerror.InvalidParameterValue, `invalid regular expression option: "%c"`, flag)
		}
	}
	whole := t.whole()
	compile := func(text string) *regexp.Regexp {
		re, err := regexp.Compile(text)
		if err != nil {
			t.fail(pgerror.Unsupported("a regular expression of this size"))
		} else if whole.prefers == longest {
			re.Longest()
		}
		return re
	}
	text := whole.asWritten()
	if whole.prefers == shortest && text != whole.allLazy() {
		m.divider, text = compile(`\A(?:`+text+`)\z`), whole.allLazy()
	}
	if m.extent = compile(text); t.looksBack {
		m.resumed = compile(`(?s:.)(` + text + `)`)
	}
	return m, t.err
}

// regexpMatch holds the bounds of a match and then of each group, which are negative for a group that took no part.
type regexpMatch []int

func (m regexpMatch) groups() int { return len(m)/2 - 1 }

func (m regexpMatch) group(s string, n int) (string, bool) {
	if n > m.groups() || m[2*n] < 0 {
		return "", false
	}
	return s[m[2*n]:m[2*n+1]], true
}

func (m regexpMatch) shifted(by int) regexpMatch {
	for i, at := range m {
		if at >= 0 {
			m[i] += by
		}
	}
	return m
}

// find returns the first match in s at the offset from or later, or nil.
func (m *matcher) find(s string, from int) (found regexpMatch) {
	if from == 0 || m.resumed == nil {
		found = m.extent.FindStringSubmatchIndex(s[from:])
	} else {
		_, size := utf8.DecodeLastRuneInString(s[:from])
		from -= size
		if found = m.resumed.FindStringSubmatchIndex(s[from:]); found != nil {
			found = found[2:]
		}
	}
	found = found.shifted(from)
	if found != nil && m.divider != nil {
		if divided := m.divider.FindStringSubmatchIndex(s[found[0]:found[1]]); divided != nil {
			return regexpMatch(divided).shifted(found[0])
		}
	}
	return found
}

// all yields the matches from the character numbered start on.
func (m *matcher) all(s string, start int64) iter.Seq[regexpMatch] {
	return func(yield func(regexpMatch) bool) {
		if start > 1 && start-1 > textUnit.count(s) {
			return
		}
		for from := textUnit.skip(s, start-1); from <= len(s); {
			found := m.find(s, from)
			if found == nil || !yield(found) {
				return
			}
			if from = found[1]; found[0] == from {
				from += max(textUnit.skip(s[from:], 1), 1)
			}
		}
	}
}

// nth returns match n, from 1, of those that all yields, or nil.
func (m *matcher) nth(s string, start, n int64) regexpMatch {
	for found := range m.all(s, start) {
		if n--; n == 0 {
			return found
		}
	}
	return nil
}
