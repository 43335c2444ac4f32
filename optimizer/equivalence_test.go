package optimizer_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/optimizer/rules"
	"github.com/winnowdb/winnow/sql/pgerror"
)

var queries = flag.Int("queries", 400, "how many queries TestRulesKeepAnswers generates")

// TestRulesKeepAnswers runs generated queries as they were bound, and again under several
// configurations. Wherever the first gives rows and no error, the others must give the same.
func TestRulesKeepAnswers(t *testing.T) {
	compared, failures := 0, 0
	for seed := range *queries {
		g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 1))}
		sql := g.query(nil, 1+seed%3)
		q, err := bind(sql)
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, sql)
		}
		want, err := answer(q)
		if err != nil {
			if pgerror.From(err).Code == pgerror.InternalError {
				t.Fatalf("seed %d: %v\n%s", seed, err, sql)
			}
			continue
		}
		compared++
		slices.Sort(want)
		some := slices.DeleteFunc(optionalRules(), func(string) bool { return g.IntN(4) > 0 })
		var steered []string
		for _, name := range rules.InCategory(rules.OffByDefault).Names() {
			if g.IntN(2) == 0 {
				steered = append(steered, name)
			}
		}
		for _, disabled := range [][]string{nil, some, steered, slices.Concat(some, steered), optionalRules(), {"hash_join"}, {"hash_join", "merge_join"}} {
			fault := differs(q, disabled, want)
			if (strings.Contains(fault, "division by zero") || strings.Contains(fault, "more than one row")) && hasEmptyNode(q) {
				continue
			}
			if fault != "" {
				t.Errorf("seed %d, without %v: %s\n%s", seed, disabled, sql, fault)
				failures++
				break
			}
		}
		if failures == 3 {
			return
		}
	}
	if compared < *queries/2 {
		t.Errorf("only %d of %d queries ran without an error", compared, *queries)
	}
}

// hasEmptyNode reports whether some node of q gives no rows. Then another, which reads
// no outer column, may be spared its run, and its error, by the order of evaluation alone.
func hasEmptyNode(q *plan.Query) bool {
	_, profile, _ := execute(q)
	empty := false
	plan.Walk(q.Root, func(n plan.Node) { empty = empty || profile[n] == nil || profile[n].Rows == 0 })
	return empty
}

func differs(q *plan.Query, disabled, want []string) string {
	r, err := optimize(q, disabled...)
	if err != nil {
		return fmt.Sprint(err, "\n", pgerror.From(err).Stack)
	}
	got, err := answer(r.Query)
	if slices.Sort(got); err != nil || !slices.Equal(got, want) {
		return fmt.Sprintf("got %q, %v\nwant %q\n%s", got, err, want, plan.Format(r.Query.Root, r.Query.Meta))
	}
	return ""
}

// generator writes queries whose relations all have the integer columns a, b and c.
// A scope lists the aliases that can be read, the innermost last.
type generator struct {
	*rand.Rand
	aliases int
	ctes    []string
}

func (g *generator) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) alias() string {
	g.aliases++
	return fmt.Sprint("r", g.aliases)
}

func (g *generator) column(scope []string) string {
	if len(scope) == 0 {
		return "2"
	}
	return scope[max(g.IntN(len(scope)), g.IntN(len(scope)))] + "." + g.oneOf("a", "a", "b", "c")
}

func (g *generator) value(scope []string, depth int) string {
	switch n := g.IntN(24); {
	case n < 2:
		return g.oneOf("0", "1", "2", "NULL::int")
	case n == 2:
		return "(" + g.column(scope) + " + 1)"
	case n == 3:
		return "(6 / " + g.column(scope) + ")"
	case n == 4:
		return "coalesce(" + g.column(scope) + ", " + g.value(scope, depth) + ")"
	case n == 5 && depth > 0:
		return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", g.condition(scope, depth-1), g.value(scope, depth), g.value(scope, depth-1))
	case n < 9 && depth > 0:
		return g.scalar(scope, depth-1)
	}
	return g.column(scope)
}

func (g *generator) aggregate(scope []string) string {
	arg := scope[len(scope)-1] + "." + g.oneOf("a", "b", "c")
	if g.IntN(6) == 0 {
		arg += g.oneOf(" + ", " / ") + g.column(scope)
	}
	return g.oneOf("count(*)", "count("+arg+")", "sum("+arg+")", "max("+arg+")", "avg("+arg+")", "count(DISTINCT "+arg+")") + "::int"
}

func (g *generator) scalar(scope []string, depth int) string {
	body, inner := g.fromWhere(scope, depth)
	switch g.IntN(6) {
	case 0:
		return "(SELECT " + g.value(inner, 0) + body + ")"
	case 1:
		return "(SELECT " + g.value(inner, 0) + body + " ORDER BY 1 LIMIT 1)"
	case 2:
		return "(SELECT " + g.aggregate(inner) + " + 1" + body + " HAVING " + g.aggregate(inner) + " < 2)"
	}
	return "(SELECT " + g.aggregate(inner) + body + ")"
}

func (g *generator) condition(scope []string, depth int) string {
	switch n := g.IntN(20); {
	case n < 2:
		return fmt.Sprintf("(%s %s %s)", g.condition(scope, depth), g.oneOf("OR", "OR", "AND"), g.condition(scope, depth-1))
	case n == 2:
		return g.column(scope) + g.oneOf(" IS NULL", " IS NOT NULL", " IN (1, 3)", " < 1.5", " BETWEEN 1 AND 2")
	case n == 3:
		return fmt.Sprintf("(%[1]s = 1 AND %[2]s > 1 AND %[3]s OR %[1]s = 2 AND %[2]s < 3 AND %[3]s)", g.column(scope), g.column(scope), g.condition(scope, 0))
	case n < 6 && depth > 0:
		return g.oneOf("", "NOT ") + "EXISTS (" + g.query(scope, depth-1) + ")"
	case n < 8 && depth > 0:
		return fmt.Sprintf("%s %s (SELECT b FROM (%s) q)", g.value(scope, 0), g.oneOf("IN", "IN", "NOT IN", "> ANY", "<= ALL"), g.query(scope, depth-1))
	case n == 8 && depth > 0:
		return fmt.Sprintf("(%s, %s) %s (SELECT b, c FROM (%s) q)", g.column(scope), g.column(scope), g.oneOf("IN", "NOT IN"), g.query(nil, depth-1))
	case n < 14:
		return g.column(scope) + " = " + g.column(scope)
	}
	left, right := g.value(scope, depth), g.value(scope, 0)
	if strings.Contains(left+right, "/") {
		// As a hash key it would be computed on every row.
		return left + g.oneOf(" < ", " >= ") + right
	}
	return left + g.oneOf(" = ", " < ", " <> ", " >= ", " IS NOT DISTINCT FROM ") + right
}

func (g *generator) relation(scope []string, depth int, lateral string) (text, alias string) {
	alias = g.alias()
	if depth > 0 && g.IntN(4) == 0 {
		return lateral + "(" + g.query(scope, depth-1) + ") " + alias, alias
	}
	return g.oneOf(append([]string{"t", "u", "v"}, g.ctes...)...) + " " + alias, alias
}

// fromWhere returns the two clauses, and the scope within them.
func (g *generator) fromWhere(outer []string, depth int) (string, []string) {
	text, alias := g.relation(outer, depth, "")
	scope := append(slices.Clip(outer), alias)
	for range g.IntN(min(depth+2, 4)) {
		kind := g.oneOf("", "", "", "LEFT", "LEFT", "RIGHT", "FULL")
		var right string
		if kind == "" || kind == "LEFT" {
			right, alias = g.relation(scope, depth, "LATERAL ")
		} else {
			right, alias = g.relation(outer, depth, "")
		}
		on := g.column(scope) + " = " + alias + "." + g.oneOf("a", "b")
		scope = append(scope, alias)
		if g.IntN(3) == 0 {
			on += g.oneOf(" AND ", " AND ", " OR ") + g.condition(scope, depth-2)
		}
		text += " " + kind + " JOIN " + right + " ON " + on
	}
	conds := []string{"true"}
	if len(outer) > 0 && g.IntN(4) > 0 {
		conds = append(conds, alias+"."+g.oneOf("a", "b")+g.oneOf(" = ", " = ", " = ", " < ")+g.column(outer))
	}
	for range g.IntN(3) {
		conds = append(conds, g.condition(scope, depth))
	}
	return " FROM " + text + " WHERE " + strings.Join(conds, " AND "), scope
}

// twins returns two groupings of one FROM clause, whose filters may differ.
func (g *generator) twins(outer []string) string {
	body, scope := g.fromWhere(outer, 0)
	key := g.column(scope[len(outer):])
	grouping := " GROUP BY " + key
	if g.IntN(2) == 0 {
		key, grouping = "1", ""
	}
	one := func() string {
		return fmt.Sprintf("SELECT %s AS a, %s AS b, %s AS c%s AND %s%s", key, g.aggregate(scope), g.aggregate(scope), body, g.oneOf("true", g.condition(scope, 0)), grouping)
	}
	return "(" + one() + ") UNION ALL (" + one() + ")"
}

func (g *generator) query(outer []string, depth int) string {
	switch n := g.IntN(14); {
	case n == 2:
		return g.twins(outer)
	case n == 0 && depth > 0:
		return fmt.Sprintf("(%s) %s (%s)", g.query(outer, depth-1), g.oneOf("UNION ALL", "UNION ALL", "UNION", "EXCEPT", "INTERSECT ALL"), g.query(outer, depth-1))
	case n == 1 && depth > 0:
		name, def := g.alias(), g.query(outer, depth-1)
		g.ctes = append(g.ctes, name)
		defer func() { g.ctes = g.ctes[:len(g.ctes)-1] }()
		return fmt.Sprintf("WITH %s AS (%s) SELECT * FROM (%s) q", name, def, g.query(outer, depth-1))
	}
	body, scope := g.fromWhere(outer, depth)
	own := scope[len(outer):]
	switch g.IntN(12) {
	case 0, 1:
		first, second := g.column(own), g.column(own)
		return fmt.Sprintf("SELECT %s AS a, %s AS b, %s AS c%s GROUP BY "+g.oneOf("%[1]s, %[2]s", "%[1]s, %[2]s", "%[1]s, ROLLUP (%[2]s)"), first, second, g.aggregate(scope), body)
	case 2:
		return fmt.Sprintf("SELECT %s AS a, %s AS b, %s AS c%s", g.aggregate(scope), g.aggregate(scope), g.value(outer, 0), body)
	case 3:
		return fmt.Sprintf("SELECT %[1]s AS a, (rank() OVER (PARTITION BY %[1]s ORDER BY %[2]s))::int AS b, %[2]s AS c%[3]s", g.column(own), g.column(own), body)
	}
	list := fmt.Sprintf("%s AS a, %s AS b, %s AS c%s", g.column(scope), g.value(scope, depth), g.value(scope, depth-1), body)
	switch g.IntN(8) {
	case 0:
		return "SELECT DISTINCT " + list
	case 1:
		return "SELECT " + list + " ORDER BY 1, 2, 3 LIMIT 2" + g.oneOf("", " OFFSET 1")
	case 2:
		return "SELECT DISTINCT ON (1) " + list + " ORDER BY 1, 2, 3"
	}
	return "SELECT " + list
}
