// Package simd has the AVX2 versions of a few loops that profiles show to be hot. Each function
// works on as many of the first values as it can and returns their number, n, which is 0 on other
// processors. The caller's plain loop does the rest, and so is the portable version too.
package simd

//go:generate go run -C generate . -out ../kernels_amd64.s -stubs ../kernels_amd64.go -pkg simd

// MostGroups is the most groups for which CountGroups and SumGroups beat plain loops. With more they do nothing.
const MostGroups = 12
