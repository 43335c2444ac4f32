// Command conformance runs sqllogictest scripts and prints how many of their records pass.
//
//	conformance [flags] PATH...
//
// A PATH is a script or a folder of them. Each script gets a new server inside this process, or
// with -url a scratch schema on that server. With -fill, the scripts are rewritten to expect what it answers.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/server/logictest"
)

var (
	url      = flag.String("url", "", "run against the server at this postgres:// `URL`")
	fill     = flag.Bool("fill", false, "write the answers of the server at -url into the scripts")
	modeName = flag.String("mode", "default", "how the server inside this process runs: "+modeNames())
	profile  = flag.String("cpuprofile", "", "write a CPU profile of this process to `FILE`")
	show     = flag.Int("show", 3, "print the first `N` failures of each script")
)

func modeNames() string {
	var names []string
	for _, mode := range logictest.Modes {
		names = append(names, mode.Name)
	}
	return strings.Join(names, ", ")
}

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, roots []string) error {
	mode := slices.IndexFunc(logictest.Modes, func(m logictest.Mode) bool { return m.Name == *modeName })
	switch {
	case len(roots) == 0:
		return errors.New("name a script or a folder of them; -h lists the flags")
	case mode < 0 || mode > 0 && *url != "":
		return fmt.Errorf("-mode takes one of %s, and does not go with -url", modeNames())
	case *fill && *url == "":
		return errors.New("-fill needs the -url of a PostgreSQL server")
	}
	if *profile != "" {
		file, err := os.Create(*profile)
		if err == nil {
			err = pprof.StartCPUProfile(file)
		}
		if err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	var total counts
	for _, root := range roots {
		if err := runSuite(ctx, root, logictest.Modes[mode], &total); err != nil {
			return err
		}
	}
	if *fill {
		return nil
	}
	total.print("total")
	if total.failed+total.unsupported > 0 {
		return errors.New("some records did not pass")
	}
	return nil
}

// connect returns a client that sees the suite's fixtures and nothing from earlier scripts.
func (s *suite) connect(ctx context.Context, script *logictest.Script) (client *logictest.Client, done func(), err error) {
	if *url == "" {
		server, client, err := s.mode.For(script).Start(ctx, s.tables)
		return client, func() { client.Close(); server.Stop() }, err
	}
	if client, err = logictest.ConnectToScratch(ctx, *url); err != nil {
		return nil, nil, err
	}
	for i := 0; i < len(s.fixtures) && err == nil; i++ {
		err = client.Create(ctx, s.fixtures[i])
	}
	if err != nil {
		client.Close()
	}
	return client, client.Close, err
}
