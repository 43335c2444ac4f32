package codec

import (
	"encoding/binary"
	"errors"
)

var errSnappy = errors.New("invalid SNAPPY data")

// A Snappy element is a tag byte, whose low two bits give its kind, and then:
//
//	0  literal: up to 60 bytes, or a length in 1 to 4 bytes and that many
//	1  copy of 4 to 11 bytes: the low byte of an 11-bit offset
//	2  copy of 1 to 64 bytes: a 16-bit offset
//	3  copy of 1 to 64 bytes: a 32-bit offset
const longLiteral = 60

const (
	worthwhile = 64
	maxStride  = 32 << 10
)

// decodeSnappy decodes until n bytes are ready. Decoding a batch at a time hands its bytes on while they are in cache.
func (p *Page) decodeSnappy(n int) error {
	_, _ = p.src[:len(p.src)+Slack], p.data[:len(p.data)+Slack]
	for p.ready < n {
		before := p.ready
		if !p.advance(snappyWords(p.data[:n], p.ready, p.src)) {
			return errSnappy
		}
		// The less the kernel for numbers achieves, the longer the general one runs in its place.
		if p.stride = min(2*p.stride+1, maxStride); p.ready-before >= worthwhile {
			p.stride = 1
		}
		limit := min(p.ready+p.stride, n)
		if !p.advance(snappyKernel(p.data[:limit], p.ready, p.src)) || p.ready < limit && !p.snappyElement() {
			return errSnappy
		}
	}
	if p.ready == len(p.data) && len(p.src) > 0 {
		return errSnappy
	}
	return nil
}

// advance takes a kernel's results, and reports whether it stayed within the page.
func (p *Page) advance(ready, used int) bool {
	if ready > len(p.data) || used > len(p.src) {
		return false
	}
	p.ready, p.src = ready, p.src[used:]
	return true
}

// snappyElement decodes one element of any kind with every check, and reports whether it was valid.
func (p *Page) snappyElement() bool {
	if len(p.src) == 0 {
		return false
	}
	tag, trailer := int(p.src[0]), int(binary.LittleEndian.Uint32(p.src[1:5]))
	header, length, offset := 1, tag>>2+1, 0
	switch tag & 3 {
	case 0:
		if extra := length - longLiteral; extra > 0 {
			header, length = 1+extra, trailer&(1<<(8*extra)-1)+1
		}
		if header+length > len(p.src) || length > len(p.data)-p.ready {
			return false
		}
		p.ready += copy(p.data[p.ready:], p.src[header:header+length])
		p.src = p.src[header+length:]
		return true
	case 1:
		header, length, offset = 2, tag>>2&7+4, tag>>5<<8|trailer&0xff
	case 2:
		header, offset = 3, trailer&0xffff
	case 3:
		header, offset = 5, trailer
	}
	if header > len(p.src) || offset == 0 || offset > p.ready || length > len(p.data)-p.ready {
		return false
	}
	for i := p.ready; i < p.ready+length; i++ {
		p.data[i] = p.data[i-offset]
	}
	p.ready, p.src = p.ready+length, p.src[header:]
	return true
}
