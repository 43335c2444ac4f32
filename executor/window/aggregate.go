package window

import (
	"cmp"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// aggregate is what the calculators of one aggregate call share. It numbers only the rows that the call takes.
type aggregate struct {
	rows *Rows
	call Call
	// taken marks those rows, or is nil if they are all. starts is where each page begins among them.
	taken  *marks
	starts []int

	// levels[k] has a group for every fanout^(k+1) rows. It is built when a frame first needs it.
	building sync.Mutex
	levels   []function.Accumulator
}

func (r *Rows) newAggregate(c Call) (*aggregate, error) {
	a := &aggregate{rows: r, call: c, starts: r.Starts}
	if c.Filter == nil && (!c.Func.Strict || !slices.ContainsFunc(c.Args, func(arg Column) bool { return arg.Nullable })) {
		return a, nil
	}
	if err := r.Account.Reserve(marksSize(r.n)); err != nil {
		return nil, err
	}
	a.taken, a.starts = newMarks(r.n), make([]int, len(r.Starts))
	var mu sync.Mutex
	err := r.EachPages(func(first, end int) error {
		for page := first; page < end; page++ {
			_, taken, err := a.choose(page)
			if err != nil {
				return err
			}
			mu.Lock()
			a.taken.add(r.Starts[page], taken)
			mu.Unlock()
		}
		return nil
	})
	a.taken.count()
	for page, start := range r.Starts {
		a.starts[page] = a.taken.before(start)
	}
	return a, err
}

// choose returns a page's arguments, and which of its rows the call takes.
func (a *aggregate) choose(page int) (args []*vector.Vector, taken []uint32, err error) {
	if args, err = loaderOf(a.call.Args...)(page); err != nil {
		return nil, nil, err
	}
	taken = vector.Sequence(nil, 0, a.rows.Starts[page+1]-a.rows.Starts[page])
	if a.call.Filter != nil {
		var filter vector.Vector
		if err := a.call.Filter.Load(page, &filter); err != nil {
			return nil, nil, err
		}
		taken = vector.DropNulls(vector.SelectRange(taken, filter.Words, 1, 1, false), filter.Nulls)
	}
	for _, v := range args {
		if a.call.Func.Strict {
			taken = vector.DropNulls(taken, v.Nulls)
		}
	}
	return args, taken, nil
}

// load is the loader of the arguments of the rows that the call takes.
func (a *aggregate) load(page int) ([]*vector.Vector, error) {
	if err := a.rows.check(); err != nil {
		return nil, err
	}
	if a.taken == nil {
		return loaderOf(a.call.Args...)(page)
	}
	args, taken, err := a.choose(page)
	for i, v := range args {
		args[i] = new(vector.Vector)
		args[i].Take(v, taken)
		args[i].DropUnusedNulls()
	}
	return args, err
}

func (a *aggregate) newAccumulator(groups int) function.Accumulator {
	argTypes := make([]types.Type, len(a.call.Args))
	for i, arg := range a.call.Args {
		argTypes[i] = arg.Type
	}
	acc := a.call.Func.NewAccumulator(a.rows.Env, argTypes, a.call.Result)
	acc.Grow(groups)
	return acc
}

// aggregator is one calculator. It computes the aggregate once for each run of rows that share a frame.
type aggregator struct {
	*aggregate
	args  pager
	views []*vector.Vector
	// results has a row for each frame.
	results *vector.Vector
	some    vector.Vector
	held    int64
}

// A method is given frames, in taken rows, and appends their results by the time that flush returns.
type method interface {
	add(frame parts) error
	flush() error
}

func (a *aggregate) start(frame *framer) calculation {
	g := &aggregator{aggregate: a, args: pager{starts: a.starts, load: a.load}, results: vector.New(a.call.Result, 0)}
	for range a.call.Args {
		g.views = append(g.views, new(vector.Vector))
	}
	var m method = &running{aggregator: g}
	if a.call.Frame.Start.Kind != plan.UnboundedPreceding || a.call.Frame.Exclude != plan.ExcludeNothing {
		m = &tree{aggregator: g}
	}
	var from []uint32
	var last parts
	out, spare := new(vector.Vector), new(vector.Vector)
	return func(rows span) (*vector.Vector, error) {
		// The last frame's result is kept, since the next rows may share it.
		if n := g.results.Len; n > 1 {
			spare.Reset(a.call.Result, 0)
			spare.Append(g.results, []uint32{uint32(n - 1)})
			spare.Narrow()
			g.results, spare = spare, g.results
		}
		from = vector.Room(from, rows.len())
		frames := uint32(g.results.Len)
		err := a.rows.each(rows, func(at *place) (err error) {
			p := frame.parts(at)
			for i, s := range p {
				if p[i].hi = max(s.lo, s.hi); a.taken != nil {
					p[i] = span{a.taken.before(s.lo), a.taken.before(p[i].hi)}
				}
			}
			if frames == 0 || p != last {
				last, frames, err = p, frames+1, m.add(p)
			}
			from[at.row-rows.lo] = frames - 1
			return err
		})
		if err == nil {
			err = m.flush()
		}
		if err != nil {
			return nil, err
		}
		out.Take(g.results, from)
		return out, nil
	}
}

// emit appends the results of n groups of acc.
func (g *aggregator) emit(acc function.Accumulator, first, n int) error {
	g.some.Reset(g.call.Result, n)
	if err := acc.Result(first, &g.some); err != nil {
		return err
	}
	g.results.Append(&g.some, nil)
	return g.hold(acc)
}

// hold reserves the most that the results and a state have taken.
func (g *aggregator) hold(acc function.Accumulator) error {
	size := 2*g.results.Size() + acc.Size()
	if size <= g.held {
		return nil
	}
	grown := size - g.held
	g.held = size
	return cmp.Or(g.rows.check(), g.rows.Account.Reserve(grown))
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
	for r.added.hi < s.hi {
		page, err := r.args.at(r.added.hi)
		if err != nil {
			return err
		}
		end := min(s.hi, page.hi)
		for i, v := range page.cols {
			r.views[i].Slice(v, r.added.hi-page.lo, end-page.lo)
		}
		if err := cmp.Or(r.acc.UpdateOne(uint32(r.group), end-r.added.hi, r.views), r.hold(r.acc)); err != nil {
			return err
		}
		r.added.hi = end
	}
	return r.emit(r.acc, r.group, 1)
}

func (r *running) flush() error { return nil }
