// Command generate writes the assembly of package simd. It is a module of its own, so that avo
// stays out of the server's dependencies. Every kernel takes a positive multiple of 8 values.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	build.ConstraintExpr("!purego")
	countGroups()
	sumGroups()
	multiply()
	scale()
	bounds()
	selectRange()
	build.Generate()
}

// groupsPerPass is how many groups' totals fit the registers.
const groupsPerPass = 4

func countGroups() {
	kernel("countGroupsAVX2", "func(groups []uint32, first uint32, counts *[4][8]uint32)")
	groups := slice("groups")
	first := build.Load(build.Param("first"), build.GP32())
	var wanted, counts [groupsPerPass]reg.VecVirtual
	for g := range wanted {
		wanted[g], counts[g] = build.YMM(), zero()
		build.VMOVD(first, wanted[g].AsX())
		build.VPBROADCASTD(wanted[g].AsX(), wanted[g])
		build.INCL(first)
	}
	loop("groups", 8, func(i reg.Register) {
		ids := load(at(groups, i, 4))
		for g := range wanted {
			build.VPSUBD(apply(build.VPCMPEQD, ids, wanted[g]), counts[g], counts[g])
		}
	})
	finish("counts", counts[:]...)
}

func sumGroups() {
	kernel("sumGroupsAVX2", "func(groups []uint32, values []int64, first, bias int64, totals *[5][4]int64)")
	groups := slice("groups")
	values := slice("values")
	first, bias, spread := word("first"), broadcast(word("bias")), zero()
	var wanted, sums [groupsPerPass]reg.VecVirtual
	for g := range wanted {
		wanted[g], sums[g] = broadcast(first), zero()
		build.INCQ(first)
	}
	loop("groups", 4, func(i reg.Register) {
		ids, x := build.YMM(), load(at(values, i, 8))
		build.VPMOVZXDQ(at(groups, i, 4), ids)
		build.VPOR(apply(build.VPADDQ, x, bias), spread, spread)
		for g := range wanted {
			own := apply(build.VPCMPEQQ, ids, wanted[g])
			build.VPAND(x, own, own)
			build.VPADDQ(own, sums[g], sums[g])
		}
	})
	finish("totals", append(sums[:], spread)...)
}

// product returns the low 64 bits of x * y, from three products of their halves.
func product(x, y reg.VecVirtual) reg.VecVirtual {
	cross := apply(build.VPADDQ,
		apply(build.VPMULUDQ, apply(build.VPSRLQ, operand.U8(32), x), y),
		apply(build.VPMULUDQ, apply(build.VPSRLQ, operand.U8(32), y), x))
	return apply(build.VPADDQ, apply(build.VPMULUDQ, x, y), apply(build.VPSLLQ, operand.U8(32), cross))
}

func multiply() {
	kernel("multiplyAVX2", "func(out, a, b []int64, unions *[2][4]int64)")
	out := slice("out")
	a := slice("a")
	b := slice("b")
	unionA, unionB := zero(), zero()
	loop("out", 4, func(i reg.Register) {
		x, y := load(at(a, i, 8)), load(at(b, i, 8))
		build.VPOR(x, unionA, unionA)
		build.VPOR(y, unionB, unionB)
		build.VMOVDQU(product(x, y), at(out, i, 8))
	})
	finish("unions", unionA, unionB)
}

func scale() {
	kernel("scaleAVX2", "func(out, a []int64, factor, constant int64, union *[4]int64)")
	out := slice("out")
	a := slice("a")
	factor, constant, union := broadcast(word("factor")), broadcast(word("constant")), zero()
	loop("out", 4, func(i reg.Register) {
		x := load(at(a, i, 8))
		build.VPOR(x, union, union)
		build.VMOVDQU(apply(build.VPADDQ, product(x, factor), constant), at(out, i, 8))
	})
	finish("union", union)
}

func bounds() {
	kernel("boundsAVX2", "func(words []int64, bounds *[2][8]int64)")
	words := slice("words")
	start := operand.Mem{Base: words}
	lo, hi := [2]reg.VecVirtual{load(start), load(start)}, [2]reg.VecVirtual{load(start), load(start)}
	loop("words", 8, func(i reg.Register) {
		for half := range 2 {
			x := load(at(words, i, 8).Offset(32 * half))
			build.VBLENDVPD(apply(build.VPCMPGTQ, x, lo[half]), x, lo[half], lo[half])
			build.VBLENDVPD(apply(build.VPCMPGTQ, hi[half], x), x, hi[half], hi[half])
		}
	})
	finish("bounds", lo[0], lo[1], hi[0], hi[1])
}

// selectRange lists the rows whose word less offset is greater than limit, or, if flip is 255, is not.
func selectRange() {
	kernel("selectAVX2", "func(rows []uint32, words []int64, offset, limit, flip int64, places *[256][8]uint8) int")
	rows := slice("rows")
	words := slice("words")
	offset, limit, flip, places := broadcast(word("offset")), broadcast(word("limit")), word("flip"), word("places")
	k, eight, base := build.GP64(), build.GP64(), zero()
	build.XORQ(k, k)
	build.MOVQ(operand.U64(8<<32|8), eight)
	step := broadcast(eight)
	loop("words", 8, func(i reg.Register) {
		masks := [2]reg.GPVirtual{build.GP64(), build.GP64()}
		for half, mask := range masks {
			x := apply(build.VPSUBQ, offset, load(at(words, i, 8).Offset(32*half)))
			build.VMOVMSKPD(apply(build.VPCMPGTQ, limit, x), mask.As32())
		}
		build.SHLQ(operand.U8(4), masks[1])
		build.ORQ(masks[1], masks[0])
		build.XORQ(flip, masks[0])
		chosen := build.YMM()
		build.VPMOVZXBD(at(places, masks[0], 8), chosen)
		build.VMOVDQU(apply(build.VPADDD, chosen, base), at(rows, k, 4))
		build.VPADDD(step, base, base)
		build.POPCNTQ(masks[0], masks[0])
		build.ADDQ(masks[0], k)
	})
	build.Store(k, build.ReturnIndex(0))
	build.VZEROUPPER()
	build.RET()
}

func kernel(name, signature string) {
	build.TEXT(name, build.NOSPLIT, signature)
	build.Pragma("noescape")
}

func word(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

func slice(name string) reg.Register { return build.Load(build.Param(name).Base(), build.GP64()) }

func at(base, index reg.Register, size uint8) operand.Mem {
	return operand.Mem{Base: base, Index: index, Scale: size}
}

func load(from operand.Mem) reg.VecVirtual {
	v := build.YMM()
	build.VMOVDQU(from, v)
	return v
}

func zero() reg.VecVirtual {
	v := build.YMM()
	build.VPXOR(v, v, v)
	return v
}

func broadcast(r reg.Register) reg.VecVirtual {
	v := build.YMM()
	build.VMOVQ(r, v.AsX())
	build.VPBROADCASTQ(v.AsX(), v)
	return v
}

// apply returns an instruction's result in a new register. As in Go's assembler, the operands are in reverse order.
func apply(instruction func(...operand.Op), second, first operand.Op) reg.VecVirtual {
	v := build.YMM()
	instruction(second, first, v)
	return v
}

// loop runs body for every step of a slice parameter's length.
func loop(over string, step uint8, body func(i reg.Register)) {
	i, n := build.GP64(), build.Load(build.Param(over).Len(), build.GP64())
	build.XORQ(i, i)
	build.Label("loop")
	body(i)
	build.ADDQ(operand.U8(step), i)
	build.CMPQ(i, n)
	build.JB(operand.LabelRef("loop"))
}

// finish stores registers in the array that a parameter points at, and returns.
func finish(name string, results ...reg.VecVirtual) {
	to := operand.Mem{Base: word(name)}
	for i, v := range results {
		build.VMOVDQU(v, to.Offset(32*i))
	}
	build.VZEROUPPER()
	build.RET()
}
