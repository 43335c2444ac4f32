package deparse

import (
	"cmp"
	"fmt"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/sql/parser/lexical"
)

func aliasOf(n node) *pg_query.Alias {
	return cmp.Or(n.GetRangeVar().GetAlias(), n.GetRangeSubselect().GetAlias(), n.GetRangeFunction().GetAlias(), n.GetJoinExpr().GetAlias())
}

// unsampled returns the table of TABLESAMPLE, or else n.
func unsampled(n node) node { return cmp.Or(n.GetRangeTableSample().GetRelation(), n) }

// nameItems gives each item a name that none around it has, since every column is printed with it.
func (p *printer) nameItems(n node) {
	source := p.notes.Items[n]
	if join := n.GetJoinExpr(); join != nil {
		p.nameItems(join.Larg)
		if p.nameItems(join.Rarg); join.Alias == nil {
			return
		}
	}
	stem := cmp.Or(source.Name, "unnamed_subquery")
	if table := p.notes.Tables[unsampled(n).GetRangeVar()]; table != nil && aliasOf(unsampled(n)) == nil {
		stem = table.Name
	}
	name := stem
	for i := 1; slices.Contains(p.taken, name); i++ {
		name = fmt.Sprint(stem, "_", i)
	}
	p.aliases[source], p.taken = name, append(p.taken, name)
}

// keepsOldNames reports whether a table's columns go by what the view called them, through a list of aliases.
func (p *printer) keepsOldNames(source *binder.Source) bool {
	return source.Listed || p.notes.JoinsByName && !slices.Equal(source.Columns, source.Current)
}

// columnName is empty for a whole row.
func (p *printer) columnName(read binder.Read) string {
	if read.Source == nil || read.Position < 0 || p.keepsOldNames(read.Source) {
		return read.Name
	}
	return read.Source.Current[read.Position]
}

// alias prints an item's name, unless that is own, and those of its columns if they are needed.
func (p *printer) alias(source *binder.Source, own string, withColumns bool) {
	withColumns = withColumns || p.keepsOldNames(source)
	p.writeIf(withColumns || p.aliases[source] != own, " "+lexical.QuoteIdent(p.aliases[source]))
	if !withColumns {
		return
	}
	var names []string
	for i, name := range source.Columns {
		if dropped := source.Current[i] == ""; !dropped {
			names = append(names, name)
		}
	}
	p.nameList(names)
}

func (p *printer) fromItem(n node) {
	switch source := p.notes.Items[n]; item := n.Node.(type) {
	case *pg_query.Node_RangeVar:
		p.relation(item.RangeVar, source)
	case *pg_query.Node_RangeTableSample:
		sample := item.RangeTableSample
		p.relation(sample.Relation.GetRangeVar(), source)
		p.write(" TABLESAMPLE ", builtinName(sample.Method), " ")
		p.enclose(true, func() { p.list(sample.Args, p.bare) })
		if sample.Repeatable != nil {
			p.write(" REPEATABLE ")
			p.enclose(true, func() { p.bare(sample.Repeatable) })
		}
	case *pg_query.Node_RangeSubselect:
		p.writeIf(item.RangeSubselect.Lateral, "LATERAL ")
		p.enclose(true, func() { p.query(item.RangeSubselect.Subquery.GetSelectStmt(), labels{visible: true}) })
		p.alias(source, "", false)
	case *pg_query.Node_RangeFunction:
		p.rangeFunction(item.RangeFunction, source)
	case *pg_query.Node_JoinExpr:
		p.join(item.JoinExpr, source)
	default:
		unsupported(n)
	}
}

func (p *printer) relation(v *pg_query.RangeVar, source *binder.Source) {
	if table := p.notes.Tables[v]; table != nil {
		p.write(p.RelationName(&table.Relation.Header))
		p.alias(source, table.Name, false)
	} else {
		p.write(lexical.QuoteIdent(v.Relname))
		p.alias(source, v.Relname, false)
	}
}

func (p *printer) rangeFunction(f *pg_query.RangeFunction, source *binder.Source) {
	p.writeIf(f.Lateral, "LATERAL ")
	p.writeIf(f.IsRowsfrom, "ROWS FROM")
	p.enclose(f.IsRowsfrom, func() { p.list(f.Functions, func(n node) { p.expr(n.GetList().Items[0]) }) })
	p.writeIf(f.Ordinality, " WITH ORDINALITY")
	p.alias(source, "", !source.FromFiles)
}

func (p *printer) join(j *pg_query.JoinExpr, source *binder.Source) {
	p.enclose(!p.Pretty || j.Alias != nil, func() {
		p.fromItem(j.Larg)
		using, kind := p.notes.Using[j], words(j.Jointype.String(), "JOIN_")+" "
		unconditional := len(using) == 0 && j.Quals == nil
		if j.Jointype == pg_query.JoinType_JOIN_INNER {
			kind = map[bool]string{true: "CROSS "}[unconditional]
		}
		p.line(itemShift, " "+kind+"JOIN ")
		p.enclose(p.Pretty && j.Rarg.GetJoinExpr() != nil && aliasOf(j.Rarg) == nil, func() { p.fromItem(j.Rarg) })
		switch {
		case len(using) > 0:
			p.write(" USING ")
			p.nameList(using)
			p.writeIf(j.JoinUsingAlias != nil, " AS "+lexical.QuoteIdent(j.JoinUsingAlias.GetAliasname()))
		case j.Quals != nil:
			p.write(" ON ")
			p.composite(func() { p.bare(j.Quals) })
		case j.Jointype != pg_query.JoinType_JOIN_INNER:
			p.write(" ON TRUE")
		}
	})
	if j.Alias != nil {
		p.alias(source, "", false)
	}
}
