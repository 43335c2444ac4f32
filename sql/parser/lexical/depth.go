package lexical

// The bound on depth. An operator, a set operation and a join each put one level on a
// tree. A parenthesis, bracket or CASE can hide several (a subquery in a target list
// is three), so it costs more. At the bound the C parser needs under 2 MB of its
// thread's stack, for which glibc gives 8 MB by default. Built without -O2 it needs more than that.
const (
	maxDepth    = 4000
	nestingCost = 4
)

// A role is what a token does to the depth of a tree.
type role uint8

const (
	operand    role = iota
	operator        // lengthens a chain of operators
	between         // an operator that takes the next AND for itself
	and             // ends a chain, unless it belongs to a BETWEEN
	chainBreak      // ends a chain: its neighbours are items of a flat list
	comma
	join
	setOperation
	opening
	closing
	caseOpening
	caseClosing
	terminator // a semicolon, or the end of the text
)

var wordRoles = map[role]string{
	operator:     "not is isnull notnull in like ilike similar escape overlaps collate at operator",
	between:      "between",
	and:          "and",
	chainBreak:   "or when then else",
	join:         "join",
	setOperation: "union intersect except",
	caseOpening:  "case",
	caseClosing:  "end",
}

// A level is the text inside one pair of parentheses or brackets, or one CASE.
type level struct {
	isCase bool
	// The chain being read: its operators, the deepest level inside it,
	// and its BETWEENs that wait for their AND.
	operators, nested, betweens int
	deepestChain                int
	joins, mostJoins            int
	setOperations               int
}

func (l *level) endChain() {
	l.deepestChain = max(l.deepestChain, l.operators+l.nested)
	l.operators, l.nested, l.betweens = 0, 0, 0
}

func (l *level) endItem() {
	l.endChain()
	l.mostJoins = max(l.mostJoins, l.joins)
	l.joins = 0
}

func (l *level) depth() int {
	l.endItem()
	return l.setOperations + l.mostJoins + l.deepestChain
}

// A gauge bounds from above the depth of any tree that the tokens it is shown can form.
// Text that does not parse forms no tree, so there the gauge may say anything.
type gauge struct {
	level
	outer []level
}

// add takes the next token, and reports false once the text is known to be too deep.
func (g *gauge) add(r role) bool {
	switch r {
	case operand:
	case operator:
		g.operators++
	case between:
		g.operators++
		g.betweens++
	case and:
		if g.betweens > 0 {
			g.betweens--
		} else {
			g.endChain()
		}
	case chainBreak:
		g.endChain()
	case join: // It ends no chain, since it can also be a function's name.
		g.joins++
	case opening, caseOpening:
		g.outer = append(g.outer, g.level)
		g.level = level{isCase: r == caseOpening}
		return len(g.outer)*nestingCost <= maxDepth
	case caseClosing:
		if g.isCase {
			g.leave()
		}
	default:
		return g.addOutsideCase(r)
	}
	return true
}

// addOutsideCase takes a token that cannot stand directly inside CASE. If a CASE is
// open, that word was a column's label.
func (g *gauge) addOutsideCase(r role) bool {
	for g.isCase {
		g.leave()
	}
	switch {
	case r == setOperation:
		g.endItem()
		g.setOperations++
	case r == closing && len(g.outer) > 0:
		g.leave()
	case r == terminator && len(g.outer) == 0:
		return g.finish()
	default:
		g.endItem()
	}
	return true
}

func (g *gauge) leave() {
	inner := g.depth() + nestingCost
	last := len(g.outer) - 1
	g.level, g.outer = g.outer[last], g.outer[:last]
	g.nested = max(g.nested, inner)
}

// finish ends a statement, and reports whether it is within the bound.
func (g *gauge) finish() bool {
	for len(g.outer) > 0 {
		g.leave()
	}
	depth := g.depth()
	g.level = level{}
	return depth <= maxDepth
}
