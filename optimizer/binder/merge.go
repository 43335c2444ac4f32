package binder

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/table"
)

var mergePrivileges = [...]catalog.Privileges{plan.MergeDelete: catalog.Delete, plan.MergeUpdate: catalog.Update, plan.MergeInsert: catalog.Insert}

// arm is a WHEN clause of MERGE.
type arm struct {
	cond *expr.Expr
	// row is nil for DO NOTHING, and otherwise ends with the plan.MergeAction.
	row     []*expr.Expr
	changed []int
}

// merge joins the source to the table, chooses an arm for each pair, and computes that arm's row.
func (l *level) merge(stmt *pg_query.MergeStmt) (*plan.Step, error) {
	if err := checkMerge(stmt); err != nil {
		return nil, err
	}
	if err := l.with(stmt.WithClause); err != nil {
		return nil, err
	}
	d, err := l.destination(stmt.Relation, "merge into", catalog.Select|catalog.Insert|catalog.Update|catalog.Delete)
	if err != nil {
		return nil, err
	}
	join := &plan.Join{Right: d.scan}
	if join.Left, err = l.from([]*pg_query.Node{stmt.SourceRelation}); err != nil {
		return nil, err
	}
	source := l.namespace
	if slices.ContainsFunc(source, func(e entry) bool { return e.name == d.top.name }) {
		return nil, pgerror.New(pgerror.DuplicateAlias, `name "%s" specified more than once`, d.top.name).
			WithDetail("The name is used both as MERGE target table and data source.")
	}
	if join.Conds, err = l.joinCondition(stmt.JoinCondition, slices.Concat(d.entries, source)); err != nil {
		return nil, err
	}
	var arms []arm
	var changed []int
	for _, node := range stmt.MergeWhenClauses {
		when := node.GetMergeWhenClause()
		matched := when.MatchKind == pg_query.MergeMatchKind_MERGE_WHEN_MATCHED
		if l.namespace = source; matched {
			l.namespace = slices.Concat(d.entries, source)
		} else {
			join.Kind = plan.LeftJoin
		}
		a, err := l.mergeArm(d, when, testNull(l.meta.Ref(l.rowID(d.scan)), !matched))
		if err != nil {
			return nil, err
		}
		arms, changed = append(arms, a), append(changed, a.changed...)
	}
	l.markOuterSides()
	step := l.lockingStep(plan.MergeStep, l.chooseArms(d, join, arms), []locked{{d.scan, d.target(table.ForNoKeyUpdate)}})
	step.Changed = slices.Compact(slices.Sorted(slices.Values(changed)))
	return step, nil
}

func checkMerge(stmt *pg_query.MergeStmt) error {
	switch {
	case stmt.WithClause.GetRecursive():
		return pgerror.New(pgerror.SyntaxError, "WITH RECURSIVE is not supported for MERGE statement")
	case len(stmt.ReturningList) > 0:
		return pgerror.Unsupported("RETURNING in MERGE")
	}
	closed := map[pg_query.MergeMatchKind]bool{}
	for _, node := range stmt.MergeWhenClauses {
		when := node.GetMergeWhenClause()
		switch {
		case when.MatchKind == pg_query.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_SOURCE:
			return pgerror.Unsupported("WHEN NOT MATCHED BY SOURCE")
		case closed[when.MatchKind]:
			return pgerror.New(pgerror.SyntaxError, "unreachable WHEN clause specified after unconditional WHEN clause")
		}
		closed[when.MatchKind] = when.Condition == nil
	}
	return nil
}

// mergeArm binds a WHEN clause for the pairs on which applies is true.
func (l *level) mergeArm(d *destination, when *pg_query.MergeWhenClause, applies *expr.Expr) (a arm, err error) {
	if a.cond = applies; when.Condition != nil {
		leave := l.enter(inWhen)
		cond, err := l.condition(when.Condition, "WHEN")
		if leave(); err != nil {
			return a, err
		}
		// A CASE, unlike AND, keeps a condition that can fail from the other kind of pair.
		a.cond = caseOf(types.Bool, applies, cond, expr.False)
	}
	var action plan.MergeAction
	switch when.CommandType {
	case pg_query.CmdType_CMD_DELETE:
		action, a.row = plan.MergeDelete, make([]*expr.Expr, len(d.Columns))
	case pg_query.CmdType_CMD_UPDATE:
		action = plan.MergeUpdate
		a.row, a.changed, err = l.assignments(d, when.TargetList)
	case pg_query.CmdType_CMD_INSERT:
		action = plan.MergeInsert
		a.row, err = l.mergedRow(d, when)
	default:
		return a, nil
	}
	if err != nil {
		return a, err
	}
	a.row = append(a.row, integer(int(action)))
	return a, l.require(d.Relation, mergePrivileges[action])
}

func (l *level) mergedRow(d *destination, when *pg_query.MergeWhenClause) ([]*expr.Expr, error) {
	defer l.enter(inValues)()
	in, err := d.insertion(when.TargetList, when.Override)
	if err != nil {
		return nil, err
	}
	operands, err := l.valueList(when.Values)
	if err != nil {
		return nil, err
	}
	values, err := l.insertedRow(in, operands)
	if err != nil {
		return nil, err
	}
	return l.withDefaults(d, in.positions, values)
}

// chooseArms computes, for each pair, the row of the first arm that takes it.
func (l *level) chooseArms(d *destination, pairs plan.Node, arms []arm) result {
	var choices []*expr.Expr
	for i, a := range arms {
		if a.row == nil {
			choices = append(choices, a.cond, null(types.Int4))
		} else {
			choices = append(choices, a.cond, integer(i))
		}
	}
	x := extension{binder: l.binder}
	chosen := l.meta.Ref(x.column(caseOf(types.Int4, append(choices, null(types.Int4))...)))
	values := append(d.current(), null(types.Int4))
	for k, column := range values {
		var cases []*expr.Expr
		for i, a := range arms {
			if a.row != nil && a.row[k] != nil {
				cases = append(cases, expr.Predicate(expr.OpEq, chosen, integer(i)), a.row[k])
			}
		}
		if values[k] = null(column.Type); cases != nil {
			values[k] = caseOf(column.Type, append(cases, values[k])...)
		}
	}
	return l.compute(filtered(x.over(pairs), testNull(chosen, false)), values)
}
