package plan

import "github.com/winnowdb/winnow/sql/expr"

// IndexAccess narrows a Scan of a stored table to the rows that an index finds. The scan's
// filters still decide, so it may be ignored. Its expressions read none of the scan's columns.
type IndexAccess struct {
	// Position is the index's among the table's.
	Position int
	// Equal holds the values that each of the leading keys may have.
	Equal [][]*expr.Expr
	// Low and High bound the key after those.
	Low, High IndexBound
	// Conds are the filters that all this comes from.
	Conds []*expr.Expr
	// Point says that the index finds at most one row.
	Point bool

	// Joined, if not nil, replaces all of the above with the right rows of a join, provided that they are at most
	// MaxKeys. It holds the JoinKey.Lookup for each of the leading keys. Expected says that they should be that few.
	Joined   []int
	MaxKeys  int
	Expected bool
}

// MaxJoinedKeys bounds MaxKeys.
const MaxJoinedKeys = 100_000

// IndexBound is one end of a range. There is none if Value is nil.
type IndexBound struct {
	Value     *expr.Expr
	Exclusive bool
}
