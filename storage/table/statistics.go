package table

import (
	"context"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/table/chunk"
)

const (
	sampleRows = 1024
	// A large table is sampled in this many windows, so that the sample reads few chunks.
	sampleWindows = 64
	windowRows    = 4096
)

// statisticsCache describes a table until a tenth of it has changed.
type statisticsCache struct {
	mu            sync.Mutex
	live, written int64
	// sample has the ids of the sampled rows, and columns what has been asked for, by column id.
	sample  []int64
	columns map[int64]*columnSummary
}

type columnSummary struct {
	storage.ColumnStatistics
	sample *vector.Vector
}

func distance(a, b int64) int64 { return max(a-b, b-a) }

// Statistics implements storage.Source. The number of rows is exact; the rest may lag a little.
func (v *View) Statistics(ctx context.Context, columns []int) (*storage.Statistics, error) {
	l, err := v.resolve()
	if err != nil {
		return nil, err
	}
	live, written := l.size()
	c := &v.store.statistics
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.columns == nil || distance(live, c.live) > c.live/10 || distance(written, c.written) > c.live/10+256 ||
		slices.ContainsFunc(columns, func(column int) bool { return c.find(v.table, column) == nil }) && !c.sampleExists(l) {
		rows, err := v.rows()
		if err != nil {
			return nil, err
		}
		c.live, c.written, c.sample, c.columns = live, written, sampleOf(rows), make(map[int64]*columnSummary)
	}
	stats := &storage.Statistics{
		Rows: float64(live), Columns: make([]storage.ColumnStatistics, len(columns)),
		Sample: &vector.Batch{Len: len(c.sample), Cols: make([]*vector.Vector, len(columns))},
	}
	for i, column := range columns {
		s := c.find(v.table, column)
		if s == nil {
			if s, err = v.summarize(ctx, column, c.sample); err != nil {
				return nil, blame(v.table, err)
			}
			c.columns[summaryKey(v.table, column)] = s
		}
		stats.Columns[i], stats.Sample.Cols[i] = s.ColumnStatistics, s.sample
	}
	return stats, nil
}

func summaryKey(t *Table, column int) int64 {
	if column == storage.RowID {
		return storage.RowID
	}
	return int64(t.Columns[column].ID)
}

func (c *statisticsCache) find(t *Table, column int) *columnSummary {
	if s := c.columns[summaryKey(t, column)]; s != nil && s.sample.Type == t.typeOf(column) {
		return s
	}
	return nil
}

func (c *statisticsCache) sampleExists(l layers) bool {
	return !slices.ContainsFunc(c.sample, func(id int64) bool { return !l.locate(id).exists() })
}

// samplePositions chooses ascending positions among total: one at random from each of equal strides.
func samplePositions(total int) []int {
	n := min(total, sampleRows)
	positions := make([]int, n)
	for i := range positions {
		start, end := i*total/n, (i+1)*total/n
		if total > sampleWindows*windowRows {
			const each = sampleRows / sampleWindows
			middle := (2*(i/each) + 1) * total / (2 * sampleWindows)
			start = middle - windowRows/2 + i%each*(windowRows/each)
			end = start + windowRows/each
		}
		positions[i] = start + int(vector.Mix(uint64(i))>>33)%(end-start)
	}
	return positions
}

func sampleOf(rows *rowSet) (ids []int64) {
	total := rows.tail.Len()
	for _, r := range rows.runs {
		total += r.Rows
	}
	positions, offset := samplePositions(total), 0
	for _, r := range rows.runs {
		marks := rows.marksOf(r)
		for ; len(positions) > 0 && positions[0] < offset+r.Rows; positions = positions[1:] {
			if position := positions[0] - offset; !marks.Has(int64(position)) {
				ids = append(ids, r.ID(position))
			}
		}
		offset += r.Rows
	}
	tail := rows.tailPlaces()
	for _, position := range positions {
		ids = append(ids, tail[position-offset].id)
	}
	return ids
}

func (v *View) summarize(ctx context.Context, column int, sample []int64) (*columnSummary, error) {
	rows, err := v.rows()
	if err != nil {
		return nil, err
	}
	fetched, err := v.Fetch(sample, []int{column})
	if err != nil {
		return nil, err
	}
	s := &columnSummary{sample: fetched.Cols[0].Clone()}
	s.ColumnStatistics = storage.StatisticsOf(s.sample)
	switch {
	case int64(len(sample)) >= rows.live:
	case column == storage.RowID:
		s.Distinct = float64(rows.live)
	default:
		err = v.summarizeAll(ctx, rows, column, &s.ColumnStatistics)
	}
	// The summary outlives this snapshot.
	s.Zone.Exact = false
	return s, err
}

// summarizeAll replaces what a sample tells badly with what the zones and sketches tell.
func (v *View) summarizeAll(ctx context.Context, rows *rowSet, column int, s *storage.ColumnStatistics) error {
	c, distinct := &v.table.Columns[column], chunk.NewSketch()
	zone, total := filters.Zone{AllNull: true, NullsKnown: true}, 0
	var tail columnReader
	if err := tail.readPlaces(v.db, v.table, column, rows.tailPlaces()); err != nil {
		return err
	}
	if total = tail.out.Len; total > 0 {
		zone = storage.ZoneOf(&tail.out)
		chunk.Sketch(distinct, &tail.out)
	}
	for _, r := range rows.runs {
		if err := ctx.Err(); err != nil {
			return err
		}
		zone, total = storage.Union(c.Type, zone, (&runUnit{table: v.table, run: r}).Zone(column)), total+r.Rows
		if stored := r.Column(c.ID); stored == nil {
			chunk.Sketch(distinct, vector.FromValues(c.Type, c.missing()))
		} else if err := v.db.cache.MergeDistinct(distinct, r.Segment, stored); err != nil {
			return err
		}
	}
	s.Zone, s.NullFraction = zone, float64(zone.Nulls)/float64(total)
	values, estimate := float64(rows.live)*(1-s.NullFraction), float64(distinct.Estimate())
	if estimate > 0.92*values {
		estimate = values // Within the sketch's error, it is a key.
	}
	s.Distinct = max(s.Distinct, estimate)
	return nil
}
