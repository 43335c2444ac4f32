package metadata

import (
	"errors"
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go/format"
)

// Absent is the value of a count that the file leaves out.
const Absent = -1

// MaxRows is the most rows in one file.
const MaxRows = 1 << 40

// Footer is a file's metadata. Its byte slices point into the input.
type Footer struct {
	// Schema is the tree of fields in depth-first order, the root first.
	Schema    []Element
	RowGroups []RowGroup
	CreatedBy string
	// Orders says for each leaf how its bounds were compared, or is empty.
	Orders []Order
}

// Order is a way of comparing values.
type Order int32

// The known orders.
const (
	TypeDefinedOrder Order = 1
	TotalFloatOrder  Order = 2
)

// RowGroup has a chunk for each leaf of the schema.
type RowGroup struct {
	Rows   int64
	Chunks []Chunk
}

// Extent is a range of the file. Its Offset is 0 if there is none.
type Extent struct{ Offset, Length int64 }

// Within reports whether e is a range of a file of that size.
func (e Extent) Within(size int64) bool {
	return e.Offset > 0 && e.Length >= 0 && e.Offset <= size && e.Length <= size-e.Offset
}

// Chunk is one leaf's values in one row group. Its extents are not yet checked.
type Chunk struct {
	Type  format.Type
	Codec format.CompressionCodec
	// Values counts NULLs and empty lists too.
	Values                          int64
	Uncompressed                    int64
	Pages                           Extent
	ColumnIndex, OffsetIndex, Bloom Extent
	Statistics                      Statistics
	// HasDictionary and HasPlainPages may be false where they hold, since not all writers say so.
	HasDictionary, HasPlainPages bool
	// Encrypted and External chunks cannot be read from this file alone.
	Encrypted, External bool
}

// Statistics summarizes a chunk or a page. The deprecated bounds, whose order is in doubt, are left out.
type Statistics struct {
	// Min and Max are nil if absent.
	Min, Max              []byte
	Nulls, NaNs, Distinct int64
	// MinExact and MaxExact are 1, 0 or Absent.
	MinExact, MaxExact int8
}

func noStatistics() Statistics {
	return Statistics{Nulls: Absent, NaNs: Absent, Distinct: Absent, MinExact: Absent, MaxExact: Absent}
}

// DecodeFooter decodes a FileMetaData structure.
func DecodeFooter(data []byte) (*Footer, error) {
	d, footer, rows := &decoder{data: data}, new(Footer), int64(Absent)
	for f := (field{}); d.next(&f); {
		switch f {
		case field{2, list}:
			d.each(structure, func() { footer.Schema = append(footer.Schema, d.element()) })
		case field{3, integer}:
			rows = d.int64()
		case field{4, list}:
			d.each(structure, func() { footer.RowGroups = append(footer.RowGroups, d.rowGroup()) })
		case field{6, bytes}:
			footer.CreatedBy = string(d.bytes())
		case field{7, list}:
			d.each(structure, func() { footer.Orders = append(footer.Orders, Order(d.member())) })
		default:
			d.skip(f.kind)
		}
	}
	if d.err != nil {
		return nil, d.err
	}
	return footer, footer.check(rows)
}

func (f *Footer) check(rows int64) error {
	if len(f.Schema) == 0 || rows < 0 {
		return errors.New("the footer lacks a schema or a row count")
	}
	var sum int64
	for i, g := range f.RowGroups {
		if sum += g.Rows; g.Rows < 0 || g.Rows > math.MaxUint32 || sum > MaxRows {
			return fmt.Errorf("row group %d claims %d rows", i, g.Rows)
		}
	}
	// Some writers leave the total at zero.
	if rows != sum && rows != 0 {
		return fmt.Errorf("the footer claims %d rows and its row groups %d", rows, sum)
	}
	return nil
}

func (d *decoder) rowGroup() RowGroup {
	g := RowGroup{Rows: Absent}
	for f := (field{}); d.next(&f); {
		switch f {
		case field{1, list}:
			d.each(structure, func() { g.Chunks = append(g.Chunks, d.chunk()) })
		case field{3, integer}:
			g.Rows = d.int64()
		default:
			d.skip(f.kind)
		}
	}
	d.require(g.Rows != Absent)
	return g
}

func (d *decoder) chunk() Chunk {
	c := Chunk{Values: Absent, Statistics: noStatistics()}
	for f := (field{}); d.next(&f); {
		switch f {
		case field{1, bytes}:
			c.External = len(d.bytes()) > 0
		case field{3, structure}:
			d.chunkDetails(&c)
		case field{4, integer}:
			c.OffsetIndex.Offset = d.int64()
		case field{5, integer}:
			c.OffsetIndex.Length = d.int64()
		case field{6, integer}:
			c.ColumnIndex.Offset = d.int64()
		case field{7, integer}:
			c.ColumnIndex.Length = d.int64()
		case field{8, structure}:
			c.Encrypted = d.member() != 0
		default:
			d.skip(f.kind)
		}
	}
	d.require(c.Values >= 0 || c.Encrypted)
	return c
}

func (d *decoder) chunkDetails(c *Chunk) {
	var dictionary int64
	for f := (field{}); d.next(&f); {
		switch f {
		case field{1, integer}:
			c.Type = format.Type(d.int32())
		case field{4, integer}:
			c.Codec = format.CompressionCodec(d.int32())
		case field{5, integer}:
			c.Values = d.int64()
		case field{6, integer}:
			c.Uncompressed = d.int64()
		case field{7, integer}:
			c.Pages.Length = d.int64()
		case field{9, integer}:
			c.Pages.Offset = d.int64()
		case field{11, integer}:
			dictionary = d.int64()
		case field{12, structure}:
			d.statistics(&c.Statistics)
		case field{13, list}:
			d.each(structure, func() { c.HasPlainPages = d.countsPlainPages() || c.HasPlainPages })
		case field{14, integer}:
			c.Bloom.Offset = d.int64()
		case field{15, integer}:
			c.Bloom.Length = d.int64()
		default:
			d.skip(f.kind)
		}
	}
	if dictionary > 0 && dictionary < c.Pages.Offset {
		c.Pages.Offset, c.HasDictionary = dictionary, true
	}
}

// countsPlainPages reads a PageEncodingStats.
func (d *decoder) countsPlainPages() bool {
	var page format.PageType
	var encoding format.Encoding
	for f := (field{}); d.next(&f); {
		switch f {
		case field{1, integer}:
			page = format.PageType(d.int32())
		case field{2, integer}:
			encoding = format.Encoding(d.int32())
		default:
			d.skip(f.kind)
		}
	}
	return page != format.DictionaryPage && encoding == format.Plain
}

func (d *decoder) statistics(s *Statistics) {
	for f := (field{}); d.next(&f); {
		switch f {
		case field{3, integer}:
			s.Nulls = d.int64()
		case field{4, integer}:
			s.Distinct = d.int64()
		case field{5, bytes}:
			s.Max = d.bytes()
		case field{6, bytes}:
			s.Min = d.bytes()
		case field{7, boolean}:
			s.MaxExact = d.flag()
		case field{8, boolean}:
			s.MinExact = d.flag()
		case field{9, integer}:
			s.NaNs = d.int64()
		default:
			d.skip(f.kind)
		}
	}
}

func (d *decoder) flag() int8 {
	if d.truth {
		return 1
	}
	return 0
}
