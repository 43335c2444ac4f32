package binder

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// PostgreSQL's limits.
const (
	maxGroupingSets = 4096
	maxCubeElements = 12
	maxGroupingArgs = 31
)

// grouping is a bound GROUP BY.
type grouping struct {
	keys []*expr.Expr
	// keyOf maps the targets that GROUP BY mentions to indexes into keys.
	keyOf map[int]int
	// sets holds ascending indexes into keys. A plain GROUP BY has one set.
	sets [][]int
	// asText maps the columns that addDeterminedKeys carries as text to indexes into keys.
	asText map[expr.ColID]int
}

func (l *level) groupBy(s *selection, stmt *pg_query.SelectStmt) error {
	if len(stmt.GroupClause) == 0 {
		return nil
	}
	g := &grouping{keyOf: map[int]int{}, asText: map[expr.ColID]int{}, sets: [][]int{nil}}
	s.grouping = g
	for _, item := range stmt.GroupClause {
		sets, err := l.groupingSets(s, item)
		if err != nil {
			return err
		}
		if len(g.sets)*len(sets) > maxGroupingSets {
			return errTooManySets
		}
		g.sets = crossSets(g.sets, sets)
	}
	var kept [][]int
	for _, set := range g.sets {
		slices.Sort(set)
		set = slices.Compact(set)
		if !stmt.GroupDistinct || !slices.ContainsFunc(kept, func(other []int) bool { return slices.Equal(set, other) }) {
			kept = append(kept, set)
		}
	}
	g.sets = kept
	return nil
}

var errTooManySets = pgerror.New(pgerror.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets)

// crossSets returns the union of each set of xs with each of ys.
func crossSets(xs, ys [][]int) [][]int {
	product := make([][]int, 0, len(xs)*len(ys))
	for _, x := range xs {
		for _, y := range ys {
			product = append(product, slices.Concat(x, y))
		}
	}
	return product
}

// groupingSets returns the sets that an item of GROUP BY stands for.
func (l *level) groupingSets(s *selection, node *pg_query.Node) ([][]int, error) {
	spec := node.GetGroupingSet()
	if spec == nil {
		set, err := l.groupKeys(s, node)
		return [][]int{set}, err
	}
	var parts [][]int
	for _, item := range spec.Content {
		sets, err := l.groupingSets(s, item)
		if err != nil {
			return nil, err
		}
		if parts = append(parts, sets...); len(parts) > maxGroupingSets {
			return nil, errTooManySets
		}
	}
	sets := [][]int{nil}
	switch spec.Kind {
	case pg_query.GroupingSetKind_GROUPING_SET_SETS:
		return parts, nil
	case pg_query.GroupingSetKind_GROUPING_SET_ROLLUP:
		for _, part := range parts {
			sets = append(sets, slices.Concat(sets[len(sets)-1], part))
		}
		slices.Reverse(sets)
	case pg_query.GroupingSetKind_GROUPING_SET_CUBE:
		if len(parts) > maxCubeElements {
			return nil, errorAt(spec.Location, pgerror.TooManyColumns, "CUBE is limited to %d elements", maxCubeElements)
		}
		for _, part := range parts {
			sets = crossSets(sets, [][]int{part, nil})
		}
	}
	return sets, nil
}

// groupKeys returns the keys of an expression, or of a list of them in parentheses.
func (l *level) groupKeys(s *selection, node *pg_query.Node) ([]int, error) {
	if row := node.GetRowExpr(); row != nil && row.RowFormat == pg_query.CoercionForm_COERCE_IMPLICIT_CAST {
		var set []int
		for _, item := range row.Args {
			keys, err := l.groupKeys(s, item)
			if err != nil {
				return nil, err
			}
			set = append(set, keys...)
		}
		return set, nil
	}
	target, err := l.target(s, node, inGroupBy)
	if err != nil {
		return nil, err
	}
	e := s.targets[target].value
	if location, found := l.findCall(byAggregate, e); found {
		return nil, errorAt(location, pgerror.GroupingError, "aggregate functions are not allowed in GROUP BY")
	}
	if location, found := l.findCall(byWindow, e); found {
		return nil, errorAt(location, pgerror.WindowingError, "window functions are not allowed in GROUP BY")
	}
	g := s.grouping
	key := l.indexOf(g.keys, e)
	if key < 0 {
		key, g.keys = len(g.keys), append(g.keys, e)
	}
	g.keyOf[target] = key
	return []int{key}, checkGroupable(e.Type, node)
}

// stackGrouping aggregates node, and rewrites all that is evaluated afterwards to read the groups.
func (l *level) stackGrouping(node plan.Node, s *selection) (plan.Node, error) {
	if l.recurses && len(l.aggregates) > 0 {
		return nil, errorAt(l.derived[l.aggregates[0].ref.Col].location, pgerror.InvalidRecursion,
			"aggregate functions are not allowed in a recursive query's recursive term")
	}
	g := s.grouping
	if g == nil {
		g = &grouping{sets: [][]int{nil}}
	}
	if err := l.addDeterminedKeys(g, s); err != nil {
		return nil, err
	}
	node = l.stackSets(node, g.keys)
	x := &extension{binder: l.binder}
	keys := make([]expr.ColID, len(g.keys))
	for i, key := range g.keys {
		keys[i] = x.column(key)
	}
	var calls []plan.AggregateCall
	for _, call := range l.aggregates {
		calls = append(calls, call.lower(x))
	}
	node = x.over(node)

	r := &regrouper{level: l, grouping: g, replacements: map[expr.ColID]*expr.Expr{}}
	if len(g.sets) == 1 {
		node = &plan.Aggregate{Input: node, Keys: keys, Calls: calls}
		r.cols = keys
	} else {
		for _, key := range keys {
			r.cols = append(r.cols, l.newColumnFor("", l.meta.Ref(key)).Col)
		}
		r.setIndex = l.newColumn("", "grouping_set", types.Int4)
		node = &plan.GroupingSets{Input: node, Keys: keys, Cols: r.cols, Sets: g.sets, SetIndex: r.setIndex.Col, Calls: calls}
	}
	if err := r.restoreFromText(); err != nil {
		return nil, err
	}
	return node, r.rewriteAll(s)
}

// regrouper rewrites expressions on the rows of FROM into ones on the groups.
type regrouper struct {
	*level
	*grouping
	// cols[i] holds keys[i] in the groups. setIndex is nil if there is one set.
	cols     []expr.ColID
	setIndex *expr.Expr
	// replacements holds the value of each call of GROUPING.
	replacements map[expr.ColID]*expr.Expr
	// ungrouped is the first column found that the groups do not have.
	ungrouped *expr.Expr
}

func (r *regrouper) rewriteAll(s *selection) error {
	for _, call := range r.groupings {
		value, err := r.groupingValue(call)
		if err != nil {
			return err
		}
		r.replacements[call.ref.Col] = value
	}
	for i, t := range s.targets {
		if key, ok := r.keyOf[i]; ok {
			s.targets[i].value = r.meta.Ref(r.cols[key])
		} else {
			s.targets[i].value = r.rewrite(t.value)
		}
	}
	for _, call := range r.windowCalls {
		call.mapExprs(r.rewrite)
	}
	for _, call := range r.setCalls {
		if !call.stacked {
			call.Args = mapped(call.Args, r.rewrite)
		}
	}
	s.having = r.rewrite(s.having)
	if r.ungrouped != nil {
		return r.ungroupedError()
	}
	for _, call := range r.aggregates {
		if mapped(call.args[:call.direct], r.rewrite); r.ungrouped != nil {
			return r.ungroupedError().WithDetail("Direct arguments of an ordered-set aggregate must use only grouped columns.")
		}
	}
	return nil
}

func mapped(exprs []*expr.Expr, f func(*expr.Expr) *expr.Expr) []*expr.Expr {
	out := make([]*expr.Expr, len(exprs))
	for i, e := range exprs {
		out[i] = f(e)
	}
	return out
}

func (r *regrouper) rewrite(e *expr.Expr) *expr.Expr {
	if e == nil || e.Op == expr.OpConst || e.Op == expr.OpParam {
		return e
	}
	if key := r.indexOf(r.keys, e); key >= 0 {
		return r.meta.Ref(r.cols[key])
	}
	switch e.Op {
	case expr.OpAnd, expr.OpOr:
		return r.rewriteConnective(e)
	case expr.OpColumn:
		if value := r.replacements[e.Col]; value != nil {
			return value
		}
		if r.ungrouped == nil && !r.isOuter(e.Col) && r.derived[e.Col].kind == 0 {
			r.ungrouped = e
		}
	}
	return e.MapArgs(r.rewrite)
}

// rewriteConnective also finds a key such as a BETWEEN that was flattened into the terms of e.
func (r *regrouper) rewriteConnective(e *expr.Expr) *expr.Expr {
	var terms []*expr.Expr
	for rest := e.Args; len(rest) > 0; {
		key := slices.IndexFunc(r.keys, func(k *expr.Expr) bool {
			return k.Op == e.Op && len(k.Args) <= len(rest) && r.sameList(k.Args, rest[:len(k.Args)])
		})
		if key >= 0 {
			terms, rest = append(terms, r.meta.Ref(r.cols[key])), rest[len(r.keys[key].Args):]
		} else {
			terms, rest = append(terms, r.rewrite(rest[0])), rest[1:]
		}
	}
	return e.WithArgs(terms...)
}

func (r *regrouper) ungroupedError() *pgerror.Error {
	m, name := r.mentionOf(r.ungrouped), r.columnLabel(r.ungrouped.Col)
	if m.inSubquery {
		return errorAt(m.location, pgerror.GroupingError, `subquery uses ungrouped column "%s" from outer query`, name)
	}
	return errorAt(m.location, pgerror.GroupingError,
		`column "%s" must appear in the GROUP BY clause or be used in an aggregate function`, name)
}

// groupingCall is a call of GROUPING, for which ref stands until the sets are known.
type groupingCall struct {
	ref  *expr.Expr
	args []operand
}

func (l *level) groupingFunc(call *pg_query.GroupingFunc) (*expr.Expr, error) {
	if len(call.Args) > maxGroupingArgs {
		return nil, errorAt(call.Location, pgerror.TooManyArguments, "GROUPING must have fewer than %d arguments", maxGroupingArgs+1)
	}
	mark := l.markClosures()
	args, err := l.operands(call.Args)
	if err != nil {
		return nil, err
	}
	owner, lift := l.liftToOwner(mark, exprsOf(args))
	if !owner.clause.aggregates {
		return nil, errorAt(call.Location, pgerror.GroupingError, "grouping operations are not allowed in %s", owner.clause.name)
	}
	for i := range args {
		args[i].Expr = lift(args[i].Expr)
	}
	for _, other := range owner.groupings {
		if l.sameList(exprsOf(other.args), exprsOf(args)) {
			return l.reach(owner, other.ref), nil
		}
	}
	ref := owner.derive(l.newColumn("", "grouping", types.Int4), byAggregate, call.Location)
	owner.groupings = append(owner.groupings, &groupingCall{ref, args})
	return l.reach(owner, ref), nil
}

// groupingValue returns the bits, one for each argument, that say which the row's set leaves out.
func (r *regrouper) groupingValue(call *groupingCall) (*expr.Expr, error) {
	masks := make([]int, len(r.sets))
	for _, arg := range call.args {
		key := r.indexOf(r.keys, arg.Expr)
		if key < 0 {
			return nil, errorAt(arg.location(), pgerror.GroupingError,
				"arguments to GROUPING must be grouping expressions of the associated query level")
		}
		for i, set := range r.sets {
			masks[i] <<= 1
			if !slices.Contains(set, key) {
				masks[i] |= 1
			}
		}
	}
	last := masks[len(masks)-1]
	var arms []*expr.Expr
	for i, mask := range masks {
		if mask != last {
			arms = append(arms, expr.Predicate(expr.OpEq, r.setIndex, integer(i)), integer(mask))
		}
	}
	if arms == nil {
		return integer(last), nil
	}
	return caseOf(types.Int4, append(arms, integer(last))...), nil
}
