// Package backup is the client that copies a running server's data. The stream of
// CALL winnow.backup() comes in, and a data directory goes out, on a disk or in an object store.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/s3"
	"github.com/winnowdb/winnow/storage/table"
)

// Take copies the data of the server at url to target, a folder or an s3:// prefix that is missing or empty.
// A failure leaves it as it was.
func Take(ctx context.Context, url, target string, objects s3.Options) error {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		// The library's message quotes the URL, and cannot always find the password in one that is malformed.
		return errors.New("cannot use the server's URL: write it as postgres://USER@HOST:PORT/DATABASE, with files that exist")
	}
	config.RuntimeParams["statement_timeout"] = "0"
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "winnow backup"
	}
	fetch := func(dir string) error { return fetchInto(ctx, config, dir) }
	if files.IsURL(target) {
		return toObjects(ctx, files.Mix(files.Anywhere(), s3.New(objects)), target, fetch)
	}
	return toFolder(target, fetch)
}

// fetchInto fills an empty folder.
func fetchInto(ctx context.Context, config *pgconn.Config, dir string) error {
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	copying, stop := context.WithCancel(ctx)
	r, w := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, err := conn.CopyTo(copying, w, "CALL winnow.backup()")
		_ = w.CloseWithError(err) // It never fails.
	}()
	err = table.Restore(dir, r)
	// If Restore gave up, the rest is not wanted. If not, it has seen the checksum, and the server has no more to say.
	stop()
	_ = r.Close()
	<-done
	_ = conn.Close(ctx)
	return err
}

func toFolder(dir string, fetch func(dir string) error) (err error) {
	if dir == "" {
		return errors.New("the name of the folder is empty")
	}
	switch entries, err := os.ReadDir(dir); {
	case len(entries) > 0:
		return fmt.Errorf("folder %q is not empty: a backup never overwrites", dir)
	case err == nil:
		// It may be a mount point, which nothing can be renamed to.
		return fetch(dir)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	missing := missingFolders(parent)
	defer func() {
		if err != nil {
			for _, folder := range missing {
				_ = os.Remove(folder) // One that others have put to use stays.
			}
		}
	}()
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	partial, err := os.MkdirTemp(parent, "."+filepath.Base(dir)+".partial-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(partial)) }()
	if err := fetch(partial); err != nil {
		return err
	}
	// This fails if a file, or a folder that holds anything, has taken the name meanwhile.
	if err := os.Rename(partial, dir); err != nil {
		return err
	}
	folder, err := os.Open(parent)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// missingFolders returns those of dir and its parents that do not exist, innermost first.
func missingFolders(dir string) (missing []string) {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, dir)
	}
	return missing
}

// toObjects builds the directory in a temporary folder, once the prefix is known to be free.
func toObjects(ctx context.Context, store files.FolderMaker, prefix string, fetch func(dir string) error) error {
	return store.CreateFolder(ctx, prefix, func(objects files.Creator) (err error) {
		dir, err := os.MkdirTemp("", "winnow-backup-")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
		if err := fetch(dir); err != nil {
			return err
		}
		folder := os.DirFS(dir)
		return fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			file, err := folder.Open(path)
			if err != nil {
				return err
			}
			return errors.Join(objects.Create(ctx, path, func(w io.Writer) error {
				_, err := io.Copy(w, file)
				return err
			}), file.Close())
		})
	})
}
