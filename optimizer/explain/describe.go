package explain

import (
	"fmt"
	"strings"
	"time"

	"github.com/winnowdb/winnow/optimizer"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/types"
)

type describer struct {
	*namer
	opts Options
	// sources and targets say, by serial, where each live filter comes from and where it goes.
	sources map[int]liveSource
	targets map[int]list
	shown   map[*plan.Subquery]bool
	// notes is nil without VERBOSE.
	notes *notes
}

func describe(r *optimizer.Result, opts Options) *item {
	d := describer{
		namer: newNamer(r.Query, opts.Verbose), opts: opts,
		sources: map[int]liveSource{}, targets: map[int]list{}, shown: map[*plan.Subquery]bool{},
	}
	plan.Walk(r.Query.Root, d.noteLive)
	if !opts.Verbose {
		return d.item(r.Query.Root)
	}
	d.notes = newNotes(r)
	root := d.item(r.Query.Root)
	d.addDropped(root, func(*expr.Expr) bool { return true })
	return root
}

func (d *describer) noteLive(n plan.Node) {
	switch n := n.(type) {
	case *plan.Scan:
		for _, t := range n.Live {
			d.targets[t.Serial] = append(d.targets[t.Serial], d.Expr(t.Expr))
		}
	case *plan.Join:
		for _, k := range n.Keys {
			if k.Live != 0 {
				d.sources[k.Live] = liveSource{d.Expr(k.Right), plannedKind(k)}
			}
			if k.Lookup != 0 {
				d.sources[k.Lookup] = liveSource{value: d.Expr(k.Right)}
			}
		}
	case *plan.Sort:
		if n.Live != 0 {
			d.sources[n.Live] = liveSource{"top " + d.SortKey(n.Keys[0]), "bound"}
		}
	}
}

// liveSource is what a live filter is made of, and its kind as far as the plan tells.
type liveSource struct{ value, kind string }

// plannedKind lists the forms among which a key's filter chooses once it has seen the build side.
func plannedKind(k plan.JoinKey) string {
	switch {
	case k.BoundsOnly:
		return "min-max"
	case k.Right.Type.Layout() == types.LayoutInt:
		return "min-max/list/bitmap/bloom"
	}
	return "min-max/list/bloom"
}

// perLoop returns a node's rows and time for one run, as PostgreSQL reports them.
func perLoop(a *plan.Actual) plan.Actual {
	if a == nil {
		return plan.Actual{}
	}
	loops := max(a.Loops, 1)
	return plan.Actual{Rows: (a.Rows + loops/2) / loops, Time: a.Time / time.Duration(loops), Loops: loops}
}

func listOf[T any](s []T, f func(T) string) list {
	l := make(list, len(s))
	for i, v := range s {
		l[i] = f(v)
	}
	return l
}

func (it *item) is(nodeType string) {
	it.title, it.identity = nodeType, object{{"Node Type", text(nodeType)}}
}

func (it *item) identify(key, value string) {
	it.identity = append(it.identity, property{key, text(value)})
}

func (it *item) add(key string, v value) { it.details = append(it.details, property{key, v}) }

func (it *item) addList(key string, l list) {
	if len(l) > 0 {
		it.add(key, l)
	}
}

func (d *describer) addConds(it *item, key string, conds ...*expr.Expr) {
	if len(conds) > 0 && conds[0] != nil {
		it.add(key, text(d.Expr(expr.And(conds...))))
	}
}

func (d *describer) item(n plan.Node) *item {
	if with, ok := n.(*plan.With); ok {
		def, body := d.item(with.Def), d.item(with.Body)
		def.subplan, def.relationship = "CTE "+lexical.QuoteIdent(with.Name), "InitPlan"
		body.children = append([]*item{def}, body.children...)
		return body
	}
	if project, ok := n.(*plan.Project); ok && d.foldable(project) {
		it := d.item(project.Input)
		if d.opts.Verbose {
			it.details[0].value = listOf(project.Cols, d.Name)
		}
		return it
	}
	it := &item{node: n}
	if d.opts.Verbose {
		it.add("Output", listOf(n.Output(), d.Name))
	}
	d.operator(it, n)
	if actual := d.opts.Profile[n]; actual != nil && actual.Spilled > 0 {
		it.add("Bytes Spilled", count(actual.Spilled))
	}
	d.addChildren(it, n)
	if d.notes != nil {
		d.addConstraints(it, n)
	}
	return it
}

// foldable reports whether a projection only chooses columns, so that it shows as part of its input.
func (d *describer) foldable(n *plan.Project) bool {
	for _, e := range n.Exprs {
		if e.Op != expr.OpColumn {
			return false
		}
	}
	return true
}

func (d *describer) addChildren(it *item, n plan.Node) {
	_, isSetOp := n.(*plan.SetOp)
	for i, in := range n.Inputs() {
		child := d.item(in)
		switch {
		case isSetOp:
			child.relationship = "Member"
		case i == 0:
			child.relationship = "Outer"
		default:
			child.relationship = "Inner"
		}
		it.children = append(it.children, child)
	}
	for _, sub := range plan.Subqueries(n) {
		if d.shown[sub] {
			continue
		}
		d.shown[sub] = true
		child := d.item(sub.Root)
		child.subplan, child.relationship = sub.Label(), "SubPlan"
		if len(sub.Params) == 0 {
			child.relationship = "InitPlan"
		}
		d.addConds(child, "Subplan Test", sub.Test)
		it.children = append(it.children, child)
	}
}

func (d *describer) operator(it *item, n plan.Node) {
	switch n := n.(type) {
	case *plan.Scan:
		d.scan(it, n)
	case *plan.Values:
		d.values(it, n)
	case *plan.Filter:
		it.is("Filter")
		d.addConds(it, "Filter", n.Conds...)
	case *plan.Project:
		it.is("Result")
	case *plan.ProjectSet:
		it.is("ProjectSet")
		it.addList("Function Call", listOf(n.Calls, d.SetCall))
	case *plan.Join:
		d.join(it, n)
	case *plan.Apply:
		joinTitle(it, "Nested Loop", n.Kind)
		it.addList("Lateral Parameters", listOf(n.Args, d.Expr))
		d.addConds(it, "Join Filter", n.Conds...)
	case *plan.Aggregate:
		aggregateTitle(it, len(n.Keys) > 0)
		it.addList("Group Key", listOf(n.Keys, d.Name))
	case *plan.GroupingSets:
		aggregateTitle(it, true)
		it.add("Grouping Sets", listOf(n.Sets, func(set []int) string {
			return "(" + strings.Join(listOf(set, func(i int) string { return d.Name(n.Keys[i]) }), ", ") + ")"
		}))
	case *plan.Sort:
		d.sort(it, n)
	case *plan.Limit:
		it.is("Limit")
	case *plan.DistinctOn:
		it.is("Unique")
		it.addList("Unique Key", listOf(n.Keys, d.Name))
	case *plan.SetOp:
		setOpTitle(it, n.Kind)
	case *plan.CTEScan:
		it.is("CTE Scan")
		it.title += " on " + lexical.QuoteIdent(n.Name)
		it.identify("CTE Name", n.Name)
	case *plan.Recursive:
		it.is("Recursive Union")
	case *plan.Window:
		it.is("WindowAgg")
		it.addList("Partition Key", listOf(n.Partition, d.Name))
		it.addList("Sort Key", listOf(n.Order, d.SortKey))
	default:
		it.is(strings.TrimPrefix(fmt.Sprintf("%T", n), "*plan."))
	}
}

func (d *describer) values(it *item, n *plan.Values) {
	if len(n.Rows) > 1 {
		it.is("Values Scan")
		return
	}
	it.is("Result")
	if len(n.Rows) == 0 {
		it.add("One-Time Filter", text("false"))
	}
}

func (d *describer) sort(it *item, n *plan.Sort) {
	it.is("Sort")
	it.addList("Sort Key", listOf(n.Keys, d.SortKey))
	if n.Top != 0 {
		it.add("Top Rows", count(n.Top))
	}
	if n.Live != 0 {
		it.add("Published Filters", objects{d.published(n.Live)})
	}
}

func aggregateTitle(it *item, hashed bool) {
	it.is("Aggregate")
	if hashed {
		it.title = "HashAggregate"
		it.identify("Strategy", "Hashed")
	} else {
		it.identify("Strategy", "Plain")
	}
}

func setOpTitle(it *item, kind plan.SetOpKind) {
	if kind == plan.UnionAll {
		it.is("Append")
		return
	}
	it.is("SetOp")
	it.title = "HashSetOp " + kind.String()
	it.identify("Strategy", "Hashed")
	it.identify("Command", kind.String())
}

func joinTitle(it *item, nodeType string, kind plan.JoinKind) {
	it.is(nodeType)
	it.identify("Join Type", kind.String())
	if kind != plan.InnerJoin {
		it.title = strings.TrimSuffix(nodeType, " Join") + " " + kind.String() + " Join"
	}
}

func (d *describer) join(it *item, n *plan.Join) {
	method := "Hash"
	switch {
	case n.Indexed:
		method = "Index"
	case n.Merged:
		method = "Merge"
	}
	if n.Hashed() {
		joinTitle(it, method+" Join", n.Kind)
	} else {
		joinTitle(it, "Nested Loop", n.Kind)
	}
	var keys []*expr.Expr
	var published objects
	for _, k := range n.Keys {
		keys = append(keys, k.Equality())
		if k.Live != 0 {
			published = append(published, d.published(k.Live))
		}
	}
	d.addConds(it, method+" Cond", keys...)
	d.addConds(it, "Join Filter", n.Conds...)
	d.addConds(it, "Mark Test", n.Test)
	if published != nil {
		it.add("Published Filters", published)
	}
}

func (d *describer) published(serial int) object {
	return object{{"Id", count(serial)}, {"Source", text(d.sources[serial].value)}, {"Targets", append(list{}, d.targets[serial]...)}}
}

func (d *describer) scan(it *item, n *plan.Scan) {
	it.is("Seq Scan")
	d.index(it, n)
	it.on(n.Table, n.Alias, d.opts.Verbose)
	d.addConds(it, "Filter", n.Filters...)
	if n.Order != nil {
		it.add("Scan Order", text(d.SortKey(*n.Order)))
	}
	actual := d.opts.Profile[n]
	if actual == nil {
		actual = new(plan.Actual)
	}
	live := objects{}
	for i, t := range n.Live {
		filter := object{{"Id", count(t.Serial)}, {"Target", text(d.Expr(t.Expr))}, {"Source", text(d.sources[t.Serial].value)}}
		if i < len(actual.Live) && actual.Live[i].Kind != "" {
			filter = append(filter, liveActual(actual.Live[i])...)
		} else {
			filter = append(filter, property{"Kind", text(d.sources[t.Serial].kind)})
		}
		live = append(live, filter)
	}
	it.add("Runtime Filters", live)
	if d.opts.Profile != nil {
		it.add("Row Groups Total", count(actual.UnitsTotal))
		it.add("Row Groups Read", count(actual.UnitsRead))
		it.add("Rows Read", count(actual.RowsRead))
		it.add("Bytes Read", count(actual.BytesRead))
	}
}

func liveActual(a plan.LiveActual) object {
	o := object{{"Kind", text(a.Kind)}}
	if a.Min != "" {
		o = append(o, property{"Min", text(a.Min)})
	}
	if a.Max != "" {
		o = append(o, property{"Max", text(a.Max)})
	}
	return append(o, property{"Row Groups Removed", count(a.UnitsRemoved)}, property{"Rows Removed", count(a.RowsRemoved)},
		property{"Switched Off", boolean(a.SwitchedOff)})
}
