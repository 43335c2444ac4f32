package binder

import (
	"math"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
)

// tableSample binds TABLESAMPLE as a filter. SYSTEM too chooses each row by itself.
func (l *level) tableSample(sample *pg_query.RangeTableSample) (fromItem, error) {
	item, err := l.fromItem(sample.Relation)
	if err != nil {
		return item, err
	}
	method := strings.TrimPrefix(strings.Join(names(sample.Method), "."), "pg_catalog.")
	scan, isScan := item.node.(*plan.Scan)
	switch {
	case !isScan:
		return item, errorAt(locationOf(sample.Relation), pgerror.FeatureNotSupported, "TABLESAMPLE clause can only be applied to tables and materialized views")
	case method != "bernoulli" && method != "system":
		return item, errorAt(sample.Location, pgerror.UndefinedObject, "tablesample method %s does not exist", method)
	case len(sample.Args) != 1:
		return item, errorAt(sample.Location, pgerror.InvalidTablesampleArgument, "tablesample method %s requires 1 argument, not %d", method, len(sample.Args))
	}
	percent, err := l.sampleArgument("TABLESAMPLE", sample.Args[0], types.Float4, pgerror.InvalidTablesampleArgument)
	if err != nil {
		return item, err
	}
	if percent < 0 || percent > 100 || math.IsNaN(percent) {
		return item, pgerror.New(pgerror.InvalidTablesampleArgument, "sample percentage must be between 0 and 100")
	}
	draw, err := l.sampleDraw(scan, sample.Repeatable)
	if err != nil {
		return item, err
	}
	item.node = filtered(scan, expr.Predicate(expr.OpLt, draw, float(percent/100)))
	return item, nil
}

func (l *level) sampleArgument(construct string, node *pg_query.Node, t types.Type, ifNull pgerror.Code) (float64, error) {
	l.lateral = true
	defer func() { l.lateral = false }()
	o, err := l.operandIn(inFromFunction, node)
	if err == nil {
		o.Expr, err = l.argument(o, t, construct)
	}
	if err == nil {
		o.Expr, err = l.constant(construct, o)
	}
	if err != nil {
		return 0, err
	}
	if o.Value.Null {
		return 0, pgerror.New(ifNull, "%s parameter cannot be null", construct)
	}
	return o.Value.Float(), nil
}

// sampleDraw returns a number in [0, 1) for each row: a random one, or with a seed one that the row's id decides.
func (l *level) sampleDraw(scan *plan.Scan, seedNode *pg_query.Node) (*expr.Expr, error) {
	if seedNode == nil {
		return l.builtin("random")
	}
	seed, err := l.sampleArgument("REPEATABLE", seedNode, types.Float8, pgerror.InvalidTablesampleRepeat)
	if err != nil {
		return nil, err
	}
	id := l.newColumn(scan.Alias, "row_id", types.Int8)
	scan.Cols, scan.Positions = append(scan.Cols, id.Col), append(scan.Positions, storage.RowID)
	return l.builtin("sample_draw", id, float(seed))
}

func float(f float64) *expr.Expr { return expr.Const(types.Float8, types.FloatValue(f)) }
