package window

import (
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// rankings holds the functions that depend on a row's place alone.
var rankings = map[string]func(at *place) types.Value{
	"row_number": func(at *place) types.Value { return types.IntValue(int64(at.row - at.partition.lo + 1)) },
	"rank":       func(at *place) types.Value { return types.IntValue(int64(at.peers.lo - at.partition.lo + 1)) },
	"dense_rank": func(at *place) types.Value { return types.IntValue(int64(at.group - at.groups.lo + 1)) },
	"percent_rank": func(at *place) types.Value {
		return types.FloatValue(float64(at.peers.lo-at.partition.lo) / float64(max(at.partition.len()-1, 1)))
	},
	"cume_dist": func(at *place) types.Value {
		return types.FloatValue(float64(at.peers.hi-at.partition.lo) / float64(at.partition.len()))
	},
}

func (r *Rows) rank(c Call) calculation {
	out, rank := new(vector.Vector), rankings[c.Func.Name]
	return func(rows span) (*vector.Vector, error) {
		out.Reset(c.Result, rows.len())
		return out, r.each(rows, func(at *place) error {
			out.Words[at.row-rows.lo] = rank(at).Word
			return nil
		})
	}
}

const (
	invalidNtileArgument    pgerror.Code = "22014"
	invalidNthValueArgument pgerror.Code = "22016"
)

// ntile takes its argument from the first row of each partition on which it is not NULL, and counts from there, as PostgreSQL does.
func (r *Rows) ntile(c Call) calculation {
	out, args := new(vector.Vector), r.newPager(loaderOf(c.Args...))
	// buckets is 0 until the partition's argument is found, which is not before row first.
	var partition span
	var first int
	var buckets int64
	return func(rows span) (*vector.Vector, error) {
		out.Reset(c.Result, rows.len())
		return out, r.each(rows, func(at *place) error {
			if at.partition != partition {
				partition, first, buckets = at.partition, at.partition.lo, 0
			}
			for buckets == 0 && first <= at.row {
				page, err := args.at(first)
				if err != nil {
					return err
				}
				if arg := page.cols[0]; arg.IsNull(first - page.lo) {
					first++
				} else if buckets = arg.Words[first-page.lo]; buckets <= 0 {
					return pgerror.New(invalidNtileArgument, "argument of ntile must be greater than zero")
				}
			}
			if at.row < first {
				out.SetNull(at.row - rows.lo)
			} else {
				out.Words[at.row-rows.lo] = bucketOf(int64(at.row-first), int64(partition.len()), buckets)
			}
			return nil
		})
	}
}

// bucketOf returns the bucket of row i, from 1. The first buckets take one row more than the others.
func bucketOf(i, rows, buckets int64) int64 {
	size, larger := rows/buckets, rows%buckets
	if i < larger*(size+1) {
		return i/(size+1) + 1
	}
	return (i-larger)/size + 1
}

// noRow is the place of a row that does not exist.
const noRow = -1

// locate returns the row whose value a call fetches, given its second argument.
func locate(name string, frame *framer, at *place, n int) (int, error) {
	switch name {
	case "lag", "lead":
		if name == "lag" {
			n = -n
		}
		if at.partition.has(at.row + n) {
			return at.row + n, nil
		}
		return noRow, nil
	case "last_value":
		parts := frame.parts(at)
		return parts.nth(parts[0].len() + parts[1].len() + parts[2].len()), nil
	}
	if n <= 0 {
		return 0, pgerror.New(invalidNthValueArgument, "argument of nth_value must be greater than zero")
	}
	return frame.parts(at).nth(n), nil
}

// fetch computes the functions that return their first argument at another row.
func (r *Rows) fetch(c Call, frame *framer) calculation {
	values, others := r.newPager(loaderOf(c.Args[0])), r.newPager(loaderOf(c.Args[1:]...))
	null := vector.FromValues(c.Result, types.Null)
	// pool has a NULL, then the defaults if there are any, and then the wanted rows. from is each result's place there.
	var pool, out vector.Vector
	var wanted, from []uint32
	return func(rows span) (*vector.Vector, error) {
		page, err := others.at(rows.lo)
		if err != nil {
			return nil, err
		}
		pool.Reset(c.Result, 0)
		pool.Append(null, nil)
		hasDefault := len(page.cols) == 2
		if hasDefault {
			pool.Append(page.cols[1], nil)
		}
		wanted, from = wanted[:0], vector.Room(from, rows.len())
		clear(from)
		err = r.each(rows, func(at *place) error {
			i, n := at.row-rows.lo, 1
			if len(page.cols) > 0 {
				if n = int(page.cols[0].Words[i]); page.cols[0].IsNull(i) {
					return nil
				}
			}
			row, err := locate(c.Func.Name, frame, at, n)
			if row != noRow {
				if len(wanted) == 0 || wanted[len(wanted)-1] != uint32(row) {
					wanted = append(wanted, uint32(row))
				}
				from[i] = uint32(pool.Len + len(wanted) - 1)
			} else if hasDefault {
				from[i] = uint32(1 + i)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		err = values.eachRun(wanted, func(cols []*vector.Vector, run span) error {
			pool.Append(cols[0], wanted[run.lo:run.hi])
			return nil
		})
		if err != nil {
			return nil, err
		}
		out.Take(&pool, from)
		out.DropUnusedNulls()
		return &out, nil
	}
}
