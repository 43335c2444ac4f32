package session

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/server/access"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// maxQueryText is the most bytes of a query that others are shown.
const maxQueryText = 1023

// activity is what a session is doing, as other sessions see it.
type activity struct {
	mu sync.Mutex
	doing
	// idleTimer ends the session, unless it is stopped first. Only the session's goroutine uses it.
	idleTimer *time.Timer
}

type doing struct {
	query  string
	active bool
	// copying is nil outside a COPY.
	copying *copyProgress
	// status is as of when the session last became idle.
	status                               Status
	opened, began, queried, stateChanged time.Time
}

func (a *activity) update(change func(*doing)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.doing)
}

func (a *activity) now() (d doing) {
	a.update(func(current *doing) { d = *current })
	return d
}

// visibleQuery returns the query up to any password in it.
func (d doing) visibleQuery() string {
	text := d.query
	if start := access.SecretStart(text); start >= 0 && start < len(text) {
		text = text[:start] + " ..."
	}
	return strings.ToValidUTF8(text, "")
}

// announce shows others that the current request runs sql.
func (s *Session) announce(sql string) {
	s.timing.about(sql)
	if len(sql) > maxQueryText {
		sql = strings.Clone(sql[:maxQueryText])
	}
	s.activity.update(func(d *doing) {
		if d.began.IsZero() {
			d.began = s.requestTime
		}
		d.query, d.active, d.queried, d.stateChanged = sql, true, s.requestTime, s.requestTime
	})
}

var (
	errIdleInTransaction = pgerror.New(pgerror.IdleInTransactionSessionTimeout, "terminating connection due to idle-in-transaction timeout")
	errIdle              = pgerror.New(pgerror.IdleSessionTimeout, "terminating connection due to idle-session timeout")
	// ErrTerminated is why a session ends that an administrator has stopped.
	ErrTerminated = pgerror.New(pgerror.AdminShutdown, "terminating connection due to administrator command")
)

// Rest says that the client has all its answers. The session is idle until its next call.
func (s *Session) Rest() {
	s.ForgetCancel()
	s.activity.update(func(d *doing) {
		d.active, d.status, d.began, d.stateChanged = false, s.tx.status, s.tx.started, time.Now()
	})
	now := s.settings.now()
	limit, cause := now.idleInTransaction, errIdleInTransaction
	if s.tx.status == Idle {
		limit, cause = now.idleSession, errIdle
	}
	if s.wake(); limit > 0 {
		s.activity.idleTimer = time.AfterFunc(limit, func() { s.terminate(cause) })
	}
}

func (s *Session) wake() {
	if s.activity.idleTimer != nil {
		s.activity.idleTimer.Stop()
		s.activity.idleTimer = nil
	}
}

func (s *Session) terminate(cause error) {
	s.config.Log.Info("session terminated", append(s.logFields(), "sqlstate", string(pgerror.From(cause).Code), "error", cause.Error())...)
	if s.login.Terminate != nil {
		s.login.Terminate(cause)
	}
	s.end(cause)
}

// ForgetCancel drops a Cancel that has stopped nothing. Until then one that comes between the
// steps of a statement, or too late for one of them, stops the next.
func (s *Session) ForgetCancel() { s.cancelPending.Store(false) }

// Signal is pg_cancel_backend, or pg_terminate_backend, which can wait for the session's end.
func (e *env) Signal(pid int32, terminate bool, wait time.Duration) (bool, error) {
	target, rights := e.session.engine.sessions.find(pid), e.Statement().Rights()
	noun, verb, object := "query", "cancel", "query is being canceled"
	if terminate {
		noun, verb, object = "process", "terminate", "process is being terminated"
	}
	switch {
	case target == nil:
		e.session.warnLater("PID %d is not a PostgreSQL backend process", pid)
		return false, nil
	case e.Statement().Snapshot().Rights(target.user).Role.Superuser && !rights.Role.Superuser:
		return false, pgerror.New(pgerror.InsufficientPrivilege, "must be a superuser to %s superuser %s", verb, noun)
	case !rights.Inherits(target.user) && !rights.Inherits(catalog.SignalBackendOID):
		return false, pgerror.New(pgerror.InsufficientPrivilege, "must be a member of the role whose %s or member of pg_signal_backend", object)
	case terminate:
		target.terminate(ErrTerminated)
	default:
		target.Cancel()
	}
	if target == e.session {
		<-e.ctx.Done()
		return false, context.Cause(e.ctx)
	}
	return wait == 0 || e.awaitEnd(target, wait), nil
}

func (e *env) awaitEnd(target *Session, wait time.Duration) bool {
	select {
	case <-target.closed:
		return true
	case <-time.After(wait):
		e.session.warnLater("backend with PID %d did not terminate within %d milliseconds", target.pid, wait.Milliseconds())
	case <-e.ctx.Done():
	}
	return false
}

// maxWarnings bounds those that one request keeps.
const maxWarnings = 100

// warnLater is for any goroutine. The client gets the warning before the statement's end.
func (s *Session) warnLater(format string, args ...any) {
	s.activity.mu.Lock()
	defer s.activity.mu.Unlock()
	if len(s.warnings) < maxWarnings {
		s.warnings = append(s.warnings, pgerror.New(pgerror.Warning, format, args...))
	}
}

// SendWarnings hands Notify the warnings that are waiting, such as those of login.
func (s *Session) SendWarnings() {
	s.activity.mu.Lock()
	warnings := s.warnings
	s.warnings = nil
	s.activity.mu.Unlock()
	for _, warning := range warnings {
		s.tell("WARNING", warning)
	}
}
