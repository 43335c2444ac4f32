//go:build !purego

package codec

import "golang.org/x/sys/cpu"

var hasSnappyKernel = cpu.X86.HasAVX2 && cpu.X86.HasBMI2

// snappyKernel decodes elements of src into dst from at, until it passes the end of either or meets
// one that is rare or invalid. It may overrun both by up to Slack, and its results tell if it did.
//
// Columns compress to elements of a few bytes whose kinds no processor predicts, so the
// kernel treats literals and copies alike: it picks a source without a branch and moves 32 bytes.
//
//go:noescape
func snappyKernel(dst []byte, at int, src []byte) (ready, used int)

// snappyWords is snappyKernel for just what 64-bit numbers compress to: a literal of the few low
// bytes that are new, and a copy of the rest from an earlier number or of a run of the last one.
// It builds each number in a register and stores it whole, so that the next can load it without a stall.
//
//go:noescape
func snappyWords(dst []byte, at int, src []byte) (ready, used int)

// snappyTables is what the kernel looks up. Its layout is fixed by the assembly.
var snappyTables struct {
	// By tag: the offset is the next bytes under mask, plus base. A literal's offset is its length, which
	// passes the test for overlap. Where the main loop cannot serve, length is greater than any offset.
	length, mask, base [256]uint32
	// By offset: the shuffle that repeats that many bytes, and the greatest multiple of it in a register.
	repeat [16][16]byte
	step   [16]byte
	// By tag: the length of a copy with a short offset, and else more than any such.
	copied [256]byte
}

func init() {
	const move, detour = 32, 1 << 20
	t := &snappyTables
	for tag := range uint32(256) {
		length := tag>>2 + 1
		switch tag & 3 {
		case 0:
			t.base[tag] = length
		case 1:
			length, t.mask[tag], t.base[tag] = tag>>2&7+4, 0xff, tag>>5<<8
		case 2:
			t.mask[tag] = 0xffff
		}
		if t.copied[tag] = byte(length); t.mask[tag] == 0 {
			t.copied[tag] = 0xff
		}
		if t.length[tag] = length; length > move {
			t.length[tag] += detour
		}
	}
	for offset := 1; offset < 16; offset++ {
		for i := range 16 {
			t.repeat[offset][i] = byte(i % offset)
		}
		t.step[offset] = byte(16 - 16%offset)
	}
}
