package session

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/winnowdb/winnow/optimizer/steering"
	"github.com/winnowdb/winnow/storage/table"
)

const (
	pollInterval = 2 * time.Millisecond
	// Other sessions may be at work at one look in toleratedShare, and the server still counts as quiet.
	toleratedShare = 10
	// quietPatience is how much more time a sample may lose to other sessions than it has had for its trials.
	quietPatience = 200 * time.Millisecond
)

var errPreempted = errors.New("another session needs the machine")

// courtesy keeps one tuning below the priority of other sessions. On a quiet server a trial has every worker, and
// starts again if it is disturbed. On a crowded one it has one thread, rests half the time, and is judged by that
// thread's CPU time, which the others' work does not add to.
type courtesy struct {
	tuner   *Session
	crowded bool
	// These count since the present sample was opened.
	looks      tally
	lost, used time.Duration
	// resumed is when the last rest ended, or was found needless.
	resumed time.Time
}

// tally counts the looks at other sessions, and those that found one at work.
type tally struct{ all, busy int }

func (t *tally) add(busy bool) bool {
	if t.all++; busy {
		t.busy++
	}
	return busy
}

// quiet forgives one look, which any short statement may happen to meet.
func (t tally) quiet() bool { return t.busy <= 1+t.all/toleratedShare }

func (c *courtesy) othersBusy() bool {
	roster := &c.tuner.engine.sessions
	roster.mu.Lock()
	defer roster.mu.Unlock()
	for _, s := range roster.byPID {
		if s != c.tuner && s.activity.now().active {
			return true
		}
	}
	return false
}

// watchLocks calls giveWay if, before ctx ends, another session waits for a lock of the tuner's.
func (c *courtesy) watchLocks(ctx context.Context, giveWay func()) {
	const interval = 20 * time.Millisecond
	db := c.tuner.engine.Store()
	obstructed := func(l table.Lock) bool { return slices.Contains(l.Blockers, c.tuner.pid) }
	for pause(ctx, interval); ctx.Err() == nil; pause(ctx, interval) {
		if db.LockWaiters() > 0 && slices.ContainsFunc(db.Locks(), obstructed) {
			giveWay()
		}
	}
}

// nextSample goes back to running alone if the crowd has left.
func (c *courtesy) nextSample() {
	c.crowded = c.crowded && (!c.looks.quiet() || c.othersBusy())
	c.looks, c.lost, c.used, c.resumed = tally{}, 0, 0, time.Now()
}

// rest waits for as long as it has been working, if another session is at work.
func (c *courtesy) rest(ctx context.Context) {
	if worked := time.Since(c.resumed); worked >= pollInterval {
		if c.looks.add(c.othersBusy()) {
			pause(ctx, worked)
		}
		c.resumed = time.Now()
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// alone does work for at most limit, while the server is quiet. It gives up, and sets crowded, if that loses too much time.
func (c *courtesy) alone(ctx context.Context, limit time.Duration, work func(context.Context) error) error {
	defer func() { c.resumed = time.Now() }()
	for ctx.Err() == nil {
		began := time.Now()
		if c.othersBusy() {
			pause(ctx, pollInterval)
		} else if err := c.untilPreempted(ctx, limit, work); !errors.Is(err, errPreempted) {
			c.used += time.Since(began)
			return err
		}
		if c.lost += time.Since(began); c.lost > c.used+quietPatience {
			c.crowded = true
			return errPreempted
		}
	}
	return context.Cause(ctx)
}

func (c *courtesy) untilPreempted(ctx context.Context, limit time.Duration, work func(context.Context) error) error {
	ctx, stop := context.WithTimeoutCause(ctx, limit, steering.ErrCutOff)
	defer stop()
	ctx, preempt := context.WithCancelCause(ctx)
	defer preempt(nil)
	go func() {
		var looks tally
		for pause(ctx, pollInterval); ctx.Err() == nil; pause(ctx, pollInterval) {
			if looks.add(c.othersBusy()); !looks.quiet() {
				preempt(errPreempted)
			}
		}
	}()
	return work(ctx)
}

// beside does work on this thread for at most limit of its CPU time, and returns that time. The work is to call yield often.
func (c *courtesy) beside(ctx context.Context, limit time.Duration, work func(yield func() error) error) (time.Duration, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	began := threadCPU()
	err := work(func() error {
		if time.Since(c.resumed) < pollInterval {
			return nil
		}
		if c.rest(ctx); threadCPU()-began > limit {
			return steering.ErrCutOff
		}
		return nil
	})
	return threadCPU() - began, err
}

func threadCPU() time.Duration {
	var spent unix.Timespec
	if unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &spent) != nil {
		return 0
	}
	return time.Duration(spent.Nano())
}
