package pgcatalog

import (
	"slices"
	"strings"
	"sync"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/csv"
)

// The types that only the signatures of the types' own functions have.
var (
	cstringType  = types.Of(2275)
	internalType = types.Of(2281)
)

// dataType is a row of pg_type. That of a relation's rows has Type record.
type dataType struct {
	types.Type
	oid      catalog.OID
	name     string
	relation *class
}

var builtinTypes = sync.OnceValue(func() []dataType {
	all := mapped(slices.Concat(types.All(), function.PseudoTypes()), func(t types.Type) dataType {
		return dataType{Type: t, oid: catalog.OID(t.OID), name: t.Name()}
	})
	return append(all,
		dataType{Type: cstringType, oid: catalog.OID(cstringType.OID), name: "cstring"},
		dataType{Type: internalType, oid: catalog.OID(internalType.OID), name: "internal"})
})

func (x *Inspector) dataTypes() []dataType {
	all := slices.Clone(builtinTypes())
	for _, c := range x.classes("rvm") {
		if c.table.RowType != 0 {
			all = append(all, dataType{types.Record, c.table.RowType, c.Name, c})
		}
	}
	return all
}

// dataType looks for the type of a relation's rows only if there is no other.
func (x *Inspector) dataType(oid catalog.OID) (dataType, bool) {
	for _, list := range []func() []dataType{builtinTypes, x.dataTypes} {
		all := list()
		if i := slices.IndexFunc(all, func(t dataType) bool { return t.oid == oid }); i >= 0 {
			return all[i], true
		}
	}
	return dataType{}, false
}

// typeName returns the name of a type as SQL.
func (x *Inspector) typeName(oid catalog.OID) (string, bool) {
	switch t, ok := x.dataType(oid); {
	case !ok:
		return "", false
	case t.relation != nil:
		return x.shortName(t.relation.Header), true
	case t.Type == cstringType || t.Type == internalType:
		return t.name, true
	default:
		return t.String(), true
	}
}

func (t dataType) category() (letter string, preferred bool) {
	switch {
	case t.relation != nil:
		return "C", false
	case !types.Known(t.OID):
		return "P", false
	}
	category, preferred := function.Category(t.Type)
	return string(category), preferred
}

func (t dataType) kind() string {
	switch category, _ := t.category(); {
	case t.relation != nil:
		return "c"
	case category == "P" || category == "X" || t.Type == arrayType(types.Record):
		return "p"
	}
	return "b"
}

func isArray(t types.Type) bool {
	_, ok := t.Elem()
	return ok && !t.IsVector()
}

func elemOrSelf(t types.Type) types.Type {
	if elem, ok := t.Elem(); ok {
		return elem
	}
	return t
}

func byValue(t types.Type) bool { return t.Size() > 0 && t.Size() <= 8 }

func alignmentOf(t types.Type) string {
	switch elemOrSelf(t).OID {
	case types.OIDInt8, types.OIDFloat8, types.OIDTime, types.OIDTimeTZ, types.OIDTimestamp, types.OIDTimestampTZ,
		types.OIDInterval, types.OIDRecord:
		return "d"
	}
	switch t.OID {
	case types.OIDBool, types.OIDChar, types.OIDName, types.OIDUUID, types.OIDUnknown:
		return "c"
	case types.OIDInt2:
		return "s"
	}
	return "i"
}

func storageOf(t types.Type) string {
	if t.OID == types.OIDNumeric {
		return "m"
	}
	return pick(t.Size() == -1 && !t.IsVector(), "x", "p")
}

const defaultCollation, cCollation = 100, 950

func collationOf(t types.Type) catalog.OID {
	switch elemOrSelf(t).OID {
	case types.OIDText, types.OIDVarchar, types.OIDBpchar, types.OIDNodeTree:
		return defaultCollation
	case types.OIDName:
		return cCollation
	}
	return 0
}

// routine returns the name of the type's function for one of the typeRoutines, by which drivers tell its form.
func (t dataType) routine(job string) string {
	switch {
	case t.relation != nil:
		return "record_" + job
	case isArray(t.Type):
		return "array_" + job
	case !types.Known(t.OID) || slices.Contains(spacedRoutines, t.name):
		return t.name + "_" + job
	}
	return t.name + job
}

var (
	typeRoutines   = []string{"in", "out", "recv", "send"}
	spacedRoutines = strings.Fields("json jsonb date time timetz timestamp timestamptz interval numeric record void uuid pg_node_tree")
)

func typeRows(x *Inspector) rows {
	routine := func(job string) func(dataType) value {
		return func(t dataType) value { return number(procs().named[t.routine(job)][0].oid) }
	}
	header := func(t dataType) *catalog.Header {
		if t.relation == nil {
			return &catalog.Header{Schema: catalog.SystemOID, Owner: catalog.SuperuserOID}
		}
		return t.relation.Header
	}
	return listing(x.dataTypes(), cells[dataType]{
		"oid":            func(t dataType) value { return number(t.oid) },
		"typname":        func(t dataType) value { return text(t.name) },
		"typnamespace":   func(t dataType) value { return number(header(t).Schema) },
		"typowner":       func(t dataType) value { return number(header(t).Owner) },
		"typlen":         func(t dataType) value { return number(t.Size()) },
		"typbyval":       func(t dataType) value { return boolean(byValue(t.Type)) },
		"typtype":        func(t dataType) value { return text(t.kind()) },
		"typcategory":    func(t dataType) value { letter, _ := t.category(); return text(letter) },
		"typispreferred": func(t dataType) value { _, preferred := t.category(); return boolean(preferred) },
		"typrelid":       func(t dataType) value { return number(header(t).OID) },
		"typelem": func(t dataType) value {
			elem, _ := t.Elem()
			return number(pick(t.Type == types.Name, types.Char, elem).OID)
		},
		"typarray": func(t dataType) value { return number(pick(t.relation == nil, arrayType(t.Type).OID, 0)) },
		"typinput": routine("in"), "typoutput": routine("out"), "typreceive": routine("recv"), "typsend": routine("send"),
		"typalign":     func(t dataType) value { return text(alignmentOf(t.Type)) },
		"typstorage":   func(t dataType) value { return text(storageOf(t.Type)) },
		"typcollation": func(t dataType) value { return number(collationOf(t.Type)) },
	}).with("typisdefined=t typdelim=, typtypmod=-1")
}

// numbered is a built-in object that has little more than a name.
type numbered struct {
	oid  catalog.OID
	name string
}

var collations = []numbered{{defaultCollation, "default"}, {cCollation, "C"}, {951, "POSIX"}, {12340, "ucs_basic"}}

func collationRows(*Inspector) rows {
	var g grid
	for _, c := range collations {
		locale := pick(c.oid == defaultCollation, null, text(pick(c.name == "POSIX", c.name, "C")))
		g.add(number(c.oid), text(c.name), text(pick(locale.Null, "d", "c")), locale, locale)
	}
	return g.named("oid collname collprovider collcollate collctype").with("collnamespace=11 collowner=10 collisdeterministic=t collencoding=-1")
}

// The access methods.
const heapMethod, btreeMethod, hashMethod, parquetMethod, csvMethod = 2, 403, 405, 13501, 13502

func accessMethodRows(*Inspector) rows {
	var g grid
	for _, m := range []numbered{{heapMethod, "heap"}, {btreeMethod, "btree"}, {hashMethod, "hash"}, {parquetMethod, "parquet"}, {csvMethod, "csv"}} {
		g.add(number(m.oid), text(m.name), text(pick(m.oid == btreeMethod || m.oid == hashMethod, "i", "t")))
	}
	return g.named("oid amname amtype")
}

func accessMethodOf(c *class) catalog.OID {
	switch _, isCSV := csv.TableName(c.table.Path); {
	case c.index != nil:
		return catalog.OID(pick(c.index.Method == "hash", hashMethod, btreeMethod))
	case c.table.Path != "":
		return catalog.OID(pick(c.table.Kind == catalog.KindFile && isCSV, csvMethod, parquetMethod))
	case c.kind() == "r" || c.kind() == "m":
		return heapMethod
	}
	return 0
}

type operatorClass struct {
	numbered
	of        types.Type
	isDefault bool
}

var operatorClasses = sync.OnceValue(func() (list []operatorClass) {
	add := func(name string, t types.Type, isDefault bool) {
		list = append(list, operatorClass{numbered{catalog.OID(10000 + len(list)), name}, t, isDefault})
	}
	add("array_ops", types.Of(2277), true)
	for _, t := range types.All() {
		if t.Ordered() && !isArray(t) && !t.IsReg() && t != types.Unknown {
			add(t.Name()+"_ops", t, t != types.Varchar)
		}
		if t == types.Text || t == types.Varchar || t == types.Bpchar {
			add(t.Name()+"_pattern_ops", t, false)
		}
	}
	return list
})

func operatorClassOf(key catalog.IndexKey) catalog.OID {
	name := key.Class
	if name == "" {
		name = pick(key.Type.OID == types.OIDVarchar, types.Text, key.Type).Name() + "_ops"
	}
	classes := operatorClasses()
	return classes[max(slices.IndexFunc(classes, func(c operatorClass) bool { return c.name == name }), 0)].oid
}

func operatorClassRows(*Inspector) rows {
	var g grid
	for _, c := range operatorClasses() {
		g.add(number(c.oid), text(c.name), number(c.of.OID), boolean(c.isDefault))
	}
	return g.named("oid opcname opcintype opcdefault").with("opcmethod=403 opcnamespace=11 opcowner=10")
}
