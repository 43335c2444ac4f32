package function

import (
	"slices"
	"testing"
	"time"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func newYorkSession() zonedSession {
	return zonedSession{style: &types.Style{
		Zone: orPanic(types.LoadZone("America/New_York")), Now: time.Date(2024, 3, 11, 2, 30, 0, 0, time.UTC),
	}}
}

func TestSessionZoneAndTime(t *testing.T) {
	e := treeEvaluator{env: newYorkSession()}
	for query, want := range map[string]string{
		`now()`:              "2024-03-10 22:30:00-04",
		`"current_date"()`:   "2024-03-10",
		`"current_time"()`:   "22:30:00-04",
		`"localtimestamp"()`: "2024-03-10 22:30:00",

		`now() - interval '1 day'`:                            "2024-03-09 22:30:00-05",
		`now() - interval '24 hours'`:                         "2024-03-09 21:30:00-05",
		`date_trunc('day', now())`:                            "2024-03-10 00:00:00-05",
		`date_trunc('hour', timestamptz '2024-11-03 05:30Z')`: "2024-11-03 01:00:00-04",
		`extract(timezone_hour from now())`:                   "-4",
		`now()::date::timestamptz`:                            "2024-03-10 00:00:00-05",
		`'2024-03-10 02:30'::timestamp::timestamptz`:          "2024-03-10 03:30:00-04",
		`'2024-11-03 01:30'::text::timestamptz`:               "2024-11-03 01:30:00-05",
		`'tomorrow'::text::date`:                              "2024-03-11",
		`'12:00'::time::timetz`:                               "12:00:00-04",
		`age(timestamp '2000-01-01')`:                         "24 years 2 mons 9 days",
		`to_char(now(), 'HH24 TZ OF')`:                        "22 EDT -04",
		`to_timestamp('2024-07-01', 'YYYY-MM-DD')`:            "2024-07-01 00:00:00-04",
		`timestamptz '1800-01-01 00:00Z'`:                     "1799-12-31 19:03:58-04:56:02",
	} {
		v := e.eval(orPanic(pg_query.Parse("SELECT " + query)).Stmts[0].Stmt.GetSelectStmt().TargetList[0].GetResTarget().Val)
		if got := string(types.AppendText(nil, v.Type, v.Value(0), e.env.Style())); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}

func TestConstantFieldAgreesWithVarying(t *testing.T) {
	texts := []string{"2021-01-03 04:05:06.789", "0044-03-15 13:00 BC", "2000-02-29", "1969-12-31 23:59:59.5", "infinity"}
	names := []string{"us", "ms", "s", "min", "h", "d", "w", "mon", "qtr", "y", "dec", "c", "mil", "dow", "doy", "isoyear", "j", "epoch"}
	for _, from := range instants {
		var values []types.Value
		for _, text := range texts {
			values = append(values, orPanic(types.Parse(from, text, nil)))
		}
		for _, function := range []string{"extract", "date_part"} {
			m := orPanic(Resolve(function, takes(types.Text, from)))
			for _, name := range names {
				for n := len(values) - 1; n <= len(values); n++ {
					field, column := constantOf(types.Text, types.TextValue(name), n), vector.FromValues(from, values[:n]...)
					got, want := runBatch(m.Func, m.Result, field, column), runBatch(m.Func, m.Result, field.Clone(), column)
					if !slices.Equal(got, want) {
						t.Errorf("%s of %s from %s: got %v, want %v", function, name, from, got, want)
					}
				}
			}
		}
	}
}

func TestMonotoneDependsOnFieldAndZone(t *testing.T) {
	for _, c := range []struct {
		function, field string
		from            types.Type
		env             Env
		want            bool
	}{
		{"extract", "year", types.Date, newYorkSession(), true},
		{"extract", "month", types.Date, zonedSession{}, false},
		{"date_trunc", "day", types.TimestampTZ, zonedSession{}, true},
		{"date_trunc", "day", types.TimestampTZ, newYorkSession(), false},
	} {
		f, field := orPanic(Resolve(c.function, takes(types.Text, c.from))).Func, types.TextValue(c.field)
		if f.Monotone || f.MonotoneWith(c.env, []*types.Value{&field, nil}) != c.want || f.MonotoneWith(c.env, []*types.Value{nil, {}}) {
			t.Errorf("%s of %s from %s: want %v", c.function, c.field, c.from, c.want)
		}
	}
}
