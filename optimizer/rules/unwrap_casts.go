package rules

import (
	"math"

	"github.com/winnowdb/winnow/optimizer/constraints"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
)

const microsPerDay = 86_400_000_000

// unwrapCast turns CAST(x) op constant into x op constant, which zone maps can answer.
// A constant that falls between two values of x is rounded down: x < 2.5 is x <= 2, and x >= 2.5 is x > 2.
func (p *planner) unwrapCast(e *expr.Expr) *expr.Expr {
	if !e.Op.IsComparison() && e.Op != expr.OpIn {
		return e
	}
	cast := e.Args[0]
	if cast.Op != expr.OpCall || cast.Func.Kind != function.Cast || cast.Type.Mod >= 0 {
		return e
	}
	op, args := e.Op, []*expr.Expr{cast.Args[0]}
	for _, constant := range e.Args[1:] {
		if constant.Op != expr.OpConst || constant.Value.Null {
			return e
		}
		floor, exact := p.floorAs(cast.Args[0].Type, cast.Type, constant)
		switch {
		case floor == nil:
			return e
		case exact:
		case op == expr.OpLt || op == expr.OpLe:
			op = expr.OpLe
		case op == expr.OpGt || op == expr.OpGe:
			op = expr.OpGt
		default:
			return e
		}
		args = append(args, floor)
	}
	return p.unwrapCast(expr.Predicate(op, args...))
}

// floorAs returns the greatest constant comparable with from whose cast is at most c, and whether
// the two are equal. It returns nil unless the cast keeps all values apart and in order.
func (p *planner) floorAs(from, to types.Type, c *expr.Expr) (floor *expr.Expr, exact bool) {
	switch {
	case constraints.IsInteger(from) && constraints.IsInteger(to) && from.Size() <= to.Size():
		return c, true
	case from.OID == types.OIDVarchar && to.OID == types.OIDText:
		return c, true
	case constraints.IsInteger(from) && to.OID == types.OIDNumeric:
		whole, exact := c.Value.Decimal().Floor(0)
		return integerWithin(whole), exact
	case constraints.IsInteger(from) && from.OID != types.OIDInt8 && to.OID == types.OIDFloat8:
		if f := c.Value.Float(); math.Abs(f) < 1<<53 {
			return integerWithin(int64(math.Floor(f))), f == math.Floor(f)
		}
	case from.OID == types.OIDDate && to.OID == types.OIDTimestamp && integerWithin(c.Value.Word) != nil:
		days, rest := c.Value.Word/microsPerDay, c.Value.Word%microsPerDay
		if rest < 0 {
			days--
		}
		return expr.Const(types.Date, types.IntValue(days)), rest == 0
	case from.OID == types.OIDTimestamp && to.OID == types.OIDTimestampTZ:
		return p.localTime(c.Value.Word), true
	case from.OID == types.OIDDate && to.OID == types.OIDTimestampTZ:
		if local := p.localTime(c.Value.Word); local != nil {
			return p.floorAs(from, types.Timestamp, local)
		}
	}
	return nil, false
}

// localTime returns what the session's clocks show at an instant. It returns nil within a day of their being set
// forward or back, where local times and instants are in different orders, and if the plan may meet another zone.
func (p *planner) localTime(instant int64) *expr.Expr {
	if p.config.reusable || !types.ValidTimestamp(instant) {
		return nil
	}
	zone := p.env.Style().Location()
	offset, local := types.OffsetAt(zone, instant), types.ToLocal(zone, instant)
	if types.OffsetAt(zone, instant-microsPerDay) != offset || types.OffsetAt(zone, instant+microsPerDay) != offset || !types.ValidTimestamp(local) {
		return nil
	}
	return expr.Const(types.Timestamp, types.IntValue(local))
}

// integerWithin returns a bigint, or nil for the extremes, which stand for what lies beyond.
func integerWithin(i int64) *expr.Expr {
	if i == math.MinInt64 || i == math.MaxInt64 {
		return nil
	}
	return expr.Const(types.Int8, types.IntValue(i))
}
