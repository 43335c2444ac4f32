package filters

import (
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// MinMax is the cheapest runtime filter: only the bounds of a build side's keys. It skips units, and passes every row of the others.
type MinMax struct {
	typ    types.Type
	bounds Zone
	// passNull is set for a null-safe key that is NULL on some build row.
	passNull bool
}

// MinMax returns the filter of the keys' bounds.
func (s *Summary) MinMax(nullSafe bool) *MinMax {
	return &MinMax{typ: s.typ, bounds: s.bounds, passNull: nullSafe && s.anyNull}
}

// Test implements Live.
func (m *MinMax) Test(z Zone) Verdict {
	if !m.nullMayMatch(z) && testOrder(m.typ, z, expr.OpEq, m.bounds) == CannotMatch {
		return CannotMatch
	}
	return MayMatch
}

func (m *MinMax) nullMayMatch(z Zone) bool { return m.passNull && !z.NoNulls() }

// Select implements Live.
func (m *MinMax) Select(v *vector.Vector, s *Scratch) []uint32 {
	s.rows = vector.Sequence(s.rows, 0, v.Len)
	return s.rows
}

// Describe implements Live.
func (m *MinMax) Describe() (string, Zone) { return "min-max", m.bounds }
