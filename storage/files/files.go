// Package files is the little that file formats need of a file system: listings,
// globs and cancellable range reads, kept inside the paths that SQL may use.
// Its errors carry a SQLSTATE. Read files.go first, then local.go. objects.go
// and listing.go give an object store the same face.
package files

import (
	"context"
	"io"
	"strings"
)

// System finds and opens files. Paths are separated by slashes. It is safe for concurrent use.
type System interface {
	Stat(ctx context.Context, path string) (Info, error)
	// List returns what a folder holds, ordered by name.
	List(ctx context.Context, dir string) ([]Entry, error)
	Open(ctx context.Context, path string) (File, error)
	// Create writes a file with write, and puts it in place only if all went well.
	Create(ctx context.Context, path string, write func(io.Writer) error) error
}

// Info describes a file or a folder. Two Infos of a file are equal while its contents stay the same.
type Info struct {
	Dir  bool
	Size int64
	// Version changes when the file is written or replaced.
	Version Version
}

// Version is a time of change in nanoseconds, and whatever else tells a file from its successor.
type Version struct {
	Time int64
	Tag  uint64
	// ETag is the whole of an object's version.
	ETag string
}

// Remote reports whether the file is an object, so that each read is a round trip.
func (i Info) Remote() bool { return i.Version.ETag != "" }

// Entry is a name in a folder. A link counts as what it leads to, or as a file if it cannot be followed.
type Entry struct {
	Name string
	Dir  bool
}

// Hidden reports whether e is bookkeeping, such as _SUCCESS or a checksum, that no wildcard
// finds. A partition folder is data whatever its key begins with.
func (e Entry) Hidden() bool {
	if strings.HasPrefix(e.Name, "_") {
		return !e.Dir || !strings.Contains(e.Name, "=")
	}
	return strings.HasPrefix(e.Name, ".")
}

// File is an open file. It is safe for concurrent use.
type File interface {
	Info() Info
	// ReadAt fills p. If the file ends first, the error is io.ErrUnexpectedEOF.
	ReadAt(ctx context.Context, p []byte, offset int64) error
	Close()
}

// Join appends a name to a folder, keeping the folder as it was written.
func Join(dir, name string) string {
	if dir == "" || strings.HasSuffix(dir, "/") {
		return dir + name
	}
	return dir + "/" + name
}
