package logictest

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/types"
)

// Fixture is a table that scripts can read. It is a CSV file whose header has a name and a type for each column.
type Fixture struct {
	name    string
	csv     []byte
	columns []fixtureColumn
	rows    [][]string
}

type fixtureColumn struct {
	name string
	kind types.Type
}

// fixtureNull is how a fixture writes NULL.
const fixtureNull = "NULL"

// LoadFixtures reads the files in the folder "fixtures" of dir, if there is one.
func LoadFixtures(dir string) ([]Fixture, error) {
	folder := filepath.Join(dir, "fixtures")
	entries, err := os.ReadDir(folder)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	fixtures := make([]Fixture, len(entries))
	for i, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if err := fixtures[i].load(path); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return fixtures, err
}

func (f *Fixture) load(path string) (err error) {
	f.name = strings.TrimSuffix(filepath.Base(path), ".csv")
	if f.csv, err = os.ReadFile(path); err != nil {
		return err
	}
	lines, err := csv.NewReader(bytes.NewReader(f.csv)).ReadAll()
	if err != nil || len(lines) == 0 {
		return errors.Join(errors.New("not CSV with a header"), err)
	}
	for _, heading := range lines[0] {
		name, typeName, _ := strings.Cut(heading, " ")
		var precision, scale int
		column := fixtureColumn{name: name}
		if _, err := fmt.Sscanf(typeName, "numeric(%d,%d)", &precision, &scale); err == nil {
			column.kind = types.NumericOf(precision, scale)
		} else if column.kind, err = types.Lookup(typeName, nil); err != nil {
			return err
		}
		f.columns = append(f.columns, column)
	}
	f.rows = lines[1:]
	return nil
}

// Create makes a stored table of a fixture.
func (c *Client) Create(ctx context.Context, f Fixture) error {
	var columns []string
	for _, column := range f.columns {
		columns = append(columns, lexical.QuoteIdent(column.name)+" "+column.kind.String())
	}
	name := lexical.QuoteIdent(f.name)
	if err := c.Exec(ctx, "CREATE TABLE "+name+" ("+strings.Join(columns, ", ")+")"); err != nil {
		return err
	}
	_, err := c.conn.CopyFrom(ctx, bytes.NewReader(f.csv), "COPY "+name+" FROM STDIN (FORMAT csv, HEADER, NULL '"+fixtureNull+"')")
	return err
}

// WriteParquet writes each fixture as a file in dir, in a few row groups so that scans have some to skip.
func WriteParquet(dir string, fixtures []Fixture) error {
	for _, f := range fixtures {
		file, err := f.parquet()
		if err != nil {
			return fmt.Errorf("fixture %s: %w", f.name, err)
		}
		if err := os.WriteFile(filepath.Join(dir, f.name+".parquet"), file, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fixture) parquet() ([]byte, error) {
	root := orderedGroup{Group: parquet.Group{}}
	for _, column := range f.columns {
		node, err := parquetNode(column.kind)
		if err != nil {
			return nil, err
		}
		root.Group[column.name] = parquet.Optional(node)
		root.order = append(root.order, column.name)
	}
	var file bytes.Buffer
	w := parquet.NewWriter(&file, parquet.NewSchema(f.name, root), parquet.MaxRowsPerRowGroup(int64(max(len(f.rows)/5, 3))))
	for _, texts := range f.rows {
		row := make(parquet.Row, len(texts))
		for i, text := range texts {
			if row[i] = parquet.NullValue().Level(0, 0, i); text == fixtureNull {
				continue
			}
			value, err := types.Parse(f.columns[i].kind, text, nil)
			if err != nil {
				return nil, err
			}
			row[i] = parquetValue(f.columns[i].kind, value).Level(0, 1, i)
		}
		if _, err := w.WriteRows([]parquet.Row{row}); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return file.Bytes(), err
}

// orderedGroup keeps its fields in a given order, where parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	order []string
}

func (g orderedGroup) Fields() []parquet.Field {
	return slices.SortedFunc(slices.Values(g.Group.Fields()), func(a, b parquet.Field) int {
		return slices.Index(g.order, a.Name()) - slices.Index(g.order, b.Name())
	})
}

func parquetNode(t types.Type) (parquet.Node, error) {
	switch t.OID {
	case types.OIDBool:
		return parquet.Leaf(parquet.BooleanType), nil
	case types.OIDInt2, types.OIDInt4, types.OIDInt8:
		return parquet.Int(8 * int(t.Size())), nil
	case types.OIDFloat4:
		return parquet.Leaf(parquet.FloatType), nil
	case types.OIDFloat8:
		return parquet.Leaf(parquet.DoubleType), nil
	case types.OIDText:
		return parquet.Encoded(parquet.String(), &parquet.RLEDictionary), nil
	case types.OIDDate:
		return parquet.Encoded(parquet.Date(), &parquet.RLEDictionary), nil
	case types.OIDTimestamp:
		return parquet.TimestampAdjusted(parquet.Microsecond, false), nil
	case types.OIDNumeric:
		if precision, scale := int(t.Mod-4)>>16, int(t.Mod-4)&0x7ff; t.Mod >= 0 && precision <= 18 {
			return parquet.Decimal(scale, precision, parquet.Int64Type), nil
		}
	}
	return nil, fmt.Errorf("a fixture cannot have type %s", t)
}

// epochDays is from Parquet's first day, 1970-01-01, to PostgreSQL's, 2000-01-01.
const epochDays = 10957

func parquetValue(t types.Type, v types.Value) parquet.Value {
	switch t.OID {
	case types.OIDBool:
		return parquet.BooleanValue(v.Word != 0)
	case types.OIDInt2, types.OIDInt4:
		return parquet.Int32Value(int32(v.Word))
	case types.OIDFloat4:
		return parquet.FloatValue(float32(v.Float()))
	case types.OIDFloat8:
		return parquet.DoubleValue(v.Float())
	case types.OIDText:
		return parquet.ByteArrayValue([]byte(v.Bytes))
	case types.OIDDate:
		return parquet.Int32Value(int32(v.Word + epochDays))
	case types.OIDTimestamp:
		return parquet.Int64Value(v.Word + epochDays*86400e6)
	case types.OIDNumeric:
		unscaled, _, _ := v.Decimal().Narrow()
		return parquet.Int64Value(unscaled)
	}
	return parquet.Int64Value(v.Word)
}
