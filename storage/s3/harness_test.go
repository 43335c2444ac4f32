package s3_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/server/servertest"
	"github.com/winnowdb/winnow/sql/pgerror"
)

const keyID, secret = "TESTKEYID0123456789", "test-secret-0123456789"

// backend is the store that all tests share: the fake, or seaweedfs if WEED names its program.
var backend *url.URL

func TestMain(m *testing.M) {
	// Nothing of the user's may send a request elsewhere.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	address, stop, err := startBackend()
	if err == nil {
		backend, err = url.Parse(address)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer stop()
	m.Run()
}

func startBackend() (address string, stop func(), err error) {
	if program := os.Getenv("WEED"); program != "" {
		return startSeaweed(program)
	}
	server := httptest.NewServer(newFake())
	return server.URL, server.Close, nil
}

func clientOf(endpoint string) *sdk.Client {
	return sdk.New(sdk.Options{
		BaseEndpoint: &endpoint, UsePathStyle: true, Region: "us-east-1",
		Credentials: credentials.NewStaticCredentialsProvider(keyID, secret, ""),
	})
}

// A fault may answer a request in place of the store, or alter it. It reports whether it has answered.
type fault func(w http.ResponseWriter, r *http.Request) bool

// bucket is a new bucket behind a proxy, which the AWS variables name, that records requests and can fail them.
type bucket struct {
	*testing.T
	name, url string
	direct    *sdk.Client
	proxy     *httptest.Server
	forward   http.Handler

	mu       sync.Mutex
	requests []request
	fault    fault
}

type request struct {
	method, key string
	// first and last are the range that was asked for.
	first, last int64
}

func newBucket(t *testing.T) *bucket {
	b := &bucket{T: t, name: "b" + strings.ToLower(rand.Text()), direct: clientOf(backend.String())}
	b.url = "s3://" + b.name + "/"
	_, err := b.direct.CreateBucket(t.Context(), &sdk.CreateBucketInput{Bucket: &b.name})
	b.must(err)
	forward := httputil.NewSingleHostReverseProxy(backend)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	b.forward, b.proxy = forward, httptest.NewServer(b)
	t.Cleanup(b.proxy.Close)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": b.proxy.URL, "AWS_ACCESS_KEY_ID": keyID, "AWS_SECRET_ACCESS_KEY": secret, "AWS_MAX_ATTEMPTS": "3",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	return b
}

func (b *bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	seen := request{method: r.Method}
	if _, seen.key, _ = strings.Cut(r.URL.Path[1:], "/"); seen.key == "" {
		seen.method = "LIST"
	}
	_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &seen.first, &seen.last)
	b.mu.Lock()
	fault := b.fault
	b.requests = append(b.requests, seen)
	b.mu.Unlock()
	if fault == nil || !fault(w, r) {
		b.forward.ServeHTTP(w, r)
	}
}

func (b *bucket) setFault(f fault) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fault = f
}

// traffic is some requests.
type traffic []request

// during returns the requests that work makes.
func (b *bucket) during(work func()) traffic {
	b.mu.Lock()
	before := len(b.requests)
	b.mu.Unlock()
	work()
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.requests[before:])
}

func (t traffic) only(method string) traffic {
	return slices.DeleteFunc(slices.Clone(t), func(r request) bool { return r.method != method })
}

func (t traffic) bytes() (n int64) {
	for _, r := range t.only("GET") {
		n += r.last + 1 - r.first
	}
	return n
}

// objects returns how many objects were read from.
func (t traffic) objects() int {
	keys := map[string]bool{}
	for _, r := range t.only("GET") {
		keys[r.key] = true
	}
	return len(keys)
}

func (b *bucket) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bucket) put(key, data string) {
	_, err := b.direct.PutObject(context.Background(), &sdk.PutObjectInput{Bucket: &b.name, Key: &key, Body: strings.NewReader(data)})
	if err != nil {
		b.Error(err)
	}
}

// wantKeys checks all that the bucket holds, and that no upload is left open.
func (b *bucket) wantKeys(want ...string) {
	b.Helper()
	objects, err := b.direct.ListObjectsV2(b.Context(), &sdk.ListObjectsV2Input{Bucket: &b.name})
	b.must(err)
	uploads, err := b.direct.ListMultipartUploads(b.Context(), &sdk.ListMultipartUploadsInput{Bucket: &b.name})
	b.must(err)
	var keys []string
	for _, o := range objects.Contents {
		keys = append(keys, *o.Key)
	}
	if slices.Sort(keys); !slices.Equal(keys, want) || len(uploads.Uploads) > 0 {
		b.Errorf("the bucket holds %q and %d open uploads, want %q", keys, len(uploads.Uploads), want)
	}
}

// wantError checks an error's SQLSTATE and part of its message, and that it gives no credentials away.
func (b *bucket) wantError(err error, code pgerror.Code, part string) {
	b.Helper()
	if err == nil {
		b.Errorf("no error, want %s %q", code, part)
		return
	}
	got := pgerror.From(err)
	if sent := new(pgconn.PgError); errors.As(err, &sent) {
		got = &pgerror.Error{Code: pgerror.Code(sent.Code), Message: sent.Message, Detail: sent.Detail, Hint: sent.Hint}
	}
	if got.Code != code || !strings.Contains(got.Message, part) {
		b.Errorf("got %s %q, want %s %q", got.Code, got.Message, code, part)
	}
	for _, hidden := range []string{os.Getenv("AWS_ACCESS_KEY_ID"), keyID, secret, "Signature="} {
		if all := got.Message + got.Detail + got.Hint; hidden != "" && strings.Contains(all, hidden) {
			b.Errorf("%q reveals %q", all, hidden)
		}
	}
}

// session is a connection to a server that may use the bucket and a local folder, which SQL spells S3/ and DIR/.
type session struct {
	*bucket
	server *servertest.Server
	conn   *pgconn.PgConn
	dir    string
}

func (b *bucket) connect(paths ...string) *session {
	s := &session{bucket: b, dir: b.TempDir() + "/"}
	var err error
	s.server, err = servertest.Start(servertest.Options{Paths: paths, AllowPaths: []string{b.url, s.dir}})
	b.must(err)
	b.Cleanup(s.server.Stop)
	s.conn, err = pgconn.Connect(b.Context(), s.server.URL())
	b.must(err)
	b.Cleanup(func() { _ = s.conn.Close(context.Background()) })
	s.query("SET winnow.threads = 2")
	return s
}

func (s *session) try(sql string) (string, error) {
	results, err := s.conn.Exec(s.Context(), strings.NewReplacer("S3/", s.url, "DIR/", s.dir).Replace(sql)).ReadAll()
	var rows []string
	for _, result := range results {
		for _, row := range result.Rows {
			rows = append(rows, strings.Trim(fmt.Sprintf("%s", row), "[]"))
		}
	}
	return strings.Join(rows, "; "), err
}

func (s *session) query(sql string) string {
	s.Helper()
	rows, err := s.try(sql)
	if err != nil {
		s.Fatalf("%s: %v", sql, err)
	}
	return rows
}

// want checks a query's rows, and returns its requests.
func (s *session) want(sql, want string) traffic {
	s.Helper()
	return s.during(func() {
		s.Helper()
		if got := s.query(sql); got != want {
			s.Errorf("%s\n got %.300s\nwant %.300s", sql, got, want)
		}
	})
}

func (s *session) wantFailure(sql string, code pgerror.Code, part string) {
	s.Helper()
	_, err := s.try(sql)
	s.wantError(err, code, part)
}
