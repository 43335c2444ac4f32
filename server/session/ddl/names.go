package ddl

import (
	"strconv"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// nouns names the kinds of object that statements here can be about.
var nouns = map[pg.ObjectType]string{
	pg.ObjectType_OBJECT_TABLE:         string(catalog.KindTable),
	pg.ObjectType_OBJECT_VIEW:          string(catalog.KindView),
	pg.ObjectType_OBJECT_MATVIEW:       string(catalog.KindMaterialized),
	pg.ObjectType_OBJECT_SEQUENCE:      string(catalog.KindSequence),
	pg.ObjectType_OBJECT_FOREIGN_TABLE: string(catalog.KindForeign),
	pg.ObjectType_OBJECT_INDEX:         "index",
	pg.ObjectType_OBJECT_SCHEMA:        "schema",
	pg.ObjectType_OBJECT_DATABASE:      "database",
}

// nounOf says what a *catalog.Relation or a *catalog.Index is.
func nounOf(object catalog.Object) string {
	if r, ok := object.(*catalog.Relation); ok {
		return string(r.Kind)
	}
	return "index"
}

func withArticle(noun string) string {
	if noun == "index" {
		return "an index"
	}
	return "a " + noun
}

// checkKind fails unless object is of a kind. Clients see a foreign table as a table, so it passes for one.
func checkKind(object catalog.Object, kind pg.ObjectType) *pgerror.Error {
	if is := nounOf(object); is == nouns[kind] || kind == pg.ObjectType_OBJECT_TABLE && is == string(catalog.KindForeign) {
		return nil
	}
	return pgerror.New(pgerror.WrongObjectType, `"%s" is not %s`, object.Head().Name, withArticle(nouns[kind]))
}

// tableOf returns a relation itself, or an index's table.
func tableOf(object catalog.Object) *catalog.Relation {
	if x, ok := object.(*catalog.Index); ok {
		return x.Table
	}
	return object.(*catalog.Relation)
}

func errNoSchema(name string) *pgerror.Error {
	return pgerror.New(pgerror.InvalidSchemaName, `schema "%s" does not exist`, name)
}

func errNoColumn(r *catalog.Relation, name string) *pgerror.Error {
	return pgerror.New(pgerror.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, r.Name)
}

func errRelationExists(name string) *pgerror.Error {
	return pgerror.New(pgerror.DuplicateTable, `relation "%s" already exists`, name)
}

// errNoRelation says that what v names does not exist.
func (d *command) errNoRelation(v *pg.RangeVar) *pgerror.Error {
	switch {
	case v.Schemaname == "":
		return pgerror.New(pgerror.UndefinedTable, `relation "%s" does not exist`, v.Relname)
	case d.stmt.SchemaNamed(v.Schemaname) == nil:
		return errNoSchema(v.Schemaname)
	}
	return pgerror.New(pgerror.UndefinedTable, `relation "%s.%s" does not exist`, v.Schemaname, v.Relname)
}

func (d *command) checkDatabase(v *pg.RangeVar) error {
	if v.Catalogname == "" || v.Catalogname == d.host.Database() {
		return nil
	}
	return pgerror.New(pgerror.FeatureNotSupported,
		`cross-database references are not implemented: "%s.%s.%s"`, v.Catalogname, v.Schemaname, v.Relname).At(v.Location)
}

// resolve locks and returns the relation or the index that v names, or nil.
func (d *command) resolve(v *pg.RangeVar, mode table.LockMode, wait table.Wait, allow guard) (catalog.Object, error) {
	if err := d.checkDatabase(v); err != nil {
		return nil, err
	}
	return d.stmt.Resolve(d.ctx, v.Schemaname, v.Relname, mode, wait, allow)
}

// source is resolve for what must exist, and is only read.
func (d *command) source(v *pg.RangeVar, mode table.LockMode, allow guard) (catalog.Object, error) {
	object, err := d.resolve(v, mode, table.Block, allow)
	if object == nil && err == nil {
		err = d.errNoRelation(v)
	}
	return object, err
}

// target is resolve for what the command changes. Every such name passes here.
func (d *command) target(v *pg.RangeVar, mode table.LockMode, allow guard) (catalog.Object, error) {
	object, err := d.resolve(v, mode, table.Block, allow)
	if object == nil {
		return nil, err
	}
	switch r := tableOf(object); r.Kind {
	case catalog.KindFile:
		return nil, pgerror.New(pgerror.WrongObjectType, `"%s" is a file that the server presents as a table, and cannot be changed`, r.Name)
	case catalog.KindComputed:
		return nil, pgerror.New(pgerror.InsufficientPrivilege, `permission denied: "%s" is a system catalog`, r.Name)
	}
	return object, nil
}

// required is target for what must exist and be the user's. With IF EXISTS it may be nil, after a notice.
func (d *command) required(v *pg.RangeVar, mode table.LockMode, ifExists bool) (catalog.Object, error) {
	object, err := d.target(v, mode, d.mustOwn)
	switch {
	case object != nil || err != nil:
		return object, err
	case ifExists:
		return nil, d.missing(true, d.errNoRelation(&pg.RangeVar{Relname: v.Relname}))
	}
	return nil, d.errNoRelation(v)
}

// requiredOf is required for a relation of one kind.
func (d *command) requiredOf(kind pg.ObjectType, v *pg.RangeVar, mode table.LockMode, ifExists bool) (*catalog.Relation, error) {
	object, err := d.required(v, mode, ifExists)
	if object == nil {
		return nil, err
	}
	if err := checkKind(object, kind); err != nil {
		return nil, err
	}
	return tableOf(object), nil
}

// lockSchema returns the latest version of a schema, or nil.
func (d *command) lockSchema(name string, mode table.LockMode, allow guard) (*catalog.Schema, error) {
	for d.snapshot(); ; {
		schema := d.stmt.SchemaNamed(name)
		if schema == nil || schema.Builtin() {
			return schema, nil
		}
		if err := allow(schema); err != nil {
			return nil, err
		}
		if err := d.tx.LockTable(d.ctx, uint64(schema.OID), mode, table.Block); err != nil {
			return nil, err
		}
		if before := d.stmt.Snapshot(); d.snapshot() == before {
			return schema, nil
		}
	}
}

// creationSchema returns the schema in which a new relation goes, which then cannot be dropped.
func (d *command) creationSchema(v *pg.RangeVar) (*catalog.Schema, error) {
	if err := d.checkDatabase(v); err != nil {
		return nil, err
	}
	name, temporary := v.Schemaname, v.Relpersistence == "t"
	if name == "" {
		if name = d.firstInPath(); temporary {
			name = catalog.TempAlias
		}
	}
	if name == "" {
		return nil, pgerror.New(pgerror.InvalidSchemaName, "no schema has been selected to create in").At(v.Location)
	}
	if name == catalog.TempAlias || name == d.stmt.Temp {
		if d.checkInDatabase(catalog.Temporary) != nil {
			return nil, pgerror.New(pgerror.InsufficientPrivilege, `permission denied to create temporary tables in database "%s"`, d.host.Database())
		}
		return d.tempSchema()
	}
	schema, err := d.lockSchema(name, table.AccessShare, d.needs(catalog.Create))
	switch {
	case err != nil:
		return nil, err
	case schema == nil:
		return nil, errNoSchema(name).At(v.Location)
	case schema.Temporary:
		return nil, pgerror.New(pgerror.InvalidTableDefinition, "cannot create relations in temporary schemas of other sessions").At(v.Location)
	case temporary:
		return nil, pgerror.New(pgerror.InvalidTableDefinition, "cannot create temporary relation in non-temporary schema").At(v.Location)
	case schema.Builtin():
		return nil, pgerror.New(pgerror.InsufficientPrivilege, `permission denied to create "%s.%s"`, name, v.Relname).
			WithDetail("System catalog modifications are currently disallowed.")
	}
	return schema, nil
}

func (d *command) firstInPath() string {
	if len(d.stmt.Path) > 0 && d.stmt.Path[0] == catalog.TempAlias {
		return catalog.TempAlias
	}
	d.snapshot()
	if path := d.stmt.SearchPath(false); len(path) > 0 {
		return path[0].Name
	}
	return ""
}

// reserve reports whether a name is free among a schema's relations, and if so keeps it for this transaction.
func (d *command) reserve(schema catalog.OID, name string) (bool, error) {
	if free, err := d.tx.Reserve(d.ctx, schema, name); !free {
		return false, err
	}
	found, err := d.stmt.Find(d.ctx, d.snapshot().Schema(schema).Name, name)
	return err == nil && (found == nil || found.Head().Name != name), err
}

// maxName is the most bytes in a name.
const maxName = 63

// makeName joins a table's name, its columns' and a label, cutting the longer of the first two to fit.
func makeName(first, second, label string) string {
	room := maxName - len(label) - 1 - min(len(second), 1)
	a, b := len(first), len(second)
	for a+b > room {
		if a > b {
			a--
		} else {
			b--
		}
	}
	if second == "" {
		return clip(first, a) + "_" + label
	}
	return clip(first, a) + "_" + clip(second, b) + "_" + label
}

func clip(s string, n int) string {
	for n > 0 && n < len(s) && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// chooseName returns the first name of PostgreSQL's series that is free.
func chooseName(table string, columns []string, label string, free func(string) (bool, error)) (string, error) {
	for n, suffix := 1, ""; ; n, suffix = n+1, strconv.Itoa(n) {
		name := makeName(table, strings.Join(columns, "_"), label+suffix)
		if ok, err := free(name); ok || err != nil {
			return name, err
		}
	}
}

// display returns the name of a relation or an index as messages give it: with its schema if it needs one.
func (d *command) display(h *catalog.Header) string {
	if d.stmt.Visible(d.ctx, h) {
		return lexical.QuoteIdent(h.Name)
	}
	return d.stmt.Snapshot().QualifiedName(h)
}
