package executor

import (
	"cmp"
	"iter"
	"slices"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
)

// orderUnits puts first the units whose best possible value is best, and before those the ones that prove nothing.
func (s *scan) orderUnits(units []storage.Unit) {
	key := s.node.Order
	order := s.r.orderOf(*key)
	type ranked struct {
		unit  storage.Unit
		place int
		best  types.Value
		known bool
	}
	ranks, zoneOf := make([]ranked, len(units)), s.zoneOf(s.r.meta.Ref(key.Col))
	for i, unit := range units {
		ranks[i].unit, ranks[i].place = unit, i
		ranks[i].best, ranks[i].known = order.Best(zoneOf(unit))
	}
	slices.SortFunc(ranks, func(a, b ranked) int {
		if !a.known || !b.known {
			return cmp.Or(b2i(a.known)-b2i(b.known), a.place-b.place)
		}
		return cmp.Or(order.Compare(a.best, b.best), a.place-b.place)
	})
	for i := range ranks {
		units[i] = ranks[i].unit
	}
}

func (r *run) orderOf(key plan.SortKey) filters.Order {
	return filters.Order{Type: r.meta.Column(key.Col).Type, Desc: key.Desc, NullsFirst: key.NullsFirst}
}

// provable returns the condition of the TopN's bound, if counting the scan's rows can move that.
func (s *scan) provable() *scanCond {
	for i := range s.conds {
		if _, ok := s.conds[i].live.(*filters.Bound); ok && s.node.Top > 0 && s.conds[i].target == len(s.node.Live)-1 {
			return &s.conds[i]
		}
	}
	return nil
}

// hasAllRows reports whether none of a unit's rows is deleted. Only then is the zone of their ids exact.
func hasAllRows(unit storage.Unit) bool { return unit.Zone(storage.RowID).Exact }

// proveByUnits moves the bound before anything is read, so that no worker begins a unit that is not needed.
func (s *scan) proveByUnits(units []storage.Unit) {
	c := s.provable()
	if c == nil {
		return
	}
	zoneOf := s.zoneOf(c.expr)
	s.proveBound(c, func(yield func(filters.Zone, int) bool) {
		for _, unit := range units {
			if hasAllRows(unit) && !yield(zoneOf(unit), unit.Rows()) {
				return
			}
		}
	})
}

// proveByPages moves the bound by the pages of the open unit, in case the best rows are its last.
func (c *scanCursor) proveByPages(unit storage.Unit) error {
	cond := c.provable()
	if cond == nil || !c.prunesWithin(cond) || !hasAllRows(unit) {
		return nil
	}
	pages, err := c.reader.Pages(cond.slots[0])
	c.proveBound(cond, func(yield func(filters.Zone, int) bool) {
		for _, page := range pages {
			if !yield(c.pageZones(page).Zone(cond.expr), page.End-page.Start) {
				return
			}
		}
	})
	return err
}

// proveBound moves a TopN's bound to the best value that enough rows are known not to sort after.
// It is given the key's zones over stretches that do not overlap, with their numbers of rows.
func (s *scan) proveBound(c *scanCond, stretches iter.Seq2[filters.Zone, int]) {
	order := s.r.orderOf(*s.node.Order)
	order.Type = c.expr.Type
	type proof struct {
		worst types.Value
		rows  int64
	}
	var proofs []proof
	// enough is the best proof so far that suffices alone. Those no better than it are of no use.
	var enough proof
	for z, n := range stretches {
		rows := int64(n)
		if z.NullsKnown && !z.AllNull && !order.NullsFirst {
			rows, z.Nulls = rows-z.Nulls, 0
		}
		switch worst, known := order.Worst(z); {
		case !known || enough.rows > 0 && order.Compare(worst, enough.worst) >= 0:
		case rows >= s.node.Top:
			enough = proof{worst, rows}
		default:
			proofs = append(proofs, proof{worst, rows})
		}
	}
	if enough.rows > 0 {
		proofs = append(proofs, enough)
	}
	slices.SortFunc(proofs, func(a, b proof) int { return order.Compare(a.worst, b.worst) })
	needed := s.node.Top
	for _, p := range proofs {
		if needed -= p.rows; needed <= 0 {
			c.live.(*filters.Bound).Tighten(p.worst)
			return
		}
	}
}

// retestPages drops the pages that a bound has come to rule out since the unit was opened.
// It waits until a range yields nothing, and for twice as many ranges each time.
func (c *scanCursor) retestPages() (err error) {
	if c.ranges++; c.count > 0 || c.ranges < c.retestAt {
		return nil
	}
	c.retestAt = 2 * c.ranges
	for _, f := range c.active {
		if bound, ok := f.live.(*filters.Bound); ok && len(c.spans) > 0 && bound.Moves() != f.testedMoves {
			f.testedMoves = bound.Moves()
			if c.spans, err = c.pruneWithin(c.reader, f.scanCond, c.spans); err != nil {
				return err
			}
		}
	}
	return nil
}

// noteBound remembers a filter that ruled out a unit, if it is the bound on the column by which the units are ordered.
func (c *scanCursor) noteBound(f *scanFilter) {
	if _, isBound := f.live.(*filters.Bound); isBound && c.node.Order != nil && f.expr.Op == expr.OpColumn && f.expr.Col == c.node.Order.Col {
		c.bound = f
	}
}

// beyondBound reports whether the bound has ruled out an earlier unit, which promised at least as much as this task's.
func (c *scanCursor) beyondBound(task int) bool {
	if c.bound != nil {
		c.bound.unitsRemoved += int64(b2i(c.tasks[task].start == 0))
	}
	return c.bound != nil
}
