package parquet

import (
	"cmp"
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/hive"
	"github.com/winnowdb/winnow/storage/parquet/metadata"
)

const (
	// maxSurveyed is the most files of a partitioned dataset whose footers are all read before any can be skipped.
	maxSurveyed = 128
	// maxFiles leaves room in a row's identifier for its position in the file.
	maxFiles = 1 << 63 / metadata.MaxRows
	// footerReaders is how many footers are read at once.
	footerReaders       = 8
	remoteFooterReaders = 64
)

// dataset implements storage.Source for the files that some patterns matched at one time.
//
// Its columns are the union, by name, of those of the surveyed files. These are all its files, except in
// a large partitioned dataset, where most are never opened: there they are the first, the last, and any that
// an earlier scan found not to fit. Such a scan asks for a new plan rather than lose anything.
type dataset struct {
	store    *Store
	key      string
	columns  []storage.Column
	details  []columnDetail
	parts    []*part
	surveyed []*part
	// misfits is guarded by the store's misfitsMu.
	misfits []*part
	// stored is the number of columns that come from the files' contents, not from their paths.
	stored int
	// fingerprint changes if a file is added, removed or, if surveyed, replaced.
	fingerprint uint64
}

type columnDetail struct {
	// origin is the file that gave the column its type, and field its field there.
	origin *file
	field  *node
	// partition has the value for each part, if the paths give them.
	partition []types.Value
	// err says why the column cannot be read.
	err error
}

// Open returns the files, folders and globs in patterns as one table.
func (s *Store) Open(ctx context.Context, patterns []string) (storage.Source, error) {
	return s.OpenWithPaths(ctx, patterns, "")
}

// OpenWithPaths is Open with a last column, unless its name is empty, that holds the path of each row's file.
func (s *Store) OpenWithPaths(ctx context.Context, patterns []string, pathColumn string) (storage.Source, error) {
	ctx = files.Remembering(ctx)
	paths, err := s.expand(ctx, patterns)
	if err != nil {
		return nil, err
	}
	if len(paths) > maxFiles {
		return nil, pgerror.New(pgerror.ProgramLimitExceeded, "a dataset has more than %d files", maxFiles)
	}
	d := &dataset{store: s, key: strings.Join(patterns, "\x00"), parts: make([]*part, len(paths))}
	for i, path := range paths {
		d.parts[i] = &part{dataset: d, index: i, path: path, listed: files.Listed(ctx, path)}
	}
	keys := hive.Keys(paths)
	if err := d.survey(ctx, len(keys) > 0); err != nil {
		return nil, err
	}
	for _, p := range d.surveyed {
		d.merge(p.file)
	}
	d.stored = len(d.columns)
	for _, key := range keys {
		d.addPartition(key)
	}
	if pathColumn != "" {
		if err := d.addPaths(pathColumn); err != nil {
			return nil, err
		}
	}
	d.finish()
	return d, nil
}

// survey reads the footers that decide the columns. In a partitioned dataset, a file that cannot
// be read fails only the scans that do not skip it.
func (d *dataset) survey(ctx context.Context, partitioned bool) error {
	candidates := d.parts
	if partitioned && len(d.parts) > maxSurveyed {
		known, _ := d.store.misfits.get(d.key)
		misfits := slices.Collect(maps.Values(known))
		candidates = slices.DeleteFunc(slices.Clone(d.parts), func(p *part) bool {
			return p.index > 0 && p.index < len(d.parts)-1 && !slices.Contains(misfits, p.path)
		})
	}
	errs := d.loadAll(ctx, candidates)
	if !slices.Contains(errs, nil) && len(candidates) < len(d.parts) {
		candidates = d.parts
		errs = d.loadAll(ctx, candidates)
	}
	if err := cmp.Or(errs...); err != nil && (!partitioned || !slices.Contains(errs, nil)) {
		return err
	}
	for i, p := range candidates {
		// An object that could not be fetched may be sound, and may have columns that the others lack.
		if errs[i] != nil && p.Remote() && pgerror.From(errs[i]).Code != pgerror.DataCorrupted {
			return errs[i]
		}
		if p.file != nil {
			d.surveyed = append(d.surveyed, p)
		}
	}
	return ctx.Err()
}

func (d *dataset) loadAll(ctx context.Context, parts []*part) []error {
	return forEachPart(parts, func(p *part) (err error) {
		p.file, err = d.store.load(ctx, p.path, p.listed)
		return err
	})
}

// forEachPart does work that reads footers, on several parts at once, and returns the error of each.
func forEachPart(parts []*part, work func(*part) error) []error {
	errs := make([]error, len(parts))
	workers := min(footerReaders, (len(parts)+15)/16)
	if slices.ContainsFunc(parts, (*part).Remote) {
		workers = min(remoteFooterReaders, len(parts))
	}
	load := func(i int) {
		defer pgerror.Recover(&errs[i])
		errs[i] = work(parts[i])
	}
	share := func(first int) {
		for i := first; i < len(parts); i += workers {
			load(i)
		}
	}
	var group sync.WaitGroup
	for w := 1; w < workers; w++ {
		group.Go(func() { share(w) })
	}
	share(0)
	group.Wait()
	return errs
}

// positions returns, for each of f's fields, the dataset's column of that name or -1. Names that
// differ only in case match where nothing matches exactly.
func (d *dataset) positions(f *file) []int {
	positions, taken := make([]int, len(f.columns)), make([]bool, len(d.columns))
	for i, field := range f.columns {
		if positions[i] = i; i >= len(d.columns) || d.columns[i].Name != field.name {
			positions[i] = slices.IndexFunc(d.columns, func(c storage.Column) bool { return c.Name == field.name })
		}
		if positions[i] >= 0 {
			taken[positions[i]] = true
		}
	}
	for i, field := range f.columns {
		for c := 0; c < len(d.columns) && positions[i] < 0; c++ {
			if !taken[c] && strings.EqualFold(d.columns[c].Name, field.name) {
				positions[i], taken[c] = c, true
			}
		}
	}
	return positions
}

// merge adds f's fields to the columns, or widens those.
func (d *dataset) merge(f *file) {
	for i, c := range d.positions(f) {
		field := f.columns[i]
		if c < 0 {
			d.columns = append(d.columns, storage.Column{Name: field.name, Type: field.typ})
			d.details = append(d.details, columnDetail{origin: f, field: field})
			continue
		}
		column, detail := &d.columns[c], &d.details[c]
		common, ok := commonType(column.Type, field.typ)
		switch {
		case field.err != nil || fitsAsNulls(field, column.Type):
		case detail.field.err != nil || fitsAsNulls(detail.field, field.typ):
			column.Type, detail.origin, detail.field = field.typ, f, field
		case ok:
			column.Type = common
		case detail.err == nil:
			detail.err = pgerror.New(pgerror.DatatypeMismatch, "column %q has type %v in %q but type %v in %q",
				column.Name, detail.field.typ, detail.origin.path, field.typ, f.path)
		}
	}
}

// fitsAsNulls reports whether field holds only NULLs, or only lists of them where t is an array.
func fitsAsNulls(field *node, t types.Type) bool {
	if !field.untyped() {
		return false
	}
	_, isArray := t.Elem()
	return field.shape == scalarShape || isArray
}

var fingerprintSeed = maphash.MakeSeed()

// finish binds the surveyed files to the columns, which are now settled.
func (d *dataset) finish() {
	for _, p := range d.surveyed {
		p.bind()
	}
	for c := range d.columns {
		nullable := func(p *part) bool {
			if field := p.fields[c]; field != nil {
				return field.def > 0
			}
			return p.constant(c).Null
		}
		d.columns[c].NotNull = len(d.surveyed) == len(d.parts) && !slices.ContainsFunc(d.parts, nullable)
	}
	var h maphash.Hash
	h.SetSeed(fingerprintSeed)
	for _, p := range d.parts {
		if maphash.WriteComparable(&h, p.path); p.file != nil {
			maphash.WriteComparable(&h, p.file.serial)
		}
	}
	d.fingerprint = h.Sum64()
}

func (d *dataset) Columns() []storage.Column { return d.columns }

func (d *dataset) Parts(context.Context) ([]storage.Part, error) {
	parts := make([]storage.Part, len(d.parts))
	for i, p := range d.parts {
		parts[i] = p
	}
	return parts, nil
}
