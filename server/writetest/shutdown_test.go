package writetest

import (
	"fmt"
	"io"
	"testing"
)

func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := serve(t, dir)
	watcher, open, slow, loader, lingering := connect(t, server.url), connect(t, server.url), connect(t, server.url), connect(t, server.url), connect(t, server.url)
	watcher.run("CREATE TABLE t (what text); CREATE SEQUENCE s; SELECT nextval('s'); CREATE TEMP TABLE scratch AS SELECT 1")
	open.run("BEGIN; INSERT INTO t VALUES ('uncommitted')")
	slow.send("INSERT INTO t SELECT 'slow' FROM pg_sleep(1)")
	lingering.send("INSERT INTO t SELECT 'lingering' FROM pg_sleep(1000)")
	connect(t, server.url).send("SELECT generate_series(1, 1000000000)")
	rows, feed := io.Pipe()
	loaded := make(chan error)
	go func() {
		_, err := loader.CopyFrom(t.Context(), rows, "COPY t FROM STDIN")
		loaded <- err
	}()
	watcher.eventually(fmt.Sprintf("SELECT count(*) FROM pg_stat_activity WHERE pid IN (%d, %d, %d) AND query <> ''", slow.PID(), loader.PID(), lingering.PID()), "3")

	server.terminate(t)
	expect := func(c client, want string) {
		t.Helper()
		if got := c.outcome(); got != want {
			t.Errorf("got %s, not %s", got, want)
		}
	}
	expect(open, "57P01")
	_, _ = io.WriteString(feed, "loaded\n")
	_ = feed.Close()
	if err := <-loaded; err != nil {
		t.Errorf("a load under way gives %v", err)
	}
	expect(slow, "ready")
	expect(lingering, "57P01")
	server.expectCleanEnd(t)

	c := connect(t, serve(t, dir).url)
	c.expect("SELECT what FROM t ORDER BY 1", "loaded slow")
	// Only a clean end skips no value.
	c.expect("SELECT nextval('s'), (SELECT count(*) FROM pg_class WHERE relname = 'scratch')", "2,0")
}
