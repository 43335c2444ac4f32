package session

import (
	"context"
	"crypto/tls"
	"slices"
	"strings"
	"time"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/memtable"
	"github.com/winnowdb/winnow/storage/table"
)

// sighting is one session as a statement of another sees it.
type sighting struct {
	*Session
	doing
	snapshot catalog.Snapshot
	// open says that the viewer has the rights of the session's user, and so may see what it does.
	open bool
	// awaited is nil unless the session waits for a lock.
	awaited *table.Lock
}

// sessionColumn is a column of a view with a row for each session.
type sessionColumn struct {
	name string
	t    types.Type
	// value is nil if the column is always NULL.
	value func(sighting) types.Value
}

// private is NULL for those who may not see what the session does.
func private(value func(sighting) types.Value) func(sighting) types.Value {
	return func(s sighting) types.Value {
		if !s.open {
			return types.Null
		}
		return value(s)
	}
}

func textOrNull(text string) types.Value { return types.Value{Bytes: text, Null: text == ""} }

func timeOrNull(t time.Time) types.Value {
	if t.IsZero() {
		return types.Null
	}
	return types.IntValue(types.TimestampOf(t))
}

// waitEvent returns what the session waits for, or empty texts.
func (s sighting) waitEvent() (kind, event string) {
	switch {
	case !s.active:
		return "Client", "ClientRead"
	case s.awaited == nil:
		return "", ""
	case s.awaited.RowsOf != 0:
		return "Lock", "tuple"
	case s.awaited.Table != 0:
		return "Lock", "relation"
	}
	return "Lock", "object"
}

var idleStates = [...]string{Idle: "idle", InTransaction: "idle in transaction", Failed: "idle in transaction (aborted)"}

var (
	pidColumn     = sessionColumn{"pid", types.Int4, func(s sighting) types.Value { return types.IntValue(int64(s.pid)) }}
	datidColumn   = sessionColumn{"datid", types.Oid, func(s sighting) types.Value { return types.IntValue(int64(s.database)) }}
	datnameColumn = sessionColumn{"datname", types.Name, func(s sighting) types.Value { return types.TextValue(s.login.Database) }}
)

var activityColumns = []sessionColumn{
	datidColumn, datnameColumn, pidColumn,
	{"leader_pid", types.Int4, nil},
	{"usesysid", types.Oid, func(s sighting) types.Value { return types.IntValue(int64(s.user)) }},
	{"usename", types.Name, func(s sighting) types.Value { return textOrNull(s.snapshot.Rights(s.user).Role.Name) }},
	{"application_name", types.Text, func(s sighting) types.Value { return types.TextValue(s.settings.now().get("application_name")) }},
	{"client_addr", types.Text, private(func(s sighting) types.Value {
		return types.Value{Bytes: s.login.Client.Addr().String(), Null: !s.login.Client.IsValid()}
	})},
	{"client_hostname", types.Text, nil},
	{"client_port", types.Int4, private(func(s sighting) types.Value {
		return types.Value{Word: int64(s.login.Client.Port()), Null: !s.login.Client.IsValid()}
	})},
	{"backend_start", types.TimestampTZ, private(func(s sighting) types.Value { return timeOrNull(s.opened) })},
	{"xact_start", types.TimestampTZ, private(func(s sighting) types.Value { return timeOrNull(s.began) })},
	{"query_start", types.TimestampTZ, private(func(s sighting) types.Value { return timeOrNull(s.queried) })},
	{"state_change", types.TimestampTZ, private(func(s sighting) types.Value { return timeOrNull(s.stateChanged) })},
	{"wait_event_type", types.Text, private(func(s sighting) types.Value {
		kind, _ := s.waitEvent()
		return textOrNull(kind)
	})},
	{"wait_event", types.Text, private(func(s sighting) types.Value {
		_, event := s.waitEvent()
		return textOrNull(event)
	})},
	{"state", types.Text, private(func(s sighting) types.Value {
		if s.active {
			return types.TextValue("active")
		}
		return types.TextValue(idleStates[s.status])
	})},
	{"backend_xid", types.Xid, nil},
	{"backend_xmin", types.Xid, nil},
	{"query_id", types.Int8, nil},
	{"query", types.Text, func(s sighting) types.Value {
		if !s.open {
			return types.TextValue("<insufficient privilege>")
		}
		return types.TextValue(s.visibleQuery())
	}},
	{"backend_type", types.Text, private(func(sighting) types.Value { return types.TextValue("client backend") })},
}

// ofTLS is NULL for a session in the clear.
func ofTLS(text func(*tls.ConnectionState) string) func(sighting) types.Value {
	return private(func(s sighting) types.Value {
		if s.login.TLS == nil {
			return types.Null
		}
		return types.TextValue(text(s.login.TLS))
	})
}

var sslColumns = []sessionColumn{
	pidColumn,
	{"ssl", types.Bool, private(func(s sighting) types.Value { return types.BoolValue(s.login.TLS != nil) })},
	{"version", types.Text, ofTLS(func(c *tls.ConnectionState) string { return strings.Replace(tls.VersionName(c.Version), " ", "v", 1) })},
	{"cipher", types.Text, ofTLS(func(c *tls.ConnectionState) string { return tls.CipherSuiteName(c.CipherSuite) })},
	{"bits", types.Int4, nil},
	{"client_dn", types.Text, nil},
	{"client_serial", types.Numeric, nil},
	{"issuer_dn", types.Text, nil},
}

func (e *Engine) registerActivity() {
	e.registerSessionView("pg_stat_activity", activityColumns, nil)
	e.registerSessionView("pg_stat_ssl", sslColumns, nil)
	e.registerSessionView("pg_stat_progress_copy", copyColumns, func(s sighting) bool { return s.copying == nil })
}

// registerSessionView adds a view with a row for each session, but those that omit, unless nil, picks.
func (e *Engine) registerSessionView(name string, columns []sessionColumn, omit func(sighting) bool) {
	described := make([]storage.Column, len(columns))
	for i, c := range columns {
		described[i] = storage.Column{Name: c.name, Type: c.t}
	}
	e.config.Catalog.Register(catalog.System, name, func(_ context.Context, viewer *catalog.Statement) (storage.Source, error) {
		var rows [][]types.Value
		rights, awaited := viewer.Rights(), map[int32]*table.Lock{}
		for _, l := range e.Store().Locks() {
			if !l.Granted {
				awaited[l.Label] = &l
			}
		}
		for _, s := range e.sessions.all() {
			seen := sighting{Session: s, doing: s.activity.now(), snapshot: viewer.Snapshot(), open: rights.Inherits(s.user), awaited: awaited[s.pid]}
			if omit != nil && omit(seen) {
				continue
			}
			row := slices.Repeat([]types.Value{types.Null}, len(columns))
			for i, c := range columns {
				if c.value != nil {
					row[i] = c.value(seen)
				}
			}
			rows = append(rows, row)
		}
		return memtable.FromRows(described, rows, 0), nil
	})
}
