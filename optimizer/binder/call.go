package binder

import (
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// maxArguments is PostgreSQL's limit on the arguments of a call.
const maxArguments = 100

// resolvedCall is a function with its arguments, as written and as cast.
type resolvedCall struct {
	function.Match
	written []operand
	args    []*expr.Expr
}

func (l *level) funcCall(node *pg_query.FuncCall) (*expr.Expr, error) {
	mark := l.markClosures()
	c, cast, err := l.resolveCall(node, nil)
	switch {
	case err != nil || cast != nil:
		return cast, err
	case node.Over != nil:
		return l.windowFunction(node, c)
	case c.Func.Kind == function.Aggregate:
		return l.aggregate(node, c, mark)
	case c.Func.Kind == function.SetReturning:
		return l.setReturning(c, node.Location)
	}
	return expr.Call(c.Func, c.Result, c.args...), nil
}

// resolveCall binds the arguments of a call and chooses its function. If the
// call is a cast in the form type(value), it returns that instead. defined is its column definition list, if any.
func (l *level) resolveCall(node *pg_query.FuncCall, defined []column) (c resolvedCall, cast *expr.Expr, err error) {
	name, err := l.builtinName(node.Funcname, node.Location)
	if err != nil {
		return c, nil, err
	}
	if recordMakers[name] != "" || populatesRecord(name) {
		c, err = l.recordCall(name, node, defined)
		return c, nil, err
	}
	if c.written, err = l.arguments(name, node); err != nil {
		return c, nil, err
	}
	if function.StandsForSyntax(name) {
		return c, nil, errorAt(node.Location, pgerror.UndefinedFunction, "function %s does not exist", name)
	}
	c.Match, err = function.Resolve(name, typesOf(c.written))
	if to, ok := castInCallForm(name, c, err == nil); ok {
		if err := checkDecorations(node, name, &function.Func{}); err != nil {
			return c, nil, err
		}
		cast, err = l.cast(c.written[0], to, function.Explicit)
		return c, cast, err
	}
	if err != nil {
		return c, nil, placed(asWritten(err, name, node), node.Location)
	}
	if err := checkDecorations(node, name, c.Func); err != nil {
		return c, nil, err
	}
	c.args, err = l.castArguments(c.Match, c.written)
	return c, nil, err
}

// asWritten puts the name that the query used, with its schema, into an error of resolution.
func asWritten(err error, name string, node *pg_query.FuncCall) error {
	e := *pgerror.From(err)
	if rest, ok := strings.CutPrefix(e.Message, "function "+name+"("); ok {
		e.Message = "function " + strings.Join(names(node.Funcname), ".") + "(" + rest
	}
	return &e
}

// castInCallForm reports whether a call names a type to which its one argument is to be cast.
func castInCallForm(name string, c resolvedCall, resolved bool) (types.Type, bool) {
	if len(c.written) != 1 || resolved && !isUnknown(c.written[0].Type) {
		return types.Type{}, false
	}
	to, err := types.Lookup(name, nil)
	return to, err == nil && to.OID != types.OIDRecord && castable(c.written[0].Type, to, function.Explicit)
}

// arguments binds a call's arguments in the order in which its function takes them.
func (l *level) arguments(name string, node *pg_query.FuncCall) ([]operand, error) {
	nodes := slices.Clip(node.Args)
	if len(nodes) > maxArguments {
		return nil, errorAt(node.Location, pgerror.TooManyArguments, "cannot pass more than %d arguments to a function", maxArguments)
	}
	if node.AggWithinGroup {
		for _, item := range node.AggOrder {
			nodes = append(nodes, item.GetSortBy().Node)
		}
	}
	if node.FuncVariadic {
		last := len(nodes) - 1
		elements := nodes[last].GetAArrayExpr().GetElements()
		if len(elements) == 0 {
			return nil, pgerror.Unsupported("VARIADIC with anything but ARRAY[...]").At(locationOf(nodes[last]))
		}
		nodes = slices.Concat(nodes[:last], elements)
	}
	nodes, err := positional(name, nodes)
	if err != nil {
		return nil, err
	}
	return l.operands(nodes)
}

// parameterNames lists the parameters of the functions that can be called with names.
var parameterNames = map[string]string{
	"make_interval":    "years months weeks days hours mins secs",
	"make_date":        "year month day",
	"make_time":        "hour min sec",
	"make_timestamp":   "year month mday hour min sec",
	"make_timestamptz": "year month mday hour min sec timezone",
	"jsonb_set":        "jsonb_in path replacement create_if_missing",
	"jsonb_set_lax":    "jsonb_in path replacement create_if_missing null_value_treatment",
	"jsonb_insert":     "jsonb_in path replacement insert_after",
	"parse_ident":      "str strict",

	"json_each": "from_json", "json_each_text": "from_json", "json_array_elements": "from_json", "json_array_elements_text": "from_json",
	"jsonb_each": "from_json", "jsonb_each_text": "from_json", "jsonb_array_elements": "from_json", "jsonb_array_elements_text": "from_json",
}

// defaultArgument returns what stands for a parameter that is left out before one that is named, or nil.
func defaultArgument(function, parameter string) *pg_query.Node {
	switch {
	case function == "make_interval":
		return pg_query.MakeAConstIntNode(0, -1)
	case parameter == "create_if_missing":
		return pg_query.MakeAConstStrNode("true", -1)
	}
	return nil
}

// positional puts arguments that are given by name in their places.
func positional(name string, nodes []*pg_query.Node) ([]*pg_query.Node, error) {
	first := slices.IndexFunc(nodes, func(n *pg_query.Node) bool { return n.GetNamedArgExpr() != nil })
	if first < 0 {
		if first = len(nodes); name != "make_interval" {
			return nodes, nil
		}
	}
	parameters := strings.Fields(parameterNames[name])
	ordered := append(slices.Clone(nodes[:first]), make([]*pg_query.Node, max(len(parameters)-first, 0))...)
	for _, node := range nodes[first:] {
		named := node.GetNamedArgExpr()
		if named == nil {
			return nil, errorAt(locationOf(node), pgerror.SyntaxError, "positional argument cannot follow named argument")
		}
		i := slices.Index(parameters, named.Name)
		if i < first {
			return nil, errorAt(named.Location, pgerror.UndefinedFunction, `function %s has no argument "%s" left to give`, name, named.Name)
		}
		if ordered[i] != nil {
			return nil, errorAt(named.Location, pgerror.SyntaxError, `argument name "%s" used more than once`, named.Name)
		}
		ordered[i] = named.Arg
	}
	for i := range ordered {
		if ordered[i] == nil {
			ordered[i] = defaultArgument(name, parameters[i])
		}
	}
	// An overload may do without the last ones.
	for ordered[len(ordered)-1] == nil {
		ordered = ordered[:len(ordered)-1]
	}
	if i := slices.Index(ordered, nil); i >= 0 {
		return nil, errorAt(locationOf(nodes[first]), pgerror.UndefinedFunction, `function %s needs its argument "%s"`, name, parameters[i])
	}
	return ordered, nil
}

// checkDecorations checks what a call has beside its arguments against the kind of its function.
func checkDecorations(n *pg_query.FuncCall, name string, f *function.Func) error {
	wrong := func(format string) error { return errorAt(n.Location, pgerror.WrongObjectType, format, name) }
	unsupported := func(message string) error { return errorAt(n.Location, pgerror.FeatureNotSupported, "%s", message) }
	aggregate, window := f.Kind == function.Aggregate, f.Kind == function.Window
	switch {
	case n.FuncVariadic && !f.Variadic:
		return errorAt(n.Location, pgerror.UndefinedFunction, "function %s does not take VARIADIC", name)
	case !aggregate && !window:
		return checkPlainCall(n, wrong)
	case window && n.Over == nil:
		return wrong("window function %s requires an OVER clause")
	case window && n.AggWithinGroup:
		return wrong("window function %s cannot have WITHIN GROUP")
	case f.OrderedSet && !n.AggWithinGroup:
		return wrong("WITHIN GROUP is required for ordered-set aggregate %s")
	case f.OrderedSet && n.Over != nil:
		return unsupported("OVER is not supported for ordered-set aggregate " + name)
	case f.OrderedSet && len(n.Args) != f.Direct:
		return errorAt(n.Location, pgerror.UndefinedFunction, "ordered-set aggregate %s takes %d direct arguments, not %d", name, f.Direct, len(n.Args))
	case !f.OrderedSet && n.AggWithinGroup:
		return wrong("%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP")
	case aggregate && len(n.Args) == 0 && !n.AggStar && !n.AggWithinGroup:
		return wrong("%s(*) must be used to call a parameterless aggregate function")
	case n.Over != nil && n.AggDistinct:
		return unsupported("DISTINCT is not implemented for window functions")
	case n.Over != nil && len(n.AggOrder) > 0:
		return unsupported("aggregate ORDER BY is not implemented for window functions")
	case window && n.AggFilter != nil:
		return unsupported("FILTER is not implemented for non-aggregate window functions")
	}
	return nil
}

func checkPlainCall(n *pg_query.FuncCall, wrong func(format string) error) error {
	const notAggregate = " specified, but %[1]s is not an aggregate function"
	switch {
	case n.AggStar:
		return wrong("%[1]s(*)" + notAggregate)
	case n.AggDistinct:
		return wrong("DISTINCT" + notAggregate)
	case n.AggWithinGroup:
		return wrong("WITHIN GROUP" + notAggregate)
	case len(n.AggOrder) > 0:
		return wrong("ORDER BY" + notAggregate)
	case n.AggFilter != nil:
		return wrong("FILTER" + notAggregate)
	case n.Over != nil:
		return wrong("OVER specified, but %s is not a window function nor an aggregate function")
	}
	return nil
}

func (b *binder) coerceEach(operands []operand, to []types.Type) ([]*expr.Expr, error) {
	args := make([]*expr.Expr, len(operands))
	for i, o := range operands {
		var err error
		if args[i], err = b.coerce(o, to[i]); err != nil {
			return nil, err
		}
	}
	return args, nil
}

// castArguments casts the arguments of a call of m. Every call passes here, so it also notes volatile ones.
func (b *binder) castArguments(m function.Match, operands []operand) ([]*expr.Expr, error) {
	if m.Func.Volatility == function.Volatile {
		b.volatileCalls++
	}
	return b.coerceEach(operands, m.Args)
}

func (b *binder) apply(m function.Match, operands []operand) (*expr.Expr, error) {
	args, err := b.castArguments(m, operands)
	if err != nil {
		return nil, err
	}
	return expr.Call(m.Func, m.Result, args...), nil
}

// builtin calls a function that stands for a construct with syntax of its own.
func (b *binder) builtin(name string, args ...*expr.Expr) (*expr.Expr, error) {
	operands := make([]operand, len(args))
	for i, arg := range args {
		operands[i].Expr = arg
	}
	m, err := function.Resolve(name, typesOf(operands))
	if err != nil {
		return nil, err
	}
	return b.apply(m, operands)
}

// valueFunction binds a function that is written as a keyword, such as current_date or localtime(3).
func (b *binder) valueFunction(f *pg_query.SQLValueFunction) (*expr.Expr, error) {
	e, err := b.builtin(valueFunctionName(f))
	if err != nil {
		return nil, placed(err, f.Location)
	}
	if !strings.HasSuffix(f.Op.String(), "_N") {
		return e, nil
	}
	rounded, err := types.Lookup(e.Type.Name(), []int32{f.Typmod})
	if err != nil {
		return nil, placed(err, f.Location)
	}
	return b.cast(operand{Expr: e}, rounded, function.Explicit)
}
