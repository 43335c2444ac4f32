//go:build !purego

#include "textflag.h"

#define LENGTH 0
#define MASK   1024
#define BASE   2048
#define REPEAT 3072
#define STEP   3328
#define COPIED 3344

// SI  the element's tag in src    R12 end of src    R14 start of dst
// DI  next byte of dst            R13 end of dst    R15 snappyTables
// AX  tag     BX  length     CX  offset     DX  source of the move
// R8  kind    R9  tag >> 2   R10, R11 scratch

#define ENTER \
	MOVQ    dst_base+0(FP), R14    \
	MOVQ    dst_len+8(FP), R13     \
	ADDQ    R14, R13               \
	MOVQ    at+24(FP), DI          \
	ADDQ    R14, DI                \
	MOVQ    src_base+32(FP), SI    \
	MOVQ    src_len+40(FP), R12    \
	ADDQ    SI, R12                \
	LEAQ    ·snappyTables(SB), R15

#define LEAVE \
	VZEROUPPER               \
	SUBQ R14, DI             \
	MOVQ DI, ready+56(FP)    \
	SUBQ src_base+32(FP), SI \
	MOVQ SI, used+64(FP)     \
	RET

// ADVANCE moves to the next element, given the flags of a test of the kind. Each
// tag depends on the one before, so both candidates are loaded before one is chosen.
#define ADVANCE \
	MOVBLZX 2(SI)(R9*1), R10 \
	MOVBLZX 1(SI)(R8*1), AX  \
	LEAQ    2(SI)(R9*1), R11 \
	LEAQ    1(SI)(R8*1), SI  \
	CMOVLEQ R10, AX          \
	CMOVQEQ R11, SI          \
	ADDQ    BX, DI

// func snappyKernel(dst []byte, at int, src []byte) (ready, used int)
TEXT ·snappyKernel(SB), NOSPLIT, $0-72
	ENTER
	MOVBLZX (SI), AX
	PCALIGN $64

loop:
	CMPQ    SI, R12
	JAE     done
	CMPQ    DI, R13
	JAE     done
	MOVL    AX, R9
	SHRL    $2, R9
	MOVL    AX, R8
	ANDL    $3, R8
	MOVL    1(SI), CX
	ANDL    MASK(R15)(AX*4), CX
	ADDL    BASE(R15)(AX*4), CX
	MOVL    LENGTH(R15)(AX*4), BX
	MOVQ    DI, DX
	SUBQ    CX, DX
	CMPQ    DX, R14
	JLT     done
	CMPL    CX, BX
	JB      detour
	LEAQ    1(SI), R10
	TESTL   R8, R8
	CMOVQEQ R10, DX
	VMOVDQU (DX), Y0
	VMOVDQU Y0, (DI)
	ADVANCE
	JMP     loop

	// The element is long, or overlaps its source, or has no offset: a 32-bit one looks so too.
detour:
	MOVBLZX BX, BX
	TESTL   R8, R8
	JEQ     literal
	TESTL   CX, CX
	JEQ     done
	CMPL    CX, $16
	JB      repeat

move64:
	VMOVDQU (DX), X0
	VMOVDQU X0, (DI)
	VMOVDQU 16(DX), X0
	VMOVDQU X0, 16(DI)
	VMOVDQU 32(DX), X0
	VMOVDQU X0, 32(DI)
	VMOVDQU 48(DX), X0
	VMOVDQU X0, 48(DI)

moved:
	TESTL R8, R8
	ADVANCE
	JMP   loop

literal:
	CMPL BX, $60
	JA   done
	LEAQ 1(SI), DX
	JMP  move64

repeat:
	MOVBLZX STEP(R15)(CX*1), R10
	SHLL    $4, CX
	VMOVDQU (DX), X0
	VPSHUFB REPEAT(R15)(CX*1), X0, X0

	// Four stores serve any length if the step is a whole register, as for numbers of 4 or 8 bytes.
	LEAQ    (R10)(R10*2), R11
	VMOVDQU X0, (DI)
	VMOVDQU X0, (DI)(R10*1)
	VMOVDQU X0, (DI)(R10*2)

again:
	VMOVDQU X0, (DI)(R11*1)
	ADDL    R10, R11
	CMPL    R11, BX
	JB      again
	JMP     moved

done:
	LEAVE

// AX  the next 8 bytes of src     R9   the literal's length less 1, in bits
// R10 the copy's bytes            R11  its tag     BX  both lengths together

// COPY leaves in CX the copy's offset and in DX the 8 bytes that far back.
#define COPY \
	MOVL R10, CX               \
	SHRL $8, CX                \
	ANDL MASK(R15)(R11*4), CX  \
	ADDL BASE(R15)(R11*4), CX  \
	CMPL CX, $8                \
	JB   done                  \
	MOVQ DI, DX                \
	SUBQ CX, DX                \
	CMPQ DX, R14               \
	JLT  done                  \
	MOVQ (DX), DX

// func snappyWords(dst []byte, at int, src []byte) (ready, used int)
TEXT ·snappyWords(SB), NOSPLIT, $0-72
	ENTER
	MOVQ (SI), AX
	JMP  test
	PCALIGN $64

loop:
	TESTB   $0xf3, AX // is it a literal of 1 to 4 bytes?
	JNE     bare
	LEAL    (AX)(AX*1), R9
	RORXQ   $16, AX, R10
	SHRXQ   R9, R10, R10
	MOVBLZX AX, R8
	SHRL    $2, R8
	MOVBLZX R10, R11
	MOVBLZX COPIED(R15)(R11*1), BX
	LEAL    1(BX)(R8*1), BX
	ADDQ    SI, R8
	COPY
	SHRQ    $8, AX
	XORQ    AX, DX
	MOVQ    $-256, R11
	SHLXQ   R9, R11, R11
	ANDQ    R11, DX
	XORQ    AX, DX

built:
	CMPL BX, $8
	JA   run
	MOVQ DX, (DI)

stored:
	ANDL $3, R10
	MOVQ 3(R8)(R10*1), AX
	LEAQ 3(R8)(R10*1), SI
	ADDQ BX, DI

test:
	CMPQ SI, R12
	JAE  done
	CMPQ DI, R13
	JB   loop

done:
	LEAVE

bare:
	MOVL    AX, R10
	MOVBLZX AX, R11
	MOVBLZX COPIED(R15)(R11*1), BX
	LEAQ    -2(SI), R8
	COPY
	JMP     built

run:
	CMPL         CX, $8
	JNE          done
	CMPL         BX, $64
	JA           done
	VMOVQ        DX, X0
	VPBROADCASTQ X0, Y0
	VMOVDQU      Y0, (DI)
	VMOVDQU      Y0, 32(DI)
	JMP          stored
