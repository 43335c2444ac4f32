package parquet

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

// A sample is blocks of neighbouring rows, which show how values cluster. The blocks lie in
// a few stretches spread over the dataset, which bounds the pages that are decompressed.
// The planner gets one row of each block.
const (
	sampleStretches = 16
	stretchRows     = 16 << 10
	sampleBlocks    = 2048
	blockRows       = 8
	maxSampleBytes  = 4 << 20
	maxSampledBytes = 8 * maxSampleBytes
)

type sampleKey struct {
	fingerprint uint64
	column      int
}

// columnSample is what is kept of a column's sampling.
type columnSample struct {
	statistics storage.ColumnStatistics
	// rows is nil if the column cannot be read, or its values are too large to keep.
	rows *vector.Vector
}

// stretch is some rows of a unit, as offsets from start.
type stretch struct {
	unit  *unit
	start int
	rows  []uint32
}

// sampler samples the surveyed files of a dataset, at the same rows for every column.
type sampler struct {
	*dataset
	units     []*unit
	rows      int
	stretches []stretch
	// follows says of each sampled row whether it is the neighbour of the one before. kept lists those for the planner.
	follows []bool
	kept    []uint32
}

// Statistics reads only columns that it has not sampled before. It leaves a column's faults for a scan to report.
func (d *dataset) Statistics(ctx context.Context, columns []int) (*storage.Statistics, error) {
	s := &sampler{dataset: d}
	for _, p := range d.surveyed {
		for _, u := range p.units {
			s.units, s.rows = append(s.units, u.(*unit)), s.rows+u.Rows()
		}
	}
	stats := &storage.Statistics{Rows: s.totalRows(), Sample: new(vector.Batch)}
	// A few files of many say nothing of how rows are spread over the partitions.
	complete := len(d.surveyed) == len(d.parts) && len(columns) > 0
	for _, c := range columns {
		key := sampleKey{d.fingerprint, c}
		sample, ok := d.store.samples.get(key)
		if !ok {
			var size int64
			if sample, size = s.sample(ctx, c); ctx.Err() != nil {
				return nil, ctx.Err()
			}
			d.store.samples.put(key, sample, size)
		}
		stats.Columns = append(stats.Columns, sample.statistics)
		if complete = complete && sample.rows != nil; complete {
			stats.Sample.Len, stats.Sample.Cols = sample.rows.Len, append(stats.Sample.Cols, sample.rows)
		}
	}
	if !complete {
		stats.Sample = nil
	}
	return stats, nil
}

func (s *sampler) totalRows() float64 {
	return float64(s.rows) * float64(len(s.parts)) / float64(len(s.surveyed))
}

// place chooses the rows: all of a small dataset, and otherwise a block at random in each share of each stretch.
func (s *sampler) place() {
	random := rand.New(rand.NewPCG(1, uint64(s.rows)))
	next, unitStart, previous := 0, 0, -2
	add := func(row int) {
		for row >= unitStart+s.units[next].rows {
			next, unitStart = next+1, unitStart+s.units[next].rows
		}
		last := len(s.stretches) - 1
		if last < 0 || s.stretches[last].unit != s.units[next] || row-unitStart-s.stretches[last].start >= stretchRows {
			last, s.stretches = last+1, append(s.stretches, stretch{unit: s.units[next], start: row - unitStart})
		}
		s.stretches[last].rows = append(s.stretches[last].rows, uint32(row-unitStart-s.stretches[last].start))
		s.follows, previous = append(s.follows, row == previous+1), row
	}
	if s.rows <= sampleBlocks*blockRows {
		for row := range s.rows {
			add(row)
		}
	} else {
		const blocks = sampleBlocks / sampleStretches
		for i := range sampleStretches {
			from, to := s.rows*i/sampleStretches, s.rows*(i+1)/sampleStretches
			length := min(to-from, stretchRows)
			from += random.IntN(to - from - length + 1)
			for b := range blocks {
				lo, hi := from+length*b/blocks, from+length*(b+1)/blocks
				first := lo + random.IntN(hi-lo-blockRows+1)
				for row := range blockRows {
					add(first + row)
				}
			}
		}
	}
	n := len(s.follows)
	s.kept = make([]uint32, min(n, sampleBlocks))
	for i := range s.kept {
		lo, hi := n*i/len(s.kept), n*(i+1)/len(s.kept)
		s.kept[i] = uint32(lo + random.IntN(hi-lo))
	}
}

// sample returns a column's sample and the memory that it takes.
func (s *sampler) sample(ctx context.Context, column int) (*columnSample, int64) {
	if s.kept == nil {
		s.place()
	}
	typ := types.Int8
	if column != storage.RowID {
		typ = s.columns[column].Type
	}
	const overhead = 256
	result := &columnSample{statistics: storage.ColumnStatistics{Width: 8}}
	stats := &result.statistics
	if slices.ContainsFunc(s.parts, (*part).Remote) {
		s.fromFooters(stats, column, typ)
		return result, overhead
	}
	values, dictionarySize := s.read(ctx, column, typ)
	if values != nil && values.Len > 0 {
		stats.NullFraction, stats.Width = nullsAndWidth(values)
		stats.Distinct = estimateDistinct(values, s.follows, s.totalRows())
	}
	s.refine(stats, column, typ, dictionarySize, values != nil && values.Len == s.rows)
	if values == nil || values.Len < len(s.follows) {
		return result, overhead
	}
	rows := vector.New(typ, 0)
	if rows.Append(values, s.kept); rows.Size() > maxSampleBytes {
		return result, overhead
	}
	result.rows = rows
	return result, overhead + rows.Size()
}

// read returns the sampled values, or the first of them if they are large, or nil
// if they cannot be read. It also returns the mean size of the dictionaries that it met.
func (s *sampler) read(ctx context.Context, column int, typ types.Type) (values *vector.Vector, dictionarySize float64) {
	r := s.newReader([]int{column})
	defer r.Close()
	values = vector.New(typ, 0)
	entries := 0
	for i, st := range s.stretches {
		if values.Size() > maxSampledBytes {
			return values, 0
		}
		if (i == 0 || st.unit != r.unit) && r.Open(ctx, st.unit) != nil {
			return nil, 0
		}
		v, err := r.Read(0, st.start, int(st.rows[len(st.rows)-1])+1, st.rows)
		if err != nil {
			return nil, 0
		}
		values.Append(v, nil)
		if s := &r.slots[0]; s.opened && s.flat != nil && s.flat.hasDictionary {
			entries += s.flat.dictionary.Len
		}
	}
	return values, float64(entries) / float64(max(len(s.stretches), 1))
}

// fromFooters describes a column of objects, where a sample would cost more round trips than most queries do.
func (s *sampler) fromFooters(stats *storage.ColumnStatistics, column int, typ types.Type) {
	// Values that their writer did not count are taken to be as many as their range allows.
	s.refine(stats, column, typ, math.Inf(1), false)
	if typ.Layout() != types.LayoutBytes {
		return
	}
	var bytes int64
	for _, u := range s.units {
		if l := u.leaf(column); l != nil {
			bytes += u.chunk(l).Uncompressed
		}
	}
	stats.Width = max(stats.Width, float64(bytes)/float64(max(s.rows, 1)))
}

func nullsAndWidth(v *vector.Vector) (nullFraction, width float64) {
	nulls, bytes := 0, 0
	for i := range v.Len {
		switch {
		case v.IsNull(i):
			nulls++
		case v.Spanned():
			bytes += len(v.Bytes(i))
		default:
			bytes += 8
		}
	}
	return float64(nulls) / float64(v.Len), float64(bytes) / float64(max(v.Len-nulls, 1))
}

// refine corrects a sample's estimates with what the paths and footers say.
func (s *sampler) refine(stats *storage.ColumnStatistics, column int, typ types.Type, dictionarySize float64, sawAll bool) {
	if column != storage.RowID && s.details[column].partition != nil {
		all := storage.StatisticsOf(vector.FromValues(typ, s.details[column].partition...))
		stats.Zone, stats.Distinct = all.Zone, all.Distinct
		if stats.Zone.NullsKnown = all.Zone.Nulls == 0; len(s.surveyed) < len(s.parts) {
			stats.NullFraction = all.NullFraction
		}
		return
	}
	if len(s.surveyed) < len(s.parts) || len(s.units) == 0 {
		return
	}
	zones, counts := make([]filters.Zone, len(s.units)), make([]float64, len(s.units))
	stats.Zone = s.units[0].Zone(column)
	for i, u := range s.units {
		if zones[i] = u.Zone(column); i > 0 {
			stats.Zone = storage.Union(typ, stats.Zone, zones[i])
		}
		if l := u.leaf(column); l != nil && !zones[i].AllNull {
			if counts[i] = float64(u.chunk(l).Statistics.Distinct); counts[i] <= 0 {
				counts[i] = dictionarySize
			}
			counts[i] = min(counts[i], float64(u.rows), valuesBetween(typ, zones[i]))
		}
	}
	if stats.Zone.NullsKnown {
		stats.NullFraction = float64(stats.Zone.Nulls) / float64(s.rows)
	}
	if !sawAll {
		stats.Distinct = max(stats.Distinct, distinctFromUnits(typ, zones, counts))
		stats.Distinct = min(stats.Distinct, valuesBetween(typ, stats.Zone), float64(s.rows)*(1-stats.NullFraction))
	}
}
