package expr

import (
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
)

// Format returns e as SQL text, with name giving the text of each column.
func Format(e *Expr, name func(ColID) string) string {
	p := printer{name: name}
	p.expr(e)
	return p.String()
}

type printer struct {
	strings.Builder
	name func(ColID) string
}

var infix = map[Op]string{
	OpEq: " = ", OpNe: " <> ", OpLt: " < ", OpLe: " <= ", OpGt: " > ", OpGe: " >= ",
	OpNotDistinct: " IS NOT DISTINCT FROM ", OpAnd: " AND ", OpOr: " OR ",
}

func (p *printer) list(open string, args []*Expr, separator, end string) {
	p.WriteString(open)
	for i, arg := range args {
		if i > 0 {
			p.WriteString(separator)
		}
		p.expr(arg)
	}
	p.WriteString(end)
}

func (p *printer) expr(e *Expr) {
	switch e.Op {
	case OpColumn:
		p.WriteString(p.name(e.Col))
	case OpConst:
		p.WriteString(Literal(e.Type, e.Value))
	case OpParam:
		p.WriteString("$" + strconv.Itoa(e.Index+1))
	case OpCall:
		p.call(e)
	case OpIn:
		p.list("(", e.Args[:1], "", "")
		p.list(" IN (", e.Args[1:], ", ", "))")
	case OpNot:
		p.list("(NOT ", e.Args, "", ")")
	case OpIsNull:
		p.list("(", e.Args, "", " IS NULL)")
	case OpIsNotNull:
		p.list("(", e.Args, "", " IS NOT NULL)")
	case OpCase:
		p.WriteString("CASE")
		last := len(e.Args) - 1
		for i := 0; i < last; i += 2 {
			p.list(" WHEN ", e.Args[i:i+2], " THEN ", "")
		}
		p.list(" ELSE ", e.Args[last:], "", " END")
	case OpCoalesce:
		p.list("COALESCE(", e.Args, ", ", ")")
	case OpLet:
		p.list("(LET "+p.name(e.Col)+" = ", e.Args, " IN ", ")")
	case OpTry:
		p.list("TRY(", e.Args, "", ")")
	case OpSubquery:
		if len(e.Args) == 0 {
			p.WriteString("(" + e.Sub.Label() + ")")
		} else {
			p.list("("+e.Sub.Label()+" ON ", e.Args, ", ", ")")
		}
	default:
		p.list("(", e.Args, infix[e.Op], ")")
	}
}

func (p *printer) call(e *Expr) {
	switch f := e.Func; {
	case f.Kind == function.Cast:
		p.list("(", e.Args, "", ")::"+e.Type.String())
	case f.Kind != function.Operator:
		p.list(f.Name+"(", e.Args, ", ", ")")
	case len(e.Args) == 1:
		p.list("("+f.Name+" ", e.Args, "", ")")
	default:
		p.list("(", e.Args, " "+f.Name+" ", ")")
	}
}

// Literal returns a constant as SQL text.
func Literal(t types.Type, v types.Value) string {
	if v.Null {
		return "NULL::" + t.SQL()
	}
	if t.OID == types.OIDBool {
		return strconv.FormatBool(v.Word != 0)
	}
	text := string(types.AppendText(nil, t, v, nil))
	unsigned := text != "" && text[0] >= '0' && text[0] <= '9'
	if unsigned && (t.OID == types.OIDInt4 || t.OID == types.OIDNumeric && strings.Contains(text, ".")) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'::" + types.Of(t.OID).SQL()
}
