package segment

import (
	"testing"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/table/chunk"
)

// headerOf returns the header of one column, in a piece for each row.
func headerOf(ids ...int64) []byte {
	zone := filters.Zone{HasMin: true, HasMax: true, Min: types.TextValue("a"), Max: types.TextValue("z")}
	header := appendIDs(nil, ids)
	for _, n := range []int{1, 7, len(ids)} {
		header = chunk.AppendCount(header, n)
	}
	for range ids {
		header = appendZone(chunk.AppendCount(chunk.AppendCount(header, 1), 100), zone)
	}
	return chunk.AppendCount(appendZone(header, zone), 1000)
}

// A header that parses must give row ids, and pieces that cover its rows.
func FuzzHeader(f *testing.F) {
	for _, header := range [][]byte{headerOf(0), headerOf(5, 6, 7), headerOf(1, 10, 1000, 1<<40)} {
		if _, err := Parse(nil, header); err != nil {
			f.Fatal(err)
		}
		f.Add(header)
	}
	f.Fuzz(func(t *testing.T, header []byte) {
		s, err := Parse(nil, header)
		if err != nil {
			return
		}
		var ids vector.Vector
		s.IDs(&ids, 0, s.Rows, nil)
		for position, id := range ids.Words {
			if s.ID(position) != id || s.Search(id) > s.Rows {
				t.Fatalf("position %d has the ids %d and %d", position, id, s.ID(position))
			}
		}
		for i := range s.columns {
			if pages := s.columns[i].Pages(); pages != nil && pages[len(pages)-1].End != s.Rows {
				t.Fatalf("the pieces end at %d of %d rows", pages[len(pages)-1].End, s.Rows)
			}
		}
	})
}
