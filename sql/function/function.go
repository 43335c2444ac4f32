// Package function is the one registry of functions, operators, casts and
// aggregates: their signatures, their properties and their vector kernels. The
// binder resolves names in it, rules read the properties, and the evaluator calls
// the kernels. Read function.go first, then registry.go and adapter.go for how a
// function is added, and resolve.go for how one is chosen. Each family has a file.
package function

import (
	"context"
	"time"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Kind says how a function is written and run.
type Kind uint8

// The kinds of function.
const (
	Scalar Kind = iota
	Operator
	Cast
	Aggregate
	// Window is a function that only a window can call, such as rank. The executor computes it.
	Window
	SetReturning
)

// Volatility says when the same arguments give the same result.
type Volatility uint8

const (
	// Immutable results never change.
	Immutable Volatility = iota
	// Stable results hold for a statement. They may depend on Env.
	Stable
	// Volatile results may differ on every call, and the call may have effects.
	Volatile
)

// Func is one overload. It never changes once registered, and is compared by address.
type Func struct {
	Name string
	Kind Kind
	// Args and Result may be polymorphic; a Match has the types of a call.
	Args     []types.Type
	Variadic bool
	Result   types.Type

	Volatility Volatility
	// Strict says that a NULL argument gives NULL, or that an aggregate skips the row.
	// The caller sees to that: the kernel of a strict function does not look at Nulls.
	// It may still give NULL for other arguments, as a subscript out of range does.
	Strict bool
	// CanFail says that some arguments raise an error. A strict function that cannot
	// fail and whose arguments are all LayoutInt or LayoutFloat is also run on the
	// arbitrary words of NULL rows.
	CanFail bool
	// SafeWith, if not nil, reports whether no row can fail in a call with these arguments.
	// Those that are not constants are nil.
	SafeWith func(args []*types.Value) bool
	// Relabel marks a cast that changes the type only, such as integer to bigint. It has no kernel.
	Relabel bool
	// Monotone marks a function of one varying argument (the others being constants) that
	// never maps a greater value to a smaller one, such as a widening cast.
	Monotone bool
	// MonotoneWith, if not nil, reports whether a call is monotone given its constants, as SafeWith
	// takes them, and the session's time zone: extract(year ...) is, but extract(month ...) is not.
	MonotoneWith func(env Env, args []*types.Value) bool

	// NewKernel returns the kernel of a Scalar, Operator or Cast for one goroutine's use,
	// so it may keep scratch memory or a compiled pattern.
	NewKernel func() Kernel
	// NewAccumulator returns the empty state of an Aggregate for a call of these types.
	NewAccumulator func(env Env, args []types.Type, result types.Type) Accumulator
	// Direct is the number of an ordered-set aggregate's leading arguments that stand before WITHIN GROUP.
	Direct int
	// OrderedSet says that the aggregate is called WITHIN GROUP.
	OrderedSet bool
	// Lists says that the aggregate's result shows the order in which its rows came.
	Lists bool
	// Generate starts a SetReturning function on one row of arguments.
	Generate func(env Env, argTypes []types.Type, args []types.Value) (Generator, error)
	// Columns names the results of a SetReturning function that has several, or one with a name of its own.
	Columns []Column

	// refine, if not nil, checks or settles what the signature cannot say about a call with the given types.
	refine func(m *Match, given []types.Type) error
}

// Column is a named result.
type Column struct {
	Name string
	Type types.Type
}

// Kernel computes every row of out from the same row of args. The arguments are flat and have
// out.Len rows, at least one. out has just been Reset to the call's type (a cast finds its
// modifier there), and may borrow an argument's Data.
type Kernel func(env Env, args []*vector.Vector, out *vector.Vector) error

// Accumulator is the state of one aggregate call for many groups, numbered from 0. One goroutine uses it.
type Accumulator interface {
	// Grow raises the number of groups to n. The new ones are empty.
	Grow(n int)
	// Update adds row i of the flat args to group groups[i]. If the function is strict, no row is NULL.
	Update(groups []uint32, args []*vector.Vector) error
	// UpdateOne adds all n rows to one group.
	UpdateOne(group uint32, n int, args []*vector.Vector) error
	// Merge adds other's group from[i] to group to[i]. other is of the same call, and is only read.
	Merge(other Accumulator, from, to []uint32) error
	// Result writes the groups from first on to out, which has just been Reset to the result
	// type and their number. It leaves the state as it is, so a window can go on adding.
	Result(first int, out *vector.Vector) error
	// Size returns about how many bytes the state holds, in constant time.
	Size() int64
}

// Rereadable is an Accumulator whose Result changes nothing, and so may be called by several goroutines at once.
type Rereadable interface{ rereadable() }

// Generator yields the rows of one call of a SetReturning function.
type Generator interface {
	// Next writes up to out[0].Len rows to out, a vector for each result that has just been
	// Reset, and returns how many it wrote: 0 at the end.
	Next(out []*vector.Vector) (int, error)
}

// Env is what kernels need from the session. It is safe for concurrent use.
type Env interface {
	// Context ends when the statement is cancelled. Kernels that can run long check it.
	Context() context.Context
	// Style holds the time zone and the start of the transaction.
	Style() *types.Style
	// StatementTime is the start of the statement.
	StatementTime() time.Time
	// Setting returns a run-time setting as SHOW prints it.
	Setting(name string) (string, bool)
	// SetSetting is SET, or SET LOCAL.
	SetSetting(name, value string, local bool) error
	User() string
	Database() string
	// SearchPath returns the schemas of the search path that exist.
	SearchPath() []string
	BackendPID() int32
	// Signal cancels a session's statement or ends the session. It reports whether that exists and, unless wait is 0, ended in time.
	Signal(pid int32, terminate bool, wait time.Duration) (bool, error)
	Sequences() Sequences
}

// Match is a function as chosen for a call.
type Match struct {
	Func *Func
	// Args holds, for each argument given, the type to which it must be cast.
	Args   []types.Type
	Result types.Type
	// Columns is Func.Columns with polymorphic types settled.
	Columns []Column
}

// CastContext is where a cast may be applied. Each allows the casts of those before it.
type CastContext uint8

// The contexts, as in pg_cast.
const (
	Implicit CastContext = iota
	Assignment
	Explicit
)
