// Package session takes statements through the parser, the binder, the optimizer and the
// executor, and keeps a client's state: settings, the transaction, prepared statements and
// portals. SQL text and parameters come in; batches and command tags go to an Output. It
// knows nothing of the wire. Read session.go, then command.go.
package session

import (
	"context"
	"crypto/tls"
	"log/slog"
	"math"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/catalog/pgcatalog"
	"github.com/winnowdb/winnow/executor/modify"
	"github.com/winnowdb/winnow/executor/spill"
	"github.com/winnowdb/winnow/optimizer/steering"
	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// Superuser is the name of the first role, and of the first database.
const Superuser = catalog.Superuser

// Config is what all sessions share.
type Config struct {
	Catalog *catalog.Catalog
	Budget  *memory.Budget
	// SpillDir is a folder for temporary files that no other engine uses, or empty for the system's.
	SpillDir string
	// Log gets slow statements, and the failures that call for an operator.
	Log *slog.Logger
	// Observe, unless nil, hears of each statement's end, from any goroutine. failure is empty if there was none.
	Observe func(elapsed time.Duration, failure pgerror.Code)
	// Defaults are the server's settings, which those of a database, a role and a client override.
	Defaults []Setting

	// BatchRows is the most rows in a batch, or 0 for the usual number. Tests make it tiny.
	BatchRows int
	// SpillBytes, unless 0, is the size at which operators spill. Tests make it tiny.
	SpillBytes int64
	// FullParserOnly sends every statement by the parser's second route. Tests set it.
	FullParserOnly bool
}

// Engine opens sessions. It is safe for concurrent use.
type Engine struct {
	config   Config
	failures throttle
	lastPID  atomic.Uint32
	users    databaseUsers
	sessions roster
	advisor  *steering.Advisor
	load     load
}

// NewEngine returns an engine, and adds its views to the catalog.
func NewEngine(config Config) *Engine {
	pgcatalog.Register(config.Catalog)
	config.Catalog.Register("winnow", "rules", rulesView)
	config.Catalog.SetIndexCompiler(modify.CompileIndex)
	if config.SpillDir != "" {
		if err := spill.Sweep(config.SpillDir); err != nil {
			config.Log.Warn("could not remove old temporary files", "error", err)
		}
	}
	e := &Engine{config: config}
	e.registerActivity()
	e.advisor = steering.New(steeringNote{config.Catalog.Store()}, config.Log)
	e.registerSteering()
	return e
}

// Login is who opens a session, and how.
type Login struct {
	User, Database string
	// Settings are applied in order, and are what RESET returns to.
	Settings []Setting
	// Notify gets warnings and notices, on the goroutine that uses the session.
	Notify func(severity string, notice *pgerror.Error)
	// Copy may be nil, and COPY then takes only files.
	Copy CopyClient
	// Terminate, unless nil, is called from any goroutine when the session must end, and leads to Close.
	Terminate func(cause error)
	// Client and TLS are empty if there is no network, or no encryption.
	Client netip.AddrPort
	TLS    *tls.ConnectionState
}

// Open starts a session for a user whom the caller has authenticated. When ctx ends, its statements fail with the cause.
func (e *Engine) Open(ctx context.Context, login Login) (_ *Session, err error) {
	defer func() {
		if err != nil {
			e.logRefusal(login, err)
		}
	}()
	role, err := e.loginRole(login.User)
	if err != nil {
		return nil, err
	}
	s := &Session{
		engine:   e,
		user:     role.OID,
		closed:   make(chan struct{}),
		config:   &e.config,
		login:    login,
		pid:      int32(e.lastPID.Add(1) & math.MaxInt32),
		prepared: map[string]*prepared{},
		portals:  map[string]*portal{},
	}
	if err := e.connect(ctx, s); err != nil {
		return nil, err
	}
	s.life, s.end = context.WithCancelCause(ctx)
	s.activity.opened = time.Now()
	if err := e.admit(s, role); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}
