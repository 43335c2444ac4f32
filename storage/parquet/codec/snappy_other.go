//go:build !amd64 || purego

package codec

const hasSnappyKernel = false

func snappyKernel(_ []byte, at int, _ []byte) (ready, used int) { return at, 0 }
func snappyWords(_ []byte, at int, _ []byte) (ready, used int)  { return at, 0 }
