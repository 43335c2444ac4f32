// Package constraints knows what holds for every row of a plan node. Conditions and the definitions
// of columns come in; out come verdicts on other conditions, and the same facts restated on other columns.
//
// Each condition is stored once. Aliases and equalities only merge classes of terms, so the work
// grows with the size of the plan and not with the ways to spell a condition. Read set.go, then
// terms.go (the classes), truth.go (verdicts), restate.go and derive.go (each operator).
package constraints

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
)

// Set is what is known of some rows. It may mention columns that a projection has dropped: for each
// row there were values of those that made it hold. That is how a constraint lives on through an alias.
type Set struct {
	env  function.Env
	meta *plan.Metadata

	// definitions and facts are all that was said. The rest is worked out from them.
	definitions []Definition
	facts       []stored

	graph
	columns map[expr.ColID]column
	// rejected holds the columns whose not being NULL has been passed on to those they are computed from.
	rejected   expr.ColSet
	impossible bool
}

// Definition says that a column is the very value of an expression, or NULL where that is.
type Definition struct {
	Col   expr.ColID
	Value *expr.Expr
}

// Fact is a condition that is true of every row.
type Fact struct {
	Cond *expr.Expr
	// Inferred says that the query does not test it in that form.
	Inferred bool
	// Carried says that it came across an equality.
	Carried bool
}

type stored struct {
	Fact
	term term
	// size is the number of nodes in Cond.
	size int
}

// Define records that col is value. Nothing is worked out until a condition reads col.
func (s *Set) Define(col expr.ColID, value *expr.Expr) {
	s.definitions = append(s.definitions, Definition{col, value})
	if _, met := s.columns[col]; met {
		s.unite(s.columnTerm(col, value.Type), s.intern(value))
	} else {
		s.columns[col] = column{definition: value}
	}
}

// Add records that conds are true. A volatile one says nothing about another evaluation, and is left out.
func (s *Set) Add(conds ...*expr.Expr) {
	for _, cond := range conds {
		s.AddFact(Fact{Cond: cond})
	}
}

// AddFact is Add for a condition that another set has restated.
func (s *Set) AddFact(f Fact) {
	for _, f.Cond = range expr.Conjuncts(f.Cond) {
		if !f.Cond.Volatile() {
			s.store(f, s.intern(f.Cond))
		}
	}
}

func (s *Set) store(f Fact, t term) {
	if s.nodes[t].stated {
		return
	}
	s.nodes[t].stated = true
	size := 0
	f.Cond.Any(func(e *expr.Expr) bool {
		size++
		// A comparison with an alias of a constant is, for the other operand, a filter that nobody wrote.
		if e.Op == expr.OpColumn && s.nodes[s.columnTerm(e.Col, e.Type)].ground {
			f.Inferred = true
		}
		return false
	})
	s.facts = append(s.facts, stored{f, t, size})
	if s.evaluate(t)&isTrue == 0 {
		s.impossible = true
	}
	s.assume(t, isTrue)
	s.reject(RejectedBy(f.Cond))
}

// reject records that cols are not NULL.
func (s *Set) reject(cols expr.ColSet) {
	for id := range cols.All() {
		if s.rejected.Has(id) {
			continue
		}
		s.rejected.Add(id)
		s.restrict(s.valueOf(s.columnTerm(id, s.meta.Column(id).Type)), domain{notNull: true})
		if definition := s.columns[id].definition; definition != nil {
			s.reject(StrictIn(definition))
		}
	}
}

// merge returns a set that knows what a and b do, and uses both up. The smaller is
// copied into the larger, so that a tree of joins copies each fact only a few times.
func merge(a, b *Set) *Set {
	if len(a.facts)+len(a.definitions) < len(b.facts)+len(b.definitions) {
		a, b = b, a
	}
	for _, d := range b.definitions {
		a.Define(d.Col, d.Value)
	}
	for _, f := range b.facts {
		a.AddFact(f.Fact)
	}
	a.impossible = a.impossible || b.impossible
	return a
}

// Len returns the number of constraints stored.
func (s *Set) Len() int { return len(s.facts) }

// Impossible reports whether the constraints contradict each other, so that there is no row.
func (s *Set) Impossible() bool { return s.impossible }

// Implies reports whether cond is known to be true wherever it does not fail.
func (s *Set) Implies(cond *expr.Expr) bool {
	return !cond.Volatile() && s.evaluate(s.intern(cond)) == isTrue
}

// Sift adds conds, and divides them into those that tell something new and those that do not. Of the leading
// ones that cannot fail, any may make another redundant. The rest count only for those after them, which they may guard.
func (s *Set) Sift(conds []*expr.Expr) (needed, redundant []*expr.Expr) {
	terms, order, safe := make([]term, len(conds)), make([]int, len(conds)), 0
	for i, cond := range conds {
		if order[i] = i; cond.Volatile() {
			continue
		}
		if terms[i] = s.intern(cond); safe == i && !cond.CanFail() {
			safe++
		}
	}
	slices.SortStableFunc(order[:safe], func(i, j int) int { return s.compareStrength(terms[i], terms[j]) })
	known := make([]bool, len(conds))
	for _, i := range order {
		if terms[i] == none {
			continue
		}
		if known[i] = s.evaluate(terms[i]) == isTrue; !known[i] {
			s.store(Fact{Cond: conds[i]}, terms[i])
		}
	}
	for i, cond := range conds {
		if known[i] {
			redundant = append(redundant, cond)
		} else {
			needed = append(needed, cond)
		}
	}
	return needed, redundant
}

// strength ranks the kinds of condition so that one tends to come before those that it implies.
type strength uint8

const (
	listsValues strength = iota
	boundsBelow
	boundsAbove
	ordinary
	lenient
	onlyNotNull
)

func (s *Set) strengthOf(t term) (strength, test) {
	c, ok := s.testOf(t)
	switch op := s.nodes[t].op; {
	case op == expr.OpIsNotNull:
		return onlyNotNull, c
	case ok && (op == expr.OpEq || op == expr.OpIn):
		return listsValues, c
	case ok && len(c.passes.cuts) == 1 && c.passes.startsOut:
		return boundsBelow, c
	case ok && len(c.passes.cuts) == 1:
		return boundsAbove, c
	case op == expr.OpNe, op == expr.OpLe, op == expr.OpGe, op == expr.OpOr, op == expr.OpNot, op == expr.OpTry:
		return lenient, c
	}
	return ordinary, c
}

func (s *Set) compareStrength(a, b term) int {
	kind, x := s.strengthOf(a)
	other, y := s.strengthOf(b)
	switch {
	case kind != other || kind >= ordinary:
		return cmp.Compare(kind, other)
	case kind == listsValues:
		return cmp.Compare(len(s.nodes[a].args), len(s.nodes[b].args))
	case s.find(x.value) != s.find(y.value):
		return cmp.Compare(s.find(x.value), s.find(y.value))
	case kind == boundsBelow:
		x, y = y, x
	}
	return compareCuts(s.nodes[x.value].typ, x.passes.cuts[0], y.passes.cuts[0])
}
