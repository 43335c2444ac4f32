package parquet

import (
	"context"
	"fmt"
	"slices"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/hive"
)

// WritePartitions makes a folder with a file for each value of the key columns, in subfolders such
// as day=2026-01-01. Rows with equal keys come together. The files hold the keys too, so types survive.
func WritePartitions(ctx context.Context, system files.System, path string, columns []storage.Column, keys []int, options WriteOptions, next func() (*vector.Batch, error)) error {
	maker, ok := system.(files.FolderMaker)
	if !ok {
		return pgerror.Unsupported("writing partitions to %q", path)
	}
	if _, _, err := newWriter(columns, options); err != nil {
		return err
	}
	return maker.CreateFolder(ctx, path, func(out files.Creator) error {
		p := &partitioner{columns: columns, keys: keys, source: next, batch: new(vector.Batch)}
		for number := 0; ; number++ {
			if more, err := p.fill(); !more {
				return err
			}
			p.current = p.keyAt(p.used)
			name := fmt.Sprintf("%spart-%d.parquet", p.folder(), number)
			if err := Write(ctx, out, name, columns, options, p.next); err != nil {
				return err
			}
		}
	})
}

// partitioner cuts batches where the key changes.
type partitioner struct {
	columns []storage.Column
	keys    []int
	source  func() (*vector.Batch, error)
	// batch, of which used rows are written, is nil at the end. current is the key of the open file.
	batch   *vector.Batch
	used    int
	current []types.Value
}

// fill reports whether a row is left.
func (p *partitioner) fill() (_ bool, err error) {
	for p.batch != nil && p.used == p.batch.Len {
		p.used = 0
		if p.batch, err = p.source(); err != nil {
			return false, err
		}
	}
	return p.batch != nil, nil
}

func (p *partitioner) keyAt(row int) []types.Value {
	values := make([]types.Value, len(p.keys))
	for i, column := range p.keys {
		values[i] = p.batch.Cols[column].Value(row)
	}
	return values
}

// next returns the next rows that have the current key, or nil.
func (p *partitioner) next() (*vector.Batch, error) {
	if more, err := p.fill(); !more {
		return nil, err
	}
	start := p.used
	for p.used < p.batch.Len && slices.Equal(p.keyAt(p.used), p.current) {
		p.used++
	}
	if p.used == start {
		return nil, nil
	}
	part := &vector.Batch{Len: p.used - start}
	for i, v := range p.batch.Cols {
		part.Cols = append(part.Cols, new(vector.Vector))
		part.Cols[i].Slice(v, start, p.used)
	}
	return part, nil
}

func (p *partitioner) folder() (path string) {
	for i, value := range p.current {
		c := p.columns[p.keys[i]]
		path += hive.Folder(c.Name, c.Type, value) + "/"
	}
	return path
}
