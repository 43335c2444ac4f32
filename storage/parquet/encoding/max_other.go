//go:build !amd64 || purego

package encoding

func maxKernel([]uint32) (greatest uint32, done int) { return 0, 0 }
