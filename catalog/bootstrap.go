package catalog

import (
	"context"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// prepare gives a new directory its first objects, and rids an old one of its temporary ones.
func (c *Catalog) prepare(ctx context.Context) (err error) {
	defer pgerror.Recover(&err)
	tx := c.Begin(table.ReadCommitted)
	defer tx.Rollback()
	if tx.Snapshot().Role(SuperuserOID) == nil {
		if err := tx.bootstrap(ctx); err != nil {
			return err
		}
	}
	for _, database := range tx.Snapshot().Databases() {
		for _, schema := range tx.Snapshot().Schemas(database.OID) {
			if !schema.Temporary {
				continue
			}
			if err := tx.RemoveSchema(ctx, schema.OID); err != nil {
				return err
			}
		}
	}
	return tx.Commit()
}

func (tx *Tx) bootstrap(ctx context.Context) error {
	superuser := &Role{
		Header:    Header{OID: SuperuserOID, Name: Superuser},
		Superuser: true, Inherit: true, CreateRole: true, CreateDB: true, Login: true, Replication: true, BypassRLS: true,
		ConnectionLimit: -1,
	}
	if err := tx.Put(ctx, superuser); err != nil {
		return err
	}
	if err := tx.bootstrapRoles(ctx); err != nil {
		return err
	}
	header := Header{OID: DefaultDatabaseOID, Name: Superuser, Owner: SuperuserOID, Comment: "default administrative connection database"}
	return tx.AddDatabase(ctx, &Database{Header: header, ConnectionLimit: -1}, PublicSchemaOID)
}

// AddDatabase stores a new database with its schema public, which takes the given number.
func (tx *Tx) AddDatabase(ctx context.Context, database *Database, public OID) error {
	if err := tx.Put(ctx, database); err != nil {
		return err
	}
	owner := database.Owner
	return tx.Put(ctx, &Schema{Header: Header{
		OID: public, Name: Public, Database: database.OID, Owner: owner, Comment: "standard public schema",
		ACL: []Grant{{Grantee: owner, Grantor: owner, Privileges: Usage | Create}, {Grantor: owner, Privileges: Usage}},
	}})
}

// RemoveSchema deletes a schema with all that is in it. Nothing else may use or need any of that.
func (tx *Tx) RemoveSchema(ctx context.Context, oid OID) error {
	for _, r := range tx.Snapshot().Relations(oid) {
		if err := tx.Remove(ctx, r.OID); err != nil {
			return err
		}
	}
	return tx.Remove(ctx, oid)
}
