package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/bench/answer"
)

// ClientConfig names a server: a winnow program to start, or the URL of any that is running.
type ClientConfig struct {
	Program string
	Args    []string // For `serve`, after --listen and --data.
	Env     []string // The program's environment, if not this one's.

	URL string
	PID Process // Of the server at URL, if its memory is wanted.

	Setup []string // Statements that begin every session.
	Psql  bool     // Query goes through the psql program.
}

// Client is an Engine reached over the PostgreSQL protocol. It prepares nothing ahead, so every
// run of a statement pays for parsing and planning.
type Client struct {
	config  ClientConfig
	dataDir string
	server  *server
	conn    *pgconn.PgConn
}

// NewClient connects, after starting the server if config names a program.
func NewClient(ctx context.Context, config ClientConfig) (*Client, error) {
	c := &Client{config: config}
	if config.Program != "" {
		var err error
		if c.dataDir, err = os.MkdirTemp("", "winnow-bench-"); err != nil {
			return nil, err
		}
	}
	if _, err := c.Conn(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Conn returns the session. If that was lost, it opens another on a restarted server, since the
// old one has either crashed or may still be busy with an abandoned statement.
func (c *Client) Conn(ctx context.Context) (*pgconn.PgConn, error) {
	if c.conn != nil && !c.conn.IsClosed() {
		return c.conn, nil
	}
	c.disconnect()
	if c.config.Program != "" {
		s, err := startServer(ctx, c.config.Program, c.dataDir, c.config.Args, c.config.Env)
		if err != nil {
			return nil, err
		}
		c.server, c.config.URL, c.config.PID = s, s.url, s.pid
	}
	conn, err := pgconn.Connect(ctx, c.config.URL)
	if err != nil {
		return nil, err
	}
	for _, sql := range c.config.Setup {
		if err := conn.Exec(ctx, sql).Close(); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", sql, err), conn.Close(ctx))
		}
	}
	c.conn = conn
	return conn, nil
}

// Send starts a statement whose rows arrive as text. The caller closes the reader.
func (c *Client) Send(ctx context.Context, sql string) (*pgconn.ResultReader, error) {
	conn, err := c.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return conn.ExecParams(ctx, sql, nil, nil, nil, nil), nil
}

// Query implements Engine.
func (c *Client) Query(ctx context.Context, sql string) (*answer.Result, error) {
	if c.config.Psql {
		return c.queryByPsql(ctx, sql)
	}
	rows, err := c.Send(ctx, sql)
	if err != nil {
		return nil, err
	}
	result := &answer.Result{}
	for _, field := range rows.FieldDescriptions() {
		result.Columns = append(result.Columns, answer.Column{Name: field.Name})
	}
	for rows.NextRow() {
		row := make(answer.Row, len(rows.Values()))
		for i, value := range rows.Values() {
			if row[i] = string(value); value == nil {
				row[i] = answer.Null
			}
		}
		result.Rows = append(result.Rows, row)
	}
	_, err = rows.Close()
	return result, err
}

// Time implements Engine.
func (c *Client) Time(ctx context.Context, sql string) (time.Duration, error) {
	if _, err := c.Conn(ctx); err != nil { // Keeps a restart out of the time.
		return 0, err
	}
	start := time.Now()
	rows, err := c.Send(ctx, sql)
	if err != nil {
		return 0, err
	}
	_, err = rows.Close()
	return time.Since(start), err
}

// Process implements Engine.
func (c *Client) Process() Process { return c.config.PID }

// URL is where the server listens now.
func (c *Client) URL() string { return c.config.URL }

// Close ends the session, and removes the server and its data if the client started it.
func (c *Client) Close() {
	c.disconnect()
	if c.dataDir != "" {
		_ = os.RemoveAll(c.dataDir)
	}
}

func (c *Client) disconnect() {
	if c.conn != nil {
		_ = c.conn.Close(context.Background())
		c.conn = nil
	}
	if c.server != nil {
		c.server.stop()
		c.server = nil
	}
}
