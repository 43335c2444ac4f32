// Package engine starts and drives the systems that benchmarks compare: a server that speaks the
// PostgreSQL protocol (server.go, client.go) and DuckDB (duckdb.go).
//
// SQL goes in; answers, times and memory sizes come out. Each engine has a process of its own, so
// that its memory can be measured, and starts anew after a crash or a timeout. Read Engine first.
package engine

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/winnowdb/winnow/bench/answer"
)

// Engine runs one statement at a time.
type Engine interface {
	// Query returns the statement's rows.
	Query(ctx context.Context, sql string) (*answer.Result, error)
	// Time returns how long it takes to run the statement and receive all its rows.
	Time(ctx context.Context, sql string) (time.Duration, error)
	// Process is where the last statement ran.
	Process() Process
}

// Process is a process id, or zero if that is unknown.
type Process int

// ResetPeak makes Peak count from the present resident size. It needs Linux.
func (p Process) ResetPeak() error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p), []byte("5"), 0)
}

// Peak returns the largest resident size in bytes since ResetPeak, or zero if that is unknown.
func (p Process) Peak() int64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p))
	if err != nil {
		return 0
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int64
	if _, err := fmt.Sscan(rest, &kilobytes); err != nil {
		return 0
	}
	return kilobytes << 10
}

// Literal quotes s as an SQL string.
func Literal(s string) string {
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}

// Identifier quotes s as an SQL name.
func Identifier(s string) string {
	return `"` + strings.ReplaceAll(s, `"`, `""`) + `"`
}
