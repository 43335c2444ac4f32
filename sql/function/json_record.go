package function

import (
	"slices"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/types/jsonb"
)

// These functions take their shape from their first argument. The binder makes
// json_to_record a call with a record of NULLs, as the column definition list describes it.
func init() {
	for prefix, t := range jsonTypes {
		args := takes(types.Record, t)
		scalar(prefix+"_populate_record", args, types.Record, perRow(func(c *call) (types.Value, error) {
			if c.null(0) || c.null(1) {
				return c.value(0), needShape(c.value(0))
			}
			return populateRecord(c.value(0), c.json(1), c.env.Style())
		}).usingEnv()).seesNulls()
		setOf(prefix+"_populate_recordset", args, types.Record, nil).stable().seesNulls().Generate = populateRecords
	}
}

func needShape(base types.Value) error {
	if !base.Null {
		return nil
	}
	return pgerror.New(pgerror.FeatureNotSupported, "could not determine row type for the result").
		WithHint("Provide a non-null record argument, or call the function in the FROM clause using a column definition list.")
}

func populateRecords(env Env, _ []types.Type, args []types.Value) (Generator, error) {
	rows := &listGenerator{}
	if err := needShape(args[0]); err != nil || args[1].Null {
		return rows, err
	}
	document := trimJSON(args[1].Bytes)
	if document.kind() != jsonb.Array {
		return nil, pgerror.New(pgerror.InvalidParameterValue, "cannot make a set of records from a non-array")
	}
	for _, element := range document.members() {
		row, err := populateRecord(args[0], element, env.Style())
		if err != nil {
			return nil, err
		}
		rows.values = append(rows.values, row)
	}
	return rows, nil
}

// populateRecord returns base with the fields replaced that the object has.
func populateRecord(base types.Value, object jsonText, style *types.Style) (_ types.Value, err error) {
	if object.kind() != jsonb.Object {
		return types.Null, pgerror.New(pgerror.InvalidParameterValue, "cannot make a record from a non-object")
	}
	fields := types.DecodeRecord([]byte(base.Bytes))
	for i, field := range fields {
		switch j := object.field(field.Name); {
		case j == "":
		case field.Type.OID == types.OIDRecord && !field.Value.Null && j.kind() != jsonb.Null:
			fields[i].Value, err = populateRecord(field.Value, j, style)
		default:
			fields[i].Value, err = j.asValue(field.Type, style)
		}
		if err != nil {
			return types.Null, err
		}
	}
	return types.TextValue(string(types.AppendRecord(nil, fields))), nil
}

func (j jsonText) asValue(t types.Type, style *types.Style) (types.Value, error) {
	switch elem, isArray := t.Elem(); {
	case j.kind() == jsonb.Null:
		return types.Null, nil
	case t.OID == types.OIDJSON || t.OID == types.OIDJSONB:
		return types.Parse(t, string(j), style)
	case isArray && j.kind() != jsonb.String:
		return j.asArray(elem, style)
	}
	text, err := j.asText()
	if err != nil {
		return types.Null, err
	}
	return types.Parse(t, text.Bytes, style)
}

// asArray reads nested arrays, whose first elements say how many dimensions there are.
func (j jsonText) asArray(elem types.Type, style *types.Style) (types.Value, error) {
	var array types.Array
	level := []jsonText{j}
	for len(level) > 0 && len(array.Dims) < types.MaxDims && (array.Dims == nil || level[0].kind() == jsonb.Array) {
		if slices.ContainsFunc(level, func(j jsonText) bool { return j.kind() != jsonb.Array }) {
			return types.Null, pgerror.New(pgerror.InvalidTextRepresentation, "expected JSON array")
		}
		length := level[0].length()
		var next []jsonText
		for _, inner := range level {
			if inner.length() != length {
				return types.Null, pgerror.New(pgerror.InvalidTextRepresentation, "malformed JSON array").
					WithDetail("Multidimensional arrays must have sub-arrays with matching dimensions.")
			}
			for _, element := range inner.members() {
				next = append(next, element)
			}
		}
		array.Dims, level = append(array.Dims, types.Dim{Len: int32(length), Lower: 1}), next
	}
	for _, element := range level {
		v, err := element.asValue(elem, style)
		if err != nil {
			return types.Null, err
		}
		array.Elems = append(array.Elems, v)
	}
	return arrayValue(elem, array), nil
}
