package main

import (
	"fmt"
	"slices"
	"strings"
)

// windowCall returns a call whose result does not depend on the order of peers.
func (g *generator) windowCall(s scope, k *kind) (string, bool) {
	s.windows = false
	f, ok := g.form(g.oneOf("window ", "aggregate "), k, func(f form) bool {
		return strings.Contains(f.text, "$over") || strings.Contains(f.text, "$peers") || strings.Contains(f.text, "$ordered") && s.key != nil
	})
	if !ok {
		return "", false
	}
	return g.expand(f, k, func(arg *kind) string { return g.expr(s, arg, g.IntN(2)) }, func(clause string) string {
		switch clause {
		case "filter":
			return g.filter(s)
		case "over":
			return g.filter(s) + " " + g.over(s, s.key != nil && g.chance(40))
		}
		return g.over(s, clause == "ordered")
	}), true
}

// rangeOffsets holds the offsets of a RANGE frame for each type of its sort key.
var rangeOffsets = map[string][]string{
	"small":       list("0|1|2::int2|40000"),
	"int":         list("0|1|2|5|2147483647|9223372036854775807"),
	"big":         list("0|1|3|9223372036854775807"),
	"numeric":     list("0|0.5|1|'Infinity'::numeric"),
	"real":        list("0|1.5"),
	"float":       list("0|0.5|2|'Infinity'::float8"),
	"date":        list("interval '1 day'|interval '1 mon'|interval '36 hours'"),
	"time":        list("interval '1 hour'|interval '13 hours'"),
	"timetz":      list("interval '1 hour'|interval '13 hours'"),
	"timestamp":   list("interval '0'|interval '1 mon'|interval '10 days'"),
	"timestamptz": list("interval '1 hour'|interval '1 day'|interval '1 year'"),
	"interval":    list("interval '1 hour'|interval '29 days'"),
}

// over returns an OVER clause. If total, no two rows are peers.
func (g *generator) over(s scope, total bool) string {
	partition := g.maybe(50, func() string { return "PARTITION BY " + g.expr(s, g.kindIn(s), g.IntN(2)) })
	var order []string
	var last *kind
	for range g.IntN(3) {
		last = g.kindIn(s)
		order = append(order, g.expr(s, last, g.IntN(2))+" "+g.word("direction"))
	}
	if total {
		order, last = slices.Concat(order, s.key), nil
	}
	if len(order) == 0 {
		return "OVER (" + partition + ")"
	}
	frame := ""
	switch n := g.IntN(10); {
	case n < 5 && total:
		frame = g.frame("ROWS", words["few"])
	case n < 5 && len(order) == 1 && rangeOffsets[last.name] != nil:
		frame = g.frame("RANGE", rangeOffsets[last.name])
	case n < 7:
		frame = g.frame("GROUPS", words["few"])
	case n < 8:
		frame = g.frame("RANGE", nil)
	}
	return fmt.Sprintf("OVER (%s ORDER BY %s %s)", partition, strings.Join(order, ", "), frame)
}

func (g *generator) frame(unit string, offsets []string) string {
	bounds := []string{"UNBOUNDED PRECEDING", "CURRENT ROW", "UNBOUNDED FOLLOWING"}
	if offsets != nil {
		bounds = []string{bounds[0], "$ PRECEDING", bounds[1], "$ FOLLOWING", bounds[2]}
	}
	bound := func(i int) string {
		if rest, ok := strings.CutPrefix(bounds[i], "$"); ok {
			return pick(g.Rand, offsets) + rest
		}
		return bounds[i]
	}
	start := g.IntN(len(bounds) - 1)
	end := max(start, 1)
	end += g.IntN(len(bounds) - end)
	exclusion := g.oneOf("", "", "", "EXCLUDE CURRENT ROW", "EXCLUDE GROUP", "EXCLUDE TIES")
	return fmt.Sprintf("%s BETWEEN %s AND %s %s", unit, bound(start), bound(end), exclusion)
}
