package table

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/winnowdb/winnow/storage/table/segment"
	"github.com/winnowdb/winnow/storage/table/trie"
)

// run is a segment of a table.
type run struct {
	*segment.Segment
	number uint64
	// header is kept until a commit stores it.
	header []byte
	// version is the commit that wrote the rows. A segment made of older rows has
	// versions for each instead, for as long as some snapshot can tell them from 0.
	version  uint64
	versions atomic.Pointer[[]uint64]
}

// place is where a version of a row lies: in a tail, in a segment, or if neither is set nowhere.
type place struct {
	id       int64
	row      *row
	run      *run
	position int
}

func (p place) exists() bool { return p.row != nil || p.run != nil }

// version returns the commit that wrote a committed row.
func (p place) version() uint64 {
	if p.row != nil {
		return p.row.version
	}
	if versions := p.run.versions.Load(); versions != nil {
		return (*versions)[p.position]
	}
	return p.run.version
}

// rowSet is rows with distinct ids: segments less their deleted positions, and a tail.
// A copy is a snapshot, on the terms of trie.Edit.
type rowSet struct {
	// runs is sorted by first id. Their ranges may overlap; reach[i] is the last id in any up to runs[i].
	runs  []*run
	reach []int64
	// marks has the deleted positions by segment number.
	marks     trie.Map[trie.Set]
	tail      trie.Map[*row]
	tailBytes int
	live      int64
}

func (s *rowSet) marksOf(r *run) trie.Set {
	marks, _ := s.marks.Get(r.number)
	return marks
}

func (s *rowSet) liveIn(r *run) int {
	marks := s.marksOf(r)
	return r.Rows - marks.Len()
}

// covering yields the segments whose range meets the ids from lo to hi.
func (s *rowSet) covering(lo, hi int64) iter.Seq[*run] {
	return func(yield func(*run) bool) {
		at := sort.Search(len(s.runs), func(i int) bool { return s.runs[i].First > hi })
		for at--; at >= 0 && s.reach[at] >= lo; at-- {
			if s.runs[at].Last >= lo && !yield(s.runs[at]) {
				return
			}
		}
	}
}

func (s *rowSet) locate(id int64) place {
	if r, ok := s.tail.Get(uint64(id)); ok {
		return place{id: id, row: r}
	}
	for r := range s.covering(id, id) {
		if position := r.Search(id); position < r.Rows && r.ID(position) == id {
			if marks := s.marksOf(r); !marks.Has(int64(position)) {
				return place{id: id, run: r, position: position}
			}
		}
	}
	return place{id: id}
}

func (s *rowSet) setRuns(runs []*run) {
	slices.SortFunc(runs, func(a, b *run) int { return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.number, b.number)) })
	s.runs, s.reach = runs, make([]int64, len(runs))
	last := NoRow
	for i, r := range runs {
		last = max(last, r.Last)
		s.reach[i] = last
	}
}

// addRuns adds segments that have no deleted rows.
func (s *rowSet) addRuns(runs []*run) {
	s.setRuns(slices.Concat(s.runs, runs))
	for _, r := range runs {
		s.live += int64(r.Rows)
	}
}

func (s *rowSet) putRow(e trie.Edit, id int64, r *row) {
	s.tail.Put(e, uint64(id), r)
	s.tailBytes += len(r.data)
	s.live++
}

// mark deletes the positions in one word of r's marks, and reports whether no row is left.
func (s *rowSet) mark(e trie.Edit, r *run, w int64, mask uint64, j *journal) bool {
	marks := s.marksOf(r)
	if mask &^= marks.Word(w); mask == 0 {
		return false
	}
	before := marks.Len()
	marks.AddWord(e, w, mask)
	s.marks.Put(e, r.number, marks)
	s.live -= int64(marks.Len() - before)
	j.marked(r, w)
	return marks.Len() == r.Rows
}

// removeWord removes the rows whose ids are in one word of a bitmap. It returns the segments that this empties, for dropRuns.
func (s *rowSet) removeWord(e trie.Edit, w int64, mask uint64, j *journal) (emptied []*run) {
	if s.tail.Len() > 0 {
		for id := range trie.Members(w, mask) {
			if r, ok := s.tail.Delete(e, uint64(id)); ok {
				s.tailBytes, s.live, mask = s.tailBytes-len(r.data), s.live-1, mask&^(1<<(id&63))
				j.removedRow(id)
			}
		}
	}
	if mask == 0 {
		return nil
	}
	for r := range s.covering(w<<6, w<<6|63) {
		// The 64 ids lie in at most two words of positions.
		position := r.Search(w << 6)
		first := position >> 6
		var masks [2]uint64
		for ; position < r.Rows; position++ {
			id := r.ID(position)
			if id>>6 != w {
				break
			}
			masks[position>>6-first] |= mask >> (id & 63) & 1 << (position & 63)
		}
		if s.mark(e, r, int64(first), masks[0], j) || s.mark(e, r, int64(first)+1, masks[1], j) {
			emptied = append(emptied, r)
		}
	}
	return emptied
}

// dropRuns removes segments that have no rows left. It copies the list of all, so it takes many at once.
func (s *rowSet) dropRuns(e trie.Edit, emptied []*run, j *journal) {
	if len(emptied) == 0 {
		return
	}
	gone := make(map[*run]bool, len(emptied))
	for _, r := range emptied {
		gone[r] = true
		s.marks.Delete(e, r.number)
		j.removedRun(r)
	}
	s.setRuns(slices.DeleteFunc(slices.Clone(s.runs), func(r *run) bool { return gone[r] }))
}

func (s *rowSet) remove(e trie.Edit, ids *trie.Set, j *journal) {
	var emptied []*run
	for w, mask := range ids.Words() {
		emptied = append(emptied, s.removeWord(e, w, mask, j)...)
	}
	s.dropRuns(e, emptied, j)
}

// apply makes a transaction's changes to s, and tells the journal, which may be nil.
func (s *rowSet) apply(e trie.Edit, c *changes, j *journal) {
	s.remove(e, &c.hidden, j)
	for id, r := range c.rows.tail.All() {
		s.putRow(e, int64(id), r)
		j.addedRow(int64(id), r)
	}
	if len(c.rows.runs) == 0 {
		return
	}
	s.addRuns(c.rows.runs)
	for _, r := range c.rows.runs {
		j.addedRun(r)
		marks := c.rows.marksOf(r)
		for w, mask := range marks.Words() {
			s.mark(e, r, w, mask, j)
		}
	}
}

// liveIDs appends the ids of r's rows from lo to hi that are not deleted.
func (s *rowSet) liveIDs(ids []int64, r *run, lo, hi int64) []int64 {
	marks := s.marksOf(r)
	for position, end := r.Search(lo), r.Search(hi+1); position < end; position++ {
		if !marks.Has(int64(position)) {
			ids = append(ids, r.ID(position))
		}
	}
	return ids
}

func (s *rowSet) tailPlaces() []place {
	places := make([]place, 0, s.tail.Len())
	for id, r := range s.tail.All() {
		places = append(places, place{id: int64(id), row: r})
	}
	return places
}

// changes is what a transaction has done to a table.
type changes struct {
	// edit may write this struct in place.
	edit  trie.Edit
	store *store
	table *Table
	// rows has the inserted rows and the new versions; hidden has the ids whose committed version is gone.
	rows   rowSet
	hidden trie.Set
	// written counts rows, and stale the index entries that a commit leaves dead.
	written, stale int64
}

// layers is a committed state under a transaction's changes, which may be nil.
type layers struct {
	base *state
	own  *changes
}

// locateOwn returns the transaction's version of a row, and whether the transaction has written the row at all.
func (l layers) locateOwn(id int64) (place, bool) {
	if l.own == nil {
		return place{id: id}, false
	}
	p := l.own.rows.locate(id)
	return p, p.exists() || l.own.hidden.Has(id)
}

func (l layers) locate(id int64) place {
	if p, ok := l.locateOwn(id); ok {
		return p
	}
	return l.base.locate(id)
}

// flatten returns all the rows as one set.
func (l layers) flatten() *rowSet {
	if l.own == nil {
		return &l.base.rowSet
	}
	rows := l.base.rowSet
	rows.apply(trie.NewEdit(), l.own, nil)
	return &rows
}

// size returns the number of rows, and of rows written since the DB was opened.
func (l layers) size() (live, written int64) {
	if l.own == nil {
		return l.base.live, l.base.written
	}
	return l.base.live + l.own.rows.live - int64(l.own.hidden.Len()), l.base.written + l.own.written
}
