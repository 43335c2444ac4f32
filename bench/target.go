package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/winnowdb/winnow/bench/engine"
)

// target holds the flags that every suite has: which server to measure, and on what data.
type target struct {
	client      engine.ClientConfig
	threads     int
	timeout     time.Duration
	scale       float64
	dataDir     string
	memoryLimit string
}

var settingName = regexp.MustCompile(`^\w+(\.\w+)*$`)

func declareTarget(flags *flag.FlagSet) *target {
	t := &target{}
	flags.StringVar(&t.client.Program, "winnow", "", "winnow `program` to start")
	flags.StringVar(&t.client.URL, "url", "", "postgres:// `URL` of a running server that has the tables, in place of -winnow")
	flags.IntVar((*int)(&t.client.PID), "pid", 0, "process id of the server at -url, to measure its memory")
	flags.IntVar(&t.threads, "threads", runtime.GOMAXPROCS(0), "threads for each engine")
	flags.DurationVar(&t.timeout, "timeout", 2*time.Minute, "longest time for one statement")
	flags.Float64Var(&t.scale, "scale", 1, "scale factor of the data")
	flags.StringVar(&t.dataDir, "data", "data", "`folder` that keeps generated data")
	flags.StringVar(&t.memoryLimit, "memory-limit", "", "winnow's --memory-limit `size`")
	flags.Func("set", "winnow setting as `name=value`; repeatable", func(s string) error {
		name, value, found := strings.Cut(s, "=")
		if !found || !settingName.MatchString(name) {
			return errors.New("want name=value")
		}
		t.client.Setup = append(t.client.Setup, "SET "+name+" = "+engine.Literal(value))
		return nil
	})
	return t
}

func (t *target) validate() error {
	switch {
	case (t.client.Program == "") == (t.client.URL == ""):
		return errors.New("give either -winnow or -url")
	case t.threads < 1 || !(t.scale > 0) || t.timeout <= 0:
		return errors.New("-threads, -scale and -timeout must be positive")
	}
	return nil
}

// connect opens a session on the server, which has a table for each Parquet file in dir.
func (t *target) connect(ctx context.Context, dir string) (*engine.Client, error) {
	config := t.client
	if config.Args = []string{dir}; t.memoryLimit != "" {
		config.Args = append(config.Args, "--memory-limit", t.memoryLimit)
	}
	config.Setup = append([]string{fmt.Sprintf("SET winnow.threads = %d", t.threads)}, config.Setup...)
	return engine.NewClient(ctx, config)
}

// limited runs one statement under the -timeout flag.
func limited[T any](ctx context.Context, t *target, run func(context.Context, string) (T, error), sql string) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	return run(ctx, sql)
}
