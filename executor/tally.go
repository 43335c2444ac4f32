package executor

import (
	"github.com/winnowdb/winnow/executor/hashtable"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// tally keeps a count for each distinct row.
type tally struct {
	groups *hashtable.Groups
	counts []int64
	held   hold
	// full keeps out new rows.
	full   bool
	finder hashtable.Finder
	// blank stands in for the columns of rows that have none, which are all alike.
	blank vector.Vector
}

func (r *run) newTally(colTypes []types.Type) *tally {
	if len(colTypes) == 0 {
		colTypes = []types.Type{types.Bool}
	}
	return &tally{groups: hashtable.NewGroups(colTypes), held: r.hold()}
}

// visit calls f with the count of each row of b. For a new row that is 0, or nil if the tally is full.
func (t *tally) visit(b *vector.Batch, f func(row uint32, count *int64)) error {
	cols := b.Cols
	if len(cols) == 0 {
		t.blank.Fill(types.Bool, types.Value{}, b.Len)
		cols = []*vector.Vector{&t.blank}
	}
	var ids []uint32
	if t.full {
		ids = t.groups.Find(cols, &t.finder)
	} else {
		ids = t.groups.Insert(cols)
		t.counts = append(t.counts, make([]int64, t.groups.Len()-len(t.counts))...)
	}
	for row, id := range ids {
		if id == hashtable.Absent {
			f(uint32(row), nil)
		} else {
			f(uint32(row), &t.counts[id])
		}
	}
	return t.held.resize(t.groups.Size() + 8*int64(cap(t.counts)))
}

func (t *tally) release() {
	t.held.release()
	t.groups, t.counts = nil, nil
}

// inTurn passes f's batches through one step, in order.
func (r *run) inTurn(f flow, s step) flow {
	return serial(r.inOrder(f, r.threads).next).each(func() (step, error) { return s, nil })
}

// unseen returns the flow of f's rows, in order, that t has not counted, and counts them.
func (r *run) unseen(f flow, t *tally) flow {
	var rows []uint32
	var out taker
	return r.inTurn(f, func(b *vector.Batch) (*vector.Batch, error) {
		rows = rows[:0]
		err := t.visit(b, func(row uint32, count *int64) {
			if *count++; *count == 1 {
				rows = append(rows, row)
			}
		})
		return out.keep(b, rows), err
	})
}
