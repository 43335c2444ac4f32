package binder

import (
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// This file has the functions that return records whose columns the query defines.

// recordMakers maps the functions that need a column definition list to those that take a record of that shape.
var recordMakers = map[string]string{
	"json_to_record": "json_populate_record", "json_to_recordset": "json_populate_recordset",
	"jsonb_to_record": "jsonb_populate_record", "jsonb_to_recordset": "jsonb_populate_recordset",
}

func populatesRecord(name string) bool {
	return strings.HasPrefix(name, "json_populate_record") || strings.HasPrefix(name, "jsonb_populate_record")
}

// definedColumns binds a column definition list, as NULLs of its types.
func (b *binder) definedColumns(definitions []*pg_query.Node) (columns []column, _ error) {
	for _, node := range definitions {
		def := node.GetColumnDef()
		t, err := b.typeName(def.TypeName)
		switch {
		case err != nil:
			return nil, err
		case def.CollClause != nil:
			return nil, pgerror.Unsupported("COLLATE in a column definition list").At(def.Location)
		case slices.ContainsFunc(columns, func(c column) bool { return c.name == def.Colname }):
			return nil, errorAt(def.Location, pgerror.DuplicateColumn, `column name "%s" specified more than once`, def.Colname)
		}
		columns = append(columns, column{name: def.Colname, value: null(t)})
	}
	return columns, nil
}

// recordCall binds a call that makes records of JSON. defined is its column definition list, if any.
func (l *level) recordCall(name string, node *pg_query.FuncCall, defined []column) (c resolvedCall, err error) {
	args := node.Args
	var base *expr.Expr
	switch populate, needsList := recordMakers[name]; {
	case needsList && defined == nil && l.clause == inFromFunction:
		return c, errNeedsDefinitions(node.Location)
	case needsList && defined == nil:
		return c, errorAt(node.Location, pgerror.FeatureNotSupported, "could not determine row type for result of %s", name)
	case needsList:
		name = populate
		base, err = l.record(defined)
	case len(args) > 0:
		base, err = l.baseRecord(args[0], defined)
		args = args[1:]
	}
	if err != nil {
		return c, err
	}
	if c.written, err = l.operands(args); err != nil {
		return c, err
	}
	if base != nil {
		c.written = slices.Insert(c.written, 0, operand{Expr: base})
	}
	if c.Match, err = function.Resolve(name, typesOf(c.written)); err != nil {
		return c, placed(err, node.Location)
	}
	if err := checkDecorations(node, name, c.Func); err != nil {
		return c, err
	}
	c.args, err = l.castArguments(c.Match, c.written)
	return c, err
}

// baseRecord binds the first argument of json_populate_record. NULL::t has the columns of table t.
func (l *level) baseRecord(node *pg_query.Node, defined []column) (*expr.Expr, error) {
	if cast := node.GetTypeCast(); cast.GetArg().GetAConst().GetIsnull() && cast.TypeName.ArrayBounds == nil {
		parts := append([]string{""}, names(cast.TypeName.Names)...)
		v := &pg_query.RangeVar{Schemaname: parts[len(parts)-2], Relname: parts[len(parts)-1], Location: cast.TypeName.Location}
		if _, err := l.typeName(cast.TypeName); err != nil {
			item, missing := l.topLevel().namedRelation(v)
			if missing != nil {
				return nil, err
			}
			defined = nil
			for _, c := range item.top.columns {
				l.noteRead(c)
				defined = append(defined, column{name: c.name, value: null(c.value.Type)})
			}
		}
		if defined != nil {
			return l.record(defined)
		}
	}
	return l.expr(node)
}

func errNeedsDefinitions(location int32) error {
	return errorAt(location, pgerror.SyntaxError, `a column definition list is required for functions returning "record"`)
}

// spread returns the columns of a function in FROM: those of its result, or the fields if that is one record.
func (b *binder) spread(columns, defined []column, location int32) ([]column, error) {
	if len(columns) != 1 || columns[0].value.Type.OID != types.OIDRecord {
		if defined != nil {
			return nil, errorAt(location, pgerror.SyntaxError, `a column definition list is only allowed for functions returning "record"`)
		}
		return columns, nil
	}
	record := columns[0].value
	fields := b.fieldsOf(record)
	switch {
	case defined == nil && fields == nil:
		return nil, errNeedsDefinitions(location)
	case defined == nil:
		for _, f := range fields {
			defined = append(defined, column{name: f.Name, value: null(f.Type)})
		}
	default:
		var err error
		if record, err = b.builtin("record_of_width", record, integer(len(defined))); err != nil {
			return nil, err
		}
	}
	for i, c := range defined {
		var err error
		if defined[i].value, err = b.fieldValue(record, i, c.value.Type); err != nil {
			return nil, err
		}
	}
	return defined, nil
}
