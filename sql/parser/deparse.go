package parser

import (
	"sync"

	pg_query "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxDeparsedDepth counts messages within messages. The C code that unpacks a tree takes
// nearly 1 KB of its thread's 8 MB of stack for each, and ends the process if that runs out.
const maxDeparsedDepth = 4000

// treeVersion is the version of the trees, which the deparser checks.
var treeVersion = sync.OnceValue(func() int32 {
	empty, _ := pg_query.Parse("")
	return empty.GetVersion()
})

// Deparse writes a statement's tree as SQL, or fails with 54001 if it is too deep.
func Deparse(node *pg_query.Node) (string, error) {
	if deeperThan(node.ProtoReflect(), maxDeparsedDepth) {
		return "", errTooDeep
	}
	return pg_query.Deparse(&pg_query.ParseResult{Version: treeVersion(), Stmts: []*pg_query.RawStmt{{Stmt: node}}})
}

func deeperThan(m protoreflect.Message, depth int) (deeper bool) {
	if depth == 0 {
		return true
	}
	EachChild(m, func(child protoreflect.Message) { deeper = deeper || deeperThan(child, depth-1) })
	return deeper
}

// EachChild visits the parts of a tree that lie directly within m.
func EachChild(m protoreflect.Message, visit func(protoreflect.Message)) {
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for i := range value.List().Len() {
				visit(value.List().Get(i).Message())
			}
		default:
			visit(value.Message())
		}
		return true
	})
}
