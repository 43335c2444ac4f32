package parquet

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/parquet/codec"
	"github.com/winnowdb/winnow/storage/parquet/metadata"
)

// shortestCut is the least length to which writers are known to cut a bound.
const shortestCut = 16

// misorderedDecimals matches the writers that compared decimals in byte arrays wrongly.
var misorderedDecimals = regexp.MustCompile(`^parquet-cpp(-arrow)? version [0-3]\.`)

// uuidText matches the start of a UUID's text, which some writers give as a bound in place of its bytes.
var uuidText = regexp.MustCompile(`^[[:xdigit:]]{8}-[[:xdigit:]]{4}-`)

// zones returns the zone of a flat leaf in each row group.
func (f *file) zones(l *leaf) []filters.Zone {
	l.zonesOnce.Do(func() {
		z := f.newZoner(l)
		l.zones = make([]filters.Zone, len(f.footer.RowGroups))
		for i, g := range f.footer.RowGroups {
			if chunk := &g.Chunks[l.index]; chunk.Type == l.physical {
				l.zones[i] = z.zone(&chunk.Statistics, g.Rows)
			}
		}
	})
	return l.zones
}

// zoner turns a leaf's statistics into zones. Whatever is in doubt, it leaves out.
type zoner struct {
	leaf *leaf
	// ordered says that the writer compared values as SQL does, NaN aside.
	ordered      bool
	out, scratch vector.Vector
	padded       []byte
}

func (f *file) newZoner(l *leaf) *zoner {
	order := metadata.TypeDefinedOrder
	if orders := f.footer.Orders; len(orders) == len(f.leaves) {
		order = orders[l.index]
	}
	z := &zoner{leaf: l}
	switch {
	case l.form == int96Form, l.form == intervalForm, l.form == jsonForm:
	case l.form == decimalForm && misorderedDecimals.MatchString(f.footer.CreatedBy):
	case l.typ.Layout() == types.LayoutFloat && f.nanSpoilsBounds(l):
	default:
		z.ordered = order == metadata.TypeDefinedOrder || order == metadata.TotalFloatOrder && l.typ.Layout() == types.LayoutFloat
	}
	return z
}

func (f *file) byParquetGo() bool { return strings.Contains(f.footer.CreatedBy, "/parquet-go") }

// nanSpoilsBounds reports whether a NaN may have made the writer miss other values, as parquet-go does in a dictionary.
func (f *file) nanSpoilsBounds(l *leaf) bool {
	return f.byParquetGo() &&
		slices.ContainsFunc(f.footer.RowGroups, func(g metadata.RowGroup) bool { return g.Chunks[l.index].HasDictionary })
}

func (z *zoner) zone(s *metadata.Statistics, rows int64) (zone filters.Zone) {
	switch {
	case z.leaf.maxDef == 0:
		zone.NullsKnown = true
	case s.Nulls == rows && len(s.Min)+len(s.Max) > 0, s.Nulls > rows:
		return zone
	case s.Nulls == rows:
		return constantZone(types.Null, int(rows))
	case s.Nulls >= 0:
		zone.Nulls, zone.NullsKnown = s.Nulls, true
	}
	if !z.ordered {
		return zone
	}
	lo, hasMin := z.bound(s.Min)
	hi, hasMax := z.bound(s.Max)
	if !hasMin || !hasMax {
		return zone
	}
	exact := s.MinExact != 0 && s.MaxExact != 0
	switch t := z.leaf.typ; {
	case t.Layout() == types.LayoutFloat:
		// Bounds leave NaN out, which SQL sorts last. A bound of zero has either sign, whatever the rows have.
		hasMax, exact = s.NaNs == 0, exact && lo.Float() != 0 && hi.Float() != 0
	case t == types.Text || t == types.Bytea:
		exact = s.MinExact == 1 && s.MaxExact == 1
		// A maximum that was cut should have been raised too, but not all writers do that.
		if s.MaxExact == 0 || s.MaxExact != 1 && len(hi.Bytes) >= shortestCut {
			hi, hasMax = abovePrefix(hi.Bytes)
		}
	}
	if (hasMax || z.leaf.typ.Layout() == types.LayoutFloat) && types.Compare(z.leaf.typ, lo, hi) > 0 {
		return zone
	}
	if zone.Min, zone.HasMin, zone.Exact = lo, true, exact; hasMax {
		zone.Max, zone.HasMax = hi, true
	}
	return zone
}

// abovePrefix returns bytes that are greater than all which begin with prefix, if there are any.
func abovePrefix(prefix string) (types.Value, bool) {
	for end := len(prefix) - 1; end >= 0; end-- {
		if prefix[end] < 0xff {
			return types.TextValue(prefix[:end] + string([]byte{prefix[end] + 1})), true
		}
	}
	return types.Value{}, false
}

// bound decodes a minimum or a maximum just as the values are decoded.
func (z *zoner) bound(stored []byte) (types.Value, bool) {
	l := z.leaf
	switch {
	case stored == nil:
		return types.Value{}, false
	case l.typ == types.Text || l.typ == types.Bytea: // may be cut, even within a character
		return types.TextValue(string(stored)), true
	case l.physical == format.Boolean:
		return types.BoolValue(string(stored) == "\x01"), len(stored) == 1 && stored[0] <= 1
	case l.typ == types.UUID && uuidText.Match(stored):
		return types.Value{}, false
	case len(stored) == 0 || l.width > 0 && len(stored) != l.width:
		return types.Value{}, false
	}
	z.padded = append(append(z.padded[:0], stored...), make([]byte, codec.Slack)...)
	var err error
	if data := z.padded[:len(stored)]; l.width > 0 {
		err = l.decodeFixed(&z.out, &z.scratch, data, nil)
	} else {
		z.scratch.Reset(types.Bytea, 1)
		z.scratch.Data, z.scratch.Words[0] = data, vector.Span(0, len(data))
		err = l.decodeSpans(&z.out, &z.scratch, false)
	}
	if err != nil {
		return types.Value{}, false
	}
	v := z.out.Value(0)
	return v, l.typ.Layout() != types.LayoutFloat || !math.IsNaN(v.Float())
}

// widenZone gives a zone the type of the dataset's column. Every widening keeps order.
func widenZone(z filters.Zone, from, to types.Type) filters.Zone {
	if from == to {
		return z
	}
	convert := func(v types.Value, has bool) (types.Value, bool) {
		var wide vector.Vector
		if !has || widen(&wide, vector.FromValues(from, v), to) != nil {
			return types.Value{}, false
		}
		return wide.Value(0), true
	}
	z.Min, z.HasMin = convert(z.Min, z.HasMin)
	z.Max, z.HasMax = convert(z.Max, z.HasMax)
	return z
}
