package constraints

import (
	"slices"

	"github.com/winnowdb/winnow/sql/expr"
)

// maxGrowth is the most nodes that a fact may gain by having aliases spelled out.
// Stacked projections that each use a column twice would otherwise double it every time.
const maxGrowth = 200

// phrase is a term as an expression on the chosen columns. The zero value says that there is none.
type phrase struct {
	expr *expr.Expr
	size int32
	// reads says that it reads a column, and carried that it took a term for an equal one.
	reads, carried bool
	tried          bool
}

// restater puts terms in words of some columns.
type restater struct {
	*Set
	// exact holds the phrase of each term, and alike the shortest of each class.
	exact, alike []phrase
}

func (s *Set) restaterOn(cols []expr.ColID) restater {
	terms := make([]term, len(cols))
	for i, id := range cols {
		terms[i] = s.columnTerm(id, s.meta.Column(id).Type)
	}
	r := restater{s, make([]phrase, len(s.nodes)), make([]phrase, len(s.nodes))}
	for i, t := range terms {
		if !r.exact[t].tried && !s.nodes[t].ground {
			r.exact[t] = phrase{expr: s.meta.Ref(cols[i]), size: 1, reads: true, tried: true}
		}
	}
	return r
}

// say returns t itself if the columns allow, and otherwise a term of its class.
func (r restater) say(t term) phrase {
	if p := r.sayExactly(t); p.expr != nil {
		return p
	}
	root := r.find(t)
	if !r.alike[root].tried {
		best := phrase{tried: true}
		r.alike[root] = best
		for m := r.nodes[t].next; m != t; m = r.nodes[m].next {
			if p := r.sayExactly(m); p.expr != nil && (best.expr == nil || p.size < best.size) {
				best, best.carried = p, true
			}
		}
		r.alike[root] = best
	}
	return r.alike[root]
}

func (r restater) sayExactly(t term) phrase {
	if !r.exact[t].tried {
		// Equalities may lead back to t, and then find that it has no phrase.
		r.exact[t].tried = true
		r.exact[t] = r.spell(t)
	}
	return r.exact[t]
}

// spell returns t's operation on the phrases of its arguments.
func (r restater) spell(t term) phrase {
	const huge = 1 << 28
	n, p := &r.nodes[t], phrase{size: 1, tried: true}
	if n.op == opValue {
		p = r.say(n.args[0])
		p.tried = true
		return p
	}
	if n.source == nil {
		return p
	}
	for _, arg := range n.args {
		part := r.say(arg)
		if part.expr == nil {
			return phrase{tried: true}
		}
		p.size, p.reads, p.carried = min(p.size+part.size, huge), p.reads || part.reads, p.carried || part.carried
	}
	if p.expr = n.source; len(n.args) > 0 {
		args := make([]*expr.Expr, len(n.args))
		for i, arg := range n.args {
			args[i] = r.say(arg).expr
		}
		p.expr = n.source.WithArgs(args...)
	}
	return p
}

// informative reports whether a phrase of the condition t is worth having: it is not x = x, nor too long.
func (r restater) informative(t term, p phrase, limit int) bool {
	if p.expr == nil || !p.reads || int(p.size) > limit {
		return false
	}
	n := &r.nodes[t]
	return n.op != expr.OpEq && n.op != expr.OpNotDistinct || r.find(n.args[0]) != r.find(n.args[1])
}

// weaken returns a condition on the columns that t implies and that cannot fail, or nil:
// (a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4) gives a.x = 1 OR a.x = 3.
func (r restater) weaken(t term, limit int) *expr.Expr {
	if p := r.say(t); r.informative(t, p, limit) && !p.expr.CanFail() {
		return p.expr
	}
	n := &r.nodes[t]
	if n.op != expr.OpAnd && n.op != expr.OpOr || int(n.breadth) > min(limit, maxBreadth) {
		return nil
	}
	var parts []*expr.Expr
	seen := map[uint64]*expr.Expr{}
	for _, arg := range n.args {
		part := r.weaken(arg, limit)
		if part == nil && n.op == expr.OpOr {
			return nil
		}
		if part == nil {
			continue
		}
		if hash := part.Hash(); seen[hash] == nil || !seen[hash].Equal(part) {
			seen[hash], parts = part, append(parts, part)
		}
	}
	switch {
	case parts == nil:
		return nil
	case n.op == expr.OpOr:
		return expr.Or(parts...)
	}
	return expr.And(parts...)
}

// On returns what is known about cols alone: at most one fact for each that is stored, and IS NOT NULL for each column.
// A fact may fail on other rows than these.
func (s *Set) On(cols []expr.ColID) []Fact { return s.restaterOn(cols).factsOn(cols) }

func (r restater) factsOn(cols []expr.ColID) []Fact {
	var facts []Fact
	places := map[term]int{}
	for _, stated := range r.facts {
		// A CHECK allows NULL, which other facts may have ruled out.
		if part, _, ok := r.unwrap(stated.term, isTrue); ok && r.nodes[stated.term].op == expr.OpCoalesce && r.evaluate(part) == isTrue {
			stated.term = part
		}
		f, ok := r.restate(stated)
		if !ok {
			continue
		}
		if i, again := places[r.find(stated.term)]; !again {
			places[r.find(stated.term)], facts = len(facts), append(facts, f)
		} else if !f.Inferred {
			facts[i] = f
		}
	}
	for _, id := range cols {
		t := r.columns[id].term
		if name := r.exact[t].expr; name != nil && name.Op == expr.OpColumn && name.Col == id && r.neverNull(t, maxNullDepth) {
			facts = append(facts, Fact{Cond: expr.Predicate(expr.OpIsNotNull, name), Inferred: true})
		}
	}
	return facts
}

func (r restater) restate(f stored) (Fact, bool) {
	t, limit := f.term, f.size+maxGrowth
	p := r.say(t)
	if !r.informative(t, p, limit) {
		weaker := r.weaken(t, limit)
		return Fact{Cond: weaker, Inferred: true}, weaker != nil
	}
	onlyNotNull := p.expr.Op == expr.OpIsNotNull && p.expr.Args[0].Op == expr.OpColumn
	return Fact{p.expr, f.Inferred || p.carried, f.Carried || p.carried}, !onlyNotNull
}

// Summary is what a Set knows about some columns, with no mention of any other.
type Summary struct {
	Definitions []Definition
	Conds       []*expr.Expr
	Impossible  bool
}

// Summary returns what is known about cols.
func (s *Set) Summary(cols []expr.ColID) Summary {
	if s.impossible || len(s.facts)+len(s.definitions) == 0 {
		return Summary{Impossible: s.impossible}
	}
	r := s.restaterOn(cols)
	var sum Summary
	for _, f := range r.factsOn(cols) {
		sum.Conds = append(sum.Conds, f.Cond)
	}
	// first holds the first column of each class, and of each class of values.
	first := map[term]*expr.Expr{}
	for _, id := range cols {
		t, ref := s.columns[id].term, s.meta.Ref(id)
		if same := first[s.find(t)]; same != nil && !s.nodes[t].ground {
			if same.Col != id {
				sum.Definitions = append(sum.Definitions, Definition{id, same})
			}
			continue
		}
		first[s.find(t)] = ref
		if p := r.spell(t); p.expr != nil && p.size <= maxGrowth {
			sum.Definitions = append(sum.Definitions, Definition{id, p.expr})
		}
		value := s.find(s.knownValueOf(t))
		switch other := first[value]; {
		case value == none:
		case other == nil:
			first[value] = ref
		case s.nodes[value].domain.notNull:
			sum.Conds = append(sum.Conds, expr.Predicate(expr.OpEq, other, ref))
		default:
			sum.Conds = append(sum.Conds, expr.Predicate(expr.OpNotDistinct, other, ref))
		}
	}
	return sum
}

// Load adds a summary to s, and returns s.
func (s *Set) Load(sum Summary) *Set {
	for _, d := range sum.Definitions {
		s.Define(d.Col, d.Value)
	}
	s.Add(sum.Conds...)
	s.impossible = s.impossible || sum.Impossible
	return s
}

// aliases returns the part of sum that still holds when all its columns are made NULL.
func (sum Summary) aliases() Summary {
	return Summary{Definitions: slices.DeleteFunc(slices.Clone(sum.Definitions), func(d Definition) bool { return d.Value.Op != expr.OpColumn })}
}
