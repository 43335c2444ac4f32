package function

import (
	"github.com/winnowdb/winnow/sql/types"
)

func init() {
	for name, sign := range map[string]int{"greatest": 1, "least": -1} {
		scalar(name, takes(anyCompatible), anyCompatible, perRow(func(c *call) (types.Value, error) {
			best := types.Null
			for arg := range c.args {
				if v := c.value(arg); !v.Null && (best.Null || types.Compare(c.result, v, best)*sign > 0) {
					best = v
				}
			}
			return best, nil
		})).variadic().seesNulls().infallible().refinedBy(func(m *Match, given []types.Type) (err error) {
			if m.Result, err = CommonType(name, given); err != nil {
				return err
			}
			return needOrder(m.Result, false)
		})
	}
	for name, null := range map[string]bool{"num_nulls": true, "num_nonnulls": false} {
		scalar(name, takes(anyType), types.Int4, perRow(func(c *call) (count int64, err error) {
			for arg := range c.args {
				count += boolWord(c.null(arg) == null)
			}
			return count, nil
		})).variadic().seesNulls().infallible()
	}
}
