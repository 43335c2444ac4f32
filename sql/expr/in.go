package expr

import (
	"slices"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// inNode is IN with a list of constants.
type inNode struct {
	arg node
	// list holds the values that are not NULL, in order.
	list    *vector.Vector
	hasNull bool

	// words is the list as the OrderedWords of a vector of that scale.
	words      []int64
	scale      int
	flat, keys vector.Vector
	rows       []uint32
	nulls      []bool
	out        vector.Vector
}

func (c *compiler) in(e *Expr) node {
	operand, items := e.Args[0], e.Args[1:]
	if slices.ContainsFunc(items, func(item *Expr) bool { return item.Op != OpConst }) {
		return c.inExpressions(operand, items)
	}
	n := &inNode{arg: c.compile(operand), scale: -1}
	var values []types.Value
	for _, item := range items {
		if item.Value.Null {
			n.hasNull = true
		} else {
			values = append(values, item.Value)
		}
	}
	slices.SortFunc(values, func(a, b types.Value) int { return types.Compare(operand.Type, a, b) })
	n.list = vector.FromValues(operand.Type, values...)
	return n
}

// inExpressions compiles IN as an OR of equalities, with the operand evaluated once.
func (c *compiler) inExpressions(operand *Expr, items []*Expr) node {
	free := ColID(1)
	for id := range c.positions {
		free = max(free, id+1)
	}
	// Columns that a Let within the items binds must not be taken either.
	Predicate(OpIn, items...).Any(func(n *Expr) bool {
		free = max(free, n.Col+1)
		return false
	})
	tests := make([]*Expr, len(items))
	for i, item := range items {
		tests[i] = Predicate(OpEq, Column(free, operand.Type), item)
	}
	return c.let(&Expr{Op: OpLet, Type: types.Bool, Col: free, Args: []*Expr{operand, Or(tests...)}})
}

func (n *inNode) eval(f frame) (*vector.Vector, error) {
	rows, err := n.choose(f)
	if err != nil {
		return nil, err
	}
	setTruth(&n.out, f.n, rows, n.nulls)
	if n.hasNull {
		nulls := n.out.MakeNulls()
		for i, w := range n.out.Words {
			nulls[i] = w == 0
		}
	}
	return &n.out, nil
}

func (n *inNode) choose(f frame) ([]uint32, error) {
	v, err := n.arg.eval(f)
	if err != nil {
		return nil, err
	}
	v = v.Flat(&n.flat)
	n.rows, n.nulls = vector.Room(n.rows, f.n), v.Nulls
	if !v.Spanned() {
		return vector.DropNulls(n.selectWords(v), v.Nulls), nil
	}
	k := 0
	for i := range f.n {
		n.rows[k] = uint32(i)
		k += b2i(!v.IsNull(i) && n.contains(v, i))
	}
	return n.rows[:k], nil
}

func (n *inNode) contains(v *vector.Vector, row int) bool {
	const shortList = 8
	if n.list.Len <= shortList && v.Type.Bytewise() {
		text := v.Text(row)
		for i := range n.list.Len {
			if n.list.Text(i) == text {
				return true
			}
		}
		return false
	}
	for lo, hi := 0, n.list.Len; lo < hi; {
		mid := (lo + hi) / 2
		switch order := vector.Compare(n.list, mid, v, row); {
		case order == 0:
			return true
		case order < 0:
			lo = mid + 1
		default:
			hi = mid
		}
	}
	return false
}

func (n *inNode) selectWords(v *vector.Vector) []uint32 {
	if n.scale != v.Scale {
		n.scale, n.words = v.Scale, n.words[:0]
		for i := range n.list.Len {
			if lo, hi := WordRange(OpEq, v.Type, v.Scale, n.list.Value(i)); lo == hi {
				n.words = append(n.words, lo)
			}
		}
	}
	list, k := n.words, 0
	if len(list) == 0 {
		return n.rows[:0]
	}
	for i, w := range v.OrderedWords(&n.keys) {
		at := 0
		for size := len(list); size > 1; size -= size / 2 {
			at += size / 2 & -b2i(list[at+size/2] <= w)
		}
		n.rows[k] = uint32(i)
		k += b2i(list[at] == w)
	}
	return n.rows[:k]
}
