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
}

// NewMinMax summarizes the flat vector v, whose NULLs match nothing.
func NewMinMax(v *vector.Vector) *MinMax { return &MinMax{v.Type, boundsOf(v)} }

// Test implements Live.
func (m *MinMax) Test(z Zone) Verdict {
	if testOrder(m.typ, z, expr.OpEq, m.bounds) == CannotMatch {
		return CannotMatch
	}
	return MayMatch
}

// Select implements Live.
func (m *MinMax) Select(v *vector.Vector, s *Scratch) []uint32 {
	s.rows = vector.Sequence(s.rows, 0, v.Len)
	return s.rows
}

// Describe implements Live.
func (m *MinMax) Describe() (string, Zone) { return "min-max", m.bounds }
