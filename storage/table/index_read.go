package table

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

// entryCursor reads ranges of index entries, as kv.Cursor does.
type entryCursor interface {
	Each(low, high []byte, visit func(entry, value []byte) bool) error
	Close()
}

// sortedEntries is an index in memory.
type sortedEntries [][]byte

func (s sortedEntries) Close() {}

func (s sortedEntries) Each(low, high []byte, visit func(entry, value []byte) bool) error {
	at, _ := slices.BinarySearchFunc(s, low, bytes.Compare)
	for ; at < len(s) && bytes.Compare(s[at], high) < 0 && visit(s[at], nil); at++ {
	}
	return nil
}

// search is a lookup in one index of a view.
type search struct {
	*checker
	layers layers
	cursor entryCursor
}

func (v *View) search(ctx context.Context, index int) (search, error) {
	l, err := v.resolve()
	if err != nil {
		return search{}, err
	}
	x := &v.table.Indexes[index]
	v.store.mu.Lock()
	builtAt := v.store.builtAt[x.ID]
	v.store.mu.Unlock()
	if l.base.version > builtAt.version || l.base.version == builtAt.version && (!builtAt.partial || v.builds(x)) {
		return search{newChecker(v.db, v.table, x), l, v.db.kv.NewCursor()}, nil
	}
	// The index lacks the versions that were gone when it was built, which this snapshot still sees.
	var entries sortedEntries
	err = v.eachEntry(ctx, x, func(entry []byte, _ KeyKind) error {
		entries = append(entries, bytes.Clone(entry))
		return nil
	})
	if err != nil {
		return search{}, err
	}
	slices.SortFunc(entries, bytes.Compare)
	return search{newChecker(v.db, v.table, x), l, entries}, nil
}

// builds reports whether the view is that of the transaction which made an index. No other has a latest view as old as the index.
func (v *View) builds(x *Index) bool {
	prefix := indexPrefix(v.table.ID, x.ID)
	return v.statement == nil || slices.ContainsFunc(v.statement.tx.created, func(p []byte) bool { return bytes.Equal(p, prefix) })
}

func (s search) close() {
	s.cursor.Close()
	s.release()
}

// each visits the rows in a range while more returns true, which is asked after every so many entries.
func (s search) each(ctx context.Context, r KeyRange, every int, visit func(int, place), more func() bool) error {
	var failure error
	flush := func() bool {
		if failure = ctx.Err(); failure == nil {
			failure = s.check(s.layers, visit)
		}
		s.reset()
		return failure == nil && more()
	}
	low, high := s.bounds(r)
	err := s.cursor.Each(low, high, func(entry, _ []byte) bool {
		s.add(entry)
		return len(s.ids) < every || flush()
	})
	if err != nil {
		return err
	}
	if len(s.ids) > 0 {
		flush()
	}
	return failure
}

func (v *View) find(ctx context.Context, index int, ranges []KeyRange) (places []place, err error) {
	s, err := v.search(ctx, index)
	if err != nil {
		return nil, err
	}
	defer s.close()
	for _, r := range ranges {
		err := s.each(ctx, r, vector.BatchRows, func(_ int, p place) { places = append(places, p) }, func() bool { return true })
		if err != nil {
			return nil, blame(v.table, err)
		}
	}
	return places, nil
}

// Find returns the ids of the rows whose key in an index lies in the ranges, which do not overlap, range by range in key order.
func (v *View) Find(ctx context.Context, index int, ranges []KeyRange) ([]int64, error) {
	places, err := v.find(ctx, index, ranges)
	ids := make([]int64, len(places))
	for i, p := range places {
		ids[i] = p.id
	}
	return ids, err
}

// Probe returns for each key the id of some row whose key begins with it, or NoRow. Only Comparable keys are looked for.
func (v *View) Probe(ctx context.Context, index int, keys *Keys) ([]int64, error) {
	s, err := v.search(ctx, index)
	if err != nil {
		return nil, err
	}
	defer s.close()
	ids := slices.Repeat([]int64{NoRow}, keys.Len())
	for i, kind := range keys.kinds {
		switch key := keys.at(i); {
		case kind != Comparable:
		case i > 0 && keys.kinds[i-1] == Comparable && bytes.Equal(key, keys.at(i-1)):
			ids[i] = ids[i-1]
		default:
			err := s.each(ctx, KeyRange{Low: key, High: key}, 1, func(_ int, p place) { ids[i] = p.id }, func() bool { return ids[i] == NoRow })
			if err != nil {
				return nil, blame(v.table, err)
			}
		}
	}
	return ids, nil
}

// Lookup returns the rows that Find gives, as a source. It searches when its parts are asked for.
func (v *View) Lookup(index int, ranges []KeyRange) storage.Source {
	return &lookup{View: v, index: index, ranges: ranges}
}

// lookup is its own only part.
type lookup struct {
	*View
	index  int
	ranges []KeyRange

	mu    sync.Mutex
	units []storage.Unit
}

func (l *lookup) Parts(context.Context) ([]storage.Part, error) { return []storage.Part{l}, nil }

func (l *lookup) Zone(int) filters.Zone { return filters.Zone{} }

func (l *lookup) Units(ctx context.Context) ([]storage.Unit, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.units != nil {
		return l.units, nil
	}
	places, err := l.find(ctx, l.index, l.ranges)
	l.units = appendListUnits(nil, places)
	return l.units, err
}
