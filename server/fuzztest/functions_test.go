package fuzztest

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
)

var calls = flag.Int("calls", 12, "how many times TestEdgeValues calls each function")

// concrete lists the types that stand in for a polymorphic one.
var concrete = []types.Type{
	types.Int4, types.Int8, types.Float8, types.Numeric, types.Text, types.Bool, types.Timestamp, types.Interval, types.JSON, types.JSONB, types.Record,
}

// form is an expression with a %s for each argument.
type form struct {
	text string
	args []types.Type
	kind function.Kind
	// steady says that the same arguments give the same result, and safe that they give no error.
	steady, safe bool
}

func formOf(f *function.Func) form {
	args := f.Args
	if f.Variadic {
		args = append(slices.Clone(args), args[len(args)-1])
	}
	slots := func(n int) string { return strings.TrimSuffix(strings.Repeat("%s, ", n), ", ") }
	name := `"` + strings.Replace(f.Name, ".", `"."`, 1) + `"`
	text := name + "(" + slots(len(args)) + ")"
	switch {
	case f.Kind == function.Operator:
		text = strings.Repeat("%s ", len(args)-1) + strings.ReplaceAll(f.Name, "%", "%%") + " %s"
	case f.OrderedSet:
		text = name + "(" + slots(f.Direct) + ") WITHIN GROUP (ORDER BY " + slots(len(args)-f.Direct) + ")"
	case f.Kind == function.Aggregate && len(args) == 0:
		text = name + "(*)"
	}
	return form{text, args, f.Kind, f.Volatility == function.Immutable, !f.CanFail && f.Kind != function.SetReturning}
}

// allForms returns the registry's functions and operators, the casts, and the constructs that take values.
func allForms() (forms []form) {
	for _, f := range function.All() {
		// These two would stall or end the session.
		if !function.StandsForSyntax(f.Name) && f.Name != "pg_sleep" && f.Name != "pg_terminate_backend" {
			forms = append(forms, formOf(f))
		}
	}
	add := func(kind function.Kind, text string, args ...types.Type) {
		forms = append(forms, form{text: text, args: args, kind: kind, steady: true})
	}
	for _, f := range function.Comparisons() {
		for _, operator := range bars("=|<>|<|>=|IS DISTINCT FROM") {
			add(function.Operator, "%s "+operator+" %s", f.Args...)
		}
	}
	for _, cast := range function.Casts() {
		add(function.Cast, "%s::"+cast.Result.SQL(), cast.Args[0])
	}
	for _, t := range types.All() {
		if t.OID != types.OIDUnknown && t.OID != types.OIDVoid {
			add(function.Cast, "%s::"+t.SQL(), types.Text)
			add(function.Cast, "%s::text", t)
		}
	}
	for from, targets := range map[types.Type]string{
		types.Numeric: "numeric(1)|numeric(1000,1000)|numeric(1,-1000)|numeric(18,18)|numeric(38,10)", types.Float8: "numeric(18,2)|numeric(1,1000)",
		types.Int8: "numeric(18,2)|numeric(3,-2)", types.Text: "char(1)|varchar(2)|char(5000)", types.Timestamp: "timestamp(0)|timestamptz(0)",
		types.Time: "time(0)", types.TimeTZ: "timetz(0)", types.Interval: "interval(0)|interval year|interval minute",
	} {
		for _, to := range bars(targets) {
			add(function.Cast, "%s::"+to, from)
		}
	}
	array, number := types.Of(2277), types.Int4
	add(function.Scalar, "(%s)[%s]", array, number)
	add(function.Scalar, "(%s)[%s:%s]", array, number, number)
	add(function.Scalar, "(%s)[%s:][:%s]", array, number, number)
	add(function.Scalar, "(%s)[%s][%s]", types.JSONB, number, types.Text)
	add(function.Scalar, "ARRAY[%s, %s]", array, array)
	add(function.Scalar, "%s = ANY (%s)", types.Of(2283), array)
	add(function.Scalar, "%s LIKE %s ESCAPE %s", types.Text, types.Text, types.Text)
	add(function.Scalar, "(SELECT g FROM generate_series(1, 3) g ORDER BY -g LIMIT %s OFFSET %s)", types.Int8, types.Int8)
	for _, frame := range []struct {
		unit          string
		order, offset types.Type
	}{
		{"ROWS", number, types.Int8}, {"GROUPS", number, types.Int8}, {"RANGE", types.Int8, types.Int8}, {"RANGE", types.Float8, types.Float8},
		{"RANGE", types.Numeric, types.Numeric}, {"RANGE", types.Date, types.Interval}, {"RANGE", types.TimestampTZ, types.Interval},
		{"RANGE", types.Time, types.Interval}, {"RANGE", types.Interval, types.Interval},
	} {
		add(function.Scalar, "(SELECT sum(n) FROM (SELECT count(*) OVER (ORDER BY k "+frame.unit+
			" BETWEEN %s PRECEDING AND %s FOLLOWING) n FROM (VALUES (%s), (%s)) v(k)) w)", frame.offset, frame.offset, frame.order, frame.order)
	}
	slices.SortStableFunc(forms, func(a, b form) int { return strings.Compare(a.text, b.text) })
	return forms
}

func (f form) with(args []string) string {
	text := strings.ReplaceAll(f.text, "%%", "%\x00")
	parts := strings.Split(text, "%s")
	for i, arg := range args {
		parts[i] += "(" + arg + ")"
	}
	return strings.ReplaceAll(strings.Join(parts, ""), "\x00", "")
}

// choices returns the values that each argument may have, once polymorphic types are settled.
func (f form) choices(random *rand.Rand) (choices [][]string) {
	elem := concrete[random.IntN(len(concrete))]
	for _, t := range f.args {
		switch name := t.Name(); {
		case name == "anyarray" || name == "anycompatiblearray":
			t, _ = types.ArrayOf(elem)
		case name == "any":
			t = concrete[random.IntN(len(concrete))]
		case strings.HasPrefix(name, "any"):
			t = elem
		}
		choices = append(choices, edges(t))
	}
	return choices
}

func draw(random *rand.Rand, choices [][]string) (args []string) {
	for _, values := range choices {
		args = append(args, values[random.IntN(len(values))])
	}
	return args
}

// over returns a query of the form, with a suffix, on rows of arguments.
func (f form) over(rows [][]string, suffix string) string {
	var columns, lists []string
	for i := range f.args {
		columns = append(columns, fmt.Sprint("c", i))
	}
	for i, row := range rows {
		lists = append(lists, "("+strings.Join(append([]string{fmt.Sprint(i)}, row...), ", ")+")")
	}
	return fmt.Sprintf("SELECT %s %s FROM (VALUES %s) v(%s)", f.with(columns), suffix, strings.Join(lists, ", "),
		strings.Join(append([]string{"i"}, columns...), ", "))
}

// answer runs a query of one column, and checks that its values are ones that their type can read.
func (p *program) answer(sql string) (values []string, state string) {
	var result *pgconn.Result
	state = p.judge(sql, func(ctx context.Context) error {
		result = p.conn.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
		return result.Err
	})
	for _, row := range result.Rows {
		if row[0] == nil {
			values = append(values, "NULL")
			continue
		}
		text, t := string(row[0]), types.Of(types.OID(result.FieldDescriptions[0].DataTypeOID))
		values = append(values, quoted(text))
		// As in PostgreSQL, AT TIME ZONE can give a time any offset, and rounding can pass the last timestamp.
		if edgeScalars[t.OID] != nil && t != types.TimeTZ && !strings.HasPrefix(text, "294277-01-01 00:00:00") {
			if _, err := types.ParseUnmodified(t, text, nil); err != nil || types.CheckEncoding(text) != nil {
				p.t.Errorf("%.300s gives %.100q, which is no %s", sql, text, t)
			}
		}
	}
	return values, state
}

// callScalar calls f on single rows, and then on one batch of those that succeeded, which must give the same.
func (p *program) callScalar(f form, random *rand.Rand) {
	choices := f.choices(random)
	var rows [][]string
	var singles []string
	for range min(*calls, 1+3*len(slices.Concat(choices...))*len(choices)*len(choices)) {
		args := draw(random, choices)
		sql := "SELECT " + f.with(args)
		values, state := p.answer(sql)
		if state == succeeded && len(values[0]) < 1<<20 {
			rows, singles = append(rows, args), append(singles, values...)
		}
		if f.safe && strings.HasPrefix(state, "22") {
			p.t.Errorf("%.300s fails with %s, though it is said to be unable to", sql, state)
		}
	}
	if len(rows) == 0 {
		return
	}
	batch, state := p.answer(f.over(rows, ""))
	if f.steady && state == succeeded {
		for i, single := range singles {
			if batch[i] != single {
				p.t.Errorf("%.300s gives %.100s alone, and %.100s in a batch", f.with(rows[i]), single, batch[i])
			}
		}
	}
}

func TestEdgeValues(t *testing.T) {
	p := start(t)
	p.run("SET statement_timeout = '5s'")
	for i, f := range allForms() {
		random := rand.New(rand.NewPCG(*seed, uint64(i)))
		if f.kind == function.Scalar || f.kind == function.Operator || f.kind == function.Cast {
			p.callScalar(f, random)
			continue
		}
		for call := range *calls {
			choices := f.choices(random)
			rows := [][]string{draw(random, choices), draw(random, choices), draw(random, choices)}
			switch {
			case f.kind == function.SetReturning:
				p.answer("SELECT " + f.with(rows[0]) + " LIMIT 3")
			case strings.Contains(f.text, "WITHIN GROUP"):
				// The direct arguments cannot be columns.
				direct := f
				direct.text = strings.Replace(f.text, "(%s)", "("+strings.ReplaceAll(rows[0][0], "%", "%%")+")", strings.Count(f.text, "%s")-1)
				direct.args = f.args[len(f.args)-1:]
				p.answer(direct.over([][]string{rows[1][len(f.args)-1:], rows[2][len(f.args)-1:]}, ""))
			case f.kind == function.Window || call%2 == 0:
				p.answer(f.over(rows, "OVER (ORDER BY i ROWS 1 PRECEDING)"))
			default:
				p.answer(f.over(rows, ""))
			}
		}
	}
}
