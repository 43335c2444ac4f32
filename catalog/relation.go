package catalog

import (
	"slices"
	"sync"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/table"
)

// Kind is the kind of a relation, as SQL calls it.
type Kind string

// The kinds of relation. The last two are never stored, and have a Header and nothing more:
// their columns are those of Statement.Table.
const (
	KindTable        Kind = "table"
	KindMaterialized Kind = "materialized view"
	KindView         Kind = "view"
	KindSequence     Kind = "sequence"
	KindForeign      Kind = "foreign table"
	// KindFile is a file or a folder of Options.Paths.
	KindFile Kind = "file table"
	// KindComputed is what Register adds.
	KindComputed Kind = "system view"
)

// Relation is something that FROM can name, with its constraints and indexes.
type Relation struct {
	Header
	Kind Kind
	// RowType is the number set aside for the type of its rows.
	RowType   OID      `json:",omitzero"`
	Temporary bool     `json:",omitzero"`
	OnCommit  OnCommit `json:",omitzero"`
	// Unlogged is only reported: such a table is as durable as any.
	Unlogged bool `json:",omitzero"`
	// Options holds name=value for each option of WITH.
	Options []string `json:",omitzero"`

	// Columns has no dropped ones, so a position here is a position in storage.
	Columns    []*Column
	LastColumn ColumnID
	// Constraints and Indexes are in the order of their making. A position in Indexes is one in storage.
	Constraints []*Constraint `json:",omitzero"`
	Indexes     []*Index      `json:",omitzero"`

	// Storage holds the rows of a table or a materialized view.
	Storage table.ID `json:",omitzero"`
	// Query defines a view or a materialized view, and Unpopulated says that the latter awaits a REFRESH.
	Query       *Query    `json:",omitzero"`
	Unpopulated bool      `json:",omitzero"`
	Sequence    *Sequence `json:",omitzero"`
	// Path is the file, folder or glob of a foreign table or a file table.
	Path string `json:",omitzero"`

	derived sync.Map
	compute View
}

// OnCommit is what the end of a transaction does to a temporary table. The empty one does nothing.
type OnCommit string

// The actions of ON COMMIT.
const (
	OnCommitDelete OnCommit = "delete rows"
	OnCommitDrop   OnCommit = "drop"
)

// ColumnID is a column's number (attnum): from 1, stable, and never reused within its relation.
type ColumnID = int16

// Column is a column of a relation.
type Column struct {
	ID      ColumnID
	Name    string
	Type    types.Type
	NotNull bool `json:",omitzero"`
	// Default is the SQL of the value that a new row gets if none is given, or empty. An identity
	// column has one too, and that of a Generated column reads the others. It needs an assignment cast.
	Default   string   `json:",omitzero"`
	Generated bool     `json:",omitzero"`
	Identity  Identity `json:",omitzero"`
	// Reads lists the columns that a Generated one is computed from.
	Reads []ColumnID `json:",omitzero"`
	// Sequences lists the relations, which are mostly sequences, that Default names in literals.
	Sequences []OID `json:",omitzero"`
	// InFile is the name of a foreign table's column in its files.
	InFile string `json:",omitzero"`
	// Missing is the value in rows older than the column, in its binary form. Nil is NULL.
	Missing []byte  `json:",omitzero"`
	ACL     []Grant `json:",omitzero"`
	Comment string  `json:",omitzero"`
}

// Identity is PostgreSQL's attidentity. The empty one is an ordinary column.
type Identity string

// The kinds of identity column.
const (
	IdentityAlways    Identity = "a"
	IdentityByDefault Identity = "d"
)

// ConstraintKind is PostgreSQL's contype.
type ConstraintKind string

// The kinds of constraint. NOT NULL belongs to the column.
const (
	Check      ConstraintKind = "c"
	PrimaryKey ConstraintKind = "p"
	Unique     ConstraintKind = "u"
	ForeignKey ConstraintKind = "f"
)

// Constraint is a rule on a table's rows.
type Constraint struct {
	Header
	Table *Relation `json:"-"`
	Kind  ConstraintKind
	// Columns are those of the key, or those that Check reads.
	Columns []ColumnID
	// Check is SQL, with the columns under their present names.
	Check string `json:",omitzero"`
	// Sequences lists the relations that Check names in literals.
	Sequences []OID `json:",omitzero"`
	// Index enforces a PrimaryKey or Unique. For a ForeignKey it is the referenced table's
	// unique index on References.Columns, which it may have in another order.
	Index      OID        `json:",omitzero"`
	References *Reference `json:",omitzero"`
	// NotValid says that rows older than the constraint have not been checked.
	NotValid bool `json:",omitzero"`
	// Only a ForeignKey can be Deferrable.
	Deferrable        bool `json:",omitzero"`
	InitiallyDeferred bool `json:",omitzero"`
}

// Reference is what a foreign key points at.
type Reference struct {
	Table OID
	// Columns pairs with Constraint.Columns.
	Columns            []ColumnID
	MatchFull          bool `json:",omitzero"`
	OnUpdate, OnDelete Action
	// SetColumns, if not empty, are the only ones that ON DELETE SET NULL or SET DEFAULT sets.
	SetColumns []ColumnID `json:",omitzero"`
}

// Action is what a change of a referenced row does, as PostgreSQL's confupdtype.
type Action string

// The referential actions.
const (
	NoAction   Action = "a"
	Restrict   Action = "r"
	Cascade    Action = "c"
	SetNull    Action = "n"
	SetDefault Action = "d"
)

// Index is an index of a table or a materialized view. Its name is among those of the schema's relations.
type Index struct {
	Header
	Table *Relation `json:"-"`
	// Method is btree or hash. They are stored alike.
	Method           string
	Unique           bool `json:",omitzero"`
	NullsNotDistinct bool `json:",omitzero"`
	Keys             []IndexKey
	// Include is not stored in the index, since a row is fetched by its id anyway.
	Include []ColumnID `json:",omitzero"`
	// Where is the SQL of a partial index's condition.
	Where string `json:",omitzero"`
	// Reads lists the columns that Keys and Where read.
	Reads []ColumnID
	// Clustered marks the index that a bare CLUSTER sorts by.
	Clustered bool     `json:",omitzero"`
	Options   []string `json:",omitzero"`
}

// IndexKey is a column, or else the SQL of an expression. Whatever order it declares,
// it is stored as table.AppendKeyPart writes it: ascending, with NULLs last.
type IndexKey struct {
	Column     ColumnID `json:",omitzero"`
	Expression string   `json:",omitzero"`
	Type       types.Type
	Descending bool   `json:",omitzero"`
	NullsFirst bool   `json:",omitzero"`
	Class      string `json:",omitzero"`
	// Name is what the index calls the column of an Expression.
	Name string `json:",omitzero"`
}

// Plain reports whether the index holds every row under some of its columns.
func (x *Index) Plain() bool {
	return x.Where == "" && !slices.ContainsFunc(x.Keys, func(k IndexKey) bool { return k.Column == 0 })
}

// Constraint returns the primary key or unique constraint that the index enforces, or nil.
func (x *Index) Constraint() *Constraint {
	return first(x.Table.Constraints, func(c *Constraint) bool { return c.Index == x.OID && c.Kind != ForeignKey })
}

// Query is the definition of a view. Its SQL stays as it was first written, and Uses says what its
// names meant then. So no later rename, new column or search path changes its meaning.
type Query struct {
	SQL  string
	Uses []Use `json:",omitzero"`
	// Results holds the names that SQL gave its columns.
	Results []string
	// Keys lists the primary keys that let it read columns which it does not group by.
	Keys []OID `json:",omitzero"`
	// Sequences lists the relations that SQL names in literals.
	Sequences []OID `json:",omitzero"`
}

// Use returns what a name in the query means, or nil.
func (q *Query) Use(qualifier, name string) *Use {
	for i, use := range q.Uses {
		if use.Qualifier == qualifier && use.Name == name {
			return &q.Uses[i]
		}
	}
	return nil
}

// Use is a relation that a view names.
type Use struct {
	// Qualifier, which may be empty, and Name are as written.
	Qualifier string `json:",omitzero"`
	Name      string
	// Schema is the name of the schema in which it was found.
	Schema string
	// Relation is 0 for one that is not stored, which is found again by Schema and Name.
	Relation OID `json:",omitzero"`
	// Columns are all that it had, under the names that they had.
	Columns []UsedColumn
}

// UsedColumn is a column as a view knows it.
type UsedColumn struct {
	ID   ColumnID
	Name string
	// Read says that the view depends on it.
	Read bool `json:",omitzero"`
}

// Sequence is the definition of a sequence. Where it stands is outside transactions: see Catalog.Next.
type Sequence struct {
	Type                         types.Type
	Start, Step, Min, Max, Cache int64
	Cycle                        bool `json:",omitzero"`
	// Counter names its state. A restart takes a new one, so that a rollback undoes it.
	Counter OID
	// Table and Column own the sequence, unless they are 0. Identity says that it is that column's identity.
	Table    OID      `json:",omitzero"`
	Column   ColumnID `json:",omitzero"`
	Identity bool     `json:",omitzero"`
}

func first[T any](list []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i]
	}
	return nil
}

// Transient reports whether the relation is one that the catalog does not keep.
func (r *Relation) Transient() bool { return r.Kind == KindFile || r.Kind == KindComputed }

// Position returns the position of a column, or -1.
func (r *Relation) Position(id ColumnID) int {
	return slices.IndexFunc(r.Columns, func(c *Column) bool { return c.ID == id })
}

// Positions returns the position of each column.
func (r *Relation) Positions(ids []ColumnID) []int {
	positions := make([]int, len(ids))
	for i, id := range ids {
		positions[i] = r.Position(id)
	}
	return positions
}

// Column returns a column, or nil.
func (r *Relation) Column(id ColumnID) *Column {
	return first(r.Columns, func(c *Column) bool { return c.ID == id })
}

// ColumnNamed returns a column, or nil.
func (r *Relation) ColumnNamed(name string) *Column {
	return first(r.Columns, func(c *Column) bool { return c.Name == name })
}

// ColumnNames returns the name of each column.
func (r *Relation) ColumnNames(ids []ColumnID) []string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = r.Column(id).Name
	}
	return names
}

// Constraint returns a constraint, or nil.
func (r *Relation) Constraint(oid OID) *Constraint {
	return first(r.Constraints, func(c *Constraint) bool { return c.OID == oid })
}

// ConstraintNamed returns a constraint, or nil.
func (r *Relation) ConstraintNamed(name string) *Constraint {
	return first(r.Constraints, func(c *Constraint) bool { return c.Name == name })
}

// PrimaryKey returns the primary key, or nil.
func (r *Relation) PrimaryKey() *Constraint {
	return first(r.Constraints, func(c *Constraint) bool { return c.Kind == PrimaryKey })
}

// Index returns an index, or nil.
func (r *Relation) Index(oid OID) *Index {
	return first(r.Indexes, func(x *Index) bool { return x.OID == oid })
}

// IndexPosition returns the position of an index, or -1.
func (r *Relation) IndexPosition(oid OID) int {
	return slices.IndexFunc(r.Indexes, func(x *Index) bool { return x.OID == oid })
}

// link gives the constraints and indexes what they have from their table.
func (r *Relation) link() {
	for _, c := range r.Constraints {
		c.Table, c.Database, c.Schema, c.Owner = r, r.Database, r.Schema, r.Owner
	}
	for _, x := range r.Indexes {
		x.Table, x.Database, x.Schema, x.Owner = r, r.Database, r.Schema, r.Owner
	}
}

// needs lists the relations that r depends on, with repeats.
func (r *Relation) needs() []OID {
	var oids []OID
	for _, c := range r.Columns {
		oids = append(oids, c.Sequences...)
	}
	for _, c := range r.Constraints {
		oids = append(oids, c.Sequences...)
		if c.References != nil {
			oids = append(oids, c.References.Table)
		}
	}
	if r.Query != nil {
		oids = append(oids, r.Query.Sequences...)
		for _, use := range r.Query.Uses {
			oids = append(oids, use.Relation)
		}
	}
	if r.Sequence != nil {
		oids = append(oids, r.Sequence.Table)
	}
	return slices.DeleteFunc(oids, func(oid OID) bool { return oid == 0 })
}

// Derive returns what compute makes of a relation from a Snapshot, and keeps it with that version
// of the relation: one value of each type T. It must depend on nothing else, and is shared.
func Derive[T any](r *Relation, compute func() (T, error)) (T, error) {
	key := (*T)(nil)
	if known, ok := r.derived.Load(key); ok {
		return known.(T), nil
	}
	value, err := compute()
	if err != nil {
		return value, err
	}
	known, _ := r.derived.LoadOrStore(key, value)
	return known.(T), nil
}
