package table

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// Sequence says how a counter moves.
type Sequence struct {
	Start, Step, Min, Max int64
	Cycle                 bool
}

// CounterState is where a counter stands: Next gives Value itself unless it is Used.
type CounterState struct {
	Value int64
	Used  bool
}

// advance returns the state after one more value has been given, or false if there is none.
func (seq Sequence) advance(s CounterState) (CounterState, bool) {
	next := s.Value + seq.Step
	switch wrapped := next > s.Value != (seq.Step > 0); {
	case !s.Used:
		next = s.Value
	case !wrapped && next >= seq.Min && next <= seq.Max:
	case !seq.Cycle:
		return s, false
	case seq.Step > 0:
		next = seq.Min
	default:
		next = seq.Max
	}
	return CounterState{Value: next, Used: true}, true
}

func (s CounterState) encode() []byte {
	b := binary.BigEndian.AppendUint64(nil, uint64(s.Value))
	if s.Used {
		return append(b, 1)
	}
	return append(b, 0)
}

// A counter is stored this many values ahead, so that only few calls wait for the disk.
const loggedAhead = 256

type counters struct {
	mu    sync.Mutex
	byKey map[string]*counter
}

type counter struct {
	key []byte

	mu     sync.Mutex
	state  CounterState
	exists bool
	// The stored state is this many values of seq further on.
	ahead int
	seq   Sequence
}

func (db *DB) counter(key []byte) (*counter, error) {
	cs := &db.counters
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c := cs.byKey[string(key)]; c != nil {
		return c, nil
	}
	c := &counter{key: key}
	switch value, err := db.kv.Get(key); {
	case err != nil:
		return nil, err
	case len(value) == 9:
		c.state, c.exists = CounterState{Value: int64(binary.BigEndian.Uint64(value)), Used: value[8] == 1}, true
	case value != nil:
		return nil, errMalformed
	}
	if cs.byKey == nil {
		cs.byKey = make(map[string]*counter)
	}
	cs.byKey[string(key)] = c
	return c, nil
}

// Next fills out with the next values of the named counter, which begins at seq.Start, and returns
// how many it gave: fewer than asked if the sequence ran out. No transaction undoes it. A crash may skip values.
func (db *DB) Next(name string, seq Sequence, out []int64) (int, error) {
	return db.next(namedKey(counterSpace, name), seq, out)
}

func (db *DB) next(key []byte, seq Sequence, out []int64) (n int, err error) {
	c, err := db.counter(key)
	if err != nil {
		return 0, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.state
	if !c.exists {
		state = CounterState{Value: seq.Start}
	}
	for ; n < len(out); n++ {
		next, ok := seq.advance(state)
		if !ok {
			break
		}
		state, out[n] = next, next.Value
	}
	if n == 0 {
		return 0, nil
	}
	ahead := c.ahead - n
	if ahead < 0 || seq != c.seq {
		stored := state
		for ahead = 0; ahead < loggedAhead; ahead++ {
			stored, _ = seq.advance(stored)
		}
		if err := db.kv.Set(key, stored.encode(), true); err != nil {
			c.ahead = 0 // Either state may be the stored one.
			return 0, err
		}
	}
	c.state, c.exists, c.ahead, c.seq = state, true, ahead, seq
	return n, nil
}

// newNumber returns the id of a new table or segment.
func (db *DB) newNumber() (uint64, error) {
	var out [1]int64
	n, err := db.next([]byte{allocatorKey}, Sequence{Start: 1, Step: 1, Min: 1, Max: math.MaxInt64}, out[:])
	if err == nil && n == 0 {
		err = pgerror.New(pgerror.ProgramLimitExceeded, "out of storage ids")
	}
	return uint64(out[0]), err
}

// Counter returns the state of a counter, or false if it has never been advanced or set.
func (db *DB) Counter(name string) (CounterState, bool, error) {
	c, err := db.counter(namedKey(counterSpace, name))
	if err != nil {
		return CounterState{}, false, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state, c.exists, nil
}

// SetCounter moves a counter.
func (db *DB) SetCounter(name string, state CounterState) error {
	c, err := db.counter(namedKey(counterSpace, name))
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := db.kv.Set(c.key, state.encode(), true); err != nil {
		c.ahead = 0 // Either state may be the stored one.
		return err
	}
	c.state, c.exists, c.ahead = state, true, 0
	return nil
}

// DropCounter forgets a counter, which nobody may be using.
func (db *DB) DropCounter(name string) error {
	key := namedKey(counterSpace, name)
	db.counters.mu.Lock()
	defer db.counters.mu.Unlock()
	delete(db.counters.byKey, string(key))
	return db.kv.Set(key, nil, false)
}

// saveCounters stores the true states, so that a clean restart skips no value.
func (db *DB) saveCounters() error {
	b := db.kv.NewBatch()
	for _, c := range db.counters.byKey {
		if c.ahead > 0 {
			b.Set(c.key, c.state.encode())
		}
	}
	return b.Commit(true)
}
