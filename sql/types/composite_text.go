package types

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/pgerror"
)

const spaces = " \t\n\r\v\f"

// quoteTail puts dst[start:] in double quotes. Its quotes and backslashes get a backslash, or are doubled.
func quoteTail(dst []byte, start int, double bool) []byte {
	// Each level of nesting doubles the quotes of the one within.
	memory.Require(2*len(dst) - start)
	text := string(dst[start:])
	dst = append(dst[:start], '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' && double:
			dst = append(dst, '"')
		case c == '"' || c == '\\':
			dst = append(dst, '\\')
		}
		dst = append(dst, text[i])
	}
	return append(dst, '"')
}

func appendRecordText(dst []byte, fields []Field, style *Style) []byte {
	dst = append(dst, '(')
	for i, f := range fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		if f.Value.Null {
			continue
		}
		start := len(dst)
		dst = AppendText(dst, f.Type, f.Value, style)
		if len(dst) == start || bytes.ContainsAny(dst[start:], `"\(),`+spaces) {
			dst = quoteTail(dst, start, true)
		}
	}
	return append(dst, ')')
}

func (a Array) appendText(dst []byte, elem Type, style *Style) []byte {
	if len(a.Elems) == 0 {
		return append(dst, "{}"...)
	}
	if slices.ContainsFunc(a.Dims, func(d Dim) bool { return d.Lower != 1 }) {
		for _, d := range a.Dims {
			dst = strconv.AppendInt(append(dst, '['), int64(d.Lower), 10)
			dst = append(strconv.AppendInt(append(dst, ':'), int64(d.Lower)+int64(d.Len)-1, 10), ']')
		}
		dst = append(dst, '=')
	}
	return a.appendBraces(dst, elem, style)
}

func (a Array) appendBraces(dst []byte, elem Type, style *Style) []byte {
	dst = append(dst, '{')
	for part := range slices.Chunk(a.Elems, len(a.Elems)/int(a.Dims[0].Len)) {
		switch start := len(dst); {
		case len(a.Dims) > 1:
			dst = Array{Dims: a.Dims[1:], Elems: part}.appendBraces(dst, elem, style)
		case part[0].Null:
			dst = append(dst, "NULL"...)
		default:
			dst = AppendText(dst, elem, part[0], style)
			if text := dst[start:]; len(text) == 0 || bytes.ContainsAny(text, `"\{},`+spaces) || strings.EqualFold(borrow(text), "null") {
				dst = quoteTail(dst, start, false)
			}
		}
		dst = append(dst, ',')
		memory.Require(len(dst))
	}
	dst[len(dst)-1] = '}'
	return dst
}

// arrayParser reads an array literal into the texts of its elements.
type arrayParser struct {
	text, rest string
	elems      []Value
}

func (p *arrayParser) malformed(detail string, args ...any) error {
	return pgerror.New(pgerror.InvalidTextRepresentation, `malformed array literal: "%s"`, p.text).WithDetail(detail, args...)
}

func (p *arrayParser) unexpected() error {
	switch c := byteAt(p.rest, 0); c {
	case 0:
		return p.malformed("Unexpected end of input.")
	case '{', '}', ',', '\\':
		return p.malformed(`Unexpected "%c" character.`, c)
	}
	return p.malformed("Unexpected array element.")
}

// take passes over spaces, and then over c if it comes next.
func (p *arrayParser) take(c byte) bool {
	if p.rest = skipSpace(p.rest); byteAt(p.rest, 0) != c {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func parseArray(elem Type, text string, style *Style) (Value, error) {
	p := arrayParser{text: text, rest: text}
	dims, err := p.literal()
	if err != nil {
		return Value{}, err
	}
	size := 0
	for i, v := range p.elems {
		if v.Null {
			continue
		}
		if p.elems[i], err = ParseUnmodified(elem, v.Bytes, style); err != nil {
			return Value{}, err
		}
		size += len(p.elems[i].Bytes)
		memory.Require(size)
	}
	return bytesValue(Array{Dims: dims, Elems: p.elems}.Append(nil, elem)), nil
}

func (p *arrayParser) literal() ([]Dim, error) {
	stated, err := p.bounds()
	switch {
	case err != nil:
		return nil, err
	case stated != nil && !p.take('='):
		return nil, p.malformed(`Missing "=" after array dimensions.`)
	case !p.take('{'):
		return nil, p.malformed(`Array value must start with "{" or dimension information.`)
	}
	dims, err := p.braces(1)
	switch {
	case err != nil:
		return nil, err
	case skipSpace(p.rest) != "":
		return nil, p.malformed("Junk after closing right brace.")
	case stated == nil:
		return dims, nil
	case !slices.EqualFunc(stated, dims, func(a, b Dim) bool { return a.Len == b.Len }):
		return nil, p.malformed("Specified array dimensions do not match array contents.")
	}
	return stated, nil
}

// bounds reads any [lower:upper] or [upper].
func (p *arrayParser) bounds() (dims []Dim, err error) {
	for p.take('[') {
		inner, rest, closed := strings.Cut(p.rest, "]")
		lowerText, upperText, both := strings.Cut(inner, ":")
		if !both {
			lowerText, upperText = "1", inner
		}
		lower, errLower := strconv.ParseInt(lowerText, 10, 32)
		upper, errUpper := strconv.ParseInt(upperText, 10, 32)
		switch {
		case len(dims) == MaxDims:
			return nil, tooManyDims(MaxDims + 1)
		case !closed || errLower != nil || errUpper != nil:
			return nil, p.malformed(`"[" must introduce explicitly-specified array dimensions.`)
		case upper < lower:
			return nil, pgerror.New(pgerror.ArraySubscriptError, "upper bound cannot be less than lower bound")
		case upper == math.MaxInt32:
			return nil, pgerror.New(pgerror.ProgramLimitExceeded, "array lower bound is too large: %d", lower)
		}
		dims, p.rest = append(dims, Dim{Len: int32(upper - lower + 1), Lower: int32(lower)}), rest
	}
	return dims, nil
}

// braces reads what follows an opening brace, and returns its shape.
func (p *arrayParser) braces(depth int) ([]Dim, error) {
	if depth > MaxDims {
		return nil, tooManyDims(depth)
	}
	if depth == 1 && p.take('}') {
		return nil, nil
	}
	var inner []Dim
	for count := int32(1); ; count++ {
		var shape []Dim
		var err error
		if p.take('{') {
			shape, err = p.braces(depth + 1)
		} else {
			err = p.element()
		}
		switch {
		case err != nil:
			return nil, err
		case count > 1 && !slices.Equal(shape, inner):
			return nil, p.malformed("Multidimensional arrays must have sub-arrays with matching dimensions.")
		case p.take('}'):
			return append([]Dim{{Len: count, Lower: 1}}, shape...), nil
		case !p.take(','):
			return nil, p.unexpected()
		}
		inner = shape
	}
}

func (p *arrayParser) element() error {
	quoted, ends := p.take('"'), `"{},`
	if quoted {
		ends = `"`
	}
	var text []byte
	// kept leaves out the spaces that trail an element without quotes.
	kept, literal := 0, quoted
	for ; p.rest != "" && strings.IndexByte(ends, p.rest[0]) < 0; p.rest = p.rest[1:] {
		escaped := p.rest[0] == '\\' && len(p.rest) > 1
		if escaped {
			p.rest, literal = p.rest[1:], true
		}
		if text = append(text, p.rest[0]); quoted || escaped || !isSpace(p.rest[0]) {
			kept = len(text)
		}
	}
	v := bytesValue(text[:kept])
	switch {
	case quoted && !p.take('"'), !quoted && kept == 0:
		return p.unexpected()
	case !literal && strings.EqualFold(v.Bytes, "null"):
		v = Null
	}
	p.elems = append(p.elems, v)
	RequireValues(len(p.elems))
	return nil
}
