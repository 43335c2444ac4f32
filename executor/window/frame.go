package window

import (
	"math"
	"sort"
	"time"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

const invalidFrameSize pgerror.Code = "22013"

// parts is the rows of a frame, in order: those before what is excluded, the current row if
// only its ties are, and those after.
type parts [3]span

// nth returns the frame's row n, from 1, or noRow.
func (p parts) nth(n int) int {
	for _, s := range p {
		if n >= 1 && n <= s.len() {
			return s.lo + n - 1
		}
		n -= s.len()
	}
	return noRow
}

// An edge returns the first row of a frame, or the row after its last.
type edge func(at *place) int

type framer struct {
	start, end edge
	exclude    plan.FrameExclusion
}

func (r *Rows) newFramer(frame plan.Frame) (_ *framer, err error) {
	f := &framer{exclude: frame.Exclude}
	if f.start, err = r.newEdge(frame.Unit, frame.Start, 0); err == nil {
		f.end, err = r.newEdge(frame.Unit, frame.End, 1)
	}
	return f, err
}

func (f *framer) parts(at *place) parts {
	whole, gap := span{f.start(at), f.end(at)}, at.peers
	var p parts
	switch f.exclude {
	case plan.ExcludeNothing:
		return parts{whole}
	case plan.ExcludeCurrentRow:
		gap = span{at.row, at.row + 1}
	case plan.ExcludeTies:
		p[1] = span{max(at.row, whole.lo), min(at.row+1, whole.hi)}
	}
	p[0], p[2] = span{whole.lo, min(whole.hi, gap.lo)}, span{max(whole.lo, gap.hi), whole.hi}
	return p
}

// newEdge returns a frame's start if past is 0, and its end if past is 1.
func (r *Rows) newEdge(unit plan.FrameUnit, bound plan.FrameBound, past int) (edge, error) {
	shift := 0
	switch bound.Kind {
	case plan.UnboundedPreceding:
		return func(at *place) int { return at.partition.lo }, nil
	case plan.UnboundedFollowing:
		return func(at *place) int { return at.partition.hi }, nil
	case plan.Preceding, plan.Following:
		offset, which := bound.Offset.Value, [...]string{"starting", "ending"}[past]
		switch {
		case offset.Null:
			return nil, pgerror.New(pgerror.NullValueNotAllowed, "frame %s offset must not be null", which)
		case unit == plan.RangeFrame:
			return r.newRangeEdge(bound, past)
		case offset.Word < 0:
			return nil, pgerror.New(invalidFrameSize, "frame %s offset must not be negative", which)
		}
		if shift = int(min(offset.Word, int64(r.n))); bound.Kind == plan.Preceding {
			shift = -shift
		}
	}
	if unit == plan.RowsFrame {
		return func(at *place) int { return min(max(at.row+shift+past, at.partition.lo), at.partition.hi) }, nil
	}
	return func(at *place) int { return int(r.groups[min(max(at.group+shift+past, at.groups.lo), at.groups.hi)]) }, nil
}

// newRangeEdge finds by binary search the first row whose key is not before the current row's shifted one, or is after it.
func (r *Rows) newRangeEdge(bound plan.FrameBound, past int) (edge, error) {
	if !validOffset(bound.Offset) {
		return nil, pgerror.New(invalidFrameSize, "invalid preceding or following size in window function")
	}
	key := expr.Column(1, r.order[0].Type)
	keys, err := r.mapKeys(cast(key, bound.Shift.Result))
	if err != nil {
		return nil, err
	}
	var limits *vector.Vector
	if keys.Type == types.Time || keys.Type == types.TimeTZ {
		limits = shiftTimes(keys, bound)
	} else {
		limits, err = r.mapKeys(expr.Call(bound.Shift.Func, bound.Shift.Result, cast(key, bound.Shift.Args[0]), cast(bound.Offset, bound.Shift.Args[1])))
	}
	if err != nil {
		return nil, err
	}
	ascending, toward, nullSide := 1, 1, 1
	if r.keys[0].Desc {
		ascending = -1
	}
	if bound.Kind == plan.Preceding {
		toward = -1
	}
	if r.keys[0].NullsFirst {
		nullSide = -1
	}
	return func(at *place) int {
		if keys.IsNull(at.row) {
			return int(r.groups[at.group+past])
		}
		// A limit that overflowed lies beyond every key, and so does infinity less infinity.
		beyond := limits.IsNull(at.row) || isNaN(limits, at.row) && !isNaN(keys, at.row)
		return at.partition.lo + sort.Search(at.partition.len(), func(i int) bool {
			switch row := at.partition.lo + i; {
			case keys.IsNull(row):
				return nullSide > 0
			case beyond && isNaN(keys, row):
				return ascending > 0
			case beyond:
				return toward < 0
			default:
				return vector.Compare(keys, row, limits, at.row)*ascending >= past
			}
		})
	}, nil
}

// shiftTimes moves times of day by a bound's offset. Unlike the operators, it does not wrap around at midnight.
func shiftTimes(keys *vector.Vector, bound plan.FrameBound) *vector.Vector {
	const pastAnyZone = 100 * time.Hour
	micros := min(types.DecodeDuration([]byte(bound.Offset.Value.Bytes)).Micros, pastAnyZone.Microseconds())
	if bound.Shift.Func.Name == "-" {
		micros = -micros
	}
	limits := vector.New(keys.Type, keys.Len)
	for row := range keys.Len {
		switch {
		case keys.IsNull(row):
			limits.SetNull(row)
		case keys.Type == types.Time:
			limits.Words[row] = keys.Words[row] + micros
		default:
			t := types.DecodeZonedTime(keys.Bytes(row))
			t.Micros += micros
			limits.SetTail(row, t.Append(limits.Tail()))
		}
	}
	return limits
}

func isNaN(v *vector.Vector, row int) bool {
	if v.Wide {
		return math.IsNaN(v.Decimal(row).Float64())
	}
	return v.Type.Layout() == types.LayoutFloat && math.IsNaN(v.Floats()[row])
}

func validOffset(offset *expr.Expr) bool {
	zero := types.Value{}
	switch offset.Type.Layout() {
	case types.LayoutFloat:
		return !math.IsNaN(offset.Value.Float()) && offset.Value.Float() >= 0
	case types.LayoutNumeric:
		return offset.Value.Decimal().Float64() >= 0
	case types.LayoutBytes:
		zero.Bytes = string(types.Duration{}.Append(nil))
	}
	return types.Compare(offset.Type, offset.Value, zero) >= 0
}

func cast(e *expr.Expr, to types.Type) *expr.Expr {
	if e.Type.OID == to.OID {
		return e
	}
	f, ok := function.FindCast(e.Type, to, function.Explicit)
	if !ok {
		panic(pgerror.Internal("a frame needs a cast from %s to %s", e.Type, to))
	}
	return expr.Call(f, to, e)
}

// mapKeys evaluates e, whose column 1 is the order key, on every row. A row on which it overflows is NULL.
func (r *Rows) mapKeys(e *expr.Expr) (*vector.Vector, error) {
	p, err := expr.NewProjection([]*expr.Expr{e}, expr.Scope{Env: r.env, Input: []expr.ColID{1}})
	if err != nil {
		return nil, err
	}
	out, part := vector.New(e.Type, 0), new(vector.Vector)
	var evaluate func(lo, hi int) error
	evaluate = func(lo, hi int) error {
		part.Slice(r.order[0], lo, hi)
		b, err := p.Eval(&vector.Batch{Len: hi - lo, Cols: []*vector.Vector{part}}, nil)
		switch {
		case err == nil:
			out.Append(b.Cols[0], nil)
		case pgerror.From(err).Code[:2] != pgerror.DataException[:2]:
			return err
		case hi-lo == 1:
			out.Append(vector.FromValues(e.Type, types.Null), nil)
		default:
			if err := evaluate(lo, (lo+hi)/2); err != nil {
				return err
			}
			return evaluate((lo+hi)/2, hi)
		}
		return nil
	}
	for lo := 0; lo < r.n && err == nil; lo += vector.BatchRows {
		if err = r.check(); err == nil {
			err = evaluate(lo, min(lo+vector.BatchRows, r.n))
		}
	}
	return out, err
}
