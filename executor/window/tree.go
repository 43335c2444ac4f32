package window

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// fanout is the number of rows or nodes under a node of a tree.
const (
	fanoutBits = 4
	fanout     = 1 << fanoutBits
)

// tree serves any frame from a segment tree, in logarithmic time. It works on many frames
// at once, so that each call of an accumulator adds many rows or nodes.
type tree struct {
	*aggregator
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
		return t.addRows(acc, a)
	}
	nodes, err := t.level(level - 1)
	if err != nil {
		return err
	}
	return acc.Merge(nodes, a.from, a.to)
}

// addRows overwrites a.from.
func (t *tree) addRows(acc function.Accumulator, a additions) error {
	return t.args.eachRun(a.from, func(cols []*vector.Vector, run span) error {
		for i, v := range cols {
			t.views[i].Take(v, a.from[run.lo:run.hi])
		}
		return acc.Update(a.to[run.lo:run.hi], t.views)
	})
}

// level returns levels[k], and builds it if no calculator has.
func (t *tree) level(k int) (function.Accumulator, error) {
	t.building.Lock()
	defer t.building.Unlock()
	for len(t.levels) <= k {
		built, err := t.buildLevel()
		if err != nil {
			return nil, err
		}
		t.levels = append(t.levels, built)
	}
	return t.levels[k], nil
}

func (t *tree) buildLevel() (_ function.Accumulator, err error) {
	below := len(t.levels)
	count := t.starts[len(t.starts)-1] >> (fanoutBits * (below + 1))
	built, held := t.newAccumulator(0), int64(0)
	var some additions
	for node := 0; node < count && err == nil; {
		some.from, some.to = some.from[:0], some.to[:0]
		for ; node < count && len(some.from) < vector.BatchRows; node++ {
			some.add(node*fanout, (node+1)*fanout, node)
		}
		if built.Grow(node); below == 0 {
			err = t.addRows(built, some)
		} else {
			err = built.Merge(t.levels[below-1], some.from, some.to)
		}
		if size := built.Size(); err == nil {
			err, held = t.rows.Account.Reserve(size-held), size
		}
	}
	return built, err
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
	return cmp.Or(t.emit(acc, 0, n), t.rows.check())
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
