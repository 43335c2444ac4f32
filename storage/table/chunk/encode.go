package chunk

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	"github.com/axiomhq/hyperloglog"
	"github.com/cespare/xxhash/v2"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

const (
	// A chunk of strings is halved until it is no larger than this, or has one row.
	maxBytes = 256 << 10
	// Expanding reserves 8 times the compressed size, which is too much for huge values.
	maxCompressible = 4 << 20
)

// Encoded is a chunk as it is stored.
type Encoded struct {
	Rows int
	Data []byte
	Zone filters.Zone
}

// Encode returns the flat vector v, which has rows, as chunks, and adds its values to distinct.
// Chunks end at multiples of powers of two, so that batches seldom straddle them.
func Encode(v *vector.Vector, distinct *hyperloglog.Sketch) []Encoded {
	e := encoders.Get().(*encoder)
	e.column, e.distinct, e.trained = v, distinct, false
	for start := 0; start < v.Len; start += MaxRows {
		e.split(start, MaxRows)
	}
	chunks := e.chunks
	e.column, e.distinct, e.chunks, e.view = nil, nil, nil, vector.Vector{}
	if cap(e.text) <= maxCompressible {
		encoders.Put(e)
	}
	return chunks
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

type encoder struct {
	column   *vector.Vector
	distinct *hyperloglog.Sketch
	chunks   []Encoded

	// The compressor is trained once for the column, when a chunk first needs it.
	compressor        compressor
	trained, compress bool

	view, filled, entries vector.Vector
	ints, keys            []int64
	slots, firsts         []uint32
	out, text, codes      []byte
}

func (e *encoder) split(start, span int) {
	end := min(start+span, e.column.Len)
	if start >= end {
		return
	}
	e.view.Slice(e.column, start, end)
	v := &e.view
	if v.Wide {
		v = v.Clone()
		v.Narrow()
	}
	v = e.fillNulls(v)
	// Kernels run on a dictionary's entries, and what fills a chunk of NULLs may be no value of its type.
	hasValue := e.view.Nulls == nil || slices.Contains(e.view.Nulls, false)
	values, coded := v, hasValue && e.findDictionary(v)
	if coded {
		e.entries.Take(v, e.firsts)
		values = &e.entries
	}
	if end-start > 1 && values.Spanned() && textSize(values) > maxBytes {
		e.split(start, span/2)
		e.split(start+span/2, span/2)
		return
	}
	nulls := e.view.Nulls
	if coded {
		codes := slices.Clone(e.ints)
		e.out = AppendCount(appendHeader(e.out[:0], asCodes, 0, nulls), values.Len)
		e.out = AppendInts(e.appendValues(e.out, values, nil, false), codes)
	} else {
		e.out = e.appendValues(e.out[:0], values, nulls, true)
	}
	zone := zoneOf(values, nulls)
	if !zone.AllNull {
		Sketch(e.distinct, values)
	}
	e.chunks = append(e.chunks, Encoded{Rows: end - start, Data: bytes.Clone(e.out), Zone: zone})
}

// fillNulls returns v without Nulls, where each NULL has a neighbour's word, or in text the shortest string,
// so that it widens no range and adds no distinct value.
func (e *encoder) fillNulls(v *vector.Vector) *vector.Vector {
	if v.Nulls == nil {
		return v
	}
	f := &e.filled
	f.Reset(v.Type, v.Len)
	f.Data, f.Scale, f.Wide = v.Data, v.Scale, v.Wide
	var filler int64
	spanned, found := v.Spanned(), false
	for i, w := range v.Words {
		if !v.Nulls[i] && (!found || spanned && w>>32 < filler>>32) {
			filler, found = w, true
		}
	}
	for i, w := range v.Words {
		if v.Nulls[i] {
			w = filler
		} else if !spanned {
			filler = w
		}
		f.Words[i] = w
	}
	return f
}

func textSize(v *vector.Vector) (size int) {
	for _, w := range v.Words {
		size += int(w >> 32)
	}
	return size
}

// findDictionary reports whether v has few distinct values. If so, e.firsts has a row of each, and e.ints the codes.
func (e *encoder) findDictionary(v *vector.Vector) bool {
	spanned, limit := v.Spanned(), v.Len/3
	if !spanned {
		// Plain words are quicker to compute on, so a dictionary must halve their size.
		lo, hi := vector.WordBounds(v.Words, nil)
		width := widthOf(hi - lo)
		if limit = min(v.Len/16, 1<<(width/2)); width <= 16 || hasLongRuns(v.Words) {
			return false
		}
	}
	shift := uint(bits.LeadingZeros64(uint64(2*limit + 1)))
	e.slots, e.firsts, e.ints = vector.Resize(e.slots, 1<<(64-shift)), e.firsts[:0], vector.Resize(e.ints, v.Len)
	clear(e.slots)
	e.keys = e.keys[:0]
	slots, codes := e.slots, e.ints
	for i, key := range v.Words {
		if spanned {
			key = keyOf(spanOf(v.Data, key))
		}
		for at := int(uint64(key^key>>29) * 0x9e3779b97f4a7c15 >> shift); ; at = (at + 1) & (len(slots) - 1) {
			if slots[at] == 0 {
				if len(e.firsts) == limit {
					return false
				}
				e.firsts, e.keys = append(e.firsts, uint32(i)), append(e.keys, key)
				slots[at] = uint32(len(e.firsts))
			}
			if code := slots[at] - 1; e.keys[code] == key && (!spanned || key >= 0 || v.Text(int(e.firsts[code])) == v.Text(i)) {
				codes[i] = int64(code)
				break
			}
		}
	}
	return true
}

// These hashes are the same in every process, since sketches are stored.

func hashWord(w int64) uint64 {
	h := uint64(w) * 0x9e3779b97f4a7c15
	h = (h ^ h>>32) * 0xd6e8feb86659fd93
	h = (h ^ h>>32) * 0xd6e8feb86659fd93
	return h ^ h>>32
}

// A string shorter than this fits in a word with its length.
const shortString = 8

// keyOf returns a word that is the same for equal strings, and differs for short ones that are not equal.
func keyOf(b []byte) int64 {
	if len(b) >= shortString {
		return int64(xxhash.Sum64(b) | 1<<63)
	}
	key := int64(len(b)) << 56
	if cap(b) >= 8 {
		return key | int64(binary.LittleEndian.Uint64(b[:8])&(1<<(8*len(b))-1))
	}
	for i, c := range b {
		key |= int64(c) << (8 * i)
	}
	return key
}

// spanOf is Vector.Bytes with the capacity left in, for keyOf.
func spanOf(data []byte, w int64) []byte { return data[uint32(w):][:w>>32] }

// NewSketch returns an empty counter of distinct values, good to about 3%.
func NewSketch() *hyperloglog.Sketch {
	s, _ := hyperloglog.NewSketch(10, false) // Only a precision out of range fails.
	return s
}

// Sketch adds the values of the flat vector v to distinct.
func Sketch(distinct *hyperloglog.Sketch, v *vector.Vector) {
	spanned := v.Spanned()
	// Most repeats are caught here, which is much cheaper than the sketch.
	var recent [4096]int64
	recent[0] = 1
	for i, key := range v.Words {
		if v.IsNull(i) {
			continue
		}
		if spanned {
			key = keyOf(spanOf(v.Data, key))
		}
		if slot := &recent[key&4095]; *slot != key {
			*slot = key
			distinct.InsertHash(hashWord(key))
		}
	}
}

func appendHeader(dst []byte, form, scale int, nulls []bool) []byte {
	dst = AppendCount(AppendCount(dst, form), scale)
	if !slices.Contains(nulls, true) {
		return AppendCount(dst, 0)
	}
	dst = AppendCount(dst, 1)
	at := len(dst)
	dst = append(dst, make([]byte, (len(nulls)+7)/8)...)
	for i, null := range nulls {
		if null {
			dst[at+i>>3] |= 1 << (i & 7)
		}
	}
	return dst
}

// appendValues appends a chunk that has no dictionary.
func (e *encoder) appendValues(dst []byte, v *vector.Vector, nulls []bool, mayCompress bool) []byte {
	if !v.Spanned() {
		e.ints = append(e.ints[:0], v.Words...)
		return AppendInts(appendHeader(dst, asWords, v.Scale, nulls), e.ints)
	}
	e.ints, e.text = append(e.ints[:0], 0), e.text[:0]
	for i := range v.Len {
		if nulls == nil || !nulls[i] {
			e.text = append(e.text, v.Bytes(i)...)
		}
		e.ints = append(e.ints, int64(len(e.text)))
	}
	text := e.text
	if (mayCompress || len(text) > 16<<10) && e.worthCompressing(len(text)) {
		text = e.compressText()
		dst = e.compressor.append(appendHeader(dst, asCompressedText, 0, nulls))
	} else {
		dst = appendHeader(dst, asText, 0, nulls)
	}
	return AppendInts(append(AppendCount(dst, len(text)), text...), e.ints)
}

func (e *encoder) worthCompressing(size int) bool {
	if size < 4<<10 || size > maxCompressible {
		return false
	}
	if !e.trained {
		e.trained, e.compress = true, e.compressor.train(e.column)
	}
	return e.compress
}

// compressText returns the codes of e.text, and moves the bounds in e.ints to them.
func (e *encoder) compressText() []byte {
	e.text, e.codes = slices.Grow(e.text, 8), e.codes[:0]
	var start int64
	for i, end := range e.ints[1:] {
		e.codes = e.compressor.compress(e.codes, e.text[start:end])
		start, e.ints[i+1] = end, int64(len(e.codes))
	}
	return e.codes
}

// Longer bounds would bloat the headers, which stay in memory.
const maxBoundBytes = 64

// zoneOf summarizes a chunk with the given NULLs, whose other rows hold just what values does.
func zoneOf(values *vector.Vector, nulls []bool) filters.Zone {
	z := filters.Zone{NullsKnown: true, Exact: true}
	for _, null := range nulls {
		if null {
			z.Nulls++
		}
	}
	if z.AllNull = nulls != nil && z.Nulls == int64(len(nulls)); z.AllNull || !values.Type.Ordered() {
		return z
	}
	lo, hi := extremes(values)
	z.Min, z.Max, z.HasMin, z.HasMax = values.Value(lo), values.Value(hi), true, true
	if f := z.Max.Float(); values.Type.Layout() == types.LayoutFloat && f != f {
		z.Max, z.HasMax = types.Value{}, false
	}
	if len(z.Min.Bytes) > maxBoundBytes || len(z.Max.Bytes) > maxBoundBytes {
		shorten(&z, values.Type)
	}
	return z
}

// extremes returns the rows with the least and the greatest value.
func extremes(v *vector.Vector) (lo, hi int) {
	if !v.Spanned() {
		words := v.OrderedWords(new(vector.Vector))
		least, greatest := vector.WordBounds(words, nil)
		return slices.Index(words, least), slices.Index(words, greatest)
	}
	for i := 1; i < v.Len; i++ {
		if vector.Compare(v, i, v, lo) < 0 {
			lo = i
		} else if vector.Compare(v, i, v, hi) > 0 {
			hi = i
		}
	}
	return lo, hi
}

// shorten replaces long bounds with short ones that are a little wider, or with none.
func shorten(z *filters.Zone, t types.Type) {
	z.Exact = false
	if len(z.Min.Bytes) > maxBoundBytes {
		z.Min, z.HasMin = types.TextValue(string([]byte(z.Min.Bytes[:maxBoundBytes]))), t.Bytewise()
	}
	if len(z.Max.Bytes) > maxBoundBytes {
		prefix := []byte(z.Max.Bytes[:maxBoundBytes])
		prefix[maxBoundBytes-1]++
		z.Max, z.HasMax = types.TextValue(string(prefix)), t.Bytewise() && prefix[maxBoundBytes-1] != 0
	}
}
