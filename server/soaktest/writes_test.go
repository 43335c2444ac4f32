package soaktest

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

const accounts = 500

// transfer keeps the sum of the balances at 0. It takes its two rows in any order, so it can deadlock.
func transfer(ctx context.Context, c *client) error {
	move := func(amount int) string {
		return fmt.Sprintf("UPDATE accounts SET balance = balance + %d WHERE id = %d", amount, c.random.IntN(accounts))
	}
	amount := 1 + c.random.IntN(100)
	switch c.random.IntN(4) {
	case 0:
		return c.exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ", move(amount), move(-amount), "COMMIT")
	case 1:
		return c.exec(ctx, "BEGIN; SET LOCAL lock_timeout = 50", move(amount), "SAVEPOINT s", move(7), "ROLLBACK TO s", move(-amount), "COMMIT")
	case 2:
		return c.exec(ctx, "BEGIN", move(amount), "ROLLBACK")
	}
	return c.exec(ctx, move(amount)+";"+move(-amount))
}

// ledger is a client's rows of events, which are numbered from first.
type ledger struct {
	first   int
	amounts []int
}

// A client always has keptEvents rows, so the data does not grow. They are enough for a statement to write a segment.
const keptEvents = 1250

func (l ledger) end() int { return l.first + len(l.amounts) }

const (
	summary    = "SELECT count(*), coalesce(sum(amount), 0), coalesce(sum(amount::bigint * number), 0)::bigint FROM "
	ownSummary = summary + "events WHERE client = $1 AND note = 'note' || number"
)

func (l ledger) summary() string {
	total, weighted := 0, 0
	for i, amount := range l.amounts {
		total, weighted = total+amount, weighted+amount*(l.first+i)
	}
	return line(len(l.amounts), total, weighted)
}

// change commits what write does, with the client's row of totals. next is the ledger after it.
func (c *client) change(ctx context.Context, next ledger, write func() error) error {
	if err := c.exec(ctx, "BEGIN"); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	excess := len(next.amounts) - keptEvents
	next = ledger{next.first + excess, next.amounts[excess:]}
	if err := c.exec(ctx, fmt.Sprintf(`DELETE FROM events WHERE client = %[1]d AND number < %[2]d;
		UPDATE clients SET (events, total) = (SELECT count(*), coalesce(sum(amount), 0) FROM events WHERE client = %[1]d) WHERE id = %[1]d`, c.id, next.first)); err != nil {
		return err
	}
	c.inDoubt = &next
	if err := c.exec(ctx, "COMMIT"); err != nil {
		return err
	}
	c.ledger, c.inDoubt = next, nil
	return nil
}

func appendEvents(ctx context.Context, c *client) error {
	from, n := c.ledger.end(), [...]int{1, 1, 5, 60, 1200}[c.random.IntN(5)]
	next := ledger{c.ledger.first, slices.Clone(c.ledger.amounts)}
	var rows strings.Builder
	for number := from; number < from+n; number++ {
		next.amounts = append(next.amounts, number%100)
		fmt.Fprintf(&rows, "%d\t%d\t%d\tnote%[2]d\n", c.id, number, number%100)
	}
	return c.change(ctx, next, func() (err error) {
		if c.random.IntN(2) == 0 {
			_, err = c.conn.PgConn().CopyFrom(ctx, strings.NewReader(rows.String()), "COPY events FROM STDIN")
		} else {
			_, err = c.conn.Exec(ctx, "INSERT INTO events SELECT $1, g, g % 100, 'note' || g FROM generate_series($2::int, $3::int) g", c.id, from, from+n-1)
		}
		return err
	})
}

func updateEvents(ctx context.Context, c *client) error {
	next, every := ledger{c.ledger.first, slices.Clone(c.ledger.amounts)}, [...]int{1, 7, 300}[c.random.IntN(3)]
	for i := range next.amounts {
		if (next.first+i)%every == 0 {
			next.amounts[i]++
		}
	}
	return c.change(ctx, next, func() error {
		_, err := c.conn.Exec(ctx, "UPDATE events SET amount = amount + 1 WHERE client = $1 AND number % $2 = 0", c.id, every)
		return err
	})
}

// upsertEvents changes the last few rows and adds as many.
func upsertEvents(ctx context.Context, c *client) error {
	kept, amount := keptEvents-3, c.random.IntN(100)
	next := ledger{c.ledger.first, slices.Concat(c.ledger.amounts[:kept], slices.Repeat([]int{amount}, 6))}
	sql := [...]string{
		`INSERT INTO events SELECT $1, g, $3, 'note' || g FROM generate_series($2::int, $2::int + 5) g
			ON CONFLICT (client, number) DO UPDATE SET amount = excluded.amount`,
		`MERGE INTO events USING generate_series($2::int, $2::int + 5) g ON client = $1 AND number = g
			WHEN MATCHED THEN UPDATE SET amount = $3 WHEN NOT MATCHED THEN INSERT VALUES ($1, g, $3, 'note' || g)`,
	}[c.random.IntN(2)]
	return c.change(ctx, next, func() error {
		_, err := c.conn.Exec(ctx, sql, c.id, next.first+kept, amount)
		return err
	})
}

func checkOwn(ctx context.Context, c *client) error {
	return c.expect(ctx, c.ledger.summary(), ownSummary, c.id)
}

// checkInvariants holds for any one snapshot, whatever the other clients do.
func checkInvariants(ctx context.Context, c *client) error {
	if err := c.expect(ctx, line(accounts, 0, 0), `SELECT count(*), sum(balance)::bigint, (
		SELECT count(*) FROM clients LEFT JOIN (SELECT client, count(*) AS n, sum(amount) AS total FROM events GROUP BY 1) e ON id = client
		WHERE (clients.events, clients.total) <> (coalesce(n, 0), coalesce(e.total, 0))) FROM accounts`); err != nil {
		return err
	}
	if err := c.exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ"); err != nil {
		return err
	}
	totals, err := c.answer(ctx, "SELECT sum(events)::bigint, sum(total)::bigint FROM clients")
	if err != nil {
		return err
	}
	if err := c.expect(ctx, totals, "SELECT count(*), coalesce(sum(amount), 0) FROM events"); err != nil {
		return err
	}
	return c.exec(ctx, "COMMIT")
}

// export replaces a file, so a footer that stayed in the cache would show.
func export(ctx context.Context, c *client) error {
	path := fmt.Sprintf("'%s/%d.parquet'", c.files, c.id)
	if err := c.exec(ctx, fmt.Sprintf("COPY (SELECT * FROM events WHERE client = %d) TO %s (FORMAT parquet)", c.id, path)); err != nil {
		return err
	}
	return c.expect(ctx, c.ledger.summary(), summary+"read_parquet("+path+")")
}
