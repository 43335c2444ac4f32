package function

import (
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Sequences is the sequences as one statement of a session sees them. It is safe for concurrent use.
type Sequences interface {
	// Find returns the OID of a relation whose name is written as in SQL.
	Find(name string) (uint32, error)
	// Next fills out with a sequence's next values.
	Next(oid uint32, out []int64) error
	// Current returns the value that the session got last from a sequence.
	Current(oid uint32) (int64, error)
	// Last returns the value that the session got last from any.
	Last() (int64, error)
	// Set moves a sequence. Unless used, value is the next that it gives.
	Set(oid uint32, value int64, used bool) error
}

func init() {
	for _, sequence := range []types.Type{types.Text, types.Regclass} {
		scalar("nextval", takes(sequence), types.Int8, loop(nextValues, true)).volatile()
		scalar("currval", takes(sequence), types.Int8, perRow(currentValue)).volatile()
		scalar("setval", takes(sequence, types.Int8), types.Int8, perRow(setValue)).volatile()
		scalar("setval", takes(sequence, types.Int8, types.Bool), types.Int8, perRow(setValue)).volatile()
	}
	scalar("lastval", nil, types.Int8, env0(func(env Env) (int64, error) { return env.Sequences().Last() })).volatile()
}

func sequenceAt(env Env, names *vector.Vector, row int) (uint32, error) {
	if names.Spanned() {
		return env.Sequences().Find(string(names.Bytes(row)))
	}
	return uint32(names.Words[row]), nil
}

// nextValues advances a sequence once for each run of rows that name it.
func nextValues(env Env, args []*vector.Vector, out *vector.Vector) error {
	for start, end := 0, 0; start < out.Len; start = end {
		for end = start + 1; end < out.Len && vector.Compare(args[0], start, args[0], end) == 0; {
			end++
		}
		oid, err := sequenceAt(env, args[0], start)
		if err == nil {
			err = env.Sequences().Next(oid, out.Words[start:end])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func currentValue(c *call) (int64, error) {
	oid, err := sequenceAt(c.env, c.args[0], c.row)
	if err != nil {
		return 0, err
	}
	return c.env.Sequences().Current(oid)
}

func setValue(c *call) (int64, error) {
	oid, err := sequenceAt(c.env, c.args[0], c.row)
	if err != nil {
		return 0, err
	}
	return c.int(1), c.env.Sequences().Set(oid, c.int(1), len(c.args) == 2 || c.int(2) != 0)
}
