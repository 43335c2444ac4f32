package binder

import (
	"math"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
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
	if !(percent >= 0 && percent <= 100) {
		return item, pgerror.New(pgerror.InvalidTablesampleArgument, "sample percentage must be between 0 and 100")
	}
	var chosen *expr.Expr
	if sample.Repeatable != nil {
		chosen, err = l.chosenByHash(scan, percent/100, sample.Repeatable)
	} else {
		chosen, err = l.chosenAtRandom(percent / 100)
	}
	item.node = filtered(scan, chosen)
	return item, err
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

func (l *level) chosenAtRandom(fraction float64) (*expr.Expr, error) {
	random, err := l.builtin("random")
	if err != nil {
		return nil, err
	}
	return expr.Predicate(expr.OpLt, random, expr.Const(types.Float8, types.FloatValue(fraction))), nil
}

// chosenByHash chooses the rows whose id, hashed with the seed, falls in the lowest part of bigint's range.
func (l *level) chosenByHash(scan *plan.Scan, fraction float64, seedNode *pg_query.Node) (*expr.Expr, error) {
	const hash = "hashint8extended"
	if _, ok := function.KindOf(hash); !ok {
		return nil, pgerror.Unsupported("TABLESAMPLE with REPEATABLE").At(locationOf(seedNode))
	}
	seed, err := l.sampleArgument("REPEATABLE", seedNode, types.Float8, pgerror.InvalidTablesampleRepeat)
	if err != nil || fraction == 1 {
		return nil, err
	}
	id := l.newColumn(scan.Alias, "row_id", types.Int8)
	scan.Cols, scan.Positions = append(scan.Cols, id.Col), append(scan.Positions, storage.RowID)
	hashed, err := l.builtin(hash, id, expr.Const(types.Int8, types.IntValue(types.FloatKey(seed))))
	if err != nil {
		return nil, err
	}
	bound := int64(math.Ldexp(fraction-0.5, 64))
	return expr.Predicate(expr.OpLt, hashed, expr.Const(types.Int8, types.IntValue(bound))), nil
}
