package writetest

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/server/servertest"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// Segments are small, as Pebble's description of a wrong checksum takes time by the square of their size.
func onDirectory(dir string) servertest.Options {
	return servertest.Options{Storage: table.Options{Dir: dir, SegmentRows: 200}, Log: slog.New(slog.DiscardHandler)}
}

// Between them, these meet segments, the tail, delete marks and the index, as readers and as writers.
var damageProbes = [][2]string{
	{"SELECT count(*), sum(id), count(DISTINCT note) FROM ledger WHERE note = md5(id::text)", "2400,3121200,2400"},
	{"SELECT id FROM ledger WHERE id = 777", "777"},
	{"SELECT count(*) FROM ledger a JOIN ledger b USING (note)", "2400"},
	{"INSERT INTO ledger SELECT g, '' FROM generate_series(101, 2500) g ON CONFLICT DO NOTHING", "INSERT 0 0"},
	{"UPDATE ledger SET id = -id", "UPDATE 2400"},
	{"CREATE UNIQUE INDEX ON ledger (note)", "CREATE INDEX"},
	{"DELETE FROM ledger WHERE note > ''", "DELETE 2400"},
	{"VACUUM FULL ledger", "VACUUM"},
	{"ANALYZE ledger", "ANALYZE"},
}

// Whatever happens to a stored file, an answer is right or is XX001.
func TestDamagedFiles(t *testing.T) {
	t.Parallel()
	sound := t.TempDir()
	server := startServer(t, onDirectory(sound))
	c := connect(t, server.URL())
	c.run("CREATE TABLE ledger (id int PRIMARY KEY, note text); INSERT INTO ledger SELECT g, md5(g::text) FROM generate_series(1, 2400) g")
	c.run("INSERT INTO ledger SELECT g, md5(g::text) FROM generate_series(2401, 2500) g; DELETE FROM ledger WHERE id <= 100")
	server.Stop()

	random, named := rand.New(rand.NewPCG(3, 0)), 0
	stored, _ := filepath.Glob(filepath.Join(sound, "store", "*.sst"))
	for _, path := range stored {
		for round := range 2 + *rounds {
			t.Run(fmt.Sprint(filepath.Base(path), "/", round), func(t *testing.T) {
				dir := t.TempDir()
				victim := filepath.Join(dir, "store", filepath.Base(path))
				data, err := os.ReadFile(path)
				if err = errors.Join(err, os.CopyFS(dir, os.DirFS(sound))); err != nil {
					t.Fatal(err)
				}
				switch at := random.IntN(len(data)); round {
				case 0:
					err = os.Remove(victim)
				case 1:
					err = os.Truncate(victim, int64(at))
				default:
					data[at] ^= 1 << random.IntN(8)
					err = os.WriteFile(victim, data, 0o600)
				}
				if err != nil {
					t.Fatal(err)
				}
				named += probeDamage(t, dir)
			})
		}
	}
	if named == 0 {
		t.Error("no statement met the damage")
	}
}

// probeDamage returns how many statements named the table as corrupt.
func probeDamage(t *testing.T, dir string) (named int) {
	server, err := servertest.Start(onDirectory(dir))
	if err != nil {
		if pgerror.From(err).Code != pgerror.DataCorrupted {
			t.Errorf("the start fails with %s: %v", pgerror.From(err).Code, err)
		}
		return 0
	}
	defer server.Stop()
	c := connect(t, server.URL())
	for _, probe := range damageProbes {
		if !strings.HasPrefix(probe[0], "VACUUM") {
			c.run("BEGIN")
		}
		results, err := c.Exec(t.Context(), probe[0]).ReadAll()
		if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Code == "XX001" && strings.Contains(e.Message, `"ledger"`) {
			named++
		} else if err != nil || show(results[0]) != probe[1] {
			t.Errorf("%s gives %v, %v", probe[0], results, err)
		}
		c.run("ROLLBACK")
	}
	c.expect("DROP TABLE ledger; CREATE TABLE ledger AS SELECT 1; TABLE ledger", "1")
	return named
}
