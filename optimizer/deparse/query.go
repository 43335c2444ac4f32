package deparse

import (
	"bytes"
	"strconv"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/types"
)

// labels says what a query's columns are to be called.
type labels struct {
	// names, if not nil, replace the query's own.
	names []string
	// visible says that something reads the names, so that even ?column? is written.
	visible bool
}

// target is a column of a select list: an expression, or a column that a star stands for.
type target struct {
	name string
	node node
	read *binder.Read
}

// The clauses of a query end where its SELECT does, near enough.
const clauseShift, itemShift = -step + 1, -step + 4

func (p *printer) query(stmt *pg_query.SelectStmt, as labels) {
	indent, taken := p.indent, len(p.taken)
	defer func() { p.indent, p.taken = indent, p.taken[:taken] }()
	for _, item := range stmt.FromClause {
		p.nameItems(item)
	}
	p.with(stmt.WithClause)
	var targets []target
	switch {
	case stmt.Larg != nil:
		p.setOperation(stmt, as)
		p.indent = max(p.indent, step)
	case len(stmt.ValuesLists) > 0:
		p.values(stmt, as)
	default:
		targets = p.targetsOf(stmt)
		p.simpleSelect(stmt, targets, as)
	}
	if len(stmt.SortClause) > 0 {
		p.line(clauseShift, " ORDER BY ")
		p.sortList(stmt.SortClause, p.keyPrinter(targets))
	}
	p.clause(-step, " OFFSET ", stmt.LimitOffset)
	switch {
	case stmt.LimitOption == pg_query.LimitOption_LIMIT_OPTION_WITH_TIES:
		p.line(-step, " FETCH FIRST ")
		p.enclose(stmt.LimitCount.GetAConst() == nil, func() { p.bare(stmt.LimitCount) })
		p.write(" ROWS WITH TIES")
	case stmt.LimitCount.GetAConst().GetIsnull():
		p.line(-step, " LIMIT ALL")
	default:
		p.clause(-step, " LIMIT ", stmt.LimitCount)
	}
}

func (p *printer) clause(shift int, keyword string, n node) {
	if n != nil {
		p.line(shift, keyword)
		p.bare(n)
	}
}

func (p *printer) with(with *pg_query.WithClause) {
	if with == nil {
		return
	}
	p.indent += step
	p.write(" WITH ")
	p.writeIf(with.Recursive, "RECURSIVE ")
	p.list(with.Ctes, func(n node) {
		cte := n.GetCommonTableExpr()
		if p.write(lexical.QuoteIdent(cte.Ctename)); len(cte.Aliascolnames) > 0 {
			p.nameList(stringsOf(cte.Aliascolnames))
		}
		p.write(" AS ")
		p.writeIf(cte.Ctematerialized == pg_query.CTEMaterialize_CTEMaterializeAlways, "MATERIALIZED ")
		p.writeIf(cte.Ctematerialized == pg_query.CTEMaterialize_CTEMaterializeNever, "NOT MATERIALIZED ")
		p.write("(")
		p.line(0, "")
		p.query(cte.Ctequery.GetSelectStmt(), labels{visible: true})
		p.line(0, ")")
	})
	p.indent -= step
	p.line(0, "")
}

func hasOwnClauses(stmt *pg_query.SelectStmt) bool {
	return stmt.WithClause != nil || len(stmt.SortClause) > 0 || stmt.LimitCount != nil || stmt.LimitOffset != nil
}

func (p *printer) setOperation(stmt *pg_query.SelectStmt, as labels) {
	branch := func(side *pg_query.SelectStmt, as labels) {
		p.enclose(hasOwnClauses(side), func() { p.query(side, as) })
	}
	nested := func(side *pg_query.SelectStmt, as labels) {
		p.write("(")
		p.indent += step
		p.line(0, "")
		p.query(side, as)
		p.indent -= step
		p.line(0, ")")
	}
	if left := stmt.Larg; left.Larg != nil && !hasOwnClauses(left) && (left.Op != stmt.Op || left.All != stmt.All) {
		nested(left, as)
		p.write(" ")
	} else {
		branch(left, as)
		p.line(0, "")
	}
	p.write(words(stmt.Op.String(), "SETOP_"), " ")
	p.writeIf(stmt.All, "ALL ")
	if as.visible = false; stmt.Rarg.Larg != nil && !hasOwnClauses(stmt.Rarg) {
		nested(stmt.Rarg, as)
	} else {
		p.line(0, "")
		branch(stmt.Rarg, as)
	}
}

func (p *printer) values(stmt *pg_query.SelectStmt, as labels) {
	renamed := false
	for i, name := range as.names {
		renamed = renamed || as.visible && name != "column"+strconv.Itoa(i+1)
	}
	p.indent += step
	p.writeIf(renamed, " SELECT * FROM (")
	p.write(" VALUES ")
	p.list(stmt.ValuesLists, func(row node) {
		p.write("(")
		for i, item := range row.GetList().GetItems() {
			p.writeIf(i > 0, ",")
			p.bare(item)
		}
		p.write(")")
	})
	if renamed {
		p.write(`) "*VALUES*"`)
		p.nameList(as.names)
	}
}

func (p *printer) targetsOf(stmt *pg_query.SelectStmt) (targets []target) {
	for _, item := range stmt.TargetList {
		value, names := item.GetResTarget().Val, p.notes.Labels[item]
		for i, name := range names {
			t := target{name: name, node: value}
			if ref := value.GetColumnRef(); ref != nil {
				t.read = &p.notes.Reads[ref.Location][i]
			} else if path := value.GetAIndirection(); path != nil && path.Indirection[len(path.Indirection)-1].GetAStar() != nil {
				steps := append(path.Indirection[:len(path.Indirection)-1:len(path.Indirection)-1], pg_query.MakeStrNode(name))
				t.node = &pg_query.Node{Node: &pg_query.Node_AIndirection{AIndirection: &pg_query.A_Indirection{Arg: path.Arg, Indirection: steps}}}
			}
			targets = append(targets, t)
		}
	}
	return targets
}

func (p *printer) target(t target) {
	switch {
	case t.read == nil:
		p.bare(t.node)
	case p.columnName(*t.read) == "":
		// A star here would stand for the columns, not for the row.
		p.write(lexical.QuoteIdent(p.aliases[t.read.Source]))
	default:
		p.column(*t.read)
	}
}

// item starts a line for an item of a list, unless it is the first or starts one itself.
func (p *printer) item(i int, printItem func()) {
	p.writeIf(i > 0, ",")
	before := p.out
	p.out = nil
	printItem()
	text := p.out
	p.out = before
	switch {
	case bytes.HasPrefix(text, []byte("\n")):
	case i > 0:
		p.line(itemShift, "")
	default:
		p.write(" ")
	}
	p.out = append(p.out, text...)
}

func (p *printer) selectList(targets []target, as labels) {
	for i, t := range targets {
		p.item(i, func() {
			p.target(t)
			name, own := t.name, ""
			if i < len(as.names) {
				name = as.names[i]
			}
			if t.read != nil {
				own = p.columnName(*t.read)
			} else if !as.visible {
				own = "?column?"
			}
			p.writeIf(name != own, " AS "+lexical.QuoteIdent(name))
		})
	}
}

func (p *printer) simpleSelect(stmt *pg_query.SelectStmt, targets []target, as labels) {
	key := p.keyPrinter(targets)
	p.indent += step
	p.write(" SELECT")
	p.writeIf(len(stmt.DistinctClause) > 0, " DISTINCT")
	if len(stmt.DistinctClause) > 0 && stmt.DistinctClause[0].GetNode() != nil {
		p.write(" ON (")
		p.list(stmt.DistinctClause, key)
		p.write(")")
	}
	p.selectList(targets, as)
	for i, n := range stmt.FromClause {
		if i == 0 {
			p.line(-step+2, " FROM")
		}
		p.item(i, func() { p.fromItem(n) })
	}
	p.clause(clauseShift, " WHERE ", stmt.WhereClause)
	if len(stmt.GroupClause) > 0 {
		p.line(clauseShift, " GROUP BY ")
		p.writeIf(stmt.GroupDistinct, "DISTINCT ")
		p.groupList(stmt.GroupClause, key, false)
	}
	p.clause(-step, " HAVING ", stmt.HavingClause)
	if len(stmt.WindowClause) > 0 {
		p.line(clauseShift, " WINDOW ")
		p.list(stmt.WindowClause, func(n node) {
			p.write(lexical.QuoteIdent(n.GetWindowDef().Name), " AS ")
			p.window(n.GetWindowDef())
		})
	}
}

func (p *printer) groupList(items []node, key func(node), inSets bool) {
	p.list(items, func(n node) {
		switch set, row := n.GetGroupingSet(), n.GetRowExpr(); {
		case set != nil:
			isSets := set.Kind == pg_query.GroupingSetKind_GROUPING_SET_SETS
			p.writeIf(isSets, "GROUPING SETS ")
			p.writeIf(!isSets && len(set.Content) > 0, words(set.Kind.String(), "GROUPING_SET_"))
			p.enclose(true, func() { p.groupList(set.Content, key, isSets) })
		case row != nil && row.RowFormat == pg_query.CoercionForm_COERCE_IMPLICIT_CAST:
			p.enclose(true, func() { p.groupList(row.Args, key, false) })
		default:
			p.enclose(inSets, func() { key(n) })
		}
	})
}

// keyPrinter returns what prints an item of ORDER BY, GROUP BY or DISTINCT ON, which may name or number a target.
func (p *printer) keyPrinter(targets []target) func(node) {
	return func(n node) {
		switch i, named := p.notes.Keys[n]; {
		case !named:
			p.sortKey(n)
		case i >= len(targets) || isConstant(targets[i].node):
			p.write(strconv.Itoa(i + 1))
		case targets[i].read != nil:
			p.target(targets[i])
		default:
			p.sortKey(targets[i].node)
		}
	}
}

func (p *printer) sortKey(n node) {
	if isConstant(n) && p.notes.Types[n] == types.Int4 {
		p.castTo(n, types.Int4)
		return
	}
	isCall := n.GetFuncCall() != nil || n.GetTypeCast() != nil
	p.enclose(n.GetColumnRef() == nil && !isConstant(n) && (p.Pretty || isCall), func() { p.bare(n) })
}
