package plan

import (
	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/storage/table"
)

// StepKind is what a step does with its rows, in the words of a command tag.
type StepKind string

// The kinds of step.
const (
	// KeepStep only computes its rows, once for all that read them.
	KeepStep   StepKind = ""
	LockStep   StepKind = "SELECT"
	InsertStep StepKind = "INSERT"
	UpdateStep StepKind = "UPDATE"
	DeleteStep StepKind = "DELETE"
	MergeStep  StepKind = "MERGE"
)

// Step is a part of a statement that writes or locks rows. Steps run one after another before the
// statement's Root, and their queries are planned apart, so no rule can repeat, move or drop an effect.
type Step struct {
	Kind StepKind
	// Name is what EXPLAIN calls the step's rows.
	Name string
	// Input gives the rows: Width columns, then the row id in each of Targets unless the step
	// inserts, and then what Recheck carries. It is nil for a COPY from a stream.
	//
	// The Width columns of an update or a merge begin with the whole new row, and a merge's go on with
	// the MergeAction. Those of an insert are what Insert.Row reads.
	Input *Query
	Width int
	// Targets has the table that is written, or those whose rows are locked.
	Targets []Target
	Recheck *Recheck

	// Kept lists which of the Width columns, or of an inserted row's, later queries read through
	// CTEScans of Serial. Serial is 0 if none does.
	Serial int
	Kept   []int

	Insert *Insert
	// Changed holds the positions of the columns that an update sets, also in a merge or on a conflict.
	Changed []int
	// Enough, if not nil, gives a LIMIT and an OFFSET, after which a LockStep stops.
	Enough *Query
}

// Writes reports whether the step changes a table.
func (s *Step) Writes() bool { return s.Kind != KeepStep && s.Kind != LockStep }

// Target is a table, and how its rows are locked.
type Target struct {
	Table *catalog.Table
	Alias string
	Mode  table.RowMode
	Wait  table.Wait
}

// Recheck computes input rows again when the rows that they came from turn out to have newer versions.
// As in PostgreSQL, each is paired with the same rows of other tables as before.
type Recheck struct {
	Rerun
	// Sources says where each column after the row's number comes from.
	Sources []RecheckSource
}

// RecheckSource is a position in the latest version of a target's row or, if Target is -1, in the input row.
type RecheckSource struct{ Target, Position int }

// Rerun is a query on rows that are handed to it, which it reads through a CTEScan of Serial.
// They begin with a bigint that numbers them, and its results end with that.
type Rerun struct {
	Query  *Query
	Serial int
}

// Insert says how input rows become a table's.
type Insert struct {
	// Row has an expression on Cols, which are the input's, for each column of the table.
	// Defaults are computed here, in one goroutine, so that sequences number rows in their order.
	Cols []expr.ColID
	Row  []*expr.Expr
	// Where, if not nil, is COPY's condition on the row, whose columns it calls RowCols.
	Where   *expr.Expr
	RowCols []expr.ColID
	// Arbiters holds the positions of the indexes in which a conflict is no error.
	Arbiters []int
	// Upsert is DO UPDATE. It takes the stored row and the proposed one, and gives the new row or none.
	Upsert *Rerun
}

// MergeAction is what MERGE does with a row.
type MergeAction int64

// The actions.
const (
	MergeDelete MergeAction = iota
	MergeUpdate
	MergeInsert
)

// Queries returns q, unless it has no Root, and those of its steps.
func (q *Query) Queries() []*Query {
	var all []*Query
	add := func(q *Query) {
		if q != nil && q.Root != nil {
			all = append(all, q)
		}
	}
	add(q)
	for _, s := range q.Steps {
		add(s.Input)
		add(s.Enough)
		if s.Recheck != nil {
			add(s.Recheck.Query)
		}
		if s.Insert != nil && s.Insert.Upsert != nil {
			add(s.Insert.Upsert.Query)
		}
	}
	return all
}
