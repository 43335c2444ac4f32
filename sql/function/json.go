package function

import (
	"cmp"
	"iter"
	"strconv"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/types/jsonb"
)

// The functions of this file read json and jsonb. Those of json_build.go make them, and those of json_edit.go change them.

var jsonTypes = map[string]types.Type{"json": types.JSON, "jsonb": types.JSONB}

func init() {
	for prefix, t := range jsonTypes {
		jsonReading{t, t, "", "", jsonText.asJSON}.register(prefix)
		jsonReading{t, types.Text, ">", "_text", jsonText.asText}.register(prefix)
		scalar(prefix+"_typeof", takes(t), types.Text, pure1(func(s string) string { return trimJSON(s).kind().String() }))
		scalar(prefix+"_array_length", takes(t), types.Int4, try1(jsonArrayLength))
		setOf(prefix+"_object_keys", takes(t), types.Text, jsonMembers(prefix+"_object_keys", jsonb.Object, nil))
	}
	scalar("array_subscript", takes(types.JSONB, anyType), types.JSONB, perRow(jsonSubscript)).variadic().infallible().refinedBy(jsonSubscriptTypes)
	operator("?", takes(types.JSONB, types.Text), types.Bool, pure2(hasJSONKey))
	operator("?|", takes(types.JSONB, textArray), types.Bool, hasJSONKeys(false))
	operator("?&", takes(types.JSONB, textArray), types.Bool, hasJSONKeys(true))
	scalar("jsonb_exists", takes(types.JSONB, types.Text), types.Bool, pure2(hasJSONKey))
	scalar("jsonb_exists_any", takes(types.JSONB, textArray), types.Bool, hasJSONKeys(false))
	scalar("jsonb_exists_all", takes(types.JSONB, textArray), types.Bool, hasJSONKeys(true))
	operator("@>", takes(types.JSONB, types.JSONB), types.Bool, jsonContainment(0, 1))
	operator("<@", takes(types.JSONB, types.JSONB), types.Bool, jsonContainment(1, 0))
}

func (c *call) json(arg int) jsonText { return trimJSON(c.text(arg)) }

// jsonElement returns an element of the first argument. From the second row with the same array, it has a list of them.
func (c *call) jsonElement(n int64) jsonText {
	d, j := &c.elements, c.json(0)
	if !d.of(string(j)) || j.kind() != jsonb.Array {
		d.text, d.value = string(j), d.value[:0]
		return j.element(n)
	}
	if len(d.value) == 0 {
		for _, element := range j.members() {
			d.value = append(d.value, element)
			types.RequireValues(len(d.value))
		}
	}
	if n < 0 {
		n += int64(len(d.value))
	}
	if n < 0 || n >= int64(len(d.value)) {
		return ""
	}
	return d.value[n]
}

// jsonReading is the family of functions that return parts of a document, as JSON or as text.
type jsonReading struct {
	from, to types.Type
	// arrow and suffix end the names of its operators and functions.
	arrow, suffix string
	convert       func(jsonText) (types.Value, error)
}

func (r jsonReading) register(prefix string) {
	reading := func(find func(c *call) jsonText) body {
		b := perRow(func(c *call) (types.Value, error) { return r.convert(find(c)) })
		// Only json can hold an escape that is not text.
		b.canFail = r.from == types.JSON && r.to == types.Text
		return b
	}
	operator("->"+r.arrow, takes(r.from, types.Text), r.to, reading(func(c *call) jsonText { return c.json(0).field(c.text(1)) }))
	operator("->"+r.arrow, takes(r.from, types.Int4), r.to, reading(func(c *call) jsonText {
		// jsonb takes a scalar as an array of itself.
		if j, n := c.json(0), c.int(1); r.from == types.JSONB && j.kind() < jsonb.Array && (n == 0 || n == -1) {
			return j
		}
		return c.jsonElement(c.int(1))
	}))
	operator("#>"+r.arrow, takes(r.from, textArray), r.to, reading(func(c *call) jsonText { return c.json(0).follow(c.array(1).Elems) }))
	scalar(prefix+"_extract_path"+r.suffix, takes(r.from, types.Text), r.to, reading(func(c *call) jsonText {
		return c.json(0).follow(c.values()[1:])
	})).variadic()
	value := Column{"value", r.to}
	each, elements := prefix+"_each"+r.suffix, prefix+"_array_elements"+r.suffix
	setOf(each, takes(r.from), types.Record, jsonMembers(each, jsonb.Object, r.convert), Column{"key", types.Text}, value)
	setOf(elements, takes(r.from), r.to, jsonMembers(elements, jsonb.Array, r.convert), value)
}

// jsonMembers lists the keys of a container that has them, and its values if convert is not nil.
func jsonMembers(name string, kind jsonb.Kind, convert func(jsonText) (types.Value, error)) lister {
	return func(_ []types.Type, args []types.Value) (rows []types.Value, err error) {
		j := trimJSON(args[0].Bytes)
		if j.kind() != kind {
			return nil, pgerror.New(pgerror.InvalidParameterValue, "cannot call %s on a non-%s", name, kind)
		}
		add := func(v types.Value, failure error) {
			if rows = append(rows, v); err == nil {
				err = failure
			}
			types.RequireValues(len(rows))
		}
		for key, value := range j.members() {
			if key != "" {
				add(key.asText())
			}
			if convert != nil {
				add(convert(value))
			}
		}
		return rows, err
	}
}

func jsonArrayLength(s string) (int64, error) {
	switch j := trimJSON(s); j.kind() {
	case jsonb.Array:
		return j.length(), nil
	case jsonb.Object:
		return 0, pgerror.New(pgerror.InvalidParameterValue, "cannot get array length of a non-array")
	}
	return 0, pgerror.New(pgerror.InvalidParameterValue, "cannot get array length of a scalar")
}

func jsonSubscriptTypes(m *Match, _ []types.Type) error {
	for i := 1; i < len(m.Args); i++ {
		switch t := m.Args[i]; {
		case convertible(t, types.Text):
			m.Args[i] = types.Text
		case convertible(t, types.Int4):
			m.Args[i] = types.Int4
		default:
			return pgerror.New(pgerror.DatatypeMismatch, "subscript type %s is not supported", typeName(t)).
				WithHint("jsonb subscript must be coercible to either integer or text.")
		}
	}
	return nil
}

func jsonSubscript(c *call) (types.Value, error) {
	path := c.values()[1:]
	for i, step := range path {
		if c.argType(1+i).OID == types.OIDInt4 {
			path[i].Bytes = strconv.FormatInt(step.Word, 10)
		}
	}
	return c.json(0).follow(path).asJSON()
}

// names yields the keys of an object, the strings of an array, or the string that j is.
func (j jsonText) names() iter.Seq[string] {
	return func(yield func(string) bool) {
		offer := func(name jsonText) bool {
			if name.kind() != jsonb.String {
				return true
			}
			contents, _ := name.asText() // The strings of jsonb are always text.
			return yield(contents.Bytes)
		}
		for key, value := range j.members() {
			if !offer(cmp.Or(key, value)) {
				return
			}
		}
		offer(j)
	}
}

func hasJSONKey(document, wanted string) bool {
	for name := range jsonText(document).names() {
		if name == wanted {
			return true
		}
	}
	return false
}

func hasJSONKeys(all bool) body {
	return perRow(func(c *call) (bool, error) {
		missing := textSet(c.array(1).Elems)
		wanted := len(missing)
		for name := range jsonText(c.text(0)).names() {
			delete(missing, name)
		}
		if all {
			return len(missing) == 0, nil
		}
		return len(missing) < wanted, nil
	}).neverFailing()
}

func jsonContainment(whole, part int) body {
	return perRow(func(c *call) (bool, error) {
		a, b := c.json(whole), c.json(part)
		if a.kind() == jsonb.Array && b.kind() < jsonb.Array {
			// Only at the top does an array contain a scalar.
			return a.hasElementContaining(b), nil
		}
		return a.contains(b), nil
	}).neverFailing()
}

// contains is containment for values of jsonb.
func (j jsonText) contains(part jsonText) bool {
	switch {
	case j == "" || j.kind() != part.kind():
		return false
	case j.kind() == jsonb.Number && j != part:
		a, _ := types.ParseDecimal(string(j))
		b, _ := types.ParseDecimal(string(part))
		return a.Cmp(b) == 0
	case j.kind() < jsonb.Array:
		return j == part
	}
	// Canonical text spells a key in one way. index holds values by key, or elements by themselves.
	var index map[jsonText]jsonText
	searches := 0
	for key, value := range part.members() {
		if searches++; searches == manySearches {
			index = map[jsonText]jsonText{}
			for key, value := range j.members() {
				index[cmp.Or(key, value)] = value
			}
		}
		found := index[cmp.Or(key, value)]
		if key != "" && index == nil {
			name, _ := key.asText()
			found = j.field(name.Bytes)
		}
		if !found.contains(value) && (key != "" || !j.hasElementContaining(value)) {
			return false
		}
	}
	return true
}

// manySearches is the number of searches of a container from which an index of it pays.
const manySearches = 16

func (j jsonText) hasElementContaining(part jsonText) bool {
	for _, element := range j.members() {
		if element.contains(part) {
			return true
		}
	}
	return false
}
