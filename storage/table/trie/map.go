// Package trie has persistent maps and sets of integers: a change makes a new version that shares
// most of the old one, so that a snapshot is a copy of a small struct. Read map.go first.
package trie

import (
	"iter"
	"math/bits"
	"slices"
	"sync/atomic"
)

const (
	digitBits = 5
	digitMask = 1<<digitBits - 1
)

// Edit lets a run of changes write in place the nodes that it made. Whoever keeps
// a copy of a map must see to it that the Edits used so far are not used on it again.
type Edit uint64

var lastEdit atomic.Uint64

// NewEdit returns an Edit that owns no node.
func NewEdit() Edit { return Edit(lastEdit.Add(1)) }

// Map maps integers to values, in order. The zero value is empty.
type Map[V any] struct {
	root  *node[V]
	shift uint
	count int
}

// A node holds a child, or in a leaf a value, for each digit in present.
type node[V any] struct {
	edit     Edit
	present  uint32
	children []*node[V]
	values   []V
}

func (n *node[V]) find(key uint64, shift uint) (at int, bit uint32) {
	bit = 1 << (key >> shift & digitMask)
	return bits.OnesCount32(n.present & (bit - 1)), bit
}

func (n *node[V]) writable(e Edit) *node[V] {
	switch {
	case n == nil:
		return &node[V]{edit: e}
	case n.edit == e:
		return n
	}
	return &node[V]{edit: e, present: n.present, children: slices.Clone(n.children), values: slices.Clone(n.values)}
}

// Len returns the number of keys.
func (m *Map[V]) Len() int { return m.count }

// Get returns the value of key, or the zero value.
func (m *Map[V]) Get(key uint64) (value V, ok bool) {
	n := m.root
	if n == nil || key>>m.shift > digitMask {
		return value, false
	}
	for shift := m.shift; ; shift -= digitBits {
		at, bit := n.find(key, shift)
		if n.present&bit == 0 {
			return value, false
		}
		if shift == 0 {
			return n.values[at], true
		}
		n = n.children[at]
	}
}

// Put sets the value of key.
func (m *Map[V]) Put(e Edit, key uint64, value V) { *m.slot(e, key) = value }

// slot returns the writable place of key's value, which it adds if need be.
func (m *Map[V]) slot(e Edit, key uint64) *V {
	for key>>m.shift > digitMask {
		m.shift += digitBits
		if m.root != nil {
			m.root = &node[V]{edit: e, present: 1, children: []*node[V]{m.root}}
		}
	}
	link := &m.root
	for shift := m.shift; ; shift -= digitBits {
		n := (*link).writable(e)
		*link = n
		at, bit := n.find(key, shift)
		isNew := n.present&bit == 0
		n.present |= bit
		if shift == 0 {
			if isNew {
				var zero V
				n.values = slices.Insert(n.values, at, zero)
				m.count++
			}
			return &n.values[at]
		}
		if isNew {
			n.children = slices.Insert(n.children, at, nil)
		}
		link = &n.children[at]
	}
}

// Delete removes key, and returns the value that it had.
func (m *Map[V]) Delete(e Edit, key uint64) (V, bool) {
	value, ok := m.Get(key)
	if ok {
		m.root = m.root.without(e, key, m.shift)
		m.count--
	}
	return value, ok
}

func (n *node[V]) without(e Edit, key uint64, shift uint) *node[V] {
	at, bit := n.find(key, shift)
	n = n.writable(e)
	if shift == 0 {
		n.values = slices.Delete(n.values, at, at+1)
	} else {
		if n.children[at] = n.children[at].without(e, key, shift-digitBits); n.children[at] != nil {
			return n
		}
		n.children = slices.Delete(n.children, at, at+1)
	}
	if n.present &^= bit; n.present == 0 {
		return nil
	}
	return n
}

// All yields the keys and values in order.
func (m *Map[V]) All() iter.Seq2[uint64, V] {
	return func(yield func(uint64, V) bool) {
		if m.root != nil {
			m.root.walk(0, m.shift, yield)
		}
	}
}

func (n *node[V]) walk(prefix uint64, shift uint, yield func(uint64, V) bool) bool {
	for at, rest := 0, n.present; rest != 0; at, rest = at+1, rest&(rest-1) {
		key := prefix | uint64(bits.TrailingZeros32(rest))<<shift
		if shift == 0 && !yield(key, n.values[at]) || shift > 0 && !n.children[at].walk(key, shift-digitBits, yield) {
			return false
		}
	}
	return true
}
