package binder

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// window is a bound window definition. Its frame is bound again for each call, from def.
type window struct {
	def       *pg_query.WindowDef
	partition []*expr.Expr
	order     []sortExpr
}

// windowCall is a call with OVER.
type windowCall struct {
	plan.WindowCall
	window
}

func (c *windowCall) mapExprs(f func(*expr.Expr) *expr.Expr) {
	c.Args, c.Filter, c.partition = mapped(c.Args, f), f(c.Filter), mapped(c.partition, f)
	c.order = slices.Clone(c.order)
	for i := range c.order {
		c.order[i].Expr = f(c.order[i].Expr)
	}
}

func (l *level) windowClause(items []*pg_query.Node) error {
	for _, item := range items {
		def := item.GetWindowDef()
		if l.findWindow(def.Name) != nil {
			return errorAt(def.Location, pgerror.WindowingError, `window "%s" is already defined`, def.Name)
		}
		w, err := l.window(def)
		if err != nil {
			return err
		}
		if _, err := l.frame(w); err != nil {
			return err
		}
		l.namedWindows = append(l.namedWindows, w)
	}
	return nil
}

func (l *level) findWindow(name string) *window {
	for _, w := range l.namedWindows {
		if w.def.Name == name {
			return w
		}
	}
	return nil
}

func (l *level) namedWindow(name string, location int32) (*window, error) {
	if w := l.findWindow(name); w != nil {
		return w, nil
	}
	return nil, errorAt(location, pgerror.UndefinedObject, `window "%s" does not exist`, name)
}

func (l *level) window(def *pg_query.WindowDef) (*window, error) {
	defer l.enter(inWindow)()
	w := &window{def: def}
	var err error
	if w.order, err = l.sortExprs(def.OrderClause); err != nil {
		return nil, err
	}
	for _, item := range def.PartitionClause {
		key, err := l.settled(item)
		if err != nil {
			return nil, err
		}
		if err := checkGroupable(key.Type, item); err != nil {
			return nil, err
		}
		w.partition = append(w.partition, key.Expr)
	}
	if def.Refname == "" {
		return w, nil
	}
	base, err := l.namedWindow(def.Refname, def.Location)
	switch {
	case err != nil:
		return nil, err
	case len(w.partition) > 0:
		return nil, errorAt(def.Location, pgerror.WindowingError, `cannot override PARTITION BY clause of window "%s"`, def.Refname)
	case len(w.order) > 0 && len(base.order) > 0:
		return nil, errorAt(def.Location, pgerror.WindowingError, `cannot override ORDER BY clause of window "%s"`, def.Refname)
	case base.def.FrameOptions&frameGiven != 0:
		return nil, errorAt(def.Location, pgerror.WindowingError, `cannot copy window "%s" because it has a frame clause`, def.Refname)
	}
	w.partition, w.order = base.partition, append(w.order, base.order...)
	return w, nil
}

// windowFunction binds a call of a window function or an aggregate with OVER.
func (l *level) windowFunction(node *pg_query.FuncCall, c resolvedCall) (*expr.Expr, error) {
	call := &windowCall{WindowCall: plan.WindowCall{Func: c.Func, Args: c.args}}
	var err error
	if call.Filter, err = l.optionalCondition(inFilter, node.AggFilter); err != nil {
		return nil, err
	}
	if inner, found := l.findCall(bySet, c.args...); found {
		return nil, misplacedSet(inner, "window function calls cannot contain set-returning function calls")
	}
	if inner, found := l.findCall(byWindow, c.args...); found {
		return nil, errorAt(inner, pgerror.WindowingError, "window function calls cannot be nested")
	}
	if !l.clause.windows {
		return nil, errorAt(node.Location, pgerror.WindowingError, "window functions are not allowed in %s", l.clause.name)
	}
	var w *window
	if node.Over.Name != "" {
		w, err = l.namedWindow(node.Over.Name, node.Over.Location)
	} else {
		w, err = l.window(node.Over)
	}
	if err != nil {
		return nil, err
	}
	call.window = *w
	if call.Frame, err = l.frame(w); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(call.Args, isVolatile) && !isVolatile(call.Filter) {
		for _, other := range l.windowCalls {
			if l.sameWindowCall(call, other) {
				return l.meta.Ref(other.Col), nil
			}
		}
	}
	ref := l.derive(l.newColumn("", c.Func.Name, c.Result), byWindow, node.Location)
	call.Col = ref.Col
	l.windowCalls = append(l.windowCalls, call)
	return ref, nil
}

func (b *binder) sameWindowCall(x, y *windowCall) bool {
	sameBound := func(x, y plan.FrameBound) bool { return x.Kind == y.Kind && b.same(x.Offset, y.Offset) }
	return x.Func == y.Func && b.sameList(x.Args, y.Args) && b.same(x.Filter, y.Filter) &&
		b.sameList(x.partition, y.partition) && b.sameOrder(x.order, y.order) &&
		x.Frame.Unit == y.Frame.Unit && x.Frame.Exclude == y.Frame.Exclude &&
		sameBound(x.Frame.Start, y.Frame.Start) && sameBound(x.Frame.End, y.Frame.End)
}

// stackWindows adds a Window for each distinct partitioning and order.
func (l *level) stackWindows(node plan.Node) plan.Node {
	x := &extension{binder: l.binder}
	var keys []*expr.Expr
	var windows []*plan.Window
	for _, call := range l.windowCalls {
		w := &plan.Window{}
		for _, e := range call.partition {
			if id := x.column(e); !slices.Contains(w.Partition, id) {
				w.Partition = append(w.Partition, id)
			}
			keys = append(keys, e)
		}
		for _, key := range call.order {
			w.Order = append(w.Order, key.on(x.column(key.Expr)))
			keys = append(keys, key.Expr)
		}
		i := slices.IndexFunc(windows, func(other *plan.Window) bool {
			return slices.Equal(w.Partition, other.Partition) && slices.Equal(w.Order, other.Order)
		})
		if i < 0 {
			i, windows = len(windows), append(windows, w)
		}
		windows[i].Calls = append(windows[i].Calls, call.WindowCall)
	}
	node = x.over(l.stackSets(node, keys))
	for _, w := range windows {
		w.Input, node = node, w
	}
	return node
}
