package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/parquet/metadata"
)

const maxSchemaDepth = 100

type shape uint8

const (
	scalarShape shape = iota
	structShape
	listShape // its one child is the element
	mapShape  // its children are the key and perhaps the value
)

// node is a field of a file, with the several spellings of lists and maps made one.
type node struct {
	name  string
	shape shape
	typ   types.Type
	// def is the definition level from which the node is not NULL. A list or map is empty at just that level.
	def uint32
	// rep is the repetition level at which a list or map goes on.
	rep      uint32
	children []*node
	// leaves are those at and below the node. There is at least one, unless err is set.
	leaves []*leaf
	// err says why the node cannot be read.
	err error
}

// isArray reports whether n is a list of scalars.
func (n *node) isArray() bool { return n.shape == listShape && n.typ != types.JSONB }

// untyped reports whether n's writer saw only NULLs, so that any type will do for them.
func (n *node) untyped() bool { return (n.shape == scalarShape || n.isArray()) && n.leaves[0].untyped }

type schemaBuilder struct {
	rest   []metadata.Element
	leaves []*leaf
	depth  int
	err    error
}

// buildSchema returns a file's top-level fields and all its leaves.
func buildSchema(elements []metadata.Element) ([]*node, []*leaf, error) {
	b := &schemaBuilder{rest: elements[1:]}
	columns := b.fields(elements[0].Children, 0, 0)
	if b.err == nil && len(b.rest) > 0 {
		b.err = errors.New("the schema has fields outside its tree")
	}
	taken := make(map[string]int, len(columns))
	for i, c := range columns {
		if c.name == "" {
			c.name = fmt.Sprintf("column%d", i+1)
		}
		for name := c.name; taken[c.name] > 0; taken[name]++ {
			c.name = fmt.Sprintf("%s_%d", name, taken[name])
		}
		taken[c.name] = 1
	}
	return columns, b.leaves, b.err
}

func (b *schemaBuilder) take() (e metadata.Element, ok bool) {
	switch {
	case b.err != nil:
	case len(b.rest) == 0:
		b.err = errors.New("the schema ends early")
	case b.depth > maxSchemaDepth:
		b.err = pgerror.New(pgerror.ProgramLimitExceeded, "its fields are nested more than %d deep", maxSchemaDepth)
	case b.rest[0].Repetition < format.Required || b.rest[0].Repetition > format.Repeated:
		b.err = fmt.Errorf("field %q has an unknown repetition", b.rest[0].Name)
	default:
		e, b.rest = b.rest[0], b.rest[1:]
		e.Name = strings.ReplaceAll(strings.ToValidUTF8(e.Name, "\uFFFD"), "\x00", "\uFFFD")
	}
	return e, b.err == nil
}

// fields reads the next n fields, whose parent exists at the given levels.
func (b *schemaBuilder) fields(n int, def, rep uint32) (nodes []*node) {
	for range n {
		e, ok := b.take()
		if !ok {
			break
		}
		switch e.Repetition {
		case format.Required:
			nodes = append(nodes, b.field(e, def, rep))
		case format.Optional:
			nodes = append(nodes, b.field(e, def+1, rep))
		case format.Repeated:
			nodes = append(nodes, b.finish(&node{
				name: e.Name, shape: listShape, def: def, rep: rep + 1, children: []*node{b.field(e, def+1, rep+1)},
			}))
		}
	}
	return nodes
}

// field reads what e holds, where it exists at the given levels.
func (b *schemaBuilder) field(e metadata.Element, def, rep uint32) *node {
	n := &node{name: e.Name, def: def}
	if e.Children == 0 && e.Type != metadata.Absent {
		l := &leaf{name: e.Name, index: len(b.leaves), maxDef: def, maxRep: rep}
		if n.typ, n.err = l.describe(e); n.err != nil {
			n.typ = types.Bytea
		}
		b.leaves, n.leaves = append(b.leaves, l), []*leaf{l}
		return n
	}
	b.depth++
	defer func() { b.depth-- }()
	wrapsRepeated := e.Children == 1 && len(b.rest) > 0 && b.rest[0].Repetition == format.Repeated
	switch annotation := e.Logical.Annotation; {
	case wrapsRepeated && annotation == metadata.List:
		n.shape, n.rep = listShape, rep+1
		switch inner, ok := b.take(); {
		case !ok:
		case b.isElement(inner, e.Name):
			n.children = []*node{b.field(inner, def+1, rep+1)}
		default:
			n.children = b.fields(1, def+1, rep+1)
		}
	case wrapsRepeated && annotation == metadata.Map && (b.rest[0].Children == 1 || b.rest[0].Children == 2):
		n.shape, n.rep = mapShape, rep+1
		inner, _ := b.take()
		n.children = b.fields(inner.Children, def+1, rep+1)
	default:
		n.shape, n.children = structShape, b.fields(e.Children, def, rep)
		if annotation == metadata.Variant {
			n.err = pgerror.Unsupported("the VARIANT type")
		}
	}
	return b.finish(n)
}

// isElement tells the repeated field of an old two-level list from the wrapper in a three-level one.
func (b *schemaBuilder) isElement(inner metadata.Element, list string) bool {
	return inner.Children != 1 || inner.Name == "array" || inner.Name == list+"_tuple" ||
		len(b.rest) > 0 && b.rest[0].Repetition == format.Repeated
}

// finish gives a group its type and its leaves.
func (b *schemaBuilder) finish(n *node) *node {
	n.typ = types.JSONB
	if len(n.children) == 0 {
		n.err = pgerror.Unsupported("a group without fields")
		return n
	}
	for _, child := range n.children {
		n.leaves, n.err = append(n.leaves, child.leaves...), cmp.Or(n.err, child.err)
	}
	if element := n.children[0]; n.shape == listShape && element.shape == scalarShape {
		if array, ok := types.ArrayOf(element.typ); ok {
			n.typ = array
		}
	}
	return n
}
