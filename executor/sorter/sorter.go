// Package sorter orders rows held as columns. It turns each key into 64-bit words that
// sort as it does, radix-sorts on the first, and goes on to the next only among rows that
// tie. So there is no comparison function, and later keys are seldom read.
package sorter

import (
	"context"
	"encoding/binary"
	"math/bits"
	"sync"

	"github.com/winnowdb/winnow/sql/memory"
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

// part is entries that tie on all before some level, and as much room to move them through.
type part struct{ entries, spare []entry }

func (p part) slice(lo, hi int) part { return part{p.entries[lo:hi], p.spare[lo:hi]} }

// level names one word of the rows: of which key, and from which of its bytes if it is a string.
type level struct{ key, offset int }

type sorter struct {
	ctx  context.Context
	keys []Key
	// columns holds each key in its sortable form, which is made when it is first needed.
	columns []func() *vector.Vector
	// team is nil for a worker that is on its own.
	team *team
}

// Sort returns the numbers of the n rows in order. Rows that tie keep theirs.
func Sort(ctx context.Context, keys []Key, n int, parallel Parallel) ([]uint32, error) {
	all := part{memory.Make[entry](n, n), memory.Make[entry](n, n)}
	for i := range all.entries {
		if stopped(ctx, i) { // The first touch of so many pages is slow.
			return nil, context.Cause(ctx)
		}
		all.entries[i].row = uint32(i)
	}
	s := sorter{ctx: ctx, keys: keys}
	for _, key := range keys {
		s.columns = append(s.columns, sync.OnceValue(func() *vector.Vector { return sortable(ctx, key.Column) }))
	}
	if n >= leastShared {
		s.team = &team{parallel: parallel, large: max(n/jobsPerSort, leastShared)}
	}
	if s.byKey(all, level{}); s.team != nil {
		if err := s.finishJobs(); err != nil {
			return nil, err
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	order := vector.Room(nil, n)
	for i, e := range all.entries {
		order[i] = e.row
	}
	return order, nil
}

// byKey sorts from the start of a key.
func (s *sorter) byKey(p part, l level) {
	if len(p.entries) < 2 || l.key == len(s.keys) || s.putOff((*sorter).byKey, p, l) {
		return
	}
	if isNull := s.keys[l.key].Column.Nulls; isNull != nil {
		var nulls part
		p, nulls = p.splitNulls(isNull, s.keys[l.key].NullsFirst)
		s.byKey(nulls, level{key: l.key + 1})
	}
	s.byLevel(p, l)
}

func (p part) splitNulls(isNull []bool, nullsFirst bool) (values, nulls part) {
	front, back := 0, p.spare[:0]
	for _, e := range p.entries {
		if isNull[e.row] == nullsFirst {
			p.entries[front] = e
			front++
		} else {
			back = append(back, e)
		}
	}
	copy(p.entries[front:], back)
	if nullsFirst {
		return p.slice(front, len(p.entries)), p.slice(0, front)
	}
	return p.slice(0, front), p.slice(front, len(p.entries))
}

// byLevel sorts rows that are not NULL in the level's key.
func (s *sorter) byLevel(p part, l level) {
	if len(p.entries) < 2 || s.putOff((*sorter).byLevel, p, l) {
		return
	}
	// A long common prefix is passed in this loop rather than by recursion.
	for ; !s.cancelled(p); l.offset += prefixBytes {
		if e := s.fill(p.entries, l); e.lo != e.hi || !s.continues(e.lo, l) {
			s.byWordWithin(p, l, e)
			return
		}
	}
}

// cancelled looks only before work on many rows.
func (s *sorter) cancelled(p part) bool {
	return len(p.entries) > few && (s.ctx.Err() != nil || s.team != nil && s.team.err != nil)
}

// fill sets the entries' words to those of a level.
func (s *sorter) fill(entries []entry, l level) extent {
	if s.team != nil {
		return s.team.fill(s, entries, l)
	}
	s.setWords(entries, l)
	return measure(entries)
}

func (s *sorter) flip(l level) uint64 {
	if s.keys[l.key].Desc {
		return ^uint64(0)
	}
	return 0
}

func (s *sorter) setWords(entries []entry, l level) {
	v, flip := s.columns[l.key](), s.flip(l)
	if !v.Spanned() {
		for i := range entries {
			entries[i].word = uint64(v.Words[entries[i].row]) ^ 1<<63 ^ flip
		}
		return
	}
	for i := 0; i < len(entries) && !stopped(s.ctx, i); i++ {
		entries[i].word = prefixWord(v.Bytes(int(entries[i].row))[l.offset:]) ^ flip
	}
}

// A string's word holds prefixBytes of its bytes, and then how many are left
// (one more if it goes on), which puts a string before those that it begins.
const prefixBytes = 7

func prefixWord(b []byte) uint64 {
	if len(b) > prefixBytes {
		return binary.BigEndian.Uint64(b)&^0xff | (prefixBytes + 1)
	}
	var padded [8]byte
	copy(padded[:], b)
	return binary.BigEndian.Uint64(padded[:]) | uint64(len(b))
}

// continues reports whether a word is of strings that go on beyond it.
func (s *sorter) continues(word uint64, l level) bool {
	return byte(word^s.flip(l)) > prefixBytes && s.columns[l.key]().Spanned()
}

// byNextLevel sorts entries that all have one word.
func (s *sorter) byNextLevel(p part, l level) {
	if len(p.entries) > 1 && s.continues(p.entries[0].word, l) {
		s.byLevel(p, level{l.key, l.offset + prefixBytes})
	} else {
		s.byKey(p, level{key: l.key + 1})
	}
}

// byTies sorts entries that are in the order of their words.
func (s *sorter) byTies(p part, l level) {
	switch {
	case len(p.entries) < 2 || l.key+1 == len(s.keys) && !s.columns[l.key]().Spanned():
	case s.putOff((*sorter).byTies, p, l):
	case s.team != nil:
		s.splitTies(p, l)
	default:
		for start, end := 0, 1; start < len(p.entries) && !stopped(s.ctx, end); end++ {
			if end == len(p.entries) || p.entries[end].word != p.entries[start].word {
				if end-start > 1 {
					s.byNextLevel(p.slice(start, end), l)
				}
				start = end
			}
		}
	}
}

// extent describes some words.
type extent struct {
	lo, hi   uint64
	unsorted bool
}

func measure(entries []entry) extent {
	lo, hi, below := entries[0].word, entries[0].word, uint64(0)
	for _, e := range entries {
		lo, hi = min(lo, e.word), max(hi, e.word)
		below |= hi ^ e.word
	}
	return extent{lo, hi, below != 0}
}

// few is the most entries that are sorted by insertion.
const few = 48

// byWord sorts entries whose words are set.
func (s *sorter) byWord(p part, l level) {
	switch {
	case len(p.entries) < 2 || s.putOff((*sorter).byWord, p, l):
	case s.team != nil:
		s.byWordWithin(p, l, s.team.measure(p.entries, func([]entry) {}))
	default:
		s.byWordWithin(p, l, measure(p.entries))
	}
}

// byWordWithin is a stable radix sort from the highest bits in which the words differ.
func (s *sorter) byWordWithin(p part, l level, e extent) {
	switch entries := p.entries; {
	case s.cancelled(p):
	case e.lo == e.hi:
		s.byNextLevel(p, l)
	case !e.unsorted:
		s.byTies(p, l)
	case len(entries) <= few:
		for i := 1; i < len(entries); i++ {
			e, at := entries[i], i
			for ; at > 0 && entries[at-1].word > e.word; at-- {
				entries[at] = entries[at-1]
			}
			entries[at] = e
		}
		s.byTies(p, l)
	default:
		s.byDigit(p, l, digit{e.lo, uint(max(bits.Len64(e.hi-e.lo)-8, 0))})
	}
}

func (s *sorter) byDigit(p part, l level, d digit) {
	var ends buckets
	if s.distribute(p, d, &ends); s.cancelled(p) {
		return
	}
	start := 0
	for _, end := range ends {
		if bucket := p.slice(start, int(end)); len(bucket.entries) > 1 && d.shift == 0 {
			s.byNextLevel(bucket, l)
		} else if len(bucket.entries) > 1 {
			s.byWord(bucket, l)
		}
		start = int(end)
	}
}

// digit is eight bits of the words' excess over the least.
type digit struct {
	least uint64
	shift uint
}

// buckets holds a count or a place for each value of a digit.
type buckets [256]uint32

// distribute orders entries by a digit, and sets where each of its values ends.
func (s *sorter) distribute(p part, d digit, ends *buckets) {
	if s.team != nil {
		s.team.distribute(p, d, ends)
		return
	}
	d.count(p.entries, ends)
	var total uint32
	for i, count := range ends {
		ends[i], total = total, total+count
	}
	d.scatter(p.spare, p.entries, ends)
	copy(p.entries, p.spare)
}

func (d digit) count(entries []entry, counts *buckets) {
	for _, e := range entries {
		counts[byte((e.word-d.least)>>(d.shift&63))]++
	}
}

func (d digit) scatter(to, entries []entry, places *buckets) {
	for _, e := range entries {
		bucket := byte((e.word - d.least) >> (d.shift & 63))
		to[places[bucket]] = e
		places[bucket]++
	}
}
