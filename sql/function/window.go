package function

import "github.com/winnowdb/winnow/sql/types"

// Window functions have signatures only: the executor computes them by name.

func init() {
	window := func(name string, result types.Type, args ...types.Type) *Func {
		return register(&Func{Name: name, Kind: Window, Args: args, Result: result})
	}
	window("row_number", types.Int8).alias("rank", "dense_rank")
	window("percent_rank", types.Float8).alias("cume_dist")
	window("ntile", types.Int4, types.Int4).CanFail = true
	window("lag", anyElement, anyElement).alias("lead", "first_value", "last_value")
	window("lag", anyElement, anyElement, types.Int4).alias("lead")
	window("lag", anyCompatible, anyCompatible, types.Int4, anyCompatible).alias("lead")
	window("nth_value", anyElement, anyElement, types.Int4).CanFail = true
}
