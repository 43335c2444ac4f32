package csv

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/winnowdb/winnow/sql/types"
)

// dateOrder says how to read a date of three numbers that does not begin with a year of four digits.
type dateOrder uint8

const (
	dayFirst dateOrder = iota + 1
	monthFirst
	yearFirst
)

// centuryPivot is the first year of two digits that lies in the 1900s, as in PostgreSQL.
const centuryPivot = 70

// observeDate reports whether the cell is a date, a timestamp or a time, in the given order or else in either.
func (p *profile) observeDate(cell []byte, offset int64, given dateOrder) bool {
	var bufs [2][48]byte
	if plain, kinds, ok := respellClock(bufs[0][:0], cell); ok && kinds&hasZone == 0 && len(cell) > len("00:00") {
		if p.kinds |= kindTime; !bytes.Equal(plain, cell) {
			p.kinds |= kindRespelled
		}
		return true
	}
	a, kinds, okDay := respellDate(bufs[0][:0], cell, dayFirst, given != 0)
	b, others, okMonth := respellDate(bufs[1][:0], cell, monthFirst, given != 0)
	switch {
	case given == yearFirst && !okDay && !okMonth:
		if _, kinds, okDay = respellDate(bufs[0][:0], cell, yearFirst, true); !okDay {
			return false
		}
	case okDay && okMonth:
		if !bytes.Equal(a, b) {
			p.date.note(cell, offset)
		}
	case okDay:
		kinds |= notMonthFirst
	case okMonth && (given != 0 || !isShortDotted(cell)): // 10.30.00 is more likely a time.
		kinds = others | notDayFirst
	default:
		return false
	}
	if p.kinds |= kinds | kindDate; !okDay || !bytes.Equal(a, cell) {
		p.kinds |= kindRespelled
	}
	return true
}

// datePart is a number or a month's name.
type datePart struct {
	value, digits int64
}

func (p datePart) named() bool { return p.digits == 0 }

// respellDate appends a date, and the time that may follow it, in the ISO spelling. Years of two
// digits need slashes, a month's name or the form 31.01.26 unless the order is certain: 12-03-24 and 1.2.10 are often no dates.
func respellDate(dst, cell []byte, order dateOrder, certain bool) (_ []byte, kinds kind, ok bool) {
	var parts [3]datePart
	var gaps [2][]byte
	certain, cell = certain || isShortDotted(cell), cutWeekday(cell)
	for i := range parts {
		if parts[i], cell, ok = cutDatePart(cell); !ok {
			return dst, 0, false
		}
		if i < len(gaps) {
			if len(cell) > 2 && cell[0] >= 'a' && !parts[i].named() && slices.Contains(ordinalEndings, string(cell[:2])) {
				cell = cell[2:]
			}
			rest := bytes.TrimLeft(cell, "-/., ")
			gaps[i], cell = cell[:len(cell)-len(rest)], rest
		}
	}
	named := parts[0].named() || parts[1].named()
	if !named && (!bytes.Equal(gaps[0], gaps[1]) || len(gaps[0]) == 0 || gaps[0][0] == ' ' || gaps[0][0] == ',') {
		return dst, 0, false
	}
	year, month, day := parts[2], parts[1], parts[0]
	switch {
	case parts[0].digits == 4, order == yearFirst && !parts[0].named():
		year, day = day, year
	case parts[0].named(), order == monthFirst && !named:
		month, day = day, month
	}
	if year.digits == 2 && (named || certain || gaps[0][0] == '/') {
		if year.digits, year.value = 4, year.value+1900; year.value < 1900+centuryPivot {
			year.value += 100
		}
	}
	if year.digits != 4 || year.value == 0 || month.digits > 2 || month.value < 1 || month.value > 12 ||
		day.named() || day.digits > 2 || day.value < 1 || day.value > types.DaysInMonth(year.value, month.value) {
		return dst, 0, false
	}
	dst = append(types.AppendPadded(dst, uint64(year.value), 4), '-')
	dst = append(types.AppendPadded(dst, uint64(month.value), 2), '-')
	if dst = types.AppendPadded(dst, uint64(day.value), 2); len(cell) == 0 {
		return dst, lacksZone, true
	}
	if cell[0] == 'T' {
		return respellClock(append(dst, 'T'), cell[1:])
	}
	return respellClock(append(dst, ' '), bytes.TrimLeft(cell, ", "))
}

var ordinalEndings = []string{"st", "nd", "rd", "th"}

// isShortDotted reports whether a cell starts like 31.01.26.
func isShortDotted(b []byte) bool {
	return len(b) >= len("31.01.26") && b[2] == '.' && b[5] == '.' && len(leadingDigits(b[6:])) == 2
}

// cutWeekday removes the name of a day, in full or as three letters, from the start of a date.
func cutWeekday(cell []byte) []byte {
	if len(cell) == 0 || cell[0] < 'A' {
		return cell
	}
	word, rest, _ := bytes.Cut(cell, []byte(" "))
	word = bytes.TrimSuffix(word, []byte(","))
	for day := time.Sunday; day <= time.Saturday; day++ {
		if name := day.String(); string(word) == name || string(word) == name[:3] {
			return rest
		}
	}
	return cell
}

// respellSerial appends the date and time that a spreadsheet's count of days stands for. It takes five
// digits, the years 1927 to 2173, which PostgreSQL reads as no other date.
func respellSerial(dst, cell []byte, mark byte) (_ []byte, ok bool) {
	const digits, unixEpoch = 5, 25569
	plain, n, ok := respellNumber(nil, cell, mark)
	days, err := strconv.ParseFloat(string(plain), 64)
	if !ok || err != nil || len(leadingDigits(cell)) != digits || n.kinds&^(hasUsualSign|hasPoint|hasComma) != 0 || days < 0 {
		return dst, false
	}
	millis := math.Round((days - unixEpoch) * float64(24*time.Hour/time.Millisecond))
	return time.UnixMilli(int64(millis)).UTC().AppendFormat(dst, time.DateTime+".999"), true
}

func cutDatePart(b []byte) (part datePart, rest []byte, ok bool) {
	if digits := leadingDigits(b); len(digits) > 0 {
		for _, c := range digits {
			part.value = part.value*10 + int64(c-'0')
		}
		part.digits = int64(len(digits))
		return part, b[len(digits):], len(digits) <= 4
	}
	n := 0
	for n < len(b) && b[n]|0x20-'a' < 26 {
		n++
	}
	for month := time.January; month <= time.December && n >= 3; month++ {
		name := month.String()
		if (n == 3 || n == len(name) || n == 4 && month == time.September) && bytes.EqualFold(b[:n], []byte(name[:n])) {
			return datePart{value: int64(month)}, b[n:], true
		}
	}
	return part, nil, false
}

// respellClock appends hours and minutes, and the seconds, AM or PM, and offset that may follow them.
func respellClock(dst, b []byte) (_ []byte, kinds kind, ok bool) {
	hour, b, ok := cutDatePart(b)
	if !ok || hour.named() || hour.digits > 2 || !isSixtieth(b) {
		return dst, 0, false
	}
	minutes, seconds := b[:3], []byte(":00")
	if b = b[3:]; isSixtieth(b) {
		n := 3
		if len(b) > 4 && b[3] == '.' {
			n += 1 + len(leadingDigits(b[4:]))
		}
		seconds, b = b[:n], b[n:]
	}
	if b = bytes.TrimLeft(b, " \u202f"); len(b) >= 2 && b[1]|0x20 == 'm' && (b[0]|0x20 == 'a' || b[0]|0x20 == 'p') {
		if hour.value > 12 {
			return dst, 0, false
		}
		if hour.value %= 12; b[0]|0x20 == 'p' {
			hour.value += 12
		}
		b = bytes.TrimLeft(b[2:], " ")
	}
	dst = append(append(types.AppendPadded(dst, uint64(hour.value), 2), minutes...), seconds...)
	if ok = hour.value < 24; string(b) == "UTC" || string(b) == "GMT" {
		b = []byte("Z")
	}
	return append(dst, b...), hasClock | zoneKind(len(b) > 0), ok && (len(b) == 0 || isOffset(b))
}

// isSixtieth reports whether b starts with a colon and a number from 00 to 59.
func isSixtieth(b []byte) bool { return len(b) >= 3 && b[0] == ':' && b[1]-'0' <= 5 && b[2]-'0' <= 9 }

func isOffset(b []byte) bool {
	if len(b) < 3 || b[0] != '+' && b[0] != '-' {
		return string(b) == "Z"
	}
	if b[1] > '1' || b[1] == '1' && b[2] > '5' || len(leadingDigits(b[1:3])) != 2 {
		return false
	}
	minutes := bytes.TrimPrefix(b[3:], []byte(":"))
	return len(b) == 3 || len(minutes) == 2 && minutes[0]-'0' <= 5 && minutes[1]-'0' <= 9
}
