package writetest

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/winnowdb/winnow/server/servertest"
	"github.com/winnowdb/winnow/storage/table"
)

// fault makes some of the writes or syncs to some files fail.
type fault struct {
	// files is a part of their paths, in which $ is the end.
	files string
	syncs bool
	cause syscall.Errno
	// oneIn is 1 for a disk that always fails.
	oneIn int
}

var faultyFiles = []string{".log", "MANIFEST", ".sst", "store$", ""}

func (f *fault) strikes(op errorfs.Op) bool {
	isSync := op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData || op.Kind == errorfs.OpFileSyncTo
	return op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpFileClose && isSync == f.syncs &&
		strings.Contains(op.Path+"$", f.files) && rand.IntN(f.oneIn) == 0
}

// reusingFS lets faults strike a log that is reused, which errorfs would leave alone.
type reusingFS struct{ vfs.FS }

func (f reusingFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if err := f.Rename(old, name); err != nil {
		return nil, err
	}
	return f.OpenReadWrite(name, category)
}

// faultyServer runs on a disk in memory, which can fail, and can lose what was not synced.
type faultyServer struct {
	*servertest.Server
	disk    *vfs.MemFS
	fault   atomic.Pointer[fault]
	strikes atomic.Int64
}

func startFaulty(t *testing.T, disk *vfs.MemFS) *faultyServer {
	s := &faultyServer{disk: disk}
	files := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if f := s.fault.Load(); f != nil && f.strikes(op) {
			s.strikes.Add(1)
			return f.cause
		}
		return nil
	}))
	// So small a cache makes for many flushes and compactions.
	s.Server = startServer(t, servertest.Options{Storage: table.Options{Dir: "d", FS: reusingFS{files}, CacheBytes: 16 << 20}, Log: slog.New(slog.DiscardHandler)})
	return s
}

// suffer runs the workloads until the fault has struck and each has had a few more tries. It lasts beyond the call.
func (s *faultyServer) suffer(t *testing.T, work *workloads, f *fault, warmUp int) {
	want := map[syscall.Errno]string{syscall.EIO: "58030", syscall.ENOSPC: "53100"}[f.cause]
	var mu sync.Mutex
	triesLeft, before := 12, s.strikes.Load()
	work.start(t, s.URL(), func(w *workload, err error) bool {
		if err != nil && stateOf(err) != want {
			t.Errorf("%+v: %s: %v", *f, w.name, err)
		}
		if err != nil {
			time.Sleep(10 * time.Millisecond)
		}
		mu.Lock()
		defer mu.Unlock()
		if warmUp--; warmUp == 0 {
			s.fault.Store(f)
		}
		if s.strikes.Load() > before {
			triesLeft--
		}
		return triesLeft > 0 && !t.Failed()
	})()
}

// eventually repeats a statement until it gives what is wanted.
func (c client) eventually(sql, want string) {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		got := c.try(sql)
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("%s\n got: %s\nwant: %s", sql, got, want)
		}
	}
}

func TestInjectedFaults(t *testing.T) {
	t.Parallel()
	disk, random := vfs.NewCrashableMem(), rand.New(rand.NewPCG(2, 0))
	var work *workloads
	crash := func(s *faultyServer) *vfs.MemFS {
		return s.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * random.IntN(3), RNG: random})
	}
	for round := 0; round < *rounds && !t.Failed(); round++ {
		// A subtest, so that its server and disk are freed.
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			s := startFaulty(t, disk)
			c := connect(t, s.URL())
			if work == nil {
				work = newWorkloads(c)
			}
			if round%2 == 1 {
				work.settle(c)
			}
			work.expectAcknowledged(c)
			// Even rounds crash while a second fault lasts, and odd ones once writes have resumed.
			for i := range 2 - round%2 {
				f := &fault{files: faultyFiles[(round+3*i)%len(faultyFiles)], syncs: random.IntN(2) == 0, cause: syscall.EIO, oneIn: 1 + 3*random.IntN(2)}
				if f.syncs = f.syncs || f.files == "store$"; random.IntN(2) == 0 {
					f.cause = syscall.ENOSPC
				}
				s.suffer(t, work, f, 1+random.IntN(30))
				work.expectAcknowledged(c)
				if i == 0 {
					s.fault.Store(nil)
					c.eventually("UPDATE accounts SET balance = balance WHERE id = 0", "UPDATE 1")
					work.expectAcknowledged(c)
				}
			}
			disk = crash(s)
			s.fault.Store(nil)
		})
	}
}
