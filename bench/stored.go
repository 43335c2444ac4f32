package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/winnowdb/winnow/bench/engine"
)

// storedBench measures Winnow's own tables: queries beside DuckDB's tables, and writes beside PostgreSQL's.
type storedBench struct {
	*contest
	seconds, branches int
	// files holds TPC-H as Parquet. scratch is a folder that all engines may read.
	files, scratch string
	postgres       *engine.Postgres
}

func storedSuite(flags *flag.FlagSet) func(context.Context) error {
	b := &storedBench{contest: declareContest(flags)}
	parts := flags.String("parts", "tpch,copy,pgbench", "comma-separated `names` of the parts to run")
	flags.IntVar(&b.seconds, "seconds", 10, "length of each run of pgbench")
	flags.IntVar(&b.branches, "pgbench-scale", 10, "scale factor of pgbench")
	return func(ctx context.Context) (err error) {
		if err := b.validate(); err != nil {
			return err
		}
		if b.client.Program == "" {
			return errors.New("this suite needs -winnow, since it fills new data directories")
		}
		if b.files, err = tpchData.ensure(ctx, b.target); err != nil {
			return err
		}
		if b.scratch, err = os.MkdirTemp("", "winnow-bench-files-"); err != nil {
			return err
		}
		defer b.close()
		known := map[string]func(context.Context) error{"tpch": b.tpch, "copy": b.copy, "pgbench": b.pgbench}
		for name := range strings.SplitSeq(*parts, ",") {
			if known[name] == nil {
				return fmt.Errorf("there is no part %q", name)
			}
			err = errors.Join(err, known[name](ctx))
		}
		return err
	}
}

func (b *storedBench) close() {
	if b.postgres != nil {
		b.postgres.Close()
	}
	_ = os.RemoveAll(b.scratch)
}

// open starts Winnow on a new data directory, in which no file appears as a table.
func (b *storedBench) open(ctx context.Context) (*engine.Client, error) {
	config := b.client
	if config.Args = []string{"--allow-path", b.files, "--allow-path", b.scratch}; b.memoryLimit != "" {
		config.Args = append(config.Args, "--memory-limit", b.memoryLimit)
	}
	config.Setup = append([]string{fmt.Sprintf("SET winnow.threads = %d", b.threads)}, config.Setup...)
	return engine.NewClient(ctx, config)
}

func (b *storedBench) postgresURL(ctx context.Context) (_ string, err error) {
	if b.postgres == nil {
		if b.postgres, err = engine.StartPostgres(ctx); err != nil {
			return "", err
		}
	}
	return b.postgres.URL, nil
}

// verdict prints a measurement with its target, and returns an error if that is missed.
func verdict(met bool, target, format string, args ...any) error {
	line := fmt.Sprintf(format, args...)
	if fmt.Printf("%s (target: %s)\n", line, target); !met {
		return fmt.Errorf("missed the target of %s: %s", target, line)
	}
	return nil
}

func (b *storedBench) parquet(table string) string {
	return "read_parquet(" + engine.Literal(filepath.Join(b.files, table+".parquet")) + ")"
}

func (b *storedBench) tpch(ctx context.Context) error {
	queries, err := tpchQueries(b.scale, 0, 0)
	if err == nil {
		queries, err = b.choose(queries)
	}
	if err != nil {
		return err
	}
	var load []string
	for _, table := range []string{"region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"} {
		load = append(load, fmt.Sprintf("CREATE TABLE %s AS SELECT * FROM %s", table, b.parquet(table)))
	}
	// DuckDB compresses its tables when it writes them to a file.
	attach := []string{"ATTACH " + engine.Literal(filepath.Join(b.scratch, "tpch.duckdb")) + " AS stored", "USE stored"}
	duckDB := engine.NewDuckDB(slices.Concat(duckDBSettings(b.threads), attach, load, []string{"CHECKPOINT"})...)
	defer duckDB.Close()
	winnow, err := b.open(ctx)
	if err != nil {
		return err
	}
	defer winnow.Close()
	for _, sql := range load {
		if _, err := winnow.Time(ctx, sql); err != nil {
			return err
		}
	}
	if _, err := duckDB.Time(ctx, "SELECT 1"); err != nil {
		return err
	}
	ours, err := winnow.Restart(ctx)
	if err != nil {
		return err
	}
	theirs, err := engine.FolderSize(b.files)
	if err != nil {
		return err
	}
	fmt.Printf("TPC-H at scale %g on each engine's own tables, %d threads (target: a ratio of at most 1.5)\n", b.scale, b.threads)
	b.winnow, b.duckDB = winnow, duckDB
	err = b.run(ctx, queries)
	ratio := float64(ours) / float64(theirs)
	return errors.Join(err, verdict(ratio <= 1.5, "at most 1.5",
		"\ndata directory %s MB, Parquet files %s MB: ratio %.2f", megabytes(ours), megabytes(theirs), ratio))
}

const createLineitem = `CREATE TABLE lineitem (l_orderkey bigint NOT NULL, l_partkey bigint NOT NULL, l_suppkey bigint NOT NULL,
	l_linenumber bigint NOT NULL, l_quantity numeric(15,2) NOT NULL, l_extendedprice numeric(15,2) NOT NULL,
	l_discount numeric(15,2) NOT NULL, l_tax numeric(15,2) NOT NULL, l_returnflag char(1) NOT NULL, l_linestatus char(1) NOT NULL,
	l_shipdate date NOT NULL, l_commitdate date NOT NULL, l_receiptdate date NOT NULL, l_shipinstruct varchar(25) NOT NULL,
	l_shipmode varchar(10) NOT NULL, l_comment varchar(44) NOT NULL)`

func (b *storedBench) copy(ctx context.Context) error {
	path := filepath.Join(b.scratch, "lineitem.csv")
	duckDB := engine.NewDuckDB()
	_, err := duckDB.Time(ctx, fmt.Sprintf("COPY (FROM %s) TO %s (HEADER false)", b.parquet("lineitem"), engine.Literal(path)))
	duckDB.Close()
	if err := errors.Join(err, os.Chmod(b.scratch, 0o755), os.Chmod(path, 0o644)); err != nil {
		return err
	}
	url, err := b.postgresURL(ctx)
	if err != nil {
		return err
	}
	postgres, err := engine.NewClient(ctx, engine.ClientConfig{URL: url})
	if err != nil {
		return err
	}
	defer postgres.Close()
	winnow, err := b.open(ctx)
	if err != nil {
		return err
	}
	defer winnow.Close()
	ours, ourSums, err := loadLineitem(ctx, winnow, path)
	if err != nil {
		return err
	}
	peak := winnow.Process().Peak()
	theirs, theirSums, err := loadLineitem(ctx, postgres, path)
	if err != nil {
		return err
	}
	if !slices.Equal(ourSums, theirSums) {
		return fmt.Errorf("COPY loaded %v, but PostgreSQL's %v", ourSums, theirSums)
	}
	speed := float64(theirs) / float64(ours)
	return errors.Join(
		verdict(speed >= 2, "at least 2", "COPY of lineitem from CSV: %s ms, PostgreSQL %s ms: %.1f times as fast", milliseconds(ours), milliseconds(theirs), speed),
		verdict(peak < 1e9, "under 1000", "COPY's peak memory: %s MB", megabytes(peak)))
}

// loadLineitem returns the time of the COPY, and sums of what it loaded.
func loadLineitem(ctx context.Context, c *engine.Client, path string) (time.Duration, []string, error) {
	if _, err := c.Time(ctx, createLineitem); err != nil {
		return 0, nil, err
	}
	elapsed, err := c.Time(ctx, "COPY lineitem FROM "+engine.Literal(path)+" (FORMAT csv)")
	if err != nil {
		return 0, nil, err
	}
	sums, err := c.Query(ctx, "SELECT count(*), sum(l_extendedprice), max(l_shipdate), sum(length(l_comment)) FROM lineitem")
	if err != nil {
		return 0, nil, err
	}
	// PostgreSQL would otherwise vacuum the table during the next part.
	_, err = c.Time(ctx, "DROP TABLE lineitem")
	return elapsed, sums.Rows[0], err
}

func (b *storedBench) pgbench(ctx context.Context) (missed error) {
	theirURL, err := b.postgresURL(ctx)
	if err != nil {
		return err
	}
	winnow, err := b.open(ctx)
	if err != nil {
		return err
	}
	defer winnow.Close()
	urls := []string{winnow.URL(), theirURL}
	for _, url := range urls {
		if _, err := runPgbench(ctx, "--initialize", "--scale", strconv.Itoa(b.branches), url); err != nil {
			return err
		}
	}
	for _, script := range []string{"tpcb-like", "select-only"} {
		var rates [2]float64
		for i, url := range urls {
			if rates[i], err = b.rate(ctx, script, url); err != nil {
				return err
			}
		}
		missed = errors.Join(missed, verdict(rates[0] >= rates[1]/2, "at least 0.5",
			"pgbench %s, 8 clients, none failed: %.0f a second, PostgreSQL %.0f: ratio %.2f", script, rates[0], rates[1], rates[0]/rates[1]))
	}
	return missed
}

var pgbenchRate = regexp.MustCompile(`(?s)number of failed transactions: 0 .*tps = ([\d.]+)`)

func (b *storedBench) rate(ctx context.Context, script, url string) (float64, error) {
	out, err := runPgbench(ctx, "--builtin", script, "--client=8", "--jobs", strconv.Itoa(min(b.threads, 8)), "--protocol=prepared", "--time", strconv.Itoa(b.seconds), url)
	if err != nil {
		return 0, err
	}
	match := pgbenchRate.FindStringSubmatch(out)
	if match == nil {
		return 0, fmt.Errorf("pgbench had failed transactions:\n%s", out)
	}
	return strconv.ParseFloat(match[1], 64)
}

func runPgbench(ctx context.Context, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, engine.PostgresProgram("pgbench"), args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("pgbench: %w\n%s", err, out)
	}
	return string(out), err
}
