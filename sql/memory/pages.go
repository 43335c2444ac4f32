package memory

import "unsafe"

const hugePage = 2 << 20

// Make is make for a slice that may be large and is read at random, as a hash table is. With small
// pages nearly every such read misses the TLB, and filling the slice takes a fault for every 4 KB.
func Make[T any](length, capacity int) []T {
	s := make([]T, length, capacity)
	var element T
	if size := uintptr(capacity) * unsafe.Sizeof(element); size >= 2*hugePage {
		adviseHuge(unsafe.Pointer(unsafe.SliceData(s)), size)
	}
	return s
}
