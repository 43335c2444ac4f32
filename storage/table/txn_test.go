package table

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
)

func TestStatementDoesNotSeeItsOwnWrites(t *testing.T) {
	db := open(t, Options{})
	table := create(db, 1, 10)
	tx := db.Begin(ReadCommitted)
	defer tx.Rollback()
	s := must(tx.Statement())
	defer s.Close()
	first := must(s.Insert(ctx, table, batchOfPairs(2, 20)))
	wantContents(t, read(must(s.Latest(table))), 1, 10, 2, 20)
	wantContents(t, read(s.View(table)), 1, 10)
	wantContents(t, readIn(tx, table), 1, 10, 2, 20)
	wantContents(t, readLatest(db, table), 1, 10)
	if got := must(s.Claim(ctx, table, []int64{0, first, 0}, ForUpdate)); !slices.Equal(got, []RowState{Unchanged, Written, Written}) {
		t.Errorf("got states %v", got)
	}
}

func TestSecondWriter(t *testing.T) {
	for name, c := range map[string]struct {
		isolation Isolation
		first     func(k, v int64) (int64, int64)
		commit    bool
		code      pgerror.Code
		want      []int64
	}{
		"works on the new version": {ReadCommitted, plus(1), true, "", []int64{1, 111}},
		"finds the row gone":       {ReadCommitted, nil, true, "", nil},
		"goes on after a rollback": {RepeatableRead, plus(1), false, "", []int64{1, 110}},
		"fails after an update":    {RepeatableRead, plus(1), true, pgerror.SerializationFailure, []int64{1, 11}},
		"fails after a delete":     {RepeatableRead, nil, true, pgerror.SerializationFailure, nil},
	} {
		t.Run(name, func(t *testing.T) {
			db := open(t, Options{})
			table := create(db, 1, 10)
			a, b := db.Begin(ReadCommitted), db.Begin(c.isolation)
			check(modify(a, table, 1, 1, c.first))
			done := blocked(db, func() error { return modify(b, table, 1, 1, plus(100)) })
			if c.commit {
				check(a.Commit())
			}
			a.Rollback()
			wantCode(t, <-done, c.code)
			check(b.Commit())
			wantContents(t, readLatest(db, table), c.want...)
		})
	}
}

func TestRewritingIsNoConflictAndHidesNone(t *testing.T) {
	db := open(t, Options{})
	table := create(db, 1, 10, 2, 20)
	tx := db.Begin(RepeatableRead)
	defer tx.Rollback()
	readIn(tx, table)
	check(inTxn(db, func(other *Txn) error { return modify(other, table, 2, 2, plus(1)) }))
	check(db.Vacuum(ctx, table))
	wantContents(t, readIn(tx, table), 1, 10, 2, 20)
	wantCode(t, modify(tx, table, 1, 1, plus(1)), "")
	wantCode(t, modify(tx, table, 2, 2, plus(1)), pgerror.SerializationFailure)
}

func TestDeadlockEndsOneParty(t *testing.T) {
	db := open(t, Options{})
	table := create(db, 1, 10)
	a, b := db.Begin(ReadCommitted), db.Begin(ReadCommitted)
	check(modify(a, table, 1, 1, plus(1)))
	check(b.LockTable(ctx, 7, AccessShare, Block))
	done := blocked(db, func() error { return a.LockTable(ctx, 7, AccessExclusive, Block) })
	wantCode(t, modify(b, table, 1, 1, plus(1)), pgerror.DeadlockDetected)
	b.Rollback()
	check(<-done)
	check(a.Commit())
}

func TestWaysNotToWait(t *testing.T) {
	db := open(t, Options{})
	table := create(db, series(0, 3, 0)...)
	a, b := db.Begin(ReadCommitted), db.Begin(ReadCommitted)
	defer a.Rollback()
	defer b.Rollback()
	before := must(a.Savepoint())
	check(modify(a, table, 1, 1, plus(1)))
	s, all := must(b.Statement()), []int64{0, 1, 2}
	defer s.Close()
	if got := must(s.LockRows(ctx, table, all, ForUpdate, SkipLocked)); !slices.Equal(got, []RowState{Unchanged, Skipped, Unchanged}) {
		t.Errorf("got states %v", got)
	}
	try := func(ctx context.Context, mode RowMode, wait Wait) error {
		_, err := s.LockRows(ctx, table, all, mode, wait)
		return err
	}
	wantCode(t, try(ctx, ForKeyShare, NoWait), "")
	wantCode(t, try(ctx, ForShare, NoWait), pgerror.LockNotAvailable)
	canceled, cancel := context.WithCancel(ctx)
	done := blocked(db, func() error { return try(canceled, ForShare, Block) })
	cancel()
	wantCode(t, <-done, pgerror.QueryCanceled)
	b.SetLockTimeout(time.Nanosecond)
	wantCode(t, try(ctx, ForShare, Block), pgerror.LockNotAvailable)
	a.RollbackTo(before)
	wantCode(t, try(ctx, ForUpdate, NoWait), "")
}

func TestDuplicateKeyWaitsForItsWriter(t *testing.T) {
	inserts := func(tx *Txn, table *Table) error { return insert(tx, table, 2, 0) }
	deletes := func(tx *Txn, table *Table) error { return modify(tx, table, 1, 1, nil) }
	loads := func(tx *Txn, table *Table) error { return insert(tx, table, series(2, 3000, 0)...) }
	for name, c := range map[string]struct {
		first  func(*Txn, *Table) error
		key    int64
		commit bool
		want   pgerror.Code
	}{
		"insert commits":    {inserts, 2, true, "conflict"},
		"insert rolls back": {inserts, 2, false, ""},
		"delete commits":    {deletes, 1, true, ""},
		"delete rolls back": {deletes, 1, false, "conflict"},
		"load commits":      {loads, 2500, true, "conflict"},
	} {
		t.Run(name, func(t *testing.T) {
			db := open(t, Options{})
			table := create(db, 1, 0)
			a := db.Begin(ReadCommitted)
			check(c.first(a, table))
			done := blocked(db, func() error { return inTxn(db, func(tx *Txn) error { return insert(tx, table, c.key, 1) }) })
			if c.commit {
				check(a.Commit())
			}
			a.Rollback()
			wantCode(t, <-done, c.want)
			readLatest(db, table)
		})
	}
}

func TestInsertOrSkip(t *testing.T) {
	db := open(t, Options{})
	table := create(db, 1, 10)
	check(inTxn(db, func(tx *Txn) error {
		return inStatement(tx, func(s *Statement) error {
			first := must(s.Insert(ctx, table, batchOfPairs(3, 30)))
			next, skipped, err := s.InsertOrSkip(ctx, table, batchOfPairs(2, 20, 1, 0, 2, 0, 3, 0), []int{0})
			if want := []Conflict{{Row: 1, With: 0}, {Row: 2, With: next}, {Row: 3, With: first}}; !slices.Equal(skipped, want) {
				t.Errorf("skipped %v, want %v", skipped, want)
			}
			return err
		})
	}))
	wantContents(t, readLatest(db, table), 1, 10, 2, 20, 3, 30)
}

func TestUpdateChecksKeysRowByRow(t *testing.T) {
	db := open(t, Options{})
	table := create(db, 1, 10, 2, 20)
	shift := func(by int64) error {
		return inTxn(db, func(tx *Txn) error {
			return modify(tx, table, 0, 9, func(k, v int64) (int64, int64) { return k + by, v })
		})
	}
	wantCode(t, shift(1), "conflict")
	wantCode(t, shift(-1), "")
	wantContents(t, readLatest(db, table), 0, 10, 1, 20)
}

func TestDroppedDataOutlivesItsReaders(t *testing.T) {
	db := open(t, Options{SegmentRows: 8, CacheBytes: 1})
	table := create(db, series(0, 20, 0)...)
	tx := db.Begin(ReadCommitted)
	cursor := must(tx.Statement())
	check(tx.Commit())
	check(inTxn(db, func(tx *Txn) error { tx.Drop(table.ID); return nil }))
	check(db.collect())
	wantContents(t, read(cursor.View(table)), series(0, 20, 0)...)
	cursor.Close()
	wantNoOrphans(t, db)
}

func TestRefreshMovesOnlyAnUnusedSnapshot(t *testing.T) {
	db := open(t, Options{})
	table := create(db)
	tx := db.Begin(ReadCommitted)
	defer tx.Rollback()
	s := must(tx.Statement())
	defer s.Close()
	for k := range int64(2) {
		v := s.View(table)
		check(inTxn(db, func(other *Txn) error { return insert(other, table, k, 0) }))
		s.Refresh()
		wantContents(t, read(v), 0, 0)
	}
}

func TestMeta(t *testing.T) {
	db := open(t, Options{})
	empty := db.Meta()
	tx := db.Begin(RepeatableRead)
	tx.SetMeta("t/a", []byte("1"))
	sp := must(tx.Savepoint())
	tx.DeleteMeta("t/a")
	if _, ok := tx.Meta().Get("t/a"); ok || db.Meta() != empty {
		t.Error("a delete is not seen by its own transaction alone")
	}
	tx.RollbackTo(sp)
	tx.SetMeta("u", nil)
	check(inTxn(db, func(other *Txn) error { other.SetMeta("t/b", []byte("2")); return nil }))
	if m := tx.Meta(); !maps.EqualFunc(maps.Collect(m.Scan("t/")), map[string]string{"t/a": "1", "t/b": "2"},
		func(a []byte, b string) bool { return string(a) == b }) || m != tx.Meta() {
		t.Errorf("got %v", maps.Collect(m.Scan("")))
	}
	check(tx.Commit())
	before := db.Meta()
	create(db, 1, 1)
	if db.Meta() != before {
		t.Error("a commit of rows changed the metadata")
	}
	check(inTxn(db, func(tx *Txn) error { tx.DeleteMeta("t/b"); tx.SetMeta("v", []byte("3")); return nil }))
	if was, is := maps.Collect(before.Scan("")), maps.Collect(db.Meta().Scan("")); was["t/b"] == nil || was["v"] != nil || is["t/b"] != nil || string(is["v"]) != "3" {
		t.Errorf("the keys were %q and are %q", was, is)
	}
	if !errors.Is(tx.Commit(), errEnded) {
		t.Error("a transaction committed twice")
	}
}
