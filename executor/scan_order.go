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

// proveBound starts a TopN's bound at the best value that enough rows are known not to sort after, so
// that no worker begins a unit that is not needed.
func (s *scan) proveBound(units []storage.Unit) {
	target := s.node.Live[len(s.node.Live)-1]
	bound, ok := s.r.live[target.Serial].(*filters.Bound)
	if !ok {
		return
	}
	key, order := s.r.bind(target.Expr), s.r.orderOf(*s.node.Order)
	order.Type = key.Type
	type proof struct {
		worst types.Value
		rows  int64
	}
	var proofs []proof
	// enough is the best proof so far that suffices alone. Those no better than it are of no use.
	var enough proof
	zoneOf := s.zoneOf(key)
	for _, unit := range units {
		z, rows := zoneOf(unit), int64(unit.Rows())
		if z.NullsKnown && !z.AllNull && !order.NullsFirst {
			rows, z.Nulls = rows-z.Nulls, 0
		}
		worst, known := order.Worst(z)
		// The zone of the row ids is exact only if no row is deleted.
		if !known || enough.rows > 0 && order.Compare(worst, enough.worst) >= 0 || !unit.Zone(storage.RowID).Exact {
			continue
		}
		if rows >= s.node.Top {
			enough = proof{worst, rows}
		} else {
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
			bound.Tighten(p.worst)
			return
		}
	}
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
