package pgcatalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/catalog"
)

const (
	constraintNameColumns = "constraint_catalog constraint_schema constraint_name "
	tableNameColumns      = "table_catalog table_schema table_name "
)

// changeRights are those that show a table's constraints: PostgreSQL hides them from who can only read.
var changeRights = catalog.Tables.All() &^ catalog.Select

func (x *Inspector) accessibleConstraints(privileges catalog.Privileges) (list []*catalog.Constraint) {
	for _, c := range x.accessible("r", privileges) {
		list = append(list, c.table.Constraints...)
	}
	return list
}

// eachNotNull calls visit for each NOT NULL, which the standard counts among the checks.
func (x *Inspector) eachNotNull(privileges catalog.Privileges, visit func(name *catalog.Header, a attribute)) {
	stored := filtered(x.accessible("r", privileges), func(c *class) bool { return !c.table.Transient() })
	for _, a := range x.attributes(stored, false) {
		if a.NotNull {
			visit(&catalog.Header{Schema: a.of.Schema, Name: fmt.Sprintf("%d_%d_%d_not_null", a.of.Schema, a.of.OID, a.ID)}, a)
		}
	}
}

func standardConstraints(x *Inspector) rows {
	var g grid
	for _, c := range x.accessibleConstraints(changeRights) {
		distinct := null
		if c.Kind == catalog.Unique {
			distinct = yesNo(!c.Table.Index(c.Index).NullsNotDistinct)
		}
		g.addParts(x.qualified(&c.Header), x.qualified(&c.Table.Header),
			[]value{text(constraintNames[c.Kind]), yesNo(c.Deferrable), yesNo(c.InitiallyDeferred), distinct})
	}
	x.eachNotNull(changeRights, func(name *catalog.Header, a attribute) {
		g.addParts(x.qualified(name), x.qualified(a.of.Header), []value{text("CHECK"), yesNo(false), yesNo(false), null})
	})
	return g.named(constraintNameColumns + tableNameColumns + "constraint_type is_deferrable initially_deferred nulls_distinct").with("enforced=YES")
}

func standardChecks(x *Inspector) rows {
	var g grid
	for _, c := range x.accessibleConstraints(0) {
		if c.Kind == catalog.Check {
			g.addParts(x.qualified(&c.Header), []value{text(strings.TrimPrefix(x.constraintDefinition(c, false), "CHECK "))})
		}
	}
	x.eachNotNull(0, func(name *catalog.Header, a attribute) {
		g.addParts(x.qualified(name), []value{text(a.Name + " IS NOT NULL")})
	})
	return g.named(constraintNameColumns + "check_clause")
}

func standardKeyColumns(x *Inspector) rows {
	var g grid
	for _, c := range x.accessibleConstraints(columnRights) {
		for i, name := range c.Table.ColumnNames(pick(c.Kind == catalog.Check, nil, c.Columns)) {
			inTarget := null
			if c.References != nil {
				isTarget := func(k catalog.IndexKey) bool { return k.Column == c.References.Columns[i] }
				inTarget = number(slices.IndexFunc(x.snapshot().Index(c.Index).Keys, isTarget) + 1)
			}
			g.addParts(x.qualified(&c.Header), x.qualified(&c.Table.Header), []value{text(name), number(i + 1), inTarget})
		}
	}
	return g.named(constraintNameColumns + tableNameColumns + "column_name ordinal_position position_in_unique_constraint")
}

func standardForeignKeys(x *Inspector) rows {
	var g grid
	for _, c := range x.accessibleConstraints(changeRights) {
		if ref := c.References; ref != nil {
			target := []value{null, null, null}
			if unique := x.snapshot().Index(c.Index).Constraint(); unique != nil {
				target = x.qualified(&unique.Header)
			}
			g.addParts(x.qualified(&c.Header), target,
				[]value{text(pick(ref.MatchFull, "FULL", "NONE")), text(actionNames[ref.OnUpdate]), text(actionNames[ref.OnDelete])})
		}
	}
	return g.named(constraintNameColumns +
		"unique_constraint_catalog unique_constraint_schema unique_constraint_name match_option update_rule delete_rule")
}

// eachConstrained calls visit with the table of the user's that a constraint reads: for a foreign key, the referenced one.
func (x *Inspector) eachConstrained(visit func(c *catalog.Constraint, r *catalog.Relation, columns []catalog.ColumnID)) {
	rights := x.statement().Rights()
	for _, c := range x.constraints() {
		r, columns := c.Table, c.Columns
		if c.References != nil {
			r, columns = x.relation(c.References.Table), c.References.Columns
		}
		if rights.Owns(r) {
			visit(c, r, columns)
		}
	}
}

func standardConstraintColumns(x *Inspector) rows {
	var g grid
	x.eachConstrained(func(c *catalog.Constraint, r *catalog.Relation, columns []catalog.ColumnID) {
		for _, name := range r.ColumnNames(columns) {
			g.addParts(x.qualified(&c.Header), x.qualified(&r.Header), []value{text(name)})
		}
	})
	return g.named(constraintNameColumns + tableNameColumns + "column_name")
}

func standardConstraintTables(x *Inspector) rows {
	var g grid
	x.eachConstrained(func(c *catalog.Constraint, r *catalog.Relation, _ []catalog.ColumnID) {
		if c.Kind != catalog.Check {
			g.addParts(x.qualified(&c.Header), x.qualified(&r.Header))
		}
	})
	return g.named(constraintNameColumns + tableNameColumns)
}
