package cli

import (
	"context"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/winnowdb/winnow/storage/progress"
)

// streams is a command's standard input, output and error.
type streams struct {
	in       io.Reader
	out, err io.Writer
}

// showProgress shows the progress of the returned context's work until stop is called, if the
// standard error is a terminal. The streams that it returns keep clear of that line.
func showProgress(ctx context.Context, s streams) (_ context.Context, _ streams, stop func()) {
	terminal, ok := s.err.(*os.File)
	if !ok || !isTerminal(terminal) || os.Getenv("TERM") == "dumb" {
		return ctx, s, func() {}
	}
	now := time.Now()
	m := &meter{out: terminal, columns: func() int { return freeColumns(terminal) }, started: now, used: now}
	s.err = sharedWriter{m, s.err}
	// What goes into a pipe may come out on the same terminal.
	if file, ok := s.out.(*os.File); !ok || isTerminal(file) || isPipe(file) {
		s.out = sharedWriter{m, s.out}
	}
	if file, ok := s.in.(*os.File); ok && isTerminal(file) {
		s.in = sharedReader{m, s.in}
	}
	return progress.With(ctx, &m.board), s, m.run()
}

func isTerminal(f *os.File) bool {
	_, err := unix.IoctlGetWinsize(int(f.Fd()), unix.TIOCGWINSZ)
	return err == nil
}

func isPipe(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0
}

// freeColumns returns a terminal's width, or 0 while the program runs in its background.
func freeColumns(terminal *os.File) int {
	const usual = 80
	if group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP); err == nil && group != unix.Getpgrp() {
		return 0
	}
	if size, err := unix.IoctlGetWinsize(int(terminal.Fd()), unix.TIOCGWINSZ); err == nil && size.Col > 0 {
		return int(size.Col)
	}
	return usual
}
