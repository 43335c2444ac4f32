package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/server/logictest"
)

// outcome is what a server made of a query.
type outcome struct {
	logictest.Result
	err error
}

type verdict uint8

const (
	sameRows verdict = iota
	sameError
	// inconclusive is for an error that either plan may avoid, and for a query that PostgreSQL cannot plan or finish.
	inconclusive
	different
)

// dependsOnRows reports whether an error is one that only evaluating some row raises.
func dependsOnRows(code string) bool { return strings.HasPrefix(code, "22") || code == "21000" }

// compare judges Winnow's outcome by PostgreSQL's, and describes a difference.
func compare(s statement, want, got outcome) (verdict, string) {
	wantCode, gotCode := logictest.SQLState(want.err), logictest.SQLState(got.err)
	avoided := func(o outcome, code string) bool { return o.err == nil || dependsOnRows(code) }
	switch {
	case want.err == nil && got.err == nil:
		return compareResults(s, want.Result, got.Result)
	case wantCode != "" && wantCode == gotCode:
		return sameError, ""
	case gotCode != "XX000" && slices.Contains([]string{"0A000", "57014", "XX000"}, wantCode),
		s.avoidable && avoided(want, wantCode) && avoided(got, gotCode):
		return inconclusive, ""
	}
	return different, fmt.Sprintf("PostgreSQL: %v\nWinnow:     %v", want.err, got.err)
}

func compareResults(s statement, want, got logictest.Result) (verdict, string) {
	if !slices.Equal(want.Columns, got.Columns) {
		return different, fmt.Sprintf("PostgreSQL's columns: %q\nWinnow's columns:     %q", want.Columns, got.Columns)
	}
	if slices.Equal(want.Rows, got.Rows) {
		return sameRows, ""
	}
	missing, extra := without(want.Rows, got.Rows), without(got.Rows, want.Rows)
	switch {
	case len(missing)+len(extra) > 0:
		return different, fmt.Sprintf("%d of PostgreSQL's %d rows are missing: %s\n%d of Winnow's %d rows are extra:       %s",
			len(missing), len(want.Rows), firstRows(missing), len(extra), len(got.Rows), firstRows(extra))
	case s.ordered:
		return different, fmt.Sprintf("PostgreSQL's order: %s\nWinnow's order:     %s", firstRows(want.Rows), firstRows(got.Rows))
	}
	return sameRows, ""
}

// without is EXCEPT ALL.
func without(rows, others []string) (rest []string) {
	counts := map[string]int{}
	for _, row := range others {
		counts[row]++
	}
	for _, row := range rows {
		if counts[row]--; counts[row] < 0 {
			rest = append(rest, row)
		}
	}
	return rest
}

func firstRows(rows []string) string {
	return fmt.Sprintf("%.400s", strings.Join(rows[:min(len(rows), 6)], "; "))
}
