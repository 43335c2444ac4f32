// Package binder turns PostgreSQL's parse tree into a plan whose meaning is finished:
// every column has an id, every overload is chosen and every cast is explicit. It follows
// PostgreSQL 15 in result types, column names and errors, and makes no choice for speed.
//
// Read level.go for how names are scoped and passed into subqueries, select.go for the
// order in which the clauses are bound and stacked, and then expr.go.
package binder

import (
	"context"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/files"
)

// Catalog finds the relations that a statement names.
type Catalog interface {
	// Table returns the table of that name, or nil if there is none. An empty schema means the search path.
	Table(ctx context.Context, schema, name string) (*catalog.Table, error)
	// ReadFiles returns the table that read_parquet or read_csv makes of the files that match the paths.
	ReadFiles(ctx context.Context, function string, paths []string, options map[string]string) (*catalog.Table, error)
}

// Options is what a statement is bound against.
type Options struct {
	Catalog Catalog
	Env     function.Env
	// ParamTypes holds the declared types of $1, $2 and so on: the zero Type for one that is to be inferred.
	ParamTypes []types.Type
	// AllowParams lets the statement mention parameters beyond ParamTypes, or of open types.
	AllowParams bool
	// Argument, unless nil, gives the value of a parameter on which the plan itself depends, such as a path.
	Argument func(index int, t types.Type) (types.Value, error)
	// Statement locks the tables that are written. Without it no plan has Steps.
	Statement *catalog.Statement
}

// Bind returns the plan of a query, or of a statement that Writes.
func Bind(ctx context.Context, node *pg_query.Node, opts Options) (*plan.Query, error) {
	b := newBinder(ctx, opts)
	res, err := b.whole(node)
	if err != nil {
		return nil, err
	}
	if err := b.checkParams(); err != nil {
		return nil, err
	}
	q := &plan.Query{Root: res.node, Meta: b.meta, Params: b.params, Results: make([]plan.Result, len(res.columns))}
	q.Steps, q.Main = b.orderedSteps(), b.main
	for i, c := range res.columns {
		q.Results[i] = plan.Result{ID: c.value.Col, Name: c.name, Type: c.value.Type, TableOID: c.table, Attribute: c.attribute}
	}
	return q, nil
}

// BindArgument binds argument number position (from 1) of an EXECUTE, an expression that reads
// no table, and casts it to want as an assignment does. expr.Fold gives its value.
func BindArgument(ctx context.Context, node *pg_query.Node, position int, want types.Type, opts Options) (*expr.Expr, error) {
	l := newBinder(ctx, opts).topLevel()
	arg, err := l.operandIn(inExecute, node)
	if err != nil {
		return nil, err
	}
	if !castable(arg.Type, want, function.Assignment) {
		return nil, errorAt(arg.location(), pgerror.DatatypeMismatch,
			"parameter $%d of type %s cannot be coerced to the expected type %s", position, label(arg.Type), label(want)).
			WithHint("You will need to rewrite or cast the expression.")
	}
	return l.cast(arg, want, function.Assignment)
}

// binder is the state that all levels of one statement share.
type binder struct {
	ctx  context.Context
	opts Options
	meta *plan.Metadata
	effects

	// params holds the types of the statement's parameters so far: unknown where still open.
	params []types.Type
	// openParams lists the mentions of parameters that their context has not yet given a type.
	openParams map[*expr.Expr]int32

	// owners maps each parameter of a closure to the level whose value it stands for.
	owners map[expr.ColID]*level
	// mentions says where a column reference was written, for errors that are found later.
	mentions map[*expr.Expr]mention
	// fields holds the fields of the record columns whose shape is known.
	fields map[expr.ColID][]field
	// sources holds the text of each subquery, by which two of them are found to be the same.
	sources map[expr.Subquery]*pg_query.Node
	// scalarNames holds the name of each scalar subquery's column.
	scalarNames map[*pg_query.SubLink]string
	// volatileCalls counts the calls of volatile functions bound so far.
	volatileCalls int
	// sourceCount and exprDepth are held to the bounds of limits.go.
	sourceCount, exprDepth int
	// barriers lists the constructs around the current position through which a query may not recurse.
	barriers []string
	// views lists those being expanded, outermost first.
	views []*catalog.Table
	// definition is not nil while DDL binds what it will store.
	definition *definition
	// notes is not nil while stored text is bound in order to be printed.
	notes *Notes
}

func newBinder(ctx context.Context, opts Options) *binder {
	b := &binder{
		ctx: files.Remembering(ctx), opts: opts, meta: &plan.Metadata{},
		params:      slices.Clone(opts.ParamTypes),
		openParams:  map[*expr.Expr]int32{},
		owners:      map[expr.ColID]*level{},
		mentions:    map[*expr.Expr]mention{},
		fields:      map[expr.ColID][]field{},
		sources:     map[expr.Subquery]*pg_query.Node{},
		scalarNames: map[*pg_query.SubLink]string{},
	}
	for i, t := range b.params {
		if t.OID == 0 {
			b.params[i] = types.Unknown
		}
	}
	return b
}

func (b *binder) topLevel() *level { return &level{binder: b} }

// statement binds a statement that yields rows, in a level of its own.
func (l *level) statement(node *pg_query.Node) (result, error) {
	stmt := node.GetSelectStmt()
	if stmt == nil {
		return result{}, pgerror.Unsupported("a statement other than SELECT in this place")
	}
	return l.query(stmt)
}

// newColumn returns a reference to a fresh column.
func (b *binder) newColumn(table, name string, t types.Type) *expr.Expr {
	return expr.Column(b.meta.NewColumn(plan.Column{Table: table, Name: name, Type: t}), t)
}

// newColumnFor returns a reference to a fresh column that will hold the value of e.
func (b *binder) newColumnFor(name string, e *expr.Expr) *expr.Expr {
	table := ""
	if name == "" && e.Op == expr.OpColumn {
		source := b.meta.Column(e.Col)
		table, name = source.Table, source.Name
	}
	ref := b.newColumn(table, name, e.Type)
	b.shareFields(ref, e)
	return ref
}

func errorAt(location int32, code pgerror.Code, format string, args ...any) *pgerror.Error {
	return pgerror.New(code, format, args...).At(location)
}

// placed returns err, which is not nil, with a position unless it has one.
func placed(err error, location int32) error { return pgerror.From(err).At(location) }
