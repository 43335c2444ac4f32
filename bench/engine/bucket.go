package engine

import (
	"encoding/xml"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// Bucket is a read-only S3 server on loopback, in which each subfolder of a folder is a bucket of up to 1,000 files.
type Bucket struct {
	root    *os.Root
	latency time.Duration
	server  *httptest.Server

	mu      sync.Mutex
	traffic Traffic
}

// Traffic counts all requests, and the ranges that were read.
type Traffic struct {
	Requests, Bytes int64
	Objects         map[string]bool
}

// ServeBuckets starts a server that waits before each answer.
func ServeBuckets(dir string, latency time.Duration) (*Bucket, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	b := &Bucket{root: root, latency: latency}
	b.TakeTraffic()
	b.server = httptest.NewServer(b)
	return b, nil
}

// Env is the whole environment of a program that is to use this store and no other.
func (b *Bucket) Env() []string {
	return []string{"AWS_ENDPOINT_URL=" + b.server.URL, "AWS_ACCESS_KEY_ID=bench", "AWS_SECRET_ACCESS_KEY=bench",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull}
}

// TakeTraffic returns what was asked since the last call.
func (b *Bucket) TakeTraffic() (t Traffic) {
	b.mu.Lock()
	defer b.mu.Unlock()
	t, b.traffic = b.traffic, Traffic{Objects: map[string]bool{}}
	return t
}

// Close stops the server.
func (b *Bucket) Close() {
	b.server.Close()
	_ = b.root.Close()
}

func (b *Bucket) count(r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.traffic.Requests++
	var first, last int64
	if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last); err == nil {
		b.traffic.Bytes, b.traffic.Objects[r.URL.Path] = b.traffic.Bytes+last+1-first, true
	}
}

func etag(info fs.FileInfo) string { return fmt.Sprintf(`"%x"`, info.ModTime().UnixNano()) }

func (b *Bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.count(r)
	time.Sleep(b.latency)
	file, err := b.root.Open(path.Clean(r.URL.Path[1:]))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = list(w, file, r.URL.Query().Get("prefix"))
	} else if err == nil {
		w.Header().Set("ETag", etag(info))
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(w, r, "", time.Time{}, file)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func list(w http.ResponseWriter, dir *os.File, prefix string) error {
	type object struct {
		Key, ETag string
		Size      int64
	}
	var page struct {
		XMLName     xml.Name `xml:"ListBucketResult"`
		IsTruncated bool
		Contents    []object
	}
	infos, err := dir.Readdir(-1)
	if err != nil {
		return err
	}
	for _, info := range infos {
		if strings.HasPrefix(info.Name(), prefix) {
			page.Contents = append(page.Contents, object{info.Name(), etag(info), info.Size()})
		}
	}
	slices.SortFunc(page.Contents, func(a, b object) int { return strings.Compare(a.Key, b.Key) })
	return xml.NewEncoder(w).Encode(page)
}
