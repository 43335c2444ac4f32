package ddl

import (
	"context"
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// defineQuery binds the query of a view, and reports whether it reads a temporary relation.
func (d *command) defineQuery(node *pg.Node) (q *catalog.Query, results []plan.Result, temporary bool, err error) {
	if selectInto(node.GetSelectStmt()) != nil {
		return nil, nil, false, pgerror.New(pgerror.FeatureNotSupported, "views must not contain SELECT INTO")
	}
	writes := func(n *pg.Node) *pg.CommonTableExpr {
		if cte := n.GetCommonTableExpr(); cte != nil && cte.Ctequery.GetSelectStmt() == nil {
			return cte
		}
		return nil
	}
	if find(node, writes) != nil {
		return nil, nil, false, pgerror.New(pgerror.FeatureNotSupported, "views must not contain data-modifying statements in WITH")
	}
	named, err := d.fixRelationLiterals(node)
	if err != nil {
		return nil, nil, false, err
	}
	if results, q, err = binder.BindView(d.ctx, node, d.binderOptions()); err != nil {
		return nil, nil, false, err
	}
	temporary = slices.ContainsFunc(q.Uses, func(use catalog.Use) bool { return use.Schema == d.stmt.Temp })
	q.Sequences = named
	q.SQL, err = queryText(node)
	return q, results, temporary, err
}

// nameResults gives the first results the names in a list.
func nameResults(results []plan.Result, aliases []*pg.Node, tooMany string) error {
	if len(aliases) > len(results) {
		return pgerror.New(pgerror.SyntaxError, "%s", tooMany)
	}
	for i, name := range names(aliases) {
		results[i].Name = name
	}
	return nil
}

func (t *draft) appendResults(results []plan.Result) error {
	return each(results, func(r plan.Result) error {
		_, err := t.appendColumn(r.Name, r.Type)
		return err
	})
}

// viewOptions accepts security_invoker, and the other options of a view if they are off.
func viewOptions(nodes []*pg.Node) (list []string, err error) {
	for _, node := range nodes {
		option := node.GetDefElem()
		if !slices.Contains([]string{"security_barrier", "security_invoker", "check_option"}, option.Defname) {
			return nil, pgerror.New(pgerror.InvalidParameterValue, `unrecognized parameter "%s"`, option.Defname)
		}
		on, err := optionBool(option)
		if err != nil || on && option.Defname != "security_invoker" {
			return nil, pgerror.Unsupported("the view option %s", option.Defname)
		}
		list = append(list, option.Defname+"="+strconv.FormatBool(on))
	}
	return list, nil
}

func (d *command) createView(stmt *pg.ViewStmt) error {
	options, err := viewOptions(stmt.Options)
	switch {
	case err != nil:
		return err
	case stmt.WithCheckOption > pg.ViewCheckOption_NO_CHECK_OPTION:
		return pgerror.Unsupported("WITH CHECK OPTION")
	case stmt.View.Relpersistence == "u":
		return pgerror.New(pgerror.SyntaxError, "views cannot be unlogged because they do not have storage")
	}
	q, results, temporary, err := d.defineQuery(stmt.Query)
	if err != nil {
		return err
	}
	if err := nameResults(results, stmt.Aliases, "CREATE VIEW specifies more column names than columns"); err != nil {
		return err
	}
	if temporary && stmt.View.Relpersistence != "t" {
		stmt.View.Relpersistence = "t"
		d.notice(pgerror.SuccessfulCompletion, `view "%s" will be a temporary view`, stmt.View.Relname)
	}
	define := func(t *draft) error {
		if err := checkReplacement(t.Columns, results); err != nil {
			return err
		}
		t.Query, t.Options = q, options
		return t.appendResults(results[len(t.Columns):])
	}
	if old, err := d.replacedView(stmt); err != nil {
		return err
	} else if old != nil {
		return d.edit(old.OID, define)
	}
	t, err := d.newRelation(catalog.KindView, stmt.View, false)
	if err != nil {
		return err
	}
	if err := define(t); err != nil {
		return err
	}
	return t.save()
}

// replacedView returns the view that OR REPLACE replaces, or nil.
func (d *command) replacedView(stmt *pg.ViewStmt) (*catalog.Relation, error) {
	if !stmt.Replace {
		return nil, nil
	}
	schema, err := d.creationSchema(stmt.View)
	if err != nil {
		return nil, err
	}
	if free, err := d.reserve(schema.OID, stmt.View.Relname); free || err != nil {
		return nil, err
	}
	return d.requiredOf(pg.ObjectType_OBJECT_VIEW, &pg.RangeVar{Schemaname: schema.Name, Relname: stmt.View.Relname}, table.AccessExclusive, false)
}

// checkReplacement fails unless a view's new query begins with the columns that it has.
func checkReplacement(columns []*catalog.Column, results []plan.Result) error {
	if len(results) < len(columns) {
		return pgerror.New(pgerror.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, c := range columns {
		switch r := results[i]; {
		case r.Name != c.Name:
			return pgerror.New(pgerror.InvalidTableDefinition, `cannot change name of view column "%s" to "%s"`, c.Name, r.Name).
				WithHint("Use ALTER VIEW ... RENAME COLUMN ... to change name of view column instead.")
		case r.Type != c.Type:
			return pgerror.New(pgerror.InvalidTableDefinition, `cannot change data type of view column "%s" from %s to %s`, c.Name, c.Type, r.Type)
		}
	}
	return nil
}

// firstSelect returns the leftmost branch of a set operation, where INTO stands.
func firstSelect(stmt *pg.SelectStmt) *pg.SelectStmt {
	for stmt.GetLarg() != nil {
		stmt = stmt.Larg
	}
	return stmt
}

// selectInto returns a SELECT INTO as the CREATE TABLE AS that it means, or nil for any other statement.
func selectInto(stmt *pg.SelectStmt) *pg.CreateTableAsStmt {
	into := firstSelect(stmt).GetIntoClause()
	if into == nil {
		return nil
	}
	stmt = clone(stmt)
	firstSelect(stmt).IntoClause = nil
	return &pg.CreateTableAsStmt{Into: into, Query: &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: stmt}}}
}

// newResultTable starts a table or a materialized view with the columns of a query. It may be nil, as newRelation.
func (d *command) newResultTable(kind catalog.Kind, stmt *pg.CreateTableAsStmt, results []plan.Result) (*draft, error) {
	into, results := stmt.Into, slices.Clone(results)
	if err := checkPlacement(into.TableSpaceName, into.AccessMethod); err != nil {
		return nil, err
	}
	t, err := d.newRelation(kind, into.Rel, stmt.IfNotExists)
	if t == nil {
		return nil, err
	}
	if err := t.setOptions(into.Options, into.OnCommit); err != nil {
		return nil, err
	}
	if err := nameResults(results, into.ColNames, "too many column names were specified"); err != nil {
		return nil, err
	}
	if err := t.appendResults(results); err != nil {
		return nil, err
	}
	return t, nil
}

func analyzeCreateAs(ctx context.Context, name string, stmt *pg.CreateTableAsStmt, opts binder.Options) (*Command, error) {
	if stmt.Query.GetSelectStmt() == nil {
		return nil, pgerror.Unsupported("CREATE TABLE AS EXECUTE")
	}
	q, err := binder.Bind(ctx, stmt.Query, opts)
	if err != nil {
		return nil, err
	}
	return &Command{Name: name, Params: q.Params, run: func(d *command) error {
		t, err := d.newResultTable(catalog.KindTable, stmt, q.Results)
		if t == nil {
			return err
		}
		if !stmt.Into.SkipData {
			rows, err := t.fill(d.rowsOf(q))
			if err != nil {
				return err
			}
			d.tag = "SELECT " + strconv.FormatInt(rows, 10)
		}
		return t.save()
	}}, nil
}

func (d *command) createMaterialized(stmt *pg.CreateTableAsStmt) error {
	if stmt.Into.Rel.Relpersistence == "u" {
		return pgerror.New(pgerror.FeatureNotSupported, "materialized views cannot be unlogged")
	}
	q, results, temporary, err := d.defineQuery(stmt.Query)
	if err != nil {
		return err
	}
	if temporary {
		return pgerror.New(pgerror.FeatureNotSupported, "materialized views must not use temporary tables or views")
	}
	t, err := d.newResultTable(catalog.KindMaterialized, stmt, results)
	if t == nil {
		return err
	}
	t.Query, t.Unpopulated = q, true
	if err := t.save(); err != nil || stmt.Into.SkipData {
		return err
	}
	rows, err := d.populate(t.OID)
	d.tag = "SELECT " + strconv.FormatInt(rows, 10)
	return err
}

// viewRows returns what a materialized view's query gives now.
func (d *command) viewRows(oid catalog.OID) (producer, error) {
	view, err := d.stmt.Table(d.ctx, d.snapshot().Relation(oid))
	if err != nil {
		return nil, err
	}
	q, err := binder.BindRefresh(d.ctx, view, d.binderOptions())
	return d.rowsOf(q), err
}

// populate gives a materialized view new storage with its query's rows, and returns their number.
func (d *command) populate(oid catalog.OID) (n int64, err error) {
	rows, err := d.viewRows(oid)
	if err != nil {
		return 0, err
	}
	err = d.edit(oid, func(t *draft) (err error) {
		t.Unpopulated = false
		n, err = t.replaceRows(rows)
		return err
	})
	return n, err
}

func (d *command) refresh(stmt *pg.RefreshMatViewStmt) error {
	mode := table.AccessExclusive
	if stmt.Concurrent {
		mode = table.Exclusive
	}
	object, err := d.required(stmt.Relation, mode, false)
	if err != nil {
		return err
	}
	// The owner wrote the query, so it must not run with the rights of whoever refreshes it.
	defer func(user catalog.OID) { d.stmt.Role = user }(d.stmt.Role)
	d.stmt.Role = object.Head().Owner
	switch r := tableOf(object); {
	case nounOf(object) != string(catalog.KindMaterialized):
		return pgerror.New(pgerror.FeatureNotSupported, `"%s" is not a materialized view`, object.Head().Name)
	case stmt.Concurrent && stmt.SkipData:
		return pgerror.New(pgerror.SyntaxError, "CONCURRENTLY and WITH NO DATA options cannot be used together")
	case stmt.Concurrent:
		return d.refreshConcurrently(r)
	case stmt.SkipData:
		return d.edit(r.OID, func(t *draft) error {
			t.Unpopulated = true
			return t.newStorage()
		})
	default:
		_, err = d.populate(r.OID)
		return err
	}
}

// refreshConcurrently deletes and inserts rows as any writer does, so readers go on.
func (d *command) refreshConcurrently(r *catalog.Relation) error {
	if r.Unpopulated {
		return pgerror.New(pgerror.FeatureNotSupported, "CONCURRENTLY cannot be used when the materialized view is not populated")
	}
	if !slices.ContainsFunc(r.Indexes, func(x *catalog.Index) bool { return x.Unique && x.Plain() }) {
		return pgerror.New(pgerror.ObjectNotInPrerequisiteState, `cannot refresh materialized view "%s" concurrently`, d.snapshot().QualifiedName(&r.Header)).
			WithHint("Create a unique index with no WHERE clause on one or more columns of the materialized view.")
	}
	rows, err := d.viewRows(r.OID)
	if err != nil {
		return err
	}
	if err := d.deleteRows(r); err != nil {
		return err
	}
	return d.insertRows(r, rows)
}
