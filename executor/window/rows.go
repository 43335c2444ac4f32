// Package window computes window functions. Sorted columns come in as pages, which may lie on
// disk, and each call's results go out a page at a time. All that is held for every row is a few
// bits, so a partition need not fit in memory, and workers can share one. Read rows.go first.
package window

import (
	"context"
	"sync"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Input is rows, at least one, that are sorted by partition and then by order.
type Input struct {
	Env function.Env
	// Account is charged with what is held. The caller closes it.
	Account *memory.Account
	// Page p is the rows from Starts[p] up to Starts[p+1], at least one.
	Starts           []int
	Partition, Order []Column
	Keys             []plan.SortKey
	// EachPages calls work, perhaps on several goroutines, for ranges that together cover the pages.
	EachPages func(work func(first, end int) error) error
}

// Rows is the input, divided into partitions, and those into groups of peers. It is only read.
type Rows struct {
	Input
	n int
	// partitions and groups mark the first row of each.
	partitions, groups *marks
}

// NewRows finds the partitions and the peers.
func NewRows(in Input) (*Rows, error) {
	r := &Rows{Input: in, n: in.Starts[len(in.Starts)-1]}
	if err := in.Account.Reserve(2 * marksSize(r.n)); err != nil {
		return nil, err
	}
	r.partitions, r.groups = newMarks(r.n), newMarks(r.n)
	if err := r.markChanges(in.Partition, r.partitions); err != nil {
		return nil, err
	}
	copy(r.groups.words, r.partitions.words)
	return r, r.markChanges(in.Order, r.groups)
}

// markChanges marks the first row, and each that differs from the one before.
func (r *Rows) markChanges(columns []Column, m *marks) error {
	m.add(0, []uint32{0})
	defer m.count()
	if len(columns) == 0 {
		return nil
	}
	var mu sync.Mutex
	load := loaderOf(columns...)
	return r.EachPages(func(first, end int) error {
		var previous []*vector.Vector
		var later, changed []uint32
		var earlier vector.Vector
		for p := max(first-1, 0); p < end; p++ {
			cols, err := load(p)
			if err != nil {
				return err
			}
			n := cols[0].Len
			later, changed = vector.Sequence(later, 1, n-1), changed[:0]
			if previous != nil && !vector.SameRow(previous, previous[0].Len-1, cols, 0) {
				changed = append(changed, 0)
			}
			if previous = cols; p < first {
				continue
			}
			for _, v := range cols {
				earlier.Slice(v, 0, n-1)
				changed = vector.AppendDiffering(changed, v, later, &earlier)
			}
			mu.Lock()
			m.add(r.Starts[p], changed)
			mu.Unlock()
		}
		return nil
	})
}

// check returns the reason to stop, if the statement was cancelled.
func (r *Rows) check() error { return context.Cause(r.Env.Context()) }

func (r *Rows) newPager(load loader) *pager { return &pager{starts: r.Starts, load: load} }

// span is the numbers from lo up to hi.
type span struct{ lo, hi int }

func (s span) len() int       { return max(s.hi-s.lo, 0) }
func (s span) has(i int) bool { return i >= s.lo && i < s.hi }

// place is where a row stands.
type place struct {
	row, group int
	// partition and peers are rows; groups is the partition's peer groups.
	partition, peers, groups span
}

// each visits some rows in order, until visit fails.
func (r *Rows) each(rows span, visit func(at *place) error) error {
	at := place{group: r.groups.before(rows.lo+1) - 2}
	at.peers.hi = r.groups.nth(at.group + 1)
	at.partition.hi = r.partitions.nth(r.partitions.before(rows.lo+1) - 1)
	for at.row = rows.lo; at.row < rows.hi; at.row++ {
		if at.row >= at.peers.hi {
			at.group, at.peers = at.group+1, span{at.peers.hi, r.groups.from(at.row + 1)}
		}
		if at.row >= at.partition.hi {
			at.partition = span{at.partition.hi, r.partitions.from(at.row + 1)}
			at.groups = span{r.groups.before(at.partition.lo), r.groups.before(at.partition.hi)}
		}
		if err := visit(&at); err != nil {
			return err
		}
	}
	return nil
}

// Call is a function with its inputs. The frame's offsets are constants.
type Call struct {
	Func   *function.Func
	Result types.Type
	Args   []Column
	Filter *Column
	Frame  plan.Frame
}

// A Calculator returns a call's results for a page, which are valid until it is called again.
// One goroutine uses it, and it is fastest if the pages ascend.
type Calculator func(page int) (*vector.Vector, error)

// calculation is a Calculator that is given the page's rows.
type calculation func(rows span) (*vector.Vector, error)

// Prepare does the work that a call's calculators share, and returns what makes one.
func (r *Rows) Prepare(c Call) (func() (Calculator, error), error) {
	start := func(frame *framer) calculation { return r.fetch(c, frame) }
	switch {
	case c.Func.Kind == function.Aggregate:
		a, err := r.newAggregate(c)
		if err != nil {
			return nil, err
		}
		start = a.start
	case rankings[c.Func.Name] != nil:
		start = func(*framer) calculation { return r.rank(c) }
	case c.Func.Name == "ntile":
		start = func(*framer) calculation { return r.ntile(c) }
	}
	return func() (Calculator, error) {
		frame, err := r.newFramer(c.Frame)
		if err != nil {
			return nil, err
		}
		calculate := start(frame)
		return func(page int) (*vector.Vector, error) {
			out, err := calculate(span{r.Starts[page], r.Starts[page+1]})
			if frame.err != nil {
				return nil, frame.err
			}
			return out, err
		}, nil
	}, nil
}
