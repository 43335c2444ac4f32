package files

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// Local is this machine's file system, as far as it was granted. The zero value grants nothing.
//
// A path is never checked and then opened: it is opened through an os.Root of
// the granted folder, which no link or ".." can leave.
type Local struct {
	all    bool
	grants []grant
}

type grant struct {
	path       string // absolute and clean
	dir, write bool
}

// Anywhere returns the whole file system.
func Anywhere() *Local { return &Local{all: true} }

// Allow grants a file or a folder that exists, for reading and perhaps writing. Call it before any other use.
func (l *Local) Allow(path string, write bool) error {
	abs, err := filepath.Abs(path)
	if err != nil {
		return fail("open", path, err)
	}
	resolved, err := filepath.EvalSymlinks(abs)
	if err != nil {
		return fail("open", path, err)
	}
	info, err := os.Stat(resolved)
	if err != nil {
		return fail("open", path, err)
	}
	l.grants = append(l.grants, grant{abs, info.IsDir(), write})
	if resolved != abs {
		l.grants = append(l.grants, grant{resolved, info.IsDir(), write})
	}
	return nil
}

// release closes what was only read, where a failure to close loses nothing.
func release(c io.Closer) { _ = c.Close() }

func fail(verb, path string, err error) error {
	if errors.Is(err, errOutside) {
		return pgerror.New(pgerror.InsufficientPrivilege, "permission denied for path %q", path).
			WithHint("SQL may use only the paths that the server was given, as arguments or with --allow-path.")
	}
	code := pgerror.IOError
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		code = pgerror.UndefinedFile
	case errors.Is(err, fs.ErrPermission):
		code = pgerror.InsufficientPrivilege
	case errors.Is(err, syscall.EISDIR):
		code = pgerror.WrongObjectType
	case errors.Is(err, syscall.ENOSPC):
		code = pgerror.DiskFull
	}
	var errno syscall.Errno
	if errors.As(err, &errno) {
		err = errno
	}
	return pgerror.New(code, "could not %s file %q: %v", verb, path, err)
}

// Missing reports whether err says that a file does not exist. Files may come and go, but a lost bucket is a failure.
func Missing(err error) bool {
	return err != nil && pgerror.From(err).Code == pgerror.UndefinedFile && !errors.As(err, new(NoBucket))
}

func describe(info fs.FileInfo) Info {
	version := Version{Time: info.ModTime().UnixNano()}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		version.Tag = stat.Ino
	}
	return Info{Dir: info.IsDir(), Size: info.Size(), Version: version}
}

// Stat implements System.
func (l *Local) Stat(ctx context.Context, path string) (Info, error) {
	info, err := describing.on(ctx, l, path)
	if err != nil {
		return Info{}, err
	}
	return describe(info), nil
}

// List implements System.
func (l *Local) List(ctx context.Context, dir string) ([]Entry, error) {
	if dir == "" {
		dir = "."
	}
	f, err := opening.on(ctx, l, dir)
	if err != nil {
		return nil, err
	}
	defer release(f)
	found, err := f.ReadDir(-1)
	if err != nil {
		return nil, fail("list", dir, err)
	}
	entries := make([]Entry, len(found))
	for i, e := range found {
		entries[i] = Entry{Name: e.Name(), Dir: e.IsDir()}
		if e.Type()&fs.ModeSymlink != 0 {
			info, err := l.Stat(ctx, Join(dir, e.Name()))
			entries[i].Dir = err == nil && info.Dir
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// Open implements System.
func (l *Local) Open(ctx context.Context, path string) (File, error) {
	f, err := opening.on(ctx, l, path)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		release(f)
		return nil, fail("open", path, err)
	}
	if !info.Mode().IsRegular() {
		release(f)
		return nil, pgerror.New(pgerror.WrongObjectType, "%q is not a regular file", path)
	}
	return &localFile{f, path, describe(info)}, nil
}

type localFile struct {
	file *os.File
	path string
	info Info
}

func (f *localFile) Info() Info { return f.info }
func (f *localFile) Close()     { release(f.file) }

func (f *localFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	switch _, err := f.file.ReadAt(p, offset); err {
	case nil:
		return nil
	case io.EOF:
		return io.ErrUnexpectedEOF
	default:
		return fail("read", f.path, err)
	}
}

// writableRoot opens the folder that holds abs.
func (l *Local) writableRoot(abs string) (*os.Root, error) {
	if l.all {
		return os.OpenRoot(filepath.Dir(abs))
	}
	for _, g := range l.grants {
		if rel, ok := g.relative(filepath.Dir(abs)); ok && g.dir && g.write {
			root, err := os.OpenRoot(g.path)
			if err != nil {
				return nil, err
			}
			defer release(root)
			dir, err := root.OpenRoot(rel)
			return dir, escaped(err)
		}
	}
	return nil, errOutside
}

// Create implements System. The file grows under a hidden name, which no dataset includes.
func (l *Local) Create(ctx context.Context, path string, write func(io.Writer) error) error {
	abs, err := filepath.Abs(path)
	if err != nil {
		return fail("create", path, err)
	}
	dir, err := l.writableRoot(abs)
	if err != nil {
		return fail("create", path, err)
	}
	defer release(dir)
	if info, err := dir.Lstat(filepath.Base(abs)); err == nil && info.IsDir() {
		return fail("create", path, syscall.EISDIR)
	}
	temporary := ".winnow-" + rand.Text()
	f, err := dir.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fail("create", path, err)
	}
	if err = errors.Join(write(f), ctx.Err(), f.Sync(), f.Close()); err == nil {
		err = dir.Rename(temporary, filepath.Base(abs))
	}
	if err == nil {
		return nil
	}
	_ = dir.Remove(temporary) // the first failure is the one to report
	if errno := syscall.Errno(0); errors.As(err, &errno) {
		return fail("write", path, err)
	}
	return err
}
