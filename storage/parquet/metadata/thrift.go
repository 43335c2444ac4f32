// Package metadata decodes Parquet's Thrift structures: footers, page headers, page
// indexes and Bloom filter headers. It keeps what a scan needs, tells an absent count
// from a zero one, and uses memory in proportion to its input whatever that claims.
// Read footer.go first.
package metadata

import (
	"encoding/binary"
	"errors"
)

var (
	// ErrShort says that the input ended within a structure.
	ErrShort     = errors.New("metadata ends early")
	errMalformed = errors.New("malformed metadata")
)

// kind is a type of Thrift's compact protocol.
type kind uint8

const (
	stop      kind = 0
	boolean   kind = 1 // in a field's header it is the value true
	falsehood kind = 2
	octet     kind = 3
	short     kind = 4
	integer   kind = 5
	long      kind = 6
	double    kind = 7
	bytes     kind = 8
	list      kind = 9
	set       kind = 10
	mapping   kind = 11
	structure kind = 12
	uuid      kind = 13
)

// plain folds the kinds that are read alike.
func (k kind) plain() kind {
	switch k {
	case falsehood:
		return boolean
	case short, long:
		return integer
	}
	return k
}

// field is matched by number and kind together, so that one of an unexpected kind is skipped like an unknown one.
type field struct {
	id   int32
	kind kind
}

const maxNesting = 32

// decoder reads the compact protocol. After its first error it yields only zeros and stops.
type decoder struct {
	data  []byte
	err   error
	truth bool // the value of the latest boolean field
	depth int
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
	d.data = nil
}

func (d *decoder) require(ok bool) {
	if !ok {
		d.fail(errMalformed)
	}
}

func (d *decoder) take(n uint64) []byte {
	if n > uint64(len(d.data)) {
		d.fail(ErrShort)
		return nil
	}
	b := d.data[:n:n]
	d.data = d.data[n:]
	return b
}

func (d *decoder) byte() byte {
	if b := d.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (d *decoder) uvarint() uint64 {
	v, n := binary.Uvarint(d.data)
	d.require(n >= 0)
	if n <= 0 {
		d.fail(ErrShort)
		return 0
	}
	d.data = d.data[n:]
	return v
}

func (d *decoder) int64() int64 {
	v := d.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

func (d *decoder) int32() int32 {
	v := d.int64()
	d.require(v == int64(int32(v)))
	return int32(v)
}

// size reads a 32-bit count that cannot be negative.
func (d *decoder) size() int {
	v := d.int32()
	d.require(v >= 0)
	return int(max(v, 0))
}

// bytes returns a part of the input, which is nil only after an error.
func (d *decoder) bytes() []byte { return d.take(d.uvarint()) }

// next moves f, which starts as the zero field, to the structure's next one.
func (d *decoder) next(f *field) bool {
	b := d.byte()
	k := kind(b & 15)
	if k == stop {
		return false
	}
	if b>>4 == 0 {
		f.id = d.int32()
	} else {
		f.id += int32(b >> 4)
	}
	f.kind, d.truth = k.plain(), k == boolean
	return d.err == nil
}

func (d *decoder) listHeader() (uint64, kind) {
	b := d.byte()
	n := uint64(b >> 4)
	if n == 15 {
		n = d.uvarint()
	}
	return n, kind(b & 15).plain()
}

// each calls read for the elements of a list of kind k. Every element uses up input, which bounds the loop.
func (d *decoder) each(k kind, read func()) {
	n, actual := d.listHeader()
	d.require(n == 0 || actual == k)
	for ; n > 0 && d.err == nil; n-- {
		read()
	}
}

// member reads a union whose members' contents do not matter, and returns which is set.
func (d *decoder) member() (id int32) {
	for f := (field{}); d.next(&f); {
		id = f.id
		d.skip(f.kind)
	}
	return id
}

// skip passes over a field's value.
func (d *decoder) skip(k kind) {
	d.depth++
	d.require(d.depth <= maxNesting)
	switch k {
	case boolean:
	case octet:
		d.take(1)
	case integer:
		d.uvarint()
	case double:
		d.take(8)
	case uuid:
		d.take(16)
	case bytes:
		d.bytes()
	case structure:
		d.member()
	case list, set:
		for n, element := d.listHeader(); n > 0 && d.err == nil; n-- {
			d.skipElement(element)
		}
	case mapping:
		d.skipMap()
	default:
		d.fail(errMalformed)
	}
	d.depth--
}

func (d *decoder) skipElement(k kind) {
	if k == boolean {
		k = octet
	}
	d.skip(k)
}

func (d *decoder) skipMap() {
	n := d.uvarint()
	if n == 0 {
		return
	}
	for kinds := d.byte(); n > 0 && d.err == nil; n-- {
		d.skipElement(kind(kinds >> 4).plain())
		d.skipElement(kind(kinds & 15).plain())
	}
}
