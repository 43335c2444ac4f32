package function

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// The functions of this file return a part of their first argument, and so copy no bytes.

func init() {
	for _, u := range []unit{textUnit, byteUnit} {
		t := u.sqlType()
		scalar("substring", takes(t, types.Int4), t, loop(u.substring, false)).alias("substr")
		scalar("substring", takes(t, types.Int4, types.Int4), t, loop(u.substring, true)).
			safeWith(constantAtLeast(2, 0)).alias("substr")
		for name, sides := range trimmers {
			scalar(name, takes(t, t), t, slicing(func(s string, c *call) (int, int) { return u.trim(s, c.text(1), sides) }))
		}
	}
	for name, sides := range trimmers {
		scalar(name, takes(types.Text), types.Text, slicing(func(s string, _ *call) (int, int) { return byteUnit.trim(s, " ", sides) }))
	}
	scalar("left", takes(types.Text, types.Int4), types.Text, slicing(func(s string, c *call) (int, int) {
		return 0, charOffset(s, c.int(1), c.int(1) < 0)
	}))
	scalar("right", takes(types.Text, types.Int4), types.Text, slicing(func(s string, c *call) (int, int) {
		return charOffset(s, -c.int(1), c.int(1) >= 0), len(s)
	}))
	scalar("split_part", takes(types.Text, types.Text, types.Int4), types.Text, loop(splitPart, true)).
		safeWith(func(args []*types.Value) bool { return args[2] != nil && args[2].Word != 0 })
}

// constantAtLeast returns a SafeWith that asks for an integer argument to be a constant of at least that value.
func constantAtLeast(arg int, least int64) func([]*types.Value) bool {
	return func(args []*types.Value) bool { return args[arg] != nil && args[arg].Word >= least }
}

// unit is what positions in a string count: the characters of text, or the bytes of bytea.
type unit bool

const (
	textUnit unit = false
	byteUnit unit = true
)

func (u unit) sqlType() types.Type {
	if u == byteUnit {
		return types.Bytea
	}
	return types.Text
}

func (u unit) count(s string) int64 {
	if u == byteUnit {
		return int64(len(s))
	}
	ascii := asciiPrefix(s)
	return int64(ascii + utf8.RuneCountInString(s[ascii:]))
}

// skip returns the offset after the first n units of s, or its length if it has fewer.
func (u unit) skip(s string, n int64) int {
	limit := int(min(max(n, 0), int64(len(s))))
	if u == byteUnit {
		return limit
	}
	at := asciiPrefix(s[:limit])
	for n -= int64(at); n > 0 && at < len(s); n-- {
		for at++; at < len(s) && !utf8.RuneStart(s[at]); {
			at++
		}
	}
	return at
}

// asciiPrefix returns the number of bytes before the first that is not ASCII.
func asciiPrefix(s string) int {
	at := 0
	for at+8 <= len(s) && loadWord(s[at:])&0x8080808080808080 == 0 {
		at += 8
	}
	for at < len(s) && s[at] < utf8.RuneSelf {
		at++
	}
	return at
}

// loadWord returns the first eight bytes of s. It compiles to one load.
func loadWord(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// charOffset returns the offset n characters after the start of s, or after its end.
func charOffset(s string, n int64, fromEnd bool) int {
	if fromEnd {
		n += textUnit.count(s)
	}
	return textUnit.skip(s, n)
}

// subSpan returns the span of the bytes from lo up to hi of another.
func subSpan(span int64, lo, hi int) int64 { return vector.Span(int(uint32(span))+lo, hi-lo) }

// slicing makes a kernel of a function that returns bounds within the first argument.
func slicing(bounds func(s string, c *call) (lo, hi int)) body {
	return loop(func(_ Env, args []*vector.Vector, out *vector.Vector) error {
		texts, c := args[0], call{args: args}
		out.Data = texts.Data
		for i := range out.Words {
			c.row = i
			lo, hi := bounds(texts.Text(i), &c)
			out.Words[i] = subSpan(texts.Words[i], lo, hi)
		}
		return nil
	}, false)
}

var errNegativeLength = pgerror.New(pgerror.SubstringError, "negative substring length not allowed")

func (u unit) substring(_ Env, args []*vector.Vector, out *vector.Vector) error {
	texts, starts := args[0], args[1].Words
	out.Data = texts.Data
	for i := range out.Words {
		// from and to count units from 0.
		from, to := starts[i]-1, int64(math.MaxInt64)
		if len(args) == 3 {
			if to = from + args[2].Words[i]; to < from {
				return errNegativeLength
			}
		}
		from, to = max(from, 0), max(to, 0)
		s := texts.Text(i)
		lo, hi := int(min(from, int64(len(s)))), int(min(to, int64(len(s))))
		if u == textUnit && asciiPrefix(s[:hi]) < hi {
			lo = u.skip(s, from)
			hi = lo + u.skip(s[lo:], to-from)
		}
		out.Words[i] = subSpan(texts.Words[i], lo, hi)
	}
	return nil
}

type trimSides struct{ left, right bool }

var trimmers = map[string]trimSides{"ltrim": {left: true}, "rtrim": {right: true}, "btrim": {true, true}}

// trim returns the bounds of s without the units at its ends that are in set.
func (u unit) trim(s, set string, sides trimSides) (lo, hi int) {
	hi = len(s)
	if u == textUnit {
		if sides.left {
			lo = hi - len(strings.TrimLeft(s, set))
		}
		if sides.right {
			hi = lo + len(strings.TrimRight(s[lo:], set))
		}
		return lo, hi
	}
	for sides.left && lo < hi && strings.IndexByte(set, s[lo]) >= 0 {
		lo++
	}
	for sides.right && lo < hi && strings.IndexByte(set, s[hi-1]) >= 0 {
		hi--
	}
	return lo, hi
}

func splitPart(_ Env, args []*vector.Vector, out *vector.Vector) error {
	texts := args[0]
	out.Data = texts.Data
	for i := range out.Words {
		n := args[2].Words[i]
		if n == 0 {
			return pgerror.New(pgerror.InvalidParameterValue, "field position must not be zero")
		}
		lo, hi := fieldBounds(texts.Text(i), args[1].Text(i), int(n))
		out.Words[i] = subSpan(texts.Words[i], lo, hi)
	}
	return nil
}

// fieldBounds finds field n of s, counted from 1, or backwards from -1.
func fieldBounds(s, separator string, n int) (lo, hi int) {
	if separator == "" {
		return 0, len(s) * int(boolWord(n == 1 || n == -1))
	}
	if n < 0 {
		n += strings.Count(s, separator) + 2
	}
	for ; n > 0; n-- {
		at := strings.Index(s[lo:], separator)
		switch {
		case n == 1 && at < 0:
			return lo, len(s)
		case n == 1:
			return lo, lo + at
		case at < 0:
			return 0, 0
		}
		lo += at + len(separator)
	}
	return 0, 0
}

// appendLower appends s in lower case. In the C locale only ASCII letters have a case.
func appendLower(dst []byte, s string) []byte { return appendRecased(dst, s, 'A') }

// appendRecased appends s with the case of the 26 letters from first on changed.
func appendRecased(dst []byte, s string, first byte) []byte {
	dst = append(dst, s...)
	added := dst[len(dst)-len(s):]
	for i, c := range added {
		added[i] = c ^ byte(boolWord(c-first < 26))<<5
	}
	return dst
}
