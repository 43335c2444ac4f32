package binder

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// level is one SELECT, VALUES or set operation while it is being bound.
//
// Expressions are bound against the columns of FROM. A call of an aggregate, a window
// function or a set-returning function is recorded here and leaves a column in its place;
// the nodes that compute those columns are stacked once every clause has been read.
type level struct {
	*binder
	parent *level
	// boundary is not nil if the level is a subquery within an expression.
	boundary *closure
	// keepUnknown leaves literals in the select list without a type, for a set operation to settle.
	keepUnknown bool

	ctes []*cte
	// namespace is what names can refer to just now; relations is all that FROM has named so far.
	namespace []entry
	relations []*relation
	joins     int
	// lateral says that the FROM item being bound may see those to its left.
	lateral    bool
	outerSides []*outerSide
	// recurses says that FROM reads the working table of a recursive query.
	recurses bool
	// carried holds the columns that SEARCH and CYCLE add to that table. They end the select list.
	carried []column

	// written is the table of an INSERT, UPDATE, DELETE or MERGE, and stepName names the WITH query that is one.
	written  *destination
	stepName string

	clause       *clause
	derived      map[expr.ColID]derivation
	aggregates   []*aggregateCall
	groupings    []*groupingCall
	namedWindows []*window
	windowCalls  []*windowCall
	setCalls     []*setCall
}

func (l *level) child() *level { return &level{binder: l.binder, parent: l} }

// column is a named value that a relation or a query offers.
type column struct {
	name string
	// value reads one column, except for a merged column of USING and a literal kept unknown.
	value *expr.Expr
	// node is the item of the select list that gave it, if any.
	node *pg_query.Node
	// table and attribute say which table column it is, or are 0.
	table     uint32
	attribute int16
	// anyCase lets the name be written in lower case: it comes from a table, whose files may use capitals.
	anyCase bool
}

// result is a bound query. Its node may output more than its columns.
type result struct {
	node    plan.Node
	columns []column
	order   []plan.SortKey
}

func (r result) ids() []expr.ColID {
	ids := make([]expr.ColID, len(r.columns))
	for i, c := range r.columns {
		ids[i] = c.value.Col
	}
	return ids
}

// relation is an item of FROM, or a join of them.
type relation struct {
	// name is the alias, or else the item's own name. It is empty for a join or subquery without an alias.
	name string
	// schema is set for a table without an alias, and hiddenName for one with an alias.
	schema, hiddenName string
	columns            []column
	// node gives the rows of an item of FROM, and wasRead says that a name has referred to it.
	node    plan.Node
	wasRead bool
	// table is not nil for a table, which has system columns too.
	table *catalog.Table
	// scalar says that the relation is a function with one result, which its name stands for.
	scalar bool
	// outer is the innermost side of an outer join that may pad the relation with NULLs.
	outer *outerSide
}

// entry is a relation as far as names can see it.
type entry struct {
	*relation
	// qualifiedOnly hides the columns from bare names: a join above offers them instead.
	qualifiedOnly bool
	// via is not nil while the relation stands to the left of the FROM item being bound.
	// Only a lateral item sees it then, and its values are passed through this closure.
	via *closure
	// forbidden marks the left side of a RIGHT or FULL join, which the right side cannot read.
	forbidden bool
}

func (l *level) sees(e entry) bool { return e.via == nil || l.lateral }

// closure collects the values that a subquery or the right side of a lateral join takes from outside.
type closure struct {
	params []expr.ColID
	args   []*expr.Expr
}

// add makes a new parameter that stands for arg, a value of the level owner.
func (c *closure) add(owner *level, arg *expr.Expr) *expr.Expr {
	param := owner.newColumnFor("", arg)
	owner.owners[param.Col] = owner
	c.params = append(c.params, param.Col)
	c.args = append(c.args, arg)
	return param
}

// pass is add, unless a parameter stands for arg already.
func (c *closure) pass(owner *level, arg *expr.Expr) *expr.Expr {
	if i := slices.IndexFunc(c.args, arg.Equal); i >= 0 {
		return owner.meta.Ref(c.params[i])
	}
	return c.add(owner, arg)
}

// reach returns what stands in l for e, a value of the level owner at or above it.
func (l *level) reach(owner *level, e *expr.Expr) *expr.Expr {
	if l == owner {
		return e
	}
	e = l.parent.reach(owner, e)
	if l.boundary != nil {
		return l.boundary.pass(owner, e)
	}
	return e
}

// isOuter reports whether id stands for a value from outside the plan that mentions it.
func (b *binder) isOuter(id expr.ColID) bool { return b.owners[id] != nil }

// mention is where a column reference was written.
type mention struct {
	location   int32
	inSubquery bool
}

// clause is a place for expressions, and the calls that it allows.
type clause struct {
	name                      string
	aggregates, windows, sets bool
}

var (
	inSelect       = &clause{name: "SELECT", aggregates: true, windows: true, sets: true}
	inOrderBy      = &clause{name: "ORDER BY", aggregates: true, windows: true, sets: true}
	inDistinctOn   = &clause{name: "DISTINCT ON", aggregates: true, windows: true, sets: true}
	inWindow       = &clause{name: "window definitions", aggregates: true, sets: true}
	inHaving       = &clause{name: "HAVING", aggregates: true}
	inGroupBy      = &clause{name: "GROUP BY", sets: true}
	inWhere        = &clause{name: "WHERE"}
	inJoin         = &clause{name: "JOIN conditions"}
	inFrom         = &clause{name: "FROM clause of their own query level"}
	inFromFunction = &clause{name: "functions in FROM"}
	inFilter       = &clause{name: "FILTER"}
	inLimit        = &clause{name: "LIMIT"}
	inOffset       = &clause{name: "OFFSET"}
	inValues       = &clause{name: "VALUES"}
	inRows         = &clause{name: "window ROWS"}
	inRange        = &clause{name: "window RANGE"}
	inGroups       = &clause{name: "window GROUPS"}
	inExecute      = &clause{name: "EXECUTE parameters"}
)

// enter moves into a clause, and returns the function that moves back.
func (l *level) enter(c *clause) (leave func()) {
	before := l.clause
	l.clause = c
	return func() { l.clause = before }
}

// derivedKind is what computes a column that does not come from FROM.
type derivedKind uint8

const (
	byAggregate derivedKind = iota + 1
	byWindow
	bySet
	byLet
)

// derivation is the call that a column stands for.
type derivation struct {
	kind     derivedKind
	location int32
}

// derive records that ref is computed by this level.
func (l *level) derive(ref *expr.Expr, kind derivedKind, location int32) *expr.Expr {
	if l.derived == nil {
		l.derived = map[expr.ColID]derivation{}
	}
	l.derived[ref.Col] = derivation{kind, location}
	return ref
}

// findCall returns the location of the first call of that kind within exprs, which may hold nils.
func (l *level) findCall(kind derivedKind, exprs ...*expr.Expr) (location int32, found bool) {
	if len(l.derived) == 0 {
		return 0, false
	}
	isCall := func(n *expr.Expr) bool {
		if n.Op != expr.OpColumn {
			return false
		}
		d := l.derived[n.Col]
		location = d.location
		return d.kind == kind
	}
	found = slices.ContainsFunc(exprs, func(e *expr.Expr) bool { return e != nil && e.Any(isCall) })
	return location, found
}

// findVariable returns the location of the first reference in e to a column of this level's FROM.
func (l *level) findVariable(e *expr.Expr) (location int32, found bool) {
	found = e.Any(func(n *expr.Expr) bool {
		if n.Op != expr.OpColumn || l.isOuter(n.Col) || l.derived[n.Col].kind != 0 {
			return false
		}
		location = l.mentionOf(n).location
		return true
	})
	return location, found
}

func (b *binder) mentionOf(ref *expr.Expr) mention {
	if m, ok := b.mentions[ref]; ok {
		return m
	}
	return mention{location: -1}
}
