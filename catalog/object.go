package catalog

// OID identifies an object in the whole data directory. It is never reused.
type OID = uint32

// The objects that every new directory has, under PostgreSQL's numbers.
const (
	SuperuserOID       OID = 10
	DefaultDatabaseOID OID = 5
	// PublicSchemaOID is that of the first database. The others' have numbers of their own.
	PublicSchemaOID OID = 2200
	// Superuser names both the first role and the first database.
	Superuser = "postgres"
)

// Object is a *Database, *Role, *Schema, *Relation, *Index or *Constraint. One that comes from a
// Snapshot is shared and never changes; Edit gives a copy to change. Objects are stored as JSON, so
// a field may be added at any time, but renaming one changes the format.
type Object interface{ Head() *Header }

// Header is what all objects have.
type Header struct {
	OID  OID
	Name string
	// Database is 0 for what all databases share. Schema is 0 for what lies in none.
	Database OID `json:",omitzero"`
	Schema   OID `json:",omitzero"`
	Owner    OID `json:",omitzero"`
	// ACL is nil while the object has the default rights of its kind.
	ACL     []Grant `json:",omitzero"`
	Comment string  `json:",omitzero"`
}

// Head returns h.
func (h *Header) Head() *Header { return h }

// Privileges is a set of rights, with PostgreSQL's bits.
type Privileges uint32

// The rights, in the order of the letters arwdDxtXUCTc.
const (
	Insert Privileges = 1 << iota
	Select
	Update
	Delete
	Truncate
	References
	Trigger
	Execute
	Usage
	Create
	Temporary
	Connect
)

// Grant is an item of an access control list. A Grantee of 0 is PUBLIC.
type Grant struct {
	Grantee, Grantor OID
	Privileges       Privileges
	Grantable        Privileges `json:",omitzero"`
}

// Database is a set of schemas.
type Database struct {
	Header
	// ConnectionLimit is -1 if there is none.
	ConnectionLimit int32
	// Settings holds name=value for each setting that its sessions start with.
	Settings    []string     `json:",omitzero"`
	DefaultACLs []DefaultACL `json:",omitzero"`
}

// Role is a user or a group.
type Role struct {
	Header
	Superuser, Inherit, CreateRole, CreateDB, Login, Replication, BypassRLS bool
	// ConnectionLimit is -1 if there is none.
	ConnectionLimit int32
	// Verifier checks a password, in PostgreSQL's SCRAM-SHA-256 form. It is empty if there is none.
	Verifier string `json:",omitzero"`
	// ValidUntil is when the password expires, as a timestamptz is held.
	ValidUntil *int64       `json:",omitzero"`
	MemberOf   []Membership `json:",omitzero"`
	// Settings holds name=value for each setting that its sessions start with.
	Settings []string `json:",omitzero"`
	// SettingsIn holds more of those for a database.
	SettingsIn map[OID][]string `json:",omitzero"`
}

// Membership makes a role a member of Role.
type Membership struct {
	Role, Grantor OID
	Admin         bool
}

// Schema is a set of relations.
type Schema struct {
	Header
	// Temporary marks the schema of one session's temporary tables.
	Temporary bool `json:",omitzero"`
	// FileACLs holds, by name, the ACL of each file table that has one of its own. The others have the default privileges.
	FileACLs map[string][]Grant `json:",omitzero"`
}

// Builtin reports whether the schema is the program's own, which every database has and none can change.
func (s *Schema) Builtin() bool { return s.Database == 0 }
