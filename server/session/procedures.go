package session

import (
	"slices"
	"strings"
	"time"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/rules"
	"github.com/winnowdb/winnow/optimizer/steering"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// procedure is one of schema winnow. Its arguments are not NULL.
type procedure struct {
	name   string
	params []procedureParam
	run    func(e *env, args []types.Value) error
}

type procedureParam struct {
	name, typeName string
	// fallback is the text of the default, or nil if there is none.
	fallback *string
}

var procedures = []procedure{
	{"backup", nil, backup},
	{"tune", []procedureParam{{"budget", "interval", new("1 minute")}, {"metric", "text", new("runtime")}}, tune},
	{"pin", []procedureParam{{"id", "int8", nil}, {"disabled_rules", "text", new("")}, {"enabled_rules", "text", new("")}}, pin},
	{"unpin", []procedureParam{{"id", "int8", new("0")}}, func(e *env, args []types.Value) error {
		return e.session.engine.advisor.Pin(viewerOf(e.Statement()), steering.ID(args[0].Word), nil)
	}},
	{"forget", []procedureParam{{"id", "int8", new("0")}}, func(e *env, args []types.Value) error {
		return e.session.engine.advisor.Forget(viewerOf(e.Statement()), steering.ID(args[0].Word))
	}},
}

func viewerOf(s *catalog.Statement) steering.Viewer {
	return steering.Viewer{Owner: steering.Owner{Database: s.Database, Role: s.Role}, Superuser: s.Snapshot().Rights(s.Role).Role.Superuser}
}

func tune(e *env, args []types.Value) error {
	const day, month, century = 24 * time.Hour, 30 * 24 * time.Hour, 100 * 365 * 24 * time.Hour
	d := types.DecodeDuration([]byte(args[0].Bytes))
	budget := time.Duration(min(float64(d.Months)*float64(month)+float64(d.Days)*float64(day)+float64(d.Micros)*1000, float64(century)))
	if budget <= 0 {
		return pgerror.New(pgerror.InvalidParameterValue, "the budget must be positive")
	}
	metric, err := steering.ParseMetric(args[1].Bytes)
	if err != nil {
		return err
	}
	s := e.session
	return s.engine.advisor.Tune(e.ctx, steering.Request{
		Viewer: viewerOf(e.Statement()), Budget: budget, Metric: metric, Open: (&courtesy{tuner: s}).openTrial,
		Report: func(line string) { s.tell("NOTICE", pgerror.New(pgerror.SuccessfulCompletion, "%s", line)) },
	})
}

func pin(e *env, args []types.Value) error {
	config, err := rules.NewConfig(rules.SplitNames(args[1].Bytes), rules.SplitNames(args[2].Bytes))
	if err != nil {
		return err
	}
	return e.session.engine.advisor.Pin(viewerOf(e.Statement()), steering.ID(args[0].Word), &config)
}

// analyzeCall computes a CALL's arguments as the one row of a SELECT, which settles their types and any parameters.
func (s *Session) analyzeCall(analysis *env, call *pg_query.FuncCall, params parameters) (*command, error) {
	p, err := findProcedure(call)
	if err != nil {
		return nil, err
	}
	targets, err := p.arguments(call)
	if err != nil {
		return nil, err
	}
	query, err := s.analyzeQuery(analysis, &pg_query.Node{Node: &pg_query.Node_SelectStmt{SelectStmt: &pg_query.SelectStmt{
		TargetList: targets, Op: pg_query.SetOperation_SETOP_NONE, LimitOption: pg_query.LimitOption_LIMIT_OPTION_DEFAULT,
	}}}, params)
	if err != nil {
		return nil, err
	}
	return &command{params: query.params, start: func(env *env, params []types.Value) (outcome, error) {
		args, err := p.evaluate(env, query, params)
		if err == nil {
			err = p.run(env, args)
		}
		return outcome{tag: "CALL"}, err
	}}, nil
}

func (p procedure) evaluate(env *env, query *command, params []types.Value) (args []types.Value, err error) {
	started, err := query.start(env, params)
	if err != nil {
		return nil, err
	}
	defer started.rows.Close()
	row, err := started.rows.Next(env.ctx)
	if err != nil {
		return nil, err
	}
	for i, param := range p.params {
		if row == nil || row.Cols[i].IsNull(0) {
			return nil, pgerror.New(pgerror.NullValueNotAllowed, "argument %s of winnow.%s must not be null", param.name, p.name)
		}
		args = append(args, row.Cols[i].Value(0))
	}
	return args, nil
}

func findProcedure(call *pg_query.FuncCall) (procedure, error) {
	var parts, signatures []string
	for _, part := range call.Funcname {
		parts = append(parts, part.GetString_().GetSval())
	}
	for _, p := range procedures {
		if slices.Equal(parts, []string{"winnow", p.name}) {
			return p, nil
		}
		signatures = append(signatures, p.signature())
	}
	return procedure{}, pgerror.New(pgerror.UndefinedFunction, "procedure %s does not exist", strings.Join(parts, ".")).
		WithHint("The procedures are: %s.", strings.Join(signatures, ", ")).At(call.Location)
}

func (p procedure) signature() string {
	var params []string
	for _, param := range p.params {
		params = append(params, param.name+" "+param.typeName)
	}
	return "winnow." + p.name + "(" + strings.Join(params, ", ") + ")"
}

// arguments returns a target for each parameter: its argument, by place or by name, or its default, cast to its type.
func (p procedure) arguments(call *pg_query.FuncCall) ([]*pg_query.Node, error) {
	mismatch := pgerror.New(pgerror.UndefinedFunction, "procedure winnow.%s does not take these arguments", p.name).
		WithHint("It is %s.", p.signature()).At(call.Location)
	if call.AggStar || call.AggDistinct || call.FuncVariadic || len(call.AggOrder) > 0 {
		return nil, mismatch
	}
	given, byName := make([]*pg_query.Node, len(p.params)), false
	for i, arg := range call.Args {
		if named := arg.GetNamedArgExpr(); named != nil {
			i, arg, byName = slices.IndexFunc(p.params, func(param procedureParam) bool { return param.name == named.Name }), named.Arg, true
		} else if byName {
			return nil, pgerror.New(pgerror.SyntaxError, "positional argument cannot follow named argument").At(call.Location)
		}
		if i < 0 || i >= len(given) || given[i] != nil {
			return nil, mismatch
		}
		given[i] = arg
	}
	for i, param := range p.params {
		if given[i] == nil && param.fallback == nil {
			return nil, mismatch
		} else if given[i] == nil {
			given[i] = pg_query.MakeAConstStrNode(*param.fallback, -1)
		}
		name := &pg_query.TypeName{Names: []*pg_query.Node{pg_query.MakeStrNode(catalog.System), pg_query.MakeStrNode(param.typeName)}, Typemod: -1, Location: -1}
		cast := &pg_query.Node{Node: &pg_query.Node_TypeCast{TypeCast: &pg_query.TypeCast{Arg: given[i], TypeName: name, Location: -1}}}
		given[i] = pg_query.MakeResTargetNodeWithVal(cast, -1)
	}
	return given, nil
}
