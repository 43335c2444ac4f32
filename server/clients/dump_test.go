//go:build clients

package clients

import (
	"regexp"
	"testing"

	"github.com/winnowdb/winnow/server/servertest"
)

// dumpNoise matches comments, the random key of \restrict, and the owner of schema public, which differs.
var dumpNoise = regexp.MustCompile(`(?m)^(--.*|\\(un)?restrict .*|ALTER SCHEMA public OWNER .*|)\n`)

func (d database) dump(t *testing.T) string {
	t.Helper()
	return run(t, "", pgProgram("pg_dump"), d.url())
}

func TestDump(t *testing.T) {
	winnow, postgres := twins(t, readFile(t, "schema.sql"))
	ours, theirs := winnow.dump(t), postgres.dump(t)
	same(t, dumpNoise.ReplaceAllString(ours, ""), dumpNoise.ReplaceAllString(theirs, ""))

	// Restoring parses the definitions once more, after which PostgreSQL may print them otherwise.
	restored := func(t *testing.T, d database, dump string) string {
		d.psql(t, "CREATE ROLE analyst; CREATE ROLE readers;\n"+dump)
		return dumpNoise.ReplaceAllString(d.dump(t), "") + d.psql(t, readFile(t, "after_restore.sql"))
	}
	want := restored(t, newPostgres(t), theirs)
	t.Run("Winnow into PostgreSQL", func(t *testing.T) { same(t, restored(t, newPostgres(t), ours), want) })
	t.Run("Winnow into Winnow", func(t *testing.T) { same(t, restored(t, newWinnow(t, servertest.Options{}), ours), want) })
	t.Run("PostgreSQL into Winnow", func(t *testing.T) { same(t, restored(t, newWinnow(t, servertest.Options{}), theirs), want) })
}
