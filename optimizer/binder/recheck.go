package binder

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
)

// locked is a scan whose rows a step locks.
type locked struct {
	scan *plan.Scan
	plan.Target
}

// rowID returns the column that identifies a scan's rows, which it adds when first asked.
func (b *binder) rowID(scan *plan.Scan) expr.ColID {
	if !slices.Contains(scan.Positions, storage.RowID) {
		scan.Cols = append(slices.Clip(scan.Cols), b.newColumn(scan.Alias, "rowid", types.Int8).Col)
		scan.Positions = append(scan.Positions, storage.RowID)
	}
	return scan.Cols[len(scan.Cols)-1]
}

// rechecker makes a plan.Recheck. The nodes between the root and the locked scans become a chain of
// filters and projections over one row, in which all that hangs off that path is a carried column.
type rechecker struct {
	*binder
	targets []locked
	// read holds the columns that the path reads, and input lists those that the step is given.
	read  expr.ColSet
	input []expr.ColID

	handed  *plan.CTEScan
	sources []plan.RecheckSource
	chain   []func(plan.Node) plan.Node
}

// lockingStep returns the step that locks, for each row of res, the rows that it came from.
func (l *level) lockingStep(kind plan.StepKind, res result, targets []locked) *plan.Step {
	step := &plan.Step{Kind: kind, Width: len(res.columns)}
	r := &rechecker{binder: l.binder, targets: targets, input: res.ids(), handed: l.handed()}
	for _, t := range targets {
		step.Targets, r.input = append(step.Targets, t.Target), append(r.input, l.rowID(t.scan))
	}
	results := append(slices.Clone(r.input), r.handed.Cols[0])
	r.read = expr.SetOf(r.input...)
	r.noteReads(res.node)
	r.follow(res.node)
	var again plan.Node = r.handed
	for _, link := range r.chain {
		again = link(again)
	}
	step.Recheck = &plan.Recheck{Rerun: plan.Rerun{Query: l.alone(again, results), Serial: r.handed.Serial}, Sources: r.sources}
	step.Input = l.alone(r.exposed(res.node, r.input[step.Width:]), r.input)
	return step
}

func (r *rechecker) target(n plan.Node) int {
	return slices.IndexFunc(r.targets, func(t locked) bool { return n == t.scan })
}

func (r *rechecker) onPath(n plan.Node) bool {
	return r.target(n) >= 0 || slices.ContainsFunc(n.Inputs(), r.onPath)
}

func (r *rechecker) noteReads(n plan.Node) {
	if !r.onPath(n) {
		return
	}
	if p, ok := n.(*plan.Project); ok {
		n = computedBy(p)
	}
	plan.VisitExprs(n, func(e *expr.Expr) { e.AddColumns(&r.read) })
	for _, in := range n.Inputs() {
		r.noteReads(in)
	}
}

// computedBy returns p without the columns that only pass through it.
func computedBy(p *plan.Project) *plan.Project {
	computed := &plan.Project{Input: p.Input}
	for i, e := range p.Exprs {
		if e.Op != expr.OpColumn || e.Col != p.Cols[i] {
			computed.Cols, computed.Exprs = append(computed.Cols, p.Cols[i]), append(computed.Exprs, e)
		}
	}
	return computed
}

// follow adds to the chain what computes n's row.
func (r *rechecker) follow(n plan.Node) {
	if !r.onPath(n) || r.target(n) >= 0 {
		r.hand(n, func(id expr.ColID) expr.ColID { return id })
		return
	}
	switch n := n.(type) {
	case *plan.Join:
		left, right := n.Left, n.Right
		if n.Kind == plan.RightJoin {
			left, right = right, left
		}
		r.follow(left)
		r.join(right, n.Conds, n.Kind != plan.InnerJoin)
	case *plan.Apply:
		r.follow(n.Left)
		r.define(n.Params, n.Args)
		r.join(n.Right, n.Conds, n.Kind != plan.InnerJoin)
	case *plan.Filter:
		r.follow(n.Input)
		r.filter(n.Conds)
	case *plan.Project:
		r.follow(n.Input)
		computed := computedBy(n)
		r.define(computed.Cols, computed.Exprs)
	default:
		r.follow(n.Inputs()[0])
	}
}

// hand has the columns of a locked scan, or of a node off the path, handed in under the ids that name gives them.
func (r *rechecker) hand(n plan.Node, name func(expr.ColID) expr.ColID) {
	for i, id := range n.Output() {
		if !r.read.Has(id) {
			continue
		}
		source := plan.RecheckSource{Target: r.target(n)}
		if source.Target >= 0 {
			source.Position = r.targets[source.Target].scan.Positions[i]
		} else if source.Position = slices.Index(r.input, id); source.Position < 0 {
			source.Position, r.input = len(r.input), append(r.input, id)
		}
		r.sources = append(r.sources, source)
		extend(r.handed, name(id))
	}
}

// join adds a join's other side. If that is padded, it becomes NULL when it no longer matches.
func (r *rechecker) join(side plan.Node, conds []*expr.Expr, padded bool) {
	if !padded {
		r.follow(side)
		r.filter(conds)
		return
	}
	var ids []expr.ColID
	before := map[expr.ColID]*expr.Expr{}
	r.hand(side, func(id expr.ColID) expr.ColID {
		ids, before[id] = append(ids, id), r.newColumnFor("", r.meta.Ref(id))
		return before[id].Col
	})
	matches := r.newColumn("", "matches", types.Bool)
	r.define([]expr.ColID{matches.Col}, []*expr.Expr{expr.And(conds...).Substitute(before)})
	values := make([]*expr.Expr, len(ids))
	for i, id := range ids {
		values[i] = caseOf(before[id].Type, matches, before[id], null(before[id].Type))
	}
	r.define(ids, values)
}

func (r *rechecker) filter(conds []*expr.Expr) {
	if len(conds) > 0 {
		r.chain = append(r.chain, func(n plan.Node) plan.Node { return &plan.Filter{Input: n, Conds: conds} })
	}
}

func (r *rechecker) define(ids []expr.ColID, values []*expr.Expr) {
	r.chain = append(r.chain, (&extension{binder: r.binder, cols: ids, exprs: values}).over)
}

// exposed returns n with the columns passed up through the projections on the path.
func (r *rechecker) exposed(n plan.Node, ids []expr.ColID) plan.Node {
	if !r.onPath(n) {
		return n
	}
	n = plan.MapInputs(n, func(in plan.Node) plan.Node { return r.exposed(in, ids) })
	p, ok := n.(*plan.Project)
	if !ok {
		return n
	}
	wider, offered := &plan.Project{Input: p.Input, Cols: slices.Clip(p.Cols), Exprs: slices.Clip(p.Exprs)}, p.Input.Output()
	for _, id := range ids {
		if slices.Contains(offered, id) && !slices.Contains(p.Cols, id) {
			wider.Cols, wider.Exprs = append(wider.Cols, id), append(wider.Exprs, r.meta.Ref(id))
		}
	}
	return wider
}
