package function

import (
	"slices"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// groupState is one group's state, of type S, for an aggregate that works a row at a time. Its zero value is empty.
type groupState[S any] interface {
	*S
	Add(c *call) error
	// Merge adds the rows of other, which is not empty, after the state's own.
	Merge(other *S) error
	Empty() bool
	// Held returns the bytes that the state points to.
	Held() int64
}

// finisher returns the result of a group that is not empty. It may be errNull.
type finisher[S any] func(state *S, f *foldCall) (types.Value, error)

// foldCall describes the call of an aggregate.
type foldCall struct {
	env    Env
	args   []types.Type
	result types.Type
}

// folded makes an aggregate that is NULL for an empty group.
func folded[S any, P groupState[S]](finish finisher[S]) accumulatorMaker {
	return func(env Env, args []types.Type, result types.Type) Accumulator {
		return &fold[S, P]{foldCall: foldCall{env, args, result}, finish: finish}
	}
}

type fold[S any, P groupState[S]] struct {
	foldCall
	finish finisher[S]
	states []S
	held   int64
}

func (a *fold[S, P]) Grow(n int)  { a.states = grown(a.states, n) }
func (a *fold[S, P]) Size() int64 { return bytesOf(a.states) + a.held }

func (a *fold[S, P]) update(n int, args []*vector.Vector, groupOf func(row int) uint32) error {
	for c := (&call{env: a.env, args: args, result: a.result}); c.row < n; c.row++ {
		state := P(&a.states[groupOf(c.row)])
		before := state.Held()
		if err := state.Add(c); err != nil {
			return err
		}
		a.held += state.Held() - before
	}
	return nil
}

func (a *fold[S, P]) Update(groups []uint32, args []*vector.Vector) error {
	return a.update(len(groups), args, func(row int) uint32 { return groups[row] })
}

func (a *fold[S, P]) UpdateOne(group uint32, n int, args []*vector.Vector) error {
	return a.update(n, args, func(int) uint32 { return group })
}

func (a *fold[S, P]) Merge(other Accumulator, from, to []uint32) error {
	for i, g := range to {
		state, theirs := P(&a.states[g]), &other.(*fold[S, P]).states[from[i]]
		if P(theirs).Empty() {
			continue
		}
		before := state.Held()
		if err := state.Merge(theirs); err != nil {
			return err
		}
		a.held += state.Held() - before
	}
	return nil
}

func (a *fold[S, P]) Result(first int, out *vector.Vector) error {
	for i := range out.Len {
		state := &a.states[first+i]
		if P(state).Empty() {
			out.SetNull(i)
			continue
		}
		switch value, err := a.finish(state, &a.foldCall); err {
		case nil:
			out.Set(i, value)
		case errNull:
			out.SetNull(i)
		default:
			return err
		}
	}
	out.Narrow()
	return nil
}

// rowCount is the part of a state of fixed size that counts its rows.
type rowCount struct{ n int64 }

func (r *rowCount) Empty() bool { return r.n == 0 }
func (r *rowCount) Held() int64 { return 0 }

// valueList holds values of one type with no pointer for each.
type valueList struct {
	// words holds the values, or where each ends in data.
	words   []int64
	data    []byte
	nulls   []bool
	spanned bool
}

func (l *valueList) len() int    { return len(l.words) }
func (l *valueList) Empty() bool { return len(l.words) == 0 }
func (l *valueList) Held() int64 { return bytesOf(l.words) + bytesOf(l.data) + bytesOf(l.nulls) }

// Add adds the last argument.
func (l *valueList) Add(c *call) error {
	v := c.args[len(c.args)-1]
	word, null := v.Words[c.row], v.IsNull(c.row)
	l.spanned = v.Spanned() || v.Type.OID == types.OIDNumeric
	switch {
	case null:
	case v.Spanned():
		l.data = append(l.data, v.Bytes(c.row)...)
	case l.spanned:
		l.data = v.Decimal(c.row).Append(l.data)
	}
	if l.spanned {
		word = int64(len(l.data))
	}
	l.words, l.nulls = append(l.words, word), append(l.nulls, null)
	return nil
}

func (l *valueList) Merge(other *valueList) error {
	l.words = slices.Grow(l.words, other.len())
	for _, word := range other.words {
		l.words = append(l.words, word+int64(len(l.data))*boolWord(other.spanned))
	}
	l.data, l.nulls, l.spanned = append(l.data, other.data...), append(l.nulls, other.nulls...), other.spanned
	return nil
}

// at returns a value that points into l.
func (l *valueList) at(i int) types.Value {
	switch {
	case l.nulls[i]:
		return types.Null
	case !l.spanned:
		return types.IntValue(l.words[i])
	case i == 0:
		return types.TextValue(borrowString(l.data[:l.words[0]]))
	}
	return types.TextValue(borrowString(l.data[l.words[i-1]:l.words[i]]))
}

func (l *valueList) values() []types.Value {
	values := make([]types.Value, l.len())
	for i := range values {
		values[i] = l.at(i)
	}
	return values
}
