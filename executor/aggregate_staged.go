package executor

import (
	"github.com/winnowdb/winnow/executor/hashtable"
	"github.com/winnowdb/winnow/executor/sorter"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// stagedRows holds the inputs of a call with DISTINCT or ORDER BY until all have been seen.
type stagedRows struct {
	call *aggregateCall
	// grouped says that a last column holds each row's group.
	grouped bool
	// The rows are the keys of distinct, if the call has DISTINCT.
	rows     *vector.Batch
	distinct *hashtable.Groups

	cols  []*vector.Vector
	group vector.Vector
}

func newStagedRows(call *aggregateCall, grouped bool) *stagedRows {
	s := &stagedRows{call: call, grouped: grouped}
	colTypes := typesOf(call.inputs)
	if grouped {
		colTypes = append(colTypes, types.Int8)
	}
	if call.Distinct {
		s.distinct = hashtable.NewGroups(colTypes)
	} else {
		s.rows = newBatch(colTypes)
	}
	return s
}

func (s *stagedRows) size() int64 {
	if s.distinct != nil {
		return s.distinct.Size()
	}
	return batchSize(s.rows)
}

func (s *stagedRows) add(groups []uint32, inputs []*vector.Vector) {
	s.cols = append(s.cols[:0], inputs...)
	if s.grouped {
		s.group.Reset(types.Int8, len(groups))
		for i, id := range groups {
			s.group.Words[i] = int64(id)
		}
		s.cols = append(s.cols, &s.group)
	}
	if s.distinct == nil {
		appendRows(s.rows, s.cols, nil, inputs[0].Len)
		return
	}
	s.distinct.Insert(s.cols)
}

// settle makes rows hold the rows, now that all have been added.
func (s *stagedRows) settle() {
	if s.distinct != nil {
		s.rows = &vector.Batch{Len: s.distinct.Len(), Cols: s.distinct.Keys()}
	}
}

// each visits the rows a batch at a time, in the given order or as they lie if that is nil.
func (s *stagedRows) each(r *run, order []uint32, visit func(groups []uint32, inputs []*vector.Vector) error) error {
	var part taker
	var groups []uint32
	for lo := 0; lo < s.rows.Len; lo += vector.BatchRows {
		if err := r.check(); err != nil {
			return err
		}
		hi := min(lo+vector.BatchRows, s.rows.Len)
		b := part.slice(s.rows.Cols, lo, hi)
		if order != nil {
			b = part.take(s.rows.Cols, order[lo:hi])
		}
		groups = vector.Room(groups, b.Len)
		if s.grouped {
			for i, id := range b.Cols[len(b.Cols)-1].Words {
				groups[i] = uint32(id)
			}
		}
		if err := visit(groups, b.Cols[:len(s.call.inputs)]); err != nil {
			return err
		}
	}
	return nil
}

// takeOver adds other's rows, whose group g is now to[g].
func (s *stagedRows) takeOver(r *run, other *stagedRows, to []uint32) error {
	other.settle()
	return other.each(r, nil, func(groups []uint32, inputs []*vector.Vector) error {
		vector.Gather(groups, to, groups)
		s.add(groups, inputs)
		return nil
	})
}

// feed adds the rows to the accumulator in the call's order.
func (s *stagedRows) feed(r *run, acc function.Accumulator) (err error) {
	s.settle()
	args := len(s.call.Args)
	var keys []sorter.Key
	for i, key := range s.call.Order {
		keys = append(keys, sorter.Key{Column: s.rows.Cols[args+i], Desc: key.Desc, NullsFirst: key.NullsFirst})
	}
	// PostgreSQL finds distinct values by sorting, which shows in the aggregates that list them.
	if s.call.Distinct && s.call.typ.Layout() == types.LayoutBytes {
		for _, v := range s.rows.Cols[:args] {
			keys = append(keys, sorter.Key{Column: v})
		}
	}
	var order []uint32
	if keys != nil {
		if order, err = r.sorted(keys, s.rows.Len); err != nil {
			return err
		}
	}
	return s.each(r, order, func(groups []uint32, inputs []*vector.Vector) error {
		if !s.grouped {
			return acc.UpdateOne(0, len(groups), inputs[:args])
		}
		return acc.Update(groups, inputs[:args])
	})
}
