//go:build !purego

#include "textflag.h"

// func addAVX2(dst []int64, v int64)
TEXT ·addAVX2(SB), NOSPLIT, $0-32
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	VPBROADCASTQ v+24(FP), Y0

loop:
	VPADDQ  (DI), Y0, Y1
	VPADDQ  32(DI), Y0, Y2
	VMOVDQU Y1, (DI)
	VMOVDQU Y2, 32(DI)
	ADDQ    $64, DI
	SUBQ    $8, CX
	JNZ     loop
	VZEROUPPER
	RET

// func scaleAVX2(dst []int64, step, base int64)
TEXT ·scaleAVX2(SB), NOSPLIT, $0-40
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	VPBROADCASTQ step+24(FP), Y0
	VPBROADCASTQ base+32(FP), Y3

loop:
	VPMULUDQ (DI), Y0, Y1
	VPMULUDQ 32(DI), Y0, Y2
	VPADDQ   Y3, Y1, Y1
	VPADDQ   Y3, Y2, Y2
	VMOVDQU  Y1, (DI)
	VMOVDQU  Y2, 32(DI)
	ADDQ     $64, DI
	SUBQ     $8, CX
	JNZ      loop
	VZEROUPPER
	RET
