package sorter

import (
	"math"
	"sort"
)

// Parallel does numbered tasks, perhaps at once, and returns the first error.
type Parallel = func(tasks int, work func(worker, task int) error) error

const (
	// leastShared is the fewest rows that are worth waking other workers for.
	leastShared = 1 << 14
	// sliceRows is the size of the tasks of one pass.
	sliceRows = 1 << 13
	// Parts of more than this share of the rows are divided further before workers take one each.
	jobsPerSort = 16
)

// team sorts on several workers. They share each pass over a large part, and the
// small parts that result are put off until the end, when each is one worker's job.
type team struct {
	parallel Parallel
	large    int
	jobs     []job
	err      error
}

type job struct {
	do func(*sorter, part, level)
	part
	level
}

// putOff makes a job of work on a small part, if there is a team, and reports whether nothing is left to do now.
func (s *sorter) putOff(do func(*sorter, part, level), p part, l level) bool {
	switch t := s.team; {
	case t == nil:
		return false
	case len(p.entries) < t.large:
		t.jobs = append(t.jobs, job{do, p, l})
		return true
	}
	return s.team.err != nil
}

func (s *sorter) finishJobs() error {
	t, alone := s.team, *s
	if alone.team = nil; t.err != nil {
		return t.err
	}
	sort.Slice(t.jobs, func(i, j int) bool { return len(t.jobs[i].entries) > len(t.jobs[j].entries) })
	return t.parallel(len(t.jobs), func(_, i int) error {
		t.jobs[i].do(&alone, t.jobs[i].part, t.jobs[i].level)
		return nil
	})
}

func slicesOf(n int) int { return (n + sliceRows - 1) / sliceRows }

// eachSlice does one pass over n entries. After a failure it does nothing.
func (t *team) eachSlice(n int, work func(slice, lo, hi int)) {
	if t.err == nil {
		t.err = t.parallel(slicesOf(n), func(_, i int) error {
			work(i, i*sliceRows, min((i+1)*sliceRows, n))
			return nil
		})
	}
}

// fill is sorter.fill, shared.
func (t *team) fill(s *sorter, entries []entry, l level) extent {
	return t.measure(entries, func(slice []entry) { s.setWords(slice, l) })
}

// measure is the function measure, shared. It first prepares each slice.
func (t *team) measure(entries []entry, prepare func([]entry)) extent {
	extents := make([]extent, slicesOf(len(entries)))
	t.eachSlice(len(entries), func(i, lo, hi int) {
		prepare(entries[lo:hi])
		extents[i] = measure(entries[lo:hi])
	})
	all := extent{lo: math.MaxUint64}
	for _, e := range extents {
		all = extent{min(all.lo, e.lo), max(all.hi, e.hi), all.unsorted || e.unsorted || e.lo < all.hi}
	}
	return all
}

// distribute is sorter.distribute, shared.
func (t *team) distribute(p part, d digit, ends *buckets) {
	places := make([]buckets, slicesOf(len(p.entries)))
	t.eachSlice(len(p.entries), func(i, lo, hi int) { d.count(p.entries[lo:hi], &places[i]) })
	var total uint32
	for bucket := range ends {
		for i := range places {
			places[i][bucket], total = total, total+places[i][bucket]
		}
		ends[bucket] = total
	}
	t.eachSlice(len(p.entries), func(i, lo, hi int) { d.scatter(p.spare, p.entries[lo:hi], &places[i]) })
	t.eachSlice(len(p.entries), func(_, lo, hi int) { copy(p.entries[lo:hi], p.spare[lo:hi]) })
}

// splitTies divides a large, sorted part around the tie in its middle.
func (s *sorter) splitTies(p part, l level) {
	n := len(p.entries)
	middle := p.entries[n/2].word
	lo := sort.Search(n, func(i int) bool { return p.entries[i].word >= middle })
	hi := sort.Search(n, func(i int) bool { return p.entries[i].word > middle })
	s.byTies(p.slice(0, lo), l)
	s.byNextLevel(p.slice(lo, hi), l)
	s.byTies(p.slice(hi, n), l)
}
