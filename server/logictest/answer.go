package logictest

import (
	"crypto/md5"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/sql/types"
)

// answer is a result as a script writes it. With valuesort, each value is a row.
type answer [][]string

func (r *record) answer(t table) (answer, error) {
	var rows answer
	if r.kind == describeRecord {
		for _, field := range t.fields {
			rows = append(rows, []string{field.Name, typeOf(field).String()})
		}
		return rows, nil
	}
	if len(t.fields) != len(r.letters) {
		return nil, fmt.Errorf("expected %d columns, got %d", len(r.letters), len(t.fields))
	}
	for _, cells := range t.rows {
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = formatValue(r.letters[i], typeOf(t.fields[i]), cell)
		}
		rows = append(rows, row)
	}
	if r.sortMode == "valuesort" {
		rows = slices.Collect(slices.Chunk(rows.values(), 1))
	}
	if r.sortMode == "valuesort" || r.sortMode == "rowsort" {
		slices.SortFunc(rows, slices.Compare)
	}
	return rows, nil
}

func (a answer) values() []string { return slices.Concat(a...) }

// lines returns a line for each row.
func (a answer) lines() []string {
	lines := make([]string, len(a))
	for i, row := range a {
		lines[i] = strings.Join(row, " | ")
	}
	return lines
}

func (a answer) hash() string {
	values := a.values()
	var text []byte
	for _, value := range values {
		text = append(append(text, value...), '\n')
	}
	return fmt.Sprintf("%d values hashing to %x", len(values), md5.Sum(text))
}

var hashLine = regexp.MustCompile(`^\d+ values hashing to [0-9a-f]{32}$`)

// as returns the answer in the form in which the expected one is written.
func (a answer) as(expected []string) []string {
	if len(expected) == 1 && hashLine.MatchString(expected[0]) {
		return []string{a.hash()}
	}
	if values := a.values(); len(values) == len(expected) && !strings.Contains(strings.Join(expected, ""), " | ") {
		return values
	}
	return a.lines()
}

// formatValue writes a value as the original runner does for a column's letter.
func formatValue(letter byte, t types.Type, cell []byte) string {
	text := string(cell)
	if t.OID == types.OIDBool && letter != 'T' {
		text = map[string]string{"t": "1", "f": "0"}[text]
	}
	switch {
	case cell == nil:
		return "NULL"
	case letter == 'I':
		return strconv.Itoa(int(int32(integerPart(text))))
	case letter == 'R':
		f, _ := strconv.ParseFloat(text, 64) // Text that is no number counts as 0.
		return strconv.FormatFloat(f, 'f', 3, 64)
	case text == "":
		return "(empty)"
	}
	return strings.Map(func(r rune) rune {
		if r < ' ' || r == 0x7f {
			return '@'
		}
		return r
	}, text)
}

func integerPart(text string) int64 {
	if strings.ContainsAny(text, "eE") {
		f, _ := strconv.ParseFloat(text, 64) // Text that is no number counts as 0.
		return int64(math.Mod(f, 1<<32))
	}
	whole, _, _ := strings.Cut(text, ".")
	n, _ := strconv.ParseInt(whole, 10, 64)
	return n
}
