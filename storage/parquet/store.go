// Package parquet presents Parquet files as a storage.Source, and writes them.
//
// Paths and globs become a dataset (dataset.go) of files, whose footers are checked
// and cached (store.go) and whose fields get SQL types (schema.go, leaf.go). A reader
// (reader.go) has a cursor for each column (column.go, nested.go), which walks a
// chunk's pages (pages.go) and decodes just the rows that are asked for (values.go).
// An object's pages are fetched in few requests before they are needed (remote.go).
// Nothing in a file is trusted before it is checked, and no decoded data is kept
// but the planner's small sample (statistics.go).
package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/parquet/metadata"
)

const (
	footerCacheBytes = 64 << 20
	sampleCacheBytes = 16 << 20
	misfitCacheBytes = 1 << 20

	maxFooterBytes = 512 << 20
	// tailBytes is read in the hope that it holds the whole footer.
	tailBytes = 32 << 10

	magic          = "PAR1"
	encryptedMagic = "PARE"
)

// Store opens the Parquet files of one file system. It is safe for concurrent use.
type Store struct {
	system  files.System
	footers *cache[string, *file]
	samples *cache[sampleKey, *columnSample]
	// misfits holds, by the patterns of a dataset, files that have shown columns or types which the rest lack.
	misfits   *cache[string, misfitPaths]
	misfitsMu sync.Mutex
	serial    atomic.Uint64
}

// NewStore returns a store with empty caches.
func NewStore(system files.System) *Store {
	return &Store{
		system:  system,
		footers: newCache[string, *file](footerCacheBytes),
		samples: newCache[sampleKey, *columnSample](sampleCacheBytes),
		misfits: newCache[string, misfitPaths](misfitCacheBytes),
	}
}

// file is the checked footer of one version of a file.
type file struct {
	path string
	info files.Info
	// serial tells this version from every other file and version.
	serial uint64
	// dataEnd is where the footer begins.
	dataEnd int64
	footer  *metadata.Footer
	columns []*node
	leaves  []*leaf
}

// load returns the file as it is now, or an object as it was listed, reading its footer only if it has changed.
func (s *Store) load(ctx context.Context, path string, listed files.Info) (*file, error) {
	known, cached := s.footers.get(path)
	if cached && !known.info.Remote() {
		if info, err := s.system.Stat(ctx, path); err == nil && info == known.info {
			return known, nil
		}
	}
	in, err := files.Reopen(ctx, s.system, path, listed)
	if err != nil {
		return nil, files.Vanished(err)
	}
	defer in.Close()
	if cached && known.info == in.Info() {
		return known, nil
	}
	f := &file{path: path, info: in.Info(), serial: s.serial.Add(1)}
	if err := f.readFooter(ctx, in); err != nil {
		return nil, locate(err, fmt.Sprintf("Parquet file %q", path))
	}
	s.footers.put(path, f, f.size())
	return f, nil
}

func (f *file) readFooter(ctx context.Context, in files.File) error {
	size := f.info.Size
	if size < 12 {
		return errors.New("it is too short to be Parquet")
	}
	tail := make([]byte, min(size, tailBytes))
	if err := in.ReadAt(ctx, tail, size-int64(len(tail))); err != nil {
		return err
	}
	tail, trailer := tail[:len(tail)-8], tail[len(tail)-8:]
	switch string(trailer[4:]) {
	case magic:
	case encryptedMagic:
		return pgerror.Unsupported("encryption")
	default:
		return errors.New("it does not end as Parquet does, so it is cut short or of another format")
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	if f.dataEnd = size - 8 - length; f.dataEnd < int64(len(magic)) {
		return errors.New("its footer is longer than the file")
	}
	if length > maxFooterBytes {
		return pgerror.New(pgerror.ProgramLimitExceeded, "its footer exceeds %d MB", maxFooterBytes>>20)
	}
	memory.Require(int(length))
	data := make([]byte, length)
	rest := max(len(data)-len(tail), 0)
	copy(data[rest:], tail[len(tail)-(len(data)-rest):])
	err := in.ReadAt(ctx, data[:rest], f.dataEnd)
	if err == nil {
		f.footer, err = metadata.DecodeFooter(data)
	}
	if err == nil {
		f.columns, f.leaves, err = buildSchema(f.footer.Schema)
	}
	if err != nil {
		return err
	}
	return f.checkGroups()
}

func (f *file) checkGroups() error {
	for i, g := range f.footer.RowGroups {
		if len(g.Chunks) != len(f.leaves) {
			return fmt.Errorf("row group %d has %d columns and the schema %d", i, len(g.Chunks), len(f.leaves))
		}
		// Counts are checked now because count(*) reads no page that would expose them.
		for j, c := range g.Chunks {
			if !c.Encrypted && g.Rows > 0 && (c.Values < g.Rows || c.Values > g.Rows && f.leaves[j].maxRep == 0) {
				return fmt.Errorf("row group %d has %d rows, and its column %q %d values", i, g.Rows, f.leaves[j].name, c.Values)
			}
		}
	}
	return nil
}

// size estimates the memory that f holds once all its zones are worked out.
func (f *file) size() int64 {
	const perChunk, perLeaf = int(unsafe.Sizeof(metadata.Chunk{})) + 128, 512
	return f.info.Size - f.dataEnd + int64(len(f.path)+len(f.leaves)*(perLeaf+perChunk*len(f.footer.RowGroups)))
}

// locate says where an error arose. One that has no SQLSTATE comes from a check of the file's contents.
func locate(err error, where string) error {
	var known *pgerror.Error
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.As(err, &known):
		located := *known
		located.Message = fmt.Sprintf("cannot read %s: %s", where, known.Message)
		return &located
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the file ends early")
	}
	return pgerror.New(pgerror.DataCorrupted, "cannot read %s: %v", where, err)
}
