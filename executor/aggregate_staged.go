package executor

import (
	"cmp"

	"github.com/winnowdb/winnow/executor/hashtable"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// stagedRows holds the inputs of a call with DISTINCT or ORDER BY until all have been seen.
type stagedRows struct {
	call *aggregateCall
	// grouped says that a last column holds each row's group.
	grouped  bool
	colTypes []types.Type
	// The rows are the keys of distinct, if the call has DISTINCT.
	rows     *vector.Batch
	distinct *hashtable.Groups
	// written is the rows on disk, among them own, which is not taken over from another.
	written []*writtenRows
	own     *writtenRows

	cols  []*vector.Vector
	group vector.Vector
}

func newStagedRows(call *aggregateCall, grouped bool) *stagedRows {
	s := &stagedRows{call: call, grouped: grouped, colTypes: typesOf(call.inputs)}
	if grouped {
		s.colTypes = append(s.colTypes, types.Int8)
	}
	s.empty()
	return s
}

func (s *stagedRows) empty() {
	if s.rows = newBatch(s.colTypes); s.call.Distinct {
		s.distinct = hashtable.NewGroups(s.colTypes)
	}
}

func (s *stagedRows) size() int64 {
	if s.distinct != nil {
		return s.distinct.Size()
	}
	return batchSize(s.rows) + rowOverhead*int64(s.rows.Len)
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

// each visits the rows in memory a batch at a time, in the given order or as they lie if that is nil.
func (s *stagedRows) each(r *run, order []uint32, visit func(*vector.Batch) error) error {
	rows := r.emit(s.rows.Cols, s.rows.Len, s.rows.Len)
	if order != nil {
		rows = r.emitInOrder(s.rows.Cols, order)
	}
	return r.drain(rows, func(_, _ int, b *vector.Batch) error { return visit(b) })
}

// byGroup returns what hands batches of the rows to visit, as their groups and their inputs.
func (s *stagedRows) byGroup(visit func(groups []uint32, inputs []*vector.Vector) error) func(*vector.Batch) error {
	var groups []uint32
	return func(b *vector.Batch) error {
		groups = vector.Room(groups, b.Len)
		if s.grouped {
			for i, id := range b.Cols[len(b.Cols)-1].Words {
				groups[i] = uint32(id)
			}
		}
		return visit(groups, b.Cols[:len(s.call.inputs)])
	}
}

// takeOver adds other's rows, whose group g is now to[g].
func (s *stagedRows) takeOver(r *run, other *stagedRows, to []uint32) error {
	if other.own != nil {
		if s.written = append(s.written, other.own); s.grouped {
			other.own.to = to
		}
	}
	other.settle()
	return other.each(r, nil, other.byGroup(func(groups []uint32, inputs []*vector.Vector) error {
		vector.Gather(groups, to, groups)
		s.add(groups, inputs)
		return nil
	}))
}

// sortKeys returns the order in which a staged call takes its rows, and where its inputs have those keys.
func (c *aggregateCall) sortKeys() (keys []plan.SortKey, at []int) {
	for i, key := range c.Order {
		keys, at = append(keys, key), append(at, len(c.Args)+i)
	}
	// PostgreSQL finds distinct values by sorting, which shows in the aggregates that list them.
	if c.Distinct && c.typ.Layout() == types.LayoutBytes {
		for i := range c.Args {
			keys, at = append(keys, plan.SortKey{}), append(at, i)
		}
	}
	return keys, at
}

// feed adds the rows to the accumulator in the call's order.
func (s *stagedRows) feed(r *run, n plan.Node, acc function.Accumulator) (err error) {
	grown, before := r.hold(), acc.Size()
	defer grown.release()
	add := s.byGroup(func(groups []uint32, inputs []*vector.Vector) (err error) {
		if args := inputs[:len(s.call.Args)]; s.grouped {
			err = acc.Update(groups, args)
		} else {
			err = acc.UpdateOne(0, len(groups), args)
		}
		return cmp.Or(err, grown.resize(max(acc.Size()-before, 0)))
	})
	if s.written != nil {
		return s.eachWritten(r, n, add)
	}
	s.settle()
	var order []uint32
	if keys, at := s.call.sortKeys(); keys != nil {
		if order, err = r.sorted(sortKeys(keys, s.rows, at), s.rows.Len); err != nil {
			return err
		}
	}
	return s.each(r, order, add)
}
