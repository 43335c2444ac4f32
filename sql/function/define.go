package function

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/sql/types"
)

// This file is the registry as the system catalogs see it. They list it, and add the functions that read them.

// Define registers a strict, stable function of one row. It is for a package's init, which may change what it returns.
func Define(name string, args []types.Type, result types.Type, f func(env Env, args []types.Value) (types.Value, error)) *Func {
	return scalar(name, args, result, perRow(func(c *call) (types.Value, error) { return f(c.env, c.values()) }).usingEnv())
}

// DefineSet is Define for a function that returns rows, which f gives as one value after another.
func DefineSet(name string, args []types.Type, columns []Column, f func(env Env, args []types.Value) ([]types.Value, error)) *Func {
	set := setOf(name, args, types.Record, nil, columns...).stable()
	if len(columns) == 1 {
		set.Result = columns[0].Type
	}
	set.Generate = func(env Env, _ []types.Type, args []types.Value) (Generator, error) {
		values, err := f(env, args)
		return &listGenerator{values}, err
	}
	return set
}

func init() {
	setOf("information_schema._pg_expandarray", takes(anyArray), types.Record, expandArray,
		Column{"x", anyElement}, Column{"n", types.Int4}).infallible()
}

func expandArray(argTypes []types.Type, args []types.Value) (rows []types.Value, _ error) {
	for i, elem := range arrayOfValue(argTypes[0], args[0]).Elems {
		rows = append(rows, elem, types.IntValue(int64(i+1)))
	}
	return rows, nil
}

// ListedCast is a row of pg_cast.
type ListedCast struct {
	*Func
	Context CastContext
}

// Casts returns the casts that go neither through text nor element by element, by their types.
func Casts() []ListedCast {
	var casts []ListedCast
	for _, c := range conversions {
		if !isUnknown(c.Args[0]) {
			casts = append(casts, ListedCast{c.Func, c.context})
		}
	}
	slices.SortFunc(casts, func(a, b ListedCast) int {
		return cmp.Or(cmp.Compare(a.Args[0].OID, b.Args[0].OID), cmp.Compare(a.Result.OID, b.Result.OID))
	})
	return casts
}

// Comparisons returns the signatures that each of the six comparisons has.
func Comparisons() []*Func { return slices.Clone(comparisons) }

// Category returns pg_type's typcategory and typispreferred.
func Category(t types.Type) (letter byte, preferred bool) { return byte(categoryOf(t)), isPreferred(t) }

// PseudoTypes returns the types that stand only in signatures.
func PseudoTypes() []types.Type {
	return takes(anyType, anyArray, anyElement, anyNonArray, anyCompatible, anyCompatibleArray)
}

// StandsForSyntax reports whether a function is a construct's. Those trust their arguments, so a query cannot name them.
func StandsForSyntax(name string) bool {
	return slices.Contains([]string{"array_constructor", "array_subscript", "array_slice", "row_constructor", "record_field", "record_of_width", "sample_draw"}, name)
}
