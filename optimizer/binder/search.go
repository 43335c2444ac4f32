package binder

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// This file has SEARCH and CYCLE. They add columns to a recursive query, which the
// recursive term carries over from the row that it read, and which are then extended.

// trail computes the added columns of one term.
type trail struct {
	*level
	def *pg_query.CommonTableExpr
	// own is the term's columns, and carried is nil or the added ones of the row before.
	own, carried []column
	added        []column
	conds        []*expr.Expr
}

func hasTrail(def *pg_query.CommonTableExpr) bool {
	return def.SearchClause != nil || def.CycleClause != nil
}

// addTrail returns a term with the added columns. The recursive term ends with that many carried ones.
func (l *level) addTrail(def *pg_query.CommonTableExpr, term result, carried int) (result, error) {
	width := len(term.columns) - carried
	if len(def.Aliascolnames) > width {
		return result{}, tooManyAliases("WITH query", def.Ctename, width, len(def.Aliascolnames)).At(def.Location)
	}
	t := &trail{level: l, def: def, own: renamed(slices.Clone(term.columns[:width]), def.Aliascolnames)}
	if carried > 0 {
		t.carried = term.columns[width:]
	}
	err := l.settleColumns(t.own)
	if err == nil && def.SearchClause != nil {
		err = t.search(def.SearchClause)
	}
	if err == nil && def.CycleClause != nil {
		err = t.cycle(def.CycleClause)
	}
	if err != nil {
		return result{}, err
	}
	for i, c := range t.added {
		if slices.ContainsFunc(slices.Concat(t.own, t.added[:i]), func(other column) bool { return other.name == c.name }) {
			return result{}, errorAt(def.Location, pgerror.SyntaxError, `column name "%s" already used in WITH query column list`, c.name)
		}
	}
	if t.conds != nil {
		term.node = &plan.Filter{Input: term.node, Conds: t.conds}
	}
	return l.project(term.node, slices.Concat(t.own, t.added)), nil
}

// before returns what the row before had in the next column to be added, or in one after that.
func (t *trail) before(skip int) *expr.Expr { return t.carried[len(t.added)+skip].value }

func (t *trail) listed(clause string, list []*pg_query.Node, location int32) (columns []column, _ error) {
	for _, name := range names(list) {
		named := func(c column) bool { return c.name == name }
		i := slices.IndexFunc(t.own, named)
		switch {
		case i < 0:
			return nil, errorAt(location, pgerror.SyntaxError, `%s column "%s" not in WITH query column list`, clause, name)
		case slices.ContainsFunc(columns, named):
			return nil, errorAt(location, pgerror.DuplicateColumn, `%s column "%s" specified more than once`, clause, name)
		}
		columns = append(columns, t.own[i])
	}
	return columns, nil
}

// path returns the record of the columns, and the array of such records that leads to this row.
func (t *trail) path(columns []column, skip int) (row, path *expr.Expr, err error) {
	if row, err = t.record(columns); err != nil {
		return nil, nil, err
	}
	if t.carried == nil {
		path, err = t.builtin("array_constructor", row)
	} else {
		path, err = t.builtin("array_append", t.before(skip), row)
	}
	return row, path, err
}

func (t *trail) search(clause *pg_query.CTESearchClause) error {
	columns, err := t.listed("search", clause.SearchColList, clause.Location)
	if err != nil {
		return err
	}
	var sequence *expr.Expr
	if clause.SearchBreadthFirst {
		sequence, err = t.breadthFirst(columns)
	} else {
		_, sequence, err = t.path(columns, 0)
	}
	t.added = append(t.added, column{name: clause.SearchSeqColumn, value: sequence})
	return err
}

func (t *trail) breadthFirst(columns []column) (_ *expr.Expr, err error) {
	depth := expr.Const(types.Int8, types.IntValue(0))
	if t.carried != nil {
		if depth, err = t.fieldValue(t.before(0), 0, types.Int8); err != nil {
			return nil, err
		}
		if depth, err = t.operator("+", operand{Expr: depth}, operand{Expr: integer(1)}, -1); err != nil {
			return nil, err
		}
	}
	return t.record(slices.Insert(columns, 0, column{name: "*DEPTH*", value: depth}))
}

func (t *trail) cycle(clause *pg_query.CTECycleClause) error {
	columns, err := t.listed("cycle", clause.CycleColList, clause.Location)
	if err != nil {
		return err
	}
	row, path, err := t.path(columns, 1)
	if err != nil {
		return err
	}
	written, err := t.operands([]*pg_query.Node{clause.CycleMarkValue, clause.CycleMarkDefault})
	if err != nil {
		return err
	}
	marks, markType, err := t.unify("CYCLE", written)
	if err != nil {
		return err
	}
	mark := marks[1]
	if t.carried != nil {
		position, err := t.builtin("array_position", t.before(1), row)
		if err != nil {
			return err
		}
		unmarked, err := t.operator("<>", operand{Expr: t.before(0)}, operand{Expr: marks[0]}, clause.Location)
		if err != nil {
			return err
		}
		mark, t.conds = caseOf(markType, expr.Predicate(expr.OpIsNotNull, position), marks[0], marks[1]), []*expr.Expr{unmarked}
	}
	t.added = append(t.added, column{name: clause.CycleMarkColumn, value: mark}, column{name: clause.CyclePathColumn, value: path})
	return nil
}
