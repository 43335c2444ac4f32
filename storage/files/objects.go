package files

import (
	"context"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
)

const scheme = "s3://"

// Object names an object, or the beginning of some objects' keys.
type Object struct{ Bucket, Key string }

func (o Object) String() string { return scheme + o.Bucket + "/" + o.Key }

// folder returns the prefix of the keys within o.
func (o Object) folder() Object { return Object{o.Bucket, Join(o.Key, "")} }

// NoBucket wraps the error of an ObjectStore for a bucket that does not exist.
type NoBucket struct{ Cause error }

func (e NoBucket) Error() string { return e.Cause.Error() }
func (e NoBucket) Unwrap() error { return e.Cause }

// ObjectStore is buckets of objects, where every call is a round trip. It is safe for concurrent use.
type ObjectStore interface {
	Head(ctx context.Context, o Object) (Info, error)
	// List visits the keys that begin with a prefix. Unless deep, those with
	// a further slash are cut after it, and each such folder is visited once.
	List(ctx context.Context, prefix Object, deep bool, visit func(key string, info Info) error) error
	// Read fills p from that version of the object, or fails.
	Read(ctx context.Context, o Object, version Version, p []byte, offset int64) error
	// Write is System's Create, and WriteFolder is FolderMaker's CreateFolder for a prefix without keys.
	Write(ctx context.Context, o Object, write func(io.Writer) error) error
	WriteFolder(ctx context.Context, prefix Object, fill func(Creator) error) error
}

// Mixed is the local file system and, under s3:// paths, an object store, as far as they were granted.
type Mixed struct {
	local  *Local
	store  ObjectStore
	grants []objectGrant
}

type objectGrant struct {
	Object
	write bool
}

// Mix returns local with a store beside it, all of which is granted if all of local is.
func Mix(local *Local, store ObjectStore) *Mixed { return &Mixed{local: local, store: store} }

// IsURL reports whether a path begins with a scheme.
func IsURL(path string) bool {
	before, _, found := strings.Cut(path, "://")
	return found && !strings.Contains(before, "/")
}

// Clean returns one spelling for a path, with or without a last slash.
func Clean(path string) string {
	if IsURL(path) {
		return strings.TrimSuffix(path, "/")
	}
	return filepath.Clean(path)
}

// parse repeats nothing of a path that may hold a password.
func parse(url string) (Object, error) {
	rest, ok := strings.CutPrefix(url, scheme)
	if !ok {
		return Object{}, pgerror.Unsupported("a URL that does not begin with %s", scheme)
	}
	bucket, key, _ := strings.Cut(rest, "/")
	const bucketLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
	if strings.Trim(bucket, ".") == "" || strings.Trim(bucket, bucketLetters) != "" {
		return Object{}, pgerror.New(pgerror.InvalidParameterValue, "invalid bucket name in an %s path", scheme).
			WithHint("Write s3://BUCKET/KEY. Credentials come from the server's AWS variables or profile.")
	}
	// Some stores and proxies resolve dots, which would lead out of a granted prefix.
	for name := range strings.FieldsFuncSeq(key, func(r rune) bool { return r == '/' || r == '\\' }) {
		if name == "." || name == ".." {
			return Object{}, pgerror.New(pgerror.InvalidParameterValue, "path %q must not contain %q", url, name)
		}
	}
	return Object{bucket, key}, nil
}

// Allow is Local's Allow. A prefix that is granted for writing need not have any key yet.
func (m *Mixed) Allow(ctx context.Context, path string, write bool) error {
	if !IsURL(path) {
		return m.local.Allow(path, write)
	}
	o, err := parse(path)
	if err != nil {
		return err
	}
	if m.grants = append(m.grants, objectGrant{o, write}); !write {
		_, err = m.Stat(ctx, path)
	}
	return err
}

// locate returns what a URL names, if that is granted. A prefix ends at a slash: a grant of logs does not cover logs-old.
func (m *Mixed) locate(url string, write bool) (Object, error) {
	o, err := parse(url)
	covers := func(g objectGrant) bool {
		within, same := strings.HasPrefix(o.Key, g.folder().Key), o.Key == g.Key
		return o.Bucket == g.Bucket && (within && g.write || !write && (within || same))
	}
	if err == nil && !m.local.all && !slices.ContainsFunc(m.grants, covers) {
		err = fail("open", url, errOutside)
	}
	return o, err
}

// Stat implements System. A folder exists while some key begins with it.
func (m *Mixed) Stat(ctx context.Context, url string) (Info, error) {
	if !IsURL(url) {
		return m.local.Stat(ctx, url)
	}
	o, err := m.locate(url, false)
	folder, folderErr := m.locate(Join(url, ""), false)
	if folderErr != nil {
		return Info{}, err
	}
	// A grant that ends in a slash covers the folder of that name, though not the object.
	if err != nil || o == folder {
		return m.statFolder(ctx, folder)
	}
	if info, ok := memoOf(ctx).info(o); ok {
		return info, nil
	}
	// The likelier of the two is tried first.
	if path.Ext(o.Key) == "" {
		info, err := m.statFolder(ctx, folder)
		if err == nil {
			return info, nil
		}
		if info, headErr := m.head(ctx, o); !Missing(headErr) {
			return info, headErr
		}
		return Info{}, err
	}
	if info, err := m.head(ctx, o); !Missing(err) {
		return info, err
	}
	return m.statFolder(ctx, folder)
}

func (m *Mixed) head(ctx context.Context, o Object) (Info, error) {
	if info, ok := memoOf(ctx).info(o); ok {
		return info, nil
	}
	info, err := m.store.Head(ctx, o)
	if err == nil {
		memoOf(ctx).noteInfo(o, info)
	}
	return info, err
}

// Open implements System. Every read of an object is of the version that was opened.
func (m *Mixed) Open(ctx context.Context, url string) (File, error) {
	if !IsURL(url) {
		return m.local.Open(ctx, url)
	}
	o, err := m.locateObject(url, false)
	if err != nil {
		return nil, err
	}
	info, err := m.head(ctx, o)
	if err != nil {
		return nil, err
	}
	return &objectFile{m.store, o, info}, nil
}

func (m *Mixed) locateObject(url string, write bool) (Object, error) {
	o, err := m.locate(url, write)
	if err == nil && o == o.folder() {
		err = pgerror.New(pgerror.WrongObjectType, "%q is a folder", url)
	}
	return o, err
}

// Reopen is Open for a file that had some Info, which may be zero. A local file is opened as it is now.
// An object is opened as it was, without a request: its reads fail if it has changed.
func Reopen(ctx context.Context, system System, path string, info Info) (File, error) {
	m, ok := system.(*Mixed)
	if !ok || !info.Remote() {
		return system.Open(ctx, path)
	}
	o, err := m.locateObject(path, false)
	if err != nil {
		return nil, err
	}
	return &objectFile{m.store, o, info}, nil
}

type objectFile struct {
	store  ObjectStore
	object Object
	info   Info
}

func (f *objectFile) Info() Info { return f.info }
func (f *objectFile) Close()     {}

func (f *objectFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	switch {
	case len(p) == 0:
		return ctx.Err()
	case offset < 0 || int64(len(p)) > f.info.Size-offset:
		return io.ErrUnexpectedEOF
	}
	return f.store.Read(ctx, f.object, f.info.Version, p, offset)
}

// Create implements System.
func (m *Mixed) Create(ctx context.Context, url string, write func(io.Writer) error) error {
	if !IsURL(url) {
		return m.local.Create(ctx, url, write)
	}
	o, err := m.locateObject(url, true)
	if err != nil {
		return err
	}
	return m.store.Write(ctx, o, write)
}

// CreateFolder implements FolderMaker.
func (m *Mixed) CreateFolder(ctx context.Context, url string, fill func(Creator) error) error {
	if !IsURL(url) {
		return m.local.CreateFolder(ctx, url, fill)
	}
	folder, err := m.locate(Join(url, ""), true)
	if err != nil {
		return err
	}
	// Only objects count: some stores keep listing a folder after its last object is gone.
	if err := m.walk(ctx, url, func(string, Entry) error { return notEmpty(url) }); err != nil {
		return err
	}
	return m.store.WriteFolder(ctx, folder, fill)
}
