package parquet

import (
	"fmt"
	"math"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/parquet/metadata"
)

// form is how a leaf's stored values become words.
type form uint8

const (
	signedForm     form = iota // integers of 32 or 64 bits, and booleans
	unsigned32Form             // too large for 32 signed bits
	unsigned64Form
	nanosForm
	int96Form
	halfForm
	floatForm
	doubleForm
	bytesForm
	textForm
	jsonForm
	decimalForm // big-endian bytes
	intervalForm
)

// leaf is a column of scalars as a file stores it.
type leaf struct {
	name           string
	index          int // among a row group's chunks
	maxDef, maxRep uint32
	physical       format.Type
	// width is the size of a value in PLAIN, or 0 for booleans and byte arrays.
	width int
	form  form
	// typ is what the values decode to, and scale is its scale if it is numeric.
	typ     types.Type
	scale   int
	shift   shift
	untyped bool

	zonesOnce sync.Once
	zones     []filters.Zone // by row group, in typ
}

// shift turns a stored integer from lo to hi into a word, by times and then plus. The zero value leaves it as it is.
type shift struct {
	lo, hi, times, plus int64
	// infinite, if not 0, is the stored value that writers use for infinity, and negated for its opposite.
	infinite int64
}

const (
	microsPerDay = 86_400_000_000
	// epochDays and epochMicros are PostgreSQL's epoch, the year 2000, counted from Parquet's.
	epochDays   = 10957
	epochMicros = epochDays * microsPerDay
	// firstDay and lastDay bound PostgreSQL's dates. firstDay is also where Julian days count from.
	firstDay, lastDay = -2451545, 2145031948

	maxPrecision = 1000
)

var (
	smallintShift = shift{lo: math.MinInt16, hi: math.MaxInt16, times: 1}
	dateShift     = shift{lo: firstDay + epochDays, hi: lastDay + epochDays, times: 1, plus: -epochDays, infinite: math.MaxInt32}
)

func timestampShift(micros int64) shift {
	const lo, hi = firstDay*microsPerDay + epochMicros, math.MaxInt64 - 1
	return shift{lo: lo / micros, hi: hi / micros, times: micros, plus: -epochMicros, infinite: math.MaxInt64}
}

// describe fills in l from its schema element, and returns the type that SQL sees.
func (l *leaf) describe(e metadata.Element) (types.Type, error) {
	if err := l.describePhysical(e); err != nil {
		return l.typ, err
	}
	logical, fits := e.Logical, true
	isBytes := e.Type == format.ByteArray || e.Type == format.FixedLenByteArray
	switch logical.Annotation {
	case metadata.String, metadata.Enum:
		l.typ, l.form, fits = types.Text, textForm, isBytes
	case metadata.JSON:
		l.typ, l.form, fits = types.JSON, jsonForm, isBytes
	case metadata.UUID:
		l.typ, fits = types.UUID, l.width == 16
	case metadata.Float16:
		l.typ, l.form, fits = types.Float4, halfForm, l.width == 2
	case metadata.Interval:
		l.typ, l.form, fits = types.Interval, intervalForm, isBytes && l.width == 12
	case metadata.Date:
		l.typ, l.shift, fits = types.Date, dateShift, e.Type == format.Int32
	case metadata.Null:
		l.untyped = true
	case metadata.Integer:
		fits = l.describeInteger(logical)
	case metadata.Decimal:
		if logical.Precision > maxPrecision {
			return l.typ, pgerror.Unsupported("a decimal of more than %d digits", maxPrecision)
		}
		fits = (isBytes || l.isInteger()) && logical.Precision > 0 && logical.Scale >= 0 && logical.Scale <= maxPrecision
		if l.typ, l.scale = types.NumericOf(logical.Precision, logical.Scale), logical.Scale; isBytes {
			l.form = decimalForm
		}
	case metadata.Time, metadata.Timestamp:
		if fits = l.describeTime(logical); fits && l.typ == types.Time && logical.UTC {
			return types.TimeTZ, nil
		}
	}
	if !fits {
		return l.typ, fmt.Errorf("the annotation of field %q does not suit its type %v", e.Name, e.Type)
	}
	return l.typ, nil
}

func (l *leaf) isInteger() bool { return l.physical == format.Int32 || l.physical == format.Int64 }

func (l *leaf) describePhysical(e metadata.Element) error {
	switch l.physical = e.Type; e.Type {
	case format.Boolean:
		l.typ = types.Bool
	case format.Int32:
		l.typ, l.width = types.Int4, 4
	case format.Int64:
		l.typ, l.width = types.Int8, 8
	case format.Int96:
		l.typ, l.width, l.form, l.shift = types.Timestamp, 12, int96Form, timestampShift(1)
	case format.Float:
		l.typ, l.width, l.form = types.Float4, 4, floatForm
	case format.Double:
		l.typ, l.width, l.form = types.Float8, 8, doubleForm
	case format.ByteArray:
		l.typ, l.form = types.Bytea, bytesForm
	case format.FixedLenByteArray:
		if l.typ, l.width, l.form = types.Bytea, e.Length, bytesForm; e.Length <= 0 {
			return fmt.Errorf("field %q has length %d", e.Name, e.Length)
		}
	default:
		return fmt.Errorf("field %q has the unknown type %d", e.Name, e.Type)
	}
	return nil
}

// describeInteger picks the smallest type that holds all values of that size and sign.
func (l *leaf) describeInteger(logical metadata.Logical) bool {
	switch bits, signed := logical.Bits, logical.Signed; {
	case l.physical == format.Int64 && !signed:
		l.typ, l.form = types.NumericOf(20, 0), unsigned64Form
	case l.physical != format.Int32:
	case bits == 8 || bits == 16 && signed:
		l.typ, l.shift = types.Int2, smallintShift
	case bits != 16 && !signed:
		l.typ, l.form = types.Int8, unsigned32Form
	}
	return l.isInteger()
}

func (l *leaf) describeTime(logical metadata.Logical) bool {
	micros := int64(1)
	switch logical.Unit {
	case metadata.Millis:
		micros = 1000
	case metadata.Micros:
	case metadata.Nanos:
		l.form = nanosForm
	default:
		return false
	}
	switch {
	case logical.Annotation == metadata.Time:
		l.typ, l.shift = types.Time, shift{hi: microsPerDay / micros, times: micros}
		return l.physical == format.Int64 || l.physical == format.Int32 && l.form != nanosForm
	case logical.UTC:
		l.typ = types.TimestampTZ
	default:
		l.typ = types.Timestamp
	}
	l.shift = timestampShift(micros)
	return l.physical == format.Int64
}
