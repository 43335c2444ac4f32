package csv

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
)

// dataset is the storage.Source of some files.
type dataset struct {
	columns []storage.Column
	// codes tells the text columns in which NA is a code like the others, such as a country's.
	codes []bool
	// stored is the number of columns that come from the files' contents, not from their paths.
	stored int
	parts  []*part
	rows   int64
}

// part is one file of a dataset.
type part struct {
	dataset *dataset
	file    *file
	// readings holds how it has each of the dataset's columns. It is nil for those that it lacks.
	readings []*reading
	// constants holds the values that its path gives to the columns after those.
	constants []types.Value
	units     []storage.Unit
}

type unit struct {
	part *part
	extent
	firstRow int64
}

func newDataset(ctx context.Context, surveyed []*file, o *options) (storage.Source, error) {
	d := new(dataset)
	positions := map[string]int{}
	for _, f := range surveyed {
		if err := d.add(f, o, positions); err != nil {
			return nil, f.locate(ctx, err)
		}
	}
	if len(d.columns) == 0 {
		return nil, surveyed[0].locate(ctx, pgerror.New(pgerror.BadCopyFileFormat, "it is empty"))
	}
	for _, p := range d.parts {
		p.readings = append(p.readings, make([]*reading, len(d.columns)-len(p.readings))...)
	}
	d.stored = len(d.columns)
	if err := d.addPathColumns(o); err != nil {
		return nil, err
	}
	if err := d.setTypes(ctx, o); err != nil {
		return nil, err
	}
	return d, nil
}

// add matches a file's columns by name, in whatever case, to those at the known positions.
func (d *dataset) add(f *file, o *options, positions map[string]int) error {
	names, err := f.columnNames(o.names)
	if err != nil {
		return err
	}
	p, e := &part{dataset: d, file: f, readings: make([]*reading, len(d.columns))}, f.evidence()
	known, shared := len(d.columns), false
	for column, name := range names {
		at, ok := positions[strings.ToLower(name)]
		if !ok || p.readings[at] != nil {
			if at = slices.IndexFunc(d.columns[:known], func(c storage.Column) bool { return c.Name == name }); at < 0 || p.readings[at] != nil {
				at, d.columns, p.readings = len(d.columns), append(d.columns, storage.Column{Name: name}), append(p.readings, nil)
			}
		}
		if !ok {
			positions[strings.ToLower(name)] = at
		}
		r := f.read(column, e, o)
		p.readings[at], shared = &r, shared || at < known
	}
	if known > 0 && len(names) > 0 && !shared {
		return pgerror.New(pgerror.DatatypeMismatch, "it has no column in common with %q", d.parts[0].file.path).
			WithHint("Columns are matched by name. Give names to match them by position.")
	}
	for _, extent := range f.units {
		if extent.rows > 0 {
			p.units = append(p.units, &unit{p, extent, d.rows})
			d.rows += int64(extent.rows)
		}
	}
	if len(names) > 0 {
		d.parts = append(d.parts, p)
	}
	return nil
}

// columnNames returns distinct names for the file's columns, but for those at the end that a last separator has made.
func (f *file) columnNames(given []string) ([]string, error) {
	names := make([]string, f.width)
	copy(names, f.names)
	for n := len(names); n > max(len(given), 1) && names[n-1] == "" && f.profiles[n-1].kinds&^kindRespelled == 0; n-- {
		names = names[:n-1]
	}
	if given != nil && f.width > 0 {
		if len(given) != len(names) {
			return nil, invalidOption("it has %d columns, and option names has %d", len(names), len(given))
		}
		copy(names, given)
	}
	used := map[string]bool{}
	for i, name := range names {
		if name == "" {
			name = fmt.Sprintf("column%d", i+1)
		}
		names[i] = types.ClipName(name)
		for n := 2; used[names[i]]; n++ {
			suffix := fmt.Sprintf("_%d", n)
			names[i] = types.ClipName(suffix + name)[len(suffix):] + suffix
		}
		used[names[i]] = true
	}
	return names, nil
}

func (d *dataset) setTypes(ctx context.Context, o *options) error {
	for _, name := range slices.Sorted(maps.Keys(o.types)) {
		at := slices.IndexFunc(d.columns, func(c storage.Column) bool { return c.Name == name })
		if at < 0 {
			at = slices.IndexFunc(d.columns, func(c storage.Column) bool { return strings.EqualFold(c.Name, name) })
		}
		if at < 0 {
			return pgerror.New(pgerror.UndefinedColumn, "column %q of option types does not exist", name)
		}
		if at < d.stored {
			d.columns[at].Type = o.types[name]
		}
	}
	d.codes = make([]bool, len(d.columns))
	for i := range d.stored {
		c := &d.columns[i]
		var readings []*reading
		for _, p := range d.parts {
			if r := p.readings[i]; r != nil {
				readings, d.codes[i] = append(readings, r), d.codes[i] || r.profile.kinds&kindCode != 0
			}
		}
		if c.Type.OID == 0 {
			if c.Type = types.Text; !o.allText {
				c.Type = commonType(readings)
			}
		}
		for _, p := range d.parts {
			if r := p.readings[i]; r != nil {
				if err := r.check(c.Name, c.Type); err != nil {
					return p.file.locate(ctx, err)
				}
			}
		}
	}
	return nil
}

func (d *dataset) Columns() []storage.Column { return d.columns }

func (d *dataset) Parts(context.Context) ([]storage.Part, error) {
	parts := make([]storage.Part, len(d.parts))
	for i, p := range d.parts {
		parts[i] = p
	}
	return parts, nil
}

func (p *part) Units(context.Context) ([]storage.Unit, error) { return p.units, nil }

func (p *part) Zone(column int) filters.Zone {
	if column == storage.RowID || !p.isConstant(column) {
		return filters.Zone{}
	}
	v := p.constant(column)
	if v.Null {
		return filters.Zone{AllNull: true}
	}
	return filters.Zone{Min: v, Max: v, HasMin: true, HasMax: true, Exact: len(p.units) > 0, NullsKnown: true}
}

func (u *unit) Rows() int { return u.rows }

func (u *unit) Zone(column int) filters.Zone {
	if column == storage.RowID {
		return storage.RowIDZone(u.firstRow, u.rows)
	}
	return u.part.Zone(column)
}
