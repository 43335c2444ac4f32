package binder

import (
	"slices"
	"strconv"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

func isUnknown(t types.Type) bool { return t.OID == types.OIDUnknown }

func textIfUnknown(t types.Type) types.Type {
	if isUnknown(t) {
		return types.Text
	}
	return t
}

// bare returns t without its modifier.
func bare(t types.Type) types.Type { return types.Of(t.OID) }

// label names a type as messages do.
func label(t types.Type) string {
	if t.OID == types.OIDBpchar {
		return "character"
	}
	return bare(t).String()
}

func castable(from, to types.Type, context function.CastContext) bool {
	if isUnknown(from) || from.OID == to.OID {
		return true
	}
	_, ok := function.FindCast(from, to, context)
	return ok
}

// settle makes text of an operand of type unknown.
func (b *binder) settle(o operand) (*expr.Expr, error) { return b.coerce(o, textIfUnknown(o.Type)) }

// coerce converts o implicitly. A value of the right type keeps its modifier.
func (b *binder) coerce(o operand, to types.Type) (*expr.Expr, error) {
	if o.Type.OID == to.OID {
		return o.Expr, nil
	}
	return b.cast(o, bare(to), function.Implicit)
}

// argument converts the argument of a construct that takes one type.
func (b *binder) argument(o operand, to types.Type, construct string) (*expr.Expr, error) {
	if !castable(o.Type, to, function.Assignment) {
		return nil, errorAt(o.location(), pgerror.DatatypeMismatch, "argument of %s must be type %s, not type %s", construct, to, label(o.Type))
	}
	return b.cast(o, to, function.Assignment)
}

// cast converts o to exactly that type and modifier.
func (b *binder) cast(o operand, to types.Type, context function.CastContext) (*expr.Expr, error) {
	b.annotateCast(o, to)
	e := o.Expr
	if isUnknown(e.Type) && !isUnknown(to) {
		var err error
		if e, err = b.giveType(o, to); err != nil {
			return nil, err
		}
	}
	if e.Type.OID == to.OID && (e.Type == to || to.Mod < 0) {
		return withoutModifier(e, to), nil
	}
	f, ok := function.FindCast(e.Type, to, context)
	switch {
	case !ok:
		return nil, pgerror.New(pgerror.CannotCoerce, "cannot cast type %s to %s", label(e.Type), label(to))
	case f.Relabel && e.Op == expr.OpConst:
		return expr.Const(to, e.Value), nil
	}
	return expr.Call(f, to, e), nil
}

// withoutModifier returns e as a value of type to, which is e's type with or without its modifier.
func withoutModifier(e *expr.Expr, to types.Type) *expr.Expr {
	if e.Type == to {
		return e
	}
	if e.Op == expr.OpConst {
		return expr.Const(to, e.Value)
	}
	if f, ok := function.FindCast(e.Type, to, function.Implicit); ok {
		return expr.Call(f, to, e)
	}
	return e
}

// giveType reads a literal of type unknown as a value of to, or infers a parameter's type. The
// modifier is left for a cast to apply, except an interval's, which says what the text means.
func (b *binder) giveType(o operand, to types.Type) (*expr.Expr, error) {
	switch {
	case o.Op == expr.OpParam:
		return b.inferParam(o, bare(to))
	case o.Op != expr.OpConst:
		return nil, errorAt(o.location(), pgerror.InternalError, "failed to find conversion function from unknown to %s", label(to))
	case o.Value.Null:
		return null(to), nil
	case to.OID != types.OIDInterval:
		to = bare(to)
	}
	v, err := types.Parse(to, o.Value.Bytes, b.opts.Env.Style())
	if err != nil {
		return nil, placed(err, o.location())
	}
	b.fixLiteral(o.node, to, v)
	return expr.Const(to, v), nil
}

// commonType returns the type that a construct gives to its operands.
func commonType(construct string, operands []operand) (types.Type, error) {
	var distinct []types.Type
	var first []operand
	for _, o := range operands {
		if !slices.Contains(distinct, o.Type) {
			distinct, first = append(distinct, o.Type), append(first, o)
		}
	}
	t, err := function.CommonType(construct, distinct)
	if err == nil {
		return t, nil
	}
	culprit := 1
	for ; culprit < len(distinct)-1; culprit++ {
		if _, err := function.CommonType(construct, distinct[:culprit+1]); err != nil {
			break
		}
	}
	return t, placed(err, first[culprit].location())
}

// unify converts the operands of a construct to their common type. They keep their own modifiers.
func (b *binder) unify(construct string, operands []operand) ([]*expr.Expr, types.Type, error) {
	t, err := commonType(construct, operands)
	if err != nil {
		return nil, t, err
	}
	exprs, err := b.coerceAll(operands, t)
	return exprs, t, err
}

func (b *binder) coerceAll(operands []operand, to types.Type) ([]*expr.Expr, error) {
	exprs := make([]*expr.Expr, len(operands))
	for i, o := range operands {
		var err error
		if exprs[i], err = b.coerce(o, to); err != nil {
			return nil, err
		}
	}
	return exprs, nil
}

func (l *level) typeCast(c *pg_query.TypeCast) (*expr.Expr, error) {
	to, err := l.typeName(c.TypeName)
	if err != nil {
		return nil, err
	}
	if l.annotating() {
		l.notes.Named[c.TypeName] = to
	}
	o := operand{node: c.Arg}
	if elem, ok := to.Elem(); ok && c.Arg.GetAArrayExpr() != nil {
		o.Expr, err = l.arrayExpr(c.Arg.GetAArrayExpr(), &elem)
	} else {
		o.Expr, err = l.expr(c.Arg)
	}
	if err != nil {
		return nil, err
	}
	e, err := l.cast(o, to, function.Explicit)
	if err != nil {
		return nil, placed(placed(err, c.Location), c.TypeName.Location)
	}
	return e, nil
}

func (b *binder) typeName(n *pg_query.TypeName) (types.Type, error) {
	if n.Setof || n.PctType {
		return types.Type{}, pgerror.Unsupported("SETOF or %%TYPE in this place").At(n.Location)
	}
	name, err := b.builtinName(n.Names, n.Location)
	if err != nil {
		return types.Type{}, err
	}
	mods, err := typeModifiers(n)
	if err != nil {
		return types.Type{}, err
	}
	t, err := types.Lookup(name, mods)
	if err != nil {
		return t, placed(err, n.Location)
	}
	if len(n.ArrayBounds) == 0 {
		return t, nil
	}
	array, ok := types.ArrayOf(t)
	if !ok {
		return t, errorAt(n.Location, pgerror.UndefinedObject, `type "%s[]" does not exist`, name)
	}
	return array, nil
}

func typeModifiers(n *pg_query.TypeName) ([]int32, error) {
	var mods []int32
	for _, node := range n.Typmods {
		c := node.GetAConst()
		if c.GetIval() != nil {
			mods = append(mods, c.GetIval().Ival)
			continue
		}
		text, isName := bareName(node)
		if !isName && c.GetSval() == nil && c.GetFval() == nil {
			return nil, errorAt(n.Location, pgerror.SyntaxError, "type modifiers must be simple constants or identifiers")
		}
		text += c.GetSval().GetSval() + c.GetFval().GetFval()
		mod, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return nil, errorAt(n.Location, pgerror.InvalidTextRepresentation, `invalid input syntax for type integer: "%s"`, text)
		}
		mods = append(mods, int32(mod))
	}
	return mods, nil
}

// builtinName returns the name under which a function, operator, type or collation is
// registered: bare for one in pg_catalog, and with its schema for any other.
func (b *binder) builtinName(nodes []*pg_query.Node, location int32) (string, error) {
	if len(nodes) == 1 {
		return lastName(nodes), nil
	}
	parts := names(nodes)
	schema, name, err := b.splitName(parts, parts, location)
	switch {
	case err != nil || schema == "pg_catalog":
		return name, err
	case !slices.Contains(standardSchemas, schema) && !slices.Contains(b.opts.Env.SearchPath(), schema):
		return "", errorAt(location, pgerror.InvalidSchemaName, `schema "%s" does not exist`, schema)
	}
	return schema + "." + name, nil
}

var standardSchemas = []string{"public", "information_schema", "winnow"}
