package function

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/sql/types"
)

// The registry is filled by each family's init, and only read afterwards.
var (
	functions  = map[string][]*Func{}
	operators  = map[string][]*Func{}
	registered []*Func
)

// The pseudo-types that stand in signatures, with PostgreSQL's OIDs.
var (
	// anyType takes each argument as it is.
	anyType = types.Of(2276)
	// The arguments of the anyelement family must all be of, or hold, exactly one type.
	anyElement  = types.Of(2283)
	anyArray    = types.Of(2277)
	anyNonArray = types.Of(2776)
	// Those of the anycompatible family are cast to their common type.
	anyCompatible      = types.Of(5077)
	anyCompatibleArray = types.Of(5078)
)

// The array types that stand in signatures.
var (
	nameArray     = types.Of(1003)
	int4Array     = types.Of(1007)
	textArray     = types.Of(1009)
	float8Array   = types.Of(1022)
	intervalArray = types.Of(1187)
)

// All returns every function, operator and aggregate, by name. The order is the same in every run.
func All() []*Func {
	all := slices.Clone(registered)
	slices.SortStableFunc(all, func(a, b *Func) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// KindOf returns the kind of the functions of that name, if there are any. A name that is
// both a window function and an ordered-set aggregate, such as rank, is a Window.
func KindOf(name string) (Kind, bool) {
	overloads := functions[name]
	if len(overloads) == 0 {
		return 0, false
	}
	if slices.ContainsFunc(overloads, func(f *Func) bool { return f.Kind == Window }) {
		return Window, true
	}
	return overloads[0].Kind, true
}

// register adds f. The last argument of a Variadic function is the type of one or more arguments.
func register(f *Func) *Func {
	table := functions
	if f.Kind == Operator {
		table = operators
	}
	table[f.Name] = append(table[f.Name], f)
	registered = append(registered, f)
	return f
}

// takes lists a signature's arguments.
func takes(args ...types.Type) []types.Type { return args }

// scalar registers a strict function. The methods below change its properties.
func scalar(name string, args []types.Type, result types.Type, b body) *Func {
	return register(b.define(Scalar, name, args, result))
}

// operator registers a strict prefix or infix operator.
func operator(name string, args []types.Type, result types.Type, b body) *Func {
	return register(b.define(Operator, name, args, result))
}

// define returns a strict function that is not yet registered.
func (b body) define(kind Kind, name string, args []types.Type, result types.Type) *Func {
	return &Func{
		Name: name, Kind: kind, Args: args, Result: result,
		Strict: true, CanFail: b.canFail, Volatility: b.volatility, NewKernel: b.newKernel,
	}
}

func (f *Func) stable() *Func   { f.Volatility = Stable; return f }
func (f *Func) volatile() *Func { f.Volatility = Volatile; return f }
func (f *Func) monotone() *Func { f.Monotone = true; return f }
func (f *Func) variadic() *Func { f.Variadic = true; return f }

// seesNulls makes f one whose kernel is also given the rows with NULLs.
func (f *Func) seesNulls() *Func { f.Strict = false; return f }

func (f *Func) lists() *Func { f.Lists = true; return f }

// infallible says that f's kernel returns no error, though its Go type could.
func (f *Func) infallible() *Func { f.CanFail = false; return f }

func (f *Func) safeWith(safe func(args []*types.Value) bool) *Func { f.SafeWith = safe; return f }

func (f *Func) refinedBy(refine func(*Match, []types.Type) error) *Func { f.refine = refine; return f }

func (f *Func) monotoneWith(monotone func(env Env, args []*types.Value) bool) *Func {
	f.MonotoneWith = monotone
	return f
}

// alias registers f, as it now stands, under other names too.
func (f *Func) alias(names ...string) *Func {
	for _, name := range names {
		twin := *f
		twin.Name = name
		register(&twin)
	}
	return f
}
