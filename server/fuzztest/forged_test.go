package fuzztest

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// forgery is a file of one column of 32-bit integers, whose parts need not agree.
type forgery struct {
	rows    int64
	groups  int
	codec   format.CompressionCodec
	headers []format.PageHeader
	bodies  [][]byte
	bounds  []byte
}

func (f *forgery) addPage(values int32, encoding format.Encoding, body []byte) *format.PageHeader {
	header := format.PageHeader{Type: format.DataPage, UncompressedPageSize: int32(len(body)), CompressedPageSize: int32(len(body))}
	header.DataPageHeader = thrift.New(format.DataPageHeader{NumValues: values, Encoding: encoding})
	f.headers, f.bodies = append(f.headers, header), append(f.bodies, body)
	return &f.headers[len(f.headers)-1]
}

// addDictionary adds one of the entries 24 and 7.
func (f *forgery) addDictionary() *format.PageHeader {
	header := f.addPage(0, format.Plain, twoValues)
	*header = format.PageHeader{Type: format.DictionaryPage, UncompressedPageSize: 8, CompressedPageSize: 8, CRC: int32(crc32.ChecksumIEEE(twoValues))}
	header.DictionaryPageHeader = thrift.New(format.DictionaryPageHeader{NumValues: 2})
	return header
}

var twoValues = []byte{24, 0, 0, 0, 7, 0, 0, 0}

func withFooter(pages, footer []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(slices.Concat([]byte("PAR1"), pages, footer), uint32(len(footer))), "PAR1"...)
}

func (p *program) forge(f forgery) []byte {
	var pages []byte
	chunk := format.ColumnMetaData{Type: format.Int32, PathInSchema: []string{"id"}, Codec: f.codec, NumValues: f.rows, DataPageOffset: 4}
	for i := range f.headers {
		header, err := thrift.Marshal(new(thrift.CompactProtocol), &f.headers[i])
		p.check(err)
		pages = slices.Concat(pages, header, f.bodies[i])
		chunk.TotalUncompressedSize += int64(len(header)) + int64(f.headers[i].UncompressedPageSize)
	}
	chunk.TotalCompressedSize, chunk.Statistics.MinValue, chunk.Statistics.MaxValue = int64(len(pages)), f.bounds, f.bounds
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &format.FileMetaData{
		Version: 1, NumRows: f.rows * int64(f.groups),
		Schema: []format.SchemaElement{
			{Name: "schema", NumChildren: thrift.New[int32](1)},
			{Name: "id", Type: thrift.New(format.Int32), RepetitionType: thrift.New(format.Required)},
		},
		RowGroups: slices.Repeat([]format.RowGroup{{NumRows: f.rows, Columns: []format.ColumnChunk{{MetaData: chunk}}}}, f.groups),
	})
	p.check(err)
	return withFooter(pages, footer)
}

// These are the files on which parquet-go's own reader panics, miscounts or allocates without bound.
func TestForgedParquet(t *testing.T) {
	p := start(t)
	// A run of the code that follows, after the width of the codes.
	run := func(length uint64, code byte) []byte { return append(binary.AppendUvarint([]byte{8}, length<<1), code) }
	for _, c := range []struct {
		name, want string
		change     func(*forgery)
	}{
		{"a sound file", succeeded, func(f *forgery) { f.addPage(2, format.Plain, twoValues) }},
		{"a sound dictionary", succeeded, func(f *forgery) { f.addDictionary(); f.addPage(2, format.RLEDictionary, run(2, 1)) }},
		{"more row groups than 16 bits count", succeeded, func(f *forgery) { f.addPage(2, format.Plain, twoValues); f.groups = 33_000 }},
		{"bounds of a wrong length", succeeded, func(f *forgery) { f.addPage(2, format.Plain, twoValues); f.bounds = []byte{1} }},
		{"a run of 2^31 codes", succeeded, func(f *forgery) { f.addDictionary(); f.addPage(2, format.RLEDictionary, run(math.MaxInt32, 1)) }},
		{"a code past the dictionary", dataCorrupted, func(f *forgery) { f.addDictionary(); f.addPage(2, format.RLEDictionary, run(2, 2)) }},
		{"a changed dictionary", dataCorrupted, func(f *forgery) { f.addDictionary().CRC++; f.addPage(2, format.RLEDictionary, run(2, 1)) }},
		{"a dictionary of 2^31 entries", dataCorrupted, func(f *forgery) {
			f.addDictionary().DictionaryPageHeader.V.NumValues = math.MaxInt32
			f.addPage(2, format.RLEDictionary, run(2, 1))
		}},
		{"a chunk cut between pages", dataCorrupted, func(f *forgery) { f.addPage(2, format.Plain, twoValues); f.rows = 4 }},
		{"a page of too many values", dataCorrupted, func(f *forgery) { f.addPage(2, format.Plain, twoValues); f.rows = 1 }},
		{"a page of too few bytes", dataCorrupted, func(f *forgery) { f.addPage(2, format.Plain, twoValues[:7]) }},
		{"a page of 2 GB", dataCorrupted, func(f *forgery) { f.addPage(2, format.Plain, twoValues).CompressedPageSize = math.MaxInt32 }},
		{"damaged LZ4", dataCorrupted, func(f *forgery) { f.addPage(2, format.Plain, bytes.Repeat([]byte{0xff}, 8)); f.codec = format.Lz4Raw }},
		{"Snappy that claims 2 GB", dataCorrupted, func(f *forgery) {
			f.addPage(2, format.Plain, binary.AppendUvarint(nil, math.MaxInt32)).UncompressedPageSize = math.MaxInt32
			f.codec = format.Snappy
		}},
		{"Brotli that claims 2 GB", outOfMemory, func(f *forgery) {
			f.addPage(2, format.Plain, twoValues).UncompressedPageSize = math.MaxInt32
			f.codec = format.Brotli
		}},
		{"deltas that stand for 1 GB", outOfMemory, func(f *forgery) {
			f.rows = 1 << 27
			f.addPage(1<<27, format.DeltaBinaryPacked, append(binary.AppendUvarint([]byte{0x80, 1, 4}, 1<<27), 0))
		}},
	} {
		f := forgery{rows: 2, groups: 1}
		c.change(&f)
		if got := p.read(p.forge(f), c.name); got != c.want {
			t.Errorf("%s gives %s, want %s", c.name, got, c.want)
		}
	}
	// Field 2, the schema, is a list of 2^31 structures.
	if got := p.read(withFooter(nil, binary.AppendUvarint([]byte{0x29, 0xfc}, math.MaxInt32)), "a long list"); got != dataCorrupted {
		t.Errorf("a footer with a list of 2^31 fields gives %s", got)
	}
}
