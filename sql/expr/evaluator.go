package expr

import (
	"slices"

	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Scope is what the names in an expression stand for. Parameters and outer
// columns must have been replaced by constants.
type Scope struct {
	Env function.Env
	// Input lists the columns of the batches, by position.
	Input []ColID
	// Subquery returns the kernel that computes an OpSubquery from its arguments.
	Subquery func(*Expr) function.Kernel
}

// Projection computes expressions over batches, and what they have in common only once. One goroutine uses it.
type Projection struct {
	nodes []node
	out   vector.Batch
	epoch uint64
	made  *Made
}

// NewProjection compiles the expressions.
func NewProjection(exprs []*Expr, scope Scope) (*Projection, error) {
	p := &Projection{out: vector.Batch{Cols: make([]*vector.Vector, len(exprs))}}
	c := newCompiler(scope)
	c.shared, c.epoch = map[uint64][]*sharedNode{}, &p.epoch
	p.nodes, p.made = c.compileAll(exprs), c.made
	return p, *c.err
}

// Eval returns a vector for each expression, over the given rows of b or all of them if rows
// is nil. The vectors may be b's own or borrow from them, and are valid until the next call.
func (p *Projection) Eval(b *vector.Batch, rows []uint32) (*vector.Batch, error) {
	p.epoch++
	f := frameOf(b, rows)
	p.out.Len = f.n
	for i, n := range p.nodes {
		v, err := n.eval(f)
		if err != nil {
			return nil, err
		}
		p.out.Cols[i] = v
	}
	return &p.out, nil
}

// Filter finds the rows on which a condition is true. One goroutine uses it.
type Filter struct {
	root selector
	made *Made
}

// NewFilter compiles a condition.
func NewFilter(e *Expr, scope Scope) (*Filter, error) {
	c := newCompiler(scope)
	f := &Filter{root: c.selector(e), made: c.made}
	return f, *c.err
}

// Select returns the rows of b that pass, in order. The result is valid until the next call.
func (f *Filter) Select(b *vector.Batch) ([]uint32, error) {
	if b.Len == 0 {
		return nil, nil
	}
	return f.root.choose(frameOf(b, nil))
}

// Fold evaluates an expression that has no columns, parameters or subqueries.
func Fold(env function.Env, e *Expr) (value types.Value, err error) {
	if e.Op == OpConst {
		return e.Value, nil
	}
	defer pgerror.Recover(&err)
	c := newCompiler(Scope{Env: env})
	root := c.compile(e)
	if *c.err != nil {
		return types.Null, *c.err
	}
	v, err := root.eval(frame{n: 1})
	if err != nil {
		return types.Null, err
	}
	return v.Value(0), nil
}

// frame is the n rows, at least one, on which a node is evaluated: those of cols at sel, or the first n if sel is nil.
type frame struct {
	cols []*vector.Vector
	sel  []uint32
	n    int
}

func frameOf(b *vector.Batch, rows []uint32) frame {
	if rows == nil {
		return frame{cols: b.Cols, n: b.Len}
	}
	return frame{cols: b.Cols, sel: rows, n: len(rows)}
}

// subset returns the frame of f's rows at the ascending indexes, using buf if it needs memory.
func (f frame) subset(indexes []uint32, buf *[]uint32) frame {
	switch {
	case len(indexes) == f.n:
		return f
	case f.sel == nil:
		return frame{cols: f.cols, sel: indexes, n: len(indexes)}
	}
	*buf = vector.Resize(*buf, len(indexes))
	vector.Gather(*buf, f.sel, indexes)
	return frame{cols: f.cols, sel: *buf, n: len(indexes)}
}

// A node computes a vector with one row for each of the frame's.
type node interface {
	eval(f frame) (*vector.Vector, error)
}

// A selector returns the ascending indexes of the frame's rows on which a condition is true.
type selector interface {
	choose(f frame) ([]uint32, error)
}

type compiler struct {
	scope     Scope
	positions map[ColID]int
	err       *error
	made      *Made
	// shared finds the calls compiled so far by hash. It is nil where evaluation is
	// conditional, because there two nodes see different rows.
	shared map[uint64][]*sharedNode
	epoch  *uint64
	// onDictionary says that an ancestor already evaluates by dictionary.
	onDictionary bool
}

func newCompiler(scope Scope) *compiler {
	c := compiler{scope: scope, err: new(error), made: new(Made)}
	return c.over(scope.Input)
}

// over returns a compiler for frames of other columns.
func (c compiler) over(input []ColID) *compiler {
	c.shared, c.positions = nil, make(map[ColID]int, len(input))
	for i, id := range slices.Backward(input) {
		c.positions[id] = i
	}
	return &c
}

// conditional returns a compiler for expressions that see only some of the rows.
func (c compiler) conditional() *compiler {
	c.shared = nil
	return &c
}

func (c *compiler) fail(format string, args ...any) node {
	*c.err = pgerror.Internal(format, args...)
	return nil
}

func (c *compiler) compileAll(exprs []*Expr) []node {
	nodes := make([]node, len(exprs))
	for i, e := range exprs {
		nodes[i] = c.compile(e)
	}
	return nodes
}

func (c *compiler) compile(e *Expr) node {
	if c.shared == nil || e.Op == OpConst || e.Volatile() {
		return c.compileFresh(e)
	}
	hash := e.Hash()
	for _, s := range c.shared[hash] {
		if s.expr.Equal(e) {
			return s
		}
	}
	s := &sharedNode{expr: e, inner: c.compileFresh(e), epoch: c.epoch}
	c.shared[hash] = append(c.shared[hash], s)
	return s
}

func (c *compiler) compileFresh(e *Expr) node {
	if d := c.byDictionary(e, false); d != nil {
		return d
	}
	switch e.Op {
	case OpColumn:
		position, ok := c.positions[e.Col]
		if !ok {
			return c.fail("column %d is not among %v", e.Col, c.scope.Input)
		}
		return &columnNode{position: position}
	case OpConst:
		return &constNode{typ: e.Type, value: e.Value}
	case OpCall, OpSubquery:
		return c.call(e)
	case OpAnd, OpOr:
		return &logicNode{args: c.conditional().compileAll(e.Args), decisive: b2i(e.Op == OpOr)}
	case OpNot:
		return &notNode{arg: c.compile(e.Args[0])}
	case OpIsNull, OpIsNotNull, OpTry:
		return &truthNode{test: c.selector(e)}
	case OpCase:
		return c.caseNode(e)
	case OpCoalesce:
		return c.coalesce(e)
	case OpLet:
		return c.let(e)
	case OpIn:
		return c.in(e)
	case OpParam:
		return c.fail("parameter $%d has no value", e.Index+1)
	}
	return c.comparison(e)
}

func (c *compiler) selector(e *Expr) selector {
	if d := c.byDictionary(e, true); d != nil {
		return d
	}
	switch e.Op {
	case OpAnd:
		return &andSelector{args: c.conditional().selectors(fuseRanges(e.Args))}
	case OpOr:
		return &orSelector{args: c.conditional().selectors(e.Args)}
	case OpIsNull, OpIsNotNull:
		return &nullSelector{arg: c.compile(e.Args[0]), null: e.Op == OpIsNull}
	case OpTry:
		return &trySelector{arg: c.conditional().selector(e.Args[0])}
	case opBetween:
		return c.between(e)
	}
	n := c.compileFresh(e)
	if s, ok := n.(selector); ok {
		return s
	}
	return &valueSelector{arg: n}
}

func (c *compiler) selectors(exprs []*Expr) []selector {
	selectors := make([]selector, len(exprs))
	for i, e := range exprs {
		selectors[i] = c.selector(e)
	}
	return selectors
}

// sharedNode evaluates a repeated expression once for each batch.
type sharedNode struct {
	expr  *Expr
	inner node
	epoch *uint64
	seen  uint64
	value *vector.Vector
}

func (s *sharedNode) eval(f frame) (v *vector.Vector, err error) {
	if s.seen != *s.epoch {
		if s.value, err = s.inner.eval(f); err != nil {
			return nil, err
		}
		s.seen = *s.epoch
	}
	return s.value, nil
}

type columnNode struct {
	position int
	out      vector.Vector
}

func (c *columnNode) eval(f frame) (*vector.Vector, error) {
	if f.sel == nil {
		return f.cols[c.position], nil
	}
	c.out.Take(f.cols[c.position], f.sel)
	return &c.out, nil
}

type constNode struct {
	typ       types.Type
	value     types.Value
	rows, out vector.Vector
}

func (c *constNode) eval(f frame) (*vector.Vector, error) {
	if c.rows.Len < f.n {
		c.rows.Fill(c.typ, c.value, max(f.n, 2*c.rows.Len))
	}
	c.out.Slice(&c.rows, 0, f.n)
	return &c.out, nil
}

// letNode evaluates its body on a frame of its own: the columns that the body reads, one of them the bound value.
type letNode struct {
	inputs []node
	cols   []*vector.Vector
	body   node
}

func (c *compiler) let(e *Expr) node {
	ids, inputs := []ColID{e.Col}, []node{c.compile(e.Args[0])}
	for id := range e.Args[1].Columns().All() {
		if id != e.Col {
			ids, inputs = append(ids, id), append(inputs, c.compileFresh(Column(id, types.Unknown)))
		}
	}
	return &letNode{inputs: inputs, cols: make([]*vector.Vector, len(ids)), body: c.over(ids).compile(e.Args[1])}
}

func (l *letNode) eval(f frame) (v *vector.Vector, err error) {
	for i, input := range l.inputs {
		if l.cols[i], err = input.eval(f); err != nil {
			return nil, err
		}
	}
	return l.body.eval(frame{cols: l.cols, n: f.n})
}

// b2i compiles to a flag instruction, which keeps the loops that use it free of branches.
func b2i(b bool) int {
	if b {
		return 1
	}
	return 0
}
