//go:build !purego

#include "textflag.h"

#define FIND(needle, offset) \
	VPCMPEQB  Y0, needle, Y2 \
	VPCMPEQB  Y1, needle, Y3 \
	VPMOVMSKB Y2, AX         \
	VPMOVMSKB Y3, BX         \
	SHLQ      $32, BX        \
	ORQ       BX, AX         \
	MOVQ      AX, offset(DI)

// func classifyAVX2(out *masks, data *byte, words int, n *needles)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-32
	MOVQ         out+0(FP), DI
	MOVQ         data+8(FP), SI
	MOVQ         words+16(FP), CX
	MOVQ         n+24(FP), DX
	VPBROADCASTB 0(DX), Y4
	VPBROADCASTB 1(DX), Y5
	VPBROADCASTB 2(DX), Y6
	VPBROADCASTB 3(DX), Y7
	VPBROADCASTB 4(DX), Y8

loop:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	FIND(Y4, 0)
	FIND(Y5, 8)
	FIND(Y6, 16)
	FIND(Y7, 24)
	FIND(Y8, 32)
	ADDQ    $64, SI
	ADDQ    $40, DI
	DECQ    CX
	JNZ     loop
	VZEROUPPER
	RET
