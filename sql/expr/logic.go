package expr

import (
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// logicNode is AND or OR as a three-valued result.
type logicNode struct {
	args []node
	// decisive is the value that settles a row: false for AND, true for OR.
	decisive  int
	open, sel []uint32
	flat, out vector.Vector
}

func (l *logicNode) eval(f frame) (*vector.Vector, error) {
	l.out.Reset(types.Bool, f.n)
	words, decisive := l.out.Words, int64(l.decisive)
	for i := range words {
		words[i] = 1 - decisive
	}
	l.open = vector.Sequence(l.open, 0, f.n)
	for _, arg := range l.args {
		v, err := arg.eval(f.subset(l.open, &l.sel))
		if err != nil {
			return nil, err
		}
		v = v.Flat(&l.flat)
		k := 0
		for i, row := range l.open {
			settled := v.Words[i] == decisive
			if v.IsNull(i) {
				l.out.MakeNulls()[row], settled = true, false
			} else {
				words[row] = v.Words[i]
			}
			if settled && l.out.Nulls != nil {
				l.out.Nulls[row] = false
			}
			l.open[k] = row
			k += b2i(!settled)
		}
		if l.open = l.open[:k]; k == 0 {
			break
		}
	}
	return &l.out, nil
}

type notNode struct {
	arg       node
	flat, out vector.Vector
}

func (n *notNode) eval(f frame) (*vector.Vector, error) {
	v, err := n.arg.eval(f)
	if err != nil {
		return nil, err
	}
	v = v.Flat(&n.flat)
	n.out.Reset(types.Bool, f.n)
	for i, w := range v.Words {
		n.out.Words[i] = int64(b2i(w == 0))
	}
	if v.Nulls != nil {
		copy(n.out.MakeNulls(), v.Nulls)
	}
	return &n.out, nil
}

// truthNode is the value of a condition that is never NULL.
type truthNode struct {
	test selector
	out  vector.Vector
}

func (t *truthNode) eval(f frame) (*vector.Vector, error) {
	rows, err := t.test.choose(f)
	if err != nil {
		return nil, err
	}
	return setTruth(&t.out, f.n, rows, nil), nil
}

// setTruth makes out n booleans: true at rows, NULL where marked, and otherwise false.
func setTruth(out *vector.Vector, n int, rows []uint32, nulls []bool) *vector.Vector {
	out.Reset(types.Bool, n)
	clear(out.Words)
	for _, row := range rows {
		out.Words[row] = 1
	}
	if nulls != nil {
		copy(out.MakeNulls(), nulls)
	}
	return out
}

// valueSelector selects by any boolean value.
type valueSelector struct {
	arg  node
	flat vector.Vector
	rows []uint32
}

func (s *valueSelector) choose(f frame) ([]uint32, error) {
	v, err := s.arg.eval(f)
	if err != nil {
		return nil, err
	}
	v = v.Flat(&s.flat)
	s.rows = vector.SelectRange(s.rows, v.Words, 0, 0, true)
	return vector.DropNulls(s.rows, v.Nulls), nil
}

type nullSelector struct {
	arg  node
	null bool
	rows []uint32
}

func (s *nullSelector) choose(f frame) ([]uint32, error) {
	v, err := s.arg.eval(f)
	switch {
	case err != nil:
		return nil, err
	case v.Nulls != nil:
		s.rows = vector.SelectBools(s.rows, v.Nulls, s.null)
	default:
		s.rows = vector.Sequence(s.rows, 0, f.n*b2i(!s.null))
	}
	return s.rows, nil
}

type andSelector struct {
	args      []selector
	rows, sel []uint32
}

func (s *andSelector) choose(f frame) ([]uint32, error) {
	rows, err := s.args[0].choose(f)
	for _, arg := range s.args[1:] {
		if err != nil || len(rows) == 0 {
			break
		}
		var passed []uint32
		if passed, err = arg.choose(f.subset(rows, &s.sel)); len(passed) < len(rows) {
			s.rows = vector.Room(s.rows, f.n)[:len(passed)]
			vector.Gather(s.rows, rows, passed) // In place is safe: passed[i] >= i.
			rows = s.rows
		}
	}
	return rows, err
}

type orSelector struct {
	args            []selector
	open, sel, rows []uint32
}

func (s *orSelector) choose(f frame) ([]uint32, error) {
	s.open = vector.Sequence(s.open, 0, f.n)
	for _, arg := range s.args {
		passed, err := arg.choose(f.subset(s.open, &s.sel))
		if err != nil {
			return nil, err
		}
		if len(passed) > 0 {
			s.open = vector.Without(s.open, passed)
		}
		if len(s.open) == 0 {
			break
		}
	}
	s.rows = vector.Without(vector.Sequence(s.rows, 0, f.n), s.open)
	return s.rows, nil
}

// trySelector keeps the rows on which its condition is true or fails.
type trySelector struct {
	arg       selector
	rows, sel []uint32
}

func (s *trySelector) choose(f frame) ([]uint32, error) {
	rows, err := s.arg.choose(f)
	if err == nil || !isDataError(err) {
		return rows, err
	}
	s.rows = vector.Room(s.rows, f.n)[:0]
	for row := range uint32(f.n) {
		passed, err := s.arg.choose(f.subset([]uint32{row}, &s.sel))
		if err != nil && !isDataError(err) {
			return nil, err
		}
		if err != nil || len(passed) > 0 {
			s.rows = append(s.rows, row)
		}
	}
	return s.rows, nil
}

// isDataError tells a failure caused by a row from one that ends the statement whatever the row.
func isDataError(err error) bool {
	code := pgerror.From(err).Code
	return code != pgerror.QueryCanceled && code != pgerror.AdminShutdown && code != pgerror.OutOfMemory && code != pgerror.InternalError
}
