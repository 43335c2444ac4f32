package binder

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// cteState is how far the binding of a WITH query has come.
type cteState uint8

const (
	cteUnbound cteState = iota
	// ctePlain is within a query that does not have the form that can recurse.
	ctePlain
	// cteSeed and cteStep are within the two sides of a UNION that may turn out to recurse.
	cteSeed
	cteStep
	cteBound
)

// cte is a WITH query. Those of WITH RECURSIVE may mention later ones, so each is bound when first needed.
type cte struct {
	def   *pg_query.CommonTableExpr
	owner *level
	state cteState
	// waiting says that binding has turned to another query of the same WITH.
	waiting bool
	// result and serial describe the working table while the state is cteStep.
	result result
	serial int
	reads  int
	// trail is how many columns SEARCH and CYCLE add.
	trail int
	// barriers is the length of binder.barriers where the query begins.
	barriers int
}

// barrier notes, if it applies, that what is bound until lift is called lies within the construct.
func (b *binder) barrier(applies bool, construct string) (lift func()) {
	before := len(b.barriers)
	if applies {
		b.barriers = append(b.barriers, construct)
	}
	return func() { b.barriers = b.barriers[:before] }
}

func (l *level) with(with *pg_query.WithClause) error {
	var all []*cte
	named := map[string]bool{}
	for _, item := range with.GetCtes() {
		def := item.GetCommonTableExpr()
		if named[def.Ctename] {
			return errorAt(def.Location, pgerror.DuplicateAlias, `WITH query name "%s" specified more than once`, def.Ctename)
		}
		all, named[def.Ctename] = append(all, &cte{def: def, owner: l}), true
	}
	if with.GetRecursive() {
		l.ctes = all
	}
	for i, c := range all {
		if c.state == cteUnbound {
			if err := c.bind(with.Recursive); err != nil {
				return err
			}
		}
		if !with.Recursive {
			l.ctes = all[:i+1]
		}
	}
	return nil
}

func (l *level) findCTE(name string) *cte {
	for ; l != nil; l = l.parent {
		for _, c := range slices.Backward(l.ctes) {
			if c.def.Ctename == name {
				return c
			}
		}
	}
	return nil
}

// readsOwnCTE reports whether a subquery in e, which may be nil, reads one of this level's WITH queries.
func (l *level) readsOwnCTE(e *expr.Expr) (found bool) {
	return e != nil && e.Any(func(n *expr.Expr) bool {
		if n.Op == expr.OpSubquery {
			plan.Walk(plan.SubqueryOf(n).Root, func(node plan.Node) {
				scan, ok := node.(*plan.CTEScan)
				found = found || ok && slices.ContainsFunc(l.ctes, func(c *cte) bool { return c.serial == scan.Serial })
			})
		}
		return found
	})
}

// underCTEs puts res below the level's WITH queries that are read. Serials ascend as
// queries are finished, so each is defined above those that read it.
func (l *level) underCTEs(res result) result {
	byAge := slices.SortedFunc(slices.Values(l.ctes), func(a, b *cte) int { return b.serial - a.serial })
	for _, c := range byAge {
		if c.reads > 0 && c.state == cteBound {
			res.node = &plan.With{
				Serial: c.serial, Name: c.def.Ctename, Def: c.result.node, DefCols: c.result.ids(), Body: res.node,
				Materialized: c.def.Ctematerialized == pg_query.CTEMaterialize_CTEMaterializeAlways,
			}
		}
	}
	return res
}

func (c *cte) bind(recursive bool) error {
	stmt := c.def.Ctequery.GetSelectStmt()
	notRecursive := func() error { return errorAt(c.def.Location, pgerror.SyntaxError, "WITH query is not recursive") }
	if stmt == nil && hasTrail(c.def) {
		return notRecursive()
	}
	if stmt == nil {
		return c.bindWrite()
	}
	var res result
	var err error
	if recursive && stmt.Op == pg_query.SetOperation_SETOP_UNION {
		res, err = c.bindUnion(stmt)
	} else {
		c.state = ctePlain
		res, err = c.owner.child().query(stmt)
	}
	if err != nil {
		return err
	}
	if hasTrail(c.def) && c.reads == 0 {
		return notRecursive()
	}
	return c.offer(c.once(res), cteBound)
}

// offer makes res what a mention of the query reads.
func (c *cte) offer(res result, state cteState) error {
	if len(c.def.Aliascolnames) > len(res.columns) {
		return tooManyAliases("WITH query", c.def.Ctename, len(res.columns), len(c.def.Aliascolnames)).At(c.def.Location)
	}
	res.columns = renamed(res.columns, c.def.Aliascolnames)
	c.result, c.state, c.serial, c.reads = res, state, c.owner.meta.NewSerial(), 0
	return nil
}

// bindUnion binds a UNION under WITH RECURSIVE, which recurses if its right side mentions it.
func (c *cte) bindUnion(stmt *pg_query.SelectStmt) (result, error) {
	l := c.owner.child()
	c.state, c.barriers = cteSeed, len(l.barriers)
	if err := l.beginQuery(stmt); err != nil {
		return result{}, err
	}
	seed, err := l.branch(stmt.Larg)
	if err != nil {
		return result{}, err
	}
	if width := len(seed.columns); hasTrail(c.def) {
		if seed, err = l.addTrail(c.def, seed, 0); err != nil {
			return result{}, err
		}
		c.trail = len(seed.columns) - width
	}
	if err := c.offer(seed, cteStep); err != nil {
		return result{}, err
	}
	step, err := l.branch(stmt.Rarg)
	if err == nil && c.trail > 0 && c.reads > 0 {
		step, err = l.addTrail(c.def, step, c.trail)
	}
	if err != nil {
		return result{}, err
	}
	var res result
	if c.reads > 0 {
		res, err = c.recursion(l, stmt, seed, step)
	} else if c.trail == 0 {
		res, err = l.combine(stmt, seed, step)
	}
	return l.underCTEs(res), err
}

func (c *cte) recursion(l *level, stmt *pg_query.SelectStmt, seed, step result) (result, error) {
	switch {
	case len(stmt.SortClause) > 0:
		return result{}, errorAt(locationOf(stmt.SortClause[0]), pgerror.FeatureNotSupported, "ORDER BY in a recursive query is not implemented")
	case stmt.LimitOffset != nil:
		return result{}, errorAt(locationOf(stmt.LimitOffset), pgerror.FeatureNotSupported, "OFFSET in a recursive query is not implemented")
	case stmt.LimitCount != nil:
		return result{}, errorAt(locationOf(stmt.LimitCount), pgerror.FeatureNotSupported, "LIMIT in a recursive query is not implemented")
	}
	left, right, columns, err := l.alignBranches(stmt, seed, step)
	if err != nil {
		return result{}, err
	}
	for i, overall := range columns {
		if t := textIfUnknown(seed.columns[i].value.Type); t != overall.value.Type {
			return result{}, errorAt(locationOf(overall.node), pgerror.DatatypeMismatch,
				`recursive query "%s" column %d has type %s in non-recursive term but type %s overall`, c.def.Ctename, i+1, t, overall.value.Type).
				WithHint("Cast the output of the non-recursive term to the correct type.")
		}
	}
	res := result{columns: columns}
	res.node = &plan.Recursive{
		Serial: c.serial, Seed: left.node, Step: right.node,
		SeedCols: left.ids(), StepCols: right.ids(), Cols: res.ids(), Distinct: !stmt.All,
	}
	return res, nil
}

// prepare sees to it that a mention at that location can read the query.
func (c *cte) prepare(location int32) error {
	misplaced := func(where string) error {
		return errorAt(location, pgerror.InvalidRecursion, `recursive reference to query "%s" must not appear %s`, c.def.Ctename, where)
	}
	switch barriers := c.owner.barriers; {
	case c.state == cteBound:
		return nil
	case c.state == cteUnbound:
		return c.bindEarly()
	case c.waiting:
		return errorAt(c.def.Location, pgerror.FeatureNotSupported, "mutual recursion between WITH items is not implemented")
	case c.state == ctePlain:
		return errorAt(c.def.Location, pgerror.InvalidRecursion,
			`recursive query "%s" does not have the form non-recursive-term UNION [ALL] recursive-term`, c.def.Ctename)
	case len(barriers) > c.barriers:
		return misplaced("within " + barriers[len(barriers)-1])
	case c.state == cteSeed:
		return misplaced("within its non-recursive term")
	case c.reads > 0:
		return misplaced("more than once")
	}
	return nil
}

// bindEarly binds a query that an earlier one of the same WITH RECURSIVE mentions.
func (c *cte) bindEarly() error {
	for _, other := range c.owner.ctes {
		if other.state != cteUnbound && other.state != cteBound && !other.waiting {
			other.waiting = true
			defer func() { other.waiting = false }()
		}
	}
	return c.bind(true)
}

func (l *level) scanCTE(c *cte, v *pg_query.RangeVar) (fromItem, error) {
	if err := c.prepare(v.Location); err != nil {
		return fromItem{}, err
	}
	if c.result.node == nil {
		return fromItem{}, errorAt(v.Location, pgerror.FeatureNotSupported, `WITH query "%s" does not have a RETURNING clause`, v.Relname)
	}
	c.reads++
	l.recurses = l.recurses || c.state == cteStep
	scan := &plan.CTEScan{Serial: c.serial, Name: v.Relname}
	r := &relation{name: v.Relname, columns: slices.Clone(c.result.columns)}
	for i, def := range r.columns {
		ref := l.newColumn(aliasOr(v.Alias, v.Relname), def.name, textIfUnknown(def.value.Type))
		l.shareFields(ref, def.value)
		scan.Cols, scan.Positions = append(scan.Cols, ref.Col), append(scan.Positions, i)
		r.columns[i].value = ref
	}
	if c.state == cteStep && c.trail > 0 {
		if l.parent.parent != c.owner || isSetOperation(c.def.Ctequery.GetSelectStmt().Rarg) {
			return fromItem{}, errorAt(v.Location, pgerror.FeatureNotSupported,
				`with a SEARCH or CYCLE clause, the recursive reference to WITH query "%s" must be at the top level of its right-hand SELECT`, v.Relname)
		}
		width := len(r.columns) - c.trail
		r.columns, l.carried = r.columns[:width], r.columns[width:]
	}
	return l.item(scan, r, v.Alias)
}
