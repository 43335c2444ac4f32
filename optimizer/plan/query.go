// Package plan is the trees that the binder builds, rules rewrite and the executor
// runs. One set of nodes serves from binding to execution: a physical plan is one
// whose joins have their keys and method filled in. Nodes never change once built
// and hold no run state. Read query.go, then nodes.go.
package plan

import (
	"fmt"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
)

// Query is a whole statement.
type Query struct {
	Root Node
	// Results lists what the client gets: columns of Root, possibly repeated.
	Results []Result
	Meta    *Metadata
	// Params holds the types of $1, $2 and so on.
	Params []types.Type
	// Steps run before Root, which is nil if the statement returns no rows. Main is the
	// step of an INSERT, UPDATE, DELETE or MERGE itself.
	Steps []*Step
	Main  *Step
}

// Result is a column of a statement's answer.
type Result struct {
	ID   expr.ColID
	Name string
	Type types.Type
	// TableOID and Attribute (from 1) say which table column it is, or are 0.
	TableOID  uint32
	Attribute int16
}

// Column describes a column id.
type Column struct {
	// Table is the alias that qualifies Name in EXPLAIN, if any.
	Table, Name string
	Type        types.Type
}

// Metadata hands out the ids of a statement. A column id is defined by exactly one node.
type Metadata struct {
	columns []Column
	serial  int
}

// NewColumn returns a fresh column id.
func (m *Metadata) NewColumn(c Column) expr.ColID {
	m.columns = append(m.columns, c)
	return expr.ColID(len(m.columns))
}

// Len returns the number of columns.
func (m *Metadata) Len() int { return len(m.columns) }

// Column describes id.
func (m *Metadata) Column(id expr.ColID) Column { return m.columns[id-1] }

// Ref returns an expression that reads id.
func (m *Metadata) Ref(id expr.ColID) *expr.Expr { return expr.Column(id, m.Column(id).Type) }

// NewSerial returns a fresh number, from 1, for a subquery, a CTE or a live filter.
func (m *Metadata) NewSerial() int {
	m.serial++
	return m.serial
}

// Clone returns a copy that can hand out ids without changing m.
func (m *Metadata) Clone() *Metadata {
	return &Metadata{columns: m.columns[:len(m.columns):len(m.columns)], serial: m.serial}
}

// SubqueryKind says how a subquery's rows become a value.
type SubqueryKind uint8

const (
	// ScalarSubquery is Result in the only row: NULL for none, and an error for more.
	ScalarSubquery SubqueryKind = iota
	// ExistsSubquery is whether there is a row.
	ExistsSubquery
	// AnySubquery is the three-valued OR of Test over the rows. IN is ANY, and
	// x op ALL is NOT (ANY of NOT (x op ...)).
	AnySubquery
)

// Subquery is the plan of an expr.OpSubquery. It is closed, like a function: Params[i]
// stands, within Root and Test, for the value of the expression's Args[i], and no other
// column from outside is mentioned. The left operands of ANY are passed that way too.
type Subquery struct {
	Serial int
	Kind   SubqueryKind
	Root   Node
	Params []expr.ColID
	Result expr.ColID
	Test   *expr.Expr
	// HasVolatile says that Root or Test calls a volatile function.
	HasVolatile bool
}

// Volatile implements expr.Subquery.
func (s *Subquery) Volatile() bool { return s.HasVolatile }

// Label implements expr.Subquery.
func (s *Subquery) Label() string { return fmt.Sprintf("SubPlan %d", s.Serial) }
