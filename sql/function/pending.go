package function

import "github.com/winnowdb/winnow/sql/types"

// FindCast returns the one-argument function that converts from to to, and applies to's modifier.
func FindCast(from, to types.Type, context CastContext) (*Func, bool) { panic("pending") }
