package table

import (
	"github.com/winnowdb/winnow/storage/table/kv"
	"github.com/winnowdb/winnow/storage/table/segment"
	"github.com/winnowdb/winnow/storage/table/trie"
)

// commit is the next root in the making, with the writes that store it.
type commit struct {
	root  *root
	edit  trie.Edit
	batch *kv.Revocable
	// sync says that the commit must be durable before it is visible.
	sync    bool
	garbage garbage
	// untidy lists the tables that background work should look at.
	untidy []*store
	// dropped lists the tables that the commit has marked so.
	dropped []*store
	// taken lists the prefixes that it publishes.
	taken [][]byte
}

// outcome tells when a commit has become visible, or has failed.
type outcome struct {
	done chan struct{}
	err  error
}

// publish lets build make the next root. Only that is done one at a time: commits wait for the
// disk together, and then become visible in order.
func (tx *Txn) publish(build func(*commit)) error {
	db := tx.db
	c := &commit{edit: trie.NewEdit(), batch: db.kv.NewRevocable()}
	result := &outcome{done: make(chan struct{})}
	previous, err := db.enqueue(c, build, result)
	if err != nil {
		return err
	}
	result.err = c.batch.Wait()
	if previous != nil {
		if <-previous.done; result.err == nil {
			result.err = previous.err
		}
	}
	if result.err == nil {
		db.visible.Store(c.root)
	} else {
		db.failed = append(db.failed, c)
	}
	close(result.done)
	if result.err != nil {
		return result.err
	}
	c.batch.Release()
	for _, prefix := range c.taken {
		delete(tx.unpublished, string(prefix))
	}
	db.discard(c.garbage)
	db.background.schedule(c.untidy...)
	return nil
}

func (db *DB) enqueue(c *commit, build func(*commit), result *outcome) (previous *outcome, err error) {
	db.commitMu.Lock()
	defer db.commitMu.Unlock()
	if err := db.kv.Err(); err != nil {
		return nil, err
	}
	next := *db.logged
	next.version++
	c.root = &next
	build(c)
	if err := c.batch.Start(c.sync); err != nil {
		db.abandon(c)
		return nil, err
	}
	previous, db.lastCommit, db.logged = db.lastCommit, result, c.root
	return previous, nil
}

// apply makes changes to a loaded table, and returns its new state, which the commit may still write.
func (c *commit) apply(s *store, ch *changes) *state {
	next := *c.root.stateOf(s)
	j := journal{commit: c, table: s.id, replaced: &ch.rows.tail}
	next.apply(c.edit, ch, &j)
	j.writeMarks(&next.rowSet)
	c.root.tables.Put(c.edit, uint64(s.id), &next)
	return &next
}

// drop makes what is under prefix garbage.
func (c *commit) drop(prefix []byte) {
	c.batch.Set(garbageKey(prefix), nil)
	c.garbage.prefixes = append(c.garbage.prefixes, prefix)
}

// journal turns changes to a rowSet into a commit's writes. A nil journal ignores them.
type journal struct {
	commit *commit
	table  ID
	// replaced has the rows that are about to be written, so need no deleting first.
	replaced *trie.Map[*row]
	// dirty has a bit for each changed page of a segment's marks.
	dirty map[*run]uint64
}

func (j *journal) addedRow(id int64, r *row) {
	if j != nil {
		r.version = j.commit.root.version
		j.commit.batch.Set(tableKey(j.table, rowKind, uint64(id)), r.data)
	}
}

func (j *journal) removedRow(id int64) {
	if j == nil {
		return
	}
	if _, ok := j.replaced.Get(uint64(id)); !ok {
		j.commit.batch.Delete(tableKey(j.table, rowKind, uint64(id)))
	}
}

func (j *journal) addedRun(r *run) {
	if j != nil {
		j.commit.batch.Set(tableKey(j.table, headerKind, r.number), r.header)
		j.commit.batch.Delete(garbageKey(r.Prefix))
		r.header = nil
	}
}

func (j *journal) removedRun(r *run) {
	if j == nil {
		return
	}
	delete(j.dirty, r)
	j.commit.batch.Delete(tableKey(j.table, headerKind, r.number))
	for page := int64(0); page*pageWords*64 < int64(r.Rows); page++ {
		j.commit.batch.Delete(marksKey(j.table, r.number, page))
	}
	j.commit.drop(r.Prefix)
}

// The pages of a segment's marks must fit in one word of journal.dirty.
const _ = uint(64 - segment.MaxRows/(64*pageWords))

func (j *journal) marked(r *run, w int64) {
	if j == nil {
		return
	}
	if j.dirty == nil {
		j.dirty = make(map[*run]uint64)
	}
	j.dirty[r] |= 1 << (w / pageWords)
}

func (j *journal) writeMarks(rows *rowSet) {
	for r, pages := range j.dirty {
		marks := rows.marksOf(r)
		for page := range trie.Members(0, pages) {
			var value [8 * pageWords]byte
			for w := range int64(pageWords) {
				le.PutUint64(value[8*w:], marks.Word(page*pageWords+w))
			}
			j.commit.batch.Set(marksKey(j.table, r.number, page), value[:])
		}
	}
}

// Commit makes the writes durable, then visible, and releases the locks. If it fails, the transaction
// has been rolled back, though one whose sync failed may be found after a crash that comes before writes resume.
func (tx *Txn) Commit() error {
	if tx.ended {
		return errEnded
	}
	defer tx.Rollback()
	if err := tx.flush(); err != nil {
		return err
	}
	if tx.tables.Len() > 0 || len(tx.metaEdits) > 0 || len(tx.created) > 0 || len(tx.drops) > 0 {
		if err := tx.publish(tx.build); err != nil {
			return err
		}
	}
	tx.indexed = nil
	return nil
}

func (tx *Txn) build(c *commit) {
	c.root.meta, c.sync = c.root.meta.with(tx.metaEdits), len(tx.metaEdits) > 0
	for _, e := range tx.metaEdits {
		if e.value == nil {
			c.batch.Delete(namedKey(metaSpace, e.key))
		} else {
			c.batch.Set(namedKey(metaSpace, e.key), e.value)
		}
	}
	for _, prefix := range tx.created {
		c.taken = append(c.taken, prefix)
		if !tx.db.store(idIn(prefix)).temporary {
			c.batch.Delete(garbageKey(prefix))
			c.sync = true
		}
	}
	for _, prefix := range tx.drops {
		s := tx.db.store(idIn(prefix))
		c.drop(prefix)
		c.sync = c.sync || !s.temporary
		if prefix[0] == tableSpace {
			s.dropped, c.dropped = true, append(c.dropped, s)
			c.root.tables.Put(c.edit, uint64(s.id), &state{version: c.root.version})
		}
	}
	for _, ch := range tx.tables.All() {
		if !ch.store.dropped {
			tx.buildTable(c, ch)
		}
	}
}

func (tx *Txn) buildTable(c *commit, ch *changes) {
	s := ch.store
	for _, r := range ch.rows.runs {
		r.version = c.root.version
		c.taken = append(c.taken, r.Prefix)
	}
	next := c.apply(s, ch)
	next.version, next.table, next.written = c.root.version, newest(ch.table, next.table), next.written+ch.written
	c.sync = c.sync || !s.temporary
	if s.overtaken != nil && ch.hidden.Len() > 0 {
		*s.overtaken = append(*s.overtaken, ch.hidden)
	}
	s.stale.Add(ch.stale)
	limits := &tx.db.limits
	if s.unchecked += ch.written; s.unchecked >= int64(limits.directRows) || len(ch.rows.runs) > 0 || limits.overflows(&next.rowSet) {
		s.unchecked, c.untidy = 0, append(c.untidy, s)
	}
}

// overflows reports whether a tail should be folded.
func (l *limits) overflows(rows *rowSet) bool {
	return rows.tail.Len() >= l.tailRows || rows.tailBytes >= l.tailBytes
}

// forget removes the last traces of erased tables from memory.
func (db *DB) forget(ids []ID) error {
	if len(ids) == 0 {
		return nil
	}
	return db.Begin(ReadCommitted).publish(func(c *commit) {
		for _, id := range ids {
			c.root.tables.Delete(c.edit, uint64(id))
			db.stores.Delete(id)
		}
	})
}
