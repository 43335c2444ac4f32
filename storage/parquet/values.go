package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/parquet/codec"
	"github.com/winnowdb/winnow/storage/parquet/encoding"
	"github.com/winnowdb/winnow/storage/parquet/metadata"
)

const plainDictionary = format.PlainDictionary //nolint:staticcheck // Deprecated, but writers still use it.

// sparseRatio is the number of rows for each chosen one beyond which it is cheaper to
// visit the chosen ones than to pass over all with vector instructions.
const sparseRatio = 6

// decompressStep is how far past its need a walk over byte arrays decompresses.
const decompressStep = 16 << 10

// values decodes the values of one page after another. NULLs are not among them.
type values struct {
	leaf   *leaf
	target types.Type

	page       codec.Page
	transcoder encoding.Transcoder
	// A coded page has dictionary codes in runs. A page of booleans has its bits there.
	coded bool
	runs  encoding.Hybrid
	// In a plain page, value number index begins at offset.
	index, offset int

	hasDictionary   bool
	dictionary      vector.Vector
	dictionaryBytes codec.Buffer

	spans, narrow vector.Vector
	words         []int64
	codes         []uint32
}

func (v *values) loadDictionary(h *metadata.PageHeader, method format.CompressionCodec, body []byte) error {
	if h.Encoding != format.Plain && h.Encoding != plainDictionary {
		return fmt.Errorf("a dictionary has the encoding %d", h.Encoding)
	}
	if err := v.page.Reset(method, body, h.Uncompressed); err != nil {
		return err
	}
	data, err := v.page.Need(h.Uncompressed)
	if err != nil {
		return err
	}
	// The dictionary outlives the page's buffer.
	kept := v.dictionaryBytes.Resize(len(data))
	copy(kept, data)
	v.page.Set(kept)
	most := len(kept) / 4
	if v.leaf.physical == format.Boolean {
		most = 8 * len(kept)
	} else if v.leaf.width > 0 {
		most = len(kept) / v.leaf.width
	}
	if h.Values > most {
		return codec.ErrPastEnd
	}
	if err := v.startValues(format.Plain, 0, h.Values); err != nil {
		return err
	}
	if err := v.read(&v.dictionary, 0, h.Values, nil); err != nil {
		return err
	}
	v.dictionary.Seal()
	v.hasDictionary = true
	return nil
}

// startValues begins on at most limit values, at start in the page.
func (v *values) startValues(coding format.Encoding, start, limit int) error {
	v.coded, v.index, v.offset = false, 0, start
	isBool := v.leaf.physical == format.Boolean
	if coding == format.Plain && !isBool {
		return nil
	}
	data, err := v.page.Need(v.page.Len())
	if err != nil {
		return err
	}
	switch data = data[start:]; {
	case coding == plainDictionary || coding == format.RLEDictionary:
		v.coded = true
		if len(data) == 0 { // all NULL
			return v.runs.Reset(data, 1)
		}
		return v.runs.Reset(data[1:], int(data[0]))
	case isBool && (coding == format.Plain || len(data) == 0):
		v.runs.ResetBits(data)
		return nil
	case isBool && coding == format.RLE:
		if data, err = prefixed(&v.page, start); err != nil {
			return err
		}
		return v.runs.Reset(data, 1)
	}
	if data, err = v.transcode(coding, data, limit); err == nil {
		v.page.Set(data)
		v.offset = 0
	}
	return err
}

func (v *values) transcode(coding format.Encoding, data []byte, limit int) ([]byte, error) {
	switch l := v.leaf; {
	case coding == format.DeltaBinaryPacked && l.isInteger():
		return v.transcoder.DeltaIntegers(data, l.width, limit)
	case coding == format.DeltaLengthByteArray && l.physical == format.ByteArray:
		return v.transcoder.DeltaLengths(data, limit)
	case coding == format.DeltaByteArray && (l.physical == format.ByteArray || l.physical == format.FixedLenByteArray):
		return v.transcoder.DeltaStrings(data, l.width, limit)
	case coding == format.ByteStreamSplit && l.width > 0:
		return v.transcoder.ByteStreamSplit(data, l.width)
	}
	return nil, fmt.Errorf("values of type %v have the encoding %d", v.leaf.physical, coding)
}

// read makes out the chosen ones, or all if rows is nil, of the page's n values from number at.
func (v *values) read(out *vector.Vector, at, n int, rows []uint32) error {
	switch {
	case v.coded:
		return v.readCodes(out, at, n, rows)
	case v.target == v.leaf.typ:
		return v.readPlain(out, at, n, rows)
	}
	if err := v.readPlain(&v.narrow, at, n, rows); err != nil {
		return err
	}
	return widen(out, &v.narrow, v.target)
}

func chosen(n int, rows []uint32) int {
	if rows != nil {
		return len(rows)
	}
	return n
}

func (v *values) readCodes(out *vector.Vector, at, n int, rows []uint32) error {
	if !v.hasDictionary {
		return errors.New("a page has codes but its chunk no dictionary")
	}
	out.ResetCodes(&v.dictionary, chosen(n, rows))
	if err := v.readRuns(out.Codes, at, n, rows); err != nil {
		return err
	}
	if size := v.dictionary.Len; size < 1<<v.runs.Width() && int(encoding.Max(out.Codes)) >= size {
		return errors.New("a code lies outside the dictionary")
	}
	return nil
}

func (v *values) readRuns(dst []uint32, at, n int, rows []uint32) error {
	switch {
	case rows == nil:
		return v.runs.Read(dst, at)
	case len(rows)*sparseRatio < n:
		return v.runs.Pick(dst, at, rows)
	}
	v.codes = vector.Resize(v.codes, n)
	err := v.runs.Read(v.codes, at)
	vector.Gather(dst, v.codes, rows)
	return err
}

func (v *values) readPlain(out *vector.Vector, at, n int, rows []uint32) error {
	switch l := v.leaf; l.physical {
	case format.Boolean:
		v.spans.ResetCodes(out, chosen(n, rows))
		err := v.readRuns(v.spans.Codes, at, n, rows)
		out.Reset(l.typ, v.spans.Len)
		convert(out.Words, v.spans.Codes, nil)
		return err
	case format.ByteArray:
		return v.readByteArrays(out, at, n, rows)
	default:
		start, end := v.offset+at*l.width, v.offset+(at+n)*l.width
		data, err := v.page.Need(end)
		if err != nil {
			return err
		}
		return l.decodeFixed(out, &v.spans, data[start:end], rows)
	}
}

func (v *values) readByteArrays(out *vector.Vector, at, n int, rows []uint32) error {
	for v.index < at {
		v.words = vector.Resize(v.words, min(at-v.index, vector.BatchRows))
		if _, _, err := v.walk(v.words); err != nil {
			return err
		}
	}
	spans := v.leaf.spanHolder(out, &v.spans)
	spans.Reset(types.Bytea, chosen(n, rows))
	words, start := spans.Words, v.offset
	if rows != nil {
		v.words = vector.Resize(v.words, n)
		words = v.words
	}
	data, lengths, err := v.walk(words)
	if err != nil {
		return err
	}
	if spans.Data = data; rows != nil {
		vector.Gather(spans.Words, words, rows)
	}
	// Lengths below 128 are ASCII, which no character can span, so the whole stretch is valid just if each value is.
	valid := v.leaf.form == textForm && lengths < utf8.RuneSelf && spans.Len*sparseRatio >= n && utf8.Valid(data[start:v.offset])
	return v.leaf.decodeSpans(out, spans, valid)
}

// walk fills words with the spans of the next byte arrays. It returns the page so far, and the lengths ORed together.
func (v *values) walk(words []int64) (data []byte, lengths int, err error) {
	for need := v.offset; ; need = min(len(data)+decompressStep, v.page.Len()) {
		if data, err = v.page.Need(need); err != nil {
			return nil, 0, err
		}
		done, offset, some := walkSpans(words, data, v.offset)
		words, v.index, v.offset, lengths = words[done:], v.index+done, offset, lengths|some
		if len(words) == 0 {
			return data, lengths, nil
		}
		if len(data) == v.page.Len() {
			return nil, 0, codec.ErrPastEnd
		}
	}
}

// walkSpans stops at the first value that data does not hold whole. A length read from the slack fails that test too.
func walkSpans(words []int64, data []byte, offset int) (done, next, lengths int) {
	for i := range words {
		start := offset + 4
		length := int(binary.LittleEndian.Uint32(data[offset:start]))
		if start+length > len(data) {
			return i, offset, lengths
		}
		words[i], offset, lengths = vector.Span(start, length), start+length, lengths|length
	}
	return len(words), offset, lengths
}

func (v *values) size() int64 {
	return v.page.Size() + v.transcoder.Size() + v.dictionaryBytes.Size() + v.dictionary.Size() +
		v.spans.Size() + v.narrow.Size() + int64(8*cap(v.words)+4*cap(v.codes))
}

func (v *values) release() {
	v.leaf, v.runs = nil, encoding.Hybrid{}
	v.page.Release()
	v.transcoder.Release()
	v.dictionaryBytes.Release()
	forget(&v.dictionary, &v.spans, &v.narrow)
}

// forget drops what the vectors borrow, so that they keep no buffer alive.
func forget(vectors ...*vector.Vector) {
	for _, v := range vectors {
		v.Reset(v.Type, 0)
	}
}
