package types

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// description is a type's row of pg_type.
type description struct {
	oid OID
	// array is the type of arrays of this one, and elem the reverse.
	array, elem   OID
	size          int16
	name, sqlName string
}

var scalars = []description{
	{oid: OIDBool, array: 1000, size: 1, name: "bool", sqlName: "boolean"},
	{oid: OIDBytea, array: 1001, size: -1, name: "bytea"},
	{oid: OIDChar, array: 1002, size: 1, name: "char", sqlName: `"char"`},
	{oid: OIDName, array: 1003, size: 64, name: "name"},
	{oid: OIDInt8, array: 1016, size: 8, name: "int8", sqlName: "bigint"},
	{oid: OIDInt2, array: 1005, size: 2, name: "int2", sqlName: "smallint"},
	{oid: OIDInt4, array: 1007, size: 4, name: "int4", sqlName: "integer"},
	{oid: OIDText, array: 1009, size: -1, name: "text"},
	{oid: OIDOid, array: 1028, size: 4, name: "oid"},
	{oid: OIDJSON, array: 199, size: -1, name: "json"},
	{oid: OIDFloat4, array: 1021, size: 4, name: "float4", sqlName: "real"},
	{oid: OIDFloat8, array: 1022, size: 8, name: "float8", sqlName: "double precision"},
	{oid: OIDUnknown, size: -2, name: "unknown"},
	{oid: OIDBpchar, array: 1014, size: -1, name: "bpchar", sqlName: "character"},
	{oid: OIDVarchar, array: 1015, size: -1, name: "varchar", sqlName: "character varying"},
	{oid: OIDDate, array: 1182, size: 4, name: "date"},
	{oid: OIDTime, array: 1183, size: 8, name: "time", sqlName: "time without time zone"},
	{oid: OIDTimestamp, array: 1115, size: 8, name: "timestamp", sqlName: "timestamp without time zone"},
	{oid: OIDTimestampTZ, array: 1185, size: 8, name: "timestamptz", sqlName: "timestamp with time zone"},
	{oid: OIDInterval, array: 1187, size: 16, name: "interval"},
	{oid: OIDTimeTZ, array: 1270, size: 12, name: "timetz", sqlName: "time with time zone"},
	{oid: OIDNumeric, array: 1231, size: -1, name: "numeric"},
	{oid: OIDRecord, array: 2287, size: -1, name: "record"},
	{oid: OIDVoid, size: 4, name: "void"},
	{oid: OIDUUID, array: 2951, size: 16, name: "uuid"},
	{oid: OIDJSONB, array: 3807, size: -1, name: "jsonb"},
}

// polymorphicNames names the types that stand only in signatures.
var polymorphicNames = map[OID]string{
	2276: `"any"`, 2277: "anyarray", 2283: "anyelement", 2776: "anynonarray",
	5077: "anycompatible", 5078: "anycompatiblearray",
}

// unsupportedNames lists PostgreSQL's other built-in types.
var unsupportedNames = strings.Fields(`bit box cidr circle datemultirange daterange inet
	int4multirange int4range int8multirange int8range jsonpath line lseg macaddr macaddr8 money
	nummultirange numrange path pg_lsn pg_snapshot point polygon refcursor regconfig regdictionary tid
	tsmultirange tsquery tsrange tstzmultirange tstzrange tsvector txid_snapshot varbit xid8 xml`)

var byOID, byName = func() (map[OID]*description, map[string]*description) {
	oids, names := map[OID]*description{}, map[string]*description{}
	for _, d := range slices.Concat(scalars, catalogTypes) {
		if d.sqlName == "" {
			d.sqlName = d.name
		}
		oids[d.oid], names[d.name] = &d, &d
		if d.array != 0 {
			a := &description{oid: d.array, elem: d.oid, size: -1, name: "_" + d.name}
			oids[a.oid], names[a.name] = a, a
		}
	}
	return oids, names
}()

var noDescription = description{size: -1, name: "???", sqlName: "???"}

func (t Type) describe() *description {
	if d := byOID[t.OID]; d != nil {
		return d
	}
	return &noDescription
}

// All returns every type, arrays included, in the order of their OIDs.
func All() []Type {
	all := make([]Type, 0, len(byOID))
	for oid := range byOID {
		all = append(all, Of(oid))
	}
	slices.SortFunc(all, func(a, b Type) int { return int(a.OID) - int(b.OID) })
	return all
}

// Lookup returns the type that pg_type names so (int4, not integer), with the modifiers
// of a parsed type name applied. An unknown name is error 42704.
func Lookup(name string, mods []int32) (Type, error) {
	if t, ok := domains[name]; ok && len(mods) == 0 {
		return t, nil
	}
	d := byName[name]
	switch {
	case d == nil && slices.Contains(unsupportedNames, name):
		return Type{}, pgerror.Unsupported("type %s", name)
	case d == nil:
		return Type{}, pgerror.New(pgerror.UndefinedObject, `type "%s" does not exist`, name)
	case len(mods) == 0:
		return Of(d.oid), nil
	}
	modified := d.oid
	if d.elem != 0 {
		modified = d.elem
	}
	mod, err := makeModifier(Of(modified), mods)
	return Type{OID: d.oid, Mod: mod}, err
}

// Known reports whether oid is a type.
func Known(oid OID) bool { return byOID[oid] != nil }

// String returns t's name in SQL, as format_type does: "integer", "numeric(15,2)".
func (t Type) String() string {
	if elem, ok := t.Elem(); ok && !t.IsVector() {
		return elem.String() + "[]"
	}
	if name, ok := polymorphicNames[t.OID]; ok {
		return name
	}
	name := t.describe().sqlName
	if t.Mod < 0 {
		return name
	}
	switch t.OID {
	case OIDNumeric:
		precision, scale, _ := t.PrecisionScale()
		return fmt.Sprintf("%s(%d,%d)", name, precision, scale)
	case OIDBpchar, OIDVarchar:
		return fmt.Sprintf("%s(%d)", name, t.Mod-lengthBias)
	case OIDTime, OIDTimeTZ, OIDTimestamp, OIDTimestampTZ:
		return strings.Replace(name, " ", fmt.Sprintf("(%d) ", t.Mod), 1)
	case OIDInterval:
		fields, precision := t.intervalModifier()
		if name += intervalFieldNames[fields]; precision != anyPrecision {
			name += "(" + strconv.Itoa(precision) + ")"
		}
	}
	return name
}

// SQL is String for text that is parsed again, where a bare "character" would mean character(1).
func (t Type) SQL() string {
	if elem, _ := t.Elem(); t == Bpchar || elem == Bpchar {
		return strings.Replace(t.String(), "character", "bpchar", 1)
	}
	return t.String()
}

// Name returns t's name in pg_type: "int4".
func (t Type) Name() string {
	if name, ok := polymorphicNames[t.OID]; ok {
		return strings.Trim(name, `"`)
	}
	return t.describe().name
}

// Size returns pg_type.typlen.
func (t Type) Size() int16 { return t.describe().size }

// Ordered reports whether t's values can be compared, sorted and grouped.
func (t Type) Ordered() bool {
	if elem, ok := t.Elem(); ok {
		t = elem
	}
	return t.OID != OIDJSON && t.OID != OIDVoid
}

// ArrayOf returns the type of arrays of elem. Its modifier is that of its elements.
func ArrayOf(elem Type) (Type, bool) {
	oid := elem.describe().array
	return Type{OID: oid, Mod: elem.Mod}, oid != 0
}

// Elem returns the element type, if t is an array.
func (t Type) Elem() (Type, bool) {
	oid := t.describe().elem
	return Type{OID: oid, Mod: t.Mod}, oid != 0
}
