package function

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

func init() {
	array, elem := anyCompatibleArray, anyCompatible
	scalar("array_constructor", takes(elem), anyType, perRow(constructArray)).variadic().seesNulls().refinedBy(constructedType)
	for _, join := range []struct {
		name string
		args []types.Type
		body body
	}{
		{"array_append", takes(array, elem), pushElement(0, 1)},
		{"array_prepend", takes(elem, array), pushElement(1, 0)},
		{"array_cat", takes(array, array), perRow(concatenateArrays)},
	} {
		scalar(join.name, join.args, array, join.body).seesNulls()
		operator("||", join.args, array, join.body).seesNulls()
	}
	scalar("array_remove", takes(array, elem), array, perRow(arrayRemove)).seesNulls().refinedBy(equatableElements)
	scalar("array_replace", takes(array, elem, elem), array, perRow(arrayReplace)).seesNulls().infallible().refinedBy(equatableElements)
	scalar("array_fill", takes(anyElement, int4Array), anyArray, perRow(arrayFill)).seesNulls()
	scalar("array_fill", takes(anyElement, int4Array, int4Array), anyArray, perRow(arrayFill)).seesNulls()
	scalar("trim_array", takes(anyArray, types.Int4), anyArray, perRow(trimArray))
}

// The limits of an array, as in PostgreSQL.
const (
	maxArrayDims  = 6
	maxArrayElems = 1<<27 - 1
)

func tooManyDimensions(n int) error {
	return pgerror.New(pgerror.ProgramLimitExceeded, "number of array dimensions (%d) exceeds the maximum allowed (%d)", n, maxArrayDims)
}

func constructedType(m *Match, _ []types.Type) (err error) {
	if m.Result, err = CommonType("ARRAY", m.Args); err == nil && !isArray(m.Result) {
		m.Result, err = arrayTypeOf(m.Result)
	}
	return err
}

func constructArray(c *call) (types.Value, error) {
	if !isArray(c.argType(0)) {
		return listValue(c.argType(0), c.values()), nil
	}
	return stackArrays(c.argType(0), c.values(), "multidimensional arrays must have array expressions with matching dimensions")
}

// stackArrays makes arrays of type t and of one shape the slices of one with a dimension more.
func stackArrays(t types.Type, arrays []types.Value, mismatch string) (types.Value, error) {
	shape := arrayOfValue(t, arrays[0]).Dims
	if len(shape) == maxArrayDims {
		return types.Null, tooManyDimensions(len(shape) + 1)
	}
	stacked := types.Array{Dims: append([]types.Dim{{Len: int32(len(arrays)), Lower: 1}}, shape...)}
	for _, value := range arrays {
		a := arrayOfValue(t, value)
		if !slices.Equal(a.Dims, shape) {
			return types.Null, pgerror.New(pgerror.ArraySubscriptError, "%s", mismatch)
		}
		stacked.Elems = append(stacked.Elems, a.Elems...)
	}
	return arrayValue(elemOf(t), stacked), nil
}

// resized encodes a with that length of its first dimension.
func resized(elem types.Type, a types.Array, length int) (types.Value, error) {
	if len(a.Dims) == 0 {
		return listValue(elem, a.Elems), nil
	}
	a.Dims[0].Len = int32(length)
	return arrayValue(elem, a), checkUpperBound(a.Dims[0])
}

func checkUpperBound(d types.Dim) error {
	if upperBound(d) >= math.MaxInt32 {
		return pgerror.New(pgerror.ProgramLimitExceeded, "array lower bound is too large: %d", d.Lower)
	}
	return nil
}

// pushElement adds an element at the end of an array on which it stands among the arguments.
func pushElement(array, elem int) body {
	return perRow(func(c *call) (types.Value, error) {
		a := c.array(array)
		if len(a.Dims) > 1 {
			return types.Null, pgerror.New(pgerror.DataException, "argument must be empty or one-dimensional array")
		}
		a.Elems = slices.Insert(a.Elems, elem*len(a.Elems), c.value(elem))
		return resized(c.argType(elem), a, len(a.Elems))
	})
}

func concatenateArrays(c *call) (types.Value, error) {
	a, b := c.array(0), c.array(1)
	joined := types.Array{Dims: a.Dims, Elems: slices.Concat(a.Elems, b.Elems)}
	var added int32
	switch {
	case c.null(1) || len(b.Dims) == 0 && !c.null(0):
		return c.value(0), nil
	case len(a.Dims) == 0:
		return c.value(1), nil
	case slices.Equal(a.Dims[1:], b.Dims[1:]):
		added = b.Dims[0].Len
	case slices.Equal(a.Dims[1:], b.Dims):
		added = 1
	case slices.Equal(a.Dims, b.Dims[1:]):
		joined.Dims, added = b.Dims, 1
	default:
		return types.Null, pgerror.New(pgerror.ArraySubscriptError, "cannot concatenate incompatible arrays")
	}
	return resized(elemOf(c.result), joined, int(joined.Dims[0].Len+added))
}

func arrayRemove(c *call) (types.Value, error) {
	a, elem, unwanted := c.array(0), c.argType(1), c.value(1)
	switch {
	case c.null(0):
		return types.Null, nil
	case len(a.Dims) > 1:
		return types.Null, pgerror.New(pgerror.FeatureNotSupported, "removing elements from multidimensional arrays is not supported")
	}
	a.Elems = slices.DeleteFunc(a.Elems, func(e types.Value) bool { return notDistinct(elem, e, unwanted) })
	return resized(elem, a, len(a.Elems))
}

func arrayReplace(c *call) (types.Value, error) {
	if c.null(0) {
		return types.Null, nil
	}
	a, elem, from, to := c.array(0), c.argType(1), c.value(1), c.value(2)
	for i, e := range a.Elems {
		if notDistinct(elem, e, from) {
			a.Elems[i] = to
		}
	}
	return arrayValue(elem, a), nil
}

// fillShape returns the dimensions that the lengths and lower bounds given to array_fill describe.
func fillShape(c *call) ([]types.Dim, error) {
	dims := make([]types.Dim, len(c.array(1).Elems))
	for arg := 1; arg < len(c.args); arg++ {
		a := c.array(arg)
		switch {
		case c.null(arg):
			return nil, pgerror.New(pgerror.NullValueNotAllowed, "dimension array or low bound array cannot be null")
		case len(a.Dims) > 1 || len(a.Elems) != len(dims):
			return nil, pgerror.New(pgerror.ArraySubscriptError, "wrong number of array subscripts")
		case slices.ContainsFunc(a.Elems, func(e types.Value) bool { return e.Null }):
			return nil, pgerror.New(pgerror.NullValueNotAllowed, "dimension values cannot be null")
		case len(dims) > maxArrayDims:
			return nil, tooManyDimensions(len(dims))
		}
		for i, e := range a.Elems {
			if arg == 1 {
				dims[i] = types.Dim{Len: int32(e.Word), Lower: 1}
			} else {
				dims[i].Lower = int32(e.Word)
			}
		}
	}
	return dims, nil
}

func arrayFill(c *call) (types.Value, error) {
	dims, err := fillShape(c)
	if err != nil {
		return types.Null, err
	}
	count, fill := min(len(dims), 1), c.value(0)
	for _, d := range dims {
		if count *= int(d.Len); d.Len < 0 || count > maxArrayElems || count*len(fill.Bytes) > maxValueBytes {
			return types.Null, pgerror.New(pgerror.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", maxArrayElems)
		}
		if err := checkUpperBound(d); err != nil {
			return types.Null, err
		}
	}
	types.RequireValues(count)
	return arrayValue(c.argType(0), types.Array{Dims: dims, Elems: slices.Repeat([]types.Value{fill}, count)}), nil
}

func trimArray(c *call) (types.Value, error) {
	a, n, length := c.array(0), int(c.int(1)), 0
	if len(a.Dims) > 0 {
		length = int(a.Dims[0].Len)
	}
	if n < 0 || n > length {
		return types.Null, pgerror.New(pgerror.ArraySubscriptError, "number of elements to trim must be between 0 and %d", length)
	}
	if length > 0 {
		a = sliceDimension(a, 0, 0, length-n)
	}
	return arrayValue(elemOf(c.result), a), nil
}
