package parquet

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"math/big"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/parquet/encoding"
)

var (
	errUTF8 = pgerror.New(pgerror.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8"`)
	errJSON = pgerror.New(pgerror.InvalidTextRepresentation, "invalid input syntax for type json")
)

// decodeFixed makes out the chosen values, or all if rows is nil, of those that data holds in PLAIN. It may borrow data.
func (l *leaf) decodeFixed(out, scratch *vector.Vector, data []byte, rows []uint32) error {
	n := len(rows)
	if rows == nil {
		n = len(data) / l.width
	}
	if l.width == 8 && (l.form == signedForm || l.form == doubleForm) && rows == nil && l.shift.times == 0 {
		out.Reset(l.typ, 0)
		out.Len, out.Words = n, encoding.Cast[int64](data)
		l.setScale(out)
		return nil
	}
	switch l.form {
	case bytesForm, textForm, jsonForm, decimalForm, intervalForm, int96Form, halfForm:
		spans := l.spanHolder(out, scratch)
		spans.Reset(types.Bytea, n)
		spans.Data = data
		for i := range spans.Words {
			row := i
			if rows != nil {
				row = int(rows[i])
			}
			spans.Words[i] = vector.Span(row*l.width, l.width)
		}
		return l.decodeSpans(out, spans, false)
	}
	out.Reset(l.typ, n)
	return l.decodeNumbers(out, data, rows)
}

func (l *leaf) decodeNumbers(out *vector.Vector, data []byte, rows []uint32) (err error) {
	switch {
	case l.form == floatForm:
		convert(out.Floats(), encoding.Cast[float32](data), rows)
	case l.form == unsigned32Form:
		convert(out.Words, encoding.Cast[uint32](data), rows)
	case l.form == unsigned64Form:
		convert(out.Words, encoding.Cast[int64](data), rows)
		widenUnsigned(out)
	case l.form == nanosForm:
		convert(out.Words, encoding.Cast[int64](data), rows)
		for i, nanos := range out.Words {
			if nanos > -math.MaxInt64 && nanos < math.MaxInt64 {
				out.Words[i] = nanos/1000 + nanos%1000>>63
			}
		}
		err = shiftInto(l, out.Words, out.Words)
	case l.width == 4:
		err = decodeIntegers(l, out.Words, encoding.Cast[int32](data), rows)
	default:
		err = decodeIntegers(l, out.Words, encoding.Cast[int64](data), rows)
	}
	l.setScale(out)
	return err
}

func (l *leaf) setScale(out *vector.Vector) {
	if out.Wide {
		return
	}
	if out.Scale = l.scale; l.scale > types.MaxNarrowPower {
		unscaled := out.Words
		out.Reset(l.typ, out.Len)
		for i, w := range unscaled {
			out.SetDecimal(i, types.NewDecimal(w, l.scale))
		}
	}
}

func convert[To int64 | float64, From int32 | uint32 | int64 | float32](dst []To, src []From, rows []uint32) {
	if rows != nil {
		dst = dst[:len(rows)]
		for i, r := range rows {
			dst[i] = To(src[r])
		}
		return
	}
	for ; len(src) >= 4 && len(dst) >= 4; dst, src = dst[4:], src[4:] {
		dst[0], dst[1], dst[2], dst[3] = To(src[0]), To(src[1]), To(src[2]), To(src[3])
	}
	for i, v := range src {
		dst[i] = To(v)
	}
}

func decodeIntegers[T int32 | int64](l *leaf, dst []int64, src []T, rows []uint32) error {
	if l.shift.times != 0 && rows == nil {
		return shiftInto(l, dst, src)
	}
	if convert(dst, src, rows); l.shift.times != 0 {
		return shiftInto(l, dst, dst)
	}
	return nil
}

func shiftInto[T int32 | int64](l *leaf, dst []int64, src []T) error {
	lo, span, times, plus := l.shift.lo, uint64(l.shift.hi-l.shift.lo), l.shift.times, l.shift.plus
	dst = dst[:len(src)]
	for i, stored := range src {
		switch v := int64(stored); {
		case uint64(v-lo) <= span:
			dst[i] = v*times + plus
		case l.shift.infinite != 0 && v == l.shift.infinite:
			dst[i] = v
		case l.shift.infinite != 0 && v <= -l.shift.infinite:
			dst[i] = -l.shift.infinite - 1
		default:
			return outOfRange(l.typ)
		}
	}
	return nil
}

func outOfRange(t types.Type) error {
	code := pgerror.DatetimeFieldOverflow
	if t == types.Int2 {
		code = pgerror.NumericValueOutOfRange
	}
	return pgerror.New(code, "a value is out of range for type %v", t)
}

// widenUnsigned takes the wide form if a word has its top bit set.
func widenUnsigned(v *vector.Vector) {
	var all int64
	for _, w := range v.Words {
		all |= w
	}
	if all < 0 {
		for i, w := range v.Words {
			v.SetDecimal(i, types.NewDecimal128(0, uint64(w), 0))
		}
	}
}

// spanHolder returns where decodeSpans wants its input: in out if the stored bytes are the values.
func (l *leaf) spanHolder(out, scratch *vector.Vector) *vector.Vector {
	if l.form == bytesForm || l.form == textForm || l.form == jsonForm {
		return out
	}
	return scratch
}

// decodeSpans makes out the values whose stored bytes are in spans, which may be known to be valid UTF-8.
func (l *leaf) decodeSpans(out, spans *vector.Vector, valid bool) error {
	if out == spans {
		out.Type = l.typ
		return l.checkText(out, valid)
	}
	out.Reset(l.typ, spans.Len)
	switch l.form {
	case decimalForm:
		l.decodeDecimals(out, spans)
	case halfForm:
		for i := range out.Len {
			out.Floats()[i] = halfToFloat(binary.LittleEndian.Uint16(spans.Bytes(i)))
		}
	case int96Form:
		// Spark's sums wrap for the latest years, and wrap back here.
		for i := range out.Len {
			b := spans.Bytes(i)
			nanos, julian := int64(binary.LittleEndian.Uint64(b)), int64(int32(binary.LittleEndian.Uint32(b[8:])))
			out.Words[i] = (julian+firstDay+epochDays)*microsPerDay + nanos/1000
		}
		return shiftInto(l, out.Words, out.Words)
	case intervalForm:
		for i := range out.Len {
			parts := encoding.Cast[uint32](spans.Bytes(i))
			d := types.Duration{Months: int32(parts[0]), Days: int32(parts[1]), Micros: 1000 * int64(parts[2])}
			if d.Months < 0 || d.Days < 0 {
				return outOfRange(l.typ)
			}
			out.SetTail(i, d.Append(out.Tail()))
		}
	}
	return nil
}

func (l *leaf) checkText(v *vector.Vector, valid bool) error {
	if l.form == bytesForm || l.form == textForm && valid {
		return nil
	}
	for i := range v.Len {
		if !utf8.Valid(v.Bytes(i)) {
			return errUTF8
		}
		if l.form == jsonForm && !json.Valid(v.Bytes(i)) {
			return errJSON
		}
	}
	return nil
}

func (l *leaf) decodeDecimals(out, spans *vector.Vector) {
	if narrowDecimals(out.Words, spans) {
		l.setScale(out)
		return
	}
	for i := range out.Len {
		b := spans.Bytes(i)
		if split := max(len(b)-8, 0); split <= 8 {
			lo := signExtended(b[split:])
			hi := lo >> 63
			if split > 0 {
				hi = signExtended(b[:split])
			}
			out.SetDecimal(i, types.NewDecimal128(hi, uint64(lo), l.scale))
			continue
		}
		unscaled := new(big.Int).SetBytes(b)
		if b[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
		out.SetDecimal(i, types.NewDecimalBig(unscaled, l.scale))
	}
}

// narrowDecimals reports whether all the values fit in dst. It reads into the slack after spans.Data.
func narrowDecimals(dst []int64, spans *vector.Vector) bool {
	data := spans.Data[:cap(spans.Data)]
	for i, w := range spans.Words {
		start, length := int(uint32(w)), int(w>>32)
		head := int64(binary.BigEndian.Uint64(data[start:]))
		switch {
		case length == 0 || length > 16:
			return false
		case length <= 8:
			dst[i] = head >> (64 - 8*length)
		default:
			if dst[i] = int64(binary.BigEndian.Uint64(data[start+length-8:])); head>>(128-8*length) != dst[i]>>63 {
				return false
			}
		}
	}
	return true
}

// signExtended reads up to 8 big-endian bytes.
func signExtended(b []byte) int64 {
	var word [8]byte
	copy(word[:], b)
	return int64(binary.BigEndian.Uint64(word[:])) >> (64 - 8*len(b))
}

func halfToFloat(half uint16) float64 {
	exponent, fraction := int(half>>10&31), float64(half&1023)
	f := math.Ldexp(fraction+1024, exponent-25)
	switch {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		f = math.Inf(1)
	case exponent == 31:
		return math.NaN()
	}
	if half >= 1<<15 {
		return -f
	}
	return f
}
