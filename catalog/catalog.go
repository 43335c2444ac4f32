// Package catalog keeps the databases, roles, schemas and relations, as metadata of the store that
// commits with the data. Names come in; descriptions that never change go out, and with them the
// way to each relation's rows. It knows expressions and queries only as SQL text.
//
// Read object.go and relation.go for what is kept, snapshot.go for how it is read, tx.go for how it
// is written, and statement.go for how a command resolves and locks names.
package catalog

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/storage/csv"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/parquet"
	"github.com/winnowdb/winnow/storage/s3"
	"github.com/winnowdb/winnow/storage/table"
)

// Public is the schema in which the files of Options.Paths appear.
const Public = "public"

// firstOID is the first that PostgreSQL gives to a user's object.
const firstOID = 16384

// Options says where a catalog is kept, which files it presents, and which SQL may name.
type Options struct {
	// Storage is the data directory. The zero value is in memory.
	Storage table.Options
	// Paths may be read, and appear as tables: a file under its name without the extension,
	// and a folder as a table for each Parquet file and each subfolder of Parquet files in it.
	Paths []string
	// AllowPaths are folders and bucket prefixes that SQL may read and write.
	AllowPaths []string
	// AllowAny lets SQL use every path.
	AllowAny bool
	// Objects says how s3:// paths are reached.
	Objects s3.Options
}

// Catalog is an open data directory, and the files beside it. It is safe for concurrent use.
type Catalog struct {
	store   *table.DB
	files   files.System
	parquet *parquet.Store
	csv     *csv.Store
	paths   []string

	builtin *builtins
	// decoded maps an OID to the version of its object that was read last.
	decoded      sync.Map
	compileIndex func(*Index) (KeyFunc, error)
}

// Open returns a catalog. It fails if a path does not exist, or if two would be tables of one name.
func Open(options Options) (*Catalog, error) {
	local := new(files.Local)
	if options.AllowAny {
		local = files.Anywhere()
	}
	system := files.Mix(local, s3.New(options.Objects))
	for i, path := range slices.Concat(options.Paths, options.AllowPaths) {
		if err := system.Allow(context.Background(), path, i >= len(options.Paths)); err != nil {
			return nil, err
		}
	}
	c := &Catalog{
		files: system, parquet: parquet.NewStore(system), csv: csv.NewStore(system), paths: slices.Clone(options.Paths),
		builtin: newBuiltins(),
	}
	if err := c.checkPaths(context.Background()); err != nil {
		return nil, err
	}
	var err error
	if c.store, err = table.Open(options.Storage); err != nil {
		return nil, err
	}
	if err := c.prepare(context.Background()); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close closes the data directory. Every transaction must have ended.
func (c *Catalog) Close() error { return c.store.Close() }

// Files returns the file system as SQL may use it.
func (c *Catalog) Files() files.System { return c.files }

// Store returns the store that holds the catalog and the tables.
func (c *Catalog) Store() *table.DB { return c.store }
