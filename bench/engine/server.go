package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"
)

const (
	startTimeout = time.Minute
	stopTimeout  = 3 * time.Second
)

// server is a running `winnow serve`.
type server struct {
	url    string
	pid    Process
	signal context.CancelFunc
	exited chan struct{}
}

// startServer runs the program on a free loopback port and waits until it listens.
func startServer(ctx context.Context, program, dataDir string, args, env []string) (*server, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	life, signal := context.WithCancel(context.Background())
	cmd := exec.CommandContext(life, program, append([]string{"serve", "--listen", address, "--data", dataDir}, args...)...)
	cmd.Stderr, cmd.Env = os.Stderr, env
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = stopTimeout
	if err := cmd.Start(); err != nil {
		signal()
		return nil, err
	}
	s := &server{
		url:    "postgres://postgres@" + address + "/postgres?sslmode=disable",
		pid:    Process(cmd.Process.Pid),
		signal: signal,
		exited: make(chan struct{}),
	}
	go func() {
		_ = cmd.Wait() // A crash shows as a failed statement, with its cause on standard error.
		close(s.exited)
	}()
	if err := s.awaitListening(ctx, address); err != nil {
		s.stop()
		return nil, fmt.Errorf("starting %s: %w", program, err)
	}
	return s, nil
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (s *server) awaitListening(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		if conn, err := net.Dial("tcp", address); err == nil {
			return conn.Close()
		}
		select {
		case <-s.exited:
			return errors.New("it exited before it listened")
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// stop interrupts the server, kills it if it lingers, and waits for its end.
func (s *server) stop() {
	s.signal()
	<-s.exited
}
