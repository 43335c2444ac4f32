package function

import (
	"github.com/winnowdb/winnow/sql/types"
)

func init() {
	unsigned := pure1(func(n int64) int64 { return int64(uint32(n)) })
	for _, t := range types.All() {
		if !t.IsReg() {
			continue
		}
		addRelabel(t, types.Oid, Implicit)
		addRelabel(types.Oid, t, Implicit)
		addRelabel(t, types.Int8, Assignment)
		addCast(types.Int2, t, Implicit, unsigned)
		addCast(types.Int4, t, Implicit, unsigned)
		addCast(types.Int8, t, Implicit, try1(bigintToOID))
		addCast(t, types.Int4, Assignment, pure1(func(n int64) int64 { return int64(int32(n)) }))
	}
	for _, pair := range [][2]types.OID{{types.OIDRegproc, types.OIDRegprocedure}, {types.OIDRegoper, types.OIDRegoperator}} {
		addRelabel(types.Of(pair[0]), types.Of(pair[1]), Implicit)
		addRelabel(types.Of(pair[1]), types.Of(pair[0]), Implicit)
	}
	addCast(types.Text, types.Regclass, Implicit, perRow(parseArgument)).stable()
	addCast(types.Varchar, types.Regclass, Implicit, perRow(parseArgument)).stable()
	addRelabel(types.NodeTree, types.Text, Implicit)
}
