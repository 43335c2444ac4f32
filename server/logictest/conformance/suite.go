package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/winnowdb/winnow/server/logictest"
)

// unsupported is the SQLSTATE of a missing feature.
const unsupported = "0A000"

// excusedFile lists, as "path:line # reason", the records of a folder that PostgreSQL fails. They run uncounted.
const excusedFile = "postgres-fails.txt"

// suite is what the scripts of a folder share.
type suite struct {
	mode     logictest.Mode
	fixtures []logictest.Fixture
	// tables is a folder of the fixtures as Parquet files.
	tables  string
	excused map[string]bool
}

type counts struct{ passed, failed, unsupported int }

func (c counts) print(name string) {
	fmt.Printf("%8d passed %7d failed %7d unsupported  %s\n", c.passed, c.failed, c.unsupported, name)
}

func runSuite(ctx context.Context, root string, mode logictest.Mode, total *counts) error {
	paths, err := logictest.Find(root)
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		return fmt.Errorf("%s has no .slt or .test file", root)
	}
	dir := root
	if paths[0] == root {
		dir = filepath.Dir(root)
	}
	s := &suite{mode: mode}
	if s.tables, err = os.MkdirTemp("", "conformance"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(s.tables) }()
	if s.fixtures, err = logictest.LoadFixtures(dir); err != nil {
		return err
	}
	if s.excused, err = loadExcused(dir); err != nil {
		return err
	}
	err = logictest.WriteParquet(s.tables, s.fixtures)
	for i := 0; i < len(paths) && err == nil; i++ {
		err = s.runScript(ctx, paths[i], total)
	}
	return err
}

// loadExcused reads the list in dir or the nearest folder above it, so that a part of a corpus can run alone.
func loadExcused(dir string) (map[string]bool, error) {
	text, err := os.ReadFile(filepath.Join(dir, excusedFile))
	if errors.Is(err, os.ErrNotExist) {
		if parent := filepath.Dir(dir); parent != dir {
			return loadExcused(parent)
		}
		return nil, nil
	}
	excused := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		place, _, _ := strings.Cut(line, "#")
		excused[filepath.Join(dir, strings.TrimSpace(place))] = true
	}
	return excused, err
}

func (s *suite) runScript(ctx context.Context, path string, total *counts) error {
	script, err := logictest.Load(path)
	if err != nil {
		return err
	}
	client, done, err := s.connect(ctx, script)
	if err != nil {
		return err
	}
	defer done()
	if *fill {
		return fillScript(ctx, client, script)
	}
	var c counts
	for outcome := range client.Run(ctx, script) {
		place := fmt.Sprintf("%s:%d", filepath.Clean(path), outcome.Line)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case s.excused[place]:
			continue
		case outcome.Err == nil:
			c.passed++
			continue
		case logictest.SQLState(outcome.Err) == unsupported:
			c.unsupported++
		default:
			c.failed++
		}
		if c.failed+c.unsupported <= *show {
			fmt.Printf("%s\n%s\n%v\n\n", place, outcome.SQL, outcome.Err)
		}
	}
	c.print(path)
	*total = counts{total.passed + c.passed, total.failed + c.failed, total.unsupported + c.unsupported}
	return nil
}

func fillScript(ctx context.Context, client *logictest.Client, script *logictest.Script) error {
	if strings.HasSuffix(script.Path, ".gz") {
		return fmt.Errorf("cannot fill %s: it is compressed", script.Path)
	}
	text, err := client.Fill(ctx, script)
	if err != nil {
		return err
	}
	return os.WriteFile(script.Path, []byte(text), 0o644)
}
