package executor

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/storage"
)

// The most that a scan of remote units has asked for and not yet read.
const (
	fetchAheadBytes = 64 << 20
	fetchAheadUnits = 64
)

// fetcher loads a scan's remote units before the workers come to them, each into a reader of its own.
//
// It never runs ahead to a unit that a TopN's bound may yet skip. Under a limit it runs only as far
// ahead as the scan has come. The columns that no filter reads are loaded with the others while most
// units yield rows, and otherwise when a unit first does.
type fetcher struct {
	*scan
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	sizer   storage.Fetcher
	limited bool

	mu sync.Mutex
	// jobs has, for each task, what was started and not yet taken. The tasks before next have had their turn.
	jobs    []*fetchJob
	next    int
	waiting int
	held    hold
	room    int64
	// Of the jobs that have ended, so many yielded rows.
	ended, fruitful int
}

// fetchJob is the loading of one unit.
type fetchJob struct {
	reader storage.Fetcher
	unit   storage.Unit
	// later is the slots that are left until a row passes the filters.
	later    []int
	size     int64
	fruitful bool
	done     chan struct{}
	err      error
}

// noteLimit records the scans below n that may be left before their end.
func (r *run) noteLimit(n plan.Node) {
	switch n := n.(type) {
	case *plan.Scan:
		r.limited.Store(n, true)
	case *plan.Join:
		r.noteLimit(n.Left)
	case *plan.Sort, *plan.Aggregate, *plan.GroupingSets, *plan.Window:
	default:
		for _, input := range n.Inputs() {
			r.noteLimit(input)
		}
	}
}

// readRemote is read for units of which some are remote. Each is one task, since a part of one may cost as much to fetch.
func (s *scan) readRemote(units []storage.Unit) flow {
	for _, unit := range units {
		s.tasks = append(s.tasks, scanTask{unit: unit, end: unit.Rows()})
	}
	f := &fetcher{scan: s, jobs: make([]*fetchJob, len(units)), held: s.r.hold(), room: min(fetchAheadBytes, s.r.account.Room()/4)}
	f.ctx, f.cancel = context.WithCancel(s.r.ctx)
	f.sizer = f.newReader()
	_, f.limited = s.r.limited.Load(s.node)
	s.r.onClose(f.close)
	if len(units) > 1 && f.boundMaySkip(units[1]) {
		// The most promising unit is read alone, so that the bound has moved before another is begun.
		return concat(f.stage(0, 1), f.stage(1, len(units)))
	}
	return f.stage(0, len(units))
}

func (f *fetcher) newReader() storage.Fetcher {
	return f.node.Table.Source.NewReader(f.sources).(storage.Fetcher)
}

func (f *fetcher) stage(first, end int) flow {
	return single(&stage{tasks: end - first, newCursor: func() (cursor, error) {
		c, err := f.newScanCursor()
		if err != nil {
			return nil, err
		}
		remote := &remoteCursor{scanCursor: c, fetcher: f, first: first}
		c.beforeOutput = remote.fetchRest
		return remote, nil
	}})
}

func (f *fetcher) boundMaySkip(unit storage.Unit) bool {
	return slices.ContainsFunc(f.conds, func(c scanCond) bool {
		if _, moves := c.live.(*filters.Bound); !moves {
			return false
		}
		z := f.zones(unit.Zone).Zone(c.expr)
		return z.HasMin || z.HasMax || z.AllNull
	})
}

// take returns the job of a task, or nil if its unit is skipped, and starts those that follow as far as there is room.
func (f *fetcher) take(task int) *fetchJob {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ; f.next <= task; f.next++ { // Workers may arrive out of turn.
		f.start(f.next, false)
	}
	job := f.jobs[task]
	if job != nil {
		f.jobs[task], f.waiting = nil, f.waiting-1
	}
	most := fetchAheadUnits
	if f.limited {
		most = min(most, f.ended)
	}
	for f.next < len(f.tasks) && f.waiting < most && !f.boundMaySkip(f.tasks[f.next].unit) && f.start(f.next, true) {
		f.next++
	}
	return job
}

// start begins a task's job unless its zones rule it out. It reports false if the job would be ahead and must wait for room.
func (f *fetcher) start(task int, ahead bool) bool {
	unit := f.tasks[task].unit
	var conds []*scanCond
	var slots []int
	zones := f.zones(unit.Zone)
	for i := range f.conds {
		switch c := &f.conds[i]; f.test(c, zones) {
		case filters.CannotMatch:
			return true
		case filters.MayMatch:
			conds, slots = append(conds, c), append(slots, c.slots...)
		}
	}
	job := &fetchJob{unit: unit, done: make(chan struct{})}
	if 2*f.fruitful >= f.ended || len(conds) == 0 {
		slots = append(slots, f.output...)
	} else {
		job.later = f.output
	}
	slices.Sort(slots)
	slots = slices.Compact(slots)
	if ahead && f.held.size+f.sizer.FetchSize(unit, slots) > f.room {
		return false
	}
	if !f.reserve(job, slots) {
		slots = nil
	}
	job.reader, f.jobs[task], f.waiting = f.newReader(), job, f.waiting+1
	f.running.Go(func() {
		defer close(job.done)
		job.err = guard(func() error { return f.load(job, conds, slots) })
	})
	return true
}

// reserve reports whether a job may fetch some slots. If not, they are read piece by piece as they are decoded.
func (f *fetcher) reserve(job *fetchJob, slots []int) bool {
	if len(slots) == 0 || !storage.IsRemote(job.unit) {
		return false
	}
	size := f.sizer.FetchSize(job.unit, slots)
	if size > f.r.account.Room()/int64(2*f.r.threads) || f.held.resize(f.held.size+size) != nil {
		return false
	}
	job.size += size
	return true
}

// load fetches the pages that the unit's indexes leave. The reader keeps those indexes for the worker, who consults them again.
func (f *fetcher) load(job *fetchJob, conds []*scanCond, slots []int) (err error) {
	if err := job.reader.Open(f.ctx, job.unit); err != nil {
		return err
	}
	spans := []span{{End: job.unit.Rows()}}
	for _, c := range conds {
		if spans, err = f.pruneWithin(job.reader, c, spans); len(spans) == 0 || err != nil {
			return err
		}
	}
	if len(slots) == 0 {
		return nil
	}
	return job.reader.Fetch(slots, spans)
}

func (f *fetcher) end(job *fetchJob) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended, f.fruitful = f.ended+1, f.fruitful+b2i(job.fruitful)
	_ = f.held.resize(f.held.size - job.size) // Shrinking cannot fail.
}

// close abandons the jobs that no worker took.
func (f *fetcher) close() {
	f.cancel()
	f.running.Wait()
	for _, job := range f.jobs {
		if job != nil {
			job.reader.Close()
		}
	}
	f.sizer.Close()
}

// remoteCursor is a scanCursor that reads each unit with the reader that fetched it.
type remoteCursor struct {
	*scanCursor
	fetcher *fetcher
	first   int
	job     *fetchJob
}

func (c *remoteCursor) seek(task int) error {
	c.endJob()
	if c.job = c.fetcher.take(c.first + task); c.job != nil {
		<-c.job.done
		c.bytesRead += c.reader.BytesRead()
		c.reader.Close()
		if c.reader = c.job.reader; c.job.err != nil {
			return cmp.Or(c.r.check(), c.job.err)
		}
	}
	return c.scanCursor.seek(c.first + task)
}

// fetchRest loads the columns that were left until a row passed, for the rest of the unit.
func (c *remoteCursor) fetchRest() error {
	job, f := c.job, c.fetcher
	if job == nil || job.fruitful {
		return nil
	}
	job.fruitful = true
	f.mu.Lock()
	reserved := f.reserve(job, job.later)
	f.mu.Unlock()
	if !reserved {
		return nil
	}
	return job.reader.Fetch(job.later, append([]span{{Start: c.start, End: c.start + c.n}}, c.spans...))
}

func (c *remoteCursor) endJob() {
	if c.job != nil {
		c.fetcher.end(c.job)
		c.job = nil
	}
}

func (c *remoteCursor) close() {
	c.endJob()
	c.scanCursor.close()
}
