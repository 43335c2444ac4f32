package catalog

import (
	"strconv"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/memtable"
	"github.com/winnowdb/winnow/storage/table"
)

func counterName(counter OID) string { return "sequence " + strconv.FormatUint(uint64(counter), 10) }

func counterOf(object Object) OID {
	if r, ok := object.(*Relation); ok && r.Sequence != nil {
		return r.Sequence.Counter
	}
	return 0
}

// Next fills out with the next values of a sequence.
func (c *Catalog) Next(r *Relation, out []int64) error {
	q := r.Sequence
	n, err := c.store.Next(counterName(q.Counter), table.Sequence{Start: q.Start, Step: q.Step, Min: q.Min, Max: q.Max, Cycle: q.Cycle}, out)
	if err != nil || n == len(out) {
		return err
	}
	end, limit := "maximum", q.Max
	if q.Step < 0 {
		end, limit = "minimum", q.Min
	}
	return pgerror.New(pgerror.SequenceGeneratorLimitExceeded, `nextval: reached %s value of sequence "%s" (%d)`, end, r.Name, limit)
}

// SequenceState returns where a sequence stands.
func (c *Catalog) SequenceState(r *Relation) (table.CounterState, error) {
	state, ok, err := c.store.Counter(counterName(r.Sequence.Counter))
	if !ok {
		state = table.CounterState{Value: r.Sequence.Start}
	}
	return state, err
}

// SetSequenceState moves a sequence.
func (c *Catalog) SetSequenceState(r *Relation, state table.CounterState) error {
	return c.store.SetCounter(counterName(r.Sequence.Counter), state)
}

// SequenceColumns returns the columns that every sequence has.
func SequenceColumns() []*Column {
	return []*Column{
		{ID: 1, Name: "last_value", Type: types.Int8, NotNull: true},
		{ID: 2, Name: "log_cnt", Type: types.Int8, NotNull: true},
		{ID: 3, Name: "is_called", Type: types.Bool, NotNull: true},
	}
}

func (c *Catalog) sequenceSource(r *Relation) (storage.Source, error) {
	state, err := c.SequenceState(r)
	row := []types.Value{types.IntValue(state.Value), types.IntValue(0), types.BoolValue(state.Used)}
	return memtable.FromRows(r.sourceColumns(), [][]types.Value{row}, 0), err
}
