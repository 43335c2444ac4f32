package table

import (
	"cmp"
	"context"
	"slices"

	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/table/trie"
)

// job is rows to be written again as new segments, in the order of their ids.
type job struct {
	tail bool
	runs []*run
}

// Small segments are merged when there are this many.
const mergeAt = 4

// planRewrites chooses the segments that are worn by deletes or small, and the tail if it is large.
func (l *limits) planRewrites(rows *rowSet, thorough bool) (jobs []job) {
	fold := l.overflows(rows) || thorough && rows.tail.Len() > 0
	var worn, small []*run
	for _, r := range rows.runs {
		live := rows.liveIn(r)
		switch dead := r.Rows - live; {
		case dead > r.Rows/4 || thorough && dead > r.Rows/32:
			worn = append(worn, r)
		case live < l.segmentRows/2 && r.RawBytes < int64(l.segmentBytes/2):
			small = append(small, r)
		}
	}
	if len(small) >= mergeAt || thorough && (len(small) > 1 || fold || len(worn) > 0) {
		worn = append(worn, small...)
		slices.SortFunc(worn, func(a, b *run) int { return cmp.Compare(a.First, b.First) })
	}
	// Each job commits alone, which bounds its memory and its time under the commit lock.
	size := 0
	for _, r := range worn {
		if size == 0 {
			jobs = append(jobs, job{})
		}
		last := &jobs[len(jobs)-1]
		last.runs = append(last.runs, r)
		if size += rows.liveIn(r); size >= 4*l.segmentRows {
			size = 0
		}
	}
	if fold {
		if len(jobs) == 0 {
			jobs = append(jobs, job{})
		}
		jobs[len(jobs)-1].tail = true
	}
	return jobs
}

// ids lists the job's rows that are still there. Updates move rows out of a segment; when it is
// rewritten, they return to it from wherever they are, so that segments seldom overlap for long.
func (j job) ids(rows *rowSet) (ids []int64) {
	for _, r := range j.runs {
		if !slices.Contains(rows.runs, r) {
			continue
		}
		if r.Last-r.First >= 2*int64(r.Rows) {
			ids = rows.liveIDs(ids, r, r.First, r.Last)
			continue
		}
		for other := range rows.covering(r.First, r.Last) {
			ids = rows.liveIDs(ids, other, r.First, r.Last)
		}
	}
	for id := range rows.tail.All() {
		if j.tail || slices.ContainsFunc(j.runs, func(r *run) bool { return r.First <= int64(id) && int64(id) <= r.Last }) {
			ids = append(ids, int64(id))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// rewrite does a job beside readers and writers. Rows that are replaced meanwhile are born deleted.
func (db *DB) rewrite(ctx context.Context, s *store, t *Table, j job) error {
	p := db.pin()
	defer db.pins.release(p)
	var overtaken []trie.Set
	from, abandoned := db.watch(s, &overtaken)
	defer db.watch(s, nil)
	if t = newest(t, from.table); t == nil {
		return nil // Only a commit or a caller can say what the columns are.
	}
	// The transaction only takes care of segments that are never published.
	tx := db.Begin(ReadCommitted)
	defer tx.Rollback()
	ids := j.ids(&from.rowSet)
	runs, err := copyRows(ctx, &segmenter{tx: tx, table: t}, from, ids)
	if err != nil || len(runs) == 0 {
		return err
	}
	aged := keepVersions(runs, from, db.statesInUse(s)[0].version)
	edit := trie.NewEdit()
	moved := &changes{}
	moved.rows.addRuns(runs)
	all := new(trie.Set)
	all.Add(edit, ids...)
	return tx.publish(func(c *commit) {
		// The rows that were copied or overtaken may be those of a commit that has failed since.
		if s.dropped || db.abandoned != abandoned {
			return
		}
		var replaced trie.Set
		for _, hidden := range overtaken {
			for w, mask := range hidden.Words() {
				replaced.AddWord(edit, w, mask)
			}
		}
		moved.rows.remove(edit, &replaced, nil)
		for w, mask := range all.Words() {
			moved.hidden.AddWord(edit, w, mask&^replaced.Word(w))
		}
		for _, r := range moved.rows.runs {
			c.taken = append(c.taken, r.Prefix)
		}
		c.apply(s, moved)
		c.garbage.aged = aged
	})
}

// watch returns the last logged state of a table, and has later commits add the rows that they replace to overtaken.
func (db *DB) watch(s *store, overtaken *[]trie.Set) (_ *state, abandoned int) {
	db.commitMu.Lock()
	defer db.commitMu.Unlock()
	if s.overtaken = overtaken; s.dropped {
		return new(state), db.abandoned
	}
	return db.logged.stateOf(s), db.abandoned
}

func copyRows(ctx context.Context, to *segmenter, from *state, ids []int64) ([]*run, error) {
	var err error
	for some := range slices.Chunk(ids, 8*vector.BatchRows) {
		var places []place
		if err = ctx.Err(); err == nil {
			places, err = layers{base: from}.locateAll(to.table, some)
		}
		if err == nil {
			err = to.copy(places)
		}
		if err != nil {
			to.filling = nil
			break
		}
	}
	runs, finishErr := to.finish()
	return runs, cmp.Or(err, finishErr)
}

// keepVersions lets the snapshots from horizon on still tell which rows are newer than they are.
// It returns the segments that needed it.
func keepVersions(runs []*run, from *state, horizon uint64) (aged []*run) {
	if from.version <= horizon {
		return nil
	}
	for _, r := range runs {
		versions := make([]uint64, r.Rows)
		for position := range versions {
			versions[position] = from.locate(r.ID(position)).version()
		}
		if slices.Max(versions) > horizon {
			r.versions.Store(&versions)
			aged = append(aged, r)
		}
	}
	return aged
}
