package function

import (
	"testing"

	"github.com/winnowdb/winnow/sql/types"
)

func TestCastProperties(t *testing.T) {
	varchar := func(n int32) types.Type { return orPanic(types.Lookup("varchar", []int32{n})) }
	int8Array := orPanic(arrayTypeOf(types.Int8))
	type properties struct{ relabel, canFail, monotone bool }
	relabel := properties{relabel: true, monotone: true}
	for _, c := range []struct {
		from, to types.Type
		context  CastContext
		want     properties
	}{
		{types.Int4, types.Int8, Implicit, relabel},
		{varchar(5), types.Text, Implicit, relabel},
		{varchar(5), varchar(9), Implicit, relabel},
		{types.NumericOf(15, 2), types.Numeric, Implicit, relabel},
		{types.NumericOf(15, 2), types.NumericOf(20, 2), Implicit, relabel},
		{int4Array, int8Array, Implicit, relabel},
		{types.NumericOf(15, 2), types.NumericOf(20, 3), Implicit, properties{canFail: true, monotone: true}},
		{types.Int4, types.Numeric, Implicit, properties{monotone: true}},
		{types.Int8, types.Int4, Assignment, properties{canFail: true, monotone: true}},
		{types.Text, types.Bpchar, Implicit, properties{}},
		{types.Int4, types.Text, Assignment, properties{}},
		{types.Int4, varchar(3), Assignment, properties{canFail: true}},
		{types.Text, types.Int4, Explicit, properties{canFail: true}},
		{textArray, int4Array, Explicit, properties{canFail: true}},
		{types.Unknown, types.Date, Implicit, properties{canFail: true}},
	} {
		f, ok := FindCast(c.from, c.to, c.context)
		if !ok || (properties{f.Relabel, f.CanFail, f.Monotone}) != c.want {
			t.Errorf("%s to %s: got %+v, want %+v", c.from, c.to, f, c.want)
		}
		if c.context > Implicit {
			if _, ok := FindCast(c.from, c.to, c.context-1); ok {
				t.Errorf("%s to %s is allowed too freely", c.from, c.to)
			}
		}
		// Expressions are equal only if their functions are the same.
		if written, _ := FindCast(c.from, c.to, Explicit); (written == f) == (c.to == varchar(3)) {
			t.Errorf("%s to %s: the explicit cast is %p, the other %p", c.from, c.to, written, f)
		}
	}
	if _, ok := FindCast(types.Date, types.Int4, Explicit); ok {
		t.Error("a date can be cast to an integer")
	}
}
