package function

import (
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/types"
)

func init() {
	for _, t := range takes(types.Timestamp, types.TimestampTZ, types.Interval) {
		scalar("to_char", takes(t, types.Text), types.Text, withTemplate(parseTimeTemplate, timeToChar)).stable()
	}
	scalar("to_timestamp", takes(types.Text, types.Text), types.TimestampTZ, withTemplate(parseTimeTemplate, textToTimestamp)).stable()
	scalar("to_date", takes(types.Text, types.Text), types.Date, withTemplate(parseTimeTemplate, textToDate))
	for _, t := range takes(types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric) {
		scalar("to_char", takes(t, types.Text), types.Text, withTemplate(parseNumberTemplate, numberToChar))
	}
	scalar("to_number", takes(types.Text, types.Text), types.Numeric, withTemplate(parseNumberTemplate, textToNumber))
}

// withTemplate is perRow for a function whose second argument is a template.
func withTemplate[T any, R cell](parse func(string) (T, error), f func(*call, T) (R, error)) body {
	return stateful(func() Kernel {
		var last lastParsed[T]
		return rowKernel(func(c *call) (result R, err error) {
			template, err := last.get(c.text(1), parse)
			if err != nil {
				return result, err
			}
			return f(c, template)
		})
	}, true)
}

// templateItem is a pattern or one character of text.
type templateItem struct {
	// pattern is in capitals, and empty for text.
	pattern string
	// text is the character, or the pattern as it was written.
	text   string
	quoted bool
	// compact is the prefix FM or TM, and ordinal the suffix TH or th, of a pattern for times.
	compact bool
	ordinal string
}

// cutPattern reads the first of the patterns that s starts with, in capitals or in lower case.
func cutPattern(s string, patterns []string) (item templateItem, rest string, ok bool) {
	for _, pattern := range patterns {
		if written := s[:min(len(s), len(pattern))]; written == pattern || written == strings.ToLower(pattern) {
			return templateItem{pattern: strings.ToUpper(pattern), text: written}, s[len(pattern):], true
		}
	}
	return item, s, false
}

func cutCharacter(s string) (character, rest string) {
	_, size := utf8.DecodeRuneInString(s)
	return s[:size], s[size:]
}

// cutTemplateText adds a character, or those in a pair of double quotes.
func cutTemplateText(items []templateItem, s string) ([]templateItem, string) {
	var character string
	if s[0] != '"' {
		if strings.HasPrefix(s, `\"`) {
			s = s[1:]
		}
		character, s = cutCharacter(s)
		return append(items, templateItem{text: character}), s
	}
	for s = s[1:]; s != "" && s[0] != '"'; {
		if s[0] == '\\' && len(s) > 1 {
			s = s[1:]
		}
		character, s = cutCharacter(s)
		items = append(items, templateItem{text: character, quoted: true})
	}
	return items, strings.TrimPrefix(s, `"`)
}

// timePatterns has each pattern before those that start it.
var timePatterns = strings.Fields(`A.D. A.M. AD AM B.C. BC CC DAY Day DDD DD DY Dy D FF1 FF2 FF3 FF4 FF5 FF6 FX
	HH24 HH12 HH IDDD ID IW IYYY IYY IY I J MI MM MONTH Month MON Mon MS OF P.M. PM Q RM SSSSS SSSS SS TZH TZM TZ
	US WW W Y,YYY YYYY YYY YY Y`)

func parseTimeTemplate(s string) (items []templateItem, _ error) {
	for s != "" {
		prefix, afterPrefix, _ := cutPattern(s, []string{"FM", "TM"})
		item, rest, ok := cutPattern(afterPrefix, timePatterns)
		if ok {
			suffix, afterSuffix, _ := cutPattern(rest, []string{"TH", "SP"})
			if rest = afterSuffix; suffix.pattern == "TH" {
				item.ordinal = suffix.text
			}
			item.compact = prefix.pattern == "FM" || prefix.pattern == "TM" && item.isName()
			items = append(items, item)
		} else if rest != "" {
			items, rest = cutTemplateText(items, rest)
		}
		s = rest
	}
	return items, nil
}

// isName reports whether a pattern for times stands for a word.
func (item templateItem) isName() bool {
	switch item.pattern {
	case "A.D.", "B.C.", "AD", "BC", "A.M.", "P.M.", "AM", "PM", "DAY", "DY", "MONTH", "MON", "RM", "TZ", "OF", "FX":
		return true
	}
	return false
}

// appendInCaseOf appends an ASCII word in capitals or lower case if the example is, and otherwise as it is.
func appendInCaseOf(dst []byte, word, example string) []byte {
	switch {
	case example[0] >= 'a':
		word = strings.ToLower(word)
	case example[1] < 'a':
		word = strings.ToUpper(word)
	}
	return append(dst, word...)
}

// ordinalSuffix returns the letters that follow digits in English.
func ordinalSuffix[T string | []byte](digits T) string {
	last := digits[len(digits)-1]
	if last < '1' || last > '3' || len(digits) > 1 && digits[len(digits)-2] == '1' {
		return "th"
	}
	return [...]string{"st", "nd", "rd"}[last-'1']
}

const maxRoman = 3999

func romanNumeral(n int64) (numeral string) {
	letters := [...]string{"M", "CM", "D", "CD", "C", "XC", "L", "XL", "X", "IX", "V", "IV", "I"}
	for i, value := range [...]int64{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1} {
		numeral += strings.Repeat(letters[i], int(n/value))
		n %= value
	}
	return numeral
}
