// Package types defines the SQL types: how each is held in memory, compared,
// ordered, read and written. Read type.go and value.go first.
package types

// OID identifies a type. The numbers are PostgreSQL's.
type OID uint32

// The OIDs of the scalar types. Array types are found with ArrayOf.
const (
	OIDBool        OID = 16
	OIDBytea       OID = 17
	OIDChar        OID = 18
	OIDName        OID = 19
	OIDInt8        OID = 20
	OIDInt2        OID = 21
	OIDInt4        OID = 23
	OIDText        OID = 25
	OIDOid         OID = 26
	OIDJSON        OID = 114
	OIDFloat4      OID = 700
	OIDFloat8      OID = 701
	OIDUnknown     OID = 705
	OIDBpchar      OID = 1042
	OIDVarchar     OID = 1043
	OIDDate        OID = 1082
	OIDTime        OID = 1083
	OIDTimestamp   OID = 1114
	OIDTimestampTZ OID = 1184
	OIDInterval    OID = 1186
	OIDTimeTZ      OID = 1266
	OIDNumeric     OID = 1700
	OIDRecord      OID = 2249
	OIDVoid        OID = 2278
	OIDUUID        OID = 2950
	OIDJSONB       OID = 3802
)

// Type is an OID with PostgreSQL's modifier (atttypmod), which is -1 when there is none.
type Type struct {
	OID OID
	Mod int32
}

// Of returns the type of that OID with no modifier.
func Of(oid OID) Type { return Type{OID: oid, Mod: -1} }

// The scalar types, with no modifier.
var (
	Bool        = Of(OIDBool)
	Bytea       = Of(OIDBytea)
	Char        = Of(OIDChar)
	Name        = Of(OIDName)
	Int8        = Of(OIDInt8)
	Int2        = Of(OIDInt2)
	Int4        = Of(OIDInt4)
	Text        = Of(OIDText)
	Oid         = Of(OIDOid)
	JSON        = Of(OIDJSON)
	Float4      = Of(OIDFloat4)
	Float8      = Of(OIDFloat8)
	Unknown     = Of(OIDUnknown)
	Bpchar      = Of(OIDBpchar)
	Varchar     = Of(OIDVarchar)
	Date        = Of(OIDDate)
	Time        = Of(OIDTime)
	Timestamp   = Of(OIDTimestamp)
	TimestampTZ = Of(OIDTimestampTZ)
	Interval    = Of(OIDInterval)
	TimeTZ      = Of(OIDTimeTZ)
	Numeric     = Of(OIDNumeric)
	Record      = Of(OIDRecord)
	Void        = Of(OIDVoid)
	UUID        = Of(OIDUUID)
	JSONB       = Of(OIDJSONB)
)

// NumericOf returns numeric(precision, scale).
func NumericOf(precision, scale int) Type {
	return Type{OID: OIDNumeric, Mod: int32(precision<<16|scale&0x7ff) + 4}
}

// Layout is how the values of a type are held. There are few, so that
// operators and storage need few loops.
type Layout uint8

const (
	// LayoutInt is an int64, ordered as one: integers, bool (0 or 1), oid, date (days since
	// 2000-01-01; the int32 extremes are the infinities), time (microseconds) and timestamps
	// (microseconds since 2000-01-01; the int64 extremes are the infinities).
	LayoutInt Layout = iota
	// LayoutFloat is a float64, also for float4.
	LayoutFloat
	// LayoutNumeric is an encoded Decimal, or in a vector an int64 at a shared scale.
	LayoutNumeric
	// LayoutBytes is a byte string: text as it is, and every other type (interval,
	// jsonb, arrays, records) in an encoding of its own.
	LayoutBytes
)

// Layout returns how t's values are held.
func (t Type) Layout() Layout {
	switch t.OID {
	case OIDBool, OIDInt2, OIDInt4, OIDInt8, OIDOid, OIDDate, OIDTime, OIDTimestamp, OIDTimestampTZ:
		return LayoutInt
	case OIDRegproc, OIDRegprocedure, OIDRegoper, OIDRegoperator, OIDRegclass, OIDRegtype, OIDRegnamespace, OIDRegrole,
		OIDRegcollation, OIDXid, OIDCid:
		return LayoutInt
	case OIDFloat4, OIDFloat8:
		return LayoutFloat
	case OIDNumeric:
		return LayoutNumeric
	}
	return LayoutBytes
}

// Bytewise reports whether t is held as bytes whose order and equality are the values'.
func (t Type) Bytewise() bool {
	switch t.OID {
	case OIDText, OIDVarchar, OIDName, OIDChar, OIDBytea, OIDUUID, OIDUnknown, OIDACLItem, OIDNodeTree:
		return true
	}
	return false
}

// EqualIsSame reports whether equal values of t cannot be told apart. It is
// false where 1.0 equals 1.00, 0 equals -0, or '1 day' equals '24 hours'.
func (t Type) EqualIsSame() bool { return t.Layout() == LayoutInt || t.Bytewise() }
