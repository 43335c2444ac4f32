package pgwire_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/server/servertest"
	"github.com/winnowdb/winnow/storage/table"
)

// steeredClient is a connection that keeps its notices. The tests tune for bytes read, which do not depend on the machine.
type steeredClient struct {
	*testing.T
	conn    *pgx.Conn
	notices []string
}

func steeredServer(t *testing.T, dir string) (*servertest.Server, *steeredClient) {
	server, err := servertest.Start(servertest.Options{Storage: table.Options{Dir: dir}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	config, err := pgx.ParseConfig(server.URL())
	if err != nil {
		t.Fatal(err)
	}
	c := &steeredClient{T: t}
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { c.notices = append(c.notices, n.Message) }
	if c.conn, err = pgx.ConnectConfig(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	return server, c
}

func (c *steeredClient) try(sql string, args ...any) (string, error) {
	rows, _ := c.conn.Query(c.Context(), sql, args...)
	lines, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
		values, err := row.Values()
		return strings.TrimSpace(fmt.Sprintln(values...)), err
	})
	return strings.Join(lines, "\n"), err
}

func (c *steeredClient) run(sql string, args ...any) string {
	c.Helper()
	text, err := c.try(sql, args...)
	if err != nil {
		c.Fatalf("%s: %v", sql, err)
	}
	return text
}

func (c *steeredClient) expect(sql, want string) {
	c.Helper()
	if got := c.run(sql); got != want {
		c.Fatalf("%s:\ngot  %q\nwant %q\nnotices: %q", sql, got, want, c.notices)
	}
}

// twoDays computes every day's totals by default, and only two days' once the CTE is inlined.
const twoDays = `WITH daily AS (SELECT shop, day, sum(amount) AS total FROM sales GROUP BY 1, 2)
	SELECT (SELECT max(total) FROM daily JOIN holidays USING (day) WHERE id = %s),
		(SELECT min(total) FROM daily JOIN holidays USING (day) WHERE id = 3)`

func (c *steeredClient) steered(want bool) {
	c.Helper()
	if text := c.run("EXPLAIN " + fmt.Sprintf(twoDays, "7")); strings.Contains(text, "Steered Plan") != want {
		c.Fatalf("want steered = %v:\n%s\nnotices: %q", want, text, c.notices)
	}
}

func (c *steeredClient) runWorkload() {
	c.run("CREATE TABLE sales AS SELECT g % 997 AS shop, g / 10000 AS day, g::int8 * g % 100003 AS amount FROM generate_series(1, 600000) g")
	c.run("CREATE TABLE holidays AS SELECT g AS id, 5 * g AS day FROM generate_series(1, 10) g")
	c.run(fmt.Sprintf(twoDays, "1"))
	c.run(fmt.Sprintf(twoDays, "$1"), 2)
}

func TestTuningSteersUntilTheTableChanges(t *testing.T) {
	dir := t.TempDir()
	server, c := steeredServer(t, dir)
	c.runWorkload()
	unseen := fmt.Sprintf(twoDays, "7")
	want := c.run(unseen)
	c.expect("SELECT runs, samples, total_bytes_read > 0, total_cpu_ms > 0 FROM winnow.queries", "3 3 true true")
	c.steered(false)

	c.run("CALL winnow.tune(metric => $1, budget => '1 minute')", "io")
	if last := c.notices[len(c.notices)-1]; !strings.HasSuffix(last, "1 of 1 queries measured, 1 improved") {
		t.Fatalf("notices: %q", c.notices)
	}
	c.expect("SELECT state, gain > 0.5, enabled_rules LIKE '%inline_shared_ctes%' FROM winnow.gains", "reuse true true")
	c.expect("SELECT count(*) > 0 FROM winnow.trials JOIN winnow.candidates USING (group_id, enabled_rules) JOIN winnow.groups USING (group_id)", "true")
	c.steered(true)
	c.expect(unseen, want)
	for _, setting := range []string{"winnow.steering = off", "winnow.disabled_rules = top_n"} {
		c.run("SET " + setting)
		c.steered(false)
		c.run("RESET ALL")
	}

	server.Stop()
	_, c = steeredServer(t, dir)
	c.steered(true)
	c.run("SET winnow.steering = explore")
	c.expect("SELECT setting, vartype FROM pg_settings WHERE name = 'winnow.steering'", "explore enum")
	for range 5 {
		c.expect(unseen, want)
	}
	c.run("RESET ALL")
	c.run("ALTER TABLE sales ADD COLUMN note text")
	c.steered(false)
	c.expect("SELECT state FROM winnow.gains", "stale")

	c.run("CALL winnow.pin($1, disabled_rules => 'runtime_filters')", c.run("SELECT query_id FROM winnow.queries"))
	c.steered(true)
	c.expect(unseen, want)
	c.run("CALL winnow.unpin()")
	c.steered(false)
	c.run("CALL winnow.forget()")
	c.expect("SELECT count(*) FROM winnow.queries", "0")
}

func TestTuningLearnsOnAServerThatIsNeverIdle(t *testing.T) {
	server, c := steeredServer(t, "")
	c.runWorkload()
	other, err := pgconn.Connect(t.Context(), server.URL())
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = other.Exec(t.Context(), "SELECT pg_sleep(600)").Close() }()
	for tries := 0; c.run("SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND pid <> pg_backend_pid()") != "1"; tries++ {
		if time.Sleep(10 * time.Millisecond); tries == 1000 {
			t.Fatalf("the other session is not at work: %s", c.run("SELECT state, query FROM pg_stat_activity"))
		}
	}
	c.run("CALL winnow.tune('2 minutes', 'io')")
	if all := strings.Join(c.notices, "\n"); !strings.Contains(all, "the server is busy") {
		t.Errorf("notices: %s", all)
	}
	c.steered(true)
}

func TestTuningGivesWayToASessionThatWaitsForItsTable(t *testing.T) {
	server, c := steeredServer(t, "")
	c.run("CREATE TABLE size AS SELECT 2000000::int8 AS n")
	c.run("SELECT sum(g % 7) FROM size, generate_series(1, n) g")
	c.run("UPDATE size SET n = 1e15")
	other, err := pgx.Connect(t.Context(), server.URL())
	if err != nil {
		t.Fatal(err)
	}
	dropped := make(chan error, 1)
	go func() {
		var err error
		for held := false; !held && err == nil; time.Sleep(10 * time.Millisecond) {
			err = other.QueryRow(t.Context(), "SELECT count(*) > 0 FROM pg_locks WHERE relation = 'size'::regclass").Scan(&held)
		}
		if err == nil {
			_, err = other.Exec(t.Context(), "DROP TABLE size")
		}
		dropped <- err
	}()
	c.run("CALL winnow.tune('1 minute')")
	if err := <-dropped; err != nil {
		t.Fatal(err)
	}
	if all := strings.Join(c.notices, "\n"); !strings.Contains(all, "is put off") || !strings.Contains(all, "tuning is done") {
		t.Errorf("notices: %s", all)
	}
}

func TestTuningHasNoEffectsAndKeepsToItsOwner(t *testing.T) {
	_, c := steeredServer(t, "")
	c.runWorkload()
	for _, sql := range []string{
		"CREATE SEQUENCE counter", "CREATE ROLE analyst", "GRANT SELECT ON sales TO analyst",
		"SELECT nextval('counter'), count(DISTINCT amount) FROM sales",
		"WITH gone AS (DELETE FROM sales WHERE amount = 1 RETURNING 1) SELECT count(*) FROM gone",
		"SET ROLE analyst",
	} {
		c.run(sql)
	}
	c.expect("SELECT count(*) FROM winnow.queries", "0")
	c.run("PREPARE mine(int) AS SELECT count(DISTINCT amount) FROM sales WHERE shop > $1")
	c.run("EXECUTE mine(5)")
	c.expect("SELECT owner, query LIKE '%shop > $1' FROM winnow.queries", "analyst true")
	c.run("CALL winnow.forget(0)")
	c.run("EXECUTE mine(5)")
	c.run("RESET ROLE")
	c.run("REVOKE SELECT ON sales FROM analyst")
	c.expect("SELECT count(*) FROM winnow.queries", "2")

	c.run("CALL winnow.tune('1 minute', 'io')")
	if all := strings.Join(c.notices, "\n"); !strings.Contains(all, "permission denied for table sales") {
		t.Errorf("notices: %s", all)
	}
	c.expect("SELECT nextval('counter')", "2")
}

func TestBadCallsOfSteering(t *testing.T) {
	_, c := steeredServer(t, "")
	for _, test := range []struct{ sql, code, hint string }{
		{"CALL winnow.tune('1 s', 'speed')", "22023", "runtime, cpu, io"},
		{"CALL winnow.tune('0')", "22023", ""},
		{"CALL winnow.tune('soon')", "22007", ""},
		{"CALL winnow.tune(NULL)", "22004", ""},
		{"CALL winnow.tune(time_limit => '1 s')", "42883", "budget interval"},
		{"CALL winnow.tune('1 s', 'io', 3)", "42883", ""},
		{"CALL winnow.pin()", "42883", ""},
		{"CALL winnow.pin(1, 'no_such_rule')", "22023", "join_order"},
		{"CALL winnow.forget(12345)", "42704", "winnow.queries"},
		{"CALL elsewhere()", "42883", "winnow.tune"},
		{"SET winnow.steering = sometimes", "22023", "explore"},
	} {
		_, err := c.try(test.sql)
		if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != test.code || !strings.Contains(e.Hint, test.hint) {
			t.Errorf("%s: got %#v", test.sql, err)
		}
	}
}
