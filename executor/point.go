package executor

import (
	"context"
	"errors"
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	store "github.com/winnowdb/winnow/storage/table"
)

// Points holds plans of at most one row in compiled form, for a prepared statement to run again and
// again: setting up a pipeline costs more than such a plan's work. One goroutine uses it, for one run at a time.
type Points map[*plan.Query]*point

// Add compiles q if it is filters and projections over one row of Values, or one found by a unique key.
func (ps Points) Add(q *plan.Query) {
	p := &point{env: new(currentEnv), meta: q.Meta.Clone(), paramOf: map[int]expr.ColID{}}
	plan.Walk(q.Root, func(n plan.Node) { plan.VisitExprs(n, p.noteParams) })
	results := make([]*expr.Expr, len(q.Results))
	for i, result := range q.Results {
		results[i] = q.Meta.Ref(result.ID)
	}
	if !p.hasSubquery && p.compile(q.Root) && p.project(q.Root.Output(), results) {
		ps[q] = p
	}
}

// currentEnv lets compiled kernels see the session as each run does.
type currentEnv struct{ statementEnv }

// point is a compiled plan. Parameters are columns that follow those of each step's input.
type point struct {
	env         *currentEnv
	meta        *plan.Metadata
	hasSubquery bool
	paramOf     map[int]expr.ColID
	params      []*expr.Expr
	paramCols   []expr.ColID
	arguments   []*vector.Vector

	// scan is nil over Values. Its key is computed by the first step.
	scan  *plan.Scan
	steps []step
	input vector.Batch
	key   []byte
}

func (p *point) noteParams(root *expr.Expr) {
	p.hasSubquery = p.hasSubquery || root.Any(func(e *expr.Expr) bool {
		if e.Op == expr.OpParam && p.paramOf[e.Index] == 0 {
			id := p.meta.NewColumn(plan.Column{Type: e.Type})
			p.paramOf[e.Index], p.params, p.paramCols = id, append(p.params, e), append(p.paramCols, id)
			p.arguments = append(p.arguments, new(vector.Vector))
		}
		return e.Op == expr.OpSubquery
	})
}

func (p *point) bind(e *expr.Expr) *expr.Expr {
	return e.Rewrite(func(e *expr.Expr) *expr.Expr {
		if e.Op == expr.OpParam {
			return expr.Column(p.paramOf[e.Index], e.Type)
		}
		return e
	})
}

func (p *point) scope(input []expr.ColID) expr.Scope {
	return expr.Scope{Env: p.env, Input: slices.Concat(input, p.paramCols)}
}

func (p *point) withArguments(b *vector.Batch) *vector.Batch {
	p.input.Len, p.input.Cols = b.Len, append(append(p.input.Cols[:0], b.Cols...), p.arguments...)
	return &p.input
}

func (p *point) compile(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Values:
		return len(n.Rows) == 1 && p.project(nil, n.Rows[0])
	case *plan.Project:
		return p.compile(n.Input) && p.project(n.Input.Output(), n.Exprs)
	case *plan.Filter:
		return p.compile(n.Input) && p.filter(n.Output(), n.Conds)
	case *plan.Scan:
		if n.Index == nil || !n.Index.Point {
			return false
		}
		// A key that fails must raise its error only if the table has a row.
		key := slices.Concat(n.Index.Equal...)
		if p.scan = n; slices.ContainsFunc(key, (*expr.Expr).CanFail) || !p.project(nil, key) {
			return false
		}
		p.steps = append(p.steps, p.lookUp)
		return p.filter(n.Cols, n.Filters)
	}
	return false
}

func (p *point) project(input []expr.ColID, exprs []*expr.Expr) bool {
	bound := make([]*expr.Expr, len(exprs))
	for i, e := range exprs {
		bound[i] = p.bind(e)
	}
	projection, err := expr.NewProjection(bound, p.scope(input))
	p.steps = append(p.steps, func(b *vector.Batch) (*vector.Batch, error) { return projection.Eval(p.withArguments(b), nil) })
	return err == nil
}

func (p *point) filter(input []expr.ColID, conds []*expr.Expr) bool {
	filter, err := expr.NewFilter(p.bind(expr.And(conds...)), p.scope(input))
	p.steps = append(p.steps, func(b *vector.Batch) (*vector.Batch, error) {
		if passed, err := filter.Select(p.withArguments(b)); err != nil || len(passed) == 0 {
			return nil, err
		}
		return b, nil
	})
	return err == nil
}

func (p *point) lookUp(key *vector.Batch) (*vector.Batch, error) {
	p.key = p.key[:0]
	for _, v := range key.Cols {
		if v.IsNull(0) {
			return nil, nil
		}
		p.key = store.AppendRowKeyPart(p.key, v, 0)
	}
	view := p.scan.Table.View()
	ids, err := view.Find(p.env.Context(), p.scan.Index.Position, []store.KeyRange{{Low: p.key, High: p.key}})
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	if len(ids) > 1 {
		return nil, errNotPoint
	}
	row, err := view.Fetch(ids, p.scan.Positions)
	for i := 0; err == nil && i < len(row.Cols); i++ {
		// Results that are kept for a dictionary would outlive the statement that they hold for.
		if row.Cols[i].Dict != nil {
			row.Cols[i] = row.Cols[i].Clone()
		}
	}
	return row, err
}

// errNotPoint says that a snapshot has two rows with one key, as that of REPEATABLE READ can: one
// that another transaction has deleted since, and one of its own.
var errNotPoint = errors.New("a unique key has several rows")

// run returns the plan's row, or nil.
func (p *point) run(ctx context.Context, env function.Env, params []types.Value) (b *vector.Batch, err error) {
	defer pgerror.Recover(&err)
	p.env.statementEnv = statementEnv{env, ctx}
	for i, param := range p.params {
		p.arguments[i].Fill(param.Type, params[param.Index], 1)
	}
	b = &vector.Batch{Len: 1}
	for i := 0; i < len(p.steps) && b != nil; i++ {
		b, err = p.steps[i](b)
	}
	return b, err
}

// nextOfPoint gives the only row, or starts the plan in the ordinary way if there turn out to be more.
func (r *Rows) nextOfPoint(ctx context.Context) (*vector.Batch, error) {
	pending := r.point
	if pending.done {
		return nil, nil
	}
	pending.done = true
	b, err := pending.options.Points[pending.query].run(ctx, pending.options.Env, pending.options.Params)
	if err != errNotPoint {
		r.err = err
		return b, err
	}
	*r = *start(pending.query, pending.options)
	return r.Next(ctx)
}

// pointRun is a statement whose plan is among its Points.
type pointRun struct {
	query   *plan.Query
	options Options
	done    bool
}
