package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// maxColumns is PostgreSQL's limit on a table, dropped columns included.
const maxColumns = 1600

var serialTypes = map[string]types.Type{
	"smallserial": types.Int2, "serial2": types.Int2,
	"serial": types.Int4, "serial4": types.Int4,
	"bigserial": types.Int8, "serial8": types.Int8,
}

// systemColumns are names that PostgreSQL keeps for itself. A dump with one would not restore there.
var systemColumns = []string{"tableoid", "cmax", "xmax", "cmin", "xmin", "ctid"}

func (t *draft) checkColumnName(name string) error {
	if t.Kind != catalog.KindView && t.Kind != catalog.KindForeign && slices.Contains(systemColumns, name) {
		return pgerror.New(pgerror.DuplicateColumn, `column name "%s" conflicts with a system column name`, name)
	}
	return nil
}

func checkStorable(name string, kind types.Type) error {
	elem, isArray := kind.Elem()
	if !isArray {
		elem = kind
	}
	if elem.OID == types.OIDRecord || elem.OID == types.OIDVoid || elem.OID == types.OIDUnknown {
		return pgerror.New(pgerror.InvalidTableDefinition, `column "%s" has pseudo-type %s`, name, kind)
	}
	return nil
}

// appendColumn adds a column with no rules.
func (t *draft) appendColumn(name string, kind types.Type) (*catalog.Column, error) {
	if err := checkStorable(name, kind); err != nil {
		return nil, err
	}
	switch {
	case t.ColumnNamed(name) != nil:
		return nil, pgerror.New(pgerror.DuplicateColumn, `column "%s" specified more than once`, name)
	case t.LastColumn == maxColumns:
		return nil, pgerror.New(pgerror.TooManyColumns, "tables can have at most %d columns", maxColumns)
	}
	t.LastColumn++
	c := &catalog.Column{ID: t.LastColumn, Name: name, Type: kind}
	t.Columns = append(t.Columns, c)
	return c, t.checkColumnName(name)
}

// columnType returns the type in a column's definition, and checks its collation.
func (d *command) columnType(def *pg.ColumnDef) (types.Type, error) {
	if def.TypeName.Setof {
		return types.Type{}, pgerror.New(pgerror.InvalidTableDefinition, `column "%s" cannot be declared SETOF`, def.Colname)
	}
	kind, err := binder.BindType(d.ctx, def.TypeName, d.binderOptions())
	if err != nil || def.CollClause == nil {
		return kind, err
	}
	null := &pg.Node{Node: &pg.Node_AConst{AConst: &pg.A_Const{Isnull: true}}}
	def.CollClause.Arg = &pg.Node{Node: &pg.Node_TypeCast{TypeCast: &pg.TypeCast{Arg: null, TypeName: def.TypeName}}}
	_, err = binder.BindRow(d.ctx, &pg.Node{Node: &pg.Node_CollateClause{CollateClause: def.CollClause}}, binder.RowExpression{}, d.binderOptions())
	return kind, err
}

// newColumn is a column that has been added, and what of its definition waits for the table's other columns.
type newColumn struct {
	*catalog.Column
	// value is its DEFAULT, GENERATED or IDENTITY clause, or nil.
	value       *pg.Constraint
	serial      bool
	constraints []*pg.Constraint
}

func (t *draft) defineColumn(def *pg.ColumnDef) (c newColumn, err error) {
	kind, serial := serialTypes[builtinName(def.TypeName.Names)]
	if !serial {
		kind, err = t.columnType(def)
	} else if len(def.TypeName.ArrayBounds) > 0 {
		err = pgerror.New(pgerror.FeatureNotSupported, "array of serial is not implemented").At(def.TypeName.Location)
	}
	if err != nil {
		return c, err
	}
	if c.Column, err = t.appendColumn(def.Colname, kind); err != nil {
		return c, err
	}
	c.serial, c.NotNull = serial, serial
	nullable := false
	for _, node := range def.Constraints {
		clause := node.GetConstraint()
		nullable = nullable || clause.Contype == pg.ConstrType_CONSTR_NULL
		if err := t.addClause(&c, clause); err != nil {
			return c, err
		}
		if nullable && c.NotNull {
			return c, pgerror.New(pgerror.SyntaxError, `conflicting NULL/NOT NULL declarations for column "%s" of table "%s"`, c.Name, t.Name).At(clause.Location)
		}
	}
	return c, nil
}

func (t *draft) addClause(c *newColumn, clause *pg.Constraint) error {
	switch clause.Contype {
	case pg.ConstrType_CONSTR_NULL:
	case pg.ConstrType_CONSTR_NOTNULL:
		c.NotNull = true
	case pg.ConstrType_CONSTR_DEFAULT, pg.ConstrType_CONSTR_IDENTITY, pg.ConstrType_CONSTR_GENERATED:
		if c.value != nil || c.serial {
			return pgerror.New(pgerror.SyntaxError, `%s specified for column "%s" of table "%s"`, clash(c.value, clause), c.Name, t.Name).At(clause.Location)
		}
		c.value, c.Generated = clause, clause.Contype == pg.ConstrType_CONSTR_GENERATED
		c.NotNull = c.NotNull || clause.Contype == pg.ConstrType_CONSTR_IDENTITY
	case pg.ConstrType_CONSTR_PRIMARY, pg.ConstrType_CONSTR_UNIQUE, pg.ConstrType_CONSTR_FOREIGN, pg.ConstrType_CONSTR_CHECK:
		own := []*pg.Node{pg.MakeStrNode(c.Name)}
		clause.Keys, clause.FkAttrs = own, own
		c.constraints = append(c.constraints, clause)
	default:
		return c.addTiming(clause)
	}
	return nil
}

// clash words two clauses that each give a column its value. A nil first is a serial type's default.
func clash(first, second *pg.Constraint) string {
	kinds := []pg.ConstrType{pg.ConstrType_CONSTR_DEFAULT, pg.ConstrType_CONSTR_IDENTITY, pg.ConstrType_CONSTR_GENERATED}
	a, b := max(slices.Index(kinds, first.GetContype()), 0), slices.Index(kinds, second.Contype)
	if a == b {
		return "multiple " + []string{"default values", "identity clauses", "generation clauses"}[a]
	}
	words := []string{"default", "identity", "generation expression"}
	return "both " + words[min(a, b)] + " and " + words[max(a, b)]
}

// addTiming applies [NOT] DEFERRABLE or INITIALLY to the constraint before it.
func (c *newColumn) addTiming(clause *pg.Constraint) error {
	if len(c.constraints) == 0 || c.constraints[len(c.constraints)-1].Contype == pg.ConstrType_CONSTR_CHECK {
		return pgerror.New(pgerror.SyntaxError, "misplaced DEFERRABLE or INITIALLY clause").At(clause.Location)
	}
	switch last := c.constraints[len(c.constraints)-1]; clause.Contype {
	case pg.ConstrType_CONSTR_ATTR_DEFERRABLE:
		last.Deferrable = true
	case pg.ConstrType_CONSTR_ATTR_DEFERRED:
		last.Deferrable, last.Initdeferred = true, true
	case pg.ConstrType_CONSTR_ATTR_NOT_DEFERRABLE:
		if last.Initdeferred {
			return pgerror.New(pgerror.SyntaxError, "constraint declared INITIALLY DEFERRED must be DEFERRABLE").At(clause.Location)
		}
	}
	return nil
}

// giveValue sets up where a new column's values come from.
func (t *draft) giveValue(c newColumn) error {
	switch {
	case c.serial:
		return t.addSequence(c.Column, nil)
	case c.value == nil:
		return nil
	case c.Generated:
		return t.setGenerated(c.Column, c.value.RawExpr)
	case c.value.Contype == pg.ConstrType_CONSTR_IDENTITY:
		return t.addIdentity(c.Column, c.value)
	}
	return t.setDefault(c.Column, c.value.RawExpr)
}
