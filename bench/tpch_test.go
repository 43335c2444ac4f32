package main

import (
	"reflect"
	"strings"
	"testing"
)

func TestVariantsAreSeededAndVary(t *testing.T) {
	generate := func(seed uint64) []query {
		queries, err := tpchQueries(1, 8, seed)
		if err != nil {
			t.Fatal(err)
		}
		return queries
	}
	queries := generate(1)
	if !reflect.DeepEqual(queries, generate(1)) || reflect.DeepEqual(queries, generate(2)) {
		t.Error("the variants do not follow the seed")
	}
	texts := map[int]map[string]bool{}
	for _, q := range queries {
		if q.variant == 0 {
			texts[q.number] = map[string]bool{}
		}
		texts[q.number][q.sql] = true
	}
	for number := 1; number <= tpchQueryCount; number++ {
		if len(texts[number]) < 3 {
			t.Errorf("query %d has only %d different texts", number, len(texts[number]))
		}
	}
}

func TestFractionFollowsScale(t *testing.T) {
	for scale, want := range map[float64]string{0.01: "* 0.01\n", 1: "* 0.0001\n", 10: "* 0.00001\n"} {
		queries, err := tpchQueries(scale, 0, 1)
		if err != nil {
			t.Fatal(err)
		}
		if sql := queries[10].sql; !strings.Contains(sql, want) {
			t.Errorf("at scale %g, query 11 lacks %q:\n%s", scale, want, sql)
		}
	}
}

func TestSubstitute(t *testing.T) {
	if got, err := substitute("a b a", []string{"a", "b", "b", "c"}); err != nil || got != "b c b" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := substitute("a", []string{"x", "y"}); err == nil {
		t.Error("a missing value went unnoticed")
	}
}
