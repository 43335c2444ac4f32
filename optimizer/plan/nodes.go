package plan

import (
	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
)

// Node is an operator: a pointer to one of this package's structs. Nodes refer to
// their inputs' columns by id. A node appears once in a plan.
//
// Rows keep their order through Filter, Project, ProjectSet, Limit and the left side of
// an Apply, and from a Scan, Values, Sort, CTEScan or UnionAll that nothing else intervenes on.
type Node interface {
	// Inputs returns the nodes below, the plans of subqueries aside.
	Inputs() []Node
	// Output returns the columns that the node offers. The caller must not change the slice.
	Output() []expr.ColID
}

// Scan reads a table.
type Scan struct {
	Table *catalog.Table
	Alias string
	// Cols[i] is the source's column Positions[i], which may be storage.RowID.
	Cols      []expr.ColID
	Positions []int
	// Filters are conjuncts on Cols. Those that cannot fail run in any order, and then the rest as listed.
	Filters []*expr.Expr
	// Checks are the conjuncts of the table's CHECK constraints, which are never false. They read CheckColumns.
	Checks []*expr.Expr
	// Index, if not nil, finds the only rows that can pass.
	Index *IndexAccess
	// Prune lets zone maps skip units.
	Prune bool
	// Live lists the filters that joins and TopN above publish to this scan while it runs.
	Live []LiveTarget
	// Order, if not nil, asks that the units most promising for it be visited first.
	Order *SortKey
	// Top, unless 0, says that all the rows reach a TopN of that many, whose bound is the last
	// of Live. So row counts and zones may prove a bound before anything is read.
	Top int64
}

// LiveTarget applies the live filter of that serial to an expression on a scan's columns, which cannot fail.
type LiveTarget struct {
	Serial int
	Expr   *expr.Expr
}

// Values is rows of expressions that read no input. With no rows it is the empty
// relation, and with one row of no columns it is the input of a SELECT without FROM.
type Values struct {
	Cols []expr.ColID
	Rows [][]*expr.Expr
}

// Filter keeps the rows on which all Conds are true. It evaluates each only on the rows that passed those before.
type Filter struct {
	Input Node
	Conds []*expr.Expr
}

// Project outputs exactly Cols, each computed by its expression. A column passes
// through under its own id, with an expression that just reads it.
type Project struct {
	Input Node
	Cols  []expr.ColID
	Exprs []*expr.Expr
}

// ProjectSet repeats each input row for the rows of set-returning functions, which run
// side by side, the shorter ones padded with NULL. It outputs the input's columns, the calls', and Ordinality.
// A function in FROM is a ProjectSet over one row of Values.
type ProjectSet struct {
	Input Node
	Calls []SetCall
	// Ordinality, unless 0, is a bigint that counts the rows of each input row from 1.
	Ordinality expr.ColID
}

// SetCall is a call of a set-returning function.
type SetCall struct {
	Func *function.Func
	Args []*expr.Expr
	Cols []expr.ColID
}

// JoinKind says which rows and columns a join outputs.
type JoinKind uint8

const (
	// InnerJoin and the three outer joins output the columns of both sides.
	InnerJoin JoinKind = iota
	LeftJoin
	RightJoin
	FullJoin
	// SingleJoin is a LeftJoin that fails with 21000 if a left row has two matches.
	SingleJoin
	// SemiJoin and AntiJoin output the left rows that have a match, or have none.
	SemiJoin
	AntiJoin
	// RightSemiJoin and RightAntiJoin output the right rows that have a match, or have none.
	RightSemiJoin
	RightAntiJoin
	// MarkJoin outputs every left row and Mark: the three-valued OR of Test over its matches.
	MarkJoin
)

// Join pairs the rows on which all Keys are equal and all Conds are true. The right side
// is built first, into a hash table if there are Keys, and then the left side streams past it.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	// Keys is empty until a rule moves equalities there from Conds.
	Keys  []JoinKey
	Conds []*expr.Expr
	// Merged finds the equal Keys by sorting, in place of a hash table.
	Merged bool
	// Indexed says that a scan on the left side is expected to look the Keys up in an index.
	Indexed bool

	// Mark and Test belong to a MarkJoin. A nil Test is true. If there are no Keys and no Conds,
	// and Test is left = right in that order, the join hashes on it.
	Mark expr.ColID
	Test *expr.Expr
}

// JoinKey is an equality between an expression on the left side and one on the right.
type JoinKey struct {
	Left, Right *expr.Expr
	// NullSafe makes it IS NOT DISTINCT FROM.
	NullSafe bool
	// Live, unless 0, is the serial under which the right side's values are published as a runtime filter.
	Live int
	// BoundsOnly publishes no more than the least and the greatest of them.
	BoundsOnly bool
	// Lookup, unless 0, is the serial under which they are offered to an IndexAccess.
	Lookup int
}

// Apply is a lateral InnerJoin or LeftJoin. It runs Right for each left row, with Params[i] standing for
// Args[i] on that row. Right mentions the left side in no other way; Conds may read both sides.
type Apply struct {
	Kind        JoinKind
	Left, Right Node
	Params      []expr.ColID
	Args        []*expr.Expr
	Conds       []*expr.Expr
}

// Aggregate outputs Keys, which are columns of the input and keep their ids, and then Calls.
// With no Keys it outputs exactly one row; with no Calls it is DISTINCT.
type Aggregate struct {
	Input Node
	Keys  []expr.ColID
	Calls []AggregateCall
	// FromZones says that Input is a Scan, there are no Keys, and Calls are count, min and max
	// of its columns. Units whose zones hold the answer are then not read.
	FromZones bool
}

// GroupingSets aggregates its input once for each set. It outputs Cols, SetIndex and Calls.
type GroupingSets struct {
	Input Node
	// Cols[i] is the input's column Keys[i], or NULL in the sets that leave it out.
	Keys, Cols []expr.ColID
	// Sets holds indexes into Keys.
	Sets [][]int
	// SetIndex is an integer: the row's index in Sets. GROUPING() is computed from it.
	SetIndex expr.ColID
	Calls    []AggregateCall
}

// AggregateCall computes Col. The direct arguments of an ordered-set aggregate lead its Args.
type AggregateCall struct {
	Col      expr.ColID
	Func     *function.Func
	Args     []*expr.Expr
	Distinct bool
	// Filter, if not nil, chooses the rows on which Args are evaluated and added.
	Filter *expr.Expr
	Order  []SortKey
}

// SortKey orders rows by a column of the input.
type SortKey struct {
	Col        expr.ColID
	Desc       bool
	NullsFirst bool
}

// Sort orders its input.
type Sort struct {
	Input Node
	Keys  []SortKey
	// Top, if not 0, lets it drop all but that many first rows (and their ties, if WithTies): a Limit stands above.
	Top      int64
	WithTies bool
	// Live, unless 0, is the serial under which the worst kept value of the first key is published.
	Live int
}

// Limit skips Offset rows and keeps Count. Both are bigint, read no input, and may be nil or NULL.
type Limit struct {
	Input         Node
	Count, Offset *expr.Expr
	// Ties, for WITH TIES, lists the columns on which later rows must equal the last kept one.
	Ties []expr.ColID
}

// DistinctOn keeps the first of each run of rows with equal Keys. Its input is sorted so that they are adjacent.
type DistinctOn struct {
	Input Node
	Keys  []expr.ColID
}

// SetOpKind is a set operation. UNION is an Aggregate over UnionAll.
type SetOpKind uint8

// The set operations.
const (
	UnionAll SetOpKind = iota
	Intersect
	IntersectAll
	Except
	ExceptAll
)

// SetOp combines its branches: any number for UnionAll, and otherwise two.
// Cols[i] is BranchCols[b][i] in branch b, of the same type but for its modifier.
type SetOp struct {
	Kind       SetOpKind
	Branches   []Node
	BranchCols [][]expr.ColID
	Cols       []expr.ColID
}

// With computes Def at most once, for the CTEScans of that serial within Body, and outputs what Body does.
type With struct {
	Serial    int
	Name      string
	Def, Body Node
	DefCols   []expr.ColID
	// Materialized records that the query asked for that.
	Materialized bool
}

// CTEScan reads the rows of a With above it, or the last round's rows of a Recursive above it,
// also from within a subquery. Cols[i] is that node's DefCols[Positions[i]] or Cols[Positions[i]].
type CTEScan struct {
	Serial    int
	Name      string
	Cols      []expr.ColID
	Positions []int
}

// Recursive outputs Seed, and then Step on the last round's new rows until there are none.
type Recursive struct {
	Serial                   int
	Seed, Step               Node
	SeedCols, StepCols, Cols []expr.ColID
	// Distinct drops rows that were output before.
	Distinct bool
}

// Window outputs its input's columns and Calls, computed over partitions in an order. It sorts for itself.
type Window struct {
	Input     Node
	Partition []expr.ColID
	Order     []SortKey
	Calls     []WindowCall
}

// WindowCall computes Col with a window function or an aggregate.
type WindowCall struct {
	Col    expr.ColID
	Func   *function.Func
	Args   []*expr.Expr
	Filter *expr.Expr
	Frame  Frame
}

// Frame is the rows of a partition that a call sees.
type Frame struct {
	Unit       FrameUnit
	Start, End FrameBound
	Exclude    FrameExclusion
}

// FrameUnit is what a frame's offsets count.
type FrameUnit uint8

// The units.
const (
	RangeFrame FrameUnit = iota
	RowsFrame
	GroupsFrame
)

// FrameBound is one end of a frame.
type FrameBound struct {
	Kind BoundKind
	// Offset, for Preceding and Following, reads no input. It is bigint except in a RangeFrame.
	Offset *expr.Expr
	// Shift, with an Offset in a RangeFrame, is the + or - operator that gives the bound from the order key
	// (cast to Shift.Args[0]) and Offset. Keys are cast to Shift.Result to be compared with it.
	Shift *function.Match
}

// BoundKind is where a frame starts or ends.
type BoundKind uint8

// The kinds of bound.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// FrameExclusion is a frame's EXCLUDE clause.
type FrameExclusion uint8

// The exclusions.
const (
	ExcludeNothing FrameExclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// Types returns the types of the columns.
func (m *Metadata) Types(ids []expr.ColID) []types.Type {
	ts := make([]types.Type, len(ids))
	for i, id := range ids {
		ts[i] = m.Column(id).Type
	}
	return ts
}
