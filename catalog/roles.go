package catalog

import (
	"context"
	"crypto/rand"
	"slices"
)

// The roles that every directory has, under PostgreSQL's numbers. Membership of one gives a right.
const (
	SignalBackendOID    OID = 4200
	ReadServerFilesOID  OID = 4569
	WriteServerFilesOID OID = 4570
	ReadAllDataOID      OID = 6181
	WriteAllDataOID     OID = 6182
)

var predefinedRoles = []Header{
	{OID: SignalBackendOID, Name: "pg_signal_backend"},
	{OID: ReadServerFilesOID, Name: "pg_read_server_files"},
	{OID: WriteServerFilesOID, Name: "pg_write_server_files"},
	{OID: ReadAllDataOID, Name: "pg_read_all_data"},
	{OID: WriteAllDataOID, Name: "pg_write_all_data"},
}

// nonceKey holds what Nonce returns.
const nonceKey = "N"

func (tx *Tx) bootstrapRoles(ctx context.Context) error {
	tx.SetMeta(nonceKey, []byte(rand.Text()))
	for _, header := range predefinedRoles {
		if err := tx.Put(ctx, &Role{Header: header, Inherit: true, ConnectionLimit: -1}); err != nil {
			return err
		}
	}
	return nil
}

// Nonce returns a secret that is made with the data directory and never changes.
func (s Snapshot) Nonce() []byte {
	nonce, _ := s.meta.Get(nonceKey)
	return nonce
}

// Predefined reports whether the role is one that every directory has.
func (r *Role) Predefined() bool { return r.OID < firstOID }

// groups returns a role and those that it is a member of, at any depth. If inherited, only those whose rights it has.
func (s Snapshot) groups(oid OID, inherited bool) []OID {
	found := []OID{oid}
	for i := 0; i < len(found); i++ {
		role := s.Role(found[i])
		if role == nil || inherited && !role.Inherit {
			continue
		}
		for _, m := range role.MemberOf {
			if !slices.Contains(found, m.Role) {
				found = append(found, m.Role)
			}
		}
	}
	return found
}

// InGroup reports whether a role is the group or a member of it, at any depth. Being a superuser does not count.
func (s Snapshot) InGroup(role, group OID) bool {
	return slices.Contains(s.groups(role, false), group)
}
