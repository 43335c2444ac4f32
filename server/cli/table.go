package cli

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/winnowdb/winnow/server/session"
)

// measuredRows is how many rows decide the widths of a table. The rest stream.
const measuredRows = 1000

// tableFormat is aligned columns, as psql prints them.
type tableFormat struct {
	columns []session.Column
	widths  []int
	held    [][]string
	rows    int
}

func (f *tableFormat) begin(dst []byte, columns []session.Column) []byte {
	*f = tableFormat{columns: columns}
	for _, column := range columns {
		f.widths = append(f.widths, displayWidth(column.Name))
	}
	return dst
}

func (f *tableFormat) row(dst []byte, cells [][]byte) []byte {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = visible(string(cell))
	}
	if f.rows++; f.rows > measuredRows {
		return f.appendRow(dst, texts)
	}
	for i, text := range texts {
		for line := range strings.SplitSeq(text, "\n") {
			f.widths[i] = max(f.widths[i], displayWidth(line))
		}
	}
	if f.held = append(f.held, texts); f.rows == measuredRows {
		return f.appendHeld(dst)
	}
	return dst
}

func (f *tableFormat) end(dst []byte) []byte {
	if f.rows < measuredRows {
		dst = f.appendHeld(dst)
	}
	if f.rows == 1 {
		return append(dst, "(1 row)\n"...)
	}
	return fmt.Appendf(dst, "(%d rows)\n", f.rows)
}

func (*tableFormat) command(dst []byte, tag string) []byte { return fmt.Appendln(dst, tag) }

// appendHeld appends the header and the rows that were measured.
func (f *tableFormat) appendHeld(dst []byte) []byte {
	var names, rules []string
	for i, column := range f.columns {
		spare := f.widths[i] - displayWidth(column.Name)
		names = append(names, spaces(spare/2)+visible(column.Name)+spaces(spare-spare/2))
		rules = append(rules, strings.Repeat("-", f.widths[i]+2))
	}
	dst = f.appendRow(dst, names)
	dst = fmt.Appendln(dst, strings.Join(rules, "+"))
	for _, texts := range f.held {
		dst = f.appendRow(dst, texts)
	}
	f.held = nil
	return dst
}

// appendRow uses up texts. A text of several lines takes several, and a plus sign shows that it goes on.
func (f *tableFormat) appendRow(dst []byte, texts []string) []byte {
	for more := true; more; {
		more = false
		for i := range texts {
			line, rest, continues := strings.Cut(texts[i], "\n")
			texts[i], more = rest, more || continues
			if i > 0 {
				dst = append(dst, '|')
			}
			left, right, mark := "", spaces(f.widths[i]-displayWidth(line)), " "
			if isNumber(f.columns[i].Type) {
				left, right = right, left
			}
			if continues {
				mark = "+"
			}
			dst = append(dst, " "+left+line+right+mark...)
		}
		dst = append(bytes.TrimRight(dst, " "), '\n')
	}
	return dst
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

// visible spells out control characters other than line feeds, so that data cannot command the terminal.
func visible(text string) string {
	hidden := func(r rune) bool { return r != '\n' && unicode.IsControl(r) }
	if !strings.ContainsFunc(text, hidden) {
		return text
	}
	var shown strings.Builder
	for _, r := range text {
		if hidden(r) {
			fmt.Fprintf(&shown, `\x%02X`, r)
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

// displayWidth returns how many cells of a terminal a line takes.
func displayWidth(line string) int {
	n := 0
	for _, r := range line {
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		case !unicode.Is(unicode.Mn, r):
			n++
		}
	}
	return n
}
