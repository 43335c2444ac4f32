package session

import (
	"context"
	"errors"
	"slices"

	"github.com/winnowdb/winnow/executor"
	"github.com/winnowdb/winnow/optimizer"
	"github.com/winnowdb/winnow/optimizer/explain"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/optimizer/steering"
	"github.com/winnowdb/winnow/sql/parser"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/table"
)

// steeringNote keeps what steering has learned in the data directory.
type steeringNote struct{ db *table.DB }

const steeringKey = "steering"

func (n steeringNote) Load() ([]byte, error)   { return n.db.Note(steeringKey) }
func (n steeringNote) Save(state []byte) error { return n.db.SyncNote(steeringKey, state) }

// Close saves the history of queries. Every session must have ended, and the catalog must still be open.
func (e *Engine) Close() error { return e.advisor.Close() }

const steeringModeSetting = "winnow.steering"

func (v *values) steeringMode() steering.Mode {
	switch mode, method := v.get(steeringModeSetting), v.get("winnow.steering_method"); {
	case mode == "off":
		return steering.Off
	case mode == "explore":
		return steering.Explore
	case method == "reuse":
		return steering.ReuseOnly
	case method == "model":
		return steering.ModelOnly
	}
	return steering.On
}

// steeringSetting takes any spelling of a Boolean for on and off.
func steeringSetting(v *values, name, text string) (string, error) {
	if on, ok := ParseBool(text); ok {
		text = onOff(on)
	}
	return oneOf([]string{"on", "off", "explore"})(v, name, text)
}

// steerable returns the query as steering knows it, or nil if it may not be run again at will.
func (s *Session) steerable(env *env, bound *plan.Query, args []types.Value) *steering.Query {
	identity, ok := steering.Identify(bound, args)
	if !ok {
		return nil
	}
	now := s.settings.now()
	return &steering.Query{
		Identity: identity, Owner: steering.Owner{Database: s.database, Role: now.currentUser},
		Planner: steering.NewPlanner(bound, optimizer.Options{Env: env, Params: args}), Mode: now.steeringMode(), Config: now.rules,
	}
}

// planToExplain returns the plan that a run would get, and how it was steered, if it was.
func (s *Session) planToExplain(env *env, bound *plan.Query, args []types.Value) (*optimizer.Result, *steering.Choice, error) {
	q := s.steerable(env, bound, args)
	if q == nil {
		optimized, err := s.optimize(env, bound, args)
		return optimized, nil, err
	}
	choice, err := s.engine.advisor.Choose(env.ctx, q)
	if err != nil {
		return nil, nil, err
	}
	return choice.Plan.Result(), choice, nil
}

// describeSteering compares a steered plan with the default one. It returns nil for any other.
func (s *Session) describeSteering(env *env, bound *plan.Query, args []types.Value, choice *steering.Choice) (*explain.Steering, error) {
	if choice == nil || choice.Reason == "" {
		return nil, nil
	}
	base, err := optimizer.Optimize(env.ctx, bound, optimizer.Options{Env: env, Params: args})
	if err != nil {
		return nil, err
	}
	return &explain.Steering{Reason: string(choice.Reason), Query: int64(choice.Query()), Config: choice.Config, Default: base}, nil
}

// startSteered starts a query with the plan that steering chooses. It returns no rows if the query is not for steering.
func (s *Session) startSteered(env *env, query *reusable, args []types.Value) (rowSource, error) {
	if query.source.Node == nil {
		return nil, nil
	}
	if generic, err := query.genericPlan(env, query.bound); generic != nil || err != nil {
		return nil, err
	}
	q := s.steerable(env, query.bound, args)
	if q == nil {
		return nil, nil
	}
	settings := s.settings.now()
	q.Statement = func() steering.Statement { return sampleOf(query.source, query.bound.Params, args, settings) }
	r := &recordedRows{load: &s.engine.load, options: s.runOptions(env, args)}
	defer r.load.measure(&r.usage)()
	if err := r.start(s.engine.advisor.Choose(env.ctx, q)); err != nil {
		return nil, err
	}
	return r, nil
}

// sampledSettings are those that a trial must share with the run that it repeats, beside those that users make up.
var sampledSettings = []string{"search_path", "timezone", "datestyle", "extra_float_digits", "winnow.threads"}

// textOf writes out a query that is part of a PREPARE or a DECLARE. It is empty if that fails.
func textOf(source parser.Statement) string {
	if source.Text != "" {
		return source.Text
	}
	sql, _ := parser.Deparse(source.Node)
	return sql
}

func sampleOf(source parser.Statement, params []types.Type, args []types.Value, settings *values) steering.Statement {
	sample := steering.Statement{SQL: textOf(source), Settings: map[string]string{}}
	for i, t := range params {
		var data []byte
		if !args[i].Null {
			data = types.AppendBinary([]byte{}, t, args[i])
		}
		sample.Types, sample.Args = append(sample.Types, t.OID), append(sample.Args, data)
	}
	for key, value := range settings.text {
		if definitions[key] == nil || slices.Contains(sampledSettings, key) && value != defaultValues().get(key) {
			sample.Settings[key] = value
		}
	}
	return sample
}

// recordedRows runs a plan that steering chose, and tells it what that took, the waits for the client aside.
type recordedRows struct {
	load    *load
	options executor.Options
	choice  *steering.Choice
	rows    *executor.Rows
	usage   steering.Usage
	// begun says that the first rows have been asked for.
	begun bool
}

func (r *recordedRows) start(choice *steering.Choice, err error) error {
	if err == nil {
		r.choice = choice
		r.rows, err = executor.Start(choice.Plan.Result().Query, r.options)
	}
	return err
}

func (r *recordedRows) Next(ctx context.Context) (batch *vector.Batch, err error) {
	if !r.begun && r.choice.Patience > 0 {
		batch, err = r.first(ctx)
	} else {
		batch, err = r.next(ctx)
	}
	if r.begun = true; batch != nil {
		return batch, nil
	}
	r.rows.Close()
	if r.usage.Bytes = r.rows.BytesRead(); err == nil {
		r.choice.Finish(r.usage)
	} else {
		r.choice.Interrupted(r.usage)
	}
	return nil, err
}

func (r *recordedRows) next(ctx context.Context) (*vector.Batch, error) {
	defer r.load.measure(&r.usage)()
	return r.rows.Next(ctx)
}

// first starts again with the default plan if a steered one fails or keeps the client waiting far too
// long. The query has no effects and has sent no row, so the client sees nothing of it.
func (r *recordedRows) first(ctx context.Context) (*vector.Batch, error) {
	patient, stop := context.WithTimeoutCause(ctx, r.choice.Patience, steering.ErrCutOff)
	defer stop()
	batch, err := r.next(patient)
	// Once patience has run out the run may have been cancelled, even if it gave a batch.
	stop()
	late := errors.Is(context.Cause(patient), steering.ErrCutOff)
	if err == nil && !late || ctx.Err() != nil {
		return batch, err
	}
	r.rows.Close()
	r.usage = steering.Usage{}
	if err := r.start(r.choice.Fallback(ctx, !late)); err != nil {
		return nil, err
	}
	return r.next(ctx)
}

func (r *recordedRows) Close() { r.rows.Close() }
