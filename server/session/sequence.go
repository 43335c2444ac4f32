package session

import (
	"sync"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// sequenceValues is what a session has got from sequences. No rollback undoes it.
type sequenceValues struct {
	mu      sync.Mutex
	current map[catalog.OID]int64
	// last is the sequence that was advanced last, or 0.
	last catalog.OID
}

func (v *sequenceValues) note(oid catalog.OID, value int64, advanced bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.current == nil {
		v.current = map[catalog.OID]int64{}
	}
	v.current[oid] = value
	if advanced {
		v.last = oid
	}
}

func (v *sequenceValues) get(oid catalog.OID) (value int64, ok bool, last catalog.OID) {
	v.mu.Lock()
	defer v.mu.Unlock()
	value, ok = v.current[oid]
	return value, ok, v.last
}

func (v *sequenceValues) forget() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.current, v.last = nil, 0
}

// sequences is function.Sequences.
type sequences struct{ *env }

func (e *env) Sequences() function.Sequences { return sequences{e} }

func (q sequences) Find(name string) (uint32, error) {
	found, err := q.Statement().FindWritten(q.ctx, name)
	if err != nil {
		return 0, err
	}
	return found.Head().OID, nil
}

// open returns a sequence, on which the user needs any of the privileges. writer names the function that is about to move it, if any.
func (q sequences) open(oid catalog.OID, wanted catalog.Privileges, writer string) (*catalog.Relation, error) {
	object := q.Statement().Snapshot().Object(oid)
	r, ok := object.(*catalog.Relation)
	switch {
	case object == nil || object.Head().Database != q.Statement().Database:
		return nil, pgerror.New(pgerror.UndefinedTable, "relation with OID %d does not exist", oid)
	case !ok || r.Sequence == nil:
		return nil, pgerror.New(pgerror.WrongObjectType, `"%s" is not a sequence`, object.Head().Name)
	case !q.Rights().Has(r, wanted) && !q.fillsIdentity(r, wanted):
		return nil, q.Rights().Check(r, wanted)
	case writer != "" && !r.Temporary:
		return r, q.session.checkWritable(writer)
	}
	return r, nil
}

const advancing = catalog.Usage | catalog.Update

// fillsIdentity reports whether the sequence is to be advanced for an identity column that the user may write.
func (q sequences) fillsIdentity(r *catalog.Relation, wanted catalog.Privileges) bool {
	owner := q.Statement().Snapshot().Relation(r.Sequence.Table)
	return wanted == advancing && r.Sequence.Identity && owner != nil && q.Rights().Has(owner, catalog.Insert|catalog.Update)
}

func (q sequences) Next(oid uint32, out []int64) error {
	r, err := q.open(oid, advancing, "nextval()")
	if err == nil {
		err = q.Statement().Catalog().Next(r, out)
	}
	if err == nil {
		q.session.sequences.note(oid, out[len(out)-1], true)
	}
	return err
}

func (q sequences) Current(oid uint32) (int64, error) {
	r, err := q.open(oid, catalog.Usage|catalog.Select, "")
	if err != nil {
		return 0, err
	}
	value, ok, _ := q.session.sequences.get(oid)
	if !ok {
		return 0, pgerror.New(pgerror.ObjectNotInPrerequisiteState, `currval of sequence "%s" is not yet defined in this session`, r.Name)
	}
	return value, nil
}

func (q sequences) Last() (int64, error) {
	_, _, last := q.session.sequences.get(0)
	if q.Statement().Snapshot().Relation(last) == nil {
		return 0, pgerror.New(pgerror.ObjectNotInPrerequisiteState, "lastval is not yet defined in this session")
	}
	return q.Current(last)
}

func (q sequences) Set(oid uint32, value int64, used bool) error {
	r, err := q.open(oid, catalog.Update, "setval()")
	if err != nil {
		return err
	}
	if bounds := r.Sequence; value < bounds.Min || value > bounds.Max {
		return pgerror.New(pgerror.NumericValueOutOfRange,
			`setval: value %d is out of bounds for sequence "%s" (%d..%d)`, value, r.Name, bounds.Min, bounds.Max)
	}
	if used {
		q.session.sequences.note(oid, value, false)
	}
	return q.Statement().Catalog().SetSequenceState(r, table.CounterState{Value: value, Used: used})
}
