package metadata

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// Element is a field of the schema.
type Element struct {
	Name       string
	Repetition format.FieldRepetitionType
	Children   int
	// Type is Absent for a group. Length is that of a fixed-length byte array.
	Type    format.Type
	Length  int
	Logical Logical
}

// Annotation says what a field means. The numbers are those of the LogicalType union.
type Annotation int32

// The annotations that change how a field is read. Any other is read as its physical type.
const (
	String    Annotation = 1
	Map       Annotation = 2
	List      Annotation = 3
	Enum      Annotation = 4
	Decimal   Annotation = 5
	Date      Annotation = 6
	Time      Annotation = 7
	Timestamp Annotation = 8
	Interval  Annotation = 9
	Integer   Annotation = 10
	Null      Annotation = 11
	JSON      Annotation = 12
	UUID      Annotation = 14
	Float16   Annotation = 15
	Variant   Annotation = 16
)

// Unit is the unit of a time or a timestamp.
type Unit int32

// The known units.
const (
	Millis Unit = 1
	Micros Unit = 2
	Nanos  Unit = 3
)

// Logical is a logical type, or the converted type that older writers give instead.
type Logical struct {
	Annotation       Annotation
	Precision, Scale int
	Unit             Unit
	UTC              bool
	Bits             int
	Signed           bool
}

// Writers use the converted time types for local times too, so those are not taken as UTC.
var converted = map[deprecated.ConvertedType]Logical{
	deprecated.UTF8:            {Annotation: String},
	deprecated.Map:             {Annotation: Map},
	deprecated.MapKeyValue:     {Annotation: Map},
	deprecated.List:            {Annotation: List},
	deprecated.Enum:            {Annotation: Enum},
	deprecated.Decimal:         {Annotation: Decimal},
	deprecated.Date:            {Annotation: Date},
	deprecated.TimeMillis:      {Annotation: Time, Unit: Millis},
	deprecated.TimeMicros:      {Annotation: Time, Unit: Micros},
	deprecated.TimestampMillis: {Annotation: Timestamp, Unit: Millis},
	deprecated.TimestampMicros: {Annotation: Timestamp, Unit: Micros},
	deprecated.Uint8:           {Annotation: Integer, Bits: 8},
	deprecated.Uint16:          {Annotation: Integer, Bits: 16},
	deprecated.Uint32:          {Annotation: Integer, Bits: 32},
	deprecated.Uint64:          {Annotation: Integer, Bits: 64},
	deprecated.Int8:            {Annotation: Integer, Bits: 8, Signed: true},
	deprecated.Int16:           {Annotation: Integer, Bits: 16, Signed: true},
	deprecated.Int32:           {Annotation: Integer, Bits: 32, Signed: true},
	deprecated.Int64:           {Annotation: Integer, Bits: 64, Signed: true},
	deprecated.Json:            {Annotation: JSON},
	deprecated.Interval:        {Annotation: Interval},
}

func (d *decoder) element() Element {
	e, named := Element{Type: Absent}, false
	var old Logical
	var precision, scale int
	for f := (field{}); d.next(&f); {
		switch f {
		case field{1, integer}:
			e.Type = format.Type(d.size())
		case field{2, integer}:
			e.Length = int(d.int32())
		case field{3, integer}:
			e.Repetition = format.FieldRepetitionType(d.int32())
		case field{4, bytes}:
			e.Name, named = string(d.bytes()), true
		case field{5, integer}:
			e.Children = d.size()
		case field{6, integer}:
			old = converted[deprecated.ConvertedType(d.int32())]
		case field{7, integer}:
			scale = int(d.int32())
		case field{8, integer}:
			precision = int(d.int32())
		case field{10, structure}:
			e.Logical = d.logical()
		default:
			d.skip(f.kind)
		}
	}
	d.require(named)
	if e.Logical.Annotation == 0 || old.Annotation == Interval {
		e.Logical = old
		e.Logical.Precision, e.Logical.Scale = precision, scale
	}
	return e
}

func (d *decoder) logical() (l Logical) {
	for f := (field{}); d.next(&f); {
		if f.kind != structure {
			d.skip(f.kind)
			continue
		}
		l.Annotation = Annotation(f.id)
		// The members' fields differ in number or in kind, so one loop serves them all.
		for g := (field{}); d.next(&g); {
			switch g {
			case field{1, integer}:
				l.Scale = int(d.int32())
			case field{2, integer}:
				l.Precision = int(d.int32())
			case field{1, boolean}:
				l.UTC = d.truth
			case field{2, structure}:
				l.Unit = Unit(d.member())
			case field{1, octet}:
				l.Bits = int(d.byte())
			case field{2, boolean}:
				l.Signed = d.truth
			default:
				d.skip(g.kind)
			}
		}
	}
	return l
}
