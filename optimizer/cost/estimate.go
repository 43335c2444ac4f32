// Package cost estimates how many rows each node of a plan outputs and how long that takes.
package cost

// Estimate is what the planner expects of one run of a node.
type Estimate struct {
	Rows float64
	// Cost is the CPU time of the node and those below it, in microseconds.
	Cost float64
	// Width is the mean size of a row in bytes.
	Width float64
}
