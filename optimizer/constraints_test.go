package optimizer_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/optimizer/constraints"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/parser"
)

// aliasQuery says one CASE over five columns, and again through aliases above a join on all five.
func aliasQuery(aliases int) string {
	var list []string
	for _, c := range "abcde" {
		for i := range aliases {
			list = append(list, fmt.Sprintf("%c AS %[1]c%d", c, i))
		}
	}
	return fmt.Sprintf(`SELECT s.* FROM (
  SELECT %s FROM five t WHERE CASE WHEN a > b THEN a + c WHEN c > d THEN d * e ELSE b - e END > 10) s
JOIN five u ON s.a0 = u.a AND s.b0 = u.b AND s.c0 = u.c AND s.d0 = u.d AND s.e0 = u.e
WHERE CASE WHEN s.a%[2]d > s.b0 THEN s.a%[2]d + s.c%[2]d WHEN s.c%[2]d > s.d0 THEN s.d0 * s.e%[2]d ELSE s.b0 - s.e%[2]d END > 10`,
		strings.Join(list, ", "), aliases-1)
}

// allBut returns the optional rules other than those named.
func allBut(names ...string) []string {
	return slices.DeleteFunc(optionalRules(), func(name string) bool { return slices.Contains(names, name) })
}

func TestTheCaseIsTestedOnceForEachTable(t *testing.T) {
	for _, c := range []struct {
		disabled []string
		want     []string
	}{
		{nil, []string{"scan t", "scan u"}},
		{allBut("infer_filters", "prune_filters"), []string{"filter", "scan u"}},
		{allBut("prune_filters"), []string{"filter"}},
		{allBut("infer_filters"), []string{"filter", "filter", "join", "scan u"}},
	} {
		for _, aliases := range []int{2, 300} {
			r := planOf(t, aliasQuery(aliases), c.disabled...)
			var places []string
			plan.Walk(r.Query.Root, func(n plan.Node) {
				place := strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", n), "*plan."))
				if scan, ok := n.(*plan.Scan); ok {
					place += " " + scan.Alias
				}
				plan.VisitExprs(n, func(e *expr.Expr) {
					if e.Any(func(e *expr.Expr) bool { return e.Op == expr.OpCase }) {
						places = append(places, place)
					}
				})
			})
			if slices.Sort(places); !slices.Equal(places, c.want) {
				t.Errorf("%d aliases, without %v: tested at %v, want %v", aliases, c.disabled, places, c.want)
			}
		}
	}
}

func TestAliasesAddNoConstraints(t *testing.T) {
	for _, aliases := range []int{1, 2, 30, 300} {
		q := must(bind(aliasQuery(aliases)))
		known := constraints.NewDeriver(testEnv{}, q.Meta).Walk(q.Root, func(plan.Node, *constraints.Set) {})
		if known.Len() != 6 {
			t.Errorf("%d aliases: %d constraints, want the CASE and five equalities", aliases, known.Len())
		}
	}
}

// stackedQuery renames and filters at each level. With doubling, each level also uses two columns twice.
func stackedQuery(levels int, doubling bool) string {
	sql, list := "SELECT a, b, c, d > e AS p FROM five", "b AS a, a AS b, c + 1 AS c, p"
	if doubling {
		list = "a, b, c * c AS c, (p OR a > 1) AND (p OR b > 1) AS p"
	}
	for i := range levels {
		sql = fmt.Sprintf("SELECT %s FROM (%s) s WHERE a > %d AND c > 0 AND p", list, sql, -i)
	}
	return "SELECT * FROM (" + sql + ") s JOIN five u ON s.a = u.a AND s.c = u.c"
}

func caseQuery(arms int) string {
	var text strings.Builder
	for i := range arms {
		fmt.Fprintf(&text, " WHEN a%%[1]d > %d THEN b%%[1]d + %[1]d", arms-i)
	}
	cond := "CASE" + text.String() + " END > 10"
	return "SELECT s.* FROM (SELECT a0, b0, a0 AS a1, b0 AS b1 FROM five t(a0, b0) WHERE " + fmt.Sprintf(cond, 0) +
		") s JOIN five u ON s.a0 = u.a AND s.b0 = u.b WHERE " + fmt.Sprintf(cond, 1)
}

func TestDoublingProjectionsDoNotDoubleThePlan(t *testing.T) {
	const levels = 60
	for _, disabled := range [][]string{nil, allBut("infer_filters", "prune_filters")} {
		r := planOf(t, stackedQuery(levels, true), disabled...)
		r.Constraints()
		if size := len(plan.Format(r.Query.Root, r.Query.Meta)); size > 5000*levels {
			t.Errorf("without %v: the plan takes %d bytes", disabled, size)
		}
	}
}

func BenchmarkConstraints(b *testing.B) {
	for _, c := range []struct{ name, sql string }{
		{"point", "SELECT b FROM five WHERE a = 1"},
		{"aliases=30", aliasQuery(30)}, {"aliases=300", aliasQuery(300)},
		{"levels=5", stackedQuery(5, false)}, {"levels=50", stackedQuery(50, false)}, {"levels=200", stackedQuery(200, false)},
		{"arms=100", caseQuery(100)}, {"arms=1000", caseQuery(1000)},
	} {
		b.Run(c.name, func(b *testing.B) {
			stmt := must(parser.ParseFull(c.sql))[0].Node
			for b.Loop() {
				must(optimize(must(tables().bind(stmt))))
			}
		})
	}
}

// TestConstraintsKeepAnswers compares each of the two rules on and off, on queries that repeat a few
// conditions through aliases. Where a query gives rows with both off, it must give the same with either on.
func TestConstraintsKeepAnswers(t *testing.T) {
	both, fired, failures := []string{"infer_filters", "prune_filters"}, map[string]int{}, 0
	for seed := 0; seed < *queries && failures < 3; seed++ {
		g := echoGenerator{generator: generator{Rand: rand.New(rand.NewPCG(uint64(seed), 2))}}
		sql := g.query(3)
		q, err := bind(sql)
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, sql)
		}
		if _, err := answer(q); err != nil {
			continue
		}
		for _, others := range [][]string{nil, allBut(both...)} {
			want, err := answer(must(optimize(q, slices.Concat(others, both)...)).Query)
			if err != nil {
				continue
			}
			slices.Sort(want)
			for _, off := range [][]string{nil, both[:1], both[1:]} {
				if fault := differs(q, slices.Concat(others, off), want); fault != "" {
					t.Errorf("seed %d, without %v and %v: %s\n%s", seed, others, off, sql, fault)
					failures++
					break
				}
			}
			if len(want) > 0 && others == nil {
				for _, name := range must(optimize(q)).Signature.Names() {
					fired[name]++
				}
			}
		}
	}
	for _, name := range both {
		if fired[name] < *queries/10 {
			t.Errorf("%s changed only %d of %d queries that have rows", name, fired[name], *queries)
		}
	}
}

// echoGenerator writes queries whose relations have the integers a, b and c and the numeric n.
type echoGenerator struct {
	generator
	// said holds the conditions so far, with X and Y in place of two columns.
	said []string
}

func (g *echoGenerator) template() string {
	k := func() string { return fmt.Sprint(g.IntN(4)) }
	op := g.oneOf(" = ", " < ", " <= ", " > ", " >= ", " <> ", " <> ")
	switch g.IntN(16) {
	case 0, 1:
		return "(" + g.template() + g.oneOf(" OR ", " OR ", " AND ") + g.template() + ")"
	case 2:
		return "(" + g.template() + ")" + g.oneOf(" IS NOT TRUE", " IS NOT FALSE", " IS TRUE", " IS NOT NULL", " = false")
	case 3:
		return "NOT (" + g.template() + ")"
	case 4:
		return "X" + g.oneOf(" IN (", " NOT IN (") + k() + ", " + g.oneOf(k(), k(), "Y", "NULL") + ")"
	case 5:
		return "X" + g.oneOf(" IS NULL", " IS NOT NULL", " IS NOT NULL", " IS DISTINCT FROM Y", " IS NOT DISTINCT FROM Y", " + Y BETWEEN 1 AND 4")
	case 6, 7:
		return "X" + op + "Y"
	case 8:
		return g.oneOf("X + Y", "Y + X", "6 / X", "coalesce(X, Y)", "CASE WHEN X > Y THEN X ELSE 1 END") + op + k()
	case 9:
		return g.oneOf("N"+op+"1.0", "N"+op+"2.5", "N::text"+op+"'1.0'", "N"+op+"X")
	case 10:
		return k() + op + "Y"
	}
	return "X" + op + k()
}

func (g *echoGenerator) condition(scope []string) string {
	if len(g.said) == 0 || g.IntN(2) == 0 {
		g.said = append(g.said, g.template())
	}
	cond, alias := g.said[max(g.IntN(len(g.said)), g.IntN(len(g.said)))], g.oneOf(scope...)
	x, y := alias+".a", alias+".b"
	if g.IntN(4) == 0 {
		x, y = g.column(scope), g.column(scope)
	}
	return strings.NewReplacer("X", x, "Y", y, "N::", alias+".n::", "N <", alias+".n <", "N >", alias+".n >", "N =", alias+".n =").Replace(cond)
}

func (g *echoGenerator) relation(depth int) (text, alias string) {
	if alias = g.alias(); depth > 0 && g.IntN(3) > 0 {
		return "(" + g.query(depth-1) + ") " + alias, alias
	}
	return g.oneOf(append([]string{"t", "t", "u", "v", "(VALUES (1, 1, 2, 1.0), (2, 3, NULL, 1.00))"}, g.ctes...)...) + " " + alias + "(a, b, c, n)", alias
}

func (g *echoGenerator) link(left, right string) string {
	links := []string{"L.a = R.a", "L.a = R.a", "L.a = R.a AND L.b = R.b", "L.n = R.n", "L.b = R.a", "L.a = R.a + 1", "L.a IS NOT DISTINCT FROM R.a"}
	return strings.NewReplacer("L.", left+".", "R.", right+".").Replace(g.oneOf(links...))
}

func (g *echoGenerator) fromWhere(depth int) (string, []string) {
	text, alias := g.relation(depth)
	scope := []string{alias}
	for range g.IntN(3) * g.IntN(2) {
		right, alias := g.relation(depth - 1)
		text += " " + g.oneOf("", "", "LEFT", "LEFT", "RIGHT", "FULL") + " JOIN " + right + " ON " + g.link(g.oneOf(scope...), alias)
		if scope = append(scope, alias); g.IntN(4) == 0 {
			text += " AND " + g.condition(scope)
		}
	}
	text += " WHERE true"
	for range g.IntN(5) / 2 {
		text += " AND " + g.condition(scope)
	}
	if g.IntN(8) == 0 {
		right, alias := g.relation(depth - 1)
		text += fmt.Sprintf(" AND %s (SELECT b FROM %s WHERE %s AND %s)",
			g.oneOf("EXISTS", "NOT EXISTS", "1 NOT IN"), right, g.link(scope[0], alias), g.condition([]string{alias, scope[0]}))
	}
	return " FROM " + text, scope
}

// query keeps n out of groups and limits, where which of 1.0 and 1.00 is shown is left open.
func (g *echoGenerator) query(depth int) string {
	switch n := g.IntN(12); {
	case n < 2 && depth > 0:
		op := g.oneOf("UNION ALL", "UNION ALL", "UNION", "EXCEPT", "INTERSECT", "EXCEPT ALL")
		list := "a, b, c, " + map[bool]string{true: "n", false: "1.0 AS n"}[op == "UNION ALL"]
		return fmt.Sprintf("SELECT %s FROM (%s) q %s SELECT %[1]s FROM (%[4]s) q", list, g.query(depth-1), op, g.query(depth-1))
	case n == 2 && depth > 0:
		name, def := g.alias(), g.query(depth-1)
		g.ctes = append(g.ctes, name, name, name)
		defer func() { g.ctes = g.ctes[:len(g.ctes)-3] }()
		return fmt.Sprintf("WITH %s AS MATERIALIZED (%s) SELECT * FROM (%s) q", name, def, g.query(depth))
	}
	body, scope := g.fromWhere(depth)
	r := g.oneOf(scope...)
	switch g.IntN(12) {
	case 0, 1:
		return fmt.Sprintf("SELECT %[1]s.a, %[1]s.b, count(*)::int AS c, 1.0 AS n%[2]s GROUP BY "+
			g.oneOf("%[1]s.a, %[1]s.b", "%[1]s.a, ROLLUP (%[1]s.b)", "CUBE (%[1]s.a, %[1]s.b)"), r, body)
	case 2:
		return fmt.Sprintf("SELECT max(%[1]s.a) AS a, count(*)::int AS b, 1 AS c, 1.00 AS n%[2]s", r, body)
	case 3:
		return fmt.Sprintf("SELECT %[1]s.a, (rank() OVER (PARTITION BY %[1]s.a ORDER BY %[1]s.b))::int AS b, %[1]s.c, %[1]s.n%[2]s", r, body)
	case 4:
		return fmt.Sprintf("SELECT %[1]s.a, %[1]s.b, %[1]s.a AS c, 2.5 AS n%[2]s ORDER BY 1, 2 LIMIT 4", r, body)
	}
	value := func(usual string) string {
		return g.oneOf(usual, usual, usual, r+".a", g.column(scope), "2", r+".a + "+r+".b", "coalesce("+usual+", 1)")
	}
	return fmt.Sprintf("SELECT %s AS a, %s AS b, %s AS c, %s.n%s", value(r+".a"), value(r+".b"), value(r+".c"), g.oneOf(scope...), body)
}
