package explain

import (
	"github.com/winnowdb/winnow/optimizer"
	"github.com/winnowdb/winnow/optimizer/rules"
)

// Steering says why a plan is not the default one.
type Steering struct {
	Reason string
	// Query is the id of its template.
	Query   int64
	Config  rules.Config
	Default *optimizer.Result
}

// properties compares the steered plan r with the default one.
func (s *Steering) properties(r *optimizer.Result, opts Options) object {
	o := object{{"Chosen By", text(s.Reason)}, {"Query Id", count(s.Query)}}
	add := func(key string, set rules.Set) {
		if set != 0 {
			o = append(o, property{key, list(set.Names())})
		}
	}
	add("Enabled Rules", s.Config.Enabled())
	add("Disabled Rules", s.Config.Disabled())
	add("Signature Gains", r.Signature&^s.Default.Signature)
	add("Signature Loses", s.Default.Signature&^r.Signature)
	if opts.Costs {
		o = append(o, property{"Default Cost", shownCost(s.Default.Estimate(s.Default.Query.Root).Cost)})
	}
	return o
}

func (s *Steering) lines(r *optimizer.Result, opts Options) []string {
	lines := []string{"Steered Plan"}
	for _, p := range s.properties(r, opts) {
		lines = append(lines, "  "+p.key+": "+p.value.lines()[0])
	}
	return lines
}
