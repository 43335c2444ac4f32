package function

import (
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

func isPseudo(t types.Type) bool {
	switch t {
	case anyType, anyElement, anyArray, anyNonArray, anyCompatible, anyCompatibleArray:
		return true
	}
	return false
}

func isArray(t types.Type) bool {
	_, ok := t.Elem()
	return ok
}

// elemOf returns the element type of t, which is an array.
func elemOf(t types.Type) types.Type {
	elem, _ := t.Elem()
	return elem
}

func arrayTypeOf(elem types.Type) (types.Type, error) {
	array, ok := types.ArrayOf(elem)
	if !ok {
		return array, pgerror.New(pgerror.UndefinedObject, "could not find array type for data type %s", typeName(elem))
	}
	return array, nil
}

// binding holds what the two families of polymorphic types stand for in a call.
type binding struct{ element, compatible types.Type }

// bindPolymorphic reports whether the given types agree with the polymorphic ones among the declared.
func bindPolymorphic(declared, given []types.Type) (binding, bool) {
	b := binding{element: types.Unknown, compatible: types.Text}
	var compatible []types.Type
	for i, d := range declared {
		t := types.Of(given[i].OID)
		if !isPseudo(d) || d == anyType || isUnknown(t) {
			continue
		}
		switch elem, array := t.Elem(); {
		case d == anyArray || d == anyCompatibleArray:
			if !array {
				return b, false
			}
			t = elem
		case d == anyNonArray && array:
			return b, false
		}
		switch {
		case d == anyCompatible || d == anyCompatibleArray:
			compatible = append(compatible, t)
		case isUnknown(b.element):
			b.element = t
		case b.element != t:
			return b, false
		}
	}
	if compatible == nil {
		return b, true
	}
	var err error
	b.compatible, err = CommonType("argument", compatible)
	return b, err == nil
}

// settle returns the type for which a declared one stands.
func (b binding) settle(declared types.Type) (types.Type, error) {
	switch declared {
	case anyCompatible:
		return b.compatible, nil
	case anyCompatibleArray:
		return arrayTypeOf(b.compatible)
	case anyElement, anyNonArray, anyArray:
		if isUnknown(b.element) {
			return declared, pgerror.New(pgerror.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
		}
		if declared == anyArray {
			return arrayTypeOf(b.element)
		}
		return b.element, nil
	}
	return declared, nil
}

// argument returns the type to which an argument is cast. One that needs no cast keeps its modifier.
func (b binding) argument(declared, given types.Type) (types.Type, error) {
	if declared == anyType {
		if isUnknown(given) {
			return types.Text, nil
		}
		return given, nil
	}
	t, err := b.settle(declared)
	if sameOID(t, given) {
		return given, err
	}
	return t, err
}
