package cli

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/parquet-go/parquet-go"
)

func writePets(t *testing.T) string {
	type pet struct {
		Name string `parquet:"name"`
	}
	path := filepath.Join(t.TempDir(), "pets.parquet")
	if err := parquet.WriteFile(path, []pet{{"Rex"}, {"Tom"}}); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCommands(t *testing.T) {
	pets := writePets(t)
	const mixed = `SELECT * FROM (VALUES (1.50, 'a,"b"', true), ('NaN', '', false), (NULL, E'日本\nx\x1b', NULL)) v (amount, note, ok)`
	readPets := "SELECT count(*) FROM read_parquet('" + pets + "')"
	for _, c := range []struct {
		name           string
		args           []string
		stdout, stderr string
	}{
		{"table", []string{"query", "SET jit = off; " + mixed}, `SET
 amount | note  | ok
--------+-------+----
   1.50 | a,"b" | t
    NaN |       | f
        | 日本 +|
        | x\x1B |
(3 rows)
`, ""},
		{"csv", []string{"query", "--format", "csv", mixed}, "amount,note,ok\n1.50,\"a,\"\"b\"\"\",t\nNaN,\"\",f\n,\"日本\nx\x1b\",\n", ""},
		{"json", []string{"query", "--format", "json", mixed + "; SELECT 1 WHERE false"}, `[
{"amount":1.50,"note":"a,\"b\"","ok":true},
{"amount":"NaN","note":"","ok":false},
{"amount":null,"note":"日本\nx\u001b","ok":null}
]
[]
`, ""},
		{"standard input", []string{"query", "--format=csv", "-", pets}, "name\nRex\nTom\n", ""},
		{"any path", []string{"query", "--format=csv", readPets}, "count\n2\n", ""},
		{"a path not allowed", []string{"query", "--allow-path", t.TempDir(), readPets}, "", "SQLSTATE 42501"},
		{"position", []string{"query", "SELECT\n'é', x"}, "", "(SQLSTATE 42703)\nLINE 2: 'é', x\n             ^\n"},
		{"a missing path", []string{"query", "SELECT", pets + ".gone"}, "", "pets.parquet.gone"},
		{"no SQL", []string{"query"}, "", "Usage: winnow query [flags] SQL [PATH...]"},
		{"an unknown format", []string{"query", "--format=xml", "SELECT"}, "", "use table, csv or json"},
		{"a bad size", []string{"serve", "--memory-limit=lots"}, "", "as in 256MB"},
		{"not loopback", []string{"serve", "--data", t.TempDir(), "--listen=:0"}, "", "only loopback"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var stdout, stderr strings.Builder
			status := run(t.Context(), c.args, strings.NewReader("TABLE pets ORDER BY 1"), &stdout, &stderr)
			if stdout.String() != c.stdout || !strings.Contains(stderr.String(), c.stderr) || (status != 0) != (c.stderr != "") {
				t.Errorf("status %d\nstdout:\n%s\nstderr:\n%s", status, &stdout, &stderr)
			}
		})
	}
}

// interrupter ends a context once output has begun.
type interrupter struct{ cancel context.CancelFunc }

func (i interrupter) Write(p []byte) (int, error) {
	i.cancel()
	return len(p), nil
}

func TestInterruptedQuery(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stderr strings.Builder
	status := run(ctx, []string{"query", "SELECT * FROM generate_series(1, 1000000000000)"}, nil, interrupter{cancel}, &stderr)
	if status == 0 || !strings.Contains(stderr.String(), "57014") {
		t.Errorf("status %d: %s", status, &stderr)
	}
}

func TestServe(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	data, profile := filepath.Join(t.TempDir(), "data"), filepath.Join(t.TempDir(), "cpu.prof")
	args := []string{"serve", "--listen=127.0.0.1:0", "--data", data, "--cpu-profile", profile, writePets(t)}
	log, logWriter := io.Pipe()
	status := make(chan int)
	go func() { status <- run(ctx, args, nil, io.Discard, logWriter) }()

	line, _ := bufio.NewReader(log).ReadString('\n')
	_ = log.Close()
	_, url, ok := strings.Cut(strings.TrimSpace(line), "url=")
	if !ok {
		t.Fatal(line)
	}
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(ctx) }()
	var name string
	if err := conn.QueryRow(ctx, "SELECT max(name) FROM pets").Scan(&name); err != nil || name != "Tom" {
		t.Errorf("got %q, %v", name, err)
	}
	stop()
	if status := <-status; status != 0 {
		t.Errorf("status %d", status)
	}
	for _, path := range []string{data, profile} {
		if _, err := os.Stat(path); err != nil {
			t.Error(err)
		}
	}
}

func TestByteSize(t *testing.T) {
	for text, want := range map[string]byteSize{
		"256MB": 256 << 20, "4GB": 4 << 30, "1.5 gib": 3 << 29, "2048k": 2 << 20, "1048576": 1 << 20,
		"": 0, "0": 0, "-1GB": 0, "4": 0, "4XB": 0, "99999999999TB": 0,
	} {
		var got byteSize
		if err := got.Set(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: expected %d, got %d, %v", text, want, got, err)
		}
	}
}
