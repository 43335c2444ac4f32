package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/executor/modify"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// addConstraints adds checks, then the primary key, unique keys and foreign keys, which may need those.
func (t *draft) addConstraints(clauses []*pg.Constraint) error {
	slices.SortStableFunc(clauses, func(a, b *pg.Constraint) int { return cmp.Compare(a.Contype, b.Contype) })
	var distinct []*pg.Constraint
	for _, clause := range clauses {
		// A unique key that repeats another of the same statement only lends it its name.
		if i := slices.IndexFunc(distinct, func(other *pg.Constraint) bool { return repeats(clause, other) }); i >= 0 {
			distinct[i].Conname = cmp.Or(distinct[i].Conname, clause.Conname)
		} else {
			distinct = append(distinct, clause)
		}
	}
	return each(distinct, t.addConstraint)
}

func repeats(unique, other *pg.Constraint) bool {
	return unique.Contype == pg.ConstrType_CONSTR_UNIQUE && other.Contype != pg.ConstrType_CONSTR_CHECK &&
		unique.NullsNotDistinct == other.NullsNotDistinct && unique.Deferrable == other.Deferrable &&
		slices.Equal(names(unique.Keys), names(other.Keys)) && slices.Equal(names(unique.Including), names(other.Including))
}

func (t *draft) addConstraint(clause *pg.Constraint) error {
	switch clause.Contype {
	case pg.ConstrType_CONSTR_CHECK:
		return t.addCheck(clause)
	case pg.ConstrType_CONSTR_PRIMARY:
		return t.addKey(catalog.PrimaryKey, clause)
	case pg.ConstrType_CONSTR_UNIQUE:
		return t.addKey(catalog.Unique, clause)
	case pg.ConstrType_CONSTR_FOREIGN:
		return t.addForeignKey(clause)
	}
	return pgerror.Unsupported("an exclusion constraint").At(clause.Location)
}

func (t *draft) newConstraint(kind catalog.ConstraintKind, name string) (*catalog.Constraint, error) {
	if t.ConstraintNamed(name) != nil {
		return nil, errConstraintExists(t.Relation, name)
	}
	header, err := t.newHeader(name)
	c := &catalog.Constraint{Header: header, Kind: kind}
	t.Constraints = append(t.Constraints, c)
	return c, err
}

// validate has the rows tested against a check or a foreign key, unless skip leaves it NOT VALID.
func (t *draft) validate(c *catalog.Constraint, skip bool) {
	if c.NotValid = skip && t.old != nil; !c.NotValid {
		t.later(func(w *modify.Writer, stored *catalog.Relation) error { return w.Validate(stored.Constraint(c.OID)) })
	}
}

func (t *draft) setNotNull(c *catalog.Column) {
	if !c.NotNull {
		c.NotNull = true
		t.validateNotNull(c)
	}
}

func (t *draft) validateNotNull(c *catalog.Column) {
	t.later(func(w *modify.Writer, _ *catalog.Relation) error { return w.ValidateNotNull(c.ID) })
}

func (t *draft) addCheck(clause *pg.Constraint) error {
	e, err := t.bindCondition(clause.RawExpr, inCheck, "CHECK")
	if err != nil {
		return err
	}
	name := clause.Conname
	if name == "" {
		var column []string
		if len(e.columns) == 1 {
			column = t.ColumnNames(e.columns)
		}
		if name, err = chooseName(t.Name, column, "check", t.freeConstraintName); err != nil {
			return err
		}
	}
	c, err := t.newConstraint(catalog.Check, name)
	if err != nil {
		return err
	}
	c.Check, c.Columns, c.Sequences = e.text, e.columns, e.named
	t.validate(c, clause.SkipValidation)
	return nil
}

var keyNouns = map[catalog.ConstraintKind]string{catalog.PrimaryKey: "primary key", catalog.Unique: "unique"}

// addKey adds a primary key or a unique constraint.
func (t *draft) addKey(kind catalog.ConstraintKind, clause *pg.Constraint) error {
	if clause.Deferrable {
		return pgerror.Unsupported("a deferrable %s constraint", keyNouns[kind]).At(clause.Location)
	}
	if clause.Indexname != "" {
		return t.adoptIndex(kind, clause)
	}
	stmt := &pg.IndexStmt{
		Idxname: clause.Conname, AccessMethod: "btree", TableSpace: clause.Indexspace, Options: clause.Options,
		Unique: true, NullsNotDistinct: clause.NullsNotDistinct,
	}
	keys := names(clause.Keys)
	for i, name := range slices.Concat(keys, names(clause.Including)) {
		element := &pg.Node{Node: &pg.Node_IndexElem{IndexElem: &pg.IndexElem{Name: name}}}
		switch {
		case t.ColumnNamed(name) == nil:
			return pgerror.New(pgerror.UndefinedColumn, `column "%s" named in key does not exist`, name).At(clause.Location)
		case i >= len(keys):
			stmt.IndexIncludingParams = append(stmt.IndexIncludingParams, element)
		case slices.Contains(keys[:i], name):
			return pgerror.New(pgerror.DuplicateColumn, `column "%s" appears twice in %s constraint`, name, keyNouns[kind]).At(clause.Location)
		default:
			stmt.IndexParams = append(stmt.IndexParams, element)
		}
	}
	x, err := t.defineIndex(stmt)
	if err == nil {
		_, err = t.addKeyIndex(kind, x)
	}
	return err
}

// addKeyIndex adds an index, and the constraint that it enforces.
func (t *draft) addKeyIndex(kind catalog.ConstraintKind, x *catalog.Index) (*catalog.Constraint, error) {
	label := "key"
	if kind == catalog.PrimaryKey {
		label = "pkey"
	}
	if err := t.checkOnePrimaryKey(kind); err != nil {
		return nil, err
	}
	if err := t.addIndex(x, label); err != nil {
		return nil, err
	}
	return t.constrainBy(kind, x)
}

func (t *draft) checkOnePrimaryKey(kind catalog.ConstraintKind) error {
	if kind == catalog.PrimaryKey && t.PrimaryKey() != nil {
		return pgerror.New(pgerror.InvalidTableDefinition, `multiple primary keys for table "%s" are not allowed`, t.Name)
	}
	return nil
}

func (t *draft) constrainBy(kind catalog.ConstraintKind, x *catalog.Index) (*catalog.Constraint, error) {
	c, err := t.newConstraint(kind, x.Name)
	if err != nil {
		return nil, err
	}
	c.Index, c.Columns = x.OID, keyColumns(x)
	if kind == catalog.PrimaryKey {
		for _, id := range c.Columns {
			t.setNotNull(t.Column(id))
		}
	}
	return c, nil
}

func keyColumns(x *catalog.Index) []catalog.ColumnID {
	ids := make([]catalog.ColumnID, len(x.Keys))
	for i, k := range x.Keys {
		ids[i] = k.Column
	}
	return ids
}

func (t *draft) indexNamed(name string) *catalog.Index {
	if i := slices.IndexFunc(t.Indexes, func(x *catalog.Index) bool { return x.Name == name }); i >= 0 {
		return t.Indexes[i]
	}
	return nil
}

// adoptIndex makes a constraint of an existing index, for USING INDEX.
func (t *draft) adoptIndex(kind catalog.ConstraintKind, clause *pg.Constraint) error {
	x, name := t.indexNamed(clause.Indexname), clause.Indexname
	switch {
	case t.old == nil:
		return pgerror.New(pgerror.FeatureNotSupported, "cannot use an existing index in CREATE TABLE").At(clause.Location)
	case x == nil:
		return pgerror.New(pgerror.UndefinedObject, `index "%s" does not exist`, name).At(clause.Location)
	case x.Constraint() != nil:
		return pgerror.New(pgerror.ObjectNotInPrerequisiteState, `index "%s" is already associated with a constraint`, name).At(clause.Location)
	case !x.Unique || !x.Plain():
		return pgerror.New(pgerror.WrongObjectType, `"%s" is not a unique index on columns alone`, name).At(clause.Location).
			WithDetail("Cannot create a primary key or unique constraint using such an index.")
	}
	if err := t.checkOnePrimaryKey(kind); err != nil {
		return err
	}
	if x.Name = cmp.Or(clause.Conname, name); x.Name != name {
		t.notice(pgerror.SuccessfulCompletion, `ALTER TABLE / ADD CONSTRAINT USING INDEX will rename index "%s" to "%s"`, name, x.Name)
	}
	_, err := t.constrainBy(kind, x)
	return err
}
