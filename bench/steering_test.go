package main

import "testing"

func TestYearsAreShiftedOnlyWhereThereAreSales(t *testing.T) {
	for _, c := range []struct {
		sql, want string
		ok        bool
	}{
		{"d_year = 2000 + 1 AND d_date > '1998-03-11'", "d_year = 2001 + 1 AND d_date > '1999-03-11'", true},
		{"d_year = 2001+1", "d_year = 2002+1", false},
		{"d_month_seq BETWEEN 1200 AND 1200 + 11", "d_month_seq BETWEEN 1212 AND 1212 + 11", true},
		{"d_month_seq < 1212 + 12 + 11", "d_month_seq < 1224 + 12 + 11", false},
		{"price > 1200", "price > 1200", true},
	} {
		if got, ok := shiftYears(c.sql, 1); got != c.want || ok != c.ok {
			t.Errorf("%s: got %s, %v", c.sql, got, ok)
		}
	}
}
