package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/winnowdb/winnow/bench/engine"
	"github.com/winnowdb/winnow/bench/stats"
)

const (
	// shopRows is 1,000 days of five shops, with 1,000 rows for each. Every pair is a file.
	shopRows = `SELECT DATE '2024-01-01' + (i // 5000)::INTEGER AS day, i // 1000 % 5 AS shop, i AS id,
		'item-' || hash(i) % 40 AS item, (hash(i, 1) % 100000 / 100)::DECIMAL(9,2) AS amount FROM range(5000000) t(i)`
	chosenDay, filesOfDay = "2025-06-15", 5
	oneDay                = "SELECT item, count(*), sum(amount) FROM %s WHERE day = DATE '" + chosenDay + "' GROUP BY 1 ORDER BY 1"

	// Each engine detects the types itself, so the sums are rounded alike whether it takes the prices for floats or not.
	someColumns = `SELECT l_returnflag, l_linestatus, count(*), round(avg(l_quantity), 4), round(avg(l_extendedprice * (1 - l_discount)), 2)
		FROM %s WHERE l_shipdate <= DATE '1998-09-02' GROUP BY 1, 2 ORDER BY 1, 2`
	allColumns = `SELECT max(l_orderkey), max(l_partkey), max(l_suppkey), max(l_linenumber), max(l_quantity), max(l_extendedprice),
		max(l_discount), max(l_tax), max(l_returnflag), max(l_linestatus), max(l_shipdate), max(l_commitdate), max(l_receiptdate),
		max(l_shipinstruct), max(l_shipmode), max(l_comment) FROM %s`

	filesTarget = 1.2
)

var shopData = dataset{name: "partitions", files: []file{{name: "sales", query: shopRows, options: "PARTITION_BY (day, shop)"}}}

// filesBench times what lies between files and a scan: the listing and pruning of a large dataset, and the reading of CSV.
type filesBench struct {
	*target
	runs int
}

func filesSuite(flags *flag.FlagSet) func(context.Context) error {
	b := &filesBench{target: declareTarget(flags)}
	flags.IntVar(&b.runs, "runs", 3, "timed runs of each scan of CSV; the query of partitions gets five times as many")
	return func(ctx context.Context) error {
		if err := b.validate(); err != nil {
			return err
		}
		if b.runs < 1 {
			return errors.New("-runs must be positive")
		}
		fmt.Printf("Files, %d threads, medians\n", b.threads)
		return errors.Join(b.partitions(ctx), b.csv(ctx))
	}
}

// open returns both engines, with no views: the queries name their files.
func (b *filesBench) open(ctx context.Context, data dataset) (p *pair, err error) {
	p = &pair{target: b.target, duckDB: engine.NewDuckDB(duckDBSettings(b.threads)...)}
	if p.dir, err = data.ensure(ctx, b.target); err == nil {
		p.winnow, err = b.connect(ctx, p.dir)
	}
	return p, err
}

func (b *filesBench) partitions(ctx context.Context) error {
	p, err := b.open(ctx, shopData)
	if err != nil {
		return err
	}
	defer p.close()
	root := filepath.Join(p.dir, "sales.parquet")
	sql := fmt.Sprintf(oneDay, "read_parquet("+engine.Literal(root+"/*/*/*.parquet")+")")
	// A server's first query also learns the columns, from the first file and the last.
	missed := errors.Join(checkOpens(ctx, p, root, "a new server's query", sql, 2), checkOpens(ctx, p, root, "the next", sql, 0))
	if err := p.check(ctx, sql); err != nil {
		return err
	}
	m, err := b.alternate(ctx, sql, 5*b.runs, p.winnow, p.duckDB)
	if err != nil {
		return err
	}
	return errors.Join(missed, compare("one day of 5,000 files", m[0], m[1]))
}

// checkOpens has the kernel tell which files under root Winnow opens for a query.
func checkOpens(ctx context.Context, p *pair, root, name, sql string, othersAllowed int) error {
	opened, err := opensDuring(root, func() error {
		_, err := limited(ctx, p.target, p.winnow.Time, sql)
		return err
	})
	if errors.Is(err, errors.ErrUnsupported) {
		fmt.Printf("%s: this system cannot tell which files are opened\n", name)
		return nil
	} else if err != nil {
		return err
	}
	all := len(opened)
	others := len(slices.DeleteFunc(opened, func(path string) bool { return strings.Contains(path, "/day="+chosenDay+"/") }))
	return verdict(all-others == filesOfDay && others <= othersAllowed, fmt.Sprintf("%d and at most %d", filesOfDay, othersAllowed),
		"%s opens %d files of its day and %d others", name, all-others, others)
}

func (b *filesBench) csv(ctx context.Context) error {
	tables, err := tpchData.ensure(ctx, b.target)
	if err != nil {
		return err
	}
	lineitem := file{name: "lineitem.csv", query: "FROM " + engine.Literal(filepath.Join(tables, "lineitem.parquet"))}
	p, err := b.open(ctx, dataset{name: fmt.Sprintf("csv-sf%g", b.scale), files: []file{lineitem}})
	if err != nil {
		return err
	}
	defer p.close()
	path := filepath.Join(p.dir, "lineitem.csv")
	var missed error
	for _, q := range [][2]string{{"6 columns", someColumns}, {"all 16 columns", allColumns}} {
		sql := fmt.Sprintf(q[1], "read_csv("+engine.Literal(path)+")")
		if err := p.check(ctx, sql); err != nil {
			return err
		}
		m, err := b.alternate(ctx, sql, b.runs, unseen{p.winnow, path}, p.winnow, p.duckDB)
		if err != nil {
			return err
		}
		missed = errors.Join(missed,
			compare("lineitem as CSV, "+q[0]+", a file not seen before", m[0], m[2]),
			compare("lineitem as CSV, "+q[0]+", again", m[1], m[2]))
	}
	return missed
}

// unseen is Winnow with a file's time changed before each statement, so that it remembers nothing of it.
type unseen struct {
	*engine.Client
	path string
}

func (u unseen) Time(ctx context.Context, sql string) (time.Duration, error) {
	if err := os.Chtimes(u.path, time.Time{}, time.Now()); err != nil {
		return 0, err
	}
	return u.Client.Time(ctx, sql)
}

func compare(name string, ours, theirs measurement) error {
	a, b := stats.Median(ours.times), stats.Median(theirs.times)
	return verdict(float64(a) <= filesTarget*float64(b), fmt.Sprint("at most ", filesTarget),
		"%s: %s ms, DuckDB %s ms: ratio %s", name, milliseconds(a), milliseconds(b), ratio(a, b))
}
