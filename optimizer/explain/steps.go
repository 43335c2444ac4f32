package explain

import (
	"cmp"
	"strings"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/parser/lexical"
)

// Step is a step of the statement, with the plan of its input.
type Step struct {
	*plan.Step
	Plan *optimizer.Result
	// Main marks the statement's own step. It heads the plan, and what RETURNING computes is not shown.
	Main bool
}

// describeAll shows r with the steps that run before it.
func describeAll(r *optimizer.Result, opts Options) *item {
	var root *item
	var before []*item
	for _, step := range opts.Steps {
		it := describeStep(step, opts)
		if step.Main {
			root = it
			continue
		}
		it.subplan, it.relationship = "CTE "+lexical.QuoteIdent(step.Name), "InitPlan"
		before = append(before, it)
	}
	if root == nil {
		root = describe(r, opts)
	}
	root.children = append(before, root.children...)
	return root
}

func describeStep(step Step, opts Options) *item {
	input := describe(step.Plan, opts)
	if input.result = step.Plan; step.Kind == plan.KeepStep {
		return input
	}
	input.relationship = "Outer"
	it := &item{node: input.node, result: step.Plan, children: []*item{input}}
	if !step.Writes() {
		it.is("LockRows")
		return it
	}
	operation, target := string(step.Kind[:1])+strings.ToLower(string(step.Kind[1:])), step.Targets[0]
	it.is("ModifyTable")
	it.identify("Operation", operation)
	it.title = operation
	it.on(target.Table, target.Alias, opts.Verbose)
	if insert := step.Insert; insert != nil && len(insert.Arbiters) > 0 {
		resolution := text("NOTHING")
		if insert.Upsert != nil {
			resolution = "UPDATE"
		}
		it.add("Conflict Resolution", resolution)
		it.add("Conflict Arbiter Indexes", listOf(insert.Arbiters, func(i int) string { return target.Table.Relation.Indexes[i].Name }))
	}
	return it
}

// index shows how a scan uses an index, if it does.
func (d *describer) index(it *item, n *plan.Scan) {
	if n.Index == nil {
		return
	}
	name := n.Table.Relation.Indexes[n.Index.Position].Name
	if n.Index.Joined != nil && !n.Index.Expected {
		it.add("Index for Few Keys", text(name))
		return
	}
	it.is("Index Scan")
	it.title += " using " + lexical.QuoteIdent(name)
	it.identify("Index Name", name)
	d.addConds(it, "Index Cond", n.Index.Conds...)
	if n.Index.Joined != nil {
		it.add("Lookup Keys", listOf(n.Index.Joined, func(serial int) string { return d.sources[serial].value }))
		it.add("Most Keys", count(n.Index.MaxKeys))
	}
}

// on names the table that a node reads or writes.
func (it *item) on(t *catalog.Table, alias string, verbose bool) {
	it.identify("Relation Name", t.Name)
	name := lexical.QuoteIdent(t.Name)
	if verbose && t.Schema != "" {
		it.identify("Schema", t.Schema)
		name = lexical.QuoteIdent(t.Schema) + "." + name
	}
	if alias = cmp.Or(alias, t.Name); alias != t.Name {
		name += " " + lexical.QuoteIdent(alias)
	}
	it.identify("Alias", alias)
	it.title += " on " + name
}
