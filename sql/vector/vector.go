// Package vector holds columns of values. Every value is one 64-bit word: the
// value itself, or the place of its bytes in the vector's Data. So moving rows
// is the same loop for all types, and the collector finds no pointers to follow.
package vector

import (
	"sync/atomic"
	"unsafe"

	"github.com/winnowdb/winnow/sql/types"
)

// BatchRows is the usual number of rows in a batch: few enough that a pipeline's vectors stay in cache.
const BatchRows = 2048

// Vector is a column of Len values, flat or dictionary-coded.
//
// Whoever made a vector may write it again, and then reuses its memory. Everyone
// else only reads, and only until they ask its maker for the next one.
type Vector struct {
	Type types.Type
	Len  int
	// Nulls is nil, or marks each row that is NULL. Such a row's word or code is
	// arbitrary, but in range: a span within Data, a code within Dict.
	Nulls []bool

	// Words holds a flat vector's integers, float bits, narrow numerics or spans of Data.
	Words []int64
	Data  []byte
	// A numeric vector is narrow (each value is its word over 10^Scale, and shows Scale
	// decimals) or Wide (each is an encoded types.Decimal). The form can differ from batch to batch.
	Scale int
	Wide  bool
	// Const promises that the vector is flat and that all its rows are the same.
	Const bool

	// Dict, if not nil, is a flat vector, and row i is its row Codes[i]. It has at least one
	// row and may repeat values. A row whose entry is NULL is marked in Nulls too.
	Dict  *Vector
	Codes []uint32
	// ID names the contents of a vector that serves as a Dict, so that work on it can be
	// kept from batch to batch. See Seal.
	ID uint64

	// The memory that the vector owns, kept across Resets. Words, Data, Codes
	// and Nulls may point elsewhere.
	words []int64
	data  []byte
	codes []uint32
	nulls []bool
}

// New returns a flat vector of n rows, with the contents that Reset leaves.
func New(t types.Type, n int) *Vector {
	v := new(Vector)
	v.Reset(t, n)
	return v
}

// Reset makes v flat, narrow and free of NULLs, with n arbitrary words to be overwritten.
func (v *Vector) Reset(t types.Type, n int) {
	v.words = Resize(v.words, n)
	v.clear(t, n)
	v.Words = v.words
}

// ResetCodes makes v dictionary-coded and free of NULLs, with n arbitrary codes to be overwritten.
func (v *Vector) ResetCodes(dict *Vector, n int) {
	v.codes = Resize(v.codes, n)
	v.clear(dict.Type, n)
	v.Dict, v.Codes = dict, v.codes
}

func (v *Vector) clear(t types.Type, n int) {
	v.data = v.data[:0]
	v.Type, v.Len, v.Data = t, n, v.data
	v.Nulls, v.Words, v.Dict, v.Codes = nil, nil, nil, nil
	v.Scale, v.Wide, v.Const, v.ID = 0, false, false, 0
}

var lastID atomic.Uint64

// Seal gives v a new ID. Call it when a dictionary's contents are complete.
func (v *Vector) Seal() { v.ID = lastID.Add(1) }

// Resize returns s with length n and arbitrary contents, in its own memory if that is large enough.
func Resize[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, max(n, min(2*cap(s), BatchRows)))
	}
	return s[:n]
}

// Spanned reports whether the words of the flat vector v are spans of Data.
func (v *Vector) Spanned() bool { return v.Wide || v.Type.Layout() == types.LayoutBytes }

// Span returns the word for length bytes at offset in Data.
func Span(offset, length int) int64 { return int64(length)<<32 | int64(offset) }

// Bytes returns row i of a flat, spanned vector.
func (v *Vector) Bytes(i int) []byte {
	w := uint64(v.Words[i])
	start := w & 0xffffffff
	end := start + w>>32
	return v.Data[start:end:end]
}

// Text returns Bytes(i) as a string without copying, so it is valid only as long as v is.
func (v *Vector) Text(i int) string {
	b := v.Bytes(i)
	return unsafe.String(unsafe.SliceData(b), len(b))
}

// Floats returns the words of a flat vector of LayoutFloat, for reading or writing.
func (v *Vector) Floats() []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(v.Words))), len(v.Words))
}

// Decimal returns row i of a flat numeric vector of either form.
func (v *Vector) Decimal(i int) types.Decimal {
	if v.Wide {
		return types.DecodeDecimal(v.Bytes(i))
	}
	return types.NewDecimal(v.Words[i], v.Scale)
}

// IsNull reports whether row i is NULL.
func (v *Vector) IsNull(i int) bool { return v.Nulls != nil && v.Nulls[i] }

// Value returns a copy of row i of any vector.
func (v *Vector) Value(i int) types.Value {
	if v.IsNull(i) {
		return types.Null
	}
	if v.Dict != nil {
		v, i = v.Dict, int(v.Codes[i])
	}
	switch {
	case v.Spanned():
		return types.Value{Bytes: string(v.Bytes(i))}
	case v.Type.OID == types.OIDNumeric:
		return types.DecimalValue(v.Decimal(i))
	}
	return types.Value{Word: v.Words[i]}
}

// Size returns the bytes of memory that v owns.
func (v *Vector) Size() int64 {
	return int64(8*cap(v.words) + cap(v.data) + 4*cap(v.codes) + cap(v.nulls))
}

// Batch is Len rows as a vector for each column. It may have rows and no columns.
type Batch struct {
	Len  int
	Cols []*Vector
}
