// Package parquet reads Parquet files through the scan contract.
package parquet

import (
	"context"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/files"
)

// Store opens the Parquet files of one file system.
type Store struct{}

// NewStore returns a store.
func NewStore(files.System) *Store { return &Store{} }

// Open returns the files that the patterns name as one table.
func (s *Store) Open(context.Context, []string) (storage.Source, error) {
	return nil, pgerror.Unsupported("reading Parquet")
}

// Holds reports whether there is a Parquet file in or below dir.
func (s *Store) Holds(context.Context, string) bool { return false }

// TableName returns a file's name without its Parquet extension, if it has one.
func TableName(string) (string, bool) { return "", false }
