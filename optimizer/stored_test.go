package optimizer_test

import (
	"context"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/table"
)

// keyedTable returns the stored table keyed (id, lot, flag), with a unique index on id and others on (lot, id) and flag.
func keyedTable() *catalog.Table {
	const size = 50_000
	ctx, tx := context.Background(), must(catalog.Open(catalog.Options{})).Begin(table.ReadCommitted)
	r := &catalog.Relation{
		Header: catalog.Header{OID: must(tx.NewOID()), Name: "keyed", Schema: catalog.PublicSchemaOID},
		Kind:   catalog.KindTable, Storage: must(tx.Create(false)),
	}
	rows := &vector.Batch{Len: size}
	for i, c := range []struct {
		name     string
		distinct int
		key      []catalog.IndexKey
	}{
		{"id", size, []catalog.IndexKey{{Column: 1}}},
		{"lot", size / 5, []catalog.IndexKey{{Column: 2}, {Column: 1}}},
		{"flag", 2, []catalog.IndexKey{{Column: 3}}},
	} {
		r.Columns = append(r.Columns, &catalog.Column{ID: catalog.ColumnID(i + 1), Name: c.name, Type: types.Int4})
		r.Indexes = append(r.Indexes, &catalog.Index{
			Header: catalog.Header{OID: must(tx.NewOID()), Name: "by_" + c.name}, Table: r, Unique: c.distinct == size, Keys: c.key,
		})
		rows.Cols = append(rows.Cols, vector.New(types.Int4, size))
		for row := range size {
			rows.Cols[i].Words[row] = int64(row % c.distinct)
		}
	}
	statement := tx.Statement(catalog.Scope{Database: catalog.DefaultDatabaseOID, Role: catalog.SuperuserOID})
	t := must(statement.Table(ctx, r))
	must(must(statement.Store()).Insert(ctx, t.Stored, rows))
	// A statement does not see its own writes.
	statement.Close()
	must(statement.Store())
	return t
}
