package binder

import (
	"cmp"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// effects is the steps of a statement so far.
type effects struct {
	steps []*plan.Step
	// main is the statement itself, if it writes.
	main *plan.Step
	// top is the statement's own level, and writes says that it or one of its WITH queries changes a table.
	top    *level
	writes bool
	// named maps the step of a WITH query to that.
	named map[*plan.Step]*cte
}

// Writes reports whether a statement is INSERT, UPDATE, DELETE or MERGE.
func Writes(node *pg_query.Node) bool {
	return node.GetInsertStmt() != nil || node.GetUpdateStmt() != nil || node.GetDeleteStmt() != nil || node.GetMergeStmt() != nil
}

// whole binds a statement. The result has no node if the statement returns no rows.
func (b *binder) whole(node *pg_query.Node) (res result, err error) {
	b.top = b.topLevel()
	b.writes = Writes(node) || slices.ContainsFunc(node.GetSelectStmt().GetWithClause().GetCtes(), func(item *pg_query.Node) bool {
		return Writes(item.GetCommonTableExpr().Ctequery)
	})
	if !Writes(node) {
		return b.top.statement(node)
	}
	b.main, res, err = b.top.write(node)
	return res, err
}

// orderedSteps puts last the WITH queries that nothing reads, as PostgreSQL runs them, and drops those that only compute.
func (b *binder) orderedSteps() []*plan.Step {
	var first, last []*plan.Step
	for _, step := range b.steps {
		if c := b.named[step]; c == nil || c.reads > 0 {
			first = append(first, step)
		} else if step.Writes() {
			last = append(last, step)
		}
	}
	return append(first, last...)
}

// write binds a statement for which Writes holds in l, which is new. The result is its RETURNING.
func (l *level) write(node *pg_query.Node) (step *plan.Step, res result, err error) {
	if l.opts.Statement == nil {
		return nil, result{}, pgerror.Unsupported("a statement other than SELECT in this place")
	}
	switch n := node.Node.(type) {
	case *pg_query.Node_InsertStmt:
		step, res, err = l.insert(n.InsertStmt)
	case *pg_query.Node_UpdateStmt:
		step, res, err = l.update(n.UpdateStmt)
	case *pg_query.Node_DeleteStmt:
		step, res, err = l.delete(n.DeleteStmt)
	default:
		step, err = l.merge(node.GetMergeStmt())
	}
	if err == nil && l.written.top.wasRead {
		err = l.require(l.written.Relation, catalog.Select)
	}
	if err != nil {
		return nil, result{}, err
	}
	l.steps = append(l.steps, step)
	if res.node != nil {
		res = l.underCTEs(res)
	}
	return step, res, nil
}

// bindWrite binds a WITH query that changes a table.
func (c *cte) bindWrite() error {
	if c.owner != c.owner.top {
		return errorAt(c.def.Location, pgerror.FeatureNotSupported, "WITH clause containing a data-modifying statement must be at the top level")
	}
	if c.def.Ctequery.GetMergeStmt() != nil {
		return errorAt(c.def.Location, pgerror.FeatureNotSupported, "MERGE not supported in WITH query")
	}
	c.state = ctePlain
	l := c.owner.child()
	l.stepName = c.def.Ctename
	step, res, err := l.write(c.def.Ctequery)
	if err != nil {
		return err
	}
	c.name(step)
	return c.offer(res, cteBound)
}

func (c *cte) name(step *plan.Step) {
	if c.owner.named == nil {
		c.owner.named = map[*plan.Step]*cte{}
	}
	step.Name, c.owner.named[step] = c.def.Ctename, c
}

// once makes a step of a WITH query that several steps might otherwise compute with different results.
func (c *cte) once(res result) result {
	l := c.owner
	if l != l.top || !l.writes || !plan.Volatile(res.node) {
		return res
	}
	step := &plan.Step{Input: l.alone(res.node, res.ids()), Width: len(res.columns)}
	l.steps = append(l.steps, step)
	c.name(step)
	res.node = l.output(step, res.ids(), expr.SetOf(res.ids()...))
	return res
}

// alone returns a query that can be planned apart from the rest of the statement.
func (l *level) alone(node plan.Node, results []expr.ColID) *plan.Query {
	q := &plan.Query{Meta: l.meta, Results: make([]plan.Result, len(results))}
	for i, id := range results {
		q.Results[i] = plan.Result{ID: id, Type: l.meta.Column(id).Type}
	}
	res := result{node: node}
	for owner := l; owner != nil; owner = owner.parent {
		res = owner.underCTEs(res)
	}
	q.Root = res.node
	return q
}

// output returns the scan of those of a step's columns that are wanted, under the given ids.
func (l *level) output(step *plan.Step, ids []expr.ColID, wanted expr.ColSet) plan.Node {
	step.Serial, step.Name = l.meta.NewSerial(), cmp.Or(step.Name, l.stepName, "rows")
	scan := &plan.CTEScan{Serial: step.Serial, Name: step.Name}
	for i, id := range ids {
		if wanted.Has(id) && !slices.Contains(scan.Cols, id) {
			scan.Cols, scan.Positions = append(scan.Cols, id), append(scan.Positions, len(step.Kept))
			step.Kept = append(step.Kept, i)
		}
	}
	return scan
}

// handed returns the scan of rows that a plan.Rerun is handed, as yet with only their number.
func (b *binder) handed() *plan.CTEScan {
	number := b.newColumn("", "number", types.Int8)
	return &plan.CTEScan{Serial: b.meta.NewSerial(), Cols: []expr.ColID{number.Col}, Positions: []int{0}}
}

func extend(scan *plan.CTEScan, ids ...expr.ColID) {
	for _, id := range ids {
		scan.Cols, scan.Positions = append(scan.Cols, id), append(scan.Positions, len(scan.Cols))
	}
}

// compute projects values, none of type unknown, over node.
func (b *binder) compute(node plan.Node, values []*expr.Expr) result {
	columns := make([]column, len(values))
	for i, value := range values {
		columns[i].value = value
	}
	return b.project(node, columns)
}
