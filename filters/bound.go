package filters

import (
	"sync/atomic"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Order is a direction of sorting on values of one type.
type Order struct {
	Type             types.Type
	Desc, NullsFirst bool
}

// Compare is negative if a sorts before b. Either may be NULL.
func (o Order) Compare(a, b types.Value) int {
	switch {
	case a.Null && b.Null:
		return 0
	case a.Null || b.Null:
		if a.Null == o.NullsFirst {
			return -1
		}
		return 1
	case o.Desc:
		return types.Compare(o.Type, b, a)
	}
	return types.Compare(o.Type, a, b)
}

// Best returns a value that none in the zone sorts before, if the zone proves one.
func (o Order) Best(z Zone) (types.Value, bool) {
	switch {
	case z.AllNull || o.NullsFirst && !z.NoNulls():
		return types.Null, true
	case o.Desc:
		return z.Max, z.HasMax
	}
	return z.Min, z.HasMin
}

// Worst returns a value that none in the zone sorts after, if the zone proves one.
func (o Order) Worst(z Zone) (types.Value, bool) {
	return Order{o.Type, !o.Desc, !o.NullsFirst}.Best(z)
}

// Bound is the live filter of a TopN: enough rows are known whose first key sorts no later
// than some value, so rows that sort after it are not needed. Those that tie with it are.
type Bound struct {
	order Order
	worst atomic.Pointer[types.Value]
	moves atomic.Int64
}

// NewBound returns a bound that lets everything through.
func NewBound(order Order) *Bound { return &Bound{order: order} }

// Tighten moves the bound to value, unless it already sorts no later.
func (b *Bound) Tighten(value types.Value) {
	for {
		old := b.worst.Load()
		if old != nil && b.order.Compare(*old, value) <= 0 {
			return
		}
		if b.worst.CompareAndSwap(old, &value) {
			b.moves.Add(1)
			return
		}
	}
}

// Moves returns how often the bound has tightened.
func (b *Bound) Moves() int64 { return b.moves.Load() }

// Test implements Live. It never answers AllMatch, because the bound may tighten.
func (b *Bound) Test(z Zone) Verdict {
	if worst := b.worst.Load(); worst != nil {
		if best, ok := b.order.Best(z); ok && b.order.Compare(best, *worst) > 0 {
			return CannotMatch
		}
	}
	return MayMatch
}

// Select implements Live.
func (b *Bound) Select(v *vector.Vector, s *Scratch) []uint32 {
	worst := b.worst.Load()
	if worst == nil || worst.Null && !b.order.NullsFirst {
		s.rows = vector.Sequence(s.rows, 0, v.Len)
		return s.rows
	}
	op := expr.OpLe
	if b.order.Desc {
		op = expr.OpGe
	}
	s.rows = vector.Room(s.rows, v.Len)[:0]
	switch v = v.Flat(&s.flat); {
	case worst.Null:
	case v.Spanned():
		s.keys.Fill(v.Type, *worst, 1)
		for i := range v.Len {
			if !v.IsNull(i) && op.Holds(vector.Compare(v, i, &s.keys, 0)) {
				s.rows = append(s.rows, uint32(i))
			}
		}
	default:
		if lo, hi := expr.WordRange(op, v.Type, v.Scale, *worst); lo <= hi {
			s.rows = vector.SelectRange(s.rows, v.OrderedWords(&s.keys), lo, hi, false)
		}
	}
	return s.settleNulls(v, b.order.NullsFirst)
}

// Describe implements Live.
func (b *Bound) Describe() (string, Zone) {
	var z Zone
	switch worst := b.worst.Load(); {
	case worst == nil || worst.Null:
	case b.order.Desc:
		z.Min, z.HasMin = *worst, true
	default:
		z.Max, z.HasMax = *worst, true
	}
	return "bound", z
}
