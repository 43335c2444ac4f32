package ddl

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/storage/table"
)

type objectKind uint8

const (
	aSchema objectKind = iota
	aRelation
	aColumn
	aDefault
	anIndex
	aConstraint
)

// object is something that can be dropped. All kinds after aRelation are parts of the relation oid.
type object struct {
	kind   objectKind
	oid    catalog.OID
	column catalog.ColumnID
	// part is the number of an index or a constraint.
	part catalog.OID
}

// dependent is an object that cannot stay without another.
type dependent struct {
	object
	// automatic says that it goes silently, even without CASCADE.
	automatic bool
}

// doomed is an object that a drop has reached, and the one through which it did so first.
type doomed struct {
	dependent
	cause object
}

// dropSet is all that a drop takes, in the order of its finding.
type dropSet struct {
	list  []*doomed
	index map[object]*doomed
}

// closure locks and returns the targets and all that depends on them.
func (d *command) closure(targets []object) (*dropSet, error) {
	set := &dropSet{index: map[object]*doomed{}}
	var visit func(dependent, object) error
	visit = func(found dependent, cause object) error {
		if known := set.index[found.object]; known != nil {
			known.automatic = known.automatic || found.automatic
			return nil
		}
		if err := d.tx.LockTable(d.ctx, uint64(found.oid), table.AccessExclusive, table.Block); err != nil {
			return err
		}
		if !exists(d.snapshot(), found.object) {
			return nil
		}
		set.index[found.object] = &doomed{found, cause}
		set.list = append(set.list, set.index[found.object])
		return each(dependents(d.snapshot(), found.object), func(next dependent) error { return visit(next, found.object) })
	}
	return set, each(targets, func(o object) error { return visit(dependent{o, true}, o) })
}

// covered reports whether o is a part of something larger that is in the set.
func (s *dropSet) covered(o object) bool {
	return o.kind > aRelation && s.index[object{kind: aRelation, oid: o.oid}] != nil ||
		o.kind == aDefault && s.index[object{kind: aColumn, oid: o.oid, column: o.column}] != nil
}

// cascaded returns those that only CASCADE may take.
func (s *dropSet) cascaded() []*doomed {
	return slices.DeleteFunc(slices.Clone(s.list), func(o *doomed) bool { return o.automatic || s.covered(o.object) })
}

func exists(s catalog.Snapshot, o object) bool {
	if s.Object(o.oid) == nil || o.part != 0 && s.Object(o.part) == nil {
		return false
	}
	return o.column == 0 || s.Relation(o.oid).Column(o.column) != nil
}

// dependents returns what depends on o directly.
func dependents(s catalog.Snapshot, o object) (found []dependent) {
	r := s.Relation(o.oid)
	switch o.kind {
	case aSchema:
		for _, r := range s.Relations(o.oid) {
			found = append(found, dependent{object: object{kind: aRelation, oid: r.OID}})
		}
		slices.SortFunc(found, func(a, b dependent) int { return cmp.Compare(a.oid, b.oid) })
	case aRelation:
		for _, other := range s.Dependents(o.oid) {
			found = append(found, needersOfRelation(other, o.oid)...)
		}
	case aColumn:
		for _, other := range s.Dependents(o.oid) {
			if owned := other.Sequence != nil && other.Sequence.Column == o.column; owned || readsColumn(other, o.oid, o.column) {
				found = append(found, dependent{object{kind: aRelation, oid: other.OID}, owned})
			}
		}
		found = append(found, foreignKeys(s, o.oid, func(c *catalog.Constraint) bool { return slices.Contains(c.References.Columns, o.column) })...)
		found = append(found, partsOnColumn(r, o.column)...)
	case anIndex:
		found = foreignKeys(s, o.oid, func(c *catalog.Constraint) bool { return c.Index == o.part })
		if c := r.Index(o.part).Constraint(); c != nil {
			found = append(found, dependent{constraintObject(c), true})
		}
	case aConstraint:
		if c := r.Constraint(o.part); c.Kind == catalog.PrimaryKey || c.Kind == catalog.Unique {
			found = append(found, dependent{object{kind: anIndex, oid: o.oid, part: c.Index}, true})
		}
		for _, other := range s.Dependents(o.oid) {
			if other.Query != nil && slices.Contains(other.Query.Keys, o.part) {
				found = append(found, dependent{object: object{kind: aRelation, oid: other.OID}})
			}
		}
	}
	return found
}

func constraintObject(c *catalog.Constraint) object {
	return object{kind: aConstraint, oid: c.Table.OID, part: c.OID}
}

func foreignKeys(s catalog.Snapshot, to catalog.OID, match func(*catalog.Constraint) bool) (found []dependent) {
	for _, c := range s.ForeignKeysTo(to) {
		if match(c) {
			found = append(found, dependent{object: constraintObject(c)})
		}
	}
	return found
}

// needersOfRelation returns what in r, or r itself, needs the relation oid.
func needersOfRelation(r *catalog.Relation, oid catalog.OID) (found []dependent) {
	if r.Sequence != nil || r.Query != nil {
		return []dependent{{object{kind: aRelation, oid: r.OID}, r.Sequence != nil}}
	}
	for _, c := range r.Columns {
		if slices.Contains(c.Sequences, oid) {
			found = append(found, dependent{object: object{kind: aDefault, oid: r.OID, column: c.ID}})
		}
	}
	for _, c := range r.Constraints {
		if c.References != nil && c.References.Table == oid || slices.Contains(c.Sequences, oid) {
			found = append(found, dependent{object: constraintObject(c)})
		}
	}
	return found
}

func partsOnColumn(r *catalog.Relation, id catalog.ColumnID) (found []dependent) {
	for _, c := range r.Columns {
		if slices.Contains(c.Reads, id) {
			found = append(found, dependent{object: object{kind: aColumn, oid: r.OID, column: c.ID}})
		}
	}
	for _, c := range r.Constraints {
		if slices.Contains(c.Columns, id) {
			found = append(found, dependent{constraintObject(c), true})
		}
	}
	for _, x := range r.Indexes {
		if slices.Contains(x.Reads, id) || slices.Contains(x.Include, id) {
			found = append(found, dependent{object{kind: anIndex, oid: r.OID, part: x.OID}, true})
		}
	}
	return found
}

// readsColumn reports whether r is a view that reads a column of the relation oid.
func readsColumn(r *catalog.Relation, oid catalog.OID, id catalog.ColumnID) bool {
	return r.Query != nil && slices.ContainsFunc(r.Query.Uses, func(use catalog.Use) bool {
		return use.Relation == oid && slices.ContainsFunc(use.Columns, func(c catalog.UsedColumn) bool { return c.ID == id && c.Read })
	})
}

// describe names an object as messages do.
func (d *command) describe(o object) string {
	s := d.snapshot()
	if o.kind == aSchema {
		return "schema " + lexical.QuoteIdent(s.Schema(o.oid).Name)
	}
	r := s.Relation(o.oid)
	whole := string(r.Kind) + " " + d.display(&r.Header)
	switch o.kind {
	case aColumn:
		return "column " + r.Column(o.column).Name + " of " + whole
	case aDefault:
		return "default value for column " + r.Column(o.column).Name + " of " + whole
	case anIndex:
		return "index " + d.display(&r.Index(o.part).Header)
	case aConstraint:
		return "constraint " + r.Constraint(o.part).Name + " on " + whole
	}
	return whole
}
