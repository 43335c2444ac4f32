package function

import (
	"fmt"
	"slices"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// The functions of this file read arrays. Those of array_build.go make them.

func init() {
	array, arrayAndDim := takes(anyArray), takes(anyArray, types.Int4)
	scalar("array_subscript", arrayAndDim, anyElement, perRow(arraySubscript)).variadic().infallible().refinedBy(keepElementModifier)
	scalar("array_subscript", takes(types.Name, types.Int4), types.Char, pure2(nameByte))
	scalar("array_slice", takes(anyArray, types.Int4, types.Int4), anyArray, perRow(arraySlice)).variadic().infallible()
	scalar("cardinality", array, types.Int4, perRow(func(c *call) (int64, error) { return int64(len(c.sharedArray().Elems)), nil })).infallible()
	scalar("array_ndims", array, types.Int4, perRow(arrayNDims)).infallible()
	scalar("array_dims", array, types.Text, perRow(arrayDims)).infallible()
	scalar("array_length", arrayAndDim, types.Int4, ofDimension(func(d types.Dim) int64 { return int64(d.Len) }))
	scalar("array_lower", arrayAndDim, types.Int4, ofDimension(func(d types.Dim) int64 { return int64(d.Lower) }))
	scalar("array_upper", arrayAndDim, types.Int4, ofDimension(upperBound))
	search := takes(anyCompatibleArray, anyCompatible, types.Int4)
	scalar("array_position", search[:2], types.Int4, perRow(arrayPosition)).seesNulls().refinedBy(equatableElements)
	scalar("array_position", search, types.Int4, perRow(arrayPosition)).seesNulls().refinedBy(equatableElements)
	scalar("array_positions", search[:2], int4Array, perRow(func(c *call) (types.Value, error) {
		positions, err := arrayPositions(c)
		return listValue(types.Int4, positions), err
	})).seesNulls().refinedBy(equatableElements)
	scalar("array_to_string", takes(anyArray, types.Text), types.Text, perRow(arrayToString)).stable().infallible()
	scalar("array_to_string", takes(anyArray, types.Text, types.Text), types.Text, perRow(arrayToString)).seesNulls().stable().infallible()
	operator("@>", takes(anyArray, anyArray), types.Bool, sharesElements(0, 1, true)).refinedBy(equatableElements)
	operator("<@", takes(anyArray, anyArray), types.Bool, sharesElements(1, 0, true)).refinedBy(equatableElements)
	operator("&&", takes(anyArray, anyArray), types.Bool, sharesElements(0, 1, false)).refinedBy(equatableElements)
	setOf("unnest", array, anyElement, func(argTypes []types.Type, args []types.Value) ([]types.Value, error) {
		return arrayOfValue(argTypes[0], args[0]).Elems, nil
	}).infallible()
	setOf("generate_subscripts", arrayAndDim, types.Int4, generateSubscripts).infallible()
	setOf("generate_subscripts", takes(anyArray, types.Int4, types.Bool), types.Int4, generateSubscripts).infallible()
}

// nameByte subscripts a name, which is an array of 64 bytes numbered from 0.
func nameByte(name string, i int64) types.Value {
	switch {
	case i < 0 || i >= int64(types.Name.Size()):
		return types.Null
	case i >= int64(len(name)):
		return types.CharValue(0)
	}
	return types.CharValue(name[i])
}

func equatableElements(m *Match, _ []types.Type) error { return needOrder(m.Args[0], true) }

func keepElementModifier(m *Match, _ []types.Type) error {
	m.Result = elemOf(m.Args[0])
	return nil
}

// array returns an argument, which is empty if it is NULL.
func (c *call) array(arg int) types.Array { return arrayOfValue(c.argType(arg), c.value(arg)) }

// sharedArray is array for a first argument that is not NULL, and is only read.
func (c *call) sharedArray() types.Array {
	if text := c.text(0); !c.shared.of(text) {
		c.shared = decoded[types.Array]{text, types.DecodeArray(elemOf(c.argType(0)), c.bytes(0))}
	}
	return c.shared.value
}

func arrayOfValue(t types.Type, v types.Value) types.Array {
	if v.Null {
		return types.Array{}
	}
	return types.DecodeArray(elemOf(t), []byte(v.Bytes))
}

// arrayValue encodes a, which has no dimensions if it has no elements.
func arrayValue(elem types.Type, a types.Array) types.Value {
	if len(a.Elems) == 0 {
		a.Dims = nil
	}
	return types.TextValue(borrowString(a.Append(nil, elem)))
}

// listValue returns an array of one dimension, numbered from 1.
func listValue(elem types.Type, elems []types.Value) types.Value {
	return arrayValue(elem, types.Array{Dims: []types.Dim{{Len: int32(len(elems)), Lower: 1}}, Elems: elems})
}

func upperBound(d types.Dim) int64 { return int64(d.Lower) + int64(d.Len) - 1 }

func ofDimension(property func(types.Dim) int64) body {
	return perRow(func(c *call) (int64, error) {
		dims, n := c.sharedArray().Dims, c.int(1)
		if n < 1 || n > int64(len(dims)) {
			return 0, errNull
		}
		return property(dims[n-1]), nil
	}).neverFailing()
}

func arrayNDims(c *call) (types.Value, error) {
	n := len(c.array(0).Dims)
	return types.Value{Word: int64(n), Null: n == 0}, nil
}

func arrayDims(c *call) (text []byte, err error) {
	for _, d := range c.array(0).Dims {
		text = fmt.Appendf(text, "[%d:%d]", d.Lower, upperBound(d))
	}
	if text == nil {
		return nil, errNull
	}
	return text, nil
}

func arraySubscript(c *call) (types.Value, error) {
	a, at := c.sharedArray(), int64(0)
	if len(a.Dims) != len(c.args)-1 {
		return types.Null, nil
	}
	for i, d := range a.Dims {
		index := c.int(1 + i)
		if index < int64(d.Lower) || index > upperBound(d) {
			return types.Null, nil
		}
		at = at*int64(d.Len) + index - int64(d.Lower)
	}
	return a.Elems[at], nil
}

func arraySlice(c *call) (types.Value, error) {
	a, elem, given := c.array(0), elemOf(c.argType(0)), (len(c.args)-1)/2
	if given > len(a.Dims) {
		return listValue(elem, nil), nil
	}
	for i, d := range a.Dims[:given] {
		lo, hi := max(c.int(1+2*i), int64(d.Lower)), min(c.int(2+2*i), upperBound(d))
		if lo > hi {
			return listValue(elem, nil), nil
		}
		a = sliceDimension(a, i, int(lo-int64(d.Lower)), int(hi-lo+1))
	}
	return arrayValue(elem, a), nil
}

// sliceDimension keeps length places of one dimension after the first skip, and numbers all dimensions from 1.
func sliceDimension(a types.Array, dim, skip, length int) types.Array {
	sliced, stride := types.Array{Dims: slices.Clone(a.Dims)}, 1
	for _, d := range a.Dims[dim+1:] {
		stride *= int(d.Len)
	}
	for block := range slices.Chunk(a.Elems, stride*int(a.Dims[dim].Len)) {
		sliced.Elems = append(sliced.Elems, block[skip*stride:(skip+length)*stride]...)
	}
	sliced.Dims[dim].Len = int32(length)
	for i := range sliced.Dims {
		sliced.Dims[i].Lower = 1
	}
	return sliced
}

// notDistinct is equality under which NULL equals NULL.
func notDistinct(t types.Type, a, b types.Value) bool {
	if a.Null || b.Null {
		return a.Null == b.Null
	}
	return types.Compare(t, a, b) == 0
}

func arrayPositions(c *call) (positions []types.Value, err error) {
	a, wanted := c.array(0), c.value(1)
	switch {
	case c.null(0):
		return nil, errNull
	case len(a.Dims) > 1:
		return nil, pgerror.New(pgerror.FeatureNotSupported, "searching for elements in multidimensional arrays is not supported")
	}
	for i, e := range a.Elems {
		if notDistinct(c.argType(1), e, wanted) {
			positions = append(positions, types.IntValue(int64(i)+int64(a.Dims[0].Lower)))
		}
	}
	return positions, nil
}

func arrayPosition(c *call) (types.Value, error) {
	positions, err := arrayPositions(c)
	if err == nil && len(c.args) == 3 && c.null(2) {
		err = pgerror.New(pgerror.NullValueNotAllowed, "initial position must not be null")
	}
	for _, position := range positions {
		if len(c.args) == 2 || position.Word >= c.int(2) {
			return position, err
		}
	}
	return types.Null, err
}

func arrayToString(c *call) (out []byte, err error) {
	if c.null(0) || c.null(1) {
		return nil, errNull
	}
	elem, before := elemOf(c.argType(0)), ""
	for _, e := range c.array(0).Elems {
		switch {
		case !e.Null:
			out = types.AppendText(append(out, before...), elem, e, c.env.Style())
		case len(c.args) == 3 && !c.null(2):
			out = append(append(out, before...), c.text(2)...)
		default:
			continue
		}
		requireValue(len(out))
		before = c.text(1)
	}
	return out, nil
}

// sharesElements reports whether all, or any, of the elements of argument part are in argument whole.
func sharesElements(whole, part int, all bool) body {
	return perRow(func(c *call) (bool, error) {
		elem := elemOf(c.argType(whole))
		compare := func(a, b types.Value) int { return types.Compare(elem, a, b) }
		sorted := slices.DeleteFunc(c.array(whole).Elems, func(e types.Value) bool { return e.Null })
		slices.SortFunc(sorted, compare)
		for _, e := range c.array(part).Elems {
			found := false
			if !e.Null {
				_, found = slices.BinarySearchFunc(sorted, e, compare)
			}
			if found != all {
				return found, nil
			}
		}
		return all, nil
	}).neverFailing()
}

func generateSubscripts(argTypes []types.Type, args []types.Value) ([]types.Value, error) {
	dims, n := arrayOfValue(argTypes[0], args[0]).Dims, args[1].Word
	if n < 1 || n > int64(len(dims)) {
		return nil, nil
	}
	subscripts := make([]types.Value, dims[n-1].Len)
	for i := range subscripts {
		subscripts[i] = types.IntValue(int64(dims[n-1].Lower) + int64(i))
	}
	if len(args) == 3 && args[2].Word != 0 {
		slices.Reverse(subscripts)
	}
	return subscripts, nil
}
