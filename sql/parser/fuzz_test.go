package parser

import (
	"testing"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// The lexical pass must cut any text as the grammar does, and the first route give the second's tree.
func FuzzParse(f *testing.F) {
	for _, sql := range []string{
		"SELECT a, count(*) FROM t JOIN u ON t.a = u.b WHERE a BETWEEN 1 AND $1 AND b NOT LIKE 'x''' GROUP BY 1 ORDER BY 2 DESC LIMIT 1.5e3",
		"WITH c AS (VALUES (1), (-2)) SELECT CASE WHEN a IN (1, 2) THEN a::int END FROM c UNION ALL SELECT NULL",
		"INSERT INTO t (a) VALUES (1); UPDATE t SET a = a + 1 WHERE b IS NULL; DELETE FROM t -- all\n",
		`SELECT $x$ ; $x$, E'\'', U&"a", "b;" /* /* ; */ */, x'1f', a[1:2];;`,
	} {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if _, err := ParseFull(sql); err != nil && pgerror.From(err).Code == pgerror.InternalError {
			t.Fatal(err)
		}
		agree(t, sql)
	})
}
