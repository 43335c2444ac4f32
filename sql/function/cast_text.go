package function

import (
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/types/jsonb"
	"github.com/winnowdb/winnow/sql/vector"
)

func init() {
	addRelabel(types.Unknown, types.Text, Implicit)
	addRelabel(types.Unknown, types.Varchar, Implicit)
	addRelabel(types.Text, types.Varchar, Implicit)
	addRelabel(types.Varchar, types.Text, Implicit)
	addRelabel(types.Name, types.Text, Implicit)
	addRelabel(types.Name, types.Varchar, Assignment)
	addCast(types.Name, types.Bpchar, Assignment, identity)
	addCast(types.Bpchar, types.Name, Implicit, prefixes(func(s string) string { return unpadded(types.ClipName(s)) }))
	for _, t := range takes(types.Text, types.Varchar) {
		addCast(t, types.Bpchar, Implicit, identity)
		addCast(types.Bpchar, t, Implicit, prefixes(unpadded))
		addCast(t, types.Name, Implicit, prefixes(types.ClipName))
	}
	for _, t := range takes(types.Text, types.Varchar, types.Bpchar) {
		addCast(types.Bool, t, Assignment, pure1(strconv.FormatBool))
		addCast(t, types.Char, Assignment, perRow(parseArgument).neverFailing())
	}
	addCast(types.Char, types.Text, Implicit, loop(printValues, false))
	addCast(types.Char, types.Int4, Explicit, pure1(func(s string) int64 { return int64(int8((s + "\x00")[0])) }))
	addCast(types.Int4, types.Char, Explicit, try1(func(n int64) (types.Value, error) {
		if n != int64(int8(n)) {
			return types.Value{}, outOfRange(types.Char)
		}
		return types.CharValue(byte(n)), nil
	}))

	addCast(types.JSON, types.JSONB, Assignment, perRow(parseArgument))
	addCast(types.JSONB, types.JSON, Assignment, identity)
	for _, t := range takes(types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric) {
		addCast(types.JSONB, t, Explicit, perRow(jsonScalarAs))
	}
}

func unpadded(s string) string { return strings.TrimRight(s, " ") }

// prefixes returns the kernel of a function that keeps the start of its argument, which it need not copy.
func prefixes(keep func(string) string) body {
	return loop(func(_ Env, args []*vector.Vector, out *vector.Vector) error {
		in := args[0]
		for i, w := range in.Words {
			out.Words[i] = vector.Span(int(uint32(w)), len(keep(in.Text(i))))
		}
		out.Data = in.Data
		return nil
	}, false)
}

// followsStyle reports whether the text of t's values can depend on the session's settings.
func followsStyle(t types.Type) bool {
	if elem, ok := t.Elem(); ok {
		t = elem
	}
	return categoryOf(t) == 'D' || t.Layout() == types.LayoutFloat || t.OID == types.OIDRecord || t.IsReg()
}

func inputCast(from, to types.Type) *Func {
	f := newCast(from, to, perRow(parseArgument))
	if followsStyle(to) {
		f.stable()
	}
	return f
}

func parseArgument(c *call) (types.Value, error) {
	return types.ParseUnmodified(types.Of(c.result.OID), c.text(0), c.env.Style())
}

func outputCast(from, to types.Type) *Func {
	if to == types.Name {
		return followedBy(outputCast(from, types.Text), findConversion(types.Text, to).Func)
	}
	f := newCast(from, to, loop(printValues, false))
	if followsStyle(from) {
		f.stable()
	}
	return f
}

func printValues(env Env, args []*vector.Vector, out *vector.Vector) error {
	in, style := args[0], env.Style()
	spanned := in.Spanned()
	for i, w := range in.Words {
		switch {
		case spanned:
			out.SetTail(i, types.AppendText(out.Tail(), in.Type, types.TextValue(in.Text(i)), style))
		case in.Type.OID == types.OIDNumeric:
			out.SetTail(i, types.AppendNarrowText(out.Tail(), w, in.Scale))
		default:
			out.SetTail(i, types.AppendText(out.Tail(), in.Type, types.IntValue(w), style))
		}
	}
	return nil
}

func fitTexts(explicit bool) Kernel {
	return func(_ Env, args []*vector.Vector, out *vector.Vector) error {
		for i := range out.Len {
			kept, padding, err := types.FitText(out.Type, args[0].Text(i), explicit)
			if err != nil {
				return err
			}
			text := append(out.Tail(), kept...)
			for range padding {
				text = append(text, ' ')
			}
			out.SetTail(i, text)
		}
		return nil
	}
}

func jsonScalarAs(c *call) (types.Value, error) {
	t, wanted := types.Of(c.result.OID), jsonb.Number
	if t == types.Bool {
		wanted = jsonb.Bool
	}
	v, err := jsonb.Parse(c.text(0))
	switch {
	case err != nil:
		return types.Value{}, err
	case v.Kind != wanted:
		kind := strings.Replace(v.Kind.String(), "number", "numeric", 1)
		return types.Value{}, pgerror.New(pgerror.InvalidParameterValue, "cannot cast jsonb %s to type %s", kind, t)
	case t == types.Bool || t.Layout() != types.LayoutInt:
		return types.Parse(t, v.Text, nil)
	}
	d, err := types.ParseDecimal(v.Text)
	if err != nil {
		return types.Value{}, err
	}
	n, err := decimalToInt(d, t)
	return types.IntValue(n), err
}
