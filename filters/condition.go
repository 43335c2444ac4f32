package filters

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
)

// Zones is the summary of some rows, by column.
type Zones struct {
	// Env serves the functions that are applied to bounds.
	Env function.Env
	Of  func(expr.ColID) Zone
}

// Test returns what the zones prove about a condition.
func (zs Zones) Test(cond *expr.Expr) Verdict {
	switch cond.Op {
	case expr.OpAnd:
		return zs.combine(cond.Args, CannotMatch, AllMatch)
	case expr.OpOr:
		return zs.combine(cond.Args, AllMatch, CannotMatch)
	case expr.OpTry:
		// A comparison is decided only by bounds that were computed without an error.
		tried := cond.Args[0]
		if v := zs.Test(tried); v == AllMatch || !tried.CanFail() || tried.Op.IsComparison() || tried.Op == expr.OpIn {
			return v
		}
		return MayMatch
	case expr.OpIsNull, expr.OpIsNotNull:
		return testNull(zs.Zone(cond.Args[0]), cond.Op == expr.OpIsNull)
	case expr.OpIn:
		return zs.testIn(cond.Args[0], cond.Args[1:])
	case expr.OpNot:
		return zs.Zone(cond.Args[0]).Test(types.Bool, expr.OpEq, types.BoolValue(false))
	}
	if cond.Op.IsComparison() {
		return testOrder(cond.Args[0].Type, zs.Zone(cond.Args[0]), cond.Op, zs.Zone(cond.Args[1]))
	}
	if cond.Op == expr.OpCall && cond.Func.Name == "~~" {
		if verdict := zs.testLike(cond.Args[0], cond.Args[1]); verdict != MayMatch {
			return verdict
		}
	}
	return zs.Zone(cond).Test(types.Bool, expr.OpEq, types.BoolValue(true))
}

// combine is decisive if any argument is, and otherwise unanimous if all are.
func (zs Zones) combine(args []*expr.Expr, decisive, unanimous Verdict) Verdict {
	result := unanimous
	for _, arg := range args {
		switch zs.Test(arg) {
		case decisive:
			return decisive
		case MayMatch:
			result = MayMatch
		}
	}
	return result
}

// Zone returns the zone of an expression. Bounds pass through monotone functions, and
// through any steady function of columns that each hold a single value, as partitions do.
func (zs Zones) Zone(e *expr.Expr) Zone {
	switch {
	case e.Op == expr.OpColumn:
		return zs.Of(e.Col)
	case e.Op == expr.OpConst:
		return single(e.Value)
	case e.Op != expr.OpCall || e.Func.Volatility == function.Volatile:
		return Zone{}
	case e.Func.Relabel:
		return zs.Zone(e.Args[0])
	}
	lo, hi := make([]*expr.Expr, len(e.Args)), make([]*expr.Expr, len(e.Args))
	varying, noNulls := 0, true
	for i, arg := range e.Args {
		z := zs.Zone(arg)
		if z.AllNull && e.Func.Strict {
			return single(types.Null)
		}
		// An infinity passes through a function that fails on the dates next to it.
		if !z.HasMin || !z.HasMax || e.CallCanFail() && z.Min != z.Max && (infiniteTime(arg.Type, z.Min) || infiniteTime(arg.Type, z.Max)) {
			return Zone{}
		}
		if arg.Op != expr.OpConst && (z.Min != z.Max || !z.NoNulls() || !arg.Type.EqualIsSame()) {
			varying++
		}
		noNulls = noNulls && z.NoNulls()
		lo[i], hi[i] = expr.Const(arg.Type, z.Min), expr.Const(arg.Type, z.Max)
	}
	if varying > 1 || varying == 1 && (!e.Func.Strict || !e.Monotone(zs.Env)) {
		return Zone{}
	}
	least, errLo := expr.Fold(zs.Env, e.WithArgs(lo...))
	greatest, errHi := expr.Fold(zs.Env, e.WithArgs(hi...))
	if errLo != nil || errHi != nil || least.Null || greatest.Null {
		return Zone{}
	}
	return Zone{Min: least, Max: greatest, HasMin: true, HasMax: true, NullsKnown: noNulls}
}

func infiniteTime(t types.Type, v types.Value) bool {
	switch t.OID {
	case types.OIDDate:
		return !types.IsFiniteDate(v.Word)
	case types.OIDTimestamp, types.OIDTimestampTZ:
		return !types.IsFiniteTimestamp(v.Word)
	}
	return false
}

func single(v types.Value) Zone {
	if v.Null {
		return Zone{AllNull: true}
	}
	return Zone{Min: v, Max: v, HasMin: true, HasMax: true, NullsKnown: true}
}

func testNull(z Zone, wantNull bool) Verdict {
	switch {
	case !z.AllNull && !z.NoNulls():
		return MayMatch
	case z.AllNull == wantNull:
		return AllMatch
	}
	return CannotMatch
}

// Test returns what z proves about comparing its column, of type t, with a value.
func (z Zone) Test(t types.Type, op expr.Op, value types.Value) Verdict {
	return testOrder(t, z, op, single(value))
}

func testOrder(t types.Type, l Zone, op expr.Op, r Zone) Verdict {
	switch {
	case l.AllNull || r.AllNull || always(t, l, op.Negate(), r):
		return CannotMatch
	case l.NoNulls() && r.NoNulls() && always(t, l, op, r):
		return AllMatch
	}
	return MayMatch
}

// always reports whether every value within l stands in relation op to every value within r.
func always(t types.Type, l Zone, op expr.Op, r Zone) bool {
	switch op {
	case expr.OpLt, expr.OpLe:
		return l.HasMax && r.HasMin && op.Holds(types.Compare(t, l.Max, r.Min))
	case expr.OpGt, expr.OpGe:
		return always(t, r, op.Commute(), l)
	case expr.OpEq:
		return always(t, l, expr.OpLe, r) && always(t, l, expr.OpGe, r)
	}
	return always(t, l, expr.OpLt, r) || always(t, l, expr.OpGt, r)
}

func (zs Zones) testIn(operand *expr.Expr, items []*expr.Expr) Verdict {
	z := zs.Zone(operand)
	for _, item := range items {
		if verdict := testOrder(operand.Type, z, expr.OpEq, zs.Zone(item)); verdict != CannotMatch {
			return verdict
		}
	}
	return CannotMatch
}

// testLike rules out zones that hold no text with the pattern's literal prefix.
func (zs Zones) testLike(operand, pattern *expr.Expr) Verdict {
	if pattern.Op != expr.OpConst || pattern.Value.Null || !operand.Type.Bytewise() {
		return MayMatch
	}
	prefix := pattern.Value.Bytes
	if i := strings.IndexAny(prefix, `%_\`); i >= 0 {
		prefix = prefix[:i]
	}
	z := zs.Zone(operand)
	if z.HasMax && z.Max.Bytes < prefix || z.HasMin && z.Min.Bytes > prefix && !strings.HasPrefix(z.Min.Bytes, prefix) {
		return CannotMatch
	}
	return MayMatch
}

// Required returns the few constants of which a column must equal one for cond to be true, if cond says so.
func Required(cond *expr.Expr) (values []types.Value) {
	if cond.Op != expr.OpEq && cond.Op != expr.OpIn || len(cond.Args) > maxListed+1 || cond.Args[0].Op != expr.OpColumn {
		return nil
	}
	if slices.ContainsFunc(cond.Args[1:], func(e *expr.Expr) bool { return e.Op != expr.OpConst || e.Value.Null }) {
		return nil
	}
	for _, item := range cond.Args[1:] {
		values = append(values, item.Value)
	}
	return values
}
