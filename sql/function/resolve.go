package function

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// Resolve chooses among the functions of that name as PostgreSQL does, or fails with 42883 or 42725.
// count(*) is count with no arguments, and an ordered-set aggregate takes its direct arguments and
// then its sort keys. The constructs with syntax of their own are functions too:
//
//	array_constructor(elems...)  ARRAY[...]; elements already of one type, arrays for more dimensions
//	array_subscript(a, i...)     a[i]; also for jsonb
//	array_slice(a, lo, hi...)    a[lo:hi]; an omitted bound is the least or greatest int4
//	row_constructor(name, value, ...)  ROW(...); the names are text constants
//	record_field(r, n, NULL::t)  field n (from 1) of a record, of the third argument's type
//	record_of_width(r, n)        r, which must have n fields
//	greatest(...), least(...)    arguments already of one type
func Resolve(name string, args []types.Type) (Match, error) {
	candidates := candidatesFor(functions[name], args)
	best := exactMatch(candidates, args)
	if best == nil {
		best = bestMatches(candidates, args)
	}
	if len(best) == 1 {
		return best[0].match(args)
	}
	if slices.Contains(missingFunctions, name) {
		return Match{}, pgerror.Unsupported("function %s", name)
	}
	names := make([]string, len(args))
	for i, t := range args {
		names[i] = typeName(t)
	}
	signature := name + "(" + strings.Join(names, ", ") + ")"
	if len(best) == 0 {
		return Match{}, pgerror.New(pgerror.UndefinedFunction, "function %s does not exist", signature).
			WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
	}
	return Match{}, pgerror.New(pgerror.AmbiguousFunction, "function %s is not unique", signature).
		WithHint("Could not choose a best candidate function. You might need to add explicit type casts.")
}

// missingFunctions are PostgreSQL's, from families of which the rest are here.
var missingFunctions = strings.Fields(`convert is_normalized normalize to_ascii unistr jsonb_set_lax
	jsonb_path_exists jsonb_path_match jsonb_path_query jsonb_path_query_array jsonb_path_query_first`)

// ResolveOperator is Resolve for a prefix or infix operator other than the six comparisons. LIKE is "~~".
func ResolveOperator(name string, args []types.Type) (Match, error) {
	best, err := chooseOperator(name, operators[name], args)
	if err != nil {
		return Match{}, err
	}
	return best.match(args)
}

func chooseOperator(name string, overloads []*Func, args []types.Type) (candidate, error) {
	candidates := candidatesFor(overloads, args)
	// An unknown operand is first taken to be of the other's type.
	assumed := args
	if known, ok := soleKnownType(args); ok {
		assumed = slices.Repeat([]types.Type{known}, len(args))
	}
	best := exactMatch(candidates, assumed)
	if best == nil {
		best = bestMatches(candidates, args)
	}
	if len(best) == 1 {
		return best[0], nil
	}
	signature := name + " " + typeName(args[len(args)-1])
	if len(args) == 2 {
		signature = typeName(args[0]) + " " + signature
	}
	if len(best) > 1 {
		return candidate{}, pgerror.New(pgerror.AmbiguousFunction, "operator is not unique: %s", signature).
			WithHint("Could not choose a best candidate operator. You might need to add explicit type casts.")
	}
	err := pgerror.New(pgerror.UndefinedFunction, "operator does not exist: %s", signature)
	if len(args) == 1 {
		return candidate{}, err.WithHint("No operator matches the given name and argument type. You might need to add an explicit type cast.")
	}
	return candidate{}, err.WithHint("No operator matches the given name and argument types. You might need to add explicit type casts.")
}

// candidate is an overload with a declared type for each argument of a call.
type candidate struct {
	fn   *Func
	args []types.Type
}

func candidatesFor(overloads []*Func, args []types.Type) []candidate {
	candidates := make([]candidate, 0, len(overloads))
	for _, f := range overloads {
		switch extra := len(args) - len(f.Args); {
		case extra == 0:
			candidates = append(candidates, candidate{f, f.Args})
		case extra > 0 && f.Variadic:
			rest := slices.Repeat(f.Args[len(f.Args)-1:], extra)
			candidates = append(candidates, candidate{f, slices.Concat(f.Args, rest)})
		}
	}
	return candidates
}

func exactMatch(candidates []candidate, args []types.Type) []candidate {
	for i, c := range candidates {
		if slices.EqualFunc(c.args, args, sameOID) {
			return candidates[i : i+1]
		}
	}
	return nil
}

func sameOID(a, b types.Type) bool { return a.OID == b.OID }
func isUnknown(t types.Type) bool  { return t.OID == types.OIDUnknown }

// bestMatches narrows the candidates by the steps in the manual's chapter on type conversion.
func bestMatches(candidates []candidate, args []types.Type) []candidate {
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return !c.accepts(args) })
	candidates = keepHighest(candidates, args, sameOID)
	candidates = keepHighest(candidates, args, func(declared, given types.Type) bool {
		return sameOID(declared, given) || isPreferred(declared) && categoryOf(declared) == categoryOf(given)
	})
	if len(candidates) < 2 || !slices.ContainsFunc(args, isUnknown) {
		return candidates
	}
	candidates = narrowByUnknowns(candidates, args)
	if known, ok := soleKnownType(args); ok && len(candidates) > 1 {
		assumed := slices.Repeat([]types.Type{known}, len(args))
		fit := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return !c.accepts(assumed) })
		if len(fit) == 1 {
			return fit
		}
	}
	return candidates
}

// keepHighest keeps the candidates with the most arguments of known type that count.
func keepHighest(candidates []candidate, args []types.Type, counts func(declared, given types.Type) bool) []candidate {
	kept, highest := candidates[:0], 0
	for _, c := range candidates {
		score := 0
		for i, given := range args {
			if !isUnknown(given) && counts(c.args[i], given) {
				score++
			}
		}
		if score > highest {
			kept, highest = kept[:0], score
		}
		if score == highest {
			kept = append(kept, c)
		}
	}
	return kept
}

// narrowByUnknowns gives each unknown argument a category, which is that of strings if any candidate
// takes one and else the one on which all agree, and keeps the candidates that suit it best.
func narrowByUnknowns(candidates []candidate, args []types.Type) []candidate {
	kept := slices.Clone(candidates)
	for i, given := range args {
		if !isUnknown(given) {
			continue
		}
		wanted := categoryOf(candidates[0].args[i])
		if slices.ContainsFunc(candidates, func(c candidate) bool { return categoryOf(c.args[i]) == stringCategory }) {
			wanted = stringCategory
		} else if slices.ContainsFunc(candidates, func(c candidate) bool { return categoryOf(c.args[i]) != wanted }) {
			return candidates
		}
		preferred := slices.ContainsFunc(candidates, func(c candidate) bool {
			return categoryOf(c.args[i]) == wanted && isPreferred(c.args[i])
		})
		kept = slices.DeleteFunc(kept, func(c candidate) bool {
			return categoryOf(c.args[i]) != wanted || preferred && !isPreferred(c.args[i])
		})
	}
	if len(kept) == 0 {
		return candidates
	}
	return kept
}

// soleKnownType returns the type of the arguments that are not unknown, if they have just one.
func soleKnownType(args []types.Type) (types.Type, bool) {
	known := types.Unknown
	for _, t := range args {
		switch {
		case isUnknown(known):
			known = t
		case !isUnknown(t) && !sameOID(t, known):
			return known, false
		}
	}
	return known, !isUnknown(known)
}

func (c candidate) accepts(args []types.Type) bool {
	for i, declared := range c.args {
		if !isPseudo(declared) && !convertible(args[i], declared) {
			return false
		}
	}
	_, ok := bindPolymorphic(c.args, args)
	return ok
}

// match settles the types of a call that c accepts.
func (c candidate) match(args []types.Type) (Match, error) {
	bound, _ := bindPolymorphic(c.args, args)
	m := Match{Func: c.fn, Args: make([]types.Type, len(args)), Columns: slices.Clone(c.fn.Columns)}
	var err error
	for i, given := range args {
		if m.Args[i], err = bound.argument(c.args[i], given); err != nil {
			return Match{}, err
		}
	}
	for i := range m.Columns {
		if m.Columns[i].Type, err = bound.settle(m.Columns[i].Type); err != nil {
			return Match{}, err
		}
	}
	if m.Result, err = bound.settle(c.fn.Result); err != nil {
		return Match{}, err
	}
	if c.fn.refine != nil {
		err = c.fn.refine(&m, args)
	}
	return m, err
}
