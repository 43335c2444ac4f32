package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// statement is a generated query, and what is specified about its outcome.
type statement struct {
	sql string
	// ordered says that the order of all rows is specified.
	ordered bool
	// avoidable says that it may hold an error which one plan meets and another does not.
	avoidable bool
	// foldable says that it may hold expressions on constants.
	foldable bool
}

// generate returns the query of that number. Its rows never depend on the plan.
func generate(seed, number uint64) statement {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, number))}
	if g.chance(25) {
		return g.oneCall()
	}
	g.mayFail, g.relations = g.chance(35), 1+g.IntN(5)
	ks := g.kinds(1 + g.IntN(3))
	s := statement{sql: g.query(nil, ks), ordered: g.chance(30), foldable: true}
	if s.ordered {
		s.sql = g.settle(s.sql, ks) + g.orderByAll(len(ks))
	}
	s.avoidable = g.canFail
	return s
}

// oneCall returns one operation on columns, sometimes of the wrong types. No plan can avoid its error.
func (g *generator) oneCall() statement {
	g.mayFail = true
	k := pick(g.Rand, kinds)
	if g.chance(60) {
		k = kindNamed[g.oneOf("bool", "int", "numeric", "float", "text", "text")]
	}
	f, _ := g.form("", k, nil)
	mistyped := g.chance(15)
	call := g.expand(f, k, func(arg *kind) string {
		if mistyped && g.chance(50) {
			arg = pick(g.Rand, kinds)
		}
		sql, _ := g.column(tableColumns, arg)
		return sql
	}, nil)
	return statement{sql: fmt.Sprintf("SELECT %s FROM %s WHERE id = %d", call, largeTable.name, g.IntN(largeTable.rows))}
}

// query returns a query with columns of these types, to which ORDER BY can be added.
func (g *generator) query(outer []column, ks []*kind) string {
	switch n := g.IntN(100); {
	case n < 10 && g.relations > 1:
		operator := g.oneOf("UNION", "UNION ALL", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL")
		sides := []string{g.query(outer, ks), g.query(outer, g.narrower(ks))}
		first := g.IntN(2)
		sql := fmt.Sprintf("(%s) %s (%s)", sides[first], operator, sides[1-first])
		if operator == "UNION ALL" {
			return sql
		}
		return g.settle(sql, ks)
	case n < 17 && g.relations > 1:
		return g.with(outer, ks)
	case n < 27:
		return g.limited(g.query(outer, ks), ks)
	case n < 45:
		return g.selectOf(outer, ks, manyGroups)
	case n < 52:
		return g.selectOf(outer, ks, oneGroup)
	}
	return g.selectOf(outer, ks, ungrouped)
}

// narrower returns types that a set operation casts to ks.
func (g *generator) narrower(ks []*kind) []*kind {
	from := map[string]string{"int": "small", "big": "int", "numeric": "big", "float": "int", "timestamp": "date"}
	ks = slices.Clone(ks)
	for i, k := range ks {
		if name, ok := from[k.name]; ok && g.chance(25) {
			ks[i] = kindNamed[name]
		}
	}
	return ks
}

// settle makes it not matter which of several equal rows a query gives.
func (g *generator) settle(sql string, ks []*kind) string {
	if !slices.ContainsFunc(ks, func(k *kind) bool { return k.canonical != "" }) {
		return sql
	}
	return g.selectSettled(sql, ks)
}

func (g *generator) selectSettled(sql string, ks []*kind) string {
	r := g.aliased("("+sql+")", ks)
	return "SELECT " + joined(r.columns, func(c column) string { return c.kind.settled(c.sql) }) + " FROM " + r.sql
}

func (g *generator) orderByAll(n int) string {
	return " ORDER BY " + joined(g.Perm(n), func(i int) string { return fmt.Sprint(i+1, " ", g.word("direction")) })
}

func (g *generator) limited(sql string, ks []*kind) string {
	offset := g.maybe(30, func() string { return " OFFSET " + g.word("few") })
	if g.chance(25) {
		// PostgreSQL 15 misplans min and max right under WITH TIES.
		sql = g.selectSettled(sql, ks)
		return g.selectSettled(fmt.Sprintf("%s ORDER BY 1 %s FETCH FIRST %s ROWS WITH TIES", sql, g.word("direction"), g.word("few")), ks)
	}
	return g.selectSettled(sql+g.orderByAll(len(ks))+" LIMIT "+g.oneOf(g.word("few"), "1", "10", "ALL")+offset, ks)
}

func (g *generator) with(outer []column, ks []*kind) string {
	name, own := g.newName("w"), append([]*kind{kindNamed["int"]}, g.kinds(g.IntN(3))...)
	columns, names := outputs(name, own)
	var definition string
	if g.chance(40) {
		definition = "RECURSIVE " + name + names + " AS (" + g.recursion(name, columns, outer) + ")"
	} else {
		definition = name + names + " AS " + g.oneOf("", "MATERIALIZED", "NOT MATERIALIZED") + " (" + g.query(outer, own) + ")"
	}
	before := g.ctes
	g.ctes = append(slices.Clip(before), relation{sql: name, columns: columns})
	defer func() { g.ctes = before }()
	g.relations++
	return g.selectSettled("WITH "+definition+" SELECT * FROM ("+g.query(outer, ks)+") AS "+g.newName("q"), ks)
}

// recursion returns the body of a recursive query, whose first column counts a few rounds.
func (g *generator) recursion(name string, columns, outer []column) string {
	values := func(s scope) (sql string) {
		for _, c := range columns[1:] {
			// Both terms must have the same modifier.
			sql += ", " + c.kind.settled(g.expr(s, c.kind, 1)) + "::" + c.kind.sql
		}
		return sql
	}
	g.relations -= 2
	g.usedLarge = true
	seed, step := g.table(), relation{sql: name, columns: columns}
	if g.chance(50) {
		other := g.table()
		step.sql += fmt.Sprintf(" %s %s ON %s = %s %% 4", g.oneOf("JOIN", "LEFT JOIN"), other.sql, columns[0].sql, other.key[0])
		step.columns = slices.Concat(columns, other.columns)
	}
	return fmt.Sprintf("SELECT %s %% 3%s FROM %s %s SELECT %s + 1%s FROM %s WHERE %[5]s < 3",
		seed.key[0], values(scope{columns: seed.columns, outer: outer}), seed.sql, g.oneOf("UNION", "UNION ALL"),
		columns[0].sql, values(scope{columns: step.columns, outer: outer, flat: true}), step.sql)
}

type grouping uint8

const (
	ungrouped grouping = iota
	oneGroup
	manyGroups
)

func (g *generator) selectOf(outer []column, ks []*kind, groups grouping) string {
	from := g.from(outer)
	if g.relations > 0 && g.chance(15) {
		next := g.item(outer, from.columns)
		from = relation{sql: from.sql + ", " + next.sql, columns: slices.Concat(from.columns, next.columns)}
	}
	s := scope{columns: from.columns, outer: outer, key: from.key}
	var conditions []string
	if len(outer) > 0 && g.chance(60) {
		conditions = append(conditions, g.equality(outer, from.columns))
	}
	if len(from.columns) > len(tableColumns)+1 && g.chance(25) {
		conditions = append(conditions, g.equality(from.columns, from.columns))
	}
	for g.chance(45 - 15*len(conditions)) {
		conditions = append(conditions, g.condition(s))
	}
	tail := " FROM " + from.sql
	if len(conditions) > 0 {
		tail += " WHERE " + strings.Join(conditions, " AND ")
	}
	if groups != ungrouped {
		var clause string
		s, clause = g.groupBy(s, groups)
		tail += clause + g.maybe(25, func() string { return " HAVING " + g.condition(s) })
	}
	s.windows = g.chance(25)
	if groups == ungrouped && s.key != nil && g.chance(12) {
		order := g.expr(s, g.kind(), g.IntN(2)) + " " + g.word("direction") + ", " + strings.Join(s.key, ", ")
		items := joined(ks, func(k *kind) string { return g.expr(s, k, g.IntN(2)) })
		return "SELECT * FROM " + g.aliased("(SELECT "+items+tail+" ORDER BY "+order+" LIMIT "+g.word("few")+")", ks).sql
	}
	withSets := groups != oneGroup && g.chance(6)
	items := joined(ks, func(k *kind) string {
		if withSets {
			if call, ok := g.setCall(s, k); ok {
				return call
			}
		}
		return g.expr(s, k, g.IntN(3))
	})
	switch n := g.IntN(100); {
	case n < 10:
		return g.settle("SELECT DISTINCT "+items+tail, ks)
	case n < 15:
		return g.distinctOn(items+tail, ks)
	}
	return "SELECT " + items + tail
}

func (g *generator) distinctOn(body string, ks []*kind) string {
	order := " ORDER BY 1 " + g.word("direction")
	for i := 2; i <= len(ks); i++ {
		order += fmt.Sprint(", ", i, " ", g.word("direction"))
	}
	return g.selectSettled("SELECT DISTINCT ON (1) "+body+order, ks)
}

// groupBy returns the scope above a grouping, and its clause.
func (g *generator) groupBy(rows scope, groups grouping) (scope, string) {
	s := scope{outer: rows.outer, grouped: &rows}
	if groups == oneGroup {
		return s, " GROUP BY ()"
	}
	withSets := g.chance(35)
	var keys []string
	for len(keys) == 0 || len(keys) < 3 && g.chance(50) {
		c := pick(g.Rand, rows.columns)
		if sql, ok := g.column(rows.columns, kindNamed["int"]); ok && (c.kind.weight == 0 || g.chance(30)) {
			c = rows.columns[slices.IndexFunc(rows.columns, func(c column) bool { return c.sql == sql })]
		}
		if !withSets && g.chance(20) {
			c = column{sql: "coalesce(" + c.sql + ", " + g.expr(scope{columns: rows.columns, flat: true}, c.kind, 1) + ")", kind: c.kind, computed: true}
		}
		keys = append(keys, c.sql)
		c.sql = "(" + c.kind.settled(c.sql) + ")"
		s.columns = append(s.columns, c)
	}
	all := strings.Join(keys, ", ")
	if !withSets {
		s.key = keys
		return s, " GROUP BY " + all
	}
	s.columns = append(s.columns, column{sql: "grouping(" + all + ")", kind: kindNamed["int"], computed: true})
	return s, " GROUP BY " + g.oneOf("", "", "DISTINCT ") + g.oneOf("ROLLUP ("+all+")", "CUBE ("+all+")", keys[0]+", ROLLUP ("+all+")",
		"GROUPING SETS ("+all+")", "GROUPING SETS (("+all+"), (), "+keys[0]+", ())")
}
