package executor

import (
	"cmp"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/executor/hashtable"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// grouper is one worker's groups for one set of keys, with the state of every call.
type grouper struct {
	*aggregation
	set []int
	// groups is nil if the set is empty. Then there is one group.
	groups       *hashtable.Groups
	accumulators []function.Accumulator
	// stages holds the rows of each staged call.
	stages []*stagedRows
	held   hold

	// keyAt is where the input has the keys.
	keyAt       []int
	finder      hashtable.Finder
	keyCols     []*vector.Vector
	ids, subset []uint32
	// moved marks the groups that were merged into another grouper's.
	moved []bool
}

func (a *aggregation) newGrouper(set []int) *grouper {
	g := &grouper{aggregation: a, set: set, keyAt: a.keyPlaces(set), held: a.r.hold(), keyCols: make([]*vector.Vector, len(set))}
	if len(set) > 0 {
		keyTypes := make([]types.Type, len(set))
		for i, k := range set {
			keyTypes[i] = a.exprs[k].Type
		}
		g.groups = hashtable.NewGroups(keyTypes)
	}
	g.stages = make([]*stagedRows, len(a.calls))
	for i := range a.calls {
		call := &a.calls[i]
		g.accumulators = append(g.accumulators, call.newAccumulator(a.r.Env))
		if call.staged() {
			g.stages[i] = newStagedRows(call, len(set) > 0)
		}
	}
	g.grow()
	return g
}

func (g *grouper) len() int {
	if g.groups == nil {
		return 1
	}
	return g.groups.Len()
}

func (g *grouper) keyColumns() []*vector.Vector {
	if g.groups == nil {
		return nil
	}
	return g.groups.Keys()
}

func (g *grouper) grow() {
	for _, acc := range g.accumulators {
		acc.Grow(g.len())
	}
}

// assign finds the group of each row of values, which begin with all the keys.
func (g *grouper) assign(values *vector.Batch) {
	if g.groups != nil {
		pickColumns(g.keyCols, values.Cols, g.set)
		g.ids = g.groups.Insert(g.keyCols)
		g.grow()
	}
}

// update adds a call's inputs, which belong to the given rows of the assigned batch, or to all n if rows is nil.
func (g *grouper) update(call int, inputs []*vector.Vector, rows []uint32, n int) error {
	ids := g.ids
	if rows != nil {
		if n = len(rows); g.groups != nil {
			g.subset = vector.Room(g.subset, n)
			vector.Gather(g.subset, ids, rows)
			ids = g.subset
		}
	}
	switch {
	case g.stages[call] != nil:
		g.stages[call].add(ids, inputs)
		return nil
	case g.groups == nil:
		return g.accumulators[call].UpdateOne(0, n, inputs)
	}
	return g.accumulators[call].Update(ids, inputs)
}

// reserve accounts for what g holds. If memory is short, it first writes its staged rows, unless they are few.
func (g *grouper) reserve() error {
	size, staged := int64(len(g.moved)), g.stagedSize()
	if g.groups != nil {
		size += g.groups.Size()
	}
	for _, acc := range g.accumulators {
		size += acc.Size()
	}
	if staged >= cmp.Or(g.r.SpillBytes, readAheadBytes) && g.r.pressed(g.size.Load()+size+staged-g.held.size) {
		if err := g.spillStaged(); err != nil {
			return err
		}
		staged = g.stagedSize()
	}
	g.size.Add(size + staged - g.held.size)
	return g.held.resize(size + staged)
}

// finish merges the workers' groupers for one set, and returns the flow of the groups.
func (a *aggregation) finish(groupers []*grouper, overflow *partitions) (flow, error) {
	slices.SortStableFunc(groupers, func(x, y *grouper) int { return y.len() - x.len() })
	staged := slices.ContainsFunc(groupers[0].stages, func(s *stagedRows) bool { return s != nil })
	spilled, err := overflow.finish()
	if err != nil {
		return nil, err
	}
	if g := groupers[0]; staged || spilled || g.len() < rowsPerTask {
		if err := g.takeOver(groupers[1:]); err != nil {
			return nil, err
		}
		own := lazy(func() (flow, error) {
			err := g.feedStaged()
			return g.results(), err
		})
		if spilled {
			return concat(g.spilledGroups(overflow), own), nil
		}
		return own, nil
	}
	flows := make([]flow, len(groupers))
	for i, g := range groupers {
		for _, earlier := range groupers[:i] {
			if err := g.moveShared(earlier); err != nil {
				return nil, err
			}
		}
		flows[i] = g.results()
	}
	return concat(flows...), nil
}

// takeOver adds all the groups of the others to g.
func (g *grouper) takeOver(others []*grouper) error {
	for _, other := range others {
		to := make([]uint32, other.len())
		var view taker
		keys := other.keyColumns()
		for lo := 0; g.groups != nil && lo < len(to); lo += vector.BatchRows {
			if err := g.r.check(); err != nil {
				return err
			}
			copy(to[lo:], g.groups.Insert(view.slice(keys, lo, min(lo+vector.BatchRows, len(to))).Cols))
		}
		g.grow()
		from := vector.Sequence(nil, 0, len(to))
		err := g.eachCall(len(to), func(i int) error {
			if g.stages[i] != nil {
				return g.stages[i].takeOver(g.r, other.stages[i], to)
			}
			for lo := 0; lo < len(to); lo += rowsPerTask {
				hi := min(lo+rowsPerTask, len(to))
				if err := cmp.Or(g.r.check(), g.accumulators[i].Merge(other.accumulators[i], from[lo:hi], to[lo:hi])); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		g.size.Add(-other.held.size)
		other.held.release()
		*other = grouper{}
		if err := g.reserve(); err != nil {
			return err
		}
	}
	return nil
}

// feedStaged gives the staged rows to their calls.
func (g *grouper) feedStaged() error {
	feed := func(i int) error {
		if g.stages[i] == nil {
			return nil
		}
		defer func() { g.stages[i] = nil }()
		return g.stages[i].feed(g.r, g.node, g.accumulators[i])
	}
	if !g.hasWritten() {
		return cmp.Or(g.eachCall(g.len(), feed), g.reserve())
	}
	// The calls take turns, each with all the memory.
	err := cmp.Or(g.spillStaged(), g.reserve())
	for i := 0; i < len(g.calls) && err == nil; i++ {
		err = cmp.Or(feed(i), g.reserve())
	}
	return err
}

// eachCall works on the calls in parallel, if that many groups or what is held make it worthwhile.
func (g *grouper) eachCall(groups int, work func(call int) error) error {
	c, workers := crew{tasks: len(g.calls)}, 1
	if groups >= rowsPerTask || g.held.size > readAheadBytes {
		workers = g.r.threads
	}
	return c.run(workers, func(_, call int) error { return work(call) })
}

// moveShared merges into earlier the groups that both have. The rest stay where they are, so workers
// that saw different keys, as they do when the input is clustered, copy nothing.
func (g *grouper) moveShared(earlier *grouper) error {
	if g.moved == nil {
		g.moved = make([]bool, g.len())
	}
	tasks := (g.len() + rowsPerTask - 1) / rowsPerTask
	from, to := make([][]uint32, tasks), make([][]uint32, tasks)
	all := g.groups.CodedKeys()
	finders, views := make([]hashtable.Finder, g.r.threads), make([]taker, g.r.threads)
	err := g.r.parallel(tasks, func(worker, task int) error {
		end := min((task+1)*rowsPerTask, g.len())
		for lo := task * rowsPerTask; lo < end; lo += vector.BatchRows {
			keys := views[worker].slice(all, lo, min(lo+vector.BatchRows, end))
			for i, id := range earlier.groups.Find(keys.Cols, &finders[worker]) {
				if id != hashtable.Absent && !g.moved[lo+i] {
					g.moved[lo+i] = true
					from[task], to[task] = append(from[task], uint32(lo+i)), append(to[task], id)
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return g.eachCall(g.len(), func(call int) (err error) {
		for task := 0; task < tasks && err == nil; task++ {
			if err = g.r.check(); err == nil {
				err = earlier.accumulators[call].Merge(g.accumulators[call], from[task], to[task])
			}
		}
		return err
	})
}

func (g *grouper) results() flow {
	keys := g.keyColumns()
	// Most accumulators serve one goroutine at a time.
	locks := make([]sync.Mutex, len(g.calls))
	result := func(call, first int, out *vector.Vector) error {
		if _, ok := g.accumulators[call].(function.Rereadable); !ok {
			locks[call].Lock()
			defer locks[call].Unlock()
		}
		return g.accumulators[call].Result(first, out)
	}
	return g.r.ranges(g.len(), g.r.taskRows(g.len()), func() func(lo, hi int) (*vector.Batch, error) {
		var all, kept taker
		var rows []uint32
		return func(lo, hi int) (*vector.Batch, error) {
			if g.moved != nil {
				if rows = vector.SelectBools(rows, g.moved[lo:hi], false); len(rows) == 0 {
					return nil, nil
				}
			}
			all.start(len(keys)+len(g.calls), hi-lo)
			for i, v := range keys {
				all.vectors[i].Slice(v, lo, hi)
			}
			for i := range g.calls {
				out := &all.vectors[len(keys)+i]
				out.Reset(g.calls[i].typ, hi-lo)
				if err := result(i, lo, out); err != nil {
					return nil, err
				}
			}
			if g.moved != nil {
				return kept.keep(&all.out, rows), nil
			}
			return &all.out, nil
		}
	}).then(g.held.release)
}
