package plan

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/sql/expr"
)

func (k JoinKind) String() string {
	return [...]string{"Inner", "Left", "Right", "Full", "Single", "Semi", "Anti", "Right Semi", "Right Anti", "Mark"}[k]
}

func (k SetOpKind) String() string {
	return [...]string{"Union All", "Intersect", "Intersect All", "Except", "Except All"}[k]
}

func (k SubqueryKind) String() string { return [...]string{"Scalar", "Exists", "Any"}[k] }

// Printer writes the parts of nodes as SQL text.
type Printer struct {
	// Name gives the text of a column.
	Name func(expr.ColID) string
}

func texts[T any](s []T, f func(T) string) []string {
	out := make([]string, len(s))
	for i, v := range s {
		out[i] = f(v)
	}
	return out
}

func commas[T any](s []T, f func(T) string) string { return strings.Join(texts(s, f), ", ") }

// Expr returns the text of e.
func (p Printer) Expr(e *expr.Expr) string { return expr.Format(e, p.Name) }

// SortKey returns a key as ORDER BY has it.
func (p Printer) SortKey(k SortKey) string {
	text := p.Name(k.Col)
	if k.Desc {
		text += " DESC"
	}
	switch {
	case k.NullsFirst && !k.Desc:
		text += " NULLS FIRST"
	case !k.NullsFirst && k.Desc:
		text += " NULLS LAST"
	}
	return text
}

func (p Printer) call(name, prefix string, args []*expr.Expr, order []SortKey, filter *expr.Expr) string {
	text := prefix + commas(args, p.Expr)
	if len(args) == 0 && name == "count" {
		text = "*"
	}
	if len(order) > 0 {
		text += " ORDER BY " + commas(order, p.SortKey)
	}
	text = name + "(" + text + ")"
	if filter != nil {
		text += " FILTER (WHERE " + p.Expr(filter) + ")"
	}
	return text
}

// Aggregate returns the text of an aggregate call.
func (p Printer) Aggregate(c AggregateCall) string {
	prefix := ""
	if c.Distinct {
		prefix = "DISTINCT "
	}
	return p.call(c.Func.Name, prefix, c.Args, c.Order, c.Filter)
}

// WindowCall returns the text of a window call, without its window.
func (p Printer) WindowCall(c WindowCall) string {
	return p.call(c.Func.Name, "", c.Args, nil, c.Filter)
}

// SetCall returns the text of a call of a set-returning function.
func (p Printer) SetCall(c SetCall) string { return p.call(c.Func.Name, "", c.Args, nil, nil) }

// Equality returns the condition that the key stands for.
func (k JoinKey) Equality() *expr.Expr {
	if k.NullSafe {
		return expr.Predicate(expr.OpNotDistinct, k.Left, k.Right)
	}
	return expr.Predicate(expr.OpEq, k.Left, k.Right)
}

// Format returns the plan as compact text for tests: a line for each node, with its inputs
// indented below. Columns that share a name are told apart by a suffix, in order of appearance.
func Format(n Node, meta *Metadata) string {
	names, uses := map[expr.ColID]string{}, map[string]int{}
	f := formatter{Printer: Printer{Name: func(id expr.ColID) string {
		if names[id] == "" {
			name := meta.Column(id).Name
			if uses[name]++; uses[name] > 1 || name == "" {
				name = fmt.Sprintf("%s#%d", name, uses[name])
			}
			names[id] = name
		}
		return names[id]
	}}}
	f.node(n, "")
	return f.out.String()
}

type formatter struct {
	Printer
	out strings.Builder
}

func (f *formatter) node(n Node, indent string) {
	f.out.WriteString(indent + f.line(n) + "\n")
	for _, in := range n.Inputs() {
		f.node(in, indent+"  ")
	}
	for _, sub := range Subqueries(n) {
		line := sub.Label() + " " + sub.Kind.String() + part("params", commas(sub.Params, f.Name))
		if sub.Kind == ScalarSubquery {
			line += part("result", f.Name(sub.Result))
		}
		f.out.WriteString(indent + "  " + line + part("test", f.optional(sub.Test)) + "\n")
		f.node(sub.Root, indent+"    ")
	}
}

// part returns " label=[text]", or nothing for no text.
func part(label, text string) string {
	if text == "" {
		return ""
	}
	return " " + label + "=[" + text + "]"
}

func flag(label string, set bool) string {
	if set {
		return " " + label
	}
	return ""
}

func (f *formatter) optional(e *expr.Expr) string {
	if e == nil {
		return ""
	}
	return f.Expr(e)
}

func (f *formatter) cols(ids []expr.ColID) string { return "[" + commas(ids, f.Name) + "]" }

func (f *formatter) exprs(es []*expr.Expr) string { return commas(es, f.Expr) }

func (f *formatter) bindings(ids []expr.ColID, es []*expr.Expr) string {
	items := texts(ids, f.Name)
	for i, e := range es {
		if e.Op != expr.OpColumn || e.Col != ids[i] {
			items[i] += " := " + f.Expr(e)
		}
	}
	return strings.Join(items, ", ")
}

func (f *formatter) aggregates(calls []AggregateCall) string {
	return part("calls", commas(calls, func(c AggregateCall) string { return f.Name(c.Col) + " := " + f.Aggregate(c) }))
}

func (f *formatter) line(n Node) string {
	switch n := n.(type) {
	case *Scan:
		return f.scan(n)
	case *Values:
		return "Values " + f.cols(n.Cols) + part("rows", commas(n.Rows, func(row []*expr.Expr) string { return "(" + f.exprs(row) + ")" }))
	case *Filter:
		return "Filter [" + f.exprs(n.Conds) + "]"
	case *Project:
		return "Project [" + f.bindings(n.Cols, n.Exprs) + "]"
	case *ProjectSet:
		calls := commas(n.Calls, func(c SetCall) string { return commas(c.Cols, f.Name) + " := " + f.SetCall(c) })
		return "ProjectSet [" + calls + "]" + flag("ordinality", n.Ordinality != 0)
	case *Join:
		return f.join(n)
	case *Apply:
		return n.Kind.String() + " Apply" + part("params", f.bindings(n.Params, n.Args)) + part("conds", f.exprs(n.Conds))
	case *Aggregate:
		return "Aggregate" + part("keys", commas(n.Keys, f.Name)) + f.aggregates(n.Calls)
	case *GroupingSets:
		return fmt.Sprintf("GroupingSets %s keys=%s sets=%v%s", f.cols(n.Cols), f.cols(n.Keys), n.Sets, f.aggregates(n.Calls))
	case *Sort:
		return "Sort [" + commas(n.Keys, f.SortKey) + "]" + flag(fmt.Sprint("top=", n.Top), n.Top != 0) +
			flag("ties", n.WithTies) + flag(fmt.Sprint("live=", n.Live), n.Live != 0)
	case *Limit:
		return "Limit" + part("count", f.optional(n.Count)) + part("offset", f.optional(n.Offset)) + part("ties", commas(n.Ties, f.Name))
	case *DistinctOn:
		return "DistinctOn " + f.cols(n.Keys)
	case *SetOp:
		return n.Kind.String() + " " + f.cols(n.Cols) + part("from", commas(n.BranchCols, f.cols))
	case *With:
		return "With " + n.Name + " " + f.cols(n.DefCols) + flag("materialized", n.Materialized)
	case *CTEScan:
		return "CTEScan " + n.Name + " " + f.cols(n.Cols)
	case *Recursive:
		return "Recursive " + f.cols(n.Cols) + " seed=" + f.cols(n.SeedCols) + " step=" + f.cols(n.StepCols) + flag("distinct", n.Distinct)
	case *Window:
		calls := commas(n.Calls, func(c WindowCall) string { return f.Name(c.Col) + " := " + f.WindowCall(c) })
		return "Window [" + calls + "]" + part("partition", commas(n.Partition, f.Name)) + part("order", commas(n.Order, f.SortKey))
	}
	return fmt.Sprintf("%T", n)
}

func (f *formatter) scan(n *Scan) string {
	line := "Scan " + n.Table.Name + flag(n.Alias, n.Alias != "" && n.Alias != n.Table.Name) + " " + f.cols(n.Cols) +
		part("filters", f.exprs(n.Filters)) + flag("prune", n.Prune) +
		part("live", commas(n.Live, func(t LiveTarget) string { return fmt.Sprintf("%d: %s", t.Serial, f.Expr(t.Expr)) }))
	if n.Index != nil {
		line += part("index", n.Table.Relation.Indexes[n.Index.Position].Name) + part("by", f.exprs(n.Index.Conds)) +
			part("joined", commas(n.Index.Joined, strconv.Itoa))
	}
	if n.Order != nil {
		line += part("order", f.SortKey(*n.Order)) + flag(fmt.Sprint("top=", n.Top), n.Top != 0)
	}
	return line
}

func (f *formatter) join(n *Join) string {
	keys := commas(n.Keys, func(k JoinKey) string {
		return f.Expr(k.Equality()) + flag(fmt.Sprint("live=", k.Live), k.Live != 0) + flag("min-max", k.BoundsOnly) +
			flag(fmt.Sprint("lookup=", k.Lookup), k.Lookup != 0)
	})
	line := n.Kind.String() + flag("Index", n.Indexed) + flag("Merge", n.Merged) + " Join" + part("keys", keys) + part("conds", f.exprs(n.Conds))
	if n.Kind == MarkJoin {
		line += part("mark", f.Name(n.Mark)) + part("test", f.optional(n.Test))
	}
	return line
}
