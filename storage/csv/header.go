package csv

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// isTyped reports whether a cell is a value rather than a word.
func isTyped(cell string) bool {
	return kindOf(cell)&(kindNumber|kindDigits|kindBool|kindDate|kindTime) != 0
}

func kindOf(cell string) kind {
	var p profile
	p.observe([]byte(cell), 0, &format{})
	return p.kinds
}

func isFilled(cell string) bool { return cell != "" }

// isWord reports whether a cell is neither a value nor a missing one.
func isWord(cell string) bool { return cell != "" && !isTyped(cell) && !isMissing([]byte(cell)) }

// typedBelow reports whether a column of rows holds values and no words.
func typedBelow(rows []record, column int) bool {
	typed := false
	for _, r := range rows[:min(len(rows), 2*fewRecords)] {
		if column < len(r.cells) {
			if isWord(r.cells[column]) {
				return false
			}
			typed = typed || isTyped(r.cells[column])
		}
	}
	return typed
}

// labels counts the words of the first record that stand above values.
func labels(records []record) (n int) {
	for column, cell := range records[0].cells {
		if isWord(cell) && typedBelow(records[1:], column) {
			n++
		}
	}
	return n
}

var period = regexp.MustCompile(`^(19|20)\d\d(-\d\d-\d\d)?$`)

// looksLikeHeader reports whether the first record names the columns. One of words alone is taken to.
func looksLikeHeader(records []record) bool {
	values := slices.DeleteFunc(slices.Clone(records[0].cells), func(cell string) bool { return !isTyped(cell) })
	if len(values) == 0 {
		return true
	}
	if n := labels(records); n > 0 && (n >= len(values) || count(values, period.MatchString) == len(values) || numbered(records[0].cells) > 2) {
		return true
	}
	if datesAboveNumbers(records) > 1 || isUnnamedFrame(records) {
		return true
	}
	// A table with a column for each year has other things below them.
	periods := func(r record) int { return count(r.cells, period.MatchString) }
	next := 1 + slices.IndexFunc(records[1:], func(r record) bool { return slices.ContainsFunc(r.cells, isTyped) })
	return len(values) > 1 && periods(records[0]) == len(values) && len(records) > 1 && (next == 0 || periods(records[next]) == 0)
}

// kindsBelow returns what a column of the first rows holds.
func kindsBelow(rows []record, column int) (kinds kind) {
	for _, r := range rows[:min(len(rows), 2*fewRecords)] {
		if column < len(r.cells) {
			kinds |= kindOf(r.cells[column])
		}
	}
	return kinds
}

// datesAboveNumbers counts the dates of the first record that name a column of numbers.
func datesAboveNumbers(records []record) (n int) {
	for column, cell := range records[0].cells {
		if kindOf(cell)&kindDate != 0 && kindsBelow(records[1:], column)&(kindNumber|kindDate|kindText) == kindNumber {
			n++
		}
	}
	return n
}

// numbered returns how many cells at the end count up from 0 or 1, with no other value before them.
func numbered(cells []string) int {
	first := slices.IndexFunc(cells, isTyped)
	if first < 0 || cells[first] != "0" && cells[first] != "1" {
		return 0
	}
	for i, cell := range cells[first:] {
		if cell != strconv.Itoa(int(cells[first][0]-'0')+i) {
			return 0
		}
	}
	return len(cells) - first
}

// isUnnamedFrame reports whether the records begin as pandas writes columns without names: a gap above the rows' labels, then 0, 1, 2.
func isUnnamedFrame(records []record) bool {
	cells, unlabelled := records[0].cells, count(records, func(r record) bool { return r.cells[0] == "" })
	return len(records) > 1 && len(cells) > 1 && cells[0] == "" && cells[1] == "0" && numbered(cells) == len(cells)-1 && unlabelled == 1
}

// mayNumberColumns reports whether the first record counts the columns, above numbers that all have fractions.
func mayNumberColumns(records []record) bool {
	cells := records[0].cells
	n := numbered(cells)
	for column := len(cells) - n; column < len(cells); column++ {
		if kindsBelow(records[1:], column)&(hasPoint|hasComma) == 0 {
			return false
		}
	}
	return n > 2 && cells[0] != "1"
}

// withRowNames adds the cell that R's write.table leaves out above the names of the rows. Only
// tabs will do: with another separator, the extra field may come from a value that holds one.
func withRowNames(records []record) []record {
	width := len(records[0].cells) + 1
	if width < 3 || count(records[0].cells, isWord) != width-1 ||
		slices.ContainsFunc(records[1:], func(r record) bool { return len(r.cells) != width || r.cells[0] == "" }) {
		return records
	}
	widened := slices.Clone(records)
	widened[0].cells = append([]string{""}, records[0].cells...)
	if len(records) < 2 || labels(widened) == 0 || labels(records[1:]) > 0 || kindsBelow(records[1:], width-1) == 0 {
		return records
	}
	return widened
}

// findHeader sets the names, the width and the start of the rows.
func (f *file) findHeader(records []record) error {
	if len(records) == 0 {
		return nil
	}
	if f.format.skip < 0 && f.format.header != no && f.format.headerRows != 0 {
		records = records[titleRecords(records):]
		if n := laterHeader(records); n > 0 && f.format.header == detect && f.format.headerRows < 0 {
			return malformed(records[n].offset, "",
				"the row is ambiguous: it looks like the header, but the lines above it may be rows too; "+
					"give read_csv the option skip with the number of lines above it, or skip => 0 to keep them")
		}
	}
	if f.dialect.Delimiter == '\t' && f.format.header != no {
		records = withRowNames(records)
	}
	first := records[0]
	f.start, f.width, f.required = first.offset, len(first.cells), len(first.cells)
	f.trimmed = f.format.trim == yes || f.format.trim == detect && first.padded && count(records, func(r record) bool { return r.padded }) > len(records)/2
	rows := f.format.headerRows
	if rows < 0 && (f.format.header == yes || f.format.header == detect && looksLikeHeader(records)) {
		if rows = 1; len(records) > 2 && isTitle(first, records[1]) {
			return malformed(first.offset, "",
				"the row is ambiguous: it may be the header, or a title above the names in the next row; "+
					"give read_csv the option skip with this line's number to leave it out, or header_rows => 1 to keep it")
		}
		if len(records) > 2 && isSecondHeader(records[1:]) {
			return malformed(records[1].offset, "If this row holds the names, give skip to leave out the lines above it.",
				"the row is ambiguous: unlike the rows below it looks like units or a second header; "+
					"give read_csv the option header_rows => 2 to leave it out, or header_rows => 1 to keep it")
		}
	}
	if rows < 0 && f.format.header == detect && mayNumberColumns(records) {
		return malformed(first.offset, "", "the row is ambiguous: it may be data, or a header that numbers the columns; "+
			"give read_csv the option header => true or header => false")
	}
	if rows > len(records) {
		return malformed(first.offset, "Give skip to leave out the lines above the names.", "the header cannot have %d rows", rows)
	}
	if rows > 0 {
		f.names, f.start = first.cells, records[rows-1].end
	}
	for f.required > 1 && (f.format.padding || rows > 0 && first.cells[f.required-1] == "") {
		f.required--
	}
	return nil
}

// isSecondHeader reports whether the first record, which follows the header, is more likely units or names than a row with a bad cell.
func isSecondHeader(records []record) bool {
	cells := records[0].cells
	if count(cells, isTyped) > 0 {
		return false
	}
	ruled := len(cells) > 1 && strings.Trim(strings.Join(cells, ""), "-") == ""
	n := labels(records)
	return ruled || n > 1 || n == 1 && count(cells, isWord) == 1 && len(cells) > 1
}
