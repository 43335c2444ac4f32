package rules

import (
	"maps"
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
)

const (
	// maxFetchedRows is the most winners to fetch. More would touch most pages anyway.
	maxFetchedRows = 4096
	// minRowsPerFetched is how many rows must lose for each that wins.
	minRowsPerFetched = 64
	// minFetchedWidth is the least that is worth a second scan: a column counts 1, or 3 if its values are bytes.
	minFetchedWidth = 3
)

// materializeLate makes a TopN over a scan carry row ids in place of the columns that only pass through
// it. A second scan, told the winners' ids, fetches those columns, and the few rows are sorted again.
func (p *planner) materializeLate(n plan.Node) plan.Node {
	sort, ok := n.(*plan.Sort)
	if !ok || sort.Top == 0 || sort.Top > maxFetchedRows || sort.WithTies {
		return n
	}
	scan, origins := passedThrough(sort)
	if scan == nil || slices.Contains(scan.Positions, storage.RowID) {
		return n
	}
	fetch := &plan.Scan{Table: scan.Table, Alias: scan.Alias}
	var late expr.ColSet
	width := 0
	for _, id := range sort.Output() {
		if i := slices.Index(scan.Cols, origins[id]); i >= 0 {
			late.Add(scan.Cols[i])
			fetch.Cols, fetch.Positions = append(fetch.Cols, id), append(fetch.Positions, scan.Positions[i])
			if width++; p.meta.Column(id).Type.Layout() == types.LayoutBytes {
				width += 2
			}
		}
	}
	if width < minFetchedWidth || p.estimator.Of(scan).Rows < float64(max(sort.Top, minRowsPerFetched)*minRowsPerFetched) {
		return n
	}
	p.fire(lateMaterialization)
	winner := p.meta.NewColumn(plan.Column{Table: scan.Alias, Name: "row_id", Type: types.Int8})
	id, serial := p.meta.Ref(p.twin(winner)), p.meta.NewSerial()
	fetch.Cols, fetch.Positions = append(fetch.Cols, id.Col), append(fetch.Positions, storage.RowID)
	fetch.Live = []plan.LiveTarget{{Serial: serial, Expr: id}}
	join := &plan.Join{Left: fetch, Right: p.withRowID(sort, late, winner), Keys: []plan.JoinKey{{Left: id, Right: p.meta.Ref(winner), Live: serial}}}
	return &plan.Sort{Input: join, Keys: sort.Keys}
}

// materializePage is materializeLate for a limit with an offset, whose skipped rows need not be fetched either.
func (p *planner) materializePage(n plan.Node) plan.Node {
	limit, ok := n.(*plan.Limit)
	if !ok || limit.Offset == nil {
		return n
	}
	sort := limit.Input
	project, projected := sort.(*plan.Project)
	if projected {
		sort = project.Input
	}
	if projected && volatileHere(project) {
		return n
	}
	late := p.materializeLate(sort)
	if late == sort {
		return n
	}
	fetch := late.Inputs()[0].(*plan.Join)
	fetch.Right = plan.WithInputs(limit, fetch.Right)
	if projected {
		return plan.WithInputs(project, late)
	}
	return late
}

// passedThrough returns the scan under n's projections and filters, if there is one. For each column
// of n that is one of the scan's, perhaps renamed, and that nothing computes with, it gives the scan's id.
func passedThrough(n plan.Node) (*plan.Scan, map[expr.ColID]expr.ColID) {
	origins := map[expr.ColID]expr.ColID{}
	for _, id := range n.Output() {
		origins[id] = id
	}
	var read expr.ColSet
	for addReads(n, &read); ; n = n.Inputs()[0] {
		switch below := n.Inputs()[0].(type) {
		case *plan.Scan:
			addReads(below, &read)
			maps.DeleteFunc(origins, func(_, origin expr.ColID) bool { return read.Has(origin) })
			return below, origins
		case *plan.Filter:
			addReads(below, &read)
		case *plan.Project:
			defs := definitions(below)
			for id, e := range defs {
				if e.Op != expr.OpColumn || read.Has(id) {
					e.AddColumns(&read)
				}
			}
			for id, origin := range origins {
				if e := defs[origin]; e != nil && e.Op == expr.OpColumn {
					origins[id] = e.Col
				}
			}
		default:
			return nil, nil
		}
	}
}

// withRowID returns the chain n with the row id in place of the late columns.
func (p *planner) withRowID(n plan.Node, late expr.ColSet, rowID expr.ColID) plan.Node {
	if scan, ok := n.(*plan.Scan); ok {
		narrow, early := *scan, func(i int) bool { return !late.Has(scan.Cols[i]) }
		narrow.Cols, narrow.Positions = append(chosen(scan.Cols, early), rowID), append(chosen(scan.Positions, early), storage.RowID)
		return &narrow
	}
	input := p.withRowID(n.Inputs()[0], late, rowID)
	dropped := outputs(n.Inputs()[0]).Minus(outputs(input))
	n = plan.WithInputs(n, input)
	if project, ok := n.(*plan.Project); ok {
		cols, exprs := slices.Clone(project.Cols), project.Exprs
		early := func(i int) bool { return !reads(exprs[i], dropped) }
		project.Cols, project.Exprs = append(chosen(cols, early), rowID), append(chosen(project.Exprs, early), p.meta.Ref(rowID))
	}
	return n
}
