package expr

import (
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Arms evaluates a CASE or a COALESCE for a caller that ignores NULLs and the order of rows. It hands
// over each arm's values as they are, which spares merging them, and widening numerics whose scales differ.
// One goroutine uses it.
type Arms struct {
	root armed
	some vector.Vector
}

// armed is a node whose rows each take the value of one of its arms.
type armed interface {
	// each visits the arms that have rows. It may leave out rows that are NULL if skipNulls.
	each(f frame, skipNulls bool, visit armVisitor) error
}

// An armVisitor is told that some of the frame's rows are those of v at the indexes, or all of v if indexes is nil.
type armVisitor func(rows []uint32, v *vector.Vector, indexes []uint32) error

// HasArms reports whether Arms suits e. An expression of one string does better on that column's dictionary.
func HasArms(e *Expr) bool {
	return (e.Op == OpCase || e.Op == OpCoalesce) &&
		e.Any(func(n *Expr) bool { return n.Op == OpColumn && n.Type.Layout() != types.LayoutBytes })
}

// NewArms compiles an expression that HasArms.
func NewArms(e *Expr, scope Scope) (*Arms, error) {
	c := newCompiler(scope)
	a := new(Arms)
	if e.Op == OpCase {
		a.root = c.caseNode(e)
	} else {
		a.root = c.coalesce(e)
	}
	return a, *c.err
}

// Each visits some of b's rows at a time, with their values. Rows whose value is NULL may be left out.
func (a *Arms) Each(b *vector.Batch, visit func(rows []uint32, values *vector.Vector) error) error {
	return a.root.each(frameOf(b, nil), true, func(rows []uint32, v *vector.Vector, indexes []uint32) error {
		if indexes != nil {
			a.some.Take(v, indexes)
			v, a.some.Nulls = &a.some, nil
		}
		return visit(rows, v)
	})
}
