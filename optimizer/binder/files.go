package binder

import (
	"slices"
	"strconv"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// readsFiles reports whether call, which may be nil, is one of the functions that make a table of files.
func readsFiles(call *pg_query.FuncCall) bool {
	parts := names(call.GetFuncname())
	if len(parts) == 2 && parts[0] == "pg_catalog" {
		parts = parts[1:]
	}
	return len(parts) == 1 && (parts[0] == "read_parquet" || parts[0] == "read_csv")
}

// readFiles binds read_parquet(paths, name => value, ...) or read_csv.
func (l *level) readFiles(call *pg_query.FuncCall, alias *pg_query.Alias) (fromItem, error) {
	name := lastName(call.Funcname)
	if len(call.Args) == 0 || call.Args[0].GetNamedArgExpr() != nil || isDecorated(call) {
		return fromItem{}, errorAt(call.Location, pgerror.UndefinedFunction, "%s takes a path or an array of paths, and then named options", name)
	}
	paths, err := l.paths(name, call.Args[0])
	if err != nil {
		return fromItem{}, err
	}
	options := map[string]string{}
	for _, arg := range call.Args[1:] {
		option, node := namedOption(arg)
		if node == nil {
			return fromItem{}, errorAt(locationOf(arg), pgerror.SyntaxError, "an option of %s must be written as name => value", name)
		}
		if _, given := options[option]; given {
			return fromItem{}, errorAt(locationOf(arg), pgerror.SyntaxError, `argument name "%s" used more than once`, option)
		}
		value, err := l.constantArgument(name, node)
		if err != nil {
			return fromItem{}, err
		}
		if options[option] = string(types.AppendText(nil, value.Type, value.Value, l.opts.Env.Style())); value.Type == types.Bool {
			options[option] = strconv.FormatBool(value.Value.Word != 0)
		}
	}
	if err := l.checkNamesFiles(); err != nil {
		return fromItem{}, err
	}
	table, err := l.opts.Catalog.ReadFiles(l.ctx, name, paths, options)
	if err != nil {
		return fromItem{}, placed(err, call.Location)
	}
	return l.scanTable(table, name, alias)
}

// Guarded is a Catalog whose user may lack rights.
type Guarded interface{ Rights() catalog.Rights }

// checkNamesFiles fails unless whoever wrote a path, the user or a view's owner, may name one.
func (b *binder) checkNamesFiles() error {
	if len(b.views) > 0 {
		return b.views[len(b.views)-1].Rights().CheckReadFiles()
	}
	if guarded, ok := b.opts.Catalog.(Guarded); ok {
		return guarded.Rights().CheckReadFiles()
	}
	return nil
}

// namedOption reads name => value, or name = value as other engines write it. The value is nil for anything else.
func namedOption(node *pg_query.Node) (string, *pg_query.Node) {
	if named := node.GetNamedArgExpr(); named != nil {
		return named.Name, named.Arg
	}
	e := node.GetAExpr()
	if name, ok := bareName(e.GetLexpr()); ok && e.Kind == pg_query.A_Expr_Kind_AEXPR_OP && lastName(e.Name) == "=" {
		return name, e.Rexpr
	}
	return "", nil
}

func (l *level) paths(function string, node *pg_query.Node) ([]string, error) {
	arg, err := l.constantArgument(function, node)
	if err != nil {
		return nil, err
	}
	t, values := arg.Type, []types.Value{arg.Value}
	if elem, ok := t.Elem(); ok {
		t, values = elem, types.DecodeArray(elem, []byte(arg.Value.Bytes)).Elems
	}
	if t.OID != types.OIDText && t.OID != types.OIDVarchar {
		return nil, errorAt(arg.location(), pgerror.DatatypeMismatch, "the path of %s must be type text or text[], not type %s", function, label(arg.Type))
	}
	if len(values) == 0 || slices.Contains(values, types.Null) {
		return nil, errorAt(arg.location(), pgerror.InvalidParameterValue, "%s needs at least one path, and none may be null", function)
	}
	paths := make([]string, len(values))
	for i, v := range values {
		paths[i] = v.Bytes
	}
	return paths, nil
}

func (l *level) constantArgument(function string, node *pg_query.Node) (operand, error) {
	defer l.enter(inFromFunction)()
	l.lateral = true
	defer func() { l.lateral = false }()
	o, err := l.settled(node)
	if err == nil {
		o.Expr, err = l.constant(function, o)
	}
	if err == nil && o.Value.Null {
		err = errorAt(o.location(), pgerror.NullValueNotAllowed, "an argument of %s cannot be null", function)
	}
	return o, err
}

// constant evaluates an argument on which the plan itself depends.
func (b *binder) constant(construct string, o operand) (*expr.Expr, error) {
	if o.Op == expr.OpConst {
		return o.Expr, nil
	}
	if !isFixed(o.Expr) || b.opts.Argument == nil && o.Any(func(n *expr.Expr) bool { return n.Op == expr.OpParam }) {
		return nil, pgerror.Unsupported("an argument of %s that is not a constant", construct).At(o.location())
	}
	var v types.Value
	e, err := b.withArguments(o.Expr)
	if err == nil {
		v, err = expr.Fold(b.opts.Env, e)
	}
	if err != nil {
		return nil, placed(err, o.location())
	}
	return expr.Const(o.Type, v), nil
}
