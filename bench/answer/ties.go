package answer

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// checkTies accepts rows that differ from the reference's only in how ties were broken.
//
// Sort keys may be expressions that the result does not show, so the reference is made to reveal
// the ties. It runs the query twice without its limit, breaking ties by all columns, first upward
// and then downward. Each group of tied rows then reads backward in one what it reads forward in
// the other. A right answer fills each position with a row of the group that covers the position,
// and uses no row twice. A query without ORDER BY is one group.
func (c comparer) checkTies(sql string, got []Row, reference Reference) error {
	q := splitQuery(sql)
	up, err := reference(q.breakingTies(len(c.columns), "ASC NULLS LAST"))
	if err != nil {
		return err
	}
	down, err := reference(q.breakingTies(len(c.columns), "DESC NULLS FIRST"))
	if err != nil {
		return err
	}
	end := q.offset + len(got)
	for start := 0; start < end; {
		size := c.groupSize(up.Rows[start:], down.Rows[start:])
		if size == 0 {
			return errors.New("the rows differ, and the reference's own answer varies between runs")
		}
		if from, to := max(start, q.offset)-q.offset, min(start+size, end)-q.offset; from < to {
			if err := c.drawnFrom(got[from:to], up.Rows[start:start+size], from); err != nil {
				return err
			}
		}
		start += size
	}
	return nil
}

// groupSize returns the length of the shortest prefix of up that mirrors down's, or 0. That is a
// whole group, unless the group's rows are all alike, and then splitting it changes nothing.
func (c comparer) groupSize(up, down []Row) int {
	for size := 1; size <= min(len(up), len(down)); size++ {
		i := 0
		for i < size && c.sameRow(up[i], down[size-1-i]) {
			i++
		}
		if i == size {
			return size
		}
	}
	return 0
}

// drawnFrom pairs each row of got with its own row of group. Position is that of got[0] in the answer.
func (c comparer) drawnFrom(got, group []Row, position int) error {
	unused := map[string][]Row{}
	for _, row := range group {
		key := c.exactPart(row)
		unused[key] = append(unused[key], row)
	}
	for i, row := range got {
		key := c.exactPart(row)
		match := slices.IndexFunc(unused[key], func(want Row) bool { return c.sameRow(row, want) })
		switch {
		case match >= 0:
			unused[key] = slices.Delete(unused[key], match, match+1)
		case len(group) == 1:
			return fmt.Errorf("row %d is %v, want %v", position+i+1, row, group[0])
		default:
			return fmt.Errorf("row %d is %v, want an unused one of %d tied rows such as %v",
				position+i+1, row, len(group), group[i])
		}
	}
	return nil
}

// exactPart is equal for rows that can match, which spares comparing every pair in a large group.
func (c comparer) exactPart(row Row) string {
	var key strings.Builder
	for i, column := range c.columns {
		switch {
		case column.Kind == Text:
			key.WriteString(row[i])
		case column.Kind == Integer && c.slack[column.Name] == 0:
			whole, _, _ := strings.Cut(row[i], ".")
			key.WriteString(whole)
		}
	}
	return key.String()
}

// splitSQL is a query with its outermost LIMIT and OFFSET taken off.
type splitSQL struct {
	body    string
	ordered bool // The body ends in an ORDER BY list.
	offset  int
}

var token = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"|\w+|[();]`)

func splitQuery(sql string) splitSQL {
	var q splitSQL
	end, depth, previous := len(sql), 0, ""
	for _, span := range token.FindAllStringIndex(sql, -1) {
		word := strings.ToLower(sql[span[0]:span[1]])
		switch {
		case word == "(":
			depth++
		case word == ")":
			depth--
		case depth > 0:
		case word == "order":
			q.ordered = true
		case word == "limit", word == "offset", word == "fetch", word == ";":
			end = min(end, span[0])
		case previous == "offset":
			q.offset, _ = strconv.Atoi(word)
		}
		previous = word
	}
	q.body = sql[:end]
	return q
}

// breakingTies returns the unlimited query, sorted further by every column in the given direction.
func (q splitSQL) breakingTies(columns int, direction string) string {
	keys := make([]string, columns)
	for i := range keys {
		keys[i] = fmt.Sprintf("%d %s", i+1, direction)
	}
	// The line break ends any comment.
	joint := "\nORDER BY "
	if q.ordered {
		joint = "\n, "
	}
	return q.body + joint + strings.Join(keys, ", ")
}
