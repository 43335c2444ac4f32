package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/table"
)

func (t *draft) addForeignKey(clause *pg.Constraint) (err error) {
	name := clause.Conname
	if name == "" {
		if name, err = chooseName(t.Name, names(clause.FkAttrs), "fkey", t.freeConstraintName); err != nil {
			return err
		}
	}
	parent, err := t.referencedTable(clause.Pktable)
	if err != nil {
		return err
	}
	c, err := t.newConstraint(catalog.ForeignKey, name)
	if err != nil {
		return err
	}
	c.Deferrable, c.InitiallyDeferred = clause.Deferrable, clause.Initdeferred
	c.References = &catalog.Reference{
		Table: parent.OID, MatchFull: clause.FkMatchtype == "f",
		OnUpdate: catalog.Action(clause.FkUpdAction), OnDelete: catalog.Action(clause.FkDelAction),
	}
	if c.Columns, err = foreignKeyColumns(t.Relation, clause.FkAttrs); err != nil {
		return err
	}
	if c.References.SetColumns, err = foreignKeyColumns(t.Relation, clause.FkDelSetCols); err != nil {
		return err
	}
	if c.References.Columns, c.Index, err = referencedKey(parent, clause.PkAttrs); err != nil {
		return err
	}
	if err := checkActions(c, t.Relation); err != nil {
		return err
	}
	t.validate(c, clause.SkipValidation)
	return checkKeyTypes(c, t.Relation, parent)
}

// referencedTable locks and returns the table that a new foreign key points at, which may be the draft itself.
func (t *draft) referencedTable(v *pg.RangeVar) (*catalog.Relation, error) {
	if t.old == nil {
		// The name must find the new table as it will find it afterwards.
		if err := t.tx.Put(t.ctx, t.Relation); err != nil {
			return nil, err
		}
	}
	object, err := t.source(v, table.ShareRowExclusive, t.needs(catalog.References))
	if err != nil {
		return nil, err
	}
	switch parent, ok := object.(*catalog.Relation); {
	case !ok || parent.Kind != catalog.KindTable:
		return nil, pgerror.New(pgerror.WrongObjectType, `referenced relation "%s" is not a table`, v.Relname)
	case parent.OID == t.OID:
		return t.Relation, nil
	case t.Temporary && !parent.Temporary:
		return nil, pgerror.New(pgerror.InvalidTableDefinition, "constraints on temporary tables may reference only temporary tables")
	case !t.Temporary && parent.Temporary:
		return nil, pgerror.New(pgerror.InvalidTableDefinition, "constraints on permanent tables may reference only permanent tables")
	default:
		return parent, nil
	}
}

func foreignKeyColumns(r *catalog.Relation, nodes []*pg.Node) (ids []catalog.ColumnID, err error) {
	for _, name := range names(nodes) {
		c := r.ColumnNamed(name)
		if c == nil {
			return nil, pgerror.New(pgerror.UndefinedColumn, `column "%s" referenced in foreign key constraint does not exist`, name)
		}
		ids = append(ids, c.ID)
	}
	return ids, nil
}

func sorted(ids []catalog.ColumnID) []catalog.ColumnID { return slices.Sorted(slices.Values(ids)) }

// referencedKey returns the named columns of parent, or else its primary key, and the unique index on them.
func referencedKey(parent *catalog.Relation, nodes []*pg.Node) ([]catalog.ColumnID, catalog.OID, error) {
	if len(nodes) == 0 {
		key := parent.PrimaryKey()
		if key == nil {
			return nil, 0, pgerror.New(pgerror.UndefinedObject, `there is no primary key for referenced table "%s"`, parent.Name)
		}
		return key.Columns, key.Index, nil
	}
	ids, err := foreignKeyColumns(parent, nodes)
	if err != nil {
		return nil, 0, err
	}
	if len(slices.Compact(sorted(ids))) < len(ids) {
		return nil, 0, pgerror.New(pgerror.InvalidForeignKey, "foreign key referenced-columns list must not contain duplicates")
	}
	for _, x := range parent.Indexes {
		if x.Unique && x.Plain() && slices.Equal(sorted(keyColumns(x)), sorted(ids)) {
			return ids, x.OID, nil
		}
	}
	return nil, 0, pgerror.New(pgerror.InvalidForeignKey, `there is no unique constraint matching given keys for referenced table "%s"`, parent.Name)
}

func checkActions(c *catalog.Constraint, child *catalog.Relation) error {
	ref := c.References
	for _, id := range ref.SetColumns {
		if !slices.Contains(c.Columns, id) {
			return pgerror.New(pgerror.InvalidColumnReference, `column "%s" referenced in ON DELETE SET action must be part of foreign key`, child.Column(id).Name)
		}
	}
	sets := func(a catalog.Action) bool { return a == catalog.SetNull || a == catalog.SetDefault }
	switch {
	case !slices.ContainsFunc(c.Columns, func(id catalog.ColumnID) bool { return child.Column(id).Generated }):
	case sets(ref.OnUpdate) || ref.OnUpdate == catalog.Cascade:
		return pgerror.New(pgerror.SyntaxError, "invalid ON UPDATE action for foreign key constraint containing generated column")
	case sets(ref.OnDelete):
		return pgerror.New(pgerror.SyntaxError, "invalid ON DELETE action for foreign key constraint containing generated column")
	}
	return nil
}

// families lists the types that PostgreSQL's indexes compare with each other.
var families = [][]types.OID{
	{types.OIDInt2, types.OIDInt4, types.OIDInt8},
	{types.OIDFloat4, types.OIDFloat8},
	{types.OIDDate, types.OIDTimestamp, types.OIDTimestampTZ},
}

func checkKeyTypes(c *catalog.Constraint, child, parent *catalog.Relation) error {
	if len(c.Columns) != len(c.References.Columns) {
		return pgerror.New(pgerror.InvalidForeignKey, "number of referencing and referenced columns for foreign key disagree")
	}
	for i, id := range c.Columns {
		from, to := child.Column(id), parent.Column(c.References.Columns[i])
		_, implicit := function.FindCast(from.Type, types.Of(to.Type.OID), function.Implicit)
		related := func(f []types.OID) bool { return slices.Contains(f, from.Type.OID) && slices.Contains(f, to.Type.OID) }
		if from.Type.OID != to.Type.OID && !implicit && !slices.ContainsFunc(families, related) {
			return pgerror.New(pgerror.DatatypeMismatch, `foreign key constraint "%s" cannot be implemented`, c.Name).
				WithDetail(`Key columns "%s" and "%s" are of incompatible types: %s and %s.`, from.Name, to.Name, typeLabel(from.Type), typeLabel(to.Type))
		}
	}
	return nil
}
