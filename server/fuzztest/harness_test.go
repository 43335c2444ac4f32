package fuzztest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/server/cli"
	"github.com/winnowdb/winnow/sql/pgerror"
)

var seed = flag.Uint64("seed", 1, "the seed of the random choices")

const (
	// asProgram makes the test binary the winnow program.
	asProgram = "WINNOW_TEST_AS_PROGRAM"
	// memoryCap is what the kernel grants the program, threads' stacks and garbage included. Asking for more ends it.
	memoryCap = 2 << 30
	// patience tells a hang from a busy machine.
	patience = 2 * time.Minute
	// succeeded is the SQLSTATE of no error.
	succeeded = "00000"
)

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) == "" {
		os.Exit(m.Run())
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: memoryCap, Max: memoryCap}); err != nil {
		fmt.Fprintln(os.Stderr, "running without a cap on memory:", err)
	}
	os.Exit(cli.Main())
}

// program is a running server and one session of it.
type program struct {
	t *testing.T
	// dir is a folder that SQL may read and write.
	dir, url string
	process  *os.Process
	ended    chan struct{}
	conn     *pgconn.PgConn
}

var (
	listening = regexp.MustCompile(`postgres://[^\s"]+`)
	lastWords = regexp.MustCompile(`(?ms)^(runtime|fatal error|panic|SIG\w+): .*`)
)

func start(t *testing.T) *program { return startWithin(t, "256MB") }

func startWithin(t *testing.T, memoryLimit string) *program {
	t.Helper()
	p := &program{t: t, dir: t.TempDir(), ended: make(chan struct{})}
	log, err := os.Create(filepath.Join(p.dir, "log"))
	p.check(err)
	cmd := exec.Command(os.Args[0], "serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--allow-path", p.dir, "--memory-limit", memoryLimit)
	cmd.Env, cmd.Stderr = append(os.Environ(), asProgram+"=1"), log
	p.check(errors.Join(cmd.Start(), log.Close()))
	p.process = cmd.Process
	go func() {
		defer close(p.ended)
		_ = cmd.Wait()
	}()
	t.Cleanup(func() {
		_ = p.process.Kill()
		<-p.ended
	})
	for p.url == "" {
		select {
		case <-p.ended:
			t.Fatalf("the server ended before it listened:\n%s", p.log())
		case <-time.After(10 * time.Millisecond):
			p.url = listening.FindString(p.log())
		}
	}
	p.url += "?sslmode=disable"
	p.reconnect()
	t.Cleanup(func() { _ = p.conn.Close(context.Background()) })
	return p
}

func (p *program) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *program) log() string {
	text, err := os.ReadFile(filepath.Join(p.dir, "log"))
	p.check(err)
	return string(text)
}

// reconnect replaces the session with a new one.
func (p *program) reconnect() {
	p.t.Helper()
	if p.conn != nil {
		_ = p.conn.Close(p.t.Context())
	}
	conn, err := pgconn.Connect(p.t.Context(), p.url)
	p.check(err)
	p.conn = conn
}

// run runs statements that must succeed, and returns the rows of the last.
func (p *program) run(sql string) [][][]byte {
	p.t.Helper()
	results, err := p.conn.Exec(p.t.Context(), sql).ReadAll()
	if err != nil {
		p.t.Fatalf("%.500s: %v", sql, err)
	}
	return results[len(results)-1].Rows
}

// try runs statements, drops their rows, and returns their SQLSTATE.
func (p *program) try(sql string) string {
	p.t.Helper()
	return p.judge(sql, func(ctx context.Context) error { return p.conn.Exec(ctx, sql).Close() })
}

// judge returns the SQLSTATE of a request. An internal error fails the test, and a crash or a hang ends it.
func (p *program) judge(what string, request func(context.Context) error) string {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	err := request(ctx)
	if err == nil {
		return succeeded
	}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		if e.Code == string(pgerror.InternalError) {
			log := p.log()
			p.t.Errorf("%.20000s\n%v\n%s", what, err, log[max(0, len(log)-3000):])
		}
		return e.Code
	}
	// A program that still runs answers this with the stacks of its goroutines.
	_ = p.process.Signal(syscall.SIGQUIT)
	<-p.ended
	p.t.Fatalf("%.20000s\ncrashed or hung: %v\n%.60000s", what, err, lastWords.FindString(p.log()))
	return ""
}
