package function

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/types/jsonb"
)

func init() {
	doc := types.JSONB
	operator("||", takes(doc, doc), doc, editing(concatenateJSON)).infallible()
	operator("-", takes(doc, types.Text), doc, editing(func(c *call, v jsonb.Value) (jsonb.Value, error) {
		return withoutKeys(v, c.values()[1:])
	}))
	operator("-", takes(doc, textArray), doc, editing(func(c *call, v jsonb.Value) (jsonb.Value, error) {
		return withoutKeys(v, c.array(1).Elems)
	}))
	operator("-", takes(doc, types.Int4), doc, editing(withoutIndex))
	operator("#-", takes(doc, textArray), doc, editing(func(c *call, v jsonb.Value) (jsonb.Value, error) {
		return pathEdit{path: c.array(1).Elems, remove: true}.applyToDocument(v)
	}))
	args := takes(doc, textArray, doc, types.Bool)
	for _, args := range [][]types.Type{args[:3], args} {
		scalar("jsonb_set", args, doc, puttingAtPath(false))
		scalar("jsonb_insert", args, doc, puttingAtPath(true))
	}
	scalar("jsonb_strip_nulls", takes(doc), doc, editing(func(_ *call, v jsonb.Value) (jsonb.Value, error) { return withoutNulls(v), nil })).infallible()
	scalar("json_strip_nulls", takes(types.JSON), types.JSON, try1(func(s string) ([]byte, error) {
		v, err := jsonb.ParseJSON(s)
		return jsonLayout{colon: ":"}.append(nil, withoutNulls(v), 0), err
	}))
	scalar("jsonb_pretty", takes(doc), types.Text, try1(func(s string) ([]byte, error) {
		v, err := jsonb.Parse(s)
		return jsonLayout{colon: ": ", newline: "\n", indent: "    "}.append(nil, v, 0), err
	}))
}

// editing makes a kernel of a function that changes the tree of its first argument.
func editing(edit func(c *call, v jsonb.Value) (jsonb.Value, error)) body {
	return perRow(func(c *call) ([]byte, error) {
		v, err := jsonb.Parse(c.text(0))
		if err == nil {
			v, err = edit(c, v)
		}
		return v.Append(nil), err
	})
}

func concatenateJSON(c *call, a jsonb.Value) (jsonb.Value, error) {
	b, err := jsonb.Parse(c.text(1))
	if a.Kind == jsonb.Object && b.Kind == jsonb.Object {
		return jsonb.NewObject(append(a.Keys, b.Keys...), append(a.Elems, b.Elems...)), err
	}
	joined := jsonb.Value{Kind: jsonb.Array}
	for _, v := range []jsonb.Value{a, b} {
		if v.Kind == jsonb.Array {
			joined.Elems = append(joined.Elems, v.Elems...)
		} else {
			joined.Elems = append(joined.Elems, v)
		}
	}
	return joined, err
}

// withoutMembers drops the members of a container for whose places drop is true.
func withoutMembers(v jsonb.Value, drop func(i int) bool) jsonb.Value {
	kept := jsonb.Value{Kind: v.Kind}
	for i, elem := range v.Elems {
		if drop(i) {
			continue
		}
		if kept.Elems = append(kept.Elems, elem); v.Kind == jsonb.Object {
			kept.Keys = append(kept.Keys, v.Keys[i])
		}
	}
	return kept
}

var errDeleteFromScalar = pgerror.New(pgerror.InvalidParameterValue, "cannot delete from scalar")

func withoutKeys(v jsonb.Value, keys []types.Value) (jsonb.Value, error) {
	if v.Kind < jsonb.Array {
		return v, errDeleteFromScalar
	}
	unwanted := textSet(keys)
	return withoutMembers(v, func(i int) bool {
		if v.Kind == jsonb.Object {
			return unwanted[v.Keys[i]]
		}
		return v.Elems[i].Kind == jsonb.String && unwanted[v.Elems[i].Text]
	}), nil
}

// textSet returns the texts that are not NULL.
func textSet(texts []types.Value) map[string]bool {
	set := make(map[string]bool, len(texts))
	for _, text := range texts {
		if !text.Null {
			set[text.Bytes] = true
		}
	}
	return set
}

func withoutIndex(c *call, v jsonb.Value) (jsonb.Value, error) {
	switch n := int(c.int(1)); v.Kind {
	case jsonb.Array:
		return withoutMembers(v, func(i int) bool { return i == n || i == n+len(v.Elems) }), nil
	case jsonb.Object:
		return v, pgerror.New(pgerror.InvalidParameterValue, "cannot delete from object using integer index")
	}
	return v, errDeleteFromScalar
}

func withoutNulls(v jsonb.Value) jsonb.Value {
	for i, elem := range v.Elems {
		v.Elems[i] = withoutNulls(elem)
	}
	if v.Kind != jsonb.Object {
		return v
	}
	return withoutMembers(v, func(i int) bool { return v.Elems[i].Kind == jsonb.Null })
}

// pathEdit removes, replaces or inserts the value at the end of a path.
type pathEdit struct {
	path           []types.Value
	value          jsonb.Value
	remove, insert bool
	// create adds the value if the last step finds nothing. after inserts it after an element that is there.
	create, after bool
}

func puttingAtPath(insert bool) body {
	return editing(func(c *call, v jsonb.Value) (jsonb.Value, error) {
		value, err := jsonb.Parse(c.text(2))
		if err != nil {
			return v, err
		}
		flagged := len(c.args) == 4 && c.int(3) != 0
		return pathEdit{
			path: c.array(1).Elems, value: value, insert: insert,
			create: insert || len(c.args) == 3 || flagged, after: insert && flagged,
		}.applyToDocument(v)
	})
}

func (e pathEdit) applyToDocument(v jsonb.Value) (jsonb.Value, error) {
	switch {
	case v.Kind < jsonb.Array && e.remove:
		return v, pgerror.New(pgerror.InvalidParameterValue, "cannot delete path in scalar")
	case v.Kind < jsonb.Array:
		return v, pgerror.New(pgerror.InvalidParameterValue, "cannot set path in scalar")
	case len(e.path) == 0 || len(v.Elems) == 0 && !e.create:
		return v, nil
	}
	return e.apply(v, 0)
}

// locate returns the place in v that a step names, which may be out of range.
func (e pathEdit) locate(v jsonb.Value, level int) (int, error) {
	step := e.path[level]
	switch {
	case step.Null:
		return 0, pgerror.New(pgerror.NullValueNotAllowed, "path element at position %d is null", level+1)
	case v.Kind != jsonb.Array:
		return slices.Index(v.Keys, step.Bytes), nil
	}
	at, ok := pathIndex(step.Bytes)
	if !ok {
		return 0, pgerror.New(pgerror.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`, level+1, step.Bytes)
	}
	return at + len(v.Elems)*int(boolWord(at < 0)), nil
}

func (e pathEdit) apply(v jsonb.Value, level int) (jsonb.Value, error) {
	at, err := e.locate(v, level)
	switch found, last := at >= 0 && at < len(v.Elems), level == len(e.path)-1; {
	case err != nil || v.Kind < jsonb.Array || !found && (!last || !e.create):
	case !last:
		v.Elems[at], err = e.apply(v.Elems[at], level+1)
	case e.remove:
		v = withoutMembers(v, func(i int) bool { return i == at })
	case found && !e.insert:
		v.Elems[at] = e.value
	case v.Kind == jsonb.Array:
		v.Elems = slices.Insert(v.Elems, min(max(at+int(boolWord(found && e.after)), 0), len(v.Elems)), e.value)
	case found:
		err = pgerror.New(pgerror.InvalidParameterValue, "cannot replace existing key").
			WithHint("Try using the function jsonb_set to replace key value.")
	default:
		v = jsonb.NewObject(append(v.Keys, e.path[level].Bytes), append(v.Elems, e.value))
	}
	return v, err
}

// jsonLayout is the space with which a tree is printed.
type jsonLayout struct{ colon, newline, indent string }

func (l jsonLayout) append(dst []byte, v jsonb.Value, depth int) []byte {
	requireValue(len(dst))
	if v.Kind < jsonb.Array {
		return v.Append(dst)
	}
	brackets, margin := "[]", l.newline+strings.Repeat(l.indent, depth)
	if v.Kind == jsonb.Object {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, elem := range v.Elems {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst = append(append(dst, margin...), l.indent...); v.Kind == jsonb.Object {
			dst = append(jsonb.AppendString(dst, v.Keys[i]), l.colon...)
		}
		dst = l.append(dst, elem, depth+1)
	}
	return append(append(dst, margin...), brackets[1])
}
