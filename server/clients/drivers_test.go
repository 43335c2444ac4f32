//go:build clients

package clients

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/winnowdb/winnow/server/pgwire"
	"github.com/winnowdb/winnow/server/servertest"
)

// Each program in testdata/drivers takes a host, a port and a database, and prints what its driver gave it.
func driver(name string) string { return filepath.Join("testdata", "drivers", name) }

// sameAsPostgres runs a program against both servers.
func sameAsPostgres(t *testing.T, program string, args ...string) {
	t.Helper()
	winnow, postgres := twins(t, readFile(t, "drivers/setup.sql"))
	against := func(d database) string { return run(t, "", program, append(args, d.host, d.port, d.name)...) }
	want := against(postgres)
	same(t, against(winnow), want)
}

func TestPythonDrivers(t *testing.T) {
	for _, name := range []string{"psycopg2", "psycopg3", "asyncpg", "pandas", "odbc"} {
		t.Run(name, func(t *testing.T) { sameAsPostgres(t, python, "-B", driver("with_"+name+".py")) })
	}
}

func TestJDBCStatements(t *testing.T) {
	sameAsPostgres(t, "java", "-cp", jdbcJar, driver("Statements.java"))
}

// nodeProgram returns the path of a program in testdata/node, once the packages of that folder are installed.
func nodeProgram(t *testing.T, name string) string {
	t.Helper()
	if _, err := os.Stat("testdata/node/node_modules"); err != nil {
		install := exec.CommandContext(t.Context(), "npm", "ci", "--prefix=testdata/node", "--ignore-scripts", "--no-audit", "--no-fund")
		if out, err := install.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", install, err, out)
		}
	}
	return filepath.Join("testdata", "node", name)
}

func TestNodePostgres(t *testing.T) { sameAsPostgres(t, "node", nodeProgram(t, "with_pg.mjs")) }

func TestLoginWithTLSAndSCRAM(t *testing.T) {
	certificate, key, err := servertest.WriteCertificate(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	secure, err := pgwire.LoadTLS(certificate, key)
	if err != nil {
		t.Fatal(err)
	}
	d := newWinnow(t, servertest.Options{Adjust: func(s *pgwire.Server) { s.TLS = secure }})
	d.psql(t, "CREATE USER ann PASSWORD 'sésame'")
	// Each program logs in with the right password and with a wrong one.
	const once = "ann TLSv1.3\nrefused\n"
	for want, command := range map[string][]string{
		"jdbc " + once: {"java", "-cp", jdbcJar, driver("Login.java")},
		"node " + once: {"node", nodeProgram(t, "login.mjs")},
		"psycopg2 " + once + "psycopg3 " + once + "asyncpg " + once + "odbc " + once: {python, "-B", driver("login.py")},
	} {
		if got := run(t, "", command[0], append(command[1:], d.host, d.port, certificate)...); got != want {
			t.Errorf("expected:\n%sgot:\n%s", want, got)
		}
	}
}
