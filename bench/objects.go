package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/winnowdb/winnow/bench/answer"
	"github.com/winnowdb/winnow/bench/engine"
)

// objectsData is 100 files of 65,536 rows. Each has a range of k to itself, and their order is shuffled.
func objectsData() dataset {
	d := dataset{name: "objects"}
	for i := range 100 {
		d.files = append(d.files, file{name: fmt.Sprintf("part-%02d", i), query: fmt.Sprintf(
			`SELECT %d * 65536 + i * 7919 %% 65536 AS k, (i * 31 %% 100)::INTEGER AS kind, 'user-' || hash(i, %[1]d) %% 50000 AS who FROM range(65536) t(i)`,
			(i*37+11)%100)})
	}
	return d
}

// objectRuns compares the times of queries over a folder with those over the same files in a slow object store.
type objectRuns struct {
	*target
	store *engine.Bucket
	runs  int
}

func objectsSuite(flags *flag.FlagSet) func(context.Context) error {
	o := &objectRuns{target: declareTarget(flags)}
	flags.IntVar(&o.runs, "runs", 9, "timed runs of each query")
	latency := flags.Duration("latency", 20*time.Millisecond, "time added to each request")
	return func(ctx context.Context) (err error) {
		if err := o.validate(); err != nil || o.client.Program == "" || o.runs < 1 {
			return errors.Join(err, errors.New("this suite needs -winnow, and at least one run"))
		}
		if o.store, err = engine.ServeBuckets(o.dataDir, *latency); err != nil {
			return err
		}
		defer o.store.Close()
		fmt.Printf("An object store on loopback that adds %v to each request (best of %d runs)\n\n", *latency, o.runs)
		fmt.Printf(objectsLine, "query", "local ms", "remote ms", "first ms", "requests", "objects", "MB", "target")
		return errors.Join(o.topN(ctx), o.tpch(ctx))
	}
}

const objectsLine = "%-18s %9s %9s %9s %9s %8s %7s  %s\n"

// places is a server over a dataset's folder, and one over its bucket.
type places struct{ local, remote *engine.Client }

func (o *objectRuns) with(ctx context.Context, data dataset, work func(p places, dir, bucket string) error) error {
	dir, err := data.ensure(ctx, o.target)
	if err != nil {
		return err
	}
	var p places
	if p.local, err = o.connect(ctx, dir); err != nil {
		return err
	}
	defer p.local.Close()
	remote, bucket := *o.target, "s3://"+filepath.Base(dir)
	remote.client.Env = o.store.Env()
	if p.remote, err = remote.connect(ctx, bucket); err != nil {
		return err
	}
	defer p.remote.Close()
	return work(p, dir, bucket)
}

// An objectsTarget says whether a query's times and traffic are good enough.
type objectsTarget struct {
	name string
	met  func(local, remote time.Duration, traffic engine.Traffic) bool
}

// compare checks that the two places agree, and prints their times and the traffic of a run with the footers cached.
func (o *objectRuns) compare(ctx context.Context, p places, name, localSQL, remoteSQL string, target objectsTarget) error {
	start := time.Now()
	got, err := limited(ctx, o.target, p.remote.Query, remoteSQL)
	first := time.Since(start)
	if err == nil {
		err = answer.Check(localSQL, got, func(sql string) (*answer.Result, error) { return limited(ctx, o.target, p.local.Query, sql) }, nil)
	}
	var local, remote []time.Duration
	var traffic engine.Traffic
	for i := 0; i < o.runs && err == nil; i++ {
		o.store.TakeTraffic()
		near, nearErr := limited(ctx, o.target, p.local.Time, localSQL)
		far, farErr := limited(ctx, o.target, p.remote.Time, remoteSQL)
		local, remote, traffic, err = append(local, near), append(remote, far), o.store.TakeTraffic(), errors.Join(nearErr, farErr)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	near, far := slices.Min(local), slices.Min(remote)
	fmt.Printf(objectsLine, name, milliseconds(near), milliseconds(far), milliseconds(first),
		fmt.Sprint(traffic.Requests), fmt.Sprint(len(traffic.Objects)), fmt.Sprintf("%.1f", float64(traffic.Bytes)/1e6), target.name)
	if target.met != nil && !target.met(near, far, traffic) {
		return fmt.Errorf("%s missed its target: %s", name, target.name)
	}
	return nil
}

func (o *objectRuns) topN(ctx context.Context) error {
	oneObject := objectsTarget{"one object", func(_, _ time.Duration, t engine.Traffic) bool { return len(t.Objects) == 1 }}
	return o.with(ctx, objectsData(), func(p places, dir, bucket string) (err error) {
		for _, q := range [][2]string{{"TopN of 100", ""}, {"TopN with filter", "WHERE kind = 7"}} {
			over := func(path string) string {
				return fmt.Sprintf("SELECT * FROM read_parquet(%s) %s ORDER BY k DESC LIMIT 10", engine.Literal(path), q[1])
			}
			err = errors.Join(err, o.compare(ctx, p, q[0], over(dir), over(bucket), oneObject))
		}
		return err
	})
}

func (o *objectRuns) tpch(ctx context.Context) error {
	targets := map[int]objectsTarget{6: {"twice local + 100 ms", func(local, remote time.Duration, _ engine.Traffic) bool {
		return remote <= 2*local+100*time.Millisecond
	}}}
	queries, err := tpchQueries(o.scale, 0, 0)
	if err != nil {
		return err
	}
	return o.with(ctx, tpchData, func(p places, _, _ string) (err error) {
		for _, number := range []int{6, 1, 5} {
			sql := queries[number-1].sql
			err = errors.Join(err, o.compare(ctx, p, fmt.Sprint("TPC-H Q", number), sql, sql, targets[number]))
		}
		return err
	})
}
