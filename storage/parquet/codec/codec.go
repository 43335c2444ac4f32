// Package codec decompresses Parquet pages into pooled buffers, never beyond the
// size that a page declares. Snappy, the usual codec, is decoded only as far as
// the page is read. Read codec.go first.
package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/winnowdb/winnow/sql/pgerror"
)

var errSize = errors.New("a page does not decompress to its declared size")

// maxRatio is the most that each format with such a limit can expand.
var maxRatio = [...]int{format.Snappy: 32, format.Gzip: 1040, format.Lz4: 256, format.Lz4Raw: 256, format.Zstd: 1 << 16}

// Page is the decompressed bytes of one page after another.
type Page struct {
	data   []byte
	ready  int    // data is valid up to here
	src    []byte // the Snappy elements that remain
	stride int    // see decodeSnappy
	buffer Buffer
}

// Reset starts on a page of size bytes. src has Slack, and stays unchanged while the page is in use.
func (p *Page) Reset(codec format.CompressionCodec, src []byte, size int) error {
	p.Set(nil)
	switch {
	case codec == format.Uncompressed && len(src) != size:
		return errSize
	case codec == format.Uncompressed || size == 0:
		p.Set(src[:size])
		return nil
	case codec < 0 || int(codec) >= len(maxRatio):
		return fmt.Errorf("unknown codec %d", codec)
	case codec == format.LZO:
		return pgerror.Unsupported("LZO compression")
	case maxRatio[codec] > 0 && size/maxRatio[codec] > len(src):
		return errSize
	}
	if codec == format.Snappy {
		declared, n := binary.Uvarint(src)
		if n <= 0 || declared != uint64(size) {
			return errSize
		}
		if hasSnappyKernel {
			p.data, p.src, p.stride = p.buffer.Resize(size), src[n:], 0
			return nil
		}
	}
	data := p.buffer.Resize(size)
	if err := decompress(codec, data, src); err != nil {
		return fmt.Errorf("invalid %v data: %v", codec, err)
	}
	p.Set(data)
	return nil
}

// Set makes data, which has Slack, the page. Bytes that Need returned before stay valid.
func (p *Page) Set(data []byte) { p.data, p.ready, p.src = data, len(data), nil }

// Len returns the size of the whole page.
func (p *Page) Len() int { return len(p.data) }

// ErrPastEnd says that a page lacks bytes that its counts and lengths call for.
var ErrPastEnd = errors.New("a page ends before its values do")

// Need returns at least the first n bytes of the page, followed by Slack.
func (p *Page) Need(n int) ([]byte, error) {
	if n > len(p.data) {
		return nil, ErrPastEnd
	}
	if n > p.ready {
		if err := p.decodeSnappy(n); err != nil {
			return nil, err
		}
	}
	return p.data[:p.ready], nil
}

// Size returns the bytes of memory that p holds.
func (p *Page) Size() int64 { return p.buffer.Size() }

// Release frees p's memory.
func (p *Page) Release() {
	p.Set(nil)
	p.buffer.Release()
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderLowmem(false))
})

var (
	gzipReaders   = sync.Pool{New: func() any { return new(gzip.Reader) }}
	brotliReaders = sync.Pool{New: func() any { return brotli.NewReader(nil) }}
)

// decompress fills dst exactly.
func decompress(codec format.CompressionCodec, dst, src []byte) error {
	switch codec {
	case format.Snappy:
		_, err := s2.Decode(dst, src)
		return err
	case format.Zstd:
		decoder, err := zstdDecoder()
		if err != nil {
			return err
		}
		out, err := decoder.DecodeAll(src, dst[:0:len(dst)+Slack])
		if err == nil && len(out) != len(dst) {
			return errSize
		}
		if err == nil && &out[0] != &dst[0] {
			copy(dst, out)
		}
		return err
	case format.Gzip:
		return inflate(gzipReaders.Get().(*gzip.Reader), &gzipReaders, dst, src)
	case format.Brotli:
		return inflate(brotliReaders.Get().(*brotli.Reader), &brotliReaders, dst, src)
	case format.Lz4:
		// Writers disagreed on whether this codec has Hadoop's framing.
		if hadoopLZ4(dst, src) {
			return nil
		}
	}
	return blockLZ4(dst, src)
}

type streamReader interface {
	io.Reader
	Reset(io.Reader) error
}

// inflate reads a whole stream. A reader that failed may keep stale input, so only one that did not returns home.
func inflate(r streamReader, home *sync.Pool, dst, src []byte) error {
	if err := r.Reset(bytes.NewReader(src)); err != nil {
		return err
	}
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	// Reading on to the end checks the stream's checksum.
	switch _, err := io.ReadFull(r, dst[len(dst):len(dst)+1]); err {
	case io.EOF:
		home.Put(r)
		return nil
	case nil:
		return errSize
	default:
		return err
	}
}

func blockLZ4(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst[:len(dst):len(dst)])
	if err == nil && n != len(dst) {
		return errSize
	}
	return err
}

// hadoopLZ4 decodes frames of a big-endian size and then blocks, each with its compressed size, that add up to it.
func hadoopLZ4(dst, src []byte) bool {
	for len(src) >= 4 {
		size := int(binary.BigEndian.Uint32(src))
		if size > len(dst) {
			return false
		}
		frame := dst[:size:size]
		for dst, src = dst[size:], src[4:]; len(frame) > 0; {
			if len(src) < 4 || int(binary.BigEndian.Uint32(src)) > len(src)-4 {
				return false
			}
			end := 4 + int(binary.BigEndian.Uint32(src))
			n, err := lz4.UncompressBlock(src[4:end], frame)
			if err != nil {
				return false
			}
			frame, src = frame[n:], src[end:]
		}
	}
	return len(dst) == 0 && len(src) == 0
}
