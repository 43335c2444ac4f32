package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/winnowdb/winnow/sql/pgerror"
)

var errOutside = errors.New("outside the allowed paths")

// O_NONBLOCK keeps the opening of a named pipe from waiting for ever.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

// access is something to do with a path, in either of two ways: with the whole of it, or within a root.
type access[T any] struct {
	direct func(path string) (T, error)
	within func(root *os.Root, rel string) (T, error)
}

var (
	opening = access[*os.File]{
		func(path string) (*os.File, error) { return os.OpenFile(path, readFlags, 0) },
		func(root *os.Root, rel string) (*os.File, error) { return root.OpenFile(rel, readFlags, 0) },
	}
	describing = access[fs.FileInfo]{os.Stat, (*os.Root).Stat}
)

// on does the access if l grants the path.
func (a access[T]) on(ctx context.Context, l *Local, path string) (result T, err error) {
	if err := ctx.Err(); err != nil {
		return result, err
	}
	if IsURL(path) {
		return result, pgerror.Unsupported("reading from a URL")
	}
	if l.all {
		result, err = a.direct(path)
	} else {
		result, err = a.confined(l.grants, path)
	}
	if err != nil {
		err = fail("open", path, err)
	}
	return result, err
}

func (a access[T]) confined(grants []grant, path string) (result T, err error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return result, err
	}
	result, inside, err := a.granted(grants, abs)
	if !inside || !errors.Is(err, errOutside) {
		return result, err
	}
	// A root refuses links that are absolute or that leave it, though they may lead to a granted place.
	resolved, err := filepath.EvalSymlinks(abs)
	if err != nil {
		return result, errOutside
	}
	result, _, err = a.granted(grants, resolved)
	return result, err
}

// granted also reports whether the path is spelled as one inside a grant.
func (a access[T]) granted(grants []grant, abs string) (result T, inside bool, err error) {
	for _, g := range grants {
		rel, ok := g.relative(abs)
		if !ok {
			continue
		}
		inside = true
		if result, err = a.under(g, rel); !errors.Is(err, errOutside) {
			return result, true, err
		}
	}
	return result, inside, errOutside
}

func (a access[T]) under(g grant, rel string) (result T, err error) {
	if !g.dir {
		return a.direct(g.path)
	}
	// The root is opened each time, so that a folder that was replaced is noticed.
	root, err := os.OpenRoot(g.path)
	if err != nil {
		return result, err
	}
	defer release(root)
	result, err = a.within(root, rel)
	return result, escaped(err)
}

func (g grant) relative(abs string) (string, bool) {
	if abs == g.path {
		return ".", true
	}
	rel, ok := strings.CutPrefix(abs, Join(g.path, ""))
	return rel, ok && g.dir
}

// escaped recognizes a root's refusal, which package os does not export, as the error that is not the system's.
func escaped(err error) error {
	var errno syscall.Errno
	if err != nil && !errors.As(err, &errno) {
		return errOutside
	}
	return err
}
