package modify

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/sql/vector"
)

// pick returns the columns of b at the positions.
func pick(b *vector.Batch, positions []int) *vector.Batch {
	picked := &vector.Batch{Len: b.Len, Cols: make([]*vector.Vector, len(positions))}
	for i, position := range positions {
		picked.Cols[i] = b.Cols[position]
	}
	return picked
}

// take returns the ascending, distinct rows of b, borrowing from it.
func take(b *vector.Batch, rows []uint32) *vector.Batch {
	if len(rows) == b.Len {
		return b
	}
	return gather(b, rows)
}

// gather returns any rows of b, borrowing from it.
func gather(b *vector.Batch, rows []uint32) *vector.Batch {
	taken := &vector.Batch{Len: len(rows), Cols: make([]*vector.Vector, len(b.Cols))}
	vectors := make([]vector.Vector, len(b.Cols))
	for i, v := range b.Cols {
		taken.Cols[i] = &vectors[i]
		taken.Cols[i].Take(v, rows)
	}
	return taken
}

// slice returns a view of the rows of b from lo up to hi.
func slice(b *vector.Batch, lo, hi int) *vector.Batch {
	part := &vector.Batch{Len: hi - lo, Cols: make([]*vector.Vector, len(b.Cols))}
	for i, v := range b.Cols {
		part.Cols[i] = new(vector.Vector)
		part.Cols[i].Slice(v, lo, hi)
	}
	return part
}

// appendTo copies the rows of src to the end of dst, which starts as the zero Batch.
func appendTo(dst, src *vector.Batch) {
	for i, v := range src.Cols {
		if i == len(dst.Cols) {
			dst.Cols = append(dst.Cols, vector.New(v.Type, 0))
		}
		dst.Cols[i].Append(v, nil)
	}
	dst.Len += src.Len
}

// where returns the numbers below n that pass.
func where(n int, test func(i int) bool) []uint32 {
	rows := make([]uint32, 0, n)
	for i := range n {
		if test(i) {
			rows = append(rows, uint32(i))
		}
	}
	return rows
}

// at returns the elements of s at the rows.
func at[T any](s []T, rows []uint32) []T {
	chosen := make([]T, len(rows))
	vector.Gather(chosen, s, rows)
	return chosen
}

// words returns the values of an integer vector, for reading.
func words(v *vector.Vector) []int64 {
	if v.Dict == nil {
		return v.Words
	}
	return v.Flat(new(vector.Vector)).Words
}

func nullsIn(b *vector.Batch, row int) (n int) {
	for _, v := range b.Cols {
		if v.IsNull(row) {
			n++
		}
	}
	return n
}

// upTo returns the numbers below n.
func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// leading returns the first n columns of b.
func leading(b *vector.Batch, n int) *vector.Batch {
	return &vector.Batch{Len: b.Len, Cols: b.Cols[:n]}
}

// shuffle puts rows that were handled in groups back in the order of their numbers.
type shuffle struct {
	rows    vector.Batch
	numbers []uint32
}

func (s *shuffle) add(rows *vector.Batch, numbers []uint32) {
	appendTo(&s.rows, rows)
	s.numbers = append(s.numbers, numbers...)
}

func (s *shuffle) ordered() *vector.Batch {
	order := vector.Sequence(nil, 0, s.rows.Len)
	slices.SortFunc(order, func(a, b uint32) int { return cmp.Compare(s.numbers[a], s.numbers[b]) })
	return gather(&s.rows, order)
}
