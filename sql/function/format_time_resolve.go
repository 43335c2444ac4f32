package function

import (
	"cmp"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

func textToDate(c *call, template []templateItem) (int64, error) {
	_, w, err := scanTime(c.text(0), template)
	if err == nil && !types.ValidDate(w.date) {
		err = pgerror.New(pgerror.DatetimeFieldOverflow, `date out of range: "%s"`, c.text(0))
	}
	return w.date, err
}

func textToTimestamp(c *call, template []templateItem) (int64, error) {
	stated, w, err := scanTime(c.text(0), template)
	if err != nil {
		return 0, err
	}
	zone := c.env.Style().Location()
	if stated.zoneSign != 0 {
		zone, w.micros = time.UTC, w.micros-w.offset*types.MicrosPerSecond
	}
	ts, err := validTimestamp(types.FromLocal(zone, w.date, w.micros))
	return types.RoundMicros(ts, cmp.Or(stated.precision, types.MaxTimePrecision)), err
}

func scanTime(text string, template []templateItem) (statedTime, wallTime, error) {
	s := timeScanner{text: text, rest: text}
	if err := s.scan(template); err != nil {
		return s.statedTime, wallTime{}, err
	}
	micros, timeValid, errTime := s.resolveTime()
	date, dateValid, errDate := s.resolveDate()
	err := cmp.Or(errTime, errDate)
	switch {
	case err != nil:
	case !timeValid || !dateValid:
		err = pgerror.New(pgerror.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, text)
	case uint64(s.zoneHour) > types.MaxOffsetHours || uint64(s.zoneMinute) > 59:
		err = pgerror.New(pgerror.InvalidTimeZoneDisplacement, `time zone displacement out of range: "%s"`, text)
	}
	return s.statedTime, wallTime{date: date, micros: micros, offset: s.zoneSign * (s.zoneHour*3600 + s.zoneMinute*60)}, err
}

func (s *statedTime) resolveTime() (micros int64, valid bool, err error) {
	hour, minute, second := cmp.Or(s.hour, s.secondOfDay/3600), cmp.Or(s.minute, s.secondOfDay/60%60), cmp.Or(s.second, s.secondOfDay%60)
	if s.twelveHour {
		if hour < 1 || hour > 12 {
			return 0, false, badTimeText(`hour "%d" is invalid for the 12-hour clock`, hour).
				WithHint("Use the 24-hour clock, or give an hour between 1 and 12.")
		}
		hour = hour%12 + 12*s.afternoon
	}
	micros = s.millis*1000 + s.micros
	valid = uint64(hour) < 24 && uint64(minute) < 60 && uint64(second) < 60 && uint64(micros) < types.MicrosPerSecond
	return ((hour*60+minute)*60+second)*types.MicrosPerSecond + micros, valid, nil
}

// resolveYear returns the year, where 0 is 1 BC and also stands for none.
func (s *statedTime) resolveYear() int64 {
	sign := 1 - 2*s.bc
	year, century := sign*s.year, sign*s.century
	switch {
	case century == 0 || year != 0 && s.fullYear:
	case year == 0:
		year = century*100 - 99*boolWord(century > 0)
	case century > 0:
		year = (century-1)*100 + cmp.Or(s.year%100, 100)
	default:
		year = (century+1)*100 - cmp.Or(s.year%100, 100)
	}
	return year + boolWord(year < 0)
}

func (s *statedTime) resolveDate() (date int64, valid bool, err error) {
	year, month, day, dayOfYear := s.resolveYear(), int64(1), int64(1), s.dayOfYear
	if s.julian != 0 {
		year, month, day = types.CivilOf(s.julian - types.EpochJulianDay)
	}
	switch {
	case s.week == 0:
	case s.usesISOWeekDate:
		// weekday counts from 1 on Sunday.
		year, month, day = types.CivilOf(isoYearStart(year) + 7*(s.week-1) + (cmp.Or(s.weekday, 2)+5)%7)
	default:
		dayOfYear = 7*(s.week-1) + 1
	}
	if day = cmp.Or(s.day, day); s.weekOfMonth != 0 {
		day = 7*(s.weekOfMonth-1) + 1
	}
	if month = cmp.Or(s.month, month); dayOfYear != 0 && (month <= 1 || day <= 1) {
		switch {
		case year == 0 && s.bc == 0:
			return 0, false, badTimeText("cannot calculate day of year without year information")
		case s.usesISOWeekDate:
			return isoYearStart(year) + dayOfYear - 1, true, nil
		}
		sameYear, impliedMonth, impliedDay := types.CivilOf(types.DateOf(year, 1, dayOfYear))
		if sameYear != year {
			return 0, false, nil
		}
		if month <= 1 {
			month = impliedMonth
		}
		if day <= 1 {
			day = impliedDay
		}
	}
	return types.DateOf(year, month, day), month >= 1 && month <= types.MonthsPerYear && day >= 1 && day <= types.DaysInMonth(year, month), nil
}

// isoYearStart returns the Monday of the week of January 4.
func isoYearStart(year int64) int64 { return truncDate(types.DateOf(year, 1, 4), types.Week) }
