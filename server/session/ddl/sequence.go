package ddl

import (
	"math"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/table"
)

type sequenceOptions = map[string]*pg.DefElem

func errSequence(format string, args ...any) error {
	return pgerror.New(pgerror.InvalidParameterValue, format, args...)
}

// typeRange returns the least and the greatest value of an integer type.
func typeRange(t types.Type) (lo, hi int64, ok bool) {
	hi, ok = map[types.OID]int64{types.OIDInt2: math.MaxInt16, types.OIDInt4: math.MaxInt32, types.OIDInt8: math.MaxInt64}[t.OID]
	return -hi - 1, hi, ok
}

// retype changes a sequence's type. Bounds that were the old type's become the new one's.
func retype(q *catalog.Sequence, to types.Type, what string) error {
	oldLo, oldHi, _ := typeRange(q.Type)
	lo, hi, ok := typeRange(to)
	if !ok {
		return errSequence("%s type must be smallint, integer, or bigint", what)
	}
	if q.Type = to; q.Min == oldLo {
		q.Min = lo
	}
	if q.Max == oldHi {
		q.Max = hi
	}
	return nil
}

// configure applies options to a sequence. A new one takes the defaults for those that are left out.
func (d *command) configure(q *catalog.Sequence, options sequenceOptions, isNew bool) (err error) {
	if option := options["as"]; option != nil {
		to, err := binder.BindType(d.ctx, option.Arg.GetTypeName(), d.binderOptions())
		if err != nil {
			return err
		}
		if err := retype(q, to, "sequence"); err != nil {
			return err
		}
	}
	set := func(field *int64, name string, otherwise int64) {
		switch option := options[name]; {
		case err != nil:
		case option.GetArg() != nil:
			*field, err = optionInt(option)
		case option != nil || isNew:
			*field = otherwise
		}
	}
	set(&q.Step, "increment", 1)
	lo, hi, _ := typeRange(q.Type)
	first := &q.Min
	if q.Step > 0 {
		lo = 1
	} else {
		hi, first = -1, &q.Max
	}
	set(&q.Min, "minvalue", lo)
	set(&q.Max, "maxvalue", hi)
	set(&q.Start, "start", *first)
	set(&q.Cache, "cache", 1)
	if option := options["cycle"]; option != nil && err == nil {
		q.Cycle, err = optionBool(option)
	}
	if err != nil {
		return err
	}
	return checkSequence(q)
}

func checkSequence(q *catalog.Sequence) error {
	switch lo, hi, _ := typeRange(q.Type); {
	case q.Step == 0:
		return errSequence("INCREMENT must not be zero")
	case q.Max < lo || q.Max > hi:
		return errSequence("MAXVALUE (%d) is out of range for sequence data type %s", q.Max, q.Type)
	case q.Min < lo || q.Min > hi:
		return errSequence("MINVALUE (%d) is out of range for sequence data type %s", q.Min, q.Type)
	case q.Min >= q.Max:
		return errSequence("MINVALUE (%d) must be less than MAXVALUE (%d)", q.Min, q.Max)
	case q.Cache <= 0:
		return errSequence("CACHE (%d) must be greater than zero", q.Cache)
	}
	return checkWithin(q, "START", q.Start)
}

func checkWithin(q *catalog.Sequence, what string, value int64) error {
	switch {
	case value < q.Min:
		return errSequence("%s value (%d) cannot be less than MINVALUE (%d)", what, value, q.Min)
	case value > q.Max:
		return errSequence("%s value (%d) cannot be greater than MAXVALUE (%d)", what, value, q.Max)
	}
	return nil
}

func (d *command) newSequence(v *pg.RangeVar, ifNotExists bool, q catalog.Sequence) (*draft, error) {
	t, err := d.newRelation(catalog.KindSequence, v, ifNotExists)
	if t != nil {
		q.Counter = t.OID
		t.Sequence, t.Columns = &q, catalog.SequenceColumns()
	}
	return t, err
}

func (d *command) createSequence(stmt *pg.CreateSeqStmt) error {
	t, err := d.newSequence(stmt.Sequence, stmt.IfNotExists, catalog.Sequence{Type: types.Int8})
	if t == nil {
		return err
	}
	if err := t.changeSequence(stmt.Options); err != nil {
		return err
	}
	return t.save()
}

func (d *command) alterSequence(stmt *pg.AlterSeqStmt) error {
	r, err := d.requiredOf(pg.ObjectType_OBJECT_SEQUENCE, stmt.Sequence, table.ShareRowExclusive, stmt.MissingOk)
	if r == nil {
		return err
	}
	return d.edit(r.OID, func(t *draft) error { return t.changeSequence(stmt.Options) })
}

// changeSequence applies the options of CREATE SEQUENCE or ALTER SEQUENCE.
func (t *draft) changeSequence(nodes []*pg.Node) error {
	options, err := distinctOptions(nodes)
	if err != nil {
		return err
	}
	if option := options["sequence_name"]; option != nil {
		return pgerror.New(pgerror.SyntaxError, "invalid sequence option SEQUENCE NAME").At(option.Location)
	}
	state, err := t.stmt.Catalog().SequenceState(t.Relation)
	if err != nil {
		return err
	}
	if err := t.configure(t.Sequence, options, t.old == nil); err != nil {
		return err
	}
	if option := options["owned_by"]; option != nil {
		if err := t.setOwningColumn(names(option.Arg.GetList().GetItems())); err != nil {
			return err
		}
	}
	switch option := options["restart"]; {
	case option.GetArg() != nil:
		value, err := optionInt(option)
		if err != nil {
			return err
		}
		return t.restart(value)
	case option != nil:
		return t.restart(t.Sequence.Start)
	case t.old == nil:
		return nil
	}
	if err := checkWithin(t.Sequence, "RESTART", state.Value); err != nil || t.Sequence.Start == t.old.Sequence.Start {
		return err
	}
	// One that has never moved stays at its old start.
	return t.stmt.Catalog().SetSequenceState(t.Relation, state)
}

// restart moves a sequence to a new counter, so that a rollback goes back to the old one.
func (t *draft) restart(value int64) (err error) {
	if err := checkWithin(t.Sequence, "RESTART", value); err != nil {
		return err
	}
	if t.Sequence.Counter, err = t.tx.NewOID(); err != nil || value == t.Sequence.Start {
		return err
	}
	return t.stmt.Catalog().SetSequenceState(t.Relation, table.CounterState{Value: value})
}

func (t *draft) setOwningColumn(parts []string) error {
	q := t.Sequence
	if q.Identity {
		return pgerror.New(pgerror.FeatureNotSupported, "cannot change ownership of identity sequence")
	}
	if len(parts) == 1 {
		if q.Table, q.Column = 0, 0; parts[0] != "none" {
			return pgerror.New(pgerror.SyntaxError, "invalid OWNED BY option").WithHint("Specify OWNED BY table.column or OWNED BY NONE.")
		}
		return nil
	}
	v, err := rangeVar(parts[:len(parts)-1])
	if err != nil {
		return err
	}
	r, err := t.requiredOf(pg.ObjectType_OBJECT_TABLE, v, table.AccessShare, false)
	if err != nil {
		return err
	}
	c := r.ColumnNamed(parts[len(parts)-1])
	switch {
	case r.Owner != t.Owner:
		return pgerror.New(pgerror.ObjectNotInPrerequisiteState, "sequence must have same owner as table it is linked to")
	case r.Schema != t.Schema:
		return pgerror.New(pgerror.ObjectNotInPrerequisiteState, "sequence must be in same schema as table it is linked to")
	case c == nil:
		return errNoColumn(r, parts[len(parts)-1])
	}
	q.Table, q.Column = r.OID, c.ID
	return nil
}

func (t *draft) addIdentity(c *catalog.Column, clause *pg.Constraint) error {
	c.Identity = catalog.Identity(clause.GeneratedWhen)
	return t.addSequence(c, clause.Options)
}

// addSequence makes the sequence of a serial or identity column.
func (t *draft) addSequence(c *catalog.Column, nodes []*pg.Node) error {
	options, err := distinctOptions(nodes)
	if err != nil {
		return err
	}
	for _, name := range []string{"as", "owned_by", "restart"} {
		if option := options[name]; option != nil {
			return pgerror.New(pgerror.SyntaxError, "conflicting or redundant options").At(option.Location)
		}
	}
	q := catalog.Sequence{Type: types.Int8}
	if err := retype(&q, c.Type, "identity column"); err != nil {
		return err
	}
	if err := t.configure(&q, options, true); err != nil {
		return err
	}
	name := ""
	if parts := names(options["sequence_name"].GetArg().GetList().GetItems()); len(parts) > 0 {
		name = parts[len(parts)-1]
	}
	return t.attachSequence(c, name, q)
}

// attachSequence stores a sequence that a column owns and takes its default from. An empty name is chosen.
func (t *draft) attachSequence(c *catalog.Column, name string, q catalog.Sequence) (err error) {
	if name == "" {
		if name, err = chooseName(t.Name, []string{c.Name}, "seq", t.freeRelationName); err != nil {
			return err
		}
	}
	q.Table, q.Column, q.Identity = t.OID, c.ID, c.Identity != ""
	s, err := t.newSequence(&pg.RangeVar{Schemaname: t.snapshot().Schema(t.Schema).Name, Relname: name, Location: -1}, false, q)
	if err != nil {
		return err
	}
	s.Owner = t.Owner
	literal := expr.Literal(types.Text, types.TextValue(t.snapshot().QualifiedName(&s.Header)))
	c.Default, c.Sequences = "nextval("+strings.TrimSuffix(literal, "text")+"regclass)", []catalog.OID{s.OID}
	return s.save()
}
