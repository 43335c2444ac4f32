package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/winnowdb/winnow/storage/progress"
)

func TestMeterKeepsClearOfOtherOutput(t *testing.T) {
	var screen strings.Builder
	start, columns := time.Now(), 80
	m := &meter{out: &screen, columns: func() int { return columns }, started: start, used: start}
	expect := func(after time.Duration, want string) {
		t.Helper()
		if m.draw(start.Add(after)); screen.String() != want {
			t.Errorf("after %v: got %q, want %q", after, screen.String(), want)
		}
		screen.Reset()
	}
	expect(quietTime/2, "")
	expect(time.Hour, eraseLine+"[1h0m0s] working")

	copying, scan := m.board.Begin("copying", "", 0), m.board.Begin("scanning", "t\x1b", 8)
	scan.Advance(2)
	expect(time.Hour, eraseLine+`[1h0m0s] scanning t\x1B 25%`)
	copying.Advance(70)
	expect(time.Hour, eraseLine+`[1h0m0s] copying, 70 rows; scanning t\x1B 25%`)

	scan.End()
	_, _ = sharedWriter{m, &screen}.Write([]byte("half a"))
	expect(time.Hour, eraseLine+"half a")
	_, _ = sharedWriter{m, &screen}.Write([]byte(" line\n"))
	columns = 17
	expect(time.Hour, " line\n"+eraseLine+"[1h0m0s] copying")
	columns = 0
	expect(time.Hour, "")
}

func TestNoProgressWithoutATerminal(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	ctx, _, stop := showProgress(t.Context(), streams{err: file})
	if stop(); progress.Of(ctx) != nil {
		t.Error("a file gets progress")
	}
}

// interruptAt runs a command, and interrupts it once some of a step with that verb is done.
func interruptAt(t *testing.T, verb string, args ...string) {
	var board progress.Board
	ctx, cancel := context.WithCancel(progress.With(t.Context(), &board))
	defer cancel()
	go func() {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			for _, step := range board.Steps() {
				if step.Verb == verb && step.Done() > 0 {
					cancel()
				}
			}
		}
	}()
	var stderr strings.Builder
	if status := run(ctx, args, nil, io.Discard, &stderr); status != interruptedStatus || !strings.Contains(stderr.String(), "57014") {
		t.Errorf("%q: status %d: %s", args, status, &stderr)
	}
	if steps := board.Steps(); len(steps) > 0 {
		t.Errorf("%q: %s has not ended", args, steps[0].Verb)
	}
}

func TestInterruptLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	const endless = "SELECT g % 2 AS k, g FROM generate_series(1, 1000000000000) g"
	for _, format := range []string{"csv", "parquet"} {
		interruptAt(t, "copying", "query", "COPY ("+endless+") TO '"+dir+"/out' (FORMAT "+format+")")
	}
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestScansShowProgress(t *testing.T) {
	dir := t.TempDir()
	interruptAt(t, "scanning", "query", "COPY (SELECT generate_series(0, 1) AS n) TO '"+dir+"/t.parquet' (FORMAT parquet, ROW_GROUP_SIZE 1);"+
		"SELECT count(*) FROM read_parquet('"+dir+"/t.parquet'), generate_series(1, n * 1000000000000)")
}

// stalled is an input on which the user types nothing more, and presses Ctrl-C.
type stalled struct {
	interrupt context.CancelFunc
	end       <-chan struct{}
}

func (s stalled) Read([]byte) (int, error) {
	s.interrupt()
	<-s.end
	return 0, io.EOF
}

func TestInterruptEndsAWaitForInput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	args := []string{"query", "CREATE TABLE t (n int); COPY t FROM STDIN"}
	if status := run(ctx, args, stalled{cancel, t.Context().Done()}, io.Discard, io.Discard); status != interruptedStatus {
		t.Errorf("status %d", status)
	}
}
