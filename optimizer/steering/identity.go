package steering

import (
	"context"
	"math"
	"slices"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// ID names a template of one owner, or a group. It is positive.
type ID int64

// Identity says which recurring query a bound plan is a run of.
type Identity struct {
	// Template is a hash of the plan without its literals and parameters, and Literals is a hash of those.
	Template, Literals uint64
	// Tables is a hash of the set of tables.
	Tables uint64
}

func (i Identity) of(o Owner) ID {
	return hash(i.Template).word(uint64(o.Database)<<32 | uint64(o.Role)).id()
}

// hash is the same in every run of the program.
type hash uint64

func (h hash) word(w uint64) hash { return hash(vector.Mix(uint64(h)*0x100000001b3 + w + 1)) }

func (h hash) text(s string) hash {
	for i := range len(s) {
		h = (h ^ hash(s[i])) * 0x100000001b3
	}
	return h.word(uint64(len(s)))
}

func (h hash) flag(set bool) hash {
	if set {
		return h.word(1)
	}
	return h.word(0)
}

func (h hash) value(v types.Value) hash { return h.word(uint64(v.Word)).text(v.Bytes) }

func (h hash) id() ID { return ID(h>>1 | 1) }

// Identify returns the identity of a bound query. ok is false unless the query only reads lasting
// tables, at least one, and calls nothing volatile, so that it may be run again at any time.
func Identify(q *plan.Query, args []types.Value) (_ Identity, ok bool) {
	if len(q.Steps) > 0 {
		return Identity{}, false
	}
	w := identifier{meta: q.Meta, ok: true}
	plan.Walk(q.Root, w.node)
	for _, arg := range args {
		w.literals = w.literals.value(arg)
	}
	id := Identity{Template: uint64(w.template), Literals: uint64(w.literals)}
	slices.Sort(w.tables)
	for _, table := range slices.Compact(w.tables) {
		id.Tables += uint64(table)
	}
	return id, w.ok && len(w.tables) > 0 && !plan.Volatile(q.Root)
}

type identifier struct {
	meta               *plan.Metadata
	template, literals hash
	tables             []hash
	ok                 bool
}

func (w *identifier) node(n plan.Node) {
	w.template = w.template.word(uint64(kindOf(n))).word(uint64(len(n.Inputs())))
	switch n := n.(type) {
	case *plan.Scan:
		table := tableName(n.Table)
		w.template, w.tables = w.template.word(uint64(table)), append(w.tables, table)
		if r := n.Table.Relation; r != nil && (r.Temporary || r.Kind == catalog.KindComputed || r.Kind == catalog.KindSequence) {
			w.ok = false
		}
	case *plan.Join:
		w.template = w.template.word(uint64(n.Kind))
	case *plan.SetOp:
		w.template = w.template.word(uint64(n.Kind))
	case *plan.Aggregate:
		w.grouping(n.Keys, n.Calls)
	case *plan.GroupingSets:
		w.grouping(n.Keys, n.Calls)
	case *plan.Sort:
		for _, key := range n.Keys {
			if w.column(key.Col); key.Desc {
				w.template++
			}
		}
	case *plan.Window:
		w.grouping(n.Partition, nil)
	case *plan.With:
		if n.Materialized {
			w.template++
		}
	case *plan.CTEScan:
		w.template = w.template.text(n.Name)
	case *plan.Values, *plan.Filter, *plan.Project, *plan.ProjectSet, *plan.Apply, *plan.Limit, *plan.DistinctOn, *plan.Recursive:
	default:
		// Any other node may lock or write.
		w.ok = false
	}
	plan.VisitExprs(n, w.expr)
}

func (w *identifier) grouping(keys []expr.ColID, calls []plan.AggregateCall) {
	for _, id := range keys {
		w.column(id)
	}
	for _, call := range calls {
		if w.template = w.template.text(call.Func.Name); call.Distinct {
			w.template++
		}
	}
}

// column goes by name, since ids shift when a table gains a column.
func (w *identifier) column(id expr.ColID) {
	c := w.meta.Column(id)
	w.template = w.template.text(c.Table).text(c.Name)
}

func isLiteral(e *expr.Expr) bool {
	return e.Op == expr.OpConst || e.Op == expr.OpParam || e.Op == expr.OpCall && len(e.Args) == 1 && isLiteral(e.Args[0])
}

func (w *identifier) expr(e *expr.Expr) {
	if isLiteral(e) {
		w.template = w.template.word(uint64(expr.OpConst))
		w.literal(e)
		return
	}
	w.template = w.template.word(uint64(e.Op))
	switch e.Op {
	case expr.OpColumn:
		w.column(e.Col)
	case expr.OpCall:
		w.template = w.template.text(e.Func.Name)
	}
	for i, arg := range e.Args {
		// Lists of any length are one template.
		if e.Op == expr.OpIn && i > 1 && isLiteral(arg) {
			w.literal(arg)
		} else {
			w.expr(arg)
		}
	}
}

func (w *identifier) literal(e *expr.Expr) {
	for len(e.Args) > 0 {
		e = e.Args[0]
	}
	w.literals = w.literals.value(e.Value)
}

func tableName(t *catalog.Table) hash {
	h := hash(0).text(t.Schema).text(t.Name)
	if t.Relation == nil {
		// The result of read_parquet has only its columns to be known by.
		h = h.word(uint64(tableSchema(t)))
	}
	return h
}

func tableSchema(t *catalog.Table) (h hash) {
	for _, c := range t.Source.Columns() {
		h = h.text(c.Name).word(uint64(c.Type.OID)).word(uint64(c.Type.Mod))
	}
	if t.Stored != nil {
		h = h.word(uint64(t.OID))
		for _, index := range t.Stored.Indexes {
			h = h.word(uint64(index.ID))
		}
	}
	return h
}

// Input is the state of a table that a query reads.
type Input struct {
	// Table is a hash of its name, and Schema of its columns and indexes.
	Table, Schema uint64
	Rows          float64
}

// maxGrowth is the factor by which a table may grow or shrink before what was learned on it is tested again.
const maxGrowth = 1.25

func (i Input) differs(j Input) bool {
	const fewRows = 1000
	return i.Table == j.Table && (i.Schema != j.Schema || math.Abs(math.Log((i.Rows+fewRows)/(j.Rows+fewRows))) > math.Log(maxGrowth))
}

func changed(before, now []Input) bool {
	return slices.ContainsFunc(before, func(i Input) bool { return slices.ContainsFunc(now, i.differs) })
}

func inputsOf(ctx context.Context, q *plan.Query) []Input {
	var inputs []Input
	plan.Walk(q.Root, func(n plan.Node) {
		scan, ok := n.(*plan.Scan)
		if !ok {
			return
		}
		name := uint64(tableName(scan.Table))
		if slices.ContainsFunc(inputs, func(i Input) bool { return i.Table == name }) {
			return
		}
		// A table that cannot be read is the scan's to report.
		if stats, err := scan.Table.Source.Statistics(ctx, nil); err == nil && stats != nil {
			inputs = append(inputs, Input{Table: name, Schema: uint64(tableSchema(scan.Table)), Rows: stats.Rows})
		}
	})
	return inputs
}
