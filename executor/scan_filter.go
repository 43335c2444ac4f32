package executor

import (
	"time"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// scanFilter is one worker's use of a scanCond, with what it has cost and removed.
type scanFilter struct {
	*scanCond
	filter     *expr.Filter
	projection *expr.Projection
	scratch    filters.Scratch
	input      vector.Batch

	// guess is the cost for each row in nanoseconds until it has been measured.
	guess        float64
	spent        time.Duration
	seen, passed int64
	// trialSeen and trialPassed count within the unit. A runtime filter that removes too
	// little there rests until the next, since data is often clustered.
	trialSeen, trialPassed int
	resting, rested        bool
	// failed says that a live filter's expression has raised an error, after which it tests only zones.
	failed       bool
	unitsRemoved int64
	// vainUnits counts the units since a dictionary last ruled out rows.
	vainUnits int
	// testedMoves is how often a bound had moved when pages were last tested again.
	testedMoves int64
}

const (
	trialRows = 4096
	// A runtime filter rests if it passes more than this share.
	uselessShare = 0.85
)

func (s *scan) newFilter(cond *scanCond) (f *scanFilter, err error) {
	f = &scanFilter{scanCond: cond, input: vector.Batch{Cols: make([]*vector.Vector, len(cond.slots))}}
	var ids []expr.ColID
	for _, slot := range cond.slots {
		ids = append(ids, s.cols[slot])
		f.guess += float64(2 + 8*b2i(s.r.meta.Column(s.cols[slot]).Type.Layout() == types.LayoutBytes))
	}
	if cond.expr.Op == expr.OpIsNotNull {
		// It seldom removes much, so it starts last.
		f.guess *= 100
	}
	if cond.live == nil {
		f.filter, err = expr.NewFilter(cond.expr, s.r.scope(ids))
	} else {
		f.projection, err = expr.NewProjection([]*expr.Expr{cond.expr}, s.r.scope(ids))
	}
	return f, err
}

// rank is the cost of removing one row. Filters run in ascending order of it.
func (f *scanFilter) rank() float64 {
	if f.seen == 0 {
		return 2 * f.guess
	}
	return float64(f.spent) / float64(f.seen-f.passed+1)
}

// apply returns which of the cursor's remaining rows pass.
func (f *scanFilter) apply(c *scanCursor) (passed []uint32, err error) {
	start := time.Now()
	f.input.Len = c.count
	for i, slot := range f.slots {
		if f.input.Cols[i], err = c.column(slot); err != nil {
			return nil, err
		}
	}
	passed, err = f.selectInput()
	f.spent, f.seen, f.passed = f.spent+time.Since(start), f.seen+int64(c.count), f.passed+int64(len(passed))
	if _, fixed := f.live.(*filters.Keys); fixed {
		f.trialSeen, f.trialPassed = f.trialSeen+c.count, f.trialPassed+len(passed)
		f.resting = f.trialSeen >= trialRows && float64(f.trialPassed) > uselessShare*float64(f.trialSeen)
		f.rested = f.rested || f.resting
	}
	return passed, err
}

func (f *scanFilter) selectInput() ([]uint32, error) {
	if f.live == nil {
		return f.filter.Select(&f.input)
	}
	b, err := f.projection.Eval(&f.input, nil)
	if err != nil && f.expr.CanFail() {
		// The join or sort computes the same, and fails if that row reaches it.
		f.failed = true
		return vector.Sequence(nil, 0, f.input.Len), nil
	} else if err != nil {
		return nil, err
	}
	return f.live.Select(b.Cols[0], &f.scratch), nil
}

// report adds a live filter's work to a profile.
func (f *scanFilter) report(a *plan.LiveActual, style *types.Style) {
	f.describe(a, style)
	a.SwitchedOff = a.SwitchedOff || f.rested || f.failed
	a.UnitsRemoved, a.RowsRemoved = a.UnitsRemoved+f.unitsRemoved, a.RowsRemoved+f.seen-f.passed
}

// describe puts a live filter's kind and present bounds in a profile.
func (c *scanCond) describe(a *plan.LiveActual, style *types.Style) {
	kind, bounds := c.live.Describe()
	if a.Kind = kind; bounds.HasMin {
		a.Min = string(types.AppendText(nil, c.expr.Type, bounds.Min, style))
	}
	if bounds.HasMax {
		a.Max = string(types.AppendText(nil, c.expr.Type, bounds.Max, style))
	}
}
