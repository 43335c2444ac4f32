package hashtable

import (
	"math"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

const (
	// maxCachedCodes keeps the cache within the processor's, and quick to clear.
	maxCachedCodes = 1 << 18
	// maxCodesBeforeInterning is lower, because each new dictionary empties a cache of codes, but not one of interned ids.
	maxCodesBeforeInterning = 1 << 13
)

// codeCache spares hashing where every key column has few possible values: dictionary codes,
// or integers in a small range. Those combine to one small number, under which the id is kept.
type codeCache struct {
	domains []domain
	// ids holds id+1 for each combination, or 0 if it has not been met.
	ids []uint32
	// rest counts the batches to leave alone after one that did not fit.
	rest int

	codes, out, missed []uint32
	taken              []vector.Vector
	keys               []*vector.Vector
}

// domain is the possible values of one column: size-1 of them, and then NULL.
type domain struct {
	dictID uint64
	lo     int64
	scale  int
	size   uint32
}

// fit widens d to hold v's values, and reports whether it can.
func (d *domain) fit(v *vector.Vector) bool {
	if v.Dict != nil {
		*d = domain{dictID: v.Dict.ID, size: uint32(v.Dict.Len) + 1}
		return d.dictID != 0
	}
	if v.Spanned() || v.Type.Layout() == types.LayoutFloat {
		return false
	}
	lo, hi := vector.WordBounds(v.Words, v.Nulls)
	if d.dictID == 0 && d.size > 1 && d.scale == v.Scale {
		last := d.lo + int64(d.size) - 2
		if lo = min(lo, d.lo); hi <= last {
			hi = last
		} else if spare := int64(d.size / 4); hi <= math.MaxInt64-spare {
			hi += spare // Ids and years keep rising, and each change empties the cache.
		}
	}
	if lo > hi {
		lo, hi = 0, 0
	}
	*d = domain{lo: lo, scale: v.Scale, size: uint32(hi-lo) + 2}
	return uint64(hi-lo) < maxCachedCodes
}

// prepare fits the domains to the keys, and empties the cache if they changed.
func (c *codeCache) prepare(keys []*vector.Vector, limit int) bool {
	if c.domains == nil {
		c.domains, c.taken = make([]domain, len(keys)), make([]vector.Vector, len(keys))
		c.keys = make([]*vector.Vector, len(keys))
	}
	combinations, changed := uint64(1), false
	for i, v := range keys {
		old := c.domains[i]
		fits := c.domains[i].fit(v)
		if combinations *= uint64(c.domains[i].size); !fits || combinations > uint64(limit) {
			clear(c.domains)
			return false
		}
		changed = changed || old != c.domains[i]
	}
	if changed {
		c.ids = vector.Resize(c.ids, int(combinations))
		clear(c.ids)
	}
	return true
}

// lookup returns the ids of the keys, asking insert for the combinations that are new, or nil if the keys do not suit.
func (c *codeCache) lookup(keys []*vector.Vector, limit int, insert func([]*vector.Vector) []uint32) []uint32 {
	const restAfterMisfit = 16
	if c.rest > 0 {
		c.rest--
		return nil
	}
	if !c.prepare(keys, limit) {
		c.rest = restAfterMisfit
		return nil
	}
	c.codes, c.out = vector.Room(c.codes, keys[0].Len), vector.Room(c.out, keys[0].Len)
	clear(c.codes)
	for i, v := range keys {
		c.domains[i].combine(c.codes, v)
	}
	if c.translate() {
		return c.out
	}
	c.missed = c.missed[:0]
	for i, code := range c.codes {
		if c.ids[code] == 0 {
			c.ids[code], c.missed = Absent, append(c.missed, uint32(i))
		}
	}
	for i, v := range keys {
		c.taken[i].Take(v, c.missed)
		c.keys[i] = &c.taken[i]
	}
	for i, id := range insert(c.keys) {
		c.ids[c.codes[c.missed[i]]] = id + 1
	}
	c.translate()
	return c.out
}

// translate fills out from codes, and reports whether all were known.
func (c *codeCache) translate() bool {
	out, ids, signs := c.out[:len(c.codes)], c.ids, uint32(0)
	for i, code := range c.codes {
		id := ids[code] - 1
		out[i] = id
		signs |= id
	}
	return signs>>31 == 0
}

// combine appends v's value as one more digit of each row's code.
func (d domain) combine(codes []uint32, v *vector.Vector) {
	switch {
	case v.Nulls != nil:
		for i, null := range v.Nulls {
			digit := d.size - 1
			if !null && v.Dict != nil {
				digit = v.Codes[i]
			} else if !null {
				digit = uint32(v.Words[i] - d.lo)
			}
			codes[i] = codes[i]*d.size + digit
		}
	case v.Dict != nil:
		for i, code := range v.Codes[:len(codes)] {
			codes[i] = codes[i]*d.size + code
		}
	default:
		for i, w := range v.Words[:len(codes)] {
			codes[i] = codes[i]*d.size + uint32(w-d.lo)
		}
	}
}
