package expr

import (
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// dictionaryNode is an expression of one column. When that column is dictionary-coded,
// it is evaluated once for each entry, and rows look their result up.
type dictionaryNode struct {
	column columnNode
	value  node     // Set when it is used as a node.
	test   selector // Set when it is used as a selector.

	id uint64
	// seen counts the rows met with this dictionary. Evaluating on it waits until they are
	// about as many as its entries, so that a large dictionary never costs much more than it saves.
	seen int
	// failed says that some entry raised an error, which must be raised only if a row has that entry.
	failed bool
	ready  bool
	// results or pass has a row for each entry, and then one for NULL.
	results vector.Vector
	pass    []uint8

	input            [1]*vector.Vector
	entries, nullRow vector.Vector
	out              vector.Vector
	codes, rows      []uint32
}

// byDictionary returns e as a dictionaryNode, or nil if it is not suited. Only
// in a scan's filters are columns of other layouts than bytes dictionary-coded.
func (c *compiler) byDictionary(e *Expr, asSelector bool) *dictionaryNode {
	if c.onDictionary || len(e.Args) == 0 || e.Op == OpIsNull || e.Op == OpIsNotNull {
		return nil
	}
	var column *Expr
	unsuited := e.Any(func(n *Expr) bool {
		if n.Op == OpColumn && column == nil {
			column = n
		}
		return n.Op == OpColumn && n.Col != column.Col || n.Op == OpSubquery || n.Op == OpLet
	})
	if unsuited || column == nil || !asSelector && column.Type.Layout() != types.LayoutBytes || e.Volatile() {
		return nil
	}
	position, ok := c.positions[column.Col]
	if !ok {
		return nil
	}
	d := &dictionaryNode{column: columnNode{position: position}}
	inner := c.over([]ColID{column.Col})
	inner.onDictionary = true
	if asSelector {
		d.test = inner.selector(e)
	} else {
		d.value = inner.compile(e)
	}
	return d
}

// frameOn returns a frame of v's rows at sel.
func (d *dictionaryNode) frameOn(v *vector.Vector, sel []uint32, n int) frame {
	d.input[0] = v
	return frame{cols: d.input[:], sel: sel, n: n}
}

// lookup returns each row's place in the results, or nil if the rows must be evaluated one by one.
func (d *dictionaryNode) lookup(f frame) []uint32 {
	v := f.cols[d.column.position]
	if v.Dict == nil || v.Dict.ID == 0 {
		return nil
	}
	if d.id != v.Dict.ID {
		d.id, d.seen, d.failed, d.ready = v.Dict.ID, 0, false, false
	}
	d.seen += f.n
	if !d.ready && !d.failed && v.Dict.Len <= 2*d.seen {
		d.ready = d.prepare(v) == nil
		d.failed = !d.ready
	}
	if !d.ready {
		return nil
	}
	v, _ = d.column.eval(f)
	if v.Nulls == nil {
		return v.Codes
	}
	d.codes = vector.Resize(d.codes, f.n)
	null := uint32(v.Dict.Len)
	for i, code := range v.Codes {
		if v.Nulls[i] {
			code = null
		}
		d.codes[i] = code
	}
	return d.codes
}

func (d *dictionaryNode) prepare(v *vector.Vector) error {
	d.entries.Slice(v.Dict, 0, v.Dict.Len)
	d.entries.Type = v.Type
	d.nullRow.Fill(v.Type, types.Null, 1)
	d.pass = d.pass[:0]
	for i, part := range []*vector.Vector{&d.entries, &d.nullRow} {
		f := d.frameOn(part, nil, part.Len)
		if d.test != nil {
			rows, err := d.test.choose(f)
			if err != nil {
				return err
			}
			first := len(d.pass)
			d.pass = append(d.pass, make([]uint8, part.Len)...)
			for _, row := range rows {
				d.pass[first+int(row)] = 1
			}
			continue
		}
		values, err := d.value.eval(f)
		if err != nil {
			return err
		}
		if i == 0 {
			d.results.Reset(values.Type, 0)
		}
		d.results.Append(values, nil)
	}
	d.results.Seal()
	return nil
}

func (d *dictionaryNode) choose(f frame) ([]uint32, error) {
	codes := d.lookup(f)
	if codes == nil {
		return d.test.choose(d.frameOn(f.cols[d.column.position], f.sel, f.n))
	}
	d.rows = vector.SelectCodes(d.rows, codes, d.pass)
	return d.rows, nil
}

func (d *dictionaryNode) eval(f frame) (*vector.Vector, error) {
	codes := d.lookup(f)
	if codes == nil {
		return d.value.eval(d.frameOn(f.cols[d.column.position], f.sel, f.n))
	}
	d.out.Pick(&d.results, codes)
	d.out.DropUnusedNulls()
	return &d.out, nil
}
