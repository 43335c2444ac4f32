//go:build !amd64 || purego

package chunk

func rebaseSome(dst []int64, _ uint, _, _ int64) []int64 { return dst }
