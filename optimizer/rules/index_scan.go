package rules

import (
	"slices"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// maxIndexRanges bounds the product of the IN lists that one lookup takes.
const maxIndexRanges = 10_000

// useIndex gives a scan the cheapest of its table's indexes, if that costs less than reading the table.
// A whole unique key is always looked up, so that such a plan needs no statistics and suits any parameters.
func (p *planner) useIndex(n plan.Node) plan.Node {
	scan, ok := n.(*plan.Scan)
	if !ok || scan.Table.Stored == nil {
		return n
	}
	var candidates []*plan.IndexAccess
	for i, x := range scan.Table.Relation.Indexes {
		if access := matchIndex(scan, x); access != nil {
			access.Position = i
			candidates = append(candidates, access)
		}
	}
	indexed := *scan
	if i := slices.IndexFunc(candidates, func(a *plan.IndexAccess) bool { return a.Point }); i >= 0 {
		indexed.Index = candidates[i]
	} else if indexed.Index = p.cheapestIndex(scan, candidates); indexed.Index == nil {
		return n
	}
	p.fire(indexScan)
	return &indexed
}

func (p *planner) cheapestIndex(scan *plan.Scan, candidates []*plan.IndexAccess) (best *plan.IndexAccess) {
	if len(candidates) == 0 {
		return nil
	}
	least := p.estimator.Of(scan).Cost
	for _, access := range candidates {
		found := *scan
		found.Filters = access.Conds
		if c := cost.Lookup(rangesOf(access), p.estimator.Of(&found).Rows); c < least {
			best, least = access, c
		}
	}
	return best
}

func rangesOf(access *plan.IndexAccess) int {
	ranges := 1
	for _, values := range access.Equal {
		ranges *= len(values)
	}
	return ranges
}

// matchIndex returns what a scan's filters say of an index's leading keys, or nil if nothing.
func matchIndex(scan *plan.Scan, x *catalog.Index) *plan.IndexAccess {
	if !x.Plain() {
		return nil
	}
	access := new(plan.IndexAccess)
	for key := range x.Keys {
		tests := keyTests(scan, x, key)
		var equal *keyTest
		for i, t := range tests {
			if t.op == expr.OpEq && rangesOf(access)*len(t.values) <= maxIndexRanges && (equal == nil || len(t.values) < len(equal.values)) {
				equal = &tests[i]
			}
		}
		if equal == nil {
			addBounds(access, tests)
			break
		}
		access.Equal, access.Conds = append(access.Equal, equal.values), append(access.Conds, equal.cond)
	}
	if len(access.Conds) == 0 {
		return nil
	}
	access.Point = x.Unique && len(access.Equal) == len(x.Keys) && rangesOf(access) == 1
	return access
}

func addBounds(access *plan.IndexAccess, tests []keyTest) {
	for _, t := range tests {
		bound := &access.Low
		if t.op == expr.OpLt || t.op == expr.OpLe {
			bound = &access.High
		}
		if t.op != expr.OpEq && bound.Value == nil {
			*bound = plan.IndexBound{Value: t.values[0], Exclusive: t.op == expr.OpLt || t.op == expr.OpGt}
			access.Conds = append(access.Conds, t.cond)
		}
	}
}

// keyTest is a filter that compares a key with values that are the same for all rows. IN is OpEq with several.
type keyTest struct {
	cond   *expr.Expr
	op     expr.Op
	values []*expr.Expr
}

func keyTests(scan *plan.Scan, x *catalog.Index, key int) (tests []keyTest) {
	own := outputs(scan)
	fixed := func(e *expr.Expr) bool { return !reads(e, own) && !e.Volatile() }
	for _, filter := range scan.Filters {
		cond := filter
		if cond.Op == expr.OpTry {
			cond = cond.Args[0]
		}
		op := cond.Op
		if op == expr.OpIn {
			op = expr.OpEq
		}
		switch {
		case !op.IsComparison() || op == expr.OpNe:
		case isKeyColumn(scan, x, key, cond.Args[0]) && all(cond.Args[1:], fixed):
			tests = append(tests, keyTest{filter, op, cond.Args[1:]})
		case cond.Op != expr.OpIn && isKeyColumn(scan, x, key, cond.Args[1]) && fixed(cond.Args[0]):
			tests = append(tests, keyTest{filter, op.Commute(), cond.Args[:1]})
		}
	}
	return tests
}

// isKeyColumn reports whether e is the column of one of an index's keys, under casts that change no value.
func isKeyColumn(scan *plan.Scan, x *catalog.Index, key int, e *expr.Expr) bool {
	for e.Op == expr.OpCall && e.Func.Relabel {
		e = e.Args[0]
	}
	i := slices.Index(scan.Cols, e.Col)
	return e.Op == expr.OpColumn && i >= 0 && scan.Positions[i] == x.Table.Position(x.Keys[key].Column)
}
