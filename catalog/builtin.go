package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/winnowdb/winnow/storage"
)

// The schemas of PostgreSQL's own that every database has.
const (
	System                   = "pg_catalog"
	SystemOID            OID = 11
	InformationSchema        = "information_schema"
	InformationSchemaOID OID = 13000
)

// Numbers for what is not stored. Those below firstOID mark an object as the system's, for clients.
const (
	firstComputedOID OID = 14000
	firstFileOID     OID = 2_000_000_000
)

// View computes the rows of a registered table, once for each mention in a statement. The
// source may put off its work until it is read.
type View func(ctx context.Context, s *Statement) (storage.Source, error)

type memberName struct {
	schema OID
	name   string
}

// builtins holds the objects that the program has for as long as it runs.
type builtins struct {
	mu              sync.RWMutex
	schemas         map[string]*Schema
	relations       map[memberName]*Relation
	fileTables      map[memberName]*Relation
	objects         map[OID]Object
	computed, files OID
}

func newBuiltins() *builtins {
	b := &builtins{
		schemas: map[string]*Schema{}, objects: map[OID]Object{},
		relations: map[memberName]*Relation{}, fileTables: map[memberName]*Relation{},
	}
	b.addSchema(System, SystemOID)
	b.addSchema(InformationSchema, InformationSchemaOID)
	return b
}

func (b *builtins) addSchema(name string, oid OID) {
	schema := &Schema{Header: Header{OID: oid, Name: name, Owner: SuperuserOID}}
	b.schemas[name], b.objects[oid] = schema, schema
}

func (b *builtins) addRelation(to map[memberName]*Relation, r *Relation) {
	r.Owner = SuperuserOID
	to[memberName{r.Schema, r.Name}], b.objects[r.OID] = r, r
}

// Register adds or replaces a computed table, and with it its schema, in every database.
// One in schema public is in the first database only.
func (c *Catalog) Register(schema, name string, view View) { c.RegisterAs(0, schema, name, view) }

// RegisterAs is Register for a table whose number clients know, such as pg_class.
func (c *Catalog) RegisterAs(oid OID, schema, name string, view View) {
	b := c.builtin
	b.mu.Lock()
	defer b.mu.Unlock()
	b.computed += 2
	header := Header{OID: cmp.Or(oid, firstComputedOID+b.computed), Name: name, Schema: PublicSchemaOID}
	if schema != Public {
		if b.schemas[schema] == nil {
			b.addSchema(schema, firstComputedOID+b.computed-1)
		}
		header.Schema = b.schemas[schema].OID
	}
	b.addRelation(b.relations, &Relation{Header: header, Kind: KindComputed, compute: view})
}

// file returns the relation of a file table. Its number stays the same while the program runs.
func (b *builtins) file(public *Schema, t fileTable) *Relation {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.fileTables[memberName{public.OID, t.name}]
	if r == nil || r.Path != t.path {
		b.files++
		r = &Relation{Kind: KindFile, Path: t.path}
		r.Header = Header{OID: firstFileOID + b.files, Name: t.name, Database: public.Database, Schema: public.OID}
		b.addRelation(b.fileTables, r)
	}
	return r
}

func (b *builtins) object(oid OID) Object {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.objects[oid]
}

func (b *builtins) schema(name string) *Schema {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.schemas[name]
}

func (b *builtins) relation(schema OID, name string) *Relation {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.relations[memberName{schema, name}]
}

func (b *builtins) allSchemas() []*Schema {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return sortedByName(slices.Collect(maps.Values(b.schemas)))
}

func (b *builtins) relationsOf(schema OID) []*Relation {
	b.mu.RLock()
	defer b.mu.RUnlock()
	var relations []*Relation
	for name, r := range b.relations {
		if name.schema == schema {
			relations = append(relations, r)
		}
	}
	return sortedByName(relations)
}

func sortedByName[T Object](objects []T) []T {
	slices.SortFunc(objects, func(a, b T) int { return strings.Compare(a.Head().Name, b.Head().Name) })
	return objects
}
