package function

import (
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

func init() {
	scalar("row_constructor", nil, types.Record, perRow(constructRow)).infallible()
	scalar("row_constructor", takes(anyType), types.Record, perRow(constructRow)).variadic().seesNulls().infallible()
	scalar("record_field", takes(types.Record, types.Int4, anyType), anyType, perRow(recordField)).seesNulls().
		refinedBy(func(m *Match, _ []types.Type) error {
			m.Result = m.Args[2]
			return nil
		})
}

func constructRow(c *call) ([]byte, error) {
	fields := make([]types.Field, len(c.args)/2)
	for i := range fields {
		fields[i] = types.Field{Name: c.text(2 * i), Type: c.argType(2*i + 1), Value: c.value(2*i + 1)}
	}
	return types.AppendRecord(nil, fields), nil
}

func recordField(c *call) (types.Value, error) {
	if c.null(0) || c.null(1) {
		return types.Null, nil
	}
	fields, n := types.DecodeRecord(c.bytes(0)), c.int(1)
	if n < 1 || n > int64(len(fields)) {
		return types.Null, pgerror.New(pgerror.UndefinedColumn, "could not identify column %d in record data type", n)
	}
	field := fields[n-1]
	if !sameOID(field.Type, c.result) {
		return types.Null, pgerror.New(pgerror.DatatypeMismatch, "attribute %d has wrong type", n).
			WithDetail("The record has type %s, but the query expects %s.", typeName(field.Type), typeName(c.result))
	}
	return field.Value, nil
}
