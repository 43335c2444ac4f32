package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

type logRecord struct {
	Msg, URL, Address, User, SQL, SQLState string
	Duration                               float64 `json:"duration_ms"`
}

// jsonLog is the standard error of a server that logs JSON.
type jsonLog struct {
	t         *testing.T
	listening chan struct{}
	mu        sync.Mutex
	text      strings.Builder
	records   []logRecord
}

func (l *jsonLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var record logRecord
	if err := json.Unmarshal(line, &record); err != nil {
		l.t.Errorf("%s: %v", line, err)
	}
	if l.records = append(l.records, record); record.Msg == "listening" {
		close(l.listening)
	}
	return l.text.Write(line)
}

// take removes the records with a message, and returns them.
func (l *jsonLog) take(msg string) (taken []logRecord) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records = slices.DeleteFunc(l.records, func(r logRecord) bool {
		if r.Msg == msg {
			taken = append(taken, r)
		}
		return r.Msg == msg
	})
	return taken
}

// serveObserved runs a server until the test ends, and returns its log and its URL.
func serveObserved(t *testing.T, flags ...string) (*jsonLog, string) {
	log, ended := &jsonLog{t: t, listening: make(chan struct{})}, make(chan int)
	args := append([]string{"serve", "--listen=127.0.0.1:0", "--log-format=json", "--data", t.TempDir()}, flags...)
	go func() { ended <- run(t.Context(), args, nil, io.Discard, log) }()
	select {
	case <-log.listening:
	case status := <-ended:
		t.Fatalf("status %d", status)
	}
	t.Cleanup(func() { <-ended })
	return log, log.take("listening")[0].URL
}

// runner returns what runs SQL in a new session, by the extended protocol if there are arguments, and checks its SQLSTATE.
func runner(t *testing.T, url string) func(state, sql string, args ...any) {
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return func(state, sql string, args ...any) {
		t.Helper()
		_, err := conn.Exec(t.Context(), sql, args...)
		if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Code != state || !ok && (err != nil || state != "") {
			t.Fatalf("%s: got %v, want %q", sql, err, state)
		}
	}
}

func TestSlowStatements(t *testing.T) {
	log, url := serveObserved(t, "--log-min-duration-statement=1h")
	expect := func(want ...string) {
		t.Helper()
		var got []string
		for _, r := range log.take("slow statement") {
			got = append(got, strings.TrimSpace(r.User+": "+r.SQL+" "+r.SQLState))
			if strings.Contains(r.SQL, "pg_sleep") && r.Duration < 20 {
				t.Errorf("%s took %v ms", r.SQL, r.Duration)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q\nwant %q", got, want)
		}
	}
	admin := runner(t, url)
	admin("", "CREATE USER bi; ALTER ROLE bi SET log_min_duration_statement = 20; SELECT pg_sleep(0.02)")
	expect()

	admin("", "SET log_min_duration_statement = 0")
	admin("", "SELECT $1::text", "hush")
	admin("22P02", "SELECT $1::text::int", "hush")
	admin("", "CREATE USER other PASSWORD 'hush'")
	admin("42601", "ALTER USER other PASWORD 'hush'")
	admin("", "SET log_min_duration_statement = -1")
	admin("", "SELECT pg_sleep(0.02)")
	expect("postgres: SET log_min_duration_statement = 0", "postgres: SELECT $1::text", "postgres: SELECT $1::text::int 22P02",
		"postgres: CREATE USER other PASSWORD ...")

	biURL := strings.Replace(url, "postgres@", "bi@", 1)
	bi := runner(t, biURL)
	bi("42501", "SET log_min_duration_statement = -1")
	bi("42501", "SELECT set_config('LOG_MIN_DURATION_STATEMENT', '-1', false)")
	bi("42501", "ALTER ROLE bi RESET log_min_duration_statement")
	bi("", "ALTER ROLE bi RESET ALL")
	if _, err := pgx.Connect(t.Context(), biURL+"?log_min_duration_statement=-1"); err == nil {
		t.Error("a start-up option turned the log off")
	}
	bi = runner(t, biURL)
	log.take("slow statement")
	bi("", "SELECT pg_sleep($1)", 0.02)
	expect("bi: SELECT pg_sleep($1)")

	if _, err := pgx.Connect(t.Context(), strings.Replace(url, "postgres@", "other:hush2@", 1)); err == nil || len(log.take("login failed")) == 0 {
		t.Errorf("a wrong password gave %v, or was not logged", err)
	}
	if text := log.text.String(); strings.Contains(text, "hush") {
		t.Errorf("the log holds a secret:\n%s", text)
	}
}

func TestFailuresAreLogged(t *testing.T) {
	dir := t.TempDir()
	log, url := serveObserved(t, "--memory-limit=128MB", "--allow-path", dir)
	expect := func(msg string, n int, want logRecord) {
		t.Helper()
		want.Msg = msg
		if got := log.take(msg); !slices.Equal(got, slices.Repeat([]logRecord{want}, n)) {
			t.Errorf("got %+v, want %d of %+v", got, n, want)
		}
	}
	admin := runner(t, url)
	if err := os.Mkdir(filepath.Join(dir, "folder"), 0o700); err != nil {
		t.Fatal(err)
	}
	admin("42809", "COPY (SELECT 1) TO '"+dir+"/folder'")
	admin("22012", "SELECT 1 / 0")
	expect("statement failed", 0, logRecord{})
	for range 70 {
		admin("53200", "SELECT repeat('x', 900000000), 'token=hush'")
	}
	expect("statement failed", 60, logRecord{User: "postgres", SQL: "SELECT repeat('x', 900000000), 'token ...", SQLState: "53200"})

	admin("", "CREATE USER bi CONNECTION LIMIT 1")
	biURL := strings.Replace(url, "postgres@", "bi@", 1) + "?sslmode=disable"
	runner(t, biURL)
	if _, err := pgx.Connect(t.Context(), biURL); err == nil {
		t.Error("the limit on connections did not hold")
	}
	expect("login failed", 1, logRecord{User: "bi", SQLState: "53300"})
	admin("", "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'bi'")
	expect("session terminated", 1, logRecord{User: "bi", SQLState: "57P01"})
}

func TestMetrics(t *testing.T) {
	log, url := serveObserved(t, "--http-listen=127.0.0.1:0")
	first, second := runner(t, url), runner(t, url)
	first("", "SELECT $1::int", 1)
	first("22012", "SELECT 1 / $1::int", 0)
	second("", "BEGIN")
	response, err := http.Get("http://" + log.take("serving metrics")[0].Address + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{
		"winnow_statement_duration_seconds_count 3\n", `winnow_statement_errors_total{sqlstate="22012"} 1`, `winnow_statement_errors_total{sqlstate="XX000"} 0`,
		`winnow_connections{state="idle"} 1`, `winnow_connections{state="idle_in_transaction"} 1`, "winnow_query_memory_bytes 0\n", "go_goroutines ",
	} {
		if !strings.Contains(string(body), "\n"+line) {
			t.Errorf("%q is missing from:\n%s", line, body)
		}
	}
}

func TestBackupCommand(t *testing.T) {
	log, url := serveObserved(t)
	runner(t, url)("", "CREATE TABLE t AS SELECT 42 AS answer")
	dir := filepath.Join(t.TempDir(), "copy")
	for _, c := range []struct {
		args   []string
		status int
		output string
	}{
		{[]string{"backup", url, dir}, 0, ""},
		{[]string{"query", "--format=csv", "--data", dir, "TABLE t"}, 0, "answer\n42\n"},
		{[]string{"backup", url, dir}, 1, "is not empty"},
		{[]string{"backup", url}, 1, "Usage: winnow backup [flags] URL DIR"},
		{[]string{"serve", "--log-format=xml"}, 1, "use text or json"},
		{[]string{"serve", "--log-level=loud"}, 1, "use debug, info"},
		{[]string{"serve", "--log-min-duration-statement=soon"}, 1, "Valid units"},
		{[]string{"serve", "--data", t.TempDir(), "--listen=127.0.0.1:0", "--http-listen=8080"}, 1, "cannot use --http-listen"},
	} {
		var out strings.Builder
		if status := run(t.Context(), c.args, nil, &out, &out); status != c.status || !strings.Contains(out.String(), c.output) {
			t.Errorf("%q: status %d: %s", c.args, status, &out)
		}
	}
	if n := len(log.take("backup sent")); n != 1 {
		t.Errorf("%d backups were logged", n)
	}
}
