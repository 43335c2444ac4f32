package executor

import (
	"slices"
	"sync/atomic"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

// Row groups are split into tasks within these sizes, so that a file of only one still uses every core.
const (
	minTaskRows = 1 << 16
	maxTaskRows = 1 << 20
)

// scan is what the workers of one Scan share: its conditions, and the units that remain to be read.
type scan struct {
	r    *run
	node *plan.Scan
	// cols lists the columns that may be decoded, and sources their positions in the source.
	cols    []expr.ColID
	sources []int
	// output holds the index in cols of each column asked for.
	output []int
	conds  []scanCond
	tasks  []scanTask
}

// scanCond is a filter of the plan's, or a live one applied to an expression.
type scanCond struct {
	expr *expr.Expr
	live filters.Live
	// target is a live filter's index in the node's Live.
	target int
	// pinned conditions can fail or are volatile, so they run last and in order.
	pinned bool
	// slots holds the index in cols of each column that it reads.
	slots []int
}

type scanTask struct {
	unit       storage.Unit
	start, end int
	// begun, which the tasks of a split unit share, is set by the first that reads from it. It is nil for a whole unit.
	begun *atomic.Bool
}

func (r *run) scan(n *plan.Scan, cols []expr.ColID) (flow, error) {
	s, units, err := r.newScan(n, cols)
	if err != nil {
		return nil, err
	}
	return s.read(units), nil
}

// newScan prepares to read cols, and lists the units of the parts that may match.
func (r *run) newScan(n *plan.Scan, cols []expr.ColID) (*scan, []storage.Unit, error) {
	s := &scan{r: r, node: n}
	s.addConditions()
	set := expr.SetOf(cols...)
	for _, c := range s.conds {
		c.expr.AddColumns(&set)
	}
	s.cols = listOf(set)
	for _, place := range positions(n.Cols, s.cols) {
		s.sources = append(s.sources, n.Positions[place])
	}
	s.output = positions(s.cols, cols)
	for i := range s.conds {
		s.conds[i].slots = positions(s.cols, listOf(s.conds[i].expr.Columns()))
	}
	units, err := s.listUnits()
	s.record(func(a *plan.Actual) { a.UnitsTotal += int64(len(units)) })
	return s, units, err
}

func (s *scan) read(units []storage.Unit) flow {
	s.proveByUnits(units)
	if units = s.pruneByLive(units); s.node.Order != nil {
		s.orderUnits(units)
	}
	if slices.ContainsFunc(units, storage.IsRemote) {
		return s.readRemote(units)
	}
	step := s.taskRows(units)
	for _, unit := range units {
		var begun *atomic.Bool
		if unit.Rows() > step {
			begun = new(atomic.Bool)
		}
		for start := 0; start < unit.Rows(); start += step {
			s.tasks = append(s.tasks, scanTask{unit, start, min(start+step, unit.Rows()), begun})
		}
	}
	return single(&stage{tasks: len(s.tasks), newCursor: s.newCursor})
}

// taskRows returns the most rows in a task. A unit with more than one worker's share of all rows is split, although
// both workers may then decompress the same page. That does not pay where few of its rows are wanted.
func (s *scan) taskRows(units []storage.Unit) int {
	if _, limited := s.r.limited.Load(s.node); limited || s.node.Order != nil || slices.Contains(s.sources, storage.RowID) {
		return maxTaskRows
	}
	total := 0
	for _, unit := range units {
		total += unit.Rows()
	}
	return min(max(total/s.r.threads/vector.BatchRows*vector.BatchRows+vector.BatchRows, minTaskRows), maxTaskRows)
}

func (s *scan) record(update func(*plan.Actual)) {
	s.r.profiler.record(s.node, func(a *plan.Actual) {
		if a.Live == nil {
			a.Live = make([]plan.LiveActual, len(s.node.Live))
		}
		update(a)
	})
}

// addConditions lists the free conditions, those on one column joined so that they take one
// pass over it, then the live filters, and then the pinned conditions.
func (s *scan) addConditions() {
	var pinned []scanCond
	byColumn := map[expr.ColID]int{}
	for _, e := range s.node.Filters {
		e = s.r.resolveSubqueries(s.r.bind(e))
		cols := listOf(e.Columns())
		switch {
		case e.CanFail() || e.Volatile():
			pinned = append(pinned, scanCond{expr: e, pinned: true})
		case len(cols) == 1 && byColumn[cols[0]] > 0:
			joined := &s.conds[byColumn[cols[0]]-1]
			joined.expr = expr.And(joined.expr, e)
		default:
			if s.conds = append(s.conds, scanCond{expr: e}); len(cols) == 1 {
				byColumn[cols[0]] = len(s.conds)
			}
		}
	}
	for i, target := range s.node.Live {
		if live := s.r.live[target.Serial]; live != nil {
			s.conds = append(s.conds, scanCond{expr: s.r.bind(target.Expr), live: live, target: i})
		}
	}
	s.conds = append(s.conds, pinned...)
}

// zones adapts a part's or a unit's zones to column ids.
func (s *scan) zones(zone func(column int) filters.Zone) filters.Zones {
	return filters.Zones{Env: s.r.Env, Of: func(id expr.ColID) filters.Zone {
		return zone(s.node.Positions[slices.Index(s.node.Cols, id)])
	}}
}

// test returns what the zones prove about a condition.
func (s *scan) test(c *scanCond, zones filters.Zones) filters.Verdict {
	switch {
	case c.live != nil:
		return c.live.Test(zones.Zone(c.expr))
	case s.node.Prune:
		return zones.Test(c.expr)
	}
	return filters.MayMatch
}

// listUnits opens the parts that may match.
func (s *scan) listUnits() ([]storage.Unit, error) {
	parts, err := s.r.sourceOf(s.node).Parts(s.r.ctx)
	if err != nil {
		return nil, err
	}
	units := make([][]storage.Unit, len(parts))
	workers := s.r.threads
	if slices.ContainsFunc(parts, storage.IsRemote) {
		workers = fetchAheadUnits
		s.r.remote.Store(true)
	}
	err = s.r.parallelOn(workers, len(parts), func(_, i int) (err error) {
		zones := s.zones(parts[i].Zone)
		for c := range s.conds {
			if s.test(&s.conds[c], zones) == filters.CannotMatch {
				return nil
			}
		}
		units[i], err = parts[i].Units(s.r.ctx)
		return err
	})
	return slices.Concat(units...), err
}

// b2i compiles to a flag instruction, which keeps the loops that use it free of branches.
func b2i(b bool) int {
	if b {
		return 1
	}
	return 0
}
