package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// The bits of TableLikeClause.Options that mean something here.
const (
	likeComments    = 1 << 0
	likeConstraints = 1 << 2
	likeDefaults    = 1 << 3
	likeGenerated   = 1 << 4
	likeIdentity    = 1 << 5
	likeIndexes     = 1 << 6
)

// like is a LIKE clause whose columns have been added.
type like struct {
	source  *catalog.Relation
	options uint32
}

func (l like) includes(bit uint32) bool { return l.options&bit != 0 }

func (l like) comment(text string) string {
	if l.includes(likeComments) {
		return text
	}
	return ""
}

func (t *draft) copyColumns(clause *pg.TableLikeClause) (like, error) {
	object, err := t.source(clause.Relation, table.AccessShare, t.needs(catalog.Select))
	if err != nil {
		return like{}, err
	}
	source, ok := object.(*catalog.Relation)
	if !ok || source.Kind == catalog.KindSequence {
		return like{}, pgerror.New(pgerror.WrongObjectType, `relation "%s" is invalid in LIKE clause`, object.Head().Name).At(clause.Relation.Location)
	}
	l, columns := like{source, clause.Options}, source.Columns
	if source.Transient() {
		opened, err := t.stmt.Table(t.ctx, source)
		if err != nil {
			return l, err
		}
		for _, c := range opened.Source.Columns() {
			columns = append(columns, &catalog.Column{Name: c.Name, Type: c.Type})
		}
	}
	return l, each(columns, func(from *catalog.Column) error {
		c, err := t.appendColumn(from.Name, from.Type)
		if err == nil {
			c.NotNull, c.Comment = from.NotNull, l.comment(from.Comment)
		}
		return err
	})
}

// copyRules adds what a LIKE includes beside the columns.
func (t *draft) copyRules(l like) error {
	if err := each(l.source.Columns, func(from *catalog.Column) error { return t.copyValue(l, from) }); err != nil {
		return err
	}
	for _, from := range l.source.Constraints {
		if from.Kind != catalog.Check || !l.includes(likeConstraints) {
			continue
		}
		c, err := t.newConstraint(catalog.Check, from.Name)
		if err != nil {
			return err
		}
		c.Check, c.Columns, c.Sequences, c.Comment = from.Check, t.sameColumns(l, from.Columns), from.Sequences, l.comment(from.Comment)
	}
	if !l.includes(likeIndexes) {
		return nil
	}
	return each(l.source.Indexes, func(from *catalog.Index) error { return t.copyIndex(l, from) })
}

// sameColumns returns t's columns of the same names as some of the source's.
func (t *draft) sameColumns(l like, ids []catalog.ColumnID) []catalog.ColumnID {
	var own []catalog.ColumnID
	for _, name := range l.source.ColumnNames(ids) {
		own = append(own, t.ColumnNamed(name).ID)
	}
	return own
}

func (t *draft) copyValue(l like, from *catalog.Column) error {
	switch c := t.ColumnNamed(from.Name); {
	case from.Generated:
		if l.includes(likeGenerated) {
			c.Generated, c.Default, c.Reads = true, from.Default, t.sameColumns(l, from.Reads)
		}
	case from.Identity != "":
		if l.includes(likeIdentity) {
			c.Identity = from.Identity
			return t.attachSequence(c, "", *t.snapshot().OwnedSequence(l.source.OID, from.ID).Sequence)
		}
	case l.includes(likeDefaults):
		c.Default, c.Sequences = from.Default, from.Sequences
	}
	return nil
}

func (t *draft) copyIndex(l like, from *catalog.Index) error {
	x := *from
	x.Header, x.Clustered = catalog.Header{Comment: l.comment(from.Comment)}, false
	x.Keys, x.Include, x.Reads = slices.Clone(from.Keys), t.sameColumns(l, from.Include), t.sameColumns(l, from.Reads)
	for i, k := range x.Keys {
		if k.Column != 0 {
			x.Keys[i].Column = t.ColumnNamed(l.source.Column(k.Column).Name).ID
		}
	}
	key := from.Constraint()
	if key == nil {
		return t.addIndex(&x, "idx")
	}
	c, err := t.addKeyIndex(key.Kind, &x)
	if err == nil {
		c.Comment = l.comment(key.Comment)
	}
	return err
}
