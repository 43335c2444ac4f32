package pgcatalog

import (
	"strings"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/table"
)

// committed calls measure on the committed rows of a stored table, if it has any. It has a transaction
// of its own, since workers may neither lock nor begin anything in the statement's.
func (x *Inspector) committed(oid catalog.OID, measure func(*catalog.Table) int64) int64 {
	tx := x.statement().Catalog().Begin(table.ReadCommitted)
	defer tx.Rollback()
	s := tx.Statement(x.statement().Scope)
	defer s.Close()
	must(s.Store())
	r := s.Refresh().Relation(oid)
	if r == nil || r.Storage == 0 {
		return 0
	}
	return measure(must(s.Table(x.host.Context(), r)))
}

// rowsOf is reltuples, which is -1 if it is not known.
func (x *Inspector) rowsOf(c *class) float64 {
	switch r := c.table; {
	case r.Storage != 0:
		return float64(x.committed(r.OID, func(t *catalog.Table) int64 { return must(t.View().Usage()).Rows }))
	case r.Sequence != nil:
		return 1
	case r.Path != "":
		if source := x.sourceOf(r); source != nil {
			if stats, err := source.Statistics(x.host.Context(), nil); err == nil {
				return stats.Rows
			}
		}
	}
	return -1
}

// bytesOf returns the size of an index, or of a relation without its indexes.
func (x *Inspector) bytesOf(c *class) int64 {
	switch r := c.table; {
	case c.index != nil:
		return x.committed(r.OID, func(t *catalog.Table) int64 { return must(t.View().IndexBytes(c.OID)) })
	case r.Storage != 0:
		return x.committed(r.OID, func(t *catalog.Table) int64 { return must(t.View().Usage()).Bytes })
	case r.Path != "":
		return x.fileBytes(r.Path)
	}
	return 0
}

func (x *Inspector) indexBytes(c *class) (total int64) {
	for _, index := range pick(c.index == nil, c.table.Indexes, nil) {
		total += x.bytesOf(x.class(index.OID))
	}
	return total
}

// fileBytes adds up a file, a folder or a glob. What cannot be read counts for nothing.
func (x *Inspector) fileBytes(pattern string) (total int64) {
	ctx, system := x.host.Context(), x.statement().Catalog().Files()
	add := func(name string, _ files.Entry) error {
		info, err := system.Stat(ctx, name)
		total += info.Size
		return err
	}
	_ = files.Glob(ctx, system, strings.TrimSuffix(pattern, "/"), func(name string, e files.Entry) error {
		if e.Dir {
			return files.Walk(ctx, system, name, add)
		}
		return add(name, e)
	})
	return total
}

// databaseBytes counts the stored tables with their indexes, and the files of other tables.
func (x *Inspector) databaseBytes(d *catalog.Database) (total int64) {
	if !x.statement().Rights().Has(d, catalog.Connect) {
		fail(pgerror.InsufficientPrivilege, "permission denied for database %s", d.Name)
	}
	for _, schema := range x.snapshot().Schemas(d.OID) {
		for _, r := range must(x.statement().Relations(x.host.Context(), schema)) {
			if r.Path != "" {
				total += x.fileBytes(r.Path)
			}
			if r.Storage == 0 {
				continue
			}
			total += x.committed(r.OID, func(t *catalog.Table) int64 {
				bytes := must(t.View().Usage()).Bytes
				for _, index := range t.Relation.Indexes {
					bytes += must(t.View().IndexBytes(index.OID))
				}
				return bytes
			})
		}
	}
	return total
}
