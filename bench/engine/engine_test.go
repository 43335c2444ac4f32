package engine

import (
	"reflect"
	"testing"

	"github.com/winnowdb/winnow/bench/answer"
)

func TestDecimalText(t *testing.T) {
	for _, c := range []struct {
		unscaled string
		scale    int
		want     string
	}{{"1200", 2, "12.00"}, {"-5", 3, "-0.005"}, {"0", 2, "0.00"}, {"-70", 0, "-70"}} {
		if got := decimalText(c.unscaled, c.scale); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestParsePsql(t *testing.T) {
	for output, want := range map[string][]answer.Row{
		"a\n":                            nil,
		"a\x1e\n":                        {{""}},
		"a\x1fb\x1e1\x1f\x1d\x1e\x1fx\n": {{"1", answer.Null}, {"", "x"}},
	} {
		got, err := parsePsql(output)
		if err != nil || !reflect.DeepEqual(got.Rows, want) {
			t.Errorf("parsePsql(%q) = %v, %v; want %v", output, got, err, want)
		}
	}
}
