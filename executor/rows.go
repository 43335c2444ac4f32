// Package executor runs a physical plan as parallel pipelines of column batches.
package executor

import (
	"context"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Options is how one statement runs.
type Options struct {
	Env    function.Env
	Params []types.Value
	Budget *memory.Budget
	// Threads is the most workers that the statement uses.
	Threads int
	// BatchRows is the most rows in a batch, or 0 for the usual number. Tests make it tiny.
	BatchRows int
	// Profile asks for Rows.Profile.
	Profile bool
}

// Rows is a running statement. One goroutine uses it. No work goes on between calls of Next
// except reading a little ahead, so a portal can be left paused.
type Rows struct{}

// Start prepares to run q. The work is done by Next.
func Start(q *plan.Query, opts Options) (*Rows, error) { panic("pending") }

// Next returns the next rows, with a vector for each of the query's Results, or nil at the end.
// The batch is not empty, and is valid until the next call. If ctx ends during the
// call, the statement fails with its cause.
func (r *Rows) Next(ctx context.Context) (*vector.Batch, error) { panic("pending") }

// Close stops the statement, waits for its workers, and frees its memory. It may be called twice.
func (r *Rows) Close() { panic("pending") }

// Profile returns the work done, after Close.
func (r *Rows) Profile() plan.Profile { panic("pending") }
