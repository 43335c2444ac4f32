package expr

import (
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Fold evaluates an expression that has no columns, parameters or subqueries.
func Fold(env function.Env, e *Expr) (types.Value, error) { panic("pending") }

// Scope is what the names in an expression stand for.
type Scope struct {
	Env function.Env
	// Input lists the columns of the batches, by position.
	Input []ColID
}

// Filter finds the rows on which a condition is true. One goroutine uses it.
type Filter struct{}

// NewFilter compiles a condition.
func NewFilter(e *Expr, scope Scope) (*Filter, error) { panic("pending") }

// Select returns the rows of b that pass, in order. The result is valid until the next call.
func (f *Filter) Select(b *vector.Batch) ([]uint32, error) { panic("pending") }

// Format returns e as SQL text, with name giving the text of each column.
func Format(e *Expr, name func(ColID) string) string { panic("pending") }
