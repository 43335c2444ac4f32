package expr

import (
	"bytes"
	"math"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// compareNode is a comparison or IS NOT DISTINCT FROM. A constant side is the right one.
type compareNode struct {
	op          Op
	nullSafe    bool
	left, right node

	flat, keys [2]vector.Vector
	bounds     boundsCache
	rows       []uint32
	buf, nulls []bool
	out        vector.Vector
}

func (c *compiler) comparison(e *Expr) *compareNode {
	n := &compareNode{op: e.Op}
	left, right := e.Args[0], e.Args[1]
	if e.Op == OpNotDistinct {
		n.op, n.nullSafe = OpEq, true
	}
	if left.Op == OpConst {
		n.op, left, right = n.op.Commute(), right, left
	}
	n.left, n.right = c.compile(left), c.compile(right)
	if right.Op == OpConst && !right.Value.Null {
		n.bounds.add(n.op, right.Value)
	}
	return n
}

func (c *compareNode) eval(f frame) (*vector.Vector, error) {
	rows, err := c.choose(f)
	if err != nil {
		return nil, err
	}
	return setTruth(&c.out, f.n, rows, c.nulls), nil
}

func (c *compareNode) choose(f frame) ([]uint32, error) {
	l, err := c.left.eval(f)
	if err != nil {
		return nil, err
	}
	r, err := c.right.eval(f)
	if err != nil {
		return nil, err
	}
	l, r = l.Flat(&c.flat[0]), r.Flat(&c.flat[1])
	c.nulls = anyNull(&c.buf, l, r)
	c.rows = vector.DropNulls(c.selectPresent(l, r), c.nulls)
	if c.nullSafe {
		if l.Nulls != nil && r.Nulls != nil {
			c.addBothNull(l, r)
		}
		c.nulls = nil
	}
	return c.rows, nil
}

func (c *compareNode) addBothNull(l, r *vector.Vector) {
	c.buf = vector.Resize(c.buf, l.Len)
	for i := range c.buf {
		c.buf[i] = l.Nulls[i] && r.Nulls[i]
	}
	for _, row := range c.rows {
		c.buf[row] = true
	}
	c.rows = vector.SelectBools(c.rows, c.buf, true)
}

// selectPresent returns the rows that pass, and perhaps some that are NULL.
func (c *compareNode) selectPresent(l, r *vector.Vector) []uint32 {
	switch {
	case len(c.bounds.limits) > 0 && !l.Spanned():
		return c.bounds.choose(c.rows, l, &c.keys[0])
	case l.Spanned() || r.Spanned():
	case l.Scale == r.Scale:
		return selectWords(c.rows, c.op, l.OrderedWords(&c.keys[0]), r.OrderedWords(&c.keys[1]))
	default:
		scale := max(l.Scale, r.Scale)
		if lw, rw := l.WordsAt(scale, &c.keys[0]), r.WordsAt(scale, &c.keys[1]); lw != nil && rw != nil {
			return selectWords(c.rows, c.op, lw, rw)
		}
	}
	return c.selectSpans(l, r)
}

func selectWords(buf []uint32, op Op, l, r []int64) []uint32 {
	if op == OpGt || op == OpLe {
		op, l, r = op.Commute(), r, l
	}
	buf, r = vector.Room(buf, len(l)), r[:len(l)]
	k, flip := 0, b2i(op == OpNe || op == OpGe)
	if op == OpEq || op == OpNe {
		for i, w := range l {
			buf[k] = uint32(i)
			k += b2i(w == r[i]) ^ flip
		}
		return buf[:k]
	}
	for i, w := range l {
		buf[k] = uint32(i)
		k += b2i(w < r[i]) ^ flip
	}
	return buf[:k]
}

func (c *compareNode) selectSpans(l, r *vector.Vector) []uint32 {
	buf, k := vector.Room(c.rows, l.Len), 0
	if l.Type.Bytewise() && (c.op == OpEq || c.op == OpNe) {
		flip := b2i(c.op == OpNe)
		for i := range buf {
			buf[k] = uint32(i)
			k += b2i(l.Words[i]>>32 == r.Words[i]>>32 && bytes.Equal(l.Bytes(i), r.Bytes(i))) ^ flip
		}
		return buf[:k]
	}
	for i := range buf {
		if c.nulls == nil || !c.nulls[i] {
			buf[k] = uint32(i)
			k += b2i(c.op.Holds(vector.Compare(l, i, r, i)))
		}
	}
	return buf[:k]
}

// Holds reports whether a comparison is true of two values that compare as order: negative, zero or positive.
func (op Op) Holds(order int) bool {
	switch op {
	case OpEq:
		return order == 0
	case OpNe:
		return order != 0
	case OpLt:
		return order < 0
	case OpLe:
		return order <= 0
	case OpGt:
		return order > 0
	}
	return order >= 0
}

// limit is a comparison with a constant that is not NULL.
type limit struct {
	op    Op
	value types.Value
}

// boundsCache turns limits into one range of words. A <> limit stands alone.
type boundsCache struct {
	limits []limit
	valid  bool
	scale  int
	lo, hi int64
}

func (b *boundsCache) add(op Op, value types.Value) { b.limits = append(b.limits, limit{op, value}) }

func (b *boundsCache) choose(buf []uint32, v, scratch *vector.Vector) []uint32 {
	if !b.valid || b.scale != v.Scale {
		b.valid, b.scale, b.lo, b.hi = true, v.Scale, math.MinInt64, math.MaxInt64
		for _, l := range b.limits {
			lo, hi := WordRange(l.op, v.Type, v.Scale, l.value)
			b.lo, b.hi = max(b.lo, lo), min(b.hi, hi)
		}
	}
	negate := b.limits[0].op == OpNe
	if b.lo > b.hi {
		return vector.Sequence(buf, 0, v.Len*b2i(negate))
	}
	return vector.SelectRange(buf, v.OrderedWords(scratch), b.lo, b.hi, negate)
}

// WordRange returns the range of the OrderedWords, in a vector of that type and scale, that stand in
// relation op to value; for <>, those that do not. It is empty if lo > hi.
func WordRange(op Op, t types.Type, scale int, value types.Value) (lo, hi int64) {
	floor, exact := value.Word, true
	switch t.Layout() {
	case types.LayoutFloat:
		floor = types.FloatKey(value.Float())
	case types.LayoutNumeric:
		d := value.Decimal()
		floor, exact = d.Floor(scale)
		if floor == math.MinInt64 && d.Cmp(types.NewDecimal(floor, scale)) < 0 {
			if op == OpGt || op == OpGe {
				return math.MinInt64, math.MaxInt64
			}
			return 1, 0
		}
	}
	switch {
	case op == OpLe || op == OpLt && !exact:
		return math.MinInt64, floor
	case op == OpLt && floor > math.MinInt64:
		return math.MinInt64, floor - 1
	case op == OpGe && exact:
		return floor, math.MaxInt64
	case (op == OpGt || op == OpGe) && floor < math.MaxInt64:
		return floor + 1, math.MaxInt64
	case (op == OpEq || op == OpNe) && exact:
		return floor, floor
	}
	return 1, 0
}

// opBetween exists only while compiling: the AND of its arguments, which compare one column with constants.
const opBetween = OpSubquery + 1

// fuseRanges joins adjacent limits on one column, so that they take one pass.
func fuseRanges(conjuncts []*Expr) []*Expr {
	isLimit := func(e *Expr) bool {
		return e.Op >= OpLt && e.Op <= OpGe && e.Args[0].Op == OpColumn && e.Args[1].Op == OpConst && !e.Args[1].Value.Null
	}
	var fused []*Expr
	for i := 0; i < len(conjuncts); i++ {
		e := conjuncts[i]
		if i+1 < len(conjuncts) && isLimit(e) && isLimit(conjuncts[i+1]) && e.Args[0].Col == conjuncts[i+1].Args[0].Col {
			i++
			e = Predicate(opBetween, e, conjuncts[i])
		}
		fused = append(fused, e)
	}
	return fused
}

type betweenSelector struct {
	column     node
	bounds     boundsCache
	spans      andSelector
	flat, keys vector.Vector
	rows       []uint32
}

func (c *compiler) between(e *Expr) selector {
	b := &betweenSelector{column: c.compile(e.Args[0].Args[0]), spans: andSelector{args: c.selectors(e.Args)}}
	for _, arg := range e.Args {
		b.bounds.add(arg.Op, arg.Args[1].Value)
	}
	return b
}

func (b *betweenSelector) choose(f frame) ([]uint32, error) {
	v, err := b.column.eval(f)
	if err != nil {
		return nil, err
	}
	if v = v.Flat(&b.flat); v.Spanned() {
		return b.spans.choose(f)
	}
	b.rows = b.bounds.choose(b.rows, v, &b.keys)
	return vector.DropNulls(b.rows, v.Nulls), nil
}
