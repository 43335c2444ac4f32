package table

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

var ctx = context.Background()

// must stops the test at an unexpected error, also from another goroutine.
func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func codeOf(err error) pgerror.Code {
	if errors.As(err, new(*Conflict)) {
		return "conflict"
	}
	if err == nil {
		return ""
	}
	return pgerror.From(err).Code
}

func wantCode(t *testing.T, err error, want pgerror.Code) {
	t.Helper()
	if got := codeOf(err); got != want {
		t.Fatalf("got code %q (%v), want %q", got, err, want)
	}
}

func open(t testing.TB, opts Options) *DB {
	db := must(Open(opts))
	t.Cleanup(func() { check(db.Close()) })
	return db
}

// pairTable has a unique key, an indexed value, and a text that follows from the two.
func pairTable(id ID) *Table {
	return &Table{
		ID: id, Name: "pairs",
		Columns: []Column{{ID: 1, Name: "k", Type: types.Int8}, {ID: 2, Name: "v", Type: types.Int8}, {ID: 3, Name: "s", Type: types.Text}},
		Indexes: []Index{{ID: 1, Unique: true, Columns: []int{0}}, {ID: 2, Columns: []int{1}}},
	}
}

// contents maps keys to values.
type contents map[int64]int64

func filler(k, v int64) string {
	return strings.Repeat(fmt.Sprintf("%x ", vector.Mix(uint64(k*31+v))), int(uint64(k+v)%8))
}

func batchOfPairs(kvs ...int64) *vector.Batch {
	n := len(kvs) / 2
	b := &vector.Batch{Len: n, Cols: []*vector.Vector{vector.New(types.Int8, n), vector.New(types.Int8, n), vector.New(types.Text, n)}}
	for i := range n {
		b.Cols[0].Words[i], b.Cols[1].Words[i] = kvs[2*i], kvs[2*i+1]
		b.Cols[2].SetText(i, filler(kvs[2*i], kvs[2*i+1]))
	}
	return b
}

// series returns n pairs with keys from first.
func series(first, n, value int64) (kvs []int64) {
	for k := first; k < first+n; k++ {
		kvs = append(kvs, k, value)
	}
	return kvs
}

func create(db *DB, kvs ...int64) *Table {
	tx := db.Begin(ReadCommitted)
	t := pairTable(must(tx.Create(false)))
	check(insert(tx, t, kvs...))
	check(tx.Commit())
	return t
}

func inStatement(tx *Txn, run func(*Statement) error) error {
	s, err := tx.Statement()
	if err != nil {
		return err
	}
	defer s.Close()
	if err := run(s); err != nil {
		return err
	}
	return s.Flush()
}

func inTxn(db *DB, run func(*Txn) error) error {
	tx := db.Begin(ReadCommitted)
	defer tx.Rollback()
	if err := run(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func insert(tx *Txn, t *Table, kvs ...int64) error {
	return inStatement(tx, func(s *Statement) error {
		_, err := s.Insert(ctx, t, batchOfPairs(kvs...))
		return err
	})
}

func keyOf(k int64) []byte { return AppendKeyPart(nil, types.Int8, types.IntValue(k)) }

func between(lo, hi int64) []KeyRange { return []KeyRange{{Low: keyOf(lo), High: keyOf(hi)}} }

// modify does what UPDATE does to the keys from lo to hi, or DELETE if set is nil.
func modify(tx *Txn, t *Table, lo, hi int64, set func(k, v int64) (int64, int64)) error {
	return inStatement(tx, func(s *Statement) error {
		found, err := s.View(t).Find(ctx, 0, between(lo, hi))
		if err != nil {
			return err
		}
		states, err := s.Claim(ctx, t, found, ForNoKeyUpdate)
		if err != nil {
			return err
		}
		var ids, kvs []int64
		latest := must(s.Latest(t))
		for i, id := range found {
			if states[i] == Deleted {
				continue
			}
			row := must(latest.Fetch([]int64{id}, []int{0, 1}))
			if k, v := row.Cols[0].Value(0).Word, row.Cols[1].Value(0).Word; k >= lo && k <= hi {
				if ids = append(ids, id); set != nil {
					k, v = set(k, v)
					kvs = append(kvs, k, v)
				}
			}
		}
		if set == nil {
			return s.Delete(ctx, t, ids)
		}
		return s.Update(ctx, t, ids, batchOfPairs(kvs...), nil)
	})
}

func plus(n int64) func(k, v int64) (int64, int64) {
	return func(k, v int64) (int64, int64) { return k, v + n }
}

// scan reads a source as the executor does, and holds each row against its unit's zone.
func scan(source storage.Source, columns ...int) (rows [][]types.Value, err error) {
	r := source.NewReader(columns)
	defer r.Close()
	units, err := must(source.Parts(ctx))[0].Units(ctx)
	for _, u := range units {
		check(r.Open(ctx, u))
		for start := 0; start < u.Rows(); start += 100 {
			n := min(100, u.Rows()-start)
			live, at := must(r.Live(start, n)), len(rows)
			for slot, column := range columns {
				v, err := r.Read(slot, start, n, live)
				if err != nil {
					return nil, err
				}
				z := u.Zone(column)
				for i := range v.Len {
					if slot == 0 {
						rows = append(rows, nil)
					}
					x := v.Value(i)
					if rows[at+i] = append(rows[at+i], x); x.Null && z.NoNulls() ||
						!x.Null && (z.AllNull || z.HasMin && types.Compare(v.Type, x, z.Min) < 0 || z.HasMax && types.Compare(v.Type, x, z.Max) > 0) {
						return nil, fmt.Errorf("%v is outside its zone %+v", x, z)
					}
				}
			}
		}
	}
	return rows, err
}

func contentsOf(source storage.Source) contents {
	c := contents{}
	for _, row := range must(scan(source, 0, 1, 2)) {
		k, v := row[0].Word, row[1].Word
		if _, twice := c[k]; twice || row[2].Bytes != filler(k, v) {
			panic(fmt.Sprintf("row %v is repeated or torn", row))
		}
		c[k] = v
	}
	return c
}

// read returns what a view holds, after checking that its indexes and its count agree.
func read(v *View) contents {
	c := contentsOf(v)
	for index := range v.table.Indexes {
		if found := contentsOf(v.Lookup(index, []KeyRange{{}})); !maps.Equal(found, c) {
			panic(fmt.Sprintf("index %d has %v, but the table has %v", index, found, c))
		}
	}
	if n, stats := must(v.Usage()).Rows, must(v.Statistics(ctx, []int{0, 2})); n != int64(len(c)) || stats.Rows != float64(n) {
		panic(fmt.Sprintf("%d rows are counted as %d and %v", len(c), n, stats.Rows))
	}
	return c
}

func readIn(tx *Txn, t *Table) contents {
	s := must(tx.Statement())
	defer s.Close()
	return read(s.View(t))
}

func readLatest(db *DB, t *Table) contents {
	tx := db.Begin(ReadCommitted)
	defer tx.Rollback()
	return readIn(tx, t)
}

func wantContents(t *testing.T, got contents, kvs ...int64) {
	t.Helper()
	want := contents{}
	for pair := range slices.Chunk(kvs, 2) {
		want[pair[0]] = pair[1]
	}
	if !maps.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// blocked starts run, and returns once it waits for a lock.
func blocked(db *DB, run func() error) <-chan error {
	before, done := db.locks.Waiting(), make(chan error, 1)
	go func() { done <- run() }()
	for db.locks.Waiting() == before {
		if len(done) > 0 {
			panic(fmt.Sprint("ended without waiting: ", <-done))
		}
		runtime.Gosched()
	}
	return done
}

// wantNoOrphans vacuums, and then demands that every stored key belongs to a row or segment of the tables.
func wantNoOrphans(t *testing.T, db *DB, tables ...*Table) {
	t.Helper()
	segments, entries, known := map[string]bool{}, map[ID]int64{}, map[ID]bool{}
	for _, table := range tables {
		check(db.Vacuum(ctx, table))
		st := db.visible.Load().stateOf(db.store(table.ID))
		for _, r := range st.runs {
			segments[string(r.Prefix)] = true
		}
		known[table.ID], entries[table.ID] = true, st.live*int64(len(table.Indexes))
	}
	check(db.collect())
	cursor := db.kv.NewCursor()
	defer cursor.Close()
	check(cursor.Each([]byte{0}, []byte{0xff}, func(key, _ []byte) bool {
		orphan := false
		switch key[0] {
		case garbageSpace:
			orphan = true
		case segmentSpace:
			orphan = !segments[string(key[:tablePrefixes+8])]
		case indexSpace:
			entries[idIn(key)]--
		case tableSpace:
			kind, segment := key[tablePrefixes], string(prefixOf(segmentSpace, idIn(key)))+string(key[tablePrefixes+1:][:8])
			orphan = !known[idIn(key)] || kind == rowKind || kind != nextIDKind && !segments[segment]
		}
		if orphan {
			t.Errorf("orphan key %q", key)
		}
		return !orphan
	}))
	for id, missing := range entries {
		if missing != 0 {
			t.Errorf("table %d has %d index entries too many", id, -missing)
		}
	}
}
