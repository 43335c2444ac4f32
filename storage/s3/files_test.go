package s3_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/s3"
)

func anywhere() *files.Mixed { return files.Mix(files.Anywhere(), s3.New(s3.Options{})) }

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func readAll(ctx context.Context, system files.System, path string) ([]byte, error) {
	in, err := system.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return io.ReadAll(files.Whole(ctx, in))
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestGlobsMatchAsOnDisk(t *testing.T) {
	b, system, dir := newBucket(t), anywhere(), t.TempDir()+"/"
	for _, key := range []string{"a.x", "b.y", "d/1.x", "d/_SUCCESS", "d/e/2.x", "d/_tmp/3.x", "d2/k=a b+c%2F/4.x", "d2/_k=1/5.x", "é/.6.x"} {
		b.put(key, key)
		b.must(errors.Join(os.MkdirAll(filepath.Dir(dir+key), 0o700), os.WriteFile(dir+key, []byte(key), 0o600)))
	}
	matches := func(root, pattern string) (found []string) {
		b.must(files.Glob(t.Context(), system, root+pattern, func(path string, e files.Entry) error {
			found = append(found, fmt.Sprint(strings.TrimPrefix(path, root), e))
			if e.Dir {
				return files.Walk(t.Context(), system, path, func(path string, _ files.Entry) error {
					data, err := readAll(t.Context(), system, path)
					found = append(found, string(data))
					return err
				})
			}
			return nil
		}))
		return slices.Sorted(slices.Values(found))
	}
	for _, pattern := range []string{"*", "*.x", "**", "**/*.x", "d*/*", "d/**/?.x", "*/*/*", "d/_*", "d2/k=*/*", "*/.*"} {
		if got, want := matches(b.url, pattern), matches(dir, pattern); !slices.Equal(got, want) || len(want) == 0 {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}

func TestListingsArePaged(t *testing.T) {
	b, system := newBucket(t), anywhere()
	const n = 1010
	var puts errgroup.Group
	puts.SetLimit(8)
	for i := range n {
		puts.Go(func() error { b.put(fmt.Sprintf("d/%04d", i), "x"); return nil })
	}
	b.must(puts.Wait())
	requests := b.during(func() {
		entries, err := system.List(t.Context(), b.url+"d")
		if err != nil || len(entries) != n {
			t.Errorf("%d entries, error %v", len(entries), err)
		}
	})
	if len(requests) != 2 {
		t.Errorf("the requests are %v", requests)
	}
	b.setFault(func(w http.ResponseWriter, _ *http.Request) bool {
		_, _ = io.WriteString(w, "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>")
		return true
	})
	_, err := system.List(t.Context(), b.url+"d")
	b.wantError(err, pgerror.IOError, "breaks off")
}

func TestGrantsCoverPrefixes(t *testing.T) {
	b, ctx := newBucket(t), t.Context()
	for _, key := range []string{"logs/a", "logs-old/a", "one.x", "one.xy"} {
		b.put(key, "x")
	}
	system := files.Mix(new(files.Local), s3.New(s3.Options{}))
	b.must(errors.Join(system.Allow(ctx, b.url+"logs", false), system.Allow(ctx, b.url+"one.x", false), system.Allow(ctx, b.url+"out/", true)))
	b.wantError(system.Allow(ctx, b.url+"absent", false), pgerror.UndefinedFile, "no object or folder")
	b.must(system.Create(ctx, b.url+"out/a", writing([]byte("x"))))
	for _, key := range []string{"logs", "logs/", "logs/a", "one.x", "out", "out/a"} {
		_, err := system.Stat(ctx, b.url+key)
		b.must(err)
	}
	requests := b.during(func() {
		for path, code := range map[string]pgerror.Code{
			b.url:                         pgerror.InsufficientPrivilege,
			b.url + "logs-old/a":          pgerror.InsufficientPrivilege,
			b.url + "one.xy":              pgerror.InsufficientPrivilege,
			"s3://other/logs/a":           pgerror.InsufficientPrivilege,
			b.url + "out/../logs-old/a":   pgerror.InvalidParameterValue,
			"s3://id:" + secret + "@b/a":  pgerror.InvalidParameterValue,
			"s3:///a":                     pgerror.InvalidParameterValue,
			"gs://id:" + secret + "@b/ab": pgerror.FeatureNotSupported,
		} {
			_, err := system.Stat(ctx, path)
			b.wantError(err, code, "")
			_, err = system.Open(ctx, path)
			b.wantError(err, code, "")
			b.wantError(system.Create(ctx, path, writing(nil)), code, "")
			b.wantError(files.Glob(ctx, system, files.Join(path, "*/*"), nil), code, "")
		}
		b.wantError(system.Create(ctx, b.url+"logs/b", writing(nil)), pgerror.InsufficientPrivilege, "permission denied")
		b.wantError(files.Glob(ctx, system, b.url+"logs*/a", nil), pgerror.InsufficientPrivilege, "permission denied")
	})
	if len(requests) > 0 {
		t.Errorf("refused paths were asked for: %v", requests)
	}
}

func TestObjectsOfEverySizeComeBack(t *testing.T) {
	b, system := newBucket(t), anywhere()
	for _, size := range []int{0, 1, 8 << 20, 16<<20 + 1} {
		data := noise(size)
		b.must(system.Create(t.Context(), b.url+"x", writing(data)))
		if got, err := readAll(t.Context(), system, b.url+"x"); err != nil || !bytes.Equal(got, data) {
			t.Errorf("wrote %d bytes and read %d, error %v", size, len(got), err)
		}
	}
	b.wantKeys("x")
}

// refusing fails the requests whose method and URL contain all the words.
func refusing(status int, code string, words ...string) fault {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(r.Method+r.URL.String(), word) }) {
			return false
		}
		_, _ = io.Copy(io.Discard, r.Body)
		refuse(w, r, status, code)
		return true
	}
}

func TestFailedUploadsLeaveNothing(t *testing.T) {
	b, system, ctx, large := newBucket(t), anywhere(), t.Context(), noise(9<<20)
	b.put("x", "old")
	broken := pgerror.New(pgerror.DivisionByZero, "division by zero")
	b.wantError(system.Create(ctx, b.url+"x", func(w io.Writer) error { return errors.Join(writing(large)(w), broken) }), broken.Code, "")

	cancelled, cancel := context.WithCancel(ctx)
	err := system.Create(cancelled, b.url+"x", func(w io.Writer) error {
		defer cancel()
		return writing(large)(w)
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled upload gave %v", err)
	}

	b.setFault(refusing(http.StatusInternalServerError, "InternalError", "partNumber=2"))
	b.wantError(system.Create(ctx, b.url+"x", writing(large)), pgerror.IOError, "500 (InternalError)")

	fill := func(out files.Creator) error {
		return errors.Join(out.Create(ctx, "k=1/a", writing([]byte("a"))), out.Create(ctx, "k=2/last", writing([]byte("b"))))
	}
	for _, step := range []string{"PUT", "POST"} {
		b.setFault(refusing(http.StatusForbidden, "AccessDenied", step, "last", "uploadId"))
		b.wantError(system.CreateFolder(ctx, b.url+"d", fill), pgerror.InsufficientPrivilege, "AccessDenied")
	}
	b.setFault(nil)
	b.wantKeys("x")
	if got, err := readAll(ctx, system, b.url+"x"); string(got) != "old" {
		t.Errorf("the old object has %d bytes, error %v", len(got), err)
	}
	b.must(system.CreateFolder(ctx, b.url+"d", fill))
	b.wantError(system.CreateFolder(ctx, b.url+"d/", fill), pgerror.DuplicateFile, "not empty")
	b.wantKeys("d/k=1/a", "d/k=2/last", "x")
}

// cutShort answers with half of the body.
func (b *bucket) cutShort(w http.ResponseWriter, r *http.Request) {
	whole := httptest.NewRecorder()
	b.forward.ServeHTTP(whole, r)
	for name, values := range whole.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
}

func TestPassingFaultsAreRetried(t *testing.T) {
	b, data := newBucket(t), noise(100000)
	b.put("x", string(data))
	var n atomic.Int32
	b.setFault(func(w http.ResponseWriter, r *http.Request) bool {
		switch n.Add(1) {
		case 1, 3:
			refuse(w, r, http.StatusServiceUnavailable, "SlowDown")
		case 4:
			b.cutShort(w, r)
		case 5:
			panic(http.ErrAbortHandler)
		default:
			return false
		}
		return true
	})
	requests := b.during(func() {
		if got, err := readAll(t.Context(), anywhere(), b.url+"x"); err != nil || !bytes.Equal(got, data) {
			t.Errorf("read %d bytes, error %v", len(got), err)
		}
	})
	if len(requests) != 6 || requests[5].first != 50000 {
		t.Errorf("the requests are %v", requests)
	}
}

func TestAnswersAreChecked(t *testing.T) {
	b := newBucket(t)
	b.put("x", "0123456789")
	in, err := anywhere().Open(t.Context(), b.url+"x")
	b.must(err)
	for etag, part := range map[string]string{in.Info().Version.ETag: "does not serve the range", "other": "was replaced"} {
		b.setFault(func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("ETag", `"`+etag+`"`)
			_, _ = io.WriteString(w, "0123456789")
			return true
		})
		if err := in.ReadAt(t.Context(), make([]byte, 2), 4); err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q", err, part)
		}
	}
}

func TestProfilesAndRegions(t *testing.T) {
	b, config := newBucket(t), filepath.Join(t.TempDir(), "config")
	b.put("x", "x")
	b.must(os.WriteFile(config, fmt.Appendf(nil, `[profile good]
region = eu-west-1
endpoint_url = %s
aws_access_key_id = %s
aws_secret_access_key = %s
[profile garbled]
endpoint_url = %[1]s
credential_process = echo %[3]s
`, b.proxy.URL, keyID, secret), 0o600))
	t.Setenv("AWS_CONFIG_FILE", config)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	t.Setenv("AWS_PROFILE", "good")
	var redirected atomic.Int32
	b.setFault(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") {
			return false
		}
		redirected.Add(1)
		w.Header().Set("X-Amz-Bucket-Region", "us-east-1")
		refuse(w, r, http.StatusMovedPermanently, "PermanentRedirect")
		return true
	})
	if got, err := readAll(t.Context(), anywhere(), b.url+"x"); string(got) != "x" || redirected.Load() != 1 {
		t.Errorf("read %q after %d redirections, error %v", got, redirected.Load(), err)
	}
	for profile, part := range map[string]string{"garbled": "could not get credentials", "absent": `profile "absent" does not exist`} {
		t.Setenv("AWS_PROFILE", profile)
		_, err := anywhere().Open(t.Context(), b.url+"x")
		b.wantError(err, pgerror.InvalidAuthorizationSpecification, part)
	}
}
