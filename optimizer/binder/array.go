package binder

import (
	"math"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// maxDimensions is PostgreSQL's limit on an array's dimensions.
const maxDimensions = 6

func isArray(t types.Type) bool {
	_, ok := t.Elem()
	return ok
}

func arrayOf(elem types.Type, location int32) (types.Type, error) {
	array, ok := types.ArrayOf(elem)
	if !ok {
		return array, errorAt(location, pgerror.UndefinedObject, "could not find array type for data type %s", label(elem))
	}
	return array, nil
}

// arrayConst returns a constant of the array type t with one dimension, or none.
func arrayConst(t types.Type, elems ...types.Value) *expr.Expr {
	a := types.Array{Elems: elems}
	if len(elems) > 0 {
		a.Dims = []types.Dim{{Len: int32(len(elems)), Lower: 1}}
	}
	elem, _ := t.Elem()
	return expr.Const(t, types.Value{Bytes: string(a.Append(nil, elem))})
}

// arrayExpr binds ARRAY[...]. elem is the element type of a cast around it, or nil.
func (l *level) arrayExpr(a *pg_query.A_ArrayExpr, elem *types.Type) (*expr.Expr, error) {
	operands := make([]operand, len(a.Elements))
	for i, node := range a.Elements {
		var err error
		if inner := node.GetAArrayExpr(); inner != nil {
			operands[i].node = node
			operands[i].Expr, err = l.arrayExpr(inner, elem)
		} else {
			operands[i], err = l.operand(node)
		}
		if err != nil {
			return nil, err
		}
	}
	args, t, err := l.arrayElements(operands, elem, a.Location)
	if err == nil && !isArray(t) {
		t, err = arrayOf(t, a.Location)
	}
	if err != nil {
		return nil, err
	}
	if len(args) == 0 {
		return arrayConst(t), nil
	}
	e, err := l.builtin("array_constructor", args...)
	if err != nil {
		return nil, placed(err, a.Location)
	}
	return expr.Call(e.Func, t, e.Args...), nil
}

// arrayElements converts the items of ARRAY[...] to one type.
func (l *level) arrayElements(operands []operand, elem *types.Type, location int32) (args []*expr.Expr, t types.Type, err error) {
	if elem == nil && len(operands) == 0 {
		return nil, t, errorAt(location, pgerror.IndeterminateDatatype, "cannot determine type of empty array").
			WithHint("Explicitly cast to the desired type, for example ARRAY[]::integer[].")
	}
	if elem == nil {
		return l.unify("ARRAY", operands)
	}
	if t = *elem; slices.ContainsFunc(typesOf(operands), isArray) {
		if t, err = arrayOf(t, location); err != nil {
			return nil, t, err
		}
	}
	args = make([]*expr.Expr, len(operands))
	for i, o := range operands {
		if args[i], err = l.cast(o, t, function.Explicit); err != nil {
			return nil, t, placed(err, o.location())
		}
	}
	return args, t, nil
}

// subscript applies adjacent subscripts. If one is a slice all are, and a plain one is an upper bound.
func (l *level) subscript(base operand, items []*pg_query.A_Indices) (*expr.Expr, error) {
	isSlice := slices.ContainsFunc(items, (*pg_query.A_Indices).GetIsSlice)
	elem, array := base.Type.Elem()
	switch {
	case base.Type.OID == types.OIDJSONB:
		return l.jsonSubscript(base, items)
	case base.Type == types.Name && len(items) == 1 && !isSlice:
		elem = types.Char
	case !array:
		return nil, errorAt(base.location(), pgerror.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", label(base.Type))
	case len(items) > maxDimensions:
		return nil, pgerror.New(pgerror.ProgramLimitExceeded, "number of array dimensions (%d) exceeds the maximum allowed (%d)", len(items), maxDimensions)
	}
	name, t, args := "array_subscript", elem, []*expr.Expr{base.Expr}
	if isSlice {
		name = "array_slice"
		t, _ = types.ArrayOf(elem)
	}
	for _, item := range items {
		omitted := math.MinInt32
		if !item.IsSlice {
			omitted = 1
		}
		lower, err := l.arrayIndex(item.Lidx, omitted)
		if err != nil {
			return nil, err
		}
		upper, err := l.arrayIndex(item.Uidx, math.MaxInt32)
		if err != nil {
			return nil, err
		}
		if isSlice {
			args = append(args, lower)
		}
		args = append(args, upper)
	}
	e, err := l.builtin(name, args...)
	if err != nil {
		return nil, err
	}
	return expr.Call(e.Func, t, e.Args...), nil
}

func (l *level) arrayIndex(node *pg_query.Node, omitted int) (*expr.Expr, error) {
	if node == nil {
		return integer(omitted), nil
	}
	o, err := l.operand(node)
	if err != nil {
		return nil, err
	}
	if !castable(o.Type, types.Int4, function.Assignment) {
		return nil, errorAt(o.location(), pgerror.DatatypeMismatch, "array subscript must have type integer")
	}
	return l.cast(o, types.Int4, function.Assignment)
}

func (l *level) jsonSubscript(base operand, items []*pg_query.A_Indices) (*expr.Expr, error) {
	e := base.Expr
	for _, item := range items {
		if item.IsSlice {
			return nil, errorAt(max(locationOf(item.Lidx), locationOf(item.Uidx)), pgerror.DatatypeMismatch, "jsonb subscript does not support slices")
		}
		key, err := l.settled(item.Uidx)
		if err != nil {
			return nil, err
		}
		to := types.Text
		if castable(key.Type, types.Int4, function.Implicit) {
			to = types.Int4
		} else if !castable(key.Type, to, function.Implicit) {
			return nil, errorAt(key.location(), pgerror.DatatypeMismatch, "subscript type %s is not supported", label(key.Type)).
				WithHint("jsonb subscript must be coercible to either integer or text.")
		}
		if key.Expr, err = l.coerce(key, to); err != nil {
			return nil, err
		}
		if e, err = l.builtin("array_subscript", e, key.Expr); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// arrayComparison binds left op ANY (array) or ALL (array).
func (l *level) arrayComparison(op string, e *pg_query.A_Expr) (*expr.Expr, error) {
	operands, err := l.operands([]*pg_query.Node{e.Lexpr, e.Rexpr})
	if err != nil {
		return nil, err
	}
	left, array := operands[0], operands[1]
	elem, ok := array.Type.Elem()
	if isUnknown(array.Type) {
		elem = types.Unknown
	} else if !ok {
		return nil, errorAt(e.Location, pgerror.WrongObjectType, "op ANY/ALL (array) requires array on right side")
	}
	// A trial on one element settles the types of both sides.
	trial, err := l.operator(op, left, operand{Expr: null(elem)}, e.Location)
	if err != nil {
		return nil, err
	}
	if trial.Type != types.Bool {
		return nil, errorAt(e.Location, pgerror.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean")
	}
	if isUnknown(left.Type) {
		left.Expr = trial.Args[0]
	}
	if isUnknown(elem) {
		t, err := arrayOf(trial.Args[1].Type, e.Location)
		if err != nil {
			return nil, err
		}
		if array.Expr, err = l.coerce(array, t); err != nil {
			return nil, err
		}
	}
	all := e.Kind == pg_query.A_Expr_Kind_AEXPR_OP_ALL
	if items, ok := l.listedElements(array.Expr); ok {
		return l.compareWithEach(op, left, items, all, e.Location)
	}
	return l.compareWithUnnested(op, left, array, all, e)
}

// listedElements returns the elements of an array that is a constant or a constructor. A NULL
// array gives one NULL, which compares to the same effect.
func (l *level) listedElements(array *expr.Expr) (items []operand, ok bool) {
	elem, _ := array.Type.Elem()
	switch {
	case array.Op == expr.OpConst && array.Value.Null:
		return []operand{{Expr: null(elem)}}, true
	case array.Op == expr.OpConst:
		for _, v := range types.DecodeArray(elem, []byte(array.Value.Bytes)).Elems {
			items = append(items, operand{Expr: expr.Const(elem, v)})
		}
		return items, true
	case array.Op == expr.OpCall && array.Func.Name == "array_constructor" && !isArray(array.Args[0].Type):
		for _, arg := range array.Args {
			items = append(items, operand{Expr: arg})
		}
		return items, true
	}
	return nil, false
}

func (l *level) compareWithEach(op string, left operand, items []operand, all bool, location int32) (*expr.Expr, error) {
	membership := op == "=" && !all || op == "<>" && all
	if membership && len(items) > 1 && !slices.ContainsFunc(items, func(o operand) bool { return !isFixed(o.Expr) }) {
		return l.memberOf(op, left, items, items[0].Type, location)
	}
	s := sharing{level: l}
	left = s.share(left)
	tests := make([]*expr.Expr, len(items))
	for i, item := range items {
		var err error
		if tests[i], err = l.operator(op, left, item, location); err != nil {
			return nil, err
		}
	}
	if len(tests) == 0 {
		// The left side stays in the tree for the checks on grouping and on misplaced calls.
		tests = append(tests, caseOf(types.Bool, testNull(left.Expr, true), boolean(all), boolean(all)))
	}
	if all {
		return s.around(expr.And(tests...)), nil
	}
	return s.around(expr.Or(tests...)), nil
}

func boolean(b bool) *expr.Expr { return expr.Const(types.Bool, types.BoolValue(b)) }

// compareWithUnnested makes the comparison a subquery over unnest. An array that reads no
// column stays inside, where it is unnested once.
func (l *level) compareWithUnnested(op string, left, array operand, all bool, e *pg_query.A_Expr) (*expr.Expr, error) {
	s := l.newSubquery(&pg_query.Node{Node: &pg_query.Node_AExpr{AExpr: e}})
	if left = s.take(left); !array.Columns().Empty() || array.Volatile() {
		array = s.take(array)
	}
	m, err := function.Resolve("unnest", []types.Type{array.Type})
	if err != nil {
		return nil, placed(err, e.Location)
	}
	elements := &expr.Expr{Op: expr.OpCoalesce, Type: array.Type, Args: []*expr.Expr{array.Expr, arrayConst(array.Type, types.Null)}}
	element := l.newColumn("", "unnest", m.Result)
	s.node = &plan.ProjectSet{Input: oneRow(), Calls: []plan.SetCall{{Func: m.Func, Args: []*expr.Expr{elements}, Cols: []expr.ColID{element.Col}}}}
	test, err := l.operator(op, left, operand{Expr: element}, e.Location)
	if err != nil {
		return nil, err
	}
	return s.quantified(test, all), nil
}
