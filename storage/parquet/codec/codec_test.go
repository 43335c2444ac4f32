package codec

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
	"github.com/parquet-go/parquet-go/format"
)

// randomSnappy returns valid elements of every kind, of which encoders use only some.
func randomSnappy(random *rand.Rand) (src []byte, size int) {
	numbers := random.IntN(2) == 0
	for range random.IntN(200) {
		kind, length := random.IntN(4), 1+random.IntN(1<<random.IntN(7))
		offset := 1 + random.IntN(max(min(size, 1<<random.IntN(12)), 1))
		if numbers && random.IntN(20) > 0 {
			if offset = min((offset+7)&^7, max(size, 1)); size%8 == 0 && kind != 1 {
				kind, length = 0, 1+random.IntN(5)
			} else {
				kind, length, offset = 1+random.IntN(2), 8-size%8+8*(random.IntN(4)/3*random.IntN(8)), []int{offset, min(8, offset)}[random.IntN(2)]
			}
		}
		switch {
		case kind == 0 || size == 0:
			if extra := random.IntN(16); extra >= 1 && extra <= 4 || length > longLiteral {
				extra, length = min(max(extra, 1), 4), 1+random.IntN(256)
				src = append(append(src, byte(longLiteral-1+extra)<<2, byte(length-1)), make([]byte, extra-1)...)
			} else {
				src = append(src, byte(length-1)<<2)
			}
			for range length {
				src = append(src, byte(random.Uint32()))
			}
		case kind == 1:
			length, offset = 4+(length+4)%8, min(offset, 2047)
			src = append(src, byte(offset>>8<<5|(length-4)<<2|1), byte(offset))
		case kind == 2:
			src = binary.LittleEndian.AppendUint16(append(src, byte(length-1)<<2|2), uint16(offset))
		default:
			src = binary.LittleEndian.AppendUint32(append(src, byte(length-1)<<2|3), uint32(offset))
		}
		size += length
	}
	return append(binary.AppendUvarint(nil, uint64(size)), src...), size
}

func withSlack(b []byte) []byte { return append(make([]byte, 0, len(b)+Slack), b...) }

// decodeInSteps also checks that nothing is written outside the page and its slack.
func decodeInSteps(t *testing.T, src []byte, size int, random *rand.Rand) (data []byte, err error) {
	guard := bytes.Repeat([]byte{0xAA}, 64)
	memory := append(append(bytes.Clone(guard), make([]byte, size+Slack)...), guard...)
	p := Page{buffer: Buffer{memory[64 : 64+size+Slack : 64+size+Slack]}}
	err = p.Reset(format.Snappy, withSlack(src), size)
	for err == nil && len(data) < size {
		data, err = p.Need(min(len(data)+1+random.IntN(1000), size))
	}
	if !bytes.HasPrefix(memory, guard) || !bytes.HasSuffix(memory, guard) {
		t.Fatalf("decoding %x wrote outside the buffer", src)
	}
	return data, err
}

func TestSnappyAgreesWithLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 20000 {
		src, size := randomSnappy(random)
		damaged := round%2 == 1 && size > 0
		if damaged {
			src[random.IntN(len(src))] = byte(random.Uint32())
			src = src[:len(src)-random.IntN(4)/3]
		}
		got, err := decodeInSteps(t, src, size, random)
		if err != nil && !damaged {
			t.Fatalf("decoding %x: %v", src, err)
		}
		// The library accepts an extension of the format, so only what is accepted here is compared.
		if err != nil {
			continue
		}
		if want, err := s2.Decode(nil, src); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("decoding %x differs from the library, whose error is %v", src, err)
		}
	}
}

func TestDeclaredSizeMustMatch(t *testing.T) {
	src := withSlack(snappy.Encode(nil, []byte("abc")))
	for _, method := range []format.CompressionCodec{
		format.Uncompressed, format.Snappy, format.Gzip, format.Lz4, format.Lz4Raw, format.Zstd, format.LZO, 99,
	} {
		var p Page
		if err := p.Reset(method, src, 1<<30); err == nil || p.Size() > 0 {
			t.Errorf("%v: error %v, with %d bytes taken", method, err, p.Size())
		}
	}
}

func TestPoolIsBounded(t *testing.T) {
	var p pool
	for range 2 * maxIdleBuffers {
		p.put(make([]byte, 100))
	}
	if got := p.take(80); len(p.buffers) != maxIdleBuffers-1 || cap(got) != 100 {
		t.Errorf("%d buffers are idle, and one of %d bytes was taken", len(p.buffers), cap(got))
	}
}
