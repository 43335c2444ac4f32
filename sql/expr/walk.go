package expr

import (
	"hash/maphash"
	"slices"

	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
)

// Any reports whether test holds for e or a node below it. It does not enter the plans of subqueries.
func (e *Expr) Any(test func(*Expr) bool) bool {
	if test(e) {
		return true
	}
	for _, arg := range e.Args {
		if arg.Any(test) {
			return true
		}
	}
	return false
}

// WithArgs returns e with other arguments.
func (e *Expr) WithArgs(args ...*Expr) *Expr {
	c := *e
	c.Args = args
	return &c
}

// MapArgs returns e with f applied to each argument: e itself if none changes.
func (e *Expr) MapArgs(f func(*Expr) *Expr) *Expr {
	var args []*Expr
	for i, arg := range e.Args {
		if mapped := f(arg); mapped != arg {
			if args == nil {
				args = slices.Clone(e.Args)
			}
			args[i] = mapped
		}
	}
	if args == nil {
		return e
	}
	return e.WithArgs(args...)
}

// Rewrite applies f to every node, children first. It returns e itself if nothing changes.
func (e *Expr) Rewrite(f func(*Expr) *Expr) *Expr {
	return f(e.MapArgs(func(arg *Expr) *Expr { return arg.Rewrite(f) }))
}

// Substitute returns e with each column that has a replacement replaced.
func (e *Expr) Substitute(replacements map[ColID]*Expr) *Expr {
	return e.Rewrite(func(n *Expr) *Expr {
		if n.Op == OpColumn && replacements[n.Col] != nil {
			return replacements[n.Col]
		}
		return n
	})
}

// Columns returns the columns that e reads.
func (e *Expr) Columns() ColSet {
	var set ColSet
	e.AddColumns(&set)
	return set
}

// AddColumns adds the columns that e reads to set.
func (e *Expr) AddColumns(set *ColSet) {
	for _, arg := range e.Args {
		arg.AddColumns(set)
	}
	switch e.Op {
	case OpColumn:
		set.Add(e.Col)
	case OpLet:
		set.Remove(e.Col)
	}
}

// Volatile reports whether two evaluations of e on the same row may differ.
func (e *Expr) Volatile() bool {
	return e.Any(func(n *Expr) bool {
		return n.Op == OpCall && n.Func.Volatility == function.Volatile || n.Op == OpSubquery && n.Sub.Volatile()
	})
}

// CanFail reports whether e may raise an error on some row.
func (e *Expr) CanFail() bool {
	switch {
	case e.Op == OpTry:
		return false
	case e.Op == OpSubquery || e.Op == OpCall && e.Func.CanFail && !e.safeCall():
		return true
	}
	return slices.ContainsFunc(e.Args, (*Expr).CanFail)
}

// safeCall reports whether the call's constant arguments rule out its function's errors.
func (e *Expr) safeCall() bool { return e.Func.SafeWith != nil && e.Func.SafeWith(e.constants()) }

// Monotone reports whether a call with one varying argument never maps a greater value to a smaller one.
func (e *Expr) Monotone(env function.Env) bool {
	return e.Func.Relabel || e.Func.Monotone || e.Func.MonotoneWith != nil && e.Func.MonotoneWith(env, e.constants())
}

// constants returns the values of the arguments, or nil for each that is NULL or not a constant.
func (e *Expr) constants() []*types.Value {
	constants := make([]*types.Value, len(e.Args))
	for i, arg := range e.Args {
		if arg.Op == OpConst && !arg.Value.Null {
			constants[i] = &arg.Value
		}
	}
	return constants
}

// HasSubquery reports whether e contains a subquery.
func (e *Expr) HasSubquery() bool { return e.Any(func(n *Expr) bool { return n.Op == OpSubquery }) }

// head is what distinguishes a node, its arguments aside.
type head struct {
	op    Op
	typ   types.Type
	col   ColID
	index int
	value types.Value
	fn    *function.Func
	sub   Subquery
}

func (e *Expr) head() head { return head{e.Op, e.Type, e.Col, e.Index, e.Value, e.Func, e.Sub} }

// Equal reports whether e and other are the same tree.
func (e *Expr) Equal(other *Expr) bool {
	return e == other || e.head() == other.head() && slices.EqualFunc(e.Args, other.Args, (*Expr).Equal)
}

var hashSeed = maphash.MakeSeed()

// Hash returns a number that Equal trees share. It differs from one process to the next.
func (e *Expr) Hash() uint64 {
	// Types and functions seldom tell apart trees that are otherwise alike, and are slow to hash.
	h := (uint64(e.Op)<<56 ^ uint64(e.Col)<<32 ^ uint64(e.Index)<<16 ^ uint64(e.Value.Word)) * 0xff51afd7ed558ccd
	switch {
	case e.Value.Bytes != "":
		h += maphash.String(hashSeed, e.Value.Bytes)
	case e.Sub != nil:
		h += maphash.Comparable(hashSeed, e.Sub)
	}
	for _, arg := range e.Args {
		h = (h<<5|h>>59)*0x9e3779b97f4a7c15 + arg.Hash()
	}
	return h
}
