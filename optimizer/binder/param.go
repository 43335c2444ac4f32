package binder

import (
	"math"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// maxParams is the most that the protocol can bind.
const maxParams = math.MaxUint16

func (b *binder) param(ref *pg_query.ParamRef) (*expr.Expr, error) {
	i := int(ref.Number) - 1
	declared := i >= 0 && i < len(b.params) && !isUnknown(b.params[i])
	if !declared && (!b.opts.AllowParams || i < 0 || i >= maxParams) {
		return nil, errorAt(ref.Location, pgerror.UndefinedParameter, "there is no parameter $%d", ref.Number)
	}
	for len(b.params) <= i {
		b.params = append(b.params, types.Unknown)
	}
	e := &expr.Expr{Op: expr.OpParam, Type: b.params[i], Index: i}
	if !declared {
		b.openParams[e] = ref.Location
	}
	return e, nil
}

// inferParam gives an open parameter the type that one of its mentions needs.
func (b *binder) inferParam(o operand, t types.Type) (*expr.Expr, error) {
	if before := b.params[o.Index]; !isUnknown(before) && before.OID != t.OID {
		return nil, errorAt(o.location(), pgerror.AmbiguousParameter, "inconsistent types deduced for parameter $%d", o.Index+1).
			WithDetail("%s versus %s", before, t)
	}
	b.params[o.Index] = t
	delete(b.openParams, o.Expr)
	return &expr.Expr{Op: expr.OpParam, Type: t, Index: o.Index}, nil
}

// checkParams fails if a parameter, or one mention of it, was left without a type.
func (b *binder) checkParams() error {
	var first *expr.Expr
	for e, location := range b.openParams {
		earlier := first == nil || location < b.openParams[first] || location == b.openParams[first] && e.Index < first.Index
		if earlier && !isUnknown(b.params[e.Index]) {
			first = e
		}
	}
	const message = "could not determine data type of parameter $%d"
	if first != nil {
		return errorAt(b.openParams[first], pgerror.AmbiguousParameter, message, first.Index+1)
	}
	if i := slices.IndexFunc(b.params, isUnknown); i >= 0 {
		return pgerror.New(pgerror.IndeterminateDatatype, message, i+1)
	}
	return nil
}

// withArguments replaces the parameters in e by their values.
func (b *binder) withArguments(e *expr.Expr) (_ *expr.Expr, err error) {
	e = e.Rewrite(func(n *expr.Expr) *expr.Expr {
		if n.Op != expr.OpParam || err != nil {
			return n
		}
		var value types.Value
		value, err = b.opts.Argument(n.Index, n.Type)
		return expr.Const(n.Type, value)
	})
	return e, err
}
