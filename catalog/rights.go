package catalog

import (
	"slices"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// Rights is what one role may do, as of a snapshot.
type Rights struct {
	// Role is never nil. For PUBLIC, or a role that has been dropped, it has nothing but the OID.
	Role     *Role
	snapshot Snapshot
	// inherited is the role and those whose rights it has.
	inherited []OID
}

// Rights returns the rights of a role, or of PUBLIC if it is 0.
func (s Snapshot) Rights(oid OID) Rights {
	role := s.Role(oid)
	if role == nil {
		role = &Role{Header: Header{OID: oid}}
	}
	return Rights{Role: role, snapshot: s, inherited: s.groups(oid, true)}
}

// Rights returns those of the current user.
func (s *Statement) Rights() Rights { return s.Snapshot().Rights(s.Role) }

// Inherits reports whether the role has the rights of another, as a superuser has those of all.
func (r Rights) Inherits(role OID) bool {
	return r.Role.Superuser || slices.Contains(r.inherited, role)
}

// MemberOf reports whether the role may SET ROLE to another.
func (r Rights) MemberOf(role OID) bool {
	return r.Role.Superuser || r.snapshot.InGroup(r.Role.OID, role)
}

// AdminOf reports whether the role is a member of another WITH ADMIN OPTION.
func (r Rights) AdminOf(role OID) bool {
	return r.Role.Superuser || slices.ContainsFunc(r.snapshot.groups(r.Role.OID, false), func(oid OID) bool {
		member := r.snapshot.Role(oid)
		return member != nil && slices.ContainsFunc(member.MemberOf, func(m Membership) bool { return m.Role == role && m.Admin })
	})
}

// Owns reports whether the role has the rights of an object's owner.
func (r Rights) Owns(object Object) bool { return r.Inherits(object.Head().Owner) }

// Held returns the privileges that the role has on a database, a schema or a relation, and those that it may pass on.
func (r Rights) Held(object Object) (held, grantable Privileges) {
	all := ClassOf(object).All()
	if r.Role.Superuser {
		return all, all
	}
	for _, g := range r.snapshot.EffectiveACL(object) {
		if g.Grantee == 0 || r.Inherits(g.Grantee) {
			held, grantable = held|g.Privileges, grantable|g.Grantable
		}
	}
	if r.Owns(object) {
		grantable = all
	}
	return (held | r.implied(object)) & all, grantable
}

// implied returns what the predefined roles give.
func (r Rights) implied(object Object) (held Privileges) {
	reads, writes := r.Inherits(ReadAllDataOID), r.Inherits(WriteAllDataOID)
	switch o := object.(type) {
	case *Schema:
		if reads || writes {
			held |= Usage
		}
		// Only its own session can name a temporary schema.
		if database := r.snapshot.Database(o.Database); o.Temporary && database != nil {
			if held |= Usage; r.Has(database, Temporary) {
				held |= Create
			}
		}
	case *Relation:
		if reads && !holdsSecrets(o) {
			held |= Select
		}
		if writes && o.Kind != KindComputed {
			held |= Insert | Update | Delete
		}
	}
	return held
}

// Has reports whether the role has any of the privileges.
func (r Rights) Has(object Object, wanted Privileges) bool {
	if r.Role.Superuser {
		return true
	}
	held, _ := r.Held(object)
	return held&wanted != 0
}

// Check fails unless the role has any of the privileges.
func (r Rights) Check(object Object, wanted Privileges) error {
	if r.Has(object, wanted) {
		return nil
	}
	return pgerror.New(pgerror.InsufficientPrivilege, "permission denied for %s %s", Noun(object), object.Head().Name)
}

// CheckOwner fails unless the role Owns the object.
func (r Rights) CheckOwner(object Object) error {
	if r.Owns(object) {
		return nil
	}
	return pgerror.New(pgerror.InsufficientPrivilege, "must be owner of %s %s", Noun(object), object.Head().Name)
}

// CheckMember fails unless the role is a MemberOf another.
func (r Rights) CheckMember(role *Role) error {
	if r.MemberOf(role.OID) {
		return nil
	}
	return pgerror.New(pgerror.InsufficientPrivilege, `must be member of role "%s"`, role.Name)
}

// CheckReadFiles fails unless the role may name a path to read.
func (r Rights) CheckReadFiles() error {
	return r.checkFiles(ReadServerFilesOID, "pg_read_server_files role to read")
}

// CheckWriteFiles fails unless the role may name a path to write.
func (r Rights) CheckWriteFiles() error {
	return r.checkFiles(WriteServerFilesOID, "pg_write_server_files role to write")
}

func (r Rights) checkFiles(role OID, what string) error {
	if r.Inherits(role) {
		return nil
	}
	return pgerror.New(pgerror.InsufficientPrivilege, "must be superuser or have privileges of the %s a file", what).
		WithHint(`Anyone can COPY to stdout or from stdin. psql's \copy command also works for anyone.`)
}

// Noun is what messages call an object.
func Noun(object Object) string {
	switch o := object.(type) {
	case *Database:
		return "database"
	case *Role:
		return "role"
	case *Schema:
		return "schema"
	case *Index:
		return "index"
	case *Constraint:
		return "constraint"
	case *Relation:
		if !o.Transient() {
			return string(o.Kind)
		}
	}
	return "table"
}
