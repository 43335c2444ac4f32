package parquet

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/parquet/encoding"
)

// maxEntriesPerRow bounds a row's memory, since a few bytes of levels can stand for a list of any length.
const maxEntriesPerRow = 1 << 24

var errLevels = errors.New("the levels of a nested column are inconsistent")

// entries hands out a leaf's entries one at a time, decoding them in blocks.
type entries struct {
	chunkReader
	reps, defs []uint32
	block      vector.Vector
	// next is the current entry in reps and defs, and nextValue its value in block, if it has one.
	next, nextValue int
	// The page's first entriesPassed entries, with valuesPassed values, are decoded.
	entriesPassed, valuesPassed int
	err                         error
}

// more reports whether there is a current entry. If not, the chunk is at its end or err is set.
func (e *entries) more() bool {
	if e.next == len(e.defs) && e.err == nil && int64(e.first+e.entriesPassed) < e.chunk.Values {
		e.err = e.fill()
	}
	return e.next < len(e.defs) && e.err == nil
}

func (e *entries) fill() error {
	for e.first+e.entriesPassed == e.last {
		if err := e.nextPage(); err != nil {
			return err
		}
		e.entriesPassed, e.valuesPassed = 0, 0
	}
	if !e.loaded {
		if err := e.load(); err != nil {
			return err
		}
	}
	n := min(e.last-e.first-e.entriesPassed, vector.BatchRows)
	e.reps, e.defs, e.next, e.nextValue = vector.Resize(e.reps, n), vector.Resize(e.defs, n), 0, 0
	if err := errors.Join(e.rep.Read(e.reps, e.entriesPassed), e.def.Read(e.defs, e.entriesPassed)); err != nil {
		return err
	}
	if encoding.Max(e.reps) > e.leaf.maxRep || encoding.Max(e.defs) > e.leaf.maxDef {
		return errLevels
	}
	count := 0
	for _, def := range e.defs {
		if def == e.leaf.maxDef {
			count++
		}
	}
	e.entriesPassed, e.valuesPassed = e.entriesPassed+n, e.valuesPassed+count
	if count == 0 {
		return e.in.ctx.Err()
	}
	return e.read(&e.block, e.valuesPassed-count, count, nil)
}

// repeats reports whether there is a current entry, and its repetition level is at least rep.
func (e *entries) repeats(rep uint32) bool { return e.more() && e.reps[e.next] >= rep }

// advance passes the current entry.
func (e *entries) advance() {
	if e.defs[e.next] == e.leaf.maxDef {
		e.nextValue++
	}
	e.next++
}

// nestedCursor assembles a column's rows from the entries of its leaves: as arrays if it is a list of scalars, else as jsonb.
type nestedCursor struct {
	column *node
	typ    types.Type
	leaves []entries
	row    int // the next in the leaves
	budget int
	err    error

	out   vector.Vector
	text  []byte
	elems []types.Value
}

func (c *nestedCursor) open(in *input, group int, column *node, typ types.Type) error {
	if len(c.leaves) != len(column.leaves) {
		c.close()
		c.leaves = make([]entries, len(column.leaves))
	}
	c.column, c.typ, c.row, c.err = column, typ, 0, nil
	return c.openLeaves(in, group, column)
}

func (c *nestedCursor) openLeaves(in *input, group int, n *node) error {
	for _, child := range n.children {
		if err := c.openLeaves(in, group, child); err != nil {
			return err
		}
	}
	if n.shape != scalarShape {
		return nil
	}
	target := n.typ
	if c.column.isArray() {
		target, _ = c.typ.Elem()
	}
	e := c.entriesOf(n.leaves[0])
	e.defs, e.next, e.entriesPassed, e.err = e.defs[:0], 0, 0, nil
	return e.open(in, group, n.leaves[0], target)
}

func (c *nestedCursor) entriesOf(l *leaf) *entries {
	return &c.leaves[l.index-c.column.leaves[0].index]
}

// read is storage.Reader's Read.
func (c *nestedCursor) read(start, n int, rows []uint32) (*vector.Vector, error) {
	c.out.Reset(c.typ, chosen(n, rows))
	for i := range c.out.Len {
		row := start + i
		if rows != nil {
			row = start + int(rows[i])
		}
		for ; c.row < row && c.err == nil; c.row++ {
			c.skipRow()
		}
		c.readRow(i)
		if c.row++; c.err != nil {
			return nil, c.err
		}
	}
	return &c.out, nil
}

// has reports whether e has a current entry, and fails if it has not.
func (c *nestedCursor) has(e *entries) bool {
	if c.err == nil && !e.more() {
		if c.err = e.err; c.err == nil {
			c.err = errLevels
		}
	}
	return c.err == nil
}

func (c *nestedCursor) skipRow() {
	for i := range c.leaves {
		for e := &c.leaves[i]; c.has(e); {
			if e.advance(); !e.repeats(1) {
				break
			}
		}
	}
}

func (c *nestedCursor) readRow(i int) {
	c.budget = maxEntriesPerRow
	switch {
	case c.absent(c.column, c.column.def):
		c.out.SetNull(i)
	case c.column.isArray():
		c.readArray(i)
	default:
		c.text = c.text[:0]
		if c.appendJSON(c.column); c.err == nil {
			var value types.Value
			value, c.err = types.Parse(types.JSONB, string(c.text), nil)
			c.out.Set(i, value)
		}
	}
	for i := range c.leaves {
		// A page that fails to load might have gone on with this row.
		if e := &c.leaves[i]; c.err == nil && e.leaf.maxRep > 0 {
			if e.repeats(1) {
				e.err = errLevels
			}
			c.err = e.err
		}
	}
}

// absent reports whether n's next value is defined to less than level def, and then passes it. It is true after an error.
func (c *nestedCursor) absent(n *node, def uint32) bool {
	if c.budget--; c.budget < 0 && c.err == nil {
		c.err = pgerror.New(pgerror.ProgramLimitExceeded, "a nested value has more than %d parts", maxEntriesPerRow)
	}
	if e := c.entriesOf(n.leaves[0]); c.has(e) && e.defs[e.next] >= def {
		return false
	}
	for _, l := range n.leaves {
		if e := c.entriesOf(l); c.has(e) {
			if e.defs[e.next] >= def {
				c.err = errLevels
			}
			e.advance()
		}
	}
	return true
}

// scalar returns the next value of n, and passes it.
func (c *nestedCursor) scalar(n *node) types.Value {
	if c.absent(n, n.def) {
		return types.Null
	}
	e := c.entriesOf(n.leaves[0])
	value := e.block.Value(e.nextValue)
	e.advance()
	return value
}

// eachItem calls read for each item of the list or map n, which is not NULL.
func (c *nestedCursor) eachItem(n *node, read func()) {
	for more := !c.absent(n, n.def+1); more; more = c.err == nil && c.entriesOf(n.leaves[0]).repeats(n.rep) {
		read()
	}
}

func (c *nestedCursor) readArray(i int) {
	c.elems = c.elems[:0]
	c.eachItem(c.column, func() { c.elems = append(c.elems, c.scalar(c.column.children[0])) })
	array := types.Array{Elems: c.elems}
	if len(c.elems) > 0 {
		array.Dims = []types.Dim{{Len: int32(len(c.elems)), Lower: 1}}
	}
	c.out.SetTail(i, array.Append(c.out.Tail(), c.leaves[0].target))
}

func (c *nestedCursor) appendJSON(n *node) {
	switch {
	case n.shape == scalarShape:
		c.text = appendScalarJSON(c.text, n.typ, c.scalar(n))
	case c.absent(n, n.def):
		c.text = append(c.text, "null"...)
	case n.shape == structShape:
		c.text = append(c.text, '{')
		for _, child := range n.children {
			c.text = append(appendQuoted(c.text, child.name), ':')
			c.appendItem(child)
		}
		c.endItems('}')
	case n.shape == listShape:
		c.text = append(c.text, '[')
		c.eachItem(n, func() { c.appendItem(n.children[0]) })
		c.endItems(']')
	default:
		c.text = append(c.text, '{')
		c.eachItem(n, func() { c.appendPair(n) })
		c.endItems('}')
	}
}

func (c *nestedCursor) appendItem(n *node) {
	c.appendJSON(n)
	c.text = append(c.text, ',')
}

func (c *nestedCursor) endItems(bracket byte) {
	c.text = append(bytes.TrimSuffix(c.text, []byte{','}), bracket)
}

// appendPair writes a key that is not a string as the text of its JSON.
func (c *nestedCursor) appendPair(n *node) {
	start := len(c.text)
	if c.appendJSON(n.children[0]); c.text[start] != '"' {
		c.text = appendQuoted(c.text[:start], string(c.text[start:]))
	}
	if c.text = append(c.text, ':'); len(n.children) == 1 {
		c.text = append(c.text, "null,"...)
	} else {
		c.appendItem(n.children[1])
	}
}

// appendScalarJSON writes a value as to_jsonb does.
func appendScalarJSON(dst []byte, t types.Type, v types.Value) []byte {
	isFloat := t.Layout() == types.LayoutFloat
	switch {
	case v.Null:
		return append(dst, "null"...)
	case t == types.Bool && v.Word == 0:
		return append(dst, "false"...)
	case t == types.Bool:
		return append(dst, "true"...)
	case t == types.Text:
		return appendQuoted(dst, v.Bytes)
	case t == types.JSON, t.OID == types.OIDNumeric, integerDigits[t] > 0, isFloat && math.Abs(v.Float()) <= math.MaxFloat64:
		return types.AppendText(dst, t, v, nil)
	}
	text := types.AppendText(nil, t, v, nil)
	if t == types.Timestamp || t == types.TimestampTZ {
		text = bytes.Replace(bytes.Replace(text, []byte(" "), []byte("T"), 1), []byte("+00"), []byte("+00:00"), 1)
	}
	return appendQuoted(dst, string(text))
}

func appendQuoted(dst []byte, s string) []byte {
	for i := range len(s) {
		if s[i] < ' ' || s[i] == '"' || s[i] == '\\' {
			quoted, _ := json.Marshal(s) // a string cannot fail
			return append(dst, quoted...)
		}
	}
	return append(append(append(dst, '"'), s...), '"')
}

func (c *nestedCursor) size() int64 {
	size := c.out.Size() + int64(cap(c.text)+32*cap(c.elems))
	for i := range c.leaves {
		size += c.leaves[i].size() + c.leaves[i].block.Size() + int64(8*cap(c.leaves[i].defs))
	}
	return size
}

func (c *nestedCursor) close() {
	for i := range c.leaves {
		c.leaves[i].release()
	}
}
