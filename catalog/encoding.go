package catalog

import (
	"encoding/binary"
	"encoding/json"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// The catalog's keys among the store's metadata. Numbers are big-endian. The first holds an
// object; the others follow from it, and are there so that no look-up or change needs a scan.
const (
	// objectKey + OID holds a record.
	objectKey = 'o'
	// partKey + the OID of an index or a constraint holds its table's OID.
	partKey = 'p'
	// dependentKey + OID + the OID of a relation that needs it holds the latter.
	dependentKey = 'n'
	// These + the parent's OID + a name hold the OID of what has that name.
	databaseKey = 'D'
	roleKey     = 'R'
	schemaKey   = 'S'
	relationKey = 'T'
	// constraintKey + the schema's OID + a name + 0 + OID holds the latter, as tables may share such a name.
	constraintKey = 'C'
)

func key(space byte, oid OID, rest string) string {
	return string([]byte{space, byte(oid >> 24), byte(oid >> 16), byte(oid >> 8), byte(oid)}) + rest
}

func oidBytes(oid OID) []byte { return binary.BigEndian.AppendUint32(nil, oid) }

// record is an object as it is stored. One field is set.
type record struct {
	Database *Database `json:",omitzero"`
	Role     *Role     `json:",omitzero"`
	Schema   *Schema   `json:",omitzero"`
	Relation *Relation `json:",omitzero"`
}

func encode(object Object) ([]byte, error) {
	var r record
	switch o := object.(type) {
	case *Database:
		r.Database = o
	case *Role:
		r.Role = o
	case *Schema:
		r.Schema = o
	case *Relation:
		r.Relation = o
	default:
		return nil, pgerror.Internal("a %T is stored with its table", object)
	}
	return json.Marshal(r)
}

// decode panics with a *pgerror.Error on damage that the store's checksums have missed.
func decode(data []byte) Object {
	var r record
	switch err := json.Unmarshal(data, &r); {
	case err != nil:
	case r.Database != nil:
		return r.Database
	case r.Role != nil:
		return r.Role
	case r.Schema != nil:
		return r.Schema
	case r.Relation != nil:
		r.Relation.link()
		return r.Relation
	}
	panic(pgerror.New(pgerror.DataCorrupted, "an object in the catalog is damaged"))
}

// pointers returns the keys that lead to an object, which may be nil, and its parts.
func pointers(object Object) map[string]OID {
	keys := map[string]OID{}
	switch o := object.(type) {
	case *Database:
		keys[key(databaseKey, 0, o.Name)] = o.OID
	case *Role:
		keys[key(roleKey, 0, o.Name)] = o.OID
	case *Schema:
		keys[key(schemaKey, o.Database, o.Name)] = o.OID
	case *Relation:
		keys[key(relationKey, o.Schema, o.Name)] = o.OID
		for _, x := range o.Indexes {
			keys[key(relationKey, o.Schema, x.Name)] = x.OID
			keys[key(partKey, x.OID, "")] = o.OID
		}
		for _, c := range o.Constraints {
			keys[key(constraintKey, o.Schema, c.Name+"\x00"+string(oidBytes(c.OID)))] = c.OID
			keys[key(partKey, c.OID, "")] = o.OID
		}
		for _, needed := range o.needs() {
			keys[key(dependentKey, needed, string(oidBytes(o.OID)))] = o.OID
		}
	}
	return keys
}
