package modify

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// maxShown is the most bytes of a value that the description of a failing row has.
const maxShown = 64

// violation returns an error that names a table and one of its constraints.
func (c *Command) violation(code pgerror.Code, r *catalog.Relation, constraint, format string, args ...any) *pgerror.Error {
	e := pgerror.New(code, format, args...)
	e.Table, e.Constraint = r.Name, constraint
	if schema := c.Statement.Snapshot().Schema(r.Schema); schema != nil {
		e.Schema = schema.Name
	}
	return e
}

// describe lists the values of a row, each cut to about limit bytes.
func (c *Command) describe(rows *vector.Batch, row, limit int) string {
	texts := make([]string, len(rows.Cols))
	for i, v := range rows.Cols {
		if v.IsNull(row) {
			texts[i] = "null"
			continue
		}
		text := string(types.AppendText(nil, v.Type, v.Value(row), c.Env.Style()))
		if end := limit; len(text) > end {
			for end > 0 && !utf8.RuneStart(text[end]) {
				end--
			}
			text = text[:end] + "..."
		}
		texts[i] = text
	}
	return strings.Join(texts, ", ")
}

// describeKey returns (names)=(values).
func (c *Command) describeKey(names []string, keys *vector.Batch, row int) string {
	return "(" + strings.Join(names, ", ") + ")=(" + c.describe(keys, row, math.MaxInt) + ")"
}

func (w *Writer) failingRow(e *pgerror.Error, rows *vector.Batch, row int) error {
	return e.WithDetail("Failing row contains (%s).", w.command.describe(rows, row, maxShown))
}

func (w *Writer) nullError(c *catalog.Column, rows *vector.Batch, row int) error {
	e := w.command.violation(pgerror.NotNullViolation, w.relation, "",
		`null value in column "%s" of relation "%s" violates not-null constraint`, c.Name, w.relation.Name)
	e.Column = c.Name
	return w.failingRow(e, rows, row)
}

func (w *Writer) checkError(c *catalog.Constraint, rows *vector.Batch, row int) error {
	return w.failingRow(w.command.violation(pgerror.CheckViolation, w.relation, c.Name,
		`new row for relation "%s" violates check constraint "%s"`, w.relation.Name, c.Name), rows, row)
}

func (w *Writer) duplicateError(x *catalog.Index, rows *vector.Batch, row int) error {
	key, err := w.indexKey(x, rows, row)
	if err != nil {
		return err
	}
	return w.command.violation(pgerror.UniqueViolation, w.relation, x.Name,
		`duplicate key value violates unique constraint "%s"`, x.Name).WithDetail("Key %s already exists.", key)
}

// indexKey describes the key that a row has in an index.
func (w *Writer) indexKey(x *catalog.Index, rows *vector.Batch, row int) (string, error) {
	keys, err := bindKeys(x)
	if err != nil {
		return "", err
	}
	p, err := expr.NewProjection(keys, expr.Scope{Env: immutableEnv{}, Input: w.rules.ids})
	if err != nil {
		return "", err
	}
	values, err := p.Eval(rows, []uint32{uint32(row)})
	if err != nil {
		return "", err
	}
	names := make([]string, len(x.Keys))
	for i, k := range x.Keys {
		if names[i] = k.Expression; k.Column != 0 {
			names[i] = lexical.QuoteIdent(x.Table.Column(k.Column).Name)
		}
	}
	return w.command.describeKey(names, values, 0), nil
}

func (c *Command) childError(key *catalog.Constraint) *pgerror.Error {
	return c.violation(pgerror.ForeignKeyViolation, key.Table, key.Name,
		`insert or update on table "%s" violates foreign key constraint "%s"`, key.Table.Name, key.Name)
}

func (l *link) missingError(keys *vector.Batch, row int) error {
	described := l.command.describeKey(l.key.Table.ColumnNames(l.key.Columns), keys, row)
	return l.command.childError(l.key).WithDetail(`Key %s is not present in table "%s".`, described, l.parent.relation.Name)
}

func (l *link) referencedError(keys *vector.Batch, row int) error {
	parent, child := l.parent.relation, l.key.Table
	return l.command.violation(pgerror.ForeignKeyViolation, child, l.key.Name,
		`update or delete on table "%s" violates foreign key constraint "%s" on table "%s"`, parent.Name, l.key.Name, child.Name).
		WithDetail(`Key %s is still referenced from table "%s".`,
			l.command.describeKey(parent.ColumnNames(l.key.References.Columns), keys, row), child.Name)
}
