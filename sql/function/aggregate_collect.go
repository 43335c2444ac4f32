package function

import (
	"slices"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

func init() {
	for _, t := range takes(types.Text, types.Bytea) {
		aggregate("string_agg", takes(t, t), t, folded(func(s *joinedText, _ *foldCall) (types.Value, error) {
			return types.TextValue(borrowString(s.text[s.lead:])), nil
		})).seesNulls().lists()
	}
	aggregate("array_agg", takes(anyNonArray), anyArray, folded(func(l *valueList, f *foldCall) (types.Value, error) {
		return listValue(f.args[0], l.values()), nil
	})).seesNulls().lists().infallible()
	aggregate("array_agg", takes(anyArray), anyArray, folded(accumulatedArrays)).seesNulls().lists()
	for _, t := range takes(types.Int2, types.Int4, types.Int8) {
		for name, pick := range map[string]func(*bitFold) int64{
			"bit_and": func(s *bitFold) int64 { return ^s.zeros },
			"bit_or":  func(s *bitFold) int64 { return s.ones },
			"bit_xor": func(s *bitFold) int64 { return s.parity },
		} {
			aggregate(name, takes(t), t, folded(func(s *bitFold, _ *foldCall) (types.Value, error) {
				return types.IntValue(pick(s)), nil
			})).infallible()
		}
	}
}

// joinedText is values that each follow a delimiter. The first delimiter is kept for merging.
type joinedText struct {
	text []byte
	// lead is the length of the first delimiter.
	lead int32
	used bool
}

func (s *joinedText) Empty() bool { return !s.used }
func (s *joinedText) Held() int64 { return bytesOf(s.text) }

func (s *joinedText) Add(c *call) error {
	if c.null(0) {
		return nil
	}
	if !c.null(1) {
		s.text = append(s.text, c.bytes(1)...)
	}
	if !s.used {
		s.lead, s.used = int32(len(s.text)), true
	}
	return s.extend(c.bytes(0))
}

func (s *joinedText) Merge(other *joinedText) error {
	if !s.used {
		s.lead, s.used = other.lead, true
	}
	return s.extend(other.text)
}

func (s *joinedText) extend(text []byte) error {
	if len(s.text)+len(text) > maxValueBytes {
		return errLengthTooLarge
	}
	s.text = append(s.text, text...)
	return nil
}

func accumulatedArrays(l *valueList, f *foldCall) (types.Value, error) {
	switch {
	case slices.Contains(l.nulls, true):
		return types.Null, pgerror.New(pgerror.NullValueNotAllowed, "cannot accumulate null arrays")
	case len(arrayOfValue(f.args[0], l.at(0)).Dims) == 0:
		return types.Null, pgerror.New(pgerror.ArraySubscriptError, "cannot accumulate empty arrays")
	}
	return stackArrays(f.args[0], l.values(), "cannot accumulate arrays of different dimensionality")
}

// bitFold marks the bits that were ever 0, ever 1, and 1 an odd number of times.
type bitFold struct {
	rowCount
	zeros, ones, parity int64
}

func (s *bitFold) Add(c *call) error {
	x := c.int(0)
	return s.Merge(&bitFold{rowCount{1}, ^x, x, x})
}

func (s *bitFold) Merge(other *bitFold) error {
	*s = bitFold{rowCount{s.n + other.n}, s.zeros | other.zeros, s.ones | other.ones, s.parity ^ other.parity}
	return nil
}
