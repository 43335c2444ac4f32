package session

import (
	"context"
	"math"
	"strconv"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

const allRows = math.MaxInt64

// portal is a command with its arguments, which gives its rows a few at a time. A cursor is one.
type portal struct {
	Description
	command *command
	args    []types.Value
	// env outlives any one request, since workers read ahead between them. interrupt ends its context.
	env       *env
	interrupt context.CancelCauseFunc
	// made is the session's clock when the portal was made, and hold lets it outlive its transaction.
	made uint64
	hold bool
	// held says that it has, and spool keeps its rows if it has or if it can scroll.
	held, scrolls bool
	spool         *spool
	sql           string
	madeAt        time.Time
	// statement is empty for a cursor.
	statement statement
	// undescribed, unless nil, is the late statement that the portal comes from, until the client asks for its columns.
	undescribed *prepared

	started, failed bool
	// running keeps a command such as CLOSE ALL or COMMIT from closing the portal that runs it.
	running bool
	outcome outcome
	// batch is the current batch, of which the first used rows are handed out. part is a view of some of it.
	batch *vector.Batch
	used  int
	part  vector.Batch
	// position counts the rows handed out, and ended says that one more was asked for.
	position int64
	ended    bool
}

func (s *Session) newPortal(cmd *command, args []types.Value) *portal {
	ctx, interrupt := context.WithCancelCause(s.life)
	s.clock++
	env := s.newEnv(ctx)
	if env.statement = cmd.statement; env.statement != nil {
		// The context of the analysis may have ended.
		env.statement.Names = env.style.Names
	}
	return &portal{Description: cmd.Description, command: cmd, args: args, env: env, interrupt: interrupt, made: s.clock, madeAt: s.requestTime}
}

// work does a step on behalf of the request that ctx belongs to. A portal that fails stays failed.
func (p *portal) work(ctx context.Context, step func() error) error {
	if p.failed || p.running {
		return pgerror.New(pgerror.ObjectNotInPrerequisiteState, "portal cannot be run")
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// These stay as they are set here if the step panics.
	p.failed, p.running = true, true
	unlink := context.AfterFunc(ctx, func() { p.interrupt(context.Cause(ctx)) })
	defer func() { p.running = false; unlink() }()
	err := step()
	// A command without rows has had its effect, which a late cancel cannot take back.
	if !unlink() && (err != nil || p.outcome.rows != nil) {
		err = context.Cause(ctx)
	}
	p.failed = err != nil
	return err
}

// start runs the command as far as its first row.
func (p *portal) start(ctx context.Context) error {
	return p.work(ctx, func() (err error) {
		p.started = true
		p.env.session.clock++
		statement := p.env.Statement()
		if err := statement.Begin(); err != nil {
			return err
		}
		if p.outcome, err = p.command.start(p.env, p.args); err != nil || p.outcome.rows != nil {
			return p.env.withoutRowValues(err)
		}
		defer statement.Close()
		return p.env.withoutRowValues(statement.Flush())
	})
}

// ready computes more rows if none are at hand. At the end the batch is nil.
func (p *portal) ready(ctx context.Context) error {
	if p.ended || p.outcome.rows == nil || p.batch != nil && p.used < p.batch.Len {
		return nil
	}
	p.batch, p.used = nil, 0
	err := p.work(ctx, func() (err error) {
		p.batch, err = p.outcome.rows.Next(p.env.ctx)
		return err
	})
	if err != nil || p.batch == nil {
		p.batch, p.ended = nil, err == nil
		p.outcome.rows.Close()
	}
	return err
}

// next returns up to limit rows, valid until the next call, or nil at the end.
func (p *portal) next(ctx context.Context, limit int64) (*vector.Batch, error) {
	if limit == 0 {
		return nil, nil
	}
	if err := p.ready(ctx); err != nil || p.batch == nil {
		return nil, err
	}
	n := int(min(limit, int64(p.batch.Len-p.used)))
	p.used += n
	p.position += int64(n)
	if n == p.batch.Len {
		return p.batch, nil
	}
	return p.view(p.used-n, p.used), nil
}

func (p *portal) view(lo, hi int) *vector.Batch {
	p.part.Len = hi - lo
	for i, column := range p.batch.Cols {
		if i == len(p.part.Cols) {
			p.part.Cols = append(p.part.Cols, new(vector.Vector))
		}
		p.part.Cols[i].Slice(column, lo, hi)
	}
	return &p.part
}

// each hands up to limit rows to take, and returns how many there were.
func (p *portal) each(ctx context.Context, limit int64, take func(*vector.Batch) error) (n int64, err error) {
	for {
		batch, err := p.next(ctx, limit-n)
		if batch == nil {
			return n, err
		}
		if err := take(batch); err != nil {
			return n, err
		}
		n += int64(batch.Len)
	}
}

// tag returns the command tag after n rows.
func (p *portal) tag(n int64) string {
	if p.outcome.counted {
		return p.outcome.tag + " " + strconv.FormatInt(n, 10)
	}
	return p.outcome.tag
}

var errPortalClosed = pgerror.New(pgerror.InvalidCursorName, "the cursor was closed")

func (p *portal) close() {
	p.interrupt(errPortalClosed)
	if p.outcome.rows != nil {
		p.outcome.rows.Close()
	}
	if p.spool != nil {
		p.spool.free()
	}
	if p.env.statement != nil {
		p.env.statement.Close()
	}
	p.batch, p.failed = nil, true
}

// ClosePortal closes a portal, if it exists.
func (s *Session) ClosePortal(name string) {
	if p := s.portals[name]; p != nil {
		s.withNames(func() { delete(s.portals, name) })
		if !p.running {
			p.close()
		}
	}
}

func (s *Session) dropPortals(drop func(*portal) bool) {
	for name, p := range s.portals {
		if drop(p) {
			s.ClosePortal(name)
		}
	}
}

// storedRows is a rowSource of one batch, which may be nil.
type storedRows struct{ batch *vector.Batch }

// textRows returns rows of text, given column by column.
func textRows(columns ...[]string) *storedRows {
	batch := &vector.Batch{Len: len(columns[0])}
	for _, texts := range columns {
		column := vector.New(types.Text, len(texts))
		for i, text := range texts {
			column.SetText(i, text)
		}
		batch.Cols = append(batch.Cols, column)
	}
	return &storedRows{batch}
}

func (r *storedRows) Next(context.Context) (*vector.Batch, error) {
	batch := r.batch
	r.batch = nil
	return batch, nil
}

func (r *storedRows) Close() {}

// describeAs returns the description of columns of one type.
func describeAs(t types.Type, names ...string) Description {
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i].Name, columns[i].Type = name, t
	}
	return Description{ReturnsRows: true, Columns: columns}
}
