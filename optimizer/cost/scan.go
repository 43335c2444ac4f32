package cost

import (
	"math"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
)

// unknownRows stands for the size of what gives no statistics.
const unknownRows = 1000

// skippedShare is the part of a column's decoding that is paid even for rows that a filter has removed.
const skippedShare = 0.3

func (e *Estimator) scan(n *plan.Scan) *Relation {
	stats, err := n.Table.Source.Statistics(e.ctx, n.Positions)
	if err != nil || stats == nil {
		// A damaged file is the scan's to report, if it comes to read it.
		stats = &storage.Statistics{Rows: unknownRows}
	}
	rows := max(stats.Rows, 1)
	table := &Relation{Rows: rows, own: make(map[expr.ColID]Column, len(n.Cols))}
	source := &origin{rows: rows, kept: rows}
	for i, id := range n.Cols {
		t := e.meta.Column(id).Type
		c := opaque(t, rows)
		if i < len(stats.Columns) {
			c = describe(t, stats.Columns[i], rows)
		}
		if e.useSamples && stats.Sample != nil && stats.Sample.Len > 0 {
			c.sample = stats.Sample.Cols[i]
		}
		c.origin, c.Reachable = source, true
		table.own[id] = c
	}
	conds := e.regarded(n.Filters)
	r := e.filtered(table, conds, source)

	var tested expr.ColSet
	for _, cond := range conds {
		cond.AddColumns(&tested)
	}
	perRow := float64(expressionCost * len(conds))
	for id, c := range table.own {
		if tested.Has(id) {
			perRow += math.Round(scanColumnCost * c.Weight())
		}
	}
	for _, id := range n.Cols {
		if !tested.Has(id) {
			perRow += scanColumnCost * table.own[id].Weight() * (skippedShare + (1-skippedShare)*r.Rows/rows)
		}
	}
	r.Cost = rows * perRow
	r.Floor = min(r.Cost, skippedShare*r.Cost+rows*(liveFilterCost+(1-skippedShare)*scanColumnCost))
	return r
}

func describe(t types.Type, stats storage.ColumnStatistics, rows float64) Column {
	c := opaque(t, rows)
	c.Nulls = stats.NullFraction
	if stats.Width > 0 && t.Layout() == types.LayoutBytes {
		c.Width = stats.Width
	}
	if stats.Distinct > 0 {
		c.Domain = min(stats.Distinct, rows)
	}
	if zone := stats.Zone; zone.HasMin && zone.HasMax {
		lo, hasLo := position(t, zone.Min)
		hi, hasHi := position(t, zone.Max)
		c.span = span{lo: lo, hi: hi, known: hasLo && hasHi}
		if t.Layout() == types.LayoutInt {
			c.span.step = 1
			c.Domain = min(c.Domain, c.span.length())
		}
	}
	c.Domain = max(c.Domain, 1)
	c.Distinct = c.Domain
	return c
}
