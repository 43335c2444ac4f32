package parser

import (
	"flag"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/auxten/postgresql-parser/pkg/sql/lex"
	pg_query "github.com/pganalyze/pg_query_go/v6"
)

var (
	seed   = flag.Uint64("parser.seed", 1, "seed of the generated and mutated statements")
	rounds = flag.Int("parser.rounds", 4000, "number of generated and of mutated statements")
)

// grammar is ambiguous on purpose, so that the parsers' precedences decide. Words in
// upper case are rules, and the first choice of each leads soonest to an end.
var grammar = map[string]string{
	"STMT": `QUERY | QUERY | select E | select E | insert into t QUERY | insert into t ( NAME ) QUERY returning TARGET |
		update t ALIAS set NAME = E | update t set a = E , b = E from TABLE where E | delete from t ALIAS where E`,
	"QUERY": `select TARGET | select distinct TARGET , TARGET from TABLE , TABLE | select TARGET from TABLE where E |
		select * from TABLE | select E from t group by E having E | values ( E , E ) | ( QUERY ) | QUERY SETOP QUERY |
		QUERY order by E desc | QUERY limit E | QUERY offset E | with NAME as ( STMT ) QUERY`,
	"SETOP":  `union | union all | intersect | except | except all`,
	"TARGET": `E | E ALIAS | * | t . *`,
	"ALIAS":  `x | as NAME`,
	"TABLE": `t | NAME ALIAS | s . t | ( QUERY ) ALIAS | f ( E ) | TABLE JOIN TABLE on E | TABLE JOIN TABLE using ( a ) |
		TABLE cross join TABLE | TABLE natural JOIN TABLE | ( TABLE JOIN TABLE on E ) | ( TABLE cross join TABLE ) ALIAS`,
	"JOIN": `join | inner join | left join | right outer join | full join`,
	"E": `ATOM | ATOM | ATOM | ATOM | ATOM | ATOM | E OP E | E OP E | E OP E | E OP E | - E | not E | ( E ) | E is null |
		E is not null | E :: TYPE | cast ( E as TYPE ) | E between E and E | E not between E and E | E in ( E ) |
		E not in ( E , E ) | E in ( QUERY ) | ( QUERY ) | exists ( QUERY ) | case when E then E else E end | f ( E ) |
		( E , E ) | coalesce ( E ) | substring ( E from E for E ) | extract ( day from E )`,
	"OP": `+ | - | * | / | = | < | >= | <> | and | and | or | or | like | not like`,
	"ATOM": `a | NAME | t . NAME | 1 | 0 | 2.5 | 3000000000 | 'x' | null | true | $1 | default | TYPE '1' |
		interval '1' day`,
	"NAME": `b | name | year | date | key | double | first | index`,
	"TYPE": `int | int4 | text | date | numeric ( 5 , 0 ) | varchar ( 3 ) | double precision | timestamp | interval`,
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func generate(r *rand.Rand, symbol string, depth int) []string {
	rule, ok := grammar[symbol]
	if !ok {
		return []string{symbol}
	}
	choices := strings.Split(rule, "|")
	if depth < 0 {
		choices = choices[:1]
	}
	var tokens []string
	for part := range strings.FieldsSeq(pick(r, choices)) {
		tokens = append(tokens, generate(r, part, depth-1)...)
	}
	return tokens
}

// agreeOften checks many statements, of which the first route must take one in atLeast.
func agreeOften(t *testing.T, atLeast int, statement func(*rand.Rand) string) {
	r := rand.New(rand.NewPCG(*seed, 0))
	taken := 0
	for range *rounds {
		if agree(t, statement(r)) {
			taken++
		}
	}
	t.Logf("the first route takes %d of %d", taken, *rounds)
	if taken*atLeast < *rounds {
		t.Error("that is too few to show that the routes agree")
	}
}

func TestGeneratedStatementsAgree(t *testing.T) {
	agreeOften(t, 2, func(r *rand.Rand) string {
		return strings.Join(generate(r, "STMT", 2+r.IntN(4)), " ")
	})
}

func TestMutatedStatementsAgree(t *testing.T) {
	token := regexp.MustCompile(`'[^']*'|[\w$]+|::|[<>!=]+|\S`)
	known := corpus(t, "first.sql")
	vocabulary := token.FindAllString(strings.Join(append(corpus(t, "second.sql"), known...), " "), -1)
	slices.Sort(vocabulary)
	vocabulary = append(slices.Compact(vocabulary), "\n", "\r", "\f", "\v", "--", "/*", "*/", "/**/", "'", "e")
	agreeOften(t, 20, func(r *rand.Rand) string {
		tokens := generate(r, "STMT", 1+r.IntN(3))
		if r.IntN(3) == 0 {
			tokens = token.FindAllString(pick(r, known), -1)
		}
		for range 1 + r.IntN(2) {
			tokens = mutate(r, tokens, pick(r, vocabulary))
		}
		return strings.Join(tokens, " ")
	})
}

func mutate(r *rand.Rand, tokens []string, extra string) []string {
	if len(tokens) < 2 {
		return append(tokens, extra)
	}
	i := 1 + r.IntN(len(tokens)-1)
	switch r.IntN(5) {
	case 0:
		return slices.Delete(tokens, i, i+1)
	case 1:
		return slices.Insert(tokens, i+1, extra)
	case 2:
		tokens[i] = extra
	case 3:
		tokens[i-1], tokens[i] = tokens[i], tokens[i-1]
	case 4:
		return slices.Replace(tokens, i-1, i+1, tokens[i-1]+tokens[i])
	}
	return tokens
}

// TestKeywordsAsNamesAgree puts each keyword of either parser wherever a name can stand.
func TestKeywordsAsNamesAgree(t *testing.T) {
	keywords := maps.Clone(lex.KeywordsCategories)
	for name := range pg_query.Token_value {
		keywords[strings.TrimSuffix(strings.ToLower(name), "_p")] = ""
	}
	places := []string{
		"select @", "select 1 @", "select 1 as @", "select @.a, a.@", "select @(1)", "select @ 'a'", "select a::@",
		"select f() @", "select interval '1' @", "select a::int @", "select 1 group by @(a)", "select 1 order by @",
		"select * from @", "select * from t @", "select * from @(1)", "select * from @ first",
		"with @ as (select 1) select 1", "with @ (a) as (select 1) select 1", "insert into @ (@) values (1)",
		"update @ @ set @ = 1", "delete from t @ where @ returning @",
	}
	for _, place := range places {
		taken := 0
		for keyword := range keywords {
			if agree(t, strings.ReplaceAll(place, "@", keyword)) {
				taken++
			}
		}
		if taken == 0 {
			t.Errorf("the first route takes no keyword in %s", place)
		}
	}
}
