package expr

import (
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// merger assembles a vector from pieces that each hold some of its rows.
type merger struct {
	typ         types.Type
	places      []uint32
	pieces, out vector.Vector
}

func (m *merger) start(n int) {
	m.places = vector.Resize(m.places, n)
	m.pieces.Reset(m.typ, 0)
}

// add takes the result's rows from those of v at the indexes, or from all of v if indexes is nil.
func (m *merger) add(rows []uint32, v *vector.Vector, indexes []uint32) {
	first, step := uint32(m.pieces.Len), uint32(1)
	if v.Const {
		indexes, step = []uint32{0}, 0
	}
	for i, row := range rows {
		m.places[row] = first + uint32(i)*step
	}
	m.pieces.Append(v, indexes)
}

func (m *merger) finish() *vector.Vector {
	m.out.Take(&m.pieces, m.places)
	return &m.out
}

type caseNode struct {
	merger
	conds           []selector
	results         []node
	open, rows, sel []uint32
}

func (c *compiler) caseNode(e *Expr) node {
	c = c.conditional()
	n := &caseNode{merger: merger{typ: e.Type}}
	for i, arg := range e.Args {
		if i%2 == 0 && i < len(e.Args)-1 {
			n.conds = append(n.conds, c.selector(arg))
		} else {
			n.results = append(n.results, c.compile(arg))
		}
	}
	return n
}

func (c *caseNode) eval(f frame) (*vector.Vector, error) {
	c.start(f.n)
	c.open = vector.Sequence(c.open, 0, f.n)
	for i, result := range c.results {
		rows := c.open
		if i < len(c.conds) {
			passed, err := c.conds[i].choose(f.subset(c.open, &c.sel))
			if err != nil {
				return nil, err
			}
			if len(passed) == 0 {
				continue
			}
			c.rows = vector.Resize(c.rows, len(passed))
			vector.Gather(c.rows, c.open, passed)
			rows, c.open = c.rows, vector.Without(c.open, passed)
		}
		v, err := result.eval(f.subset(rows, &c.sel))
		if err != nil {
			return nil, err
		}
		c.add(rows, v, nil)
		if len(c.open) == 0 {
			break
		}
	}
	return c.finish(), nil
}

type coalesceNode struct {
	merger
	args                     []node
	open, present, rows, sel []uint32
}

func (c *coalesceNode) eval(f frame) (*vector.Vector, error) {
	c.start(f.n)
	c.open = vector.Sequence(c.open, 0, f.n)
	for i, arg := range c.args {
		v, err := arg.eval(f.subset(c.open, &c.sel))
		if err != nil {
			return nil, err
		}
		if v.Nulls == nil && i == 0 {
			return v, nil
		}
		if v.Nulls == nil || i == len(c.args)-1 {
			c.add(c.open, v, nil)
			break
		}
		if c.present = vector.SelectBools(c.present, v.Nulls, false); len(c.present) == 0 {
			continue
		}
		c.rows = vector.Resize(c.rows, len(c.present))
		vector.Gather(c.rows, c.open, c.present)
		c.add(c.rows, v, c.present)
		if c.open = vector.Without(c.open, c.present); len(c.open) == 0 {
			break
		}
	}
	return c.finish(), nil
}
