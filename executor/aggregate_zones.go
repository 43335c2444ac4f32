package executor

import (
	"slices"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

// overZones aggregates a scan, and reads only the units whose zones do not hold the answer.
func (a *aggregation) overZones(n *plan.Scan) ([]flow, error) {
	s, units, err := a.r.newScan(n, a.input)
	if err != nil {
		return nil, err
	}
	a.known = a.newGrouper(nil)
	units = slices.DeleteFunc(units, func(unit storage.Unit) bool {
		if err != nil || !a.answers(s, unit) {
			return false
		}
		err = a.addZones(s, unit)
		return true
	})
	if err != nil {
		return nil, err
	}
	return a.group(a.r.measured(n, s.read(units)))
}

// answers reports whether all of a unit's rows pass the filters, and its zones tell each call's result for them.
func (a *aggregation) answers(s *scan, unit storage.Unit) bool {
	zones := s.zones(unit.Zone)
	for i := range s.conds {
		if s.test(&s.conds[i], zones) != filters.AllMatch {
			return false
		}
	}
	return hasAllRows(unit) && !slices.ContainsFunc(a.calls, func(call aggregateCall) bool {
		if len(call.Args) == 0 {
			return false
		}
		z := zones.Zone(call.Args[0])
		_, known := extreme(call, z)
		return !z.AllNull && !known
	})
}

// extreme returns the bound that min or max wants, and whether z tells the call's result.
func extreme(call aggregateCall, z filters.Zone) (types.Value, bool) {
	// Zones order values, and need not tell -0 from 0.
	exact := z.Exact && call.typ.Layout() != types.LayoutFloat
	switch call.Func.Name {
	case "min":
		return z.Min, exact && z.HasMin
	case "max":
		return z.Max, exact && z.HasMax
	}
	return types.Null, z.NullsKnown
}

func (a *aggregation) addZones(s *scan, unit storage.Unit) error {
	for i, call := range a.calls {
		rows := unit.Rows()
		var args []*vector.Vector
		if len(call.Args) > 0 {
			z := s.zones(unit.Zone).Zone(call.Args[0])
			if rows -= int(z.Nulls); z.AllNull {
				continue
			}
			if value, _ := extreme(call, z); !value.Null {
				rows, args = 1, []*vector.Vector{vector.FromValues(call.Args[0].Type, value)}
			}
		}
		if err := a.known.accumulators[i].UpdateOne(0, rows, args); err != nil {
			return err
		}
	}
	return nil
}
