package catalog

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// Tx is a transaction of the store that also reads and writes the catalog. One goroutine uses it.
// A stored object is locked with LockTable under its OID.
type Tx struct {
	*table.Txn
	catalog *Catalog
	// touched lists the objects written, for the end of the transaction to tidy up after.
	touched []touch
}

type touch struct{ oid, counter OID }

// Begin starts a transaction.
func (c *Catalog) Begin(isolation table.Isolation) *Tx {
	return &Tx{Txn: c.store.Begin(isolation), catalog: c}
}

// Snapshot returns the latest committed catalog.
func (c *Catalog) Snapshot() Snapshot { return Snapshot{c, c.store.Meta()} }

// Snapshot returns the latest committed catalog, whatever the isolation level, with the transaction's changes.
func (tx *Tx) Snapshot() Snapshot { return Snapshot{tx.catalog, tx.Meta()} }

// Commit is the store's Commit.
func (tx *Tx) Commit() error {
	defer tx.tidy()
	return tx.Txn.Commit()
}

// Rollback is the store's Rollback.
func (tx *Tx) Rollback() {
	tx.Txn.Rollback()
	tx.tidy()
}

// tidy frees what lies outside transactions and belongs to objects that no longer exist.
func (tx *Tx) tidy() {
	for _, t := range tx.touched {
		object := tx.catalog.Snapshot().stored(t.oid)
		if object == nil {
			tx.catalog.decoded.Delete(t.oid)
		}
		if t.counter != 0 && counterOf(object) != t.counter {
			// The transaction is over, and a counter that stays costs a few bytes.
			_ = tx.catalog.store.DropCounter(counterName(t.counter))
		}
	}
	tx.touched = nil
}

// NewOID returns a number that nothing has had.
func (tx *Tx) NewOID() (OID, error) {
	var next [1]int64
	n, err := tx.catalog.store.Next("oid", table.Sequence{Start: firstOID, Step: 1, Min: math.MinInt64, Max: int64(firstFileOID) - 1}, next[:])
	if err == nil && n == 0 {
		err = pgerror.New(pgerror.ProgramLimitExceeded, "the data directory has run out of object identifiers")
	}
	return OID(next[0]), err
}

// Edit waits for other writers of a stored database, role, schema or relation, and returns a copy of
// its latest version to change and Put. It does not keep readers away: LockTable does.
func Edit[T Object](ctx context.Context, tx *Tx, oid OID) (T, error) {
	var none T
	k := key(objectKey, oid, "")
	if err := tx.LockName(ctx, k, table.AccessExclusive, table.Block); err != nil {
		return none, err
	}
	if data, ok := tx.Meta().Get(k); ok {
		if object, ok := decode(data).(T); ok {
			return object, nil
		}
	}
	return none, pgerror.New(pgerror.UndefinedObject, "object with OID %d was dropped by another transaction", oid)
}

// Put stores a copy of a database, role, schema or relation that is new or comes from Edit. It
// waits for others who are taking or giving up the same names, and fails if one is taken.
// A new object without an ACL gets the default privileges.
func (tx *Tx) Put(ctx context.Context, object Object) error {
	if r, ok := object.(*Relation); ok {
		r.link()
	}
	if h := object.Head(); h.ACL == nil && tx.Snapshot().stored(h.OID) == nil {
		h.ACL = tx.Snapshot().newACL(object)
	}
	data, err := encode(object)
	if err != nil {
		return err
	}
	oid := object.Head().OID
	if err := tx.repoint(ctx, oid, object); err != nil {
		return err
	}
	tx.SetMeta(key(objectKey, oid, ""), data)
	return nil
}

// Remove deletes a database, role, schema or relation, with a relation's rows. What needs it is the caller's concern.
func (tx *Tx) Remove(ctx context.Context, oid OID) error {
	object, err := Edit[Object](ctx, tx, oid)
	if err != nil {
		return err
	}
	if err := tx.repoint(ctx, oid, nil); err != nil {
		return err
	}
	if r, ok := object.(*Relation); ok && r.Storage != 0 {
		tx.Drop(r.Storage)
	}
	tx.DeleteMeta(key(objectKey, oid, ""))
	return nil
}

// repoint replaces the keys that lead to an object with those of its new version, which may be nil.
func (tx *Tx) repoint(ctx context.Context, oid OID, object Object) error {
	old := tx.Snapshot().stored(oid)
	tx.touched = append(tx.touched, touch{oid, counterOf(old)}, touch{oid, counterOf(object)})
	before, after := pointers(old), pointers(object)
	for k, target := range before {
		if after[k] == target {
			delete(after, k)
		} else {
			tx.DeleteMeta(k)
		}
	}
	for _, k := range slices.Sorted(maps.Keys(after)) {
		if err := tx.claim(ctx, k); err != nil {
			return err
		}
		tx.SetMeta(k, oidBytes(after[k]))
	}
	return nil
}

// claim makes sure that a key which holds a name is free, and stays so for others.
func (tx *Tx) claim(ctx context.Context, k string) error {
	noun, code := "relation", pgerror.DuplicateTable
	switch k[0] {
	case relationKey:
	case databaseKey:
		noun, code = "database", pgerror.DuplicateDatabase
	case roleKey:
		noun, code = "role", pgerror.DuplicateObject
	case schemaKey:
		noun, code = "schema", pgerror.DuplicateSchema
	default:
		return nil
	}
	if err := tx.LockName(ctx, k, table.AccessExclusive, table.Block); err != nil {
		return err
	}
	if _, taken := tx.Meta().Get(k); taken {
		return pgerror.New(code, `%s "%s" already exists`, noun, k[len(key(0, 0, "")):])
	}
	return nil
}

// Reserve waits for others who are giving a name to a relation of a schema, and reports whether it is free.
func (tx *Tx) Reserve(ctx context.Context, schema OID, name string) (bool, error) {
	if tx.Snapshot().Named(schema, name) != nil {
		return false, nil
	}
	err := tx.LockName(ctx, key(relationKey, schema, name), table.AccessExclusive, table.Block)
	return err == nil && tx.Snapshot().Named(schema, name) == nil, err
}

// ReserveSchema waits for others who are giving a name to a schema.
func (tx *Tx) ReserveSchema(ctx context.Context, database OID, name string) error {
	return tx.LockName(ctx, key(schemaKey, database, name), table.AccessExclusive, table.Block)
}
