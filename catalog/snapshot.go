package catalog

import (
	"encoding/binary"
	"slices"

	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/storage/table"
)

// Snapshot is the catalog at one moment. It never changes, costs nothing to take, and is safe for
// concurrent use. Two are equal if no DDL lies between them. A look-up gives nil for what does not exist.
type Snapshot struct {
	catalog *Catalog
	meta    *table.Meta
}

// decoded is an object with the stored bytes that it came from, by which its version is known.
type decoded struct {
	from   *byte
	object Object
}

// stored returns an object that has a key of its own.
func (s Snapshot) stored(oid OID) Object {
	data, ok := s.meta.Get(key(objectKey, oid, ""))
	if !ok {
		return nil
	}
	if known, ok := s.catalog.decoded.Load(oid); ok && known.(decoded).from == &data[0] {
		return known.(decoded).object
	}
	object := decode(data)
	s.catalog.decoded.Store(oid, decoded{&data[0], object})
	return object
}

// Object returns any object, or one that is not stored but has been listed or looked up by name.
func (s Snapshot) Object(oid OID) Object {
	if object := s.stored(oid); object != nil {
		return object
	}
	owner, ok := s.follow(key(partKey, oid, "")).(*Relation)
	if !ok {
		return s.catalog.builtin.object(oid)
	}
	if x := owner.Index(oid); x != nil {
		return x
	}
	return owner.Constraint(oid)
}

func (s Snapshot) follow(key string) Object {
	if oid, ok := s.meta.Get(key); ok {
		return s.Object(binary.BigEndian.Uint32(oid))
	}
	return nil
}

func as[T Object](object Object) T {
	t, _ := object.(T)
	return t
}

// list returns the objects of type T that the keys with a prefix lead to.
func list[T Object](s Snapshot, prefix string) []T {
	var objects []T
	for _, oid := range s.meta.Scan(prefix) {
		if t, ok := s.Object(binary.BigEndian.Uint32(oid)).(T); ok {
			objects = append(objects, t)
		}
	}
	return objects
}

// Database returns a database.
func (s Snapshot) Database(oid OID) *Database { return as[*Database](s.Object(oid)) }

// Role returns a role.
func (s Snapshot) Role(oid OID) *Role { return as[*Role](s.Object(oid)) }

// Schema returns a schema.
func (s Snapshot) Schema(oid OID) *Schema { return as[*Schema](s.Object(oid)) }

// Relation returns a relation.
func (s Snapshot) Relation(oid OID) *Relation { return as[*Relation](s.Object(oid)) }

// Index returns an index.
func (s Snapshot) Index(oid OID) *Index { return as[*Index](s.Object(oid)) }

// Constraint returns a constraint.
func (s Snapshot) Constraint(oid OID) *Constraint { return as[*Constraint](s.Object(oid)) }

// DatabaseNamed returns a database.
func (s Snapshot) DatabaseNamed(name string) *Database {
	return as[*Database](s.follow(key(databaseKey, 0, name)))
}

// RoleNamed returns a role.
func (s Snapshot) RoleNamed(name string) *Role { return as[*Role](s.follow(key(roleKey, 0, name))) }

// SchemaNamed returns a schema of a database, which may be built in.
func (s Snapshot) SchemaNamed(database OID, name string) *Schema {
	if schema := s.catalog.builtin.schema(name); schema != nil {
		return schema
	}
	return as[*Schema](s.follow(key(schemaKey, database, name)))
}

// Named returns the stored *Relation or *Index of that name in a schema. Statement.Find knows the others too.
func (s Snapshot) Named(schema OID, name string) Object {
	return s.follow(key(relationKey, schema, name))
}

// ConstraintsNamed returns the constraints of that name on a schema's tables.
func (s Snapshot) ConstraintsNamed(schema OID, name string) []*Constraint {
	return list[*Constraint](s, key(constraintKey, schema, name+"\x00"))
}

// Databases returns the databases, by name.
func (s Snapshot) Databases() []*Database { return list[*Database](s, key(databaseKey, 0, "")) }

// Roles returns the roles, by name.
func (s Snapshot) Roles() []*Role { return list[*Role](s, key(roleKey, 0, "")) }

// Schemas returns the schemas of a database: those built in, and then the others by name.
func (s Snapshot) Schemas(database OID) []*Schema {
	return slices.Concat(s.catalog.builtin.allSchemas(), list[*Schema](s, key(schemaKey, database, "")))
}

// Relations returns the stored relations of a schema, by name. Statement.Relations knows the others too.
func (s Snapshot) Relations(schema OID) []*Relation {
	return list[*Relation](s, key(relationKey, schema, ""))
}

// Dependents returns, oldest first, the relations that need a relation: the views that read it, the
// tables with a foreign key to it or a default that names it, and the sequences that it owns.
func (s Snapshot) Dependents(oid OID) []*Relation {
	return list[*Relation](s, key(dependentKey, oid, ""))
}

// ForeignKeysTo returns the foreign keys that point at a table, its own among them.
func (s Snapshot) ForeignKeysTo(oid OID) []*Constraint {
	var keys []*Constraint
	for _, r := range s.Dependents(oid) {
		for _, c := range r.Constraints {
			if c.References != nil && c.References.Table == oid {
				keys = append(keys, c)
			}
		}
	}
	return keys
}

// OwnedSequence returns the sequence of a serial or identity column.
func (s Snapshot) OwnedSequence(oid OID, column ColumnID) *Relation {
	return first(s.Dependents(oid), func(r *Relation) bool {
		return r.Sequence != nil && r.Sequence.Table == oid && r.Sequence.Column == column
	})
}

// QualifiedName returns the name of an object in a schema as SQL, with that schema.
func (s Snapshot) QualifiedName(h *Header) string {
	return lexical.QuoteIdent(s.Schema(h.Schema).Name) + "." + lexical.QuoteIdent(h.Name)
}
