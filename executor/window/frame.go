package window

import (
	"cmp"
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

// framer finds frames for one goroutine.
type framer struct {
	start, end edge
	exclude    plan.FrameExclusion
	// err is the first failure to load a page. The frames found since are arbitrary, within their partitions.
	err error
}

func (r *Rows) newFramer(frame plan.Frame) (_ *framer, err error) {
	f := &framer{exclude: frame.Exclude}
	if f.start, err = r.newEdge(f, frame.Unit, frame.Start, 0); err == nil {
		f.end, err = r.newEdge(f, frame.Unit, frame.End, 1)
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
func (r *Rows) newEdge(f *framer, unit plan.FrameUnit, bound plan.FrameBound, past int) (edge, error) {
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
			return r.newRangeEdge(f, bound, past)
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
	if shift == 0 {
		return func(at *place) int { return at.peersEdge(past) }, nil
	}
	return func(at *place) int { return r.groups.nth(min(max(at.group+shift+past, at.groups.lo), at.groups.hi)) }, nil
}

func (at *place) peersEdge(past int) int { return at.peers.lo + past*at.peers.len() }

// newRangeEdge finds the first row whose key is not before the current row's shifted one, or is after it.
func (r *Rows) newRangeEdge(f *framer, bound plan.FrameBound, past int) (edge, error) {
	if !validOffset(bound.Offset) {
		return nil, pgerror.New(invalidFrameSize, "invalid preceding or following size in window function")
	}
	key := expr.Column(1, r.Order[0].Type)
	keys := r.newPager(r.mapKeys(cast(key, bound.Shift.Result)))
	shifted := r.newPager(r.keysAndLimits(key, bound))
	ascending, toward, nullSide := 1, 1, 1
	if r.Keys[0].Desc {
		ascending = -1
	}
	if bound.Kind == plan.Preceding {
		toward = -1
	}
	if r.Keys[0].NullsFirst {
		nullSide = -1
	}
	found := 0
	return func(at *place) int {
		current, err := shifted.at(at.row)
		if f.err = cmp.Or(f.err, err); f.err != nil || current.cols[0].IsNull(at.row-current.lo) {
			return at.peersEdge(past)
		}
		limits, own := current.cols[1], at.row-current.lo
		// A limit that overflowed lies beyond every key, and so does infinity less infinity.
		beyond := limits.IsNull(own) || isNaN(limits, own) && !isNaN(current.cols[0], own)
		found = searchNear(at.partition, found, func(row int) bool {
			page, err := keys.at(row)
			if err != nil {
				f.err = err
				return true
			}
			switch v, i := page.cols[0], row-page.lo; {
			case v.IsNull(i):
				return nullSide > 0
			case beyond && isNaN(v, i):
				return ascending > 0
			case beyond:
				return toward < 0
			default:
				return vector.Compare(v, i, limits, own)*ascending >= past
			}
		})
		return found
	}, nil
}

// searchNear is a binary search for the first of the rows that is reached. It starts
// from a guess with steps that double, so that it seldom leaves the guess's page.
func searchNear(rows span, guess int, reached func(row int) bool) int {
	for at, step := min(max(guess, rows.lo), rows.hi-1), 1; rows.has(at); step *= 2 {
		if reached(at) {
			rows.hi, at = at, at-step
		} else {
			rows.lo, at = at+1, at+step
		}
	}
	return rows.lo + sort.Search(rows.len(), func(i int) bool { return reached(rows.lo + i) })
}

// keysAndLimits loads the order key as the frame compares it, and then that key shifted by the bound's offset.
func (r *Rows) keysAndLimits(key *expr.Expr, bound plan.FrameBound) loader {
	shift := bound.Shift
	loadKeys := r.mapKeys(cast(key, shift.Result))
	return func(page int) ([]*vector.Vector, error) {
		keys, err := loadKeys(page)
		if err != nil {
			return nil, err
		}
		if t := keys[0].Type; t == types.Time || t == types.TimeTZ {
			return append(keys, shiftTimes(keys[0], bound)), nil
		}
		limits, err := r.mapKeys(expr.Call(shift.Func, shift.Result, cast(key, shift.Args[0]), cast(bound.Offset, shift.Args[1])))(page)
		return append(keys, limits...), err
	}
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

// mapKeys loads the values of e, whose column 1 is the order key. A row on which it overflows is NULL.
func (r *Rows) mapKeys(e *expr.Expr) loader {
	return func(page int) ([]*vector.Vector, error) {
		p, err := expr.NewProjection([]*expr.Expr{e}, expr.Scope{Env: r.Env, Input: []expr.ColID{1}})
		if err != nil {
			return nil, err
		}
		keys, out := new(vector.Vector), vector.New(e.Type, 0)
		if err := r.Order[0].Load(page, keys); err != nil {
			return nil, err
		}
		return []*vector.Vector{out}, appendOrNull(out, p, keys, span{0, keys.Len})
	}
}

// appendOrNull appends p's value for some rows of in, halving them to find those on which it fails.
func appendOrNull(out *vector.Vector, p *expr.Projection, in *vector.Vector, rows span) error {
	part := new(vector.Vector)
	part.Slice(in, rows.lo, rows.hi)
	b, err := p.Eval(&vector.Batch{Len: part.Len, Cols: []*vector.Vector{part}}, nil)
	switch {
	case err == nil:
		out.Append(b.Cols[0], nil)
	case pgerror.From(err).Code[:2] != pgerror.DataException[:2]:
		return err
	case rows.len() == 1:
		out.Append(vector.FromValues(out.Type, types.Null), nil)
	default:
		middle := (rows.lo + rows.hi) / 2
		if err := appendOrNull(out, p, in, span{rows.lo, middle}); err != nil {
			return err
		}
		return appendOrNull(out, p, in, span{middle, rows.hi})
	}
	return nil
}
