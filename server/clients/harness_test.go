//go:build clients

package clients

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/server/servertest"
)

// database is a database that a client can reach as the superuser postgres, without a password.
type database struct{ host, port, name string }

func (d database) url() string {
	return fmt.Sprintf("postgresql://postgres@%s/%s", net.JoinHostPort(d.host, d.port), d.name)
}

func (d database) jdbcURL() string {
	return fmt.Sprintf("jdbc:postgresql://%s/%s?user=postgres", net.JoinHostPort(d.host, d.port), d.name)
}

// The interpreter and the driver that Debian's packages install.
const (
	python  = "/usr/bin/python3"
	jdbcJar = "/usr/share/java/postgresql.jar"
)

var pgProgram = servertest.PostgresProgram

// newWinnow starts a server that lasts as long as the test.
func newWinnow(t *testing.T, options servertest.Options) database {
	t.Helper()
	server, err := servertest.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	host, port, err := net.SplitHostPort(server.Address)
	if err != nil {
		t.Fatal(err)
	}
	return database{host, port, "postgres"}
}

// run runs a program on the given input and returns what it prints. The test ends if it fails.
func run(t *testing.T, input, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	// The user's PG variables must not send a client elsewhere.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "LC_ALL=C.UTF-8", "TZ=UTC"}
	cmd.Stdin = strings.NewReader(input)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}

// psql runs a script, which must have no error.
func (d database) psql(t *testing.T, script string) string {
	t.Helper()
	return run(t, script, pgProgram("psql"), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", d.url())
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// twins returns a database of each server, with the same script run in both.
func twins(t *testing.T, script string) (winnow, postgres database) {
	t.Helper()
	winnow, postgres = newWinnow(t, servertest.Options{}), newPostgres(t)
	postgres.psql(t, script)
	winnow.psql(t, script)
	return winnow, postgres
}

// same fails the test, with a diff, unless Winnow's output is PostgreSQL's.
func same(t *testing.T, winnow, postgres string) {
	t.Helper()
	if strings.TrimSpace(postgres) == "" {
		t.Fatal("there is no output to compare")
	}
	if winnow == postgres {
		return
	}
	cmd := exec.CommandContext(t.Context(), "diff", "-U1", "postgres", "winnow")
	cmd.Dir = t.TempDir()
	for name, text := range map[string]string{"winnow": winnow, "postgres": postgres} {
		if err := os.WriteFile(filepath.Join(cmd.Dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// diff's status says only that they differ.
	difference, _ := cmd.CombinedOutput()
	t.Errorf("the outputs differ:\n%s", difference)
}
