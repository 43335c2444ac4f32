package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/table"
)

// place is where an expression stands in a table's definition, as errors call one and many.
type place struct{ one, many string }

var (
	inDefault   = place{"DEFAULT expression", "DEFAULT expressions"}
	inGenerated = place{"column generation expression", "column generation expressions"}
	inCheck     = place{"check constraint", "check constraints"}
	inIndex     = place{"index expression", "index expressions"}
	inPredicate = place{"index predicate", "index predicates"}
	inTransform = place{"transform expression", "transform expressions"}
)

// storedExpr is an expression that has been checked, with the SQL to keep.
type storedExpr struct {
	*expr.Expr
	text string
	// columns are those that it reads, and named the relations that it names in literals.
	columns []catalog.ColumnID
	named   []catalog.OID
}

// bindExpr binds an expression on a row of r, which may be nil. See binder.RowExpression for want and mismatch.
func (d *command) bindExpr(node *pg.Node, in place, r *catalog.Relation, want types.Type, mismatch func(string) *pgerror.Error) (e storedExpr, err error) {
	if link := find(node, (*pg.Node).GetSubLink); link != nil {
		return e, pgerror.New(pgerror.FeatureNotSupported, "cannot use subquery in %s", in.one).At(link.Location)
	}
	if ref := find(node, (*pg.Node).GetColumnRef); ref != nil && r == nil {
		return e, pgerror.New(pgerror.FeatureNotSupported, "cannot use column reference in %s", in.one).At(ref.Location)
	}
	if e.named, err = d.fixRelationLiterals(node); err != nil {
		return e, err
	}
	row := binder.RowExpression{Place: in.many, Table: r, Type: want, Mismatch: mismatch}
	if e.Expr, err = binder.BindRow(d.ctx, node, row, d.binderOptions()); err != nil {
		return e, err
	}
	for id := range e.Columns().All() {
		e.columns = append(e.columns, r.Columns[id-1].ID)
	}
	// A column is kept by its bare name, so that renaming the table changes nothing here.
	walk(node, func(n *pg.Node) bool {
		if ref := n.GetColumnRef(); ref != nil {
			if ref.Fields = ref.Fields[len(ref.Fields)-1:]; r.ColumnNamed(names(ref.Fields)[0]) == nil {
				err = pgerror.Unsupported("a whole row in %s", in.many).At(ref.Location)
			}
		}
		return true
	})
	if err == nil {
		e.text, err = exprText(node)
	}
	return e, err
}

func (t *draft) bindCondition(node *pg.Node, in place, construct string) (storedExpr, error) {
	return t.bindExpr(node, in, t.Relation, types.Bool, func(got string) *pgerror.Error {
		return pgerror.New(pgerror.DatatypeMismatch, "argument of %s must be type boolean, not type %s", construct, got)
	})
}

func (e storedExpr) immutable() bool {
	return !e.Any(func(n *expr.Expr) bool { return n.Op == expr.OpCall && n.Func.Volatility != function.Immutable })
}

// rebind binds a stored expression again.
func rebind(text string, bind func(*pg.Node) (storedExpr, error)) (storedExpr, error) {
	node, err := parseExpr(text)
	if err != nil {
		return storedExpr{}, err
	}
	e, err := bind(node)
	return e, unplaced(err)
}

// unplaced drops the position of an error in other text than the statement's.
func unplaced(err error) error {
	if err == nil {
		return nil
	}
	e := *pgerror.From(err)
	e.Position = 0
	return &e
}

func defaultMismatch(c *catalog.Column) func(string) *pgerror.Error {
	return func(got string) *pgerror.Error {
		return pgerror.New(pgerror.DatatypeMismatch, `column "%s" is of type %s but default expression is of type %s`, c.Name, typeLabel(c.Type), got).
			WithHint("You will need to rewrite or cast the expression.")
	}
}

// typeLabel names a type as messages do.
func typeLabel(t types.Type) string {
	if t.OID == types.OIDBpchar {
		return "character"
	}
	return types.Of(t.OID).String()
}

// setDefault gives a column a default, or none if node is nil.
func (t *draft) setDefault(c *catalog.Column, node *pg.Node) error {
	c.Default, c.Sequences = "", nil
	literal := node.GetAConst()
	if node == nil || literal.GetIsnull() {
		return nil
	}
	e, err := t.bindExpr(node, inDefault, nil, types.Of(c.Type.OID), defaultMismatch(c))
	if err != nil {
		return err
	}
	c.Default, c.Sequences = e.text, e.named
	if literal.GetSval() != nil && e.Op == expr.OpConst && c.Type.OID != types.OIDInterval {
		// The literal keeps its type if the column's changes.
		c.Default = expr.Literal(e.Type, e.Value)
	}
	return nil
}

// setGenerated makes a column one that is computed from the others, once all generated ones are marked.
func (t *draft) setGenerated(c *catalog.Column, node *pg.Node) error {
	e, err := t.bindExpr(node, inGenerated, t.Relation, c.Type, defaultMismatch(c))
	if err != nil {
		return err
	}
	for _, id := range e.columns {
		if read := t.Column(id); read.Generated {
			return pgerror.New(pgerror.InvalidObjectDefinition, `cannot use generated column "%s" in column generation expression`, read.Name).
				WithDetail("A generated column cannot reference another generated column.")
		}
	}
	if !e.immutable() {
		return pgerror.New(pgerror.InvalidObjectDefinition, "generation expression is not immutable")
	}
	c.Default, c.Reads = e.text, e.columns
	return nil
}

// relationLiteral returns the string in 'name'::regclass or nextval('name'), or nil.
func relationLiteral(n *pg.Node) *pg.String {
	if cast := n.GetTypeCast(); cast != nil && len(cast.TypeName.ArrayBounds) == 0 && builtinName(cast.TypeName.Names) == "regclass" {
		return cast.Arg.GetAConst().GetSval()
	}
	if call := n.GetFuncCall(); len(call.GetArgs()) > 0 && slices.Contains([]string{"nextval", "currval", "setval"}, builtinName(call.Funcname)) {
		return call.Args[0].GetAConst().GetSval()
	}
	return nil
}

func builtinName(nodes []*pg.Node) string {
	return strings.TrimPrefix(strings.Join(names(nodes), "."), catalog.System+".")
}

// fixRelationLiterals writes each relation that a literal names with its schema, and returns those that are stored.
func (d *command) fixRelationLiterals(node *pg.Node) (named []catalog.OID, err error) {
	walk(node, func(n *pg.Node) bool {
		literal := relationLiteral(n)
		if literal == nil || err != nil || strings.Trim(literal.Sval, "0123456789") == "" {
			return true
		}
		var found catalog.Object
		if found, err = d.lockWritten(literal.Sval); err != nil {
			return false
		}
		literal.Sval = d.stmt.Snapshot().QualifiedName(found.Head())
		if r, ok := found.(*catalog.Relation); ok && !r.Transient() {
			named = append(named, r.OID)
		}
		if call := n.GetFuncCall(); call != nil {
			regclass := &pg.TypeName{Names: []*pg.Node{pg.MakeStrNode("regclass")}, Typemod: -1, Location: -1}
			call.Args[0] = &pg.Node{Node: &pg.Node_TypeCast{TypeCast: &pg.TypeCast{Arg: call.Args[0], TypeName: regclass, Location: -1}}}
		}
		return true
	})
	slices.Sort(named)
	return slices.Compact(named), err
}

// lockWritten finds a relation whose name is written as in SQL, and keeps it from being dropped or renamed.
func (d *command) lockWritten(name string) (catalog.Object, error) {
	snapshot := d.snapshot()
	found, err := d.stmt.FindWritten(d.ctx, name)
	if err != nil {
		return nil, err
	}
	h := found.Head()
	return d.source(&pg.RangeVar{Schemaname: snapshot.Schema(h.Schema).Name, Relname: h.Name}, table.AccessShare, func(catalog.Object) error { return nil })
}

// rowExprs returns the text of each expression of r that can read its columns.
func rowExprs(r *catalog.Relation) []*string {
	var texts []*string
	for _, c := range r.Columns {
		texts = append(texts, &c.Default)
	}
	for _, c := range r.Constraints {
		texts = append(texts, &c.Check)
	}
	for _, x := range r.Indexes {
		texts = append(texts, &x.Where)
		for i := range x.Keys {
			texts = append(texts, &x.Keys[i].Expression)
		}
	}
	return texts
}
