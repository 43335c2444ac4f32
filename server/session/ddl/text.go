package ddl

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnowdb/winnow/sql/parser"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// This file turns trees into the SQL that the catalog keeps, and back.

// queryText returns a statement as SQL. The deparser leaves out some parentheses that
// are needed, so its text counts only if it gives the same tree again.
func queryText(node *pg.Node) (string, error) {
	text, err := parser.Deparse(node)
	if err == nil && means(text, node) {
		return text, nil
	}
	if text, err = parenthesized(node, text); err == nil && means(text, node) {
		return text, nil
	}
	if err == nil {
		// With its parentheses the text may be deeper than the one that was given.
		_, err = parseQuery(text)
	}
	if err != nil && pgerror.From(err).Code == pgerror.StatementTooComplex {
		return "", err
	}
	return "", pgerror.Unsupported("storing a definition with this syntax")
}

// parenthesized deparses with parentheses around each operator: it writes them as calls of a
// function whose name plain does not contain, and then takes the name out.
func parenthesized(node *pg.Node, plain string) (string, error) {
	name := "parentheses"
	for strings.Contains(plain, name) {
		name += "_"
	}
	node = clone(node)
	var operators []*pg.Node
	walk(node, func(n *pg.Node) bool {
		if isOperator(n) {
			operators = append(operators, n)
		}
		return true
	})
	for _, n := range operators {
		n.Node = pg.MakeFuncCallNode([]*pg.Node{pg.MakeStrNode(name)}, []*pg.Node{{Node: n.Node}}, -1).Node
	}
	text, err := parser.Deparse(node)
	return strings.ReplaceAll(text, name+"(", "("), err
}

func isOperator(n *pg.Node) bool {
	switch n := n.Node.(type) {
	case *pg.Node_AExpr, *pg.Node_BoolExpr, *pg.Node_NullTest, *pg.Node_BooleanTest, *pg.Node_CollateClause:
		return true
	case *pg.Node_SubLink:
		return n.SubLink.Testexpr != nil
	case *pg.Node_AConst:
		return n.AConst.GetIval().GetIval() < 0 || strings.HasPrefix(n.AConst.GetFval().GetFval(), "-")
	case *pg.Node_FuncCall:
		name := builtinName(n.FuncCall.Funcname)
		return n.FuncCall.Funcformat == pg.CoercionForm_COERCE_SQL_SYNTAX && (name == "timezone" || name == "overlaps")
	}
	return false
}

// means reports whether text is a statement with that tree, but for how it is written.
func means(text string, node *pg.Node) bool {
	again, err := parseQuery(text)
	if err != nil {
		return false
	}
	node = clone(node)
	forgetSpelling(node.ProtoReflect())
	forgetSpelling(again.ProtoReflect())
	return proto.Equal(node, again)
}

func forgetSpelling(m protoreflect.Message) {
	m.Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		if name := string(field.Name()); strings.HasSuffix(name, "location") || strings.HasSuffix(name, "format") {
			m.Clear(field)
		}
		return true
	})
	parser.EachChild(m, forgetSpelling)
}

// exprText returns an expression as SQL.
func exprText(node *pg.Node) (string, error) {
	text, err := queryText(&pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: &pg.SelectStmt{
		TargetList: []*pg.Node{pg.MakeResTargetNodeWithVal(node, -1)},
		Op:         pg.SetOperation_SETOP_NONE, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT,
	}}})
	return strings.TrimPrefix(text, "SELECT "), err
}

func parseQuery(text string) (*pg.Node, error) {
	stmts, err := parser.ParseFull(text)
	if err != nil {
		return nil, err
	}
	return stmts[0].Node, nil
}

// parseExpr returns the tree of a stored expression.
func parseExpr(text string) (*pg.Node, error) {
	node, err := parseQuery("SELECT " + text)
	if err != nil {
		return nil, err
	}
	return node.GetSelectStmt().TargetList[0].GetResTarget().Val, nil
}

// editExpr applies change to every node of a stored expression, which may be empty.
func editExpr(text *string, change func(*pg.Node) bool) error {
	if *text == "" {
		return nil
	}
	node, err := parseExpr(*text)
	if err != nil {
		return err
	}
	walk(node, change)
	*text, err = exprText(node)
	return err
}
