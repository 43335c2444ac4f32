package executor

import (
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func (r *run) setOp(n *plan.SetOp, cols []expr.ColID) (flow, error) {
	if n.Kind != plan.UnionAll {
		c := comparison{r: r, node: n, kind: n.Kind, colTypes: r.meta.Types(n.Cols)}
		f, err := c.of(r.open(n.Branches[0], n.BranchCols[0]), r.open(n.Branches[1], n.BranchCols[1]))
		return f.arrange(n.Cols, cols), err
	}
	at := positions(n.Cols, cols)
	flows := make([]flow, len(n.Branches))
	for b, branch := range n.Branches {
		wanted := make([]expr.ColID, len(at))
		for i, place := range at {
			wanted[i] = n.BranchCols[b][place]
		}
		flows[b] = r.open(branch, wanted)
	}
	return concat(flows...), nil
}

// comparison is an INTERSECT or an EXCEPT. It counts the right rows, and passes the left ones by the counts.
// Once memory is short, the rows that it has no count for are partitioned on disk, and compared afterwards.
type comparison struct {
	r        *run
	node     plan.Node
	kind     plan.SetOpKind
	colTypes []types.Type
	// depth is how many times the rows have been partitioned.
	depth int
}

func (c comparison) of(left, right flow) (flow, error) {
	t, leftRest, rightRest := c.r.newTally(c.colTypes), c.newPartitions(), c.newPartitions()
	var kept, uncounted []uint32
	var view taker
	// count visits the rows of b that have a count, and sends the others to rest, if that is not nil.
	count := func(b *vector.Batch, rest *partitions, visit func(row uint32, count *int64)) error {
		uncounted = uncounted[:0]
		var none int64
		err := t.visit(b, func(row uint32, count *int64) {
			switch {
			case count != nil:
				visit(row, count)
			case rest != nil:
				uncounted = append(uncounted, row)
			default:
				visit(row, &none)
			}
		})
		if t.full = t.full || c.r.pressed(t.held.size); err != nil || len(uncounted) == 0 {
			return err
		}
		return rest.add(0, view.keep(b, uncounted))
	}
	err := c.r.inOrder(right, c.r.threads).forEach(func(b *vector.Batch) (bool, error) {
		return true, count(b, rightRest, func(_ uint32, count *int64) { *count++ })
	})
	if err != nil {
		return nil, err
	}
	spilled, err := rightRest.finish()
	// Only EXCEPT must remember left rows. For the others, one with no count has no partner, unless that is on disk.
	rest := leftRest
	if c.kind != plan.Except && !spilled {
		t.full, rest = true, nil
	}
	counted := c.r.inTurn(left, func(b *vector.Batch) (*vector.Batch, error) {
		kept = kept[:0]
		err := count(b, rest, func(row uint32, count *int64) {
			if c.keeps(count) {
				kept = append(kept, row)
			}
		})
		return view.keep(b, kept), err
	})
	return concat(counted.then(t.release), c.ofRest(leftRest, rightRest)), err
}

// keeps reports whether a left row with that count is output, and updates the count.
func (c comparison) keeps(count *int64) bool {
	present := *count > 0
	switch c.kind {
	case plan.Except:
		*count = 1
	case plan.Intersect:
		*count = 0
	default:
		*count--
	}
	return present == (c.kind == plan.Intersect || c.kind == plan.IntersectAll)
}

func (c comparison) newPartitions() *partitions {
	return c.r.newPartitions(c.node, c.colTypes, c.depth, func() (step, error) {
		return func(b *vector.Batch) (*vector.Batch, error) { return b, nil }, nil
	})
}

func (c comparison) ofRest(left, right *partitions) flow {
	c.depth++
	return lazy(func() (flow, error) {
		_, err := left.finish()
		return left.eachPart(func(part int) (flow, error) {
			if left.rows[part] == 0 {
				return emptyFlow, nil
			}
			return c.of(left.read(left.blocks[part]), right.read(right.blocks[part]))
		}), err
	}).then(right.close)
}
