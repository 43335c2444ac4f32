package table

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table/chunk"
	"github.com/winnowdb/winnow/storage/table/segment"
	"github.com/winnowdb/winnow/storage/table/trie"
)

// root is everything as of one commit. It never changes, so a snapshot is a pointer to one.
type root struct {
	version uint64
	meta    *Meta
	// tables has those that have changed since the DB was opened.
	tables trie.Map[*state]
}

// state is a table as of one commit.
type state struct {
	rowSet
	// version is the last commit that changed rows, table the description that it used, and written counts the rows.
	version uint64
	table   *Table
	written int64
}

// store is what is known of a table apart from any snapshot.
type store struct {
	id        ID
	temporary bool

	// opened is the state that was on disk, which is read at first use.
	opened atomic.Pointer[state]

	mu sync.Mutex
	// Row ids are given from nextRow; those up to reservedRow are recorded as taken.
	nextRow, reservedRow int64
	// builtAt has, for each index built since the DB was opened, what it was built from.
	builtAt map[uint32]indexOrigin

	// indexMu makes checking for a key and writing its entry one step.
	indexMu sync.Mutex
	// stale estimates the dead index entries.
	stale atomic.Int64

	// tidyMu lets one rewrite or sweep run at a time.
	tidyMu sync.Mutex
	// These are guarded by DB.commitMu. During a rewrite, overtaken has the rows that commits have replaced.
	dropped   bool
	overtaken *[]trie.Set
	unchecked int64

	statistics statisticsCache
}

var errMalformed = chunk.ErrMalformed

// blame names the table in a report of damaged data.
func blame(t *Table, err error) error {
	if err == nil {
		return nil
	}
	var e *pgerror.Error
	if errors.As(err, &e) && e.Code == pgerror.DataCorrupted && e.Detail == "" {
		return pgerror.New(e.Code, "stored data of table %q is corrupt", t.Name).WithDetail("The cause: %s.", e.Message)
	}
	return err
}

func (db *DB) store(id ID) *store {
	s, ok := db.stores.Load(id)
	if !ok {
		s, _ = db.stores.LoadOrStore(id, &store{id: id})
	}
	return s.(*store)
}

// stateIn returns the table's state as of r. It cannot fail once it has succeeded for s.
func (db *DB) stateIn(r *root, s *store) (*state, error) {
	if s.opened.Load() == nil {
		if err := db.load(s); err != nil {
			return nil, err
		}
	}
	return r.stateOf(s), nil
}

// stateOf is stateIn for a table that has been loaded.
func (r *root) stateOf(s *store) *state {
	if st, ok := r.tables.Get(uint64(s.id)); ok {
		return st
	}
	return s.opened.Load()
}

// Delete marks are stored in pages of this many words.
const pageWords = 16

func (db *DB) load(s *store) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.opened.Load() != nil {
		return nil
	}
	l := loader{store: s, edit: trie.NewEdit()}
	if err := db.kv.Scan(prefixOf(tableSpace, s.id), l.read); err != nil {
		return err
	}
	l.state.addRuns(l.runs)
	for _, marks := range l.state.marks.All() {
		l.state.live -= int64(marks.Len())
	}
	s.opened.Store(&l.state)
	return nil
}

type loader struct {
	store *store
	edit  trie.Edit
	state state
	runs  []*run
}

func (l *loader) read(key, value []byte) error {
	if len(key) < 9 {
		return errMalformed
	}
	switch number := binary.BigEndian.Uint64(key[1:]); {
	case key[0] == marksKind && len(key) == 10 && len(value) == 8*pageWords:
		marks, _ := l.state.marks.Get(number)
		for w := range int64(pageWords) {
			marks.AddWord(l.edit, int64(key[9])*pageWords+w, le.Uint64(value[8*w:]))
		}
		l.state.marks.Put(l.edit, number, marks)
	case key[0] == headerKind:
		parsed, err := segment.Parse(segmentPrefix(l.store.id, number), value)
		l.runs = append(l.runs, &run{Segment: parsed, number: number})
		return err
	case key[0] == nextIDKind && len(value) == 8:
		l.store.nextRow = int64(le.Uint64(value))
		l.store.reservedRow = l.store.nextRow
	case key[0] == rowKind && (&row{data: value}).wellFormed():
		l.state.putRow(l.edit, int64(number), &row{data: bytes.Clone(value)})
	default:
		return errMalformed
	}
	return nil
}

// newRows returns the first of n new row ids of a loaded table.
func (db *DB) newRows(s *store, n int) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	first, next := s.nextRow, s.nextRow+int64(n)
	if next > s.reservedRow {
		// No sync is needed: whatever mentions these ids comes later in the log.
		reserved := next + segment.MaxRows
		if err := db.kv.Set(tableKey(s.id, nextIDKind, 0), le.AppendUint64(nil, uint64(reserved)), false); err != nil {
			return 0, err
		}
		s.reservedRow = reserved
	}
	s.nextRow = next
	return first, nil
}

// newest returns t, with the columns that were added after it if other has any, so that rewriting rows loses none.
func newest(t, other *Table) *Table {
	if t == nil || other == nil || t == other {
		return cmp.Or(t, other)
	}
	last := int64(-1)
	for _, c := range t.Columns {
		last = max(last, int64(c.ID))
	}
	for _, c := range other.Columns {
		if int64(c.ID) > last {
			t = &Table{ID: t.ID, Name: t.Name, Columns: append(slices.Clip(t.Columns), c), Indexes: t.Indexes}
		}
	}
	return t
}
