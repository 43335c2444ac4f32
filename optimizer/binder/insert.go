package binder

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// insertion is the columns to which INSERT gives values.
type insertion struct {
	*destination
	names     []*pg_query.Node
	positions []int
	override  pg_query.OverridingKind
}

func (d *destination) insertion(names []*pg_query.Node, override pg_query.OverridingKind) (insertion, error) {
	positions, err := d.listed(names)
	return insertion{d, names, positions, override}, err
}

func (l *level) insert(stmt *pg_query.InsertStmt) (*plan.Step, result, error) {
	if err := l.with(stmt.WithClause); err != nil {
		return nil, result{}, err
	}
	d, err := l.destination(stmt.Relation, "insert into", catalog.Insert)
	if err != nil {
		return nil, result{}, l.mistakeBefore(err, stmt)
	}
	in, err := d.insertion(stmt.Cols, stmt.Override)
	if err != nil {
		return nil, result{}, err
	}
	rows, err := l.insertedRows(in, stmt.SelectStmt.GetSelectStmt())
	if err != nil {
		return nil, result{}, err
	}
	step, err := l.insertStep(d, in.positions, rows.ids())
	if err != nil {
		return nil, result{}, err
	}
	step.Input = l.alone(rows.node, rows.ids())
	l.namespace = d.entries
	if stmt.OnConflictClause != nil {
		if err := l.onConflict(step, d, stmt.OnConflictClause); err != nil {
			return nil, result{}, err
		}
	}
	list, err := l.returningList(stmt.ReturningList)
	if err != nil {
		return nil, result{}, err
	}
	return step, l.returning(step, list, d.cols), nil
}

// insertStep returns a step whose input, cols, gives the columns at the first so many positions.
func (b *binder) insertStep(d *destination, positions []int, cols []expr.ColID) (*plan.Step, error) {
	values := make([]*expr.Expr, len(cols))
	for i, id := range cols {
		values[i] = b.meta.Ref(id)
	}
	row, err := b.withDefaults(d, positions, values)
	return &plan.Step{
		Kind: plan.InsertStep, Width: len(cols), Targets: []plan.Target{d.target(table.ForNoKeyUpdate)},
		Insert: &plan.Insert{Cols: cols, Row: row},
	}, err
}

// withDefaults returns a whole row that has the values at the first so many positions.
func (b *binder) withDefaults(d *destination, positions []int, values []*expr.Expr) (row []*expr.Expr, err error) {
	row = make([]*expr.Expr, len(d.Columns))
	for i, value := range values {
		row[positions[i]] = value
	}
	for i := 0; i < len(row) && err == nil; i++ {
		if row[i] == nil {
			row[i], err = b.defaultOf(d, i)
		}
	}
	return row, err
}

// insertedRows binds the source of an INSERT, which is nil for DEFAULT VALUES, cast to the columns' types.
func (l *level) insertedRows(in insertion, source *pg_query.SelectStmt) (result, error) {
	switch {
	case source == nil:
		return result{node: oneRow()}, nil
	case len(source.ValuesLists) > 0 && len(source.SortClause)+len(source.LockingClause) == 0 &&
		source.LimitCount == nil && source.LimitOffset == nil && source.WithClause == nil:
		return l.insertedValues(in, source.ValuesLists)
	}
	inner := l.child()
	inner.keepUnknown = true
	res, err := inner.query(source)
	if err != nil {
		return result{}, err
	}
	operands := make([]operand, len(res.columns))
	for i, c := range res.columns {
		operands[i] = c.operand()
	}
	values, err := l.insertedRow(in, operands)
	if err != nil {
		return result{}, err
	}
	return l.compute(res.node, values), nil
}

// insertedValues casts each value on its own: unlike other VALUES, a column's need no common type.
func (l *level) insertedValues(in insertion, lists []*pg_query.Node) (result, error) {
	defer l.enter(inValues)()
	node := &plan.Values{Rows: make([][]*expr.Expr, len(lists))}
	for i, list := range lists {
		operands, err := l.valueList(list.GetList().GetItems())
		if err != nil {
			return result{}, err
		}
		if i > 0 && len(operands) != len(node.Rows[0]) {
			return result{}, errorAt(locationOf(list.GetList().Items[0]), pgerror.SyntaxError, "VALUES lists must all be the same length")
		}
		if node.Rows[i], err = l.insertedRow(in, operands); err != nil {
			return result{}, err
		}
	}
	res := result{node: node}
	for _, position := range in.positions[:len(node.Rows[0])] {
		ref := l.newColumn("", in.Columns[position].Name, in.Columns[position].Type)
		node.Cols, res.columns = append(node.Cols, ref.Col), append(res.columns, column{value: ref})
	}
	return res, nil
}

// insertedRow returns the values for the first so many of an insertion's columns.
func (b *binder) insertedRow(in insertion, operands []operand) (values []*expr.Expr, err error) {
	switch n := len(operands); {
	case n > len(in.positions):
		return nil, errorAt(operands[len(in.positions)].location(), pgerror.SyntaxError, "INSERT has more expressions than target columns")
	case n < len(in.names):
		return nil, errorAt(in.names[n].GetResTarget().Location, pgerror.SyntaxError, "INSERT has more target columns than expressions")
	}
	values = make([]*expr.Expr, len(operands))
	for i := 0; i < len(values) && err == nil; i++ {
		values[i], err = b.insertedValue(in, in.positions[i], operands[i])
	}
	return values, err
}

func (b *binder) insertedValue(in insertion, position int, o operand) (*expr.Expr, error) {
	if o.Expr == nil {
		return b.defaultOf(in.destination, position)
	}
	const message = `cannot insert a non-DEFAULT value into column "%s"`
	c := in.Columns[position]
	value, err := b.assign(o, c)
	switch {
	case err != nil:
		return nil, err
	case c.Generated:
		return nil, generatedAlways(c, message)
	case c.Identity != "" && in.override == pg_query.OverridingKind_OVERRIDING_USER_VALUE:
		return b.defaultOf(in.destination, position)
	case c.Identity == catalog.IdentityAlways && in.override != pg_query.OverridingKind_OVERRIDING_SYSTEM_VALUE:
		return nil, generatedAlways(c, message).WithHint("Use OVERRIDING SYSTEM VALUE to override.")
	}
	return value, nil
}

func (l *level) onConflict(step *plan.Step, d *destination, clause *pg_query.OnConflictClause) (err error) {
	updates := clause.Action == pg_query.OnConflictAction_ONCONFLICT_UPDATE
	if updates && clause.Infer == nil {
		return errorAt(clause.Location, pgerror.SyntaxError, "ON CONFLICT DO UPDATE requires inference specification or constraint name").
			WithHint("For example, ON CONFLICT (column_name).")
	}
	if step.Insert.Arbiters, err = l.arbiters(d, clause.Infer); err != nil || !updates {
		return err
	}
	if err := l.require(d.Relation, catalog.Update); err != nil {
		return err
	}
	proposed, err := l.scanTable(d.scan.Table, "excluded", &pg_query.Alias{Aliasname: "excluded"})
	if err != nil {
		return err
	}
	l.namespace = slices.Concat(d.entries, proposed.entries)
	defer func() { l.namespace = d.entries }()
	row, changed, err := l.assignments(d, clause.TargetList)
	if err != nil {
		return err
	}
	where, err := l.optionalCondition(inWhere, clause.WhereClause)
	if err != nil {
		return err
	}
	pairs := l.handed()
	extend(pairs, slices.Concat(d.cols, proposed.node.Output())...)
	res := l.compute(filtered(pairs, where), append(row, l.meta.Ref(pairs.Cols[0])))
	step.Changed, step.Insert.Upsert = changed, &plan.Rerun{Query: l.alone(res.node, res.ids()), Serial: pairs.Serial}
	return nil
}

// arbiters returns the positions of the unique indexes that a conflict target means: all if it is nil.
func (l *level) arbiters(d *destination, infer *pg_query.InferClause) (positions []int, err error) {
	if name := infer.GetConname(); name != "" {
		switch c := d.ConstraintNamed(name); {
		case c == nil:
			return nil, pgerror.New(pgerror.UndefinedObject, `constraint "%s" for table "%s" does not exist`, name, d.Name)
		case c.Kind != catalog.PrimaryKey && c.Kind != catalog.Unique:
			return nil, pgerror.New(pgerror.WrongObjectType, "constraint in ON CONFLICT clause has no associated index")
		default:
			return []int{d.IndexPosition(c.Index)}, l.require(d.Relation, catalog.Select)
		}
	}
	defer l.enter(inConflict)()
	keys, conds, err := l.conflictTarget(infer)
	if err != nil {
		return nil, err
	}
	for i, x := range d.Indexes {
		suits := x.Unique
		if suits && infer != nil {
			if suits, err = l.indexSuits(d, x, keys, conds); err != nil {
				return nil, unplaced(err)
			}
		}
		if suits {
			positions = append(positions, i)
		}
	}
	if positions == nil && infer != nil {
		return nil, pgerror.New(pgerror.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification")
	}
	return positions, nil
}

func (l *level) conflictTarget(infer *pg_query.InferClause) (keys, conds []*expr.Expr, err error) {
	for _, node := range infer.GetIndexElems() {
		elem := node.GetIndexElem()
		if elem.Ordering != pg_query.SortByDir_SORTBY_DEFAULT || elem.NullsOrdering != pg_query.SortByNulls_SORTBY_NULLS_DEFAULT {
			return nil, nil, errorAt(infer.Location, pgerror.InvalidColumnReference, "an order is not allowed in ON CONFLICT clause")
		}
		written := elem.Expr
		if written == nil {
			written = pg_query.MakeColumnRefNode([]*pg_query.Node{pg_query.MakeStrNode(elem.Name)}, infer.Location)
		}
		key, err := l.settled(written)
		if err != nil {
			return nil, nil, err
		}
		keys = append(keys, key.Expr)
	}
	if where := infer.GetWhereClause(); where != nil {
		cond, err := l.condition(where, "WHERE")
		if err != nil {
			return nil, nil, err
		}
		conds = expr.Conjuncts(cond)
	}
	return keys, conds, nil
}

// indexSuits reports whether an index has just the keys, in any order, and no condition beyond conds.
func (l *level) indexSuits(d *destination, x *catalog.Index, keys, conds []*expr.Expr) (bool, error) {
	own := make([]*expr.Expr, len(x.Keys))
	for i, k := range x.Keys {
		var err error
		if k.Column != 0 {
			own[i] = d.top.columns[d.Position(k.Column)].value
		} else if own[i], err = l.storedExpr(k.Expression); err != nil {
			return false, err
		}
	}
	within := func(some, all []*expr.Expr) bool {
		return !slices.ContainsFunc(some, func(e *expr.Expr) bool { return l.indexOf(all, e) < 0 })
	}
	if !within(own, keys) || !within(keys, own) {
		return false, nil
	}
	if x.Where == "" {
		return true, nil
	}
	covers, err := l.storedExpr(x.Where)
	return err == nil && within(expr.Conjuncts(covers), conds), err
}

func (l *level) storedExpr(sql string) (*expr.Expr, error) {
	node, err := parseStored(sql)
	if err != nil {
		return nil, err
	}
	o, err := l.settled(node)
	return o.Expr, err
}

// mistakeBefore returns err, unless that says the relation is read-only and the rows would not fit it anyway.
func (l *level) mistakeBefore(err error, stmt *pg_query.InsertStmt) error {
	rows := stmt.SelectStmt.GetSelectStmt().GetValuesLists()
	if pgerror.From(err).Code != pgerror.FeatureNotSupported || len(rows) == 0 {
		return err
	}
	values := rows[0].GetList().GetItems()
	if item, unreadable := l.topLevel().namedRelation(stmt.Relation); unreadable == nil && len(values) > len(item.top.columns) {
		return errorAt(locationOf(values[len(item.top.columns)]), pgerror.SyntaxError, "INSERT has more expressions than target columns")
	}
	return err
}
