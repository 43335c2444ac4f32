package s3_test

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/server/backup"
	"github.com/winnowdb/winnow/server/servertest"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/s3"
	"github.com/winnowdb/winnow/storage/table"
)

func TestBackupToObjects(t *testing.T) {
	s := newBucket(t).connect()
	s.query("CREATE TABLE t AS SELECT g, md5(g::text) FROM generate_series(1, 20000) g")
	take := func() error { return backup.Take(t.Context(), s.server.URL(), s.url+"monday", s3.Options{}) }

	s.setFault(func(w http.ResponseWriter, r *http.Request) bool {
		refused := r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, ".sst")
		if refused {
			w.WriteHeader(http.StatusForbidden)
		}
		return refused
	})
	if take() == nil {
		t.Error("a refused upload went unnoticed")
	}
	s.setFault(nil)
	s.wantKeys()

	s.must(take())
	s.wantError(take(), pgerror.DuplicateFile, "is not empty")

	dir, store := t.TempDir(), s3.New(s3.Options{})
	s.must(store.List(t.Context(), files.Object{Bucket: s.name, Key: "monday/"}, true, func(key string, _ files.Info) error {
		file, err := files.Mix(files.Anywhere(), store).Open(t.Context(), s.url+key)
		if err != nil {
			return err
		}
		defer file.Close()
		data, err := io.ReadAll(files.Whole(t.Context(), file))
		path := filepath.Join(dir, key)
		return errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600))
	}))
	restored, err := servertest.Start(servertest.Options{Storage: table.Options{Dir: filepath.Join(dir, "monday")}})
	s.must(err)
	defer restored.Stop()
	conn, err := pgconn.Connect(t.Context(), restored.URL())
	s.must(err)
	(&session{bucket: s.bucket, conn: conn}).want("SELECT sum(g), count(DISTINCT md5) FROM t", "200010000 20000")
}
