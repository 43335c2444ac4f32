package executor

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/vector"
)

// positions returns the place in have of each column of want. This is where ids become batch positions.
func positions(have, want []expr.ColID) []int {
	places := make(map[expr.ColID]int, len(have))
	for i, id := range slices.Backward(have) {
		places[id] = i
	}
	from := make([]int, len(want))
	for i, id := range want {
		place, ok := places[id]
		if !ok {
			panic(pgerror.Internal("column %d is not among %v", id, have))
		}
		from[i] = place
	}
	return from
}

func pickColumns(dst, src []*vector.Vector, from []int) {
	for i, place := range from {
		dst[i] = src[place]
	}
}

func elementsAt[T any](all []T, from []int) []T {
	chosen := make([]T, len(from))
	for i, place := range from {
		chosen[i] = all[place]
	}
	return chosen
}

// columnsAt returns b's columns at the positions.
func columnsAt(b *vector.Batch, from []int) []*vector.Vector { return elementsAt(b.Cols, from) }

// withInputs returns the set of cols and of the columns that the expressions read.
func withInputs(cols []expr.ColID, exprs ...*expr.Expr) expr.ColSet {
	set := expr.SetOf(cols...)
	for _, e := range exprs {
		e.AddColumns(&set)
	}
	return set
}

func listOf(set expr.ColSet) []expr.ColID { return slices.Collect(set.All()) }

// offeredBy returns the columns of the set that n outputs.
func offeredBy(n plan.Node, set expr.ColSet) []expr.ColID {
	return listOf(set.Intersect(expr.SetOf(n.Output()...)))
}

func sortColumns(keys []plan.SortKey) []expr.ColID {
	cols := make([]expr.ColID, len(keys))
	for i, key := range keys {
		cols[i] = key.Col
	}
	return cols
}

// taker makes batches of some of another's rows, in memory that it reuses.
type taker struct {
	vectors []vector.Vector
	out     vector.Batch
}

func (t *taker) start(columns, rows int) {
	if len(t.vectors) != columns {
		t.vectors, t.out.Cols = make([]vector.Vector, columns), make([]*vector.Vector, columns)
	}
	t.out.Len = rows
	for i := range t.vectors {
		t.out.Cols[i] = &t.vectors[i]
	}
}

// take returns the given rows of cols, or nil if there are none.
func (t *taker) take(cols []*vector.Vector, rows []uint32) *vector.Batch {
	if len(rows) == 0 {
		return nil
	}
	t.start(len(cols), len(rows))
	for i, v := range cols {
		t.vectors[i].Take(v, rows)
	}
	return &t.out
}

// keep is take for ascending rows, which copies nothing if they are all of b's.
func (t *taker) keep(b *vector.Batch, rows []uint32) *vector.Batch {
	if len(rows) == b.Len {
		return b
	}
	return t.take(b.Cols, rows)
}

// slice returns a view of the rows from lo up to hi of cols.
func (t *taker) slice(cols []*vector.Vector, lo, hi int) *vector.Batch {
	t.start(len(cols), hi-lo)
	for i, v := range cols {
		t.vectors[i].Slice(v, lo, hi)
	}
	return &t.out
}

// flatten returns cols as flat vectors.
func (t *taker) flatten(cols []*vector.Vector) []*vector.Vector {
	t.start(len(cols), 0)
	for i, v := range cols {
		t.out.Cols[i] = v.Flat(&t.vectors[i])
	}
	return t.out.Cols
}
