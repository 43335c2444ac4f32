package memory

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// adviseHuge asks for huge pages where size bytes from start cover them whole.
func adviseHuge(start unsafe.Pointer, size uintptr) {
	skip := -uintptr(start) % hugePage
	// It is only advice, and a kernel without huge pages refuses it.
	_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Add(start, skip)), (size-skip)/hugePage*hugePage), unix.MADV_HUGEPAGE)
}
