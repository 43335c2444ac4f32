package table

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/table/segment"
	"github.com/winnowdb/winnow/storage/table/trie"
)

// segmenter cuts rows into segments, which are encoded and stored while more rows come.
type segmenter struct {
	tx    *Txn
	table *Table
	// filling is the next segment, or nil.
	filling *pending
	flights []*flight
	// spare has the memory of segments that are stored.
	spare chan *pending
	// memory covers size, which is that of all pending segments: filling, in flight or spare.
	memory allowance
	size   int64
}

type pending struct {
	ids     []int64
	columns []*vector.Vector
	// size is its part of the segmenter's.
	size int64
}

func (p *pending) bytes() (size int) {
	for _, v := range p.columns {
		size += segment.RawSize(v)
	}
	return size
}

type flight struct {
	done sync.WaitGroup
	run  *run
	err  error
}

func (s *segmenter) begin() {
	select {
	case s.filling = <-s.spare:
	default:
		vectors := make([]vector.Vector, len(s.table.Columns))
		s.filling = &pending{columns: make([]*vector.Vector, len(vectors))}
		for i := range vectors {
			s.filling.columns[i] = &vectors[i]
		}
	}
	s.filling.ids = s.filling.ids[:0]
	for i, v := range s.filling.columns {
		v.Reset(s.table.Columns[i].Type, 0)
	}
}

// add copies the chosen rows of the vectors, or all if rows is nil. ids has theirs.
func (s *segmenter) add(ids []int64, columns []*vector.Vector, rows []uint32) error {
	limits := &s.tx.db.limits
	if rows == nil && len(ids) > limits.segmentRows-s.rows() {
		rows = vector.Sequence(nil, 0, len(ids))
	}
	for len(ids) > 0 {
		if s.filling == nil {
			s.begin()
		}
		p, n := s.filling, min(len(ids), limits.segmentRows-s.rows())
		var taken []uint32
		if rows != nil {
			taken, rows = rows[:n], rows[n:]
		}
		for i, v := range p.columns {
			v.Append(columns[i], taken)
		}
		p.ids, ids = append(p.ids, ids[:n]...), ids[n:]
		if fits := s.charge(p); !fits || len(p.ids) == limits.segmentRows || p.bytes() >= limits.segmentBytes {
			if err := s.launch(); err != nil {
				return err
			}
			if !fits {
				s.shrink()
			}
		}
	}
	return nil
}

// charge accounts for the growth of the segment that is filling, and reports whether it may go on.
func (s *segmenter) charge(p *pending) bool {
	size := 8 * int64(cap(p.ids))
	for _, v := range p.columns {
		size += v.Size()
	}
	// Encoding takes as much again.
	s.size, p.size = s.size+2*size-p.size, 2*size
	if s.memory.budget = s.tx.db.budget; s.memory.covers(s.size) {
		return true
	}
	s.shrink()
	return s.memory.covers(s.size)
}

// shrink waits for the segments in flight, and frees all memory but that of the one that is filling.
func (s *segmenter) shrink() {
	for _, f := range s.flights {
		f.done.Wait()
	}
	for len(s.spare) > 0 {
		s.size -= (<-s.spare).size
	}
	s.memory.release()
}

func (s *segmenter) rows() int {
	if s.filling == nil {
		return 0
	}
	return len(s.filling.ids)
}

// launch starts to store the rows that have been added. It waits for a free encoder, which bounds the memory.
func (s *segmenter) launch() error {
	db, p := s.tx.db, s.filling
	if p == nil {
		return nil
	}
	s.filling = nil
	if err := db.kv.CheckSpace(0); err != nil {
		return err
	}
	number, err := db.newNumber()
	if err != nil {
		return err
	}
	if err := s.tx.reserve(segmentPrefix(s.table.ID, number)); err != nil {
		return err
	}
	if s.spare == nil {
		s.spare = make(chan *pending, cap(db.encoders)+1)
	}
	f := new(flight)
	s.flights = append(s.flights, f)
	db.encoders <- struct{}{}
	f.done.Go(func() {
		f.run, f.err = s.store(number, p)
		s.spare <- p
		<-db.encoders
	})
	return nil
}

func (s *segmenter) store(number uint64, p *pending) (_ *run, err error) {
	defer pgerror.Recover(&err)
	var order []uint32
	if !slices.IsSorted(p.ids) {
		order = vector.Sequence(nil, 0, len(p.ids))
		slices.SortFunc(order, func(a, b uint32) int { return cmp.Compare(p.ids[a], p.ids[b]) })
		slices.Sort(p.ids)
	}
	data := make([]segment.Data, len(p.columns))
	for i, v := range p.columns {
		data[i] = segment.Data{ID: s.table.Columns[i].ID, Values: v}
		if order != nil {
			data[i].Values = new(vector.Vector)
			data[i].Values.Take(v, order)
		}
	}
	r, prefix := &run{number: number}, segmentPrefix(s.table.ID, number)
	if r.header, err = segment.Write(s.tx.db.kv, prefix, p.ids, data); err != nil {
		return nil, err
	}
	r.Segment, err = segment.Parse(prefix, r.header)
	return r, err
}

// wait returns the segments that have been launched.
func (s *segmenter) wait() (runs []*run, err error) {
	s.shrink()
	for _, f := range s.flights {
		runs, err = append(runs, f.run), cmp.Or(err, f.err)
	}
	s.flights = nil
	return runs, err
}

// finish returns all the rows as segments.
func (s *segmenter) finish() ([]*run, error) {
	launchErr := s.launch()
	runs, err := s.wait()
	return runs, cmp.Or(launchErr, err)
}

// buffer holds the rows that a statement writes to a table, until it is known whether they are few or many.
type buffer struct {
	store    *store
	segments segmenter
	// inserted and updated have the ids of the rows.
	edit              trie.Edit
	inserted, updated trie.Set
}

func (tx *Txn) bufferFor(s *store, t *Table) (*buffer, error) {
	if b := tx.bufferOf(t.ID); b != nil && b.segments.table == t {
		return b, nil
	}
	if err := tx.flushTable(t.ID); err != nil {
		return nil, err
	}
	b := &buffer{store: s, segments: segmenter{tx: tx, table: t}, edit: trie.NewEdit()}
	tx.buffers = append(tx.buffers, b)
	return b, nil
}

// drain moves the rows to the transaction's changes.
func (b *buffer) drain(tx *Txn) error {
	s, limits := &b.segments, &tx.db.limits
	ch := tx.change(b.store, s.table)
	if len(s.flights) > 0 || s.rows() >= limits.directRows || s.rows() > 0 && s.filling.bytes() >= limits.directBytes {
		runs, err := s.finish()
		if err == nil {
			ch.rows.addRuns(runs)
		}
		return err
	}
	s.memory.release()
	scratch := make([]byte, 0, 256)
	for i := range s.rows() {
		scratch = appendRow(scratch, s.table.Columns, s.filling.columns, i)
		ch.rows.putRow(ch.edit, s.filling.ids[i], &row{data: bytes.Clone(scratch)})
	}
	if limits.overflows(&ch.rows) {
		return tx.spill(ch)
	}
	return nil
}

// spill folds the transaction's own tail, so that many small statements need no more memory than one large one.
func (tx *Txn) spill(ch *changes) error {
	s := segmenter{tx: tx, table: ch.table}
	copyErr := s.copy(ch.rows.tailPlaces())
	runs, err := s.finish()
	if err := cmp.Or(copyErr, err); err != nil {
		return err
	}
	ch.rows.live -= int64(ch.rows.tail.Len())
	ch.rows.tail, ch.rows.tailBytes = trie.Map[*row]{}, 0
	ch.rows.addRuns(runs)
	return nil
}

// copy adds stored rows.
func (s *segmenter) copy(places []place) error {
	f := newFetcher(s.tx.db, s.table, nil)
	for c := range s.table.Columns {
		f.columns = append(f.columns, c)
	}
	var ids []int64
	for len(places) > 0 {
		some := places[:batchOf(places)]
		rows, err := f.fetch(some)
		if err != nil {
			return err
		}
		ids = ids[:0]
		for _, p := range some {
			ids = append(ids, p.id)
		}
		if err := s.add(ids, rows.Cols, nil); err != nil {
			return err
		}
		places = places[len(some):]
	}
	return nil
}

// batchOf returns how many of the rows make a batch, which is fewer if they are wide.
func batchOf(places []place) (n int) {
	for size := 0; n < min(len(places), vector.BatchRows) && size < 4<<20; n++ {
		if p := places[n]; p.row != nil {
			size += len(p.row.data)
		} else {
			size += int(p.run.RawBytes) / p.run.Rows
		}
	}
	return n
}
