package monitor

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/server/session"
	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/storage/table"
)

type sizedFS struct {
	vfs.FS
	free *atomic.Uint64
}

func (f sizedFS) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: f.free.Load()}, nil
}

func TestHealthFollowsTheDisk(t *testing.T) {
	var free atomic.Uint64
	var broken atomic.Bool
	free.Store(100 << 20)
	disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if broken.Load() && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			return errorfs.ErrInjected
		}
		return nil
	}))
	tables, err := catalog.Open(catalog.Options{Storage: table.Options{Dir: "private", FS: sizedFS{disk, &free}}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = tables.Close() }()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	log := slog.New(slog.DiscardHandler)
	serving, drain := context.WithCancel(t.Context())
	defer drain()
	defer New("v1").Serve(serving, listener, session.NewEngine(session.Config{Catalog: tables, Budget: memory.NewBudget(1 << 20), Log: log}), log)()

	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
	expect := func(path string, status int, part string) {
		t.Helper()
		response, err := client.Get("http://" + listener.Addr().String() + path)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		if err := errors.Join(err, response.Body.Close()); err != nil {
			t.Fatal(err)
		}
		if text := string(body); response.StatusCode != status || !strings.Contains(text, part) || strings.Contains(text, "private") {
			t.Errorf("%s: got %d %q, want %d %q", path, response.StatusCode, text, status, part)
		}
	}
	expect("/healthz", 200, "ok")
	expect("/metrics", 200, "\nwinnow_writable 1\n")
	expect("/debug/pprof/", 404, "")

	free.Store(1000)
	expect("/healthz", 503, "disk full")
	expect("/metrics", 200, "\nwinnow_writable 0\n")
	expect("/metrics", 200, "\nwinnow_disk_free_bytes 1000\n")
	free.Store(100 << 20)
	expect("/healthz", 200, "ok")

	broken.Store(true)
	if tables.Store().SyncNote("note", []byte("lost")) == nil {
		t.Fatal("the write did not fail")
	}
	expect("/healthz", 503, "store failed")
	broken.Store(false)

	drain()
	expect("/healthz", 503, "stopping")
	expect("/metrics", 200, "\nwinnow_connections{")
}
