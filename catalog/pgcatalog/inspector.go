// Package pgcatalog presents the catalog as PostgreSQL 15 does: the tables of pg_catalog and
// information_schema, the functions that describe objects, and the names of the reg* types. A statement's
// snapshot comes in; rows go out, of which only the cells that a scan asks for are computed.
//
// Read inspector.go for what a statement sees, tables.go and tables.txt for the list of tables,
// source.go for how one is scanned, and relations.go as an example of their builders.
package pgcatalog

import (
	"context"
	"sync"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// Host is what the session hands down for one statement. It is safe for concurrent use.
type Host interface {
	Context() context.Context
	Statement() *catalog.Statement
	Settings() []Setting
	Prepared() []Prepared
	Cursors() []Cursor
	// PrintExpressions returns a list of stored expressions on a table, which may be nil, as
	// PostgreSQL prints them. Unless it is the zero Type, to is what they are assigned to.
	PrintExpressions(sql string, table *catalog.Relation, to types.Type, pretty bool) (string, error)
	// PrintView does the same for the query of a view.
	PrintView(view *catalog.Relation, pretty bool) (string, error)
}

// Setting is a row of pg_settings.
type Setting struct {
	Name, Value, Summary string
	// Initial is the built-in value, and Reset what RESET returns to.
	Initial, Reset string
	// Context says who may change it: internal (nobody), superuser or user.
	Context string
	// Enum marks a setting that would pass for a boolean, but takes other words too.
	Enum bool
}

// Inspector is the catalog as one statement's queries see it. It is safe for concurrent use. Its unexported
// methods fail through must, so that cells can be plain expressions; what calls them from outside recovers.
type Inspector struct {
	host Host

	classList memo[[]*class]
	visibleAs memo[map[string]catalog.OID]
	defaults  memo[[]attribute]
}

// memo is a value that is computed when it is first needed.
type memo[T any] struct {
	mu    sync.Mutex
	known bool
	value T
}

func (m *memo[T]) get(compute func() T) T {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.known {
		m.value, m.known = compute(), true
	}
	return m.value
}

// NewInspector returns an inspector. The functions find it as the Names of their Style, and the tables as those of their Statement.
func NewInspector(host Host) *Inspector { return &Inspector{host: host} }

func inspectorOf(names types.Names) *Inspector {
	x, ok := names.(*Inspector)
	if !ok {
		panic(pgerror.Unsupported("reading the system catalogs in this place"))
	}
	return x
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(pgerror.From(err))
	}
	return value
}

func fail(code pgerror.Code, format string, args ...any) { panic(pgerror.New(code, format, args...)) }

func (x *Inspector) statement() *catalog.Statement { return x.host.Statement() }
func (x *Inspector) snapshot() catalog.Snapshot    { return x.statement().Snapshot() }
func (x *Inspector) database() *catalog.Database {
	return x.snapshot().Database(x.statement().Database)
}
func (x *Inspector) schemas() []*catalog.Schema { return x.snapshot().Schemas(x.statement().Database) }

// object returns nil also for what lies in another database.
func (x *Inspector) object(oid catalog.OID) catalog.Object {
	object := x.snapshot().Object(oid)
	if object == nil || object.Head().Database != 0 && object.Head().Database != x.statement().Database {
		return nil
	}
	return object
}

func (x *Inspector) relation(oid catalog.OID) *catalog.Relation {
	r, _ := x.object(oid).(*catalog.Relation)
	return r
}

// visible reports whether the bare name of a relation or an index finds it.
func (x *Inspector) visible(h *catalog.Header) bool {
	return h.OID == x.visibleAs.get(func() map[string]catalog.OID {
		found := map[string]catalog.OID{}
		for _, schema := range x.statement().SearchPath(true) {
			for _, c := range x.classesOf(schema) {
				if found[c.Name] == 0 {
					found[c.Name] = c.OID
				}
			}
		}
		return found
	})[h.Name]
}

// shortName returns the name of a relation or an index as SQL, with its schema only if that is needed.
func (x *Inspector) shortName(h *catalog.Header) string {
	if x.visible(h) {
		return lexical.QuoteIdent(h.Name)
	}
	return x.snapshot().QualifiedName(h)
}
