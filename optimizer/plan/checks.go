package plan

import "github.com/winnowdb/winnow/sql/expr"

// CheckColumn returns what Scan.Checks call the source's column at that position.
func CheckColumn(position int) expr.ColID { return expr.ColID(position + 1) }
