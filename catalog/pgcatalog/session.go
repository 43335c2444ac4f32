package pgcatalog

import (
	"time"

	"github.com/winnowdb/winnow/sql/types"
)

// Prepared is a row of pg_prepared_statements.
type Prepared struct {
	Name, SQL string
	Made      time.Time
	Params    []types.Type
	// FromSQL says that PREPARE made it, and not a message of the protocol.
	FromSQL bool
}

// Cursor is a row of pg_cursors.
type Cursor struct {
	Name, SQL             string
	Made                  time.Time
	Hold, Binary, Scrolls bool
}

func preparedRows(x *Inspector) rows {
	var g grid
	for _, p := range x.host.Prepared() {
		params := array(types.Regtype, mapped(p.Params, func(t types.Type) value { return number(t.OID) }))
		g.add(text(p.Name), text(p.SQL), number(types.TimestampOf(p.Made)), params, boolean(p.FromSQL))
	}
	return g.named("name statement prepare_time parameter_types from_sql")
}

func cursorRows(x *Inspector) rows {
	var g grid
	for _, c := range x.host.Cursors() {
		g.add(text(c.Name), text(c.SQL), boolean(c.Hold), boolean(c.Binary), boolean(c.Scrolls), number(types.TimestampOf(c.Made)))
	}
	return g.named("name statement is_holdable is_binary is_scrollable creation_time")
}
