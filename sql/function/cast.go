package function

import (
	"sync"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// conversion is a cast between two types without modifiers, and where it may be applied.
type conversion struct {
	*Func
	context CastContext
}

// conversions is pg_cast. The init of each cast_ file adds to it.
var conversions = map[[2]types.OID]conversion{}

func newCast(from, to types.Type, b body) *Func {
	return b.define(Cast, to.Name(), takes(types.Of(from.OID)), types.Of(to.OID))
}

// newRelabel is only for casts that keep order and equality too, since rules look through them.
func newRelabel(from, to types.Type) *Func {
	f := newCast(from, to, body{}).monotone()
	f.Relabel = true
	return f
}

func addCast(from, to types.Type, context CastContext, b body) *Func {
	f := newCast(from, to, b)
	conversions[[2]types.OID{from.OID, to.OID}] = conversion{f, context}
	return f
}

func addRelabel(from, to types.Type, context CastContext) {
	conversions[[2]types.OID{from.OID, to.OID}] = conversion{newRelabel(from, to), context}
}

// castKey is all that a cast's kernel depends on. It reads the modifier itself from its output.
type castKey struct {
	from, to types.OID
	context  CastContext
	modifies bool
}

// foundCasts makes equal casts one *Func, or nil where there is no cast.
var foundCasts sync.Map

// FindCast returns the one-argument function that converts from to to, and applies to's modifier.
func FindCast(from, to types.Type, context CastContext) (*Func, bool) {
	key := castKey{from: from.OID, to: to.OID, context: context, modifies: needsModifier(from, to)}
	found, ok := foundCasts.Load(key)
	if !ok {
		found, _ = foundCasts.LoadOrStore(key, buildCast(key))
	}
	f := found.(*Func)
	return f, f != nil
}

// needsModifier reports whether to's modifier can change or refuse a value of from.
func needsModifier(from, to types.Type) bool {
	switch {
	case to.Mod < 0 || from == to:
		return false
	case from.OID != to.OID || from.Mod < 0:
		return true
	}
	switch to.OID {
	case types.OIDVarchar, types.OIDTime, types.OIDTimeTZ, types.OIDTimestamp, types.OIDTimestampTZ:
		return to.Mod < from.Mod
	case types.OIDNumeric:
		_, fromScale, _ := from.PrecisionScale()
		_, toScale, _ := to.PrecisionScale()
		return fromScale != toScale || to.Mod < from.Mod
	}
	return true
}

func buildCast(key castKey) *Func {
	from, to := types.Of(key.from), types.Of(key.to)
	c := findConversion(from, to)
	switch {
	case c.Func == nil || c.context > key.context:
		return nil
	case key.context > c.context && (!key.modifies || key.context != Explicit || !holdsCharacters(to)):
		// The cast is the same as in the context before, so it must be the same *Func.
		if key.modifies {
			to.Mod = 0
		}
		f, _ := FindCast(from, to, key.context-1)
		return f
	case key.modifies:
		return followedBy(c.Func, modifierCast(to, key.context == Explicit))
	}
	return c.Func
}

// holdsCharacters reports whether t's modifier is a length, which an explicit cast applies by cutting.
func holdsCharacters(t types.Type) bool {
	if elem, ok := t.Elem(); ok {
		t = elem
	}
	return t.OID == types.OIDVarchar || t.OID == types.OIDBpchar
}

func findConversion(from, to types.Type) conversion {
	if c, ok := conversions[[2]types.OID{from.OID, to.OID}]; ok {
		return c
	}
	fromElem, fromArray := from.Elem()
	toElem, toArray := to.Elem()
	switch {
	case from == to:
		return conversion{newRelabel(from, to), Implicit}
	case !types.Known(from.OID) || !types.Known(to.OID) || to == types.Unknown:
	case fromArray && to.IsVector():
	case fromArray && toArray:
		if c := findConversion(fromElem, toElem); c.Func != nil {
			return conversion{arrayCast(from, to, c.Func), c.context}
		}
	case from == types.Unknown:
		return conversion{inputCast(from, to), Implicit}
	case categoryOf(to) == stringCategory:
		return conversion{outputCast(from, to), Assignment}
	case categoryOf(from) == stringCategory:
		return conversion{inputCast(from, to), Explicit}
	}
	return conversion{}
}

// followedBy returns the cast that runs first and then second.
func followedBy(first, second *Func) *Func {
	f := *second
	f.Args, f.Monotone = first.Args, first.Monotone && second.Monotone
	if first.Relabel {
		return &f
	}
	f.CanFail, f.Volatility = first.CanFail || second.CanFail, max(first.Volatility, second.Volatility)
	f.NewKernel = func() Kernel {
		convert, finish, between := first.NewKernel(), second.NewKernel(), []*vector.Vector{{}}
		return func(env Env, args []*vector.Vector, out *vector.Vector) error {
			between[0].Reset(first.Result, out.Len)
			if err := convert(env, args, between[0]); err != nil {
				return err
			}
			return finish(env, between, out)
		}
	}
	return &f
}

// modifierCast returns the cast that applies a modifier of t.
func modifierCast(t types.Type, explicit bool) *Func {
	switch t.OID {
	case types.OIDNumeric:
		return newCast(t, t, loop(fitNumerics, true)).monotone()
	case types.OIDVarchar, types.OIDBpchar:
		return newCast(t, t, loop(fitTexts(explicit), !explicit))
	}
	f := newCast(t, t, perRow(func(c *call) (types.Value, error) {
		return types.ApplyModifier(c.result, c.value(0), explicit)
	}))
	f.CanFail, f.Monotone = isArray(t), t.Layout() == types.LayoutInt
	return f
}

// arrayCast returns the cast that applies each to the elements that are not NULL.
func arrayCast(from, to types.Type, each *Func) *Func {
	if each.Relabel {
		return newRelabel(from, to)
	}
	newKernel := func() Kernel {
		convert, in, out := each.NewKernel(), new(vector.Vector), new(vector.Vector)
		return rowKernel(func(c *call) ([]byte, error) {
			a := types.DecodeArray(each.Args[0], c.bytes(0))
			size := 0
			for i, v := range a.Elems {
				if v.Null {
					continue
				}
				in.Fill(each.Args[0], v, 1)
				out.Reset(each.Result, 1)
				if err := convert(c.env, []*vector.Vector{in}, out); err != nil {
					return nil, err
				}
				a.Elems[i] = out.Value(0)
				size += len(a.Elems[i].Bytes)
				requireValue(size)
			}
			return a.Append(nil, each.Result), nil
		})
	}
	return newCast(from, to, body{newKernel: newKernel, canFail: each.CanFail, volatility: each.Volatility})
}

// copyValues is the kernel of a function that returns its first argument.
func copyValues(_ Env, args []*vector.Vector, out *vector.Vector) error {
	in := args[0]
	copy(out.Words, in.Words)
	out.Data, out.Scale, out.Wide = in.Data, in.Scale, in.Wide
	return nil
}

var identity = loop(copyValues, false)
