package memory

import (
	"math"
	"sync/atomic"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// The ceiling bounds what is too short-lived to reserve: one value, or one column of a batch.
// Like the collector's limit, it belongs to the process.
var ceiling atomic.Int64

const (
	// leastCeiling leaves room for ordinary batches under a very small limit.
	leastCeiling = 64 << 20
	// greatestCeiling is what a vector's offsets can reach.
	greatestCeiling = math.MaxUint32
)

func init() { ceiling.Store(greatestCeiling) }

// SetCeiling makes Require keep to the process's memory limit until restore is called.
func SetCeiling(limit int64) (restore func()) {
	ceiling.Store(min(max(limit, leastCeiling), greatestCeiling))
	return func() { ceiling.Store(greatestCeiling) }
}

// Ceiling returns the most bytes that Require allows.
func Ceiling() int64 { return ceiling.Load() }

var errCeiling = pgerror.New(pgerror.OutOfMemory, "out of memory").
	WithDetail("One value, or one column of a batch of rows, needs more than the memory limit or 4 GB.")

// Require raises 53200 if n bytes are too many to hold at once. Whatever can build much more than it is
// given calls it first. It panics, and pgerror.Recover passes the error on as it is: returning
// one would burden each kernel for a case that few can reach.
func Require(n int) {
	if int64(n) > ceiling.Load() {
		panic(errCeiling)
	}
}
