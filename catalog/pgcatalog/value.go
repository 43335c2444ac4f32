package pgcatalog

import (
	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/types"
)

type value = types.Value

var null = types.Null

type integer interface {
	~int | ~int16 | ~int32 | ~int64 | ~uint32
}

func number[T integer](n T) value { return types.IntValue(int64(n)) }
func text[T ~string](s T) value   { return types.TextValue(string(s)) }
func boolean(b bool) value        { return types.BoolValue(b) }
func oidOf(v value) catalog.OID   { return catalog.OID(v.Word) }

func pick[T any](condition bool, then, otherwise T) T {
	if condition {
		return then
	}
	return otherwise
}

func yesNo(b bool) value        { return text(pick(b, "YES", "NO")) }
func textOrNull(s string) value { return pick(s == "", null, text(s)) }

func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func filtered[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func array(elem types.Type, elems []value) value {
	a := types.Array{Dims: []types.Dim{{Len: int32(len(elems)), Lower: 1}}, Elems: elems}
	return text(string(a.Append(nil, elem)))
}

// numbers and texts return an array, or NULL in place of an empty one.
func numbers[T integer](items []T) value {
	return pick(len(items) == 0, null, array(types.Int8, mapped(items, number)))
}

func texts(items []string) value {
	return pick(len(items) == 0, null, array(types.Text, mapped(items, text)))
}

func vectorOf[T integer](items []T) value { return types.VectorValue(mapped(items, number)) }

func elements(elem types.Type, v value) []value {
	return types.DecodeArray(elem, []byte(v.Bytes)).Elems
}

func arrayType(elem types.Type) types.Type {
	t, _ := types.ArrayOf(elem)
	return t
}
