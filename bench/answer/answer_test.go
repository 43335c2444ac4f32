package answer

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestSameValue(t *testing.T) {
	for _, c := range []struct {
		got, want string
		kind      Kind
		slack     float64
		same      bool
	}{
		{"a", "a", Text, 0, true},
		{"a ", "a", Text, 0, false},
		{"01", "1", Text, 0, false},
		{"", Null, Text, 0, false},
		{"NULL", Null, Text, 0, false},
		{Null, Null, Decimal, 0, true},
		{Null, "0", Integer, 0, false},
		{"0", Null, Float64, 0, false},
		{"5.00", "5", Integer, 0, true},
		{"5.4", "5", Integer, 0, false},
		{"9007199254740993", "9007199254740992", Integer, 0, false},
		{"0", "0.0000", Decimal, 0, true},
		{"1.2349", "1.23", Decimal, 0, true},
		{"-1.235", "-1.24", Decimal, 0, true},
		{"1.235", "1.23", Decimal, 0, false},
		{"1.2", "1.23", Decimal, 0, false},
		{"123456789012345678.01", "123456789012345678.02", Decimal, 0, false},
		{"0.33333333333333333333", "0.3333333333333333", Float64, 0, true},
		{"0.333333", "0.3333333333333333", Float64, 0, false},
		{"0.333333333", "0.33333334", Float32, 0, true},
		{"0.00000000000000000000", "0", Float64, 0, true},
		{"Infinity", "+Inf", Float64, 0, true},
		{"1", "+Inf", Float64, 0, false},
		{"NaN", "1", Float64, 0, false},
		{"0.58", "0.57", Float64, 0.011, true},
		{"0.59", "0.57", Float64, 0.011, false},
	} {
		if got := sameValue(c.got, c.want, c.kind, c.slack); got != c.same {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestSplitQuery(t *testing.T) {
	for sql, want := range map[string]splitSQL{
		"select 1;":                             {"select 1", false, 0},
		"select a from t ORDER BY a LIMIT 5;":   {"select a from t ORDER BY a ", true, 0},
		"from t order by a limit 5 offset 20":   {"from t order by a ", true, 20},
		"from (from t order by a limit 5) s":    {"from (from t order by a limit 5) s", false, 0},
		`select 'order (', "limit" -- order by`: {`select 'order (', "limit" -- order by`, false, 0},
	} {
		if got := splitQuery(sql); got != want {
			t.Errorf("splitQuery(%q) = %+v, want %+v", sql, got, want)
		}
	}
}

// letters makes a result with a row for each letter.
func letters(s string) *Result {
	r := &Result{Columns: []Column{{Name: "v"}}}
	for _, letter := range s {
		r.Rows = append(r.Rows, Row{string(letter)})
	}
	return r
}

func TestCheckTies(t *testing.T) {
	// Rows in the order of a key that the result does not show; those of one string are tied.
	groups := []string{"m", "abb", "cc", "xyz"}
	for _, c := range []struct {
		offset, limit int
		got           string
		right         bool
	}{
		{0, 9, "mabbccxyz", true},
		{0, 9, "mbabcczxy", true},
		{0, 9, "ambbccxyz", false}, // Out of order.
		{0, 9, "maabccxyz", false}, // A row twice.
		{0, 9, "mabbccxy", false},
		{0, 7, "mabbccz", true}, // The limit cuts a group.
		{0, 7, "mabbccq", false},
		{0, 3, "mbb", true},
		{0, 3, "mac", false},
		{2, 3, "bac", true}, // So does the offset.
		{2, 3, "mac", false},
		{7, 2, "zx", true},
	} {
		reference := func(sql string) (*Result, error) {
			var all []byte
			for _, group := range groups {
				all = append(all, group...)
				if strings.Contains(sql, "DESC") {
					slices.Reverse(all[len(all)-len(group):])
				}
			}
			if strings.Contains(sql, "limit") {
				all = all[c.offset:][:c.limit]
			}
			return letters(string(all)), nil
		}
		sql := fmt.Sprintf("select v from t order by k limit %d offset %d", c.limit, c.offset)
		if err := Check(sql, letters(c.got), reference, nil); (err == nil) != c.right {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestCheckColumnCount(t *testing.T) {
	reference := func(string) (*Result, error) { return letters(""), nil }
	if Check("select v from t", &Result{}, reference, nil) == nil {
		t.Error("an empty answer with a column missing was accepted")
	}
}
