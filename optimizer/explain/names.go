package explain

import (
	"fmt"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/parser/lexical"
)

// longestDefinition is the most bytes of a computed column's expression that are shown in place of its
// name. Without a limit, stacked projections that each use a column twice would double the text.
const longestDefinition = 200

// namer gives columns their text. As in PostgreSQL, a computed column shows as its expression.
type namer struct {
	plan.Printer
	meta *plan.Metadata
	// qualify is set where there are several relations.
	qualify     bool
	definitions map[expr.ColID]func() string
	names       map[expr.ColID]string
}

func newNamer(q *plan.Query, verbose bool) *namer {
	n := &namer{meta: q.Meta, definitions: map[expr.ColID]func() string{}, names: map[expr.ColID]string{}}
	n.Name = n.name
	relations := 0
	plan.Walk(q.Root, func(node plan.Node) {
		if len(node.Inputs()) == 0 {
			relations++
		}
		n.define(node)
	})
	n.qualify = verbose || relations > 1
	return n
}

func (n *namer) define(node plan.Node) {
	switch node := node.(type) {
	case *plan.Project:
		n.bind(node.Cols, node.Exprs)
	case *plan.Apply:
		n.bind(node.Params, node.Args)
	case *plan.Aggregate:
		n.defineAggregates(node.Calls)
	case *plan.GroupingSets:
		n.defineAggregates(node.Calls)
	case *plan.Window:
		for _, call := range node.Calls {
			n.definitions[call.Col] = func() string { return n.WindowCall(call) + " OVER (?)" }
		}
	}
	plan.MapSubqueries(node, func(e *expr.Expr) *expr.Expr {
		n.bind(plan.SubqueryOf(e).Params, e.Args)
		return e
	})
}

func (n *namer) bind(cols []expr.ColID, exprs []*expr.Expr) {
	for i, e := range exprs {
		if e.Op != expr.OpColumn || e.Col != cols[i] {
			n.definitions[cols[i]] = func() string { return n.Expr(e) }
		}
	}
}

func (n *namer) defineAggregates(calls []plan.AggregateCall) {
	for _, call := range calls {
		n.definitions[call.Col] = func() string { return n.Aggregate(call) }
	}
}

func (n *namer) name(id expr.ColID) string {
	if name, ok := n.names[id]; ok {
		return name
	}
	n.names[id] = n.ownName(id)
	if define := n.definitions[id]; define != nil {
		if definition := define(); len(definition) <= longestDefinition {
			n.names[id] = definition
		}
	}
	return n.names[id]
}

func (n *namer) ownName(id expr.ColID) string {
	switch c := n.meta.Column(id); {
	case c.Name == "":
		return fmt.Sprintf("column%d", id)
	case n.qualify && c.Table != "":
		return lexical.QuoteIdent(c.Table) + "." + lexical.QuoteIdent(c.Name)
	default:
		return lexical.QuoteIdent(c.Name)
	}
}
