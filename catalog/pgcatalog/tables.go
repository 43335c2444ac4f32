package pgcatalog

import (
	"context"
	_ "embed"
	"strconv"
	"strings"
	"sync"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
)

// The catalogs that others refer to.
const (
	pgType       = 1247
	pgAuthID     = 1260
	pgClass      = 1259
	pgDatabase   = 1262
	pgAttrdef    = 2604
	pgConstraint = 2606
	pgNamespace  = 2615
	pgRewrite    = 2618
	pgExtension  = 3079
)

var builders = map[string]func(*Inspector) rows{
	"pg_aggregate": aggregateRows, "pg_am": accessMethodRows, "pg_attrdef": defaultRows, "pg_attribute": attributeRows,
	"pg_auth_members": memberRows, "pg_authid": roleRows, "pg_cast": castRows, "pg_class": classRows,
	"pg_collation": collationRows, "pg_constraint": constraintRows, "pg_database": databaseRows,
	"pg_db_role_setting": roleSettingRows, "pg_default_acl": defaultRightsRows, "pg_depend": dependencyRows, "pg_description": descriptionRows,
	"pg_extension": extensionRows, "pg_index": indexRows, "pg_init_privs": initialRightsRows, "pg_language": languageRows,
	"pg_namespace": namespaceRows, "pg_opclass": operatorClassRows, "pg_operator": operatorRows, "pg_proc": procRows,
	"pg_rewrite": rewriteRows, "pg_sequence": sequenceRows, "pg_shdescription": sharedDescriptionRows,
	"pg_tablespace": tablespaceRows, "pg_type": typeRows,

	"pg_group": groupRows, "pg_indexes": indexesView, "pg_matviews": materializedView, "pg_roles": rolesView,
	"pg_sequences": sequencesView, "pg_settings": settingRows, "pg_shadow": userRows, "pg_user": userRows,
	"pg_stat_all_indexes": indexStatistics, "pg_stat_user_indexes": indexStatistics,
	"pg_stat_all_tables": tableStatistics, "pg_stat_user_tables": tableStatistics,
	"pg_tables": tablesView, "pg_timezone_names": zoneRows, "pg_views": viewsView,
	"pg_cursors": cursorRows, "pg_locks": lockRows, "pg_prepared_statements": preparedRows, "pg_stats": statsRows,

	"information_schema.applicable_roles":                standardApplicableRoles,
	"information_schema.character_sets":                  standardCharacterSets,
	"information_schema.check_constraints":               standardChecks,
	"information_schema.collations":                      standardCollations,
	"information_schema.column_privileges":               standardColumnRights,
	"information_schema.columns":                         standardColumns,
	"information_schema.constraint_column_usage":         standardConstraintColumns,
	"information_schema.constraint_table_usage":          standardConstraintTables,
	"information_schema.enabled_roles":                   standardEnabledRoles,
	"information_schema.information_schema_catalog_name": standardCatalogName,
	"information_schema.key_column_usage":                standardKeyColumns,
	"information_schema.referential_constraints":         standardForeignKeys,
	"information_schema.role_column_grants":              standardColumnGrants,
	"information_schema.role_table_grants":               standardTableGrants,
	"information_schema.schemata":                        standardSchemata,
	"information_schema.sequences":                       standardSequences,
	"information_schema.table_constraints":               standardConstraints,
	"information_schema.table_privileges":                standardTableRights,
	"information_schema.tables":                          standardTables,
	"information_schema.view_column_usage":               standardViewColumns,
	"information_schema.view_table_usage":                standardViewTables,
	"information_schema.views":                           standardViews,
}

//go:embed tables.txt
var tableList string

// definition is an entry of tables.txt.
type definition struct {
	oid     catalog.OID
	name    string
	columns []storage.Column
}

// entries returns the words of each paragraph of an embedded list, after its heading.
func entries(list string) [][]string { return mapped(strings.Split(list, "\n\n")[1:], strings.Fields) }

var definitions = sync.OnceValue(func() []definition {
	return mapped(entries(tableList), func(words []string) definition {
		return definition{catalog.OID(must(strconv.Atoi(words[0]))), words[1], mapped(words[2:], parseColumn)}
	})
})

func parseColumn(word string) storage.Column {
	word, notNull := strings.CutSuffix(word, "!")
	name, typeName, _ := strings.Cut(word, ":")
	if typeName == "yes_or_no" {
		typeName = catalog.InformationSchema + "." + typeName
	}
	return storage.Column{Name: name, Type: must(types.Lookup(typeName, nil)), NotNull: notNull}
}

// Register adds the tables to a catalog.
func Register(c *catalog.Catalog) {
	for _, d := range definitions() {
		name, standard := strings.CutPrefix(d.name, catalog.InformationSchema+".")
		build := builders[d.name]
		c.RegisterAs(d.oid, pick(standard, catalog.InformationSchema, catalog.System), name,
			func(_ context.Context, s *catalog.Statement) (storage.Source, error) {
				return &source{statement: s, columns: d.columns, build: build}, nil
			})
	}
}
