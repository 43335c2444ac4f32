package executor

import (
	"slices"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/vector"
)

// callFeed prepares the rows of one call.
type callFeed struct {
	call *aggregateCall
	// A call with a filter has a projection of its own, and one that is byArm has arms.
	filter     *expr.Filter
	projection *expr.Projection
	arms       *expr.Arms

	flat, present taker
	arm           [1]*vector.Vector
	kept          []uint32
}

// An update takes a call's flat inputs, which belong to the given rows of the batch, or to all if rows is nil.
type update func(inputs []*vector.Vector, rows []uint32) error

func (f *callFeed) compile(call *aggregateCall, scope expr.Scope) (err error) {
	switch f.call = call; {
	case call.byArm():
		f.arms, err = expr.NewArms(call.inputs[0], scope)
	case call.Filter != nil:
		if f.filter, err = expr.NewFilter(call.Filter, scope); err == nil {
			f.projection, err = expr.NewProjection(call.inputs, scope)
		}
	}
	return err
}

// feed hands over the rows of b that the call takes. values is the aggregation's expressions over b.
func (f *callFeed) feed(b, values *vector.Batch, take update) error {
	switch {
	case f.arms != nil:
		return f.arms.Each(b, func(rows []uint32, v *vector.Vector) error {
			if f.arm[0] = v; len(rows) == b.Len {
				rows = nil
			}
			return f.feedPresent(f.arm[:], v.Len, rows, take)
		})
	case f.filter == nil:
		return f.feedPresent(values.Cols[f.call.first:f.call.first+len(f.call.inputs)], b.Len, nil, take)
	}
	rows, err := f.filter.Select(b)
	if len(rows) == 0 {
		return err
	}
	if values, err = f.projection.Eval(b, rows); err != nil {
		return err
	}
	return f.feedPresent(values.Cols, len(rows), rows, take)
}

// feedPresent leaves out those of the n inputs that a strict function skips.
func (f *callFeed) feedPresent(inputs []*vector.Vector, n int, rows []uint32, take update) error {
	call := f.call
	args := inputs[call.Func.Direct:len(call.Args)]
	if call.Func.Strict && slices.ContainsFunc(args, func(v *vector.Vector) bool { return v.Nulls != nil }) {
		f.kept = vector.Sequence(f.kept, 0, n)
		for _, v := range args {
			f.kept = vector.DropNulls(f.kept, v.Nulls)
		}
		if len(f.kept) == 0 {
			return nil
		}
		inputs = f.present.take(inputs, f.kept).Cols
		for _, v := range inputs[call.Func.Direct:len(call.Args)] {
			v.Nulls = nil
		}
		if rows != nil {
			vector.Gather(f.kept, rows, f.kept)
		}
		rows = f.kept
	}
	if !call.staged() {
		inputs = f.flat.flatten(inputs)
	}
	return take(inputs, rows)
}
