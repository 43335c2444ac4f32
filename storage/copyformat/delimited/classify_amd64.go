//go:build !purego

package delimited

import "golang.org/x/sys/cpu"

// classify is classifyWords, for at least one word.
func classify(out []masks, data []byte, n *needles) {
	if !cpu.X86.HasAVX2 {
		classifyWords(out, data, n)
		return
	}
	classifyAVX2(&out[0], &data[:len(out)*wordBytes][0], len(out), n)
}

//go:noescape
func classifyAVX2(out *masks, data *byte, words int, n *needles)
