package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/parquet/codec"
	"github.com/winnowdb/winnow/storage/parquet/encoding"
	"github.com/winnowdb/winnow/storage/parquet/metadata"
)

const (
	// headerBytes is read for a page's header, and minReadBytes for its body, so that small pages share a read.
	headerBytes    = 1 << 10
	minReadBytes   = 16 << 10
	maxHeaderBytes = 16 << 20
	// uncountedBytes allows for old writers that left the dictionary's header out of a chunk's size.
	uncountedBytes = 100
	// plausiblePageBytes is the size up to which a page need not be vouched for by its chunk's total.
	plausiblePageBytes = 16 << 20
)

// input is the file that a reader has open.
type input struct {
	ctx    context.Context
	handle files.File
	file   *file
	bytes  int64
	// fetched is what is kept of an object for the open row group, and pages where some of its chunks' pages lie.
	fetched []block
	pages   map[*metadata.Chunk][]metadata.IndexedPage
}

func (in *input) read(p []byte, offset int64) error {
	in.bytes += int64(len(p))
	return in.handle.ReadAt(in.ctx, p, offset)
}

// chunkReader walks the pages of one column chunk. An entry is a value, a NULL or an empty list.
type chunkReader struct {
	in    *input
	chunk *metadata.Chunk
	// located is the chunk's data pages, if they are known without reading their headers.
	located []metadata.IndexedPage

	// header is that of the current page, whose body lies from bodyAt up to nextAt.
	header              metadata.PageHeader
	bodyAt, nextAt, end int64
	// The current page has the chunk's entries from first up to last.
	first, last int
	loaded      bool
	rep, def    encoding.Hybrid
	values

	// window is the file's bytes from windowAt.
	window       []byte
	windowAt     int64
	buffer       codec.Buffer
	legacyLevels [2][]byte
}

// open moves to before the first page of l's chunk, whose values are to be read as target.
func (c *chunkReader) open(in *input, group int, l *leaf, target types.Type) error {
	chunk := &in.file.footer.RowGroups[group].Chunks[l.index]
	switch {
	case chunk.Encrypted:
		return pgerror.Unsupported("encryption")
	case chunk.External:
		return pgerror.Unsupported("a column that is kept in another file")
	case chunk.Type != l.physical:
		return fmt.Errorf("the chunk has type %v and the schema %v", chunk.Type, l.physical)
	case !chunk.Pages.Within(in.file.dataEnd):
		return errors.New("the chunk lies outside the file")
	}
	c.in, c.chunk, c.window, c.located = in, chunk, nil, in.pages[chunk]
	c.nextAt, c.end = chunk.Pages.Offset, min(chunk.Pages.Offset+chunk.Pages.Length+uncountedBytes, in.file.dataEnd)
	c.first, c.last, c.loaded = 0, 0, false
	c.leaf, c.target, c.hasDictionary = l, target, false
	return nil
}

// fetch returns at least n bytes from offset, with slack. If it must read, it reads up to ahead bytes.
func (c *chunkReader) fetch(offset int64, n, ahead int) ([]byte, error) {
	if from := offset - c.windowAt; from >= 0 && from+int64(n) <= int64(len(c.window)) {
		return c.window[from:], nil
	}
	if c.in.file.info.Remote() {
		if data := c.in.held(offset, int64(n)); data != nil {
			c.window, c.windowAt = data[:min(int64(len(data)), c.end-offset)], offset
			return c.window, nil
		}
		ahead = max(ahead, remoteReadBytes)
	}
	c.window, c.windowAt = c.buffer.Resize(int(min(int64(ahead), c.end-offset))), offset
	if err := c.in.read(c.window, offset); err != nil {
		c.window = nil
		return nil, err
	}
	return c.window, nil
}

func (c *chunkReader) readHeader() error {
	left := int(c.end - c.nextAt)
	for n := 1; n <= min(left, maxHeaderBytes); {
		data, err := c.fetch(c.nextAt, n, max(headerBytes, 8*n))
		if err != nil {
			return err
		}
		size, err := c.header.Decode(data)
		if err == metadata.ErrShort {
			n = len(data) + 1
			continue
		}
		if err != nil {
			return errors.New("a page's header is malformed")
		}
		if size+c.header.Compressed > left {
			return errors.New("a page runs past the end of its chunk")
		}
		if limit := max(c.chunk.Uncompressed, plausiblePageBytes); int64(c.header.Uncompressed) > limit {
			return errors.New("a page is larger than its chunk")
		}
		c.bodyAt = c.nextAt + int64(size)
		c.nextAt = c.bodyAt + int64(c.header.Compressed)
		return nil
	}
	return fmt.Errorf("the chunk ends after %d of its %d values", c.last, c.chunk.Values)
}

// nextPage moves to the next data page, of which it reads only the header.
func (c *chunkReader) nextPage() error {
	for {
		if err := c.readHeader(); err != nil {
			return err
		}
		switch c.header.Type {
		case format.DataPage, format.DataPageV2:
			if int64(c.last+c.header.Values) > c.chunk.Values {
				return fmt.Errorf("the pages hold more than the chunk's %d values", c.chunk.Values)
			}
			c.first, c.last, c.loaded = c.last, c.last+c.header.Values, false
			return nil
		case format.DictionaryPage:
			if err := c.readDictionary(); err != nil {
				return err
			}
		}
	}
}

func (c *chunkReader) readDictionary() error {
	if c.hasDictionary || c.last > 0 {
		return errors.New("a dictionary is not the chunk's first page")
	}
	body, err := c.body()
	if err != nil {
		return err
	}
	return c.loadDictionary(&c.header, c.chunk.Codec, body)
}

// body returns the current page's stored bytes.
func (c *chunkReader) body() ([]byte, error) {
	size := c.header.Compressed
	data, err := c.fetch(c.bodyAt, size, max(size+headerBytes, minReadBytes))
	if err != nil {
		return nil, err
	}
	// Some writers give a checksum of zero for none.
	if c.header.CRC != 0 && crc32.ChecksumIEEE(data[:size]) != c.header.CRC {
		return nil, errors.New("a page's checksum does not match")
	}
	return data[:size], nil
}

// load reads the current page and starts on its levels and values.
func (c *chunkReader) load() error {
	body, err := c.body()
	if err != nil {
		return err
	}
	start := 0
	if c.header.Type == format.DataPageV2 {
		err = c.splitV2(body)
	} else {
		start, err = c.splitV1(body)
	}
	if err == nil {
		err = c.startValues(c.header.Encoding, start, c.header.Values)
	}
	c.loaded = err == nil
	return err
}

// splitV1 returns where the page's values start.
func (c *chunkReader) splitV1(body []byte) (start int, err error) {
	if err := c.page.Reset(c.chunk.Codec, body, c.header.Uncompressed); err != nil {
		return 0, err
	}
	if start, err = c.levelsV1(&c.rep, &c.legacyLevels[0], c.leaf.maxRep, c.header.RepetitionEncoding, 0); err != nil {
		return 0, err
	}
	return c.levelsV1(&c.def, &c.legacyLevels[1], c.leaf.maxDef, c.header.DefinitionEncoding, start)
}

// levelsV1 starts runs on the levels at start in the page, and returns where they end.
func (c *chunkReader) levelsV1(runs *encoding.Hybrid, legacy *[]byte, maxLevel uint32, coding format.Encoding, start int) (int, error) {
	width := bits.Len32(maxLevel)
	switch {
	case width == 0:
		return start, runs.Reset(nil, 0)
	case coding == format.RLE:
		data, err := prefixed(&c.page, start)
		if err != nil {
			return 0, err
		}
		return start + 4 + len(data), runs.Reset(data, width)
	case coding == format.BitPacked:
		end := start + (c.header.Values*width+7)/8
		data, err := c.page.Need(end)
		if err != nil {
			return 0, err
		}
		*legacy = append(encoding.AppendLegacyLevels((*legacy)[:0], data[start:], width, c.header.Values), make([]byte, codec.Slack)...)
		return end, runs.Reset((*legacy)[:len(*legacy)-codec.Slack], width)
	}
	return 0, fmt.Errorf("levels have the encoding %d", coding)
}

// prefixed returns the bytes whose length stands at start in the page.
func prefixed(page *codec.Page, start int) ([]byte, error) {
	data, err := page.Need(start + 4)
	if err != nil {
		return nil, err
	}
	end := start + 4 + int(binary.LittleEndian.Uint32(data[start:]))
	if data, err = page.Need(end); err != nil {
		return nil, err
	}
	return data[start+4 : end], nil
}

func (c *chunkReader) splitV2(body []byte) error {
	h, method := &c.header, c.chunk.Codec
	levels := h.RepetitionBytes + h.DefinitionBytes
	if levels > len(body) || levels > h.Uncompressed {
		return errors.New("a page is shorter than its levels")
	}
	if h.Raw {
		method = format.Uncompressed
	}
	if err := c.page.Reset(method, body[levels:], h.Uncompressed-levels); err != nil {
		return err
	}
	return errors.Join(
		c.rep.Reset(body[:h.RepetitionBytes], bits.Len32(c.leaf.maxRep)),
		c.def.Reset(body[h.RepetitionBytes:levels], bits.Len32(c.leaf.maxDef)),
	)
}

func (c *chunkReader) size() int64 { return c.buffer.Size() + c.values.size() }

// release frees the buffers and forgets the file. The vectors' memory stays, for the next use.
func (c *chunkReader) release() {
	c.in, c.chunk, c.window, c.located, c.rep, c.def = nil, nil, nil, nil, encoding.Hybrid{}, encoding.Hybrid{}
	c.buffer.Release()
	c.values.release()
}
