package main

import (
	"errors"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/server/logictest"
)

func TestCompare(t *testing.T) {
	rows := func(column string, rows ...string) outcome {
		return outcome{Result: logictest.Result{Columns: []string{column}, Rows: rows}}
	}
	fails := func(code string) outcome { return outcome{err: &pgconn.PgError{Code: code}} }
	for _, c := range []struct {
		name      string
		statement statement
		want, got outcome
		verdict   verdict
	}{
		{"another order", statement{}, rows("a", "1", "2"), rows("a", "2", "1"), sameRows},
		{"a wrong order", statement{ordered: true}, rows("a", "1", "2"), rows("a", "2", "1"), different},
		{"a repeated row", statement{}, rows("a", "1"), rows("a", "1", "1"), different},
		{"another type", statement{foldable: true}, rows("a integer"), rows("a bigint"), different},
		{"a lost modifier", statement{}, rows("a numeric(3,1)"), rows("a numeric"), different},
		{"the same error", statement{}, fails("22012"), fails("22012"), sameError},
		{"a missed error", statement{}, fails("22012"), rows("a"), different},
		{"an avoided error", statement{avoidable: true}, fails("22012"), rows("a"), onlyPostgresFails},
		{"an avoidable error", statement{avoidable: true}, rows("a"), fails("22012"), avoidableError},
		{"a missing feature", statement{avoidable: true}, fails("22012"), fails("0A000"), different},
		{"a fault", statement{avoidable: true}, fails("XX000"), fails("XX000"), different},
		{"a lost connection", statement{avoidable: true}, rows("a"), outcome{err: errors.New("EOF")}, different},
	} {
		if got, _ := compare(c.statement, c.want, c.got); got != c.verdict {
			t.Errorf("%s: verdict %d, want %d", c.name, got, c.verdict)
		}
	}
}

// Without PostgreSQL, the default mode is the reference for the others.
func TestModesAgree(t *testing.T) {
	const seed, queries = 1, 300
	var reference []outcome
	for _, mode := range logictest.Modes {
		server, client, err := mode.Start(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(server.Stop)
		t.Cleanup(client.Close)
		for _, sql := range setup(seed) {
			if err := client.Exec(t.Context(), sql); err != nil {
				t.Fatal(err)
			}
		}
		answered := 0
		for i := range queries {
			s := generate(seed, uint64(i+1))
			var got outcome
			if got.Result, got.err = client.Query(t.Context(), s.sql); len(got.Rows) > 0 {
				answered++
			}
			if len(reference) < queries {
				reference = append(reference, got)
			} else if v, description := compare(s, reference[i], got); v == different {
				t.Errorf("mode %s: %s\n%s", mode.Name, s.sql, description)
			}
		}
		if answered < queries/2 {
			t.Errorf("mode %s: only %d of %d queries have rows", mode.Name, answered, queries)
		}
	}
}
