package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/winnowdb/winnow/sql/pgerror"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// tree moves to a new folder with the named files in it.
func tree(t *testing.T, names ...string) (dir string) {
	dir = t.TempDir()
	t.Chdir(dir)
	for _, name := range names {
		check(t, os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(name), 0o666))
	}
	return dir
}

func codeOf(err error) pgerror.Code {
	if err == nil {
		return ""
	}
	return pgerror.From(err).Code
}

func TestConfinement(t *testing.T) {
	dir := tree(t, "in/a", "in/sub/b", "also/c", "single", "out/secret", "inner/d")
	var l Local
	check(t, os.Symlink("sub/b", "in/relative"), os.Symlink(dir+"/in/a", "in/absolute"), os.Symlink("../also/c", "in/across"),
		os.Symlink("../out/secret", "in/escape"), os.Symlink("../out/none", "in/dangling"), os.Symlink(dir+"/out", "in/door"),
		os.Symlink("../in/a", "out/back"), os.Symlink("also", "alias"), syscall.Mkfifo("in/pipe", 0o666),
		l.Allow("in", false), l.Allow("alias", false), l.Allow("single", false))
	for want, paths := range map[pgerror.Code]string{
		"":                      "in/a in/sub/../a in/relative in/absolute in/across also/c alias/c single " + dir + "/in/a",
		pgerror.UndefinedFile:   "in/none in/sub/none/x in/a/x",
		pgerror.WrongObjectType: "in/sub in/pipe",
		pgerror.InsufficientPrivilege: "out/secret out/none in/../out/secret in/../out/none in/escape in/dangling " +
			"in/door/secret in/door/none out/back inner/d single/x . ..",
	} {
		for path := range strings.FieldsSeq(paths) {
			f, err := l.Open(context.Background(), path)
			if codeOf(err) != want {
				t.Errorf("%s: got %v, want SQLSTATE %q", path, err, want)
			}
			if err == nil {
				f.Close()
			}
		}
	}
	for _, pattern := range []string{"*/secret", "in/door/*", "in/../out/*", "none/*"} {
		err := Glob(context.Background(), &l, pattern, func(string, Entry) error { return nil })
		if codeOf(err) != pgerror.InsufficientPrivilege {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
}

func TestGlob(t *testing.T) {
	tree(t, "a.x", "b.y", ".c.x", "_d.x", "p/e.x", "p/q/f.x", "p/_tmp/g.x", "p/_k=1/h.x")
	for pattern, want := range map[string]string{
		"*.x": "a.x", "?.[xy]": "a.x b.y", "_*": "_d.x", "*/*.x": "p/e.x", "./p/*/f.x": "./p/q/f.x", "p/?": "p/q",
		"**/*.x": "a.x p/_k=1/h.x p/e.x p/q/f.x", "p/**": "p/_k=1/h.x p/e.x p/q/f.x", "**/*/**/f.x": "p/q/f.x", "*.z": "",
	} {
		var got []string
		check(t, Glob(context.Background(), Anywhere(), pattern, func(path string, _ Entry) error {
			got = append(got, path)
			return nil
		}))
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", pattern, got, want)
		}
	}
	check(t, os.Symlink("..", "p/q/up"))
	if err := Walk(context.Background(), Anywhere(), "p", func(string, Entry) error { return nil }); codeOf(err) != pgerror.ProgramLimitExceeded {
		t.Errorf("a circle of links gives %v", err)
	}
}

func TestLargeFoldersAreVisitedInOrder(t *testing.T) {
	var want []string
	for i := range entriesAlone + entriesAtOnce + 2 {
		want = append(want, fmt.Sprintf("d/%04d/a.x", i))
	}
	tree(t, want...)
	for _, pattern := range []string{"d/*/*.x", "**/**/*/**/a.x"} {
		var got []string
		check(t, Glob(context.Background(), Anywhere(), pattern, func(path string, _ Entry) error {
			got = append(got, path)
			return nil
		}))
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %d paths, or in another order", pattern, len(got))
		}
	}
	check(t, os.Symlink(".", "d/0100/up"))
	if err := Walk(context.Background(), Anywhere(), "d", func(string, Entry) error { return nil }); codeOf(err) != pgerror.ProgramLimitExceeded {
		t.Errorf("a circle of links gives %v", err)
	}
}

func TestCreate(t *testing.T) {
	tree(t, "rw/old", "ro/a", "out/b")
	var l Local
	check(t, l.Allow("rw", true), l.Allow("ro", false), os.Symlink("../out", "rw/door"))
	create := func(path string, failure error) error {
		return l.Create(context.Background(), path, func(w io.Writer) error {
			_, err := io.WriteString(w, "new")
			return errors.Join(err, failure)
		})
	}
	for path, want := range map[string]pgerror.Code{
		"rw/new": "", "rw/none/x": pgerror.UndefinedFile,
		"ro/x": pgerror.InsufficientPrivilege, "out/x": pgerror.InsufficientPrivilege, "rw/door/x": pgerror.InsufficientPrivilege,
	} {
		if err := create(path, nil); codeOf(err) != want {
			t.Errorf("%s: got %v, want SQLSTATE %q", path, err, want)
		}
	}
	failed := create("rw/old", syscall.ENOSPC)
	old, err := os.ReadFile("rw/old")
	entries, listErr := os.ReadDir("rw")
	if check(t, err, listErr); codeOf(failed) != pgerror.DiskFull || string(old) != "rw/old" || len(entries) != 3 {
		t.Errorf("after %v, the file holds %q and the folder %v", failed, old, entries)
	}
}
