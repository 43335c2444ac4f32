// Package servertest runs a server inside the process, for tests and tools that talk to it over the wire.
package servertest

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/server/pgwire"
	"github.com/winnowdb/winnow/server/session"
	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/storage/table"
)

// Options is how a server differs from the usual one.
type Options struct {
	// Paths appear as tables.
	Paths []string
	// AllowPaths are folders that SQL may read and write.
	AllowPaths []string
	// Storage is the data directory, which is in memory unless it says otherwise.
	Storage table.Options
	// BatchRows, SpillBytes and FullParserOnly are as in session.Config.
	SpillBytes     int64
	BatchRows      int
	FullParserOnly bool
	// MemoryLimit, unless 0, is the budget of all queries.
	MemoryLimit int64
	// Log is the default logger if nil.
	Log *slog.Logger
	// Adjust, if not nil, may change the server's limits before it starts.
	Adjust func(*pgwire.Server)
}

// Server listens on a free loopback port.
type Server struct {
	Address string
	Catalog *catalog.Catalog
	Budget  *memory.Budget

	cancel  context.CancelFunc
	stopped chan struct{}
}

const memoryLimit = 2 << 30

// Start returns a server that is listening.
func Start(options Options) (*Server, error) {
	options.Storage.Budget = memory.NewBudget(cmp.Or(options.MemoryLimit, memoryLimit))
	tables, err := catalog.Open(catalog.Options{Storage: options.Storage, Paths: options.Paths, AllowPaths: options.AllowPaths})
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, tables.Close())
	}
	if options.Log == nil {
		options.Log = slog.Default()
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{
		Address: listener.Addr().String(),
		Catalog: tables,
		Budget:  options.Storage.Budget,
		cancel:  cancel,
		stopped: make(chan struct{}),
	}
	engine := session.NewEngine(session.Config{
		Catalog:        tables,
		Budget:         s.Budget,
		Log:            options.Log,
		BatchRows:      options.BatchRows,
		SpillBytes:     options.SpillBytes,
		FullParserOnly: options.FullParserOnly,
	})
	server := pgwire.NewServer(engine, options.Log)
	if options.Adjust != nil {
		options.Adjust(server)
	}
	go func() {
		defer close(s.stopped)
		server.Serve(ctx, listener)
		if err := errors.Join(engine.Close(), tables.Close()); err != nil {
			options.Log.Error("could not close the data directory", "error", err)
		}
	}()
	return s, nil
}

// URL is where clients connect.
func (s *Server) URL() string { return urlOf(s.Address) }

func urlOf(address string) string {
	return "postgres://postgres@" + address + "/postgres?sslmode=disable"
}

// Stop shuts the server down and waits for its end. It may be called twice.
func (s *Server) Stop() {
	s.cancel()
	<-s.stopped
}
