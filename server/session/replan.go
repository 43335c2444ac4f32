package session

import (
	"context"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// Files change unannounced, and a large dataset is planned without a look at each. A statement that
// finds them otherwise than it took them to be starts again, as long as its client has seen nothing of it.

// maxAttempts ends the chase after files that keep changing.
const maxAttempts = 5

func wantsNewPlan(err error) bool { return err != nil && pgerror.From(err).Replan }

// analyzeAfresh is analyzeNode in an env of its own, repeated if a file has gone or a missing column turns up in one.
func (s *Session) analyzeAfresh(ctx context.Context, stmt statement, params parameters) (*env, *command, error) {
	for attempt := 1; ; attempt++ {
		analysis := s.newEnv(ctx)
		analysis.source = stmt.Statement
		cmd, err := s.analyzeNode(analysis, stmt.Node, params)
		if err == nil || attempt == maxAttempts {
			return analysis, cmd, err
		}
		if !wantsNewPlan(err) && (pgerror.From(err).Code != pgerror.UndefinedColumn || !analysis.Statement().FindColumns(ctx)) {
			return nil, nil, err
		}
	}
}

// startPortal starts p, or one that it puts in p's place. If the client has been told the result's columns, these must stay.
func (s *Session) startPortal(ctx context.Context, p *portal, told bool) error {
	for attempt := 1; ; attempt++ {
		if p.env.statement == nil || !p.env.statement.ReadsFiles() {
			return p.start(ctx)
		}
		savepoint, err := s.store().Savepoint()
		if err != nil {
			return err
		}
		deferred := s.tx.deferred.Save()
		failure := p.start(ctx)
		if failure == nil {
			failure = p.ready(ctx)
		}
		if !wantsNewPlan(failure) || attempt == maxAttempts {
			return failure
		}
		p.close()
		s.store().RollbackTo(savepoint)
		s.tx.deferred = deferred
		cmd, err := s.analyze(ctx, p.statement, parameters{types: p.command.params, argument: valuesOf(p.args)})
		if err != nil {
			return err
		}
		if told && !sameResult(cmd.Description, p.Description) {
			return failure
		}
		next := s.newPortal(cmd, p.args)
		if next.statement, next.sql = p.statement, p.sql; told {
			next.Description = p.Description
		}
		s.withNames(func() { *p = *next })
	}
}

// irrevocable returns err as that of a statement which cannot start again.
func irrevocable(err error) error {
	if !wantsNewPlan(err) {
		return err
	}
	e := *pgerror.From(err)
	e.Replan = false
	return &e
}
