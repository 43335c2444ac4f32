package session

import (
	"context"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/executor"
	"github.com/winnowdb/winnow/executor/modify"
	"github.com/winnowdb/winnow/optimizer"
	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/optimizer/rules"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/memtable"
	"github.com/winnowdb/winnow/storage/progress"
)

// maxColumns is PostgreSQL's limit on a result.
const maxColumns = 1664

func (s *Session) analyzeQuery(analysis *env, node *pg_query.Node, params parameters) (*command, error) {
	bound, err := s.bind(analysis, node, params)
	if err != nil {
		return nil, err
	}
	cmd := s.queryCommand(bound)
	cmd.reusable.catalog = analysis.Statement().Snapshot()
	if cmd.reusable.source.Node = node; node == analysis.source.Node {
		cmd.reusable.source = analysis.source
	}
	return cmd, nil
}

func (s *Session) queryCommand(bound *plan.Query) *command {
	columns := make([]Column, len(bound.Results))
	for i, result := range bound.Results {
		columns[i].Result = result
	}
	r := &reusable{bound: bound, settings: s.settings.now()}
	start := func(env *env, args []types.Value) (outcome, error) {
		physical, options := s.planner(env, r, args), s.runOptions(env, args)
		if options.Points = r.points; len(bound.Steps) > 0 {
			return s.startWithSteps(&modify.Runner{Command: env.writes(), Options: options, Plan: physical}, bound)
		}
		if rows, err := s.startSteered(env, r, args); rows != nil || err != nil {
			return outcome{rows: rows, tag: "SELECT", counted: true}, err
		}
		query, err := physical(bound)
		if err != nil {
			return outcome{}, err
		}
		rows, err := executor.Start(query, options)
		if err != nil {
			return outcome{}, err
		}
		return outcome{rows: rows, tag: "SELECT", counted: true}, nil
	}
	return &command{Description: Description{ReturnsRows: bound.Root != nil, Columns: columns}, params: bound.Params, reusable: r, start: start}
}

func (s *Session) bind(env *env, node *pg_query.Node, params parameters) (*plan.Query, error) {
	if node.GetSelectStmt() == nil && !binder.Writes(node) {
		return nil, unsupportedStatement(node)
	}
	s.settings.noteQuery()
	options := env.binderOptions(params)
	options.Statement = env.Statement()
	bound, err := binder.Bind(env.ctx, node, options)
	if err == nil && len(bound.Results) > maxColumns {
		return nil, pgerror.New(pgerror.TooManyColumns, "target lists can have at most %d entries", maxColumns)
	}
	return bound, err
}

func (s *Session) optimize(env *env, bound *plan.Query, args []types.Value) (*optimizer.Result, error) {
	return optimizer.Optimize(env.ctx, bound, optimizer.Options{Env: env, Params: args, Config: s.settings.now().rules})
}

func (s *Session) runOptions(env *env, args []types.Value) executor.Options {
	return executor.Options{
		Env:        env,
		Params:     args,
		Budget:     s.config.Budget,
		Threads:    s.settings.now().threads,
		BatchRows:  s.config.BatchRows,
		SpillDir:   s.config.SpillDir,
		SpillBytes: s.config.SpillBytes,
		Progress:   progress.Of(env.ctx),
	}
}

// rulesView is the view winnow.rules.
func rulesView(context.Context, *catalog.Statement) (storage.Source, error) {
	var columns []storage.Column
	for _, name := range []string{"name", "category", "description"} {
		columns = append(columns, storage.Column{Name: name, Type: types.Text, NotNull: true})
	}
	var rows [][]types.Value
	for _, rule := range rules.All() {
		rows = append(rows, []types.Value{
			types.TextValue(rule.Name), types.TextValue(rule.Category.String()), types.TextValue(rule.Description),
		})
	}
	return memtable.FromRows(columns, rows, 0), nil
}
