package window

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// aggregator computes an aggregate once for each run of rows that share a frame.
type aggregator struct {
	rows *Rows
	call Call
	// args holds only the rows that the call takes, and before[i] is how many of those precede row i.
	args   []*vector.Vector
	before []int32

	// results has a row for each frame.
	results *vector.Vector
	some    vector.Vector
	views   []*vector.Vector
}

// A method is given frames, in rows of args, and appends their results by the time that flush returns.
type method interface {
	add(frame parts) error
	flush() error
}

func (r *Rows) aggregate(c Call, frame *framer) (*vector.Vector, error) {
	a := r.newAggregator(c)
	var m method = &running{aggregator: a}
	if c.Frame.Start.Kind != plan.UnboundedPreceding || c.Frame.Exclude != plan.ExcludeNothing {
		m = &tree{aggregator: a}
	}
	from, frames := make([]uint32, r.n), uint32(0)
	var last parts
	err := r.each(func(at *place) (err error) {
		p := frame.parts(at)
		for i, s := range p {
			p[i] = span{int(a.before[s.lo]), int(a.before[max(s.lo, s.hi)])}
		}
		if frames == 0 || p != last {
			last, frames, err = p, frames+1, m.add(p)
		}
		from[at.row] = frames - 1
		return err
	})
	if err == nil {
		err = m.flush()
	}
	if err != nil {
		return nil, err
	}
	out := new(vector.Vector)
	out.Take(a.results, from)
	return out, nil
}

func (r *Rows) newAggregator(c Call) *aggregator {
	taken := vector.Sequence(nil, 0, r.n)
	if c.Filter != nil {
		taken = vector.DropNulls(vector.SelectRange(taken, c.Filter.Words, 1, 1, false), c.Filter.Nulls)
	}
	for _, v := range c.Args {
		if c.Func.Strict {
			taken = vector.DropNulls(taken, v.Nulls)
		}
	}
	a := &aggregator{rows: r, call: c, before: make([]int32, r.n+1), results: vector.New(c.Result, 0)}
	for _, row := range taken {
		a.before[row+1] = 1
	}
	for row := range r.n {
		a.before[row+1] += a.before[row]
	}
	for _, v := range c.Args {
		arg := new(vector.Vector)
		arg.Take(v, taken)
		arg.DropUnusedNulls()
		a.args, a.views = append(a.args, arg), append(a.views, new(vector.Vector))
	}
	return a
}

func (a *aggregator) newAccumulator(groups int) function.Accumulator {
	argTypes := make([]types.Type, len(a.args))
	for i, v := range a.args {
		argTypes[i] = v.Type
	}
	acc := a.call.Func.NewAccumulator(a.rows.env, argTypes, a.call.Result)
	acc.Grow(groups)
	return acc
}

// emit appends the results of n groups of acc.
func (a *aggregator) emit(acc function.Accumulator, first, n int) error {
	a.some.Reset(a.call.Result, n)
	if err := acc.Result(first, &a.some); err != nil {
		return err
	}
	a.results.Append(&a.some, nil)
	return cmp.Or(a.rows.check(), a.call.Grow(a.results.Size()+acc.Size()))
}

// running serves frames that start with their partition, and so only ever gain rows.
type running struct {
	*aggregator
	acc   function.Accumulator
	group int
	added span
}

func (r *running) add(frame parts) error {
	s := frame[0]
	if r.acc == nil || s.lo != r.added.lo || s.hi < r.added.hi {
		// A new group is cheaper than a new accumulator, but keeps the old ones' memory.
		if r.group++; r.acc == nil || r.group == vector.BatchRows {
			r.acc, r.group = r.newAccumulator(1), 0
		}
		r.acc.Grow(r.group + 1)
		r.added = span{s.lo, s.lo}
	}
	if s.hi > r.added.hi {
		for i, v := range r.args {
			r.views[i].Slice(v, r.added.hi, s.hi)
		}
		if err := r.acc.UpdateOne(uint32(r.group), s.hi-r.added.hi, r.views); err != nil {
			return err
		}
		r.added.hi = s.hi
	}
	return r.emit(r.acc, r.group, 1)
}

func (r *running) flush() error { return nil }

// fanout is the number of rows or nodes under a node of a tree.
const (
	fanoutBits = 4
	fanout     = 1 << fanoutBits
)

// tree serves any frame from a segment tree, in logarithmic time. It works on many frames
// at once, so that each call of an accumulator adds many rows or nodes.
type tree struct {
	*aggregator
	// levels[k] has a group for every fanout^(k+1) rows. It is built when a frame first needs it.
	levels []function.Accumulator
	frames []parts
	listed int
}

// additions lists rows or nodes, and the group to which each is added.
type additions struct{ from, to []uint32 }

func (a *additions) add(lo, hi, group int) {
	for i := lo; i < hi; i++ {
		a.from, a.to = append(a.from, uint32(i)), append(a.to, uint32(group))
	}
}

// apply adds rows, if level is 0, or else nodes of levels[level-1].
func (t *tree) apply(acc function.Accumulator, level int, a additions) error {
	if len(a.from) == 0 {
		return nil
	}
	if level == 0 {
		for i, v := range t.args {
			t.views[i].Take(v, a.from)
		}
		return acc.Update(a.to, t.views)
	}
	for nodes := int(t.before[len(t.before)-1]); len(t.levels) < level; {
		below, all := len(t.levels), additions{}
		count := nodes >> (fanoutBits * (below + 1))
		for node := range count {
			all.add(node*fanout, (node+1)*fanout, node)
		}
		built := t.newAccumulator(count)
		if err := t.apply(built, below, all); err != nil {
			return err
		}
		t.levels = append(t.levels, built)
	}
	return acc.Merge(t.levels[level-1], a.from, a.to)
}

func (t *tree) add(frame parts) error {
	// Aggregates that build arrays or strings hold every row of every frame until the flush.
	const maxListedRows = 1 << 16
	if t.call.Result.Layout() == types.LayoutBytes && t.call.Func.Name != "min" && t.call.Func.Name != "max" {
		t.listed += frame[0].len() + frame[2].len()
	}
	if t.frames = append(t.frames, frame); len(t.frames) < vector.BatchRows && t.listed < maxListedRows {
		return nil
	}
	return t.flush()
}

func (t *tree) flush() error {
	if len(t.frames) == 0 {
		return nil
	}
	acc, n := t.newAccumulator(len(t.frames)), len(t.frames)
	for part := range len(parts{}) {
		if err := t.addPart(acc, part); err != nil {
			return err
		}
	}
	t.frames, t.listed = t.frames[:0], 0
	return t.emit(acc, 0, n)
}

// addPart adds each frame's ragged left ends going up the tree and its right ends coming down, which keeps the rows in order.
func (t *tree) addPart(acc function.Accumulator, part int) error {
	const maxLevels = 8 // fanout^8 is more rows than a table holds.
	var left, right [maxLevels]additions
	for group, frame := range t.frames {
		s := frame[part]
		for level := 0; s.lo < s.hi; level++ {
			if s.len() < 2*fanout {
				left[level].add(s.lo, s.hi, group)
				break
			}
			inner := span{(s.lo + fanout - 1) / fanout, s.hi / fanout}
			left[level].add(s.lo, inner.lo*fanout, group)
			right[level].add(inner.hi*fanout, s.hi, group)
			s = inner
		}
	}
	for level, a := range left {
		if err := t.apply(acc, level, a); err != nil {
			return err
		}
	}
	for level, a := range slices.Backward(right[:]) {
		if err := t.apply(acc, level, a); err != nil {
			return err
		}
	}
	return nil
}
