package s3_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/sql/pgerror"
)

const listTables = "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY 1"

// served has the tables days, a folder, and one, an object.
func served(t *testing.T) *session {
	b := newBucket(t)
	b.connect().query(`COPY (SELECT i AS k, i % 2 AS day FROM generate_series(1, 10) i) TO 'S3/db/days/' (FORMAT parquet, PARTITION_BY (day));
		COPY (SELECT 7 AS k) TO 'S3/db/one.parquet' (FORMAT parquet)`)
	s := b.connect(b.url + "db")
	s.want(listTables, "days; one")
	return s
}

func TestFailedListingOmitsNoTable(t *testing.T) {
	s := served(t)
	s.setFault(refusing(http.StatusServiceUnavailable, "SlowDown", "prefix=db%2Fdays"))
	s.wantFailure(listTables, pgerror.IOError, "503 (SlowDown)")
	s.wantFailure("TABLE days", pgerror.IOError, "503 (SlowDown)")
	s.want("TABLE one", "7")
	s.setFault(nil)
	s.want(listTables, "days; one")
}

func TestVanishedBucketIsNotAnEmptyOne(t *testing.T) {
	s := served(t)
	s.query("CREATE TABLE kept AS SELECT 1")
	s.want("SELECT sum(k) FROM days", "55")
	s.setFault(refusing(http.StatusNotFound, "NoSuchBucket"))
	for _, sql := range []string{
		listTables, "TABLE days", "TABLE one", "SELECT * FROM read_parquet('S3/db/*.parquet')", "SELECT * FROM read_csv('S3/db/x.csv')",
		"COPY kept TO 'S3/out.csv'", "COPY (SELECT 1 AS a, 2 AS b) TO 'S3/out/' (FORMAT parquet, PARTITION_BY (a))",
	} {
		s.wantFailure(sql, pgerror.UndefinedFile, "bucket \""+s.name+"\" does not exist")
	}
	s.want("TABLE kept", "1")
	// It may also go between the listing and the reads.
	s.setFault(refusing(http.StatusNotFound, "NoSuchBucket", "GET", "day%3D1/"))
	if rows, err := s.try("SELECT sum(k) FROM days"); err == nil {
		t.Errorf("the answer is %s", rows)
	}
	s.setFault(nil)
	s.want("SELECT sum(k) FROM days", "55")
}

func TestFailedFooterOmitsNoColumn(t *testing.T) {
	s := newBucket(t).connect()
	s.query("COPY (SELECT 1 AS k) TO 'S3/t/day=1/a.parquet' (FORMAT parquet); COPY (SELECT 2 AS k, 3 AS added) TO 'S3/t/day=2/a.parquet' (FORMAT parquet)")
	const firstDay = "SELECT * FROM read_parquet('S3/t/') WHERE day = 1"
	s.setFault(refusing(http.StatusInternalServerError, "InternalError", "day%3D2/a"))
	s.wantFailure(firstDay, pgerror.IOError, "500 (InternalError)")
	s.setFault(nil)
	s.want("SELECT k, added FROM read_parquet('S3/t/') WHERE day = 2", "2 3")
	// A damaged object has no columns to add, and spoils only the queries that need it.
	s.put("t/day=2/a.parquet", "this is no Parquet file")
	s.want(firstDay, "1 1")
}

func TestFailedFolderIsRemovedOrReported(t *testing.T) {
	s := newBucket(t).connect()
	const export = "COPY (SELECT i AS k, i AS day FROM generate_series(1, 2) i) TO 'S3/out/' (FORMAT parquet, PARTITION_BY (day))"
	// The store completes the uploads, but its answers say otherwise.
	misreport := func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodPost || !r.URL.Query().Has("uploadId") {
			return false
		}
		s.forward.ServeHTTP(httptest.NewRecorder(), r)
		refuse(w, r, http.StatusForbidden, "AccessDenied")
		return true
	}
	s.setFault(misreport)
	for _, sql := range []string{export, strings.Replace(export, "(1, 2)", "(1, 1)", 1)} {
		s.wantFailure(sql, pgerror.InsufficientPrivilege, "denies access")
		s.wantKeys()
	}

	s.setFault(func(w http.ResponseWriter, r *http.Request) bool {
		return misreport(w, r) || refusing(http.StatusForbidden, "AccessDenied", "DELETE", "DeleteObject")(w, r)
	})
	_, err := s.try(export)
	if e, ok := errors.AsType[*pgconn.PgError](err); !ok || !strings.Contains(e.Detail, "may hold part of the data") {
		t.Errorf("objects were left, and the error is %v", err)
	}
}
