package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/table"
)

// columnActions holds the actions of ALTER COLUMN, but for a change of type.
var columnActions = map[pg.AlterTableType]func(*draft, *catalog.Column, *pg.AlterTableCmd) error{
	pg.AlterTableType_AT_ColumnDefault:  (*draft).alterDefault,
	pg.AlterTableType_AT_DropNotNull:    (*draft).dropNotNull,
	pg.AlterTableType_AT_AddIdentity:    (*draft).makeIdentity,
	pg.AlterTableType_AT_SetIdentity:    (*draft).alterIdentity,
	pg.AlterTableType_AT_DropIdentity:   (*draft).dropIdentity,
	pg.AlterTableType_AT_DropExpression: (*draft).dropExpression,
	pg.AlterTableType_AT_SetNotNull: func(t *draft, c *catalog.Column, _ *pg.AlterTableCmd) error {
		t.setNotNull(c)
		return nil
	},
	pg.AlterTableType_AT_SetStatistics:  (*draft).ignoreHint,
	pg.AlterTableType_AT_SetStorage:     (*draft).ignoreHint,
	pg.AlterTableType_AT_SetCompression: (*draft).ignoreHint,
}

// errColumn says that a column is not in the state that an action needs.
func (t *draft) errColumn(code pgerror.Code, c *catalog.Column, state string) *pgerror.Error {
	return pgerror.New(code, `column "%s" of relation "%s" %s`, c.Name, t.Name, state)
}

func (t *draft) ignoreHint(_ *catalog.Column, action *pg.AlterTableCmd) error {
	t.notice(pgerror.SuccessfulCompletion, "%s has no effect, since the server chooses encodings and samples by itself", actionName(action))
	return nil
}

func (d *command) addColumn(r *catalog.Relation, action *pg.AlterTableCmd) error {
	def := action.Def.GetColumnDef()
	if r.ColumnNamed(def.Colname) != nil {
		return d.existing(action.MissingOk, pgerror.New(pgerror.DuplicateColumn, `column "%s" of relation "%s" already exists`, def.Colname, r.Name))
	}
	return d.edit(r.OID, func(t *draft) error {
		c, err := t.defineColumn(def)
		if err != nil {
			return err
		}
		if err := t.giveValue(c); err != nil {
			return err
		}
		if err := t.backfill(c.Column); err != nil {
			return err
		}
		if c.NotNull && c.Missing == nil {
			t.validateNotNull(c.Column)
		}
		return t.addConstraints(c.constraints)
	})
}

// backfill gives the existing rows a new column's value. If it is the same for all, no row is written.
func (t *draft) backfill(c *catalog.Column) error {
	if c.Default == "" {
		return nil
	}
	value, err := binder.BindStored(t.ctx, t.Relation, c.Default, c.Type, t.binderOptions())
	if err != nil {
		return err
	}
	if c.Generated || value.Volatile() {
		return t.rewrite(map[catalog.ColumnID]*expr.Expr{c.ID: value})
	}
	v, err := expr.Fold(t.host, value)
	if err == nil && !v.Null {
		c.Missing = types.AppendBinary([]byte{}, c.Type, v)
	}
	return err
}

func (t *draft) alterDefault(c *catalog.Column, action *pg.AlterTableCmd) error {
	switch {
	case c.Identity != "":
		return t.errColumn(pgerror.SyntaxError, c, "is an identity column")
	case c.Generated:
		return t.errColumn(pgerror.SyntaxError, c, "is a generated column")
	}
	return t.setDefault(c, action.Def)
}

func (t *draft) dropNotNull(c *catalog.Column, _ *pg.AlterTableCmd) error {
	if c.Identity != "" {
		return t.errColumn(pgerror.SyntaxError, c, "is an identity column")
	}
	if key := t.PrimaryKey(); key != nil && slices.Contains(key.Columns, c.ID) {
		return pgerror.New(pgerror.InvalidTableDefinition, `column "%s" is in a primary key`, c.Name)
	}
	c.NotNull = false
	return nil
}

func (t *draft) dropExpression(c *catalog.Column, action *pg.AlterTableCmd) error {
	if !c.Generated {
		return t.missing(action.MissingOk, t.errColumn(pgerror.ObjectNotInPrerequisiteState, c, "is not a stored generated column"))
	}
	c.Generated, c.Default, c.Reads = false, "", nil
	return nil
}

func (t *draft) makeIdentity(c *catalog.Column, action *pg.AlterTableCmd) error {
	switch {
	case !c.NotNull:
		return t.errColumn(pgerror.ObjectNotInPrerequisiteState, c, "must be declared NOT NULL before identity can be added")
	case c.Identity != "":
		return t.errColumn(pgerror.ObjectNotInPrerequisiteState, c, "is already an identity column")
	case c.Default != "":
		return t.errColumn(pgerror.ObjectNotInPrerequisiteState, c, "already has a default value")
	}
	return t.addIdentity(c, action.Def.GetConstraint())
}

func (t *draft) errNoIdentity(c *catalog.Column) *pgerror.Error {
	return t.errColumn(pgerror.ObjectNotInPrerequisiteState, c, "is not an identity column")
}

// editSequence changes the sequence of an identity column.
func (t *draft) editSequence(c *catalog.Column, change func(*draft) error) error {
	if _, err := t.stmt.Lock(t.ctx, c.Sequences[0], table.ShareRowExclusive); err != nil {
		return err
	}
	return t.edit(c.Sequences[0], change)
}

func (t *draft) alterIdentity(c *catalog.Column, action *pg.AlterTableCmd) error {
	if c.Identity == "" {
		return t.errNoIdentity(c)
	}
	var options []*pg.Node
	for _, node := range action.Def.GetList().GetItems() {
		if option := node.GetDefElem(); option.Defname == "generated" {
			c.Identity = catalog.Identity(rune(option.Arg.GetInteger().GetIval()))
		} else {
			options = append(options, node)
		}
	}
	return t.editSequence(c, func(s *draft) error { return s.changeSequence(options) })
}

func (t *draft) dropIdentity(c *catalog.Column, action *pg.AlterTableCmd) error {
	if c.Identity == "" {
		return t.missing(action.MissingOk, t.errNoIdentity(c))
	}
	sequence := c.Sequences[0]
	c.Identity, c.Default, c.Sequences = "", "", nil
	if err := t.save(); err != nil {
		return err
	}
	return t.dropObjects([]object{{kind: aRelation, oid: sequence}}, false)
}
