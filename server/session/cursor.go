package session

import (
	"context"
	"slices"
	"strconv"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// The bits of DeclareCursorStmt.Options.
const (
	cursorBinary   = 0x01
	cursorScroll   = 0x02
	cursorNoScroll = 0x04
	cursorHold     = 0x20
)

// findPortal returns a portal, which an error calls by the given noun.
func (s *Session) findPortal(noun, name string) (*portal, error) {
	if p := s.portals[name]; p != nil {
		return p, nil
	}
	if err := s.checkUsable(false); err != nil {
		return nil, err
	}
	return nil, pgerror.New(pgerror.InvalidCursorName, "%s \"%s\" does not exist", noun, name)
}

func (s *Session) checkPortalName(name string) error {
	if s.portals[name] != nil {
		return pgerror.New(pgerror.DuplicateCursor, "cursor \"%s\" already exists", name)
	}
	return nil
}

func (s *Session) analyzeDeclare(analysis *env, stmt *pg_query.DeclareCursorStmt, params parameters) (*command, error) {
	if stmt.Options&cursorScroll != 0 && stmt.Options&cursorNoScroll != 0 {
		return nil, pgerror.New(pgerror.InvalidCursorDefinition, "cannot specify both SCROLL and NO SCROLL")
	}
	query, err := s.analyzeQuery(analysis, stmt.Query, params)
	if err != nil {
		return nil, err
	}
	// The cursor keeps the statement, which outlives this command.
	query.statement, analysis.statement = analysis.Statement(), nil
	for i := range query.Columns {
		query.Columns[i].Binary = stmt.Options&cursorBinary != 0
	}
	start := func(env *env, args []types.Value) (outcome, error) {
		hold := stmt.Options&cursorHold != 0
		if !hold && !s.tx.inBlock() {
			return outcome{}, errOutsideBlock("DECLARE CURSOR")
		}
		if err := s.checkPortalName(stmt.Portalname); err != nil {
			return outcome{}, err
		}
		cursor := s.newPortal(query, args)
		cursor.hold, cursor.scrolls = hold, stmt.Options&cursorScroll != 0
		cursor.sql = s.timing.sql
		s.withNames(func() { s.portals[stmt.Portalname] = cursor })
		err := cursor.start(env.ctx)
		if err == nil && cursor.scrolls {
			err = cursor.keepRows()
		}
		return outcome{tag: "DECLARE CURSOR"}, err
	}
	return &command{params: query.params, start: start}, nil
}

func (s *Session) analyzeFetch(stmt *pg_query.FetchStmt) *command {
	cmd := new(command)
	if p := s.portals[stmt.Portalname]; p != nil && !stmt.Ismove {
		cmd.Description = Description{ReturnsRows: p.ReturnsRows, Columns: slices.Clone(p.Columns)}
	}
	cmd.start = func(env *env, _ []types.Value) (outcome, error) {
		cursor, err := s.findPortal("cursor", stmt.Portalname)
		if err != nil {
			return outcome{}, err
		}
		if !stmt.Ismove && !sameResult(cmd.Description, cursor.Description) {
			return outcome{}, errResultChanged
		}
		if err := s.startOnce(env.ctx, stmt.Portalname, cursor); err != nil {
			return outcome{}, err
		}
		if cursor.scrolls {
			return cursor.scroll(env.ctx, stmt)
		}
		return cursor.fetch(env.ctx, stmt)
	}
	return cmd
}

var errForwardOnly = pgerror.New(pgerror.ObjectNotInPrerequisiteState, "cursor can only scan forward").
	WithHint("Declare it with SCROLL option to enable backward scan.")

// fetch starts a FETCH, or does a MOVE.
func (p *portal) fetch(ctx context.Context, stmt *pg_query.FetchStmt) (outcome, error) {
	skip, take, ok := p.distance(stmt)
	onRow := p.position > 0 && !p.ended
	// A distance of nothing means the current row, which is gone but can still be counted.
	if !ok || take == 0 && onRow && !stmt.Ismove {
		return outcome{}, errForwardOnly
	}
	if take == 0 && onRow {
		return outcome{tag: "MOVE 1"}, nil
	}
	if _, err := p.each(ctx, skip, discardRows); err != nil {
		return outcome{}, err
	}
	return p.forward(ctx, take, stmt.Ismove)
}

func discardRows(*vector.Batch) error { return nil }

// forward fetches the next rows, or moves over them.
func (p *portal) forward(ctx context.Context, count int64, move bool) (outcome, error) {
	if !move {
		return outcome{rows: &fetchedRows{cursor: p, left: count}, tag: "FETCH", counted: true}, nil
	}
	n, err := p.each(ctx, count, discardRows)
	return outcome{tag: "MOVE " + strconv.FormatInt(n, 10)}, err
}

// distance returns how many rows a FETCH passes over and how many it then takes, if it goes forward.
func (p *portal) distance(stmt *pg_query.FetchStmt) (skip, take int64, ok bool) {
	n := stmt.HowMany
	switch stmt.Direction {
	case pg_query.FetchDirection_FETCH_FORWARD:
		return 0, n, n >= 0
	case pg_query.FetchDirection_FETCH_BACKWARD:
		return 0, -n, n <= 0
	case pg_query.FetchDirection_FETCH_ABSOLUTE:
		if n <= p.position && (n != 0 || p.position != 0) {
			return 0, 0, false
		}
		n -= p.position
	}
	return max(n-1, 0), min(n, 1), n >= 0
}

// fetchedRows is some of a cursor's rows.
type fetchedRows struct {
	cursor *portal
	left   int64
}

func (r *fetchedRows) Next(ctx context.Context) (*vector.Batch, error) {
	batch, err := r.cursor.next(ctx, r.left)
	if batch == nil {
		return nil, err
	}
	r.left -= int64(batch.Len)
	// A row limit can leave this batch half read while the cursor moves on or is closed.
	return cloneBatch(batch), nil
}

func (r *fetchedRows) Close() {}

func (s *Session) runClose(stmt *pg_query.ClosePortalStmt) (string, error) {
	if stmt.Portalname == "" {
		s.closeCursors()
		return "CLOSE CURSOR ALL", nil
	}
	_, err := s.findPortal("cursor", stmt.Portalname)
	s.ClosePortal(stmt.Portalname)
	return "CLOSE CURSOR", err
}

func (s *Session) closeCursors() { s.dropPortals(func(p *portal) bool { return !p.running }) }
