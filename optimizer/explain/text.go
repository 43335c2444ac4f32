package explain

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/optimizer"
)

// Text returns the lines of EXPLAIN (FORMAT TEXT).
func Text(r *optimizer.Result, opts Options) []string {
	w := textWriter{result: r, opts: opts}
	w.item(describeAll(r, opts), "", "")
	if opts.Steering != nil {
		w.lines = append(w.lines, opts.Steering.lines(r, opts)...)
	}
	if opts.Verbose {
		w.lines = append(w.lines, "Rule Signature: "+strings.Join(r.Signature.Names(), ", "))
	}
	if opts.Summary {
		w.lines = append(w.lines, fmt.Sprintf("Planning Time: %.3f ms", milliseconds(opts.PlanningTime)))
		if opts.Profile != nil {
			w.lines = append(w.lines, fmt.Sprintf("Execution Time: %.3f ms", milliseconds(opts.ExecutionTime)))
		}
	}
	return w.lines
}

type textWriter struct {
	result *optimizer.Result
	opts   Options
	lines  []string
}

func (w *textWriter) item(it *item, indent, arrow string) {
	defer func(parent *optimizer.Result) { w.result = parent }(w.result)
	w.result = cmp.Or(it.result, w.result)
	if it.subplan != "" {
		w.lines = append(w.lines, indent+it.subplan)
		indent += "  "
	}
	w.lines = append(w.lines, indent+arrow+it.title+w.measures(it))
	indent += strings.Repeat(" ", len(arrow)+2)
	for _, p := range it.details {
		for _, line := range p.value.lines() {
			w.lines = append(w.lines, indent+p.key+": "+line)
		}
	}
	for _, child := range it.children {
		w.item(child, indent, "->  ")
	}
}

func (w *textWriter) measures(it *item) string {
	var parts []string
	if w.opts.Costs {
		e := w.result.Estimate(it.node)
		parts = append(parts, fmt.Sprintf("(cost=%.2f..%.2f rows=%d width=%d)", shownCost(startupCost(w.result, it.node)), shownCost(e.Cost), rounded(e.Rows), rounded(e.Width)))
	}
	if w.opts.Profile != nil {
		switch a := perLoop(w.opts.Profile[it.node]); {
		case a.Loops == 0:
			parts = append(parts, "(never executed)")
		case w.opts.Timing:
			parts = append(parts, fmt.Sprintf("(actual time=0.000..%.3f rows=%d loops=%d)", milliseconds(a.Time), a.Rows, a.Loops))
		default:
			parts = append(parts, fmt.Sprintf("(actual rows=%d loops=%d)", a.Rows, a.Loops))
		}
	}
	if parts == nil {
		return ""
	}
	return "  " + strings.Join(parts, " ")
}

func rounded(f float64) count { return count(min(math.Round(f), 1e18)) }

func (t text) lines() []string { return []string{string(t)} }

func (l list) lines() []string { return []string{strings.Join(l, ", ")} }

func (c count) lines() []string { return []string{strconv.FormatInt(int64(c), 10)} }

func (d decimal) lines() []string { return []string{strconv.FormatFloat(float64(d), 'f', 3, 64)} }

func (o object) lines() []string {
	parts := make([]string, len(o))
	for i, p := range o {
		parts[i] = p.key + "=" + strings.Join(p.value.lines(), "; ")
	}
	return []string{strings.Join(parts, "  ")}
}

func (os objects) lines() []string {
	var lines []string
	for _, o := range os {
		lines = append(lines, o.lines()...)
	}
	return lines
}

func (b boolean) lines() []string { return []string{strconv.FormatBool(bool(b))} }
