package parser

import (
	"slices"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/pgerror"
)

var routes = map[string]func(string) ([]Statement, error){"Parse": Parse, "ParseFull": ParseFull}

func TestStatementText(t *testing.T) {
	const function = "create function f() returns int begin atomic select 1; select 2; end"
	for sql, want := range map[string][]string{
		"":                                      nil,
		" ; -- nothing\n;":                      nil,
		"/* a */ select 'é;' ;; select 2 -- b;": {"select 'é;'", "select 2"},
		`begin; select $x$;$$;$x$, ";" /*;*/;`:  {"begin", `select $x$;$$;$x$, ";"`},
		"select e'\\';'\n'\\';'; end":           {"select e'\\';'\n'\\';'", "end"},
		function + "; select 3":                 {function, "select 3"},
	} {
		for name, parse := range routes {
			stmts, err := parse(sql)
			var got []string
			for _, stmt := range stmts {
				got = append(got, stmt.Text)
			}
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("%s(%q) = %q, %v; want %q", name, sql, got, err, want)
			}
		}
	}
}

func TestErrors(t *testing.T) {
	const badBytes = `invalid byte sequence for encoding "UTF8": `
	for _, test := range []struct {
		sql      string
		code     pgerror.Code
		message  string
		position int
	}{
		{"selec 1", "42601", `syntax error at or near "selec"`, 1},
		{"select 1; select )", "42601", `syntax error at or near ")"`, 18},
		{"select 'é€' from from", "42601", `syntax error at or near "from"`, 21},
		{"select 'é' +", "42601", "syntax error at end of input", 14},
		{"select 'a", "42601", `unterminated quoted string at or near "'a"`, 8},
		{"select 1 /* a", "42601", `unterminated /* comment at or near "/* a"`, 10},
		{`select e'\`, "42601", `unterminated quoted string at or near "e'\"`, 8},
		{"select 1\x00 + 1", "22021", badBytes + "0x00", 0},
		{"select '\xff'", "22021", badBytes + "0xff", 0},
		{"select '\uFFFD\xc3('", "22021", badBytes + "0xc3 0x28", 0},
		{"select \xe2\x82", "22021", badBytes + "0xe2 0x82", 0},
		{`select e'\xff'`, "22021", badBytes + "0xff", 0},
		{"select 1::float(0)", "22023", "precision for type float must be at least 1 bit", 17},
		{"select f() over (rows unbounded following)", "42P20", "frame start cannot be UNBOUNDED FOLLOWING", 23},
	} {
		for name, parse := range routes {
			_, err := parse(test.sql)
			if err == nil {
				t.Fatalf("%s(%q) gives no error", name, test.sql)
			}
			if got := pgerror.From(err); got.Code != test.code || got.Message != test.message || got.Position != test.position {
				t.Errorf("%s(%q) gives %s %q at %d", name, test.sql, got.Code, got.Message, got.Position)
			}
		}
	}
}

// A shape is a statement that grows by repeating left and right around its middle.
type shape struct{ head, left, middle, right string }

func (s shape) grow(n int) string {
	return s.head + strings.Repeat(s.left, n) + s.middle + strings.Repeat(s.right, n)
}

func TestDepthIsBounded(t *testing.T) {
	chain := strings.Repeat("+1", 100)
	for _, test := range []struct {
		shape
		allowed int
	}{
		{shape{"select ", "", "1", "+1"}, 3990},
		{shape{"select ", "", "a", "||a"}, 3990},
		{shape{"select ", "+-", "a", ""}, 1990},
		{shape{"select ", "not ", "a", ""}, 3990},
		{shape{"select ", "", "a", "::int"}, 3990},
		{shape{"select ", "", "a", " isnull"}, 3990},
		{shape{"select ", "", "a", " in (1)"}, 3990},
		{shape{"select ", "", "a", " collate c"}, 3990},
		{shape{"select ", "", "a", " at time zone b"}, 3990},
		{shape{"select ", "", "a", " between 1 and 2 is null"}, 1990},
		{shape{"", "", "select 1, 2", " union all select 1, 2"}, 3990},
		{shape{"select 1 from ", "", "t", " join t on a and b"}, 3990},
		{shape{"select ", "(", "1", ")"}, 1000},
		{shape{"select ", "f(1, ", "1", ")"}, 1000},
		{shape{"select array", "[", "1", "]"}, 1000},
		{shape{"select ", "(select a or b and ", "1", ")"}, 1000},
		{shape{"", "with a as (", "select 1", ") select 1"}, 1000},
		{shape{"select ", "case when a then ", "1", " end"}, 1000},
		{shape{"select ", "(", "1", chain + ", 1)"}, 30},
		// Keywords that are names here, and quotes that do not open or close a string.
		{shape{"select ", "", "1", "+t.or"}, 3990},
		{shape{"select ", "", "1", chain + "+join(1)"}, 30},
		{shape{"select ", "", "1", chain + "+case when join(1) then 1 end"}, 30},
		{shape{"", "", "select 1", " union select 1 case union select 1 end"}, 1990},
		{shape{"select ", "", "1", `+e'\''+'\'`}, 1990},
		{shape{"select ", "", "1", "+e''\n'\\','"}, 3990},
		{shape{"select ", "", "1", `+$a$,'$a$+",'"/*,/**/'*/+a$$`}, 1300},
	} {
		for name, parse := range routes {
			if _, err := parse(test.grow(test.allowed)); err != nil {
				t.Errorf("%s of %.80q %d times: %v", name, test.shape, test.allowed, err)
			}
			if _, err := parse(test.grow(test.allowed * 2)); err == nil || pgerror.From(err).Code != pgerror.StatementTooComplex {
				t.Errorf("%s of %.80q %d times: %v, want 54001", name, test.shape, test.allowed*2, err)
			}
		}
	}
}

func TestLongFlatListsPass(t *testing.T) {
	for _, list := range []shape{
		{"insert into t values ", "(-1),", "(1)", ""},
		{"select a in (", "-1,", "1)", ""},
		{"select ", "not a and ", "a", ""},
		{"select ", "a between 1 and 2 or ", "a", ""},
		{"select case a ", "when 1 then -1 ", "end", ""},
	} {
		for name, parse := range routes {
			stmts, err := parse(list.grow(100_000))
			if err != nil || stmts[0].Fast != (name == "Parse") {
				t.Errorf("%s of %q: wrong route, or error %v", name, list, err)
			}
		}
	}
}

func TestQuoteIdent(t *testing.T) {
	for name, want := range map[string]string{
		"a_1": "a_1", "update": "update", "json": "json",
		"": `""`, "1a": `"1a"`, "A": `"A"`, "select": `"select"`, "int": `"int"`, `a"b`: `"a""b"`, "é": `"é"`,
	} {
		if got := lexical.QuoteIdent(name); got != want {
			t.Errorf("QuoteIdent(%q) = %s, want %s", name, got, want)
		}
	}
}
