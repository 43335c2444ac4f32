package plan

import (
	"slices"

	"github.com/winnowdb/winnow/sql/expr"
)

// Inputs implements Node.
func (n *Scan) Inputs() []Node { return nil }

// Output implements Node.
func (n *Scan) Output() []expr.ColID { return n.Cols }

// Inputs implements Node.
func (n *Values) Inputs() []Node { return nil }

// Output implements Node.
func (n *Values) Output() []expr.ColID { return n.Cols }

// Inputs implements Node.
func (n *Filter) Inputs() []Node { return []Node{n.Input} }

// Output implements Node.
func (n *Filter) Output() []expr.ColID { return n.Input.Output() }

// Inputs implements Node.
func (n *Project) Inputs() []Node { return []Node{n.Input} }

// Output implements Node.
func (n *Project) Output() []expr.ColID { return n.Cols }

// Inputs implements Node.
func (n *ProjectSet) Inputs() []Node { return []Node{n.Input} }

// Output implements Node.
func (n *ProjectSet) Output() []expr.ColID {
	cols := slices.Clone(n.Input.Output())
	for _, call := range n.Calls {
		cols = append(cols, call.Cols...)
	}
	if n.Ordinality != 0 {
		cols = append(cols, n.Ordinality)
	}
	return cols
}

// Inputs implements Node.
func (n *Join) Inputs() []Node { return []Node{n.Left, n.Right} }

// Output implements Node.
func (n *Join) Output() []expr.ColID { return appendOutput(nil, n) }

// appendOutput keeps the work for a tree of joins linear.
func appendOutput(cols []expr.ColID, n Node) []expr.ColID {
	j, ok := n.(*Join)
	if !ok {
		return append(cols, n.Output()...)
	}
	switch j.Kind {
	case SemiJoin, AntiJoin:
		return appendOutput(cols, j.Left)
	case RightSemiJoin, RightAntiJoin:
		return appendOutput(cols, j.Right)
	case MarkJoin:
		return append(appendOutput(cols, j.Left), j.Mark)
	}
	return appendOutput(appendOutput(cols, j.Left), j.Right)
}

// Inputs implements Node.
func (n *Apply) Inputs() []Node { return []Node{n.Left, n.Right} }

// Output implements Node.
func (n *Apply) Output() []expr.ColID { return slices.Concat(n.Left.Output(), n.Right.Output()) }

// Inputs implements Node.
func (n *Aggregate) Inputs() []Node { return []Node{n.Input} }

// Output implements Node.
func (n *Aggregate) Output() []expr.ColID { return appendCalls(slices.Clone(n.Keys), n.Calls) }

// Inputs implements Node.
func (n *GroupingSets) Inputs() []Node { return []Node{n.Input} }

// Output implements Node.
func (n *GroupingSets) Output() []expr.ColID {
	return appendCalls(append(slices.Clone(n.Cols), n.SetIndex), n.Calls)
}

func appendCalls(cols []expr.ColID, calls []AggregateCall) []expr.ColID {
	for _, call := range calls {
		cols = append(cols, call.Col)
	}
	return cols
}

// Inputs implements Node.
func (n *Sort) Inputs() []Node { return []Node{n.Input} }

// Output implements Node.
func (n *Sort) Output() []expr.ColID { return n.Input.Output() }

// Inputs implements Node.
func (n *Limit) Inputs() []Node { return []Node{n.Input} }

// Output implements Node.
func (n *Limit) Output() []expr.ColID { return n.Input.Output() }

// Inputs implements Node.
func (n *DistinctOn) Inputs() []Node { return []Node{n.Input} }

// Output implements Node.
func (n *DistinctOn) Output() []expr.ColID { return n.Input.Output() }

// Inputs implements Node.
func (n *SetOp) Inputs() []Node { return n.Branches }

// Output implements Node.
func (n *SetOp) Output() []expr.ColID { return n.Cols }

// Inputs implements Node.
func (n *With) Inputs() []Node { return []Node{n.Def, n.Body} }

// Output implements Node.
func (n *With) Output() []expr.ColID { return n.Body.Output() }

// Inputs implements Node.
func (n *CTEScan) Inputs() []Node { return nil }

// Output implements Node.
func (n *CTEScan) Output() []expr.ColID { return n.Cols }

// Inputs implements Node.
func (n *Recursive) Inputs() []Node { return []Node{n.Seed, n.Step} }

// Output implements Node.
func (n *Recursive) Output() []expr.ColID { return n.Cols }

// Inputs implements Node.
func (n *Window) Inputs() []Node { return []Node{n.Input} }

// Output implements Node.
func (n *Window) Output() []expr.ColID {
	cols := slices.Clone(n.Input.Output())
	for _, call := range n.Calls {
		cols = append(cols, call.Col)
	}
	return cols
}

// Hashed reports whether the join finds its matches by keys, and not by testing every pair.
func (n *Join) Hashed() bool {
	if len(n.Keys) > 0 {
		return true
	}
	if n.Test == nil || n.Test.Op != expr.OpEq || len(n.Conds) > 0 {
		return false
	}
	return !n.Test.Args[0].Columns().Intersects(expr.SetOf(n.Right.Output()...)) &&
		!n.Test.Args[1].Columns().Intersects(expr.SetOf(n.Left.Output()...))
}

// DrivenByRight reports whether k is the mirror image of a LeftJoin, a SemiJoin or an AntiJoin.
func (k JoinKind) DrivenByRight() bool {
	return k == RightJoin || k == RightSemiJoin || k == RightAntiJoin
}

// Mirror returns the kind that gives the same rows with the sides swapped. SingleJoin and MarkJoin have none.
func (k JoinKind) Mirror() JoinKind {
	return [...]JoinKind{
		InnerJoin: InnerJoin, FullJoin: FullJoin, LeftJoin: RightJoin, RightJoin: LeftJoin,
		SemiJoin: RightSemiJoin, RightSemiJoin: SemiJoin, AntiJoin: RightAntiJoin, RightAntiJoin: AntiJoin,
	}[k]
}

// DropsUnmatchedLeft reports whether a left row that has no match leaves no trace in the result.
func (k JoinKind) DropsUnmatchedLeft() bool {
	return k == InnerJoin || k == SemiJoin || k.DrivenByRight()
}
