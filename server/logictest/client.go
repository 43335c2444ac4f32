package logictest

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"os"
	"strconv"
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
	// scratch, unless empty, is a schema to drop at the end.
	scratch string
	// copies is nil unless queries read Parquet copies of the tables.
	copies *copies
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

// ConnectToScratch logs in with a new schema as the search path, which Close drops.
func ConnectToScratch(ctx context.Context, url string) (*Client, error) {
	schema := "logictest_" + strings.ToLower(rand.Text())
	c, err := Connect(ctx, url, map[string]string{"search_path": schema})
	if err != nil {
		return nil, err
	}
	if err := c.Exec(ctx, "CREATE SCHEMA "+schema); err != nil {
		c.Close()
		return nil, err
	}
	c.scratch = schema
	return c, nil
}

// Close logs out.
func (c *Client) Close() {
	ctx := context.Background()
	if c.scratch != "" {
		if err := c.Exec(ctx, "ROLLBACK; RESET ALL; DROP SCHEMA "+c.scratch+" CASCADE"); err != nil {
			slog.Warn("could not drop a scratch schema", "schema", c.scratch, "error", err)
		}
	}
	if c.copies != nil {
		_ = os.RemoveAll(c.copies.dir)
	}
	_ = c.conn.Close(ctx)
}

// Result is a query's answer in full.
type Result struct {
	// Columns has the name and type of each, and Rows its values, quoted.
	Columns, Rows []string
}

// Query runs a query as a script's record is run.
func (c *Client) Query(ctx context.Context, sql string) (Result, error) {
	t, err := c.run(ctx, &record{kind: queryRecord, sql: sql})
	var result Result
	for _, field := range t.fields {
		result.Columns = append(result.Columns, field.Name+" "+typeOf(field).String())
	}
	for _, cells := range t.rows {
		var row []byte
		for _, cell := range cells {
			if row = append(row, ' '); cell == nil {
				row = append(row, "NULL"...)
			} else {
				row = strconv.AppendQuote(row, string(cell))
			}
		}
		result.Rows = append(result.Rows, string(row))
	}
	return result, err
}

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
	if c.copies != nil {
		return c.runOnCopies(ctx, r)
	}
	return c.send(ctx, r)
}

func (c *Client) send(ctx context.Context, r *record) (table, error) {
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
	return types.Known(t.OID) && t.OID != types.OIDRecord && t.OID != types.OIDTimestampTZ && !t.IsReg()
}
