// Package storage is the scan contract that every kind of table implements. A
// source describes its data as nested units with zone maps, and decodes chosen
// columns for chosen rows. What to skip and in which order to read is decided
// above, by the executor's one scan operator.
package storage

import (
	"context"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Column describes a column of a source. Columns are named by their position in Source.Columns.
type Column struct {
	Name    string
	Type    types.Type
	NotNull bool
}

// RowID is the position of a hidden bigint column that identifies a row, whatever the order of visits.
const RowID = -1

// Source is a table's data as one statement sees it. It and its parts and units are safe for concurrent use.
type Source interface {
	Columns() []Column
	// Parts lists the files, or whatever else is worth skipping before it is opened.
	Parts(ctx context.Context) ([]Part, error)
	// NewReader returns a reader of the given columns, for one goroutine.
	NewReader(columns []int) Reader
	// Statistics describes the source for the planner, with the given columns in that order.
	Statistics(ctx context.Context, columns []int) (*Statistics, error)
}

// Part is a file of a dataset, or a whole stored table.
type Part interface {
	// Zone is what is known of a column without any read, such as a partition's value.
	Zone(column int) filters.Zone
	// Units opens the part and lists its units in row order.
	Units(ctx context.Context) ([]Unit, error)
}

// Unit is a row group or a segment: what one worker takes at a time.
type Unit interface {
	// Rows is the number of row positions, those of deleted rows included.
	Rows() int
	// Zone summarizes a column. It is not Exact, and counts NULLs only as none, if rows may be deleted.
	Zone(column int) filters.Zone
}

// Reader decodes units one after another, reusing its memory. A slot is an index into
// the columns that NewReader was given. Nothing is read for a slot until it is asked for.
type Reader interface {
	// Open moves to the start of one of the source's units.
	Open(ctx context.Context, unit Unit) error
	// Live returns which of the n rows from start exist, as offsets from start, or nil if all do.
	Live(start, n int) ([]uint32, error)
	// Read decodes some of the n rows from start: those at the ascending offsets in rows, or
	// all if rows is nil. The vector holds just those rows, may be dictionary-coded whatever its
	// type, and is valid until the slot is read again. Within a unit, a slot's ranges ascend
	// and do not overlap, and may leave gaps.
	Read(slot, start, n int, rows []uint32) (*vector.Vector, error)
	// Pages returns zones for ascending ranges that cover the unit, or nil if it has no finer ones.
	Pages(slot int) ([]Page, error)
	// MayContain reports false only if the unit's own Bloom filter rules out all the values.
	MayContain(slot int, values []types.Value) (bool, error)
	// BytesRead returns the stored bytes fetched so far.
	BytesRead() int64
	// Size returns the bytes of memory that the reader holds.
	Size() int64
	// Close releases the reader's files and memory.
	Close()
}

// DictionaryReader is a Reader of units in which a column's rows may be codes into one dictionary.
// Its methods come after Open and before the slot is read.
type DictionaryReader interface {
	Reader
	// Dictionary returns a slot's dictionary, which is flat and holds no NULL, or nil if it has none.
	Dictionary(slot int) (*vector.Vector, error)
	// SkipCoded returns how many of the first rows are NULL or in the dictionary that was returned. Those cannot be read afterwards.
	SkipCoded(slot int) (rows int, err error)
}

// Remote is a Part or a Unit that may lie across a network, where each read is a round trip.
type Remote interface {
	Remote() bool
}

// IsRemote reports whether a Part or a Unit lies across a network. The readers of such a unit are Fetchers.
func IsRemote[T any](partOrUnit T) bool {
	r, ok := any(partOrUnit).(Remote)
	return ok && r.Remote()
}

// Fetcher is a Reader that can load stored bytes before they are asked for.
type Fetcher interface {
	Reader
	// FetchSize returns about the most bytes that Fetch would hold for a unit's slots.
	FetchSize(unit Unit, slots []int) int64
	// Fetch loads, all at once, what Read needs for some slots and ascending ranges of the open unit.
	// That is kept until another unit is opened.
	Fetch(slots []int, ranges []Range) error
}

// Range is the rows from Start up to End.
type Range struct{ Start, End int }

// Page is the zone of the rows from Start up to End.
type Page struct {
	Start, End int
	Zone       filters.Zone
}

// Statistics is what the planner knows of a source. All of it is estimate, never proof.
type Statistics struct {
	Rows    float64
	Columns []ColumnStatistics
	// Sample holds the same few rows of each column, spread over the source, or is nil. It is shared: only read it.
	Sample *vector.Batch
}

// ColumnStatistics describes one column.
type ColumnStatistics struct {
	Zone         filters.Zone
	NullFraction float64
	// Distinct is the number of distinct values, or 0 if unknown.
	Distinct float64
	// Width is the mean size of a value in bytes.
	Width float64
}
