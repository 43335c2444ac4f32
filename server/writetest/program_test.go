package writetest

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/winnowdb/winnow/server/cli"
)

// asProgram makes the test binary the winnow program.
const asProgram = "WINNOW_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

// program is a server in a process of its own.
type program struct {
	url     string
	process *os.Process
	// wait returns what the program logged once it listened, and how it ended.
	wait func() (string, error)
}

// serve starts the program on a data directory.
func serve(t *testing.T, dir string, flags ...string) *program {
	t.Helper()
	cmd := exec.Command(os.Args[0], append([]string{"serve", "--data", dir, "--listen", "127.0.0.1:0"}, flags...)...)
	cmd.Env = append(os.Environ(), asProgram+"=1")
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	p, log := &program{process: cmd.Process}, bufio.NewReader(stderr)
	p.wait = sync.OnceValues(func() (string, error) {
		rest, _ := io.ReadAll(log)
		return string(rest), cmd.Wait()
	})
	t.Cleanup(p.kill)
	for {
		line, err := log.ReadString('\n')
		if _, url, ok := strings.Cut(line, "url="); ok {
			// A full pipe would stop the program.
			go func() { _, _ = p.wait() }()
			p.url = strings.Fields(url)[0] + "?sslmode=disable"
			return p
		}
		if t.Log(line); err != nil {
			t.Fatal("the server ended before it listened")
		}
	}
}

// kill sends SIGKILL, and waits for the end.
func (p *program) kill() {
	_ = p.process.Kill()
	_, _ = p.wait()
}

func (p *program) terminate(t *testing.T) {
	t.Helper()
	if err := p.process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
}

// expectCleanEnd waits for an exit with status 0.
func (p *program) expectCleanEnd(t *testing.T) {
	t.Helper()
	if log, err := p.wait(); err != nil {
		t.Errorf("the server ended with %v:\n%s", err, log)
	}
}
