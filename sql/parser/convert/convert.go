// Package convert is the first route: it parses one statement with postgresql-parser
// and builds the tree that PostgreSQL's grammar would, with every location -1.
//
// That parser takes syntax that PostgreSQL does not, and drops or rewrites some of what
// it reads: IN (1,), unary plus, IS UNKNOWN, a type's spelling. So its tree gives only
// the shape. Walking it in source order, the converter ticks off the tokens that each
// node stands for, and takes names, literals and types from them. A token that is not
// the expected one, or is left over, refuses the statement. Whatever this package does
// not mention is refused in that way, without a check of its own.
//
// Read convert.go, then query.go and expr.go.
package convert

import (
	"github.com/auxten/postgresql-parser/pkg/sql/parser"
	"github.com/auxten/postgresql-parser/pkg/sql/sem/tree"
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/parser/lexical"
)

// nowhere is the location of every node.
const nowhere = -1

// Statement returns the tree of one admitted statement, or nil if it is for the second route.
func Statement(text string, tokens []lexical.Token) (node *pg.Node) {
	// The parser evaluates some literals as it goes. A panic there is one more refusal.
	defer func() {
		if recover() != nil {
			node = nil
		}
	}()
	parsed, err := parser.ParseOne(text)
	if err != nil {
		return nil
	}
	c := converter{tokens: tokens}
	node = c.statement(parsed.AST)
	if c.refused || len(c.tokens) > 0 {
		return nil
	}
	return node
}

// A converter holds the tokens not yet accounted for. Once it has refused, it has none,
// and what its methods return is thrown away.
type converter struct {
	tokens  []lexical.Token
	refused bool
}

func (c *converter) refuse() *pg.Node {
	c.tokens, c.refused = nil, true
	return nil
}

// peek returns the text of the next token, or "" if there is none.
func (c *converter) peek() string {
	if len(c.tokens) == 0 {
		return ""
	}
	return c.tokens[0].Text
}

// accept consumes the next token if it is text.
func (c *converter) accept(text string) bool {
	if len(c.tokens) == 0 || c.tokens[0].Text != text {
		return false
	}
	c.tokens = c.tokens[1:]
	return true
}

func (c *converter) expect(texts ...string) {
	for _, text := range texts {
		if !c.accept(text) {
			c.refuse()
		}
	}
}

// take consumes a token of the given kind and returns its text.
func (c *converter) take(kind lexical.Kind) string {
	if len(c.tokens) == 0 || c.tokens[0].Kind != kind {
		c.refuse()
		return ""
	}
	text := c.tokens[0].Text
	c.tokens = c.tokens[1:]
	return text
}

// name consumes the name that the tree has at this place.
func (c *converter) name(want tree.Name) string {
	name := c.take(lexical.Name)
	if name != string(want) {
		c.refuse()
	}
	return name
}

// list converts items that are written with commas between them.
func list[T any](c *converter, items []T, convert func(T) *pg.Node) []*pg.Node {
	if len(items) == 0 {
		return nil
	}
	nodes := make([]*pg.Node, len(items))
	for i, item := range items {
		if i > 0 {
			c.expect(",")
		}
		nodes[i] = convert(item)
	}
	return nodes
}

// parenList is list in parentheses. An empty one is not written at all.
func parenList[T any](c *converter, items []T, convert func(T) *pg.Node) []*pg.Node {
	if len(items) == 0 {
		return nil
	}
	c.expect("(")
	nodes := list(c, items, convert)
	c.expect(")")
	return nodes
}

func (c *converter) nameList(names tree.NameList) []*pg.Node {
	return parenList(c, names, func(name tree.Name) *pg.Node { return str(c.name(name)) })
}

// str is pg.MakeStrNode in one allocation instead of three. It is the commonest node.
func str(s string) *pg.Node {
	var n struct {
		node  pg.Node
		which pg.Node_String_
		value pg.String
	}
	n.value.Sval = s
	n.which.String_ = &n.value
	n.node.Node = &n.which
	return &n.node
}

// builtin returns a name as PostgreSQL's grammar qualifies those that it supplies itself.
func builtin(name string) []*pg.Node { return []*pg.Node{str("pg_catalog"), str(name)} }
