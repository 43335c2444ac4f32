package cli

import (
	"errors"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// byteSize is a flag such as 256MB. As in PostgreSQL, the units are powers of 1024.
type byteSize int64

const minMemoryLimit = 1 << 20

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([KMGT])I?)?B?$`)

func (s *byteSize) Set(text string) error {
	parts := sizePattern.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil {
		return errors.New("write a size as in 256MB or 4GB")
	}
	size, err := strconv.ParseFloat(parts[1], 64)
	if parts[2] != "" {
		size *= float64(int64(1024) << (10 * strings.Index("KMGT", parts[2])))
	}
	if err != nil || size < minMemoryLimit || size > 1<<60 {
		return errors.New("the size must be from 1MB to 1048576TB")
	}
	*s = byteSize(size)
	return nil
}

func (s *byteSize) String() string { return strconv.FormatInt(int64(*s), 10) }
func (s *byteSize) Type() string   { return "size" }

func defaultMemoryLimit() (int64, error) {
	total, err := memlimit.FromSystem()
	if err != nil {
		return 0, errors.New("could not find the size of the machine's memory: give --memory-limit")
	}
	if container, err := memlimit.FromCgroup(); err == nil {
		total = min(total, container)
	}
	return int64(total / 2), nil
}

// headroom is the garbage that may gather between collections beyond what GOGC allows.
const headroom = 96 << 20

// minHeapLimit leaves room for the program's own tables under a very small limit.
const minHeapLimit = 64 << 20

// tuneCollector sets the runtime's soft limit, unless GOMEMLIMIT has, and spaces out collections
// until release is called. The collector runs each time the heap doubles, which for the small heap of
// a scan is many times a query. GOGC has no floor to set, so a block that counts as live stands in
// for one. It is never touched, and so takes no memory.
func tuneCollector(limit int64) (release func()) {
	ballast := make([]byte, min(headroom, limit))
	if os.Getenv("GOMEMLIMIT") == "" {
		// Operators spill well before they fill the limit, so the collector has room within it.
		debug.SetMemoryLimit(max(limit, minHeapLimit) + int64(len(ballast)))
	}
	return func() { runtime.KeepAlive(ballast) }
}
