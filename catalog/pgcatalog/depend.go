package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/catalog"
)

// address is an object, or a column of one, as pg_depend names it.
type address struct {
	in, oid catalog.OID
	column  catalog.ColumnID
}

// The kinds of dependency.
const (
	normal    = "n"
	automatic = "a"
	internal  = "i"
	extension = "e"
)

type dependencies struct{ grid }

func (d *dependencies) link(from, to address, kind string) {
	d.add(number(from.in), number(from.oid), number(from.column), number(to.in), number(to.oid), number(to.column), text(kind))
}

// linkColumns links to each of a relation's columns, or to the whole if there are none.
func (d *dependencies) linkColumns(from address, relation catalog.OID, columns []catalog.ColumnID, kind string) {
	for _, column := range pick(len(columns) == 0, []catalog.ColumnID{0}, columns) {
		d.link(from, address{pgClass, relation, column}, kind)
	}
}

func (d *dependencies) linkSequences(from address, sequences []catalog.OID) {
	for _, oid := range sequences {
		d.linkColumns(from, oid, nil, normal)
	}
}

func dependencyRows(x *Inspector) rows {
	var d dependencies
	for _, schema := range filtered(x.schemas(), isExtensionSchema) {
		d.link(address{in: pgNamespace, oid: schema.OID}, address{in: pgExtension, oid: extensionOID}, extension)
		for _, c := range x.classesOf(schema) {
			d.link(address{in: pgClass, oid: c.OID}, address{in: pgExtension, oid: extensionOID}, extension)
		}
	}
	for _, c := range x.stored() {
		d.addRelation(c.table)
	}
	for i, a := range x.columnDefaults() {
		from := address{in: pgAttrdef, oid: defaultOID(i)}
		d.link(from, address{pgClass, a.of.OID, a.ID}, pick(a.Generated, internal, automatic))
		d.linkSequences(from, a.Sequences)
	}
	return d.named("classid objid objsubid refclassid refobjid refobjsubid deptype")
}

func (d *dependencies) addRelation(r *catalog.Relation) {
	self := address{in: pgClass, oid: r.OID}
	d.link(self, address{in: pgNamespace, oid: r.Schema}, normal)
	if r.RowType != 0 {
		d.link(address{in: pgType, oid: r.RowType}, self, internal)
	}
	if q := r.Sequence; q != nil && q.Table != 0 {
		d.link(self, address{pgClass, q.Table, q.Column}, pick(q.Identity, internal, automatic))
	}
	for _, c := range r.Constraints {
		from := address{in: pgConstraint, oid: c.OID}
		d.linkColumns(from, r.OID, c.Columns, automatic)
		if c.References != nil {
			d.linkColumns(from, c.References.Table, c.References.Columns, normal)
			d.linkColumns(from, c.Index, nil, normal)
		}
	}
	for _, index := range r.Indexes {
		if from, c := (address{in: pgClass, oid: index.OID}), index.Constraint(); c != nil {
			d.link(from, address{in: pgConstraint, oid: c.OID}, internal)
		} else {
			d.linkColumns(from, r.OID, slices.Concat(index.Reads, index.Include), automatic)
		}
	}
	if r.Query != nil {
		rule := address{in: pgRewrite, oid: r.OID}
		d.link(rule, self, internal)
		d.linkSequences(rule, r.Query.Sequences)
		for _, use := range r.Query.Uses {
			if use.Relation != 0 {
				d.linkColumns(rule, use.Relation, columnsRead(use), normal)
			}
		}
	}
}

func columnsRead(use catalog.Use) []catalog.ColumnID {
	read := filtered(use.Columns, func(c catalog.UsedColumn) bool { return c.Read })
	return mapped(read, func(c catalog.UsedColumn) catalog.ColumnID { return c.ID })
}

// extensionOID is that of the built-in extension to which our own schemas belong, so that pg_dump leaves them out.
const extensionOID = 13500

func isExtensionSchema(s *catalog.Schema) bool {
	return s.Builtin() && s.OID != catalog.SystemOID && s.OID != catalog.InformationSchemaOID
}

func extensionRows(*Inspector) rows {
	return grid{{number(extensionOID)}}.named("oid").with("extname=winnow extowner=10 extnamespace=11 extversion=1.0")
}
