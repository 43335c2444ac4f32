// Package jsonb parses and prints the values of the types json and jsonb. A json
// value is held as the text it was given; a jsonb value as its canonical text,
// which Value.Append writes. Read value.go first.
package jsonb

import (
	"cmp"
	"slices"
	"strings"
)

// Kind is the type of a JSON value. The kinds are in the order in which jsonb sorts them.
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	String
	Number
	Bool
	Array
	Object
)

// String returns the name that jsonb_typeof gives.
func (k Kind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k]
}

// Value is a parsed document, or a part of one. The zero value is null.
type Value struct {
	Kind Kind
	// Text is a string's contents, a number's digits, or "true" or "false".
	Text string
	// Elems holds an array's elements, or an object's values in the order of its Keys.
	Elems []Value
	Keys  []string
	// Raw is the text that the value was parsed from, if it was.
	Raw string
}

// NewObject returns a jsonb object: its keys are sorted, and the last of equal ones stays.
func NewObject(keys []string, values []Value) Value {
	order := make([]int, len(keys))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return compareKeys(keys[i], keys[j]) })
	v := Value{Kind: Object, Keys: make([]string, 0, len(keys)), Elems: make([]Value, 0, len(keys))}
	for n, i := range order {
		if n+1 == len(order) || keys[i] != keys[order[n+1]] {
			v.Keys, v.Elems = append(v.Keys, keys[i]), append(v.Elems, values[i])
		}
	}
	return v
}

func compareKeys(a, b string) int {
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return strings.Compare(a, b)
}

// Get returns an object's last value of that key.
func (v Value) Get(key string) (Value, bool) {
	for i, k := range slices.Backward(v.Keys) {
		if k == key {
			return v.Elems[i], true
		}
	}
	return Value{}, false
}

// Append appends v as jsonb prints it. A tree that edits have made too deep to parse raises that error by a panic.
func (v Value) Append(dst []byte) []byte { return v.append(dst, 0) }

func (v Value) append(dst []byte, depth int) []byte {
	if depth > maxDepth {
		panic(errTooDeep)
	}
	switch v.Kind {
	case Null:
		return append(dst, "null"...)
	case String:
		return AppendString(dst, v.Text)
	case Number, Bool:
		return append(dst, v.Text...)
	}
	brackets := "[]"
	if v.Kind == Object {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, elem := range v.Elems {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		if v.Kind == Object {
			dst = append(AppendString(dst, v.Keys[i]), ": "...)
		}
		dst = elem.append(dst, depth+1)
	}
	return append(dst, brackets[1])
}

// The characters that have a short escape, and the letters that stand for them.
const (
	escaped       = "\"\\\b\f\n\r\t/"
	escapeLetters = `"\bfnrt/`
)

// AppendString appends s as a JSON string.
func AppendString(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if n := strings.IndexByte(escaped, c); n >= 0 {
			dst = append(dst, '\\', escapeLetters[n])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(dst, '"')
}
