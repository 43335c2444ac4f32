package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// targetSchema locks and returns a schema that the command changes. With IF EXISTS it may be nil, after a notice.
func (d *command) targetSchema(name string, mode table.LockMode, ifExists bool) (*catalog.Schema, error) {
	schema, err := d.lockSchema(name, mode, d.mustOwn)
	switch {
	case err != nil:
		return nil, err
	case schema == nil:
		return nil, d.missing(ifExists, errNoSchema(name))
	case schema.Builtin() || schema.Temporary:
		verb, _, _ := strings.Cut(strings.ToLower(d.tag), " ")
		return nil, pgerror.New(pgerror.DependentObjectsStillExist, "cannot %s schema %s because it is required by the database system", verb, name)
	}
	return schema, nil
}

// checkSchemaName fails unless a schema can take a name.
func (d *command) checkSchemaName(name string) *pgerror.Error {
	switch d.snapshot(); {
	case strings.HasPrefix(name, "pg_"):
		return pgerror.New(pgerror.ReservedName, `unacceptable schema name "%s"`, name).WithDetail(`The prefix "pg_" is reserved for system schemas.`)
	case d.stmt.SchemaNamed(name) != nil:
		return pgerror.New(pgerror.DuplicateSchema, `schema "%s" already exists`, name)
	}
	return nil
}

func (d *command) createSchema(stmt *pg.CreateSchemaStmt) error {
	if err := d.checkInDatabase(catalog.Create); err != nil {
		return err
	}
	header, err := d.newHeader(stmt.Schemaname)
	if err != nil {
		return err
	}
	if stmt.Authrole != nil {
		role, err := d.role(stmt.Authrole)
		if err != nil {
			return err
		}
		if err := d.rights().CheckMember(role); err != nil {
			return err
		}
		header.Name, header.Owner = cmp.Or(header.Name, role.Name), role.OID
	}
	if err := d.tx.ReserveSchema(d.ctx, d.stmt.Database, header.Name); err != nil {
		return err
	}
	if err := d.checkSchemaName(header.Name); err != nil {
		return d.existing(stmt.IfNotExists && err.Code == pgerror.DuplicateSchema, err)
	}
	if err := d.tx.Put(d.ctx, &catalog.Schema{Header: header}); err != nil {
		return err
	}
	return d.createElements(header, stmt.SchemaElts)
}

// createElements runs the statements within CREATE SCHEMA, as its owner and with it first in the path.
func (d *command) createElements(schema catalog.Header, nodes []*pg.Node) error {
	defer func(before catalog.Scope) { d.stmt.Scope = before }(d.stmt.Scope)
	d.stmt.Path, d.stmt.Role = append([]string{schema.Name}, d.stmt.Path...), schema.Owner
	created := func(n *pg.Node) []*pg.RangeVar {
		return []*pg.RangeVar{n.GetCreateSeqStmt().GetSequence(), n.GetCreateStmt().GetRelation(), n.GetViewStmt().GetView(), n.GetIndexStmt().GetRelation()}
	}
	rank := func(n *pg.Node) int {
		return slices.IndexFunc(created(n), func(v *pg.RangeVar) bool { return v != nil })
	}
	slices.SortStableFunc(nodes, func(a, b *pg.Node) int { return cmp.Compare(rank(a), rank(b)) })
	return each(nodes, func(node *pg.Node) error {
		if rank(node) < 0 {
			return pgerror.Unsupported("GRANT or CREATE TRIGGER within CREATE SCHEMA")
		}
		v := created(node)[rank(node)]
		if v.Schemaname = cmp.Or(v.Schemaname, schema.Name); v.Schemaname != schema.Name {
			return pgerror.New(pgerror.InvalidSchemaDefinition, "CREATE specifies a schema (%s) different from the one being created (%s)", v.Schemaname, schema.Name)
		}
		return commandFor(node).run(d)
	})
}

func (d *command) renameSchema(from, to string) error {
	schema, err := d.targetSchema(from, table.AccessExclusive, false)
	if err != nil {
		return err
	}
	if err := d.checkInDatabase(catalog.Create); err != nil {
		return err
	}
	if err := d.checkSchemaName(to); err != nil {
		return err
	}
	before := d.snapshot()
	if err := d.editHeader(schema.OID, func(h *catalog.Header) { h.Name = to }); err != nil {
		return err
	}
	return each(before.Relations(schema.OID), func(r *catalog.Relation) error {
		return d.followName(r.OID, before.QualifiedName(&r.Header))
	})
}

// tempSchema returns the session's temporary schema, which it makes if need be.
func (d *command) tempSchema() (*catalog.Schema, error) {
	d.stmt.Temp = d.host.TempSchema()
	if schema := d.snapshot().SchemaNamed(d.stmt.Database, d.stmt.Temp); schema != nil {
		return schema, nil
	}
	header, err := d.newHeader(d.stmt.Temp)
	if err != nil {
		return nil, err
	}
	header.Owner = catalog.SuperuserOID
	schema := &catalog.Schema{Header: header, Temporary: true}
	return schema, d.tx.Put(d.ctx, schema)
}

// DropTemporary drops the session's temporary schema, with all that is in it or needs it.
func DropTemporary(host Host) error {
	d := newCommand(host)
	schema := d.stmt.SchemaNamed(catalog.TempAlias)
	if schema == nil {
		return nil
	}
	return d.dropQuietly([]object{{kind: aSchema, oid: schema.OID}})
}

// BeforeCommit does what ON COMMIT asks of the session's temporary tables.
func BeforeCommit(host Host) error {
	d := newCommand(host)
	schema := d.stmt.SchemaNamed(catalog.TempAlias)
	if schema == nil {
		return nil
	}
	defer d.stmt.Close()
	var dropped []object
	for _, r := range d.snapshot().Relations(schema.OID) {
		switch r.OnCommit {
		case catalog.OnCommitDrop:
			dropped = append(dropped, object{kind: aRelation, oid: r.OID})
		case catalog.OnCommitDelete:
			if err := d.emptyOnCommit(r); err != nil {
				return err
			}
		}
	}
	return d.dropQuietly(dropped)
}

func (d *command) emptyOnCommit(r *catalog.Relation) error {
	for _, key := range d.snapshot().ForeignKeysTo(r.OID) {
		if key.Table.OnCommit == "" {
			return pgerror.New(pgerror.FeatureNotSupported, "unsupported ON COMMIT and foreign key combination").
				WithDetail(`Table "%s" references "%s", but they do not have the same ON COMMIT setting.`, key.Table.Name, r.Name)
		}
	}
	return d.deleteRows(r)
}
