package explain

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/optimizer"
)

// JSON returns the value of EXPLAIN (FORMAT JSON).
func JSON(r *optimizer.Result, opts Options) (string, error) {
	top := object{
		{"Plan", planObject(describeAll(r, opts), r, opts)},
		{"Rule Signature", list(r.Signature.Names())},
		{"Planning Time", decimal(milliseconds(opts.PlanningTime))},
	}
	if opts.Steering != nil {
		top = append(top, property{"Steered", opts.Steering.properties(r, opts)})
	}
	if opts.Profile != nil {
		top = append(top, property{"Execution Time", decimal(milliseconds(opts.ExecutionTime))})
	}
	var out bytes.Buffer
	encoder := newEncoder(&out)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(objects{top})
	return strings.TrimSuffix(out.String(), "\n"), err
}

func newEncoder(out *bytes.Buffer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder
}

func planObject(it *item, r *optimizer.Result, opts Options) object {
	o := slices.Clone(it.identity)
	r = cmp.Or(it.result, r)
	if it.relationship != "" {
		o = append(o, property{"Parent Relationship", text(it.relationship)})
	}
	if it.subplan != "" {
		o = append(o, property{"Subplan Name", text(it.subplan)})
	}
	if opts.Costs {
		e := r.Estimate(it.node)
		o = append(o, property{"Startup Cost", shownCost(startupCost(r, it.node))}, property{"Total Cost", shownCost(e.Cost)},
			property{"Plan Rows", rounded(e.Rows)}, property{"Plan Width", rounded(e.Width)})
	}
	if opts.Profile != nil {
		a := perLoop(opts.Profile[it.node])
		if opts.Timing {
			o = append(o, property{"Actual Startup Time", decimal(0)}, property{"Actual Total Time", decimal(milliseconds(a.Time))})
		}
		o = append(o, property{"Actual Rows", count(a.Rows)}, property{"Actual Loops", count(a.Loops)})
	}
	o = append(o, it.details...)
	if len(it.children) > 0 {
		plans := make(objects, len(it.children))
		for i, child := range it.children {
			plans[i] = planObject(child, r, opts)
		}
		o = append(o, property{"Plans", plans})
	}
	return o
}

// MarshalJSON writes the properties in order, which a map would not.
func (o object) MarshalJSON() ([]byte, error) {
	out := bytes.NewBufferString("{")
	encoder := newEncoder(out)
	for i, p := range o {
		if i > 0 {
			out.WriteByte(',')
		}
		if err := encoder.Encode(p.key); err != nil {
			return nil, err
		}
		out.WriteByte(':')
		if err := encoder.Encode(p.value); err != nil {
			return nil, err
		}
	}
	out.WriteByte('}')
	return out.Bytes(), nil
}
