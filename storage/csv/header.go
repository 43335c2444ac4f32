package csv

import (
	"regexp"
	"slices"
	"strings"
)

// isTyped reports whether a cell is a value rather than a word.
func isTyped(cell string) bool {
	var p profile
	p.observe([]byte(cell), 0, &format{})
	return p.kinds&(kindNumber|kindDigits|kindBool|kindDate|kindTime) != 0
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
	if n := labels(records); n > 0 && (n >= len(values) || count(values, period.MatchString) == len(values)) {
		return true
	}
	// A table with a column for each year has other things below them.
	periods := func(r record) int { return count(r.cells, period.MatchString) }
	return len(values) > 1 && periods(records[0]) == len(values) && len(records) > 1 && periods(records[1]) == 0
}

// titleRecords returns how many records stand above the table. Where that is in doubt it returns
// none, and rows of another width are then an error.
func titleRecords(records []record) int {
	width, _ := usualWidth(records)
	comments := 0
	for comments < len(records)-1 && isComment(records[comments], width) {
		comments++
	}
	records = records[comments:]
	filled := 0
	for _, r := range records {
		filled = max(filled, count(r.cells, isFilled))
	}
	n := slices.IndexFunc(records, func(r record) bool {
		sparse := 2*count(r.cells, isFilled) <= filled && (len(r.cells) < width || r.cells[width-1] == "")
		return isTyped(r.cells[0]) || !sparse && len(r.cells) >= width
	})
	if n <= 0 {
		return comments
	}
	table := records[n:]
	named := looksLikeHeader(table) && count(table[0].cells, isFilled) >= filled-1
	// Without values below it or a gap above, a header is only a row of words that may be data.
	narrow := count(records[n-1].cells, isFilled) == 1 && width > 2
	if named && (table[0].afterGap || narrow || labels(table) > 0) || table[0].afterGap && narrow {
		return comments + n
	}
	return comments
}

// isComment leaves alone a header or a row that happens to begin with #.
func isComment(r record, width int) bool {
	return strings.HasPrefix(r.cells[0], "#") && (len(r.cells) != width || width > 1 && count(r.cells, isFilled) == 1)
}

// findHeader sets the names, the width and the start of the rows.
func (f *file) findHeader(records []record) error {
	if len(records) == 0 {
		return nil
	}
	if f.format.skip < 0 && f.format.header != no && f.format.headerRows != 0 {
		records = records[titleRecords(records):]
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

// isTitle reports whether a record has only its first cell, and the next a word in each.
func isTitle(r, next record) bool {
	return len(next.cells) > 1 && r.cells[0] != "" && count(r.cells, isFilled) == 1 && count(next.cells, isWord) == len(next.cells)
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
