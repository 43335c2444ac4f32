package pgcatalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
)

// class is a relation or an index.
type class struct {
	*catalog.Header
	schema *catalog.Schema
	// table is the relation itself, or that of the index.
	table *catalog.Relation
	index *catalog.Index

	columns memo[[]*catalog.Column]
}

// firstViewOID is above the OIDs of PostgreSQL's own tables, which ours have too.
const firstViewOID = 10000

// kind is relkind. Clients hide foreign tables, so those over files are ordinary ones here.
func (c *class) kind() string {
	switch kind := c.table.Kind; {
	case c.index != nil:
		return "i"
	case kind == catalog.KindSequence:
		return "S"
	case kind == catalog.KindMaterialized:
		return "m"
	case kind == catalog.KindView, kind == catalog.KindComputed && c.OID >= firstViewOID:
		return "v"
	}
	return "r"
}

func (x *Inspector) classesOf(schema *catalog.Schema) (classes []*class) {
	for _, r := range must(x.statement().Relations(x.host.Context(), schema)) {
		classes = append(classes, &class{Header: &r.Header, schema: schema, table: r})
		for _, index := range r.Indexes {
			classes = append(classes, &class{Header: &index.Header, schema: schema, table: r, index: index})
		}
	}
	return classes
}

// classes returns the database's relations and indexes of the given relkinds.
func (x *Inspector) classes(kinds string) []*class {
	all := x.classList.get(func() []*class { return slices.Concat(mapped(x.schemas(), x.classesOf)...) })
	return filtered(all, func(c *class) bool { return strings.Contains(kinds, c.kind()) })
}

const allKinds = "rvmSi"

// class returns a relation or an index, or nil.
func (x *Inspector) class(oid catalog.OID) *class {
	switch o := x.object(oid).(type) {
	case *catalog.Relation:
		return &class{Header: &o.Header, schema: x.snapshot().Schema(o.Schema), table: o}
	case *catalog.Index:
		return &class{Header: &o.Header, schema: x.snapshot().Schema(o.Schema), table: o.Table, index: o}
	}
	return nil
}

// columnsOf returns the columns that have not been dropped.
func (x *Inspector) columnsOf(c *class) []*catalog.Column {
	switch {
	case c.index != nil:
		return c.columns.get(func() []*catalog.Column { return indexColumns(c.index) })
	case c.table.Transient():
		return c.columns.get(func() (columns []*catalog.Column) {
			if source := x.sourceOf(c.table); source != nil {
				for i, column := range source.Columns() {
					// PostgreSQL's views promise nothing.
					notNull := column.NotNull && c.kind() != "v"
					columns = append(columns, &catalog.Column{ID: int16(i + 1), Name: column.Name, Type: column.Type, NotNull: notNull})
				}
			}
			return columns
		})
	}
	return c.table.Columns
}

// sourceOf opens a relation that is not stored. It returns nil for files that cannot be read,
// so that one damaged file does not hide all other tables from a client.
func (x *Inspector) sourceOf(r *catalog.Relation) storage.Source {
	ctx := x.host.Context()
	if t, err := x.statement().Peek().Table(ctx, r); err == nil {
		return t.Source
	}
	return must[storage.Source](nil, context.Cause(ctx))
}

func indexColumns(index *catalog.Index) (columns []*catalog.Column) {
	add := func(stem string, t types.Type) {
		name := stem
		for n := 1; slices.ContainsFunc(columns, func(c *catalog.Column) bool { return c.Name == name }); n++ {
			name = fmt.Sprint(stem, n)
		}
		columns = append(columns, &catalog.Column{ID: int16(len(columns) + 1), Name: name, Type: t})
	}
	for _, key := range index.Keys {
		if key.Column == 0 {
			name, _ := calledName(key.Expression)
			add(name, key.Type)
		} else {
			add(index.Table.Column(key.Column).Name, index.Table.Column(key.Column).Type)
		}
	}
	for _, id := range index.Include {
		add(index.Table.Column(id).Name, index.Table.Column(id).Type)
	}
	return columns
}

// attribute is a column of a class.
type attribute struct {
	*catalog.Column
	of *class
}

func (a attribute) dropped() bool    { return a.Type.OID == 0 }
func (a attribute) hasDefault() bool { return a.Default != "" && a.Identity == "" }

// collation is C for all text of the system catalogs, as in PostgreSQL.
func (a attribute) collation() catalog.OID {
	oid := collationOf(a.Type)
	return pick(oid != 0 && a.of.schema.OID == catalog.SystemOID, cCollation, oid)
}

// attributes lists the columns of classes, with a stand-in for each dropped one if asked.
func (x *Inspector) attributes(classes []*class, withDropped bool) []attribute {
	count := 0
	for _, c := range classes {
		count += len(x.columnsOf(c))
	}
	list := make([]attribute, 0, count)
	for _, c := range classes {
		next := catalog.ColumnID(1)
		fillTo := func(id catalog.ColumnID) {
			for ; withDropped && next < id; next++ {
				name := fmt.Sprintf("........pg.dropped.%d........", next)
				list = append(list, attribute{&catalog.Column{ID: next, Name: name, Type: types.Of(0)}, c})
			}
			next = id + 1
		}
		for _, column := range x.columnsOf(c) {
			fillTo(column.ID)
			list = append(list, attribute{column, c})
		}
		if c.index == nil {
			fillTo(c.table.LastColumn + 1)
		}
	}
	return list
}

// stored returns the relations that the catalog keeps.
func (x *Inspector) stored() []*class {
	return filtered(x.classes("rvmS"), func(c *class) bool { return !c.table.Transient() })
}

// columnDefaults lists the columns that have a row in pg_attrdef, whose OID is given by defaultOID.
func (x *Inspector) columnDefaults() []attribute {
	return x.defaults.get(func() []attribute { return filtered(x.attributes(x.stored(), false), attribute.hasDefault) })
}

// defaultOID numbers the defaults as they stand in a snapshot, since they are not objects of their own.
func defaultOID(position int) catalog.OID { return 3_000_000_000 + catalog.OID(position) }

func (x *Inspector) constraints() (list []*catalog.Constraint) {
	for _, c := range x.classes("r") {
		list = append(list, c.table.Constraints...)
	}
	return list
}
