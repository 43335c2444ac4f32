package csv

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/files"
)

const (
	// A text of under maxSpoolInMemory stays in memory, until those of one dataset take maxSpoolsInMemory.
	maxSpoolInMemory, maxSpoolsInMemory = 256 << 10, 16 << 20
	// A temporary file takes more texts until it has sharedFileBytes.
	sharedFileBytes      = 32 << 20
	diskBytesForEachByte = 256
)

// spool is a files.File of decoded text, which can be read in parallel as its source cannot.
type spool struct {
	text io.ReaderAt
	size int64
}

// spooler keeps the decoded texts of one dataset. They share temporary files, so that thousands of them need few descriptors.
// Those files have no names, and the collector closes each once no survey or statement refers to it.
type spooler struct {
	mu       sync.Mutex
	inMemory int
	// roomy holds the files that nobody is writing and that can take more.
	roomy []*os.File
}

func (s *spooler) keep(r io.Reader) (*spool, error) {
	head, err := io.ReadAll(io.LimitReader(r, maxSpoolInMemory))
	if err != nil || len(head) < maxSpoolInMemory && s.admit(len(head)) {
		return &spool{bytes.NewReader(head), int64(len(head))}, err
	}
	kept, err := s.write(io.MultiReader(bytes.NewReader(head), r))
	if onDisk := new(os.PathError); errors.As(err, &onDisk) {
		err = pgerror.New(pgerror.IOError, "%v", err)
	}
	return kept, err
}

func (s *spooler) admit(size int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inMemory += size
	return s.inMemory <= maxSpoolsInMemory
}

func (s *spooler) write(r io.Reader) (*spool, error) {
	temporary, err := s.take()
	if err != nil {
		return nil, err
	}
	start, err := temporary.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	size, err := io.Copy(temporary, r)
	if err != nil {
		// The room is given back at once, but earlier texts may still be read.
		_ = temporary.Truncate(start) // The first failure is the one to report.
		return nil, err
	}
	if start+size < sharedFileBytes {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.roomy = append(s.roomy, temporary)
	}
	return &spool{io.NewSectionReader(temporary, start, size), size}, nil
}

func (s *spooler) take() (temporary *os.File, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.roomy) - 1; last >= 0 {
		temporary, s.roomy = s.roomy[last], s.roomy[:last]
		return temporary, nil
	}
	if temporary, err = os.CreateTemp("", "winnow-csv-"); err != nil {
		return nil, err
	}
	return temporary, os.Remove(temporary.Name())
}

func (s *spool) Info() files.Info { return files.Info{Size: s.size} }
func (s *spool) Close()           {}

func (s *spool) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if n, err := s.text.ReadAt(p, offset); n < len(p) {
		return err
	}
	return ctx.Err()
}

// weight is what the spool counts for in the cache, which so bounds disk space and open files too.
func (s *spool) weight() int64 {
	if s == nil {
		return 0
	}
	return max(min(s.size, maxSpoolInMemory), s.size/diskBytesForEachByte)
}
