// Package progress carries word of long work to whoever displays it. The work finds a Board in its
// context and posts Steps there. Without a display there is no Board, and nil ones do nothing.
package progress

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
)

// Board lists the steps that are under way. It and they are safe for concurrent use.
type Board struct {
	mu    sync.Mutex
	steps []*Step
}

// Step is one piece of work, such as a scan.
type Step struct {
	// Verb and Object say what it is, as in "scanning" and "orders".
	Verb, Object string
	// Total is how much there is to do, in any unit. If it is 0, that is unknown and the unit is rows.
	Total int64
	done  atomic.Int64
	board *Board
}

type boardKey struct{}

// With returns a context whose work is posted on b.
func With(ctx context.Context, b *Board) context.Context {
	return context.WithValue(ctx, boardKey{}, b)
}

// Of returns the context's board, or nil.
func Of(ctx context.Context) *Board {
	b, _ := ctx.Value(boardKey{}).(*Board)
	return b
}

// Begin posts a step, which stays until its End.
func (b *Board) Begin(verb, object string, total int64) *Step {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	s := &Step{Verb: verb, Object: object, Total: total, board: b}
	b.steps = append(b.steps, s)
	return s
}

// Steps returns those under way, the oldest first.
func (b *Board) Steps() []*Step {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.steps)
}

// Advance counts n more as done.
func (s *Step) Advance(n int64) {
	if s != nil {
		s.done.Add(n)
	}
}

// Done returns how much is.
func (s *Step) Done() int64 { return s.done.Load() }

// End takes the step off its board. It may be called twice.
func (s *Step) End() {
	if s == nil {
		return
	}
	s.board.mu.Lock()
	defer s.board.mu.Unlock()
	s.board.steps = slices.DeleteFunc(s.board.steps, func(other *Step) bool { return other == s })
}

// Reader returns r, with its bytes counted as done.
func (s *Step) Reader(r io.Reader) io.Reader {
	if s == nil {
		return r
	}
	return reader{r, s}
}

type reader struct {
	from io.Reader
	step *Step
}

func (r reader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.step.Advance(int64(n))
	return n, err
}
