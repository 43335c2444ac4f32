package catalog

import "slices"

// Class is a kind of object that has privileges, as PostgreSQL's defaclobjtype.
type Class string

// The classes. Views and Parquet tables are among the tables.
const (
	Databases Class = "d"
	Schemas   Class = "n"
	Tables    Class = "r"
	Sequences Class = "S"
	// Functions and Types have default privileges only, since users cannot make any.
	Functions Class = "f"
	Types     Class = "T"
)

// ClassOf returns the class of a database, a schema or a relation.
func ClassOf(object Object) Class {
	switch o := object.(type) {
	case *Database:
		return Databases
	case *Schema:
		return Schemas
	case *Relation:
		if o.Kind == KindSequence {
			return Sequences
		}
	}
	return Tables
}

// All returns the privileges that the class has.
func (c Class) All() Privileges {
	switch c {
	case Databases:
		return Create | Temporary | Connect
	case Schemas:
		return Usage | Create
	case Sequences:
		return Select | Update | Usage
	case Functions:
		return Execute
	case Types:
		return Usage
	}
	return Insert | Select | Update | Delete | Truncate | References | Trigger
}

// InitialACL returns what a nil ACL stands for.
func (c Class) InitialACL(owner OID) []Grant {
	own := Grant{Grantee: owner, Grantor: owner, Privileges: c.All()}
	switch c {
	case Databases:
		return []Grant{{Grantor: owner, Privileges: Temporary | Connect}, own}
	case Functions, Types:
		return []Grant{{Grantor: owner, Privileges: c.All()}, own}
	}
	return []Grant{own}
}

// DefaultACL is what ALTER DEFAULT PRIVILEGES has set for the objects that a role makes. One for all
// schemas, with a Schema of 0, replaces the InitialACL. One for a schema adds to that.
type DefaultACL struct {
	OID, Role OID
	Schema    OID `json:",omitzero"`
	Class     Class
	ACL       []Grant
}

// ACL is Header.ACL, but also knows that of an object which is not stored.
func (s Snapshot) ACL(object Object) []Grant {
	public := func(p Privileges) []Grant {
		return append(ClassOf(object).InitialACL(SuperuserOID), Grant{Grantor: SuperuserOID, Privileges: p})
	}
	switch o := object.(type) {
	case *Schema:
		if o.Builtin() {
			return public(Usage)
		}
	case *Relation:
		if o.Kind == KindComputed && !holdsSecrets(o) {
			return public(Select)
		}
		if schema := s.Schema(o.Schema); o.Kind == KindFile && schema != nil {
			if acl, ok := schema.FileACLs[o.Name]; ok {
				return acl
			}
			return s.newACL(o)
		}
	}
	return object.Head().ACL
}

// holdsSecrets reports whether a relation is a system view that only superusers may read.
func holdsSecrets(r *Relation) bool {
	return r.Schema == SystemOID && slices.Contains([]string{"pg_authid", "pg_shadow", "pg_statistic"}, r.Name)
}

// EffectiveACL is ACL, with the default in place of nil.
func (s Snapshot) EffectiveACL(object Object) []Grant {
	if acl := s.ACL(object); acl != nil {
		return acl
	}
	return ClassOf(object).InitialACL(object.Head().Owner)
}

// newACL returns what the default privileges give to a new schema or relation.
func (s Snapshot) newACL(object Object) []Grant {
	h, class := object.Head(), ClassOf(object)
	database := s.Database(h.Database)
	if database == nil {
		return nil
	}
	var acl, added []Grant
	for _, d := range database.DefaultACLs {
		switch {
		case d.Role != h.Owner || d.Class != class:
		case d.Schema == 0:
			acl = append([]Grant{}, d.ACL...)
		case d.Schema == h.Schema:
			added = d.ACL
		}
	}
	if acl == nil && added != nil {
		acl = class.InitialACL(h.Owner)
	}
	for _, g := range added {
		acl = AddGrant(acl, g)
	}
	return acl
}

// AddGrant returns a copy of an ACL with more privileges.
func AddGrant(acl []Grant, g Grant) []Grant {
	acl = slices.Clone(acl)
	for i := range acl {
		if item := &acl[i]; item.Grantee == g.Grantee && item.Grantor == g.Grantor {
			item.Privileges, item.Grantable = item.Privileges|g.Privileges, item.Grantable|g.Grantable
			return acl
		}
	}
	return append(acl, g)
}

// SetOwner changes the owner of an object from Edit. The new one takes the old one's place in the ACL.
func (h *Header) SetOwner(owner OID) {
	old := h.ACL
	h.ACL = old[:0:0]
	for _, g := range old {
		if g.Grantee == h.Owner {
			g.Grantee = owner
		}
		if g.Grantor == h.Owner {
			g.Grantor = owner
		}
		h.ACL = AddGrant(h.ACL, g)
	}
	h.Owner = owner
}
