package parquet

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/bloom/xxhash"
	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/parquet/metadata"
)

const (
	maxIndexBytes    = 64 << 20
	bloomHeaderBytes = 64
	// bloomBytesPerRead is the size of filter that costs as much to read whole as one more read of a single block does.
	bloomBytesPerRead = 16 << 10
)

// readExtents returns the extents' bytes one after another, valid until the next call, or nil if one is not in the file.
func (r *reader) readExtents(extents ...metadata.Extent) ([]byte, error) {
	size := 0
	for _, e := range extents {
		if !e.Within(r.unit.part.file.dataEnd) || e.Length > maxIndexBytes {
			return nil, nil
		}
		size += int(e.Length)
	}
	if err := r.openFile(); err != nil {
		return nil, err
	}
	data := r.index.Resize(size)
	if err := r.in.gather(data, extents); err != nil {
		return nil, locate(err, "an index of Parquet file "+r.unit.part.path)
	}
	return data, nil
}

// Pages treats an index that makes no sense as none.
func (r *reader) Pages(slot int) ([]storage.Page, error) {
	u, column := r.unit, r.slots[slot].column
	l := u.leaf(column)
	if l == nil || r.cheap() {
		return nil, nil
	}
	chunk := u.chunk(l)
	data, err := r.readExtents(chunk.ColumnIndex, chunk.OffsetIndex)
	if data == nil {
		return nil, err
	}
	indexed, err := metadata.DecodePageIndex(data[:chunk.ColumnIndex.Length], data[chunk.ColumnIndex.Length:])
	if err != nil || len(indexed) < 2 || indexed[0].FirstRow != 0 {
		return nil, nil
	}
	// A writer that was told to keep no bounds may still fill the index with zeros.
	z := u.part.file.newZoner(l)
	z.ordered = z.ordered && u.part.file.zones(l)[u.group].HasMin
	pages, end := make([]storage.Page, len(indexed)), int64(u.rows)
	for i := len(indexed) - 1; i >= 0; i-- {
		start := indexed[i].FirstRow
		if start >= end {
			return nil, nil
		}
		zone := widenZone(z.zone(&indexed[i].Statistics, end-start), l.typ, r.dataset.columns[column].Type)
		zone.Exact = false // an index may round its bounds outward
		pages[i], end = storage.Page{Start: int(start), End: int(end), Zone: zone}, start
	}
	return pages, nil
}

// MayContain treats a filter that makes no sense as none.
func (r *reader) MayContain(slot int, values []types.Value) (bool, error) {
	u, column := r.unit, r.slots[slot].column
	l := u.leaf(column)
	if l == nil || u.chunk(l).Bloom.Offset <= 0 {
		return true, nil
	}
	// Where a dictionary grew too large, parquet-go leaves the values that came later out of the filter.
	if chunk := u.chunk(l); chunk.HasDictionary && chunk.HasPlainPages && u.part.file.byParquetGo() {
		return true, nil
	}
	hashes, ok := l.hashes(r.dataset.columns[column].Type, values)
	if !ok {
		return true, nil
	}
	at := u.chunk(l).Bloom.Offset
	length := int64(bloomHeaderBytes)
	if u.Remote() && u.chunk(l).Bloom.Length <= cheapBytes {
		length = max(length, u.chunk(l).Bloom.Length) // The bits come with the header.
	}
	header, err := r.readExtents(metadata.Extent{Offset: at, Length: min(length, u.part.file.dataEnd-at)})
	if header == nil {
		return true, err
	}
	filter, err := metadata.DecodeBloomHeader(header)
	if stated := u.chunk(l).Bloom.Length; err != nil || stated != 0 && stated != filter.Offset+filter.Length {
		return true, nil
	}
	filter.Offset += at
	return r.probe(filter, hashes)
}

// probe reads the whole filter, or just the block for each hash if those are few.
func (r *reader) probe(filter metadata.Extent, hashes []uint64) (bool, error) {
	whole := filter.Length <= int64(len(hashes))*bloomBytesPerRead || len(hashes) > 1 && r.unit.Remote()
	var data []byte
	for _, hash := range hashes {
		var err error
		if !whole {
			block := int64(hash >> 32 * uint64(filter.Length/bloom.BlockSize) >> 32)
			data, err = r.readExtents(metadata.Extent{Offset: filter.Offset + block*bloom.BlockSize, Length: bloom.BlockSize})
		} else if data == nil {
			data, err = r.readExtents(filter)
		}
		if data == nil || bloom.MakeSplitBlockFilter(data).Check(hash) {
			return true, err
		}
	}
	return false, nil
}

// hashes returns the hashes of the values, of type t, as l would store them, unless that is in doubt for one.
func (l *leaf) hashes(t types.Type, values []types.Value) (hashes []uint64, ok bool) {
	if t != l.typ && (integerDigits[t] == 0 || integerDigits[l.typ] == 0) {
		return nil, false
	}
	var stored []byte
	for _, v := range values {
		if stored, ok = l.appendStored(stored[:0], v); !ok || v.Null {
			return nil, false
		}
		hashes = append(hashes, xxhash.Sum64(stored))
	}
	return hashes, true
}

// appendStored appends the one form in which l can store v. If l cannot hold v, any bytes will do.
func (l *leaf) appendStored(dst []byte, v types.Value) ([]byte, bool) {
	word, ok := v.Word, true
	if l.typ.OID == types.OIDNumeric {
		word, ok = v.Decimal().Floor(l.scale)
	}
	switch l.form {
	case bytesForm, textForm:
		return append(dst, v.Bytes...), true
	case decimalForm:
		for i := l.width - 1; i >= 0; i-- {
			dst = append(dst, byte(word>>min(8*i, 63)))
		}
		return dst, ok && l.width > 0
	case floatForm, doubleForm:
		// Zero and NaN have several forms.
		if ok = v.Float() != 0 && !math.IsNaN(v.Float()); l.form == floatForm {
			word = int64(math.Float32bits(float32(v.Float())))
		}
	case signedForm, unsigned32Form, unsigned64Form:
		if s := l.shift; s.times != 0 {
			ok = word >= s.lo*s.times+s.plus && word <= s.hi*s.times+s.plus
			word = (word - s.plus) / s.times
		}
	default:
		return dst, false
	}
	return binary.LittleEndian.AppendUint64(dst, uint64(word))[:len(dst)+l.width], ok && l.physical != format.Boolean
}
