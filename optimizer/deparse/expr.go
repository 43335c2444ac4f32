package deparse

import (
	"fmt"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/sql/parser/lexical"
)

func (p *printer) expr(n node) {
	switch e := n.Node.(type) {
	case *pg_query.Node_ColumnRef:
		p.columnRef(e.ColumnRef)
	case *pg_query.Node_AConst:
		p.literal(n, p.notes.Types[n])
	case *pg_query.Node_TypeCast:
		p.typeCast(e.TypeCast)
	case *pg_query.Node_AExpr:
		p.operatorExpr(e.AExpr)
	case *pg_query.Node_BoolExpr:
		p.connective(e.BoolExpr, p.formOf(n))
	case *pg_query.Node_FuncCall:
		p.funcCall(e.FuncCall)
	case *pg_query.Node_SubLink:
		p.sublink(e.SubLink)
	case *pg_query.Node_NullTest:
		p.postfix(e.NullTest.Arg, words(e.NullTest.Nulltesttype.String(), ""))
	case *pg_query.Node_BooleanTest:
		p.postfix(e.BooleanTest.Arg, words(e.BooleanTest.Booltesttype.String(), ""))
	case *pg_query.Node_CollateClause:
		p.postfix(e.CollateClause.Arg, "COLLATE "+builtinName(e.CollateClause.Collname))
	case *pg_query.Node_CaseExpr:
		p.caseExpr(n)
	case *pg_query.Node_CoalesceExpr:
		p.call("COALESCE", e.CoalesceExpr.Args)
	case *pg_query.Node_MinMaxExpr:
		p.call(words(e.MinMaxExpr.Op.String(), "IS_"), e.MinMaxExpr.Args)
	case *pg_query.Node_GroupingFunc:
		p.call("GROUPING", e.GroupingFunc.Args)
	case *pg_query.Node_RowExpr:
		p.call("ROW", e.RowExpr.Args)
	case *pg_query.Node_AArrayExpr:
		p.array(e.AArrayExpr)
	case *pg_query.Node_AIndirection:
		p.indirection(e.AIndirection)
	case *pg_query.Node_NamedArgExpr:
		p.write(lexical.QuoteIdent(e.NamedArgExpr.Name), " => ")
		p.argument(e.NamedArgExpr.Arg)
	case *pg_query.Node_SqlvalueFunction:
		name, precise := strings.CutSuffix(strings.TrimPrefix(e.SqlvalueFunction.Op.String(), "SVFOP_"), "_N")
		p.write(name)
		p.writeIf(precise, fmt.Sprintf("(%d)", e.SqlvalueFunction.Typmod))
	default:
		unsupported(n)
	}
}

func (p *printer) columnRef(ref *pg_query.ColumnRef) {
	reads := p.notes.Reads[ref.Location]
	for i, read := range reads {
		p.separate(i)
		p.column(read)
	}
	// A name that was never bound is that of an option, as in read_csv(..., header = true).
	p.writeIf(reads == nil, builtinName(ref.Fields))
}

func (p *printer) column(read binder.Read) {
	if alias := p.aliases[read.Source]; alias != "" {
		p.write(lexical.QuoteIdent(alias), ".")
	}
	if name := p.columnName(read); name != "" {
		p.write(lexical.QuoteIdent(name))
	} else {
		p.write("*")
	}
}

func (p *printer) connective(e *pg_query.BoolExpr, f form) {
	p.composite(func() {
		p.writeIf(f == not, "NOT ")
		for i, arg := range e.Args {
			p.writeIf(i > 0, " "+string(f)+" ")
			p.operand(arg, f, i == 0)
		}
	})
}

func (p *printer) postfix(arg node, suffix string) {
	p.composite(func() {
		p.operand(arg, test, true)
		p.write(" ", suffix)
	})
}

func (p *printer) call(name string, args []node) {
	p.write(name, "(")
	p.list(args, p.argument)
	p.write(")")
}

func (p *printer) array(a *pg_query.A_ArrayExpr) {
	p.write("ARRAY[")
	p.list(a.Elements, p.argument)
	p.write("]")
}

func (p *printer) caseExpr(n node) {
	const shift = 4
	c := n.GetCaseExpr()
	p.line(0, "CASE")
	if p.indent += shift; c.Arg != nil {
		p.write(" ")
		p.argument(c.Arg)
	}
	for _, when := range c.Args {
		p.line(0, "WHEN ")
		p.bare(when.GetCaseWhen().Expr)
		p.write(" THEN ")
		p.argument(when.GetCaseWhen().Result)
	}
	if p.line(0, "ELSE "); c.Defresult != nil {
		p.argument(c.Defresult)
	} else {
		t := p.notes.Types[n]
		t.Mod = -1
		p.write("NULL::", t.SQL())
	}
	p.indent -= shift
	p.line(0, "END")
}

func (p *printer) indirection(e *pg_query.A_Indirection) {
	p.enclose(e.Arg.GetColumnRef() == nil || e.Indirection[0].GetAIndices() == nil, func() { p.bare(e.Arg) })
	for _, step := range e.Indirection {
		switch index := step.GetAIndices(); {
		case index != nil:
			p.write("[")
			if index.Lidx != nil {
				p.bare(index.Lidx)
			}
			if p.writeIf(index.IsSlice, ":"); index.Uidx != nil {
				p.bare(index.Uidx)
			}
			p.write("]")
		case step.GetAStar() != nil:
			p.write(".*")
		default:
			p.write(".", lexical.QuoteIdent(step.GetString_().GetSval()))
		}
	}
}

func (p *printer) sublink(link *pg_query.SubLink) {
	query := func() { p.query(link.Subselect.GetSelectStmt(), labels{}) }
	switch link.SubLinkType {
	case pg_query.SubLinkType_EXPR_SUBLINK, pg_query.SubLinkType_ARRAY_SUBLINK:
		p.writeIf(link.SubLinkType == pg_query.SubLinkType_ARRAY_SUBLINK, "ARRAY")
		p.enclose(true, query)
		return
	case pg_query.SubLinkType_EXISTS_SUBLINK:
		p.write("(EXISTS ")
	default:
		op := "="
		if len(link.OperName) > 0 {
			op = lastName(link.OperName)
		}
		if p.write("("); link.Testexpr.GetRowExpr() != nil {
			p.call("", link.Testexpr.GetRowExpr().Args)
		} else {
			p.side(link.Testexpr, op, form(op), true)
		}
		comparison := op + " " + strings.TrimSuffix(link.SubLinkType.String(), "_SUBLINK")
		if comparison == "= ANY" {
			comparison = "IN"
		}
		p.write(" ", comparison, " ")
	}
	p.enclose(true, query)
	p.write(")")
}

// keywordCalls has the functions that SQL writes with keywords, by name and number of arguments. A digit is an argument.
var keywordCalls = map[string]string{
	"substring/2": "SUBSTRING(0 FROM 1)", "substring/3": "SUBSTRING(0 FROM 1 FOR 2)",
	"overlay/3": "OVERLAY(0 PLACING 1 FROM 2)", "overlay/4": "OVERLAY(0 PLACING 1 FROM 2 FOR 3)",
	"btrim/1": "TRIM(BOTH FROM 0)", "ltrim/1": "TRIM(LEADING FROM 0)", "rtrim/1": "TRIM(TRAILING FROM 0)",
	"btrim/2": "TRIM(BOTH 1 FROM 0)", "ltrim/2": "TRIM(LEADING 1 FROM 0)", "rtrim/2": "TRIM(TRAILING 1 FROM 0)",
	"position/2": "POSITION((1) IN (0))", "timezone/2": "(1 AT TIME ZONE 0)", "overlaps/4": "((0, 1) OVERLAPS (2, 3))",
}

// keywordCall reports false if the call is to be written in the ordinary way.
func (p *printer) keywordCall(call *pg_query.FuncCall) bool {
	name := lastName(call.Funcname)
	pattern, ok := keywordCalls[fmt.Sprint(name, "/", len(call.Args))]
	switch {
	case call.Funcformat != pg_query.CoercionForm_COERCE_SQL_SYNTAX:
		return false
	case name == "extract":
		field := call.Args[0].GetAConst().GetSval().GetSval()
		if lexical.QuoteIdent(field) != field {
			field = quote(field)
		}
		p.write("EXTRACT(", field, " FROM ")
		pattern, ok = "1)", true
	case name == "substring" && p.castOf(call.Args[1]).Bytewise():
		return false
	}
	for _, c := range pattern {
		switch {
		case c < '0' || c > '9':
			p.write(string(c))
		case name == "timezone":
			p.operand(call.Args[c-'0'], cast, true)
		default:
			p.argument(call.Args[c-'0'])
		}
	}
	return ok
}

func (p *printer) funcCall(call *pg_query.FuncCall) {
	if p.keywordCall(call) {
		return
	}
	p.write(builtinName(call.Funcname), "(")
	p.writeIf(call.AggDistinct, "DISTINCT ")
	p.writeIf(call.AggStar, "*")
	for i, arg := range call.Args {
		p.separate(i)
		p.writeIf(call.FuncVariadic && i == len(call.Args)-1, "VARIADIC ")
		p.argument(arg)
	}
	if len(call.AggOrder) > 0 {
		p.write(map[bool]string{false: " ORDER BY ", true: ") WITHIN GROUP (ORDER BY "}[call.AggWithinGroup])
		p.sortList(call.AggOrder, p.argument)
	}
	if p.write(")"); call.AggFilter != nil {
		p.write(" FILTER (WHERE ")
		p.bare(call.AggFilter)
		p.write(")")
	}
	if over := call.Over; over != nil && over.Name != "" {
		p.write(" OVER ", lexical.QuoteIdent(over.Name))
	} else if over != nil {
		p.write(" OVER ")
		p.window(over)
	}
}

func (p *printer) sortList(items []node, key func(node)) {
	p.list(items, func(n node) {
		by := n.GetSortBy()
		key(by.Node)
		descending := by.SortbyDir == pg_query.SortByDir_SORTBY_DESC || len(by.UseOp) > 0 && lastName(by.UseOp) == ">"
		p.writeIf(descending, " DESC")
		p.writeIf(descending && by.SortbyNulls == pg_query.SortByNulls_SORTBY_NULLS_LAST, " NULLS LAST")
		p.writeIf(!descending && by.SortbyNulls == pg_query.SortByNulls_SORTBY_NULLS_FIRST, " NULLS FIRST")
	})
}

// frameWords has what each bit of a frame's options stands for, in the order of writing.
var frameWords = []struct {
	bit  int32
	text string
}{
	{0x2, "RANGE "}, {0x4, "ROWS "}, {0x8, "GROUPS "}, {0x10, "BETWEEN "},
	{0x20, "UNBOUNDED PRECEDING"}, {0x200, "CURRENT ROW"}, {0x800, "< PRECEDING"}, {0x2000, "< FOLLOWING"},
	{0x110, " AND UNBOUNDED FOLLOWING"}, {0x410, " AND CURRENT ROW"}, {0x1010, " AND > PRECEDING"}, {0x4010, " AND > FOLLOWING"},
	{0x8000, " EXCLUDE CURRENT ROW"}, {0x10000, " EXCLUDE GROUP"}, {0x20000, " EXCLUDE TIES"},
}

func (p *printer) window(w *pg_query.WindowDef) {
	p.write("(")
	start := len(p.out)
	part := func(s string) {
		p.writeIf(len(p.out) > start, " ")
		p.write(s)
	}
	if w.Refname != "" {
		part(lexical.QuoteIdent(w.Refname))
	}
	if len(w.PartitionClause) > 0 {
		part("PARTITION BY ")
		p.list(w.PartitionClause, p.sortKey)
	}
	if len(w.OrderClause) > 0 {
		part("ORDER BY ")
		p.sortList(w.OrderClause, p.sortKey)
	}
	if hasFrame := w.FrameOptions&1 != 0; hasFrame {
		part("")
		p.frame(w)
	}
	p.write(")")
}

func (p *printer) frame(w *pg_query.WindowDef) {
	for _, word := range frameWords {
		if w.FrameOptions&word.bit != word.bit {
			continue
		}
		for _, c := range word.text {
			switch c {
			case '<':
				p.bare(w.StartOffset)
			case '>':
				p.bare(w.EndOffset)
			default:
				p.write(string(c))
			}
		}
	}
}
