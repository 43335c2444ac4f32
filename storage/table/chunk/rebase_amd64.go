//go:build !purego

package chunk

import "golang.org/x/sys/cpu"

// Both kernels take a positive multiple of 8 values. scaleAVX2 multiplies their low 32 bits.

//go:noescape
func addAVX2(dst []int64, v int64)

//go:noescape
func scaleAVX2(dst []int64, step, base int64)

// rebaseSome does rebase's work on the first values, and returns the others.
func rebaseSome(dst []int64, width uint, step, base int64) []int64 {
	n := len(dst) &^ 7
	switch {
	case n == 0 || !cpu.X86.HasAVX2:
		return dst
	case step == 1:
		addAVX2(dst[:n], base)
	case width <= 32 && step>>32 == 0:
		scaleAVX2(dst[:n], step, base)
	default:
		return dst
	}
	return dst[n:]
}
