// Package catalog names the tables that a statement can see. It hands out
// descriptions that never change, so binding and planning take no locks.
package catalog

import "github.com/winnowdb/winnow/storage"

// Table is a relation as one statement sees it.
type Table struct {
	// OID is 0 for the result of a function such as read_parquet.
	OID    uint32
	Schema string
	Name   string
	// Source holds the columns and the rows.
	Source storage.Source
}
