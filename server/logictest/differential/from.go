package main

import (
	"fmt"
	"slices"
	"strings"
)

// relation is an item of FROM.
type relation struct {
	sql     string
	columns []column
	// key is as in scope.
	key []string
}

// outputs returns the columns c1, c2 and so on of the relation with that alias, and their list.
func outputs(alias string, ks []*kind) (columns []column, names string) {
	for i, k := range ks {
		columns = append(columns, column{sql: fmt.Sprintf("%s.c%d", alias, i+1), kind: k})
	}
	return columns, "(" + joined(columns, func(c column) string { return c.sql[len(alias)+1:] }) + ")"
}

func (g *generator) aliased(sql string, ks []*kind) relation {
	alias := g.newName("q")
	columns, names := outputs(alias, ks)
	return relation{sql: sql + " AS " + alias + names, columns: columns}
}

func (g *generator) table() relation {
	t := pick(g.Rand, smallTables)
	switch {
	case g.chance(3):
		t = emptyTable
	case !g.usedLarge && g.chance(10):
		t, g.usedLarge, g.relations = largeTable, true, g.relations-1
	}
	alias := g.newName("r")
	r := relation{sql: t.name + " " + alias, key: []string{alias + ".id"}, columns: []column{{sql: alias + ".id", kind: kindNamed["int"]}}}
	r.sql += g.maybe(2, func() string {
		return g.oneOf(" TABLESAMPLE SYSTEM (100)", " TABLESAMPLE BERNOULLI (0) REPEATABLE (1)")
	})
	for _, c := range tableColumns {
		r.columns = append(r.columns, column{sql: alias + "." + c.sql, kind: c.kind})
	}
	return r
}

// item returns a relation that may read outer, and with LATERAL also left.
func (g *generator) item(outer, left []column) relation {
	g.relations--
	ks := append([]*kind{kindNamed["int"]}, g.kinds(g.IntN(3))...)
	both := scope{columns: left, outer: outer, flat: true}
	switch n := g.IntN(100); {
	case len(g.ctes) > 0 && n < 50:
		cte := pick(g.Rand, g.ctes)
		ks = ks[:0]
		for _, c := range cte.columns {
			ks = append(ks, c.kind)
		}
		return g.aliased(cte.sql, ks)
	case n < 5 && g.relations > 0:
		return g.joinUsing()
	case n < 62:
		return g.table()
	case n < 67:
		row := func(int) string { return "(" + joined(ks, func(k *kind) string { return g.leaf(both, k) }) + ")" }
		return g.aliased("LATERAL (VALUES "+joined(make([]int, 1+g.IntN(4)), row)+")", ks)
	case n < 74:
		return g.functions(both)
	case g.relations < 0:
		return g.table()
	}
	g.relations++
	if len(left) > 0 && g.chance(50) {
		return g.aliased("LATERAL ("+g.query(both.visible(), ks)+")", ks)
	}
	return g.aliased("("+g.query(outer, ks)+")", ks)
}

// joinUsing returns a join that merges two columns.
func (g *generator) joinUsing() relation {
	g.relations--
	left, right, alias, merged := g.table(), g.table(), g.newName("u"), pick(g.Rand, tableColumns[:3])
	join := g.oneOf("JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
	r := relation{sql: fmt.Sprintf("(%s %s %s USING (%s) AS %s)", left.sql, join, right.sql, merged.sql, alias), key: slices.Concat(left.key, right.key)}
	// To PostgreSQL, that of a full join is an expression.
	merged.sql, merged.computed = alias+"."+merged.sql, join == "FULL JOIN"
	r.columns = slices.Concat(left.columns, right.columns, []column{merged, merged, merged})
	return r
}

func (g *generator) functions(s scope) relation {
	var calls []string
	var ks []*kind
	for len(calls) == 0 || g.chance(20) {
		k := g.kind()
		if call, ok := g.setCall(s, k); ok {
			calls, ks = append(calls, call), append(ks, k)
		}
	}
	sql := calls[0]
	if len(calls) > 1 {
		sql = "ROWS FROM (" + strings.Join(calls, ", ") + ")"
	}
	if g.chance(40) {
		sql, ks = sql+" WITH ORDINALITY", append(ks, kindNamed["big"])
	}
	return g.aliased(sql, ks)
}

// from returns one relation or a tree of joins.
func (g *generator) from(outer []column) relation {
	left := g.item(outer, nil)
	for g.relations > 0 && g.chance(40) {
		join := g.oneOf("JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "CROSS JOIN")
		var right relation
		switch {
		case g.relations > 1 && g.chance(20):
			right = g.from(outer)
		case join == "RIGHT JOIN" || join == "FULL JOIN":
			right = g.item(outer, nil)
		default:
			right = g.item(outer, left.columns)
		}
		left = g.join(left, join, right, outer)
	}
	return left
}

func (g *generator) join(left relation, join string, right relation, outer []column) relation {
	r := relation{columns: slices.Concat(left.columns, right.columns)}
	if left.key != nil && right.key != nil {
		r.key = slices.Concat(left.key, right.key)
	}
	var conditions []string
	for join == "FULL JOIN" && conditions == nil || len(conditions) < 2 && g.chance(75-50*len(conditions)) {
		conditions = append(conditions, g.equality(left.columns, right.columns))
	}
	if conditions == nil || g.chance(30) {
		conditions = append(conditions, g.condition(scope{columns: r.columns, outer: outer, flat: g.chance(70)}))
	}
	on := " ON " + strings.Join(conditions, " AND ")
	if join == "CROSS JOIN" {
		on = ""
	}
	r.sql = fmt.Sprintf("(%s %s %s%s)", left.sql, join, right.sql, on)
	return r
}

// equality returns a condition that ties two sets of columns together.
func (g *generator) equality(left, right []column) string {
	for range 10 {
		k, other := g.kind(), g.kind()
		if numbers := list("small|int|big|numeric|real|float"); !slices.Contains(numbers, k.name) || !slices.Contains(numbers, other.name) {
			other = k
		}
		a, okLeft := g.column(left, k)
		b, okRight := g.column(right, other)
		if okLeft && okRight {
			if g.chance(15) {
				a = g.expr(scope{columns: left, flat: true}, k, 1)
			}
			return a + g.oneOf(" = ", " = ", " = ", " = ", " = ", " = ", " = ", " IS NOT DISTINCT FROM ", " < ") + b
		}
	}
	return "true"
}
