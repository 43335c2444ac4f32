package csv

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/hive"
)

// addPathColumns adds those of folders such as day=2026-01-01 that the files lack, and the file's name if that is wanted.
func (d *dataset) addPathColumns(o *options) error {
	paths, names := make([]string, len(d.parts)), make([]types.Value, len(d.parts))
	for i, p := range d.parts {
		paths[i], names[i] = p.file.path, types.TextValue(p.file.path)
	}
	for _, key := range hive.Keys(paths) {
		if d.has(key.Name) {
			continue
		}
		t, values := key.Infer()
		if o.allText {
			t, values = types.Text, key.Values(types.Text)
		}
		for name, given := range o.types {
			if !strings.EqualFold(name, key.Name) {
				continue
			}
			if t, values = given, key.Values(given); values == nil {
				return pgerror.New(pgerror.InvalidTextRepresentation, "not all the folders of column %q name a value of type %v", key.Name, t)
			}
		}
		d.addConstants(storage.Column{Name: key.Name, Type: t}, values)
	}
	if !o.filename {
		return nil
	}
	if d.has("filename") {
		return pgerror.New(pgerror.DuplicateColumn, `the files already have a column "filename"`)
	}
	d.addConstants(storage.Column{Name: "filename", Type: types.Text, NotNull: true}, names)
	return nil
}

func (d *dataset) has(name string) bool {
	return slices.ContainsFunc(d.columns, func(c storage.Column) bool { return strings.EqualFold(c.Name, name) })
}

// addConstants adds a column with one value for each part.
func (d *dataset) addConstants(c storage.Column, values []types.Value) {
	d.columns = append(d.columns, c)
	for i, p := range d.parts {
		p.constants = append(p.constants, values[i])
	}
}

// isConstant reports whether the file does not store a column.
func (p *part) isConstant(column int) bool {
	return column >= p.dataset.stored || p.readings[column] == nil
}

func (p *part) constant(column int) types.Value {
	if column < p.dataset.stored {
		return types.Null
	}
	return p.constants[column-p.dataset.stored]
}
