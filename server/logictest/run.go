package logictest

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Outcome is how a record fared.
type Outcome struct {
	// Line is that of the record's keyword, from 1.
	Line int
	SQL  string
	// Err is nil if the record passed.
	Err error
}

// Run runs the records that apply to the server, one as each outcome is asked for.
func (c *Client) Run(ctx context.Context, script *Script) iter.Seq[Outcome] {
	return func(yield func(Outcome) bool) {
		labels := map[string]string{}
		for r := range c.applicable(script) {
			if !yield(Outcome{Line: r.start + 1, SQL: r.sql, Err: c.check(ctx, r, labels)}) {
				return
			}
		}
	}
}

func (c *Client) applicable(script *Script) iter.Seq[*record] {
	return func(yield func(*record) bool) {
		for i := range script.records {
			if r := &script.records[i]; r.appliesTo(c.names) && (r.kind == haltRecord || !yield(r)) {
				return
			}
		}
	}
}

// check runs a record. labels holds the hash of the first answer under each label.
func (c *Client) check(ctx context.Context, r *record, labels map[string]string) error {
	result, err := c.run(ctx, r)
	switch {
	case r.fails:
		return r.checkError(err)
	case err != nil || r.kind == statementRecord:
		return err
	}
	got, err := r.answer(result)
	if err != nil {
		return err
	}
	if r.label != "" {
		first, seen := labels[r.label]
		switch {
		case !seen:
			labels[r.label] = got.hash()
		case first != got.hash():
			return fmt.Errorf("the result differs from the first with label %s:\n%s", r.label, excerpt(got.lines()))
		}
		// A label can stand in for the result.
		if seen && len(r.expected) == 0 {
			return nil
		}
	}
	if lines := got.as(r.expected); !slices.Equal(lines, r.expected) {
		return fmt.Errorf("expected:\n%s\ngot:\n%s", excerpt(r.expected), excerpt(lines))
	}
	return nil
}

func (r *record) checkError(err error) error {
	if err == nil {
		return fmt.Errorf("expected an error %s, but it succeeded", r.code)
	}
	// Where any error will do, a fault of the server, a missing feature or a timeout still will not.
	code := SQLState(err)
	if code != "" && code == r.code || r.code == "" && !slices.Contains([]string{"", "XX000", "0A000", "57014"}, code) {
		return nil
	}
	return fmt.Errorf("expected an error %s, got %w", r.code, err)
}

// SQLState returns the code of an error that a server sent, or "".
func SQLState(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

func excerpt(lines []string) string {
	const most = 30
	if len(lines) > most {
		lines = append(lines[:most:most], fmt.Sprintf("(%d more lines)", len(lines)-most))
	}
	return "    " + strings.Join(lines, "\n    ")
}

// Fill returns the script's text with the server's results and errors as the expected ones.
func (c *Client) Fill(ctx context.Context, script *Script) (string, error) {
	var lines []string
	copied := 0
	for r := range c.applicable(script) {
		filled, err := c.fill(ctx, *r)
		if err != nil {
			return "", fmt.Errorf("%s:%d: %w", script.Path, r.start+1, err)
		}
		lines = append(append(lines, script.lines[copied:r.start]...), filled...)
		copied = r.end
	}
	return strings.Join(append(lines, script.lines[copied:]...), "\n"), nil
}

// fill refuses an error that the record does not expect, and the lack of one that it does: both are slips in the SQL.
func (c *Client) fill(ctx context.Context, r record) ([]string, error) {
	result, err := c.run(ctx, &r)
	keyword := [...]string{statementRecord: "statement", queryRecord: "query", describeRecord: "describe"}[r.kind]
	switch code := SQLState(err); {
	case r.fails && code != "":
		return []string{keyword + " error " + code, r.sql}, nil
	case r.fails:
		return nil, r.checkError(err)
	case err != nil:
		return nil, err
	case r.kind == statementRecord:
		return []string{"statement ok", r.sql}, nil
	case r.kind == queryRecord && len(r.letters) != len(result.fields):
		r.letters = strings.Repeat("T", len(result.fields))
	}
	got, err := r.answer(result)
	expected := got.lines()
	if r.kind == queryRecord && r.hashThreshold > 0 && len(got.values()) > r.hashThreshold {
		expected = []string{got.hash()}
	}
	header := strings.TrimSpace(strings.Join([]string{keyword, r.letters, r.sortMode, r.label}, " "))
	return append([]string{header, r.sql, separator}, expected...), err
}
