package executor

import (
	"bytes"
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/storage"
	store "github.com/winnowdb/winnow/storage/table"
)

// sourceOf returns the rows that a scan is to look at: those that its index finds, or else all.
func (r *run) sourceOf(n *plan.Scan) storage.Source {
	if n.Index == nil {
		return n.Table.Source
	}
	find := r.keyRanges
	if n.Index.Joined != nil {
		find = r.joinedRanges
	}
	ranges, ok := find(n)
	if !ok {
		return n.Table.Source
	}
	slices.SortFunc(ranges, func(a, b store.KeyRange) int { return bytes.Compare(a.Low, b.Low) })
	ranges = slices.CompactFunc(ranges, func(a, b store.KeyRange) bool { return bytes.Equal(a.Low, b.Low) })
	return n.Table.View().Lookup(n.Index.Position, ranges)
}

// keyRanges gives up if a value fails, which the filter reports only if a row reaches it.
func (r *run) keyRanges(n *plan.Scan) (ranges []store.KeyRange, ok bool) {
	ok = true
	// extend returns nil for NULL, which no row equals.
	extend := func(prefix []byte, e *expr.Expr) []byte {
		value, err := r.scalar(e)
		if ok = ok && err == nil; !ok || value.Null {
			return nil
		}
		return store.AppendKeyPart(slices.Clip(prefix), e.Type, value)
	}
	prefixes := [][]byte{nil}
	for _, values := range n.Index.Equal {
		var longer [][]byte
		for _, e := range values {
			for _, prefix := range prefixes {
				if key := extend(prefix, e); key != nil {
					longer = append(longer, key)
				}
			}
		}
		prefixes = longer
	}
	low, high := n.Index.Low, n.Index.High
	for _, prefix := range prefixes {
		keys := store.KeyRange{Low: prefix, High: prefix, ExcludeLow: low.Exclusive, ExcludeHigh: high.Exclusive}
		if low.Value != nil {
			keys.Low, keys.High = extend(prefix, low.Value), append(slices.Clip(prefix), store.ValuePart)
		}
		if high.Value != nil {
			keys.High = extend(prefix, high.Value)
		}
		if keys.High != nil && (keys.Low != nil || low.Value == nil) {
			ranges = append(ranges, keys)
		}
	}
	return ranges, ok
}
