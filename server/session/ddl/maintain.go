package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

func (d *command) lock(stmt *pg.LockStmt) error {
	// The grammar numbers the modes from 1.
	mode, wait := table.LockMode(stmt.Mode-1), table.Block
	if stmt.Nowait {
		wait = table.NoWait
	}
	return each(stmt.Relations, func(node *pg.Node) error {
		v := node.GetRangeVar()
		object, err := d.resolve(v, mode, wait, d.mayLock(d.stmt.Role, mode))
		switch {
		case err != nil && stmt.Nowait && pgerror.From(err).Code == pgerror.LockNotAvailable:
			return pgerror.New(pgerror.LockNotAvailable, `could not obtain lock on relation "%s"`, v.Relname)
		case err != nil:
			return err
		case object == nil:
			return d.errNoRelation(v)
		}
		r, ok := object.(*catalog.Relation)
		if !ok || r.Kind == catalog.KindSequence || r.Kind == catalog.KindMaterialized {
			return pgerror.New(pgerror.WrongObjectType, `cannot lock relation "%s"`, v.Relname).WithDetail("%s", notFor(object))
		}
		return d.lockBeneath(r, mode, wait, map[catalog.OID]bool{})
	})
}

// lockBeneath locks what a view reads.
func (d *command) lockBeneath(r *catalog.Relation, mode table.LockMode, wait table.Wait, seen map[catalog.OID]bool) error {
	if r.Kind != catalog.KindView || seen[r.OID] {
		return nil
	}
	seen[r.OID] = true
	return each(r.Query.Uses, func(use catalog.Use) error {
		if use.Relation == 0 {
			return nil
		}
		if err := d.mayLock(r.Owner, mode)(d.snapshot().Relation(use.Relation)); err != nil {
			return err
		}
		if err := d.tx.LockTable(d.ctx, uint64(use.Relation), mode, wait); err != nil {
			return err
		}
		return d.lockBeneath(d.snapshot().Relation(use.Relation), mode, wait, seen)
	})
}

// eachTable locks and visits the stored tables and materialized views of the database that match and that the user may maintain.
func (d *command) eachTable(mode table.LockMode, match func(*catalog.Relation) bool, visit func(*catalog.Relation) error) error {
	return each(d.snapshot().Schemas(d.stmt.Database), func(schema *catalog.Schema) error {
		return each(d.snapshot().Relations(schema.OID), func(r *catalog.Relation) error {
			if r.Storage == 0 || schema.Temporary && schema.Name != d.stmt.Temp || !match(r) || d.mayMaintain(r) != nil {
				return nil
			}
			r, err := d.stmt.Lock(d.ctx, r.OID, mode)
			if r == nil {
				return err
			}
			return visit(r)
		})
	})
}

// vacuumRequest is what a VACUUM or an ANALYZE asks for.
type vacuumRequest struct{ vacuum, full, analyze bool }

func vacuumOptions(stmt *pg.VacuumStmt) (v vacuumRequest, err error) {
	v = vacuumRequest{vacuum: stmt.IsVacuumcmd, analyze: !stmt.IsVacuumcmd}
	hints := []string{"verbose", "skip_locked"}
	if v.vacuum {
		hints = append(hints, "freeze", "disable_page_skipping", "index_cleanup", "process_toast", "truncate", "parallel")
	}
	for _, node := range stmt.Options {
		switch option := node.GetDefElem(); {
		case v.vacuum && option.Defname == "full":
			v.full, err = optionBool(option)
		case v.vacuum && option.Defname == "analyze":
			v.analyze, err = optionBool(option)
		case !slices.Contains(hints, option.Defname):
			err = pgerror.New(pgerror.SyntaxError, `unrecognized VACUUM or ANALYZE option "%s"`, option.Defname).At(option.Location)
		}
		if err != nil {
			return v, err
		}
	}
	return v, nil
}

func (d *command) vacuum(stmt *pg.VacuumStmt) error {
	request, err := vacuumOptions(stmt)
	if err != nil {
		return err
	}
	mode := table.ShareUpdateExclusive
	if request.full {
		mode = table.AccessExclusive
	}
	if len(stmt.Rels) == 0 {
		return d.eachTable(mode, func(*catalog.Relation) bool { return true }, func(r *catalog.Relation) error { return d.vacuumTable(r, request) })
	}
	return each(stmt.Rels, func(node *pg.Node) error {
		item := node.GetVacuumRelation()
		if len(item.VaCols) > 0 && !request.analyze {
			return pgerror.New(pgerror.FeatureNotSupported, "ANALYZE option must be specified when a column list is provided")
		}
		object, err := d.source(item.Relation, mode, d.mayMaintain)
		if err != nil {
			return d.skipForbidden(item.Relation.Relname, err)
		}
		r, ok := object.(*catalog.Relation)
		switch {
		case ok && (r.Transient() || r.Kind == catalog.KindForeign):
			// Statistics of files come from the files as they are read.
			return nil
		case !ok || r.Storage == 0:
			d.host.Notify("WARNING", pgerror.New(pgerror.Warning, `skipping "%s" --- cannot %s non-tables or special system tables`,
				object.Head().Name, strings.ToLower(d.tag)))
			return nil
		}
		for _, name := range names(item.VaCols) {
			if r.ColumnNamed(name) == nil {
				return errNoColumn(r, name)
			}
		}
		return d.vacuumTable(r, request)
	})
}

func (d *command) vacuumTable(r *catalog.Relation, request vacuumRequest) error {
	stored, err := d.stmt.Catalog().Descriptor(r)
	switch {
	case err != nil:
	case request.full:
		err = d.edit(r.OID, func(t *draft) error { return t.rewrite(nil) })
	case request.vacuum:
		err = d.stmt.Catalog().Store().Vacuum(d.ctx, stored)
	}
	if err != nil || !request.analyze {
		return err
	}
	view, err := d.latest(d.snapshot().Relation(r.OID))
	if err != nil {
		return err
	}
	if err := view.Analyze(d.ctx, positions(r)); err != nil {
		return err
	}
	return d.endStep()
}

func clusteredIndex(r *catalog.Relation) *catalog.Index {
	if i := slices.IndexFunc(r.Indexes, func(x *catalog.Index) bool { return x.Clustered }); i >= 0 {
		return r.Indexes[i]
	}
	return nil
}

// clusterOn marks the index that CLUSTER sorts by, or none if name is empty.
func (t *draft) clusterOn(name string) error {
	chosen := t.indexNamed(name)
	switch {
	case name == "":
	case chosen == nil:
		return pgerror.New(pgerror.UndefinedObject, `index "%s" for table "%s" does not exist`, name, t.Name)
	case chosen.Where != "":
		return pgerror.New(pgerror.FeatureNotSupported, `cannot cluster on partial index "%s"`, name)
	case chosen.Method != "btree":
		return pgerror.New(pgerror.FeatureNotSupported, `cannot cluster on index "%s" because access method does not support clustering`, name)
	}
	for _, x := range t.Indexes {
		x.Clustered = x == chosen
	}
	return nil
}

func (d *command) cluster(stmt *pg.ClusterStmt) error {
	if stmt.Relation == nil {
		marked := func(r *catalog.Relation) bool { return clusteredIndex(r) != nil }
		return d.eachTable(table.AccessExclusive, marked, func(r *catalog.Relation) error { return d.edit(r.OID, (*draft).sortRows) })
	}
	r, err := d.storedTable(stmt.Relation)
	if err != nil {
		return err
	}
	return d.edit(r.OID, func(t *draft) error {
		if stmt.Indexname != "" {
			if err := t.clusterOn(stmt.Indexname); err != nil {
				return err
			}
		}
		return t.sortRows()
	})
}

// storedTable locks a table or a materialized view that is to be written anew.
func (d *command) storedTable(v *pg.RangeVar) (*catalog.Relation, error) {
	object, err := d.required(v, table.AccessExclusive, false)
	if err != nil {
		return nil, err
	}
	r, ok := object.(*catalog.Relation)
	if !ok || r.Storage == 0 {
		return nil, pgerror.New(pgerror.WrongObjectType, `"%s" is not a table or materialized view`, v.Relname)
	}
	return r, d.checkNoPending(r, d.tag)
}

// sortRows writes a table anew in the order of its clustered index.
func (t *draft) sortRows() error {
	x := clusteredIndex(t.Relation)
	if x == nil {
		return pgerror.New(pgerror.UndefinedObject, `there is no previously clustered index for table "%s"`, t.Name)
	}
	keys := make([]string, len(x.Keys))
	for i, k := range x.Keys {
		// COALESCE keeps a number from being taken for a position.
		if keys[i] = "coalesce(" + k.Expression + ")"; k.Column != 0 {
			keys[i] = lexical.QuoteIdent(t.Column(k.Column).Name)
		}
		keys[i] += map[bool]string{true: " DESC"}[k.Descending] + map[bool]string{true: " NULLS FIRST", false: " NULLS LAST"}[k.NullsFirst]
	}
	view, err := t.latest(t.old)
	if err != nil {
		return err
	}
	q, err := t.bindText("SELECT * FROM t ORDER BY "+strings.Join(keys, ", "), onlyTable{t.host, view})
	if err == nil {
		_, err = t.replaceRows(t.rowsOf(q))
	}
	return err
}

// reindex writes the tables anew, since an index's entries are known by its number and its table's storage.
func (d *command) reindex(stmt *pg.ReindexStmt) error {
	rebuild := func(r *catalog.Relation) error { return d.edit(r.OID, func(t *draft) error { return t.rewrite(nil) }) }
	match := func(r *catalog.Relation) bool { return len(r.Indexes) > 0 }
	switch stmt.Kind {
	case pg.ReindexObjectType_REINDEX_OBJECT_INDEX:
		r, err := d.requiredOf(pg.ObjectType_OBJECT_INDEX, stmt.Relation, table.AccessExclusive, false)
		if err != nil {
			return err
		}
		return rebuild(r)
	case pg.ReindexObjectType_REINDEX_OBJECT_TABLE:
		r, err := d.storedTable(stmt.Relation)
		if err != nil || !match(r) {
			return err
		}
		return rebuild(r)
	case pg.ReindexObjectType_REINDEX_OBJECT_SCHEMA:
		schema := d.stmt.SchemaNamed(stmt.Name)
		if schema == nil {
			return errNoSchema(stmt.Name)
		}
		if err := d.mustOwn(schema); err != nil {
			return err
		}
		return d.eachTable(table.AccessExclusive, func(r *catalog.Relation) bool { return r.Schema == schema.OID && match(r) }, rebuild)
	}
	if stmt.Name != "" && stmt.Name != d.host.Database() {
		return pgerror.New(pgerror.FeatureNotSupported, "can only reindex the currently open database")
	}
	if err := d.mustOwn(d.snapshot().Database(d.stmt.Database)); err != nil {
		return err
	}
	if stmt.Kind == pg.ReindexObjectType_REINDEX_OBJECT_SYSTEM {
		// The system's tables have no indexes.
		return nil
	}
	return d.eachTable(table.AccessExclusive, match, rebuild)
}
