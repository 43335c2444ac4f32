package memory

import (
	"runtime/debug"
	"unsafe"
)

const (
	hugePage = 2 << 20
	// leastHugeLimit is the runtime's limit below which huge pages are not worth their slack. They
	// keep memory resident that the runtime counts as returned: up to 100 MB was seen.
	leastHugeLimit = 2 << 30
)

// Make is make for a slice that may be large and is read at random, as a hash table is. With small
// pages nearly every such read misses the TLB, and filling the slice takes a fault for every 4 KB.
func Make[T any](length, capacity int) []T {
	s := make([]T, length, capacity)
	var element T
	if size := uintptr(capacity) * unsafe.Sizeof(element); size >= 2*hugePage && debug.SetMemoryLimit(-1) >= leastHugeLimit {
		adviseHuge(unsafe.Pointer(unsafe.SliceData(s)), size)
	}
	return s
}
