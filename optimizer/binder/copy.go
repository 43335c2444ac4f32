package binder

import (
	"context"
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// BindCopyFrom returns a statement that inserts the rows of files or, if that is nil, those of a
// stream whose columns are the step's Insert.Cols.
func BindCopyFrom(ctx context.Context, stmt *pg_query.CopyStmt, files *catalog.Table, opts Options) (*plan.Query, error) {
	l := newBinder(ctx, opts).topLevel()
	d, err := l.destination(stmt.Relation, "copy to", catalog.Insert)
	if err != nil {
		return nil, unplaced(err)
	}
	positions, err := CopiedColumns(d.Relation, stmt.Attlist)
	if err != nil {
		return nil, err
	}
	var rows result
	if files == nil {
		for _, position := range positions {
			rows.columns = append(rows.columns, d.top.columns[position])
		}
	} else if rows, err = l.child().copiedFiles(d, positions, files, len(stmt.Attlist) > 0); err != nil {
		return nil, err
	}
	step, err := l.insertStep(d, positions, rows.ids())
	if err != nil {
		return nil, err
	}
	if files != nil {
		step.Input = l.alone(rows.node, rows.ids())
	}
	step.Insert.RowCols = d.cols
	if step.Insert.Where, err = l.copyCondition(d, stmt.WhereClause); err != nil {
		return nil, err
	}
	return &plan.Query{Meta: l.meta, Steps: []*plan.Step{step}, Main: step}, nil
}

// CopiedColumns returns the positions of the columns that COPY lists, or else of all that are not generated.
func CopiedColumns(r *catalog.Relation, list []*pg_query.Node) (positions []int, err error) {
	for i, c := range r.Columns {
		if len(list) == 0 && !c.Generated {
			positions = append(positions, i)
		}
	}
	for _, name := range names(list) {
		switch i := slices.IndexFunc(r.Columns, func(c *catalog.Column) bool { return c.Name == name }); {
		case i < 0:
			return nil, pgerror.New(pgerror.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, r.Name)
		case r.Columns[i].Generated:
			return nil, pgerror.New(pgerror.InvalidColumnReference, `column "%s" is a generated column`, name).
				WithDetail("Generated columns cannot be used in COPY.")
		case slices.Contains(positions, i):
			return nil, pgerror.New(pgerror.DuplicateColumn, `column "%s" specified more than once`, name)
		default:
			positions = append(positions, i)
		}
	}
	return positions, nil
}

func (l *level) copyCondition(d *destination, node *pg_query.Node) (*expr.Expr, error) {
	if node == nil {
		return nil, nil
	}
	defer l.enter(inCopyWhere)()
	l.namespace = d.entries
	cond, err := l.condition(node, "WHERE")
	if err != nil {
		return nil, err
	}
	if cond.HasSubquery() {
		return nil, errorAt(locationOf(node), pgerror.FeatureNotSupported, "cannot use subquery in COPY FROM WHERE condition")
	}
	for i, c := range d.Columns {
		if c.Generated && cond.Columns().Has(d.cols[i]) {
			return nil, errorAt(locationOf(node), pgerror.InvalidColumnReference, "generated columns are not supported in COPY FROM WHERE conditions")
		}
	}
	return cond, nil
}

// copiedFiles casts the files' columns for the table's. Text is read as COPY reads it.
func (l *level) copiedFiles(d *destination, positions []int, files *catalog.Table, listed bool) (result, error) {
	item, err := l.scanTable(files, files.Name, nil)
	if err != nil {
		return result{}, err
	}
	found, err := pairColumns(d, positions, item.top.columns, listed)
	if err != nil {
		return result{}, err
	}
	values := make([]*expr.Expr, len(positions))
	for i, position := range positions {
		o, c := operand{Expr: found[i].value}, d.Columns[position]
		if o.Type.OID == types.OIDText && !castable(o.Type, c.Type, function.Assignment) {
			if o.Expr, err = l.cast(o, bare(c.Type), function.Explicit); err != nil {
				return result{}, err
			}
		}
		if values[i], err = l.assign(o, c); err != nil {
			return result{}, err
		}
	}
	return l.compute(item.node, values), nil
}

// pairColumns finds a column of the files for each position: by name, or in order if no name says otherwise.
// Only a list of columns may leave some of the files' out.
func pairColumns(d *destination, positions []int, offered []column, listed bool) ([]column, error) {
	var found []column
	var missing string
	inOrder := len(offered) == len(positions)
	for i, position := range positions {
		name := d.Columns[position].Name
		at := slices.IndexFunc(offered, func(c column) bool { return c.name == name })
		if at < 0 {
			at = slices.IndexFunc(offered, func(c column) bool { return strings.EqualFold(c.name, name) })
		}
		if at < 0 {
			missing = name
		} else {
			found, inOrder = append(found, offered[at]), inOrder && at == i
		}
	}
	extra := slices.IndexFunc(offered, func(c column) bool {
		return d.ColumnNamed(c.name) == nil && !slices.ContainsFunc(found, func(f column) bool { return f.name == c.name })
	})
	const hint = "List the columns to copy, or use INSERT ... SELECT with read_parquet."
	switch {
	case inOrder:
		return offered, nil
	case missing != "":
		return nil, pgerror.New(pgerror.UndefinedColumn, `the files have no column "%s"`, missing).WithHint(hint)
	case extra >= 0 && !listed:
		return nil, pgerror.New(pgerror.UndefinedColumn, `column "%s" of relation "%s" does not exist`, offered[extra].name, d.Name).WithHint(hint)
	}
	return found, nil
}
