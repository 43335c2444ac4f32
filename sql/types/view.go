package types

import "unsafe"

// view returns s's bytes for reading only, without copying.
func view(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// borrow returns b as a string, without copying. b must not change while the string is in use.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// bytesValue takes over b.
func bytesValue(b []byte) Value { return Value{Bytes: borrow(b)} }
