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
	scalar("record_of_width", takes(types.Record, types.Int4), types.Record, try2(recordOfWidth))
}

func recordOfWidth(record []byte, width int64) ([]byte, error) {
	if n := len(types.DecodeRecord(record)); int64(n) != width {
		return nil, pgerror.New(pgerror.DatatypeMismatch, "function return row and query-specified return row do not match").
			WithDetail("Returned row contains %d attributes, but query expects %d.", n, width)
	}
	return record, nil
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
