// Package spill keeps batches on disk for operators that outgrow memory.
package spill

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// File holds blocks of rows of the same columns. Any number of goroutines may write and read it.
type File struct {
	file  *os.File
	types []types.Type
	size  atomic.Int64
}

// Block is the place of one batch in a File.
type Block struct {
	offset     int64
	Size, Rows int
}

const prefix = "winnow-spill-"

// Sweep removes from dir the files of a process that ended just as it made them. Nobody else may be spilling there.
func Sweep(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), prefix) && e.Type().IsRegular() {
			err = errors.Join(err, os.Remove(filepath.Join(dir, e.Name())))
		}
	}
	return err
}

// Create makes a file in dir, or in the system's folder for temporary files if dir is empty. The file
// has no name from the start, so it goes when it is closed or the process ends, however that happens.
func Create(dir string, columns []types.Type) (*File, error) {
	file, err := os.CreateTemp(dir, prefix)
	if err != nil {
		return nil, failure("create", err)
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, failure("create", errors.Join(err, file.Close()))
	}
	return &File{file: file, types: columns}, nil
}

const diskFull pgerror.Code = "53100"

func failure(action string, err error) error {
	code := pgerror.IOError
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		code = diskFull
	}
	return pgerror.New(code, "could not %s a temporary file: %v", action, err)
}

// Size returns the bytes written.
func (f *File) Size() int64 { return f.size.Load() }

// Close frees the file's space. It may be called twice.
func (f *File) Close() {
	_ = f.file.Close() // Nothing in the file is needed any more.
}

// Buffer is the memory that one goroutine uses to write or read. The zero value is ready.
type Buffer struct {
	bytes   []byte
	lengths []int64
	flat    vector.Vector
	vectors []vector.Vector
	batch   vector.Batch
}

// Write adds b as a block.
func (f *File) Write(b *vector.Batch, buf *Buffer) (Block, error) {
	buf.bytes = buf.bytes[:0]
	for _, v := range b.Cols {
		buf.encode(v.Flat(&buf.flat))
	}
	size := int64(len(buf.bytes))
	block := Block{offset: f.size.Add(size) - size, Size: len(buf.bytes), Rows: b.Len}
	if _, err := f.file.WriteAt(buf.bytes, block.offset); err != nil {
		return Block{}, failure("write", err)
	}
	return block, nil
}

// Read returns a block's rows as flat vectors, which are valid until buf is used again.
func (f *File) Read(block Block, buf *Buffer) (*vector.Batch, error) {
	buf.bytes = vector.Resize(buf.bytes, block.Size)
	if _, err := f.file.ReadAt(buf.bytes, block.offset); err != nil {
		return nil, failure("read", err)
	}
	buf.vectors, buf.batch.Cols = vector.Resize(buf.vectors, len(f.types)), buf.batch.Cols[:0]
	rest := buf.bytes
	for i, t := range f.types {
		v := &buf.vectors[i]
		v.Reset(t, block.Rows)
		rest, buf.batch.Cols = decode(v, rest), append(buf.batch.Cols, v)
	}
	buf.batch.Len = block.Rows
	return &buf.batch, nil
}

// ReadColumn makes v the rows of a block that was written with one column, of type t.
func (f *File) ReadColumn(block Block, t types.Type, v *vector.Vector) error {
	bytes := make([]byte, block.Size)
	if _, err := f.file.ReadAt(bytes, block.offset); err != nil {
		return failure("read", err)
	}
	v.Reset(t, block.Rows)
	decode(v, bytes)
	return nil
}
