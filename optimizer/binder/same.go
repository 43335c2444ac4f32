package binder

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnowdb/winnow/sql/expr"
)

// same reports whether two expressions, which may be nil, were written alike. Unlike
// Expr.Equal it looks past the fresh ids that each subquery and OpLet is given.
func (b *binder) same(x, y *expr.Expr) bool {
	switch {
	case x == y:
		return true
	case x == nil || y == nil || x.Op != y.Op || x.Type != y.Type || len(x.Args) != len(y.Args):
		return false
	case x.Op == expr.OpLet:
		renamed := map[expr.ColID]*expr.Expr{y.Col: b.meta.Ref(x.Col)}
		return b.same(x.Args[0], y.Args[0]) && b.same(x.Args[1], y.Args[1].Substitute(renamed))
	case x.Op == expr.OpSubquery:
		return b.sameList(x.Args, y.Args) && b.sameSubquery(x.Sub, y.Sub)
	}
	return x.Col == y.Col && x.Index == y.Index && x.Value == y.Value && x.Func == y.Func && b.sameList(x.Args, y.Args)
}

func (b *binder) sameList(xs, ys []*expr.Expr) bool { return slices.EqualFunc(xs, ys, b.same) }

func (b *binder) indexOf(list []*expr.Expr, e *expr.Expr) int {
	return slices.IndexFunc(list, func(other *expr.Expr) bool { return b.same(other, e) })
}

func (b *binder) sameSubquery(x, y expr.Subquery) bool {
	return proto.Equal(withoutLocations(b.sources[x]), withoutLocations(b.sources[y]))
}

func withoutLocations(node *pg_query.Node) proto.Message {
	clone := proto.Clone(node)
	clearLocations(clone.ProtoReflect())
	return clone
}

func clearLocations(m protoreflect.Message) {
	m.Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		switch {
		case field.Name() == "location":
			m.Clear(field)
		case field.Message() == nil:
		case field.IsList():
			for i := range v.List().Len() {
				clearLocations(v.List().Get(i).Message())
			}
		default:
			clearLocations(v.Message())
		}
		return true
	})
}
