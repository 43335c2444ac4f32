package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/winnowdb/winnow/storage/progress"
)

const (
	// quietTime is how long the terminal must have been left alone before progress appears on it.
	quietTime  = time.Second
	redrawTime = 200 * time.Millisecond
	// shownSteps leaves out the short steps within longer ones.
	shownSteps = 2
	eraseLine  = "\r\x1b[K"
)

// meter keeps a line of progress on a terminal, and takes it away for whatever else goes on there.
type meter struct {
	board progress.Board
	out   io.Writer
	// columns is the width that the line may take now, or 0 if it must not appear.
	columns func() int
	started time.Time

	mu    sync.Mutex
	drawn bool
	// users counts the reads and writes under way. The last ended at used, perhaps within a line.
	users   int
	used    time.Time
	midLine bool
}

// run draws until stop is called.
func (m *meter) run() (stop func()) {
	ticker, stopped := time.NewTicker(redrawTime), make(chan struct{})
	go func() {
		for {
			select {
			case now := <-ticker.C:
				m.draw(now)
			case <-stopped:
				return
			}
		}
	}()
	return func() {
		ticker.Stop()
		close(stopped)
		m.yield()
	}
}

func (m *meter) draw(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.users > 0 || m.midLine || now.Sub(m.used) < quietTime {
		return
	}
	// A line that reached the last column could wrap, and then not be erased.
	if line := clip(m.line(now), m.columns()-1); line != "" {
		_, _ = io.WriteString(m.out, eraseLine+line) // Progress that cannot be shown is no reason to stop.
		m.drawn = true
	}
}

func (m *meter) line(now time.Time) string {
	var parts []string
	for _, step := range m.board.Steps() {
		text := strings.TrimSpace(step.Verb + " " + strings.ReplaceAll(visible(step.Object), "\n", " "))
		switch done := step.Done(); {
		case step.Total > 0:
			parts = append(parts, fmt.Sprintf("%s %d%%", text, 100*min(done, step.Total)/step.Total))
		case done > 0:
			parts = append(parts, fmt.Sprintf("%s, %d rows", text, done))
		}
	}
	if parts == nil {
		parts = []string{"working"}
	}
	return fmt.Sprintf("[%v] %s", now.Sub(m.started).Truncate(time.Second), strings.Join(parts[:min(len(parts), shownSteps)], "; "))
}

// clip returns the start of a line that fits in so many cells.
func clip(line string, cells int) string {
	for at, r := range line {
		if cells -= displayWidth(string(r)); cells < 0 {
			return line[:at]
		}
	}
	return line
}

// yield clears the line, and keeps it away until resume is told what has passed on the terminal.
func (m *meter) yield() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.users++; m.drawn {
		_, _ = io.WriteString(m.out, eraseLine)
		m.drawn = false
	}
}

func (m *meter) resume(passed []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.users, m.used = m.users-1, time.Now(); len(passed) > 0 {
		m.midLine = passed[len(passed)-1] != '\n'
	}
}

// sharedWriter is a stream that may show on the meter's terminal.
type sharedWriter struct {
	meter *meter
	to    io.Writer
}

func (w sharedWriter) Write(p []byte) (int, error) {
	w.meter.yield()
	defer w.meter.resume(p)
	return w.to.Write(p)
}

// sharedReader is what the user types there.
type sharedReader struct {
	meter *meter
	from  io.Reader
}

func (r sharedReader) Read(p []byte) (int, error) {
	r.meter.yield()
	defer r.meter.resume(nil)
	return r.from.Read(p)
}
