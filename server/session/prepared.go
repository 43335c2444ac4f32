package session

import (
	"context"
	"maps"
	"slices"
	"time"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/parser"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// prepared is a parsed statement whose parameter and result types are fixed. It is analyzed
// for each run, unless the last analysis is reusable.
type prepared struct {
	Description
	// statement has no Node if the text was empty.
	statement statement
	params    []types.Type
	// first is the analysis that fixed the types. It serves a run that follows at once, at clock analyzed.
	first    *command
	analyzed uint64
	// last is the latest analysis.
	last *command
	// sql is the text of the request that made it.
	sql    string
	madeAt time.Time
	// A late statement has no analysis before a run. told is the result that the client last heard of.
	late bool
	told Description
}

var emptyCommand = &command{
	endsFailure: true,
	start:       func(*env, []types.Value) (outcome, error) { return outcome{}, nil },
}

func (s *Session) prepare(ctx context.Context, name string, stmt statement, declared []types.Type) error {
	cmd, late := emptyCommand, false
	if stmt.Node != nil {
		var err error
		if cmd, late, err = s.analyzeToPrepare(ctx, stmt, declared); err != nil {
			return err
		}
	}
	params := cmd.params
	if len(params) < len(declared) {
		params = declared
	}
	if i := slices.Index(params, types.Type{}); i >= 0 && !late {
		return pgerror.New(pgerror.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1)
	}
	if s.prepared[name] != nil {
		return pgerror.New(pgerror.DuplicatePreparedStatement, "prepared statement \"%s\" already exists", name)
	}
	p := &prepared{
		Description: cmd.Description, statement: stmt, params: params, first: cmd, last: cmd, analyzed: s.clock,
		sql: s.timing.sql, madeAt: s.requestTime, late: late,
	}
	s.withNames(func() { s.prepared[name] = p })
	return nil
}

func (s *Session) findPrepared(name string) (*prepared, error) {
	switch p := s.prepared[name]; {
	case p != nil:
		return p, nil
	case name == "":
		return nil, pgerror.New(pgerror.InvalidSQLStatementName, "unnamed prepared statement does not exist")
	}
	return nil, pgerror.New(pgerror.InvalidSQLStatementName, "prepared statement \"%s\" does not exist", name)
}

// revalidate returns the command for a run of p.
func (s *Session) revalidate(ctx context.Context, p *prepared, argument argumentFunc) (*command, error) {
	first := p.first
	p.first = nil
	switch {
	case p.statement.Node == nil:
		return emptyCommand, nil
	case !p.late && first != nil && p.analyzed == s.clock && first.statement.Snapshot() == s.latestCatalog():
		return first, s.checkUsable(first.endsFailure)
	}
	if holds, err := s.renew(ctx, p.last); holds || err != nil {
		return p.last, err
	}
	cmd, err := s.analyze(ctx, p.statement, p.parameters(argument))
	if err != nil {
		// A position would be taken to lie in the text that is running now.
		e := *pgerror.From(err)
		e.Position = 0
		return nil, &e
	}
	if p.late {
		return cmd, nil
	}
	if !sameResult(cmd.Description, p.Description) {
		return nil, errResultChanged
	}
	p.last = cmd
	return cmd, nil
}

// errResultChanged has PostgreSQL's code and words, by which drivers know to prepare again.
var errResultChanged = pgerror.New(pgerror.FeatureNotSupported, "cached plan must not change result type")

func sameResult(a, b Description) bool {
	return a.ReturnsRows == b.ReturnsRows &&
		slices.EqualFunc(a.Columns, b.Columns, func(x, y Column) bool { return x.Name == y.Name && x.Type == y.Type })
}

func (s *Session) runPrepare(env *env, stmt *pg_query.PrepareStmt) error {
	declared := make([]types.Type, len(stmt.Argtypes))
	for i, name := range stmt.Argtypes {
		t, err := binder.BindType(env.ctx, name.GetTypeName(), env.binderOptions(parameters{}))
		if err != nil {
			return err
		}
		if t.OID != types.OIDUnknown {
			declared[i] = types.Of(t.OID)
		}
	}
	return s.prepare(env.ctx, stmt.Name, statement{Statement: parser.Statement{Node: stmt.Query}}, declared)
}

func (s *Session) analyzeExecute(analysis *env, stmt *pg_query.ExecuteStmt) (*command, error) {
	p, err := s.findExecutable(stmt)
	if err != nil {
		return nil, err
	}
	cmd, err := s.revalidate(analysis.ctx, p, executeArgument(analysis, stmt, len(p.params)))
	if err != nil {
		return nil, err
	}
	analysis.statement = cmd.statement
	start := func(env *env, _ []types.Value) (outcome, error) {
		args, err := executeArguments(env, stmt, p.paramsOf(cmd))
		if err != nil {
			return outcome{}, err
		}
		return cmd.start(env, args)
	}
	return &command{Description: cmd.Description, start: start}, nil
}

// findExecutable returns the statement that an EXECUTE names.
func (s *Session) findExecutable(stmt *pg_query.ExecuteStmt) (*prepared, error) {
	p, err := s.findPrepared(stmt.Name)
	if err != nil {
		return nil, err
	}
	// Prepare takes any statement, so a chain of them could lead back to its start.
	node := p.statement.Node
	if node.GetExecuteStmt() != nil || node.GetExplainStmt().GetQuery().GetExecuteStmt() != nil {
		return nil, pgerror.Unsupported("EXECUTE of a statement that is itself an EXECUTE")
	}
	return p, nil
}

func executeArguments(env *env, stmt *pg_query.ExecuteStmt, params []types.Type) (args []types.Value, err error) {
	args, argument := make([]types.Value, len(params)), executeArgument(env, stmt, len(params))
	for i := 0; i < len(params) && err == nil; i++ {
		args[i], err = argument(i, params[i])
	}
	return args, err
}

// executeArgument evaluates the arguments of an EXECUTE, of which there must be so many.
func executeArgument(env *env, stmt *pg_query.ExecuteStmt, count int) argumentFunc {
	return func(i int, t types.Type) (types.Value, error) {
		if len(stmt.Params) != count {
			return types.Null, pgerror.New(pgerror.SyntaxError, "wrong number of parameters for prepared statement \"%s\"", stmt.Name).
				WithDetail("Expected %d parameters but got %d.", count, len(stmt.Params))
		}
		arg, err := binder.BindArgument(env.ctx, stmt.Params[i], i+1, t, env.binderOptions(parameters{}))
		if err != nil {
			return types.Null, err
		}
		return expr.Fold(env, arg)
	}
}

func (s *Session) runDeallocate(stmt *pg_query.DeallocateStmt) (string, error) {
	if stmt.Name == "" {
		s.deallocateAll()
		return "DEALLOCATE ALL", nil
	}
	_, err := s.findPrepared(stmt.Name)
	s.CloseStatement(stmt.Name)
	return "DEALLOCATE", err
}

// deallocateAll spares the unnamed statement, which SQL cannot see.
func (s *Session) deallocateAll() {
	s.withNames(func() { maps.DeleteFunc(s.prepared, func(name string, _ *prepared) bool { return name != "" }) })
}
