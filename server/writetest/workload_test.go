package writetest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// loadRows is enough for a load to write segments before it commits.
const loadRows = 70_000

// workload is one session's numbered transactions. Each records its number in the table done.
type workload struct {
	name string
	run  func(c client, number int) error
	// acknowledged is how many are known to have committed.
	acknowledged atomic.Int64
}

func transfer(c client, number int) error {
	return c.Exec(c.t.Context(), fmt.Sprintf(`UPDATE accounts SET balance = balance - %[1]d WHERE id = %[1]d %% 50;
		UPDATE accounts SET balance = balance + %[1]d WHERE id = 50 + %[1]d %% 7`, number)).Close()
}

func load(c client, number int) error {
	var rows strings.Builder
	// The noise makes a segment large enough for a file of its own.
	noise := rand.New(rand.NewPCG(uint64(number), 0))
	for i := range loadRows {
		fmt.Fprintf(&rows, "%d\t%d\t%d\n", number, i, noise.Int32())
	}
	_, err := c.CopyFrom(c.t.Context(), strings.NewReader(rows.String()), "COPY loads FROM STDIN")
	if err == nil {
		err = c.Exec(c.t.Context(), fmt.Sprintf("DELETE FROM loads WHERE batch < %d - 1", number)).Close()
	}
	return err
}

func redefine(c client, number int) error {
	return c.Exec(c.t.Context(), fmt.Sprintf(
		"DROP TABLE latest; CREATE TABLE latest AS SELECT %d AS number FROM generate_series(1, 3000); CREATE INDEX ON latest (number)", number)).Close()
}

// commit tries the next transaction.
func (w *workload) commit(c client) error {
	number := int(w.acknowledged.Load()) + 1
	err := c.Exec(c.t.Context(), "ROLLBACK; BEGIN").Close()
	if err == nil {
		err = w.run(c, number)
	}
	if err == nil {
		err = c.Exec(c.t.Context(), fmt.Sprintf("INSERT INTO done VALUES ('%s', %d); COMMIT", w.name, number)).Close()
	}
	if err == nil {
		w.acknowledged.Add(1)
	}
	return err
}

// workloads is small updates, bulk loads and DDL, side by side.
type workloads struct{ transfers, loads, definitions workload }

func newWorkloads(c client) *workloads {
	c.run(`CREATE TABLE done (name text, number int, PRIMARY KEY (name, number));
		CREATE TABLE accounts (id int PRIMARY KEY, balance bigint); INSERT INTO accounts SELECT g, 0 FROM generate_series(0, 56) g;
		CREATE TABLE loads (batch int, i int, noise int, PRIMARY KEY (batch, i));
		CREATE TABLE latest AS SELECT 0 AS number FROM generate_series(1, 3000)`)
	return &workloads{workload{name: "transfer", run: transfer}, workload{name: "load", run: load}, workload{name: "define", run: redefine}}
}

func (ws *workloads) all() []*workload { return []*workload{&ws.transfers, &ws.loads, &ws.definitions} }

// start has each workload commit until its connection ends, or goOn, which hears of each outcome, says no.
func (ws *workloads) start(t *testing.T, url string, goOn func(*workload, error) bool) (wait func()) {
	var running sync.WaitGroup
	for _, w := range ws.all() {
		c := connect(t, url)
		running.Go(func() {
			for err := w.commit(c); !c.IsClosed() && goOn(w, err); {
				err = w.commit(c)
			}
			_ = c.Close(t.Context())
		})
	}
	return running.Wait
}

// settle counts the commits that were under way at a crash as acknowledged, if they are there.
func (ws *workloads) settle(c client) {
	for _, w := range ws.all() {
		if c.try(fmt.Sprintf("SELECT max(number) FROM done WHERE name = '%s'", w.name)) == fmt.Sprint(w.acknowledged.Load()+1) {
			w.acknowledged.Add(1)
		}
	}
}

// expectAcknowledged checks that the tables hold all of each acknowledged commit, and nothing of any other.
func (ws *workloads) expectAcknowledged(c client) {
	c.t.Helper()
	for _, w := range ws.all() {
		c.expect(fmt.Sprintf("SELECT count(*), coalesce(max(number), 0) FROM done WHERE name = '%s'", w.name), fmt.Sprintf("%[1]d,%[1]d", w.acknowledged.Load()))
	}
	n, loads := ws.transfers.acknowledged.Load(), ws.loads.acknowledged.Load()
	c.expect("SELECT sum(balance), sum(balance) FILTER (WHERE id >= 50) FROM accounts", fmt.Sprintf("0,%d", n*(n+1)/2))
	c.expect("SELECT count(noise # i), coalesce(max(batch), 0) FROM loads WHERE noise >= 0", fmt.Sprintf("%d,%d", min(loads, 2)*loadRows, loads))
	c.expect(fmt.Sprintf("SELECT count(*) FROM loads WHERE batch = %d AND i = 5", loads), fmt.Sprint(min(loads, 1)))
	c.expect("SELECT number, count(*) FROM latest GROUP BY 1", fmt.Sprintf("%d,3000", ws.definitions.acknowledged.Load()))
}
