package access

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
)

func (e *Env) alterDefaults(stmt *pg_query.AlterDefaultPrivilegesStmt) error {
	options, err := readOptions(stmt.Options)
	if err != nil {
		return err
	}
	target := classes[stmt.Action.Objtype]
	change, err := e.readChange(stmt.Action, target.class.All(), target.noun)
	if err != nil {
		return err
	}
	makers := []*catalog.Role{e.rights().Role}
	if options.has("roles") {
		if makers, err = e.roles(options["roles"].GetList().GetItems()); err != nil {
			return err
		}
	}
	schemas, err := e.defaultSchemas(options["schemas"].GetList().GetItems(), target.class)
	if err != nil {
		return err
	}
	for _, maker := range makers {
		if err := e.rights().CheckMember(maker); err != nil {
			return err
		}
		for _, schema := range schemas {
			if err := e.changeDefault(catalog.DefaultACL{Role: maker.OID, Schema: schema, Class: target.class}, change); err != nil {
				return err
			}
		}
	}
	return nil
}

// defaultSchemas reads IN SCHEMA. Its absence gives 0, which stands for all.
func (e *Env) defaultSchemas(names []*pg_query.Node, class catalog.Class) (oids []catalog.OID, err error) {
	if len(names) == 0 {
		return []catalog.OID{0}, nil
	}
	if class == catalog.Schemas {
		return nil, pgerror.New(pgerror.InvalidGrantOperation, "cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS")
	}
	for _, name := range names {
		schema, err := e.schema(name.GetString_().GetSval())
		if err != nil {
			return nil, err
		}
		oids = append(oids, schema.OID)
	}
	return oids, nil
}

// changeDefault changes the entry with d's role, schema and class. One that changes nothing is not kept.
func (e *Env) changeDefault(d catalog.DefaultACL, change aclChange) error {
	if d.Role == catalog.SuperuserOID && d.Class == catalog.Tables {
		if err := e.pinFileTables(); err != nil {
			return err
		}
	}
	var neutral []catalog.Grant
	if d.Schema == 0 {
		neutral = d.Class.InitialACL(d.Role)
	}
	return edit(e, e.Statement.Database, func(database *catalog.Database) (err error) {
		i := slices.IndexFunc(database.DefaultACLs, func(x catalog.DefaultACL) bool {
			return x.Role == d.Role && x.Schema == d.Schema && x.Class == d.Class
		})
		if d.ACL = neutral; i >= 0 {
			d = database.DefaultACLs[i]
			database.DefaultACLs = slices.Delete(database.DefaultACLs, i, i+1)
		} else if d.OID, err = e.Statement.Tx().NewOID(); err != nil {
			return err
		}
		d.ACL, err = change.apply(d.ACL, d.Role, d.Role)
		if len(d.ACL) != len(neutral) || slices.ContainsFunc(d.ACL, func(g catalog.Grant) bool { return !slices.Contains(neutral, g) }) {
			database.DefaultACLs = append(database.DefaultACLs, d)
		}
		return err
	})
}

// pinFileTables gives the file tables that exist an ACL of their own, so that a new default reaches only later ones.
func (e *Env) pinFileTables() error {
	public := e.Statement.SchemaNamed(catalog.Public)
	if public == nil {
		return nil
	}
	relations, err := e.Statement.Relations(e.Context, public)
	relations = slices.DeleteFunc(relations, func(r *catalog.Relation) bool { return r.Kind != catalog.KindFile })
	if err != nil || len(relations) == 0 {
		return err
	}
	return edit(e, public.OID, func(schema *catalog.Schema) error {
		if schema.FileACLs == nil {
			schema.FileACLs = map[string][]catalog.Grant{}
		}
		for _, r := range relations {
			schema.FileACLs[r.Name] = e.snapshot().ACL(r)
		}
		return nil
	})
}
