//go:build !purego

package simd

import (
	"math"
	"slices"

	"golang.org/x/sys/cpu"
)

// whole returns how many of n values the kernels take.
func whole(n int) int {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasPOPCNT {
		return 0
	}
	return n &^ 7
}

func union(lanes [4]int64) int64 { return lanes[0] | lanes[1] | lanes[2] | lanes[3] }

const groupsPerPass = 4

// CountGroups adds to counts the number of rows of each group.
func CountGroups(counts []int64, groups []uint32) (n int) {
	if n = whole(len(groups)); n == 0 || len(counts) > MostGroups {
		return 0
	}
	for first := 0; first < len(counts); first += groupsPerPass {
		var lanes [groupsPerPass][8]uint32
		countGroupsAVX2(groups[:n], uint32(first), &lanes)
		for g := first; g < min(first+groupsPerPass, len(counts)); g++ {
			for _, count := range &lanes[g-first] {
				counts[g] += int64(count)
			}
		}
	}
	return n
}

// SumGroups adds each value to its group's sum, which may wrap around. spread is the OR of each value plus bias.
func SumGroups(sums []int64, groups []uint32, values []int64, bias int64) (n int, spread int64) {
	if n = whole(len(groups)); n == 0 || len(sums) > MostGroups {
		return 0, 0
	}
	for first := 0; first < len(sums); first += groupsPerPass {
		var lanes [groupsPerPass + 1][4]int64
		sumGroupsAVX2(groups[:n], values[:n], int64(first), bias, &lanes)
		for g := first; g < min(first+groupsPerPass, len(sums)); g++ {
			for _, sum := range &lanes[g-first] {
				sums[g] += sum
			}
		}
		spread = union(lanes[groupsPerPass])
	}
	return n, spread
}

// Multiply sets out to a * b, which may wrap around, and returns the OR of each factor's values.
func Multiply(out, a, b []int64) (n int, unionA, unionB int64) {
	var lanes [2][4]int64
	if n = whole(len(out)); n > 0 {
		multiplyAVX2(out[:n], a[:n], b[:n], &lanes)
	}
	return n, union(lanes[0]), union(lanes[1])
}

// Scale sets out to a * factor + constant, which may wrap around, and returns the OR of a's values.
func Scale(out, a []int64, factor, constant int64) (n int, unionA int64) {
	var lanes [4]int64
	if n = whole(len(out)); n > 0 {
		scaleAVX2(out[:n], a[:n], factor, constant, &lanes)
	}
	return n, union(lanes)
}

// Bounds returns the least and the greatest word. With none, lo > hi.
func Bounds(words []int64) (n int, lo, hi int64) {
	if n = whole(len(words)); n == 0 {
		return 0, math.MaxInt64, math.MinInt64
	}
	var lanes [2][8]int64
	boundsAVX2(words[:n], &lanes)
	return n, slices.Min(lanes[0][:]), slices.Max(lanes[1][:])
}

// bitPlaces lists, for each byte, the places of the bits that are set.
var bitPlaces = func() (places [256][8]uint8) {
	for mask := range places {
		k := 0
		for bit := range uint8(8) {
			if mask>>bit&1 != 0 {
				places[mask][k] = bit
				k++
			}
		}
	}
	return places
}()

// SelectRange writes the k rows whose word is from lo to hi, or outside if negate. rows is as long as words.
func SelectRange(rows []uint32, words []int64, lo, hi int64, negate bool) (n, k int) {
	if n = whole(len(words)); n == 0 {
		return 0, 0
	}
	flip := int64(math.MaxUint8)
	if negate {
		flip = 0
	}
	// AVX2 compares only signed words, which order as unsigned ones do once their top bits are flipped.
	return n, selectAVX2(rows[:n], words[:n], lo^math.MinInt64, (hi-lo)^math.MinInt64, flip, &bitPlaces)
}
