package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// pass orders the actions of one ALTER TABLE, as PostgreSQL does.
type pass uint8

const (
	passDrop pass = iota
	passType
	passColumn
	passKey
	passRest
)

func passOf(action *pg.AlterTableCmd) pass {
	switch action.Subtype {
	case pg.AlterTableType_AT_DropColumn, pg.AlterTableType_AT_DropConstraint, pg.AlterTableType_AT_DropNotNull,
		pg.AlterTableType_AT_DropIdentity, pg.AlterTableType_AT_DropExpression:
		return passDrop
	case pg.AlterTableType_AT_ColumnDefault:
		if action.Def == nil {
			return passDrop
		}
	case pg.AlterTableType_AT_AlterColumnType:
		return passType
	case pg.AlterTableType_AT_AddColumn:
		return passColumn
	case pg.AlterTableType_AT_SetNotNull, pg.AlterTableType_AT_AddConstraint:
		if action.Def.GetConstraint().GetContype() != pg.ConstrType_CONSTR_FOREIGN {
			return passKey
		}
	}
	return passRest
}

// lockOf returns the lock that an action needs. Only some let readers go on.
func lockOf(action *pg.AlterTableCmd) table.LockMode {
	switch action.Subtype {
	case pg.AlterTableType_AT_ValidateConstraint, pg.AlterTableType_AT_SetRelOptions, pg.AlterTableType_AT_ResetRelOptions,
		pg.AlterTableType_AT_ClusterOn, pg.AlterTableType_AT_DropCluster:
		return table.ShareUpdateExclusive
	case pg.AlterTableType_AT_AddConstraint:
		if action.Def.GetConstraint().Contype == pg.ConstrType_CONSTR_FOREIGN {
			return table.ShareRowExclusive
		}
	}
	return table.AccessExclusive
}

// altered returns what an ALTER names, or nil after a notice. ALTER TABLE takes any kind.
func (d *command) altered(kind pg.ObjectType, v *pg.RangeVar, mode table.LockMode, ifExists bool) (catalog.Object, error) {
	object, err := d.required(v, mode, ifExists)
	if object == nil || kind == pg.ObjectType_OBJECT_TABLE {
		return object, err
	}
	if err := checkKind(object, kind); err != nil {
		return nil, err
	}
	return object, nil
}

func (d *command) alterTable(stmt *pg.AlterTableStmt) error {
	var actions, retypes []*pg.AlterTableCmd
	var mode table.LockMode
	for _, node := range stmt.Cmds {
		action := node.GetAlterTableCmd()
		mode = max(mode, lockOf(action))
		if passOf(action) == passType {
			if retypes = append(retypes, action); len(retypes) > 1 {
				continue
			}
		}
		actions = append(actions, action)
	}
	slices.SortStableFunc(actions, func(a, b *pg.AlterTableCmd) int { return cmp.Compare(passOf(a), passOf(b)) })
	object, err := d.altered(stmt.Objtype, stmt.Relation, mode, stmt.MissingOk)
	if object == nil {
		return err
	}
	oid := tableOf(object).OID
	if err := d.checkNoPending(tableOf(object), "ALTER TABLE"); err != nil {
		return err
	}
	return each(actions, func(action *pg.AlterTableCmd) error {
		if err := checkAction(object, action); err != nil {
			return err
		}
		if x, ok := object.(*catalog.Index); ok {
			return d.edit(oid, func(t *draft) error { return setOptions(&t.Index(x.OID).Options, action) })
		}
		if passOf(action) == passType {
			// All at once, since each USING reads the row as it was.
			return d.edit(oid, func(t *draft) error { return t.changeTypes(retypes) })
		}
		return d.alter(d.snapshot().Relation(oid), action)
	})
}

// actionName returns AT_SetNotNull as SET NOT NULL.
func actionName(action *pg.AlterTableCmd) string {
	var name strings.Builder
	for _, r := range strings.TrimPrefix(action.Subtype.String(), "AT_") {
		if r <= 'Z' && name.Len() > 0 {
			name.WriteByte(' ')
		}
		name.WriteRune(r)
	}
	return upper(name.String())
}

// checkAction fails unless an action suits the kind of a relation or an index.
func checkAction(object catalog.Object, action *pg.AlterTableCmd) error {
	kind := catalog.Kind(nounOf(object))
	ok := kind == catalog.KindTable
	switch action.Subtype {
	case pg.AlterTableType_AT_ChangeOwner:
		ok = kind != "index"
	case pg.AlterTableType_AT_SetRelOptions, pg.AlterTableType_AT_ResetRelOptions, pg.AlterTableType_AT_SetTableSpace:
		ok = tableOf(object).Storage != 0
	case pg.AlterTableType_AT_ClusterOn, pg.AlterTableType_AT_DropCluster:
		ok = ok || kind == catalog.KindMaterialized
	case pg.AlterTableType_AT_GenericOptions:
		ok = kind == catalog.KindForeign
	case pg.AlterTableType_AT_DropColumn:
		ok = ok || kind == catalog.KindForeign
	}
	if ok {
		return nil
	}
	return pgerror.New(pgerror.WrongObjectType, `ALTER action %s cannot be performed on relation "%s"`, actionName(action), object.Head().Name).
		WithDetail("%s", notFor(object))
}

func setOptions(list *[]string, action *pg.AlterTableCmd) (err error) {
	options := action.Def.GetList().GetItems()
	switch action.Subtype {
	case pg.AlterTableType_AT_SetRelOptions:
		*list, err = storageOptions(*list, options)
	case pg.AlterTableType_AT_ResetRelOptions:
		for _, option := range options {
			*list = withoutOption(*list, option.GetDefElem().Defname)
		}
	default:
		err = checkPlacement(action.Name, "")
	}
	return err
}

// alter runs one action. Those that reach other objects come first; the rest change a draft.
func (d *command) alter(r *catalog.Relation, action *pg.AlterTableCmd) error {
	cascade := action.Behavior == pg.DropBehavior_DROP_CASCADE
	switch action.Subtype {
	case pg.AlterTableType_AT_DropColumn:
		c := r.ColumnNamed(action.Name)
		if c == nil {
			return d.missing(action.MissingOk, errNoColumn(r, action.Name))
		}
		return d.dropObjects([]object{{kind: aColumn, oid: r.OID, column: c.ID}}, cascade)
	case pg.AlterTableType_AT_DropConstraint:
		c := r.ConstraintNamed(action.Name)
		if c == nil {
			return d.missing(action.MissingOk, errNoConstraint(r, action.Name))
		}
		return d.dropObjects([]object{{kind: aConstraint, oid: r.OID, part: c.OID}}, cascade)
	case pg.AlterTableType_AT_ChangeOwner:
		return d.setRelationOwner(r, action.Newowner)
	case pg.AlterTableType_AT_AddColumn:
		return d.addColumn(r, action)
	case pg.AlterTableType_AT_GenericOptions:
		if err := d.edit(r.OID, func(t *draft) error { return t.setPath(action.Def.GetList().GetItems()) }); err != nil {
			return err
		}
		return d.checkFiles(r)
	}
	return d.edit(r.OID, func(t *draft) error { return t.apply(action) })
}

func errNoConstraint(r *catalog.Relation, name string) *pgerror.Error {
	return pgerror.New(pgerror.UndefinedObject, `constraint "%s" of relation "%s" does not exist`, name, r.Name)
}

func (t *draft) apply(action *pg.AlterTableCmd) error {
	switch action.Subtype {
	case pg.AlterTableType_AT_AddConstraint:
		return t.addConstraint(action.Def.GetConstraint())
	case pg.AlterTableType_AT_ValidateConstraint:
		return t.validateConstraint(action.Name)
	case pg.AlterTableType_AT_AlterConstraint:
		return t.alterConstraint(action.Def.GetConstraint())
	case pg.AlterTableType_AT_SetRelOptions, pg.AlterTableType_AT_ResetRelOptions, pg.AlterTableType_AT_SetTableSpace:
		return setOptions(&t.Options, action)
	case pg.AlterTableType_AT_SetAccessMethod:
		return checkPlacement("", action.Name)
	case pg.AlterTableType_AT_ClusterOn, pg.AlterTableType_AT_DropCluster:
		return t.clusterOn(action.Name)
	case pg.AlterTableType_AT_SetLogged, pg.AlterTableType_AT_SetUnLogged:
		if t.Temporary {
			return pgerror.New(pgerror.InvalidTableDefinition, `cannot change logged status of table "%s" because it is temporary`, t.Name)
		}
		t.Unlogged = action.Subtype == pg.AlterTableType_AT_SetUnLogged
		return nil
	case pg.AlterTableType_AT_DropOids, pg.AlterTableType_AT_DisableRowSecurity, pg.AlterTableType_AT_NoForceRowSecurity,
		pg.AlterTableType_AT_EnableTrigAll, pg.AlterTableType_AT_EnableTrigUser, pg.AlterTableType_AT_DisableTrigUser:
		// These ask for what is always so.
		return nil
	}
	change := columnActions[action.Subtype]
	if change == nil {
		return pgerror.Unsupported("the ALTER TABLE action %s", actionName(action))
	}
	c, err := t.column(action.Name)
	if err != nil {
		return err
	}
	return change(t, c, action)
}

func (t *draft) validateConstraint(name string) error {
	switch c := t.ConstraintNamed(name); {
	case c == nil:
		return errNoConstraint(t.Relation, name)
	case c.Kind != catalog.Check && c.Kind != catalog.ForeignKey:
		return pgerror.New(pgerror.WrongObjectType, `constraint "%s" of relation "%s" is not a foreign key or check constraint`, name, t.Name)
	case c.NotValid:
		t.validate(c, false)
	}
	return nil
}

func (t *draft) alterConstraint(clause *pg.Constraint) error {
	c := t.ConstraintNamed(clause.Conname)
	switch {
	case c == nil:
		return errNoConstraint(t.Relation, clause.Conname)
	case c.Kind != catalog.ForeignKey:
		return pgerror.New(pgerror.WrongObjectType, `constraint "%s" of relation "%s" is not a foreign key constraint`, c.Name, t.Name)
	}
	c.Deferrable, c.InitiallyDeferred = clause.Deferrable, clause.Initdeferred
	return nil
}
