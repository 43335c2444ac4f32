package table

import (
	"bytes"
	"context"
	"slices"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/table/trie"
)

// indexWriter checks and writes the index entries of one batch of rows. Entries go to Pebble at
// once, where other writers find them; an entry counts only while the row that it names has its key.
type indexWriter struct {
	statement *Statement
	store     *store
	table     *Table
	ids       []int64
	arbiters  []int

	indexes []*newEntries
	// moved counts the keys that an update has changed.
	moved int64
	// rowOf finds the rows of an update by id. It is made when first needed.
	rowOf map[int64]int
}

// newEntries is what a batch adds to one index.
type newEntries struct {
	position int
	index    *Index
	prefix   []byte
	keys     Keys
	// same marks the rows of an update that keep their key. It is nil for an insert.
	same []bool
	// order lists the rows that need an entry, by key.
	order []int
	// In a unique index, first[i] is the first row in order with row i's key, or -1 if that conflicts
	// with nothing. holder[first[i]] is the id of the row that has the key, or NoRow.
	first  []int
	holder []int64
}

// MaxKeyBytes bounds an index key, as a large one slows every search near it.
const MaxKeyBytes = 32 << 10

// keysOf sets out to the keys of rows, which holds the index's columns.
func (x *Index) keysOf(rows *vector.Batch, out *Keys) error {
	out.Reset()
	if x.Keys == nil {
		out.AddColumns(rows)
	} else if err := x.Keys(rows, out); err != nil {
		return err
	}
	if out.Len() != rows.Len {
		return pgerror.Internal("%d index keys for %d rows", out.Len(), rows.Len)
	}
	for i := 0; i < rows.Len && len(out.data) > MaxKeyBytes; i++ {
		if size := len(out.at(i)); size > MaxKeyBytes && out.kinds[i] != Excluded {
			return pgerror.New(pgerror.ProgramLimitExceeded, "index row requires %d bytes, maximum size is %d", size, MaxKeyBytes).
				WithHint("Index a hash or a part of the value instead.")
		}
	}
	return nil
}

func (w *indexWriter) prepare(position int, rows *vector.Batch) (*newEntries, error) {
	x := &w.table.Indexes[position]
	e := &newEntries{position: position, index: x, prefix: indexPrefix(w.table.ID, x.ID)}
	columns := vector.Batch{Len: rows.Len, Cols: make([]*vector.Vector, len(x.Columns))}
	for i, c := range x.Columns {
		// Keys read back later have the column's type, which decides their form.
		v := *rows.Cols[c]
		v.Type = w.table.Columns[c].Type
		columns.Cols[i] = &v
	}
	return e, x.keysOf(&columns, &e.keys)
}

func (w *indexWriter) insert(ctx context.Context, rows *vector.Batch) ([]Conflict, error) {
	for position := range w.table.Indexes {
		e, err := w.prepare(position, rows)
		if err != nil {
			return nil, err
		}
		w.add(e)
	}
	return w.write(ctx)
}

func (w *indexWriter) update(ctx context.Context, old []place, rows *vector.Batch, changed []int) error {
	tx := w.statement.tx
	for position := range w.table.Indexes {
		x := &w.table.Indexes[position]
		if changed != nil && !slices.ContainsFunc(x.Columns, func(c int) bool { return slices.Contains(changed, c) }) {
			continue
		}
		e, err := w.prepare(position, rows)
		if err != nil {
			return err
		}
		rekeyed, err := w.findSame(e, old)
		if err != nil {
			return err
		}
		// As in PostgreSQL, only a key that a foreign key can refer to needs the stronger lock.
		if x.Unique && x.Keys == nil {
			if err := tx.lockAll(ctx, w.table.ID, rekeyed, ForUpdate.lock()); err != nil {
				return err
			}
		}
		w.moved += int64(len(rekeyed))
		w.add(e)
	}
	_, err := w.write(ctx)
	return err
}

// findSame fills e.same, and returns the ids of the other rows.
func (w *indexWriter) findSame(e *newEntries, old []place) (rekeyed []int64, err error) {
	c := newChecker(w.statement.tx.db, w.table, e.index)
	defer c.release()
	before, err := c.keysAt(old)
	if err != nil {
		return nil, err
	}
	e.same = make([]bool, len(old))
	for i := range old {
		excluded := e.keys.kinds[i] == Excluded
		if e.same[i] = excluded && before.kinds[i] == Excluded || !excluded && before.matches(i, e.keys.at(i)); !e.same[i] {
			rekeyed = append(rekeyed, w.ids[i])
		}
	}
	return rekeyed, nil
}

// add sorts the entries, and finds the rows that share a key.
func (w *indexWriter) add(e *newEntries) {
	e.order = make([]int, 0, len(w.ids))
	for i, kind := range e.keys.kinds {
		if kind != Excluded && (e.same == nil || !e.same[i]) {
			e.order = append(e.order, i)
		}
	}
	if len(e.order) == 0 {
		return
	}
	w.indexes = append(w.indexes, e)
	slices.SortFunc(e.order, func(a, b int) int { return bytes.Compare(e.keys.at(a), e.keys.at(b)) })
	if !e.index.Unique {
		return
	}
	e.first, e.holder = slices.Repeat([]int{-1}, len(w.ids)), make([]int64, len(w.ids))
	first := -1
	for _, i := range e.order {
		if e.keys.kinds[i] == Comparable {
			if first < 0 || !bytes.Equal(e.keys.at(first), e.keys.at(i)) {
				first = i
			}
			e.first[i] = first
		}
	}
}

// write stores the entries, after waiting for every transaction that may hold one of the keys.
func (w *indexWriter) write(ctx context.Context) ([]Conflict, error) {
	for len(w.indexes) > 0 {
		skipped, busy, err := w.attempt()
		if err != nil || busy == NoRow {
			return skipped, err
		}
		if err := w.statement.tx.lockAll(ctx, w.table.ID, []int64{busy}, awaitingWriter); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// attempt is write, but gives up at a row that another transaction is writing, and returns its id.
func (w *indexWriter) attempt() (skipped []Conflict, busy int64, err error) {
	w.store.indexMu.Lock()
	defer w.store.indexMu.Unlock()
	for _, e := range w.indexes {
		if e.index.Unique {
			if busy, err := w.findHolders(e); err != nil || busy != NoRow {
				return nil, busy, err
			}
		}
	}
	if skipped, err = w.decide(); err == nil {
		err = w.storeEntries(skipped)
	}
	return skipped, NoRow, err
}

// candidates reads the stored entries that have the batch's keys into c, and returns the batch's row for each.
func (w *indexWriter) candidates(e *newEntries, c *checker) (rows []int, err error) {
	cursor := w.statement.tx.db.kv.NewCursor()
	defer cursor.Close()
	if last := len(e.order) - 1; last > 1 {
		// Keys that only ever grow need one search for the whole batch.
		empty := true
		low, high := c.bounds(KeyRange{Low: e.keys.at(e.order[0]), High: e.keys.at(e.order[last])})
		if err := cursor.Each(low, high, func(_, _ []byte) bool { empty = false; return false }); err != nil || empty {
			return nil, err
		}
	}
	for _, i := range e.order {
		if e.first[i] != i {
			continue
		}
		low, high := c.bounds(KeyRange{Low: e.keys.at(i), High: e.keys.at(i)})
		err := cursor.Each(low, high, func(entry, _ []byte) bool {
			c.add(entry)
			rows = append(rows, i)
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// findHolders fills e.holder, unless a row that may hold a key is being written by another transaction.
func (w *indexWriter) findHolders(e *newEntries) (busy int64, err error) {
	tx := w.statement.tx
	for i := range e.holder {
		e.holder[i] = NoRow
	}
	c := newChecker(tx.db, w.table, e.index)
	defer c.release()
	rows, err := w.candidates(e, c)
	if err != nil || len(rows) == 0 {
		return NoRow, err
	}
	// Writers come first: one that has ended has also published its rows.
	for _, id := range c.ids {
		if tx.db.hasWriter(&tx.owner, w.table.ID, id) {
			return id, nil
		}
	}
	// A row that is only just inserted has the key of its entry, so it may stay in the buffer.
	var fresh trie.Set
	if b := tx.bufferOf(w.table.ID); b != nil {
		fresh = b.inserted
	}
	if err := tx.flushIfHolds(w.table.ID, c.ids, &fresh); err != nil {
		return NoRow, err
	}
	now, err := tx.latest(w.store)
	if err != nil {
		return NoRow, err
	}
	for i, id := range c.ids {
		if fresh.Has(id) {
			e.holder[rows[i]] = id
		}
	}
	return NoRow, c.check(now, func(i int, p place) { e.holder[rows[i]] = p.id })
}

// holderFor returns the row that has row i's key by the time that row i is written, or NoRow.
func (w *indexWriter) holderFor(e *newEntries, i int) int64 {
	if e.first == nil || e.first[i] < 0 {
		return NoRow
	}
	holder := e.holder[e.first[i]]
	if holder == NoRow || e.same == nil {
		return holder
	}
	if w.rowOf == nil {
		w.rowOf = make(map[int64]int, len(w.ids))
		for row, id := range w.ids {
			w.rowOf[id] = row
		}
	}
	if j, ok := w.rowOf[holder]; ok && j < i && !e.same[j] && e.first[j] != e.first[i] {
		return NoRow // It has moved to another key already.
	}
	return holder
}

// decide goes through the rows in order, each taking its keys unless it is skipped.
func (w *indexWriter) decide() (skipped []Conflict, err error) {
	for i, id := range w.ids {
		conflict, skip := w.conflictOf(i)
		switch {
		case skip:
			if err := w.checkVisible(conflict.With); err != nil {
				return nil, err
			}
			skipped = append(skipped, conflict)
		case conflict.With != NoRow:
			return nil, &Conflict{Row: i, Index: conflict.Index, With: conflict.With}
		default:
			for _, e := range w.indexes {
				if e.first != nil && e.first[i] >= 0 {
					e.holder[e.first[i]] = id
				}
			}
		}
	}
	return skipped, nil
}

// conflictOf returns row i's first conflict in an arbiter, or failing that in any index.
func (w *indexWriter) conflictOf(i int) (_ Conflict, inArbiter bool) {
	found := Conflict{Row: i, With: NoRow}
	for _, e := range w.indexes {
		switch holder := w.holderFor(e, i); {
		case holder == NoRow:
		case slices.Contains(w.arbiters, e.position):
			return Conflict{Row: i, Index: e.position, With: holder}, true
		case found.With == NoRow:
			found.Index, found.With = e.position, holder
		}
	}
	return found, false
}

// checkVisible refuses to let a RepeatableRead transaction act on a row that is newer than its snapshot.
func (w *indexWriter) checkVisible(id int64) error {
	s := w.statement
	if s.tx.isolation != RepeatableRead {
		return nil
	}
	now, err := s.tx.latest(w.store)
	if err != nil {
		return err
	}
	if _, own := now.locateOwn(id); !own {
		if p := now.base.locate(id); p.exists() && p.version() > s.pin.root.version {
			return errConcurrent(Updated)
		}
	}
	return nil
}

// An entry's value says whether its key has a NULL, for the search for duplicates after a build.
var hasNullValue = []byte{1}

func entryValue(kind KeyKind) []byte {
	if kind == HasNull {
		return hasNullValue
	}
	return nil
}

func (w *indexWriter) storeEntries(skipped []Conflict) error {
	tx := w.statement.tx
	var entry []byte
	b := tx.db.kv.NewBatch()
	var n int64
	for _, e := range w.indexes {
		for _, i := range e.order {
			if _, skip := slices.BinarySearchFunc(skipped, i, func(c Conflict, row int) int { return c.Row - row }); !skip {
				entry = appendEntry(entry[:0], e.prefix, e.keys.at(i), w.ids[i])
				b.Set(entry, entryValue(e.keys.kinds[i]))
				n++
			}
		}
	}
	tx.indexed = append(tx.indexed, entryCount{w.store, n})
	return b.Commit(false)
}
