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

	"github.com/winnowdb/winnow/sql/pgerror"
)

// FolderMaker is a System that can put many files in place at once.
type FolderMaker interface {
	// CreateFolder makes a folder, or fills an empty one, with the files that fill creates. Their
	// paths are relative, and may name subfolders. None appears unless all went well.
	CreateFolder(ctx context.Context, path string, fill func(create Creator) error) error
}

// Creator is the part of a System that writes.
type Creator interface {
	Create(ctx context.Context, path string, write func(io.Writer) error) error
}

// CreateFolder implements FolderMaker. The files grow in a hidden folder, beside a new one or within one that exists.
func (l *Local) CreateFolder(ctx context.Context, path string, fill func(Creator) error) error {
	abs, err := filepath.Abs(path)
	if err != nil {
		return fail("create", path, err)
	}
	entries, err := l.List(ctx, abs)
	exists, hidden := err == nil, ".winnow-"+rand.Text()
	home := filepath.Dir(abs)
	switch {
	case slices.ContainsFunc(entries, func(e Entry) bool { return !e.Hidden() }):
		return notEmpty(path)
	case exists:
		home = abs
	case !Missing(err):
		return err
	}
	root, err := l.writableRoot(filepath.Join(home, hidden))
	if err == nil {
		defer release(root)
		err = root.Mkdir(hidden, 0o777)
	}
	if err != nil {
		return fail("create", path, err)
	}
	defer func() { _ = root.RemoveAll(hidden) }() // what stays is hidden, and does no harm
	if err := fill(stage{l, root, home, hidden}); err != nil {
		return err
	}
	if exists {
		err = lift(root, hidden)
	} else {
		err = root.Rename(hidden, filepath.Base(abs))
	}
	if err != nil {
		return fail("create", path, err)
	}
	return nil
}

func notEmpty(path string) error {
	return pgerror.New(pgerror.DuplicateFile, "folder %q is not empty", path).WithHint("Remove it first, or name another.")
}

// lift moves what a folder holds up into root.
func lift(root *os.Root, folder string) error {
	entries, err := fs.ReadDir(root.FS(), folder)
	for _, e := range entries {
		err = errors.Join(err, root.Rename(filepath.Join(folder, e.Name()), e.Name()))
	}
	return err
}

// stage creates files in a folder of root, which is the folder at home.
type stage struct {
	local        *Local
	root         *os.Root
	home, folder string
}

func (s stage) Create(ctx context.Context, path string, write func(io.Writer) error) error {
	if err := s.root.MkdirAll(filepath.Join(s.folder, filepath.Dir(path)), 0o777); err != nil {
		return fail("create", path, err)
	}
	return s.local.Create(ctx, filepath.Join(s.home, s.folder, path), write)
}
