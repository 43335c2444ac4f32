package session

import (
	"strings"
	"time"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/executor"
	"github.com/winnowdb/winnow/optimizer"
	"github.com/winnowdb/winnow/optimizer/explain"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// explainRequest is the options of an EXPLAIN.
type explainRequest struct {
	explain.Options
	analyze, json bool
}

func (s *Session) analyzeExplain(analysis *env, stmt *pg_query.ExplainStmt, params parameters) (*command, error) {
	request, err := parseExplainOptions(stmt.Options)
	if err != nil {
		return nil, err
	}
	node, execute := stmt.Query, stmt.Query.GetExecuteStmt()
	if execute != nil {
		p, err := s.findExecutable(execute)
		if err != nil {
			return nil, err
		}
		if p.statement.Node == nil {
			return nil, pgerror.Unsupported("EXPLAIN of an empty statement")
		}
		node, params = p.statement.Node, p.parameters(executeArgument(analysis, execute, len(p.params)))
	}
	began := time.Now()
	bound, err := s.bind(analysis, node, params)
	if err != nil {
		return nil, err
	}
	request.PlanningTime = time.Since(began)

	cmd := &command{Description: describeAs(types.Text, "QUERY PLAN")}
	if request.json {
		cmd.Columns[0].Type = types.JSON
	}
	if execute == nil {
		cmd.params = bound.Params
	}
	cmd.start = func(env *env, args []types.Value) (_ outcome, err error) {
		if execute != nil {
			if args, err = executeArguments(env, execute, bound.Params); err != nil {
				return outcome{}, err
			}
		}
		lines, err := s.explain(env, bound, args, request)
		return outcome{rows: textRows(lines), tag: "EXPLAIN"}, err
	}
	return cmd, nil
}

func (s *Session) explain(env *env, bound *plan.Query, args []types.Value, request explainRequest) ([]string, error) {
	measure := s.explainQuery
	if len(bound.Steps) > 0 {
		measure = s.explainSteps
	}
	optimized, err := measure(env, bound, args, &request)
	if err != nil {
		return nil, err
	}
	if request.json {
		text, err := explain.JSON(optimized, request.Options)
		return []string{text}, err
	}
	return explain.Text(optimized, request.Options), nil
}

// explainQuery plans a query, and under ANALYZE runs it.
func (s *Session) explainQuery(env *env, bound *plan.Query, args []types.Value, request *explainRequest) (*optimizer.Result, error) {
	began := time.Now()
	optimized, choice, err := s.planToExplain(env, bound, args)
	if err != nil {
		return nil, err
	}
	request.PlanningTime += time.Since(began)
	if request.Steering, err = s.describeSteering(env, bound, args, choice); err != nil {
		return nil, err
	}
	if request.analyze {
		began = time.Now()
		if request.Profile, err = s.profile(env, optimized.Query, args); err != nil {
			return nil, err
		}
		request.ExecutionTime = time.Since(began)
	}
	return optimized, nil
}

// profile runs a plan for its measurements, and drops its rows.
func (s *Session) profile(env *env, query *plan.Query, args []types.Value) (plan.Profile, error) {
	options := s.runOptions(env, args)
	options.Profile = true
	rows, err := executor.Start(query, options)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for {
		batch, err := rows.Next(env.ctx)
		if err != nil {
			return nil, err
		}
		if batch == nil {
			rows.Close()
			return rows.Profile(), nil
		}
	}
}

func parseExplainOptions(options []*pg_query.Node) (request explainRequest, err error) {
	given := map[string]bool{}
	for _, node := range options {
		switch option := node.GetDefElem(); option.Defname {
		case "format":
			request.json, err = isJSONFormat(option)
		case "analyze", "verbose", "costs", "timing", "summary":
			given[option.Defname], err = booleanOption(option)
		case "buffers", "wal", "settings":
			var on bool
			if on, err = booleanOption(option); on {
				err = pgerror.Unsupported("EXPLAIN option %s", strings.ToUpper(option.Defname)).At(option.Location)
			}
		default:
			err = pgerror.New(pgerror.SyntaxError, "unrecognized EXPLAIN option \"%s\"", option.Defname).At(option.Location)
		}
		if err != nil {
			return request, err
		}
	}
	flag := func(name string, otherwise bool) bool {
		if on, ok := given[name]; ok {
			return on
		}
		return otherwise
	}
	request.analyze, request.Verbose, request.Costs = given["analyze"], given["verbose"], flag("costs", true)
	request.Timing, request.Summary = flag("timing", request.analyze), flag("summary", request.analyze)
	if request.Timing && !request.analyze {
		err = pgerror.New(pgerror.InvalidParameterValue, "EXPLAIN option TIMING requires ANALYZE")
	}
	return request, err
}

func isJSONFormat(option *pg_query.DefElem) (bool, error) {
	switch format := constantText(option.Arg); format {
	case "text", "json":
		return format == "json", nil
	case "xml", "yaml":
		return false, pgerror.Unsupported("EXPLAIN format %s", strings.ToUpper(format)).At(option.Location)
	default:
		return false, pgerror.New(pgerror.InvalidParameterValue,
			"unrecognized value for EXPLAIN option \"format\": \"%s\"", format).At(option.Location)
	}
}

// booleanOption reads an option that is true if it has no value.
func booleanOption(option *pg_query.DefElem) (bool, error) {
	if option.Arg == nil {
		return true, nil
	}
	on, ok := ParseBool(constantText(option.Arg))
	if !ok {
		return false, pgerror.New(pgerror.SyntaxError, "%s requires a Boolean value", option.Defname)
	}
	return on, nil
}
