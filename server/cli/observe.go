package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"

	"github.com/spf13/cobra"

	"github.com/winnowdb/winnow/server/monitor"
	"github.com/winnowdb/winnow/server/session"
)

// observeFlags is how serve tells what it does: its log, its metrics and its health check.
type observeFlags struct {
	format, level, slow, address string
	// monitor is nil if there is no address.
	monitor *monitor.Monitor
}

func (f *observeFlags) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.format, "log-format", "text", "`FORMAT` of the log on standard error: text or json")
	flags.StringVar(&f.level, "log-level", "info", "the least `LEVEL` that is logged: debug, info, warn or error")
	flags.StringVar(&f.slow, "log-min-duration-statement", "-1", "log statements that take this `TIME` or longer, as in 500ms or 2s; 0 is all, and -1 none")
	flags.StringVar(&f.address, "http-listen", "", "a `HOST:PORT` on which to answer /metrics and /healthz")
}

// configure returns what the flags ask of the engine.
func (f *observeFlags) configure(cmd *cobra.Command) (config session.Config, err error) {
	var level slog.Level
	if level.UnmarshalText([]byte(f.level)) != nil {
		return config, fmt.Errorf("unknown log level %q: use debug, info, warn or error", f.level)
	}
	switch options := (&slog.HandlerOptions{Level: level}); f.format {
	case "text":
		config.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options))
	case "json":
		config.Log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
	default:
		return config, fmt.Errorf("unknown log format %q: use text or json", f.format)
	}
	if f.address != "" {
		f.monitor = monitor.New(version())
		config.Observe = f.monitor.Observe
	}
	slow := session.Setting{Name: "log_min_duration_statement", Value: f.slow}
	config.Defaults = []session.Setting{slow}
	return config, slow.Check()
}

// serve answers HTTP requests, if the flags ask for that, until stop is called.
func (f *observeFlags) serve(serving context.Context, engine *session.Engine, log *slog.Logger) (stop func(), err error) {
	if f.monitor == nil {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", f.address)
	if err != nil {
		return nil, fmt.Errorf("cannot use --http-listen: %w", err)
	}
	log.Info("serving metrics", "address", listener.Addr().String())
	return f.monitor.Serve(serving, listener, engine, log), nil
}
