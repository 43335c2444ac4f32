package engine

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/winnowdb/winnow/bench/answer"
)

// DuckDBCommand is the argument on which this program must call ServeDuckDB.
const DuckDBCommand = "duckdb-worker"

type duckRequest struct {
	SQL      string
	KeepRows bool
}

type duckReply struct {
	Result  answer.Result
	Elapsed time.Duration
	Error   string
}

// DuckDB is an Engine on an in-memory database in a child process, which starts on first use.
type DuckDB struct {
	setup    []string
	cmd      *exec.Cmd
	requests *gob.Encoder
	replies  *gob.Decoder
}

// NewDuckDB returns a database that begins with the given statements.
func NewDuckDB(setup ...string) *DuckDB {
	return &DuckDB{setup: setup}
}

// Query implements Engine.
func (d *DuckDB) Query(ctx context.Context, sql string) (*answer.Result, error) {
	reply, err := d.call(ctx, duckRequest{SQL: sql, KeepRows: true})
	return &reply.Result, err
}

// Time implements Engine. The clock runs in the child, so DuckDB pays for no pipe.
func (d *DuckDB) Time(ctx context.Context, sql string) (time.Duration, error) {
	reply, err := d.call(ctx, duckRequest{SQL: sql})
	return reply.Elapsed, err
}

// Process implements Engine.
func (d *DuckDB) Process() Process {
	if d.cmd == nil {
		return 0
	}
	return Process(d.cmd.Process.Pid)
}

// Close ends the child process.
func (d *DuckDB) Close() {
	if d.cmd != nil {
		_ = d.cmd.Process.Kill()
		_ = d.cmd.Wait()
		d.cmd = nil
	}
}

func (d *DuckDB) call(ctx context.Context, request duckRequest) (duckReply, error) {
	var reply duckReply
	if d.cmd == nil {
		if err := d.start(ctx); err != nil {
			d.Close()
			return reply, err
		}
	}
	child := d.cmd.Process
	defer context.AfterFunc(ctx, func() { _ = child.Kill() })()
	err := d.requests.Encode(request)
	if err == nil {
		err = d.replies.Decode(&reply)
	}
	if err != nil {
		d.Close()
		return reply, fmt.Errorf("DuckDB ended: %w", errors.Join(ctx.Err(), err))
	}
	if reply.Error != "" {
		return reply, fmt.Errorf("DuckDB: %s", reply.Error)
	}
	return reply, nil
}

func (d *DuckDB) start(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, DuckDBCommand)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	d.cmd, d.requests, d.replies = cmd, gob.NewEncoder(stdin), gob.NewDecoder(stdout)
	for _, sql := range d.setup {
		if _, err := d.Time(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}
