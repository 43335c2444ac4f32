package function

import (
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/types/jsonb"
)

// Every builder writes json. One for jsonb then rewrites that in canonical form.

func init() {
	toJSON := building(func(c *call) ([]byte, error) {
		separator := ","
		if len(c.args) == 2 && c.int(1) != 0 {
			separator = ",\n "
		}
		return jsonWriter{c.env.Style(), separator}.append(nil, c.argType(0), c.value(0)), nil
	})
	for prefix, t := range jsonTypes {
		scalar("to_"+prefix, takes(anyElement), t, toJSON).stable().CanFail = t == types.JSONB
		for name, build := range map[string]body{"_build_array": building(buildJSONArray), "_build_object": building(buildJSONObject)} {
			scalar(prefix+name, nil, t, build).stable()
			scalar(prefix+name, takes(anyType), t, build).stable().variadic().seesNulls()
		}
		scalar(prefix+"_object", takes(textArray), t, building(jsonObjectOfArrays))
		scalar(prefix+"_object", takes(textArray, textArray), t, building(jsonObjectOfArrays))
		aggregate(prefix+"_agg", takes(anyElement), t, folded(aggregatedJSONArray)).seesNulls().lists().stable()
		aggregate(prefix+"_object_agg", takes(anyType, anyType), t, folded(func(s *jsonPairs, f *foldCall) (types.Value, error) {
			return finishJSON(f.result, slices.Concat([]byte("{ "), s.text[len(", "):], []byte(" }")))
		})).seesNulls().lists().stable()
	}
	for name, t := range map[string]types.Type{"array_to_json": anyArray, "row_to_json": types.Record} {
		scalar(name, takes(t), types.JSON, toJSON).stable().infallible()
		scalar(name, takes(t, types.Bool), types.JSON, toJSON).stable().infallible()
	}
}

func building(build func(*call) ([]byte, error)) body {
	return perRow(func(c *call) (types.Value, error) {
		text, err := build(c)
		if err != nil {
			return types.Null, err
		}
		return finishJSON(c.result, text)
	})
}

// finishJSON makes text, which it keeps, a value of json or jsonb.
func finishJSON(t types.Type, text []byte) (types.Value, error) {
	if t.OID == types.OIDJSON {
		return types.TextValue(borrowString(text)), nil
	}
	return types.Parse(t, borrowString(text), nil)
}

// jsonWriter writes SQL values as JSON.
type jsonWriter struct {
	style *types.Style
	// separator stands between the members of the outermost array or record.
	separator string
}

func (c *call) jsonWriter() jsonWriter { return jsonWriter{c.env.Style(), ","} }
func (w jsonWriter) inner() jsonWriter { return jsonWriter{w.style, ","} }

func (w jsonWriter) append(dst []byte, t types.Type, v types.Value) []byte {
	requireValue(len(dst))
	switch {
	case v.Null:
		return append(dst, "null"...)
	case isArray(t):
		a := arrayOfValue(t, v)
		return w.appendArray(dst, elemOf(t), a.Dims, a.Elems)
	case t.OID == types.OIDRecord:
		return w.appendRecord(dst, types.DecodeRecord([]byte(v.Bytes)))
	case t.OID == types.OIDJSON || t.OID == types.OIDJSONB:
		return append(dst, v.Bytes...)
	}
	text := w.scalarText(t, v)
	// NaN and the infinities end in a letter, and are written as strings.
	if t.OID == types.OIDBool || categoryOf(t) == 'N' && t.OID != types.OIDOid && !t.IsReg() && isASCIIDigit(rune(text[len(text)-1])) {
		return append(dst, text...)
	}
	return jsonb.AppendString(dst, text)
}

// scalarText is a value's output, but with booleans in full and timestamps as ISO 8601 has them.
func (w jsonWriter) scalarText(t types.Type, v types.Value) string {
	if t.OID == types.OIDBool {
		return strconv.FormatBool(v.Word != 0)
	}
	text := string(types.AppendText(nil, t, v, w.style))
	if t.OID != types.OIDTimestamp && t.OID != types.OIDTimestampTZ {
		return text
	}
	date, rest, finite := strings.Cut(text, " ")
	if !finite {
		return text
	}
	clock, _, _ := strings.Cut(rest, " ")
	era := rest[len(clock):]
	if t.OID == types.OIDTimestampTZ && strings.Count(clock, ":") == 2 {
		clock += ":00"
	}
	return date + "T" + clock + era
}

func (w jsonWriter) appendArray(dst []byte, elem types.Type, dims []types.Dim, elems []types.Value) []byte {
	if len(dims) == 0 {
		return append(dst, "[]"...)
	}
	before := "["
	for part := range slices.Chunk(elems, len(elems)/int(dims[0].Len)) {
		if dst, before = append(dst, before...), w.separator; len(dims) > 1 {
			dst = w.inner().appendArray(dst, elem, dims[1:], part)
		} else {
			dst = w.inner().append(dst, elem, part[0])
		}
	}
	return append(dst, ']')
}

func (w jsonWriter) appendRecord(dst []byte, fields []types.Field) []byte {
	dst = append(dst, '{')
	for i, field := range fields {
		if i > 0 {
			dst = append(dst, w.separator...)
		}
		dst = w.inner().append(append(jsonb.AppendString(dst, field.Name), ':'), field.Type, field.Value)
	}
	return append(dst, '}')
}

// appendJSONPair appends an argument as a key, and the next as its value.
func (c *call) appendJSONPair(dst []byte, arg int) ([]byte, error) {
	w, t := c.jsonWriter(), c.argType(arg)
	switch {
	case c.null(arg) && c.result.OID == types.OIDJSON:
		return nil, pgerror.New(pgerror.InvalidParameterValue, "argument %d cannot be null", arg+1).WithHint("Object keys should be text.")
	case c.null(arg):
		return nil, pgerror.New(pgerror.InvalidParameterValue, "argument %d: key must not be null", arg+1)
	case isArray(t) || t.OID == types.OIDRecord || t.OID == types.OIDJSON || t.OID == types.OIDJSONB:
		return nil, pgerror.New(pgerror.InvalidParameterValue, "key value must be scalar, not array, composite, or json")
	}
	dst = append(jsonb.AppendString(dst, w.scalarText(t, c.value(arg))), " : "...)
	return w.append(dst, c.argType(arg+1), c.value(arg+1)), nil
}

func buildJSONArray(c *call) ([]byte, error) {
	out := []byte("[")
	for arg := range c.args {
		if arg > 0 {
			out = append(out, ", "...)
		}
		out = c.jsonWriter().append(out, c.argType(arg), c.value(arg))
	}
	return append(out, ']'), nil
}

func buildJSONObject(c *call) (out []byte, err error) {
	if len(c.args)%2 != 0 {
		return nil, pgerror.New(pgerror.InvalidParameterValue, "argument list must have even number of elements").
			WithHint("The arguments of %s_build_object() must consist of alternating keys and values.", typeName(c.result))
	}
	out = []byte("{")
	for arg := 0; arg < len(c.args) && err == nil; arg += 2 {
		if arg > 0 {
			out = append(out, ", "...)
		}
		out, err = c.appendJSONPair(out, arg)
	}
	return append(out, '}'), err
}

// keysAndValues returns the elements of one array of pairs, or those of two arrays in turn.
func keysAndValues(c *call) (pairs []types.Value, fault string) {
	a := c.array(0)
	if len(c.args) == 1 {
		switch {
		case len(a.Dims) > 2:
			fault = "wrong number of array subscripts"
		case len(a.Dims) == 2 && a.Dims[1].Len != 2:
			fault = "array must have two columns"
		case len(a.Elems)%2 != 0:
			fault = "array must have even number of elements"
		}
		return a.Elems, fault
	}
	b := c.array(1)
	switch {
	case len(a.Dims) > 1 || len(a.Dims) != len(b.Dims):
		return nil, "wrong number of array subscripts"
	case len(a.Elems) != len(b.Elems):
		return nil, "mismatched array dimensions"
	}
	for i, key := range a.Elems {
		pairs = append(pairs, key, b.Elems[i])
	}
	return pairs, ""
}

func jsonObjectOfArrays(c *call) ([]byte, error) {
	pairs, fault := keysAndValues(c)
	if fault != "" {
		return nil, pgerror.New(pgerror.ArraySubscriptError, "%s", fault)
	}
	out, before := []byte("{"), ""
	for pair := range slices.Chunk(pairs, 2) {
		if pair[0].Null {
			return nil, pgerror.New(pgerror.NullValueNotAllowed, "null value not allowed for object key")
		}
		out = append(jsonb.AppendString(append(out, before...), pair[0].Bytes), " : "...)
		out, before = jsonWriter{}.append(out, types.Text, pair[1]), ", "
	}
	return append(out, '}'), nil
}

func aggregatedJSONArray(l *valueList, f *foldCall) (types.Value, error) {
	w, t, out := jsonWriter{f.env.Style(), ","}, f.args[0], []byte("[")
	for i := range l.len() {
		if i > 0 {
			out = append(out, ", "...)
			if !l.nulls[i] && (isArray(t) || t.OID == types.OIDRecord) {
				out = append(out, "\n "...)
			}
		}
		out = w.append(out, t, l.at(i))
	}
	return finishJSON(f.result, append(out, ']'))
}

// jsonPairs is the members of an object, each after a comma.
type jsonPairs struct{ text []byte }

func (s *jsonPairs) Empty() bool { return len(s.text) == 0 }
func (s *jsonPairs) Held() int64 { return bytesOf(s.text) }

func (s *jsonPairs) Add(c *call) (err error) {
	if c.null(0) {
		return pgerror.New(pgerror.InvalidParameterValue, "field name must not be null")
	}
	s.text, err = c.appendJSONPair(append(s.text, ", "...), 0)
	return err
}

func (s *jsonPairs) Merge(other *jsonPairs) error {
	s.text = append(s.text, other.text...)
	return nil
}
