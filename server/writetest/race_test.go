package writetest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/winnowdb/winnow/server/servertest"
)

const tables = `
	CREATE TABLE t (id int PRIMARY KEY, v int, k int);
	CREATE TABLE o (k int, w int);
	CREATE TABLE child (p int REFERENCES t);
	CREATE TABLE follower (p int REFERENCES t ON DELETE CASCADE);
	INSERT INTO t VALUES (1, 10, 1), (2, 20, 2), (3, 30, 1);
	INSERT INTO o VALUES (1, 100), (2, 200);
	INSERT INTO child VALUES (3)`

const repeatableRead = "BEGIN ISOLATION LEVEL REPEATABLE READ; "

// In each case the second statement waits for the transaction of the first, which then ends.
var waits = []struct{ name, first, second, end, want string }{
	{name: "SET reads the new version", first: "UPDATE t SET v = 11 WHERE id = 1",
		second: "UPDATE t SET v = v * 2 RETURNING id, v", want: "1,22 2,40 3,60"},
	{name: "a rollback leaves the old version", first: "UPDATE t SET v = 11 WHERE id = 1", end: "ROLLBACK",
		second: "UPDATE t SET v = v * 2 WHERE id = 1 RETURNING v", want: "20"},
	{name: "other columns keep their new values", first: "UPDATE t SET k = 9 WHERE id = 1",
		second: "UPDATE t SET v = 0 WHERE id = 1 RETURNING *", want: "1,0,9"},
	{name: "WHERE is tested again, on those rows only", first: "UPDATE t SET v = v + 10",
		second: "DELETE FROM t WHERE v = 20", want: "DELETE 0"},
	{name: "DELETE returns the new version", first: "UPDATE t SET v = 21 WHERE id = 2",
		second: "DELETE FROM t WHERE id = 2 RETURNING v", want: "21"},
	{name: "a deleted row is skipped", first: "DELETE FROM t WHERE id = 2",
		second: "UPDATE t SET v = 0", want: "UPDATE 2"},
	{name: "a join keeps its partner", first: "UPDATE t SET v = 1, k = id WHERE id > 1; UPDATE o SET w = 0",
		second: "WITH u AS (UPDATE t SET v = v + w FROM o WHERE o.k = t.k RETURNING id, v, w) SELECT * FROM u ORDER BY id", want: "1,110,100 2,201,200"},
	{name: "a subquery is run again", first: "UPDATE t SET k = 2 WHERE id = 1",
		second: "UPDATE t SET v = (SELECT w FROM o WHERE o.k = t.k) WHERE id = 1 AND k IN (SELECT k FROM o) RETURNING v", want: "200"},
	{name: "FOR UPDATE returns the new version", first: "UPDATE t SET v = 99 WHERE id = 1",
		second: "SELECT id, v + 1 FROM t ORDER BY v FOR UPDATE", want: "1,100 2,21 3,31"},
	{name: "LIMIT takes another row", first: "UPDATE t SET v = 0 WHERE id = 1",
		second: "SELECT id FROM t WHERE v > 0 ORDER BY id LIMIT 1 FOR UPDATE", want: "2"},
	{name: "an outer join pads what no longer matches", first: "UPDATE t SET k = 2, v = 5 WHERE id < 3",
		second: "SELECT id, v, w FROM t LEFT JOIN o USING (k) ORDER BY id FOR SHARE OF t", want: "1,5, 2,5,200 3,30,100"},
	{name: "FOR SHARE holds off a writer", first: "SELECT * FROM t FOR SHARE",
		second: "UPDATE t SET v = 0", want: "UPDATE 3"},
	{name: "a duplicate waits for the commit", first: "INSERT INTO t VALUES (4)",
		second: "INSERT INTO t VALUES (4)", want: "23505"},
	{name: "a duplicate waits for the rollback", first: "INSERT INTO t VALUES (4)", end: "ROLLBACK",
		second: "INSERT INTO t VALUES (4)", want: "INSERT 0 1"},
	{name: "an upsert updates a row that it cannot see", first: "INSERT INTO t VALUES (4, 1)",
		second: "INSERT INTO t VALUES (4, 2) ON CONFLICT (id) DO UPDATE SET v = t.v + excluded.v RETURNING v", want: "3"},
	{name: "an upsert inserts once its rival is gone", first: "SELECT * FROM t WHERE id = 2 FOR UPDATE", end: "DELETE FROM t WHERE id = 2; COMMIT",
		second: "INSERT INTO t VALUES (2, 2) ON CONFLICT (id) DO UPDATE SET v = -1 RETURNING v", want: "2"},
	{name: "an upsert inserts once its rival has another key", first: "SELECT * FROM t WHERE id = 2 FOR UPDATE", end: "UPDATE t SET id = 9 WHERE id = 2; COMMIT",
		second: "INSERT INTO t VALUES (2, 2) ON CONFLICT (id) DO UPDATE SET v = -1 RETURNING id, v", want: "2,2"},
	{name: "MERGE chooses its arm again", first: "UPDATE t SET v = 0 WHERE id = 1; DELETE FROM t WHERE id = 2",
		second: `MERGE INTO t USING o ON t.id = o.k WHEN MATCHED AND v = 0 THEN UPDATE SET v = -w WHEN MATCHED THEN DELETE
			WHEN NOT MATCHED THEN INSERT VALUES (o.k, w); SELECT id, v FROM t ORDER BY id`, want: "1,-100 2,200 3,30"},
	{name: "a child loses to the delete of its parent", first: "DELETE FROM t WHERE id = 1",
		second: "INSERT INTO child VALUES (1)", want: "23503"},
	{name: "a child loses to a new key", first: "UPDATE t SET id = 9 WHERE id = 1",
		second: "INSERT INTO child VALUES (1)", want: "23503"},
	{name: "a delete loses to a new child", first: "INSERT INTO child VALUES (1)",
		second: "DELETE FROM t WHERE id = 1", want: "23503"},
	{name: "a new key loses to a new child", first: "INSERT INTO child VALUES (1)",
		second: "UPDATE t SET id = 9 WHERE id = 1", want: "23503"},
	{name: "a delete waits for the last child to go", first: "DELETE FROM child",
		second: "DELETE FROM t WHERE id = 3", want: "DELETE 1"},
	{name: "a cascade reaches a new child", first: "INSERT INTO follower VALUES (1)",
		second: "DELETE FROM t WHERE id = 1; SELECT count(*) FROM follower", want: "0"},
	{name: "REPEATABLE READ refuses an updated row", first: "UPDATE t SET v = 0",
		second: repeatableRead + "UPDATE t SET v = 1", want: "40001"},
	{name: "REPEATABLE READ refuses to lock a deleted row", first: "DELETE FROM t WHERE id = 1",
		second: repeatableRead + "SELECT * FROM t FOR SHARE", want: "40001"},
	{name: "REPEATABLE READ refuses an unseen rival", first: "INSERT INTO t VALUES (4)",
		second: repeatableRead + "INSERT INTO t VALUES (4) ON CONFLICT DO NOTHING", want: "40001"},
	{name: "REPEATABLE READ refuses a deleted parent", first: "DELETE FROM t WHERE id = 1",
		second: repeatableRead + "INSERT INTO child VALUES (1)", want: "40001"},
	{name: "REPEATABLE READ refuses an unseen child", first: "INSERT INTO follower VALUES (1)",
		second: repeatableRead + "DELETE FROM t WHERE id = 1", want: "40001"},
	{name: "a writer sees an index built while it waited", first: "CREATE UNIQUE INDEX ON t (v)",
		second: "INSERT INTO t VALUES (4, 10)", want: "23505"},
}

func startPair(t *testing.T) (server *servertest.Server, a, b client) {
	server = startServer(t, servertest.Options{})
	a, b = connect(t, server.URL()), connect(t, server.URL())
	a.run(tables)
	return server, a, b
}

func TestWaitingWriter(t *testing.T) {
	for _, c := range waits {
		t.Run(c.name, func(t *testing.T) {
			server, a, b := startPair(t)
			a.run("BEGIN; " + c.first)
			done := b.blocked(server, c.second)
			a.run(cmp.Or(c.end, "COMMIT"))
			if got := <-done; got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestNoWait(t *testing.T) {
	_, a, b := startPair(t)
	a.run("BEGIN; UPDATE t SET v = 0 WHERE id = 1")
	b.expect("SELECT v FROM t WHERE id = 1", "10")
	b.expect("INSERT INTO child VALUES (1)", "INSERT 0 1")
	b.expect("SELECT v FROM t WHERE id = 1 FOR KEY SHARE", "10")
	b.expect("SELECT id FROM t FOR UPDATE NOWAIT", "55P03")
	b.expect("SET LOCAL lock_timeout = 1; DELETE FROM t", "55P03")
	b.expect("BEGIN; SELECT id FROM t ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED", "2")
	a.expect("SELECT id FROM t ORDER BY id FOR UPDATE SKIP LOCKED", "1 3")
}

func TestDeadlock(t *testing.T) {
	server, a, b := startPair(t)
	a.run("BEGIN; UPDATE t SET v = 1 WHERE id = 1")
	b.run("BEGIN; UPDATE t SET v = 2 WHERE id = 2")
	done := a.blocked(server, "UPDATE t SET v = 1 WHERE id = 2")
	got := []string{b.try("UPDATE t SET v = 2 WHERE id = 1"), <-done}
	if slices.Sort(got); !slices.Equal(got, []string{"40P01", "UPDATE 1"}) {
		t.Errorf("got %q", got)
	}
}

func TestCancelWait(t *testing.T) {
	server, a, b := startPair(t)
	a.run("BEGIN; DELETE FROM t WHERE id = 1")
	done := b.blocked(server, "DELETE FROM t WHERE id = 1")
	if err := b.CancelRequest(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := <-done; got != "57014" {
		t.Errorf("got %s", got)
	}
}

// together runs a session on each of several goroutines.
func together(t *testing.T, server *servertest.Server, work func(c client, random *rand.Rand)) {
	var sessions sync.WaitGroup
	for seed := range uint64(6) {
		c := connect(t, server.URL())
		sessions.Go(func() { work(c, rand.New(rand.NewPCG(seed, 0))) })
	}
	sessions.Wait()
}

func TestUpsertsLoseNoCount(t *testing.T) {
	server, a, _ := startPair(t)
	a.run("CREATE TABLE counts (k int PRIMARY KEY, n int); CREATE TABLE moved (n int)")
	together(t, server, func(c client, random *rand.Rand) {
		for range 100 {
			c.expect(fmt.Sprintf("INSERT INTO counts VALUES (%d, 1) ON CONFLICT (k) DO UPDATE SET n = counts.n + 1", random.IntN(4)), "INSERT 0 1")
			if random.IntN(5) == 0 {
				c.try(fmt.Sprintf("WITH d AS (DELETE FROM counts WHERE k = %d RETURNING n) INSERT INTO moved TABLE d", random.IntN(4)))
			}
		}
	})
	a.expect("SELECT sum(n) FROM (SELECT n FROM counts UNION ALL TABLE moved) s", "600")
}

func TestNoOrphans(t *testing.T) {
	server, a, _ := startPair(t)
	statements := []string{
		"INSERT INTO t VALUES (%d)", "DELETE FROM t WHERE id = %d", "UPDATE t SET id = 5 - id WHERE id = %d",
		"INSERT INTO child VALUES (%d)", "INSERT INTO follower VALUES (%d)", "DELETE FROM child WHERE p = %d",
	}
	const orphans = "SELECT count(*) FROM (TABLE child UNION ALL TABLE follower) c WHERE p NOT IN (SELECT id FROM t)"
	together(t, server, func(c client, random *rand.Rand) {
		for range 150 {
			sql := fmt.Sprintf(statements[random.IntN(len(statements))], random.IntN(6))
			if got := c.try(sql); len(got) == 5 && !slices.Contains([]string{"23503", "23505", "40P01"}, got) {
				t.Errorf("%s: %s", sql, got)
			}
			c.expect(orphans, "0")
		}
	})
	a.expect("SELECT count(*) - count(DISTINCT id) FROM t", "0")
}

func TestQueueHandsOutEachJobOnce(t *testing.T) {
	server, a, _ := startPair(t)
	a.run("CREATE TABLE jobs (id int PRIMARY KEY, taken int); INSERT INTO jobs SELECT g, 0 FROM generate_series(1, 200) g")
	const take = "UPDATE jobs SET taken = taken + 1 WHERE id = (SELECT id FROM jobs WHERE taken = 0 ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)"
	together(t, server, func(c client, _ *rand.Rand) {
		for c.try(take) == "UPDATE 1" {
		}
	})
	a.expect("SELECT taken, count(*) FROM jobs GROUP BY 1", "1,200")
}

// A prepared statement keeps its plan, which must follow its parameters, the clock, the settings and DDL.
func TestPreparedPlanStaysTrue(t *testing.T) {
	_, a, b := startPair(t)
	a.run("CREATE TABLE log (id int PRIMARY KEY, at timestamptz DEFAULT now(), zone text)")
	if _, err := a.Prepare(t.Context(), "add", "INSERT INTO log (id, at, zone) VALUES ($1, now(), current_setting('timezone')) RETURNING at = now(), zone", nil); err != nil {
		t.Fatal(err)
	}
	id := 0
	add := func(want string) {
		t.Helper()
		id++
		result := a.ExecPrepared(t.Context(), "add", [][]byte{[]byte(strconv.Itoa(id))}, nil, nil).Read()
		got := show(result)
		if result.Err != nil {
			got = stateOf(result.Err)
		}
		if got != want {
			t.Errorf("run %d: got %s, want %s", id, got, want)
		}
	}
	for range 3 {
		add("t,UTC")
	}
	a.expect("SELECT count(DISTINCT at) FROM log", "3")
	a.run("SET timezone = 'Asia/Tokyo'")
	add("t,Asia/Tokyo")
	b.run("TRUNCATE log")
	add("t,Asia/Tokyo")
	b.expect("SELECT id FROM log", "5")
	b.run("ALTER TABLE log ADD CHECK (id < 6)")
	add("23514")
	b.run("DROP TABLE log")
	add("42P01")
}

// A snapshot can hold two rows with one key, even for a plan that expects one.
func TestPreparedLookupSeesItsSnapshot(t *testing.T) {
	_, a, b := startPair(t)
	a.run("PREPARE one AS SELECT v FROM t WHERE id = $1 AND v > 0")
	for range 2 {
		a.expect("EXECUTE one(1)", "10")
		a.expect("EXECUTE one(NULL)", "SELECT 0")
	}
	a.run("SET default_transaction_isolation = 'repeatable read'")
	a.expect("EXECUTE one(2)", "20")
	a.expect("BEGIN; EXECUTE one(1)", "10")
	b.run("DELETE FROM t WHERE id = 1")
	a.expect("INSERT INTO t VALUES (1, 11); EXECUTE one(1)", "10 11")
}
