package session

import (
	"context"
	"strconv"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/vector"
)

// keepRows makes a started portal read through a spool, from the row that it has come to.
func (p *portal) keepRows() error {
	if p.spool != nil {
		return nil
	}
	p.spool = p.env.session.newSpool(p.outcome.rows, p.Columns)
	p.outcome.rows = p.spool
	if p.batch == nil || p.used == p.batch.Len {
		p.batch = nil
		return nil
	}
	rest := p.view(p.used, p.batch.Len)
	p.batch = nil
	return p.spool.keep(rest)
}

// holdCursors computes the rest of each new WITH HOLD cursor, which must not outlive its
// transaction's locks and snapshot as a running query.
func (s *Session) holdCursors() error {
	for _, p := range s.portals {
		if !p.hold || p.held || p.failed {
			continue
		}
		if !p.ended {
			if err := p.keepRows(); err != nil {
				return err
			}
			if err := p.fill(s.requestContext, allRows); err != nil {
				return err
			}
		}
		p.held = true
		p.env.Statement().Close()
	}
	return nil
}

func (p *portal) fill(ctx context.Context, n int64) error {
	return p.work(ctx, func() error { return p.spool.fill(p.env.ctx, n) })
}

// seek puts a SCROLL cursor on row n, from 1, or on the last if there are fewer.
func (p *portal) seek(ctx context.Context, n int64) error {
	err := p.fill(ctx, n)
	p.position = min(n, p.spool.rows)
	p.batch, p.ended, p.spool.next = nil, false, p.position
	return err
}

// scroll starts a FETCH, or does a MOVE, of a SCROLL cursor.
func (p *portal) scroll(ctx context.Context, stmt *pg_query.FetchStmt) (outcome, error) {
	n, here := stmt.HowMany, p.position
	if p.ended {
		here++
	}
	switch stmt.Direction {
	case pg_query.FetchDirection_FETCH_ABSOLUTE:
		if n >= 0 {
			return p.jump(ctx, n, stmt.Ismove)
		}
		if err := p.fill(ctx, allRows); err != nil {
			return outcome{}, err
		}
		return p.jump(ctx, p.spool.rows+1+n, stmt.Ismove)
	case pg_query.FetchDirection_FETCH_RELATIVE:
		return p.jump(ctx, here+n, stmt.Ismove)
	case pg_query.FetchDirection_FETCH_BACKWARD:
		n = -n
	}
	switch {
	case n == 0:
		return p.jump(ctx, here, stmt.Ismove)
	case n > 0:
		return p.forward(ctx, n, stmt.Ismove)
	}
	count := max(min(-n, here-1), 0)
	if err := p.seek(ctx, max(here+n, 0)); err != nil || stmt.Ismove {
		return outcome{tag: "MOVE " + strconv.FormatInt(count, 10)}, err
	}
	return outcome{rows: &backwardRows{cursor: p, row: here - 2, left: count}, tag: "FETCH", counted: true}, nil
}

// jump fetches one row by its number.
func (p *portal) jump(ctx context.Context, row int64, move bool) (outcome, error) {
	if err := p.seek(ctx, max(row-1, 0)); err != nil {
		return outcome{}, err
	}
	return p.forward(ctx, min(max(row, 0), 1), move)
}

// backwardRows is some of a SCROLL cursor's rows, from the last to the first.
type backwardRows struct {
	cursor    *portal
	row, left int64
}

func (r *backwardRows) Next(context.Context) (*vector.Batch, error) {
	switch {
	case r.left == 0:
		return nil, nil
	case r.cursor.failed:
		return nil, errPortalClosed
	}
	batch, err := r.cursor.spool.take(r.row, r.left, true)
	if err == nil {
		r.row, r.left = r.row-int64(batch.Len), r.left-int64(batch.Len)
	}
	return batch, err
}

func (r *backwardRows) Close() {}
