package codec

import (
	"slices"
	"sync"

	"github.com/winnowdb/winnow/sql/memory"
)

// Slack is the capacity that a Buffer has beyond its length. Decoders read and
// write there, so that they can move a whole register where they need a few bytes.
const Slack = 128

// Buffer is memory from a pool that all queries share. The zero value holds none.
type Buffer struct{ data []byte }

// Resize returns n arbitrary bytes, followed by Slack. What b held before is lost.
func (b *Buffer) Resize(n int) []byte {
	if cap(b.data) < n+Slack {
		// A few compressed or delta-coded bytes can claim gigabytes.
		memory.Require(n)
		b.Release()
		b.data = idle.take(n + Slack)
	}
	return b.data[:n]
}

// Size returns the bytes that b holds.
func (b *Buffer) Size() int64 { return int64(cap(b.data)) }

// Release hands b's memory back to the pool.
func (b *Buffer) Release() {
	if b.data != nil {
		idle.put(b.data)
		b.data = nil
	}
}

const (
	maxIdleBytes   = 64 << 20
	maxIdleBuffers = 512
)

// pool keeps the buffers that were released last. A sync.Pool would lose them to the
// collections that a large join causes, and fresh pages cost more than decoding into them.
type pool struct {
	mu      sync.Mutex
	buffers [][]byte // the oldest first
	bytes   int
}

var idle pool

func (p *pool) take(n int) []byte {
	p.mu.Lock()
	for i, b := range slices.Backward(p.buffers) {
		if n <= cap(b) && cap(b) <= 2*n {
			p.buffers, p.bytes = slices.Delete(p.buffers, i, i+1), p.bytes-cap(b)
			p.mu.Unlock()
			return b
		}
	}
	p.mu.Unlock()
	// A column's pages differ a little in size.
	return make([]byte, n+n/8)
}

func (p *pool) put(b []byte) {
	if cap(b) > maxIdleBytes/2 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.buffers, p.bytes = append(p.buffers, b), p.bytes+cap(b)
	for p.bytes > maxIdleBytes || len(p.buffers) > maxIdleBuffers {
		p.bytes -= cap(p.buffers[0])
		p.buffers = slices.Delete(p.buffers, 0, 1)
	}
}
