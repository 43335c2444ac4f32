package binder

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// setCall is a call of a set-returning function outside FROM.
type setCall struct {
	plan.SetCall
	// value reads its result: a column, or a record of several.
	value *expr.Expr
	// stacked says that a node computes it already.
	stacked bool
}

func misplacedSet(location int32, message string) error {
	return errorAt(location, pgerror.FeatureNotSupported, "%s", message).
		WithHint("You might be able to move the set-returning function into a LATERAL FROM item.")
}

// setColumns returns fresh columns for the results of a call. One without a name of its own gets name.
func (b *binder) setColumns(c resolvedCall, table, name string) (plan.SetCall, []column) {
	call := plan.SetCall{Func: c.Func, Args: c.args}
	columns := []column{{name: name}}
	if len(c.Columns) == 0 {
		columns[0].value = b.newColumn(table, name, c.Result)
		b.shareFields(columns[0].value, expr.Call(c.Func, c.Result, c.args...))
	} else {
		columns = nil
		for _, result := range c.Columns {
			columns = append(columns, column{name: result.Name, value: b.newColumn(table, result.Name, result.Type)})
		}
	}
	call.Cols = result{columns: columns}.ids()
	return call, columns
}

func (l *level) setReturning(c resolvedCall, location int32) (*expr.Expr, error) {
	switch {
	case l.clause == inFromFunction:
		return nil, errorAt(location, pgerror.FeatureNotSupported, "set-returning functions must appear at top level of FROM")
	case !l.clause.sets:
		return nil, errorAt(location, pgerror.FeatureNotSupported, "set-returning functions are not allowed in %s", l.clause.name)
	}
	if !slices.ContainsFunc(c.args, isVolatile) {
		for _, other := range l.setCalls {
			if other.Func == c.Func && l.sameList(other.Args, c.args) {
				return other.value, nil
			}
		}
	}
	call, columns := l.setColumns(c, "", c.Func.Name)
	for _, column := range columns {
		l.derive(column.value, bySet, location)
	}
	value := columns[0].value
	if len(columns) > 1 {
		var err error
		if value, err = l.record(columns); err != nil {
			return nil, err
		}
	}
	l.setCalls = append(l.setCalls, &setCall{SetCall: call, value: value})
	return value, nil
}

// stackSets computes the set-returning calls that exprs need and no node computes yet.
// Calls that are nested equally deep run side by side.
func (l *level) stackSets(node plan.Node, exprs []*expr.Expr) plan.Node {
	if len(l.setCalls) == 0 {
		return node
	}
	// A call is recorded after those in its arguments.
	needed := columnsOf(exprs)
	var calls []*setCall
	for _, call := range slices.Backward(l.setCalls) {
		if !call.stacked && needed.Intersects(expr.SetOf(call.Cols...)) {
			calls, needed = append(calls, call), needed.Union(columnsOf(call.Args))
		}
	}
	var layers []*plan.ProjectSet
	layerAbove := map[expr.ColID]int{}
	for _, call := range slices.Backward(calls) {
		layer := 0
		for id := range columnsOf(call.Args).All() {
			layer = max(layer, layerAbove[id])
		}
		if layer == len(layers) {
			layers = append(layers, &plan.ProjectSet{Input: node})
			node = layers[layer]
		}
		layers[layer].Calls = append(layers[layer].Calls, call.SetCall)
		call.stacked = true
		for _, id := range call.Cols {
			// From here on it is a column of the input like any other.
			delete(l.derived, id)
			layerAbove[id] = layer + 1
		}
	}
	return node
}

// columnsOf returns the columns that exprs, which may hold nils, read.
func columnsOf(exprs []*expr.Expr) expr.ColSet {
	var read expr.ColSet
	for _, e := range exprs {
		if e != nil {
			e.AddColumns(&read)
		}
	}
	return read
}
