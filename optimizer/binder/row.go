package binder

import (
	"fmt"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

const rowConstructor = "row_constructor"

func (l *level) rowExpr(row *pg_query.RowExpr) (*expr.Expr, error) {
	fields, err := l.expandAll(row.Args)
	if err != nil {
		return nil, err
	}
	return l.row(fields)
}

// row returns a record whose fields are named f1, f2 and so on.
func (b *binder) row(fields []operand) (*expr.Expr, error) {
	if len(fields) > maxTargets {
		return nil, pgerror.New(pgerror.TooManyColumns, "ROW expressions can have at most %d entries", maxTargets)
	}
	columns := make([]column, len(fields))
	for i, field := range fields {
		value, err := b.settle(field)
		if err != nil {
			return nil, err
		}
		columns[i] = column{name: fmt.Sprint("f", i+1), value: value}
	}
	return b.record(columns)
}

func (b *binder) record(columns []column) (*expr.Expr, error) {
	args := make([]*expr.Expr, 0, 2*len(columns))
	for _, c := range columns {
		args = append(args, expr.Const(types.Text, types.TextValue(c.name)), c.value)
	}
	return b.builtin(rowConstructor, args...)
}

// wholeRow returns what the name of a relation stands for as a value.
func (l *level) wholeRow(src source, location int32) (column, error) {
	if src.scalar {
		return l.read(src, column{name: src.name, value: src.columns[0].value}, location), nil
	}
	for _, c := range src.columns {
		l.noteRead(c)
	}
	row, err := l.record(src.columns)
	if err != nil {
		return column{}, placed(err, location)
	}
	if src.outer != nil {
		row = caseOf(row.Type, l.presence(src.outer), row, null(row.Type))
	}
	return l.read(src, column{name: src.name, value: row}, location), nil
}

func isRowConstructor(e *expr.Expr) bool { return e.Op == expr.OpCall && e.Func.Name == rowConstructor }

// fieldsOf returns the fields of a record whose shape is known before it runs, or nil.
// Those of an array of records are its elements'.
func (b *binder) fieldsOf(e *expr.Expr) []field {
	if elem, _ := e.Type.Elem(); e.Type.OID != types.OIDRecord && elem.OID != types.OIDRecord {
		return nil
	}
	switch e.Op {
	case expr.OpColumn:
		return b.fields[e.Col]
	case expr.OpLet:
		return b.fieldsOf(e.Args[1])
	case expr.OpCoalesce:
		return b.commonFields(e.Args)
	case expr.OpCase:
		results := []*expr.Expr{e.Args[len(e.Args)-1]}
		for i := 1; i < len(e.Args); i += 2 {
			results = append(results, e.Args[i])
		}
		return b.commonFields(results)
	case expr.OpSubquery:
		return b.fields[plan.SubqueryOf(e).Result]
	case expr.OpCall:
		return b.fieldsOfCall(e)
	}
	return nil
}

// field describes a field of a record. One that is a record may have fields itself.
type field struct {
	function.Column
	fields []field
}

func (b *binder) fieldsOfCall(e *expr.Expr) (fields []field) {
	switch e.Func.Name {
	case rowConstructor:
		for i := 0; i < len(e.Args); i += 2 {
			value := e.Args[i+1]
			fields = append(fields, field{function.Column{Name: e.Args[i].Value.Bytes, Type: value.Type}, b.fieldsOf(value)})
		}
	case "record_field":
		if all, n := b.fieldsOf(e.Args[0]), int(e.Args[1].Value.Word); n <= len(all) {
			return all[n-1].fields
		}
	case "array_constructor", "array_append", "array_prepend", "array_cat", "||":
		return b.commonFields(e.Args)
	case "array_agg", "unnest", "array_subscript", "array_slice", "record_of_width",
		"json_populate_record", "json_populate_recordset", "jsonb_populate_record", "jsonb_populate_recordset":
		return b.fieldsOf(e.Args[0])
	}
	return fields
}

// commonFields returns the shape that all of values have, NULLs aside, or nil.
func (b *binder) commonFields(values []*expr.Expr) (common []field) {
	for _, e := range values {
		if e.Op == expr.OpConst && e.Value.Null {
			continue
		}
		fields := b.fieldsOf(e)
		if fields == nil || common != nil && !sameShape(common, fields) {
			return nil
		}
		if common == nil {
			common = fields
		}
	}
	return common
}

func sameShape(xs, ys []field) bool {
	return slices.EqualFunc(xs, ys, func(x, y field) bool { return x.Type == y.Type && sameShape(x.fields, y.fields) })
}

// shareFields records that the column ref holds one of values.
func (b *binder) shareFields(ref *expr.Expr, values ...*expr.Expr) {
	if fields := b.commonFields(values); fields != nil {
		b.fields[ref.Col] = fields
	}
}

// fieldValue returns field i of a record of known shape.
func (b *binder) fieldValue(record *expr.Expr, i int, t types.Type) (*expr.Expr, error) {
	if isRowConstructor(record) {
		return record.Args[2*i+1], nil
	}
	e, err := b.builtin("record_field", record, integer(i+1), null(t))
	if err != nil {
		return nil, err
	}
	return expr.Call(e.Func, t, e.Args...), nil
}

func (b *binder) fieldValues(record *expr.Expr) ([]*expr.Expr, error) {
	fields := b.fieldsOf(record)
	values := make([]*expr.Expr, len(fields))
	for i, f := range fields {
		var err error
		if values[i], err = b.fieldValue(record, i, f.Type); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// allFields expands (record).* to its fields. As in PostgreSQL, each evaluates the record anew.
func (l *level) allFields(path *pg_query.A_Indirection) ([]column, error) {
	var columns []column
	for i := 0; i == 0 || i < len(columns); i++ {
		record, err := l.indirection(path.Arg, path.Indirection[:len(path.Indirection)-1])
		if err != nil {
			return nil, err
		}
		fields := l.fieldsOf(record)
		switch {
		case record.Type.OID != types.OIDRecord:
			return nil, pgerror.New(pgerror.WrongObjectType, "type %s is not composite", label(record.Type))
		case fields == nil:
			return nil, pgerror.New(pgerror.WrongObjectType, "record type has not been registered")
		case i == 0:
			columns = make([]column, len(fields))
		}
		columns[i].name = fields[i].Name
		if columns[i].value, err = l.fieldValue(record, i, fields[i].Type); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// indirection binds a value followed by subscripts and names of fields.
func (l *level) indirection(node *pg_query.Node, steps []*pg_query.Node) (*expr.Expr, error) {
	o, err := l.operand(node)
	for err == nil && len(steps) > 0 {
		var subscripts []*pg_query.A_Indices
		for ; len(steps) > 0 && steps[0].GetAIndices() != nil; steps = steps[1:] {
			subscripts = append(subscripts, steps[0].GetAIndices())
		}
		switch {
		case subscripts != nil:
			o.Expr, err = l.subscript(o, subscripts)
		case steps[0].GetAStar() != nil:
			err = errorAt(o.location(), pgerror.FeatureNotSupported, `row expansion via "*" is not supported here`)
		default:
			o.Expr, err = l.namedField(o, steps[0].GetString_().GetSval())
			steps = steps[1:]
		}
	}
	return o.Expr, err
}

func (l *level) namedField(record operand, name string) (*expr.Expr, error) {
	if record.Type.OID != types.OIDRecord {
		return nil, errorAt(record.location(), pgerror.WrongObjectType,
			"column notation .%s applied to type %s, which is not a composite type", name, label(record.Type))
	}
	for i, f := range l.fieldsOf(record.Expr) {
		if f.Name == name {
			return l.fieldValue(record.Expr, i, f.Type)
		}
	}
	return nil, errorAt(record.location(), pgerror.UndefinedColumn, `could not identify column "%s" in record data type`, name)
}
