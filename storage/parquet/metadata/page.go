package metadata

import "github.com/parquet-go/parquet-go/format"

// PageHeader is the header of a page of any type. No size or count in it is negative.
type PageHeader struct {
	Type                     format.PageType
	Uncompressed, Compressed int
	CRC                      uint32
	Values                   int
	Encoding                 format.Encoding
	// A page of version 1 has its levels within the compressed bytes, in these encodings.
	DefinitionEncoding, RepetitionEncoding format.Encoding
	// A page of version 2 has them in front, and may leave its values Raw too.
	DefinitionBytes, RepetitionBytes int
	Raw                              bool
}

// Decode reads the header at the start of data, and returns its size.
func (h *PageHeader) Decode(data []byte) (int, error) {
	*h = PageHeader{Type: Absent, Uncompressed: Absent, Compressed: Absent}
	d, described := decoder{data: data}, format.IndexPage
	for f := (field{}); d.next(&f); {
		switch f {
		case field{1, integer}:
			h.Type = format.PageType(d.size())
		case field{2, integer}:
			h.Uncompressed = d.size()
		case field{3, integer}:
			h.Compressed = d.size()
		case field{4, integer}:
			h.CRC = uint32(d.int64())
		case field{5, structure}:
			described = format.DataPage
			d.pageV1(h)
		case field{7, structure}:
			described = format.DictionaryPage
			d.pageV1(h)
		case field{8, structure}:
			described = format.DataPageV2
			d.pageV2(h)
		default:
			d.skip(f.kind)
		}
	}
	d.require(h.Type == described && h.Uncompressed >= 0 && h.Compressed >= 0)
	return len(data) - len(d.data), d.err
}

// pageV1 also reads a dictionary's header, which begins alike.
func (d *decoder) pageV1(h *PageHeader) {
	for f := (field{}); d.next(&f); {
		switch f {
		case field{1, integer}:
			h.Values = d.size()
		case field{2, integer}:
			h.Encoding = format.Encoding(d.int32())
		case field{3, integer}:
			h.DefinitionEncoding = format.Encoding(d.int32())
		case field{4, integer}:
			h.RepetitionEncoding = format.Encoding(d.int32())
		default:
			d.skip(f.kind)
		}
	}
}

func (d *decoder) pageV2(h *PageHeader) {
	for f := (field{}); d.next(&f); {
		switch f {
		case field{1, integer}:
			h.Values = d.size()
		case field{4, integer}:
			h.Encoding = format.Encoding(d.int32())
		case field{5, integer}:
			h.DefinitionBytes = d.size()
		case field{6, integer}:
			h.RepetitionBytes = d.size()
		case field{7, boolean}:
			h.Raw = !d.truth
		default:
			d.skip(f.kind)
		}
	}
}

// IndexedPage is what the page index says of a page.
type IndexedPage struct {
	FirstRow int64
	// Extent includes the header.
	Extent     Extent
	Statistics Statistics
}

// DecodePageIndex joins a chunk's column index and offset index. Bounds point into the input.
func DecodePageIndex(columnIndex, offsetIndex []byte) ([]IndexedPage, error) {
	pages, err := DecodeOffsetIndex(offsetIndex)
	if err != nil {
		return nil, err
	}
	d := &decoder{data: columnIndex}
	column := func(k kind, read func(page int, s *Statistics)) {
		i := 0
		d.each(k, func() {
			if d.require(i < len(pages)); d.err == nil {
				read(i, &pages[i].Statistics)
				i++
			}
		})
		d.require(i == len(pages))
	}
	bounded := make([]bool, len(pages))
	for f := (field{}); d.next(&f); {
		switch f {
		case field{1, list}:
			column(boolean, func(i int, _ *Statistics) { bounded[i] = kind(d.byte()) != boolean })
		case field{2, list}:
			column(bytes, func(_ int, s *Statistics) { s.Min = d.bytes() })
		case field{3, list}:
			column(bytes, func(_ int, s *Statistics) { s.Max = d.bytes() })
		case field{5, list}:
			column(integer, func(_ int, s *Statistics) { s.Nulls = d.int64() })
		case field{8, list}:
			column(integer, func(_ int, s *Statistics) { s.NaNs = d.int64() })
		default:
			d.skip(f.kind)
		}
	}
	for i := range pages {
		// An empty maximum is also what writers put where they have none.
		if s := &pages[i].Statistics; !bounded[i] || len(s.Max) == 0 {
			s.Min, s.Max = nil, nil
		}
	}
	return pages, d.err
}

// DecodeOffsetIndex returns a chunk's data pages, without statistics.
func DecodeOffsetIndex(data []byte) (pages []IndexedPage, err error) {
	d := &decoder{data: data}
	for f := (field{}); d.next(&f); {
		if f != (field{1, list}) {
			d.skip(f.kind)
			continue
		}
		d.each(structure, func() {
			page := IndexedPage{FirstRow: Absent, Statistics: noStatistics()}
			for g := (field{}); d.next(&g); {
				switch g {
				case field{1, integer}:
					page.Extent.Offset = d.int64()
				case field{2, integer}:
					page.Extent.Length = d.int64()
				case field{3, integer}:
					page.FirstRow = d.int64()
				default:
					d.skip(g.kind)
				}
			}
			d.require(page.FirstRow >= 0)
			pages = append(pages, page)
		})
	}
	return pages, d.err
}

// DecodeBloomHeader returns where, counted from the start of data, the bits of a
// Bloom filter lie. It fails unless they are split blocks of xxHash, uncompressed.
func DecodeBloomHeader(data []byte) (Extent, error) {
	d, size, known := &decoder{data: data}, 0, 0
	for f := (field{}); d.next(&f); {
		switch f {
		case field{1, integer}:
			size = d.size()
		case field{2, structure}, field{3, structure}, field{4, structure}:
			d.require(d.member() == 1)
			known++
		default:
			d.skip(f.kind)
		}
	}
	d.require(known == 3 && size > 0 && size%32 == 0)
	return Extent{int64(len(data) - len(d.data)), int64(size)}, d.err
}
