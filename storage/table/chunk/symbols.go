package chunk

import (
	"cmp"
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/winnowdb/winnow/sql/vector"
)

// symbols compresses text as FSST does (Boncz, Neumann and Leis, 2020): each byte of output stands for
// up to 8 bytes of text, so any string can be expanded alone. Every byte of the text has a symbol of
// its own, so there are no escapes, and expanding has no branch.
type symbols struct {
	text    [256][8]byte
	lengths [256]uint8
	count   int
}

type symbol struct {
	word   uint64
	length uint8
}

func (s *symbols) push(added symbol) {
	binary.LittleEndian.PutUint64(s.text[s.count][:], added.word)
	s.lengths[s.count] = added.length
	s.count++
}

func (s *symbols) word(code uint8) uint64 { return binary.LittleEndian.Uint64(s.text[code][:]) }

func (s *symbols) append(dst []byte) []byte {
	dst = AppendCount(dst, s.count)
	for code, n := range s.lengths[:s.count] {
		dst = append(AppendCount(dst, int(n)), s.text[code][:n]...)
	}
	return dst
}

func (in *Input) symbols() *symbols {
	s := &symbols{count: in.Count(256)}
	for code := range s.count {
		s.lengths[code] = uint8(copy(s.text[code][:], in.Bytes(in.Count(8))))
	}
	return s
}

// expand writes the text of codes to out from at, and returns where it ends. It sets ends[i] to the end of codes[i]'s.
func (s *symbols) expand(out []byte, at int, codes []byte, ends []uint32) int {
	// No symbol is longer than 8 bytes, so this one check covers all the stores.
	base := unsafe.Pointer(unsafe.SliceData(out[:at+8*len(codes)+8]))
	ends = ends[:len(codes)]
	i := 0
	for ; i+4 <= len(codes); i += 4 {
		in, done := (*[4]byte)(codes[i:]), (*[4]uint32)(ends[i:])
		at = s.put(base, at, in[0], &done[0])
		at = s.put(base, at, in[1], &done[1])
		at = s.put(base, at, in[2], &done[2])
		at = s.put(base, at, in[3], &done[3])
	}
	for ; i < len(codes); i++ {
		at = s.put(base, at, codes[i], &ends[i])
	}
	return at
}

func (s *symbols) put(base unsafe.Pointer, at int, code byte, end *uint32) int {
	*(*[8]byte)(unsafe.Add(base, at)) = s.text[code]
	at += int(s.lengths[code])
	*end = uint32(at)
	return at
}

const (
	bucketBits = 11
	// With more distinct bytes, too few codes are left for longer symbols.
	maxAlphabet   = 180
	trainingBytes = 24 << 10
	trainingRuns  = 5
)

// compressor finds the longest symbol at each place in a text.
type compressor struct {
	symbols
	single [256]uint8
	// double has the length (1 or 2) and the code of the symbol for any two bytes.
	double [1 << 16]uint16
	// long has the symbols of 3 bytes or more, by a hash of the first 3, longest first.
	long  [1 << bucketBits][2]longSymbol
	pairs [1 << 16]uint16
}

type longSymbol struct {
	word         uint64
	length, code uint8
	// unused is the number of high bits that are not part of word.
	unused uint8
}

func bucketOf(word uint64) uint32 { return uint32(word) << 8 * 0x9e3779b1 >> (32 - bucketBits) }

// reset leaves a symbol for each byte of the alphabet.
func (c *compressor) reset(alphabet []byte) {
	c.symbols = symbols{}
	clear(c.long[:])
	for _, b := range alphabet {
		c.single[b] = uint8(c.count)
		c.push(symbol{uint64(b), 1})
	}
	for b, code := range c.single {
		c.double[b] = 1<<8 | uint16(code)
	}
	for at := 256; at < len(c.double); at *= 2 {
		copy(c.double[at:], c.double[:at])
	}
}

func (c *compressor) add(s symbol) {
	if s.length == 2 {
		c.double[s.word] = 2<<8 | uint16(c.count)
	} else {
		bucket := &c.long[bucketOf(s.word)]
		if bucket[1].length != 0 {
			return
		}
		bucket[1] = longSymbol{word: s.word, length: s.length, code: uint8(c.count), unused: 64 - 8*s.length}
		if bucket[1].length > bucket[0].length {
			bucket[0], bucket[1] = bucket[1], bucket[0]
		}
	}
	c.push(s)
}

// compress appends the codes of text, which has 8 bytes of capacity to spare.
func (c *compressor) compress(dst, text []byte) []byte {
	at, end := len(dst), len(text)
	dst, text = slices.Grow(dst, end)[:at+end], text[:end+8]
	for i := 0; i < end; at++ {
		word, left := binary.LittleEndian.Uint64(text[i:]), uint(end-i)
		bucket := &c.long[bucketOf(word)]
		if s := &bucket[0]; (word^s.word)<<(s.unused&63) == 0 && uint(s.length)-1 < left {
			dst[at], i = s.code, i+int(s.length)
		} else if s := &bucket[1]; (word^s.word)<<(s.unused&63) == 0 && uint(s.length)-1 < left {
			dst[at], i = s.code, i+int(s.length)
		} else if left > 1 {
			short := c.double[uint16(word)]
			dst[at], i = uint8(short), i+int(short>>8)
		} else {
			dst[at], i = c.single[uint8(word)], i+1
		}
	}
	return dst[:at]
}

// train chooses symbols for the strings of v, and reports whether they are worth using.
func (c *compressor) train(v *vector.Vector) bool {
	alphabet, total := alphabetOf(v)
	if len(alphabet) > maxAlphabet || total < 4<<10 {
		return false
	}
	sample, size := sampleOf(v, total)
	c.reset(alphabet)
	for run := range trainingRuns {
		best := c.candidates(sample, run+1 < trainingRuns)
		c.reset(alphabet)
		for i := 0; i < len(best) && c.count < 256; i++ {
			c.add(best[i])
		}
	}
	var codes []byte
	for _, text := range sample {
		codes = c.compress(codes, text)
	}
	return 4*len(codes) < 3*size
}

func alphabetOf(v *vector.Vector) (alphabet []byte, total int) {
	var seen [256]bool
	for i := range v.Len {
		text := v.Bytes(i)
		total += len(text)
		for _, b := range text {
			seen[b] = true
		}
	}
	for b, ok := range seen {
		if ok {
			alphabet = append(alphabet, byte(b))
		}
	}
	return alphabet, total
}

// sampleOf returns pieces of strings from all over v, which holds total bytes.
func sampleOf(v *vector.Vector, total int) (sample [][]byte, size int) {
	const piece = 256
	data := make([]byte, 0, trainingBytes+piece+8)
	for try := uint64(0); len(data) < min(total, trainingBytes) && try < trainingBytes; try++ {
		random := vector.Mix(try)
		text := v.Bytes(int(random >> 32 % uint64(v.Len)))
		if len(text) > piece {
			text = text[int(uint32(random))%(len(text)-piece):][:piece]
		}
		data = append(data, text...)
		sample = append(sample, data[len(data)-len(text):])
	}
	return sample, len(data)
}

// candidates compresses the sample, and returns the longer symbols that it used, and if grow
// the joins of neighbouring ones too, by how much of the sample they cover.
func (c *compressor) candidates(sample [][]byte, grow bool) []symbol {
	var uses [256]int
	var codes []byte
	var pairs []uint16
	for _, text := range sample {
		codes = c.compress(codes[:0], text)
		for i, code := range codes {
			uses[code]++
			if i > 0 && grow {
				pair := uint16(codes[i-1])<<8 | uint16(code)
				if c.pairs[pair]++; c.pairs[pair] == 1 {
					pairs = append(pairs, pair)
				}
			}
		}
	}
	gains := make(map[symbol]int, 1024)
	for code, n := range uses {
		if length := c.lengths[code]; length > 1 && n > 0 {
			gains[symbol{c.word(uint8(code)), length}] += n * int(length)
		}
	}
	for _, pair := range pairs {
		a, b, n := uint8(pair>>8), uint8(pair), int(c.pairs[pair])
		if c.pairs[pair] = 0; n > 2 && c.lengths[a] < 8 {
			length := min(c.lengths[a]+c.lengths[b], 8)
			gains[symbol{c.word(a) | c.word(b)<<(8*c.lengths[a]), length}] += n * int(length)
		}
	}
	return byGain(gains)
}

func byGain(gains map[symbol]int) []symbol {
	type ranked struct {
		symbol
		gain int
	}
	all := make([]ranked, 0, len(gains))
	for s, gain := range gains {
		all = append(all, ranked{s, gain})
	}
	slices.SortFunc(all, func(a, b ranked) int {
		return cmp.Or(b.gain-a.gain, cmp.Compare(a.word, b.word), cmp.Compare(a.length, b.length))
	})
	best := make([]symbol, len(all))
	for i, r := range all {
		best[i] = r.symbol
	}
	return best
}
