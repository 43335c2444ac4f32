package writetest

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/server/servertest"
	"github.com/winnowdb/winnow/storage/table"
	"github.com/winnowdb/winnow/storage/table/kv"
)

const formatDir = "../../testdata/format"

func TestFormat(t *testing.T) {
	root, err := filepath.Abs(formatDir)
	if err != nil {
		t.Fatal(err)
	}
	scripts, _ := filepath.Glob(filepath.Join(root, "*", "check"))
	hasCurrent := false
	for _, script := range scripts {
		folder := filepath.Dir(script)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			data := filepath.Join(folder, "data")
			if _, err := os.Stat(data); err != nil && flag.Lookup("rewrite").Value.String() == "true" {
				s := newScripted(t)
				s.start()
				datadriven.RunTest(t, filepath.Join(folder, "create"), s.do)
				// A copy of a running server's files is what a crash leaves.
				copyDir(t, data, s.dir)
			}
			s := newScripted(t)
			copyDir(t, s.dir, data)
			s.start()
			datadriven.RunTest(t, script, s.do)
		})
		version, _ := os.ReadFile(filepath.Join(folder, "data", "FORMAT"))
		hasCurrent = hasCurrent || string(version) == fmt.Sprintln(kv.FormatVersion)
	}
	if !hasCurrent {
		t.Errorf("%s has no directory of format %d", formatDir, kv.FormatVersion)
	}
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	copyDir(t, dir, filepath.Join(formatDir, "1", "data"))
	if err := os.WriteFile(filepath.Join(dir, "FORMAT"), fmt.Appendln(nil, kv.FormatVersion+1), 0o600); err != nil {
		t.Fatal(err)
	}
	list := func() string {
		return fmt.Sprint(os.ReadDir(dir)) + fmt.Sprint(os.ReadDir(filepath.Join(dir, "store")))
	}
	before := list()
	_, err := catalog.Open(catalog.Options{Storage: table.Options{Dir: dir}})
	want := fmt.Sprintf("has format version %d, but this program reads only up to version %d", kv.FormatVersion+1, kv.FormatVersion)
	if err == nil || !strings.Contains(err.Error(), want) || list() != before {
		t.Errorf("got %v, and the directory went from %s to %s", err, before, list())
	}
}

func copyDir(t *testing.T, to, from string) {
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		t.Fatal(err)
	}
}

// scripted is a server that a script drives, in an empty working folder. Each URL has one session.
type scripted struct {
	t        *testing.T
	dir      string
	server   *servertest.Server
	sessions map[string]*pgconn.PgConn
}

func newScripted(t *testing.T) *scripted {
	t.Chdir(t.TempDir())
	return &scripted{t: t, dir: t.TempDir()}
}

func (s *scripted) start() {
	s.server = startServer(s.t, servertest.Options{Storage: table.Options{Dir: s.dir}, AllowPaths: []string{"."}})
	s.sessions = map[string]*pgconn.PgConn{}
}

// do takes restart; run, which must succeed; query, which prints rows or a SQLSTATE; and pin, for the id that a query gives.
func (s *scripted) do(t *testing.T, d *datadriven.TestData) string {
	if d.Cmd == "restart" {
		s.server.Stop()
		s.start()
		return ""
	}
	user, database := "postgres", "postgres"
	d.MaybeScanArgs(t, "user", &user)
	d.MaybeScanArgs(t, "database", &database)
	url := fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable", user, s.server.Address, database)
	rows, err := s.query(url, d.Input)
	if d.Cmd == "pin" && err == nil {
		var rule string
		d.ScanArgs(t, "disable", &rule)
		_, err = s.query(url, fmt.Sprintf("CALL winnow.pin(%s, '%s')", rows, rule))
	}
	switch {
	case d.Cmd == "query" && err != nil:
		return "error " + stateOf(err)
	case d.Cmd == "query":
		return rows
	case err != nil:
		d.Fatalf(t, "%v", err)
	}
	return ""
}

func (s *scripted) query(url, sql string) (_ string, err error) {
	conn := s.sessions[url]
	if conn == nil {
		if conn, err = pgconn.Connect(s.t.Context(), url); err != nil {
			return "", err
		}
		s.sessions[url] = conn
		s.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	}
	results, err := conn.Exec(s.t.Context(), sql).ReadAll()
	if err != nil {
		return "", err
	}
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		values := make([]string, len(row))
		for i, value := range row {
			if values[i] = string(value); value == nil {
				values[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(values, "|"))
	}
	return strings.Join(lines, "\n"), nil
}
