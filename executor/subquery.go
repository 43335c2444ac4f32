package executor

import (
	"encoding/binary"
	"sync"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// constantSubquery returns the value of an uncorrelated subquery, which runs when it is first needed.
type constantSubquery func() (types.Value, error)

func (r *run) constant(sub *plan.Subquery) constantSubquery {
	if known, ok := r.constants.Load(sub); ok {
		return known.(constantSubquery)
	}
	// The outermost run can keep the value, unless it depends on rows that belong to an inner one.
	owner := r
	plan.Walk(sub.Root, func(n plan.Node) {
		if _, ok := n.(*plan.CTEScan); ok {
			owner = nil
		}
	})
	var value constantSubquery
	if owner != nil && r.parent != nil {
		value = r.parent.constant(sub)
	} else {
		value = sync.OnceValues(func() (types.Value, error) { return r.runSubquery(sub, r.threads, nil) })
	}
	known, _ := r.constants.LoadOrStore(sub, value)
	return known.(constantSubquery)
}

// resolveSubqueries replaces uncorrelated subqueries by their values, so that zone maps can use
// them. One that fails stays, and raises its error only if a row reaches it.
func (r *run) resolveSubqueries(e *expr.Expr) *expr.Expr {
	if !e.HasSubquery() {
		return e
	}
	return e.Rewrite(func(n *expr.Expr) *expr.Expr {
		if n.Op == expr.OpSubquery && len(n.Args) == 0 {
			if value, err := r.constant(plan.SubqueryOf(n))(); err == nil {
				return expr.Const(n.Type, value)
			}
		}
		return n
	})
}

// maxRemembered bounds the bytes of arguments and results that a worker keeps of one subquery.
const maxRemembered = 1 << 20

// subqueryKernel runs a correlated subquery for each row, and remembers results by their arguments.
func (r *run) subqueryKernel(e *expr.Expr) function.Kernel {
	sub := plan.SubqueryOf(e)
	if len(e.Args) == 0 {
		return func(_ function.Env, _ []*vector.Vector, out *vector.Vector) error {
			value, err := r.constant(sub)()
			if err == nil {
				out.Fill(out.Type, value, out.Len)
			}
			return err
		}
	}
	known, size := map[string]types.Value{}, 0
	var values []types.Value
	var key []byte
	return func(_ function.Env, args []*vector.Vector, out *vector.Vector) (err error) {
		for row := range out.Len {
			values = rowValues(values, args, row)
			key = appendIdentity(key[:0], values)
			value, ok := known[string(key)]
			if !ok {
				if value, err = r.runSubquery(sub, 1, values); err != nil {
					return err
				}
				if size += len(key) + len(value.Bytes) + 64; size < maxRemembered && !sub.HasVolatile {
					known[string(key)] = value
				}
			}
			out.Set(row, value)
		}
		out.Narrow()
		return nil
	}
}

// appendIdentity appends bytes that are the same only for values that cannot be told apart.
func appendIdentity(key []byte, values []types.Value) []byte {
	for _, v := range values {
		key = binary.AppendVarint(append(key, byte(b2i(v.Null))), v.Word)
		key = append(binary.AppendUvarint(key, uint64(len(v.Bytes))), v.Bytes...)
	}
	return key
}

func (r *run) runSubquery(sub *plan.Subquery, threads int, args []types.Value) (types.Value, error) {
	c := r.child(threads, sub.Params, args)
	defer c.close()
	result := types.BoolValue(false)
	var err error
	switch sub.Kind {
	case plan.ExistsSubquery:
		err = c.inOrder(c.open(sub.Root, nil), 1).forEach(func(*vector.Batch) (bool, error) {
			result = types.BoolValue(true)
			return false, nil
		})
	case plan.ScalarSubquery:
		rows := 0
		result = types.Null
		err = c.inOrder(c.open(sub.Root, []expr.ColID{sub.Result}), threads).forEach(func(b *vector.Batch) (bool, error) {
			if rows += b.Len; rows > 1 {
				return false, errManyRows
			}
			result = b.Cols[0].Value(0)
			return true, nil
		})
	case plan.AnySubquery:
		err = c.inOrder(c.evaluate(sub.Root, []*expr.Expr{c.bind(sub.Test)}), 1).forEach(func(b *vector.Batch) (bool, error) {
			for row := range b.Len {
				if v := b.Cols[0].Value(row); v.Null {
					result = v
				} else if v.Word != 0 {
					result = v
					return false, nil
				}
			}
			return true, nil
		})
	}
	return result, err
}
