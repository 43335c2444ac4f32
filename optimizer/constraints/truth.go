package constraints

import (
	"slices"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
)

// outcomes is a set of the ways in which two values may compare, or of the values that a condition may have.
type outcomes uint8

const (
	less outcomes = 1 << iota
	equal
	greater
	isNull

	isTrue   = equal
	isFalse  = less | greater
	anything = isTrue | isFalse | isNull
)

func when(possible bool, o outcomes) outcomes {
	if possible {
		return o
	}
	return 0
}

func (o outcomes) not() outcomes {
	return when(o&isTrue != 0, isFalse) | when(o&isFalse != 0, isTrue) | o&isNull
}

func (o outcomes) and(p outcomes) outcomes {
	return o&p&isTrue | (o|p)&isFalse | when(o&^isFalse != 0 && p&^isFalse != 0, (o|p)&isNull)
}

func (o outcomes) mirror() outcomes {
	return when(o&less != 0, greater) | when(o&greater != 0, less) | o&(equal|isNull)
}

// passing returns the orders for which a comparison is true.
func passing(op expr.Op) outcomes {
	return when(op.Holds(-1), less) | when(op.Holds(0), equal) | when(op.Holds(1), greater)
}

// test is a condition that compares one value with constants that are not NULL.
type test struct {
	value  term
	passes ranges
}

func (s *Set) testOf(t term) (test, bool) {
	n := &s.nodes[t]
	if !n.op.IsComparison() && n.op != expr.OpIn {
		return test{}, false
	}
	op, value, others := n.op, n.args[0], n.args[1:]
	if op != expr.OpIn && s.nodes[value].op == expr.OpConst {
		op, value, others = op.Commute(), n.args[1], n.args[:1]
	}
	if n.passes != nil {
		return test{value, *n.passes}, true
	}
	typ := s.nodes[value].typ
	if slices.ContainsFunc(others, func(c term) bool { return s.nodes[c].op != expr.OpConst || s.nodes[c].source.Value.Null }) || !hasRanges(typ) {
		return test{}, false
	}
	if op == expr.OpIn {
		values := make([]types.Value, len(others))
		for i, c := range others {
			values[i] = s.nodes[c].source.Value
		}
		n.passes = new(listing(typ, values))
	} else {
		n.passes = new(comparing(typ, op, s.nodes[others[0]].source.Value))
	}
	return test{value, *n.passes}, true
}

// domainOf returns what an opValue or a constant may be.
func (s *Set) domainOf(value term) domain {
	n := &s.nodes[value]
	switch {
	case n.op != expr.OpConst:
		d := s.class(value).domain
		d.notNull = d.notNull || s.neverNull(n.args[0], maxNullDepth)
		return d
	case n.source.Value.Null:
		return domain{ranges: noValues}
	case hasRanges(n.typ):
		return domain{comparing(n.typ, expr.OpEq, n.source.Value), true}
	}
	return domain{notNull: true}
}

// maxNullDepth is how far into an expression the proof that it is not NULL may go.
const maxNullDepth = 4

func (s *Set) neverNull(t term, depth int) bool {
	present := func(arg term) bool { return depth > 0 && s.neverNull(arg, depth-1) }
	switch n := &s.nodes[t]; {
	case n.op == expr.OpConst:
		return !n.source.Value.Null
	case n.op == expr.OpIsNull, n.op == expr.OpIsNotNull, n.op == expr.OpNotDistinct, s.class(t).possible&isNull == 0:
		return true
	case s.class(s.knownValueOf(t)).domain.notNull:
		return true
	case n.op == expr.OpCoalesce:
		return slices.ContainsFunc(n.args, present)
	case n.op == expr.OpCall && (n.source.Func.Relabel || isArithmetic(n.source.Func)):
		return present(n.args[0]) && present(n.args[len(n.args)-1])
	}
	return false
}

// knownValueOf returns the opValue of t's class, or none, of which nothing is known, if nothing has compared it.
func (g *graph) knownValueOf(t term) term {
	return g.operations[signature{op: opValue, first: g.find(t)}]
}

// evaluate returns the values that a condition may have on a row where it does not fail.
func (s *Set) evaluate(t term) outcomes {
	o := anything
	if s.nodes[t].breadth <= maxBreadth {
		o = s.evaluateParts(t)
	}
	return o & s.class(t).possible
}

func (s *Set) evaluateParts(t term) outcomes {
	if c, ok := s.testOf(t); ok {
		d, typ := s.domainOf(c.value), s.nodes[c.value].typ
		return when(!d.ranges.intersect(typ, c.passes).empty(), isTrue) |
			when(!d.ranges.intersect(typ, c.passes.complement()).empty(), isFalse) | when(!d.notNull, isNull)
	}
	op, args := s.nodes[t].op, s.nodes[t].args
	switch op {
	case expr.OpConst:
		v := s.nodes[t].source.Value
		return when(v.Null, isNull) | when(!v.Null && v.Word != 0, isTrue) | when(!v.Null && v.Word == 0, isFalse)
	case expr.OpNot:
		return s.evaluate(args[0]).not()
	case expr.OpAnd:
		o := isTrue
		for _, arg := range args {
			o = o.and(s.evaluate(arg))
		}
		return o
	case expr.OpOr:
		o := isTrue
		for _, arg := range args {
			o = o.and(s.evaluate(arg).not())
		}
		return o.not()
	case expr.OpCoalesce:
		o := isNull
		for i := 0; i < len(args) && o&isNull != 0; i++ {
			o = o&^isNull | s.evaluate(args[i])
		}
		return o
	case expr.OpTry:
		return s.evaluate(args[0]) | isTrue
	case expr.OpIsNull, expr.OpIsNotNull:
		d := s.domainOf(args[0])
		o := when(!d.notNull, isTrue) | when(!d.empty(), isFalse)
		if op == expr.OpIsNotNull {
			return o.not()
		}
		return o
	case expr.OpNotDistinct:
		return isTrue | when(s.find(args[0]) != s.find(args[1]), isFalse)
	}
	if op.IsComparison() {
		order := s.order(args[0], args[1])
		return when(order&passing(op) != 0, isTrue) | when(order&passing(op.Negate()) != 0, isFalse) | order&isNull
	}
	return anything &^ when(s.neverNull(t, 0), isNull)
}

// order returns how two values may compare. Two that are each held to one constant
// are not called equal, since a join would lose its key by that.
func (s *Set) order(a, b term) outcomes {
	x, y, typ := s.domainOf(a), s.domainOf(b), s.nodes[a].typ
	o := anything
	switch {
	case x.empty() || y.empty():
		o = isNull
	case s.find(a) == s.find(b):
		o = equal | isNull
	case x.below(typ, y.ranges):
		o = less | isNull
	case y.below(typ, x.ranges):
		o = greater | isNull
	case x.ranges.intersect(typ, y.ranges).empty():
		o &^= equal
	}
	if known := s.operations[signature{op: opOrder, first: s.find(a), second: s.find(b)}]; known != none {
		o &= s.class(known).possible
	}
	return o &^ when(x.notNull && y.notNull, isNull)
}

// narrow records that t has one of those outcomes.
func (s *Set) narrow(t term, o outcomes) {
	class := s.class(t)
	if class.possible &= o; class.possible == 0 {
		s.impossible = true
	}
}

// restrict records that a value lies in d.
func (s *Set) restrict(value term, d domain) {
	if s.nodes[value].op == expr.OpConst {
		return
	}
	class := s.class(value)
	if class.domain = class.domain.intersect(class.typ, d); class.domain.notNull && class.domain.empty() {
		s.impossible = true
	}
}

// assume records that the condition t is true, or that it is false; with isNull in want, it may also be NULL.
func (s *Set) assume(t term, want outcomes) {
	s.narrow(t, want)
	op, args := s.nodes[t].op, s.nodes[t].args
	if s.nodes[t].breadth > maxBreadth {
		return
	}
	if part, wanted, ok := s.unwrap(t, want); ok {
		s.assume(part, wanted)
		return
	}
	if requiresAll(op, want) {
		for _, arg := range args {
			s.assume(arg, want)
		}
		return
	}
	for _, r := range s.restrictions(t, want) {
		s.restrict(r.value, r.domain)
	}
	if _, isTest := s.testOf(t); op.IsComparison() && !isTest {
		s.assumeOrder(args[0], args[1], when(want&isTrue != 0, passing(op))|when(want&isFalse != 0, passing(op.Negate()))|want&isNull)
	} else if op == expr.OpNotDistinct && want&isFalse == 0 {
		s.equate(args[0], args[1])
	}
}

// requiresAll reports whether an AND or an OR has the wanted value only if each argument has.
func requiresAll(op expr.Op, want outcomes) bool {
	return op == expr.OpAnd && want&isFalse == 0 || op == expr.OpOr && want&isTrue == 0
}

// unwrap looks through NOT and through COALESCE with a constant, which is how IS TRUE and CHECK are put.
func (s *Set) unwrap(t term, want outcomes) (part term, wanted outcomes, ok bool) {
	switch n := &s.nodes[t]; {
	case n.op == expr.OpNot:
		return n.args[0], want.not(), true
	case n.op == expr.OpCoalesce && len(n.args) == 2 && s.nodes[n.args[1]].op == expr.OpConst:
		return n.args[0], want&^isNull | when(s.evaluate(n.args[1])&want != 0, isNull), true
	}
	return none, 0, false
}

func (s *Set) assumeOrder(a, b term, order outcomes) {
	if order == equal && s.equate(a, b) {
		return
	}
	s.narrow(s.operation(node{op: opOrder, args: []term{a, b}}), order)
	s.narrow(s.operation(node{op: opOrder, args: []term{b, a}}), order.mirror())
}

// equate unites two values, and the terms themselves if equal ones cannot be told apart. It leaves out
// constants and parameters, so that x = $1 remains a fact that can be restated on what equals x.
func (s *Set) equate(a, b term) bool {
	if s.nodes[a].ground || s.nodes[b].ground {
		return false
	}
	s.unite(a, b)
	if x, y := s.nodes[a].typ, s.nodes[b].typ; x == y && EqualIsSame(x) || x.OID == y.OID && x.EqualIsSame() {
		s.unite(s.nodes[a].args[0], s.nodes[b].args[0])
	}
	return true
}

type restriction struct {
	value term
	domain
}

// restrictions returns where values must lie for the condition t to be as wanted. For an OR that is what all arms allow.
func (s *Set) restrictions(t term, want outcomes) []restriction {
	definite := want&isNull == 0
	if c, ok := s.testOf(t); ok {
		if want&isTrue == 0 {
			c.passes = c.passes.complement()
		}
		return []restriction{{c.value, domain{c.passes, definite}}}
	}
	if part, wanted, ok := s.unwrap(t, want); ok {
		return s.restrictions(part, wanted)
	}
	switch op, args := s.nodes[t].op, s.nodes[t].args; {
	case requiresAll(op, want):
		var all []restriction
		for _, arg := range args {
			all = append(all, s.restrictions(arg, want)...)
		}
		return all
	case op == expr.OpAnd, op == expr.OpOr:
		return s.sharedRestrictions(args, want)
	case op == expr.OpIsNull && want&isTrue != 0, op == expr.OpIsNotNull && want&isTrue == 0:
		return []restriction{{args[0], domain{ranges: noValues}}}
	case op == expr.OpIsNull, op == expr.OpIsNotNull:
		return []restriction{{args[0], domain{notNull: true}}}
	case op.IsComparison() && definite:
		return []restriction{{args[0], domain{notNull: true}}, {args[1], domain{notNull: true}}}
	}
	return nil
}

func (s *Set) sharedRestrictions(arms []term, want outcomes) []restriction {
	var shared []restriction
	for i, arm := range arms {
		allowed := map[term]domain{}
		for _, r := range s.restrictions(arm, want) {
			root := s.find(r.value)
			d, again := allowed[root]
			allowed[root] = d.intersect(s.nodes[root].typ, r.domain)
			if i == 0 && !again {
				shared = append(shared, restriction{root, domain{noValues, true}})
			}
		}
		kept := shared[:0]
		for _, r := range shared {
			if d, ok := allowed[r.value]; ok {
				kept = append(kept, restriction{r.value, r.union(s.nodes[r.value].typ, d)})
			}
		}
		if shared = kept; len(shared) == 0 {
			break
		}
	}
	return shared
}
