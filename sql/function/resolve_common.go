package function

import (
	"slices"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// category is pg_type.typcategory.
type category byte

const stringCategory category = 'S'

func categoryOf(t types.Type) category {
	switch t.OID {
	case types.OIDBool:
		return 'B'
	case types.OIDInt2, types.OIDInt4, types.OIDInt8, types.OIDOid, types.OIDFloat4, types.OIDFloat8, types.OIDNumeric:
		return 'N'
	case types.OIDText, types.OIDVarchar, types.OIDBpchar, types.OIDName:
		return stringCategory
	case types.OIDDate, types.OIDTime, types.OIDTimeTZ, types.OIDTimestamp, types.OIDTimestampTZ:
		return 'D'
	case types.OIDInterval:
		return 'T'
	case types.OIDChar:
		return 'Z'
	case types.OIDUnknown:
		return 'X'
	case types.OIDRecord, types.OIDVoid:
		return 'P'
	}
	switch {
	case isPseudo(t):
		return 'P'
	case t.IsReg():
		return 'N'
	case t.OID == types.OIDNodeTree:
		return 'Z'
	case isArray(t):
		return 'A'
	}
	return 'U'
}

func isPreferred(t types.Type) bool {
	switch t.OID {
	case types.OIDBool, types.OIDFloat8, types.OIDOid, types.OIDText, types.OIDTimestampTZ, types.OIDInterval:
		return true
	}
	return false
}

// convertible reports whether from becomes to without a cast being written.
func convertible(from, to types.Type) bool {
	if sameOID(from, to) || isUnknown(from) {
		return true
	}
	_, ok := FindCast(types.Of(from.OID), types.Of(to.OID), Implicit)
	return ok
}

// typeName names t as messages do: without its modifier.
func typeName(t types.Type) string {
	if t.OID == types.OIDBpchar {
		return "character"
	}
	return types.Of(t.OID).String()
}

// CommonType returns the type that UNION, CASE or the like (named by construct, for the error) gives to these.
// It has a modifier only if they all have the same.
func CommonType(construct string, inputs []types.Type) (types.Type, error) {
	common := types.Unknown
	for _, t := range inputs {
		switch {
		case isUnknown(t) || sameOID(t, common):
		case isUnknown(common):
			common = t
		case categoryOf(t) != categoryOf(common):
			return common, pgerror.New(pgerror.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, typeName(common), typeName(t))
		case !isPreferred(common) && convertible(common, t) && !convertible(t, common):
			common = t
		}
	}
	if isUnknown(common) {
		return types.Text, nil
	}
	for _, t := range inputs {
		if !convertible(t, common) {
			return common, pgerror.New(pgerror.CannotCoerce, "%s could not convert type %s to %s", construct, typeName(t), typeName(common))
		}
		if t != common {
			common.Mod = -1
		}
	}
	return common, nil
}

// instants lists the types of a point in time, each of which can be cast to those after it.
var instants = takes(types.Date, types.Timestamp, types.TimestampTZ)

// comparisons holds the signatures of PostgreSQL's comparison operators. The evaluator has their loops.
var comparisons = func() (signatures []*Func) {
	families := [][]types.Type{
		{types.Int2, types.Int4, types.Int8}, {types.Float4, types.Float8}, {types.Text, types.Name}, instants,
		{types.Numeric}, {types.Oid}, {types.Bool}, {types.Bpchar}, {types.Char}, {types.Bytea}, {types.UUID},
		{types.Time}, {types.TimeTZ}, {types.Interval}, {types.JSONB}, {types.Record}, {anyArray}, {types.Xid}, {types.OidVector},
	}
	for _, family := range families {
		for _, left := range family {
			for _, right := range family {
				signatures = append(signatures, &Func{Args: takes(left, right), Result: types.Bool})
			}
		}
	}
	return signatures
}()

// ResolveComparison returns the types to which the two sides of a comparison must be cast so that
// they share a layout and an order. They may differ: integer and bigint need no cast. op is for the error.
func ResolveComparison(op string, left, right types.Type) (l, r types.Type, err error) {
	if sameOID(left, right) && !isUnknown(left) && left.Ordered() {
		return left, right, nil
	}
	if left.OID == types.OIDXid && right.OID == types.OIDInt4 {
		return left, right, nil
	}
	given := takes(left, right)
	best, err := chooseOperator(op, comparisons, given)
	if err != nil {
		return left, right, err
	}
	m, err := best.match(given)
	if err != nil {
		return left, right, err
	}
	if err := needOrder(m.Args[0], op == "=" || op == "<>"); err != nil {
		return left, right, err
	}
	finest := max(slices.Index(instants, best.args[0]), slices.Index(instants, best.args[1]))
	for i, t := range given {
		switch {
		case finest >= 0 && !sameOID(t, instants[finest]):
			m.Args[i] = instants[finest]
		case t.OID == types.OIDVarchar && m.Args[i] == types.Text:
			m.Args[i] = t
		}
	}
	return m.Args[0], m.Args[1], nil
}

// needOrder fails if t's values, or its elements, cannot be compared.
func needOrder(t types.Type, equalityOnly bool) error {
	if elem, ok := t.Elem(); ok {
		t = elem
	}
	switch {
	case t.Ordered():
		return nil
	case equalityOnly:
		return pgerror.New(pgerror.UndefinedFunction, "could not identify an equality operator for type %s", typeName(t))
	}
	return pgerror.New(pgerror.UndefinedFunction, "could not identify a comparison function for type %s", typeName(t))
}
