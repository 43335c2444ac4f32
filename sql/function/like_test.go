package function

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func randomJoin(r *rand.Rand, most int, pieces ...string) string {
	var s strings.Builder
	for range r.IntN(most + 1) {
		s.WriteString(pieces[r.IntN(len(pieces))])
	}
	return s.String()
}

func TestLikeAgreesWithRegularExpressions(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	texts, patterns, out := vector.New(types.Text, 200), new(vector.Vector), vector.New(types.Bool, 200)
	for i := range texts.Len {
		texts.SetText(i, randomJoin(r, 1<<r.IntN(6), "a", "a", "b", "é", "%"))
	}
	kernel := likeMode{}.body().newKernel()
	for round := range 2000 {
		pattern := randomJoin(r, 7, "a", "b", "ab", "é", "%", "%", "%", "_", `\%`)
		re := regexp.MustCompile("^" + strings.NewReplacer(`\%`, "%", "%", ".*", "_", ".").Replace(pattern) + "$")
		patterns.Fill(types.Text, types.TextValue(pattern), texts.Len)
		patterns.Const = round%3 > 0
		panicOn(kernel(nil, []*vector.Vector{texts, patterns}, out))
		for i, got := range out.Words {
			if got != boolWord(re.MatchString(texts.Text(i))) {
				t.Fatalf("%q LIKE %q is %d", texts.Text(i), pattern, got)
			}
		}
	}
}

func TestSubstringAgreesWithRunes(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		s, start, length := randomJoin(r, 6, "abcdefg", "x", "é", "€"), r.IntN(30)-3, r.IntN(20)
		out := vector.New(types.Text, 1)
		panicOn(textUnit.substring(nil, []*vector.Vector{
			vector.FromValues(types.Text, types.TextValue(s)),
			vector.FromValues(types.Int4, types.IntValue(int64(start))),
			vector.FromValues(types.Int4, types.IntValue(int64(length))),
		}, out))
		runes := []rune(s)
		within := func(n int) int { return min(max(n-1, 0), len(runes)) }
		if want := string(runes[within(start):within(start+length)]); out.Text(0) != want {
			t.Fatalf("substring(%q, %d, %d) is %q, want %q", s, start, length, out.Text(0), want)
		}
	}
}

func BenchmarkLike(b *testing.B) {
	r := rand.New(rand.NewPCG(3, 4))
	words := strings.SplitAfter("slyly final deposits sleep carefully among the special pending packages requests ironic accounts ", " ")
	texts, patterns, out := vector.New(types.Text, vector.BatchRows), new(vector.Vector), vector.New(types.Bool, vector.BatchRows)
	for i := range texts.Len {
		texts.SetText(i, randomJoin(r, 14, words...))
	}
	for _, pattern := range []string{"slyly%", "%ironic ", "%special%requests%", "%green%", "%s_ecial%"} {
		b.Run(pattern, func(b *testing.B) {
			patterns.Fill(types.Text, types.TextValue(pattern), texts.Len)
			kernel, args := likeMode{}.body().newKernel(), []*vector.Vector{texts, patterns}
			for b.Loop() {
				panicOn(kernel(nil, args, out))
			}
		})
	}
}
