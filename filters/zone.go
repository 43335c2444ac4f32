// Package filters decides, from a summary of some rows, whether a condition can
// hold on them, without knowing any file format. It also holds the filters that
// joins and TopN publish while a query runs. Read zone.go first.
package filters

import "github.com/winnowdb/winnow/sql/types"

// Zone summarizes one column over some rows. The zero value claims nothing, so it may match anything.
type Zone struct {
	// No value is less than Min, if HasMin, or greater than Max, if HasMax, in the
	// order of the column's type. So a float column that may hold NaN has no Max.
	Min, Max       types.Value
	HasMin, HasMax bool
	// Exact says that Min and Max, where present, are values of some row.
	Exact bool
	// Nulls is the number of NULLs, if NullsKnown.
	Nulls      int64
	NullsKnown bool
	// AllNull says that every row is NULL.
	AllNull bool
}

// NoNulls reports whether the zone proves that no row is NULL.
func (z Zone) NoNulls() bool { return z.NullsKnown && z.Nulls == 0 }

// Verdict is what a summary proves about a condition.
type Verdict uint8

const (
	// MayMatch means that the rows must be looked at.
	MayMatch Verdict = iota
	// CannotMatch means that the condition is true on no row.
	CannotMatch
	// AllMatch means that the condition is true on every row.
	AllMatch
)
