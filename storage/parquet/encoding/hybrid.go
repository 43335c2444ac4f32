// Package encoding decodes Parquet's encodings of levels and values. Runs of
// levels and dictionary codes are read in place, at chosen positions. The rarer encodings
// are turned into PLAIN, a page at a time. All input has codec.Slack. Read hybrid.go first.
package encoding

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"unsafe"

	"github.com/parquet-go/bitpack"
)

var (
	errRuns  = errors.New("run-length data is invalid or ends early")
	errWidth = errors.New("invalid bit width")
)

// Hybrid reads the mix of repeated and bit-packed runs. Positions never go back, and runs before them are not decoded.
type Hybrid struct {
	rest  []byte
	width int
	// The current run holds the positions from start up to end: in packed, or else all of value.
	start, end int
	packed     []byte
	value      uint32
}

// Reset starts on runs of values of width bits.
func (h *Hybrid) Reset(data []byte, width int) error {
	if width > 32 {
		return errWidth
	}
	*h = Hybrid{rest: data, width: width}
	if width == 0 {
		h.end = math.MaxInt
	}
	return nil
}

// ResetBits starts on single bits with no run headers.
func (h *Hybrid) ResetBits(data []byte) {
	*h = Hybrid{width: 1, end: 8 * len(data), packed: data[:cap(data)]}
}

// seek makes the run that holds position at the current one.
func (h *Hybrid) seek(at int) error {
	for at >= h.end {
		header, n := binary.Uvarint(h.rest)
		if n <= 0 || header > math.MaxUint32 {
			return errRuns
		}
		count, rest := int(header>>1), h.rest[n:]
		size := (h.width + 7) / 8
		if header&1 != 0 {
			size, count = count*h.width, count*8
			if size > len(rest) { // some writers leave out the last run's padding
				size, count = len(rest), len(rest)*8/h.width
			}
			h.packed = rest[:cap(rest)]
		} else {
			if size > len(rest) {
				return errRuns
			}
			h.packed, h.value = nil, binary.LittleEndian.Uint32(rest[:4])&uint32(1<<(8*size)-1)
			if uint64(h.value)>>h.width != 0 {
				return errRuns
			}
		}
		h.start, h.end, h.rest = h.end, h.end+count, rest[size:]
	}
	return nil
}

// Repeats reports whether the first n positions are one run of value.
func (h *Hybrid) Repeats(value uint32, n int) bool {
	return h.seek(0) == nil && h.packed == nil && h.value == value && h.end >= n
}

// Width returns the number of bits in a value.
func (h *Hybrid) Width() int { return h.width }

func extract(packed []byte, bit int, mask uint64) uint32 {
	return uint32(binary.LittleEndian.Uint64(packed[bit>>3:]) >> (bit & 7) & mask)
}

func fill[T any](dst []T, value T) {
	for i := range dst {
		dst[i] = value
	}
}

// Read fills dst from position at.
func (h *Hybrid) Read(dst []uint32, at int) error {
	for len(dst) > 0 {
		if err := h.seek(at); err != nil {
			return err
		}
		n := min(len(dst), h.end-at)
		if h.packed == nil {
			fill(dst[:n], h.value)
		} else {
			h.unpack(dst[:n], at-h.start)
		}
		dst, at = dst[n:], at+n
	}
	return nil
}

// unpack fills dst from value i of the current run. Only every eighth value begins at a byte.
func (h *Hybrid) unpack(dst []uint32, i int) {
	for ; i&7 != 0 && len(dst) > 0; i, dst = i+1, dst[1:] {
		dst[0] = extract(h.packed, i*h.width, 1<<h.width-1)
	}
	if len(dst) > 0 {
		bitpack.Unpack(dst, h.packed[i/8*h.width:], uint(h.width))
	}
}

// Pick sets dst[i] to the value at position at+rows[i]. The rows ascend.
func (h *Hybrid) Pick(dst []uint32, at int, rows []uint32) error {
	dst = dst[:len(rows)]
	width, mask := h.width, uint64(1)<<h.width-1
	for i := 0; i < len(rows); {
		if err := h.seek(at + int(rows[i])); err != nil {
			return err
		}
		packed, first, limit := h.packed, at-h.start, h.end-at
		if packed == nil {
			for ; i < len(rows) && int(rows[i]) < limit; i++ {
				dst[i] = h.value
			}
			continue
		}
		for ; i < len(rows) && int(rows[i]) < limit; i++ {
			dst[i] = extract(packed, (first+int(rows[i]))*width, mask)
		}
	}
	return nil
}

// Ones counts the set bits among n from position at. The width is 1.
func (h *Hybrid) Ones(at, n int) (ones int, err error) {
	for end := at + n; at < end; {
		if err := h.seek(at); err != nil {
			return 0, err
		}
		stop := min(end, h.end)
		if h.packed == nil {
			ones += int(h.value) * (stop - at)
		} else {
			for ; at < stop; at += 32 {
				ones += bits.OnesCount32(extract(h.packed, at-h.start, 1<<min(32, stop-at)-1))
			}
		}
		at = stop
	}
	return ones, nil
}

// zeroBytes has, for each byte, a byte of 1 for each of its bits that is 0.
var zeroBytes = func() (table [256]uint64) {
	for b := range table {
		for bit := range 8 {
			table[b] |= uint64(^b>>bit&1) << (8 * bit)
		}
	}
	return table
}()

// Zeros sets dst[i] if the bit at position at+i is 0. The width is 1, and dst has room for 8 more.
func (h *Hybrid) Zeros(dst []bool, at int) error {
	out := Cast[byte](dst[:len(dst)+8])
	for done := 0; done < len(dst); {
		if err := h.seek(at + done); err != nil {
			return err
		}
		stop := min(len(dst), h.end-at)
		if h.packed == nil {
			for word := zeroBytes[byte(-h.value)]; done < stop; done += 8 {
				binary.LittleEndian.PutUint64(out[done:], word)
			}
		} else {
			for packed, first := h.packed, at-h.start; done < stop; done += 8 {
				binary.LittleEndian.PutUint64(out[done:], zeroBytes[extract(packed, first+done, 0xff)&0xff])
			}
		}
		done = stop
	}
	return nil
}

// AppendLegacyLevels appends as runs n levels in the deprecated BIT_PACKED encoding, which has its high bits first.
func AppendLegacyLevels(dst, src []byte, width, n int) []byte {
	for bit := 0; bit < n*width; bit += width {
		pair := uint(binary.BigEndian.Uint16(src[bit>>3 : bit>>3+2]))
		dst = append(dst, 1<<1, byte(pair>>(16-width-bit&7)&(1<<width-1)))
	}
	return dst
}

type scalar interface {
	~bool | ~byte | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~float32
}

// Cast returns the memory of s as another type. Like Parquet, the machines that winnow runs on are little-endian.
func Cast[To, From scalar](s []From) []To {
	n := uintptr(len(s)) * unsafe.Sizeof(*new(From)) / unsafe.Sizeof(*new(To))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(&s[0])), n)
}
