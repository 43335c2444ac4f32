package function

import (
	"fmt"
	"testing"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

func TestResolveComparison(t *testing.T) {
	money := types.NumericOf(15, 2)
	for _, c := range []struct {
		left, right types.Type
		want        string
	}{
		{types.Int2, types.Int8, "smallint bigint"},
		{types.Int4, types.Unknown, "integer integer"},
		{types.Float4, types.Float8, "real double precision"},
		{types.Float4, types.Int4, "real double precision"},
		{money, types.Int4, "numeric(15,2) numeric"},
		{money, types.Unknown, "numeric(15,2) numeric"},
		{money, types.Float4, "double precision real"},
		{types.Oid, types.Int4, "oid oid"},
		{types.Varchar, types.Unknown, "character varying text"},
		{types.Varchar, types.Name, "character varying name"},
		{types.Bpchar, types.Text, "text text"},
		{types.Char, types.Text, "text text"},
		{types.Unknown, types.Unknown, "text text"},
		{types.Date, types.Timestamp, "timestamp without time zone timestamp without time zone"},
		{types.TimestampTZ, types.Date, "timestamp with time zone timestamp with time zone"},
		{types.Time, types.Interval, "interval interval"},
		{int4Array, types.Unknown, "integer[] integer[]"},
		{int4Array, float8Array, "operator does not exist: integer[] = double precision[]"},
		{types.Text, types.Int4, "operator does not exist: text = integer"},
		{types.JSON, types.JSON, "operator does not exist: json = json"},
	} {
		l, r, err := ResolveComparison("=", c.left, c.right)
		got := l.String() + " " + r.String()
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s = %s: got %s, want %s", c.left, c.right, got, c.want)
		}
	}
}

func TestCommonTypeKeepsASharedModifier(t *testing.T) {
	money := types.NumericOf(15, 2)
	for other, want := range map[types.Type]types.Type{money: money, types.NumericOf(9, 2): types.Numeric, types.Unknown: types.Numeric} {
		if got, err := CommonType("UNION", takes(money, other)); got != want || err != nil {
			t.Errorf("with %s: got %s, %v", other, got, err)
		}
	}
}

func TestMissingFunctionsAreUnsupported(t *testing.T) {
	for _, name := range missingFunctions {
		_, err := Resolve(name, takes(types.Text))
		if _, registered := KindOf(name); registered || pgerror.From(err).Code != pgerror.FeatureNotSupported {
			t.Errorf("%s: registered %t, error %v", name, registered, err)
		}
	}
}

func TestEveryOverloadIsDistinctAndComplete(t *testing.T) {
	seen := map[string]bool{}
	for _, f := range All() {
		signature := fmt.Sprintf("%s%d", f.Name, f.Args)
		if seen[signature] {
			t.Errorf("%s is registered twice", signature)
		}
		seen[signature] = true
		if f.NewKernel == nil && f.NewAccumulator == nil && f.Generate == nil && f.Kind != Window {
			t.Errorf("%s cannot be run", signature)
		}
	}
}
