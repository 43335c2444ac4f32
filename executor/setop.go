package executor

import (
	"github.com/winnowdb/winnow/executor/hashtable"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func (r *run) setOp(n *plan.SetOp, cols []expr.ColID) (flow, error) {
	if n.Kind != plan.UnionAll {
		f, err := r.compareBranches(n)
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

// tally keeps a count for each distinct row.
type tally struct {
	groups *hashtable.Groups
	counts []int64
	held   hold
	// blank stands in for the columns of rows that have none, which are all alike.
	blank vector.Vector
}

func (r *run) newTally(cols []expr.ColID) *tally {
	colTypes := r.meta.Types(cols)
	if len(cols) == 0 {
		colTypes = []types.Type{types.Bool}
	}
	return &tally{groups: hashtable.NewGroups(colTypes), held: r.hold()}
}

// visit calls f with the count of each row of b, which is 0 for a new one.
func (t *tally) visit(b *vector.Batch, f func(row int, count *int64)) error {
	cols := b.Cols
	if len(cols) == 0 {
		t.blank.Fill(types.Bool, types.Value{}, b.Len)
		cols = []*vector.Vector{&t.blank}
	}
	ids := t.groups.Insert(cols)
	t.counts = append(t.counts, make([]int64, t.groups.Len()-len(t.counts))...)
	for row, id := range ids {
		f(row, &t.counts[id])
	}
	return t.held.resize(t.groups.Size() + 8*int64(cap(t.counts)))
}

// keeping returns the flow of f's rows, in order, for which keep is true given their count, which it may change.
func (r *run) keeping(f flow, t *tally, keep func(count *int64) bool) flow {
	return serial(r.inOrder(f, r.threads).next).each(func() (step, error) {
		var rows []uint32
		var out taker
		return func(b *vector.Batch) (*vector.Batch, error) {
			rows = rows[:0]
			err := t.visit(b, func(row int, count *int64) {
				if keep(count) {
					rows = append(rows, uint32(row))
				}
			})
			return out.keep(b, rows), err
		}, nil
	})
}

// firstTime keeps a row that has not been counted, and counts it.
func firstTime(count *int64) bool {
	*count++
	return *count == 1
}

// compareBranches counts the rows of the second branch, and passes those of the first by the counts.
func (r *run) compareBranches(n *plan.SetOp) (flow, error) {
	t := r.newTally(n.Cols)
	err := r.inOrder(r.open(n.Branches[1], n.BranchCols[1]), r.threads).forEach(func(b *vector.Batch) (bool, error) {
		return true, t.visit(b, func(_ int, count *int64) { *count++ })
	})
	keep := func(count *int64) bool {
		present := *count > 0
		switch n.Kind {
		case plan.Except:
			return firstTime(count)
		case plan.Intersect:
			*count = 0
		default:
			*count--
		}
		return present != (n.Kind == plan.ExceptAll)
	}
	return r.keeping(r.open(n.Branches[0], n.BranchCols[0]), t, keep).then(t.held.release), err
}
