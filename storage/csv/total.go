package csv

import (
	"bytes"
	"context"
	"regexp"

	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/files"
)

var totalLabel = regexp.MustCompile(`(?i)^\s*((grand )?totals?( g[eé]n[eé]ral| geral)?|sum|summe|gesamt(summe|ergebnis)?|totale|(eind)?totaal)\s*(\(\d.*\))?:?\s*$`)

// mostNotes is how many rows of one cell, such as a source, may follow a total.
const mostNotes = 4

// checkTotal refuses a last row that seems to add up the others, since as data it would double every sum.
func (f *file) checkTotal(ctx context.Context, text files.File) error {
	units := f.units
	for len(units) > 0 && units[len(units)-1].rows == 0 {
		units = units[:len(units)-1]
	}
	if f.format.skipLast >= 0 || len(units) == 0 || f.width == 1 {
		return nil
	}
	var b block
	if err := b.read(ctx, f, text, units[len(units)-1]); err != nil {
		return err
	}
	// These are counted from the last row.
	var filled [mostNotes + 1]int
	var totals [mostNotes + 1]*fault
	var cells vector.Vector
	for column := range f.width {
		if fault := b.cells(&cells, b.firsts, column); fault != nil {
			return fault
		}
		for n := range min(len(filled), cells.Len) {
			row := cells.Len - 1 - n
			label := cells.Bytes(row)
			if len(trim(label)) == 0 {
				continue
			}
			if filled[n]++; filled[n] == 1 && totalLabel.Match(label) && (row > 0 || len(units) > 1) && !occursAbove(&cells, row) {
				totals[n] = malformed(b.offsetOf(&cells, row), "",
					"the last row is ambiguous: it is labelled %s, so it may be a total of the rows above; "+
						"give read_csv the option skip_last => %d to leave it out, or skip_last => 0 to keep it", excerpt(label), n+1)
			}
		}
	}
	for n, total := range totals {
		if total != nil {
			return total
		}
		if filled[n] > 1 {
			break
		}
	}
	return nil
}

func occursAbove(cells *vector.Vector, row int) bool {
	for i := range row {
		if bytes.Equal(cells.Bytes(i), cells.Bytes(row)) {
			return true
		}
	}
	return false
}
