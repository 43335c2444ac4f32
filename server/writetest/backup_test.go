package writetest

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/winnowdb/winnow/server/backup"
	"github.com/winnowdb/winnow/server/servertest"
	"github.com/winnowdb/winnow/storage/s3"
	"github.com/winnowdb/winnow/storage/table"
)

func serveDir(t *testing.T, dir string) *servertest.Server {
	return startServer(t, servertest.Options{Storage: table.Options{Dir: dir}})
}

func takeBackup(t *testing.T, url string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "backups", "copy")
	if err := backup.Take(t.Context(), url, dir+"/", s3.Options{}); err != nil {
		t.Fatal(err)
	}
	return dir
}

func asUser(url, user string) string { return strings.Replace(url, "postgres@", user+"@", 1) }

// Transfers go through the log, and loads through files of their own. A copy must agree on both.
func TestBackupUnderWrites(t *testing.T) {
	server := serveDir(t, t.TempDir())
	c := connect(t, server.URL())
	c.run(`CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
		INSERT INTO accounts SELECT g, 100 FROM generate_series(0, 1999) g;
		CREATE TABLE transfers (id serial PRIMARY KEY, amount int);
		CREATE TABLE loads (n int, filler text);
		CREATE TABLE loaded AS SELECT 0 AS n`)

	var stop atomic.Bool
	var transfers atomic.Int64
	var writers sync.WaitGroup
	defer func() { stop.Store(true); writers.Wait() }()
	progress := make(chan struct{})
	repeat := func(step func(i int) string, done func()) {
		w := connect(t, server.URL())
		writers.Go(func() {
			for i := 0; !stop.Load(); i++ {
				if err := w.Exec(t.Context(), step(i)).Close(); err != nil {
					t.Error(err)
					stop.Store(true)
				}
				done()
			}
		})
	}
	for w := range 3 {
		repeat(func(i int) string {
			return fmt.Sprintf(`UPDATE accounts SET balance = balance - %[1]d WHERE id = %[2]d;
				UPDATE accounts SET balance = balance + %[1]d WHERE id = 1000 + %[3]d;
				INSERT INTO transfers (amount) VALUES (%[1]d)`, i%9+1, (7*i+w)%1000, (13*i+w)%1000)
		}, func() { transfers.Add(1) })
	}
	repeat(func(int) string {
		return `DELETE FROM loads WHERE n < (SELECT n FROM loaded);
			UPDATE loaded SET n = n + 1;
			INSERT INTO loads SELECT n, md5(g::text) || md5(g || 'x') FROM loaded, generate_series(1, 5000) g`
	}, func() {
		select {
		case progress <- struct{}{}:
		default:
		}
	})

	for round := 0; round < 5 && !t.Failed(); round++ {
		<-progress
		acknowledged := transfers.Load()
		restored := serveDir(t, takeBackup(t, server.URL()))
		r := connect(t, restored.URL())
		r.expect("SELECT count(*), sum(balance) FROM accounts", "2000,200000")
		r.expect("SELECT sum(balance - 100) = (SELECT coalesce(sum(amount), 0) FROM transfers) FROM accounts WHERE id >= 1000", "t")
		r.expect("SELECT count(*) >= "+strconv.FormatInt(acknowledged, 10)+" FROM transfers", "t")
		r.expect("SELECT nextval('transfers_id_seq') > coalesce(max(id), 0) FROM transfers", "t")
		r.expect("SELECT count(*), count(DISTINCT filler) FROM loads WHERE n = (SELECT max(n) FROM loads) AND n = (TABLE loaded)", "5000,5000")
		r.expect("INSERT INTO accounts VALUES (7, 0)", "23505")
		restored.Stop()
	}
}

func TestBackupHoldsEveryKindOfObject(t *testing.T) {
	server := serveDir(t, t.TempDir())
	c := connect(t, server.URL())
	c.run("CREATE DATABASE other")
	connect(t, strings.Replace(server.URL(), "/postgres?", "/other?", 1)).run("CREATE TABLE elsewhere AS SELECT 7")
	c.run(`CREATE TABLE sales AS SELECT g % 97 AS shop, g / 1000 AS day, g::int8 * g % 100003 AS amount FROM generate_series(1, 200000) g;
		CREATE TABLE holidays AS SELECT g AS id, 5 * g AS day FROM generate_series(1, 10) g;
		CREATE VIEW shops AS SELECT count(DISTINCT shop) FROM sales;
		CREATE SEQUENCE tickets START 41; SELECT nextval('tickets');
		CREATE USER bi PASSWORD 'sesame'; GRANT SELECT ON shops TO bi;
		CREATE TEMP TABLE scratch AS SELECT 1`)
	const report = `WITH daily AS (SELECT shop, day, sum(amount) AS total FROM sales GROUP BY 1, 2)
		SELECT (SELECT max(total) FROM daily JOIN holidays USING (day) WHERE id = 1), (SELECT min(total) FROM daily JOIN holidays USING (day) WHERE id = 3)`
	answer := c.try(report)
	c.run("CALL winnow.tune(metric => 'io')")
	c.run("SELECT max(day) FROM holidays")
	c.run("BEGIN; DELETE FROM holidays; INSERT INTO sales SELECT * FROM sales; CREATE TABLE uncommitted ()")

	restored := serveDir(t, takeBackup(t, server.URL()))
	r := connect(t, restored.URL())
	r.expect("SELECT count(*) FROM winnow.queries WHERE query LIKE '%max(day)%'", "1")
	r.expect("SELECT count(*) FROM winnow.gains WHERE state = 'reuse'", "1")
	if plan := r.try("EXPLAIN " + report); !strings.Contains(plan, "Steered Plan") {
		t.Errorf("what was learned is lost: %s", plan)
	}
	r.expect(report, answer)
	r.expect("SELECT (SELECT count(*) FROM sales), (SELECT count(*) FROM holidays), nextval('tickets') > 41", "200000,10,t")
	r.expect("SELECT count(*) FROM pg_class WHERE relname IN ('scratch', 'uncommitted')", "0")
	connect(t, strings.Replace(restored.URL(), "/postgres?", "/other?", 1)).expect("TABLE elsewhere", "7")
	bi := connect(t, asUser(restored.URL(), "bi:sesame"))
	bi.expect("TABLE shops", "97")
	bi.expect("TABLE sales", "42501")
}

// cutOff returns the URL of a proxy to server that ends its one connection after n bytes of answers.
func cutOff(t *testing.T, server *servertest.Server, n int64) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		near, err := listener.Accept()
		if _ = listener.Close(); err != nil {
			return
		}
		defer func() { _ = near.Close() }()
		far, err := net.Dial("tcp", server.Address)
		if err != nil {
			return
		}
		defer func() { _ = far.Close() }()
		go func() { _, _ = io.Copy(far, near) }()
		_, _ = io.CopyN(near, far, n)
	}()
	return strings.Replace(server.URL(), server.Address, listener.Addr().String(), 1)
}

func TestFailedBackupChangesNothing(t *testing.T) {
	server := startServer(t, servertest.Options{})
	connect(t, server.URL()).run(`CREATE USER bi PASSWORD 'sesame' IN ROLE pg_read_all_data, pg_read_server_files;
		CREATE TABLE t AS SELECT md5(g::text) FROM generate_series(1, 50000) g`)
	home := t.TempDir()
	fresh, empty, file := filepath.Join(home, "new"), filepath.Join(home, "empty"), filepath.Join(home, "file")
	if os.Mkdir(empty, 0o700) != nil || os.WriteFile(file, nil, 0o600) != nil {
		t.Fatal("could not set up")
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx            context.Context
		url, dir, want string
	}{
		{t.Context(), asUser(server.URL(), "bi:sesame"), fresh, "must be superuser"},
		{t.Context(), asUser(server.URL(), "bi:sesame2"), fresh, "password authentication failed"},
		{t.Context(), "postgres://bi:sesame/%zz@" + server.Address, fresh, "cannot use the server's URL"},
		{t.Context(), cutOff(t, server, 400000), fresh, "EOF"},
		{t.Context(), cutOff(t, server, 400000), empty, "EOF"},
		{t.Context(), asUser(server.URL(), "bi:sesame"), filepath.Join(fresh, "2020", "monday"), "must be superuser"},
		{interrupted, server.URL(), fresh, "canceled"},
		{t.Context(), server.URL(), home, "is not empty"},
		{t.Context(), server.URL(), file, "not a directory"},
		{t.Context(), server.URL(), "", "is empty"},
	} {
		err := backup.Take(c.ctx, c.url, c.dir, s3.Options{})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("got %v, want %q", err, c.want)
		}
		top, _ := os.ReadDir(home)
		if within, _ := os.ReadDir(empty); len(top) != 2 || len(within) > 0 {
			t.Fatalf("%q left %v and %v", c.want, top, within)
		}
	}
	if err := backup.Take(t.Context(), server.URL(), empty, s3.Options{}); err != nil {
		t.Fatal(err)
	}
	connect(t, serveDir(t, empty).URL()).expect("SELECT count(DISTINCT md5) FROM t", "50000")
}
