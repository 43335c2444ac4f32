package table

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// modelTxn is a transaction beside what it should see. Each writes only keys that no other open one has, so none waits.
type modelTxn struct {
	tx *Txn
	// snapshot is nil under ReadCommitted. In own, a nil value is a deletion.
	snapshot contents
	since    int
	own      map[int64]*int64
	locked   map[int64]bool
	saved    []modelSavepoint
}

type modelSavepoint struct {
	sp  Savepoint
	own map[int64]*int64
}

type model struct {
	t         *testing.T
	random    *rand.Rand
	db        *DB
	table     *Table
	committed contents
	// changedAt has the last commit that wrote each key.
	commits   int
	changedAt map[int64]int
	open      [4]*modelTxn
}

func overlay(base contents, own map[int64]*int64) contents {
	c := maps.Clone(base)
	for k, v := range own {
		if delete(c, k); v != nil {
			c[k] = *v
		}
	}
	return c
}

func (m *model) sees(x *modelTxn) contents {
	if x.snapshot != nil {
		return overlay(x.snapshot, x.own)
	}
	return overlay(m.committed, x.own)
}

func (m *model) step() {
	slot := m.random.IntN(len(m.open))
	x := m.open[slot]
	if x == nil {
		x = &modelTxn{tx: m.db.Begin(Isolation(m.random.IntN(2))), own: map[int64]*int64{}, locked: map[int64]bool{}, since: m.commits}
		if m.open[slot] = x; x.tx.isolation == RepeatableRead {
			x.snapshot = maps.Clone(m.committed)
		}
	} else if !m.act(x) {
		x.tx.Rollback()
		m.open[slot] = nil
		return
	}
	if got, want := readIn(x.tx, m.table), m.sees(x); !maps.Equal(got, want) {
		m.t.Fatalf("got %v, want %v", got, want)
	}
}

// act reports whether the transaction goes on.
func (m *model) act(x *modelTxn) bool {
	switch p := m.random.IntN(100); {
	case p < 18:
		check(x.tx.Commit())
		m.committed = overlay(m.committed, x.own)
		m.commits++
		for k := range x.own {
			m.changedAt[k] = m.commits
		}
		return false
	case p < 21:
		return false
	case p < 27:
		x.saved = append(x.saved, modelSavepoint{must(x.tx.Savepoint()), maps.Clone(x.own)})
	case p < 32 && len(x.saved) > 0:
		x.saved = x.saved[:1+m.random.IntN(len(x.saved))]
		last := x.saved[len(x.saved)-1]
		x.tx.RollbackTo(last.sp)
		x.own = maps.Clone(last.own)
	case p < 36:
		check(m.db.Vacuum(ctx, m.table))
	default:
		return m.write(x)
	}
	return true
}

func (m *model) write(x *modelTxn) bool {
	lo := m.random.Int64N(200)
	hi := lo + m.random.Int64N([]int64{2, 6, 40}[m.random.IntN(3)])
	for k := lo - 1; k <= hi; k++ {
		// An old snapshot's row may have moved to any key, so its writer could have to wait.
		if slices.ContainsFunc(m.open[:], func(o *modelTxn) bool { return o != nil && o != x && o.locked[k] }) ||
			x.snapshot != nil && m.changedAt[k] > x.since {
			return true
		}
	}
	for k := lo - 1; k <= hi; k++ {
		x.locked[k] = true
	}
	seen, value, kind := m.sees(x), m.random.Int64N(20), m.random.IntN(5)
	var kvs []int64
	var want pgerror.Code
	for k := lo; k <= hi; k++ {
		v, exists := seen[k]
		switch {
		case kind < 2 && (!exists || k == lo && value == 0):
			if kvs, x.own[k] = append(kvs, k, value), &value; exists {
				want = "conflict"
			}
		case kind == 2 && exists:
			x.own[k] = nil
		case kind == 3 && exists:
			x.own[k] = new(v + value)
		case kind == 4 && exists:
			if _, taken := seen[k-1]; taken && k == lo {
				want = "conflict"
			}
			x.own[k-1], x.own[k] = &v, nil
		}
	}
	var err error
	if kind < 2 {
		err = insert(x.tx, m.table, kvs...)
	} else {
		sets := []func(k, v int64) (int64, int64){nil, plus(value), func(k, v int64) (int64, int64) { return k - 1, v }}
		err = modify(x.tx, m.table, lo, hi, sets[kind-2])
	}
	wantCode(m.t, err, want)
	return err == nil
}

func TestInterleavedTransactionsAgreeWithModel(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			db := open(t, Options{SegmentRows: []int{4, 16, 100}[seed%3]})
			m := model{t: t, random: rand.New(rand.NewPCG(seed, 1)), db: db, table: create(db), committed: contents{}, changedAt: map[int64]int{}}
			for range 600 {
				m.step()
			}
			for _, x := range m.open {
				if x != nil {
					x.tx.Rollback()
				}
			}
			wantNoOrphans(t, db, m.table)
		})
	}
}

// Writers collide on purpose here. Transfers commute, so the model is the sum of those that committed.
func TestConcurrentWritersAgreeWithModel(t *testing.T) {
	const accounts, writers = 24, 6
	db := open(t, Options{SegmentRows: 8})
	table, claims := create(db, series(0, accounts, 0)...), create(db)
	var mu sync.Mutex
	balances, winners := contentsOf(viewOf(t, db, table)), contents{}
	var wg sync.WaitGroup
	for writer := range int64(writers) {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(uint64(writer), 2))
			for round := range int64(150) {
				from, to, n, amount := random.Int64N(accounts-9), random.Int64N(accounts-9), random.Int64N(9), random.Int64N(100)
				tx := db.Begin(Isolation(random.IntN(2)))
				err := modify(tx, table, from, from+n, plus(-amount))
				if err == nil {
					err = modify(tx, table, to, to+n, plus(amount))
				}
				claimed := err == nil && round%3 == 0
				if claimed {
					err = insert(tx, claims, round, writer)
				}
				if code := codeOf(err); !slices.Contains([]pgerror.Code{"", "conflict", pgerror.DeadlockDetected, pgerror.SerializationFailure}, code) {
					t.Error(err)
				}
				if err == nil && random.IntN(10) > 0 {
					check(tx.Commit())
					mu.Lock()
					for i := range n + 1 {
						balances[from+i] -= amount
						balances[to+i] += amount
					}
					if claimed {
						winners[round] += writer
					}
					mu.Unlock()
				}
				tx.Rollback()
				var sum int64
				for _, v := range readLatest(db, table) {
					sum += v
				}
				if sum != 0 {
					t.Errorf("a reader saw half a transfer: the sum is %d", sum)
				}
			}
		})
	}
	wg.Wait()
	if got := readLatest(db, table); !maps.Equal(got, balances) {
		t.Errorf("got balances %v, want %v", got, balances)
	}
	if got := readLatest(db, claims); !maps.Equal(got, winners) || len(got) == 0 {
		t.Errorf("got claims %v, want %v", got, winners)
	}
}
