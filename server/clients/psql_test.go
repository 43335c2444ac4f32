//go:build clients

package clients

import (
	"regexp"
	"strings"
	"testing"
)

// The owner of schema public, and sizes on disk, are not the same in both servers.
var ownFacts = strings.NewReplacer("pg_database_owner", "postgres")

var size = regexp.MustCompile(`\|\d+ (bytes|kB)\|`)

func TestPsql(t *testing.T) {
	winnow, postgres := twins(t, readFile(t, "schema.sql"))
	for command := range strings.Lines(readFile(t, "describe.psql")) {
		t.Run(strings.TrimSpace(command), func(t *testing.T) {
			output := func(d database) string {
				return size.ReplaceAllString(ownFacts.Replace(d.psql(t, "\\a\n"+command)), "|SIZE|")
			}
			same(t, output(winnow), output(postgres))
		})
	}
}

func TestPsqlCopy(t *testing.T) {
	winnow, postgres := twins(t, readFile(t, "schema.sql"))
	script := strings.ReplaceAll(`
		\copy customers TO 'FILE' (FORMAT csv, HEADER)
		DELETE FROM "Odd Name"; DELETE FROM customers;
		\copy customers FROM 'FILE' csv header
		\copy (SELECT *, tableoid::regclass FROM customers ORDER BY id) TO STDOUT
	`, "FILE", t.TempDir()+"/customers.csv")
	same(t, winnow.psql(t, script), postgres.psql(t, script))
}
