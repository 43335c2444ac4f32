package ddl

import (
	"strings"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// A guard says whether the user may do what the command does to an object. It is asked before any lock is taken.
type guard = func(catalog.Object) error

func (d *command) rights() catalog.Rights { return d.snapshot().Rights(d.stmt.Role) }

func (d *command) mustOwn(object catalog.Object) error { return d.rights().CheckOwner(object) }

// mayDrop also lets the owner of a schema drop what is in it.
func (d *command) mayDrop(object catalog.Object) error {
	if d.rights().Owns(d.snapshot().Schema(object.Head().Schema)) {
		return nil
	}
	return d.mustOwn(object)
}

// needs returns a guard that asks for any of the privileges.
func (d *command) needs(wanted catalog.Privileges) guard {
	return func(object catalog.Object) error { return d.rights().Check(object, wanted) }
}

// mayLock is the guard of LOCK, whose stronger modes are for those who may write.
func (d *command) mayLock(role catalog.OID, mode table.LockMode) guard {
	wanted := catalog.Update | catalog.Delete | catalog.Truncate
	switch mode {
	case table.AccessShare:
		wanted = catalog.Select
	case table.RowExclusive:
		wanted |= catalog.Insert
	}
	return func(object catalog.Object) error { return d.snapshot().Rights(role).Check(object, wanted) }
}

// mayMaintain is the guard of VACUUM, ANALYZE and REINDEX.
func (d *command) mayMaintain(object catalog.Object) error {
	if d.rights().Owns(d.snapshot().Database(d.stmt.Database)) {
		return nil
	}
	return d.mustOwn(object)
}

// skipForbidden makes a warning of a VACUUM's or an ANALYZE's lack of rights.
func (d *command) skipForbidden(name string, err error) error {
	if pgerror.From(err).Code != pgerror.InsufficientPrivilege {
		return err
	}
	d.host.Notify("WARNING", pgerror.New(pgerror.Warning, `skipping "%s" --- only table or database owner can %s it`, name, strings.ToLower(d.tag)))
	return nil
}

// checkInDatabase fails unless the user has a privilege on the current database.
func (d *command) checkInDatabase(wanted catalog.Privileges) error {
	return d.rights().Check(d.snapshot().Database(d.stmt.Database), wanted)
}

func (d *command) checkCreatesDatabases(action string) error {
	if user := d.rights().Role; user.Superuser || user.CreateDB {
		return nil
	}
	return pgerror.New(pgerror.InsufficientPrivilege, "permission denied to %s database", action)
}

// checkHandOver fails unless the user could have made an object as its new owner.
func (d *command) checkHandOver(object catalog.Object, to *catalog.Role) error {
	rights := d.rights()
	if rights.Role.Superuser || object.Head().Owner == to.OID {
		return nil
	}
	if err := rights.CheckMember(to); err != nil {
		return err
	}
	switch object.(type) {
	case *catalog.Database:
		return d.checkCreatesDatabases("change owner of")
	case *catalog.Schema:
		return d.checkInDatabase(catalog.Create)
	}
	return d.snapshot().Rights(to.OID).Check(d.snapshot().Schema(object.Head().Schema), catalog.Create)
}

func (d *command) checkCommentsOn(role *catalog.Role) error {
	switch user := d.rights().Role; {
	case role.Superuser && !user.Superuser:
		return pgerror.New(pgerror.InsufficientPrivilege, "must be superuser")
	case !user.Superuser && !user.CreateRole:
		return pgerror.New(pgerror.InsufficientPrivilege, "must have CREATEROLE privilege")
	}
	return nil
}
