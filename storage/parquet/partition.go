package parquet

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/hive"
)

// addPartition makes the key a column. If the files store one of that name too, the paths stand
// in for it, so that it prunes, provided that every path has a value of its type and no footer tells of another.
func (d *dataset) addPartition(key *hive.Key) {
	c := slices.IndexFunc(d.columns[:d.stored], func(c storage.Column) bool { return strings.EqualFold(c.Name, key.Name) })
	if c < 0 {
		typ, values := key.Infer()
		d.columns = append(d.columns, storage.Column{Name: key.Name, Type: typ})
		d.details = append(d.details, columnDetail{partition: values})
		return
	}
	if t := d.columns[c].Type; key.InAllPaths() && d.details[c].err == nil && t.EqualIsSame() {
		values := key.Values(t)
		if values != nil && !slices.ContainsFunc(d.surveyed, func(p *part) bool { return p.contradicts(c, values[p.index]) }) {
			d.details[c].partition = values
		}
	}
}

// contradicts reports whether the file's statistics show that it stores another value in a column,
// as when the folder date=2026-01-01 holds all the times of that day.
func (p *part) contradicts(column int, value types.Value) bool {
	i := slices.Index(p.dataset.positions(p.file), column)
	if i < 0 {
		return false
	}
	field, t := p.file.columns[i], p.dataset.columns[column].Type
	if field.err != nil || field.shape != scalarShape || field.untyped() {
		return false
	}
	return slices.ContainsFunc(p.file.zones(field.leaves[0]), func(z filters.Zone) bool {
		if z = widenZone(z, field.typ, t); !z.HasMin || !z.HasMax {
			return false
		}
		if value.Null {
			return true
		}
		low, high := types.Compare(t, z.Min, value), types.Compare(t, z.Max, value)
		return low > 0 || high < 0 || z.Exact && low != high
	})
}

func (d *dataset) addPaths(name string) error {
	if slices.ContainsFunc(d.columns, func(c storage.Column) bool { return strings.EqualFold(c.Name, name) }) {
		return pgerror.New(pgerror.DuplicateColumn, "the files already have a column %q", name)
	}
	paths := make([]types.Value, len(d.parts))
	for i, p := range d.parts {
		paths[i] = types.TextValue(strings.ToValidUTF8(p.path, "\uFFFD"))
	}
	d.columns = append(d.columns, storage.Column{Name: name, Type: types.Text})
	d.details = append(d.details, columnDetail{partition: paths})
	return nil
}
