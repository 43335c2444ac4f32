package soaktest

import (
	"context"
	"fmt"
	"strings"
)

// ownTable takes a table through its life. It may be left at any step.
func ownTable(ctx context.Context, c *client) error {
	own := strings.NewReplacer("own", fmt.Sprint("own", c.id)).Replace
	rows := [...]int{10, 3000}[c.random.IntN(2)]
	if err := c.exec(ctx,
		own("DROP TABLE IF EXISTS own CASCADE; CREATE TABLE own (id serial PRIMARY KEY, n int)"),
		own(fmt.Sprintf("INSERT INTO own (n) SELECT generate_series(1, %d)", rows)),
		own("CREATE INDEX ON own (n)"),
		own("ALTER TABLE own ADD weight int DEFAULT 2, ALTER n TYPE bigint"),
		own("CREATE VIEW own_view AS SELECT sum(n * weight)::bigint FROM own"),
	); err != nil {
		return err
	}
	if err := c.expect(ctx, line(rows*(rows+1)), own("TABLE own_view")); err != nil {
		return err
	}
	return c.exec(ctx, own("DROP TABLE own CASCADE"))
}

// temporaryTable leaves its table for the next time, or for the session's end.
func temporaryTable(ctx context.Context, c *client) error {
	if err := c.exec(ctx, fmt.Sprintf("DROP TABLE IF EXISTS scratch; CREATE TEMP TABLE scratch AS SELECT * FROM events WHERE client = %d", c.id)); err != nil {
		return err
	}
	return c.expect(ctx, c.ledger.summary(), summary+"scratch")
}

// The table reshaped is changed by all, but always has 2,000 rows whose n add up to 0.
const reshapedRows = "SELECT g AS id, 0 AS n FROM generate_series(1, 2000) g"

func reshape(ctx context.Context, c *client) error {
	changes := [...][]string{
		{"ALTER TABLE reshaped DROP IF EXISTS extra", "ALTER TABLE reshaped ADD extra text DEFAULT 'x'"},
		{"DROP INDEX IF EXISTS reshaped_id", "CREATE UNIQUE INDEX reshaped_id ON reshaped (id)"},
		{"ALTER TABLE reshaped ALTER n TYPE bigint"},
		{"TRUNCATE reshaped", "INSERT INTO reshaped (id, n) " + reshapedRows},
		{"CREATE TABLE successor AS SELECT id, n FROM reshaped", "DROP TABLE reshaped", "ALTER TABLE successor RENAME TO reshaped"},
	}
	statements := append([]string{"BEGIN; SET LOCAL lock_timeout = '2s'; LOCK reshaped"}, changes[c.random.IntN(len(changes))]...)
	return c.exec(ctx, append(statements, [...]string{"COMMIT", "COMMIT", "ROLLBACK"}[c.random.IntN(3)])...)
}

func useReshaped(ctx context.Context, c *client) error {
	id := 1 + c.random.IntN(1999)
	if _, err := c.conn.Exec(ctx, "UPDATE reshaped SET n = n + CASE WHEN id = $1 THEN 1 ELSE -1 END WHERE id IN ($1, $1 + 1)", id); err != nil {
		return err
	}
	return c.expect(ctx, "2000,2000,0", "SELECT count(*), count(DISTINCT id), sum(n)::bigint FROM reshaped")
}

func maintain(ctx context.Context, c *client) error {
	switch c.random.IntN(4) {
	case 0:
		return c.exec(ctx, "VACUUM accounts")
	case 1:
		return c.exec(ctx, "VACUUM (SKIP_LOCKED) events")
	case 2:
		return c.exec(ctx, "SET LOCAL lock_timeout = '1s'; ANALYZE events")
	}
	return c.expect(ctx, "4", "SELECT count(*) FROM information_schema.columns WHERE table_name = 'events'")
}
