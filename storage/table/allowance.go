package table

import "github.com/winnowdb/winnow/sql/memory"

// freeBytes is what a write may hold without asking, so that small ones never touch the budget and none is ever stuck.
const freeBytes = 1 << 20

// allowance charges the budget for rows that are gathered to be stored. A write that is refused stores what it has.
type allowance struct {
	budget  *memory.Budget
	account *memory.Account
	held    int64
}

// covers reports whether size bytes in all may be held. It takes them from the budget if so.
func (a *allowance) covers(size int64) bool {
	more := size - freeBytes - a.held
	if a.budget == nil || more <= 0 {
		return true
	}
	if a.account == nil {
		a.account = a.budget.Open()
	}
	if a.account.Room() < more || a.account.Reserve(more) != nil {
		return false
	}
	a.held += more
	return true
}

// release gives everything back. The allowance may be used again.
func (a *allowance) release() {
	if a.account != nil {
		a.account.Close()
	}
	a.account, a.held = nil, 0
}
