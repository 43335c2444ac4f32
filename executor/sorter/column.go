package sorter

import (
	"context"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// sortable returns v as words or bytes that sort as its values do. If ctx ends, they are arbitrary.
func sortable(ctx context.Context, v *vector.Vector) *vector.Vector {
	ordered := new(vector.Vector)
	switch {
	case v.Type.Layout() == types.LayoutFloat:
		v.OrderedWords(ordered)
	case !v.Spanned() || v.Type.Bytewise():
		return v
	case v.Wide && atOneScale(ctx, v, ordered):
	default:
		ordered.Reset(types.Bytea, v.Len)
		clear(ordered.Words)
		for i := 0; i < v.Len && !stopped(ctx, i); i++ {
			if !v.IsNull(i) {
				ordered.SetTail(i, types.AppendBytesKey(ordered.Tail(), v.Type, v.Bytes(i)))
			}
		}
	}
	ordered.Nulls = v.Nulls
	return ordered
}

// atOneScale writes wide numerics to out as integers, if they fit. Often they are wide only because their scales differ.
func atOneScale(ctx context.Context, v, out *vector.Vector) (fit bool) {
	scale := 0
	for i := 0; i < v.Len && !stopped(ctx, i); i++ {
		if !v.IsNull(i) {
			scale = max(scale, v.Decimal(i).Scale())
		}
	}
	out.Reset(types.Int8, v.Len)
	for i := 0; i < v.Len && !stopped(ctx, i); i++ {
		if !v.IsNull(i) {
			if out.Words[i], fit = v.Decimal(i).Floor(scale); !fit {
				return false
			}
		}
	}
	return true
}

// stopped checks for cancellation at every so many values of i.
func stopped(ctx context.Context, i int) bool { return i&0xffff == 0xffff && ctx.Err() != nil }
