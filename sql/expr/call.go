package expr

import (
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// callNode runs a kernel, and keeps NULL rows away from that of a strict function.
type callNode struct {
	env    function.Env
	typ    types.Type
	kernel function.Kernel
	strict bool
	made   *Made
	// overNulls lets the kernel run on the arbitrary words of NULL rows, which is faster
	// than leaving them out. It is given up if the kernel ever fails there.
	overNulls bool

	args         []node
	values       []*vector.Vector
	flat, packed []vector.Vector
	nulls        []bool
	rows, places []uint32
	out, spread  vector.Vector
}

func (c *compiler) call(e *Expr) node {
	n := len(e.Args)
	call := &callNode{env: c.scope.Env, typ: e.Type, made: c.made, values: make([]*vector.Vector, n), flat: make([]vector.Vector, n)}
	switch {
	case e.Op == OpSubquery && c.scope.Subquery == nil:
		return c.fail("a subquery cannot run here")
	case e.Op == OpSubquery:
		call.kernel = c.scope.Subquery(e)
	case e.Func.Relabel:
		return &relabelNode{arg: c.compile(e.Args[0]), typ: e.Type}
	default:
		f := e.Func
		call.kernel, call.strict = f.NewKernel(), f.Strict
		call.overNulls = f.Volatility != function.Volatile && (!f.CanFail || f.Kind != function.Scalar)
	}
	call.args = c.compileAll(e.Args)
	c.made.possible = c.made.possible || e.Type.Layout() == types.LayoutBytes
	return call
}

func (c *callNode) eval(f frame) (*vector.Vector, error) {
	spanned := false
	for i, arg := range c.args {
		v, err := arg.eval(f)
		if err != nil {
			return nil, err
		}
		c.values[i] = v.Flat(&c.flat[i])
		spanned = spanned || c.values[i].Spanned()
	}
	var nulls []bool
	if c.strict {
		nulls = anyNull(&c.nulls, c.values...)
	}
	if nulls == nil {
		return &c.out, c.run(f.n)
	}
	if c.overNulls && !spanned {
		if c.run(f.n) == nil {
			orInto(c.out.MakeNulls(), nulls)
			return &c.out, nil
		}
		c.overNulls = false
	}
	return c.evalPresent(nulls)
}

func (c *callNode) run(n int) error {
	c.out.Reset(c.typ, n)
	err := c.kernel(c.env, c.values, &c.out)
	c.made.bytes += len(c.out.Tail())
	return err
}

// evalPresent runs the kernel on the rows that are not NULL.
func (c *callNode) evalPresent(nulls []bool) (*vector.Vector, error) {
	c.rows = vector.SelectBools(c.rows, nulls, false)
	if len(c.rows) == 0 {
		c.spread.Fill(c.typ, types.Null, len(nulls))
		return &c.spread, nil
	}
	if c.packed == nil {
		c.packed = make([]vector.Vector, len(c.args))
	}
	for i, v := range c.values {
		c.packed[i].Take(v, c.rows)
		c.packed[i].Nulls = nil
		c.values[i] = &c.packed[i]
	}
	if err := c.run(len(c.rows)); err != nil {
		return nil, err
	}
	c.places = vector.Resize(c.places, len(nulls))
	clear(c.places)
	for i, row := range c.rows {
		c.places[row] = uint32(i)
	}
	c.spread.Take(&c.out, c.places)
	c.spread.Const = false
	orInto(c.spread.MakeNulls(), nulls)
	return &c.spread, nil
}

// anyNull marks the rows that are NULL in some vector, in buf if that takes memory. It is nil if none has NULLs.
func anyNull(buf *[]bool, vectors ...*vector.Vector) []bool {
	var nulls []bool
	for _, v := range vectors {
		switch {
		case v.Nulls == nil:
		case nulls == nil:
			nulls = v.Nulls
		default:
			*buf = append((*buf)[:0], nulls...)
			nulls = *buf
			orInto(nulls, v.Nulls)
		}
	}
	return nulls
}

func orInto(dst, src []bool) {
	src = src[:len(dst)]
	for i := range dst {
		dst[i] = b2i(dst[i])|b2i(src[i]) != 0
	}
}

// relabelNode gives its argument another type of the same layout.
type relabelNode struct {
	arg node
	typ types.Type
	out vector.Vector
}

func (r *relabelNode) eval(f frame) (*vector.Vector, error) {
	v, err := r.arg.eval(f)
	if err != nil {
		return nil, err
	}
	r.out.Slice(v, 0, v.Len)
	r.out.Type = r.typ
	return &r.out, nil
}
