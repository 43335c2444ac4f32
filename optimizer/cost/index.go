package cost

// What an index costs, in nanoseconds: for each range of keys, and for each row, which is fetched on its own.
const (
	indexSeekCost = 3000
	indexRowCost  = 1000
)

// Lookup returns the CPU time of finding that many rows in that many ranges of an index.
func Lookup(ranges int, rows float64) float64 {
	return float64(ranges)*indexSeekCost + rows*indexRowCost
}
