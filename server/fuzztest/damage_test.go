package fuzztest

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

var damages = flag.Int("damages", 300, "how many damaged files TestDamagedParquet reads")

const dataCorrupted = "XX001"

// record has the encodings and the nesting that Winnow reads but does not write.
type record struct {
	ID     int64            `parquet:"id,delta"`
	Name   string           `parquet:"name,delta"`
	Kind   *string          `parquet:"kind,dict"`
	Size   float64          `parquet:"size,split"`
	Grid   [][]int32        `parquet:"grid,list"`
	Labels map[string]int32 `parquet:"labels"`
}

func (p *program) recordFile(options ...parquetgo.WriterOption) []byte {
	records := make([]record, 40)
	for i := range records {
		records[i] = record{ID: int64(i), Name: fmt.Sprint("name ", i), Size: float64(i) / 3}
		if i%3 > 0 {
			records[i].Kind, records[i].Grid, records[i].Labels = new(fmt.Sprint(i%4)), [][]int32{{1, 2}, {}}, map[string]int32{"a": 1}
		}
	}
	var out bytes.Buffer
	p.check(parquetgo.Write(&out, records, append(options, parquetgo.BloomFilters(parquetgo.SplitBlockFilter(10, "id")))...))
	return out.Bytes()
}

// soundFiles returns files with a column id.
func (p *program) soundFiles() (files [][]byte) {
	p.createTables()
	path := filepath.Join(p.dir, "sound.parquet")
	for _, codec := range bars("none|snappy|zstd|gzip|brotli|lz4") {
		p.run(fmt.Sprintf("COPY kinds_file TO %s (FORMAT parquet, COMPRESSION %s)", quoted(path), quoted(codec)))
		data, err := os.ReadFile(path)
		p.check(err)
		files = append(files, data)
	}
	for i, codec := range []compress.Codec{&parquetgo.Uncompressed, &parquetgo.Uncompressed, &parquetgo.Snappy, &parquetgo.Lz4Raw} {
		files = append(files, p.recordFile(parquetgo.Compression(codec), parquetgo.DataPageVersion(1+i%2), parquetgo.MaxRowsPerRowGroup(25)))
	}
	return files
}

// read returns the SQLSTATE of a scan of the whole file, and gives it to the plans that skip.
func (p *program) read(data []byte, what string) string {
	p.t.Helper()
	// The name is new each time, since a file of the same size and time would have its footer in the cache.
	file, err := os.CreateTemp(p.dir, "*.parquet")
	p.check(err)
	p.check(file.Close())
	p.check(os.WriteFile(file.Name(), data, 0o600))
	from := fmt.Sprintf(" FROM read_parquet(%s) /* %s */ ", quoted(file.Name()), what)
	state := p.try("SELECT *" + from)
	for _, sql := range []string{"SELECT count(*), min(id), max(id)" + from, "SELECT *" + from + "WHERE id = 24", "SELECT *" + from + "ORDER BY 1 DESC, 2 LIMIT 2"} {
		p.try(sql)
	}
	p.check(os.Remove(file.Name()))
	return state
}

// withoutChecksums zeroes the pages' checksums, which would otherwise keep the damage from the decoders.
func (p *program) withoutChecksums(data []byte) []byte {
	data = bytes.Clone(data)
	for _, page := range p.pagesOf(data) {
		if page.header.CRC != 0 {
			stored := binary.AppendVarint(nil, int64(page.header.CRC))
			at := page.at + bytes.Index(data[page.at:], stored)
			for i := range stored {
				data[at+i] &= 0x80
			}
		}
	}
	return data
}

func TestDamagedParquet(t *testing.T) {
	p := start(t)
	files := p.soundFiles()
	for _, data := range files {
		files = append(files, p.withoutChecksums(data))
	}
	for i, data := range files {
		if state := p.read(data, "sound"); state != succeeded {
			t.Fatalf("sound file %d gives %s", i, state)
		}
	}
	random, states := rand.New(rand.NewPCG(*seed, 0)), map[string]int{}
	for range *damages {
		which := random.IntN(len(files))
		data := bytes.Clone(files[which])
		at := random.IntN(len(data))
		what := fmt.Sprintf("file %d, byte %d", which, at)
		switch random.IntN(10) {
		case 0:
			data, what = data[:at], what+" is the end"
		case 1:
			end := min(at+1+random.IntN(100), len(data))
			data, what = slices.Delete(data, at, end), fmt.Sprintf("%s up to %d is cut out", what, end)
		default:
			data[at] ^= []byte{1 << random.IntN(8), ^data[at] | 1, byte(1 + random.IntN(255))}[random.IntN(3)]
			what = fmt.Sprintf("%s is set to %d", what, data[at])
		}
		states[p.read(data, what)]++
	}
	t.Logf("%d files by SQLSTATE: %v", *damages, states)
	if states[dataCorrupted] < *damages/10 {
		t.Error("too little of the damage was noticed")
	}
}

// page is the header of a page, which lies from at up to body.
type page struct {
	at, body int
	header   format.PageHeader
}

// footerOf also shows that another reader opens the file.
func (p *program) footerOf(data []byte) *format.FileMetaData {
	file, err := parquetgo.OpenFile(bytes.NewReader(data), int64(len(data)))
	p.check(err)
	return file.Metadata()
}

func (p *program) pagesOf(data []byte) (pages []page) {
	for _, group := range p.footerOf(data).RowGroups {
		for _, c := range group.Columns {
			at := int(c.MetaData.DataPageOffset)
			if c.MetaData.DictionaryPageOffset > 0 {
				at = int(c.MetaData.DictionaryPageOffset)
			}
			for end := at + int(c.MetaData.TotalCompressedSize); at < end; {
				in, next := bytes.NewReader(data[at:]), page{at: at}
				p.check(thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(in)).Decode(&next.header))
				next.body = len(data) - in.Len()
				pages, at = append(pages, next), next.body+int(next.header.CompressedPageSize)
			}
		}
	}
	return pages
}
