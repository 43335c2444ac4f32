package table

import (
	"bytes"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// KeyKind says what an index does with a row.
type KeyKind uint8

const (
	// Comparable is an ordinary key.
	Comparable KeyKind = iota
	// HasNull is a key that is indexed but conflicts with no other.
	HasNull
	// Excluded is a row that a partial index leaves out.
	Excluded
)

// Keys is a list of index keys. No key of an index may be a prefix of another. The zero value is empty.
type Keys struct {
	data  []byte
	ends  []int
	kinds []KeyKind
}

// Add appends a copy of key.
func (k *Keys) Add(key []byte, kind KeyKind) {
	k.data = append(k.data, key...)
	k.end(kind)
}

func (k *Keys) end(kind KeyKind) {
	k.ends, k.kinds = append(k.ends, len(k.data)), append(k.kinds, kind)
}

// AddColumns appends a key for each row of the batch: its columns as AppendKeyPart writes them.
func (k *Keys) AddColumns(rows *vector.Batch) {
	for i := range rows.Len {
		kind := Comparable
		for _, v := range rows.Cols {
			if v.IsNull(i) {
				kind = HasNull
			}
			k.data = AppendRowKeyPart(k.data, v, i)
		}
		k.end(kind)
	}
}

// Len returns the number of keys.
func (k *Keys) Len() int { return len(k.ends) }

// Reset empties k and keeps its memory.
func (k *Keys) Reset() { k.data, k.ends, k.kinds = k.data[:0], k.ends[:0], k.kinds[:0] }

func (k *Keys) at(i int) []byte {
	if i == 0 {
		return k.data[:k.ends[0]]
	}
	return k.data[k.ends[i-1]:k.ends[i]]
}

// matches reports whether row i is indexed under key.
func (k *Keys) matches(i int, key []byte) bool {
	return k.kinds[i] != Excluded && bytes.Equal(k.at(i), key)
}

// Each part of a key begins with one of these bytes, so NULLs sort last.
const (
	ValuePart byte = 1
	NullPart  byte = 2
)

// AppendKeyPart appends one column of a key.
func AppendKeyPart(dst []byte, t types.Type, v types.Value) []byte {
	if v.Null {
		return append(dst, NullPart)
	}
	return types.AppendKey(append(dst, ValuePart), t, v)
}

// AppendRowKeyPart is AppendKeyPart for row i of any vector.
func AppendRowKeyPart(dst []byte, v *vector.Vector, i int) []byte {
	if v.Dict == nil && v.Spanned() && !v.IsNull(i) {
		return types.AppendBytesKey(append(dst, ValuePart), v.Type, v.Bytes(i))
	}
	return AppendKeyPart(dst, v.Type, v.Value(i))
}

// KeyRange is the keys from those that begin with Low to those that begin with High. Both are
// whole keys or leading parts of keys; an empty one is no bound. So Low = High finds a key or a
// prefix, and a High that ends in ValuePart stops before that column's NULLs.
type KeyRange struct {
	Low, High []byte
	// These leave out the keys that begin with the bound.
	ExcludeLow, ExcludeHigh bool
}
