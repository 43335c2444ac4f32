package function

import (
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func init() {
	series := func(args []types.Type, start func(Env, []types.Type, []types.Value) (Generator, error)) *Func {
		return register(&Func{
			Name: "generate_series", Kind: SetReturning, Args: args, Result: args[0], Strict: true, CanFail: true, Generate: start,
		})
	}
	for _, t := range takes(types.Int4, types.Int8) {
		series(takes(t, t), newIntSeries)
		series(takes(t, t, t), newIntSeries)
	}
	series(takes(types.Numeric, types.Numeric), newNumericSeries)
	series(takes(types.Numeric, types.Numeric, types.Numeric), newNumericSeries)
	series(takes(types.Timestamp, types.Timestamp, types.Interval), newTimeSeries)
	series(takes(types.TimestampTZ, types.TimestampTZ, types.Interval), newTimeSeries).stable()
}

var errZeroStep = pgerror.New(pgerror.InvalidParameterValue, "step size cannot equal zero")

type intSeries struct {
	next, step int64
	// after is how many values follow next.
	after uint64
	done  bool
}

func newIntSeries(_ Env, _ []types.Type, args []types.Value) (Generator, error) {
	start, stop, step := args[0].Word, args[1].Word, int64(1)
	if len(args) > 2 {
		step = args[2].Word
	}
	switch {
	case step > 0:
		return &intSeries{next: start, step: step, after: uint64(stop-start) / uint64(step), done: start > stop}, nil
	case step < 0:
		return &intSeries{next: start, step: step, after: uint64(start-stop) / uint64(-step), done: start < stop}, nil
	}
	return nil, errZeroStep
}

func (s *intSeries) Next(out []*vector.Vector) (int, error) {
	if s.done {
		return 0, nil
	}
	words := out[0].Words
	if s.after < uint64(len(words)) {
		words, s.done = words[:s.after+1], true
	}
	next := s.next
	for i := range words {
		words[i] = next
		next += s.step
	}
	s.next, s.after = next, s.after-uint64(len(words))
	return len(words), nil
}

type numericSeries struct{ next, stop, step types.Decimal }

func newNumericSeries(_ Env, _ []types.Type, args []types.Value) (Generator, error) {
	values := [...]types.Decimal{2: types.NewDecimal(1, 0)}
	for i, arg := range args {
		name := [...]string{"start value", "stop value", "step size"}[i]
		switch values[i] = arg.Decimal(); {
		case values[i].IsNaN():
			return nil, pgerror.New(pgerror.InvalidParameterValue, "%s cannot be NaN", name)
		case values[i].IsInf():
			return nil, pgerror.New(pgerror.InvalidParameterValue, "%s cannot be infinity", name)
		}
	}
	if values[2].IsZero() {
		return nil, errZeroStep
	}
	return &numericSeries{next: values[0], stop: values[1], step: values[2]}, nil
}

func (s *numericSeries) Next(out []*vector.Vector) (n int, err error) {
	// Very long numbers are slow, and come a few at a time.
	for ; err == nil && n < out[0].Len && len(out[0].Data) < smallValue && s.next.Cmp(s.stop) != s.step.Sign(); n++ {
		out[0].SetDecimal(n, s.next)
		s.next, err = s.next.Add(s.step)
	}
	return n, err
}

type timeSeries struct {
	zone       *time.Location
	next, stop int64
	step       types.Duration
}

func newTimeSeries(env Env, argTypes []types.Type, args []types.Value) (Generator, error) {
	step := types.DecodeDuration([]byte(args[2].Bytes))
	if step.Sign() == 0 {
		return nil, errZeroStep
	}
	return &timeSeries{zone: zoneOf(env, argTypes[0]), next: args[0].Word, stop: args[1].Word, step: step}, nil
}

func (s *timeSeries) Next(out []*vector.Vector) (n int, err error) {
	forward := s.step.Sign() > 0
	for ; err == nil && n < out[0].Len && (s.next == s.stop || s.next < s.stop == forward); n++ {
		out[0].Words[n] = s.next
		s.next, err = addToInstant(s.zone, s.next, s.step)
	}
	return n, err
}
