package vector

import "github.com/winnowdb/winnow/sql/simd"

// The loops here write every row's number and advance only past those that
// pass, so that they have no branch to mispredict. Each returns its selection
// in buf's memory if that is large enough, and never returns nil.

func b2i(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Room returns buf with n arbitrary entries, and not nil, since a nil selection often stands for all rows.
func Room(buf []uint32, n int) []uint32 { return Resize(buf, max(n, 1))[:n] }

// Sequence returns the n numbers from first.
func Sequence(buf []uint32, first, n int) []uint32 {
	buf = Room(buf, n)
	for i := range buf {
		buf[i] = uint32(first + i)
	}
	return buf
}

// SelectBools returns the rows whose flag equals want.
func SelectBools(buf []uint32, flags []bool, want bool) []uint32 {
	buf = Room(buf, len(flags))
	k := 0
	for i, flag := range flags {
		buf[k] = uint32(i)
		k += b2i(flag == want)
	}
	return buf[:k]
}

// SelectRange returns the rows whose word is from lo to hi, which is not less than lo, or those outside if negate.
func SelectRange(buf []uint32, words []int64, lo, hi int64, negate bool) []uint32 {
	buf = Room(buf, len(words))
	done, k := simd.SelectRange(buf, words, lo, hi, negate)
	width, flip := uint64(hi-lo), b2i(negate)
	for i, w := range words[done:] {
		buf[k] = uint32(done + i)
		k += b2i(uint64(w-lo) <= width) ^ flip
	}
	return buf[:k]
}

// SelectCodes returns the rows whose code has a 1 in pass. The other entries are 0.
func SelectCodes(buf, codes []uint32, pass []uint8) []uint32 {
	buf = Room(buf, len(codes))
	k := 0
	for i, code := range codes {
		buf[k] = uint32(i)
		k += int(pass[code])
	}
	return buf[:k]
}

// DropNulls removes from rows, in place, those that nulls marks.
func DropNulls(rows []uint32, nulls []bool) []uint32 {
	if nulls == nil {
		return rows
	}
	k := 0
	for _, row := range rows {
		rows[k] = row
		k += b2i(!nulls[row])
	}
	return rows[:k]
}

// Without removes from rows, in place, the entries at the ascending indexes.
func Without(rows, indexes []uint32) []uint32 {
	const gone = ^uint32(0)
	for _, i := range indexes {
		rows[i] = gone
	}
	k := 0
	for _, row := range rows {
		rows[k] = row
		k += b2i(row != gone)
	}
	return rows[:k]
}
