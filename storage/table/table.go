// Package table is the transactional store of columnar tables, on Pebble. Vectors of rows come
// in; a storage.Source for each statement goes out. It knows no SQL: the caller describes each
// table, and keeps its catalog in metadata keys that commit with the data.
//
// A DB starts a Txn, which starts a Statement for each command. A Statement writes rows, and
// gives a View of each table that it reads. Read this file first, then txn.go and statement.go;
// docs/storage.md has the format and the guarantees.
package table

import (
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// ID names the stored rows and indexes of one table. It is never 0 and never reused.
type ID uint64

// NoRow stands where there is no row id. Real ones are not negative.
const NoRow int64 = -1

// Table describes a table. It must not change once it has been handed over, and background work
// may keep it after the transaction. Everywhere else, a column or an index is its position here.
type Table struct {
	ID ID
	// Name appears in errors.
	Name    string
	Columns []Column
	Indexes []Index
}

// Column describes a column. Adding, dropping and renaming one only takes a new Table.
type Column struct {
	// ID is stable, and greater than that of every column the table had before.
	ID   uint32
	Name string
	// Type may change only to one that holds its values in the same way, such as varchar to text.
	Type types.Type
	// NotNull is passed on to scans. The caller enforces it.
	NotNull bool
	// Missing is the value in rows that were stored before the column was added. Nil means NULL.
	Missing *types.Value
}

// Index describes an index. One that is added to a table with rows needs Statement.BuildIndex.
type Index struct {
	// ID is stable, and never reused within the table, not even after a rollback.
	ID     uint32
	Unique bool
	// Columns are the positions of the columns that a key depends on.
	Columns []int
	// Keys adds a key to out for each row of the batch, which holds Columns in that order. It must
	// be deterministic and safe for concurrent use. Nil means the columns themselves, as AppendKeyPart
	// writes them.
	Keys func(rows *vector.Batch, out *Keys) error
}

// Conflict says that a row was not written because another has its key in a unique index.
// As an error, it is for the caller to word.
type Conflict struct {
	// Row is a position in the batch, or -1 from BuildIndex.
	Row int
	// Index is a position in Table.Indexes.
	Index int
	// With is the id of the row that has the key.
	With int64
}

func (*Conflict) Error() string { return "duplicate key value violates a unique index" }
