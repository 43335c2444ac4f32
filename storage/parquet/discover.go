package parquet

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/files"
)

var extensions = []string{".parquet", ".parq", ".pq", ".pqt"}

// TableName returns a file's name without its Parquet extension, and whether it had one.
func TableName(file string) (name string, isParquet bool) {
	extension := path.Ext(file)
	if !slices.Contains(extensions, strings.ToLower(extension)) {
		return file, false
	}
	return strings.TrimSuffix(file, extension), true
}

// Holds reports whether there is a Parquet file in or below dir. A local folder that cannot be read
// holds none, but the failure of an object store is returned, since it says nothing of what is there.
func (s *Store) Holds(ctx context.Context, dir string) (bool, error) {
	errFound := errors.New("found")
	err := s.walk(ctx, dir, func(file string) error {
		if presumed(file) {
			if isParquet, err := s.beginsAsParquet(ctx, file); !isParquet {
				return err
			}
		}
		return errFound
	})
	if err == errFound || !files.IsURL(dir) || files.Missing(err) {
		return err == errFound, nil
	}
	return false, err
}

// vagueExtension matches the endings that leave a file's format open: none from Hive and Trino, a counter from Spark, a codec from pandas.
var vagueExtension = regexp.MustCompile(`^(\.(c?\d+|snappy|gz|gzip|zst|zstd|br|brotli|lz4))?$`)

// presumed reports whether a file is taken for Parquet until a scan opens it. It has a vague name, but lies in a partition that a filter may skip.
func presumed(file string) bool {
	return vagueExtension.MatchString(path.Ext(file)) && strings.Contains(path.Base(path.Dir(file)), "=")
}

// unlessForeign returns the error of loading a file, or nil if that was presumed to be Parquet and is something else.
func (s *Store) unlessForeign(ctx context.Context, file string, err error) error {
	if presumed(file) {
		if isParquet, readErr := s.beginsAsParquet(ctx, file); !isParquet && readErr == nil {
			return nil
		}
	}
	return err
}

// walk visits the Parquet files in and below dir. It looks into those with vague names, unless they are presumed.
func (s *Store) walk(ctx context.Context, dir string, visit func(path string) error) error {
	return files.Walk(ctx, s.system, dir, func(file string, e files.Entry) error {
		if _, isParquet := TableName(e.Name); !isParquet && !presumed(file) {
			if !vagueExtension.MatchString(path.Ext(e.Name)) {
				return nil
			}
			if isParquet, err := s.beginsAsParquet(ctx, file); !isParquet {
				return err
			}
		}
		return visit(file)
	})
}

func (s *Store) beginsAsParquet(ctx context.Context, path string) (bool, error) {
	in, err := s.system.Open(ctx, path)
	if err != nil {
		return false, err
	}
	defer in.Close()
	var head [len(magic)]byte
	if in.Info().Size < int64(len(head)) {
		return false, nil
	}
	err = in.ReadAt(ctx, head[:], 0)
	return err == nil && string(head[:]) == magic, err
}

// expand returns the files that the patterns name, in order. Each pattern must name some.
func (s *Store) expand(ctx context.Context, patterns []string) ([]string, error) {
	if len(patterns) == 0 {
		return nil, pgerror.New(pgerror.InvalidParameterValue, "no Parquet file is named")
	}
	var paths []string
	add := func(path string) error {
		paths = append(paths, path)
		return nil
	}
	for _, pattern := range patterns {
		before := len(paths)
		if err := s.match(ctx, pattern, add); err != nil {
			return nil, err
		}
		if len(paths) == before {
			return nil, pgerror.New(pgerror.UndefinedFile, "no Parquet file matches %q", pattern)
		}
	}
	return paths, nil
}

// match takes the pattern literally if something has that very name. A folder stands for the Parquet files below it.
func (s *Store) match(ctx context.Context, pattern string, visit func(path string) error) error {
	if pattern == "" {
		return nil
	}
	found := func(path string, e files.Entry) error {
		if e.Dir {
			return s.walk(ctx, path, visit)
		}
		return visit(path)
	}
	info, err := s.system.Stat(ctx, pattern)
	switch {
	case err == nil:
		return found(pattern, files.Entry{Dir: info.Dir})
	case files.HasWildcard(pattern):
		return files.Glob(ctx, s.system, pattern, found)
	}
	return err
}
