package binder

import (
	"context"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
)

// Notes is what the binder found the nodes of a tree to mean, for printing it. The tree must have locations.
type Notes struct {
	// Types holds each expression's own type, and Casts the one that its context first converted it to.
	Types, Casts map[*pg_query.Node]types.Type
	Named        map[*pg_query.TypeName]types.Type
	// Reads holds, by its location, what a column reference or a star stands for.
	Reads map[int32][]Read
	// Labels holds the names of the columns that an item of a select list gives.
	Labels map[*pg_query.Node][]string
	// Keys holds the position in the select list of what an item of ORDER BY or the like repeats or names.
	Keys   map[*pg_query.Node]int
	Items  map[*pg_query.Node]*Source
	Tables map[*pg_query.RangeVar]*catalog.Table
	// Using holds the columns that a join matches by name. JoinsByName says that some join does.
	Using       map[*pg_query.JoinExpr][]string
	JoinsByName bool

	sources map[*relation]*Source
}

// Source is an item of FROM.
type Source struct {
	Name string
	// Columns has the names that the text knows, and Current those that the columns have now, or "" for a dropped one.
	Columns, Current []string
	// Listed says that the text gives aliases to the columns, and FromFiles that the item is read_parquet or the like.
	Listed, FromFiles bool
}

// Read is a column of a source, or with a Position of -1 and no Name its whole row.
// Source is nil for a column that only a join or the system has.
type Read struct {
	Source   *Source
	Position int
	Name     string
}

func newAnnotator(ctx context.Context, opts Options) *binder {
	b := newBinder(ctx, opts)
	b.definition = new(definition)
	b.notes = &Notes{
		Types: map[*pg_query.Node]types.Type{}, Casts: map[*pg_query.Node]types.Type{}, Named: map[*pg_query.TypeName]types.Type{},
		Reads: map[int32][]Read{}, Labels: map[*pg_query.Node][]string{}, Keys: map[*pg_query.Node]int{},
		Items: map[*pg_query.Node]*Source{}, Tables: map[*pg_query.RangeVar]*catalog.Table{},
		Using: map[*pg_query.JoinExpr][]string{}, sources: map[*relation]*Source{},
	}
	return b
}

// AnnotateView binds node, which is the query of a view.
func AnnotateView(ctx context.Context, node *pg_query.Node, view *catalog.Table, opts Options) (*Notes, error) {
	b := newAnnotator(ctx, opts)
	b.views = []*catalog.Table{view}
	_, err := b.topLevel().statement(node)
	return b.notes, err
}

// AnnotateRow binds a stored expression on a table, which may be nil. Unless its OID is 0, a bare literal has type to.
func AnnotateRow(ctx context.Context, node *pg_query.Node, table *catalog.Relation, to types.Type, opts Options) (*Notes, error) {
	b := newAnnotator(ctx, opts)
	if _, err := b.rowLevel(table).operandIn(&clause{name: "stored expressions"}, node); err != nil {
		return nil, err
	}
	if to.OID == 0 {
		to = types.Text
	}
	b.notes.Casts[node] = to
	return b.notes, nil
}

// annotating reports whether notes are wanted on the text at hand, which is not that of a view that it reads.
func (b *binder) annotating() bool { return b.notes != nil && len(b.views) <= 1 }

func (b *binder) annotateCast(o operand, to types.Type) {
	if !b.annotating() || o.node == nil {
		return
	}
	// An operand keeps its node through conversions, of which only the first is the node's.
	if _, known := b.notes.Casts[o.node]; !known && b.notes.Types[o.node] == o.Type {
		b.notes.Casts[o.node] = to
	}
}

func (n *Notes) source(r *relation) *Source {
	if n.sources[r] == nil {
		s := &Source{Name: r.name, Columns: columnNames(r.columns), Current: columnNames(r.columns)}
		n.sources[r] = s
	}
	return n.sources[r]
}

func columnNames(columns []column) []string {
	list := make([]string, len(columns))
	for i, c := range columns {
		list[i] = c.name
	}
	return list
}

func (b *binder) annotateItem(node *pg_query.Node, r *relation) {
	if !b.annotating() || r == nil {
		return
	}
	s := b.notes.source(r)
	b.notes.Items[node] = s
	if sample := node.GetRangeTableSample(); sample != nil {
		node = sample.Relation
	}
	v, f := node.GetRangeVar(), node.GetRangeFunction()
	s.Listed = len(slices.Concat(v.GetAlias().GetColnames(), f.GetAlias().GetColnames(),
		node.GetRangeSubselect().GetAlias().GetColnames(), node.GetJoinExpr().GetAlias().GetColnames())) > 0
	s.FromFiles = f != nil && readsFiles(f.Functions[0].GetList().Items[0].GetFuncCall())
	if table := b.notes.Tables[v]; table != nil && !table.Relation.Transient() {
		for i, c := range r.columns {
			if s.Current[i] = ""; c.attribute != 0 {
				s.Current[i] = table.Relation.Column(c.attribute).Name
			}
		}
	}
}

// annotateRead looks through a join that has no name for the item that the column comes from.
func (b *binder) annotateRead(src source, c column, location int32) {
	if !b.annotating() || location < 0 {
		return
	}
	read := Read{Name: c.name}
	isRead := func(other column) bool {
		return other.value == c.value || src.name == "" && c.value.Op == expr.OpColumn && other.value.Equal(c.value)
	}
	for _, e := range append([]entry{src.entry}, src.owner.namespace...) {
		if i := slices.IndexFunc(e.columns, isRead); i >= 0 && e.name != "" {
			read = Read{b.notes.source(e.relation), i, e.columns[i].name}
			break
		}
	}
	if read.Source == nil && src.name != "" {
		read.Source, read.Position = b.notes.source(src.relation), -1
		if c.value.Type.OID == types.OIDRecord {
			read.Name = ""
		}
	}
	b.notes.Reads[location] = append(b.notes.Reads[location], read)
}
