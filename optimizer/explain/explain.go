// Package explain shows a physical plan, and what a run of it did, in the shape of PostgreSQL's
// EXPLAIN. describe.go turns each node into a list of properties, which text.go and json.go print.
package explain

import (
	"time"

	"github.com/winnowdb/winnow/optimizer"
	"github.com/winnowdb/winnow/optimizer/plan"
)

// Options is EXPLAIN's options and the measurements to show.
type Options struct {
	Verbose, Costs, Timing bool
	// Summary adds the planning and execution times to text. JSON always has them.
	Summary bool
	// Profile is what the run did, or nil without ANALYZE.
	Profile plan.Profile
	// Steps run before the plan, or head it.
	Steps         []Step
	PlanningTime  time.Duration
	ExecutionTime time.Duration
	// Steering is nil unless the plan was steered.
	Steering *Steering
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// property is one fact about a node.
type property struct {
	key   string
	value value
}

// value is one of the types below, each of which can be marshalled to JSON.
type value interface {
	// lines returns the value as text, a line for each time that its key is to be shown.
	lines() []string
}

type (
	text    string
	list    []string
	count   int64
	decimal float64
	boolean bool
	// object keeps its properties in order.
	object  []property
	objects []object
)

// item is a node as EXPLAIN shows it.
type item struct {
	// title heads the node in text, and identity says the same in JSON.
	title    string
	identity object
	details  object
	node     plan.Node
	// result is the plan that node belongs to, if that may differ from the parent's.
	result *optimizer.Result
	// subplan names the CTE or subquery whose root this is.
	subplan      string
	relationship string
	children     []*item
}
