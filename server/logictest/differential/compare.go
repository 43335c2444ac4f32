package main

import (
	"fmt"
	"regexp"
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
	// onlyPostgresFails is for an error that a plan may avoid, and for a query that PostgreSQL cannot plan or finish.
	onlyPostgresFails
	// avoidableError is for such an error in Winnow.
	avoidableError
	different
)

// dependsOnRows reports whether the outcome is rows, or an error that only evaluating some row raises.
func (o outcome) dependsOnRows() bool {
	code := logictest.SQLState(o.err)
	return o.err == nil || strings.HasPrefix(code, "22") || code == "21000" || code == "54000" ||
		code == "0A000" && unsupportedValue.MatchString(o.err.Error())
}

var unsupportedValue = regexp.MustCompile(`cannot convert|multidimensional arrays|unit ".*" not supported`)

// beyondPostgres reports whether PostgreSQL's outcome tells of its own limits.
func (o outcome) beyondPostgres() bool {
	code := logictest.SQLState(o.err)
	return code == "57014" || code == "XX000" || code == "0A000" && strings.Contains(o.err.Error(), "FULL JOIN")
}

// compare judges Winnow's outcome by PostgreSQL's, and describes a difference.
func compare(s statement, want, got outcome) (verdict, string) {
	wantCode, gotCode := logictest.SQLState(want.err), logictest.SQLState(got.err)
	description := fmt.Sprintf("PostgreSQL: %v\nWinnow:     %v", want.err, got.err)
	switch avoidable := s.avoidable && want.dependsOnRows() && got.dependsOnRows(); {
	case want.err == nil && got.err == nil:
		return compareResults(s, want.Result, got.Result)
	case gotCode == "XX000":
	case wantCode != "" && wantCode == gotCode:
		return sameError, description
	case want.beyondPostgres() || avoidable && want.err != nil:
		return onlyPostgresFails, description
	case avoidable:
		return avoidableError, description
	}
	return different, description
}

// sameColumn allows for the modifier that PostgreSQL finds when it folds a CASE or COALESCE to one operand.
func sameColumn(want, got string) bool {
	return want == got || modifier.ReplaceAllString(want, "") == got
}

var modifier = regexp.MustCompile(`\([\d,]+\)| day to minute`)

func compareResults(s statement, want, got logictest.Result) (verdict, string) {
	if !slices.Equal(want.Columns, got.Columns) && (!s.foldable || !slices.EqualFunc(want.Columns, got.Columns, sameColumn)) {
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
