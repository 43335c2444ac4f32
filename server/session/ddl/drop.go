package ddl

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

func (d *command) drop(stmt *pg.DropStmt) error {
	var targets []object
	for _, node := range stmt.Objects {
		found, err := d.dropTarget(stmt, node)
		if err != nil {
			return err
		}
		if found.oid != 0 {
			targets = append(targets, found)
		}
	}
	return d.dropObjects(targets, stmt.Behavior == pg.DropBehavior_DROP_CASCADE)
}

// Drop drops schemas and stored relations, as one DROP would.
func Drop(host Host, objects []catalog.Object, cascade bool) error {
	targets := make([]object, len(objects))
	for i, o := range objects {
		targets[i] = object{kind: aRelation, oid: o.Head().OID}
		if _, ok := o.(*catalog.Schema); ok {
			targets[i].kind = aSchema
		}
	}
	return newCommand(host).dropObjects(targets, cascade)
}

// dropTarget returns what one name of a DROP means: nothing, if IF EXISTS skips it.
func (d *command) dropTarget(stmt *pg.DropStmt, node *pg.Node) (object, error) {
	if stmt.RemoveType == pg.ObjectType_OBJECT_SCHEMA {
		schema, err := d.targetSchema(node.GetString_().GetSval(), table.AccessExclusive, stmt.MissingOk)
		if schema == nil {
			return object{}, err
		}
		return object{kind: aSchema, oid: schema.OID}, nil
	}
	v, err := rangeVar(names(node.GetList().GetItems()))
	if err != nil {
		return object{}, err
	}
	found, err := d.target(v, table.AccessExclusive, d.mayDrop)
	if err != nil {
		return object{}, err
	}
	if found == nil {
		return object{}, d.missing(stmt.MissingOk, d.errNothingToDrop(stmt.RemoveType, v))
	}
	if err := checkKind(found, stmt.RemoveType); err != nil {
		return object{}, err.WithHint("Use DROP %s to remove %s.", upper(nounOf(found)), withArticle(nounOf(found)))
	}
	r := tableOf(found)
	target := object{kind: aRelation, oid: r.OID}
	if x, ok := found.(*catalog.Index); ok {
		if target.kind, target.part = anIndex, x.OID; x.Constraint() != nil {
			return target, d.errRequired(target, constraintObject(x.Constraint()))
		}
	} else if q := r.Sequence; q != nil && q.Identity {
		return target, d.errRequired(target, object{kind: aColumn, oid: q.Table, column: q.Column})
	}
	return target, d.checkNoPending(r, "DROP TABLE")
}

func (d *command) errNothingToDrop(kind pg.ObjectType, v *pg.RangeVar) *pgerror.Error {
	if v.Schemaname != "" && d.stmt.SchemaNamed(v.Schemaname) == nil {
		return errNoSchema(v.Schemaname)
	}
	code := pgerror.UndefinedTable
	if kind == pg.ObjectType_OBJECT_INDEX || kind == pg.ObjectType_OBJECT_FOREIGN_TABLE {
		code = pgerror.UndefinedObject
	}
	return pgerror.New(code, `%s "%s" does not exist`, nouns[kind], v.Relname)
}

func (d *command) errRequired(o, by object) error {
	return pgerror.New(pgerror.DependentObjectsStillExist, "cannot drop %s because %s requires it", d.describe(o), d.describe(by)).
		WithHint("You can drop %s instead.", d.describe(by))
}

// maxListed is the most objects that a message lists.
const maxListed = 100

func listed(objects []*doomed, line func(*doomed) string) string {
	var lines []string
	for _, o := range objects[:min(len(objects), maxListed)] {
		lines = append(lines, line(o))
	}
	if rest := len(objects) - len(lines); rest > 0 {
		lines = append(lines, fmt.Sprintf("and %d other objects", rest))
	}
	return strings.Join(lines, "\n")
}

func (d *command) dropObjects(targets []object, cascade bool) error {
	set, err := d.closure(targets)
	if err != nil {
		return err
	}
	cascades := func(o *doomed) string { return "drop cascades to " + d.describe(o.object) }
	switch others := set.cascaded(); {
	case len(others) == 0:
	case !cascade:
		message := "cannot drop desired object(s) because other objects depend on them"
		if len(targets) == 1 {
			message = "cannot drop " + d.describe(targets[0]) + " because other objects depend on it"
		}
		return pgerror.New(pgerror.DependentObjectsStillExist, "%s", message).
			WithDetail("%s", listed(others, func(o *doomed) string { return d.describe(o.object) + " depends on " + d.describe(o.cause) })).
			WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
	case len(others) == 1:
		d.notice(pgerror.SuccessfulCompletion, "%s", cascades(others[0]))
	default:
		d.host.Notify("NOTICE", pgerror.New(pgerror.SuccessfulCompletion, "drop cascades to %d other objects", len(others)).WithDetail("%s", listed(others, cascades)))
	}
	return d.remove(set)
}

// dropQuietly is dropObjects with CASCADE and no notice.
func (d *command) dropQuietly(targets []object) error {
	set, err := d.closure(targets)
	if err != nil {
		return err
	}
	return d.remove(set)
}

func (d *command) remove(set *dropSet) error {
	for _, o := range slices.Backward(set.list) {
		var err error
		switch {
		case o.kind <= aRelation:
			err = d.tx.Remove(d.ctx, o.oid)
		case !set.covered(o.object):
			err = d.edit(o.oid, func(t *draft) error { t.removePart(o.object); return nil })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *draft) removePart(o object) {
	switch o.kind {
	case aColumn:
		t.Columns = slices.DeleteFunc(t.Columns, func(c *catalog.Column) bool { return c.ID == o.column })
	case aDefault:
		c := t.Column(o.column)
		c.Default, c.Sequences = "", nil
	case anIndex:
		t.Indexes = slices.DeleteFunc(t.Indexes, func(x *catalog.Index) bool { return x.OID == o.part })
		t.tx.DropIndex(t.Storage, o.part)
	case aConstraint:
		t.Constraints = slices.DeleteFunc(t.Constraints, func(c *catalog.Constraint) bool { return c.OID == o.part })
	}
}

func (d *command) truncate(stmt *pg.TruncateStmt) error {
	var oids []catalog.OID
	for _, node := range stmt.Relations {
		found, err := d.target(node.GetRangeVar(), table.AccessExclusive, d.needs(catalog.Truncate))
		if err != nil {
			return err
		}
		if found == nil {
			return d.errNoRelation(node.GetRangeVar())
		}
		if err := checkKind(found, pg.ObjectType_OBJECT_TABLE); err != nil {
			return err
		}
		r := tableOf(found)
		if r.Kind == catalog.KindForeign {
			return pgerror.New(pgerror.FeatureNotSupported, `cannot truncate foreign table "%s"`, r.Name)
		}
		if !slices.Contains(oids, r.OID) {
			oids = append(oids, r.OID)
		}
	}
	oids, err := d.withReferrers(oids, stmt.Behavior == pg.DropBehavior_DROP_CASCADE)
	if err != nil {
		return err
	}
	return each(oids, func(oid catalog.OID) error {
		if err := d.checkNoPending(d.snapshot().Relation(oid), "TRUNCATE"); err != nil {
			return err
		}
		if err := d.edit(oid, (*draft).newStorage); err != nil || !stmt.RestartSeqs {
			return err
		}
		owned, err := d.ownedSequences(oid)
		if err != nil {
			return err
		}
		return each(owned, func(r *catalog.Relation) error {
			if err := d.mustOwn(r); err != nil {
				return err
			}
			return d.edit(r.OID, func(t *draft) error { return t.restart(t.Sequence.Start) })
		})
	})
}

// withReferrers locks and adds the tables whose foreign keys lead to those of a TRUNCATE.
func (d *command) withReferrers(oids []catalog.OID, cascade bool) ([]catalog.OID, error) {
	for i := 0; i < len(oids); i++ {
		for _, key := range d.snapshot().ForeignKeysTo(oids[i]) {
			child := key.Table
			if slices.Contains(oids, child.OID) {
				continue
			}
			if !cascade {
				return nil, pgerror.New(pgerror.FeatureNotSupported, "cannot truncate a table referenced in a foreign key constraint").
					WithDetail(`Table "%s" references "%s".`, child.Name, d.snapshot().Relation(oids[i]).Name).
					WithHint(`Truncate table "%s" at the same time, or use TRUNCATE ... CASCADE.`, child.Name)
			}
			if err := d.rights().Check(child, catalog.Truncate); err != nil {
				return nil, err
			}
			if r, err := d.stmt.Lock(d.ctx, child.OID, table.AccessExclusive); err != nil {
				return nil, err
			} else if r != nil {
				d.notice(pgerror.SuccessfulCompletion, `truncate cascades to table "%s"`, r.Name)
				oids = append(oids, r.OID)
			}
		}
	}
	return oids, nil
}
