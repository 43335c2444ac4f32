package table

import (
	"math/rand/v2"
	"testing"

	"github.com/winnowdb/winnow/sql/vector"
)

const benchRows = 200_000

func benchTable(b *testing.B) (*DB, *Table) {
	db := open(b, Options{})
	tx := db.Begin(ReadCommitted)
	t := pairTable(must(tx.Create(false)))
	t.Indexes = t.Indexes[:1]
	check(insert(tx, t, series(0, benchRows, 0)...))
	check(tx.Commit())
	b.ReportAllocs()
	return db, t
}

func BenchmarkPointLookup(b *testing.B) {
	db, t := benchTable(b)
	for b.Loop() {
		tx, k := db.Begin(ReadCommitted), rand.Int64N(benchRows)
		check(tx.LockTable(ctx, 1, AccessShare, Block))
		s := must(tx.Statement())
		source := s.View(t).Lookup(0, between(k, k))
		r := source.NewReader([]int{1})
		check(r.Open(ctx, must(must(source.Parts(ctx))[0].Units(ctx))[0]))
		must(r.Read(0, 0, 1, nil))
		s.Close()
		check(tx.Commit())
	}
}

func BenchmarkPointUpdate(b *testing.B) {
	db, t := benchTable(b)
	for b.Loop() {
		tx, k := db.Begin(ReadCommitted), rand.Int64N(benchRows)
		s := must(tx.Statement())
		ids := must(s.View(t).Find(ctx, 0, between(k, k)))
		must(s.Claim(ctx, t, ids, ForNoKeyUpdate))
		check(s.Update(ctx, t, ids, must(s.View(t).Fetch(ids, []int{0, 1, 2})), []int{1}))
		s.Close()
		check(tx.Commit())
	}
}

func BenchmarkIndexedLoad(b *testing.B) {
	db, t := benchTable(b)
	rows, next := batchOfPairs(series(0, vector.BatchRows, 0)...), int64(benchRows)
	check(inTxn(db, func(tx *Txn) error {
		return inStatement(tx, func(s *Statement) error {
			for b.Loop() {
				for i := range rows.Len {
					rows.Cols[0].Words[i] = next
					next++
				}
				must(s.Insert(ctx, t, rows))
			}
			return nil
		})
	}))
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows.Len), "ns/row")
}
