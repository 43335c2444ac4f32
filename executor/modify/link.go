package modify

import (
	"context"
	"slices"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/table"
)

// link is a foreign key with both its tables locked, ready to find the rows of one by keys from either.
type link struct {
	command       *Command
	store         *table.Statement
	key           *catalog.Constraint
	parent, child side
}

// side is one of a foreign key's tables.
type side struct {
	relation *catalog.Relation
	stored   *table.Table
	// columns are the positions of the key's columns, and compared the types in which the two sides meet.
	columns  []int
	compared []types.Type
	// index is -1, or an index that begins with the key's columns, which order lists as the index has them.
	index int
	order []int
}

// link returns nil if the key has been dropped.
func (c *Command) link(store *table.Statement, key *catalog.Constraint, childMode table.LockMode) (*link, error) {
	ctx := c.Env.Context()
	parent, err := c.Statement.Lock(ctx, key.References.Table, table.RowShare)
	if parent == nil {
		return nil, err
	}
	child, err := c.Statement.Lock(ctx, key.Table.OID, childMode)
	if child == nil || child.Constraint(key.OID) == nil {
		return nil, err
	}
	key = child.Constraint(key.OID)
	l := &link{command: c, store: store, key: key}
	l.parent = side{relation: parent, columns: parent.Positions(key.References.Columns)}
	l.child = side{relation: child, columns: child.Positions(key.Columns)}
	for i, position := range l.parent.columns {
		p, c, err := function.ResolveComparison("=", parent.Columns[position].Type, child.Columns[l.child.columns[i]].Type)
		if err != nil {
			return nil, err
		}
		l.parent.compared, l.child.compared = append(l.parent.compared, p), append(l.child.compared, c)
	}
	for _, s := range []*side{&l.parent, &l.child} {
		if s.stored, err = c.Statement.Catalog().Descriptor(s.relation); err != nil {
			return nil, err
		}
		s.chooseIndex()
	}
	return l, nil
}

func (s *side) chooseIndex() {
	s.index = -1
	for i, position := range s.columns {
		if t := s.relation.Columns[position].Type; t.OID != s.compared[i].OID {
			if f, ok := function.FindCast(t, s.compared[i], function.Implicit); !ok || !f.Relabel {
				return
			}
		}
	}
	for i, x := range s.relation.Indexes {
		if !x.Plain() || len(x.Keys) < len(s.columns) {
			continue
		}
		order := make([]int, len(s.columns))
		for k := range order {
			order[k] = slices.Index(s.columns, s.relation.Position(x.Keys[k].Column))
		}
		if slices.Equal(slices.Sorted(slices.Values(order)), upTo(len(order))) {
			s.index, s.order = i, order
			return
		}
	}
}

// convert casts each column of b, as an assignment does.
func convert(env function.Env, b *vector.Batch, to []types.Type) (*vector.Batch, error) {
	exprs, ids, same := make([]*expr.Expr, len(to)), columnIDs(upTo(len(to))), true
	for i, v := range b.Cols {
		exprs[i] = expr.Column(ids[i], v.Type)
		if v.Type == to[i] || v.Type.OID == to[i].OID && to[i].Mod < 0 {
			continue
		}
		f, ok := function.FindCast(v.Type, to[i], function.Assignment)
		if !ok {
			return nil, pgerror.New(pgerror.CannotCoerce, "cannot cast type %s to %s", v.Type, to[i])
		}
		exprs[i], same = expr.Call(f, to[i], exprs[i]), false
	}
	if same || b.Len == 0 {
		return b, nil
	}
	p, err := expr.NewProjection(exprs, expr.Scope{Env: env, Input: ids})
	if err != nil {
		return nil, err
	}
	return p.Eval(b, nil)
}

// comparable returns values of the side's key as they are compared.
func (s *side) comparable(env function.Env, keys *vector.Batch) (*vector.Batch, error) {
	to := make([]types.Type, len(s.compared))
	for i, t := range s.compared {
		to[i] = types.Of(t.OID)
	}
	return convert(env, keys, to)
}

// matches pairs rows of a table with the keys that they have, by position.
type matches struct {
	ids  []int64
	keys []uint32
}

func (m *matches) add(id int64, key int) {
	m.ids, m.keys = append(m.ids, id), append(m.keys, uint32(key))
}

// found says which of n keys have a row.
func (m matches) found(n int) []bool {
	found := make([]bool, n)
	for _, key := range m.keys {
		found[key] = true
	}
	return found
}

// find returns the rows of a view that have the keys, which are comparable and free of NULLs:
// all of them, or else at least one for each key that has any.
func (s *side) find(env function.Env, view *table.View, keys *vector.Batch, all bool) (m matches, err error) {
	if s.index < 0 {
		return s.findByScan(env, view, keys, all)
	}
	ctx, ordered := env.Context(), pick(keys, s.order)
	if !all {
		var wanted table.Keys
		wanted.AddColumns(ordered)
		ids, err := view.Probe(ctx, s.index, &wanted)
		for i, id := range ids {
			if id != table.NoRow {
				m.add(id, i)
			}
		}
		return m, err
	}
	var key []byte
	for i := range keys.Len {
		key = appendKey(key[:0], ordered, i)
		ids, err := view.Find(ctx, s.index, []table.KeyRange{{Low: key, High: key}})
		if err != nil {
			return m, err
		}
		for _, id := range ids {
			m.add(id, i)
		}
	}
	return m, nil
}

func (s *side) findByScan(env function.Env, view *table.View, keys *vector.Batch, all bool) (m matches, err error) {
	wanted := make(map[string][]int, keys.Len)
	var key []byte
	for i := range keys.Len {
		key = appendKey(key[:0], keys, i)
		wanted[string(key)] = append(wanted[string(key)], i)
	}
	width := len(s.columns)
	err = Scan(env.Context(), view, append(slices.Clip(s.columns), storage.RowID), func(rows *vector.Batch) error {
		values, err := s.comparable(env, &vector.Batch{Len: rows.Len, Cols: rows.Cols[:width]})
		if err != nil {
			return err
		}
		for row, id := range words(rows.Cols[width]) {
			key = appendKey(key[:0], values, row)
			places := wanted[string(key)]
			for _, i := range places {
				m.add(id, i)
			}
			if places != nil && !all {
				delete(wanted, string(key))
			}
		}
		return nil
	})
	return m, err
}

// lock is find on the latest rows, and locks those that it returns.
func (l *link) lock(s *side, keys *vector.Batch, all bool, mode table.RowMode) (matches, error) {
	env := l.command.Env
	for locked := []int64(nil); keys.Len > 0; {
		view, err := l.store.Latest(s.stored)
		if err != nil {
			return matches{}, err
		}
		m, err := s.find(env, view, keys, all)
		if err != nil || slices.Equal(m.ids, locked) {
			return m, err
		}
		states, err := l.store.LockRows(env.Context(), s.stored, m.ids, mode, table.Block)
		moved := func(state table.RowState) bool { return state == table.Updated || state == table.Deleted }
		if err != nil || !slices.ContainsFunc(states, moved) {
			return m, err
		}
		locked = m.ids
	}
	return matches{}, nil
}

// Scan visits the given columns of all of a source's rows, on the caller's goroutine.
func Scan(ctx context.Context, source storage.Source, columns []int, visit func(*vector.Batch) error) error {
	parts, err := source.Parts(ctx)
	if err != nil {
		return err
	}
	reader := source.NewReader(columns)
	defer reader.Close()
	for _, part := range parts {
		units, err := part.Units(ctx)
		if err != nil {
			return err
		}
		for _, unit := range units {
			if err := scanUnit(ctx, reader, unit, len(columns), visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func scanUnit(ctx context.Context, reader storage.Reader, unit storage.Unit, width int, visit func(*vector.Batch) error) error {
	if err := reader.Open(ctx, unit); err != nil {
		return err
	}
	rows := vector.Batch{Cols: make([]*vector.Vector, width)}
	for start := 0; start < unit.Rows(); start += vector.BatchRows {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		n := min(vector.BatchRows, unit.Rows()-start)
		live, err := reader.Live(start, n)
		if rows.Len = n; live != nil {
			rows.Len = len(live)
		}
		for slot := 0; err == nil && rows.Len > 0 && slot < width; slot++ {
			rows.Cols[slot], err = reader.Read(slot, start, n, live)
		}
		if err == nil && rows.Len > 0 {
			err = visit(&rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
