package pgcatalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

// rows is the contents of a table. A column that it does not name is NULL, or else zero, false or empty.
type rows struct {
	n     int
	cells map[string]func(row int) value
	// fixed holds name=text for each column that is the same in all rows.
	fixed string
}

// cells gives the columns of the row that describes an item.
type cells[T any] map[string]func(T) value

// and returns the columns of both.
func (c cells[T]) and(more cells[T]) cells[T] {
	maps.Copy(c, more)
	return c
}

// listing returns a row for each item.
func listing[T any](items []T, columns cells[T]) rows {
	r := rows{n: len(items), cells: map[string]func(int) value{}}
	for name, cell := range columns {
		r.cells[name] = func(row int) value { return cell(items[row]) }
	}
	return r
}

func (r rows) with(fixed string) rows {
	r.fixed = fixed
	return r
}

// grid holds rows whose values are cheap enough to be computed whether they are read or not.
type grid [][]value

func (g *grid) add(row ...value) { *g = append(*g, row) }

// named returns g with the names of its columns.
func (g grid) named(names string) rows {
	columns := cells[[]value]{}
	for i, name := range strings.Fields(names) {
		columns[name] = func(row []value) value { return row[i] }
	}
	return listing(g, columns)
}

// byPosition returns the function of each column.
func (r rows) byPosition(columns []storage.Column) []func(int) value {
	position := func(name string) int {
		i := slices.IndexFunc(columns, func(c storage.Column) bool { return c.Name == name })
		if i < 0 {
			panic(pgerror.Internal("a system catalog has no column %s", name))
		}
		return i
	}
	constant := func(v value) func(int) value { return func(int) value { return v } }
	out := mapped(columns, func(c storage.Column) func(int) value { return constant(value{Null: !c.NotNull}) })
	for field := range strings.FieldsSeq(r.fixed) {
		name, written, _ := strings.Cut(field, "=")
		i := position(name)
		out[i] = constant(must(types.Parse(columns[i].Type, written, nil)))
	}
	for name, cell := range r.cells {
		out[position(name)] = cell
	}
	return out
}

// source is one mention of a table in a statement. It lists its items when it is first planned or read.
type source struct {
	statement *catalog.Statement
	columns   []storage.Column
	// build is nil for a table that is always empty.
	build    func(*Inspector) rows
	contents memo[*contents]
}

// contents is both the only part of a source and its only unit.
type contents struct {
	n     int
	cells []func(row int) value
}

func (s *source) load() *contents {
	return s.contents.get(func() *contents {
		var r rows
		if s.build != nil {
			r = s.build(inspectorOf(s.statement.Names))
		}
		return &contents{r.n, r.byPosition(s.columns)}
	})
}

func (c *contents) Rows() int             { return c.n }
func (c *contents) Zone(int) filters.Zone { return filters.Zone{} }

func (c *contents) Units(context.Context) ([]storage.Unit, error) {
	return pick(c.n == 0, nil, []storage.Unit{c}), nil
}

func (s *source) Columns() []storage.Column { return s.columns }

func (s *source) Parts(_ context.Context) (_ []storage.Part, err error) {
	defer pgerror.Recover(&err)
	return []storage.Part{s.load()}, nil
}

// fill computes n cells of a column, the i-th from the row at(i).
func (s *source) fill(out *vector.Vector, c *contents, column, n int, at func(int) int) {
	t, cell := types.Int8, number[int]
	if column != storage.RowID {
		t, cell = s.columns[column].Type, c.cells[column]
	}
	out.Reset(t, n)
	for i := range n {
		out.Set(i, cell(at(i)))
	}
}

// A sample is a few runs of neighbours, since the rows of one relation lie together.
const sampleRuns, runRows = 16, 16

// Statistics samples only the columns that tables are joined and searched by, which are cheap to compute.
func (s *source) Statistics(_ context.Context, columns []int) (_ *storage.Statistics, err error) {
	defer pgerror.Recover(&err)
	c := s.load()
	stats := &storage.Statistics{Rows: float64(c.n), Columns: make([]storage.ColumnStatistics, len(columns))}
	n, at := c.n, func(i int) int { return i }
	if n > sampleRuns*runRows {
		n, at = sampleRuns*runRows, func(i int) int { return i/runRows*c.n/sampleRuns + i%runRows }
	}
	var sample vector.Vector
	for i, column := range columns {
		stats.Columns[i].Width = 8
		if column == storage.RowID || n == 0 || !isSearchKey(s.columns[column].Type) {
			continue
		}
		s.fill(&sample, c, column, n, at)
		stats.Columns[i] = storage.StatisticsOf(&sample)
		stats.Columns[i].Zone = filters.Zone{}
		if column := &stats.Columns[i]; column.Distinct >= sampleRuns {
			column.Distinct *= float64(c.n) / float64(n)
		}
	}
	return stats, nil
}

func isSearchKey(t types.Type) bool {
	return t == types.Oid || t == types.Name || t == types.Char || t == types.Bool || t.IsReg()
}

func (s *source) NewReader(columns []int) storage.Reader {
	return &reader{source: s, columns: columns, out: make([]vector.Vector, len(columns))}
}

type reader struct {
	source  *source
	unit    *contents
	columns []int
	out     []vector.Vector
}

func (r *reader) Open(ctx context.Context, unit storage.Unit) error {
	r.unit = unit.(*contents)
	return ctx.Err()
}

func (r *reader) Read(slot, start, n int, rows []uint32) (_ *vector.Vector, err error) {
	defer pgerror.Recover(&err)
	at := func(i int) int { return start + i }
	if rows != nil {
		n, at = len(rows), func(i int) int { return start + int(rows[i]) }
	}
	r.source.fill(&r.out[slot], r.unit, r.columns[slot], n, at)
	return &r.out[slot], nil
}

func (r *reader) Live(int, int) ([]uint32, error)       { return nil, nil }
func (r *reader) Pages(int) ([]storage.Page, error)     { return nil, nil }
func (r *reader) MayContain(int, []value) (bool, error) { return true, nil }
func (r *reader) BytesRead() int64                      { return 0 }
func (r *reader) Close()                                {}

func (r *reader) Size() (size int64) {
	for i := range r.out {
		size += r.out[i].Size()
	}
	return size
}
