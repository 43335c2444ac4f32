package executor

import (
	"slices"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
)

// newPace returns a cursor's pace, which starts slowly only if the scan decodes strings.
func (s *scan) newPace() pace {
	if slices.ContainsFunc(s.cols, func(id expr.ColID) bool { return s.r.meta.Column(id).Type.Layout() == types.LayoutBytes }) {
		return pace{}
	}
	return pace{limit: mostPacedRows}
}

// rangeRows returns the most rows to read from start. Once the pace is up, ranges lie as if it had always been.
func (c *scanCursor) rangeRows(start int) int {
	rows := min(c.pace.rows(), c.r.BatchRows)
	return rows - start%rows
}

// noteWidth tells the pace what the strings that were decoded would take if all the range's rows were.
func (c *scanCursor) noteWidth() {
	size := 0
	for i := range c.slots {
		if v := c.slots[i].values; v != nil && v.Dict == nil && v.Len > 0 {
			size += columnBytes(v) * c.n / v.Len
		}
	}
	c.pace.note(c.n, size)
}
