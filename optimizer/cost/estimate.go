// Package cost estimates how many rows each node of a plan outputs and how long that takes, from
// the sources' row counts, bounds, distinct counts and samples. Nothing here is proof, so no
// answer may depend on it. Read estimate.go, then nodes.go; equality.go has the arithmetic of joins.
package cost

import (
	"context"
	"math"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// What the executor spends on a row, in nanoseconds. Those for a column are multiplied by its Weight.
const (
	scanColumnCost   = 3
	expressionCost   = 2
	liveFilterCost   = 2
	buildRowCost     = 15
	buildColumnCost  = 3
	outputColumnCost = 2
	pairCost         = 3
	mergeRowCost     = 40
	compareCost      = 8
	// cachedRows is the size of hash table beyond which probes miss the cache.
	cachedRows = 100_000
)

// maxRows keeps products of many tables finite.
const maxRows = 1e100

// Relation is what the planner expects of one run of a node.
type Relation struct {
	Rows float64
	// Cost is the CPU time of the node and those below it, in nanoseconds.
	Cost float64
	// Floor is the part of Cost that remains if runtime filters remove every row.
	Floor float64

	// A column is looked for in own and then in inputs.
	own    map[expr.ColID]Column
	inputs []*Relation
	// sealed says that no runtime filter passes through to inputs.
	sealed bool
	// tried holds, by hash, conditions whose expr.OpTry has been applied here, so that they remove nothing more above.
	tried map[uint64]*expr.Expr
	// final says that the relation no longer changes. Then distant holds the results of long searches of its inputs.
	final   bool
	distant map[expr.ColID]search
}

// search is the result of looking for a column.
type search struct {
	column Column
	found  bool
}

// longSearch is a number of relations. Remembering such searches keeps them short in a plan of hundreds of joins.
const longSearch = 24

// Column is what is expected of the values of a column or an expression.
type Column struct {
	// Distinct is the number of values present. Domain is the number from which they are
	// drawn, which filters on other columns leave as it is.
	Distinct, Domain float64
	// Nulls is the fraction of rows that are NULL.
	Nulls float64
	// Width is the mean size in bytes.
	Width float64
	// Reachable says that a runtime filter on the column gets to a scan.
	Reachable bool

	span span
	// origin is the scan or grouping whose rows the column belongs to, and sample its values on that scan's sample.
	origin *origin
	sample *vector.Vector
}

// origin is a set of rows before and after its own filters.
type origin struct {
	rows, kept float64
	// passing lists the sample's rows that the filters keep, if sampled.
	passing []uint32
	sampled bool
}

// span is the bounds of a column on the number line, if known.
type span struct {
	lo, hi float64
	known  bool
	// step is 1 for whole numbers, which each take up room, and otherwise 0.
	step float64
}

func (s span) length() float64 { return max(s.hi-s.lo+s.step, 0) }

func (s span) intersect(t span) span {
	switch {
	case !s.known:
		return t
	case t.known:
		s.lo, s.hi = max(s.lo, t.lo), min(s.hi, t.hi)
	}
	return s
}

// overlap returns the fraction of s that lies within t.
func (s span) overlap(t span) float64 {
	both := s.intersect(t)
	switch {
	case !s.known:
		return 1
	case both.lo > both.hi:
		return 0
	case s.length() == 0:
		return 1
	}
	return both.length() / s.length()
}

// position places a value on the number line.
func position(t types.Type, v types.Value) (float64, bool) {
	var f float64
	switch layout := t.Layout(); {
	case v.Null || layout == types.LayoutBytes:
		return 0, false
	case layout == types.LayoutInt:
		f = float64(v.Word)
	case layout == types.LayoutFloat:
		f = v.Float()
	default:
		f = v.Decimal().Float64()
	}
	return f, math.Abs(f) < maxRows
}

// Weight is the cost of moving a value, relative to an integer.
func (c Column) Weight() float64 {
	const textWeight, dictionaryValues = 5, 1000
	if c.Width <= 8 || c.Domain <= dictionaryValues {
		return 1
	}
	return textWeight * max(1, c.Width/50)
}

// thin returns how many of distinct values remain when kept rows are picked at random from rows.
func thin(distinct, rows, kept float64) float64 {
	if kept < rows {
		distinct *= -math.Expm1(rows / distinct * math.Log1p(-kept/rows))
	}
	return max(1, min(distinct, kept))
}

func (r *Relation) column(id expr.ColID) (Column, bool) {
	var s search
	r.search(id, &s)
	return s.column, s.found
}

// search returns the number of relations that it would have to visit again.
func (r *Relation) search(id expr.ColID, s *search) (visited int) {
	if s.column, s.found = r.own[id]; s.found {
		return 1
	}
	if known, ok := r.distant[id]; ok {
		*s = known
		return 1
	}
	for _, in := range r.inputs {
		if visited += in.search(id, s); s.found {
			s.column.Distinct = thin(s.column.Distinct, in.Rows, r.Rows)
			s.column.Reachable = s.column.Reachable && !r.sealed
			break
		}
	}
	if visited < longSearch || !r.final {
		return visited + 1
	}
	if r.distant == nil {
		r.distant = map[expr.ColID]search{}
	}
	r.distant[id] = *s
	return 1
}

// Scope is the relations whose columns an expression may read. Any other column is a constant.
type Scope []*Relation

func (s Scope) lookup(id expr.ColID) (Column, bool) {
	for _, r := range s {
		if c, ok := r.column(id); ok {
			return c, true
		}
	}
	return Column{}, false
}

func defaultWidth(t types.Type) float64 {
	if t.Layout() == types.LayoutBytes {
		return 24
	}
	return 8
}

// opaque describes a column of which only the type and the number of rows are known.
func opaque(t types.Type, rows float64) Column {
	if t.OID == types.OIDBool {
		rows = min(rows, 2)
	}
	return Column{Distinct: rows, Domain: rows, Width: defaultWidth(t)}
}

// Column describes the values of e.
func (s Scope) Column(e *expr.Expr) Column {
	if e.Op == expr.OpColumn {
		if c, ok := s.lookup(e.Col); ok {
			return c
		}
	}
	if e.Op == expr.OpCall && e.Func.Relabel {
		c := s.Column(e.Args[0])
		c.sample = nil
		return c
	}
	result, read := opaque(e.Type, 1), 0
	for id := range e.Columns().All() {
		if c, ok := s.lookup(id); ok {
			result.Distinct, result.Domain = min(result.Distinct*c.Distinct, maxRows), min(result.Domain*c.Domain, maxRows)
			result.Nulls = max(result.Nulls, c.Nulls)
			result.origin, result.Reachable = c.origin, read == 0 && c.Reachable && !e.CanFail()
			read++
		}
	}
	rows := 1.0
	for _, r := range s {
		rows = max(rows, r.Rows)
	}
	if read > 1 {
		result.origin, result.Domain = nil, min(result.Domain, rows)
	}
	result.Distinct = min(result.Distinct, opaque(e.Type, rows).Distinct)
	return result
}

// Estimator computes and remembers the estimates of one statement's nodes.
type Estimator struct {
	ctx        context.Context
	env        function.Env
	meta       *plan.Metadata
	useSamples bool
	sampled    bool
	observed   Observed
	corrected  bool
	known      map[plan.Node]*Relation
	// ctes holds the rows that the CTEScans of each serial read.
	ctes        map[int]shared
	disregarded map[*expr.Expr]bool
}

type shared struct {
	def  plan.Node
	cols []expr.ColID
}

// NewEstimator returns an estimator for plans whose columns are in meta.
func NewEstimator(ctx context.Context, env function.Env, meta *plan.Metadata, useSamples bool) *Estimator {
	return &Estimator{ctx: ctx, env: env, meta: meta, useSamples: useSamples, known: map[plan.Node]*Relation{}, ctes: map[int]shared{}}
}

// Sampled reports whether a sample has informed an estimate.
func (e *Estimator) Sampled() bool { return e.sampled }

// Define says what the CTEScans of a serial read, for one who asks about them before their With or Recursive.
func (e *Estimator) Define(serial int, def plan.Node, cols []expr.ColID) {
	e.ctes[serial] = shared{def, cols}
}

// Of returns the estimate of n.
func (e *Estimator) Of(n plan.Node) *Relation {
	r := e.known[n]
	if r == nil {
		r = e.node(n)
		e.correct(n, r)
		r.Rows = max(1, min(r.Rows, maxRows))
		for _, sub := range plan.Subqueries(n) {
			r.Cost += e.Of(sub.Root).Cost * e.runs(n, sub)
		}
		r.Cost, r.final = min(r.Cost, maxRows), true
		e.known[n] = r
	}
	return r
}

// runs returns how often n runs one of its subqueries.
func (e *Estimator) runs(n plan.Node, sub *plan.Subquery) float64 {
	if inputs := n.Inputs(); len(sub.Params) > 0 && len(inputs) > 0 {
		return e.Of(inputs[0]).Rows
	}
	return 1
}

// Width returns the mean size of a row of n in bytes.
func (e *Estimator) Width(n plan.Node) float64 {
	scope, width := Scope{e.Of(n)}, 0.0
	for _, id := range n.Output() {
		width += scope.Column(e.meta.Ref(id)).Width
	}
	return width
}

// Weight returns the summed Weight of some of r's columns.
func (e *Estimator) Weight(r *Relation, cols []expr.ColID) float64 {
	weight := 0.0
	for _, id := range cols {
		c, _ := r.column(id)
		weight += c.Weight()
	}
	return weight
}

// Side is the rows on one side of a join, or in its result, and the summed Weight of their columns.
type Side struct{ Rows, Weight float64 }

// Join returns the cost of a join, its inputs aside.
func Join(probe, build, output Side, hashed bool) float64 {
	perProbe := pairCost * build.Rows
	if hashed {
		perProbe = 3 + 12*min(1, build.Rows/(4*cachedRows))
	}
	return build.Rows*(buildRowCost+buildColumnCost*build.Weight) + probe.Rows*perProbe + output.Rows*outputColumnCost*(1+output.Weight)
}

// Grouping returns the cost of gathering rows into groups whose keys and results have that summed Weight.
func Grouping(rows, groups, weight float64) float64 {
	if groups <= 1 {
		return rows * weight
	}
	return rows*(4+2*weight+28*min(1, groups/(4*cachedRows))) + groups*(buildRowCost+buildColumnCost*weight)
}
