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

const (
	invalidNtileArgument    pgerror.Code = "22014"
	invalidNthValueArgument pgerror.Code = "22016"
)

// ntile takes its argument from the first row of each partition on which it is not NULL, and counts from there, as PostgreSQL does.
func (r *Rows) ntile(c Call) (*vector.Vector, error) {
	out, arg := vector.New(c.Result, r.n), c.Args[0]
	first := 0
	return out, r.each(func(at *place) error {
		if first = max(first, at.partition.lo); arg.IsNull(first) {
			out.SetNull(at.row)
			first++
			return nil
		}
		buckets, rows, i := arg.Words[first], int64(at.partition.len()), int64(at.row-first)
		if buckets <= 0 {
			return pgerror.New(invalidNtileArgument, "argument of ntile must be greater than zero")
		}
		// The first buckets take one row more than the others.
		size, larger := rows/buckets, rows%buckets
		if i < larger*(size+1) {
			out.Words[at.row] = i/(size+1) + 1
		} else {
			out.Words[at.row] = (i-larger)/size + 1
		}
		return nil
	})
}

// The results of a locator other than a row.
const (
	noRow   = -1
	nullArg = -2
)

// locator returns the function that finds the row whose value a call fetches.
func locator(c Call, frame *framer) func(at *place) (int, error) {
	name := c.Func.Name
	return func(at *place) (int, error) {
		n := 1
		if len(c.Args) > 1 {
			if n = int(c.Args[1].Words[at.row]); c.Args[1].IsNull(at.row) {
				return nullArg, nil
			}
		}
		switch name {
		case "lag", "lead":
			if name == "lag" {
				n = -n
			}
			if row := at.row + n; row >= at.partition.lo && row < at.partition.hi {
				return row, nil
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
}

// fetch computes the functions that return their first argument at another row.
func (r *Rows) fetch(c Call, frame *framer) (*vector.Vector, error) {
	values, hasDefault := c.Args[0], len(c.Args) == 3
	if hasDefault {
		values = values.Clone()
		values.Append(c.Args[2], nil)
	}
	locate, from := locator(c, frame), make([]uint32, r.n)
	var nulls []uint32
	err := r.each(func(at *place) error {
		row, err := locate(at)
		switch {
		case row >= 0:
			from[at.row] = uint32(row)
		case row == noRow && hasDefault:
			from[at.row] = uint32(r.n + at.row)
		default:
			nulls = append(nulls, uint32(at.row))
		}
		return err
	})
	out := new(vector.Vector)
	out.Take(values, from)
	out.Type, out.Const = c.Result, false
	for _, row := range nulls {
		out.SetNull(int(row))
	}
	return out, err
}
