package catalog

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/table"
)

// TempAlias is the name by which a session knows its own temporary schema.
const TempAlias = "pg_temp"

// Scope is who looks at the catalog, and where their names are looked for.
type Scope struct {
	Database OID
	// Role is the current user.
	Role OID
	// Temp is the name of the session's temporary schema, or empty if it has never had one.
	Temp string
	// Path is search_path as it was set, where $user stands for the role's name.
	Path []string
}

// Statement is the catalog and the data as one command sees them. First its names are resolved, which
// locks them; then it begins, which takes the snapshot of the data. So it sees all that those it has waited
// for have done. Methods that lock or begin are for the transaction's goroutine; the others are for any.
type Statement struct {
	Scope
	// Names is set by the session, before the statement begins. The system catalogs are read through it.
	Names    types.Names
	tx       *Tx
	snapshot atomic.Pointer[table.Meta]
	store    *table.Statement
	paths    *pathListing
	// needsData says that a stored table has been opened.
	needsData bool
	// files holds the tables of files that have been opened.
	files []storage.Source
	// peeking marks the result of Peek.
	peeking bool
}

// Statement returns a statement, which must be closed once it has begun.
func (tx *Tx) Statement(scope Scope) *Statement {
	s := &Statement{Scope: scope, tx: tx, paths: &pathListing{catalog: tx.catalog}}
	s.Refresh()
	return s
}

// Peek returns a superuser's statement on the same catalog, for any one goroutine. It locks nothing and
// cannot begin, so the tables that it opens give their columns but not their stored rows.
func (s *Statement) Peek() *Statement {
	peek := &Statement{Scope: s.Scope, tx: s.tx, paths: s.paths, peeking: true}
	peek.Role = SuperuserOID
	peek.snapshot.Store(s.snapshot.Load())
	return peek
}

// Tx returns the statement's transaction.
func (s *Statement) Tx() *Tx { return s.tx }

// Catalog returns the catalog.
func (s *Statement) Catalog() *Catalog { return s.tx.catalog }

// Snapshot returns the catalog as of the statement's last lock, Begin or Refresh.
func (s *Statement) Snapshot() Snapshot { return Snapshot{s.tx.catalog, s.snapshot.Load()} }

// Refresh moves the statement to the transaction's present catalog, and returns that.
func (s *Statement) Refresh() Snapshot {
	s.snapshot.Store(s.tx.Meta())
	return s.Snapshot()
}

// Begin readies the stored tables that the statement has opened to be read.
func (s *Statement) Begin() error {
	s.Refresh()
	if !s.needsData {
		return nil
	}
	_, err := s.Store()
	return err
}

// Store returns the statement of the store, through which rows are written. The first call takes its snapshot.
func (s *Statement) Store() (_ *table.Statement, err error) {
	if s.store == nil {
		s.store, err = s.tx.Txn.Statement()
	}
	return s.store, err
}

// Flush finishes the statement's writes, if it has any.
func (s *Statement) Flush() error {
	if s.store == nil {
		return nil
	}
	return s.store.Flush()
}

// Close releases the snapshot of the data. The statement can begin again, on a new one.
func (s *Statement) Close() {
	if s.store != nil {
		s.store.Close()
		s.store = nil
	}
}

// SchemaNamed returns a schema of the statement's database, or nil.
func (s *Statement) SchemaNamed(name string) *Schema {
	if name == TempAlias {
		name = s.Temp
	}
	return s.Snapshot().SchemaNamed(s.Database, name)
}

// SearchPath returns the schemas of the path that exist and that the user may use. If implicit, it begins with the
// temporary schema and pg_catalog, unless the path places them.
func (s *Statement) SearchPath(implicit bool) []*Schema {
	path := make([]*Schema, 0, len(s.Path)+2)
	rights := s.Rights()
	add := func(name string) {
		if schema := s.SchemaNamed(name); schema != nil && !slices.Contains(path, schema) && rights.Has(schema, Usage) {
			path = append(path, schema)
		}
	}
	if implicit && s.Temp != "" && !slices.Contains(s.Path, TempAlias) {
		add(TempAlias)
	}
	if implicit && !slices.Contains(s.Path, System) {
		add(System)
	}
	for _, name := range s.Path {
		if name != "$user" {
			add(name)
		} else if role := s.Snapshot().Role(s.Role); role != nil {
			add(role.Name)
		}
	}
	return path
}

// Find returns the *Relation or *Index of that name, or nil. An empty schema means the search path. It takes no lock.
func (s *Statement) Find(ctx context.Context, schema, name string) (Object, error) {
	if schema != "" {
		in := s.SchemaNamed(schema)
		if in == nil {
			return nil, nil
		}
		if err := s.Rights().Check(in, Usage); err != nil {
			return nil, err
		}
		return s.findIn(ctx, in, name)
	}
	for _, schema := range s.SearchPath(true) {
		if found, err := s.findIn(ctx, schema, name); found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}

func (s *Statement) findIn(ctx context.Context, schema *Schema, name string) (Object, error) {
	c := s.tx.catalog
	if schema == nil {
		return nil, nil
	}
	if r := c.builtin.relation(schema.OID, name); r != nil {
		return r, nil
	}
	if found := s.Snapshot().Named(schema.OID, name); found != nil || schema.Name != Public {
		return found, nil
	}
	file, err := s.paths.find(ctx, name)
	if file == nil {
		return nil, err
	}
	return c.builtin.file(schema, *file), nil
}

// Relations returns all the relations of a schema, by name. It reads no footer.
func (s *Statement) Relations(ctx context.Context, schema *Schema) ([]*Relation, error) {
	c, snapshot := s.tx.catalog, s.Snapshot()
	relations := append(c.builtin.relationsOf(schema.OID), snapshot.Relations(schema.OID)...)
	if schema.Name != Public {
		return relations, nil
	}
	files, err := s.paths.tables(ctx, func(name string) bool { return snapshot.Named(schema.OID, name) == nil })
	for _, file := range files {
		relations = append(relations, c.builtin.file(schema, file))
	}
	return slices.Compact(sortedByName(relations)), err
}

// Visible reports whether the bare name of a relation or an index finds it.
func (s *Statement) Visible(ctx context.Context, h *Header) bool {
	found, err := s.Find(ctx, "", h.Name)
	return err == nil && found != nil && found.Head().OID == h.OID
}

// Resolve is Find, and locks the relation, or the index's table. What it returns is the latest version.
// allow is asked first, so that a user without the right cannot hold others up.
func (s *Statement) Resolve(ctx context.Context, schema, name string, mode table.LockMode, wait table.Wait, allow func(Object) error) (Object, error) {
	if s.peeking {
		return s.Find(ctx, schema, name)
	}
	for {
		before := s.Refresh()
		found, err := s.Find(ctx, schema, name)
		if found == nil {
			return nil, err
		}
		if err := allow(found); err != nil {
			return nil, err
		}
		r, ok := found.(*Relation)
		if !ok {
			r = found.(*Index).Table
		}
		if r.Transient() {
			return r, nil
		}
		if r.Temporary && before.Schema(r.Schema).Name != s.Temp {
			return nil, pgerror.New(pgerror.FeatureNotSupported, "cannot access temporary tables of other sessions")
		}
		if err := s.tx.LockTable(ctx, uint64(r.OID), mode, wait); err != nil {
			return nil, err
		}
		// During the wait the name may have come to mean something else.
		if s.Refresh() == before {
			return found, nil
		}
	}
}

// Lock locks a stored relation and returns its latest version, or nil if it is gone.
func (s *Statement) Lock(ctx context.Context, oid OID, mode table.LockMode) (*Relation, error) {
	if s.peeking {
		return s.Snapshot().Relation(oid), nil
	}
	if err := s.tx.LockTable(ctx, uint64(oid), mode, table.Block); err != nil {
		return nil, err
	}
	return s.Refresh().Relation(oid), nil
}

// Open locks the relation of that name and returns it as a table, or nil if there is none.
// It asks for no privilege.
func (s *Statement) Open(ctx context.Context, schema, name string, mode table.LockMode) (*Table, error) {
	return s.open(ctx, schema, name, mode, func(Object) error { return nil })
}

// OpenFor is Open for a user who needs any of the privileges.
func (s *Statement) OpenFor(ctx context.Context, schema, name string, mode table.LockMode, wanted Privileges) (*Table, error) {
	return s.open(ctx, schema, name, mode, func(found Object) error { return s.Rights().Check(found, wanted) })
}

func (s *Statement) open(ctx context.Context, schema, name string, mode table.LockMode, allow func(Object) error) (*Table, error) {
	found, err := s.Resolve(ctx, schema, name, mode, table.Block, allow)
	switch found := found.(type) {
	case *Relation:
		return s.Table(ctx, found)
	case *Index:
		return nil, pgerror.New(pgerror.WrongObjectType, `"%s" is an index`, found.Name)
	}
	return nil, err
}
