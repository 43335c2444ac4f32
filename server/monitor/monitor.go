// Package monitor tells other programs how a server is doing. The ends of statements and the
// state of an engine come in; Prometheus metrics and a health check go out over HTTP.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/winnowdb/winnow/server/session"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// Monitor gathers the metrics of one server.
type Monitor struct {
	registry  *prometheus.Registry
	durations prometheus.Histogram
	errors    *prometheus.CounterVec
}

// New returns a monitor that has seen no statement.
func New(version string) *Monitor {
	m := &Monitor{
		registry: prometheus.NewRegistry(),
		durations: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "winnow_statement_duration_seconds", Help: "How long statements took, those that failed included.",
			Buckets: []float64{.0003, .001, .003, .01, .03, .1, .3, 1, 3, 10, 30, 100, 300, 1000},
		}),
		errors: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "winnow_statement_errors_total", Help: "Statements that failed.",
		}, []string{"sqlstate"}),
	}
	// An alert on the increase of a series misses the value with which it appears.
	for _, code := range []pgerror.Code{pgerror.InternalError, pgerror.DataCorrupted, pgerror.DiskFull, pgerror.IOError, pgerror.OutOfMemory} {
		m.errors.WithLabelValues(string(code))
	}
	build := prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "winnow_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version},
	}, func() float64 { return 1 })
	m.registry.MustRegister(m.durations, m.errors, build,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Observe is session.Config.Observe.
func (m *Monitor) Observe(elapsed time.Duration, failure pgerror.Code) {
	m.durations.Observe(elapsed.Seconds())
	if failure != "" {
		m.errors.WithLabelValues(string(failure)).Inc()
	}
}

// requestTimeout keeps a client that stalls from holding a connection.
const requestTimeout = 30 * time.Second

// Serve answers for engine until stop is called. When that returns, the engine is no longer in use.
// Once serving has ended, the health check fails, since the server takes no more connections.
func (m *Monitor) Serve(serving context.Context, listener net.Listener, engine *session.Engine, log *slog.Logger) (stop func()) {
	state := &engineState{engine: engine}
	m.registry.MustRegister(state)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if trouble := state.trouble(serving); trouble != "" {
			http.Error(w, trouble, http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok") // There is no one to tell.
	})
	server := &http.Server{
		Handler: mux, ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, IdleTimeout: 4 * requestTimeout,
		MaxHeaderBytes: 16 << 10, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("could not serve metrics", "error", err)
		}
	}()
	return func() {
		_ = server.Close() // It can fail only to close the listener.
		<-done
		state.release()
	}
}
