package session

import (
	"sync"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// maxRecordsPerMinute keeps clients that retry, as on a full disk, from flooding the log.
const maxRecordsPerMinute = 60

// throttle limits the log's records of each SQLSTATE.
type throttle struct {
	mu     sync.Mutex
	byCode map[pgerror.Code]allowance
}

type allowance struct {
	since           time.Time
	logged, omitted int
}

// pass reports whether a record may be logged, and if so how many were left out since the last.
func (t *throttle) pass(code pgerror.Code, now time.Time) (omitted int, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byCode == nil {
		t.byCode = map[pgerror.Code]allowance{}
	}
	a := t.byCode[code]
	if now.Sub(a.since) >= time.Minute {
		a, omitted = allowance{since: now}, a.omitted
	}
	if ok = a.logged < maxRecordsPerMinute; ok {
		a.logged++
	} else {
		a.omitted++
	}
	t.byCode[code] = a
	return omitted, ok
}
