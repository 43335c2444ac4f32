package function

import (
	"fmt"
	"math"
	"strconv"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// treeEvaluator runs parse trees a row at a time, and panics with their errors.
type treeEvaluator struct {
	env     Env
	columns []*vector.Vector
	rows    int
	row     int
}

// over returns an evaluator whose input is a VALUES list.
func (e treeEvaluator) over(lists []*pg_query.Node) treeEvaluator {
	for col := range lists[0].GetList().Items {
		var cells []*pg_query.Node
		for _, list := range lists {
			cells = append(cells, list.GetList().Items[col])
		}
		e.columns = append(e.columns, concatenated(e.unified("VALUES", cells)))
	}
	e.rows = len(lists)
	return e
}

func concatenated(cells []*vector.Vector) *vector.Vector {
	column := vector.New(cells[0].Type, 0)
	for _, cell := range cells {
		column.Append(cell, nil)
	}
	return column
}

func typesOfVectors(vectors []*vector.Vector) (all []types.Type) {
	for _, v := range vectors {
		all = append(all, v.Type)
	}
	return all
}

func (e treeEvaluator) each(nodes ...*pg_query.Node) (results []*vector.Vector) {
	for _, node := range nodes {
		if node != nil {
			results = append(results, e.eval(node))
		}
	}
	return results
}

func (e treeEvaluator) unified(construct string, nodes []*pg_query.Node) []*vector.Vector {
	cells := e.each(nodes...)
	common := orPanic(CommonType(construct, typesOfVectors(cells)))
	for i := range cells {
		cells[i] = e.cast(cells[i], common)
	}
	return cells
}

func lastName(names []*pg_query.Node) string { return names[len(names)-1].GetString_().Sval }

func (e treeEvaluator) eval(node *pg_query.Node) *vector.Vector {
	switch n := node.Node.(type) {
	case *pg_query.Node_AConst:
		return literalVector(n.AConst)
	case *pg_query.Node_ColumnRef:
		column := e.columns[lastName(n.ColumnRef.Fields)[0]-'x']
		return vector.FromValues(column.Type, column.Value(e.row))
	case *pg_query.Node_TypeCast:
		return e.cast(e.eval(n.TypeCast.Arg), typeOfName(n.TypeCast.TypeName))
	case *pg_query.Node_AExpr:
		args := e.each(n.AExpr.Lexpr, n.AExpr.Rexpr)
		return e.apply(orPanic(ResolveOperator(lastName(n.AExpr.Name), typesOfVectors(args))), args)
	case *pg_query.Node_FuncCall:
		if kind, _ := KindOf(lastName(n.FuncCall.Funcname)); kind == Aggregate || n.FuncCall.AggWithinGroup {
			return e.aggregate(n.FuncCall)
		}
		return e.call(lastName(n.FuncCall.Funcname), e.each(n.FuncCall.Args...))
	case *pg_query.Node_MinMaxExpr:
		if n.MinMaxExpr.Op == pg_query.MinMaxOp_IS_LEAST {
			return e.call("least", e.unified("LEAST", n.MinMaxExpr.Args))
		}
		return e.call("greatest", e.unified("GREATEST", n.MinMaxExpr.Args))
	case *pg_query.Node_AArrayExpr:
		return e.call("array_constructor", e.unified("ARRAY", n.AArrayExpr.Elements))
	case *pg_query.Node_RowExpr:
		var args []*vector.Vector
		for i, field := range e.each(n.RowExpr.Args...) {
			args = append(args, vector.FromValues(types.Text, types.TextValue(fmt.Sprint("f", i+1))), field)
		}
		return e.call("row_constructor", args)
	case *pg_query.Node_AIndirection:
		return e.subscript(n.AIndirection)
	}
	panic(fmt.Sprintf("unexpected %T", node.Node))
}

func literalVector(c *pg_query.A_Const) *vector.Vector {
	switch v := c.Val.(type) {
	case *pg_query.A_Const_Ival:
		return vector.FromValues(types.Int4, types.IntValue(int64(v.Ival.Ival)))
	case *pg_query.A_Const_Fval:
		if n, err := strconv.ParseInt(v.Fval.Fval, 10, 64); err == nil {
			return vector.FromValues(types.Int8, types.IntValue(n))
		}
		return vector.FromValues(types.Numeric, orPanic(types.Parse(types.Numeric, v.Fval.Fval, nil)))
	case *pg_query.A_Const_Boolval:
		return vector.FromValues(types.Bool, types.BoolValue(v.Boolval.Boolval))
	}
	return vector.FromValues(types.Unknown, types.Value{Bytes: c.GetSval().GetSval(), Null: c.Isnull})
}

func typeOfName(name *pg_query.TypeName) types.Type {
	var mods []int32
	for _, mod := range name.Typmods {
		mods = append(mods, mod.GetAConst().GetIval().Ival)
	}
	t := orPanic(types.Lookup(lastName(name.Names), mods))
	if len(name.ArrayBounds) > 0 {
		return orPanic(arrayTypeOf(t))
	}
	return t
}

func (e treeEvaluator) subscript(n *pg_query.A_Indirection) *vector.Vector {
	name, args := "array_subscript", e.each(n.Arg)
	bound := func(node *pg_query.Node, omitted int64) *vector.Vector {
		if node == nil {
			return vector.FromValues(types.Int4, types.IntValue(omitted))
		}
		return e.eval(node)
	}
	for _, item := range n.Indirection {
		if item.GetAIndices().IsSlice {
			name, args = "array_slice", append(args, bound(item.GetAIndices().Lidx, math.MinInt32))
		}
		args = append(args, bound(item.GetAIndices().Uidx, math.MaxInt32))
	}
	return e.call(name, args)
}

func (e treeEvaluator) cast(v *vector.Vector, to types.Type) *vector.Vector {
	if v.Type == to || v.IsNull(0) {
		return vector.FromValues(to, v.Value(0))
	}
	if isUnknown(v.Type) {
		return vector.FromValues(to, orPanic(types.Parse(to, v.Text(0), nil)))
	}
	f, _ := FindCast(v.Type, to, Explicit)
	if f.Relabel {
		return vector.FromValues(to, v.Value(0))
	}
	return e.apply(Match{Func: f, Args: takes(v.Type), Result: to}, []*vector.Vector{v})
}

func (e treeEvaluator) call(name string, args []*vector.Vector) *vector.Vector {
	return e.apply(orPanic(Resolve(name, typesOfVectors(args))), args)
}

// prepare casts args in place, and reports whether the function is to see them.
func (e treeEvaluator) prepare(m Match, args []*vector.Vector) (seen bool) {
	seen = true
	for i := range args {
		args[i] = e.cast(args[i], m.Args[i])
		seen = seen && (!m.Func.Strict || !args[i].IsNull(0))
	}
	return seen
}

// apply also checks that a function fails only if it says that it can.
func (e treeEvaluator) apply(m Match, args []*vector.Vector) *vector.Vector {
	if !e.prepare(m, args) {
		return vector.FromValues(m.Result, types.Null)
	}
	c := call{args: args}
	if m.Func.Kind == SetReturning {
		return drained(m, orPanic(m.Func.Generate(e.env, m.Args, c.values())))
	}
	var constants []*types.Value
	for _, value := range c.values() {
		constants = append(constants, &value)
	}
	out := vector.New(m.Result, 1)
	err := m.Func.NewKernel()(e.env, args, out)
	if err != nil && (!m.Func.CanFail || m.Func.SafeWith != nil && m.Func.SafeWith(constants)) {
		err = pgerror.Internal("%s was to be safe: %v", m.Func.Name, err)
	}
	return orPanic(out, err)
}

// drained returns a generator's rows, as records if it has several columns.
func drained(m Match, g Generator) *vector.Vector {
	var rows []types.Value
	for {
		out := []*vector.Vector{vector.New(m.Result, 2)}
		if len(m.Columns) > 1 {
			out = []*vector.Vector{vector.New(m.Columns[0].Type, 2), vector.New(m.Columns[1].Type, 2)}
		}
		n := orPanic(g.Next(out))
		if n == 0 {
			return vector.FromValues(m.Result, rows...)
		}
		for i := range n {
			row := out[0].Value(i)
			if len(out) > 1 {
				fields := []types.Field{{Type: out[0].Type, Value: row}, {Type: out[1].Type, Value: out[1].Value(i)}}
				row = types.TextValue(string(types.AppendRecord(nil, fields)))
			}
			rows = append(rows, row)
		}
	}
}

// aggregate adds the rows to one state, and merges that into another. For WITHIN GROUP they must be written in order.
func (e treeEvaluator) aggregate(n *pg_query.FuncCall) *vector.Vector {
	nodes := n.Args
	var order []SortKey
	for _, key := range n.AggOrder {
		descending := key.GetSortBy().SortbyDir == pg_query.SortByDir_SORTBY_DESC
		nodes, order = append(nodes, key.GetSortBy().Node), append(order, SortKey{descending, descending})
	}
	m := orPanic(Resolve(lastName(n.Funcname), typesOfVectors(e.each(nodes...))))
	partial, final := m.Func.NewAccumulator(e.env, m.Args, m.Result), m.Func.NewAccumulator(e.env, m.Args, m.Result)
	if directed, ok := partial.(Directed); ok {
		directed.SetOrder(order)
	}
	partial.Grow(2)
	final.Grow(3)
	for e.row = 0; e.row < e.rows; e.row++ {
		switch args := e.each(nodes...); {
		case !e.prepare(m, args):
		case e.row%2 == 0:
			panicOn(partial.Update([]uint32{1}, args))
		default:
			panicOn(partial.UpdateOne(1, 1, args))
		}
	}
	panicOn(final.Merge(partial, []uint32{1, 0}, []uint32{2, 2}))
	out := vector.New(m.Result, 1)
	return orPanic(out, final.Result(2, out))
}
