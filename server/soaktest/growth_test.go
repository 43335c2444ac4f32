package soaktest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"testing"
	"time"
)

// reading is what the process holds while its clients rest. Where there is no /proc, files and resident are 0.
type reading struct {
	goroutines, files int64
	// The rest are bytes. resident includes what Pebble and the parser allocate in C.
	heap, resident, disk int64
}

func (r reading) String() string {
	return fmt.Sprintf("%d goroutines, %d open files, %d MB of heap, %d MB resident, %d MB on disk", r.goroutines, r.files, r.heap>>20, r.resident>>20, r.disk>>20)
}

// measure takes the least of a few counts, as background work comes and goes.
func (s *soak) measure(data string) reading {
	// A rewrite in the background may still have memory.
	for deadline := time.Now().Add(patience); s.server.Budget.Used() != 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	if used, waiters := s.server.Budget.Used(), s.server.Catalog.Store().LockWaiters(); used != 0 || waiters != 0 {
		s.t.Errorf("at rest, %d bytes are reserved and %d requests wait for locks", used, waiters)
	}
	r := reading{goroutines: int64(runtime.NumGoroutine()), files: openFiles()}
	for range 10 {
		time.Sleep(min(*duration/phases/100, 50*time.Millisecond))
		r.goroutines, r.files = min(r.goroutines, int64(runtime.NumGoroutine())), min(r.files, openFiles())
	}
	// It takes two collections to empty the pools.
	runtime.GC()
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	r.heap = int64(stats.HeapAlloc)
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		_, _ = fmt.Sscan(string(statm), new(int64), &r.resident)
		r.resident *= int64(os.Getpagesize())
	}
	_ = filepath.WalkDir(data, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil {
			r.disk += info.Size()
		}
		return nil
	})
	return r
}

func (s *soak) profile(phase int) {
	if *profiles == "" {
		return
	}
	var heap bytes.Buffer
	if err := errors.Join(pprof.WriteHeapProfile(&heap), os.WriteFile(filepath.Join(*profiles, fmt.Sprint("heap", phase)), heap.Bytes(), 0o600)); err != nil {
		s.t.Error(err)
	}
}

// openFiles leaves out Pebble's live tables, which it keeps open in a cache of bounded size.
func openFiles() (n int64) {
	const folder = "/proc/self/fd"
	open, _ := os.ReadDir(folder)
	for _, entry := range open {
		if target, err := os.Readlink(filepath.Join(folder, entry.Name())); err == nil && !strings.HasSuffix(target, ".sst") {
			n++
		}
	}
	return n
}

// checkGrowth compares the last two readings with those of the first half. A leak shows in both; a burst does not.
func checkGrowth(t *testing.T, readings []reading) {
	// A short run has not yet filled its caches.
	var filling int64
	if *duration < 5*time.Minute {
		filling = 64 << 20
	}
	for _, measure := range []struct {
		name  string
		of    func(reading) int64
		slack int64
	}{
		{"goroutines", func(r reading) int64 { return r.goroutines }, 5},
		{"open files", func(r reading) int64 { return r.files }, 3},
		{"bytes of heap", func(r reading) int64 { return r.heap }, 8<<20 + filling},
		{"resident bytes", func(r reading) int64 { return r.resident }, 48<<20 + 16*filling},
	} {
		var early int64
		for _, r := range readings[:phases/2] {
			early = max(early, measure.of(r))
		}
		if late := min(measure.of(readings[phases-2]), measure.of(readings[phases-1])); late > early+measure.slack {
			t.Errorf("%s have grown from %d to %d", measure.name, early, late)
		}
	}
}
