package constraints

import (
	"encoding/binary"
	"slices"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
)

// term numbers an expression whose aliases have been replaced by what they stand for. Terms that are
// the same value form a class, and so do the same operations on the same classes (congruence closure).
type term int32

const none term = 0

// The operations that only terms have.
const (
	// opValue is its argument as far as comparisons can see. 1.0 = 1.00 unites the values
	// of two terms and not the terms, so that only comparisons are carried from one to the other.
	opValue expr.Op = 128 + iota
	// opOrder is how two values compare.
	opOrder
	// opOpaque is a subquery or a volatile call, which is like no other.
	opOpaque
)

// maxBreadth is the most conditions that a term may connect and still be taken apart.
// Stacked projections that each use a boolean column twice double that number every time.
const maxBreadth = 1 << 14

type node struct {
	op expr.Op
	// ground says that it reads no column.
	ground bool
	// stated says that it is among the facts, and queued that it is in graph.stale.
	stated, queued bool
	typ            types.Type
	breadth        int32
	// source is an expression with this operation.
	source *expr.Expr
	args   []term
	// passes caches testOf.
	passes *ranges

	// parent leads to the root of the class, and next around all its members.
	parent, next term

	// The rest is kept at the root.
	possible outcomes
	members  int32
	users    []term
	domain   domain
}

// signature is the canonical form of an operation on classes.
type signature struct {
	op            expr.Op
	typ           types.Type
	first, second term
	fn            *function.Func
	rest          string
}

type constant struct {
	oid   types.OID
	value types.Value
}

type graph struct {
	nodes      []node
	operations map[signature]term
	constants  map[constant]term
	// stale lists the terms with an argument whose class has been merged into another.
	stale []term
}

type column struct {
	definition *expr.Expr
	term       term
	// expanding is set while definition is being interned, which may lead back here.
	expanding bool
}

func (g *graph) find(t term) term {
	for g.nodes[t].parent != t {
		g.nodes[t].parent = g.nodes[g.nodes[t].parent].parent
		t = g.nodes[t].parent
	}
	return t
}

// class returns the root of t's class. The pointer lasts until the next term is made.
func (g *graph) class(t term) *node { return &g.nodes[g.find(t)] }

func (g *graph) add(n node) term {
	if g.nodes == nil {
		g.nodes, g.operations, g.constants = make([]node, 1, 8), map[signature]term{}, map[constant]term{}
	}
	if len(g.nodes) == cap(g.nodes) {
		g.nodes = slices.Grow(g.nodes, len(g.nodes))
	}
	t := term(len(g.nodes))
	n.parent, n.next, n.members, n.possible, n.breadth = t, t, 1, anything, max(n.breadth, 1)
	g.nodes = append(g.nodes, n)
	return t
}

func (g *graph) constantTerm(e *expr.Expr) term {
	key := constant{e.Type.OID, e.Value}
	t := g.constants[key]
	if t == none {
		t = g.add(node{op: expr.OpConst, typ: e.Type, source: e, ground: true})
		g.constants[key] = t
	}
	return t
}

func (s *Set) columnTerm(id expr.ColID, t types.Type) term {
	c := s.columns[id]
	switch {
	case c.term != none:
		return c.term
	case c.definition == nil || c.expanding:
		c.term = s.add(node{op: expr.OpColumn, typ: t})
	default:
		c.expanding = true
		s.columns[id] = c
		c.term = s.intern(c.definition)
		if inner := s.columns[id].term; inner != none {
			s.unite(inner, c.term)
		}
	}
	s.columns[id] = c
	return c.term
}

func (s *Set) intern(e *expr.Expr) term {
	switch {
	case e.Op == expr.OpColumn:
		return s.columnTerm(e.Col, e.Type)
	case e.Op == expr.OpConst:
		return s.constantTerm(e)
	case e.Op == expr.OpLet:
		value := s.intern(e.Args[0])
		s.columns[e.Col] = column{term: value}
		return s.intern(e.Args[1])
	case e.Op == expr.OpSubquery, e.Op == expr.OpCall && e.Func.Volatility == function.Volatile:
		return s.add(node{op: opOpaque, typ: e.Type})
	}
	args := make([]term, len(e.Args))
	for i, arg := range e.Args {
		if args[i] = s.intern(arg); ComparesOnly(e.Op) {
			args[i] = s.valueOf(args[i])
		}
	}
	if folded := s.fold(e, args); folded != nil {
		return s.constantTerm(folded)
	}
	return s.operation(node{op: e.Op, typ: e.Type, source: e, args: args})
}

// fold returns the constant that a call on constants gives, or nil.
func (s *Set) fold(e *expr.Expr, args []term) *expr.Expr {
	varies := func(t term) bool { return s.nodes[t].op != expr.OpConst }
	// A stable function may give something else when a prepared plan runs again.
	if e.Op != expr.OpCall || e.Func.Volatility != function.Immutable || slices.ContainsFunc(args, varies) {
		return nil
	}
	constants := make([]*expr.Expr, len(args))
	for i, t := range args {
		constants[i] = s.nodes[t].source
	}
	value, err := expr.Fold(s.env, e.WithArgs(constants...))
	if err != nil {
		return nil
	}
	return expr.Const(e.Type, value)
}

// valueOf returns the opValue of t. A constant is its own.
func (s *Set) valueOf(t term) term {
	n := &s.nodes[t]
	if n.op == expr.OpConst {
		return t
	}
	inner := none
	if n.op == expr.OpCall && n.source.Func.Relabel && sameOrder(n.typ, s.nodes[n.args[0]].typ) {
		inner = n.args[0]
	}
	value := s.operation(node{op: opValue, typ: n.typ, args: []term{t}})
	if inner != none {
		s.unite(value, s.valueOf(inner))
	}
	return value
}

func sameOrder(a, b types.Type) bool {
	isText := func(t types.Type) bool { return t.OID == types.OIDText || t.OID == types.OIDVarchar }
	return IsInteger(a) && IsInteger(b) || isText(a) && isText(b)
}

// operation returns the term for n. Another spelling of a known one gets a term of its own
// in the same class, so that each fact remembers the columns that it was stated on.
func (s *Set) operation(n node) term {
	key := s.signatureOf(&n)
	known := s.operations[key]
	if known != none && s.nodes[known].op == n.op && slices.Equal(s.nodes[known].args, n.args) {
		return known
	}
	n.ground = true
	for _, arg := range n.args {
		n.ground = n.ground && s.nodes[arg].ground
		if connects(n.op) {
			n.breadth = min(n.breadth+s.nodes[arg].breadth, maxBreadth+1)
		}
	}
	t := s.add(n)
	if known != none {
		s.unite(known, t)
		return t
	}
	s.operations[key] = t
	for _, arg := range n.args {
		if class := s.class(arg); class.op != expr.OpConst {
			class.users = append(class.users, t)
		}
	}
	return t
}

func connects(op expr.Op) bool {
	return op == expr.OpAnd || op == expr.OpOr || op == expr.OpNot || op == expr.OpTry || op == expr.OpCoalesce
}

func (g *graph) signatureOf(n *node) signature {
	var room [4]term
	key, args := signature{op: n.op}, room[:0]
	for _, arg := range n.args {
		args = append(args, g.find(arg))
	}
	switch n.op {
	case expr.OpParam:
		args = append(args, term(n.source.Index))
	case expr.OpGt, expr.OpGe:
		key.op, args[0], args[1] = n.op.Commute(), args[1], args[0]
	case expr.OpEq, expr.OpNe, expr.OpNotDistinct, expr.OpAnd, expr.OpOr:
		slices.Sort(args)
	case expr.OpIn:
		slices.Sort(args[1:])
	case expr.OpCall:
		if key.fn, key.typ = n.source.Func, n.typ; commutes(key.fn) {
			slices.Sort(args)
		}
	}
	if len(args) > 0 {
		key.first = args[0]
	}
	if len(args) > 1 {
		key.second = args[1]
	}
	if len(args) > 2 {
		rest := make([]byte, 0, 4*len(args))
		for _, arg := range args[2:] {
			rest = binary.LittleEndian.AppendUint32(rest, uint32(arg))
		}
		key.rest = string(rest)
	}
	return key
}

func commutes(f *function.Func) bool {
	return isArithmetic(f) && (f.Name == "+" || f.Name == "*") && f.Args[0] == f.Args[1]
}

// isArithmetic reports whether f is one of the five operators on numbers or dates, which give NULL only for NULL.
func isArithmetic(f *function.Func) bool {
	return f.Kind == function.Operator && len(f.Args) == 2 && f.Result.Layout() != types.LayoutBytes &&
		(f.Name == "+" || f.Name == "-" || f.Name == "*" || f.Name == "/" || f.Name == "%")
}

// unite merges the classes of a and b, and then those of the operations that this makes alike.
func (s *Set) unite(a, b term) {
	s.link(a, b)
	for i := 0; i < len(s.stale); i++ {
		t := s.stale[i]
		s.nodes[t].queued = false
		key := s.signatureOf(&s.nodes[t])
		if twin := s.operations[key]; twin != none {
			s.link(twin, t)
		} else {
			s.operations[key] = t
		}
	}
	s.stale = s.stale[:0]
}

func (s *Set) link(a, b term) {
	if a, b = s.find(a), s.find(b); a == b {
		return
	}
	root, child := &s.nodes[a], &s.nodes[b]
	if int(root.members)+len(root.users) < int(child.members)+len(child.users) {
		a, root, child = b, child, root
	}
	child.parent, root.members, root.next, child.next = a, root.members+child.members, child.next, root.next
	for _, user := range child.users {
		if !s.nodes[user].queued {
			s.nodes[user].queued = true
			s.stale = append(s.stale, user)
		}
	}
	root.users, child.users = append(root.users, child.users...), nil
	s.narrow(a, child.possible)
	s.restrict(a, child.domain)
}
