package expr

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

var errZero = errors.New("zero")

// failOnZero is its argument, unless that is 0.
var failOnZero = &function.Func{Name: "nonzero", Kind: function.Operator, Strict: true, CanFail: true, NewKernel: func() function.Kernel {
	return func(_ function.Env, args []*vector.Vector, out *vector.Vector) error {
		if copy(out.Words, args[0].Words); slices.Contains(out.Words, 0) {
			return errZero
		}
		return nil
	}
}}

// Columns 1 to 8 have these types, each twice.
var testTypes = []types.Type{types.Int8, types.Float8, types.Numeric, types.Text}

type generator struct{ *rand.Rand }

func (g generator) value(t types.Type, scale int) types.Value {
	i := g.Int64N(7) - 3
	switch {
	case g.IntN(8) == 0:
		return types.Null
	case t == types.Float8:
		return types.FloatValue([]float64{float64(i), math.Copysign(0, -1), math.NaN()}[g.IntN(3)])
	case t == types.Text:
		return types.TextValue("abc"[:g.IntN(4)])
	case g.IntN(8) == 0:
		i = []int64{math.MinInt64, math.MaxInt64}[g.IntN(2)]
	}
	if t == types.Numeric {
		return types.DecimalValue(types.NewDecimal(i, scale))
	}
	return types.IntValue(i)
}

func (g generator) column(t types.Type, n int) *vector.Vector {
	values, scale, mixed := make([]types.Value, n), g.IntN(2), g.IntN(3) == 0
	for i := range values {
		values[i] = g.value(t, scale+g.IntN(1+b2i(mixed)))
	}
	v := vector.FromValues(t, values...)
	if g.IntN(2) == 0 {
		return v
	}
	v.Seal()
	coded := new(vector.Vector)
	coded.ResetCodes(v, n)
	for i := range coded.Codes {
		coded.Codes[i] = uint32(g.IntN(n))
		coded.MakeNulls()[i] = v.IsNull(int(coded.Codes[i]))
	}
	return coded
}

func (g generator) expr(t types.Type, depth int) *Expr {
	if t == types.Bool {
		return g.condition(depth)
	}
	switch choice := g.IntN(3 + 3*min(depth, 1)); {
	case choice == 0:
		return Const(t, g.value(t, g.IntN(3)))
	case choice == 3:
		return &Expr{Op: OpCase, Type: t, Args: []*Expr{g.condition(depth - 1), g.expr(t, depth-1), g.condition(0), g.expr(t, 0), g.expr(t, depth-1)}}
	case choice == 4:
		return &Expr{Op: OpCoalesce, Type: t, Args: []*Expr{g.expr(t, depth-1), g.expr(t, 0), g.expr(t, depth-1)}}
	case choice == 5 && t == types.Int8:
		return Call(failOnZero, t, g.expr(t, depth-1))
	}
	return Column(ColID(1+2*slices.Index(testTypes, t)+g.IntN(2)), t)
}

func (g generator) condition(depth int) *Expr {
	t := testTypes[g.IntN(len(testTypes))]
	switch g.IntN(4 + 3*min(depth, 1)) {
	case 0:
		return Predicate(OpIsNull+Op(g.IntN(2)), g.expr(t, depth))
	case 1:
		return Predicate(OpIn, g.expr(t, depth), Const(t, g.value(t, 1)), g.expr(t, 0), Const(t, g.value(t, 0)))
	case 2:
		column := Column(ColID(1+2*slices.Index(testTypes, t)), t)
		return And(Predicate(OpGe, column, Const(t, g.value(t, 1))), Predicate(OpLt, column, Const(t, g.value(t, 0))))
	case 4:
		return Predicate(OpNot, g.condition(depth-1))
	case 5, 6:
		return Predicate(OpAnd+Op(g.IntN(2)), g.condition(depth-1), g.condition(depth-1), g.condition(0))
	}
	return Predicate(OpEq+Op(g.IntN(7)), g.expr(t, depth), g.expr(t, depth))
}

// reference evaluates e on one row in the plainest way. It sets *failed if the row reaches an error.
func reference(e *Expr, row []types.Value, failed *bool) types.Value {
	arg := func(i int) types.Value { return reference(e.Args[i], row, failed) }
	compare := func(op Op, l, r types.Value) types.Value {
		if l.Null || r.Null {
			return types.Null
		}
		return types.BoolValue(op.Holds(types.Compare(e.Args[0].Type, l, r)))
	}
	connect := func(first int, decisive types.Value, term func(int) types.Value) types.Value {
		result := types.BoolValue(decisive.Word == 0)
		for i := first; i < len(e.Args) && result != decisive; i++ {
			if v := term(i); v.Null || v == decisive {
				result = v
			}
		}
		return result
	}
	switch e.Op {
	case OpColumn:
		return row[e.Col-1]
	case OpConst:
		return e.Value
	case OpCall:
		v := arg(0)
		*failed = *failed || v == types.IntValue(0)
		return v
	case OpAnd, OpOr:
		return connect(0, types.BoolValue(e.Op == OpOr), arg)
	case OpIn:
		operand := arg(0)
		return connect(1, True.Value, func(i int) types.Value { return compare(OpEq, operand, arg(i)) })
	case OpNot:
		return compare(OpEq, arg(0), False.Value)
	case OpIsNull, OpIsNotNull:
		return types.BoolValue(arg(0).Null == (e.Op == OpIsNull))
	case OpNotDistinct:
		l, r := arg(0), arg(1)
		return types.BoolValue(l.Null && r.Null || compare(OpEq, l, r) == True.Value)
	case OpCase:
		for i := 0; i+1 < len(e.Args); i += 2 {
			if arg(i) == True.Value {
				return arg(i + 1)
			}
		}
		return arg(len(e.Args) - 1)
	case OpCoalesce:
		v := types.Null
		for i := 0; i < len(e.Args) && v.Null; i++ {
			v = arg(i)
		}
		return v
	}
	return compare(e.Op, arg(0), arg(1))
}

func TestEvaluatorAgreesWithReference(t *testing.T) {
	g, scope := generator{rand.New(rand.NewPCG(1, 2))}, Scope{Input: []ColID{1, 2, 3, 4, 5, 6, 7, 8}}
	for range 3000 {
		exprs := []*Expr{g.condition(3), g.expr(testTypes[g.IntN(len(testTypes))], 2)}
		projection, err := NewProjection(exprs, scope)
		filter, filterErr := NewFilter(exprs[0], scope)
		if err != nil || filterErr != nil {
			t.Fatal(err, filterErr)
		}
		for range 3 {
			b := &vector.Batch{Len: 1 + g.IntN(9)}
			for i := range scope.Input {
				b.Cols = append(b.Cols, g.column(testTypes[i/2], b.Len))
			}
			checkBatch(t, exprs, projection, filter, b)
		}
	}
}

func checkBatch(t *testing.T, exprs []*Expr, projection *Projection, filter *Filter, b *vector.Batch) {
	t.Helper()
	text := func(e *Expr) string { return Format(e, func(id ColID) string { return string(rune('a' + id - 1)) }) }
	want, failed, passing := make([][]types.Value, len(exprs)), false, []uint32{}
	for row := range b.Len {
		var values []types.Value
		for _, v := range b.Cols {
			values = append(values, v.Value(row))
		}
		for i, e := range exprs {
			want[i] = append(want[i], reference(e, values, &failed))
		}
		if want[0][row] == True.Value {
			passing = append(passing, uint32(row))
		}
	}
	got, err := projection.Eval(b, nil)
	if failed != (err != nil) {
		t.Fatalf("%s, %s: error %v, but a row reaches one: %v", text(exprs[0]), text(exprs[1]), err, failed)
	}
	if failed {
		return
	}
	for i, e := range exprs {
		for row := range b.Len {
			if v := got.Cols[i].Value(row); v != want[i][row] {
				t.Fatalf("%s: row %d is %+v, want %+v", text(e), row, v, want[i][row])
			}
		}
	}
	if rows, err := filter.Select(b); err != nil || !slices.Equal(rows, passing) {
		t.Fatalf("%s: selects %v, %v; want %v", text(exprs[0]), rows, err, passing)
	}
}
