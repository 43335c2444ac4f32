// Package executor runs a physical plan as parallel pipelines of column batches.
// A plan comes in through Start, and its answer goes out through Rows. Read flow.go
// for how operators fit together, then run.go; each operator has a file.
package executor

import (
	"context"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/progress"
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
	// SpillDir is the folder for temporary files, or empty for the system's.
	SpillDir string
	// SpillBytes, unless 0, is the size at which an operator spills however much memory is free. Tests make it tiny.
	SpillBytes int64
	// Inputs holds, by serial, the rows of the CTEScans that no With defines.
	Inputs map[int]*vector.Batch
	// Points, which may be nil, serves the plans that it has.
	Points Points
	// Progress, which may be nil, is told how far scans have come.
	Progress *progress.Board
	// Profile asks for Rows.Profile.
	Profile bool
	// Unfiltered keeps joins from publishing runtime filters, so that the profile has all of each node's rows.
	Unfiltered bool
	// Yield, if not nil, is called between batches. It may wait, and its error ends the statement. Threads must be 1.
	Yield func() error
}

// Rows is a running statement. One goroutine uses it. No work goes on
// between calls of Next, so a portal can be left paused.
type Rows struct {
	run    *run
	cancel context.CancelCauseFunc
	stream *stream
	// point, if not nil, replaces all of the above.
	point *pointRun
	err   error
}

// Start prepares to run q. The work is done by Next.
func Start(q *plan.Query, opts Options) (*Rows, error) {
	if opts.Points[q] != nil && !opts.Profile {
		return &Rows{point: &pointRun{query: q, options: opts}}, nil
	}
	return start(q, opts), nil
}

func start(q *plan.Query, opts Options) *Rows {
	if opts.BatchRows <= 0 {
		opts.BatchRows = vector.BatchRows
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	s := &statement{Options: opts, ctx: ctx, meta: q.Meta}
	s.Env = statementEnv{opts.Env, ctx}
	if opts.Profile {
		s.profiler = &profiler{profile: plan.Profile{}}
	}
	r := &run{statement: s, threads: max(opts.Threads, 1), account: opts.Budget.Open()}
	cols := make([]expr.ColID, len(q.Results))
	for i, result := range q.Results {
		cols[i] = result.ID
	}
	return &Rows{run: r, cancel: cancel, stream: r.inOrder(r.open(q.Root, cols), r.threads)}
}

// statementEnv gives kernels the context that also ends when another worker fails.
type statementEnv struct {
	function.Env
	ctx context.Context
}

func (e statementEnv) Context() context.Context { return e.ctx }

// Random implements function.Seeded, so that the session's random numbers stay within reach.
func (e statementEnv) Random() *function.Random {
	if session, ok := e.Env.(function.Seeded); ok {
		return session.Random()
	}
	return new(function.Random)
}

// Next returns the next rows, with a vector for each of the query's Results, or nil at the end.
// The batch is not empty, and is valid until the next call. If ctx ends during the
// call, the statement fails with its cause.
func (r *Rows) Next(ctx context.Context) (*vector.Batch, error) {
	if r.err != nil {
		return nil, r.err
	}
	if ctx.Err() != nil {
		r.err = context.Cause(ctx)
		return nil, r.err
	}
	if r.point != nil {
		return r.nextOfPoint(ctx)
	}
	defer context.AfterFunc(ctx, func() { r.cancel(context.Cause(ctx)) })()
	var b *vector.Batch
	if b, r.err = r.next(); r.err != nil && ctx.Err() != nil {
		r.err = context.Cause(ctx)
	}
	return b, r.err
}

func (r *Rows) next() (b *vector.Batch, err error) {
	defer pgerror.Recover(&err)
	return r.stream.next()
}

// Close stops the statement and frees its memory. It may be called twice.
func (r *Rows) Close() {
	if r.point == nil {
		r.cancel(nil)
		r.run.close()
	}
	r.stream, r.err = nil, errClosed
}

var errClosed = pgerror.New(pgerror.ObjectNotInPrerequisiteState, "the statement is closed")

// BytesRead returns the stored bytes that scans have fetched, after Close.
func (r *Rows) BytesRead() int64 { return r.run.bytesRead.Load() }

// Profile returns the work done, after Close.
func (r *Rows) Profile() plan.Profile {
	if r.point != nil || r.run.profiler == nil {
		return nil
	}
	return r.run.profiler.profile
}
