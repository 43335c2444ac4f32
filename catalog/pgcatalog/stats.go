package pgcatalog

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
)

// columnStats is a row of pg_stats. Its figures may take a sample of the table, so they wait until they are read.
type columnStats struct {
	attribute
	figures memo[*storage.Statistics]
}

// statisticsOf returns what the planner would be told of a column, or nil if that cannot be known.
func (x *Inspector) statisticsOf(a attribute) (stats *storage.Statistics) {
	ctx, r := x.host.Context(), a.of.table
	ask := func(source storage.Source, name string) {
		if i := slices.IndexFunc(source.Columns(), func(c storage.Column) bool { return c.Name == name }); i >= 0 {
			stats, _ = source.Statistics(ctx, []int{i}) // One damaged table must not hide the others.
		}
	}
	switch {
	case r.Storage != 0:
		x.committed(r.OID, func(t *catalog.Table) int64 {
			if column := t.Relation.Column(a.ID); column != nil {
				ask(t.View(), column.Name)
			}
			return 0
		})
	case r.Path != "":
		if source := x.sourceOf(r); source != nil {
			ask(source, a.Name)
		}
	}
	return must(stats, ctx.Err())
}

func statsRows(x *Inspector) rows {
	rights := x.statement().Rights()
	readable := filtered(x.classes("rm"), func(c *class) bool {
		return (c.table.Storage != 0 || c.table.Path != "") && rights.Has(c.table, catalog.Select)
	})
	figure := func(f func(c storage.ColumnStatistics, rows float64) value) func(*columnStats) value {
		return func(s *columnStats) value {
			stats := s.figures.get(func() *storage.Statistics { return x.statisticsOf(s.attribute) })
			if stats == nil || stats.Rows == 0 {
				return null
			}
			return f(stats.Columns[0], stats.Rows)
		}
	}
	float4 := func(f float64) value { return types.FloatValue(float64(float32(f))) }
	return listing(mapped(x.attributes(readable, false), func(a attribute) *columnStats { return &columnStats{attribute: a} }), cells[*columnStats]{
		"schemaname": func(s *columnStats) value { return text(s.of.schema.Name) },
		"tablename":  func(s *columnStats) value { return text(s.of.Name) },
		"attname":    func(s *columnStats) value { return text(s.Name) },
		"null_frac":  figure(func(c storage.ColumnStatistics, _ float64) value { return float4(c.NullFraction) }),
		"avg_width":  figure(func(c storage.ColumnStatistics, _ float64) value { return number(int64(math.Round(c.Width))) }),
		"n_distinct": figure(func(c storage.ColumnStatistics, rows float64) value {
			// As in PostgreSQL, a number that is likely to grow with the table is a negative share of the rows.
			return float4(pick(c.Distinct > rows/10, -min(c.Distinct/rows, 1), math.Round(c.Distinct)))
		}),
	}).with("inherited=f")
}
