package catalog

import (
	"slices"
	"testing"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/table"
)

// The numbers of a table with a primary key, and of one with a foreign key to it.
const (
	parentOID OID = 100_000 + iota
	keyIndexOID
	keyOID
	childOID
	foreignKeyOID
)

func putFamily(t *testing.T, c *Catalog) {
	tx := c.Begin(table.ReadCommitted)
	defer tx.Rollback()
	relation := func(oid OID, name string, constraint *Constraint) *Relation {
		return &Relation{
			Header: Header{OID: oid, Name: name, Database: DefaultDatabaseOID, Schema: PublicSchemaOID}, Kind: KindTable,
			Storage: must(tx.Create(false)), Columns: []*Column{{ID: 1, Name: "a", Type: types.Int4}}, Constraints: []*Constraint{constraint},
		}
	}
	parent := relation(parentOID, "parent", &Constraint{Header: Header{OID: keyOID, Name: "key"}, Kind: PrimaryKey, Index: keyIndexOID})
	parent.Indexes = []*Index{{Header: Header{OID: keyIndexOID, Name: "key"}, Keys: []IndexKey{{Column: 1}}}}
	check(tx.Put(t.Context(), parent))
	foreignKey := &Constraint{Header: Header{OID: foreignKeyOID, Name: "key"}, Kind: ForeignKey, References: &Reference{Table: parentOID}}
	check(tx.Put(t.Context(), relation(childOID, "child", foreignKey)))
	check(tx.Commit())
}

func TestSnapshotsNeverChange(t *testing.T) {
	c := open(t, Options{})
	putFamily(t, c)
	before := c.Snapshot()

	tx := c.Begin(table.ReadCommitted)
	defer tx.Rollback()
	parent := must(Edit[*Relation](t.Context(), tx, parentOID))
	parent.Name = "renamed"
	check(tx.Put(t.Context(), parent))
	check(tx.Remove(t.Context(), childOID))
	if c.Snapshot() != before {
		t.Error("the catalog changed before the commit")
	}
	check(tx.Commit())

	if keys := before.ForeignKeysTo(parentOID); len(keys) != 1 || keys[0].Table.Name != "child" {
		t.Errorf("the old snapshot has the foreign keys %v", keys)
	}
	if x := before.Index(keyIndexOID); x.Table.Name != "parent" || x.Constraint().OID != keyOID || len(before.ConstraintsNamed(PublicSchemaOID, "key")) != 2 {
		t.Errorf("the old snapshot has the index %+v", x)
	}
	after := c.Snapshot()
	if after.Named(PublicSchemaOID, "parent") != nil || after.Constraint(foreignKeyOID) != nil || after.Dependents(parentOID) != nil {
		t.Error("the new snapshot still leads to what is gone")
	}
	if !slices.Equal(after.Relations(PublicSchemaOID), []*Relation{after.Index(keyIndexOID).Table}) {
		t.Errorf("the new snapshot has the relations %v", after.Relations(PublicSchemaOID))
	}
}

func TestRelationsAndIndexesShareNames(t *testing.T) {
	c := open(t, Options{})
	putFamily(t, c)
	tx := c.Begin(table.ReadCommitted)
	defer tx.Rollback()
	child := must(Edit[*Relation](t.Context(), tx, childOID))
	child.Name = "key"
	wantCode(t, tx.Put(t.Context(), child), pgerror.DuplicateTable)
}

func TestRemovalLeavesNoKey(t *testing.T) {
	c := open(t, Options{})
	empty := c.Store().Meta()
	putFamily(t, c)
	tx := c.Begin(table.ReadCommitted)
	check(tx.Remove(t.Context(), parentOID))
	check(tx.Remove(t.Context(), childOID))
	check(tx.Commit())
	for key := range c.Store().Meta().Scan("") {
		if _, ok := empty.Get(key); !ok {
			t.Errorf("key %q is left", key)
		}
	}
}

func TestWrittenNames(t *testing.T) {
	for text, want := range map[string][]string{
		"A.b": {"a", "b"}, ` "A.""b" . C `: {`A."b`, "c"}, "": nil, "a.": nil, "a b": nil, `""`: nil, `"a`: nil,
	} {
		if got, ok := SplitWritten(text); !slices.Equal(got, want) || ok != (want != nil) {
			t.Errorf("%q is read as %q", text, got)
		}
	}
}
