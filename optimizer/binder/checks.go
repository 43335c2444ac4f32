package binder

import (
	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
)

// tableChecks is the conjuncts of a table's CHECK constraints that no row can make false.
type tableChecks []*expr.Expr

// trustedChecks leaves out the constraints that old rows have not met, and those that
// were true only at the time or under the settings of the statement that wrote a row.
func (b *binder) trustedChecks(t *catalog.Table) (tableChecks, error) {
	if t.Stored == nil || len(t.Relation.Constraints) == 0 {
		return nil, nil
	}
	return catalog.Derive(t.Relation, func() (checks tableChecks, err error) {
		for _, c := range t.Relation.Constraints {
			if c.Kind != catalog.Check || c.NotValid {
				continue
			}
			cond, err := BindStored(b.ctx, t.Relation, c.Check, types.Bool, Options{Env: b.opts.Env})
			if err != nil {
				return nil, err
			}
			for _, part := range expr.Conjuncts(cond) {
				if !part.Any(untrusted) {
					checks = append(checks, part)
				}
			}
		}
		return checks, nil
	})
}

func untrusted(e *expr.Expr) bool {
	// The column that OpLet binds is numbered apart from the statement's, and could be taken for one of them.
	return e.Op == expr.OpLet || e.Op == expr.OpCall && e.Func.Volatility != function.Immutable
}
