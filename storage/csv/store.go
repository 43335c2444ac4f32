// Package csv presents CSV files, as people save them, as a storage.Source.
//
// Opening a file (store.go) undoes its compression and encoding (content.go), finds its separator
// and header (layout.go, title.go, header.go), and surveys all its rows in parallel (survey.go). The survey cuts it into
// units of whole records and notes how each column is spelled (profile.go, number.go, datetime.go), so
// the types (decide.go) hold for every row. A dataset (dataset.go) joins files by column name, and
// its reader (reader.go) converts just the cells (block.go) that a query asks for.
package csv

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/progress"
)

const (
	// unitBytes is small enough that a unit and its index stay near a core.
	unitBytes  = 512 << 10
	cacheBytes = 32 << 20
)

// Store opens the CSV files of one file system, and remembers their surveys while they stay the same.
// It is safe for concurrent use.
type Store struct {
	system    files.System
	unitBytes int

	mu      sync.Mutex
	surveys map[surveyKey]*file
	held    int64
}

type surveyKey struct {
	path   string
	format format
}

// NewStore returns a store that has seen no file.
func NewStore(system files.System) *Store {
	return &Store{system: system, unitBytes: unitBytes, surveys: map[surveyKey]*file{}}
}

// TableName returns a file's name without its extensions, and whether they are those of CSV.
func TableName(file string) (name string, isCSV bool) {
	name = file
	if extension := path.Ext(name); strings.EqualFold(extension, ".gz") {
		name = strings.TrimSuffix(name, extension)
	}
	extension := path.Ext(name)
	if !slices.Contains([]string{".csv", ".tsv"}, strings.ToLower(extension)) {
		return file, false
	}
	return strings.TrimSuffix(name, extension), true
}

// Open returns the files, folders and globs in patterns as one source. docs/files.md lists the options.
func (s *Store) Open(ctx context.Context, patterns []string, given map[string]string) (storage.Source, error) {
	o, err := parseOptions(given)
	if err != nil {
		return nil, err
	}
	ctx = files.Remembering(ctx)
	paths, err := s.expand(ctx, patterns)
	if err != nil {
		return nil, err
	}
	surveyed, spools := make([]*file, len(paths)), new(spooler)
	var step *progress.Step
	if len(paths) > 1 {
		step = progress.Of(ctx).Begin("examining", fmt.Sprintf("%d files", len(paths)), int64(len(paths)))
		defer step.End()
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		group.Go(func() (err error) {
			defer pgerror.Recover(&err)
			surveyed[i], err = s.load(groupCtx, path, o.format, spools)
			step.Advance(1)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return newDataset(ctx, surveyed, o)
}

func (s *Store) expand(ctx context.Context, patterns []string) ([]string, error) {
	var paths []string
	found := func(path string, e files.Entry) error {
		if !e.Dir {
			paths = append(paths, path)
			return nil
		}
		return files.Walk(ctx, s.system, path, func(path string, e files.Entry) error {
			if _, isCSV := TableName(e.Name); isCSV {
				paths = append(paths, path)
			}
			return nil
		})
	}
	if len(patterns) == 0 || slices.Contains(patterns, "") {
		return nil, pgerror.New(pgerror.InvalidParameterValue, "no CSV file is named")
	}
	for _, pattern := range patterns {
		before := len(paths)
		info, err := s.system.Stat(ctx, pattern)
		if err == nil {
			err = found(pattern, files.Entry{Dir: info.Dir})
		} else if files.HasWildcard(pattern) {
			err = files.Glob(ctx, s.system, pattern, found)
		}
		if err != nil {
			return nil, err
		}
		if len(paths) == before {
			return nil, pgerror.New(pgerror.UndefinedFile, "no CSV file matches %q", pattern)
		}
	}
	return paths, nil
}

// file is the survey of one version of a file. Its offsets are those of the text in UTF-8.
type file struct {
	system files.System
	path   string
	info   files.Info
	format format
	// decoded holds the text, if the file does not as it stands.
	decoded *spool

	layout
	units    []extent
	profiles []profile
}

// extent is a range of whole records.
type extent struct {
	offset     int64
	size, rows int
}

// load returns the file as it is now, surveying it only if it has changed.
func (s *Store) load(ctx context.Context, path string, format format, spools *spooler) (*file, error) {
	in, err := s.system.Open(ctx, path)
	if err != nil {
		return nil, files.Vanished(err)
	}
	defer in.Close()
	key := surveyKey{path, format}
	s.mu.Lock()
	f := s.surveys[key]
	s.mu.Unlock()
	if f != nil && f.info == in.Info() {
		return f, nil
	}
	f = &file{system: s.system, path: path, info: in.Info(), format: format}
	if err := f.examine(ctx, in, spools, s.unitBytes); err != nil {
		return nil, f.locate(ctx, err)
	}
	s.remember(key, f)
	return f, nil
}

// remember forgets surveys at random to make room, which unlike forgetting the oldest still serves a dataset that does not fit.
func (s *Store) remember(key surveyKey, f *file) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.surveys[key]; old != nil {
		s.held -= old.weight()
		delete(s.surveys, key)
	}
	s.held += f.weight()
	for other, old := range s.surveys {
		if s.held <= cacheBytes {
			break
		}
		s.held -= old.weight()
		delete(s.surveys, other)
	}
	s.surveys[key] = f
}

func (f *file) weight() int64 {
	const perFile, perUnit, perColumn = 512, 24, 256
	return int64(perFile+perUnit*len(f.units)+perColumn*len(f.profiles)) + f.decoded.weight()
}

// fault is an error at an offset of the text. Lines are counted only when one is reported.
type fault struct {
	offset int64
	err    *pgerror.Error
}

func (f *fault) Error() string { return f.err.Message }

func malformed(offset int64, hint, format string, args ...any) *fault {
	return &fault{offset, pgerror.New(pgerror.BadCopyFileFormat, format, args...).WithHint("%s", hint)}
}

// locate adds the file to an error, and the line if it is a fault.
func (f *file) locate(ctx context.Context, err error) error {
	where := fmt.Sprintf("CSV file %q", f.path)
	var at *fault
	if errors.As(err, &at) {
		if line, err := f.lineAt(ctx, at.offset); err == nil {
			where += fmt.Sprintf(", line %d", line)
		}
		err = at.err
	}
	var known *pgerror.Error
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, &known):
		located := *known
		located.Message = fmt.Sprintf("cannot read %s: %s", where, known.Message)
		return &located
	}
	return pgerror.New(pgerror.DataCorrupted, "cannot read %s: %v", where, err)
}
