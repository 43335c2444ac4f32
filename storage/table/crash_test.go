package table

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// world is what a workload has committed: the tables that its metadata lists, and a counter's last value.
type world struct {
	tables  map[ID]contents
	counter int64
}

var counting = Sequence{Start: 1, Step: 1, Min: 1, Max: math.MaxInt64}

// workload commits one transaction after another, and keeps the world after each.
type workload struct {
	db      *DB
	random  *rand.Rand
	now     world
	ids     []ID
	nextKey int64
}

func (w *workload) pick() (*Table, contents) {
	id := w.ids[w.random.IntN(len(w.ids))]
	w.now.tables[id] = maps.Clone(w.now.tables[id])
	return pairTable(id), w.now.tables[id]
}

func (w *workload) load(tx *Txn, t *Table, c contents, n int64) {
	check(insert(tx, t, series(w.nextKey, n, 0)...))
	for range n {
		c[w.nextKey] = 0
		w.nextKey++
	}
}

func (w *workload) statement(tx *Txn) {
	switch p := w.random.IntN(100); {
	case len(w.ids) == 0 || p < 8 && len(w.ids) < 3:
		id := must(tx.Create(false))
		tx.SetMeta(fmt.Sprint(id), nil)
		w.ids, w.now.tables[id] = append(w.ids, id), contents{}
	case p < 14:
		tx.Drop(w.ids[0])
		tx.DeleteMeta(fmt.Sprint(w.ids[0]))
		delete(w.now.tables, w.ids[0])
		w.ids = w.ids[1:]
	case p < 18:
		// Neither of these may leave a trace.
		sp := must(tx.Savepoint())
		t, _ := w.pick()
		w.load(tx, t, contents{}, 1500)
		tx.RollbackTo(sp)
		w.load(tx, pairTable(must(tx.Create(true))), contents{}, 1100)
	case p < 55:
		t, c := w.pick()
		w.load(tx, t, c, []int64{1, 3, 40, 900, 900, 3500}[w.random.IntN(6)])
	default:
		t, c := w.pick()
		lo := w.nextKey - w.random.Int64N(3000)
		hi, set := lo+[]int64{0, 10, 1200}[w.random.IntN(3)], plus(1)
		if p < 70 {
			set = nil
		}
		check(modify(tx, t, lo, hi, set))
		for k := lo; k <= hi; k++ {
			if v, ok := c[k]; ok {
				if c[k] = v + 1; set == nil {
					delete(c, k)
				}
			}
		}
	}
}

type crash struct {
	files        *vfs.MemFS
	acknowledged int
}

func TestCrashesLoseNothingAndLeaveNothing(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			worlds, crashes := runWithCrashes(seed)
			if len(crashes) < 5 {
				t.Fatalf("only %d crashes", len(crashes))
			}
			for _, c := range crashes {
				checkRecovery(t, c, worlds)
			}
		})
	}
}

// runWithCrashes copies the files as a crash would leave them, before random writes and syncs of any goroutine.
func runWithCrashes(seed uint64) (worlds []world, crashes []crash) {
	files, chance := vfs.NewCrashableMem(), rand.New(rand.NewPCG(seed, 3))
	var mu sync.Mutex
	var acknowledged atomic.Int64
	db := must(Open(Options{Dir: "a/b", CacheBytes: 8 << 20, SegmentRows: 3000, FS: errorfs.Wrap(files, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && chance.IntN(60) == 0 {
			before := int(acknowledged.Load())
			crashes = append(crashes, crash{files.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * chance.IntN(3), RNG: chance}), before})
		}
		return nil
	}))}))
	w := workload{db: db, random: rand.New(rand.NewPCG(seed, 4)), now: world{tables: map[ID]contents{}}}
	worlds = append(worlds, w.now)
	for i := 1; i <= 40; i++ {
		w.now.tables = maps.Clone(w.now.tables)
		tx := db.Begin(ReadCommitted)
		for range 1 + w.random.IntN(3) {
			w.statement(tx)
		}
		values := make([]int64, 100)
		w.now.counter = values[must(db.Next("n", counting, values))-1]
		tx.SetMeta("step", []byte(strconv.Itoa(i)))
		check(tx.Commit())
		acknowledged.Store(int64(i))
		if worlds = append(worlds, w.now); i%7 == 0 && len(w.ids) > 0 {
			check(db.Vacuum(ctx, pairTable(w.ids[0])))
		}
	}
	check(db.Close())
	return worlds, crashes
}

func checkRecovery(t *testing.T, c crash, worlds []world) {
	db := must(Open(Options{Dir: "a/b", FS: c.files, CacheBytes: 8 << 20, SegmentRows: 3000}))
	defer func() { check(db.Close()) }()
	step, listed := 0, 0
	for key, value := range db.Meta().Scan("") {
		if key == "step" {
			step = must(strconv.Atoi(string(value)))
		} else {
			listed++
		}
	}
	want := worlds[step]
	if step < c.acknowledged || listed != len(want.tables) {
		t.Fatalf("commit %d was acknowledged; found commit %d, with %d of %d tables", c.acknowledged, step, listed, len(want.tables))
	}
	var tables []*Table
	for id, rows := range want.tables {
		tables = append(tables, pairTable(id))
		if got := readLatest(db, pairTable(id)); !maps.Equal(got, rows) {
			t.Fatalf("after commit %d, table %d has %d rows that are not the %d committed", step, id, len(got), len(rows))
		}
		check(inTxn(db, func(tx *Txn) error { return insert(tx, pairTable(id), -1, 0) }))
	}
	var next [1]int64
	if must(db.Next("n", counting, next[:])); next[0] <= want.counter {
		t.Errorf("the counter gave %d again", next[0])
	}
	wantNoOrphans(t, db, tables...)
}
