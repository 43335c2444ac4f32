package function

import (
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// Signaler is an Env that can reach other sessions.
type Signaler interface {
	// Signal cancels a session's statement or ends the session, and reports whether it was found and, if wait is not 0, ended in time.
	Signal(pid int32, terminate bool, wait time.Duration) (bool, error)
}

func init() {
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
		signaler, ok := c.env.(Signaler)
		switch {
		case !ok:
			return false, pgerror.Unsupported("signalling a session from here")
		case milliseconds < 0:
			return false, pgerror.New(pgerror.NumericValueOutOfRange, `"timeout" must not be negative`)
		}
		return signaler.Signal(int32(c.int(0)), terminate, time.Duration(milliseconds)*time.Millisecond)
	})
}
