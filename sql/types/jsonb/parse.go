package jsonb

import (
	"slices"
	"unsafe"

	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// maxDepth bounds nesting, since a stack overflow would end the process.
const maxDepth = 10000

var errTooDeep = pgerror.New(pgerror.StatementTooComplex, "stack depth limit exceeded").WithDetail("JSON is nested more than %d deep.", maxDepth)

// Parse reads text as jsonb: objects are as NewObject makes them, and numbers as numeric prints them.
func Parse(text string) (Value, error) { return parse(text, canonical) }

// ParseJSON reads text as json: keys keep their order and their repeats, and numbers their spelling.
func ParseJSON(text string) (Value, error) { return parse(text, verbatim) }

// Validate checks text as the input of json does, which does not ask what escapes stand for.
func Validate(text string) error {
	_, err := parse(text, checkOnly)
	return err
}

type mode uint8

const (
	checkOnly mode = iota
	verbatim
	canonical
)

type parser struct {
	text string
	mode mode
	// token is the next token, and ends at end. It is empty at the end of the text.
	token string
	end   int
	// contents is what a string token stands for.
	contents string
	// size is the bytes of the tree so far.
	size int
}

func parse(text string, m mode) (Value, error) {
	p := parser{text: text, mode: m}
	if err := p.advance(); err != nil {
		return Value{}, err
	}
	v, err := p.value(0)
	if err == nil && p.token != "" {
		return Value{}, p.expected("end of input")
	}
	return v, err
}

var errSyntax = pgerror.New(pgerror.InvalidTextRepresentation, "invalid input syntax for type json")

func (p *parser) expected(what string) error {
	if p.token == "" {
		return errSyntax.WithDetail("The input string ended unexpectedly.")
	}
	return errSyntax.WithDetail(`Expected %s, but found "%s".`, what, p.token)
}

func (p *parser) value(depth int) (v Value, err error) {
	start := p.end - len(p.token)
	switch token := p.token; {
	case depth > maxDepth:
		err = errTooDeep
	case token == "[":
		v, err = p.container(Array, "]", depth)
	case token == "{":
		v, err = p.container(Object, "}", depth)
	case token == "null":
	case token == "true" || token == "false":
		v = Value{Kind: Bool, Text: token}
	case p.atString():
		v = Value{Kind: String, Text: p.contents}
	case token != "" && (token[0] == '-' || isDigit(token[0])):
		v = Value{Kind: Number, Text: token}
		if p.mode == canonical {
			v.Text, err = canonicalNumber(token)
		}
	default:
		err = p.expected("JSON value")
	}
	if err != nil {
		return Value{}, err
	}
	v.Raw = p.text[start:p.end]
	return v, p.advance()
}

func (p *parser) atString() bool { return p.token != "" && p.token[0] == '"' }

// container reads an array or object up to its closing bracket.
func (p *parser) container(kind Kind, closer string, depth int) (Value, error) {
	v := Value{Kind: kind}
	for first := true; first || p.token == ","; first = false {
		if err := p.advance(); err != nil || first && p.token == closer {
			return v, err
		}
		if kind == Object {
			if p.mode != checkOnly {
				v.Keys = append(v.Keys, p.contents)
			}
			if err := p.key(first); err != nil {
				return v, err
			}
		}
		elem, err := p.value(depth + 1)
		if err != nil {
			return v, err
		}
		if p.mode != checkOnly {
			p.size += int(unsafe.Sizeof(elem)) + len(elem.Text)
			memory.Require(p.size)
			v.Elems = append(v.Elems, elem)
		}
	}
	if p.token != closer {
		return v, p.expected(`"," or "` + closer + `"`)
	}
	if p.mode == canonical && !ascending(v.Keys) {
		v = NewObject(v.Keys, v.Elems)
	}
	return v, nil
}

func ascending(keys []string) bool {
	// Equal keys count as out of order.
	return slices.IsSortedFunc(keys, func(later, earlier string) int { return compareKeys(later, earlier) - 1 })
}

// key passes over a key and its colon.
func (p *parser) key(first bool) error {
	switch {
	case p.atString():
	case first:
		return p.expected(`string or "}"`)
	default:
		return p.expected("string")
	}
	if err := p.advance(); err != nil {
		return err
	}
	if p.token != ":" {
		return p.expected(`":"`)
	}
	return p.advance()
}
