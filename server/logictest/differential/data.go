package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// kind is a type, as the grammar names it.
type kind struct {
	name, sql string
	// weight is how often it is chosen.
	weight int
	// usual values are few, so that they meet in joins and groups.
	usual, extreme []string
	// canonical, for a type whose equal values can look different, is a format that makes them look the same.
	canonical string
}

func list(values string) []string { return strings.Split(values, "|") }

var kinds = []*kind{
	{"bool", "bool", 3, list("t|f"), list("t"), ""},
	{"small", "int2", 1, list("0|1|2|-1|7"), list("32767|-32768"), ""},
	{"int", "int4", 14, list("0|1|2|3|4|5|-1|-2|10"), list("2147483647|-2147483648|65536|100"), ""},
	{"big", "int8", 5, list("0|1|2|3|-1|10"), list("9223372036854775807|-9223372036854775808|9007199254740993|4294967296"), ""},
	{"numeric", "numeric", 5, list("0|1|1.0|1.00|2.5|-1.5|0.001|3|10.25|-0.50"),
		list("NaN|Infinity|-Infinity|9223372036854775807|-9223372036854775809|999999999999999999.99|1e-20|123456789012345678901234567890123456789012.5"), "trim_scale(%s)"},
	{"real", "float4", 1, list("0|-0|1|2.5|0.1|-1"), list("NaN|Infinity|3.4e38|1e-45|16777216"), "(%s + 0::float4)"},
	{"float", "float8", 4, list("0|-0|1|2|2.5|-1.5|0.1|NaN"), list("Infinity|-Infinity|1.7e308|5e-324|9007199254740992|1e15|-2147483648.5"), "(%s + 0)"},
	{"text", "text", 7, list("|a|b|ab|abc|A|a b|1|a,b,,c"), list(` |a |é|日本語|it's|a\b|"q"|100%|-12.5|NULL|t|2024-02-29|a rather long string, abc 123`), ""},
	{"varchar", "varchar(5)", 1, list("|a|ab|a "), list("ééééé"), ""},
	{"char", "char(3)", 1, list("|a|ab|abc"), list(" a|é"), "%s::text::bpchar"},
	{"bytea", "bytea", 1, list(`|a|ab|\x00`), list(`\xff00|\x5c27`), ""},
	{"uuid", "uuid", 1, list("00000000-0000-0000-0000-000000000000|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"), list("ffffffff-ffff-ffff-ffff-ffffffffffff"), ""},
	{"date", "date", 2, list("2024-01-31|2024-02-29|2024-03-10|2023-12-31|2021-01-03"), list("infinity|-infinity|0001-01-01|0044-03-15 BC|9999-12-31|1969-12-31"), ""},
	{"time", "time", 1, list("00:00|12:00|01:02:03.456789"), list("24:00|23:59:59.999999"), ""},
	{"timetz", "timetz", 1, list("12:00+00|13:00+01|01:02:03.5-08"), list("24:00-15:59|00:00+05:30"), ""},
	{"timestamp", "timestamp", 2, list("2024-01-31|2024-02-29 12:00|2024-03-10 02:30|2024-11-03 01:30|2023-12-31 23:59:59.999999"),
		list("infinity|-infinity|0001-01-01|1969-12-31 23:59:59.5|9999-12-31 23:00|0044-03-15 10:00 BC"), ""},
	{"timestamptz", "timestamptz", 2, list("2024-01-31 00:00+00|2024-03-10 07:00+00|2024-11-03 05:30+00|2024-11-03 06:30+00|2024-07-01 12:34:56.789+02"),
		list("infinity|-infinity|1850-01-01 00:00+00|2100-06-01 00:00+00"), ""},
	{"interval", "interval", 2, list("0|1 day|24 hours|1 mon|30 days|-1 hour|1.5 seconds"), list("1 year -2 mons 3 days -04:05:06.7|-100 years|1000000 hours|1 microsecond"),
		"justify_interval(%s)"},
	{"ints", "int4[]", 2, list("{}|{1}|{1,2}|{2,1,2}|{1,NULL}"), list("{NULL}|{{1,2},{3,4}}|[0:1]={1,2}|{2147483647}"), ""},
	{"texts", "text[]", 1, list(`{}|{a}|{a,b}|{b,NULL}|{1,2}`), list(`{""}|{"a b","NULL"}|{{a,b},{c,d}}`), ""},
	{"jsonb", "jsonb", 2, list(`null|1|"a"|true|[]|{}|[1,2,"a"]|{"a":1}|{"a":{"b":2},"b":[1,null]}`), list(`{"":null,"c":[{"a":"é\n"}]}|1e20|[[1],[1,2]]|-0.5`), ""},
	{"json", "json", 0, list(`null|1|"a"|[]|[1, 2,"a"]|{"a":1}|{"b": [1,null], "a":{"b":2}}`), list(`{"a":1,"a":null}| [ 1e2 ] |"\u00e9"`), ""},
}

var kindNamed, weightedKinds = indexKinds()

func indexKinds() (named map[string]*kind, weighted []*kind) {
	named = map[string]*kind{}
	for _, k := range kinds {
		named[k.name] = k
		for range k.weight {
			weighted = append(weighted, k)
		}
	}
	return named, weighted
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func quote(value string) string { return "'" + strings.ReplaceAll(value, "'", "''") + "'" }

// value returns a quoted value or NULL.
func (k *kind) value(r *rand.Rand) string {
	switch n := r.IntN(20); {
	case n < 3:
		return "NULL"
	case n < 6:
		return quote(pick(r, k.extreme))
	}
	return quote(pick(r, k.usual))
}

// settled returns sql, written so that it does not matter which of several equal values it gives.
func (k *kind) settled(sql string) string {
	if k.canonical == "" {
		return sql
	}
	return fmt.Sprintf(k.canonical, "("+sql+")")
}

// table is a generated table. All have the primary key id, and tableColumns.
type table struct {
	name string
	rows int
}

var (
	smallTables = []table{{"t1", 13}, {"t2", 8}, {"t3", 4}}
	emptyTable  = table{"t0", 0}
	largeTable  = table{"t4", 150}

	tableColumns = makeTableColumns()
)

func makeTableColumns() []column {
	columns := []column{{sql: "a", kind: kindNamed["int"]}, {sql: "b", kind: kindNamed["int"]}, {sql: "s", kind: kindNamed["text"]}}
	for _, k := range kinds {
		columns = append(columns, column{sql: "c_" + k.name, kind: k})
	}
	return columns
}

// schema returns the statements that make and fill the tables.
func schema(r *rand.Rand) []string {
	var statements []string
	for _, t := range append([]table{emptyTable, largeTable}, smallTables...) {
		definitions := joined(tableColumns, func(c column) string { return c.sql + " " + c.kind.sql })
		statements = append(statements, fmt.Sprintf("CREATE TABLE %s (id int4 PRIMARY KEY, %s)", t.name, definitions))
		var rows []string
		for id := range t.rows {
			rows = append(rows, fmt.Sprintf("(%d, %s)", id, joined(tableColumns, func(c column) string { return c.kind.value(r) })))
		}
		if len(rows) > 0 {
			statements = append(statements, fmt.Sprintf("INSERT INTO %s VALUES %s", t.name, strings.Join(rows, ", ")))
		}
	}
	return statements
}

// joined returns the texts of the items, with commas between them.
func joined[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}
