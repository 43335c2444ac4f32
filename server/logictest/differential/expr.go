package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// generator writes one query.
type generator struct {
	*rand.Rand
	// mayFail allows forms that can fail, and canFail records that one was used.
	mayFail, canFail bool
	// relations is how many more items FROM clauses may name, which bounds the size of results.
	relations int
	usedLarge bool
	ctes      []relation
	names     int
}

// column is a value that an expression can read.
type column struct {
	sql  string
	kind *kind
	// computed marks an expression of GROUP BY, which a subquery cannot read.
	computed bool
}

// scope is what an expression can use.
type scope struct {
	columns, outer []column
	// key, if not nil, lists expressions on which no two rows are equal.
	key []string
	// grouped, if not nil, is the scope of the arguments of aggregates.
	grouped *scope
	windows bool
	// flat forbids subqueries.
	flat bool
}

// visible returns the columns that a subquery can read.
func (s scope) visible() []column {
	return slices.DeleteFunc(slices.Concat(s.columns, s.outer), func(c column) bool { return c.computed })
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) word(list string) string { return pick(g.Rand, words[list]) }

func (g *generator) oneOf(texts ...string) string { return pick(g.Rand, texts) }

func (g *generator) maybe(percent int, text func() string) string {
	if g.chance(percent) {
		return text()
	}
	return ""
}

func (g *generator) newName(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

// kind returns a type that can be sorted.
func (g *generator) kind() *kind { return pick(g.Rand, weightedKinds) }

// kindIn returns a type that can be sorted, most often that of a column.
func (g *generator) kindIn(s scope) *kind {
	if len(s.columns) > 0 && len(s.columns) < len(tableColumns) && g.chance(70) {
		if k := pick(g.Rand, s.columns).kind; k.weight > 0 {
			return k
		}
	}
	return g.kind()
}

func (g *generator) kinds(n int) []*kind {
	ks := make([]*kind, n)
	for i := range ks {
		ks[i] = g.kind()
	}
	return ks
}

func (g *generator) literal(k *kind) string {
	if k.name == "int" && g.chance(70) {
		return "(" + g.word("signed") + ")"
	}
	return "(" + k.value(g.Rand) + "::" + k.sql + ")"
}

func (g *generator) column(columns []column, k *kind) (string, bool) {
	matching := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.kind != k })
	if len(matching) == 0 {
		return "", false
	}
	return pick(g.Rand, matching).sql, true
}

func (g *generator) leaf(s scope, k *kind) string {
	if sql, ok := g.column(s.outer, k); ok && g.chance(25) {
		return sql
	}
	if sql, ok := g.column(s.columns, k); ok && g.chance(85) {
		return sql
	}
	// A constant would leave little to run.
	if n, ok := g.column(s.columns, kindNamed["int"]); ok && g.chance(50) {
		return fmt.Sprintf("(CASE %s %% 3 WHEN 0 THEN %s WHEN 1 THEN %s ELSE %s END)", n, g.literal(k), g.literal(k), g.literal(k))
	}
	return g.literal(k)
}

// expr returns an expression that needs no parentheses around it.
func (g *generator) expr(s scope, k *kind, depth int) string {
	if s.windows && g.chance(50) {
		if sql, ok := g.windowCall(s, k); ok {
			return sql
		}
	}
	if s.grouped != nil && g.chance(50) {
		if sql, ok := g.aggregate(*s.grouped, k); ok {
			return sql
		}
	}
	switch {
	case depth <= 0 || k.name != "bool" && g.chance(35):
		return g.leaf(s, k)
	case !s.flat && g.relations > 0 && k.name == "bool" && g.chance(25):
		return g.subqueryTest(s)
	case !s.flat && g.relations > 0 && k.weight > 0 && g.chance(12):
		return g.scalarSubquery(s, k)
	}
	if f, ok := g.form("", k, nil); ok {
		return g.expand(f, k, func(arg *kind) string { return g.expr(s, arg, depth-1) }, nil)
	}
	return g.leaf(s, k)
}

func (g *generator) condition(s scope) string { return g.expr(s, kindNamed["bool"], 1+g.IntN(2)) }

// form chooses among the forms of a section that give k, and that fits allows unless it is nil.
func (g *generator) form(section string, k *kind, fits func(form) bool) (form, bool) {
	choices := forms[section+k.name]
	if k.weight > 0 && forms[section+"T"] != nil && (len(choices) == 0 || g.chance(20)) {
		choices = forms[section+"T"]
	}
	choices = slices.DeleteFunc(slices.Clone(choices), func(f form) bool { return f.canFail && !g.mayFail || fits != nil && !fits(f) })
	if len(choices) == 0 {
		return form{}, false
	}
	f := pick(g.Rand, choices)
	if slices.Contains(forms[section+"T"], f) {
		f.text = strings.ReplaceAll(f.text, "$T", "$"+k.name)
	}
	g.canFail = g.canFail || f.canFail
	return f, true
}

// expand fills in a form that gives result. operand writes its expressions, and clause what else the grammar leaves open.
func (g *generator) expand(f form, result *kind, operand func(*kind) string, clause func(name string) string) string {
	generic, first := g.kind(), ""
	sql := placeholder.ReplaceAllStringFunc(f.text, func(name string) string {
		name = name[1:]
		k := kindNamed[name]
		switch {
		case name == "1":
			return first
		case name == "T":
			k = generic
		case name == "N":
			k = kindNamed[g.oneOf("small", "int", "big", "numeric", "real", "float")]
		case words[name] != nil:
			return g.word(name)
		case k == nil && forms[name] != nil:
			return g.expand(pick(g.Rand, forms[name]), result, operand, clause)
		case k == nil:
			return clause(name)
		}
		sql := operand(k)
		if first == "" {
			first = sql
		}
		return sql
	})
	if f.picks {
		sql = result.settled(sql)
	}
	return "(" + sql + ")"
}

func (g *generator) filter(s scope) string {
	s.grouped = nil
	return g.maybe(20, func() string { return "FILTER (WHERE " + g.expr(s, kindNamed["bool"], 1) + ")" })
}

// aggregate returns a call over the rows of s. It reads no outer column, or it might belong to the outer query.
func (g *generator) aggregate(s scope, k *kind) (string, bool) {
	f, ok := g.form("aggregate ", k, nil)
	if !ok {
		return "", false
	}
	s.outer = nil
	return g.expand(f, k, func(arg *kind) string { return g.expr(s, arg, g.IntN(2)) }, func(string) string { return g.filter(s) }), true
}

func (g *generator) scalarSubquery(s scope, k *kind) string {
	switch outer := s.visible(); {
	case k.name == "ints" && g.chance(60):
		return "(ARRAY(" + g.query(outer, []*kind{kindNamed["int"]}) + " ORDER BY 1))"
	case g.chance(60):
		return "(" + g.selectOf(outer, []*kind{k}, oneGroup) + ")"
	case g.mayFail && g.chance(40):
		g.canFail = true
		return "(" + g.query(outer, []*kind{k}) + ")"
	default:
		return "(" + k.settled("("+g.query(outer, []*kind{k})+" ORDER BY 1 "+g.word("direction")+" LIMIT 1)") + ")"
	}
}

func (g *generator) subqueryTest(s scope) string {
	if g.chance(40) {
		return fmt.Sprintf("(%s EXISTS (%s))", g.word("not"), g.query(s.visible(), g.kinds(1)))
	}
	ks := []*kind{g.kindIn(s)}
	if g.chance(20) {
		ks = append(ks, g.kind())
	}
	left := joined(ks, func(k *kind) string { return g.expr(s, k, g.IntN(2)) })
	test := g.oneOf("IN", "NOT IN", g.word("compare")+" ANY", g.word("compare")+" ALL")
	return fmt.Sprintf("((%s) %s (%s))", left, test, g.query(s.visible(), ks))
}

// setCall returns a call of a set-returning function.
func (g *generator) setCall(s scope, k *kind) (string, bool) {
	f, ok := g.form("set ", k, nil)
	if !ok {
		return "", false
	}
	s.windows = false
	sql := g.expand(f, k, func(arg *kind) string { return g.leaf(s, arg) }, nil)
	return sql[1 : len(sql)-1], true
}
