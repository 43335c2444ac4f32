package parquet

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	parquetencoding "github.com/parquet-go/parquet-go/encoding"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/files"
)

const (
	defaultGroupRows   = 60 * vector.BatchRows
	defaultPageBytes   = 256 << 10
	maxDictionaryBytes = 128 << 10
	bloomBitsPerValue  = 10
)

var writeCodecs = map[string]compress.Codec{
	"snappy": &parquetgo.Snappy, "zstd": &parquetgo.Zstd, "gzip": &parquetgo.Gzip,
	"brotli": &parquetgo.Brotli, "lz4": &parquetgo.Lz4Raw, "none": &parquetgo.Uncompressed,
}

// WriteOptions shapes a file. The zero value suits most. Statistics and a page index are always written.
type WriteOptions struct {
	// Codec is snappy (the default), zstd, gzip, brotli, lz4 or none.
	Codec        string
	RowGroupRows int
	PageBytes    int
	// NoDictionary keeps columns from starting out dictionary-coded.
	NoDictionary bool
	// BloomFilters adds one for each column of scalars, and implies NoDictionary.
	BloomFilters bool
	// Style, which may be nil, is for the types that are written as text.
	Style *types.Style

	// Tests choose among the encodings and page versions that other writers use.
	encoding    func(parquetgo.Kind) parquetencoding.Encoding
	pageVersion int
}

// Write makes a file of the batches that next returns, until it returns nil. The file
// appears only when it is complete. A value that Parquet cannot hold is an error.
func Write(ctx context.Context, system files.Creator, path string, columns []storage.Column, options WriteOptions, next func() (*vector.Batch, error)) error {
	w, config, err := newWriter(columns, options)
	if err != nil {
		return err
	}
	return system.Create(ctx, path, func(out io.Writer) error {
		w.out.to = out
		w.file = parquetgo.NewGenericWriter[any](&w.out, config...)
		for {
			batch, err := next()
			if err != nil {
				return err
			}
			if batch == nil {
				return w.close()
			}
			if err := w.write(ctx, batch); err != nil {
				return err
			}
		}
	})
}

// WriteBatch is Write for rows that are all at hand.
func WriteBatch(ctx context.Context, system files.System, path string, columns []storage.Column, options WriteOptions, batch *vector.Batch) error {
	return Write(ctx, system, path, columns, options, func() (next *vector.Batch, _ error) {
		next, batch = batch, nil
		return next, nil
	})
}

type writer struct {
	file            *parquetgo.GenericWriter[any]
	out             output
	columns         []columnWriter
	groupRows, rows int // rows counts those of the current row group
	// group is the current one.
	group   int
	withNaN map[chunkID]bool
	values  []parquetgo.Value
}

type columnWriter struct {
	storage.Column
	index int
	// elem is the column's type, or its elements' if it is an array.
	elem    types.Type
	isArray bool
	encode  encoder
}

// orderedGroup keeps its fields in the columns' order, where a Group sorts them by name.
type orderedGroup struct {
	parquetgo.Group
	fields []parquetgo.Field
}

func (g *orderedGroup) Fields() []parquetgo.Field { return slices.Clone(g.fields) }

func newWriter(columns []storage.Column, options WriteOptions) (*writer, []parquetgo.WriterOption, error) {
	method := writeCodecs[strings.ToLower(cmp.Or(options.Codec, "snappy"))]
	if method == nil {
		return nil, nil, pgerror.New(pgerror.InvalidParameterValue, "unknown Parquet codec %q", options.Codec).
			WithHint("The codecs are snappy, zstd, gzip, brotli, lz4 and none.")
	}
	if options.RowGroupRows < 0 || options.RowGroupRows > math.MaxInt32 || options.PageBytes < 0 || len(columns) == 0 {
		return nil, nil, pgerror.New(pgerror.InvalidParameterValue, "a Parquet file needs a column, and positive sizes of row groups and pages")
	}
	w := &writer{groupRows: cmp.Or(options.RowGroupRows, defaultGroupRows), withNaN: map[chunkID]bool{}}
	root := &orderedGroup{Group: parquetgo.Group{}}
	var blooms []parquetgo.BloomFilterColumn
	for i, column := range columns {
		if root.Group[column.Name] != nil {
			return nil, nil, pgerror.New(pgerror.DuplicateColumn, "column %q specified more than once", column.Name)
		}
		c := columnWriter{Column: column, index: i}
		field, err := c.describe(options)
		if err != nil {
			return nil, nil, err
		}
		w.columns, root.Group[column.Name] = append(w.columns, c), field
		root.fields = append(root.fields, parquetgo.Group{column.Name: field}.Fields()...)
		if options.BloomFilters && !c.isArray && c.elem != types.Bool {
			blooms = append(blooms, parquetgo.SplitBlockFilter(bloomBitsPerValue, column.Name))
		}
	}
	return w, []parquetgo.WriterOption{
		parquetgo.NewSchema("schema", root), parquetgo.Compression(method), parquetgo.BloomFilters(blooms...),
		parquetgo.PageBufferSize(cmp.Or(options.PageBytes, defaultPageBytes)), parquetgo.DictionaryMaxBytes(maxDictionaryBytes),
		parquetgo.DataPageVersion(cmp.Or(options.pageVersion, 1)),
	}, nil
}

func (c *columnWriter) describe(options WriteOptions) (field parquetgo.Node, err error) {
	c.elem, c.isArray = scalarOf(c.Type)
	if field, c.encode = storedAs(c.elem, options.Style); field == nil {
		return nil, pgerror.Unsupported("writing column %q of type %v to Parquet", c.Name, c.Type).
			WithHint("Cast it to text, or a number to a numeric of at most %d digits.", maxWrittenDigits)
	}
	switch kind := field.Type().Kind(); {
	case options.encoding != nil:
		field = parquetgo.Encoded(field, options.encoding(kind))
	case options.NoDictionary || kind == parquetgo.Boolean || c.elem.Layout() == types.LayoutFloat || options.BloomFilters:
		// The library finds wrong bounds in a dictionary that holds NaN, and makes a wrong filter for one that overflows.
		field = parquetgo.Encoded(field, &parquetgo.Plain)
	default:
		field = parquetgo.Encoded(field, &parquetgo.RLEDictionary)
	}
	if c.isArray {
		field = parquetgo.List(parquetgo.Optional(field))
	}
	if !c.NotNull {
		field = parquetgo.Optional(field)
	}
	return field, nil
}

// writeStep is how many rows are handed over at once. The library ends a page only between them.
const writeStep = 128

func (w *writer) write(ctx context.Context, batch *vector.Batch) (err error) {
	for start := 0; start < batch.Len && err == nil; err = ctx.Err() {
		if w.group == parquetgo.MaxRowGroups {
			return pgerror.New(pgerror.ProgramLimitExceeded, "a Parquet file can have at most %d row groups", w.group).WithHint("Give a larger ROW_GROUP_SIZE.")
		}
		end := min(batch.Len, start+writeStep, start+w.groupRows-w.rows)
		for i, out := range w.file.ColumnWriters() {
			w.values = w.values[:0]
			for row := start; row < end; row++ {
				if w.values, err = w.columns[i].appendRow(w.values, batch.Cols[i].Value(row)); err != nil {
					return err
				}
			}
			if w.columns[i].elem.Layout() == types.LayoutFloat && slices.ContainsFunc(w.values, isNaN) {
				w.withNaN[chunkID{w.group, i}] = true
			}
			if _, err := out.WriteRowValues(w.values); err != nil {
				return err
			}
		}
		if w.rows, start = (w.rows+end-start)%w.groupRows, end; w.rows == 0 {
			if err := w.file.Flush(); err != nil {
				return err
			}
			w.group++
		}
	}
	return err
}

func isNaN(v parquetgo.Value) bool {
	return v.Kind() == parquetgo.Float && math.IsNaN(float64(v.Float())) || v.Kind() == parquetgo.Double && math.IsNaN(v.Double())
}

// appendRow appends a row's entries with their levels.
func (c *columnWriter) appendRow(dst []parquetgo.Value, v types.Value) ([]parquetgo.Value, error) {
	def := 1
	if c.NotNull {
		def = 0
	}
	switch {
	case v.Null && c.NotNull:
		return nil, pgerror.New(pgerror.NullValueNotAllowed, "column %q of a Parquet file is required, but a value is NULL", c.Name)
	case v.Null || !c.isArray:
		return c.appendEntry(dst, v, 0, def)
	}
	array := types.DecodeArray(c.elem, []byte(v.Bytes))
	if len(array.Elems) == 0 {
		return append(dst, parquetgo.Value{}.Level(0, def, c.index)), nil
	}
	if len(array.Dims) > 1 || array.Dims[0].Lower != 1 {
		return nil, c.refuse(c.Type, v)
	}
	var err error
	for i := 0; i < len(array.Elems) && err == nil; i++ {
		dst, err = c.appendEntry(dst, array.Elems[i], min(i, 1), def+2)
	}
	return dst, err
}

// appendEntry appends a scalar that, unless it is NULL, is defined to level def.
func (c *columnWriter) appendEntry(dst []parquetgo.Value, v types.Value, rep, def int) ([]parquetgo.Value, error) {
	if v.Null {
		return append(dst, parquetgo.Value{}.Level(rep, def-1, c.index)), nil
	}
	stored, ok := c.encode(v)
	if !ok {
		return nil, c.refuse(c.elem, v)
	}
	return append(dst, stored.Level(rep, def, c.index)), nil
}

func (c *columnWriter) refuse(t types.Type, v types.Value) error {
	hint := "Cast the column to text."
	switch t.OID {
	case types.OIDNumeric:
		hint = fmt.Sprintf("A column has %d digits, and no NaN or infinity. Round it, or cast it to double precision or text.", maxWrittenDigits)
	case types.OIDInterval:
		hint = "An interval has whole milliseconds, and no negative part. Cast the column to text, or extract its epoch."
	case types.OIDTimeTZ:
		hint = "Write the column AT TIME ZONE 'UTC', or cast it to text."
	}
	return pgerror.New(pgerror.DataException, "Parquet cannot hold the value %s of column %q", types.AppendText(nil, t, v, nil), c.Name).WithHint("%s", hint)
}
