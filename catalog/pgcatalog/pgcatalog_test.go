package pgcatalog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/server/logictest"
)

func connect(t testing.TB, script string) (query func(sql string) []string) {
	t.Helper()
	server, client, err := logictest.Modes[0].Start(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	t.Cleanup(client.Close)
	if err := client.Exec(t.Context(), script); err != nil {
		t.Fatal(err)
	}
	return func(sql string) []string {
		t.Helper()
		result, err := client.Query(t.Context(), sql)
		if err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
		return result.Rows
	}
}

const objects = `
	CREATE TABLE a (id serial PRIMARY KEY, gone int, n int DEFAULT 1 CHECK (n > 0) UNIQUE, i int GENERATED ALWAYS AS IDENTITY);
	CREATE TABLE b (a int REFERENCES a, twice int GENERATED ALWAYS AS (a * 2) STORED);
	ALTER TABLE a DROP gone; CREATE INDEX ON b ((a + 1)) WHERE a > 0;
	CREATE VIEW v AS SELECT * FROM a; CREATE MATERIALIZED VIEW m AS SELECT * FROM v; CREATE TEMP TABLE scratch (a int);
	CREATE ROLE reader; CREATE ROLE alice LOGIN PASSWORD 'secret' IN ROLE reader; GRANT SELECT ON a TO reader;
	ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader`

func TestEveryTableCanBeRead(t *testing.T) {
	query := connect(t, objects)
	tables := query(`SELECT oid::regclass FROM pg_class WHERE oid < 16384`)
	if len(tables) < 100 {
		t.Fatalf("there are only %d system tables", len(tables))
	}
	for _, table := range tables {
		for _, row := range query("SELECT * FROM " + strings.Trim(table, ` "`)) {
			if strings.Contains(row, "SCRAM-SHA-256$") {
				t.Errorf("%s shows a verifier", table)
			}
		}
	}
}

func TestReferencesHold(t *testing.T) {
	query := connect(t, objects)
	for target, sources := range map[string]string{
		"pg_class":     "pg_attribute.attrelid pg_type.typrelid pg_index.indexrelid pg_constraint.conindid pg_rewrite.ev_class",
		"pg_type":      "pg_attribute.atttypid pg_class.reltype pg_type.typelem pg_type.typarray pg_proc.prorettype pg_cast.castsource pg_operator.oprright",
		"pg_proc":      "pg_type.typinput pg_type.typreceive pg_aggregate.aggfnoid",
		"pg_namespace": "pg_class.relnamespace pg_type.typnamespace pg_proc.pronamespace",
		"pg_am":        "pg_class.relam",
	} {
		if repeated := query("SELECT oid FROM " + target + " GROUP BY oid HAVING count(*) > 1"); len(repeated) > 0 {
			t.Errorf("%s repeats %v", target, repeated)
		}
		for source := range strings.FieldsSeq(sources) {
			table, _, _ := strings.Cut(source, ".")
			const dangling = "SELECT %[1]s FROM %[2]s WHERE %[1]s <> 0 AND %[1]s NOT IN (SELECT t.oid FROM %[3]s t)"
			if missing := query(fmt.Sprintf(dangling, source, table, target)); len(missing) > 0 {
				t.Errorf("%s has %v, which %s lacks", source, missing, target)
			}
		}
	}
}

func TestInformationSchemaHidesWhatTheUserCannotUse(t *testing.T) {
	query := connect(t, objects+"; SET ROLE alice")
	got := query(`SELECT DISTINCT table_name FROM information_schema.columns WHERE table_schema = 'public'`)
	if len(got) != 1 || got[0] != ` "a"` {
		t.Errorf("alice sees %v, want only a", got)
	}
}

func BenchmarkColumnsOfOneTableAmongThousands(b *testing.B) {
	var script strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&script, "CREATE TABLE t%d (id int PRIMARY KEY, a text DEFAULT 'x', b date, c int, d int, e int, f int, g int);", i)
	}
	query := connect(b, script.String())
	for b.Loop() {
		query(`SELECT * FROM information_schema.columns WHERE table_name = 't1500'`)
	}
}
