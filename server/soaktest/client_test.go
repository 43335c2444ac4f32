package soaktest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// patience turns a hang into a failure.
const patience = 3 * time.Minute

// client is one connection, and what it knows that it has committed.
type client struct {
	*soak
	id     int
	random *rand.Rand
	conn   *pgx.Conn
	ledger ledger
	// inDoubt is what ledger is if the commit that is under way succeeds.
	inDoubt *ledger
}

// action is something that a client does, with the checks of its answers.
type action struct {
	name   string
	weight int
	run    func(context.Context, *client) error
	// allowed lists the SQLSTATEs that other clients can cause.
	allowed []string
}

const (
	serialization = "40001"
	deadlock      = "40P01"
	lockTimeout   = "55P03"
	canceled      = "57014"
)

// disturbance is what happens to an action at some moment.
type disturbance int

const (
	undisturbed disturbance = iota
	cancel
	hangUp
	reset
)

func (c *client) connect(ctx context.Context) (err error) {
	mode := [...]string{"cache_statement", "describe_exec", "simple_protocol"}[c.random.IntN(3)]
	c.conn, err = pgx.Connect(ctx, c.server.URL()+"&default_query_exec_mode="+mode)
	return err
}

func (c *client) act() {
	total := 0
	for _, a := range actions {
		total += a.weight
	}
	chosen := c.random.IntN(total)
	a := actions[slices.IndexFunc(actions, func(a action) bool { chosen -= a.weight; return chosen < 0 })]
	d := undisturbed
	if c.random.IntN(4) == 0 {
		d = [...]disturbance{cancel, cancel, hangUp, reset}[c.random.IntN(4)]
	}
	c.attempt(a, d)
}

func (c *client) attempt(a action, d disturbance) {
	ctx, stop := context.WithTimeout(c.t.Context(), patience)
	defer stop()
	settle := c.disturb(ctx, d)
	err := a.run(ctx, c)
	if !settle() {
		d = undisturbed
	}
	outcome := "ok"
	switch e, fromServer := errors.AsType[*pgconn.PgError](err); {
	case err == nil:
	case fromServer && (slices.Contains(a.allowed, e.Code) || d != undisturbed && e.Code == canceled):
		// The server has said no, so nothing is in doubt.
		outcome, c.inDoubt = e.Code, nil
	case !fromServer && d >= hangUp && !errors.Is(err, errWrong) && ctx.Err() == nil:
		outcome = "dropped"
	default:
		c.t.Errorf("client %d, %s: %v", c.id, a.name, err)
		return
	}
	c.count(a.name, outcome)
	if d >= hangUp {
		err = c.reconnect(ctx)
	} else if c.conn.PgConn().TxStatus() != 'I' {
		err = c.exec(ctx, "ROLLBACK")
	} else {
		return
	}
	if err != nil {
		c.t.Errorf("client %d, after %s: %v", c.id, a.name, err)
	}
}

// disturb acts after a delay of 0.1 ms to a second, unless settle comes first. That says whether it has acted.
func (c *client) disturb(ctx context.Context, d disturbance) (settle func() bool) {
	if d == undisturbed {
		return func() bool { return false }
	}
	conn, done := c.conn.PgConn(), make(chan struct{})
	socket := conn.Conn().(*net.TCPConn)
	timer := time.AfterFunc(time.Duration(1e5*math.Pow(1e4, c.random.Float64())), func() {
		defer close(done)
		if d == cancel {
			// It returns once the server has acted on it, so it cannot strike the next action.
			_ = conn.CancelRequest(ctx)
			return
		}
		if d == reset {
			_ = socket.SetLinger(0)
		}
		_ = socket.Close()
	})
	return func() bool {
		if timer.Stop() {
			return false
		}
		<-done
		return true
	}
}

// reconnect waits for the server to end the old session, and finds out what became of its commit.
func (c *client) reconnect(ctx context.Context) error {
	old := c.conn.PgConn()
	_ = old.Close(ctx)
	<-old.CleanupDone()
	if err := c.connect(ctx); err != nil {
		return err
	}
	for {
		left, err := c.answer(ctx, "SELECT count(*) FROM pg_stat_activity WHERE pid = $1", int64(old.PID()))
		if err != nil {
			return err
		}
		if left == "0" {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	if c.inDoubt != nil && c.expect(ctx, c.inDoubt.summary(), ownSummary, c.id) == nil {
		c.ledger = *c.inDoubt
	}
	c.inDoubt = nil
	return checkOwn(ctx, c)
}

// exec runs statements, each in a round trip of its own.
func (c *client) exec(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if _, err := c.conn.Exec(ctx, sql); err != nil {
			return fmt.Errorf("%s: %w", sql, err)
		}
	}
	return nil
}

// answer returns rows as "a,b c,d".
func (c *client) answer(ctx context.Context, sql string, args ...any) (string, error) {
	rows, _ := c.conn.Query(ctx, sql, args...)
	lines, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
		values, err := row.Values()
		return line(values...), err
	})
	if err != nil {
		return "", fmt.Errorf("%s: %w", sql, err)
	}
	return strings.Join(lines, " "), nil
}

func line(values ...any) string {
	return strings.ReplaceAll(strings.TrimSpace(fmt.Sprintln(values...)), " ", ",")
}

var errWrong = errors.New("wrong answer")

func (c *client) expect(ctx context.Context, want, sql string, args ...any) error {
	got, err := c.answer(ctx, sql, args...)
	if err == nil && got != want {
		return fmt.Errorf("%w to %s %v\n got: %.300s\nwant: %.300s", errWrong, sql, args, got, want)
	}
	return err
}
