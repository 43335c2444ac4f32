package kv

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash"
	"io"
	"log/slog"

	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble/v2"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// A backup travels as
//
//	backupMagic | format version | (key size, value size, key, value)... | 0 | XXH64 of all before
//
// with numbers of 4 bytes, and the keys in order.
//
// It is read from a snapshot. Pebble's Checkpoint copies the log some time after it has listed
// the files, and so can hold a commit without the segment that was ingested for it meanwhile.
// A snapshot also needs no room on a full disk, and checks the checksum of all that it copies.
const backupMagic = "winnow backup\n"

const (
	backupBuffer = 256 << 10
	// restoredFileBytes is the size at which the files of a restored store are cut.
	restoredFileBytes = 32 << 20
)

// Image is all keys as they were at one moment. It keeps their files until it is closed.
type Image struct{ it *pebble.Iterator }

// NewImage returns an image, which must be closed.
func (s *Store) NewImage() (*Image, error) {
	// An iterator alone may also miss a file that is ingested as it opens. Once open, it holds on to what it needs.
	snapshot := s.db.NewSnapshot()
	defer func() { _ = snapshot.Close() }() // It never fails.
	it, err := snapshot.NewIter(nil)
	return &Image{it}, translate(err)
}

// Close releases the image.
func (m *Image) Close() { _ = m.it.Close() } // Backup has reported its error.

// Backup writes the image for Restore.
func (m *Image) Backup(w io.Writer) error {
	sum := xxhash.New()
	out := bufio.NewWriterSize(io.MultiWriter(w, sum), backupBuffer)
	if err := writePairs(out, m.it); err != nil {
		return err
	}
	_, err := w.Write(sum.Sum(nil))
	return err
}

// writePairs relies on out to repeat its first error.
func writePairs(out *bufio.Writer, it *pebble.Iterator) error {
	number := func(n int) { _, _ = out.Write(binary.BigEndian.AppendUint32(out.AvailableBuffer(), uint32(n))) }
	_, _ = out.WriteString(backupMagic)
	number(FormatVersion)
	for ok := it.First(); ok; ok = it.Next() {
		value, err := it.ValueAndErr()
		if err != nil {
			return translate(err)
		}
		number(len(it.Key()))
		number(len(value))
		_, _ = out.Write(it.Key())
		if _, err := out.Write(value); err != nil {
			return err
		}
	}
	if err := it.Error(); err != nil {
		return translate(err)
	}
	number(0)
	return out.Flush()
}

// Restore makes a data directory of what Backup wrote, in dir, which is missing or empty.
// That does not open until it is complete, and a failure leaves it empty. boundaries is as for Open.
func Restore(dir string, boundaries []byte, backup io.Reader) error {
	in := &backupReader{r: bufio.NewReaderSize(backup, backupBuffer), sum: xxhash.New()}
	if err := in.header(); err != nil {
		return err
	}
	const cacheBytes = 16 << 20
	s, err := Open(nil, dir, boundaries, cacheBytes, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	// Only under the directory's lock is it certain that nothing will be overwritten.
	if err := s.checkEmpty(); err != nil {
		return errors.Join(err, s.Close())
	}
	if err = translate(s.fs.Remove(s.fs.PathJoin(dir, formatFile))); err == nil {
		err = s.loadAll(in)
	}
	if err = errors.Join(err, s.Close()); err == nil {
		err = translate(s.writeFormat(dir))
	}
	if err != nil {
		for _, name := range []string{formatFile, formatFile + ".new", stagingDir, pebbleDir} {
			err = errors.Join(err, s.fs.RemoveAll(s.fs.PathJoin(dir, name)))
		}
	}
	return err
}

func (s *Store) checkEmpty() error {
	it, err := s.db.NewIter(nil)
	if err != nil {
		return translate(err)
	}
	found := it.First()
	if err := it.Close(); err != nil || !found {
		return translate(err)
	}
	return pgerror.New(pgerror.DuplicateFile, "data directory %q is not empty", s.dir)
}

// loadAll loads a run of keys at a time. Those of one run have the same first byte, so no file crosses a boundary.
func (s *Store) loadAll(in *backupReader) error {
	var run packedPairs
	for {
		key, value, err := in.pair()
		if err != nil {
			return err
		}
		if len(run.data) > 0 && (key == nil || key[0] != run.data[0] || len(run.data) >= restoredFileBytes) {
			if err := s.Load(len(run.data), run.all); err != nil {
				return err
			}
			run = packedPairs{run.data[:0], run.sizes[:0]}
		}
		if key == nil {
			return s.Sync()
		}
		run.data = append(append(run.data, key...), value...)
		run.sizes = append(run.sizes, [2]uint32{uint32(len(key)), uint32(len(value))})
	}
}

// packedPairs is keys and values laid end to end.
type packedPairs struct {
	data  []byte
	sizes [][2]uint32
}

func (p packedPairs) all(yield func(key, value []byte) bool) {
	rest := p.data
	for _, size := range p.sizes {
		if !yield(rest[:size[0]], rest[size[0]:][:size[1]]) {
			return
		}
		rest = rest[size[0]:][size[1]:]
	}
}

type backupReader struct {
	r   io.Reader
	sum hash.Hash64
	buf bytes.Buffer
	// limited is kept here so that a read allocates nothing.
	limited io.LimitedReader
}

var errBadBackup = pgerror.New(pgerror.DataCorrupted, "the backup arrived damaged or cut short")

// read returns the next n bytes, which are valid until the next call. Memory grows only as they arrive.
func (b *backupReader) read(n int64) ([]byte, error) {
	b.buf.Reset()
	b.limited = io.LimitedReader{R: b.r, N: n}
	if got, err := b.buf.ReadFrom(&b.limited); err != nil {
		return nil, err
	} else if got < n {
		return nil, errBadBackup
	}
	_, _ = b.sum.Write(b.buf.Bytes()) // It never fails.
	return b.buf.Bytes(), nil
}

func (b *backupReader) number() (int64, error) {
	data, err := b.read(4)
	if err != nil {
		return 0, err
	}
	return int64(binary.BigEndian.Uint32(data)), nil
}

func (b *backupReader) header() error {
	if err := b.expect([]byte(backupMagic)); err != nil {
		return err
	}
	version, err := b.number()
	if err == nil && version != FormatVersion {
		return pgerror.New(pgerror.ObjectNotInPrerequisiteState,
			"the server's data has format version %d, but this program writes version %d", version, FormatVersion).
			WithHint("Use the release of winnow that the server runs.")
	}
	return err
}

func (b *backupReader) expect(want []byte) error {
	got, err := b.read(int64(len(want)))
	if err == nil && !bytes.Equal(got, want) {
		return errBadBackup
	}
	return err
}

// pair returns a nil key at the end, once the checksum has proved right.
func (b *backupReader) pair() (key, value []byte, err error) {
	keySize, err := b.number()
	if err != nil {
		return nil, nil, err
	}
	if keySize == 0 {
		return nil, nil, b.expect(b.sum.Sum(nil))
	}
	valueSize, err := b.number()
	if err != nil {
		return nil, nil, err
	}
	data, err := b.read(keySize + valueSize)
	if err != nil {
		return nil, nil, err
	}
	return data[:keySize], data[keySize:], nil
}
