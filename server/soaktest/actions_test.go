package soaktest

import (
	"context"
	"errors"
	"fmt"
)

var actions = []action{
	{"transfer", 20, transfer, []string{deadlock, serialization, lockTimeout}},
	{"append", 14, appendEvents, nil},
	{"update", 4, updateEvents, nil},
	{"upsert", 4, upsertEvents, nil},
	{"check own rows", 6, checkOwn, nil},
	{"check invariants", 3, checkInvariants, nil},
	{"export", 2, export, nil},
	{"filter", 8, filter, nil},
	{"join", 6, join, nil},
	{"top", 6, top, nil},
	{"window", 2, window, nil},
	{"cursor", 2, cursor, nil},
	{"stream", 2, stream, nil},
	{"own table", 3, ownTable, nil},
	{"temporary table", 2, temporaryTable, nil},
	{"reshape", 3, reshape, []string{deadlock, lockTimeout}},
	{"use reshaped", 6, useReshaped, []string{deadlock}},
	{"maintain", 1, maintain, []string{lockTimeout}},
}

func setUp(ctx context.Context, c *client) error {
	return c.exec(ctx,
		"CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL)",
		fmt.Sprintf("INSERT INTO accounts SELECT g, 0 FROM generate_series(0, %d - 1) g", accounts),

		"CREATE TABLE clients (id int PRIMARY KEY, events bigint, total bigint)",
		fmt.Sprintf("INSERT INTO clients SELECT g, %d, 0 FROM generate_series(0, %d - 1) g", keptEvents, *connections),
		"CREATE TABLE events (client int REFERENCES clients, number int, amount int, note text, PRIMARY KEY (client, number))",
		fmt.Sprintf("INSERT INTO events SELECT id, g, 0, 'note' || g FROM clients, generate_series(0, %d - 1) g ORDER BY 1, 2", keptEvents),

		fmt.Sprintf("CREATE TABLE facts AS SELECT g AS id, g %% %d AS kind, g * %d %% %d AS value FROM generate_series(0, %d - 1) g", kinds, stride, values, facts),
		fmt.Sprintf("CREATE TABLE kinds AS SELECT g AS kind, 'family' || g %% %d AS family FROM generate_series(0, %d - 1) g", families, kinds),
		fmt.Sprintf("COPY (SELECT *, id / 15000 AS part FROM facts) TO '%s/facts/' (FORMAT parquet, PARTITION_BY (part))", c.files),
		fmt.Sprintf("CREATE FOREIGN TABLE parquet_facts () SERVER parquet OPTIONS (path '%s/facts/')", c.files),

		"CREATE TABLE reshaped AS "+reshapedRows,
	)
}

func checkAll(ctx context.Context, c *client) error {
	if c.id > 0 {
		return checkOwn(ctx, c)
	}
	return errors.Join(checkOwn(ctx, c), checkInvariants(ctx, c), useReshaped(ctx, c))
}
