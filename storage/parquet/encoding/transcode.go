package encoding

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/parquet-go/bitpack"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/parquet/codec"
)

// maxDecoded bounds a page's values in PLAIN, since a few bytes of deltas can stand for very many.
const maxDecoded = 1 << 30

var (
	errDelta    = errors.New("delta-encoded data is invalid or ends early")
	errTooLarge = pgerror.New(pgerror.ProgramLimitExceeded, "a page decodes to more than 1 GB")
)

// Transcoder turns a page's values into PLAIN. A result has codec.Slack, and is valid until the next call.
// Where a method takes a limit, that is the most values that the page can hold.
type Transcoder struct{ plain, prefixes, suffixes codec.Buffer }

// Size returns the bytes of memory that t holds.
func (t *Transcoder) Size() int64 { return t.plain.Size() + t.prefixes.Size() + t.suffixes.Size() }

// Release frees t's memory.
func (t *Transcoder) Release() {
	t.plain.Release()
	t.prefixes.Release()
	t.suffixes.Release()
}

// ByteStreamSplit decodes BYTE_STREAM_SPLIT values of width bytes.
func (t *Transcoder) ByteStreamSplit(src []byte, width int) ([]byte, error) {
	if len(src)%width != 0 {
		return nil, codec.ErrPastEnd
	}
	dst, n := t.plain.Resize(len(src)), len(src)/width
	for first := 0; first < n; first += 1024 { // a stretch of dst that stays in cache
		for k := range width {
			out := dst[first*width+k:]
			for i, b := range src[k*n+first : k*n+min(first+1024, n)] {
				out[i*width] = b
			}
		}
	}
	return dst, nil
}

// DeltaIntegers decodes DELTA_BINARY_PACKED integers of 4 or 8 bytes.
func (t *Transcoder) DeltaIntegers(src []byte, width, limit int) ([]byte, error) {
	values, _, err := deltas(&t.plain, src, limit)
	if width == 4 {
		// Sums that wrap at 64 bits agree in their low half with sums that wrap at 32.
		narrow := Cast[int32](values)
		for i, v := range values {
			narrow[i] = int32(v)
		}
	}
	return t.plain.Resize(len(values) * width), err
}

// DeltaLengths decodes DELTA_LENGTH_BYTE_ARRAY.
func (t *Transcoder) DeltaLengths(src []byte, limit int) ([]byte, error) {
	return t.byteArrays(nil, src, 0, limit)
}

// DeltaStrings decodes DELTA_BYTE_ARRAY, for values of width bytes, or of any length if that is 0.
func (t *Transcoder) DeltaStrings(src []byte, width, limit int) ([]byte, error) {
	prefixes, rest, err := deltas(&t.prefixes, src, limit)
	if err != nil || len(prefixes) == 0 {
		return t.plain.Resize(0), err
	}
	return t.byteArrays(prefixes, rest, width, limit)
}

// byteArrays builds each value from a prefix of the one before, if there are prefixes, and a suffix in src.
func (t *Transcoder) byteArrays(prefixes []int64, src []byte, width, limit int) ([]byte, error) {
	suffixes, src, err := deltas(&t.suffixes, src, limit)
	if err != nil || prefixes != nil && len(prefixes) != len(suffixes) {
		return nil, errDelta
	}
	lengths := func(i int) (prefix, suffix int) {
		if prefixes != nil {
			prefix = int(uint32(prefixes[i]))
		}
		return prefix, int(uint32(suffixes[i]))
	}
	header := 4
	if width > 0 {
		header = 0
	}
	size, used, length := 0, 0, 0
	for i := range suffixes {
		prefix, suffix := lengths(i)
		if used += suffix; prefix > length || used > len(src) || width > 0 && prefix+suffix != width {
			return nil, errDelta
		}
		length = prefix + suffix
		size += header + length
	}
	if size > maxDecoded {
		return nil, errTooLarge
	}
	dst, previous := t.plain.Resize(size)[:0], 0
	for i := range suffixes {
		prefix, suffix := lengths(i)
		if header > 0 {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(prefix+suffix))
		}
		shared := dst[previous : previous+prefix]
		previous = len(dst)
		dst, src = append(append(dst, shared...), src[:suffix]...), src[suffix:]
	}
	return dst, nil
}

// varints reads one number after another. Once one is bad, it has no data left.
type varints struct {
	data []byte
	bad  bool
}

func (v *varints) unsigned() uint64 {
	u, n := binary.Uvarint(v.data)
	if n <= 0 {
		v.data, v.bad = nil, true
		return 0
	}
	v.data = v.data[n:]
	return u
}

func (v *varints) signed() int64 {
	u := v.unsigned()
	return int64(u>>1) ^ -int64(u&1)
}

// deltas decodes DELTA_BINARY_PACKED into buffer, and returns what follows it in src.
func deltas(buffer *codec.Buffer, src []byte, limit int) (values []int64, rest []byte, err error) {
	if len(src) == 0 {
		return nil, src, nil
	}
	in := varints{data: src}
	block, parts, count, last := in.unsigned(), in.unsigned(), in.unsigned(), in.signed()
	switch {
	case in.bad || block == 0 || block > math.MaxInt32 || parts == 0 || parts > block || block%(8*parts) != 0 || count > uint64(limit):
		return nil, nil, errDelta
	case count > maxDecoded/8:
		return nil, nil, errTooLarge
	case count == 0:
		return nil, in.data, nil
	}
	values = Cast[int64](buffer.Resize(8 * int(count)))
	values[0] = last
	for todo, perPart := values[1:], int(block/parts); len(todo) > 0; {
		least := in.signed()
		if uint64(len(in.data)) < parts {
			return nil, nil, errDelta
		}
		widths := in.data[:parts]
		for in.data = in.data[parts:]; len(widths) > 0 && len(todo) > 0; widths = widths[1:] {
			width, part := int(widths[0]), todo[:min(perPart, len(todo))]
			if width > 64 || (len(part)*width+7)/8 > len(in.data) {
				return nil, nil, errDelta
			}
			if width == 0 {
				clear(part)
			} else {
				bitpack.Unpack(part, in.data, uint(width))
			}
			for i, delta := range part {
				last += least + delta
				part[i] = last
			}
			todo, in.data = todo[len(part):], in.data[min(perPart/8*width, len(in.data)):]
		}
	}
	return values, in.data, nil
}
