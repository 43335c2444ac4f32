package executor

import (
	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

// patientUnits is how many units in a row a filter tries on their dictionaries in vain, before it tries ever more seldom.
const patientUnits = 4

// pruneByDictionary drops from spans the rows whose values come from a dictionary in which a filter passes no entry.
func (c *scanCursor) pruneByDictionary(f *scanFilter, unit storage.Unit, spans []span) ([]span, error) {
	reader, ok := c.reader.(storage.DictionaryReader)
	// Across a network, a dictionary costs as much to fetch as its pages do.
	if !ok || f.pinned || !c.prunesWithin(f.scanCond) || storage.IsRemote(unit) {
		return spans, nil
	}
	if f.vainUnits++; f.vainUnits > patientUnits && f.vainUnits&(f.vainUnits-1) != 0 {
		return spans, nil
	}
	slot := f.slots[0]
	dictionary, err := reader.Dictionary(slot)
	if dictionary == nil {
		return spans, err
	}
	if may, err := f.passesAny(dictionary, unit.Zone(c.sources[slot])); may || err != nil {
		return spans, err
	}
	f.vainUnits = 0
	coded, err := reader.SkipCoded(slot)
	return intersectSpans(spans, []span{{Start: coded, End: unit.Rows()}}), err
}

// passesAny reports whether a filter on one column passes an entry of a dictionary, or a NULL if the zone may hold one.
func (f *scanFilter) passesAny(dictionary *vector.Vector, zone filters.Zone) (bool, error) {
	var entries vector.Vector
	passes := func() (bool, error) {
		f.input.Len, f.input.Cols[0] = entries.Len, &entries
		passed, err := f.selectInput()
		return len(passed) > 0, err
	}
	if !zone.NoNulls() {
		entries.Fill(dictionary.Type, types.Null, 1)
		if may, err := passes(); may || err != nil {
			return may, err
		}
	}
	// The steps grow, since most filters pass one of the first few entries.
	for lo, step := 0, 64; lo < dictionary.Len; lo, step = lo+step, min(4*step, vector.BatchRows) {
		entries.Slice(dictionary, lo, min(lo+step, dictionary.Len))
		if may, err := passes(); may || err != nil {
			return may, err
		}
	}
	return false, nil
}
