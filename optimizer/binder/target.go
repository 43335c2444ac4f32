package binder

import (
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

var (
	inSet       = &clause{name: "UPDATE"}
	inReturning = &clause{name: "RETURNING"}
	inWhen      = &clause{name: "MERGE WHEN conditions"}
	inDefault   = &clause{name: "DEFAULT expressions"}
	inConflict  = &clause{name: "index expressions"}
	inCopyWhere = &clause{name: "COPY FROM WHERE conditions"}
)

// destination is the table that a statement writes, as an item of FROM.
type destination struct {
	fromItem
	*catalog.Relation
	scan *plan.Scan
	// cols are the ids of the table's columns.
	cols []expr.ColID
}

// destination locks and binds the table. verb completes "cannot ... view", and the user needs one of the privileges.
func (l *level) destination(v *pg_query.RangeVar, verb string, needed catalog.Privileges) (*destination, error) {
	name := strings.TrimPrefix(v.Schemaname+"."+v.Relname, ".")
	if v.Catalogname != "" && v.Catalogname != l.opts.Env.Database() {
		return nil, errorAt(v.Location, pgerror.FeatureNotSupported, `cross-database references are not implemented: "%s.%s"`, v.Catalogname, name)
	}
	t, err := l.opts.Statement.OpenFor(l.ctx, v.Schemaname, v.Relname, table.RowExclusive, needed)
	if err != nil {
		return nil, placed(err, v.Location)
	}
	if t == nil {
		return nil, errorAt(v.Location, pgerror.UndefinedTable, `relation "%s" does not exist`, name)
	}
	if err := checkWritable(t.Relation, verb); err != nil {
		return nil, err
	}
	item, err := l.scanTable(t, v.Relname, v.Alias)
	if err != nil {
		return nil, err
	}
	scan := item.node.(*plan.Scan)
	l.written = &destination{fromItem: item, Relation: t.Relation, scan: scan, cols: slices.Clip(scan.Cols)}
	return l.written, nil
}

// require fails unless the user has a privilege on a table.
func (b *binder) require(r *catalog.Relation, needed catalog.Privileges) error {
	return b.opts.Statement.Rights().Check(r, needed)
}

func checkWritable(r *catalog.Relation, verb string) error {
	switch r.Kind {
	case catalog.KindTable:
		return nil
	case catalog.KindView:
		return pgerror.New(pgerror.FeatureNotSupported, `cannot %s view "%s"`, verb, r.Name).
			WithHint("Views are read-only. Write to the tables that the view reads.")
	case catalog.KindForeign, catalog.KindFile:
		return pgerror.New(pgerror.FeatureNotSupported, `cannot %s %s "%s"`, verb, r.Kind, r.Name).
			WithHint("Files are read-only. Copy the rows with CREATE TABLE AS, or write new files with COPY TO.")
	case catalog.KindComputed:
		return pgerror.New(pgerror.InsufficientPrivilege, `permission denied: "%s" is a system catalog`, r.Name)
	}
	return pgerror.New(pgerror.WrongObjectType, `cannot change %s "%s"`, r.Kind, r.Name)
}

func (d *destination) target(mode table.RowMode) plan.Target {
	return plan.Target{Table: d.scan.Table, Alias: d.scan.Alias, Mode: mode}
}

// current returns the table's columns, for some of them to be replaced.
func (d *destination) current() []*expr.Expr { return valuesOf(d.top.columns) }

// position finds a column that is to be assigned.
func (d *destination) position(target *pg_query.ResTarget) (int, error) {
	i := slices.IndexFunc(d.Columns, func(c *catalog.Column) bool { return c.Name == target.Name })
	switch {
	case i < 0:
		return 0, errorAt(target.Location, pgerror.UndefinedColumn, `column "%s" of relation "%s" does not exist`, target.Name, d.Name)
	case len(target.Indirection) > 0:
		return 0, pgerror.Unsupported("assigning to an element or a field of a column").At(target.Location)
	}
	return i, nil
}

// listed returns the positions of an INSERT's columns: all of them if it names none.
func (d *destination) listed(names []*pg_query.Node) (positions []int, err error) {
	for i := 0; len(names) == 0 && i < len(d.Columns); i++ {
		positions = append(positions, i)
	}
	for _, node := range names {
		target := node.GetResTarget()
		i, err := d.position(target)
		if err != nil {
			return nil, err
		}
		if slices.Contains(positions, i) {
			return nil, errorAt(target.Location, pgerror.DuplicateColumn, `column "%s" specified more than once`, target.Name)
		}
		positions = append(positions, i)
	}
	return positions, nil
}

// assign casts a value for a column.
func (b *binder) assign(o operand, c *catalog.Column) (*expr.Expr, error) {
	if !castable(o.Type, c.Type, function.Assignment) {
		return nil, errorAt(o.location(), pgerror.DatatypeMismatch,
			`column "%s" is of type %s but expression is of type %s`, c.Name, label(c.Type), label(o.Type)).
			WithHint("You will need to rewrite or cast the expression.")
	}
	return b.cast(o, c.Type, function.Assignment)
}

// defaultTrees holds the parsed default of each of a table's columns, or nil.
type defaultTrees []*pg_query.Node

// defaultOf returns what DEFAULT means for a column. A generated one is NULL until the row is written.
func (b *binder) defaultOf(d *destination, position int) (*expr.Expr, error) {
	c := d.Columns[position]
	if c.Default == "" || c.Generated {
		return null(c.Type), nil
	}
	trees, err := catalog.Derive(d.Relation, func() (trees defaultTrees, err error) {
		trees = make(defaultTrees, len(d.Columns))
		for i := 0; i < len(trees) && err == nil; i++ {
			if sql := d.Columns[i].Default; sql != "" {
				trees[i], err = parseStored(sql)
			}
		}
		return trees, err
	})
	if err != nil {
		return nil, unplaced(err)
	}
	o, err := b.topLevel().operandIn(inDefault, trees[position])
	if err != nil {
		return nil, unplaced(err)
	}
	e, err := b.assign(o, c)
	return e, unplaced(err)
}

// generatedAlways completes the error for a value given to a column that computes its own.
func generatedAlways(c *catalog.Column, format string) *pgerror.Error {
	err := pgerror.New(pgerror.GeneratedAlways, format, c.Name)
	if c.Generated {
		return err.WithDetail(`Column "%s" is a generated column.`, c.Name)
	}
	return err.WithDetail(`Column "%s" is an identity column defined as GENERATED ALWAYS.`, c.Name)
}

// valueList binds the items of a row. DEFAULT gives an operand without an expression.
func (l *level) valueList(items []*pg_query.Node) ([]operand, error) {
	operands := make([]operand, 0, len(items))
	for i, item := range items {
		if item.GetSetToDefault() != nil {
			operands = append(operands, operand{node: item})
			continue
		}
		expanded, err := l.expandAll(items[i : i+1])
		if err != nil {
			return nil, err
		}
		operands = append(operands, expanded...)
	}
	return operands, nil
}

// assignments binds SET, and returns the new row and the positions of the columns that it names.
func (l *level) assignments(d *destination, items []*pg_query.Node) (row []*expr.Expr, changed []int, err error) {
	defer l.enter(inSet)()
	row = d.current()
	var several []operand
	for _, item := range items {
		target := item.GetResTarget()
		var o operand
		switch multi := target.Val.GetMultiAssignRef(); {
		case multi != nil && multi.Colno == 1:
			if several, err = l.severalValues(multi); err != nil {
				return nil, nil, err
			}
			fallthrough
		case multi != nil:
			o = several[multi.Colno-1]
		case target.Val.GetSetToDefault() == nil:
			if o, err = l.operand(target.Val); err != nil {
				return nil, nil, err
			}
		}
		i, err := d.position(target)
		if err != nil {
			return nil, nil, err
		}
		if slices.Contains(changed, i) {
			return nil, nil, pgerror.New(pgerror.SyntaxError, `multiple assignments to same column "%s"`, target.Name)
		}
		if row[i], err = l.updated(d, i, o); err != nil {
			return nil, nil, err
		}
		changed = append(changed, i)
	}
	return row, changed, nil
}

func (l *level) updated(d *destination, position int, o operand) (*expr.Expr, error) {
	c := d.Columns[position]
	switch {
	case o.Expr == nil:
		return l.defaultOf(d, position)
	case c.Generated || c.Identity == catalog.IdentityAlways:
		return nil, generatedAlways(c, `column "%s" can only be updated to DEFAULT`)
	}
	return l.assign(o, c)
}

// severalValues binds the right side of SET (a, b) = ...
func (l *level) severalValues(multi *pg_query.MultiAssignRef) (values []operand, err error) {
	source := multi.Source
	if row := source.GetRowExpr(); row != nil {
		values, err = l.valueList(row.Args)
	} else if link := source.GetSubLink(); link.GetSubLinkType() == pg_query.SubLinkType_EXPR_SUBLINK {
		values, err = l.subqueryFields(source, link)
	} else {
		err = errorAt(locationOf(source), pgerror.FeatureNotSupported,
			"source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression")
	}
	if err == nil && len(values) != int(multi.Ncolumns) {
		err = errorAt(locationOf(source), pgerror.SyntaxError, "number of columns does not match number of values")
	}
	return values, err
}

// subqueryFields returns the columns of a subquery's only row.
func (l *level) subqueryFields(source *pg_query.Node, link *pg_query.SubLink) ([]operand, error) {
	s, err := l.bindSubquery(source, link)
	if err != nil {
		return nil, err
	}
	record, err := l.record(s.columns)
	if err != nil {
		return nil, err
	}
	s.result = l.project(s.node, []column{{name: unnamed, value: record}})
	fields, err := l.fieldValues(s.scalar())
	values := make([]operand, len(fields))
	for i, field := range fields {
		values[i] = operand{field, source}
	}
	return values, err
}

// returningList binds RETURNING, in which the destination's columns stand for the row as it was written.
func (l *level) returningList(items []*pg_query.Node) ([]column, error) {
	defer l.enter(inReturning)()
	var all []column
	for _, item := range items {
		target := item.GetResTarget()
		columns, expanded, err := l.expand(target.Val)
		if err != nil {
			return nil, err
		}
		if !expanded && target.Name != "" {
			columns[0].name = target.Name
		}
		all = append(all, columns...)
	}
	return all, l.settleColumns(all)
}

// returning computes RETURNING, if there is one, from the step's columns, which it knows as ids.
func (l *level) returning(step *plan.Step, list []column, ids []expr.ColID) result {
	if len(list) == 0 {
		return result{}
	}
	return l.project(l.output(step, ids, columnsOf(valuesOf(list))), list)
}
