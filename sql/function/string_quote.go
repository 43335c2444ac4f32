package function

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// The functions of this file make text of values of any type, and quote it.

func init() {
	scalar("concat", takes(anyType), types.Text, perRow(func(c *call) ([]byte, error) {
		return c.joined(0, ""), nil
	})).variadic().seesNulls().stable().infallible()
	scalar("concat_ws", takes(types.Text, anyType), types.Text, perRow(func(c *call) ([]byte, error) {
		if c.null(0) {
			return nil, errNull
		}
		return c.joined(1, c.text(0)), nil
	})).variadic().seesNulls().stable().infallible()
	for _, args := range [][]types.Type{{types.Text, anyNonArray}, {anyNonArray, types.Text}} {
		operator("||", args, types.Text, perRow(func(c *call) (string, error) {
			return c.castToText(0) + c.castToText(1), nil
		})).stable().infallible()
	}
	scalar("format", takes(types.Text), types.Text, perRow(formatText)).seesNulls().stable()
	scalar("format", takes(types.Text, anyType), types.Text, perRow(formatText)).variadic().seesNulls().stable()
	scalar("quote_ident", takes(types.Text), types.Text, pure1(lexical.QuoteIdent))
	quote := perRow(func(c *call) (string, error) {
		if c.null(0) {
			return "NULL", nil
		}
		return quoteLiteral(c.castToText(0)), nil
	}).neverFailing()
	scalar("quote_literal", takes(types.Text), types.Text, quote)
	scalar("quote_literal", takes(anyElement), types.Text, quote).stable()
	scalar("quote_nullable", takes(types.Text), types.Text, quote).seesNulls()
	scalar("quote_nullable", takes(anyElement), types.Text, quote).seesNulls().stable()
	scalar("parse_ident", takes(types.Text), textArray, try1(func(s string) (types.Value, error) { return parseIdentifier(s, true) }))
	scalar("parse_ident", takes(types.Text, types.Bool), textArray, try2(parseIdentifier))
}

// appendOutput appends an argument as its type prints it.
func (c *call) appendOutput(dst []byte, arg int) []byte {
	return types.AppendText(dst, c.argType(arg), c.value(arg), c.env.Style())
}

// castToText returns an argument as a cast to text gives it, which is not always as it prints.
func (c *call) castToText(arg int) string {
	switch c.argType(arg).OID {
	case types.OIDText:
		return c.text(arg)
	case types.OIDBpchar:
		return strings.TrimRight(c.text(arg), " ")
	case types.OIDBool:
		return strconv.FormatBool(c.int(arg) != 0)
	}
	return string(c.appendOutput(nil, arg))
}

// joined prints the arguments from first on that are not NULL.
func (c *call) joined(first int, separator string) []byte {
	var out []byte
	before := ""
	for arg := first; arg < len(c.args); arg++ {
		if !c.null(arg) {
			out, before = c.appendOutput(append(out, before...), arg), separator
			requireValue(len(out))
		}
	}
	return out
}

func quoteLiteral(s string) string {
	quoted := "'" + strings.ReplaceAll(s, "'", "''") + "'"
	if strings.Contains(s, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

const asciiSpace = " \t\n\r\f\v"

func parseIdentifier(qualified string, strict bool) (types.Value, error) {
	invalid := pgerror.New(pgerror.InvalidParameterValue, `string is not a valid identifier: "%s"`, qualified)
	var names []string
	for s, more := qualified, true; more; {
		name, rest := cutIdentifier(strings.TrimLeft(s, asciiSpace))
		s, more = strings.CutPrefix(strings.TrimLeft(rest, asciiSpace), ".")
		if name == "" || strict && !more && s != "" {
			return types.Null, invalid
		}
		names = append(names, name)
	}
	return listValue(types.Text, textValues(names)), nil
}

// cutIdentifier reads the quoted or bare name at the start of s. It is empty if there is none.
func cutIdentifier(s string) (name, rest string) {
	if !strings.HasPrefix(s, `"`) {
		end := len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool {
			return isASCIILetter(r) || isASCIIDigit(r) || r == '_' || r == '$' || r >= utf8.RuneSelf
		}))
		if end == 0 || isASCIIDigit(rune(s[0])) || s[0] == '$' {
			return "", s
		}
		return string(appendLower(nil, s[:end])), s[end:]
	}
	for rest = s; strings.HasPrefix(rest, `"`); {
		var closed bool
		if _, rest, closed = strings.Cut(rest[1:], `"`); !closed {
			return "", s
		}
	}
	return strings.ReplaceAll(s[1:len(s)-len(rest)-1], `""`, `"`), rest
}

// formatter reads the specifiers of format: %[n$][-][width|*[n$]]type.
type formatter struct {
	*call
	rest string
	// last is the argument that was used last.
	last int
}

const percentHint = `For a single "%%" use "%%%%".`

var (
	errUnterminatedSpecifier = pgerror.New(pgerror.InvalidParameterValue, "unterminated format() type specifier").WithHint(percentHint)
	errSpecifierRange        = pgerror.New(pgerror.NumericValueOutOfRange, "number is out of range")
)

func formatText(c *call) ([]byte, error) {
	if c.null(0) {
		return nil, errNull
	}
	f := formatter{call: c, rest: c.text(0)}
	var out []byte
	for {
		literal, rest, found := strings.Cut(f.rest, "%")
		out, f.rest = append(out, literal...), rest
		if !found {
			return out, nil
		}
		s, err := f.specifier()
		if err != nil {
			return nil, err
		}
		requireValue(len(out) + len(s))
		out = append(out, s...)
	}
}

func (f *formatter) accept(prefix string) (found bool) {
	f.rest, found = strings.CutPrefix(f.rest, prefix)
	return found
}

// number reads digits, which stand for 0 if there are none.
func (f *formatter) number() (int64, error) {
	n := int64(0)
	for ; f.rest != "" && isASCIIDigit(rune(f.rest[0])); f.rest = f.rest[1:] {
		if n = 10*n + int64(f.rest[0]-'0'); n > math.MaxInt32 {
			return 0, errSpecifierRange
		}
	}
	return n, nil
}

// position reads n$, and returns 0 if that is not next.
func (f *formatter) position() (int, error) {
	start := f.rest
	n, err := f.number()
	switch {
	case err != nil || f.rest == start || !f.accept("$"):
		f.rest = start
		return 0, err
	case n == 0:
		return 0, pgerror.New(pgerror.InvalidParameterValue, "format specifies argument 0, but arguments are numbered from 1")
	}
	return int(n), nil
}

// advance moves to the argument at a position, or for 0 to the next.
func (f *formatter) advance(position int) error {
	if f.last++; position > 0 {
		f.last = position
	}
	if f.last >= len(f.args) {
		return pgerror.New(pgerror.InvalidParameterValue, "too few arguments for format()")
	}
	return nil
}

func (f *formatter) width() (int64, error) {
	if !f.accept("*") {
		return f.number()
	}
	position, err := f.position()
	if err == nil {
		err = f.advance(position)
	}
	if err != nil || f.null(f.last) {
		return 0, err
	}
	width, err := types.Parse(types.Int4, string(f.appendOutput(nil, f.last)), nil)
	return width.Word, err
}

// specifier reads what follows a %, and returns its text.
func (f *formatter) specifier() (string, error) {
	if f.accept("%") {
		return "%", nil
	}
	position, err := f.position()
	if err != nil {
		return "", err
	}
	leftAligned := false
	for f.accept("-") {
		leftAligned = true
	}
	width, err := f.width()
	if err != nil {
		return "", err
	}
	s, err := f.convert(position)
	if err != nil {
		return "", err
	}
	return padText(s, max(width, -width, textUnit.count(s)), " ", !leftAligned && width > 0)
}

func (f *formatter) convert(position int) (string, error) {
	kind, size := utf8.DecodeRuneInString(f.rest)
	if f.rest = f.rest[size:]; size == 0 {
		return "", errUnterminatedSpecifier
	}
	if !strings.ContainsRune("sIL", kind) {
		return "", pgerror.New(pgerror.InvalidParameterValue, `unrecognized format() type specifier "%c"`, kind).WithHint(percentHint)
	}
	if err := f.advance(position); err != nil {
		return "", err
	}
	switch null := f.null(f.last); {
	case null && kind == 'I':
		return "", pgerror.New(pgerror.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
	case null && kind == 'L':
		return "NULL", nil
	case null:
		return "", nil
	}
	s := string(f.appendOutput(nil, f.last))
	switch kind {
	case 'I':
		return lexical.QuoteIdent(s), nil
	case 'L':
		return quoteLiteral(s), nil
	}
	return s, nil
}
