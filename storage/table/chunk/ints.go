package chunk

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack"

	"github.com/winnowdb/winnow/sql/vector"
)

// The encodings of integers.
const (
	// packed is each value's distance from the least, in steps of a common divisor.
	packed = iota
	// framed is each value's distance from the least of its frame, which suits sorted keys.
	framed
	// runs is each run of equal values once, with its end.
	runs
)

const (
	frameShift = 7
	frameRows  = 1 << frameShift
	// Shorter runs decode slower than packed bits do.
	minMeanRun = 24
)

// Ints is encoded integers, any one of which can be read alone.
type Ints struct {
	kind       int
	width      uint
	base, step int64
	bits       []byte
	// values has the base of each frame, or the value of each run.
	values []int64
	ends   []int64
}

// widthOf returns the bits for distances up to span. One load must reach any value, so 57 to 63 are left out.
func widthOf(span int64) uint {
	if w := bits.Len64(uint64(span)); w <= 56 {
		return uint(w)
	}
	return 64
}

// AppendInts appends the encoding that suits values, of which there is at least one. It overwrites them.
func AppendInts(dst []byte, values []int64) []byte {
	lo, hi, frameWidth := values[0], values[0], uint(0)
	bases := make([]int64, 0, len(values)/frameRows+1)
	for frame := range slices.Chunk(values, frameRows) {
		l, h := vector.WordBounds(frame, nil)
		lo, hi, frameWidth, bases = min(lo, l), max(hi, h), max(frameWidth, widthOf(h-l)), append(bases, l)
	}
	width, step := widthOf(hi-lo), int64(1)
	if width > 0 && hasLongRuns(values) {
		return appendRuns(dst, values)
	}
	if width > 4 && width < 64 {
		step = commonStep(values, lo)
		width = widthOf((hi - lo) / step)
	}
	if 4*frameWidth+4 < 3*width {
		dst = appendDeltas(AppendCount(dst, framed), bases)
		for i := range values {
			values[i] -= bases[i>>frameShift]
		}
		return appendBits(dst, values, frameWidth)
	}
	if step == 1 && lo > 0 && widthOf(hi) == width {
		lo = 0 // That spares the reader a pass.
	}
	for i := range values {
		values[i] -= lo
	}
	if step > 1 {
		for i := range values {
			values[i] /= step
		}
	}
	return appendBits(binary.AppendVarint(binary.AppendVarint(AppendCount(dst, packed), lo), step), values, width)
}

func hasLongRuns(values []int64) bool {
	allowed := len(values) / minMeanRun
	for i := 1; i < len(values) && allowed > 0; i++ {
		if values[i] != values[i-1] {
			allowed--
		}
	}
	return allowed > 0
}

// commonStep returns the greatest divisor of all distances from lo, or 1 if it is too small to be worth a multiplication.
func commonStep(values []int64, lo int64) int64 {
	var step int64
	for _, v := range values {
		for rest := v - lo; rest != 0; {
			if step != 0 && rest%step == 0 {
				break
			}
			step, rest = rest, step%rest
		}
		if step != 0 && step < 10 {
			return 1
		}
	}
	return max(step, 1)
}

func appendRuns(dst []byte, values []int64) []byte {
	var distinct, ends []int64
	for i, v := range values {
		if i+1 == len(values) || values[i+1] != v {
			distinct, ends = append(distinct, v), append(ends, int64(i+1))
		}
	}
	return appendDeltas(appendDeltas(AppendCount(dst, runs), distinct), ends)
}

func appendDeltas(dst []byte, values []int64) []byte {
	dst = AppendCount(dst, len(values))
	var previous int64
	for _, v := range values {
		dst, previous = binary.AppendVarint(dst, v-previous), v
	}
	return dst
}

func (in *Input) deltas() []int64 {
	values := make([]int64, in.Length())
	var sum int64
	for i := range values {
		sum += in.Int()
		values[i] = sum
	}
	return values
}

func appendBits(dst []byte, values []int64, width uint) []byte {
	dst = AppendCount(dst, int(width))
	if width == 0 {
		return dst
	}
	size := bitpack.ByteCount(width * uint(len(values)))
	dst = slices.Grow(dst, size+padding)
	room := dst[len(dst) : len(dst)+size+padding]
	clear(room)
	bitpack.Pack(room, values, width)
	return dst[:len(dst)+size]
}

// Ints reads n integers that AppendInts wrote. The result is usable only if the input has no fault.
func (in *Input) Ints(n int) Ints {
	s := Ints{kind: in.Count(runs), step: 1}
	switch s.kind {
	case runs:
		s.values, s.ends = in.deltas(), in.deltas()
		in.Check(len(s.ends) == len(s.values) && len(s.ends) > 0 && s.ends[0] > 0 &&
			slices.IsSorted(s.ends) && s.ends[len(s.ends)-1] == int64(n))
		return s
	case framed:
		s.values = in.deltas()
		in.Check(len(s.values) == (n+frameRows-1)/frameRows)
	default:
		s.base, s.step = in.Int(), in.Int()
	}
	s.width = uint(in.Count(64))
	in.Check(s.width <= 56 || s.width == 64)
	s.bits = in.Bytes(bitpack.ByteCount(s.width * uint(n)))
	s.bits = s.bits[:len(s.bits)+padding]
	return s
}

func (s *Ints) distance(i int) int64 {
	bit := uint(i) * s.width
	return int64(binary.LittleEndian.Uint64(s.bits[bit>>3:]) >> (bit & 7) & (1<<s.width - 1))
}

func (s *Ints) runAt(i int) int {
	run, _ := slices.BinarySearch(s.ends, int64(i)+1)
	return run
}

// At returns one value.
func (s *Ints) At(i int) int64 {
	switch s.kind {
	case runs:
		return s.values[s.runAt(i)]
	case framed:
		return s.values[i>>frameShift] + s.distance(i)
	}
	return s.base + s.step*s.distance(i)
}

// Range fills dst with the values from start.
func (s *Ints) Range(dst []int64, start int) {
	switch {
	case s.kind == runs:
		for run := s.runAt(start); len(dst) > 0; run++ {
			n := min(int(s.ends[run])-start, len(dst))
			fill(dst[:n], s.values[run])
			dst, start = dst[n:], start+n
		}
	case s.kind == framed:
		s.unpack(dst, start)
		for len(dst) > 0 {
			n := min(frameRows-start%frameRows, len(dst))
			rebase(dst[:n], s.width, 1, s.values[start>>frameShift])
			dst, start = dst[n:], start+n
		}
	case s.width == 0:
		fill(dst, s.base)
	default:
		s.unpack(dst, start)
		rebase(dst, s.width, s.step, s.base)
	}
}

func (s *Ints) unpack(dst []int64, start int) {
	if s.width == 0 {
		clear(dst)
		return
	}
	for ; start%8 != 0 && len(dst) > 0; dst, start = dst[1:], start+1 {
		dst[0] = s.distance(start)
	}
	if len(dst) > 0 {
		bitpack.Unpack(dst, s.bits[start/8*int(s.width):], s.width)
	}
}

// rebase turns distances of width bits into values.
func rebase(dst []int64, width uint, step, base int64) {
	if step == 1 && base == 0 {
		return
	}
	dst = rebaseSome(dst, width, step, base)
	for i := range dst {
		dst[i] = dst[i]*step + base
	}
}

// Pick fills dst with the values at start plus each of the ascending rows.
func (s *Ints) Pick(dst []int64, start int, rows []uint32) {
	dst = dst[:len(rows)]
	switch {
	case len(rows) == 0:
	case s.kind == runs:
		run := s.runAt(start + int(rows[0]))
		for i, r := range rows {
			for s.ends[run] <= int64(start)+int64(r) {
				run++
			}
			dst[i] = s.values[run]
		}
	case s.kind == framed:
		for i, r := range rows {
			at := start + int(r)
			dst[i] = s.values[at>>frameShift] + s.distance(at)
		}
	default:
		data, width, mask, base, step := s.bits, s.width, uint64(1)<<s.width-1, s.base, s.step
		for i, r := range rows {
			bit := (uint(start) + uint(r)) * width
			dst[i] = base + step*int64(binary.LittleEndian.Uint64(data[bit>>3:bit>>3+8])>>(bit&7)&mask)
		}
	}
}

// fill is unrolled, which the compiler does not do.
func fill(dst []int64, v int64) {
	for ; len(dst) >= 4; dst = dst[4:] {
		dst[0], dst[1], dst[2], dst[3] = v, v, v, v
	}
	for i := range dst {
		dst[i] = v
	}
}
