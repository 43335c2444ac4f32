package plan

import "time"

// Profile is what one run of a plan did, by node. A node that never ran is absent.
type Profile map[Node]*Actual

// Actual is the work of one node, summed over workers and runs.
type Actual struct {
	Rows  int64
	Loops int64
	// Time is the wall time of the node and those below it.
	Time time.Duration
	// Spilled is the bytes that the node wrote to temporary files.
	Spilled int64

	// The rest belongs to scans. RowsRead counts the rows of the ranges that zone maps let through.
	UnitsTotal, UnitsRead int64
	RowsRead, BytesRead   int64
	// Live is parallel to Scan.Live.
	Live []LiveActual
}

// LiveActual is what a live filter did at one scan.
type LiveActual struct {
	// Kind is "min-max", "bloom", "list", "bitmap", "empty" or "bound", or "" if none was published.
	Kind string
	// Min and Max are the last bounds as text, or "".
	Min, Max     string
	UnitsRemoved int64
	RowsRemoved  int64
	SwitchedOff  bool
}
