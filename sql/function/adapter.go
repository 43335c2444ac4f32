package function

import (
	"context"
	"errors"
	"unsafe"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// body is a kernel with the properties that follow from its Go type. The adapters in this file
// make one from a function of one row, at the price of a few calls per value:
//
//	pureN  func(A...) R                 immutable, cannot fail
//	tryN   func(A...) (R, error)        immutable, can fail
//	envN   func(Env, A...) (R, error)   stable, can fail
//	perRow func(*call) (R, error)       immutable, can fail; any arguments, their types and NULLs
//
// Hot functions have loops of their own, and use loop or stateful.
type body struct {
	newKernel  func() Kernel
	canFail    bool
	volatility Volatility
}

// errNull, returned by a function of one row, makes the row's result NULL.
var errNull = errors.New("the result is NULL")

// loop wraps a kernel that keeps no state.
func loop(k Kernel, canFail bool) body { return stateful(func() Kernel { return k }, canFail) }

// stateful wraps the maker of a kernel that keeps state.
func stateful(newKernel func() Kernel, canFail bool) body {
	return body{newKernel: newKernel, canFail: canFail}
}

// cell is a Go type in which one value is read or written. A string or []byte that is read
// points into its vector, so it must be neither changed nor kept.
type cell interface {
	int64 | bool | float64 | string | []byte | types.Decimal | types.Duration | types.Value
}

func reader[T cell]() func(*vector.Vector, int) T {
	var read any
	switch any(*new(T)).(type) {
	case int64:
		read = func(v *vector.Vector, i int) int64 { return v.Words[i] }
	case bool:
		read = func(v *vector.Vector, i int) bool { return v.Words[i] != 0 }
	case float64:
		read = func(v *vector.Vector, i int) float64 { return v.Floats()[i] }
	case string:
		read = (*vector.Vector).Text
	case []byte:
		read = (*vector.Vector).Bytes
	case types.Decimal:
		read = (*vector.Vector).Decimal
	case types.Duration:
		read = func(v *vector.Vector, i int) types.Duration { return types.DecodeDuration(v.Bytes(i)) }
	case types.Value:
		read = (*vector.Vector).Value
	}
	return read.(func(*vector.Vector, int) T)
}

func writer[T cell]() func(*vector.Vector, int, T) {
	var write any
	switch any(*new(T)).(type) {
	case int64:
		write = func(v *vector.Vector, i int, x int64) { v.Words[i] = x }
	case bool:
		write = func(v *vector.Vector, i int, x bool) { v.Words[i] = boolWord(x) }
	case float64:
		write = func(v *vector.Vector, i int, x float64) { v.Floats()[i] = x }
	case string:
		write = (*vector.Vector).SetText
	case []byte:
		write = (*vector.Vector).SetBytes
	case types.Decimal:
		write = (*vector.Vector).SetDecimal
	case types.Duration:
		write = func(v *vector.Vector, i int, x types.Duration) { v.SetTail(i, x.Append(v.Tail())) }
	case types.Value:
		write = (*vector.Vector).Set
	}
	return write.(func(*vector.Vector, int, T))
}

// boolWord compiles to code without a branch.
func boolWord(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// call is the row at which a perRow function stands.
type call struct {
	env  Env
	args []*vector.Vector
	// result is the type of the call.
	result types.Type
	row    int
	// shared is the first argument as sharedArray last decoded it, in this batch.
	shared decoded[types.Array]
	// elements is the same for jsonElement.
	elements decoded[[]jsonText]
}

// decoded is the form of a value that neighbouring rows may have in common, as they do after unnest or a join.
type decoded[T any] struct {
	text  string
	value T
}

// of reports whether d is of these very bytes. That takes no time, however many they are.
func (d *decoded[T]) of(text string) bool {
	return len(text) > 0 && len(text) == len(d.text) && unsafe.StringData(text) == unsafe.StringData(d.text)
}

func (c *call) null(arg int) bool          { return c.args[arg].IsNull(c.row) }
func (c *call) int(arg int) int64          { return c.args[arg].Words[c.row] }
func (c *call) text(arg int) string        { return c.args[arg].Text(c.row) }
func (c *call) bytes(arg int) []byte       { return c.args[arg].Bytes(c.row) }
func (c *call) value(arg int) types.Value  { return c.args[arg].Value(c.row) }
func (c *call) argType(arg int) types.Type { return c.args[arg].Type }

func (c *call) values() []types.Value {
	values := make([]types.Value, len(c.args))
	for arg := range values {
		values[arg] = c.value(arg)
	}
	return values
}

func perRow[R cell](f func(*call) (R, error)) body {
	return stateful(func() Kernel { return rowKernel(f) }, true)
}

// cancelRows is how many rows a kernel of rowKernel computes between looks at whether to go on.
const cancelRows = 16

// rowKernel returns a kernel that calls f for each row.
func rowKernel[R cell](f func(*call) (R, error)) Kernel {
	write, c := writer[R](), new(call)
	return func(env Env, args []*vector.Vector, out *vector.Vector) error {
		*c = call{env: env, args: args, result: out.Type}
		for i := range out.Len {
			// A row can take milliseconds, as with numerics of thousands of digits or long texts.
			if i%cancelRows == cancelRows-1 && env != nil && env.Context().Err() != nil {
				return pgerror.From(context.Cause(env.Context()))
			}
			c.row = i
			switch r, err := f(c); err {
			case nil:
				write(out, i, r)
			case errNull:
				out.SetNull(i)
			default:
				return err
			}
		}
		out.Narrow()
		return nil
	}
}

func (b body) neverFailing() body { b.canFail = false; return b }
func (b body) usingEnv() body     { b.volatility = Stable; return b }

func pure1[A, R cell](f func(A) R) body {
	a := reader[A]()
	return perRow(func(c *call) (R, error) { return f(a(c.args[0], c.row)), nil }).neverFailing()
}

func pure2[A, B, R cell](f func(A, B) R) body {
	return try2(func(a A, b B) (R, error) { return f(a, b), nil }).neverFailing()
}

func pure3[A, B, C, R cell](f func(A, B, C) R) body {
	return try3(func(a A, b B, c C) (R, error) { return f(a, b, c), nil }).neverFailing()
}

func try1[A, R cell](f func(A) (R, error)) body {
	a := reader[A]()
	return perRow(func(c *call) (R, error) { return f(a(c.args[0], c.row)) })
}

func try2[A, B, R cell](f func(A, B) (R, error)) body {
	a, b := reader[A](), reader[B]()
	return perRow(func(c *call) (R, error) { return f(a(c.args[0], c.row), b(c.args[1], c.row)) })
}

func try3[A, B, C, R cell](f func(A, B, C) (R, error)) body {
	x, y, z := reader[A](), reader[B](), reader[C]()
	return perRow(func(c *call) (R, error) {
		return f(x(c.args[0], c.row), y(c.args[1], c.row), z(c.args[2], c.row))
	})
}

func env0[R cell](f func(Env) (R, error)) body {
	return perRow(func(c *call) (R, error) { return f(c.env) }).usingEnv()
}

func env1[A, R cell](f func(Env, A) (R, error)) body {
	a := reader[A]()
	return perRow(func(c *call) (R, error) { return f(c.env, a(c.args[0], c.row)) }).usingEnv()
}

func env2[A, B, R cell](f func(Env, A, B) (R, error)) body {
	a, b := reader[A](), reader[B]()
	return perRow(func(c *call) (R, error) {
		return f(c.env, a(c.args[0], c.row), b(c.args[1], c.row))
	}).usingEnv()
}
