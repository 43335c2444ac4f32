package function

import "github.com/winnowdb/winnow/sql/types"

// Resolve chooses among the functions of that name as PostgreSQL does, or fails with 42883 or 42725.
// count(*) is count with no arguments. The constructs with syntax of their own are functions too:
//
//	array_constructor(elems...)  ARRAY[...]; elements already of one type, arrays for more dimensions
//	array_subscript(a, i...)     a[i]; also for jsonb
//	array_slice(a, lo, hi...)    a[lo:hi]; an omitted bound is the least or greatest int4
//	row_constructor(name, value, ...)  ROW(...); the names are text constants
//	record_field(r, n, NULL::t)  field n (from 1) of a record, of the third argument's type
//	greatest(...), least(...)    arguments already of one type
func Resolve(name string, args []types.Type) (Match, error) { panic("pending") }

// ResolveOperator is Resolve for a prefix or infix operator other than the six comparisons. LIKE is "~~".
func ResolveOperator(name string, args []types.Type) (Match, error) { panic("pending") }

// ResolveComparison returns the types to which the two sides of a comparison must be cast so that
// they share a layout and an order. They may differ: integer and bigint need no cast. op is for the error.
func ResolveComparison(op string, left, right types.Type) (l, r types.Type, err error) {
	panic("pending")
}

// FindCast returns the one-argument function that converts from to to, and applies to's modifier.
func FindCast(from, to types.Type, context CastContext) (*Func, bool) { panic("pending") }

// CommonType returns the type that UNION, CASE or the like (named by construct, for the error) gives to these.
func CommonType(construct string, inputs []types.Type) (types.Type, error) { panic("pending") }
