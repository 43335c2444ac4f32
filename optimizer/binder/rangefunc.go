package binder

import (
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
	nodes, err := functionsOf(f)
	if err != nil {
		return fromItem{}, err
	}
	if call := nodes[0].GetFuncCall(); len(nodes) == 1 && readsFiles(call) {
		if f.Ordinality {
			return fromItem{}, pgerror.Unsupported("WITH ORDINALITY on %s", lastName(call.Funcname)).At(call.Location)
		}
		return l.readFiles(call, f.Alias)
	}
	l.lateral = true
	defer func() { l.lateral = false }()
	defer l.enter(inFromFunction)()

	firstName, _ := l.nameOf(nodes[0])
	scan := &functionScan{name: aliasOr(f.Alias, firstName), sets: plan.ProjectSet{Input: oneRow()}}
	for _, node := range nodes {
		name, _ := l.nameOf(node)
		if len(nodes) == 1 {
			name = scan.name
		}
		if err := l.addFunction(scan, node, name); err != nil {
			return fromItem{}, err
		}
	}
	scalar := len(scan.columns) == 1 && !f.Ordinality
	res := l.finishScan(scan, f.Ordinality)
	return l.item(res.node, &relation{name: scan.name, columns: res.columns, scalar: scalar}, f.Alias)
}

// functionsOf returns the calls of a FROM item. unnest(a, b) is unnest(a), unnest(b).
func functionsOf(f *pg_query.RangeFunction) ([]*pg_query.Node, error) {
	var nodes []*pg_query.Node
	definitions := slices.Clip(f.Coldeflist)
	for _, item := range f.Functions {
		pair := item.GetList().GetItems()
		definitions = append(definitions, pair[1].GetList().GetItems()...)
		call := pair[0].GetFuncCall()
		if call == nil || len(call.Args) < 2 || !slices.Equal(names(call.Funcname), []string{"unnest"}) || isDecorated(call) {
			nodes = append(nodes, pair[0])
			continue
		}
		for _, arg := range call.Args {
			nodes = append(nodes, pg_query.MakeFuncCallNode(call.Funcname, []*pg_query.Node{arg}, call.Location))
		}
	}
	if len(definitions) > 0 {
		return nil, pgerror.Unsupported("a column definition list").At(locationOf(definitions[0]))
	}
	return nodes, nil
}

func isDecorated(call *pg_query.FuncCall) bool {
	return call.AggStar || call.AggDistinct || call.FuncVariadic || len(call.AggOrder) > 0
}

func (l *level) addFunction(scan *functionScan, node *pg_query.Node, name string) error {
	if call := node.GetFuncCall(); call != nil {
		registered, err := l.builtinName(call.Funcname, call.Location)
		if err != nil {
			return err
		}
		if kind, _ := function.KindOf(registered); kind == function.SetReturning {
			c, _, err := l.resolveCall(call)
			if err != nil {
				return err
			}
			set, columns := l.setColumns(c, scan.name, name)
			scan.sets.Calls, scan.columns = append(scan.sets.Calls, set), append(scan.columns, columns...)
			return checkDefinedColumns(columns, node)
		}
	}
	o, err := l.settled(node)
	if err != nil {
		return err
	}
	scan.plain = append(scan.plain, len(scan.columns))
	scan.columns = append(scan.columns, column{name: name, value: o.Expr})
	return checkDefinedColumns(scan.columns[len(scan.columns)-1:], node)
}

func checkDefinedColumns(columns []column, node *pg_query.Node) error {
	if len(columns) == 1 && columns[0].value.Type.OID == types.OIDRecord {
		return errorAt(locationOf(node), pgerror.SyntaxError, `a column definition list is required for functions returning "record"`)
	}
	return nil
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
