// Package answer decides whether a query's result agrees with a reference engine's.
//
// Results come in as PostgreSQL's text, and an error that shows the first difference comes out.
// Read Check first. ties.go deals with rows whose order or presence the query leaves open.
package answer

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// Null is the cell for SQL's NULL. PostgreSQL's text cannot hold this byte.
const Null = "\x00"

// Kind says how precisely the reference knows a column's values.
type Kind int

// The kinds of column.
const (
	Text    Kind = iota // Compared byte for byte: strings, dates, booleans.
	Integer             // Compared by value.
	Decimal             // Exact to the digits shown; further digits must round to those.
	Float32
	Float64
)

// Relative errors allowed to floats, whose sums depend on the order of addition.
const (
	float32Error = 1e-6
	float64Error = 1e-10
)

// Column describes one column of a result. Only the reference's kinds are consulted.
type Column struct {
	Name string
	Kind Kind
}

// Row holds one text for each column.
type Row []string

func (r Row) String() string {
	return "(" + strings.ReplaceAll(strings.Join(r, " | "), Null, "NULL") + ")"
}

// Result is a query's whole answer.
type Result struct {
	Columns []Column
	Rows    []Row
}

// Reference runs a query on the engine that is trusted.
type Reference func(sql string) (*Result, error)

// Slack is the absolute error allowed in columns, by name, where the reference is known to be off.
type Slack map[string]float64

// Check returns nil if got is a right answer to sql.
func Check(sql string, got *Result, reference Reference, slack Slack) error {
	want, err := reference(sql)
	if err != nil {
		return err
	}
	if len(got.Columns) != len(want.Columns) {
		return fmt.Errorf("got %d columns, want %d", len(got.Columns), len(want.Columns))
	}
	if len(got.Rows) != len(want.Rows) {
		return fmt.Errorf("got %d rows, want %d", len(got.Rows), len(want.Rows))
	}
	c := comparer{want.Columns, slack}
	if slices.EqualFunc(got.Rows, want.Rows, c.sameRow) {
		return nil
	}
	return c.checkTies(sql, got.Rows, reference)
}

type comparer struct {
	columns []Column
	slack   Slack
}

func (c comparer) sameRow(got, want Row) bool {
	for i, column := range c.columns {
		if !sameValue(got[i], want[i], column.Kind, c.slack[column.Name]) {
			return false
		}
	}
	return true
}

func sameValue(got, want string, kind Kind, slack float64) bool {
	switch {
	case got == want:
		return true
	case kind == Text:
		return false
	case kind == Float32:
		return closeFloats(got, want, float32Error, slack)
	case kind == Float64:
		return closeFloats(got, want, float64Error, slack)
	}
	g, gotOK := new(big.Rat).SetString(got)
	w, wantOK := new(big.Rat).SetString(want)
	if !gotOK || !wantOK {
		return false
	}
	if kind == Decimal {
		_, fraction, _ := strings.Cut(want, ".")
		g.SetString(g.FloatString(len(fraction)))
	}
	return g.Abs(g.Sub(g, w)).Cmp(new(big.Rat).SetFloat64(slack)) <= 0
}

func closeFloats(got, want string, relative, slack float64) bool {
	g, gotErr := strconv.ParseFloat(got, 64)
	w, wantErr := strconv.ParseFloat(want, 64)
	switch {
	case gotErr != nil || wantErr != nil:
		return false
	case math.IsInf(w, 0):
		return g == w
	}
	return math.Abs(g-w) <= relative*math.Abs(w)+slack
}
