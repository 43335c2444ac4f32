package pgcatalog

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/types"
)

const pageBytes = 8192

func classRows(x *Inspector) rows {
	own := func(c *class) *catalog.Relation { return pick(c.index == nil, c.table, noRelation) }
	return listing(x.classes(allKinds), cells[*class]{
		"oid":          func(c *class) value { return number(c.OID) },
		"relname":      func(c *class) value { return text(c.Name) },
		"relnamespace": func(c *class) value { return number(c.schema.OID) },
		"reltype":      func(c *class) value { return number(own(c).RowType) },
		"relowner":     func(c *class) value { return number(c.Owner) },
		"relam":        func(c *class) value { return number(accessMethodOf(c)) },
		"relfilenode":  func(c *class) value { return number(pick(c.kind() == "v", 0, c.OID)) },
		"relpages":     func(c *class) value { return number((x.bytesOf(c) + pageBytes - 1) / pageBytes) },
		"reltuples":    func(c *class) value { return types.FloatValue(float64(float32(x.rowsOf(c)))) },
		"relhasindex":  func(c *class) value { return boolean(len(own(c).Indexes) > 0) },
		"relpersistence": func(c *class) value {
			return text(pick(c.table.Temporary, "t", pick(c.table.Unlogged, "u", "p")))
		},
		"relkind":        func(c *class) value { return text(c.kind()) },
		"relnatts":       func(c *class) value { return number(max(len(x.columnsOf(c)), int(own(c).LastColumn))) },
		"relchecks":      func(c *class) value { return number(len(constraintsOfKind(own(c), catalog.Check))) },
		"relhasrules":    func(c *class) value { return boolean(own(c).Query != nil) },
		"relhastriggers": func(c *class) value { return boolean(x.hasForeignKeys(c)) },
		"relispopulated": func(c *class) value { return boolean(!own(c).Unpopulated) },
		"relreplident": func(c *class) value {
			return text(pick(strings.Contains("rm", c.kind()) && !c.schema.Builtin(), "d", "n"))
		},
		"relacl": x.classACL,
		"reloptions": func(c *class) value {
			if c.index != nil {
				return texts(c.index.Options)
			}
			return texts(c.table.Options)
		},
	})
}

// noRelation has nothing, as an index has nothing of what only relations have.
var noRelation = new(catalog.Relation)

func constraintsOfKind(r *catalog.Relation, kind catalog.ConstraintKind) []*catalog.Constraint {
	return filtered(r.Constraints, func(c *catalog.Constraint) bool { return c.Kind == kind })
}

// hasForeignKeys stands for having triggers: PostgreSQL enforces the keys with those, and clients look for keys only then.
func (x *Inspector) hasForeignKeys(c *class) bool {
	return c.kind() == "r" && len(constraintsOfKind(c.table, catalog.ForeignKey))+len(x.snapshot().ForeignKeysTo(c.OID)) > 0
}

func attributeRows(x *Inspector) rows {
	return listing(x.attributes(x.classes(allKinds), true), cells[attribute]{
		"attrelid":      func(a attribute) value { return number(a.of.OID) },
		"attname":       func(a attribute) value { return text(a.Name) },
		"atttypid":      func(a attribute) value { return number(a.Type.OID) },
		"attstattarget": func(a attribute) value { return number(pick(a.dropped(), 0, -1)) },
		"attlen":        func(a attribute) value { return number(a.Type.Size()) },
		"attnum":        func(a attribute) value { return number(a.ID) },
		"attndims":      func(a attribute) value { return boolean(isArray(a.Type)) },
		"atttypmod":     func(a attribute) value { return number(a.Type.Mod) },
		"attbyval":      func(a attribute) value { return boolean(byValue(a.Type)) },
		"attalign":      func(a attribute) value { return text(alignmentOf(a.Type)) },
		"attstorage":    func(a attribute) value { return text(storageOf(a.Type)) },
		"attnotnull":    func(a attribute) value { return boolean(a.NotNull) },
		"atthasdef":     func(a attribute) value { return boolean(a.hasDefault()) },
		"attidentity":   func(a attribute) value { return text(a.Identity) },
		"attgenerated":  func(a attribute) value { return text(pick(a.Generated, "s", "")) },
		"attisdropped":  func(a attribute) value { return boolean(a.dropped()) },
		"attcollation":  func(a attribute) value { return number(a.collation()) },
		"attacl":        func(a attribute) value { return x.aclValue(pick(len(a.ACL) == 0, nil, a.ACL)) },
	}).with("attcacheoff=-1 attislocal=t")
}

func defaultRows(x *Inspector) rows {
	var g grid
	for i, a := range x.columnDefaults() {
		g.add(number(defaultOID(i)), number(a.of.OID), number(a.ID), nodeTree(a.Default, a.Type))
	}
	return g.named("oid adrelid adnum adbin")
}

func constraintRows(x *Inspector) rows {
	type constraint = *catalog.Constraint
	reference := func(c constraint) *catalog.Reference {
		return pick(c.References == nil, &catalog.Reference{OnUpdate: " ", OnDelete: " "}, c.References)
	}
	return listing(x.constraints(), cells[constraint]{
		"oid":           func(c constraint) value { return number(c.OID) },
		"conname":       func(c constraint) value { return text(c.Name) },
		"connamespace":  func(c constraint) value { return number(c.Schema) },
		"contype":       func(c constraint) value { return text(c.Kind) },
		"condeferrable": func(c constraint) value { return boolean(c.Deferrable) },
		"condeferred":   func(c constraint) value { return boolean(c.InitiallyDeferred) },
		"convalidated":  func(c constraint) value { return boolean(!c.NotValid) },
		"conrelid":      func(c constraint) value { return number(c.Table.OID) },
		"conindid":      func(c constraint) value { return number(c.Index) },
		"confrelid":     func(c constraint) value { return number(reference(c).Table) },
		"confupdtype":   func(c constraint) value { return text(reference(c).OnUpdate) },
		"confdeltype":   func(c constraint) value { return text(reference(c).OnDelete) },
		"confmatchtype": func(c constraint) value {
			return text(pick(c.References == nil, " ", pick(reference(c).MatchFull, "f", "s")))
		},
		"connoinherit":   func(c constraint) value { return boolean(c.Kind != catalog.Check) },
		"conkey":         func(c constraint) value { return numbers(c.Columns) },
		"confkey":        func(c constraint) value { return numbers(reference(c).Columns) },
		"confdelsetcols": func(c constraint) value { return numbers(reference(c).SetColumns) },
		"conbin":         func(c constraint) value { return nodeTree(c.Check, types.Bool) },
	}).with("conislocal=t")
}

func indexRows(x *Inspector) rows {
	type index = *catalog.Index
	perKey := func(f func(catalog.IndexKey) catalog.OID) func(index) value {
		return func(i index) value { return vectorOf(mapped(i.Keys, f)) }
	}
	return listing(mapped(x.classes("i"), func(c *class) index { return c.index }), cells[index]{
		"indexrelid":          func(i index) value { return number(i.OID) },
		"indrelid":            func(i index) value { return number(i.Table.OID) },
		"indnatts":            func(i index) value { return number(len(i.Keys) + len(i.Include)) },
		"indnkeyatts":         func(i index) value { return number(len(i.Keys)) },
		"indisunique":         func(i index) value { return boolean(i.Unique) },
		"indnullsnotdistinct": func(i index) value { return boolean(i.NullsNotDistinct) },
		"indisprimary": func(i index) value {
			return boolean(i.Constraint() != nil && i.Constraint().Kind == catalog.PrimaryKey)
		},
		"indisclustered": func(i index) value { return boolean(i.Clustered) },
		"indkey": func(i index) value {
			return vectorOf(slices.Concat(mapped(i.Keys, func(k catalog.IndexKey) int16 { return k.Column }), i.Include))
		},
		"indcollation": perKey(func(k catalog.IndexKey) catalog.OID { return collationOf(k.Type) }),
		"indclass":     perKey(operatorClassOf),
		"indoption": perKey(func(k catalog.IndexKey) catalog.OID {
			return catalog.OID(pick(k.Descending, 1, 0) + pick(k.NullsFirst, 2, 0))
		}),
		"indexprs": func(i index) value {
			all := mapped(i.Keys, func(k catalog.IndexKey) string { return k.Expression })
			return nodeTree(strings.Join(filtered(all, func(sql string) bool { return sql != "" }), ", "), types.Type{})
		},
		"indpred": func(i index) value { return nodeTree(i.Where, types.Bool) },
	}).with("indimmediate=t indisvalid=t indisready=t indislive=t")
}

func sequenceRows(x *Inspector) rows {
	var g grid
	for _, c := range x.classes("S") {
		q := c.table.Sequence
		g.add(number(c.OID), number(q.Type.OID), number(q.Start), number(q.Step), number(q.Max), number(q.Min), number(q.Cache), boolean(q.Cycle))
	}
	return g.named("seqrelid seqtypid seqstart seqincrement seqmax seqmin seqcache seqcycle")
}

// rewriteRows gives each view the rule that PostgreSQL defines it by, under the view's own OID.
func rewriteRows(x *Inspector) rows {
	var g grid
	for _, c := range x.stored() {
		if c.table.Query != nil {
			g.add(number(c.OID), number(c.OID), text("<>"), text(c.table.Query.SQL))
		}
	}
	return g.named("oid ev_class ev_qual ev_action").with("rulename=_RETURN ev_type=1 ev_enabled=O is_instead=t")
}

func descriptionRows(x *Inspector) rows {
	var g grid
	add := func(oid, in catalog.OID, column catalog.ColumnID, comment string) {
		if comment != "" {
			g.add(number(oid), number(in), number(column), text(comment))
		}
	}
	for _, schema := range x.schemas() {
		add(schema.OID, pgNamespace, 0, schema.Comment)
	}
	for _, c := range x.classes(allKinds) {
		add(c.OID, pgClass, 0, c.Comment)
		for _, column := range pick(c.index == nil, c.table.Columns, nil) {
			add(c.OID, pgClass, column.ID, column.Comment)
		}
	}
	for _, c := range x.constraints() {
		add(c.OID, pgConstraint, 0, c.Comment)
	}
	return g.named("objoid classoid objsubid description")
}
