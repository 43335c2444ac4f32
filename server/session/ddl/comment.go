package ddl

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

func (d *command) comment(stmt *pg.CommentStmt) error {
	set := func(h *catalog.Header) { h.Comment = stmt.Comment }
	switch name := stmt.Object.GetString_().GetSval(); stmt.Objtype {
	case pg.ObjectType_OBJECT_SCHEMA:
		schema, err := d.targetSchema(name, table.ShareUpdateExclusive, false)
		if err != nil {
			return err
		}
		return d.editHeader(schema.OID, set)
	case pg.ObjectType_OBJECT_DATABASE:
		database, err := d.targetDatabase(name, table.ShareUpdateExclusive, false)
		if err != nil {
			return err
		}
		return d.editHeader(database.OID, set)
	case pg.ObjectType_OBJECT_ROLE:
		role, err := d.role(&pg.RoleSpec{Roletype: pg.RoleSpecType_ROLESPEC_CSTRING, Rolename: name})
		if err != nil {
			return err
		}
		if err := d.checkCommentsOn(role); err != nil {
			return err
		}
		return d.editHeader(role.OID, set)
	}
	return d.commentInRelation(stmt)
}

// commentInRelation comments on a relation, an index, a column or a constraint.
func (d *command) commentInRelation(stmt *pg.CommentStmt) error {
	parts, part := names(stmt.Object.GetList().GetItems()), ""
	switch {
	case stmt.Objtype == pg.ObjectType_OBJECT_COLUMN || stmt.Objtype == pg.ObjectType_OBJECT_TABCONSTRAINT:
		if parts, part = parts[:len(parts)-1], parts[len(parts)-1]; len(parts) == 0 {
			return pgerror.New(pgerror.SyntaxError, "column name must be qualified")
		}
	case nouns[stmt.Objtype] == "":
		return pgerror.Unsupported("COMMENT ON %s", strings.TrimPrefix(stmt.Objtype.String(), "OBJECT_"))
	}
	v, err := rangeVar(parts)
	if err != nil {
		return err
	}
	object, err := d.required(v, table.ShareUpdateExclusive, false)
	if err != nil {
		return err
	}
	return d.edit(tableOf(object).OID, func(t *draft) error {
		comment, err := t.commentOf(stmt.Objtype, object, part)
		if err == nil {
			*comment = stmt.Comment
		}
		return err
	})
}

func (t *draft) commentOf(kind pg.ObjectType, object catalog.Object, part string) (*string, error) {
	x := t.Index(object.Head().OID)
	switch {
	case part == "":
		if err := checkKind(object, kind); err != nil {
			return nil, err
		}
		if x != nil {
			return &x.Comment, nil
		}
		return &t.Comment, nil
	case x != nil || t.Kind == catalog.KindSequence:
		return nil, pgerror.New(pgerror.WrongObjectType, `cannot set comment on relation "%s"`, object.Head().Name).WithDetail("%s", notFor(object))
	case kind == pg.ObjectType_OBJECT_COLUMN:
		c, err := t.column(part)
		if err != nil {
			return nil, err
		}
		return &c.Comment, nil
	}
	if c := t.ConstraintNamed(part); c != nil {
		return &c.Comment, nil
	}
	return nil, pgerror.New(pgerror.UndefinedObject, `constraint "%s" for table "%s" does not exist`, part, t.Name)
}
