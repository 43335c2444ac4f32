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

// merge returns the vector of a node's arms.
func (m *merger) merge(node armed, f frame) (*vector.Vector, error) {
	m.places = vector.Resize(m.places, f.n)
	m.pieces.Reset(m.typ, 0)
	var whole *vector.Vector
	err := node.each(f, false, func(rows []uint32, v *vector.Vector, indexes []uint32) error {
		if len(rows) == f.n {
			whole = v
		} else {
			m.add(rows, v, indexes)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case whole != nil:
		m.out.Slice(whole, 0, f.n)
		m.out.Type = m.typ
	default:
		m.out.Take(&m.pieces, m.places)
	}
	return &m.out, nil
}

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

type caseNode struct {
	merger
	conds           []selector
	results         []node
	elseNull        bool
	open, rows, sel []uint32
}

func (c *compiler) caseNode(e *Expr) *caseNode {
	c = c.conditional()
	last := e.Args[len(e.Args)-1]
	n := &caseNode{merger: merger{typ: e.Type}, elseNull: last.Op == OpConst && last.Value.Null}
	for i, arg := range e.Args {
		if i%2 == 0 && i < len(e.Args)-1 {
			n.conds = append(n.conds, c.selector(arg))
		} else {
			n.results = append(n.results, c.compile(arg))
		}
	}
	return n
}

func (c *caseNode) eval(f frame) (*vector.Vector, error) { return c.merge(c, f) }

func (c *caseNode) each(f frame, skipNulls bool, visit armVisitor) error {
	results := c.results
	if skipNulls && c.elseNull {
		results = results[:len(results)-1]
	}
	// open is the rows that no arm has taken, once one has.
	var open []uint32
	for i, result := range results {
		rows, passed, err := c.rowsOfArm(i, f, open)
		if err != nil {
			return err
		} else if len(rows) == 0 {
			continue
		}
		v, err := result.eval(f.subset(rows, &c.sel))
		if err == nil {
			err = visit(rows, v, nil)
		}
		if err != nil || i == len(results)-1 {
			return err
		}
		if open == nil {
			c.open = vector.Sequence(c.open, 0, f.n)
			open = c.open
		}
		if open = vector.Without(open, passed); len(open) == 0 {
			break
		}
	}
	return nil
}

// rowsOfArm returns the rows that take arm i, and where they are among the open ones, which are all if open is nil.
func (c *caseNode) rowsOfArm(i int, f frame, open []uint32) (rows, passed []uint32, err error) {
	switch {
	case i == len(c.conds) && open == nil:
		c.open = vector.Sequence(c.open, 0, f.n)
		return c.open, nil, nil
	case i == len(c.conds):
		return open, nil, nil
	case open == nil:
		passed, err = c.conds[i].choose(f)
		return passed, passed, err
	}
	passed, err = c.conds[i].choose(f.subset(open, &c.sel))
	c.rows = vector.Resize(c.rows, len(passed))
	vector.Gather(c.rows, open, passed)
	return c.rows, passed, err
}

type coalesceNode struct {
	merger
	args                     []node
	open, present, rows, sel []uint32
}

func (c *compiler) coalesce(e *Expr) *coalesceNode {
	return &coalesceNode{args: c.conditional().compileAll(e.Args), merger: merger{typ: e.Type}}
}

func (c *coalesceNode) eval(f frame) (*vector.Vector, error) { return c.merge(c, f) }

func (c *coalesceNode) each(f frame, _ bool, visit armVisitor) error {
	c.open = vector.Sequence(c.open, 0, f.n)
	for i, arg := range c.args {
		v, err := arg.eval(f.subset(c.open, &c.sel))
		if err != nil {
			return err
		}
		if v.Nulls == nil || i == len(c.args)-1 {
			return visit(c.open, v, nil)
		}
		if c.present = vector.SelectBools(c.present, v.Nulls, false); len(c.present) == 0 {
			continue
		}
		c.rows = vector.Resize(c.rows, len(c.present))
		vector.Gather(c.rows, c.open, c.present)
		if err := visit(c.rows, v, c.present); err != nil {
			return err
		}
		if c.open = vector.Without(c.open, c.present); len(c.open) == 0 {
			break
		}
	}
	return nil
}
