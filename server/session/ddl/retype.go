package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/executor/modify"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/table"
)

// changeTypes runs the ALTER COLUMN TYPE actions of one statement.
func (t *draft) changeTypes(actions []*pg.AlterTableCmd) error {
	values := map[catalog.ColumnID]*expr.Expr{}
	needsRewrite := false
	for _, action := range actions {
		c, err := t.column(action.Name)
		if err != nil {
			return err
		}
		if values[c.ID] != nil {
			return pgerror.New(pgerror.FeatureNotSupported, `cannot alter type of column "%s" twice`, c.Name)
		}
		from, def := c.Type, action.Def.GetColumnDef()
		if values[c.ID], err = t.changeType(c, def); err != nil {
			return err
		}
		computed := func(x *catalog.Index) bool { return !x.Plain() && slices.Contains(x.Reads, c.ID) }
		needsRewrite = needsRewrite || def.RawDefault != nil || !widens(from, c.Type) || slices.ContainsFunc(t.Indexes, computed)
	}
	changed := func(ids []catalog.ColumnID) bool {
		return slices.ContainsFunc(ids, func(id catalog.ColumnID) bool { return values[id] != nil })
	}
	if err := each(t.Indexes, t.retypeIndex); err != nil {
		return err
	}
	if err := t.recheckConstraints(changed); err != nil || !needsRewrite {
		return err
	}
	for _, c := range t.Columns {
		if c.NotNull && values[c.ID] != nil {
			t.validateNotNull(c)
		}
	}
	// Foreign keys are validated through the indexes, so those are built first.
	checks := t.onRows
	t.onRows = nil
	err := t.rewrite(values)
	t.onRows = append(t.onRows, checks...)
	return err
}

// widens reports whether every value of one type is, as it is stored, the same value of another.
func widens(from, to types.Type) bool {
	isText := func(t types.Type) bool { return t.OID == types.OIDText || t.OID == types.OIDVarchar }
	switch {
	case from == to:
		return true
	case isText(from) && isText(to):
		return to.Mod < 0 || from.Mod >= 0 && to.Mod >= from.Mod
	}
	return false
}

// changeType gives a column its new type, and returns its new value as an expression on the old row.
func (t *draft) changeType(c *catalog.Column, def *pg.ColumnDef) (_ *expr.Expr, err error) {
	if c.Type, err = t.columnType(def); err != nil {
		return nil, err
	}
	if err := checkStorable(c.Name, c.Type); err != nil {
		return nil, err
	}
	using := def.RawDefault
	mismatch := pgerror.New(pgerror.DatatypeMismatch, `result of USING clause for column "%s" cannot be cast automatically to type %s`, c.Name, typeLabel(c.Type)).
		WithHint("You might need to add an explicit cast.")
	if using == nil {
		using = pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(c.Name)}, -1)
		mismatch = pgerror.New(pgerror.DatatypeMismatch, `column "%s" cannot be cast automatically to type %s`, c.Name, typeLabel(c.Type)).
			WithHint(`You might need to specify "USING %s::%s".`, lexical.QuoteIdent(c.Name), c.Type)
	} else if c.Generated {
		return nil, pgerror.New(pgerror.InvalidColumnDefinition, "cannot specify USING when altering type of generated column")
	}
	value, err := t.bindExpr(using, inTransform, t.old, c.Type, func(string) *pgerror.Error { return mismatch })
	if err != nil {
		return nil, err
	}
	if err := t.checkRetypable(c); err != nil {
		return nil, err
	}
	return value.Expr, t.retypeDefault(c)
}

func (t *draft) checkRetypable(c *catalog.Column) error {
	for _, other := range t.Columns {
		if slices.Contains(other.Reads, c.ID) {
			return pgerror.New(pgerror.FeatureNotSupported, "cannot alter type of a column used by a generated column").
				WithDetail(`Column "%s" is used by generated column "%s".`, c.Name, other.Name)
		}
	}
	for _, r := range t.snapshot().Dependents(t.OID) {
		if readsColumn(r, t.OID, c.ID) {
			return pgerror.New(pgerror.FeatureNotSupported, "cannot alter type of a column used by a view or rule").
				WithDetail(`rule _RETURN on %s %s depends on column "%s"`, r.Kind, t.display(&r.Header), c.Name)
		}
	}
	return nil
}

func (t *draft) retypeDefault(c *catalog.Column) error {
	switch {
	case c.Identity != "":
		return t.editSequence(c, func(s *draft) error {
			if err := retype(s.Sequence, c.Type, "identity column"); err != nil {
				return err
			}
			return s.changeSequence(nil)
		})
	case c.Default == "":
		return nil
	}
	_, err := rebind(c.Default, func(node *pg.Node) (storedExpr, error) {
		return t.bindExpr(node, inDefault, t.Relation, c.Type, func(string) *pgerror.Error {
			return pgerror.New(pgerror.DatatypeMismatch, `default for column "%s" cannot be cast automatically to type %s`, c.Name, typeLabel(c.Type))
		})
	})
	return err
}

func (t *draft) retypeIndex(x *catalog.Index) error {
	for i := range x.Keys {
		k := &x.Keys[i]
		if k.Column != 0 {
			k.Type = t.Column(k.Column).Type
		} else {
			e, err := rebind(k.Expression, t.bindKey)
			if err != nil {
				return err
			}
			k.Type = e.Type
		}
		if err := checkKeyType(*k, x.Method); err != nil {
			return err
		}
	}
	if x.Where == "" {
		return nil
	}
	_, err := rebind(x.Where, t.bindPredicate)
	return err
}

// recheckConstraints binds again, and has validated, the checks and foreign keys on changed columns.
func (t *draft) recheckConstraints(changed func([]catalog.ColumnID) bool) error {
	for _, c := range t.Constraints {
		var err error
		switch {
		case c.Kind == catalog.Check && changed(c.Columns):
			_, err = rebind(c.Check, func(node *pg.Node) (storedExpr, error) { return t.bindCondition(node, inCheck, "CHECK") })
			t.validate(c, c.NotValid)
		case c.Kind == catalog.ForeignKey && changed(c.Columns):
			err = t.recheckForeignKey(c)
		}
		if err != nil {
			return err
		}
	}
	return each(t.snapshot().ForeignKeysTo(t.OID), func(c *catalog.Constraint) error {
		if !changed(c.References.Columns) {
			return nil
		}
		return t.recheckForeignKey(c)
	})
}

// recheckForeignKey is for a key from the draft, to it, or both.
func (t *draft) recheckForeignKey(c *catalog.Constraint) error {
	ends := []*catalog.Relation{t.Relation, t.Relation}
	for i, oid := range []catalog.OID{c.Table.OID, c.References.Table} {
		if oid == t.OID {
			continue
		}
		var err error
		if ends[i], err = t.stmt.Lock(t.ctx, oid, table.ShareRowExclusive); ends[i] == nil {
			return err
		}
	}
	t.later(func(*modify.Writer, *catalog.Relation) error {
		key := t.snapshot().Constraint(c.OID)
		if key == nil || key.NotValid {
			return nil
		}
		w, err := (&modify.Command{Statement: t.stmt, Env: t.host}).Writer(key.Table)
		if err != nil {
			return err
		}
		return w.Validate(key)
	})
	return checkKeyTypes(c, ends[0], ends[1])
}
