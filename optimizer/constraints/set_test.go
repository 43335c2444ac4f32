package constraints

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
)

// world is three integer columns, x, y and z, whose ids are 1 to 3.
func world() (*plan.Metadata, []*expr.Expr) {
	meta := &plan.Metadata{}
	var cols []*expr.Expr
	for _, name := range []string{"x", "y", "z"} {
		cols = append(cols, meta.Ref(meta.NewColumn(plan.Column{Name: name, Type: types.Int4})))
	}
	return meta, cols
}

func number(i int64) *expr.Expr { return expr.Const(types.Int4, types.IntValue(i)) }

func text(conds ...*expr.Expr) string {
	return expr.Format(expr.And(conds...), func(id expr.ColID) string { return "xyz"[id-1 : id] })
}

func TestVerdicts(t *testing.T) {
	meta, cols := world()
	x, y, z, p := cols[0], cols[1], cols[2], expr.Predicate
	for _, c := range []struct{ known, follows *expr.Expr }{
		{p(expr.OpGt, x, number(5)), p(expr.OpGt, x, number(3))},
		{p(expr.OpGt, x, number(5)), p(expr.OpLe, number(6), x)},
		{p(expr.OpLt, x, y), p(expr.OpGe, y, x)},
		{p(expr.OpLt, x, y), p(expr.OpIsNotNull, y)},
		{expr.And(p(expr.OpLt, x, z), p(expr.OpEq, x, y)), p(expr.OpNe, y, z)},
		{p(expr.OpIn, x, number(1), number(3)), p(expr.OpNe, x, number(2))},
		{expr.Or(p(expr.OpEq, x, number(1)), p(expr.OpGt, x, number(4))), p(expr.OpGt, x, number(0))},
		{expr.And(p(expr.OpLt, x, number(2)), p(expr.OpGt, y, number(2))), p(expr.OpLt, x, y)},
	} {
		s := NewDeriver(nil, meta).NewSet()
		if s.Add(c.known); !s.Implies(c.follows) || s.Impossible() {
			t.Errorf("%s does not give %s", text(c.known), text(c.follows))
		}
		if s.Add(p(expr.OpNot, c.follows)); !s.Impossible() {
			t.Errorf("%s does not rule out NOT %s", text(c.known), text(c.follows))
		}
	}
}

func drawCondition(t *rapid.T, cols []*expr.Expr, depth int) *expr.Expr {
	col := func() *expr.Expr { return rapid.SampledFrom(cols).Draw(t, "column") }
	operand := func() *expr.Expr {
		return rapid.SampledFrom([]*expr.Expr{col(), col(), number(1), number(2), expr.Const(types.Int4, types.Null)}).Draw(t, "operand")
	}
	part := func() *expr.Expr { return drawCondition(t, cols, depth-1) }
	last := expr.OpIn
	if depth > 0 {
		last = expr.OpCoalesce
	}
	switch op := expr.Op(rapid.IntRange(int(expr.OpEq), int(last)).Draw(t, "op")); op {
	case expr.OpIn:
		return expr.Predicate(op, col(), operand(), operand())
	case expr.OpAnd, expr.OpOr:
		return expr.Predicate(op, part(), part())
	case expr.OpNot, expr.OpCase:
		return expr.Predicate(expr.OpNot, part())
	case expr.OpIsNull, expr.OpIsNotNull:
		return expr.Predicate(op, col())
	case expr.OpCoalesce:
		return expr.Predicate(op, part(), expr.Const(types.Bool, types.BoolValue(rapid.Bool().Draw(t, "fallback"))))
	default:
		return expr.Predicate(op, operand(), col())
	}
}

// TestClaimsHoldOfEveryRow checks what a set says against the evaluator, on all rows of a small range.
func TestClaimsHoldOfEveryRow(t *testing.T) {
	meta, cols := world()
	values := []*expr.Expr{number(0), number(1), number(2), number(3), expr.Const(types.Int4, types.Null)}
	rapid.Check(t, func(t *rapid.T) {
		conds := make([]*expr.Expr, rapid.IntRange(1, 4).Draw(t, "conditions"))
		for i := range conds {
			conds[i] = drawCondition(t, cols, 2)
		}
		s := NewDeriver(nil, meta).NewSet()
		needed, _ := s.Sift(conds)
		claims := slices.Concat(conds, s.Summary([]expr.ColID{1, 2}).Conds)
		for i := range 125 {
			row := map[expr.ColID]*expr.Expr{1: values[i%5], 2: values[i/5%5], 3: values[i/25]}
			fails := func(cond *expr.Expr) bool {
				v, err := expr.Fold(nil, cond.Substitute(row))
				return err != nil || v != types.BoolValue(true)
			}
			if !slices.ContainsFunc(needed, fails) && (s.Impossible() || slices.ContainsFunc(claims, fails)) {
				t.Fatalf("row %d passes %s, but not %s (impossible: %v)", i, text(needed...), text(claims...), s.Impossible())
			}
		}
	})
}
