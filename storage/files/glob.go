package files

import (
	"context"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/sql/pgerror"
)

const (
	// maxDepth bounds a descent, since links can make a circle of folders.
	maxDepth = 32
	// A folder's first entries are matched one by one, which suits a search that ends at its first find. The rest go in batches.
	entriesAlone, entriesAtOnce = 16, 512
)

// Visitor is told of a path and of what it names. An error ends the search.
type Visitor func(path string, entry Entry) error

// HasWildcard reports whether pattern can match more than one path.
func HasWildcard(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

// Glob visits the files and folders that match pattern, in order. Within a name, the wildcards are those
// of path.Match. A name that is just ** stands for any number of folders, or at the end for all files below.
func Glob(ctx context.Context, system System, pattern string, visit Visitor) error {
	if IsURL(pattern) {
		if _, err := parse(pattern); err != nil {
			return err
		}
	}
	fixed := pattern
	if i := strings.IndexAny(pattern, "*?["); i >= 0 {
		fixed = pattern[:i]
	}
	dir := pattern[:strings.LastIndexByte(fixed, '/')+1]
	names := strings.FieldsFunc(pattern[len(dir):], func(r rune) bool { return r == '/' })
	for _, name := range names {
		if _, err := path.Match(name, ""); err != nil || name == ".." {
			return pgerror.New(pgerror.InvalidParameterValue, "invalid file pattern %q", pattern)
		}
	}
	g := globber{ctx: ctx, list: system.List, visit: visit, mayFork: !IsURL(dir)}
	if m, ok := system.(*Mixed); ok && IsURL(dir) && (len(names) > 1 || slices.Contains(names, "**")) {
		var err error
		if g.list, err = m.tree(ctx, dir, fixed[len(dir):]); err != nil {
			return err
		}
	}
	if strings.Count(pattern, "**") > 1 {
		g.seen = map[string]bool{}
	}
	return g.descend(dir, names, 0)
}

// Walk visits the files in and below dir that are not hidden, in order.
func Walk(ctx context.Context, system System, dir string, visit Visitor) error {
	if m, ok := system.(*Mixed); ok && IsURL(dir) {
		return m.walk(ctx, dir, visit)
	}
	g := globber{ctx: ctx, list: system.List, visit: visit, mayFork: true}
	return g.descend(dir, []string{"**"}, 0)
}

// A lister is System's List.
type lister func(ctx context.Context, dir string) ([]Entry, error)

type globber struct {
	ctx   context.Context
	list  lister
	visit Visitor
	seen  map[string]bool // only where a path can match in two ways
	// mayFork is false within a fork, and for a lister that is not safe for concurrent use.
	mayFork bool
}

func (g *globber) descend(dir string, names []string, depth int) error {
	if depth > maxDepth {
		return pgerror.New(pgerror.ProgramLimitExceeded, "folder %q is nested more than %d deep", dir, maxDepth)
	}
	entries, err := g.list(g.ctx, dir)
	if err != nil {
		return err
	}
	alone := len(entries)
	if g.mayFork {
		alone = min(alone, entriesAlone)
	}
	for _, e := range entries[:alone] {
		if err := g.match(Join(dir, e.Name), e, names, depth); err != nil {
			return err
		}
	}
	for some := range slices.Chunk(entries[alone:], entriesAtOnce) {
		if err := g.fork(dir, some, names, depth); err != nil {
			return err
		}
	}
	return nil
}

// fork matches entries on all cores, since listing is most of the time of a query that skips most partitions. It visits in order.
func (g *globber) fork(dir string, entries []Entry, names []string, depth int) error {
	type find struct {
		path  string
		entry Entry
	}
	finds, errs := make([][]find, len(entries)), make([]error, len(entries))
	var workers sync.WaitGroup
	var next atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			var i int
			branch := globber{ctx: g.ctx, list: g.list, visit: func(path string, e Entry) error {
				finds[i] = append(finds[i], find{path, e})
				return nil
			}}
			for i = int(next.Add(1)) - 1; i < len(entries); i = int(next.Add(1)) - 1 {
				errs[i] = branch.match(Join(dir, entries[i].Name), entries[i], names, depth)
			}
		})
	}
	workers.Wait()
	for i, err := range errs {
		for _, f := range finds[i] {
			if err := g.found(f.path, f.entry); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// match goes on from an entry that is to match the first of names.
func (g *globber) match(full string, e Entry, names []string, depth int) error {
	for len(names) > 1 && (names[0] == "." || names[0] == "**" && names[1] == "**") {
		names = names[1:]
	}
	if len(names) == 0 || e.Hidden() && e.Name[0] != names[0][0] {
		return nil
	}
	if names[0] == "**" {
		if len(names) == 1 && !e.Dir {
			return g.found(full, e)
		}
		if err := g.match(full, e, names[1:], depth); err != nil || !e.Dir {
			return err
		}
		return g.descend(full, names, depth+1)
	}
	switch ok, _ := path.Match(names[0], e.Name); {
	case ok && len(names) == 1:
		return g.found(full, e)
	case ok && e.Dir:
		return g.descend(full, names[1:], depth+1)
	}
	return nil
}

func (g *globber) found(full string, e Entry) error {
	if g.seen != nil {
		if g.seen[full] {
			return nil
		}
		g.seen[full] = true
	}
	return g.visit(full, e)
}
