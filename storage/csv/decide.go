package csv

import (
	"cmp"
	"math/bits"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

const (
	// A float is sure to keep safeDigits, and floatDigits is the most that a program needs to write one.
	safeDigits, floatDigits = 15, 17
	// Up to so many digits before the point, a long number is a measurement rather than an amount or a key.
	measuredDigits = 11
)

// reading is how one column of one file is understood.
type reading struct {
	// column is the position in the file.
	column  int
	profile *profile
	mark    byte
	order   dateOrder
	// unclearNumber and unclearDate say that mark or order is a mere guess, which must not be acted on.
	unclearNumber, unclearDate bool
	// guessedMark and guessedOrder say the same of a text column, whose values the survey stopped looking at.
	guessedMark, guessedOrder bool
}

// evidence is what the columns of a file prove of its writer's habits.
type evidence struct{ point, comma, dayFirst, monthFirst bool }

func (f *file) evidence() (e evidence) {
	for i := range f.profiles {
		k := f.profiles[i].kinds
		switch k & (kindText | kindBool | kindTime | kindNumber | kindDate) {
		case kindNumber:
			marks := k & (notDecimalPoint | notDecimalComma)
			e.point = e.point || marks == notDecimalComma && k&hasPoint != 0
			e.comma = e.comma || marks == notDecimalPoint && k&hasComma != 0
		case kindDate:
			orders := k & (notDayFirst | notMonthFirst)
			e.dayFirst, e.monthFirst = e.dayFirst || orders == notMonthFirst, e.monthFirst || orders == notDayFirst
		}
	}
	return e
}

// read settles a column's spelling: by the options, else by its own values, else by the other columns.
func (f *file) read(column int, e evidence, o *options) reading {
	p := &f.profiles[column]
	r := reading{column: column, profile: p, mark: '.', order: dayFirst}
	if p.kinds&kindText != 0 {
		r.mark, r.order = cmp.Or(o.decimal, r.mark), cmp.Or(o.order, r.order)
		r.guessedMark, r.guessedOrder = o.decimal == 0, o.order == 0
		return r
	}
	semicolons := f.dialect.Delimiter == ';'
	switch k := p.kinds; {
	case o.decimal != 0:
		r.mark = o.decimal
	case k&notDecimalPoint != 0:
		// Elsewhere 1,2 is more likely a list, and 10.100.200.250 an address.
		if semicolons || e.comma && !e.point {
			r.mark = ','
		}
	case k&notDecimalComma != 0, p.number.text == "", e.point && !e.comma:
	case e.comma && !e.point && (semicolons || k&hasComma != 0):
		r.mark = ','
	default:
		r.unclearNumber = semicolons || e.comma || k&(hasComma|inEuros) != 0
	}
	switch k := p.kinds; {
	case o.order != 0:
		r.order = o.order
	case k&notMonthFirst != 0, p.date.text == "" && k&notDayFirst == 0:
	case k&notDayFirst != 0, e.monthFirst && !e.dayFirst:
		r.order = monthFirst
	default:
		r.unclearDate = e.dayFirst == e.monthFirst
	}
	return r
}

// detected returns the type that holds every cell, or Unknown if there are no values.
func (r *reading) detected() types.Type {
	switch k := r.profile.kinds; k & (kindText | kindBool | kindTime | kindNumber | kindDate) {
	case 0:
		return types.Unknown
	case kindBool:
		return types.Bool
	case kindTime:
		return types.Time
	case kindNumber:
		return r.numberType()
	case kindDate:
		switch {
		case k&hasZone != 0 && k&lacksZone != 0, k&notDayFirst != 0 && k&notMonthFirst != 0:
		case k&hasZone != 0:
			return types.TimestampTZ
		case k&hasClock != 0:
			return types.Timestamp
		default:
			return types.Date
		}
	}
	return types.Text
}

// numberType is numeric where that shows each value as it is written and stays narrow, or where a float would lose digits.
func (r *reading) numberType() types.Type {
	p, k := r.profile, r.profile.kinds
	scales, ruledOut := p.scales[0], notDecimalPoint
	if r.mark == ',' {
		scales, ruledOut = p.scales[1], notDecimalComma
	}
	switch {
	case k&ruledOut != 0, k&hasUsualSign == 0, k&likeCode != 0 && scales == 1, k.mixesCurrencies():
		return types.Text
	case k&hasExponent != 0 && p.wholeDigits > safeDigits:
		return types.Numeric
	case k&hasExponent != 0:
		return types.Float8
	case scales == 1 && k&(beyondBigint|notFinite) == 0:
		return types.Int8
	case bits.OnesCount64(scales) == 1 && k&notFinite == 0, !p.fitsFloat():
		return types.Numeric
	}
	return types.Float8
}

func (p *profile) fitsFloat() bool {
	return p.digits <= safeDigits || p.digits <= floatDigits && p.wholeDigits <= measuredDigits
}

// commonType returns the type of a column that several files have.
func commonType(readings []*reading) types.Type {
	common, fitsFloat, kinds := types.Unknown, true, kind(0)
	for _, r := range readings {
		fitsFloat, kinds = fitsFloat && r.profile.fitsFloat(), kinds|r.profile.kinds
		switch t := r.detected(); {
		case t == types.Unknown, t == common:
		case common == types.Unknown:
			common = t
		case isNumber(t) && isNumber(common):
			if t == types.Float8 || common == types.Int8 {
				common = t
			}
		case t == types.Date && common == types.Timestamp, t == types.Timestamp && common == types.Date:
			common = types.Timestamp
		default:
			return types.Text
		}
	}
	switch {
	case common == types.Unknown, kinds.mixesCurrencies():
		return types.Text
	case common == types.Float8 && !fitsFloat && len(readings) > 1:
		return types.Numeric
	}
	return common
}

func isNumber(t types.Type) bool {
	switch t.OID {
	case types.OIDInt2, types.OIDInt4, types.OIDInt8, types.OIDNumeric, types.OIDFloat4, types.OIDFloat8:
		return true
	}
	return false
}

func isInteger(t types.Type) bool {
	return t.OID == types.OIDInt2 || t.OID == types.OIDInt4 || t.OID == types.OIDInt8
}

func isDate(t types.Type) bool {
	return t.OID == types.OIDDate || t.OID == types.OIDTimestamp || t.OID == types.OIDTimestampTZ
}

func isText(t types.Type) bool {
	return t.OID == types.OIDText || t.OID == types.OIDVarchar || t.OID == types.OIDBpchar
}

// needsRespelling reports whether some cell may not be as t's input function wants it.
func (r *reading) needsRespelling(t types.Type) bool {
	k := r.profile.kinds
	return k&(kindText|kindMissing|kindRespelled) != 0 || r.mark == ',' && isNumber(t) || k&hasPoint != 0 && isInteger(t) || k&kindNumber != 0 && isDate(t)
}

// check refuses to read the column as t if that would rest on a guess.
func (r *reading) check(name string, t types.Type) error {
	switch p := r.profile; {
	case isNumber(t) && p.kinds.mixesCurrencies():
		return pgerror.New(pgerror.InvalidTextRepresentation, "column %q has amounts in several currencies", name).WithHint("Read it as text.")
	case isNumber(t) && r.unclearNumber:
		return &fault{p.number.offset, pgerror.New(pgerror.InvalidTextRepresentation,
			"number %q in column %q is ambiguous: its mark may set off decimals or thousands, and no other value tells which; "+
				"give read_csv the option decimal => '.' or decimal => ','", p.number.text, name)}
	case isDate(t) && r.unclearDate:
		return &fault{p.date.offset, pgerror.New(pgerror.InvalidDatetimeFormat,
			"date %q in column %q is ambiguous: the day or the month may come first, and no other value tells which; "+
				"give read_csv the option date_order => 'DMY' or date_order => 'MDY'", p.date.text, name)}
	}
	return nil
}
