package pgcatalog

import (
	"fmt"
	"strconv"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/parser"
	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// This file writes objects as SQL. "Pretty" is PostgreSQL's flag: no parentheses or schemas that are not needed.

// nodeTree returns a pg_node_tree: the OID of the type that the SQL is assigned to, a space and the SQL.
func nodeTree(sql string, to types.Type) value {
	return pick(sql == "", null, text(strconv.Itoa(int(to.OID))+" "+sql))
}

// treeDefinition is pg_get_expr.
func (x *Inspector) treeDefinition(tree string, table catalog.OID, pretty bool) value {
	prefix, sql, _ := strings.Cut(tree, " ")
	oid, err := strconv.ParseUint(prefix, 10, 32)
	if err != nil {
		fail(pgerror.InvalidParameterValue, "input is a query rather than an expression")
	}
	r := x.relation(table)
	if r == nil && table != 0 {
		return null
	}
	return text(x.expression(sql, r, types.Of(types.OID(oid)), pretty))
}

func (x *Inspector) expression(sql string, table *catalog.Relation, to types.Type, pretty bool) string {
	return must(x.host.PrintExpressions(sql, table, to, pretty))
}

func (x *Inspector) viewDefinition(r *catalog.Relation, pretty bool) value {
	if r == nil || r.Query == nil {
		return null
	}
	return text(must(x.host.PrintView(r, pretty)))
}

// calledName returns the name that an index gives to an expression's column, and whether that has the form of a call.
func calledName(sql string) (name string, isCall bool) {
	node := must(parser.Parse("SELECT " + sql))[0].Node.GetSelectStmt().TargetList[0].GetResTarget().Val
	isCall = node.GetTypeCast() == nil
	for node.GetTypeCast() != nil {
		node = node.GetTypeCast().Arg
	}
	last := func(parts []*pg_query.Node) string { return parts[len(parts)-1].GetString_().GetSval() }
	switch n := node.Node.(type) {
	case *pg_query.Node_FuncCall:
		return last(n.FuncCall.Funcname), isCall
	case *pg_query.Node_CoalesceExpr:
		return "coalesce", isCall
	case *pg_query.Node_MinMaxExpr:
		return pick(n.MinMaxExpr.Op == pg_query.MinMaxOp_IS_GREATEST, "greatest", "least"), isCall
	case *pg_query.Node_ColumnRef:
		return last(n.ColumnRef.Fields), false
	}
	return "expr", false
}

func columnList(r *catalog.Relation, ids []catalog.ColumnID) string {
	return "(" + strings.Join(mapped(r.ColumnNames(ids), lexical.QuoteIdent), ", ") + ")"
}

// indexColumn returns column i of an index, from 0, or nothing if there is none.
func (x *Inspector) indexColumn(index *catalog.Index, i int, pretty bool) string {
	switch keys := len(index.Keys); {
	case i < 0 || i >= keys+len(index.Include):
		return ""
	case i >= keys:
		return lexical.QuoteIdent(index.Table.Column(index.Include[i-keys]).Name)
	case index.Keys[i].Column != 0:
		return lexical.QuoteIdent(index.Table.Column(index.Keys[i].Column).Name)
	}
	sql := x.expression(index.Keys[i].Expression, index.Table, types.Type{}, pretty)
	_, isCall := calledName(index.Keys[i].Expression)
	return pick(isCall, sql, "("+sql+")")
}

func (x *Inspector) indexDefinition(index *catalog.Index, pretty bool) string {
	keys := make([]string, len(index.Keys))
	for i, key := range index.Keys {
		keys[i] = x.indexColumn(index, i, pretty)
		if operatorClassOf(key) != operatorClassOf(catalog.IndexKey{Type: key.Type}) {
			keys[i] += " " + lexical.QuoteIdent(key.Class)
		}
		keys[i] += pick(key.Descending, " DESC", "")
		if key.NullsFirst != key.Descending {
			keys[i] += pick(key.NullsFirst, " NULLS FIRST", " NULLS LAST")
		}
	}
	table := x.snapshot().QualifiedName(&index.Table.Header)
	if pretty {
		table = x.shortName(&index.Table.Header)
	}
	sql := fmt.Sprintf("CREATE %sINDEX %s ON %s USING %s (%s)",
		pick(index.Unique, "UNIQUE ", ""), lexical.QuoteIdent(index.Name), table, index.Method, strings.Join(keys, ", "))
	sql += included(index) + pick(index.NullsNotDistinct, " NULLS NOT DISTINCT", "")
	if len(index.Options) > 0 {
		sql += " WITH (" + strings.Join(mapped(index.Options, quoteOption), ", ") + ")"
	}
	if index.Where != "" {
		sql += " WHERE " + x.expression(index.Where, index.Table, types.Bool, pretty)
	}
	return sql
}

func included(index *catalog.Index) string {
	return pick(len(index.Include) == 0, "", " INCLUDE "+columnList(index.Table, index.Include))
}

func quoteOption(option string) string {
	name, setting, _ := strings.Cut(option, "=")
	if lexical.QuoteIdent(setting) != setting {
		setting = "'" + strings.ReplaceAll(setting, "'", "''") + "'"
	}
	return lexical.QuoteIdent(name) + "=" + setting
}

var actionNames = map[catalog.Action]string{
	catalog.NoAction: "NO ACTION", catalog.Restrict: "RESTRICT", catalog.Cascade: "CASCADE",
	catalog.SetNull: "SET NULL", catalog.SetDefault: "SET DEFAULT",
}

var constraintNames = map[catalog.ConstraintKind]string{
	catalog.Check: "CHECK", catalog.PrimaryKey: "PRIMARY KEY", catalog.Unique: "UNIQUE", catalog.ForeignKey: "FOREIGN KEY",
}

func (x *Inspector) constraintDefinition(c *catalog.Constraint, pretty bool) string {
	sql := constraintNames[c.Kind] + " "
	switch c.Kind {
	case catalog.Check:
		sql += "(" + x.expression(c.Check, c.Table, types.Bool, pretty) + ")"
	case catalog.ForeignKey:
		ref, target := c.References, x.relation(c.References.Table)
		sql += columnList(c.Table, c.Columns) + " REFERENCES " + x.shortName(&target.Header) + columnList(target, ref.Columns) +
			pick(ref.MatchFull, " MATCH FULL", "") +
			pick(ref.OnUpdate == catalog.NoAction, "", " ON UPDATE "+actionNames[ref.OnUpdate]) +
			pick(ref.OnDelete == catalog.NoAction, "", " ON DELETE "+actionNames[ref.OnDelete]) +
			pick(len(ref.SetColumns) == 0, "", " "+columnList(c.Table, ref.SetColumns))
	default:
		index := c.Table.Index(c.Index)
		sql += pick(index.NullsNotDistinct, "NULLS NOT DISTINCT ", "") + columnList(c.Table, c.Columns) + included(index)
	}
	return sql + pick(c.Deferrable, " DEFERRABLE", "") + pick(c.InitiallyDeferred, " INITIALLY DEFERRED", "") + pick(c.NotValid, " NOT VALID", "")
}
