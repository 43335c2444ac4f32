package session

import (
	"context"
	"log/slog"
	"regexp"
	"strings"
	"time"

	"github.com/winnowdb/winnow/server/access"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// timing adds up the calls of a session that serve one statement, or one string of them: its
// Prepare, Bind and Execute, and the Sync that commits it. The waits between calls do not count.
type timing struct {
	sql   string
	spent time.Duration
	// ran says that the statement has been executed, so that only a commit may still add to it.
	ran bool
}

// about says which statement the current call serves.
func (t *timing) about(sql string) {
	if sql != t.sql {
		*t = timing{sql: sql}
	}
}

// settle reports the statement if it has run, or has failed with failure.
func (s *Session) settle(failure *pgerror.Error) {
	t := s.timing
	if !t.ran && failure == nil {
		return
	}
	s.timing = timing{}
	var code pgerror.Code
	if failure != nil {
		code = failure.Code
		s.logFault(failure, t.sql)
	}
	if observe := s.config.Observe; observe != nil {
		observe(t.spent, code)
	}
	// What does not parse may be anything, such as a pasted key.
	if limit := s.settings.now().slowStatement; limit < 0 || t.spent < limit || code == pgerror.SyntaxError {
		return
	}
	fields := append(s.logFields(), "duration_ms", milliseconds(t.spent), "sql", loggable(t.sql))
	if failure != nil {
		fields = append(fields, "sqlstate", string(code))
	}
	s.config.Log.Info("slow statement", fields...)
}

// logFault logs the failures that call for an operator. The messages of others may quote users' data.
func (s *Session) logFault(e *pgerror.Error, sql string) {
	switch e.Code {
	case pgerror.InternalError, pgerror.DataCorrupted, pgerror.DiskFull, pgerror.IOError, pgerror.OutOfMemory:
		s.engine.logFailure(slog.LevelError, "statement failed", e.Code, func() []any {
			fields := append(s.logFields(), "error", e.Message, "sql", loggable(sql))
			if e.Code == pgerror.InternalError {
				fields = append(fields, "stack", e.Stack)
			}
			return fields
		})
	}
}

// logRefusal logs a client that has proved who it is, but gets no session. The message may quote its options, and so is left out.
func (e *Engine) logRefusal(login Login, err error) {
	if login.Client.IsValid() {
		e.logFailure(slog.LevelWarn, "login failed", pgerror.From(err).Code, func() []any {
			return []any{"user", login.User, "client", login.Client, "database", login.Database}
		})
	}
}

// logFailure logs a failure, unless there have lately been too many like it.
func (e *Engine) logFailure(level slog.Level, message string, code pgerror.Code, fields func() []any) {
	omitted, ok := e.failures.pass(code, time.Now())
	if !ok {
		return
	}
	all := append(fields(), "sqlstate", string(code))
	if omitted > 0 {
		all = append(all, "omitted", omitted)
	}
	e.config.Log.Log(context.Background(), level, message, all...)
}

func (s *Session) logFields() []any {
	return []any{"pid", s.pid, "user", s.login.User, "database", s.login.Database, "application", s.settings.now().get("application_name")}
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// maxLoggedText is the most bytes of a statement in the log.
const maxLoggedText = 16 << 10

// beforeSecret also finds those meant for other systems, as in a connection string or a URL.
var beforeSecret = regexp.MustCompile(`(?i)(password|passwd|secret|secret_?(?:access_?)?key|token)\b|(://)[^/\s']*:[^\s']*@`)

// loggable returns the start of sql, up to anything that may be a secret.
func loggable(sql string) string {
	// The search goes a little further, to see the end of a URL's password that the limit would cut.
	text := sql[:min(len(sql), 2*maxLoggedText)]
	end := min(len(text), maxLoggedText)
	if start := access.SecretStart(text); start >= 0 {
		end = min(end, start)
	}
	if m := beforeSecret.FindStringSubmatchIndex(text); m != nil {
		end = min(end, max(m[3], m[5]))
	}
	if text = strings.ToValidUTF8(text[:end], ""); end < len(sql) {
		text += " ..."
	}
	return text
}
