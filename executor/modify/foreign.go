package modify

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/table"
)

// A child row is written before its parent is locked FOR KEY SHARE, and a parent is locked FOR
// UPDATE before its children are sought among the latest rows. So of two transactions that would
// leave an orphan, one waits for the other and then sees what it did.

// keyChange is what has happened to values of a foreign key.
type keyChange uint8

const (
	// gained values are new in the referencing table.
	gained keyChange = iota
	// deleted and updated values have left the referenced table.
	deleted
	updated
)

// keyEvent is values of a foreign key that need a check or an action. None has a NULL.
type keyEvent struct {
	key    *catalog.Constraint
	change keyChange
	values vector.Batch
	// replacements are what updated values have become.
	replacements vector.Batch
}

func (e *keyEvent) action() catalog.Action {
	return [...]catalog.Action{gained: catalog.NoAction, deleted: e.key.References.OnDelete, updated: e.key.References.OnUpdate}[e.change]
}

// note keeps values for the end of the command. replacements is nil unless they were updated.
func (c *Command) note(key *catalog.Constraint, change keyChange, values, replacements *vector.Batch) {
	if values.Len == 0 {
		return
	}
	i := slices.IndexFunc(c.pending, func(e *keyEvent) bool { return e.key.OID == key.OID && e.change == change })
	if i < 0 {
		i, c.pending = len(c.pending), append(c.pending, &keyEvent{key: key, change: change})
	}
	appendTo(&c.pending[i].values, values)
	if replacements != nil {
		appendTo(&c.pending[i].replacements, replacements)
	}
}

// complete returns the rows of values that have no NULL, which are those that refer to something.
func complete(values *vector.Batch) []uint32 {
	return where(values.Len, func(row int) bool { return nullsIn(values, row) == 0 })
}

// referring is complete, and refuses what MATCH FULL does.
func (c *Command) referring(key *catalog.Constraint, values *vector.Batch) (*vector.Batch, error) {
	for row := 0; key.References.MatchFull && row < values.Len; row++ {
		if nulls := nullsIn(values, row); nulls > 0 && nulls < len(values.Cols) {
			return nil, c.childError(key).WithDetail("MATCH FULL does not allow mixing of null and nonnull key values.")
		}
	}
	return take(values, complete(values)), nil
}

// referenced follows the write of values of an outgoing key. Those that have a parent are done with
// at once, so that a bulk load keeps nothing; the command may yet add the parents of the others.
func (w *Writer) referenced(key *catalog.Constraint, values *vector.Batch) error {
	c := w.command
	values, err := c.referring(key, values)
	if err != nil || values.Len == 0 {
		return err
	}
	// A deferred key must wait for no lock before its time.
	if key.References.Table != w.relation.OID && !c.Deferred.defers(key) {
		l, err := c.link(w.store, key, table.RowExclusive)
		if l == nil {
			return err
		}
		if values, err = l.withoutParent(&l.child, values); err != nil {
			return err
		}
	}
	c.note(key, gained, values, nil)
	return nil
}

// beforeUpdate notes the referenced values that an update removes, and returns those that it gives each outgoing key.
func (w *Writer) beforeUpdate(ids []int64, rows *vector.Batch, changed []int) ([]*vector.Batch, error) {
	for _, key := range w.incoming {
		old, now, moved, err := w.moves(ids, rows, changed, key.References.Columns)
		if err != nil {
			return nil, err
		}
		if len(moved) == 0 {
			continue
		}
		if _, err := w.store.LockRows(w.command.Env.Context(), w.stored, at(ids, moved), table.ForUpdate, table.Block); err != nil {
			return nil, err
		}
		referable := complete(old)
		w.command.note(key, updated, take(old, referable), take(now, referable))
	}
	gains := make([]*vector.Batch, len(w.outgoing))
	for i, key := range w.outgoing {
		var err error
		if _, gains[i], _, err = w.moves(ids, rows, changed, key.Columns); err != nil {
			return nil, err
		}
	}
	return gains, nil
}

// moves returns the rows in which an update changes some columns, with their old and new values.
func (w *Writer) moves(ids []int64, rows *vector.Batch, changed []int, columns []catalog.ColumnID) (old, now *vector.Batch, moved []uint32, err error) {
	positions := w.relation.Positions(columns)
	if !slices.ContainsFunc(positions, func(p int) bool { return slices.Contains(changed, p) }) {
		return nil, new(vector.Batch), nil, nil
	}
	if old, err = w.latest(ids, positions); err != nil {
		return nil, nil, nil, err
	}
	now = pick(rows, positions)
	var before, after []byte
	moved = where(len(ids), func(row int) bool {
		before, after = appendKey(before[:0], old, row), appendKey(after[:0], now, row)
		return !bytes.Equal(before, after)
	})
	return take(old, moved), take(now, moved), moved, nil
}

func (w *Writer) beforeDelete(ids []int64) error {
	for _, key := range w.incoming {
		old, err := w.latest(ids, w.relation.Positions(key.References.Columns))
		if err != nil {
			return err
		}
		w.command.note(key, deleted, take(old, complete(old)), nil)
	}
	return nil
}

// Finish runs the actions of foreign keys, and then their checks, and flushes the writes.
func (c *Command) Finish() error {
	for len(c.pending) > 0 {
		// One key's action may mend what another's check would find.
		i := max(slices.IndexFunc(c.pending, (*keyEvent).writes), 0)
		e := c.pending[i]
		c.pending = slices.Delete(c.pending, i, i+1)
		if e.action() == catalog.NoAction && c.Deferred.defers(e.key) {
			c.Deferred.events = append(c.Deferred.events, e)
		} else if err := c.settle(e); err != nil {
			return err
		}
	}
	return c.Statement.Flush()
}

func (e *keyEvent) writes() bool {
	return e.action() != catalog.NoAction && e.action() != catalog.Restrict
}

// settle handles an event in a statement of its own, which may write rows that the command has written.
func (c *Command) settle(e *keyEvent) error {
	store, err := c.Statement.Tx().Txn.Statement()
	if err != nil {
		return err
	}
	defer store.Close()
	mode := table.RowShare
	if e.writes() {
		mode = table.RowExclusive
	}
	l, err := c.link(store, e.key, mode)
	if l == nil {
		return err
	}
	store.Refresh()
	switch {
	case e.change == gained:
		return l.checkGained(&e.values)
	case e.writes():
		return l.act(e)
	}
	return l.checkLost(&e.values, e.action())
}

// withoutParent returns those of a side's values that no row of the referenced table has, and locks the rows that have the others.
func (l *link) withoutParent(from *side, values *vector.Batch) (*vector.Batch, error) {
	keys, err := from.comparable(l.command.Env, values)
	if err != nil {
		return nil, err
	}
	m, err := l.lock(&l.parent, keys, false, table.ForKeyShare)
	found := m.found(values.Len)
	return take(values, where(values.Len, func(i int) bool { return !found[i] })), err
}

// firstInUse returns the first of a side's values that a row of the referencing table has, or -1.
func (l *link) firstInUse(from *side, values *vector.Batch) (int, error) {
	keys, err := from.comparable(l.command.Env, values)
	if err != nil {
		return 0, err
	}
	m, err := l.lock(&l.child, keys, false, table.ForKeyShare)
	return slices.Index(m.found(values.Len), true), err
}

// checkGained fails if a value has no parent and is still in use.
func (l *link) checkGained(values *vector.Batch) error {
	orphans, err := l.withoutParent(&l.child, values)
	if err != nil {
		return err
	}
	row, err := l.firstInUse(&l.child, orphans)
	if row < 0 || err != nil {
		return err
	}
	return cmp.Or(l.staleParent(slice(orphans, row, row+1)), l.missingError(orphans, row))
}

// staleParent fails with 40001 if the transaction's snapshot has a parent that another has removed since.
func (l *link) staleParent(value *vector.Batch) error {
	env := l.command.Env
	key, err := l.child.comparable(env, value)
	if err != nil {
		return err
	}
	m, err := l.parent.find(env, l.store.View(l.parent.stored), key, false)
	if err == nil {
		_, err = l.store.LockRows(env.Context(), l.parent.stored, m.ids, table.ForShare, table.SkipLocked)
	}
	return err
}

// checkLost fails if a value is still in use. Under NO ACTION it may have come back in another row.
func (l *link) checkLost(values *vector.Batch, action catalog.Action) (err error) {
	if action != catalog.Restrict {
		if values, err = l.withoutParent(&l.parent, values); err != nil {
			return err
		}
	}
	row, err := l.firstInUse(&l.parent, values)
	if row < 0 || err != nil {
		return err
	}
	return l.referencedError(values, row)
}

// Deferred is the checks of foreign keys that a transaction has put off. The zero value has none.
type Deferred struct {
	events []*keyEvent
	// all and byKey are what SET CONSTRAINTS has said: true for DEFERRED.
	all   *bool
	byKey map[catalog.OID]bool
}

func (d *Deferred) defers(key *catalog.Constraint) bool {
	if d == nil || !key.Deferrable {
		return false
	}
	if deferred, ok := d.byKey[key.OID]; ok {
		return deferred
	}
	if d.all != nil {
		return *d.all
	}
	return key.InitiallyDeferred
}

// Pending reports whether any check waits.
func (d *Deferred) Pending() bool { return len(d.events) > 0 }

// SetConstraints defers the given constraints, or all if there are none, or runs their checks now.
func (c *Command) SetConstraints(keys []*catalog.Constraint, deferred bool) error {
	d := c.Deferred
	if len(keys) == 0 {
		d.all, d.byKey = &deferred, nil
	} else if d.byKey == nil {
		d.byKey = map[catalog.OID]bool{}
	}
	for _, key := range keys {
		if deferred && !key.Deferrable {
			return pgerror.New(pgerror.WrongObjectType, `constraint "%s" is not deferrable`, key.Name)
		}
		d.byKey[key.OID] = deferred
	}
	for _, e := range d.events {
		if !d.defers(e.key) {
			if err := c.settle(e); err != nil {
				return err
			}
		}
	}
	d.events = slices.DeleteFunc(slices.Clone(d.events), func(e *keyEvent) bool { return !d.defers(e.key) })
	return nil
}

// Save returns the state to go back to at a savepoint.
func (d *Deferred) Save() Deferred {
	return Deferred{events: slices.Clip(d.events), all: d.all, byKey: maps.Clone(d.byKey)}
}
