package binder

import (
	"cmp"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// functionScan collects the functions of one FROM item. Those that return
// sets run side by side, and the others have a value in the first row only.
type functionScan struct {
	name    string
	sets    plan.ProjectSet
	columns []column
	// plain holds the positions in columns of the functions that do not return sets.
	plain []int
}

// rangeFunction binds functions in FROM, which see the items to their left even without LATERAL.
func (l *level) rangeFunction(f *pg_query.RangeFunction) (fromItem, error) {
	nodes, definitions, err := functionsOf(f)
	if err != nil {
		return fromItem{}, err
	}
	if call := nodes[0].GetFuncCall(); len(nodes) == 1 && readsFiles(call) {
		if f.Ordinality || definitions[0] != nil {
			return fromItem{}, pgerror.Unsupported("WITH ORDINALITY or a column definition list on %s", lastName(call.Funcname)).At(call.Location)
		}
		return l.readFiles(call, f.Alias)
	}
	l.lateral = true
	defer func() { l.lateral = false }()
	defer l.enter(inFromFunction)()

	firstName, _ := l.nameOf(nodes[0])
	scan := &functionScan{name: aliasOr(f.Alias, firstName), sets: plan.ProjectSet{Input: oneRow()}}
	for i, node := range nodes {
		name, _ := l.nameOf(node)
		if len(nodes) == 1 {
			name = scan.name
		}
		if err := l.addFunction(scan, node, name, definitions[i]); err != nil {
			return fromItem{}, err
		}
	}
	scalar := len(scan.columns) == 1 && !f.Ordinality && definitions[0] == nil
	res := l.finishScan(scan, f.Ordinality)
	return l.item(res.node, &relation{name: scan.name, columns: res.columns, scalar: scalar}, f.Alias)
}

// functionsOf returns the calls of a FROM item, and the column definition list of each. unnest(a, b) is unnest(a), unnest(b).
func functionsOf(f *pg_query.RangeFunction) (nodes []*pg_query.Node, definitions [][]*pg_query.Node, _ error) {
	for _, item := range f.Functions {
		pair := item.GetList().GetItems()
		call, list := pair[0].GetFuncCall(), pair[1].GetList().GetItems()
		if call == nil || len(call.Args) < 2 || !slices.Equal(names(call.Funcname), []string{"unnest"}) || isDecorated(call) || list != nil {
			nodes, definitions = append(nodes, pair[0]), append(definitions, list)
			continue
		}
		for _, arg := range call.Args {
			nodes, definitions = append(nodes, pg_query.MakeFuncCallNode(call.Funcname, []*pg_query.Node{arg}, call.Location)), append(definitions, nil)
		}
	}
	if len(f.Coldeflist) > 0 {
		if len(nodes) > 1 || definitions[0] != nil || f.Ordinality {
			return nil, nil, errorAt(locationOf(f.Coldeflist[0]), pgerror.SyntaxError, "this column definition list must follow one function within ROWS FROM()")
		}
		definitions[0] = f.Coldeflist
	}
	return nodes, definitions, nil
}

func isDecorated(call *pg_query.FuncCall) bool {
	return call.AggStar || call.AggDistinct || call.FuncVariadic || len(call.AggOrder) > 0
}

func (l *level) addFunction(scan *functionScan, node *pg_query.Node, name string, definitions []*pg_query.Node) error {
	defined, err := l.definedColumns(definitions)
	if err != nil {
		return err
	}
	setsBefore := len(scan.sets.Calls)
	columns, err := l.functionResult(scan, node, name, defined)
	if err != nil {
		return err
	}
	if columns, err = l.spread(columns, defined, locationOf(node)); err != nil {
		return err
	}
	for _, c := range columns {
		if len(scan.sets.Calls) == setsBefore {
			scan.plain = append(scan.plain, len(scan.columns))
		}
		scan.columns = append(scan.columns, c)
	}
	return nil
}

// functionResult binds a function, and adds it to the scan's calls if it returns a set.
func (l *level) functionResult(scan *functionScan, node *pg_query.Node, name string, defined []column) ([]column, error) {
	call := node.GetFuncCall()
	registered := ""
	if call != nil {
		var err error
		if registered, err = l.builtinName(call.Funcname, call.Location); err != nil {
			return nil, err
		}
		registered = cmp.Or(recordMakers[registered], registered)
	}
	kind, _ := function.KindOf(registered)
	if kind != function.SetReturning && !populatesRecord(registered) {
		o, err := l.settled(node)
		return []column{{name: name, value: o.Expr}}, err
	}
	c, _, err := l.resolveCall(call, defined)
	if err != nil {
		return nil, err
	}
	if kind != function.SetReturning {
		return []column{{name: name, value: expr.Call(c.Func, c.Result, c.args...)}}, nil
	}
	set, columns := l.setColumns(c, scan.name, name)
	scan.sets.Calls = append(scan.sets.Calls, set)
	return columns, nil
}

func (l *level) finishScan(scan *functionScan, withOrdinality bool) result {
	one := expr.Const(types.Int8, types.IntValue(1))
	node, ordinality := scan.sets.Input, one
	if len(scan.sets.Calls) > 0 {
		node = &scan.sets
		if withOrdinality || len(scan.plain) > 0 {
			ordinality = l.newColumn(scan.name, "ordinality", types.Int8)
			scan.sets.Ordinality = ordinality.Col
		}
		if len(scan.plain) > 0 {
			// There is a first row even if every set is empty.
			node = &plan.Join{Kind: plan.LeftJoin, Left: oneRow(), Right: node}
			ordinality = &expr.Expr{Op: expr.OpCoalesce, Type: types.Int8, Args: []*expr.Expr{ordinality, one}}
		}
		for _, i := range scan.plain {
			value := scan.columns[i].value
			scan.columns[i].value = caseOf(value.Type, expr.Predicate(expr.OpEq, ordinality, one), value, null(value.Type))
		}
	}
	if withOrdinality {
		scan.columns = append(scan.columns, column{name: "ordinality", value: ordinality})
	}
	return l.project(node, scan.columns)
}
