package parquet

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/winnowdb/winnow/storage"
)

// A misfit is a file that was not surveyed, and has a column or a type that its dataset lacks.
// misfitPaths holds the path of one for each schema, by the hash of that schema.
type misfitPaths map[uint64]string

// noteMisfit has a file of p's schema surveyed whenever the dataset is opened again.
func (d *dataset) noteMisfit(p *part) {
	s, schema := d.store, p.file.schemaHash()
	s.misfitsMu.Lock()
	defer s.misfitsMu.Unlock()
	if slices.ContainsFunc(d.misfits, func(other *part) bool { return other.file.schemaHash() == schema }) {
		return
	}
	d.misfits = append(d.misfits, p)
	paths := misfitPaths{}
	known, _ := s.misfits.get(d.key)
	maps.Copy(paths, known)
	paths[schema] = p.path
	s.misfits.put(d.key, paths, int64(len(d.key)+len(paths)*(len(p.path)+32)))
}

func (d *dataset) knownMisfits() []*part {
	d.store.misfitsMu.Lock()
	defer d.store.misfitsMu.Unlock()
	return d.misfits
}

func (f *file) schemaHash() uint64 {
	var h maphash.Hash
	h.SetSeed(fingerprintSeed)
	for _, field := range f.columns {
		maphash.WriteComparable(&h, field.name)
		maphash.WriteComparable(&h, field.typ)
		maphash.WriteComparable(&h, field.err == nil && field.untyped())
	}
	return h.Sum64()
}

// FindColumns looks into the files that gave source none of its columns, and reports whether
// opening it again will give more. It leaves the faults of files for a scan to report.
func FindColumns(ctx context.Context, source storage.Source) bool {
	d, ok := source.(*dataset)
	if !ok || len(d.surveyed) == len(d.parts) {
		return false
	}
	forEachPart(d.parts, func(p *part) error {
		_, err := p.Units(ctx)
		return err
	})
	return slices.ContainsFunc(d.knownMisfits(), func(p *part) bool { return p.extra != nil })
}
