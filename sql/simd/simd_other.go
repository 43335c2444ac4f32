//go:build !amd64 || purego

package simd

import "math"

// CountGroups does nothing here.
func CountGroups([]int64, []uint32) (n int) { return 0 }

// SumGroups does nothing here.
func SumGroups(_ []int64, _ []uint32, _ []int64, _ int64) (n int, spread int64) { return 0, 0 }

// Multiply does nothing here.
func Multiply(_, _, _ []int64) (n int, unionA, unionB int64) { return 0, 0, 0 }

// Scale does nothing here.
func Scale(_, _ []int64, _, _ int64) (n int, unionA int64) { return 0, 0 }

// Bounds does nothing here.
func Bounds([]int64) (n int, lo, hi int64) { return 0, math.MaxInt64, math.MinInt64 }

// SelectRange does nothing here.
func SelectRange(_ []uint32, _ []int64, _, _ int64, _ bool) (n, k int) { return 0, 0 }
