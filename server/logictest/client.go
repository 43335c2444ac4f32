package logictest

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/sql/types"
)

// recordTimeout is how long a record may run before it is cancelled, and fails.
const recordTimeout = time.Minute

// Client is a connection that runs scripts.
type Client struct {
	// Prepared runs queries as prepared statements with binary results.
	Prepared bool

	conn *pgconn.PgConn
	// names is what skipif and onlyif call the server.
	names []string
}

// Connect logs in with some settings.
func Connect(ctx context.Context, url string, settings map[string]string) (*Client, error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["timezone"] = "UTC"
	maps.Copy(config.RuntimeParams, settings)
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: 5 * time.Second}
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	c := &Client{conn: conn, names: []string{"postgresql"}}
	if strings.Contains(conn.ParameterStatus("server_version"), "Winnow") {
		c.names = append(c.names, "winnow")
	}
	return c, nil
}

// Close logs out.
func (c *Client) Close() { _ = c.conn.Close(context.Background()) }

// Exec runs SQL for its effect.
func (c *Client) Exec(ctx context.Context, sql string) error { return c.conn.Exec(ctx, sql).Close() }

// table is a result as text, with nil for NULL.
type table struct {
	fields []pgconn.FieldDescription
	rows   [][][]byte
}

// run sends a record's SQL. The table is that of its last statement.
func (c *Client) run(ctx context.Context, r *record) (table, error) {
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	switch {
	case r.kind == statementRecord:
		return table{}, c.Exec(ctx, r.sql)
	case c.Prepared:
		return c.runPrepared(ctx, r.sql)
	}
	var last table
	results := c.conn.Exec(ctx, r.sql)
	for results.NextResult() {
		reader := results.ResultReader()
		last.fields = append(last.fields[:0], reader.FieldDescriptions()...)
		last.rows = reader.Read().Rows
	}
	return last, results.Close()
}

func (c *Client) runPrepared(ctx context.Context, sql string) (table, error) {
	statement, err := c.conn.Prepare(ctx, "", sql, nil)
	if err != nil {
		return table{}, err
	}
	formats := make([]int16, len(statement.Fields))
	for i, field := range statement.Fields {
		if readsBack(typeOf(field)) {
			formats[i] = pgproto3.BinaryFormat
		}
	}
	result := c.conn.ExecPrepared(ctx, "", nil, nil, formats).Read()
	for _, row := range result.Rows {
		for i, cell := range row {
			if cell == nil || formats[i] == pgproto3.TextFormat {
				continue
			}
			t := typeOf(statement.Fields[i])
			value, err := types.ParseBinary(t, cell)
			if err != nil {
				return table{}, err
			}
			row[i] = types.AppendText([]byte{}, t, value, nil)
		}
	}
	return table{statement.Fields, result.Rows}, result.Err
}

func typeOf(field pgconn.FieldDescription) types.Type {
	return types.Type{OID: types.OID(field.DataTypeOID), Mod: field.TypeModifier}
}

// readsBack reports whether the text of a value follows from its binary form alone.
func readsBack(t types.Type) bool {
	if elem, ok := t.Elem(); ok {
		t = elem
	}
	return types.Known(t.OID) && t.OID != types.OIDRecord && t.OID != types.OIDTimestampTZ
}
