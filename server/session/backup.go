package session

import (
	"context"
	"io"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// backup sends all stored data to the client, as a binary COPY TO STDOUT would.
func backup(e *env, _ []types.Value) error {
	s := e.session
	if !e.Rights().Role.Superuser {
		return pgerror.New(pgerror.InsufficientPrivilege, "must be superuser to take a backup")
	}
	if s.login.Copy == nil {
		return pgerror.Unsupported("a backup without a client")
	}
	store := s.config.Catalog.Store()
	// What was learned is stored at once, but the history of queries only now and then.
	if store.CheckWritable() == nil {
		if err := s.engine.advisor.Save(); err != nil {
			s.config.Log.Warn("the backup lacks the latest history of queries", "error", err)
		}
	}
	began, out := time.Now(), backupWriter{ctx: e.ctx}
	err := s.login.Copy.Send(true, 0, func(w io.Writer) error {
		out.to = w
		return store.Backup(&out)
	})
	if err == nil {
		s.config.Log.Info("backup sent", append(s.logFields(), "bytes", out.sent, "duration_ms", milliseconds(time.Since(began)))...)
	}
	return err
}

// backupWriter counts what passes, and heeds a cancel.
type backupWriter struct {
	ctx  context.Context
	to   io.Writer
	sent int64
}

func (w *backupWriter) Write(p []byte) (int, error) {
	if w.ctx.Err() != nil {
		return 0, context.Cause(w.ctx)
	}
	w.sent += int64(len(p))
	return w.to.Write(p)
}
