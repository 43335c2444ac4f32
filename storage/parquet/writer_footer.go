package parquet

import (
	"cmp"
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// chunkID is a row group and a column.
type chunkID struct{ group, column int }

// output is a file that can hold back its end.
type output struct {
	to      io.Writer
	holding bool
	// held is the bytes after the first written.
	held    []byte
	written int64
}

func (o *output) Write(p []byte) (int, error) {
	if !o.holding {
		o.written += int64(len(p))
		return o.to.Write(p)
	}
	o.held = append(o.held, p...)
	return len(p), nil
}

// packColumnIndexes moves the column indexes together. parquet-go's reader panics at a gap between them.
func (o *output) packColumnIndexes(meta *format.FileMetaData) {
	var at int64
	for _, group := range meta.RowGroups {
		for i := range group.Columns {
			if chunk := &group.Columns[i]; chunk.ColumnIndexLength > 0 {
				at = cmp.Or(at, chunk.ColumnIndexOffset)
				copy(o.held[at-o.written:], o.held[chunk.ColumnIndexOffset-o.written:][:chunk.ColumnIndexLength])
				chunk.ColumnIndexOffset, at = at, at+int64(chunk.ColumnIndexLength)
			}
		}
	}
}

// close ends the file. Bounds leave NaN out, and readers such as DuckDB then skip its rows. So
// chunks that have a NaN lose their bounds, for which the library has no other way than a new footer.
func (w *writer) close() error {
	if err := w.file.Flush(); err != nil {
		return err
	}
	w.out.holding = len(w.withNaN) > 0
	if err := w.file.Close(); err != nil || !w.out.holding {
		return err
	}
	meta := w.file.File().Metadata()
	for id := range w.withNaN {
		chunk := &meta.RowGroups[id.group].Columns[id.column]
		chunk.ColumnIndexOffset, chunk.ColumnIndexLength = 0, 0
		bounds := &chunk.MetaData.Statistics
		bounds.Min, bounds.Max, bounds.MinValue, bounds.MaxValue = nil, nil, nil, nil
	}
	w.out.packColumnIndexes(meta)
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), meta)
	if err != nil {
		return err
	}
	trailer := len(w.out.held) - 4 - len(magic)
	end := append(w.out.held[:trailer-int(binary.LittleEndian.Uint32(w.out.held[trailer:]))], footer...)
	_, err = w.out.to.Write(append(binary.LittleEndian.AppendUint32(end, uint32(len(footer))), magic...))
	return err
}
