package function

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func init() {
	text, text2, text3 := takes(types.Text), takes(types.Text, types.Text), takes(types.Text, types.Text, types.Text)
	for _, u := range []unit{textUnit, byteUnit} {
		t := u.sqlType()
		operator("||", takes(t, t), t, loop(concatenate, false))
		scalar("octet_length", takes(t), types.Int4, loop(byteUnit.length, false))
		scalar("bit_length", takes(t), types.Int4, pure1(func(s string) int64 { return 8 * int64(len(s)) }))
		scalar("position", takes(t, t), types.Int4, pure2(u.position))
		scalar("overlay", takes(t, t, types.Int4), t, perRow(u.overlay))
		scalar("overlay", takes(t, t, types.Int4, types.Int4), t, perRow(u.overlay))
	}
	scalar("length", text, types.Int4, loop(textUnit.length, false)).alias("char_length", "character_length")
	scalar("length", takes(types.Bytea), types.Int4, loop(byteUnit.length, false))
	scalar("length", takes(types.Bpchar), types.Int4, pure1(func(s string) int64 { return textUnit.count(strings.TrimRight(s, " ")) })).
		alias("char_length", "character_length")
	scalar("octet_length", takes(types.Bpchar), types.Int4, loop(byteUnit.length, false))
	scalar("textcat", text2, types.Text, loop(concatenate, false))
	scalar("lower", text, types.Text, recase('A'))
	scalar("upper", text, types.Text, recase('a'))
	scalar("initcap", text, types.Text, pure1(initcap))
	scalar("strpos", text2, types.Int4, pure2(textUnit.position))
	scalar("starts_with", text2, types.Bool, pure2(strings.HasPrefix))
	operator("^@", text2, types.Bool, pure2(strings.HasPrefix))
	scalar("replace", text3, types.Text, pure3(replaceText))
	scalar("translate", text3, types.Text, pure3(translateText))
	scalar("reverse", text, types.Text, pure1(reverseText))
	scalar("repeat", takes(types.Text, types.Int4), types.Text, try2(repeatText))
	for name, left := range map[string]bool{"lpad": true, "rpad": false} {
		scalar(name, takes(types.Text, types.Int4), types.Text, try2(func(s string, n int64) (string, error) {
			return padText(s, n, " ", left)
		})).safeWith(shortPadding)
		scalar(name, takes(types.Text, types.Int4, types.Text), types.Text, try3(func(s string, n int64, fill string) (string, error) {
			return padText(s, n, fill, left)
		})).safeWith(shortPadding)
	}
	scalar("ascii", text, types.Int4, pure1(func(s string) int64 {
		r, size := utf8.DecodeRuneInString(s)
		return int64(r) * boolWord(size > 0)
	}))
	scalar("chr", takes(types.Int4), types.Text, try1(charOfCode))
	scalar("to_hex", takes(types.Int4), types.Text, pure1(func(n int64) string { return strconv.FormatUint(uint64(uint32(n)), 16) }))
	scalar("to_hex", takes(types.Int8), types.Text, pure1(func(n int64) string { return strconv.FormatUint(uint64(n), 16) }))
	scalar("string_to_array", text2, textArray, perRow(stringToArray)).seesNulls().infallible()
	scalar("string_to_array", text3, textArray, perRow(stringToArray)).seesNulls().infallible()
	setOf("string_to_table", text2, types.Text, stringToTable).seesNulls().infallible()
	setOf("string_to_table", text3, types.Text, stringToTable).seesNulls().infallible()
}

// maxValueBytes is the greatest size of one value, as in PostgreSQL.
const maxValueBytes = 1<<30 - 5

var errLengthTooLarge = pgerror.New(pgerror.ProgramLimitExceeded, "requested length too large")

// smallValue is a size that is never refused, and so is not worth working out exactly.
const smallValue = 1 << 20

// requireValue refuses a value of n bytes that is too large for its type or for memory. It does so
// as memory.Require does, so that its callers need not count among the functions that can fail.
func requireValue(n int) {
	if n > maxValueBytes {
		panic(errLengthTooLarge)
	}
	memory.Require(n)
}

func concatenate(_ Env, args []*vector.Vector, out *vector.Vector) error {
	for i := range out.Len {
		a, b := args[0].Bytes(i), args[1].Bytes(i)
		if len(a)+len(b) > smallValue {
			requireValue(len(a) + len(b))
		}
		out.SetTail(i, append(append(out.Tail(), a...), b...))
	}
	return nil
}

func (u unit) length(_ Env, args []*vector.Vector, out *vector.Vector) error {
	for i := range out.Words {
		out.Words[i] = u.count(args[0].Text(i))
	}
	return nil
}

func (u unit) position(s, part string) int64 {
	at := strings.Index(s, part)
	if at < 0 {
		return 0
	}
	return u.count(s[:at]) + 1
}

func (u unit) overlay(c *call) (string, error) {
	s, inset, start := c.text(0), c.text(1), c.int(2)
	length := u.count(inset)
	if len(c.args) == 4 {
		length = c.int(3)
	}
	switch {
	case start <= 0:
		return "", errNegativeLength
	case start+length > math.MaxInt32:
		return "", pgerror.New(pgerror.NumericValueOutOfRange, "integer out of range")
	}
	return s[:u.skip(s, start-1)] + inset + s[u.skip(s, start+length-1):], nil
}

// recase changes the case of the 26 letters from first on.
func recase(first byte) body {
	return loop(func(_ Env, args []*vector.Vector, out *vector.Vector) error {
		for i := range out.Len {
			out.SetTail(i, appendRecased(out.Tail(), args[0].Text(i), first))
		}
		return nil
	}, false)
}

func isASCIILetter(c rune) bool { return uint32(c|0x20-'a') < 26 }
func isASCIIDigit(c rune) bool  { return uint32(c-'0') < 10 }

func initcap(s string) []byte {
	out, inWord := appendLower(nil, s), false
	for i, c := range out {
		if isASCIILetter(rune(c)) && !inWord {
			out[i] -= 'a' - 'A'
		}
		inWord = isASCIILetter(rune(c)) || isASCIIDigit(rune(c))
	}
	return out
}

func replaceText(s, from, to string) string {
	if from == "" {
		return s
	}
	if growth := len(to) - len(from); len(s)*growth > smallValue {
		requireValue(len(s) + strings.Count(s, from)*growth)
	}
	return strings.ReplaceAll(s, from, to)
}

// shortList is the most bytes of a list of characters that is searched for each character of a text.
const shortList = 128

func translateText(s, from, to string) string {
	translate := func(r rune) rune {
		at := strings.IndexRune(from, r)
		if at < 0 {
			return r
		}
		if r, size := utf8.DecodeRuneInString(to[textUnit.skip(to, textUnit.count(from[:at])):]); size > 0 {
			return r
		}
		return -1
	}
	if len(from) <= shortList {
		return strings.Map(translate, s)
	}
	known := map[rune]rune{}
	return strings.Map(func(r rune) rune {
		if _, ok := known[r]; !ok {
			known[r] = translate(r)
		}
		return known[r]
	}, s)
}

func reverseText(s string) []byte {
	out := make([]byte, 0, len(s))
	for s != "" {
		_, size := utf8.DecodeLastRuneInString(s)
		out, s = append(out, s[len(s)-size:]...), s[:len(s)-size]
	}
	return out
}

func repeatText(s string, n int64) (string, error) {
	if n*int64(len(s)) > maxValueBytes {
		return "", errLengthTooLarge
	}
	memory.Require(int(n) * len(s))
	return strings.Repeat(s, int(max(n, 0))), nil
}

const maxPadding = maxValueBytes / utf8.UTFMax

func shortPadding(args []*types.Value) bool { return args[1] != nil && args[1].Word <= maxPadding }

func padText(s string, width int64, fill string, left bool) (string, error) {
	missing := width - textUnit.count(s)
	switch {
	case missing <= 0 || fill == "":
		return s[:textUnit.skip(s, width)], nil
	case width > maxPadding:
		return "", errLengthTooLarge
	}
	each := textUnit.count(fill)
	memory.Require(len(s) + int(missing/each)*len(fill))
	padding := strings.Repeat(fill, int(missing/each)) + fill[:textUnit.skip(fill, missing%each)]
	if left {
		return padding + s, nil
	}
	return s + padding, nil
}

func charOfCode(code int64) (string, error) {
	switch {
	case code < 0:
		return "", pgerror.New(pgerror.InvalidParameterValue, "character number must be positive")
	case code == 0:
		return "", pgerror.New(pgerror.ProgramLimitExceeded, "null character not permitted")
	case code > utf8.MaxRune:
		return "", pgerror.New(pgerror.ProgramLimitExceeded, "requested character too large for encoding: %d", code)
	case !utf8.ValidRune(rune(code)):
		return "", pgerror.New(pgerror.ProgramLimitExceeded, "requested character not valid for encoding: %d", code)
	}
	return string(rune(code)), nil
}

// splitFields takes a text, its separator and perhaps the spelling of NULL.
func splitFields(args []types.Value) []types.Value {
	s, separator := args[0], args[1]
	if s.Null || s.Bytes == "" {
		return nil
	}
	parts := []string{s.Bytes}
	if separator.Null || separator.Bytes != "" {
		by := separator.Bytes
		if separator.Null {
			by = ""
		}
		types.RequireValues(strings.Count(s.Bytes, by))
		parts = strings.Split(s.Bytes, by)
	}
	fields := textValues(parts)
	for i, field := range fields {
		if len(args) == 3 && !args[2].Null && field.Bytes == args[2].Bytes {
			fields[i] = types.Null
		}
	}
	return fields
}

func textValues(texts []string) []types.Value {
	values := make([]types.Value, len(texts))
	for i, s := range texts {
		values[i] = types.TextValue(s)
	}
	return values
}

func stringToArray(c *call) (types.Value, error) {
	if c.null(0) {
		return types.Null, nil
	}
	return listValue(types.Text, splitFields(c.values())), nil
}

func stringToTable(_ []types.Type, args []types.Value) ([]types.Value, error) {
	return splitFields(args), nil
}
