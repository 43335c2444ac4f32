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
	// users counts the open accounts that are not part of another.
	users atomic.Int64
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
	// user is the account that this one is part of, or itself.
	user *Account
	// held is this account's own bytes, and total is a user's with those of its parts.
	held, total atomic.Int64
	closed      atomic.Bool
}

// Open returns the empty account of a new user.
func (b *Budget) Open() *Account {
	a := &Account{budget: b}
	a.user = a
	b.users.Add(1)
	return a
}

// Part returns an empty account of the same user, which can be closed earlier.
func (a *Account) Part() *Account { return &Account{budget: a.budget, user: a.user} }

// Reserve takes n bytes from the budget, or fails with 53200 and takes nothing.
func (a *Account) Reserve(n int64) error {
	if a.budget.used.Add(n) > a.budget.limit && n > 0 {
		a.budget.used.Add(-n)
		return pgerror.New(pgerror.OutOfMemory, "out of memory").
			WithDetail("The query holds %d bytes and needs %d more; the limit for all queries is %d.", a.user.total.Load(), n, a.budget.limit).
			WithHint("Raise --memory-limit, or run fewer queries at once.")
	}
	a.held.Add(n)
	a.user.total.Add(n)
	return nil
}

// Release gives n reserved bytes back.
func (a *Account) Release(n int64) {
	a.held.Add(-n)
	a.user.total.Add(-n)
	a.budget.used.Add(-n)
}

// Room returns how many more bytes the user should take: what is free, less some that the others need
// to sort or spill what they hold, and no more than would bring it to an equal share of the budget.
// Reserve does not enforce that, so what cannot spill may go beyond it.
func (a *Account) Room() int64 {
	b := a.budget
	used, own := b.used.Load(), a.user.total.Load()
	free := b.limit - used
	return min(free-min(used-own, free)/2, b.limit/max(b.users.Load(), 1)-own)
}

// Close gives back all that the account holds. It may be called twice.
func (a *Account) Close() {
	a.Release(a.held.Load())
	if a.user == a && !a.closed.Swap(true) {
		a.budget.users.Add(-1)
	}
}
