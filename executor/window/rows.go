// Package window computes window functions. Sorted columns come in, and a
// column of results goes out for each call. Read rows.go first.
package window

import (
	"context"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// BytesPerRow is about the memory that one call needs for each row.
const BytesPerRow = 40

// Rows is the sorted input, divided into partitions, and those into groups of peers. It is only read.
type Rows struct {
	env   function.Env
	n     int
	order []*vector.Vector
	keys  []plan.SortKey
	// Peer group g is the rows from groups[g] up to groups[g+1], and partition p
	// is the peer groups from partitions[p] up to partitions[p+1].
	groups, partitions []int32
}

// NewRows describes n rows, at least one, whose flat columns are sorted by partition and then by order.
func NewRows(env function.Env, n int, partition, order []*vector.Vector, keys []plan.SortKey) (*Rows, error) {
	r := &Rows{env: env, n: n, order: order, keys: keys}
	for row := range n {
		if row%vector.BatchRows == 0 && r.check() != nil {
			return nil, r.check()
		}
		newPartition := row == 0 || !vector.SameRow(partition, row-1, partition, row)
		if newPartition {
			r.partitions = append(r.partitions, int32(len(r.groups)))
		}
		if newPartition || !vector.SameRow(order, row-1, order, row) {
			r.groups = append(r.groups, int32(row))
		}
	}
	r.partitions, r.groups = append(r.partitions, int32(len(r.groups))), append(r.groups, int32(n))
	return r, nil
}

// check returns the reason to stop, if the statement was cancelled.
func (r *Rows) check() error { return context.Cause(r.env.Context()) }

// span is the numbers from lo up to hi.
type span struct{ lo, hi int }

func (s span) len() int { return max(s.hi-s.lo, 0) }

// place is where a row stands.
type place struct {
	row, group int
	// partition and peers are rows; groups is the partition's peer groups.
	partition, peers, groups span
}

// each visits the rows in order, until visit fails or the statement is cancelled.
func (r *Rows) each(visit func(at *place) error) error {
	var at place
	for p, first := range r.partitions[:len(r.partitions)-1] {
		at.groups = span{int(first), int(r.partitions[p+1])}
		at.partition = span{int(r.groups[at.groups.lo]), int(r.groups[at.groups.hi])}
		for at.group = at.groups.lo; at.group < at.groups.hi; at.group++ {
			at.peers = span{int(r.groups[at.group]), int(r.groups[at.group+1])}
			for at.row = at.peers.lo; at.row < at.peers.hi; at.row++ {
				if at.row%vector.BatchRows == 0 && r.check() != nil {
					return r.check()
				}
				if err := visit(&at); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Call is a function with its flat inputs, in the order of the rows. The frame's offsets are constants.
type Call struct {
	Func   *function.Func
	Result types.Type
	Args   []*vector.Vector
	Filter *vector.Vector
	Frame  plan.Frame
	// Grow is told the size of an aggregate's state and results as they grow, and its error stops the work.
	Grow func(size int64) error
}

// Compute returns the call's result for every row.
func (r *Rows) Compute(c Call) (*vector.Vector, error) {
	frame, err := r.newFramer(c.Frame)
	switch {
	case err != nil:
		return nil, err
	case c.Func.Kind == function.Aggregate:
		return r.aggregate(c, frame)
	case rankings[c.Func.Name] != nil:
		out, rank := vector.New(c.Result, r.n), rankings[c.Func.Name]
		return out, r.each(func(at *place) error {
			out.Set(at.row, rank(at))
			return nil
		})
	case c.Func.Name == "ntile":
		return r.ntile(c)
	}
	return r.fetch(c, frame)
}
