// Package expr is typed expression trees and their one evaluator. The binder
// builds trees, rules rewrite them, and Compile turns one into vector operations.
// Read expr.go, then evaluator.go.
package expr

import (
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
)

// ColID identifies a column within one statement. 0 is no column.
type ColID int32

// Op is the kind of an expression node.
type Op uint8

const (
	// OpColumn is Col: a column of the input, or one bound by an enclosing subquery or lateral join.
	OpColumn Op = iota
	// OpConst is Value.
	OpConst
	// OpParam is the statement's parameter $(Index+1).
	OpParam
	// OpCall is Func of Args: a function, an operator or a cast.
	OpCall

	// OpEq and the five comparisons after it take two arguments of one layout and order,
	// as function.ResolveComparison gives them.
	OpEq
	OpNe
	OpLt
	OpLe
	OpGt
	OpGe
	// OpNotDistinct is equality under which NULL equals NULL.
	OpNotDistinct
	// OpIn is Args[0] IN (Args[1:]).
	OpIn

	// OpAnd and OpOr take two or more arguments, and evaluate each only on the rows that those before leave open.
	OpAnd
	OpOr
	OpNot
	OpIsNull
	OpIsNotNull
	// OpCase has conditions and results in turn, and then the ELSE.
	OpCase
	OpCoalesce
	// OpLet binds Col to the value of Args[0] within Args[1], so that a volatile or costly
	// operand of BETWEEN, NULLIF or CASE is evaluated once.
	OpLet
	// OpTry is its boolean argument, or true on a row where that fails. Inferred filters are wrapped in it.
	OpTry
	// OpSubquery runs Sub with its parameters bound to Args.
	OpSubquery
)

// Expr is a node of an expression tree. It never changes once built, so trees share nodes.
type Expr struct {
	Op   Op
	Type types.Type
	Args []*Expr

	Col   ColID
	Index int
	Value types.Value
	Func  *function.Func
	Sub   Subquery
}

// Subquery is a plan inside an expression, opaque here. It sees the row outside it only through the node's Args.
type Subquery interface {
	// Volatile reports whether two runs on the same arguments may differ.
	Volatile() bool
	// Label is what EXPLAIN calls it within an expression.
	Label() string
}

// True and False are the boolean constants.
var (
	True  = Const(types.Bool, types.BoolValue(true))
	False = Const(types.Bool, types.BoolValue(false))
)

// Column returns a reference to a column.
func Column(id ColID, t types.Type) *Expr { return &Expr{Op: OpColumn, Type: t, Col: id} }

// Const returns a constant.
func Const(t types.Type, v types.Value) *Expr { return &Expr{Op: OpConst, Type: t, Value: v} }

// Call returns a call whose arguments have the types that f takes.
func Call(f *function.Func, result types.Type, args ...*Expr) *Expr {
	return &Expr{Op: OpCall, Type: result, Func: f, Args: args}
}

// Predicate returns a boolean node: a comparison, IN, NOT, a test for NULL or OpTry.
func Predicate(op Op, args ...*Expr) *Expr { return &Expr{Op: op, Type: types.Bool, Args: args} }

// And returns the flattened conjunction of args, which is True for none.
func And(args ...*Expr) *Expr { return connect(OpAnd, True, args) }

// Or returns the flattened disjunction of args, which is False for none.
func Or(args ...*Expr) *Expr { return connect(OpOr, False, args) }

func connect(op Op, identity *Expr, args []*Expr) *Expr {
	flat := make([]*Expr, 0, len(args))
	for _, arg := range args {
		if arg.Op == op {
			flat = append(flat, arg.Args...)
		} else {
			flat = append(flat, arg)
		}
	}
	switch len(flat) {
	case 0:
		return identity
	case 1:
		return flat[0]
	}
	return Predicate(op, flat...)
}

// Conjuncts returns the terms that e requires all of. The caller must not change the slice.
func Conjuncts(e *Expr) []*Expr {
	if e.Op == OpAnd {
		return e.Args[:len(e.Args):len(e.Args)]
	}
	return []*Expr{e}
}

// IsComparison reports whether op is one of = <> < <= > >=.
func (op Op) IsComparison() bool { return op >= OpEq && op <= OpGe }

// Commute returns the comparison that says the same with its sides swapped.
func (op Op) Commute() Op {
	switch op {
	case OpLt:
		return OpGt
	case OpLe:
		return OpGe
	case OpGt:
		return OpLt
	case OpGe:
		return OpLe
	}
	return op
}

// Negate returns the opposite of a comparison.
func (op Op) Negate() Op {
	return [...]Op{OpNe, OpEq, OpGe, OpGt, OpLe, OpLt}[op-OpEq]
}
