package encoding

// Max returns the greatest of the codes, or 0.
func Max(codes []uint32) uint32 {
	greatest, done := maxKernel(codes)
	for _, code := range codes[done:] {
		greatest = max(greatest, code)
	}
	return greatest
}
