package s3_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	parquetgo "github.com/parquet-go/parquet-go"

	"github.com/winnowdb/winnow/sql/pgerror"
)

func TestEveryPathTakesAnObject(t *testing.T) {
	b := newBucket(t)
	s := b.connect()
	s.query(`CREATE TABLE t AS SELECT i AS k, i % 3 AS day, 'v' || i AS v FROM generate_series(1, 1000) i;
		COPY t TO 'S3/db/one.parquet' (FORMAT parquet);
		COPY t TO 'S3/db/days/' (FORMAT parquet, PARTITION_BY (day));
		COPY t TO 'S3/db/plain.csv' (FORMAT csv, HEADER);
		CREATE FOREIGN TABLE f () SERVER parquet OPTIONS (path 'S3/db/days/');
		CREATE TABLE loaded (LIKE t);
		COPY loaded FROM 'S3/db/plain.csv' (FORMAT csv, HEADER);
		COPY loaded FROM 'S3/db/one.parquet' (FORMAT parquet)`)
	const summary, want = "SELECT count(*), sum(k), sum(day), max(v) FROM ", "1000 500500 1000 v999"
	for _, from := range []string{
		"read_parquet('S3/db/one.parquet')", "read_parquet('S3/db/days')", "read_parquet('S3/db/days/*/*.parquet')",
		"read_parquet('S3/db/*.parquet')", "read_csv('S3/db/plain.csv')", "read_csv('S3/db/*.csv')", "f", "(SELECT DISTINCT * FROM loaded) d",
	} {
		s.want(summary+from, want)
	}
	s.want("SELECT count(*) FROM loaded", "2000")
	s.query("COPY t TO 'DIR/local.parquet' (FORMAT parquet)")
	s.want("SELECT sum(k) FROM read_parquet(ARRAY['DIR/local.parquet', 'S3/db/one.parquet'])", "1001000")

	served := b.connect(b.url + "db")
	for _, table := range []string{"one", "days", "plain"} {
		served.want(summary+table, want)
	}
	if requests := served.want("SELECT sum(k) FROM one", "500500"); len(requests) != 2 {
		t.Errorf("a table whose footer is known takes the requests %v", requests)
	}
	if requests := served.want("SELECT sum(k) FROM days WHERE day = 0", "166833"); requests.objects() != 1 || len(requests.only("HEAD")) > 0 {
		t.Errorf("one partition takes the requests %v", requests)
	}
	s.query("COPY (SELECT 7 AS k) TO 'S3/db/one.parquet' (FORMAT parquet)")
	served.want("SELECT sum(k) FROM one", "7")
}

// hundred makes the table t of 100 objects, each with a range of k to itself, and reads their footers.
func hundred(t *testing.T) *session {
	s := newBucket(t).connect()
	s.query(`COPY (SELECT (i / 100 * 37 + 11) % 100 * 100 + i % 100 AS k, i / 100 AS part, i % 7 AS kind, md5(i::text) AS v
		FROM generate_series(0, 9999) i) TO 'S3/t/' (FORMAT parquet, PARTITION_BY (part));
		CREATE VIEW t AS SELECT * FROM read_parquet('S3/t/')`)
	if requests := s.want("SELECT count(*) FROM t", "10000"); len(requests.only("GET")) > 100 {
		t.Errorf("counting takes %d reads", len(requests.only("GET")))
	}
	return s
}

func TestOnlyNeededObjectsAreFetched(t *testing.T) {
	s := hundred(t)
	for _, c := range []struct {
		sql, want string
		objects   int
	}{
		{"SELECT k FROM t ORDER BY k DESC LIMIT 3", "9999; 9998; 9997", 1},
		{"SELECT k, length(v) FROM (SELECT * FROM t ORDER BY k LIMIT 2) top", "0 32; 1 32", 1},
		{"SELECT k FROM t WHERE k % 2 = 0 ORDER BY k DESC LIMIT 2", "9998; 9996", 1},
		{"SELECT k FROM t LIMIT 2", "1100; 1101", 1},
		{"SELECT sum(k) FROM t WHERE k BETWEEN 199 AND 200", "399", 2},
		{"SELECT count(v) FROM t JOIN (VALUES (5), (7777)) w(k) USING (k)", "2", 2},
		{"SELECT sum(k) FROM t", "49995000", 100},
	} {
		if requests := s.want(c.sql, c.want); requests.objects() != c.objects || len(requests.only("LIST")) > 2 || len(requests.only("HEAD")) > 0 {
			t.Errorf("%s read %d objects in %d requests, want %d", c.sql, requests.objects(), len(requests), c.objects)
		}
	}
}

func TestUnitsAreFetchedAhead(t *testing.T) {
	s := hundred(t)
	// No read is answered until far more are waiting than there are workers.
	var waiting atomic.Int32
	var stuck atomic.Bool
	enough := make(chan struct{})
	s.setFault(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Range") == "" || stuck.Load() {
			return false
		}
		if waiting.Add(1) == 32 {
			close(enough)
		}
		select {
		case <-enough:
		case <-time.After(20 * time.Second):
			stuck.Store(true)
		}
		return false
	})
	if s.want("SELECT sum(k) FROM t", "49995000"); stuck.Load() {
		t.Error("the reads came one after another")
	}
}

type wideRow struct {
	K     int64   `parquet:"k,plain"`
	Noise int64   `parquet:"noise,plain"`
	Kind  string  `parquet:"kind,dict"`
	Note  *string `parquet:"note,optional,plain"`
	Tags  []int32 `parquet:"tags,list"`
}

const wideRows = 400000

// wide writes a file of several row groups, with small pages and their indexes, to both places.
func (s *session) wide(groupRows int64) (size int64) {
	rows := make([]wideRow, wideRows)
	for i := range rows {
		rows[i] = wideRow{K: int64(i), Noise: int64(i) * 7919 % wideRows * 2, Kind: fmt.Sprint("kind", i*i%5003), Tags: []int32{int32(i % 3)}}
		if i%5 != 0 {
			rows[i].Note = new(fmt.Sprintf("note %020d", i))
		}
	}
	s.must(parquetgo.WriteFile(s.dir+"w.parquet", rows, parquetgo.MaxRowsPerRowGroup(groupRows), parquetgo.PageBufferSize(16<<10)))
	data, err := os.ReadFile(s.dir + "w.parquet")
	s.must(err)
	s.put("w.parquet", string(data))
	s.want("SELECT count(*) FROM read_parquet('S3/w.parquet')", fmt.Sprint(wideRows))
	return int64(len(data))
}

// asOnDisk checks a query over the table w against the local copy, and returns its requests.
func (s *session) asOnDisk(sql string) traffic {
	s.Helper()
	over := func(place string) string {
		return strings.ReplaceAll(sql, "FROM w", "FROM read_parquet('"+place+"w.parquet')")
	}
	return s.want(over("S3/"), s.query(over("DIR/")))
}

func TestOnlyNeededPagesAreFetched(t *testing.T) {
	s := newBucket(t).connect()
	size := s.wide(wideRows / 2)
	for _, c := range []struct {
		sql       string
		reads     int
		mostBytes int64
	}{
		{"SELECT sum(k), sum(noise) FROM w", 2, 17 * wideRows},
		{"SELECT max(note || kind), sum(k), sum(noise), sum(tags[1]) FROM w", 4, size},
		{"SELECT k, noise, kind, note FROM w WHERE k BETWEEN 123456 AND 123460", 8, size / 25},
		{"SELECT k, note, tags FROM w WHERE k IN (5, 100001, 199999, 200000, 399999)", 20, size / 6},
		{"SELECT count(note), max(kind) FROM w WHERE k > 150000 AND k < 250000 AND noise % 3 = 0", 16, size / 2},
	} {
		if requests := s.asOnDisk(c.sql); len(requests.only("GET")) > c.reads || requests.bytes() > c.mostBytes {
			t.Errorf("%s read %d of %d bytes: %v", c.sql, requests.bytes(), size, requests)
		}
	}
	s.asOnDisk("SELECT * FROM w ORDER BY noise DESC LIMIT 5")
	s.asOnDisk("SELECT * FROM w LIMIT 3 OFFSET 250000")
}

func TestOtherColumnsWaitWhileFewRowsPass(t *testing.T) {
	s := newBucket(t).connect()
	size := s.wide(wideRows / 400)
	if requests := s.asOnDisk("SELECT k, note, kind FROM w WHERE noise % 400000 = 77778"); requests.bytes() > size/2 {
		t.Errorf("read %d of %d bytes", requests.bytes(), size)
	}
}

func TestScansFitInLittleMemory(t *testing.T) {
	s := newBucket(t).connect()
	s.wide(wideRows)
	other := s.server.Budget.Open()
	s.must(other.Reserve(s.server.Budget.Limit() - s.server.Budget.Used() - 12<<20))
	for _, r := range s.asOnDisk("SELECT max(note || 'x'), sum(noise) FROM w") {
		if r.last-r.first > 2<<20 {
			t.Errorf("%d bytes were fetched at once", r.last-r.first)
		}
	}
	other.Close()
}

func TestFaultsGiveErrors(t *testing.T) {
	s := hundred(t)
	const scan = "SELECT sum(k) FROM t"
	s.wantFailure("SELECT * FROM read_parquet('S3/absent.parquet')", pgerror.UndefinedFile, "no object or folder")
	s.wantFailure("SELECT * FROM read_parquet('S3/absent/*.parquet')", pgerror.UndefinedFile, "no Parquet file matches")
	s.wantFailure("SELECT * FROM read_parquet('s3://other/x.parquet')", pgerror.InsufficientPrivilege, "permission denied for path")
	s.wantFailure("COPY (SELECT i % 2 AS p, 1 / (9000 - i) FROM generate_series(1, 9000) i) TO 'S3/out.parquet' (FORMAT parquet)", pgerror.DivisionByZero, "")
	s.wantFailure("SELECT * FROM read_parquet('S3/out.parquet')", pgerror.UndefinedFile, "no object or folder")

	s.setFault(refusing(http.StatusForbidden, "AccessDenied", "part%3D77/"))
	s.wantFailure(scan, pgerror.InsufficientPrivilege, "denies access (AccessDenied)")

	var once sync.Once
	s.setFault(func(_ http.ResponseWriter, r *http.Request) bool {
		if _, key, _ := strings.Cut(r.URL.Path[1:], "/"); strings.Contains(key, "part=77/") {
			once.Do(func() { s.put(key, strings.Repeat("other", 10000)) })
		}
		return false
	})
	s.wantFailure(scan, pgerror.DataCorrupted, "does not end as Parquet does") // The statement starts again, on the new object.

	var versions atomic.Int64
	s.setFault(func(_ http.ResponseWriter, r *http.Request) bool {
		if _, key, _ := strings.Cut(r.URL.Path[1:], "/"); strings.Contains(key, "part=77/") {
			s.put(key, strings.Repeat("other", 10000+int(versions.Add(1))))
		}
		return false
	})
	s.wantFailure(scan, pgerror.SerializationFailure, "was replaced or removed")

	s.setFault(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "part=55/") {
			panic(http.ErrAbortHandler)
		}
		return false
	})
	s.wantFailure(scan+" WHERE part < 60", pgerror.IOError, "does not answer")

	stalled := make(chan struct{})
	s.setFault(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Range") != "" {
			<-stalled
		}
		return false
	})
	s.query("SET statement_timeout = 300")
	s.wantFailure(scan+" WHERE part < 60", pgerror.QueryCanceled, "statement timeout")
	close(stalled)

	s.proxy.Close()
	s.query("RESET statement_timeout")
	s.wantFailure(scan, pgerror.IOError, "connection refused")
}

func TestMissingBucketsAndWrongKeys(t *testing.T) {
	b := newBucket(t)
	b.put("x.parquet", "x")
	_, err := anywhere().Stat(t.Context(), "s3://no-such-bucket/x.parquet")
	b.wantError(err, pgerror.UndefinedFile, `bucket "no-such-bucket" does not exist`)
	t.Setenv("AWS_ACCESS_KEY_ID", "WRONGKEYID012345")
	s := b.connect()
	for _, sql := range []string{"SELECT * FROM read_parquet('S3/x.parquet')", "SELECT * FROM read_csv('S3/')", "COPY (SELECT 1) TO 'S3/y.csv'"} {
		s.wantFailure(sql, pgerror.InsufficientPrivilege, "denies access")
	}
	b.wantKeys("x.parquet")
}
