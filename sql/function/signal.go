package function

import (
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

func init() {
	// Pools call it to reset a connection. No function takes such a lock, so none is held.
	scalar("pg_advisory_unlock_all", nil, types.Void, ofSession(func(Env) string { return "" })).volatile()
	scalar("pg_cancel_backend", takes(types.Int4), types.Bool, signal(false)).volatile()
	scalar("pg_terminate_backend", takes(types.Int4), types.Bool, signal(true)).volatile()
	scalar("pg_terminate_backend", takes(types.Int4, types.Int8), types.Bool, signal(true)).volatile()
}

func signal(terminate bool) body {
	const longestWait = 1 << 40
	return perRow(func(c *call) (bool, error) {
		var milliseconds int64
		if len(c.args) > 1 {
			milliseconds = min(c.int(1), longestWait)
		}
		if milliseconds < 0 {
			return false, pgerror.New(pgerror.NumericValueOutOfRange, `"timeout" must not be negative`)
		}
		return c.env.Signal(int32(c.int(0)), terminate, time.Duration(milliseconds)*time.Millisecond)
	})
}
