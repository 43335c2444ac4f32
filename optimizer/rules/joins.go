package rules

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/optimizer/rules/joinorder"
	"github.com/winnowdb/winnow/sql/expr"
)

// planJoins takes each run of joins apart into a region, and puts it together again in the order that joinorder chooses.
func (p *planner) planJoins(root plan.Node, needed expr.ColSet) plan.Node {
	// Subqueries are planned first, and may read a CTE from outside.
	plan.Walk(root, p.defineCTE)
	return everywhere(p.planJoinsIn)(root, needed)
}

func (p *planner) defineCTE(n plan.Node) {
	switch n := n.(type) {
	case *plan.With:
		p.estimator.Define(n.Serial, n.Def, n.DefCols)
	case *plan.Recursive:
		p.estimator.Define(n.Serial, n.Seed, n.SeedCols)
	}
}

func (p *planner) planJoinsIn(n plan.Node, needed expr.ColSet) plan.Node {
	if p.ctx.Err() != nil {
		return n
	}
	if r := p.regionAt(n); r != nil {
		return r.plan(needed)
	}
	below := needed.Clone()
	addReads(n, &below)
	if with, ok := n.(*plan.With); ok {
		def := p.planJoinsIn(with.Def, below)
		p.estimator.Define(with.Serial, def, with.DefCols)
		return plan.WithInputs(n, def, p.planJoinsIn(with.Body, needed))
	}
	return plan.MapInputs(n, func(in plan.Node) plan.Node { return p.planJoinsIn(in, below) })
}

// region is joins that can be reordered. docs/optimizer.md lists the identities that allow it.
type region struct {
	*planner
	leaves []leaf
	// conds holds the conditions of the inner joins and of the filters among them, the lowest first.
	conds []*expr.Expr
	owner map[expr.ColID]int

	// conds is sorted into these and the leaves' filters.
	classes    [][]member
	predicates []predicate
	// last holds those that are volatile or can fail. They wait for all the joins.
	last         []*expr.Expr
	lastVolatile bool
}

// leaf is an input of a region.
type leaf struct {
	node    plan.Node
	filters []*expr.Expr
	// join, if not nil, is the join other than inner whose right side this is, and left the leaves on its left side.
	join *plan.Join
	left joinorder.Set
}

// member is an expression on one leaf.
type member struct {
	leaf  int
	value *expr.Expr
}

type predicate struct {
	leaves joinorder.Set
	cond   *expr.Expr
}

// regionAt returns the region whose top is n, or nil if n is not a join or a filter of one.
func (p *planner) regionAt(n plan.Node) *region {
	r := &region{planner: p}
	switch n := n.(type) {
	case *plan.Filter:
		if !reorderable(n.Input) {
			return nil
		}
		r.add(n.Input, joinorder.MaxLeaves)
		r.conds = append(r.conds, n.Conds...)
	case *plan.Join:
		if n = leftDriven(n); n.Kind == plan.InnerJoin || reorderable(n) {
			r.addJoin(n, joinorder.MaxLeaves)
		} else {
			// Only the side to build is open to choice.
			r.leaves = []leaf{{node: n.Left}, {node: n.Right, join: n, left: joinorder.Only(0)}}
		}
	default:
		return nil
	}
	return r
}

// reorderable reports whether n is a join, or a filter of one, that may see other rows than it does.
func reorderable(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Filter:
		return reorderable(n.Input) && !volatileHere(n)
	case *plan.Project:
		return reorderable(n.Input) && onlyPicks(n)
	case *plan.Join:
		if n.Kind == plan.InnerJoin {
			return !volatileHere(n)
		}
		return n.Kind != plan.FullJoin && n.Kind != plan.SingleJoin && !anyExpr(n, func(e *expr.Expr) bool { return !movable(e) })
	}
	return false
}

// add takes n apart into at most room leaves.
func (r *region) add(n plan.Node, room int) {
	if room < 2 || !reorderable(n) {
		r.leaves = append(r.leaves, leaf{node: n})
		return
	}
	switch n := n.(type) {
	case *plan.Filter:
		r.add(n.Input, room)
		r.conds = append(r.conds, n.Conds...)
	case *plan.Project:
		r.add(n.Input, room)
	case *plan.Join:
		r.addJoin(leftDriven(n), room)
	}
}

func (r *region) addJoin(j *plan.Join, room int) {
	first := len(r.leaves)
	r.add(j.Left, room-1)
	if j.Kind == plan.InnerJoin {
		r.add(j.Right, room-(len(r.leaves)-first))
		r.conds = append(r.conds, j.Conds...)
		return
	}
	r.leaves = append(r.leaves, leaf{node: j.Right, join: j, left: joinorder.Only(len(r.leaves)) - joinorder.Only(first)})
}

func (r *region) leavesOf(e *expr.Expr) joinorder.Set {
	var leaves joinorder.Set
	for id := range e.Columns().All() {
		if leaf, ok := r.owner[id]; ok {
			leaves |= joinorder.Only(leaf)
		}
	}
	return leaves
}

// freeLeaf returns the one leaf in leaves, if there is just one and an inner join takes it.
func (r *region) freeLeaf(leaves joinorder.Set) (int, bool) {
	return leaves.First(), leaves.Len() == 1 && r.leaves[leaves.First()].join == nil
}

// sides returns the leaves on each side of an equality that a join can hash on, or empty sets.
func (r *region) sides(cond *expr.Expr) [2]joinorder.Set {
	if (cond.Op == expr.OpEq || cond.Op == expr.OpNotDistinct) && copyable(cond) {
		if a, b := r.leavesOf(cond.Args[0]), r.leavesOf(cond.Args[1]); a != 0 && b != 0 && a&b == 0 {
			return [2]joinorder.Set{a, b}
		}
	}
	return [2]joinorder.Set{}
}

func (r *region) plan(needed expr.ColSet) plan.Node {
	r.fire(connectJoins)
	r.owner = map[expr.ColID]int{}
	read := needed.Clone()
	for i, l := range r.leaves {
		for _, id := range l.node.Output() {
			r.owner[id] = i
		}
		if l.join != nil {
			r.owner[l.join.Mark] = i
			addReads(l.join, &read)
		}
	}
	r.conds = orderConds(r.conds)
	for _, cond := range r.conds {
		cond.AddColumns(&read)
		r.sort(cond)
	}
	r.separateMembers()
	for i := range r.leaves {
		l := &r.leaves[i]
		if r.on(pushFilters) && len(l.filters) > 0 {
			l.node = r.push(l.node, l.filters)
		} else {
			l.node = filter(l.node, l.filters)
		}
		l.node = r.planJoinsIn(l.node, read)
	}
	return r.finish(r.assemble(r.order(needed)))
}

// sort decides where a condition is tested.
func (r *region) sort(cond *expr.Expr) {
	sides := r.sides(cond)
	if !movable(cond) && sides[0] == 0 {
		early := copyable(cond) && !r.lastVolatile
		r.lastVolatile = r.lastVolatile || cond.Volatile()
		if r.last = append(r.last, cond); !early {
			return
		}
		cond = trial(cond)
	}
	leaves := r.leavesOf(cond)
	if leaves == 0 {
		leaves = joinorder.Only(0)
	}
	if leaf, ok := r.freeLeaf(leaves); ok {
		r.leaves[leaf].filters = append(r.leaves[leaf].filters, cond)
		return
	}
	a, aFree := r.freeLeaf(sides[0])
	b, bFree := r.freeLeaf(sides[1])
	if aFree && bFree && cond.Op == expr.OpEq && !cond.CanFail() {
		r.equate(member{a, cond.Args[0]}, member{b, cond.Args[1]})
	} else {
		r.predicates = append(r.predicates, predicate{leaves, cond})
	}
}

func (r *region) classOf(m member) int {
	return slices.IndexFunc(r.classes, func(class []member) bool {
		return slices.ContainsFunc(class, func(other member) bool { return other.leaf == m.leaf && other.value.Equal(m.value) })
	})
}

func (r *region) equate(a, b member) {
	i, j := r.classOf(a), r.classOf(b)
	switch {
	case i < 0 && j < 0 || !r.on(transitiveEqualities):
		r.classes = append(r.classes, []member{a, b})
	case j < 0:
		r.classes[i] = append(r.classes[i], b)
	case i < 0:
		r.classes[j] = append(r.classes[j], a)
	case i != j:
		r.classes[i] = append(r.classes[i], r.classes[j]...)
		r.classes = slices.Delete(r.classes, j, j+1)
	}
}

// separateMembers leaves each class one member for a leaf. Any other becomes a filter of that leaf.
func (r *region) separateMembers() {
	for i, class := range r.classes {
		var kept []member
		for _, m := range class {
			if k := slices.IndexFunc(kept, func(k member) bool { return k.leaf == m.leaf }); k >= 0 {
				r.fire(transitiveEqualities)
				r.leaves[m.leaf].filters = append(r.leaves[m.leaf].filters, expr.Predicate(expr.OpEq, kept[k].value, m.value))
			} else {
				kept = append(kept, m)
			}
		}
		r.classes[i] = kept
	}
}

func (r *region) order(needed expr.ColSet) *joinorder.Tree {
	byCost, chooseSides := r.on(joinOrder) && len(r.leaves) > 2, r.on(buildSide)
	graph := r.graph(needed, byCost || chooseSides)
	r.steer(graph, byCost)
	tree := joinorder.Written(graph, chooseSides && !byCost)
	if byCost {
		written := tree
		if tree = joinorder.Cheapest(graph, chooseSides); !tree.SameOrder(written) {
			r.fire(joinOrder)
		}
	}
	if chooseSides && tree.Flipped() {
		r.fire(buildSide)
	}
	for policy, rule := range sideRules {
		if tree.Forced()&policy != 0 {
			r.fire(rule)
		}
	}
	return tree
}

func (r *region) assemble(t *joinorder.Tree) plan.Node {
	if t.Left == nil {
		return r.leaves[t.Leaves.First()].node
	}
	j := &plan.Join{Kind: t.Kind, Left: r.assemble(t.Left), Right: r.assemble(t.Right)}
	var conds []*expr.Expr
	for _, p := range r.predicates {
		if t.Leaves.Covers(p.leaves) && !r.tested(t.Left, p) && !r.tested(t.Right, p) {
			conds = append(conds, p.cond)
		}
	}
	if t.Kind == plan.InnerJoin {
		j.Conds = orderConds(r.equalities(t), conds)
		return j
	}
	bound := t.Right
	if t.Kind.DrivenByRight() || r.leaves[bound.Leaves.First()].join == nil {
		bound = t.Left
	}
	original := r.leaves[bound.Leaves.First()].join
	j.Conds, j.Mark, j.Test = original.Conds, original.Mark, original.Test
	return filter(j, conds)
}

// tested reports whether a join within t has taken the predicate.
func (r *region) tested(t *joinorder.Tree, p predicate) bool {
	return t.Left != nil && t.Leaves.Covers(p.leaves)
}

// equalities returns one for each class that has members on both sides of t. Those within a side are equal already.
// It prefers two leaves that share other classes, whose columns may form one key, and then what was written.
func (r *region) equalities(t *joinorder.Tree) []*expr.Expr {
	crossing := keep(r.classes, func(class []member) bool {
		return leavesIn(class)&t.Left.Leaves != 0 && leavesIn(class)&t.Right.Leaves != 0
	})
	var conds []*expr.Expr
	for _, class := range crossing {
		var best *expr.Expr
		bestScore := 0
		for _, a := range keep(class, func(m member) bool { return t.Left.Leaves.Has(m.leaf) }) {
			for _, b := range keep(class, func(m member) bool { return t.Right.Leaves.Has(m.leaf) }) {
				equality, pair := expr.Predicate(expr.OpEq, a.value, b.value), joinorder.Only(a.leaf)|joinorder.Only(b.leaf)
				score := 0
				for _, other := range crossing {
					if leavesIn(other).Covers(pair) {
						score += 2
					}
				}
				if score+1 > bestScore && hasCondition(r.conds, equality) {
					score++
				}
				if score > bestScore {
					best, bestScore = equality, score
				}
			}
		}
		if conds = append(conds, best); bestScore%2 == 0 {
			r.fire(transitiveEqualities)
		}
	}
	return conds
}

func leavesIn(class []member) joinorder.Set {
	var leaves joinorder.Set
	for _, m := range class {
		leaves |= joinorder.Only(m.leaf)
	}
	return leaves
}

// finish adds the conditions that wait for all the joins.
func (r *region) finish(n plan.Node) plan.Node {
	switch top := n.(type) {
	case *plan.Join:
		if top.Kind == plan.InnerJoin && all(r.last, copyable) {
			top.Conds = orderConds(top.Conds, r.last)
			return top
		}
	case *plan.Filter:
		return filter(top.Input, orderConds(top.Conds, r.last))
	}
	return filter(n, r.last)
}
