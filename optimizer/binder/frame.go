package binder

import (
	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// The bits of WindowDef.FrameOptions. The bit for an end is that for the same start, shifted left by one.
const (
	frameGiven              = 0x1
	frameRows               = 0x4
	frameGroups             = 0x8
	frameUnboundedPreceding = 0x20
	frameUnboundedFollowing = 0x80
	framePreceding          = 0x800
	frameFollowing          = 0x2000
	frameExcludeCurrentRow  = 0x8000
	frameExcludeGroup       = 0x10000
	frameExcludeTies        = 0x20000
)

func (l *level) frame(w *window) (f plan.Frame, err error) {
	options := w.def.FrameOptions
	switch {
	case options&frameRows != 0:
		f.Unit = plan.RowsFrame
	case options&frameGroups != 0 && len(w.order) == 0:
		return f, errorAt(w.def.Location, pgerror.WindowingError, "GROUPS mode requires an ORDER BY clause")
	case options&frameGroups != 0:
		f.Unit = plan.GroupsFrame
	}
	switch {
	case options&frameExcludeCurrentRow != 0:
		f.Exclude = plan.ExcludeCurrentRow
	case options&frameExcludeGroup != 0:
		f.Exclude = plan.ExcludeGroup
	case options&frameExcludeTies != 0:
		f.Exclude = plan.ExcludeTies
	}
	if f.Start, err = l.frameBound(w, f.Unit, options, w.def.StartOffset); err != nil {
		return f, err
	}
	f.End, err = l.frameBound(w, f.Unit, options>>1, w.def.EndOffset)
	return f, err
}

func (l *level) frameBound(w *window, unit plan.FrameUnit, options int32, offset *pg_query.Node) (b plan.FrameBound, err error) {
	switch {
	case options&frameUnboundedPreceding != 0:
		return plan.FrameBound{Kind: plan.UnboundedPreceding}, nil
	case options&frameUnboundedFollowing != 0:
		return plan.FrameBound{Kind: plan.UnboundedFollowing}, nil
	case options&framePreceding != 0:
		b.Kind = plan.Preceding
	case options&frameFollowing != 0:
		b.Kind = plan.Following
	default:
		return plan.FrameBound{Kind: plan.CurrentRow}, nil
	}
	switch unit {
	case plan.RowsFrame:
		b.Offset, err = l.rowCount(inRows, "ROWS", offset)
	case plan.GroupsFrame:
		b.Offset, err = l.rowCount(inGroups, "GROUPS", offset)
	default:
		err = l.rangeOffset(&b, w, offset)
	}
	return b, err
}

// rangeOffset binds the offset of a RANGE bound, and the operator that applies it to the order key.
func (l *level) rangeOffset(b *plan.FrameBound, w *window, node *pg_query.Node) error {
	if len(w.order) != 1 {
		return errorAt(w.def.Location, pgerror.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
	}
	offset, err := l.operandIn(inRange, node)
	if err != nil {
		return err
	}
	key := w.order[0]
	keyType, offsetType, ok := rangeTypes(key.Type)
	if !ok {
		return errorAt(offset.location(), pgerror.FeatureNotSupported,
			"RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s", label(key.Type))
	}
	if isUnknown(offset.Type) && offsetType == types.Int8 {
		if offset.Expr, err = l.coerce(offset, key.Type); err != nil {
			return err
		}
	}
	if !castable(offset.Type, offsetType, function.Implicit) {
		return errorAt(offset.location(), pgerror.FeatureNotSupported,
			"RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s and offset type %s", label(key.Type), label(offset.Type)).
			WithHint("Cast the offset value to an appropriate type.")
	}
	op := "+"
	if (b.Kind == plan.Preceding) != key.desc {
		op = "-"
	}
	shift, err := function.ResolveOperator(op, []types.Type{keyType, offsetType})
	if err != nil {
		return placed(err, offset.location())
	}
	b.Shift = &shift
	if b.Offset, err = l.coerce(offset, shift.Args[1]); err != nil {
		return err
	}
	return l.checkNoVariables(b.Offset, "RANGE")
}

// rangeTypes returns the types in which a key and an offset are added. Integers are
// added as bigint, so that a bound beyond the key's own type is no error.
func rangeTypes(key types.Type) (k, offset types.Type, ok bool) {
	switch key.OID {
	case types.OIDInt2, types.OIDInt4, types.OIDInt8:
		return types.Int8, types.Int8, true
	case types.OIDFloat4, types.OIDFloat8:
		return types.Float8, types.Float8, true
	case types.OIDNumeric:
		return types.Numeric, types.Numeric, true
	case types.OIDDate, types.OIDTime, types.OIDTimeTZ, types.OIDTimestamp, types.OIDTimestampTZ, types.OIDInterval:
		return bare(key), types.Interval, true
	}
	return k, offset, false
}
