package csv

import (
	"slices"
	"strings"
)

// mostTitleValues is how many lone numbers or dates may stand among the titles. More are a table of their own.
const mostTitleValues = 2

// mostColumnTitles is how many titles may stand above a single column, where only a gap tells them from rows.
const mostColumnTitles = 2

func (r record) filled() int { return count(r.cells, isFilled) }

func (r record) startsWithValue() bool { return isTyped(r.cells[0]) }

func mostFilled(records []record) (n int) {
	for _, r := range records {
		n = max(n, r.filled())
	}
	return n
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
	if n := loneTitles(records); n > 0 {
		return comments + n
	}
	filled := mostFilled(records)
	n := slices.IndexFunc(records, func(r record) bool {
		sparse := 2*r.filled() <= filled && (len(r.cells) < width || r.cells[width-1] == "")
		return r.startsWithValue() || !sparse && len(r.cells) >= width
	})
	if n <= 0 {
		return comments
	}
	table := records[n:]
	named := looksLikeHeader(table) && table[0].filled() >= filled-1
	// Without values below it or a gap above, a header is only a row of words that may be data.
	narrow := records[n-1].filled() == 1 && width > 2
	if named && (table[0].afterGap || narrow || labels(table) > 0) || table[0].afterGap && narrow {
		return comments + n
	}
	return comments
}

// loneTitles counts the records of one cell, which may be a year or a date, above a row that is surely the header.
func loneTitles(records []record) int {
	filled := mostFilled(records)
	n := slices.IndexFunc(records, func(r record) bool { return r.filled() > 1 })
	if filled == 1 {
		n = 1 + slices.IndexFunc(records[1:min(len(records), mostColumnTitles+1)], func(r record) bool { return r.afterGap })
	}
	if n <= 0 || !namesAll(records[n:], filled) || count(records[:n], record.startsWithValue) > min(mostTitleValues, filled-1) {
		return 0
	}
	return n
}

// namesAll reports whether the first record has a word for each of so many columns, and values below some.
func namesAll(records []record, columns int) bool {
	return count(records[0].cells, isWord) == columns && labels(records) > 0
}

// laterHeader returns the position of a header that follows a gap and is wider than all above it, or 0.
func laterHeader(records []record) int {
	for n := 1; n < min(len(records), fewRecords); n++ {
		if filled := records[n].filled(); records[n].afterGap && filled > mostFilled(records[:n]) && namesAll(records[n:], filled) {
			return n
		}
	}
	return 0
}

// isComment leaves alone a header or a row that happens to begin with #.
func isComment(r record, width int) bool {
	return strings.HasPrefix(r.cells[0], "#") && (len(r.cells) != width || width > 1 && r.filled() == 1)
}

// isTitle reports whether a record has only its first cell, and the next a word in each.
func isTitle(r, next record) bool {
	return len(next.cells) > 1 && r.cells[0] != "" && r.filled() == 1 && count(next.cells, isWord) == len(next.cells)
}
