// Package memory is the budget from which queries and caches reserve what they hold.
package memory

import (
	"sync/atomic"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// Budget is the process's limit, shared by all its users.
type Budget struct {
	limit int64
	used  atomic.Int64
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Limit returns the size of the budget.
func (b *Budget) Limit() int64 { return b.limit }

// Used returns the bytes that are reserved now.
func (b *Budget) Used() int64 { return b.used.Load() }

// Account is one user's reservations, so that Close can return whatever is left of them.
// It is safe for concurrent use.
type Account struct {
	budget *Budget
	held   atomic.Int64
}

// Open returns an empty account.
func (b *Budget) Open() *Account { return &Account{budget: b} }

// Reserve takes n bytes from the budget, or fails with 53200 and takes nothing.
func (a *Account) Reserve(n int64) error {
	if a.budget.used.Add(n) > a.budget.limit && n > 0 {
		a.budget.used.Add(-n)
		return pgerror.New(pgerror.OutOfMemory, "out of memory").
			WithDetail("The query holds %d bytes and needs %d more; the limit for all queries is %d.", a.held.Load(), n, a.budget.limit).
			WithHint("Raise --memory-limit, or run fewer queries at once.")
	}
	a.held.Add(n)
	return nil
}

// Release gives n reserved bytes back.
func (a *Account) Release(n int64) {
	a.held.Add(-n)
	a.budget.used.Add(-n)
}

// Held returns the bytes that the account has reserved.
func (a *Account) Held() int64 { return a.held.Load() }

// Close gives back all that the account holds.
func (a *Account) Close() { a.budget.used.Add(-a.held.Swap(0)) }
