package rules

import (
	"slices"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// lookupMargin is how many times less than a scan the lookups must cost. One worker does them, and zone maps often spare the scan.
const lookupMargin = 4

// joinByIndex has the keys of a join's right side looked up in the indexes of the tables on its left side. A lookup
// leaves out the rows that an exact runtime filter would, so it reaches the same scans. Whether it costs less than a
// scan is settled when the keys are there to be counted; the estimate only says what the plan is called.
func (p *planner) joinByIndex(n plan.Node) plan.Node {
	j, ok := n.(*plan.Join)
	if !ok || !p.on(indexJoin) || !j.Kind.DropsUnmatchedLeft() || volatileHere(j) || !anyNode(j.Left, hasIndexes) {
		return n
	}
	reached := mapEach(j.Keys, func(key plan.JoinKey) []target {
		if key.NullSafe {
			return nil
		}
		return targetsOf(j, key)
	})
	joined := *j
	joined.Keys = slices.Clone(j.Keys)
	var scans []*plan.Scan
	for _, t := range slices.Concat(reached...) {
		if hasIndexes(t.scan) && !slices.Contains(scans, t.scan) {
			scans = append(scans, t.scan)
		}
	}
	for _, scan := range scans {
		access, keys := p.bestLookup(scan, reached)
		if access == nil {
			continue
		}
		access.Expected = !p.on(hashJoin) || p.estimator.Of(j.Right).Rows <= float64(access.MaxKeys)
		// A lower join, or a filter, keeps an index that it is expected to use.
		if old := scan.Index; old != nil && (old.Joined == nil || old.Expected || !access.Expected) {
			continue
		}
		for _, i := range keys {
			if joined.Keys[i].Lookup == 0 {
				joined.Keys[i].Lookup = p.meta.NewSerial()
			}
			access.Joined = append(access.Joined, joined.Keys[i].Lookup)
		}
		indexed := *scan
		indexed.Index = access
		joined.Left, joined.Indexed = replaceNode(joined.Left, scan, &indexed), joined.Indexed || access.Expected
	}
	if joined.Left == j.Left {
		return n
	}
	p.fire(indexJoin)
	return &joined
}

func hasIndexes(n plan.Node) bool {
	scan, ok := n.(*plan.Scan)
	return ok && scan.Table.Stored != nil && len(scan.Table.Relation.Indexes) > 0
}

// bestLookup returns the index in which most keys can be looked up for the cost of a scan, and
// the join's key for each of its leading columns. reached holds the targets of each of the join's keys.
func (p *planner) bestLookup(scan *plan.Scan, reached [][]target) (best *plan.IndexAccess, keys []int) {
	whole, most := *scan, 0.0
	whole.Filters = nil
	for position, x := range scan.Table.Relation.Indexes {
		leading, cols := leadingKeys(scan, x, reached)
		if leading == nil {
			continue
		}
		table := p.estimator.Of(&whole)
		affordable := p.estimator.Of(scan).Floor / lookupMargin / cost.Lookup(1, table.Rows/p.estimator.Groups(table, cols))
		if affordable > most || best == nil {
			best, keys, most = &plan.IndexAccess{Position: position, MaxKeys: int(min(affordable, plan.MaxJoinedKeys))}, leading, affordable
		}
	}
	if best != nil && !p.on(hashJoin) {
		best.MaxKeys = plan.MaxJoinedKeys
	}
	if best == nil || best.MaxKeys == 0 {
		return nil, nil
	}
	return best, keys
}

// leadingKeys returns the join's keys that stand for the leading columns of an index, and those columns.
func leadingKeys(scan *plan.Scan, x *catalog.Index, reached [][]target) (keys []int, cols []expr.ColID) {
	for column := 0; x.Plain() && column < len(x.Keys); column++ {
		key := slices.IndexFunc(reached, func(targets []target) bool {
			return slices.ContainsFunc(targets, func(t target) bool { return t.scan == scan && isKeyColumn(scan, x, column, t.value) })
		})
		if key < 0 {
			break
		}
		keys, cols = append(keys, key), append(cols, scan.Cols[slices.Index(scan.Positions, x.Table.Position(x.Keys[column].Column))])
	}
	return keys, cols
}
