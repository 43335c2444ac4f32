package delimited

import (
	"math"
	"time"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Convert makes dst the rows of text, a flat vector of valid UTF-8, read by t's input function.
// Its NULLs are empty. dst may borrow its Data. An error comes with the first row that fails, and leaves dst undefined.
func Convert(dst *vector.Vector, t types.Type, text *vector.Vector, style *types.Style) (row int, err error) {
	c := converter{dst: dst, text: text, t: t, style: style}
	c.reset()
	switch t.OID {
	case types.OIDInt2, types.OIDInt4, types.OIDInt8:
		c.integers()
	case types.OIDNumeric:
		c.numerics()
	case types.OIDFloat4, types.OIDFloat8:
		c.floats()
	case types.OIDDate:
		c.dates()
	case types.OIDTimestamp, types.OIDTimestampTZ:
		c.timestamps()
	case types.OIDText, types.OIDVarchar, types.OIDBpchar:
		c.strings()
	default:
		c.general()
	}
	return c.row, c.err
}

// converter has a loop for each common type, which hands the values that it declines to parse.
type converter struct {
	dst, text *vector.Vector
	t         types.Type
	style     *types.Style
	row       int
	err       error
}

func (c *converter) reset() {
	if c.dst.Reset(c.t, c.text.Len); c.text.Nulls != nil {
		copy(c.dst.MakeNulls(), c.text.Nulls)
	}
}

func (c *converter) value(i int) (v types.Value, ok bool) {
	if c.text.IsNull(i) {
		return types.Null, true
	}
	if v, c.err = types.Parse(c.t, c.text.Text(i), c.style); c.err != nil {
		c.row = i
	}
	return v, c.err == nil
}

// parse converts row i the general way, and reports whether it could.
func (c *converter) parse(i int) bool {
	v, ok := c.value(i)
	if ok {
		c.dst.Set(i, v)
	}
	return ok
}

func (c *converter) general() {
	for i := 0; i < c.text.Len && c.parse(i); i++ {
	}
}

func (c *converter) integers() {
	least, greatest := c.t.IntRange()
	data, out := c.text.Data, c.dst.Words
	for i, span := range c.text.Words {
		n, scale := PlainNumber(data, span)
		if out[i] = n; (scale != 0 || n < least || n > greatest) && !c.parse(i) {
			return
		}
	}
}

// numerics stays narrow while the values share one scale, which a modifier ensures.
func (c *converter) numerics() {
	precision, want, fixed := c.t.PrecisionScale()
	if want < 0 || want > types.MaxNarrowPower {
		c.general()
		return
	}
	if precision = min(precision, types.MaxNarrowPower); !fixed {
		precision, want = types.MaxNarrowPower, -1
	}
	data, out, limit := c.text.Data, c.dst.Words, types.Pow10(precision)
	for i, span := range c.text.Words {
		n, scale := PlainNumber(data, span)
		if out[i] = n; scale == want && scale >= 0 && max(n, -n) < limit {
			continue
		}
		if short := want - scale; fixed && scale >= 0 && short > 0 && max(n, -n) < types.Pow10(max(precision-short, 0)) {
			out[i] = n * types.Pow10(short)
			continue
		}
		v, ok := c.value(i)
		if !ok {
			return
		}
		if out[i] = 0; v.Null {
			continue
		}
		if out[i], scale, ok = v.Decimal().Narrow(); !ok || want >= 0 && scale != want {
			c.wideNumerics(fixed)
			return
		}
		want = scale
	}
	c.dst.Scale = max(want, 0)
}

func (c *converter) wideNumerics(fixed bool) {
	for i, span := range c.text.Words {
		if n, scale := PlainNumber(c.text.Data, span); scale >= 0 && !fixed {
			c.dst.SetDecimal(i, types.NewDecimal(n, scale))
		} else if !c.parse(i) {
			return
		}
	}
}

// floats divides two numbers that the type holds exactly, which rounds correctly.
func (c *converter) floats() {
	single := c.t.OID == types.OIDFloat4
	limit, maxScale := int64(types.MaxExactInt), types.MaxNarrowPower
	if single {
		limit, maxScale = 1<<24, 10
	}
	data, out := c.text.Data, c.dst.Floats()
	for i, span := range c.text.Words {
		switch n, scale := PlainNumber(data, span); {
		case scale < 0 || scale > maxScale || max(n, -n) > limit:
			if !c.parse(i) {
				return
			}
		case n == 0 && data[uint32(span)] == '-':
			out[i] = math.Copysign(0, -1)
		case single:
			out[i] = float64(float32(n) / float32(types.Pow10(scale)))
		default:
			out[i] = float64(n) / float64(types.Pow10(scale))
		}
	}
}

func (c *converter) dates() {
	for i := range c.text.Words {
		date, ok := PlainDate(c.text.Bytes(i))
		if c.dst.Words[i] = date; !ok && !c.parse(i) {
			return
		}
	}
}

func (c *converter) timestamps() {
	zone := c.style.Location()
	for i := range c.text.Words {
		ts, offset, zoned, ok := PlainTimestamp(c.text.Bytes(i))
		ok = ok && (c.t.Mod < 0 || ts%types.MicrosPerSecond == 0)
		if ok && c.t.OID == types.OIDTimestampTZ {
			if !zoned && zone != time.UTC {
				offset = types.LocalOffset(zone, ts)
			}
			ts -= offset * types.MicrosPerSecond
		}
		if c.dst.Words[i] = ts; !ok && !c.parse(i) {
			return
		}
	}
}

// strings borrows the text unless some of it may need to be cut or padded.
func (c *converter) strings() {
	room, limited := c.t.MaxChars()
	if !limited || c.t.OID == types.OIDVarchar && longest(c.text.Words) <= room {
		c.dst.Data = c.text.Data
		copy(c.dst.Words, c.text.Words)
		return
	}
	const spaces = "                                                                "
	for i := range c.text.Words {
		b, padding := c.text.Bytes(i), 0
		if c.t.OID == types.OIDBpchar {
			padding = room - len(b)
		}
		if len(b) <= room && padding <= len(spaces) && isASCII(b) {
			c.dst.SetTail(i, append(append(c.dst.Tail(), b...), spaces[:padding]...))
		} else if !c.parse(i) {
			return
		}
	}
}

func longest(spans []int64) int {
	var most int64
	for _, span := range spans {
		most = max(most, span)
	}
	return int(most >> 32)
}

func isASCII(b []byte) bool {
	var all byte
	for _, c := range b {
		all |= c
	}
	return all < 0x80
}
