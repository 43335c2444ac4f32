//go:build !purego

package encoding

import "golang.org/x/sys/cpu"

// maxKernel returns the greatest of as many codes as it can take at once, and their number.
func maxKernel(codes []uint32) (greatest uint32, done int) {
	if done = len(codes) &^ 15; done == 0 || !cpu.X86.HasAVX2 {
		return 0, 0
	}
	return maxAVX2(codes[:done]), done
}

//go:noescape
func maxAVX2(codes []uint32) uint32
