package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/parquet/codec"
	"github.com/winnowdb/winnow/storage/parquet/metadata"
)

const (
	// cheapBytes take less time to read than a request does. Ranges are merged across
	// a gap of nearBytes, or of cheapBytes if that does not double their size.
	cheapBytes = 256 << 10
	nearBytes  = 16 << 10
	// requestBytes splits a long range, since one connection is slower than several.
	requestBytes = 8 << 20
	// remoteReadBytes is the least that is read of a chunk that was not fetched.
	remoteReadBytes = 2 << 20
	// maxRequests is the most that one reader has on their way.
	maxRequests = 16
)

// Remote implements storage.Remote.
func (p *part) Remote() bool { return files.IsURL(p.path) }

// Remote implements storage.Remote.
func (u *unit) Remote() bool { return u.part.file.info.Remote() }

// block is the bytes of an object from offset.
type block struct {
	offset int64
	data   []byte
	buffer codec.Buffer
}

// held returns at least n fetched bytes from offset, with slack, or nil.
func (in *input) held(offset, n int64) []byte {
	for _, b := range in.fetched {
		if from := offset - b.offset; from >= 0 && from+n <= int64(len(b.data)) {
			return b.data[from:]
		}
	}
	return nil
}

func (in *input) fetchedSize() (size int64) {
	for i := range in.fetched {
		size += in.fetched[i].buffer.Size()
	}
	return size
}

func (in *input) dropFetched() {
	for i := range in.fetched {
		in.fetched[i].buffer.Release()
	}
	in.fetched, in.pages = nil, nil
}

func near(a, b metadata.Extent) bool {
	return b.Offset-a.Offset-a.Length <= min(max(a.Length+b.Length, nearBytes), cheapBytes)
}

// merged returns the extents in order, with those that lie near each other joined.
func merged(extents []metadata.Extent) []metadata.Extent {
	slices.SortFunc(extents, func(a, b metadata.Extent) int { return cmp.Compare(a.Offset, b.Offset) })
	var joined []metadata.Extent
	for _, e := range extents {
		if n := len(joined) - 1; n >= 0 && near(joined[n], e) {
			joined[n].Length = max(joined[n].Length, e.Offset+e.Length-joined[n].Offset)
		} else {
			joined = append(joined, e)
		}
	}
	return joined
}

// fetch makes sure that the extents, which lie within the file, are held.
func (in *input) fetch(extents []metadata.Extent) error {
	missing := slices.DeleteFunc(slices.Clone(extents), func(e metadata.Extent) bool { return in.held(e.Offset, e.Length) != nil })
	requests, ctx := errgroup.WithContext(in.ctx)
	requests.SetLimit(maxRequests)
	for _, e := range merged(missing) {
		b := block{offset: e.Offset}
		b.data = b.buffer.Resize(int(e.Length))
		in.fetched, in.bytes = append(in.fetched, b), in.bytes+e.Length
		for at := int64(0); at < e.Length; at += requestBytes {
			requests.Go(func() (err error) {
				defer pgerror.Recover(&err)
				return in.handle.ReadAt(ctx, b.data[at:min(at+requestBytes, e.Length)], e.Offset+at)
			})
		}
	}
	err := requests.Wait()
	if err != nil {
		in.dropFetched()
	}
	return err
}

// gather fills data with the extents' bytes, one after another.
func (in *input) gather(data []byte, extents []metadata.Extent) error {
	if in.file.info.Remote() {
		if err := in.fetch(extents); err != nil {
			return err
		}
	}
	for _, e := range extents {
		if held := in.held(e.Offset, e.Length); held != nil {
			copy(data[:e.Length], held)
		} else if err := in.read(data[:e.Length], e.Offset); err != nil {
			return err
		}
		data = data[e.Length:]
	}
	return nil
}

// chunks visits the readable chunks of some slots, and says of each whether its entries are rows.
func (r *reader) chunks(u *unit, slots []int, visit func(c *metadata.Chunk, flat bool)) {
	for _, slot := range slots {
		column := r.slots[slot].column
		if column == storage.RowID || u.part.fields[column] == nil {
			continue
		}
		field := u.part.fields[column]
		for _, l := range field.leaves {
			if c := u.chunk(l); !c.Encrypted && !c.External && c.Pages.Within(u.part.file.dataEnd) {
				visit(c, field.shape == scalarShape)
			}
		}
	}
}

// FetchSize implements storage.Fetcher.
func (r *reader) FetchSize(u storage.Unit, slots []int) (size int64) {
	var extents []metadata.Extent
	r.chunks(u.(*unit), slots, func(c *metadata.Chunk, _ bool) { extents = append(extents, c.Pages) })
	for _, e := range merged(extents) {
		size += e.Length
	}
	return size
}

// cheap reports whether the open unit is remote, and so small that its columns arrive as soon as an index would.
func (r *reader) cheap() bool {
	if !r.unit.Remote() {
		return false
	}
	slots := make([]int, len(r.slots))
	for i := range slots {
		slots[i] = i
	}
	return r.FetchSize(r.unit, slots) <= cheapBytes
}

// Fetch implements storage.Fetcher. Of a chunk with an offset index, it takes only the dictionary and the ranges' pages.
func (r *reader) Fetch(slots []int, ranges []storage.Range) error {
	if err := r.openFile(); err != nil {
		return err
	}
	var err error
	if len(ranges) != 1 || ranges[0] != (storage.Range{End: r.unit.rows}) {
		err = r.locatePages(slots)
	}
	if err == nil {
		var extents []metadata.Extent
		r.chunks(r.unit, slots, func(c *metadata.Chunk, _ bool) { extents = r.in.appendNeeded(extents, c, ranges) })
		err = r.in.fetch(extents)
	}
	if err != nil {
		return locate(err, fmt.Sprintf("row group %d of Parquet file %q", r.unit.group, r.unit.part.path))
	}
	return nil
}

// locatePages reads the offset indexes of some slots. It treats one that makes no sense as none.
func (r *reader) locatePages(slots []int) error {
	var indexed []*metadata.Chunk
	var indexes []metadata.Extent
	r.chunks(r.unit, slots, func(c *metadata.Chunk, flat bool) {
		// Skipping pages of a small chunk would save less than the request for its index costs.
		if flat && c.Pages.Length > cheapBytes && c.OffsetIndex.Within(r.in.file.dataEnd) && c.OffsetIndex.Length <= maxIndexBytes {
			indexed, indexes = append(indexed, c), append(indexes, c.OffsetIndex)
		}
	})
	if err := r.in.fetch(indexes); err != nil {
		return err
	}
	if r.in.pages == nil {
		r.in.pages = map[*metadata.Chunk][]metadata.IndexedPage{}
	}
	for i, c := range indexed {
		pages, err := metadata.DecodeOffsetIndex(r.in.held(indexes[i].Offset, indexes[i].Length)[:indexes[i].Length])
		if err == nil && tile(pages, c) {
			r.in.pages[c] = pages
		}
	}
	return nil
}

// tile reports whether the pages hold the chunk's rows in order, and follow each other up to its end.
func tile(pages []metadata.IndexedPage, c *metadata.Chunk) bool {
	row, end := c.Values, c.Pages.Offset+c.Pages.Length
	for _, p := range slices.Backward(pages) {
		if p.FirstRow >= row || !p.Extent.Within(end) || p.Extent.Offset+p.Extent.Length != end {
			return false
		}
		row, end = p.FirstRow, p.Extent.Offset
	}
	return row == 0 && end >= c.Pages.Offset
}

// pageOf returns the index of the page that holds a row.
func pageOf(pages []metadata.IndexedPage, row int) int {
	return sort.Search(len(pages), func(i int) bool { return pages[i].FirstRow > int64(row) }) - 1
}

func (in *input) appendNeeded(extents []metadata.Extent, c *metadata.Chunk, ranges []storage.Range) []metadata.Extent {
	pages := in.pages[c]
	if pages == nil {
		return append(extents, metadata.Extent{Offset: c.Pages.Offset, Length: min(c.Pages.Length+uncountedBytes, in.file.dataEnd-c.Pages.Offset)})
	}
	if dictionary := pages[0].Extent.Offset - c.Pages.Offset; dictionary > 0 {
		extents = append(extents, metadata.Extent{Offset: c.Pages.Offset, Length: dictionary})
	}
	for _, r := range ranges {
		first, last := pages[pageOf(pages, r.Start)].Extent, pages[pageOf(pages, r.End-1)].Extent
		extents = append(extents, metadata.Extent{Offset: first.Offset, Length: last.Offset + last.Length - first.Offset})
	}
	return extents
}

// jump moves to the located page that holds a row, without the headers of those before it, which were not fetched.
func (c *chunkReader) jump(row int) error {
	for c.nextAt < c.located[0].Extent.Offset {
		err := c.readHeader()
		if err == nil && c.header.Type == format.DictionaryPage {
			err = c.readDictionary()
		}
		if err != nil {
			return err
		}
	}
	i := pageOf(c.located, row)
	end := c.chunk.Values
	if i+1 < len(c.located) {
		end = c.located[i+1].FirstRow
	}
	c.nextAt, c.last = c.located[i].Extent.Offset, int(c.located[i].FirstRow)
	if err := c.nextPage(); err != nil || int64(c.last) == end {
		return err
	}
	return errors.New("a page does not have the rows that its index gives it")
}
