package soaktest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// The facts never change, and follow from their ids, so that each answer can be worked out here.
const (
	facts    = 60_000
	kinds    = 97
	families = 5
	values   = 1000
	stride   = 7919
)

func valueOf(id int) int { return id * stride % values }

// pickFacts returns the stored table or its Parquet copy, and a range of ids.
func (c *client) pickFacts() (table string, low, high int) {
	low = c.random.IntN(facts - 3000)
	return [...]string{"facts", "parquet_facts"}[c.random.IntN(2)], low, low + 3000 + c.random.IntN(facts-low-2999)
}

func filter(ctx context.Context, c *client) error {
	table, low, high := c.pickFacts()
	below, count, sum, seen := 100+c.random.IntN(values), 0, 0, map[int]bool{}
	for id := low; id < high; id++ {
		if v := valueOf(id); v < below {
			count, sum, seen[v] = count+1, sum+v, true
		}
	}
	return c.expect(ctx, line(count, sum, len(seen)),
		"SELECT count(*), sum(value), count(DISTINCT value) FROM "+table+" WHERE id >= $1 AND id < $2 AND value < $3", low, high, below)
}

func join(ctx context.Context, c *client) error {
	table, low, high := c.pickFacts()
	var sums [families]int
	for id := low; id < high; id++ {
		sums[id%kinds%families] += valueOf(id)
	}
	var want []string
	for family, sum := range sums {
		want = append(want, line(fmt.Sprint("family", family), sum))
	}
	return c.expect(ctx, strings.Join(want, " "), `SELECT family, sum(b.value) FROM `+table+` a JOIN facts b USING (id) JOIN kinds k ON a.kind = k.kind
		WHERE a.id >= $1 AND a.id < $2 GROUP BY 1 ORDER BY 1`, low, high)
}

// ranked returns the first n ids of a kind, by falling value.
func ranked(low, high, kind, n int) string {
	var ids []int
	for id := low; id < high; id++ {
		if id%kinds == kind {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b int) int { return cmp.Or(valueOf(b)-valueOf(a), a-b) })
	return strings.Trim(fmt.Sprint(ids[:n]), "[]")
}

func top(ctx context.Context, c *client) error {
	table, low, high := c.pickFacts()
	kind := c.random.IntN(kinds)
	return c.expect(ctx, ranked(low, high, kind, 10),
		"SELECT id FROM "+table+" WHERE id >= $1 AND id < $2 AND kind = $3 ORDER BY value DESC, id LIMIT 10", low, high, kind)
}

func window(ctx context.Context, c *client) error {
	table, low, high := c.pickFacts()
	kind := c.random.IntN(kinds)
	return c.expect(ctx, ranked(low, high, kind, 3), `SELECT id FROM (
		SELECT id, row_number() OVER (PARTITION BY kind ORDER BY value DESC, id) AS place FROM `+table+` WHERE id >= $1 AND id < $2) ranks
		WHERE place <= 3 AND id % 97 = $3 ORDER BY place`, low, high, kind)
}

// cursor leaves most of its rows unread.
func cursor(ctx context.Context, c *client) error {
	table, low, _ := c.pickFacts()
	declare := fmt.Sprintf("DECLARE c %s CURSOR FOR SELECT id FROM %s WHERE id >= %d ORDER BY id", [...]string{"NO SCROLL", "SCROLL"}[c.random.IntN(2)], table, low)
	if err := c.exec(ctx, "BEGIN", declare, "MOVE 2500 c"); err != nil {
		return err
	}
	if err := c.expect(ctx, fmt.Sprint(low+2500, low+2501), "FETCH 2 c"); err != nil {
		return err
	}
	return c.exec(ctx, "COMMIT")
}

// stream has a result of several writes to the socket.
func stream(ctx context.Context, c *client) error {
	table, low, high := c.pickFacts()
	high = min(high, low+10_000)
	var got, want strings.Builder
	for id := low; id < high; id++ {
		fmt.Fprintf(&want, "%d\t%d\n", id, valueOf(id))
	}
	sql := fmt.Sprintf("COPY (SELECT id, value FROM %s WHERE id >= %d AND id < %d ORDER BY id) TO STDOUT", table, low, high)
	if _, err := c.conn.PgConn().CopyTo(ctx, &got, sql); err != nil {
		return err
	}
	if got.String() != want.String() {
		return fmt.Errorf("%w to %s", errWrong, sql)
	}
	return nil
}
