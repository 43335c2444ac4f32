package csv

import (
	"context"

	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

// The planner's sample is so many rows, spread through so many units.
const statisticsRows, statisticsUnits = 1024, 4

// Statistics implements storage.Source. A cell that cannot be converted is left to the scan, which may never reach it.
func (d *dataset) Statistics(ctx context.Context, columns []int) (*storage.Statistics, error) {
	stats := &storage.Statistics{Rows: float64(d.rows), Columns: make([]storage.ColumnStatistics, len(columns))}
	if d.rows == 0 || len(columns) == 0 {
		return stats, nil
	}
	sample, err := d.sample(ctx, columns)
	if err != nil {
		return stats, ctx.Err()
	}
	stats.Sample = sample
	for i, v := range sample.Cols {
		c := storage.StatisticsOf(v)
		if int64(sample.Len) < d.rows {
			c = storage.ColumnStatistics{NullFraction: c.NullFraction, Width: c.Width, Distinct: distinct(v, stats.Rows*(1-c.NullFraction))}
		}
		stats.Columns[i] = c
	}
	return stats, nil
}

func (d *dataset) sample(ctx context.Context, columns []int) (*vector.Batch, error) {
	var units []storage.Unit
	for _, p := range d.parts {
		units = append(units, p.units...)
	}
	r := d.NewReader(columns)
	defer r.Close()
	pieces, sample := make([][]*vector.Vector, len(columns)), new(vector.Batch)
	chosen := min(len(units), statisticsUnits)
	for i := range chosen {
		u := units[(2*i+1)*len(units)/(2*chosen)]
		rows := make([]uint32, min(u.Rows(), statisticsRows/chosen))
		for j := range rows {
			rows[j] = uint32(j * u.Rows() / len(rows))
		}
		if err := r.Open(ctx, u); err != nil {
			return nil, err
		}
		for slot := range columns {
			v, err := r.Read(slot, 0, u.Rows(), rows)
			if err != nil {
				return nil, err
			}
			pieces[slot] = append(pieces[slot], v.Clone())
		}
		sample.Len += len(rows)
	}
	for _, column := range pieces {
		v, err := vector.Concat(column[0].Type, column, ctx.Err)
		if err != nil {
			return nil, err
		}
		sample.Cols = append(sample.Cols, v)
	}
	return sample, nil
}

// distinct is the estimator of Haas and Stokes, for a column of so many values.
func distinct(sample *vector.Vector, values float64) float64 {
	frequencies := storage.Frequencies(sample)
	var n, once float64
	for _, times := range frequencies {
		if n += float64(times); times == 1 {
			once++
		}
	}
	if n == 0 {
		return 0
	}
	return n * float64(len(frequencies)) / (n - once + once*n/values)
}
