package catalog

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/parquet"
)

// Public is the schema in which the files of Options.Paths appear.
const Public = "public"

// firstOID is the first that PostgreSQL gives to a user's object.
const firstOID = 16384

// Options says which files a catalog presents, and which SQL may name.
type Options struct {
	// Paths may be read, and appear as tables: a file under its name without the extension,
	// and a folder as a table for each Parquet file and each subfolder of Parquet files in it.
	Paths []string
	// AllowPaths are folders that SQL may read and write.
	AllowPaths []string
	// AllowAny lets SQL use every path.
	AllowAny bool
}

// View computes the rows of a registered table, once for each mention in a statement.
type View func(ctx context.Context) (storage.Source, error)

type qualifiedName struct{ schema, name string }

// Catalog finds tables by name. It is safe for concurrent use.
type Catalog struct {
	files   files.System
	parquet *parquet.Store
	paths   []string

	mu    sync.Mutex
	views map[qualifiedName]View
	oids  map[qualifiedName]uint32
}

// Open returns a catalog. It fails if a path does not exist, or if two would be tables of one name.
func Open(options Options) (*Catalog, error) {
	local := new(files.Local)
	if options.AllowAny {
		local = files.Anywhere()
	}
	for i, path := range slices.Concat(options.Paths, options.AllowPaths) {
		if err := local.Allow(path, i >= len(options.Paths)); err != nil {
			return nil, err
		}
	}
	c := &Catalog{
		files: local, parquet: parquet.NewStore(local), paths: slices.Clone(options.Paths),
		views: map[qualifiedName]View{}, oids: map[qualifiedName]uint32{},
	}
	if err := c.checkPaths(context.Background()); err != nil {
		return nil, err
	}
	return c, nil
}

// Files returns the file system as SQL may use it.
func (c *Catalog) Files() files.System { return c.files }

// Register adds or replaces a computed table, and with it its schema.
func (c *Catalog) Register(schema, name string, view View) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.views[qualifiedName{schema, name}] = view
}

// Schemas returns the names of the schemas, in order.
func (c *Catalog) Schemas() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	schemas := map[string]bool{Public: true}
	for view := range c.views {
		schemas[view.schema] = true
	}
	return slices.Sorted(maps.Keys(schemas))
}

// Tables returns the names of a schema's tables, in order. It reads no footer.
func (c *Catalog) Tables(ctx context.Context, schema string) ([]string, error) {
	var names []string
	if schema == Public {
		found, err := c.fileTables(ctx, func(string) bool { return true })
		if err != nil {
			return nil, err
		}
		for _, t := range found {
			names = append(names, t.name)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for view := range c.views {
		if view.schema == schema {
			names = append(names, view.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Table returns a table as it is now, or nil if there is none of that name.
func (c *Catalog) Table(ctx context.Context, schema, name string) (*Table, error) {
	c.mu.Lock()
	view := c.views[qualifiedName{schema, name}]
	c.mu.Unlock()
	if view == nil && schema == Public {
		found, err := c.findFileTable(ctx, name)
		if found == nil {
			return nil, err
		}
		name = found.name
		view = func(ctx context.Context) (storage.Source, error) { return c.parquet.Open(ctx, []string{found.path}) }
	}
	if view == nil {
		return nil, nil
	}
	source, err := view(ctx)
	if err != nil {
		return nil, err
	}
	return &Table{OID: c.OID(schema, name), Schema: schema, Name: name, Source: source}, nil
}

// OID returns the number of a table that exists. It stays the same while the program runs.
func (c *Catalog) OID(schema, name string) uint32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := qualifiedName{schema, name}
	if c.oids[key] == 0 {
		c.oids[key] = firstOID + uint32(len(c.oids))
	}
	return c.oids[key]
}

// ReadParquet returns the files, folders and globs in patterns as one table.
func (c *Catalog) ReadParquet(ctx context.Context, patterns []string) (*Table, error) {
	return c.ReadParquetWithPaths(ctx, patterns, "")
}

// ReadParquetWithPaths is ReadParquet with a last column, unless its name is empty, that holds the path of each row's file.
func (c *Catalog) ReadParquetWithPaths(ctx context.Context, patterns []string, pathColumn string) (*Table, error) {
	source, err := c.parquet.OpenWithPaths(ctx, patterns, pathColumn)
	if err != nil {
		return nil, err
	}
	return &Table{Name: "read_parquet", Source: source}, nil
}
