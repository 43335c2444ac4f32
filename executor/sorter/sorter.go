// Package sorter orders rows held as columns. It turns each key into 64-bit words that
// sort as it does, radix-sorts on the first, and goes on to the next only among rows that
// tie. So there is no comparison function, and later keys are seldom read.
package sorter

import (
	"cmp"
	"context"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Key is a flat column and its direction.
type Key struct {
	Column           *vector.Vector
	Desc, NullsFirst bool
}

// BytesPerRow is the memory that Sort needs for each row.
const BytesPerRow = 2*16 + 4

type entry struct {
	word uint64
	row  uint32
}

type sorter struct {
	ctx   context.Context
	keys  []Key
	ready []bool
	spare []entry
}

// Sort returns the numbers of the n rows in order. Rows that tie keep theirs.
func Sort(ctx context.Context, keys []Key, n int) ([]uint32, error) {
	entries := memory.Make[entry](n, n)
	for i := range entries {
		entries[i].row = uint32(i)
	}
	s := sorter{ctx: ctx, keys: slices.Clone(keys), ready: make([]bool, len(keys)), spare: memory.Make[entry](n, n)}
	s.byKey(entries, 0)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	order := vector.Room(nil, n)
	for i, e := range entries {
		order[i] = e.row
	}
	return order, nil
}

// column returns key k's column as words or bytes that sort as its values do.
func (s *sorter) column(k int) *vector.Vector {
	v := s.keys[k].Column
	if s.ready[k] {
		return v
	}
	ordered := new(vector.Vector)
	switch {
	case v.Type.Layout() == types.LayoutFloat:
		v.OrderedWords(ordered)
	case v.Spanned() && !v.Type.Bytewise():
		ordered.Reset(types.Bytea, v.Len)
		for i := 0; i < v.Len && !s.stopped(i); i++ {
			if !v.IsNull(i) {
				ordered.SetTail(i, types.AppendBytesKey(ordered.Tail(), v.Type, v.Bytes(i)))
			}
		}
	default:
		ordered.Slice(v, 0, v.Len)
	}
	ordered.Nulls = v.Nulls
	s.keys[k].Column, s.ready[k] = ordered, true
	return ordered
}

// stopped checks for cancellation at every so many values of i.
func (s *sorter) stopped(i int) bool { return i&0xffff == 0xffff && s.ctx.Err() != nil }

// byKey sorts entries, which tie on the keys before k.
func (s *sorter) byKey(entries []entry, k int) {
	if len(entries) < 2 || k == len(s.keys) || s.ctx.Err() != nil {
		return
	}
	key, v := s.keys[k], s.column(k)
	if v.Nulls != nil {
		var nulls []entry
		entries, nulls = s.splitNulls(entries, v.Nulls, key.NullsFirst)
		s.byKey(nulls, k+1)
	}
	var flip uint64
	if key.Desc {
		flip = ^flip
	}
	if v.Spanned() {
		s.byBytes(entries, k, 0, flip)
		return
	}
	for i := range entries {
		entries[i].word = uint64(v.Words[entries[i].row]) ^ 1<<63 ^ flip
	}
	s.byWord(entries)
	if k+1 < len(s.keys) {
		eachTie(entries, func(tie []entry) { s.byKey(tie, k+1) })
	}
}

func (s *sorter) splitNulls(entries []entry, isNull []bool, nullsFirst bool) (values, nulls []entry) {
	front, back := 0, s.spare[:0]
	for _, e := range entries {
		if isNull[e.row] == nullsFirst {
			entries[front] = e
			front++
		} else {
			back = append(back, e)
		}
	}
	copy(entries[front:], back)
	if nullsFirst {
		return entries[front:], entries[:front]
	}
	return entries[:front], entries[front:]
}

// byBytes sorts strings that agree up to offset. A word holds seven bytes, and then how many
// are left (8 for more than seven), which puts a string before those that it begins.
func (s *sorter) byBytes(entries []entry, k, offset int, flip uint64) {
	v := s.keys[k].Column
	// A long common prefix is passed in this loop rather than by recursion.
	for ; ; offset += 7 {
		var differ uint64
		for i := range entries {
			if s.stopped(i) {
				return
			}
			entries[i].word = prefixWord(v.Bytes(int(entries[i].row))[offset:]) ^ flip
			differ |= entries[i].word ^ entries[0].word
		}
		if len(entries) == 0 || differ != 0 || byte(entries[0].word^flip) < 8 {
			break
		}
	}
	s.byWord(entries)
	eachTie(entries, func(tie []entry) {
		if byte(tie[0].word^flip) < 8 {
			s.byKey(tie, k+1)
		} else if s.ctx.Err() == nil {
			s.byBytes(tie, k, offset+7, flip)
		}
	})
}

func prefixWord(b []byte) uint64 {
	if len(b) >= 8 {
		return binary.BigEndian.Uint64(b)&^0xff | 8
	}
	var padded [8]byte
	copy(padded[:], b)
	return binary.BigEndian.Uint64(padded[:]) | uint64(len(b))
}

// eachTie visits each run of two or more entries with one word.
func eachTie(entries []entry, visit func([]entry)) {
	for start := 0; start < len(entries); {
		end := start + 1
		for end < len(entries) && entries[end].word == entries[start].word {
			end++
		}
		if end-start > 1 {
			visit(entries[start:end])
		}
		start = end
	}
}

// byWord is a stable radix sort from the highest bits in which the words differ.
func (s *sorter) byWord(entries []entry) {
	const few = 48
	if len(entries) <= few {
		for i := 1; i < len(entries); i++ {
			e, at := entries[i], i
			for ; at > 0 && entries[at-1].word > e.word; at-- {
				entries[at] = entries[at-1]
			}
			entries[at] = e
		}
		return
	}
	if s.ctx.Err() != nil || slices.IsSortedFunc(entries, func(a, b entry) int { return cmp.Compare(a.word, b.word) }) {
		return
	}
	lo, hi := entries[0].word, entries[0].word
	for _, e := range entries {
		lo, hi = min(lo, e.word), max(hi, e.word)
	}
	shift := uint(max(bits.Len64(hi-lo)-8, 0)) & 63
	var ends [256]uint32
	for _, e := range entries {
		ends[byte((e.word-lo)>>shift)]++
	}
	var total uint32
	for i, count := range ends {
		ends[i], total = total, total+count
	}
	for i, e := range entries {
		if s.stopped(i) {
			return
		}
		bucket := byte((e.word - lo) >> shift)
		s.spare[ends[bucket]] = e
		ends[bucket]++
	}
	copy(entries, s.spare)
	var start uint32
	for _, end := range ends {
		if shift > 0 && end-start > 1 {
			s.byWord(entries[start:end])
		}
		start = end
	}
}
