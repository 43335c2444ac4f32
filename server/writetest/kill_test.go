package writetest

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/winnowdb/winnow/server/cli"
)

var kills = flag.Int("kills", 3, "how many times TestKill ends the server")

// asProgram makes the test binary the winnow program.
const asProgram = "WINNOW_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

// serve starts the program on a data directory, and returns its URL and what sends it SIGKILL.
func serve(t *testing.T, dir string) (url string, kill func()) {
	t.Helper()
	cmd := exec.Command(os.Args[0], "serve", "--data", dir, "--listen", "127.0.0.1:0")
	cmd.Env = append(os.Environ(), asProgram+"=1")
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	t.Cleanup(kill)
	for lines := bufio.NewScanner(log); lines.Scan(); t.Log(lines.Text()) {
		if _, url, ok := strings.Cut(lines.Text(), "url="); ok {
			return strings.Fields(url)[0] + "?sslmode=disable", kill
		}
	}
	t.Fatal("the server ended before it listened")
	return "", nil
}

// loadRows is enough for a load to write segments before it commits.
const loadRows = 70_000

// workload is one session's numbered transactions. Each records its number in the table done.
type workload struct {
	name string
	run  func(c client, number int) error
	// acknowledged is how many are known to have committed.
	acknowledged int
}

func transfer(c client, number int) error {
	return c.Exec(c.t.Context(), fmt.Sprintf(`UPDATE accounts SET balance = balance - %[1]d WHERE id = %[1]d %% 50;
		UPDATE accounts SET balance = balance + %[1]d WHERE id = 50 + %[1]d %% 7`, number)).Close()
}

func load(c client, number int) error {
	var rows strings.Builder
	for i := range loadRows {
		fmt.Fprintf(&rows, "%d\t%d\n", number, i)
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

// repeat commits until the connection fails, and signals each commit if someone is listening.
func (w *workload) repeat(c client, progress chan<- string) {
	for {
		number := w.acknowledged + 1
		if c.try("BEGIN") != "BEGIN" {
			return
		}
		if err := w.run(c, number); err != nil {
			if !c.IsClosed() {
				c.t.Errorf("%s: %v", w.name, err)
			}
			return
		}
		if c.try(fmt.Sprintf("INSERT INTO done VALUES ('%s', %d); COMMIT", w.name, number)) != "COMMIT" {
			return
		}
		w.acknowledged = number
		select {
		case progress <- w.name:
		default:
		}
	}
}

// recovered checks that no acknowledged commit is lost. The one under way may or may not be there.
func (w *workload) recovered(c client) {
	query := fmt.Sprintf("SELECT count(*), coalesce(max(number), 0) FROM done WHERE name = '%s'", w.name)
	if c.try(query) == fmt.Sprintf("%[1]d,%[1]d", w.acknowledged+1) {
		w.acknowledged++
	}
	c.expect(query, fmt.Sprintf("%[1]d,%[1]d", w.acknowledged))
}

func TestKill(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 0))
	transfers, loads, definitions := &workload{name: "transfer", run: transfer}, &workload{name: "load", run: load}, &workload{name: "define", run: redefine}
	workloads := []*workload{transfers, loads, definitions}
	url, kill := serve(t, dir)
	connect(t, url).run(`CREATE TABLE done (name text, number int, PRIMARY KEY (name, number));
		CREATE TABLE accounts (id int PRIMARY KEY, balance bigint); INSERT INTO accounts SELECT g, 0 FROM generate_series(0, 56) g;
		CREATE TABLE loads (batch int, i int, PRIMARY KEY (batch, i));
		CREATE TABLE latest AS SELECT 0 AS number FROM generate_series(1, 3000)`)
	for round := 0; round < *kills && !t.Failed(); round++ {
		progress, ended := make(chan string, 64), make(chan struct{}, len(workloads))
		for _, w := range workloads {
			c := connect(t, url)
			go func() { w.repeat(c, progress); ended <- struct{}{} }()
		}
		// Every other round lets a load finish first.
		for left, loaded := 1+random.IntN(60), round%2 == 1; left > 0 && len(ended) == 0; {
			if loaded = <-progress == loads.name || loaded; loaded {
				left--
			}
		}
		kill()
		for range workloads {
			<-ended
		}
		url, kill = serve(t, dir)
		c := connect(t, url)
		for _, w := range workloads {
			w.recovered(c)
		}
		n, batches := transfers.acknowledged, min(loads.acknowledged, 2)
		c.expect("SELECT sum(balance), sum(balance) FILTER (WHERE id >= 50) FROM accounts", fmt.Sprintf("0,%d", n*(n+1)/2))
		c.expect("SELECT count(*), coalesce(max(batch), 0) FROM loads", fmt.Sprintf("%d,%d", batches*loadRows, loads.acknowledged))
		c.expect(fmt.Sprintf("SELECT count(*) FROM loads WHERE batch = %d AND i = 5", loads.acknowledged), fmt.Sprint(min(batches, 1)))
		c.expect("SELECT number, count(*) FROM latest GROUP BY 1", fmt.Sprintf("%d,3000", definitions.acknowledged))
	}
}
