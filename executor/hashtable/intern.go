package hashtable

import (
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// interned serves keys of several columns among which are strings that come dictionary-coded, and so repeat.
// Each such column has a table of its own, and the groups are keyed by the ids from those. A string is then
// hashed and compared once for each dictionary rather than for each row, and stored once.
type interned struct {
	// strings is nil for the other columns.
	strings []*Groups
	groups  *Groups
	numbers numbered
}

// numbered is keys with ids in place of the interned strings.
type numbered struct {
	keys    []*vector.Vector
	vectors []vector.Vector
	finders []Finder
}

// newInterned returns nil if the first keys do not suit.
func newInterned(keys []*vector.Vector) *interned {
	in := &interned{strings: make([]*Groups, len(keys))}
	keyTypes, suits := make([]types.Type, len(keys)), false
	for i, v := range keys {
		// Equal strings must be the same, or a group would show another group's spelling.
		if keyTypes[i] = v.Type; v.Dict != nil && v.Type.Bytewise() && v.Dict.Len <= maxInternedEntries {
			in.strings[i], keyTypes[i], suits = NewGroups([]types.Type{v.Type}), types.Int8, true
		}
	}
	if !suits || len(keys) == 1 {
		return nil
	}
	in.groups = NewGroups(keyTypes)
	return in
}

// maxInternedEntries tells a column of repeated strings from a join's build side, whose rows may all differ.
const maxInternedEntries = 1 << 15

func (in *interned) size() int64 {
	size := in.groups.Size()
	for _, strings := range in.strings {
		if strings != nil {
			size += strings.Size()
		}
	}
	return size
}

// number replaces strings by their ids, adding new ones if insert. An absent string's id matches no group.
func (in *interned) number(keys []*vector.Vector, out *numbered, insert bool) []*vector.Vector {
	out.keys = append(out.keys[:0], keys...)
	out.vectors, out.finders = vector.Resize(out.vectors, len(keys)), vector.Resize(out.finders, len(keys))
	for i, strings := range in.strings {
		var ids []uint32
		switch {
		case strings == nil:
			continue
		case insert:
			ids = strings.Insert(keys[i : i+1])
		default:
			ids = strings.Find(keys[i:i+1], &out.finders[i])
		}
		v := &out.vectors[i]
		v.Reset(types.Int8, len(ids))
		for row, id := range ids {
			v.Words[row] = int64(id)
		}
		out.keys[i] = v
	}
	return out.keys
}

func (in *interned) insert(keys []*vector.Vector) []uint32 {
	return in.groups.Insert(in.number(keys, &in.numbers, true))
}

// keys returns the groups' keys with their strings, which borrow from the tables.
func (in *interned) keys(take func(to, from *vector.Vector, rows []uint32)) []*vector.Vector {
	keys := append([]*vector.Vector(nil), in.groups.Keys()...)
	for i, strings := range in.strings {
		if strings == nil {
			continue
		}
		ids := make([]uint32, keys[i].Len)
		for row, id := range keys[i].Words {
			ids[row] = uint32(id)
		}
		keys[i] = new(vector.Vector)
		entries := new(vector.Vector) // A view, since the table's own vector may grow after it is sealed.
		entries.Slice(strings.Keys()[0], 0, strings.Len())
		entries.Seal()
		take(keys[i], entries, ids)
	}
	return keys
}
