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
	session *Session
	env     *env
	args    []types.Value
}

// openTrial is steering.Request.Open.
func (s *Session) openTrial(ctx context.Context, owner steering.Owner, sample steering.Statement) (_ steering.Job, err error) {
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
	t := &trial{session: own, env: own.newEnv(ctx)}
	if err := t.bind(sample); err != nil {
		t.Close()
		return nil, err
	}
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

func (t *trial) Run(ctx context.Context, config rules.Config, observed cost.Observed, limit time.Duration) (steering.Usage, *steering.Answer, error) {
	var result trialRun
	err := t.session.engine.load.yielding(ctx, limit, func(ctx context.Context) (err error) {
		result, err = t.run(ctx, config, observed, t.session.runOptions(t.env, t.args))
		return err
	})
	return result.usage, result.answer, err
}

func (t *trial) Observe(ctx context.Context, config rules.Config, observed cost.Observed, limit time.Duration) (seen cost.Observed, err error) {
	options := t.session.runOptions(t.env, t.args)
	options.Profile, options.Unfiltered = true, true
	err = t.session.engine.load.yielding(ctx, limit, func(ctx context.Context) error {
		result, err := t.run(ctx, config, observed, options)
		if err == nil {
			seen = cost.Observe(result.query.Root, result.profile)
		}
		return err
	})
	return seen, err
}

type trialRun struct {
	query   *plan.Query
	usage   steering.Usage
	answer  *steering.Answer
	profile plan.Profile
}

func (t *trial) run(ctx context.Context, config rules.Config, observed cost.Observed, options executor.Options) (r trialRun, err error) {
	defer t.session.engine.load.measure(&r.usage, false)()
	planned, err := t.Plan(ctx, config, observed)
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

const (
	pollInterval = 2 * time.Millisecond
	// Users' queries may compute beside a trial for toleratedOverlap, and for one part in toleratedShare of its time.
	toleratedOverlap, toleratedShare = 2 * time.Millisecond, 10
)

var errPreempted = errors.New("a user's query needs the machine")

// yielding does work for at most limit, while no user's query is computing. Work that one
// interrupts starts again later, since its time would be worth nothing as a measurement.
func (l *load) yielding(ctx context.Context, limit time.Duration, work func(context.Context) error) error {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		if before, busy := l.usersBusy(); !busy {
			if err := l.untilPreempted(ctx, limit, before, poll.C, work); !errors.Is(err, errPreempted) {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-poll.C:
		}
	}
}

func (l *load) untilPreempted(ctx context.Context, limit, busyBefore time.Duration, poll <-chan time.Time, work func(context.Context) error) error {
	ctx, stop := context.WithTimeoutCause(ctx, limit, steering.ErrCutOff)
	defer stop()
	ctx, preempt := context.WithCancelCause(ctx)
	defer preempt(nil)
	began := time.Now()
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-poll:
				if busy, _ := l.usersBusy(); busy-busyBefore > toleratedOverlap+time.Since(began)/toleratedShare {
					preempt(errPreempted)
				}
			}
		}
	}()
	return work(ctx)
}
