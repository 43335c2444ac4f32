package session

import (
	"context"
	"errors"
	"time"

	"github.com/winnowdb/winnow/executor"
	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/optimizer/rules"
	"github.com/winnowdb/winnow/optimizer/steering"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// trial is a sample that is open for tuning, in a read-only session of its owner's that no client has.
type trial struct {
	*steering.Query
	steering.Planner
	courtesy *courtesy
	session  *Session
	env      *env
	args     []types.Value
}

// openTrial is steering.Request.Open.
func (c *courtesy) openTrial(ctx context.Context, owner steering.Owner, sample steering.Statement, giveWay func()) (_ steering.Job, err error) {
	c.nextSample()
	s := c.tuner
	role := s.config.Catalog.Snapshot().Role(owner.Role)
	if role == nil {
		return nil, pgerror.New(pgerror.UndefinedObject, "its role no longer exists")
	}
	own := &Session{
		engine: s.engine, config: s.config, life: ctx, pid: s.pid, database: owner.Database, user: role.OID, requestTime: time.Now(), requestContext: ctx,
		login: Login{User: role.Name, Database: s.login.Database, Notify: func(string, *pgerror.Error) {}},
	}
	first := *defaultValues()
	first.session = own
	first.become(role, nil)
	own.settings.settingLayers = settingLayers{&first, &first}
	settings := []Setting{{"default_transaction_read_only", "on"}, {"lock_timeout", "1s"}}
	for name, value := range sample.Settings {
		settings = append(settings, Setting{name, value})
	}
	if err := own.settings.init(settings); err != nil {
		return nil, err
	}
	own.ensureTransaction()
	t := &trial{courtesy: c, session: own, env: own.newEnv(ctx)}
	if err := t.bind(sample); err != nil {
		t.Close()
		return nil, err
	}
	go c.watchLocks(ctx, giveWay)
	return t, nil
}

func (t *trial) bind(sample steering.Statement) (err error) {
	defer pgerror.Recover(&err)
	statements, err := t.session.parse(sample.SQL)
	if err != nil {
		return err
	}
	if len(statements) != 1 {
		return pgerror.Internal("a sample has %d statements", len(statements))
	}
	var params parameters
	for i, oid := range sample.Types {
		arg := types.Null
		if sample.Args[i] != nil {
			if arg, err = types.ParseBinary(types.Of(oid), sample.Args[i]); err != nil {
				return err
			}
		}
		params.types, t.args = append(params.types, types.Of(oid)), append(t.args, arg)
	}
	params.argument = valuesOf(t.args)
	bound, err := t.session.bind(t.env, statements[0].Node, params)
	if err != nil {
		return err
	}
	if t.Query = t.session.steerable(t.env, bound, t.args); t.Query == nil {
		return pgerror.New(pgerror.ReadOnlySQLTransaction, "it may have effects")
	}
	t.Planner = t.Query.Planner
	return t.env.Statement().Begin()
}

func (t *trial) Identity() steering.Identity { return t.Query.Identity }

func (t *trial) Close() {
	t.env.Statement().Close()
	t.session.rollback()
}

func (t *trial) Crowded() bool { return t.courtesy.crowded }

// Plan rests, since a search plans a thousand times over.
func (t *trial) Plan(ctx context.Context, config rules.Config, observed cost.Observed) (steering.Plan, error) {
	t.courtesy.rest(ctx)
	return t.Planner.Plan(ctx, config, observed)
}

func (t *trial) Run(ctx context.Context, config rules.Config, observed cost.Observed, limit time.Duration) (steering.Usage, *steering.Answer, error) {
	result, err := t.runPolitely(ctx, config, observed, limit, t.session.runOptions(t.env, t.args))
	return result.usage, result.answer, err
}

func (t *trial) Observe(ctx context.Context, config rules.Config, observed cost.Observed, limit time.Duration) (cost.Observed, error) {
	options := t.session.runOptions(t.env, t.args)
	options.Profile, options.Unfiltered = true, true
	result, err := t.runPolitely(ctx, config, observed, limit, options)
	if err != nil {
		return nil, err
	}
	return cost.Observe(result.query.Root, result.profile), nil
}

func (t *trial) runPolitely(ctx context.Context, config rules.Config, observed cost.Observed, limit time.Duration, options executor.Options) (r trialRun, err error) {
	if !t.Crowded() {
		err = t.courtesy.alone(ctx, limit, func(ctx context.Context) (err error) {
			r, err = t.run(ctx, config, observed, options)
			return err
		})
		if !errors.Is(err, errPreempted) {
			return r, err
		}
	}
	cpu, err := t.courtesy.beside(ctx, limit, func(yield func() error) (err error) {
		options.Threads, options.Yield = 1, yield
		r, err = t.run(ctx, config, observed, options)
		return err
	})
	r.usage.Runtime, r.usage.CPU = cpu, cpu
	return r, err
}

type trialRun struct {
	query   *plan.Query
	usage   steering.Usage
	answer  *steering.Answer
	profile plan.Profile
}

func (t *trial) run(ctx context.Context, config rules.Config, observed cost.Observed, options executor.Options) (r trialRun, err error) {
	defer t.session.engine.load.measure(&r.usage)()
	planned, err := t.Planner.Plan(ctx, config, observed)
	if err != nil {
		return r, err
	}
	r.query, r.answer = planned.Result().Query, &steering.Answer{}
	rows, err := executor.Start(r.query, options)
	if err != nil {
		return r, err
	}
	for {
		batch, err := rows.Next(ctx)
		if batch == nil {
			rows.Close()
			r.usage.Bytes, r.profile = rows.BytesRead(), rows.Profile()
			return r, err
		}
		r.answer.Add(batch)
	}
}
