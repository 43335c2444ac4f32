package executor

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
)

// pruneByLive drops the units that a live filter already rules out. That is often all but a few, which then need no workers.
func (s *scan) pruneByLive(units []storage.Unit) []storage.Unit {
	for i := range s.conds {
		c, before := &s.conds[i], len(units)
		if c.live == nil {
			continue
		}
		zoneOf := s.zoneOf(c.expr)
		units = slices.DeleteFunc(units, func(u storage.Unit) bool { return c.live.Test(zoneOf(u)) == filters.CannotMatch })
		s.record(func(a *plan.Actual) {
			c.describe(&a.Live[c.target], s.r.Env.Style())
			a.Live[c.target].UnitsRemoved += int64(before - len(units))
		})
	}
	return units
}

// zoneOf returns the way to an expression's zone in each of many units.
func (s *scan) zoneOf(e *expr.Expr) func(storage.Unit) filters.Zone {
	if e.Op == expr.OpColumn {
		column := s.node.Positions[slices.Index(s.node.Cols, e.Col)]
		return func(u storage.Unit) filters.Zone { return u.Zone(column) }
	}
	return func(u storage.Unit) filters.Zone { return s.zones(u.Zone).Zone(e) }
}

// prune chooses the filters that a task needs, opens its unit if any row may match, and returns the ranges to read.
func (c *scanCursor) prune(t scanTask) ([]span, error) {
	slices.SortStableFunc(c.filters, func(a, b *scanFilter) int {
		if a.pinned || b.pinned {
			return b2i(a.pinned) - b2i(b.pinned)
		}
		return cmp.Compare(a.rank(), b.rank())
	})
	zones := c.zones(t.unit.Zone)
	c.active = c.active[:0]
	for _, f := range c.filters {
		switch c.test(f.scanCond, zones) {
		case filters.CannotMatch:
			f.unitsRemoved += int64(b2i(t.start == 0))
			c.noteBound(f)
			return nil, nil
		case filters.MayMatch:
			f.trialSeen, f.trialPassed, f.resting = 0, 0, false
			c.active = append(c.active, f)
		case filters.AllMatch:
			f.rested = true
		}
	}
	if err := c.reader.Open(c.r.ctx, t.unit); err != nil {
		return nil, err
	}
	if err := c.proveByPages(t.unit); err != nil {
		return nil, err
	}
	spans := []span{{Start: t.start, End: t.end}}
	for _, f := range c.active {
		var err error
		if spans, err = c.pruneWithin(c.reader, f.scanCond, spans); len(spans) == 0 || err != nil {
			f.unitsRemoved += int64(b2i(t.begun == nil))
			return nil, err
		}
	}
	for _, f := range c.active {
		var err error
		if spans, err = c.pruneByDictionary(f, t.unit, spans); len(spans) == 0 || err != nil {
			f.unitsRemoved += int64(b2i(t.begun == nil))
			return nil, err
		}
	}
	return spans, nil
}

// prunesWithin reports whether a filter is one that a unit's indexes and dictionaries can answer.
func (s *scan) prunesWithin(f *scanCond) bool {
	return len(f.slots) == 1 && s.sources[f.slots[0]] != storage.RowID && (f.live != nil || s.node.Prune)
}

// pruneWithin narrows spans by the open unit's Bloom filter and pages.
func (s *scan) pruneWithin(reader storage.Reader, f *scanCond, spans []span) ([]span, error) {
	if !s.prunesWithin(f) {
		return spans, nil
	}
	slot := f.slots[0]
	if values := f.required(); values != nil {
		if may, err := reader.MayContain(slot, values); !may || err != nil {
			return nil, err
		}
	}
	pages, err := reader.Pages(slot)
	if len(pages) < 2 || err != nil {
		return spans, err
	}
	var kept []span
	for _, page := range pages {
		switch last := len(kept) - 1; {
		case s.test(f, s.pageZones(page)) == filters.CannotMatch:
		case last >= 0 && kept[last].End == page.Start:
			kept[last].End = page.End
		default:
			kept = append(kept, span{Start: page.Start, End: page.End})
		}
	}
	return intersectSpans(spans, kept), nil
}

// pageZones serves an expression of the page's column alone.
func (s *scan) pageZones(page storage.Page) filters.Zones {
	return filters.Zones{Env: s.r.Env, Of: func(expr.ColID) filters.Zone { return page.Zone }}
}

// required returns the few values of which the filter's column must have one, if there are such.
func (f *scanCond) required() []types.Value {
	if keys, ok := f.live.(*filters.Keys); ok && f.expr.Op == expr.OpColumn {
		return keys.List()
	}
	if f.live == nil {
		for _, conjunct := range expr.Conjuncts(f.expr) {
			if values := filters.Required(conjunct); values != nil {
				return values
			}
		}
	}
	return nil
}

func intersectSpans(a, b []span) []span {
	var both []span
	for len(a) > 0 && len(b) > 0 {
		if s := (span{Start: max(a[0].Start, b[0].Start), End: min(a[0].End, b[0].End)}); s.Start < s.End {
			both = append(both, s)
		}
		if a[0].End < b[0].End {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}
