package session

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/parser"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Session is one client's state. One goroutine uses it, except for Cancel, PID, Interruption and SendTimeout. An error
// from any method is a *pgerror.Error, and a caller that goes on after one first calls Abort.
type Session struct {
	engine *Engine
	config *Config
	life   context.Context
	end    context.CancelCauseFunc
	closed chan struct{}
	login  Login
	pid    int32
	random function.Random

	// user is who logged in. The settings say whose rights are in use.
	database, user catalog.OID
	// tempSchema is empty until the session first makes a temporary relation.
	tempSchema string

	settings settings
	tx       transaction
	// Only the session's goroutine changes the next two, and does so under namesMu.
	namesMu  sync.Mutex
	prepared map[string]*prepared
	portals  map[string]*portal

	sequences sequenceValues
	activity  activity
	timing    timing
	// warnings wait to be sent, under the lock of activity.
	warnings []*pgerror.Error

	// clock ticks whenever a portal is made, a command starts or a transaction ends.
	clock uint64
	// requestTime is when the current call of the session began.
	requestTime    time.Time
	requestContext context.Context
	// running is the context of the statement that the current call runs, or nil between calls.
	running       atomic.Pointer[context.Context]
	cancel        atomic.Pointer[context.CancelCauseFunc]
	cancelPending atomic.Bool
}

// Column is a column of a result.
type Column struct {
	plan.Result
	// Binary says that the client wants the binary form, not text.
	Binary bool
}

// Description is what a statement gives. One can return rows and have no columns.
type Description struct {
	ReturnsRows bool
	Columns     []Column
}

// Output takes the results of statements. An error from it fails the statement.
type Output interface {
	// Describe precedes the rows of a statement that Run runs, even if there are none.
	Describe(columns []Column) error
	// Rows takes a batch, which is valid during the call.
	Rows(columns []Column, batch *vector.Batch, style *types.Style) error
	// Complete ends a statement with its command tag, which is empty if there was no statement.
	Complete(tag string) error
}

var (
	errCanceled = pgerror.From(context.Canceled)
	errTimeout  = pgerror.From(context.DeadlineExceeded)
)

// PID returns the number by which clients know the session.
func (s *Session) PID() int32 { return s.pid }

// Cancel stops the running statement, if there is one.
func (s *Session) Cancel() {
	s.cancelPending.Store(true)
	if cancel := s.cancel.Load(); cancel != nil {
		(*cancel)(errCanceled)
	}
}

// Interruption returns why the running statement must stop, or nil. It is for an Output that has to wait.
func (s *Session) Interruption() error {
	if running := s.running.Load(); running != nil {
		return context.Cause(*running)
	}
	return nil
}

// SendTimeout returns how long the client may leave its results unread. 0 is no limit.
func (s *Session) SendTimeout() time.Duration { return s.settings.now().sendTimeout }

// Close rolls back the transaction and frees what the session holds.
func (s *Session) Close() {
	s.rollback()
	s.dropPortals(func(*portal) bool { return true })
	s.dropTemporary()
	s.engine.users.add(s.database, -1)
	s.engine.sessions.remove(s)
	s.wake()
	s.end(nil)
	close(s.closed)
}

// Run runs the statements of sql until one fails. Those outside a transaction block form one transaction.
func (s *Session) Run(sql string, out Output) error {
	s.settle(nil)
	defer s.settle(nil)
	return s.request(func(ctx context.Context) error {
		s.announce(sql)
		s.timing.ran = true
		s.CloseStatement("")
		s.ClosePortal("")
		statements, err := s.parse(sql)
		if err != nil {
			return err
		}
		if len(statements) == 0 {
			if err := s.commitImplicit(); err != nil {
				return err
			}
			return out.Complete("")
		}
		for i, stmt := range statements {
			s.ensureTransaction()
			s.tx.severalStatements = len(statements) > 1
			tag, err := s.runStatement(ctx, stmt, out)
			if err != nil {
				return err
			}
			// A client must not hear that the last statement succeeded before its commit has.
			if i == len(statements)-1 {
				if err := s.commitImplicit(); err != nil {
					return err
				}
			}
			if err := out.Complete(tag); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Session) runStatement(ctx context.Context, stmt statement, out Output) (tag string, err error) {
	ctx, stop := s.withTimeout(ctx)
	defer stop()
	cmd, err := s.analyze(ctx, stmt, parameters{})
	if err != nil {
		return "", err
	}
	p := s.newPortal(cmd, nil)
	defer p.close()
	p.statement = stmt
	if err := s.startPortal(ctx, p, false); err != nil {
		return "", err
	}
	if p.ReturnsRows {
		if err := out.Describe(p.Columns); err != nil {
			return "", err
		}
	}
	n, err := s.send(ctx, p, allRows, out)
	return p.tag(n), err
}

// send writes up to limit of a started portal's rows.
func (s *Session) send(ctx context.Context, p *portal, limit int64, out Output) (int64, error) {
	defer s.SendWarnings()
	return p.each(ctx, limit, func(batch *vector.Batch) error {
		style := s.style()
		style.Names = p.env.style.Names
		return out.Rows(p.Columns, batch, style)
	})
}

// request runs one call of the session under a context that Cancel ends. A panic fails only that call.
func (s *Session) request(work func(ctx context.Context) error) error {
	ctx, cancel := context.WithCancelCause(s.life)
	defer cancel(nil)
	s.cancel.Store(&cancel)
	s.requestTime, s.requestContext = time.Now(), ctx
	s.running.Store(&ctx)
	defer s.running.Store(nil)
	s.wake()
	err := func() (err error) {
		defer pgerror.Recover(&err)
		return work(ctx)
	}()
	if s.timing.spent += time.Since(s.requestTime); err == nil {
		return nil
	}
	e := pgerror.From(err)
	s.settle(e)
	return e
}

// withTimeout applies statement_timeout.
func (s *Session) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if timeout := s.settings.now().timeout; timeout > 0 {
		timed, stop := context.WithTimeoutCause(ctx, timeout, errTimeout)
		outer := s.running.Swap(&timed)
		return timed, func() { s.running.Store(outer); stop() }
	}
	return ctx, func() {}
}

// statement is a parsed statement, with what is needed to parse it again.
type statement struct {
	parser.Statement
	source string
	index  int
}

func (s *Session) parse(sql string) ([]statement, error) {
	parse := parser.Parse
	if s.config.FullParserOnly {
		parse = parser.ParseFull
	}
	parsed, err := parse(sql)
	statements := make([]statement, len(parsed))
	for i, stmt := range parsed {
		statements[i] = statement{Statement: stmt, source: sql, index: i}
	}
	return statements, withoutSecret(sql, err)
}

func (s *Session) warn(code pgerror.Code, format string, args ...any) {
	s.tell("WARNING", pgerror.New(code, format, args...))
}
