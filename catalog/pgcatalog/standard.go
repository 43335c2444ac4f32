package pgcatalog

import (
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/types"
)

// This file and standard_constraints.go are information_schema, which shows only what the user has some right on.

// accessible returns the classes of some relkinds that the user owns or has any of the privileges on.
func (x *Inspector) accessible(kinds string, privileges catalog.Privileges) []*class {
	rights := x.statement().Rights()
	return filtered(x.classes(kinds), func(c *class) bool {
		return !x.isOthers(c.schema) && (rights.Owns(c.table) || rights.Has(c.table, privileges))
	})
}

// threeNames returns the columns PREFIX_catalog, PREFIX_schema and PREFIX_name for the object that of gives.
func threeNames[T any](x *Inspector, prefix string, of func(T) *catalog.Header) cells[T] {
	database := text(x.database().Name)
	return cells[T]{
		prefix + "_catalog": func(T) value { return database },
		prefix + "_schema":  func(item T) value { return text(x.snapshot().Schema(of(item).Schema).Name) },
		prefix + "_name":    func(item T) value { return text(of(item).Name) },
	}
}

// qualified returns the same three as values.
func (x *Inspector) qualified(h *catalog.Header) []value {
	return []value{text(x.database().Name), text(x.snapshot().Schema(h.Schema).Name), text(h.Name)}
}

func (g *grid) addParts(parts ...[]value) { g.add(slices.Concat(parts...)...) }

func classHeader(c *class) *catalog.Header { return c.Header }

func writable(c *class) value { return yesNo(c.table.Kind == catalog.KindTable) }

func standardCatalogName(x *Inspector) rows {
	return grid{{text(x.database().Name)}}.named("catalog_name")
}

func standardSchemata(x *Inspector) rows {
	var g grid
	for _, s := range x.schemas() {
		if rights := x.statement().Rights(); rights.Owns(s) || rights.Has(s, catalog.Schemas.All()) {
			g.add(text(x.database().Name), text(s.Name), text(x.roleName(s.Owner)))
		}
	}
	return g.named("catalog_name schema_name schema_owner")
}

func standardTables(x *Inspector) rows {
	return listing(x.accessible("rv", catalog.Tables.All()), threeNames(x, "table", classHeader).and(cells[*class]{
		"table_type": func(c *class) value {
			return text(pick(c.table.Temporary, "LOCAL TEMPORARY", pick(c.kind() == "v", "VIEW", "BASE TABLE")))
		},
		"is_insertable_into": writable,
	})).with("is_typed=NO")
}

func standardViews(x *Inspector) rows {
	rights := x.statement().Rights()
	return listing(x.accessible("v", catalog.Tables.All()), threeNames(x, "table", classHeader).and(cells[*class]{
		"view_definition": func(c *class) value { return x.viewDefinition(pick(rights.Owns(c.table), c.table, nil), false) },
	})).with(`check_option=NONE is_updatable=NO is_insertable_into=NO
		is_trigger_updatable=NO is_trigger_deletable=NO is_trigger_insertable_into=NO`)
}

// eachUse calls visit for each relation of the user's that a view reads.
func (x *Inspector) eachUse(visit func(view, used *class, use catalog.Use)) {
	rights := x.statement().Rights()
	for _, view := range x.classes("v") {
		if view.table.Query == nil {
			continue
		}
		for _, use := range view.table.Query.Uses {
			if used := x.class(use.Relation); used != nil && rights.Owns(used.table) {
				visit(view, used, use)
			}
		}
	}
}

const viewUsage = "view_catalog view_schema view_name table_catalog table_schema table_name"

// distinct removes repeated rows.
func (g grid) distinct() grid {
	seen := map[string]bool{}
	return filtered(g, func(row []value) bool {
		key := array(types.Text, row).Bytes
		defer func() { seen[key] = true }()
		return !seen[key]
	})
}

func standardViewTables(x *Inspector) rows {
	var g grid
	x.eachUse(func(view, used *class, _ catalog.Use) { g.addParts(x.qualified(view.Header), x.qualified(used.Header)) })
	return g.distinct().named(viewUsage)
}

func standardViewColumns(x *Inspector) rows {
	var g grid
	x.eachUse(func(view, used *class, use catalog.Use) {
		for _, name := range used.table.ColumnNames(columnsRead(use)) {
			g.addParts(x.qualified(view.Header), x.qualified(used.Header), []value{text(name)})
		}
	})
	return g.distinct().named(viewUsage + " column_name")
}

func decimal(n int64) value { return text(strconv.FormatInt(n, 10)) }

func standardColumns(x *Inspector) rows {
	ofType := func(f func(types.Type) value) func(attribute) value {
		return func(a attribute) value { return f(a.Type) }
	}
	identity := func(f func(*catalog.Sequence) value) func(attribute) value {
		return func(a attribute) value {
			if a.Identity == "" {
				return null
			}
			return f(x.snapshot().OwnedSequence(a.of.OID, a.ID).Sequence)
		}
	}
	expression := func(generated bool) func(attribute) value {
		return func(a attribute) value {
			if !a.hasDefault() || a.Generated != generated {
				return null
			}
			return text(x.expression(a.Default, a.of.table, types.Of(a.Type.OID), false))
		}
	}
	database := text(x.database().Name)
	columns := threeNames(x, "table", func(a attribute) *catalog.Header { return a.of.Header }).and(cells[attribute]{
		"column_name":              func(a attribute) value { return text(a.Name) },
		"ordinal_position":         func(a attribute) value { return number(a.ID) },
		"column_default":           expression(false),
		"is_nullable":              func(a attribute) value { return yesNo(!a.NotNull) },
		"data_type":                ofType(standardTypeName),
		"character_maximum_length": ofType(maximumLength),
		"character_octet_length":   ofType(octetLength),
		"numeric_precision":        ofType(func(t types.Type) value { return numericShape(t)[0] }),
		"numeric_precision_radix":  ofType(func(t types.Type) value { return numericShape(t)[1] }),
		"numeric_scale":            ofType(func(t types.Type) value { return numericShape(t)[2] }),
		"datetime_precision":       ofType(timePrecision),
		"interval_type":            ofType(intervalFields),
		"udt_catalog":              func(attribute) value { return database },
		"udt_name":                 ofType(func(t types.Type) value { return text(t.Name()) }),
		"dtd_identifier":           func(a attribute) value { return decimal(int64(a.ID)) },
		"is_identity":              func(a attribute) value { return yesNo(a.Identity != "") },
		"identity_generation": func(a attribute) value {
			return pick(a.Identity == "", null, text(pick(a.Identity == catalog.IdentityAlways, "ALWAYS", "BY DEFAULT")))
		},
		"identity_start":     identity(func(q *catalog.Sequence) value { return decimal(q.Start) }),
		"identity_increment": identity(func(q *catalog.Sequence) value { return decimal(q.Step) }),
		"identity_maximum":   identity(func(q *catalog.Sequence) value { return decimal(q.Max) }),
		"identity_minimum":   identity(func(q *catalog.Sequence) value { return decimal(q.Min) }),
		"identity_cycle": func(a attribute) value {
			return yesNo(identity(func(q *catalog.Sequence) value { return boolean(q.Cycle) })(a).Word != 0)
		},
		"is_generated":          func(a attribute) value { return text(pick(a.Generated, "ALWAYS", "NEVER")) },
		"generation_expression": expression(true),
		"is_updatable":          func(a attribute) value { return writable(a.of) },
	})
	return listing(x.attributes(x.accessible("rv", columnRights), false), columns).with("udt_schema=pg_catalog is_self_referencing=NO")
}

func standardTypeName(t types.Type) value {
	return text(pick(isArray(t) || t.IsVector(), "ARRAY", types.Of(t.OID).String()))
}

func maximumLength(t types.Type) value {
	n, ok := t.MaxChars()
	return pick(ok, number(n), null)
}

func octetLength(t types.Type) value {
	const mostBytes, bytesPerCharacter = 1 << 30, 4
	n, limited := t.MaxChars()
	isText := t.OID == types.OIDText || t.OID == types.OIDVarchar || t.OID == types.OIDBpchar
	return pick(isText, number(pick(limited, n*bytesPerCharacter, mostBytes)), null)
}

// numericShape returns the precision, its radix and the scale.
func numericShape(t types.Type) [3]value {
	switch t.OID {
	case types.OIDInt2, types.OIDInt4, types.OIDInt8:
		return [3]value{number(8 * t.Size()), number(2), number(0)}
	case types.OIDFloat4, types.OIDFloat8:
		return [3]value{number(pick(t.OID == types.OIDFloat4, 24, 53)), number(2), null}
	case types.OIDNumeric:
		precision, scale, ok := t.PrecisionScale()
		return [3]value{pick(ok, number(precision), null), number(10), pick(ok, number(scale), null)}
	}
	return [3]value{null, null, null}
}

func timePrecision(t types.Type) value {
	switch t.OID {
	case types.OIDDate:
		return number(0)
	case types.OIDTime, types.OIDTimeTZ, types.OIDTimestamp, types.OIDTimestampTZ, types.OIDInterval:
		return number(min(t.Mod&0xffff, types.MaxTimePrecision))
	}
	return null
}

func intervalFields(t types.Type) value {
	fields, ok := strings.CutPrefix(t.String(), "interval ")
	return pick(ok && t.OID == types.OIDInterval, text(strings.ToUpper(fields)), null)
}

func standardSequences(x *Inspector) rows {
	var g grid
	for _, c := range x.accessible("S", catalog.Sequences.All()) {
		if q := c.table.Sequence; !q.Identity {
			shape := numericShape(q.Type)
			g.addParts(x.qualified(c.Header), shape[:],
				[]value{text(q.Type.String()), decimal(q.Start), decimal(q.Min), decimal(q.Max), decimal(q.Step), yesNo(q.Cycle)})
		}
	}
	return g.named(`sequence_catalog sequence_schema sequence_name numeric_precision numeric_precision_radix numeric_scale
		data_type start_value minimum_value maximum_value increment cycle_option`)
}

func standardCharacterSets(x *Inspector) rows {
	return grid{{text(x.database().Name)}}.named("default_collate_catalog").with(
		"character_set_name=UTF8 character_repertoire=UCS form_of_use=UTF8 default_collate_schema=pg_catalog default_collate_name=ucs_basic")
}

func standardCollations(x *Inspector) rows {
	var g grid
	for _, c := range collations {
		g.add(text(x.database().Name), text(c.name), text("NO PAD"))
	}
	return g.named("collation_catalog collation_name pad_attribute").with("collation_schema=pg_catalog")
}

func standardEnabledRoles(x *Inspector) rows {
	rights := x.statement().Rights()
	enabled := filtered(x.snapshot().Roles(), func(r role) bool { return rights.Inherits(r.OID) })
	return listing(enabled, cells[role]{"role_name": func(r role) value { return text(r.Name) }})
}

func standardApplicableRoles(x *Inspector) rows {
	var g grid
	rights := x.statement().Rights()
	for _, r := range x.snapshot().Roles() {
		for _, m := range pick(rights.Inherits(r.OID), r.MemberOf, nil) {
			g.add(text(r.Name), text(x.roleName(m.Role)), yesNo(m.Admin))
		}
	}
	return g.named("grantee role_name is_grantable")
}

// tableGrant is one privilege of a role on a table, or on one of its columns.
type tableGrant struct {
	catalog.Grant
	on            *class
	right, column string
	grantable     bool
}

// grantRows lists the privileges that the user has given or got. Those of PUBLIC count as got if withPublic.
func (x *Inspector) grantRows(byColumn, withPublic bool) rows {
	var list []tableGrant
	rights := x.statement().Rights()
	for _, c := range x.classes("rv") {
		columns := []string{""}
		if byColumn {
			columns = mapped(x.columnsOf(c), func(column *catalog.Column) string { return column.Name })
		}
		for _, g := range x.snapshot().EffectiveACL(c.table) {
			if !rights.Inherits(g.Grantor) && pick(g.Grantee == 0, !withPublic, !rights.Inherits(g.Grantee)) {
				continue
			}
			g.Privileges &= pick(byColumn, columnRights, g.Privileges)
			owns := x.snapshot().Rights(g.Grantee).Owns(c.table)
			eachRight(g, func(right string, grantable bool) {
				for _, column := range columns {
					list = append(list, tableGrant{g, c, right, column, grantable || owns})
				}
			})
		}
	}
	return listing(list, threeNames(x, "table", func(g tableGrant) *catalog.Header { return g.on.Header }).and(cells[tableGrant]{
		"grantor":        func(g tableGrant) value { return text(x.roleName(g.Grantor)) },
		"grantee":        func(g tableGrant) value { return text(pick(g.Grantee == 0, "PUBLIC", x.roleName(g.Grantee))) },
		"privilege_type": func(g tableGrant) value { return text(g.right) },
		"is_grantable":   func(g tableGrant) value { return yesNo(g.grantable) },
		pick(byColumn, "column_name", "with_hierarchy"): func(g tableGrant) value {
			return pick(byColumn, text(g.column), yesNo(g.right == "SELECT"))
		},
	}))
}

func standardTableRights(x *Inspector) rows  { return x.grantRows(false, true) }
func standardTableGrants(x *Inspector) rows  { return x.grantRows(false, false) }
func standardColumnRights(x *Inspector) rows { return x.grantRows(true, true) }
func standardColumnGrants(x *Inspector) rows { return x.grantRows(true, false) }
