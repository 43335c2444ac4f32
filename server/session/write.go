package session

import (
	"context"
	"slices"
	"strconv"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/executor"
	"github.com/winnowdb/winnow/executor/modify"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// writes returns what takes a command's changes to tables.
func (e *env) writes() modify.Command {
	return modify.Command{Statement: e.Statement(), Env: e, Deferred: &e.session.tx.deferred}
}

// planFunc returns the physical plan of one of a statement's queries.
type planFunc = func(*plan.Query) (*plan.Query, error)

// runSteps does a statement's writes and takes its row locks. The runner is to be closed.
func (s *Session) runSteps(runner *modify.Runner, bound *plan.Query) (affected int64, err error) {
	for _, step := range bound.Steps {
		if slices.ContainsFunc(step.Targets, func(t plan.Target) bool { return !t.Table.Relation.Temporary }) {
			name := string(step.Kind)
			if step.Kind == plan.LockStep {
				name += " " + step.Targets[0].Mode.String()
			}
			if err := s.checkWritable(name); err != nil {
				return 0, err
			}
		}
	}
	return runner.Run(bound)
}

func (s *Session) newRunner(env *env, args []types.Value, physical planFunc) *modify.Runner {
	return &modify.Runner{Command: env.writes(), Options: s.runOptions(env, args), Plan: physical}
}

// startWithSteps runs all of a statement's steps, and starts the query that reads their rows, if it has one.
func (s *Session) startWithSteps(runner *modify.Runner, bound *plan.Query) (out outcome, err error) {
	defer func() {
		if out.rows == nil {
			runner.Close()
		}
	}()
	affected, err := s.runSteps(runner, bound)
	if err != nil {
		return outcome{}, err
	}
	out = outcome{tag: "SELECT", counted: true}
	if main := bound.Main; main != nil {
		if out = (outcome{tag: string(main.Kind) + " "}); main.Kind == plan.InsertStep {
			out.tag += "0 "
		}
		out.tag += strconv.FormatInt(affected, 10)
	}
	if bound.Root == nil {
		return out, nil
	}
	query, err := runner.Plan(bound)
	if err != nil {
		return outcome{}, err
	}
	rows, err := executor.Start(query, runner.Options)
	if err == nil {
		out.rows = stepRows{rows, runner}
	}
	return out, err
}

// stepRows is the rows of a query that reads what steps have kept.
type stepRows struct {
	*executor.Rows
	runner *modify.Runner
}

func (r stepRows) Close() {
	r.Rows.Close()
	r.runner.Close()
}

// checkDeferred runs the checks that have waited for the commit.
func (s *Session) checkDeferred() error {
	if !s.tx.deferred.Pending() {
		return nil
	}
	ctx, cancel := context.WithCancelCause(s.life)
	defer cancel(nil)
	defer s.cancel.Store(s.cancel.Swap(&cancel))
	command := s.newEnv(ctx).writes()
	return command.SetConstraints(nil, false)
}

func (s *Session) runSetConstraints(env *env, stmt *pg_query.ConstraintsSetStmt) error {
	if !s.tx.inBlock() {
		e := errOutsideBlock("SET CONSTRAINTS")
		s.warn(e.Code, "%s", e.Message)
	}
	var keys []*catalog.Constraint
	for _, node := range stmt.Constraints {
		name, statement := node.GetRangeVar(), env.Statement()
		schemas := statement.SearchPath(true)
		if name.Schemaname != "" {
			if schemas = []*catalog.Schema{statement.SchemaNamed(name.Schemaname)}; schemas[0] == nil {
				return pgerror.New(pgerror.InvalidSchemaName, `schema "%s" does not exist`, name.Schemaname)
			}
		}
		before := len(keys)
		for i := 0; i < len(schemas) && len(keys) == before; i++ {
			keys = append(keys, statement.Snapshot().ConstraintsNamed(schemas[i].OID, name.Relname)...)
		}
		if len(keys) == before {
			return pgerror.New(pgerror.UndefinedObject, `constraint "%s" does not exist`, name.Relname)
		}
	}
	command := env.writes()
	return command.SetConstraints(keys, stmt.Deferred)
}
