package session

import (
	"context"
	"time"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/server/session/ddl"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// analyzeDDL returns the command of a statement that package ddl runs, or nil for any other.
func (s *Session) analyzeDDL(analysis *env, node *pg_query.Node, params parameters) (*command, error) {
	if !ddl.Takes(node) {
		return nil, nil
	}
	options := analysis.binderOptions(params)
	options.Statement = analysis.Statement()
	cmd, err := ddl.Analyze(analysis.ctx, node, options)
	if err != nil {
		return nil, err
	}
	// LOCK comes before a transaction's snapshot, so that this can hold what the lock has waited for.
	isLock := node.GetLockStmt() != nil
	if !isLock {
		s.settings.noteQuery()
	}
	start := func(env *env, args []types.Value) (outcome, error) {
		switch {
		case isLock && !s.tx.inBlock():
			return outcome{}, errOutsideBlock(cmd.Name)
		case cmd.Alone && (s.tx.inBlock() || s.tx.defined):
			return outcome{}, pgerror.New(pgerror.ActiveSQLTransaction, "%s cannot run inside a transaction block", cmd.Name)
		case !cmd.ReadOnly:
			if err := s.checkWritable(cmd.Name); err != nil {
				return outcome{}, err
			}
		}
		s.tx.defined = true
		tag, err := cmd.Run(env, args)
		return outcome{tag: tag}, err
	}
	return &command{params: cmd.Params, start: start}, nil
}

// Query implements ddl.Host.
func (e *env) Query(q *plan.Query, args []types.Value, visit func(*vector.Batch) error) error {
	out, err := e.session.queryCommand(q).start(e, args)
	if err != nil {
		return err
	}
	defer out.rows.Close()
	for {
		batch, err := out.rows.Next(e.ctx)
		if batch == nil {
			return err
		}
		if err := visit(batch); err != nil {
			return err
		}
	}
}

// Notify implements ddl.Host.
func (e *env) Notify(severity string, notice *pgerror.Error) { e.session.tell(severity, notice) }

// ChecksPending implements ddl.Host.
func (e *env) ChecksPending() bool { return e.session.tx.deferred.Pending() }

func (e *env) dropObjects(objects []catalog.Object, cascade bool) error {
	return ddl.Drop(e, objects, cascade)
}

// applyOnCommit does what ON COMMIT asks of temporary tables.
func (s *Session) applyOnCommit() error {
	if s.tempSchema == "" {
		return nil
	}
	return ddl.BeforeCommit(s.newEnv(s.life))
}

// dropTemporaryWait bounds how long a session that is ending waits for others' locks on its temporary tables.
const dropTemporaryWait = 10 * time.Second

// dropTemporary is for the end of the session. What it fails to drop goes when the server next starts.
func (s *Session) dropTemporary() {
	if s.tempSchema == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.life), dropTemporaryWait)
	defer cancel()
	s.ensureTransaction()
	defer s.rollback()
	err := func() (err error) {
		defer pgerror.Recover(&err)
		if err := ddl.DropTemporary(s.newEnv(ctx)); err != nil {
			return err
		}
		return s.commit()
	}()
	if err != nil {
		s.config.Log.Error("could not drop temporary tables", "pid", s.pid, "error", err)
	}
}
