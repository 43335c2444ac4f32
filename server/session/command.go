package session

import (
	"context"
	"regexp"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/server/session/ddl"
	"github.com/winnowdb/winnow/sql/parser"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// command is a statement that has been analyzed: its result and parameters are known, and it has had no effect yet.
type command struct {
	Description
	params []types.Type
	// endsFailure says that the command may run in a failed transaction.
	endsFailure bool
	// statement is the one against which the command was analyzed. It is nil if there was no text.
	statement *catalog.Statement
	// reusable is nil if the command must be analyzed anew for each run.
	reusable *reusable
	start    func(env *env, args []types.Value) (outcome, error)
}

// outcome is a command that has started.
type outcome struct {
	// rows is nil if the command has none.
	rows rowSource
	tag  string
	// counted says that the number of rows follows the tag.
	counted bool
}

// rowSource is rows that are computed as they are asked for. *executor.Rows is one.
type rowSource interface {
	// Next returns a batch that is not empty and is valid until the next call, or nil at the end.
	Next(ctx context.Context) (*vector.Batch, error)
	Close()
}

// parameters is what is known of a statement's $1, $2 and so on before it is bound.
type parameters struct {
	// types has the zero Type for one that is to be inferred.
	types []types.Type
	// open lets the statement settle and add parameters.
	open bool
	// argument is nil unless the values are at hand.
	argument argumentFunc
}

// analyze makes a command of a statement.
func (s *Session) analyze(ctx context.Context, stmt statement, params parameters) (*command, error) {
	if err := s.checkUsable(endsFailure(stmt.Node)); err != nil {
		return nil, err
	}
	analysis, cmd, err := s.analyzeAfresh(ctx, stmt, params)
	switch {
	case err == nil:
		cmd.statement = analysis.Statement()
		return cmd, s.fixIsolation()
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case stmt.Fast:
		return nil, s.locate(ctx, stmt, params, pgerror.From(err))
	}
	return nil, err
}

// locate finds the position of an error in a tree of the first route, which has no locations.
func (s *Session) locate(ctx context.Context, stmt statement, params parameters, e *pgerror.Error) error {
	if again, err := parser.ParseFull(stmt.source); err == nil && stmt.index < len(again) {
		if _, err := s.analyzeNode(s.newEnv(ctx), again[stmt.index].Node, params); err != nil {
			return err
		}
	}
	return e
}

func (s *Session) analyzeNode(analysis *env, node *pg_query.Node, params parameters) (*command, error) {
	if cmd, err := s.analyzeDDL(analysis, node, params); cmd != nil || err != nil {
		return cmd, err
	}
	switch n := node.Node.(type) {
	case *pg_query.Node_CopyStmt:
		return s.analyzeCopy(analysis, n.CopyStmt)
	case *pg_query.Node_InsertStmt, *pg_query.Node_UpdateStmt, *pg_query.Node_DeleteStmt, *pg_query.Node_MergeStmt:
		return s.analyzeQuery(analysis, node, params)
	case *pg_query.Node_SelectStmt:
		return s.analyzeQuery(analysis, node, params)
	case *pg_query.Node_ExplainStmt:
		return s.analyzeExplain(analysis, n.ExplainStmt, params)
	case *pg_query.Node_DeclareCursorStmt:
		return s.analyzeDeclare(analysis, n.DeclareCursorStmt, params)
	case *pg_query.Node_CallStmt:
		return s.analyzeCall(analysis, n.CallStmt.Funccall, params)
	case *pg_query.Node_FetchStmt:
		return s.analyzeFetch(n.FetchStmt), nil
	case *pg_query.Node_ExecuteStmt:
		return s.analyzeExecute(analysis, n.ExecuteStmt)
	case *pg_query.Node_VariableShowStmt:
		return s.analyzeShow(n.VariableShowStmt)
	}
	action := s.utility(node)
	if action == nil {
		return nil, unsupportedStatement(node)
	}
	return &command{
		endsFailure: endsFailure(node),
		start: func(env *env, _ []types.Value) (outcome, error) {
			tag, err := action(env)
			return outcome{tag: tag}, err
		},
	}, nil
}

// utility returns what runs a statement that has no rows and needs no analysis, or nil.
func (s *Session) utility(node *pg_query.Node) func(*env) (tag string, err error) {
	switch n := node.Node.(type) {
	case *pg_query.Node_TransactionStmt:
		return func(*env) (string, error) { return s.runTransaction(n.TransactionStmt) }
	case *pg_query.Node_VariableSetStmt:
		return func(*env) (string, error) { return s.runSet(n.VariableSetStmt) }
	case *pg_query.Node_PrepareStmt:
		return func(env *env) (string, error) { return "PREPARE", s.runPrepare(env, n.PrepareStmt) }
	case *pg_query.Node_DeallocateStmt:
		return func(*env) (string, error) { return s.runDeallocate(n.DeallocateStmt) }
	case *pg_query.Node_ClosePortalStmt:
		return func(*env) (string, error) { return s.runClose(n.ClosePortalStmt) }
	case *pg_query.Node_ConstraintsSetStmt:
		return func(env *env) (string, error) {
			return "SET CONSTRAINTS", s.runSetConstraints(env, n.ConstraintsSetStmt)
		}
	case *pg_query.Node_DiscardStmt:
		return func(env *env) (string, error) { return s.runDiscard(env, n.DiscardStmt) }
	case *pg_query.Node_UnlistenStmt:
		// Pools send it to reset a connection. Nothing can be listening, so it is done already.
		return func(*env) (string, error) { return "UNLISTEN", nil }
	}
	return s.accessAction(node)
}

func (s *Session) runDiscard(env *env, stmt *pg_query.DiscardStmt) (string, error) {
	tag := "DISCARD " + strings.TrimPrefix(stmt.Target.String(), "DISCARD_")
	switch stmt.Target {
	case pg_query.DiscardMode_DISCARD_PLANS:
		// A plan is checked before each use.
		return tag, nil
	case pg_query.DiscardMode_DISCARD_SEQUENCES:
		s.sequences.forget()
		return tag, nil
	case pg_query.DiscardMode_DISCARD_TEMP:
		return tag, ddl.DropTemporary(env)
	}
	if s.tx.inBlock() {
		return "", pgerror.New(pgerror.ActiveSQLTransaction, "DISCARD ALL cannot run inside a transaction block")
	}
	s.closeCursors()
	s.deallocateAll()
	s.settings.resetAll()
	s.settings.resetIdentity()
	s.sequences.forget()
	return tag, ddl.DropTemporary(env)
}

// statementNames holds the statements whose node is not named as they are written.
var statementNames = map[string]string{
	"CreateTableAsStmt": "CREATE TABLE AS in this place",
	"RuleStmt":          "CREATE RULE",
	"CreateTrigStmt":    "CREATE TRIGGER",
	"CreateEnumStmt":    "CREATE TYPE",
}

var wordStart = regexp.MustCompile(`\B[A-Z]`)

func unsupportedStatement(node *pg_query.Node) error {
	message := node.ProtoReflect()
	kind := string(message.WhichOneof(message.Descriptor().Oneofs().Get(0)).Message().Name())
	name, ok := statementNames[kind]
	if !ok {
		name = strings.ToUpper(wordStart.ReplaceAllString(strings.TrimSuffix(kind, "Stmt"), " $0"))
	}
	if drop := node.GetDropStmt(); drop != nil {
		name += strings.ReplaceAll(strings.TrimPrefix(drop.RemoveType.String(), "OBJECT"), "_", " ")
	}
	return pgerror.Unsupported("%s", name)
}
