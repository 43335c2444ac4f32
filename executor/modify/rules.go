package modify

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/table"
)

// rowRules is what one version of a table asks of its rows, bound once for all statements.
type rowRules struct {
	// ids names the columns in the expressions.
	ids []expr.ColID
	// generated computes the columns at generatedAt.
	generated   []*expr.Expr
	generatedAt []int
	// conditions are those of checks, which are in the order of their names, as PostgreSQL tests them.
	checks      []*catalog.Constraint
	conditions  []*expr.Expr
	foreignKeys []*catalog.Constraint
}

func rulesOf(r *catalog.Relation, env function.Env) (*rowRules, error) {
	return catalog.Derive(r, func() (*rowRules, error) {
		rules := &rowRules{ids: columnIDs(upTo(len(r.Columns)))}
		for i, c := range r.Columns {
			if !c.Generated {
				continue
			}
			e, err := bindStored(env, r, c.Default, c.Type)
			if err != nil {
				return nil, err
			}
			rules.generated, rules.generatedAt = append(rules.generated, e), append(rules.generatedAt, i)
		}
		for _, c := range r.Constraints {
			switch c.Kind {
			case catalog.Check:
				rules.checks = append(rules.checks, c)
			case catalog.ForeignKey:
				rules.foreignKeys = append(rules.foreignKeys, c)
			}
		}
		slices.SortFunc(rules.checks, func(a, b *catalog.Constraint) int { return strings.Compare(a.Name, b.Name) })
		for _, c := range rules.checks {
			e, err := bindStored(env, r, c.Check, types.Bool)
			if err != nil {
				return nil, err
			}
			rules.conditions = append(rules.conditions, e)
		}
		return rules, nil
	})
}

func bindStored(env function.Env, r *catalog.Relation, sql string, t types.Type) (*expr.Expr, error) {
	return binder.BindStored(env.Context(), r, sql, t, binder.Options{Env: env})
}

// columnIDs returns what bound expressions call the columns at the positions.
func columnIDs(positions []int) []expr.ColID {
	ids := make([]expr.ColID, len(positions))
	for i, position := range positions {
		ids[i] = expr.ColID(position + 1)
	}
	return ids
}

// immutableEnv is all that an index's expressions can ask for, since they run outside any session.
type immutableEnv struct{ function.Env }

var utc types.Style

func (immutableEnv) Context() context.Context { return context.Background() }
func (immutableEnv) Style() *types.Style      { return &utc }

// bindKeys returns the expression of each of an index's keys.
func bindKeys(x *catalog.Index) ([]*expr.Expr, error) {
	keys := make([]*expr.Expr, len(x.Keys))
	for i, k := range x.Keys {
		var err error
		if k.Column != 0 {
			keys[i] = expr.Column(expr.ColID(x.Table.Position(k.Column)+1), x.Table.Column(k.Column).Type)
		} else if keys[i], err = bindStored(immutableEnv{}, x.Table, k.Expression, k.Type); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// CompileIndex is what catalog.Catalog.SetIndexCompiler takes.
func CompileIndex(x *catalog.Index) (catalog.KeyFunc, error) {
	keys, err := bindKeys(x)
	if err != nil {
		return nil, err
	}
	covers := expr.True
	if x.Where != "" {
		if covers, err = bindStored(immutableEnv{}, x.Table, x.Where, types.Bool); err != nil {
			return nil, err
		}
	}
	scope := expr.Scope{Env: immutableEnv{}, Input: columnIDs(x.Table.Positions(x.Reads))}
	var idle sync.Pool
	return func(rows *vector.Batch, out *table.Keys) (err error) {
		m, ok := idle.Get().(*keyMaker)
		if !ok {
			m = &keyMaker{nullsEqual: x.NullsNotDistinct}
			if m.keys, err = expr.NewProjection(keys, scope); err != nil {
				return err
			}
			if m.covers, err = expr.NewFilter(covers, scope); err != nil {
				return err
			}
		}
		defer idle.Put(m)
		return m.add(rows, out)
	}, nil
}

// keyMaker computes an index's keys on one goroutine.
type keyMaker struct {
	keys       *expr.Projection
	covers     *expr.Filter
	nullsEqual bool
	key        []byte
}

func (m *keyMaker) add(rows *vector.Batch, out *table.Keys) error {
	covered, err := m.covers.Select(rows)
	var values *vector.Batch
	if err == nil && len(covered) > 0 {
		values, err = m.keys.Eval(rows, covered)
	}
	if err != nil {
		return err
	}
	next := 0
	for row := range uint32(rows.Len) {
		if next == len(covered) || covered[next] != row {
			out.Add(nil, table.Excluded)
			continue
		}
		kind := table.Comparable
		if !m.nullsEqual && nullsIn(values, next) > 0 {
			kind = table.HasNull
		}
		m.key = appendKey(m.key[:0], values, next)
		out.Add(m.key, kind)
		next++
	}
	return nil
}

func appendKey(dst []byte, b *vector.Batch, row int) []byte {
	for _, v := range b.Cols {
		dst = table.AppendRowKeyPart(dst, v, row)
	}
	return dst
}
