package types

import (
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// The OIDs of the types that the system catalogs use.
const (
	OIDInt2Vector   OID = 22
	OIDRegproc      OID = 24
	OIDXid          OID = 28
	OIDCid          OID = 29
	OIDOidVector    OID = 30
	OIDNodeTree     OID = 194
	OIDACLItem      OID = 1033
	OIDRegprocedure OID = 2202
	OIDRegoper      OID = 2203
	OIDRegoperator  OID = 2204
	OIDRegclass     OID = 2205
	OIDRegtype      OID = 2206
	OIDRegnamespace OID = 4089
	OIDRegrole      OID = 4096
	OIDRegcollation OID = 4191
)

// Those that Go code names.
var (
	Regclass  = Of(OIDRegclass)
	Regtype   = Of(OIDRegtype)
	Xid       = Of(OIDXid)
	OidVector = Of(OIDOidVector)
	// NodeTree holds the SQL of an expression.
	NodeTree = Of(OIDNodeTree)
	// ACLItem is held as its text.
	ACLItem = Of(OIDACLItem)
)

var catalogTypes = []description{
	{oid: OIDInt2Vector, elem: OIDInt2, size: -1, name: "int2vector"},
	{oid: OIDOidVector, elem: OIDOid, size: -1, name: "oidvector"},
	{oid: OIDXid, array: 1011, size: 4, name: "xid"},
	{oid: OIDCid, array: 1012, size: 4, name: "cid"},
	{oid: OIDNodeTree, size: -1, name: "pg_node_tree"},
	{oid: OIDACLItem, array: 1034, size: 12, name: "aclitem"},
	{oid: OIDRegproc, array: 1008, size: 4, name: "regproc"},
	{oid: OIDRegprocedure, array: 2207, size: 4, name: "regprocedure"},
	{oid: OIDRegoper, array: 2208, size: 4, name: "regoper"},
	{oid: OIDRegoperator, array: 2209, size: 4, name: "regoperator"},
	{oid: OIDRegclass, array: 2210, size: 4, name: "regclass"},
	{oid: OIDRegtype, array: 2211, size: 4, name: "regtype"},
	{oid: OIDRegnamespace, array: 4090, size: 4, name: "regnamespace"},
	{oid: OIDRegrole, array: 4097, size: 4, name: "regrole"},
	{oid: OIDRegcollation, array: 4192, size: 4, name: "regcollation"},
}

// domains gives the types for which those of information_schema stand. Clients see these in PostgreSQL too.
var domains = map[string]Type{
	"information_schema.sql_identifier":  Name,
	"information_schema.character_data":  Varchar,
	"information_schema.cardinal_number": Int4,
	"information_schema.yes_or_no":       {OID: OIDVarchar, Mod: 3 + lengthBias},
	"information_schema.time_stamp":      {OID: OIDTimestampTZ, Mod: 2},
}

// Names turns the values of the reg* types into names and back.
type Names interface {
	// Find returns the object that a name stands for.
	Find(t Type, name string) (uint32, error)
	// Name returns the name of an object, or false if there is no such object.
	Name(t Type, oid uint32) (string, bool)
}

// IsReg reports whether t is an oid that reads and prints as a name, such as regclass.
func (t Type) IsReg() bool { return t.Layout() == LayoutInt && strings.HasPrefix(t.Name(), "reg") }

// IsVector reports whether t is int2vector or oidvector: an array numbered from 0, with a text of its own.
func (t Type) IsVector() bool { return t.OID == OIDInt2Vector || t.OID == OIDOidVector }

func (t Type) ofCatalog() bool {
	return slices.ContainsFunc(catalogTypes, func(d description) bool { return d.oid == t.OID })
}

// VectorValue returns an int2vector or an oidvector.
func VectorValue(elems []Value) Value {
	return bytesValue(Array{Dims: []Dim{{Len: int32(len(elems))}}, Elems: elems}.Append(nil, Oid))
}

func parseCatalogValue(t Type, text string, style *Style) (Value, error) {
	switch {
	case t.IsVector():
		return parseVector(t, text)
	case t.OID == OIDACLItem:
		item, err := ParseACLItem(text)
		return TextValue(item.String()), err
	case t.OID == OIDNodeTree:
		return Value{}, pgerror.New(pgerror.FeatureNotSupported, "cannot accept a value of type %s", t)
	case !t.IsReg(), text != "" && strings.Trim(text, "0123456789") == "":
		return parseInt(Oid, text)
	case text == "-" && t.OID != OIDRegoper && t.OID != OIDRegoperator:
		return IntValue(0), nil
	case style == nil || style.Names == nil:
		return Value{}, pgerror.Unsupported("a name of type %s in this place", t)
	}
	oid, err := style.Names.Find(t, text)
	return IntValue(int64(oid)), err
}

func parseVector(t Type, text string) (Value, error) {
	elem, _ := t.Elem()
	var elems []Value
	for field := range strings.FieldsSeq(text) {
		v, err := parseInt(elem, field)
		if err != nil {
			return Value{}, err
		}
		elems = append(elems, v)
	}
	return VectorValue(elems), nil
}

func (r *wireReader) vector(t Type) (Value, error) {
	elem, _ := t.Elem()
	v, err := r.array(Of(elem.OID))
	if err != nil || r.short {
		return v, err
	}
	a := DecodeArray(elem, view(v.Bytes))
	if len(a.Dims) > 1 || len(a.Dims) == 1 && a.Dims[0].Lower != 0 || slices.Contains(a.Elems, Null) {
		return Value{}, badBinary("invalid %s data", t)
	}
	return v, nil
}

func appendCatalogValue(dst []byte, t Type, v Value, style *Style) []byte {
	switch {
	case t.IsVector():
		for i, elem := range DecodeArray(Oid, view(v.Bytes)).Elems {
			if i > 0 {
				dst = append(dst, ' ')
			}
			dst = strconv.AppendInt(dst, elem.Word, 10)
		}
		return dst
	case t.Layout() == LayoutBytes:
		return append(dst, v.Bytes...)
	case !t.IsReg():
	case v.Word == 0 && t.OID != OIDRegoper && t.OID != OIDRegoperator:
		return append(dst, '-')
	case t.OID == OIDRegtype && Known(OID(v.Word)):
		return append(dst, Of(OID(v.Word)).String()...)
	case style != nil && style.Names != nil:
		if name, ok := style.Names.Name(t, uint32(v.Word)); ok {
			return append(dst, name...)
		}
	}
	return strconv.AppendInt(dst, v.Word, 10)
}
