package pgcatalog

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

func takes(args ...types.Type) []types.Type { return args }

func define(name string, args []types.Type, result types.Type, f func(*Inspector, []value) value) *function.Func {
	return function.Define(name, args, result, func(env function.Env, args []value) (_ value, err error) {
		defer pgerror.Recover(&err)
		return f(inspectorOf(env.Style().Names), args), nil
	})
}

// defineSet takes the results as tables.txt has columns.
func defineSet(name string, args []types.Type, results string, f func(*Inspector, []value) grid) {
	columns := mapped(strings.Fields(results), func(word string) function.Column {
		c := parseColumn(word)
		return function.Column{Name: c.Name, Type: c.Type}
	})
	function.DefineSet(name, args, columns, func(env function.Env, args []value) (_ []value, err error) {
		defer pgerror.Recover(&err)
		return slices.Concat(f(inspectorOf(env.Style().Names), args)...), nil
	})
}

// defineOn defines a function of an OID, which is NULL if find gives nothing for that.
func defineOn[T any](name string, args []types.Type, result types.Type, find func(*Inspector, catalog.OID) *T, f func(*Inspector, *T, []value) value) {
	define(name, args, result, func(x *Inspector, args []value) value {
		if found := find(x, oidOf(args[0])); found != nil {
			return f(x, found, args[1:])
		}
		return null
	})
}

func findAs[T any, P interface {
	*T
	catalog.Object
}](x *Inspector, oid catalog.OID) *T {
	found, _ := x.object(oid).(P)
	return found
}

func findProc(_ *Inspector, oid catalog.OID) *proc { return procs().find(oid) }

// flag returns an optional last argument.
func flag(args []value) bool { return len(args) > 0 && args[len(args)-1].Word != 0 }

var oidOnly, oidAndFlag = takes(types.Oid), takes(types.Oid, types.Bool)

func init() {
	defineDefinitions()
	defineNames()
	defineComments()
	defineSizes()
	defineLocks()
	defineAbsentFeatures()
	defineSet("pg_get_keywords", nil, "word:text catcode:char barelabel:bool catdesc:text baredesc:text", keywords)
	defineSet("pg_options_to_table", takes(arrayType(types.Text)), "option_name:text option_value:text", func(_ *Inspector, args []value) (g grid) {
		for _, option := range elements(types.Text, args[0]) {
			name, setting, ok := strings.Cut(option.Bytes, "=")
			g.add(text(name), pick(ok, text(setting), null))
		}
		return g
	})
}

func defineDefinitions() {
	for _, args := range [][]types.Type{oidOnly, oidAndFlag} {
		define("pg_get_expr", slices.Concat(takes(types.NodeTree), args), types.Text, func(x *Inspector, args []value) value {
			return x.treeDefinition(args[0].Bytes, oidOf(args[1]), flag(args[2:]))
		})
		defineOn("pg_get_constraintdef", args, types.Text, findAs[catalog.Constraint], func(x *Inspector, c *catalog.Constraint, args []value) value {
			return text(x.constraintDefinition(c, flag(args)))
		})
		define("pg_get_viewdef", args, types.Text, func(x *Inspector, args []value) value {
			return x.viewDefinition(x.relation(oidOf(args[0])), flag(args[1:]))
		})
		define("pg_get_viewdef", slices.Concat(takes(types.Text), args[1:]), types.Text, func(x *Inspector, args []value) value {
			return x.viewDefinition(x.findClass(args[0].Bytes).table, flag(args[1:]))
		})
		defineOn("pg_get_ruledef", args, types.Text, (*Inspector).relation, func(x *Inspector, r *catalog.Relation, args []value) value {
			query := x.viewDefinition(r, flag(args))
			name := pick(flag(args), x.shortName(&r.Header), x.snapshot().QualifiedName(&r.Header))
			return pick(query.Null, null, text("CREATE RULE \"_RETURN\" AS\n    ON SELECT TO "+name+" DO INSTEAD "+query.Bytes))
		})
	}
	define("pg_get_viewdef", takes(types.Oid, types.Int4), types.Text, func(x *Inspector, args []value) value {
		return x.viewDefinition(x.relation(oidOf(args[0])), true)
	})
	for _, args := range [][]types.Type{oidOnly, takes(types.Oid, types.Int4, types.Bool)} {
		defineOn("pg_get_indexdef", args, types.Text, findAs[catalog.Index], func(x *Inspector, index *catalog.Index, args []value) value {
			if len(args) > 0 && args[0].Word != 0 {
				return text(x.indexColumn(index, int(args[0].Word)-1, flag(args)))
			}
			return text(x.indexDefinition(index, flag(args)))
		})
	}
	for _, name := range []string{"pg_get_function_arguments", "pg_get_function_identity_arguments"} {
		defineOn(name, oidOnly, types.Text, findProc, func(x *Inspector, p *proc, _ []value) value { return text(x.arguments(p)) })
	}
	defineOn("pg_get_function_result", oidOnly, types.Text, findProc, func(x *Inspector, p *proc, _ []value) value { return text(x.result(p)) })
	defineOn("pg_get_functiondef", oidOnly, types.Text, findProc, func(x *Inspector, p *proc, _ []value) value { return text(x.functionDefinition(p)) })
	define("pg_get_serial_sequence", takes(types.Text, types.Text), types.Text, func(x *Inspector, args []value) value {
		c := x.findClass(args[0].Bytes)
		x.hasColumn(c, args[1], true)
		if column := c.table.ColumnNamed(args[1].Bytes); column != nil {
			if sequence := x.snapshot().OwnedSequence(c.OID, column.ID); sequence != nil {
				return text(x.snapshot().QualifiedName(&sequence.Header))
			}
		}
		return null
	})
}

func defineNames() {
	define("format_type", takes(types.Oid, types.Int4), types.Text, formatType).Strict = false
	define("oidvectortypes", takes(types.OidVector), types.Text, func(x *Inspector, args []value) value {
		names := mapped(elements(types.Oid, args[0]), func(oid value) string { return formatType(x, []value{oid, null}).Bytes })
		return text(strings.Join(names, ", "))
	})
	define("pg_get_userbyid", oidOnly, types.Name, func(x *Inspector, args []value) value { return text(x.roleName(oidOf(args[0]))) })
	for _, t := range filtered(types.All(), types.Type.IsReg) {
		define("to_"+t.Name(), takes(types.Text), t, func(x *Inspector, args []value) value {
			oid, err := x.Find(t, args[0].Bytes)
			if err != nil && slices.Contains(notFound, pgerror.From(err).Code) {
				return null
			}
			return number(must(oid, err))
		})
	}
	defineOn("pg_table_is_visible", oidOnly, types.Bool, (*Inspector).class, func(x *Inspector, c *class, _ []value) value {
		return boolean(x.visible(c.Header))
	})
	define("pg_type_is_visible", oidOnly, types.Bool, func(x *Inspector, args []value) value {
		t, ok := x.dataType(oidOf(args[0]))
		return pick(ok, boolean(t.relation == nil || x.visible(t.relation.Header)), null)
	})
	defineOn("pg_function_is_visible", oidOnly, types.Bool, findProc, func(_ *Inspector, p *proc, _ []value) value {
		return boolean(p.schema == catalog.SystemOID)
	})
	for name, reg := range map[string]types.OID{"pg_operator_is_visible": types.OIDRegoper, "pg_collation_is_visible": types.OIDRegcollation} {
		define(name, oidOnly, types.Bool, func(x *Inspector, args []value) value {
			_, ok := x.Name(types.Of(reg), oidOf(args[0]))
			return pick(ok, boolean(true), null)
		})
	}
	define("pg_opclass_is_visible", oidOnly, types.Bool, func(_ *Inspector, args []value) value {
		return pick(slices.ContainsFunc(operatorClasses(), func(c operatorClass) bool { return c.oid == oidOf(args[0]) }), boolean(true), null)
	})
	define("pg_my_temp_schema", nil, types.Oid, func(x *Inspector, _ []value) value {
		if schema := x.statement().SchemaNamed(catalog.TempAlias); schema != nil {
			return number(schema.OID)
		}
		return number(0)
	})
	define("pg_is_other_temp_schema", oidOnly, types.Bool, func(x *Inspector, args []value) value {
		schema := findAs[catalog.Schema](x, oidOf(args[0]))
		return boolean(schema != nil && x.isOthers(schema))
	})
	defineEncodings()
}

var notFound = []pgerror.Code{
	pgerror.UndefinedTable, pgerror.UndefinedObject, pgerror.UndefinedFunction, pgerror.AmbiguousFunction, pgerror.InvalidSchemaName,
}

func (x *Inspector) isOthers(schema *catalog.Schema) bool {
	return schema.Temporary && schema.Name != x.statement().Temp
}

func formatType(x *Inspector, args []value) value {
	t := types.Type{OID: types.OID(args[0].Word), Mod: pick(args[1].Null, -1, int32(args[1].Word))}
	switch {
	case args[0].Null:
		return null
	case t.OID == 0:
		return text("-")
	case types.Known(t.OID) && !args[1].Null:
		return text(t.SQL())
	case types.Known(t.OID):
		return text(t.String())
	}
	name, ok := x.typeName(catalog.OID(t.OID))
	return text(pick(ok, name, "???"))
}

// encodings has the first of PostgreSQL's, by number.
var encodings = strings.Fields("SQL_ASCII EUC_JP EUC_CN EUC_KR EUC_TW EUC_JIS_2004 UTF8 MULE_INTERNAL LATIN1")

func defineEncodings() {
	define("pg_encoding_to_char", takes(types.Int4), types.Name, func(_ *Inspector, args []value) value {
		if n := args[0].Word; n >= 0 && n < int64(len(encodings)) {
			return text(encodings[n])
		}
		return text("")
	})
	define("pg_char_to_encoding", takes(types.Name), types.Int4, func(_ *Inspector, args []value) value {
		return number(slices.Index(encodings, strings.ToUpper(strings.ReplaceAll(args[0].Bytes, "-", ""))))
	})
	define("getdatabaseencoding", nil, types.Name, func(*Inspector, []value) value { return text("UTF8") })
}

// catalogOf names the catalog in which an object has its row.
func catalogOf(object catalog.Object) string {
	switch object.(type) {
	case *catalog.Database:
		return "pg_database"
	case *catalog.Role:
		return "pg_authid"
	case *catalog.Schema:
		return "pg_namespace"
	case *catalog.Constraint:
		return "pg_constraint"
	}
	return "pg_class"
}

func defineComments() {
	comment := func(shared bool) func(*Inspector, []value) value {
		return func(x *Inspector, args []value) value {
			object := x.object(oidOf(args[0]))
			in := catalogOf(object)
			if object == nil || len(args) > 1 && args[1].Bytes != in || shared != (in == "pg_database" || in == "pg_authid") {
				return null
			}
			return textOrNull(object.Head().Comment)
		}
	}
	define("obj_description", oidOnly, types.Text, comment(false))
	define("obj_description", takes(types.Oid, types.Name), types.Text, comment(false))
	define("shobj_description", takes(types.Oid, types.Name), types.Text, comment(true))
	defineOn("col_description", takes(types.Oid, types.Int4), types.Text, (*Inspector).relation, func(_ *Inspector, r *catalog.Relation, args []value) value {
		if i := slices.IndexFunc(r.Columns, func(c *catalog.Column) bool { return int64(c.ID) == args[0].Word }); i >= 0 {
			return textOrNull(r.Columns[i].Comment)
		}
		return null
	})
}

func defineSizes() {
	size := func(name string, measure func(*Inspector, *class) int64) {
		defineOn(name, takes(types.Regclass), types.Int8, (*Inspector).class, func(x *Inspector, c *class, _ []value) value { return number(measure(x, c)) })
	}
	size("pg_relation_size", (*Inspector).bytesOf)
	size("pg_table_size", (*Inspector).bytesOf)
	size("pg_indexes_size", (*Inspector).indexBytes)
	size("pg_total_relation_size", func(x *Inspector, c *class) int64 { return x.bytesOf(c) + x.indexBytes(c) })
	defineOn("pg_relation_size", takes(types.Regclass, types.Text), types.Int8, (*Inspector).class, func(x *Inspector, c *class, args []value) value {
		if !slices.Contains([]string{"main", "fsm", "vm", "init"}, args[0].Bytes) {
			fail(pgerror.InvalidParameterValue, "invalid fork name")
		}
		return number(pick(args[0].Bytes == "main", x.bytesOf(c), 0))
	})
	defineOn("pg_stat_get_live_tuples", oidOnly, types.Int8, (*Inspector).class, func(x *Inspector, c *class, _ []value) value {
		return number(int64(max(x.rowsOf(c), 0)))
	})
	defineOn("pg_database_size", oidOnly, types.Int8, findAs[catalog.Database], func(x *Inspector, d *catalog.Database, _ []value) value {
		return number(x.databaseBytes(d))
	})
	define("pg_database_size", takes(types.Name), types.Int8, func(x *Inspector, args []value) value {
		return number(x.databaseBytes(x.findDatabase(args[0].Bytes)))
	})
}

// defineAbsentFeatures defines what clients call on the rows of empty catalogs. Each gives
// PostgreSQL's answer for an OID that is not of such an object.
func defineAbsentFeatures() {
	always := func(v value) func(*Inspector, []value) value { return func(*Inspector, []value) value { return v } }
	for name := range strings.FieldsSeq(`pg_get_triggerdef pg_get_partkeydef pg_get_partition_constraintdef pg_get_statisticsobjdef
		pg_get_statisticsobjdef_columns pg_get_function_sqlbody`) {
		define(name, oidOnly, types.Text, always(null))
	}
	define("pg_get_triggerdef", oidAndFlag, types.Text, always(null))
	for _, kind := range strings.Fields("conversion opfamily statistics_obj ts_config ts_dict ts_parser ts_template") {
		define("pg_"+kind+"_is_visible", oidOnly, types.Bool, always(null))
	}
	define("pg_partition_root", takes(types.Regclass), types.Regclass, always(null))
	define("pg_relation_is_publishable", takes(types.Regclass), types.Bool, always(boolean(false)))
	define("pg_is_in_recovery", nil, types.Bool, always(boolean(false)))
	define("pg_tablespace_location", oidOnly, types.Text, always(text("")))
	none := func(*Inspector, []value) grid { return nil }
	defineSet("pg_partition_ancestors", takes(types.Regclass), "relid:regclass", none)
	defineSet("pg_partition_tree", takes(types.Regclass), "relid:regclass parentrelid:regclass isleaf:bool level:int4", none)
	defineSet("pg_available_extensions", nil, "name:name default_version:text comment:text", none)
}

//go:embed keywords.txt
var keywordList string

func keywords(*Inspector, []value) (g grid) {
	categories := map[string]string{
		"U": "unreserved", "C": "unreserved (cannot be function or type name)", "T": "reserved (can be function or type name)", "R": "reserved",
	}
	for _, entry := range entries(keywordList) {
		bare := entry[1] == "t"
		for _, word := range entry[2:] {
			g.add(text(word), text(entry[0]), boolean(bare), text(categories[entry[0]]), text(pick(bare, "can be bare label", "requires AS")))
		}
	}
	slices.SortFunc(g, func(a, b []value) int { return strings.Compare(a[0].Bytes, b[0].Bytes) })
	return g
}

func (x *Inspector) functionDefinition(p *proc) string {
	if p.Kind == function.Aggregate {
		fail(pgerror.WrongObjectType, `"%s" is an aggregate function`, p.name)
	}
	return "CREATE OR REPLACE FUNCTION " + x.snapshot().Schema(p.schema).Name + "." + lexical.QuoteIdent(p.name) + "(" + x.arguments(p) + ")\n" +
		" RETURNS " + x.result(p) + "\n LANGUAGE internal\n " + []string{"IMMUTABLE", "STABLE", "VOLATILE"}[p.Volatility] +
		pick(p.Strict, " STRICT", "") + "\nAS $function$" + p.name + "$function$\n"
}
