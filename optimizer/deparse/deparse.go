// Package deparse prints stored SQL as PostgreSQL's pg_get_expr and pg_get_viewdef do, which clients
// read and pg_dump restores. Text and the binder's notes on it come in. Text goes out in which stars are
// expanded, columns qualified, casts written out, and relations named as they are now.
//
// Read deparse.go for the layout, then expr.go and query.go.
package deparse

import (
	"bytes"
	"context"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/sql/parser"
	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// Options says how to print.
type Options struct {
	Binder binder.Options
	// Pretty leaves out the parentheses that are not needed.
	Pretty bool
	// RelationName returns a relation's name as SQL, with its schema if the search path does not find it.
	RelationName func(*catalog.Header) string
}

// Expressions prints a list of expressions on a table, which may be nil. Unless its
// OID is 0, to is the type that they are assigned to, which a bare literal then has.
func Expressions(ctx context.Context, sql string, table *catalog.Relation, to types.Type, opts Options) (_ string, err error) {
	defer pgerror.Recover(&err)
	stmts, err := parser.ParseFull("SELECT " + sql)
	if err != nil {
		return "", err
	}
	p := &printer{Options: opts}
	for i, item := range stmts[0].Node.GetSelectStmt().TargetList {
		node := item.GetResTarget().Val
		if p.notes, err = binder.AnnotateRow(ctx, node, table, to, opts.Binder); err != nil {
			return "", err
		}
		p.separate(i)
		p.bare(node)
	}
	return string(p.out), nil
}

// View prints the query of a view or a materialized view.
func View(ctx context.Context, view *catalog.Table, opts Options) (_ string, err error) {
	defer pgerror.Recover(&err)
	stmts, err := parser.ParseFull(view.Relation.Query.SQL)
	if err != nil {
		return "", err
	}
	p := &printer{Options: opts, aliases: map[*binder.Source]string{}}
	if p.notes, err = binder.AnnotateView(ctx, stmts[0].Node, view, opts.Binder); err != nil {
		// Its files may be gone, and a dump must still have it.
		return " " + view.Relation.Query.SQL + ";", context.Cause(ctx)
	}
	var names []string
	for _, c := range view.Relation.Columns {
		names = append(names, c.Name)
	}
	p.query(stmts[0].Node.GetSelectStmt(), labels{names: names, visible: true})
	return string(p.out) + ";", nil
}

type node = *pg_query.Node

// printer panics with a pgerror on what it cannot print.
type printer struct {
	Options
	notes  *binder.Notes
	out    []byte
	indent int
	// aliases holds the name under which each item of FROM is printed. It is nil outside a query.
	aliases map[*binder.Source]string
	// taken lists the names in use in this query and in those around it.
	taken []string
}

// step is by how much a query is indented within another.
const step = 8

func (p *printer) write(parts ...string) {
	for _, s := range parts {
		p.out = append(p.out, s...)
	}
}

func (p *printer) writeIf(condition bool, s string) {
	if condition {
		p.write(s)
	}
}

func (p *printer) separate(i int) { p.writeIf(i > 0, ", ") }

// line starts a line, shifted from the present indentation.
func (p *printer) line(shift int, s string) {
	p.out = append(bytes.TrimRight(p.out, " "), '\n')
	p.write(strings.Repeat(" ", max(p.indent+shift, 0)), s)
}

// enclose prints something, in parentheses if asked.
func (p *printer) enclose(parentheses bool, inner func()) {
	p.writeIf(parentheses, "(")
	inner()
	p.writeIf(parentheses, ")")
}

func (p *printer) list(nodes []node, each func(node)) {
	for i, n := range nodes {
		p.separate(i)
		each(n)
	}
}

func (p *printer) nameList(names []string) {
	p.write("(")
	for i, name := range names {
		p.separate(i)
		p.write(lexical.QuoteIdent(name))
	}
	p.write(")")
}

func stringsOf(nodes []node) []string {
	parts := make([]string, len(nodes))
	for i, n := range nodes {
		parts[i] = n.GetString_().GetSval()
	}
	return parts
}

func lastName(nodes []node) string { return nodes[len(nodes)-1].GetString_().GetSval() }

// builtinName returns the name of a function or a collation as SQL.
func builtinName(nodes []node) string {
	parts := stringsOf(nodes)
	name := lexical.QuoteIdent(parts[len(parts)-1])
	if len(parts) > 1 && parts[len(parts)-2] != catalog.System {
		return lexical.QuoteIdent(parts[len(parts)-2]) + "." + name
	}
	return name
}

// words returns the keywords that the name of one of the parser's constants stands for.
func words(name, prefix string) string {
	return strings.ReplaceAll(strings.TrimPrefix(name, prefix), "_", " ")
}

func unsupported(n node) { panic(pgerror.Unsupported("printing %T", n.GetNode())) }
