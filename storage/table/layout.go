package table

import "encoding/binary"

// The first byte of each Pebble key. docs/storage.md describes the values.
const (
	allocatorKey  = 'a'
	counterSpace  = 'c'
	garbageSpace  = 'g'
	metaSpace     = 'm'
	noteSpace     = 'n'
	tableSpace    = 't'
	indexSpace    = 'x'
	segmentSpace  = 'z'
	tablePrefixes = 1 + 8
)

// fileBoundaries are the first bytes at which Pebble's files are cut.
var fileBoundaries = []byte{indexSpace, segmentSpace}

// What follows the table's id in tableSpace.
const (
	marksKind  = 'd'
	headerKind = 'h'
	nextIDKind = 'n'
	rowKind    = 'r'
)

func namedKey(space byte, name string) []byte { return append([]byte{space}, name...) }

func prefixOf(space byte, id ID) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 32), space), uint64(id))
}

func idIn(prefix []byte) ID { return ID(binary.BigEndian.Uint64(prefix[1:])) }

// allPrefixes covers everything that is stored for a table.
func allPrefixes(id ID) [][]byte {
	return [][]byte{prefixOf(tableSpace, id), prefixOf(indexSpace, id), prefixOf(segmentSpace, id)}
}

func tableKey(id ID, kind byte, number uint64) []byte {
	return binary.BigEndian.AppendUint64(append(prefixOf(tableSpace, id), kind), number)
}

func marksKey(id ID, segment uint64, page int64) []byte {
	return append(tableKey(id, marksKind, segment), byte(page))
}

func segmentPrefix(id ID, segment uint64) []byte {
	return binary.BigEndian.AppendUint64(prefixOf(segmentSpace, id), segment)
}

const indexPrefixLen = tablePrefixes + 4

func indexPrefix(id ID, index uint32) []byte {
	return binary.BigEndian.AppendUint32(prefixOf(indexSpace, id), index)
}

// garbageKey records that the next Open must delete what is under prefix.
func garbageKey(prefix []byte) []byte { return append([]byte{garbageSpace}, prefix...) }

// An index entry is the index's prefix, a key and a row id.
func appendEntry(dst, prefix, key []byte, row int64) []byte {
	return binary.BigEndian.AppendUint64(append(append(dst, prefix...), key...), uint64(row))
}

func splitEntry(entry []byte) (key []byte, row int64) { return splitSuffix(entry[indexPrefixLen:]) }

// splitSuffix is splitEntry for what follows the prefix.
func splitSuffix(suffix []byte) (key []byte, row int64) {
	end := len(suffix) - 8
	return suffix[:end], int64(binary.BigEndian.Uint64(suffix[end:]))
}
