//go:build !amd64 || purego

package delimited

func classify(out []masks, data []byte, n *needles) { classifyWords(out, data, n) }
