package function

import (
	"bytes"
	"math"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func init() {
	for _, t := range takes(
		types.Int2, types.Int4, types.Int8, types.Oid, types.Float4, types.Float8, types.Numeric, types.Text, types.Bpchar,
		types.Date, types.Time, types.TimeTZ, types.Timestamp, types.TimestampTZ, types.Interval, anyArray,
	) {
		aggregate("min", takes(t), t, newExtreme(false)).infallible().refinedBy(orderedArgument)
		aggregate("max", takes(t), t, newExtreme(true)).infallible().refinedBy(orderedArgument)
	}
	aggregate("bool_and", takes(types.Bool), types.Bool, newExtreme(false)).infallible().alias("every")
	aggregate("bool_or", takes(types.Bool), types.Bool, newExtreme(true)).infallible()
}

// orderedArgument requires that the last argument's values can be compared.
func orderedArgument(m *Match, _ []types.Type) error { return needOrder(m.Args[len(m.Args)-1], false) }

// newExtreme makes the least or greatest value of any ordered type.
func newExtreme(greatest bool) accumulatorMaker {
	return func(_ Env, args []types.Type, _ types.Type) Accumulator {
		t := args[0]
		words := wordExtreme{flip: -boolWord(greatest), float: t.Layout() == types.LayoutFloat}
		spans := spanExtreme{typ: t, bytewise: t.Bytewise(), sign: int(1 - 2*boolWord(greatest))}
		switch t.Layout() {
		case types.LayoutBytes:
			return &spans
		case types.LayoutNumeric:
			return &numericExtreme{narrow: words, others: spans, scale: -1}
		}
		return &words
	}
}

// wordExtreme keeps the least key of each group. A key is an integer that is less for a better value.
type wordExtreme struct {
	// flip has all bits set for max: the complement reverses the order.
	flip  int64
	float bool
	// keys holds noKey for a group without values.
	keys []int64
	// sawNoKey marks the groups that have had the one value whose key is noKey. It is nil until then.
	sawNoKey []bool
	scratch  []int64
}

const noKey = math.MaxInt64

// mirrorNegative maps the bits of floats to integers of the same order, and back.
func mirrorNegative(bits int64) int64 { return bits ^ int64(uint64(bits>>63)>>1) }

func (a *wordExtreme) Size() int64 { return bytesOf(a.keys) + bytesOf(a.sawNoKey) + bytesOf(a.scratch) }
func (a *wordExtreme) Grow(n int)  { a.keys = grownWith(a.keys, n, noKey) }

// ordered returns v's first n values as integers of the same order.
func (a *wordExtreme) ordered(v *vector.Vector, n int) []int64 {
	if !a.float {
		return v.Words[:n]
	}
	a.scratch = vector.Resize(a.scratch, n)
	for i, f := range v.Floats()[:n] {
		a.scratch[i] = mirrorNegative(int64(math.Float64bits(f)))
		if math.IsNaN(f) {
			a.scratch[i] = math.MaxInt64
		}
	}
	return a.scratch
}

func (a *wordExtreme) markNoKey(g uint32) {
	a.sawNoKey = grown(a.sawNoKey, len(a.keys))
	a.sawNoKey[g] = true
}

func (a *wordExtreme) used(g int) bool {
	return a.keys[g] != noKey || g < len(a.sawNoKey) && a.sawNoKey[g]
}

func (a *wordExtreme) offer(g uint32, key int64) {
	a.keys[g] = min(a.keys[g], key)
	if key == noKey {
		a.markNoKey(g)
	}
}

func (a *wordExtreme) Update(groups []uint32, args []*vector.Vector) error {
	keys, flip, values := a.keys, a.flip, a.ordered(args[0], len(groups))[:len(groups)]
	worst := int64(math.MinInt64)
	for i, g := range groups {
		key := values[i] ^ flip
		keys[g], worst = min(keys[g], key), max(worst, key)
	}
	if worst == noKey {
		for i, g := range groups {
			a.offer(g, values[i]^flip)
		}
	}
	return nil
}

func (a *wordExtreme) UpdateOne(group uint32, n int, args []*vector.Vector) error {
	best, flip, x := int64(noKey), a.flip, a.ordered(args[0], n)
	for ; len(x) >= 4; x = x[4:] {
		best = min(best, min(min(x[0]^flip, x[1]^flip), min(x[2]^flip, x[3]^flip)))
	}
	for _, last := range x {
		best = min(best, last^flip)
	}
	if n > 0 {
		a.offer(group, best)
	}
	return nil
}

func (a *wordExtreme) Merge(other Accumulator, from, to []uint32) error {
	b := other.(*wordExtreme)
	for i, g := range to {
		if b.used(int(from[i])) {
			a.offer(g, b.keys[from[i]])
		}
	}
	return nil
}

func (a *wordExtreme) Result(first int, out *vector.Vector) error {
	for i, key := range a.keys[first : first+out.Len] {
		switch {
		case !a.used(first + i):
			out.SetNull(i)
		case a.float:
			out.Words[i] = mirrorNegative(key ^ a.flip)
		default:
			out.Words[i] = key ^ a.flip
		}
	}
	return nil
}

// spanExtreme keeps each group's best byte string in one arena, and overwrites it where the next fits.
type spanExtreme struct {
	typ      types.Type
	bytewise bool
	// sign is 1 for min and -1 for max.
	sign  int
	slots []extremeSlot
	arena []byte
}

// extremeSlot is a place in the arena. That of a group without values has no room.
type extremeSlot struct {
	at           int
	length, room uint32
}

func (a *spanExtreme) Size() int64 { return bytesOf(a.slots) + bytesOf(a.arena) }
func (a *spanExtreme) Grow(n int)  { a.slots = grown(a.slots, n) }

func (a *spanExtreme) best(g int) (value []byte, used bool) {
	s := a.slots[g]
	return a.arena[s.at : s.at+int(s.length)], s.room > 0
}

// beats reports whether x replaces best. Of equal values PostgreSQL keeps the last, except for character.
func (a *spanExtreme) beats(x, best []byte) bool {
	if a.bytewise {
		return bytes.Compare(x, best)*a.sign < 0
	}
	order := types.CompareBytes(a.typ, x, best) * a.sign
	return order < 0 || order == 0 && a.typ.OID != types.OIDBpchar
}

func (a *spanExtreme) offer(g uint32, x []byte) {
	if best, used := a.best(int(g)); used && !a.beats(x, best) {
		return
	}
	s := &a.slots[g]
	if s.room == 0 || len(x) > int(s.room) {
		// Doubling keeps the places left behind smaller, in all, than the one in use.
		s.at, s.room = len(a.arena), uint32(max(len(x), 2*int(s.room), 1))
		a.arena = grown(a.arena, s.at+int(s.room))
	}
	s.length = uint32(copy(a.arena[s.at:], x))
}

func (a *spanExtreme) Update(groups []uint32, args []*vector.Vector) error {
	for i, g := range groups {
		a.offer(g, args[0].Bytes(i))
	}
	return nil
}

func (a *spanExtreme) UpdateOne(group uint32, n int, args []*vector.Vector) error {
	if n == 0 {
		return nil
	}
	best := args[0].Bytes(0)
	for i := 1; i < n; i++ {
		if x := args[0].Bytes(i); a.beats(x, best) {
			best = x
		}
	}
	a.offer(group, best)
	return nil
}

func (a *spanExtreme) Merge(other Accumulator, from, to []uint32) error {
	b := other.(*spanExtreme)
	for i, g := range to {
		if x, used := b.best(int(from[i])); used {
			a.offer(g, x)
		}
	}
	return nil
}

func (a *spanExtreme) Result(first int, out *vector.Vector) error {
	for i := range out.Len {
		if x, used := a.best(first + i); used {
			out.SetBytes(i, x)
		} else {
			out.SetNull(i)
		}
	}
	return nil
}

// numericExtreme compares narrow numerics of the first scale that it meets as integers, and all others encoded.
type numericExtreme struct {
	narrow wordExtreme
	scale  int
	// others has no groups until it is needed.
	others  spanExtreme
	encoded []byte
}

func (a *numericExtreme) Size() int64 { return a.narrow.Size() + a.others.Size() }

func (a *numericExtreme) Grow(n int) {
	a.narrow.Grow(n)
	if a.others.slots != nil {
		a.others.Grow(n)
	}
}

// takesScale reports whether values of that scale go to narrow.
func (a *numericExtreme) takesScale(scale int) bool {
	if a.scale < 0 {
		a.scale = scale
	}
	return a.scale == scale
}

func (a *numericExtreme) offerOther(g uint32, d types.Decimal) {
	a.others.Grow(len(a.narrow.keys))
	a.encoded = d.Append(a.encoded[:0])
	a.others.offer(g, a.encoded)
}

func (a *numericExtreme) Update(groups []uint32, args []*vector.Vector) error {
	if !args[0].Wide && a.takesScale(args[0].Scale) {
		return a.narrow.Update(groups, args)
	}
	for i, g := range groups {
		a.offerOther(g, args[0].Decimal(i))
	}
	return nil
}

func (a *numericExtreme) UpdateOne(group uint32, n int, args []*vector.Vector) error {
	if !args[0].Wide && a.takesScale(args[0].Scale) {
		return a.narrow.UpdateOne(group, n, args)
	}
	for i := range n {
		a.offerOther(group, args[0].Decimal(i))
	}
	return nil
}

func (a *numericExtreme) best(g int) (best types.Decimal, used bool) {
	if used = a.narrow.used(g); used {
		best = types.NewDecimal(a.narrow.keys[g]^a.narrow.flip, a.scale)
	}
	if a.others.slots == nil {
		return best, used
	}
	if encoded, ok := a.others.best(g); ok {
		if other := types.DecodeDecimal(encoded); !used || other.Cmp(best)*a.others.sign <= 0 {
			return other, true
		}
	}
	return best, used
}

func (a *numericExtreme) Merge(other Accumulator, from, to []uint32) error {
	b := other.(*numericExtreme)
	if b.others.slots == nil && (b.scale < 0 || a.takesScale(b.scale)) {
		return a.narrow.Merge(&b.narrow, from, to)
	}
	for i, g := range to {
		if d, used := b.best(int(from[i])); used {
			a.offerOther(g, d)
		}
	}
	return nil
}

func (a *numericExtreme) Result(first int, out *vector.Vector) error {
	if a.others.slots == nil {
		out.Scale = max(a.scale, 0)
		return a.narrow.Result(first, out)
	}
	for i := range out.Len {
		if d, used := a.best(first + i); used {
			out.SetDecimal(i, d)
		} else {
			out.SetNull(i)
		}
	}
	out.Narrow()
	return nil
}
