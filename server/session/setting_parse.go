package session

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/winnowdb/winnow/optimizer/rules"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

func errInvalidValue(name, text string) *pgerror.Error {
	return pgerror.New(pgerror.InvalidParameterValue, "invalid value for parameter \"%s\": \"%s\"", name, text)
}

func errUnsupportedValue(name, text string, supported ...string) error {
	return pgerror.Unsupported("value \"%s\" for parameter \"%s\"", text, name).
		WithHint("Supported values: \"%s\".", strings.Join(supported, `", "`))
}

func readOnly(_ *values, name, _ string) (string, error) {
	return "", pgerror.New(pgerror.CantChangeRuntimeParam, "parameter \"%s\" cannot be changed", name)
}

// printable keeps a name fit for logs, as PostgreSQL does: short, and in printable ASCII.
func printable(_ *values, _, text string) (string, error) {
	clean := []byte(text[:min(len(text), 63)])
	for i, c := range clean {
		if c < ' ' || c > '~' {
			clean[i] = '?'
		}
	}
	return string(clean), nil
}

// ParseBool reads a boolean in any spelling that a setting takes.
func ParseBool(text string) (value, ok bool) {
	v, err := types.Parse(types.Bool, text, nil)
	return v.Word != 0, err == nil
}

func onOff(b bool) string {
	if b {
		return "on"
	}
	return "off"
}

func boolean(_ *values, name, text string) (string, error) {
	b, ok := ParseBool(text)
	if !ok {
		return "", pgerror.New(pgerror.InvalidParameterValue, "parameter \"%s\" requires a Boolean value", name)
	}
	return onOff(b), nil
}

func fixedBoolean(supported bool) settingParser {
	return func(v *values, name, text string) (string, error) {
		canonical, err := boolean(v, name, text)
		if err == nil && canonical != onOff(supported) {
			err = errUnsupportedValue(name, text, onOff(supported))
		}
		return canonical, err
	}
}

// oneOf takes the supported words in any case, and knows the unsupported ones from nonsense.
func oneOf(supported []string, unsupported ...string) settingParser {
	return func(_ *values, name, text string) (string, error) {
		switch word := strings.ToLower(text); {
		case slices.Contains(supported, word):
			return word, nil
		case slices.Contains(unsupported, word):
			return "", errUnsupportedValue(name, text, supported...)
		}
		return "", errInvalidValue(name, text).WithHint("Available values: %s.", strings.Join(supported, ", "))
	}
}

func only(supported ...string) settingParser {
	return func(_ *values, name, text string) (string, error) {
		if !slices.Contains(supported, text) {
			return "", errUnsupportedValue(name, text, supported...)
		}
		return text, nil
	}
}

func integer(least, most int, store func(*values, int)) settingParser {
	return func(v *values, name, text string) (string, error) {
		f, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil {
			return "", errInvalidValue(name, text)
		}
		n, err := inRange(name, text, f, least, most)
		store(v, n)
		return strconv.Itoa(n), err
	}
}

func inRange(name, text string, f float64, least, most int) (int, error) {
	if f = math.RoundToEven(f); f >= float64(least) && f <= float64(most) {
		return int(f), nil
	}
	return 0, pgerror.New(pgerror.InvalidParameterValue,
		"%s is outside the valid range for parameter \"%s\" (%d .. %d)", text, name, least, most)
}

type timeUnit struct {
	name string
	size time.Duration
}

var timeUnits = []timeUnit{
	{"d", 24 * time.Hour}, {"h", time.Hour}, {"min", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}, {"us", time.Microsecond},
}

// duration takes a number of milliseconds, or of the unit that follows it.
func duration(store func(*values, time.Duration)) settingParser {
	return func(v *values, name, text string) (string, error) {
		trimmed := strings.TrimSpace(text)
		number := strings.TrimRight(trimmed, "abcdefghijklmnopqrstuvwxyz")
		suffix := trimmed[len(number):]
		if suffix == "" {
			suffix = "ms"
		}
		f, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		unit := slices.IndexFunc(timeUnits, func(u timeUnit) bool { return u.name == suffix })
		if err != nil || unit < 0 {
			return "", errInvalidValue(name, text).WithHint(`Valid units for this parameter are "us", "ms", "s", "min", "h", and "d".`)
		}
		ms, err := inRange(name, text, f*float64(timeUnits[unit].size)/float64(time.Millisecond), 0, maxMilliseconds)
		d := time.Duration(ms) * time.Millisecond
		store(v, d)
		if d == 0 {
			return "0", err
		}
		largest := timeUnits[slices.IndexFunc(timeUnits, func(u timeUnit) bool { return d%u.size == 0 })]
		return strconv.FormatInt(int64(d/largest.size), 10) + largest.name, nil
	}
}

// orNever is duration, but also takes -1, for which it stores a negative time.
func orNever(store func(*values, time.Duration)) settingParser {
	return func(v *values, name, text string) (string, error) {
		if strings.TrimSpace(text) == "-1" {
			store(v, -1)
			return "-1", nil
		}
		return duration(store)(v, name, text)
	}
}

func noTimeout(v *values, name, text string) (string, error) {
	canonical, err := duration(func(*values, time.Duration) {})(v, name, text)
	if err == nil && canonical != "0" {
		err = errUnsupportedValue(name, text, "0")
	}
	return canonical, err
}

var notAlphanumeric = regexp.MustCompile(`[^a-z0-9]`)

// clientEncoding takes the encodings that need no conversion. Only letters and digits count in their names.
func clientEncoding(_ *values, name, text string) (string, error) {
	switch notAlphanumeric.ReplaceAllString(strings.ToLower(text), "") {
	case "utf8", "unicode":
		return "UTF8", nil
	case "sqlascii":
		return "SQL_ASCII", nil
	}
	return "", errUnsupportedValue(name, text, "UTF8", "SQL_ASCII")
}

func dateStyle(_ *values, name, text string) (string, error) {
	const supported = "ISO, MDY"
	words, ok := splitNames(text)
	if !ok {
		return "", errInvalidValue(name, text)
	}
	for _, word := range words {
		switch strings.ToLower(word) {
		case "iso", "mdy", "us", "noneuro", "noneuropean", "default":
		case "sql", "postgres", "german", "ymd", "dmy", "euro", "european":
			return "", errUnsupportedValue(name, text, supported)
		default:
			return "", errInvalidValue(name, text).WithDetail("Unrecognized key word: \"%s\".", word)
		}
	}
	return supported, nil
}

func timeZone(v *values, _, text string) (string, error) {
	zone, err := types.LoadZone(text)
	if err != nil {
		return "", err
	}
	v.zone = zone
	return zone.String(), nil
}

func searchPath(v *values, name, text string) (string, error) {
	var ok bool
	if v.searchPath, ok = splitNames(text); !ok {
		return "", errInvalidValue(name, text).WithDetail("List syntax is invalid.")
	}
	return text, nil
}

func ruleList(field func(*values) *[]string) settingParser {
	return func(v *values, _, text string) (canonical string, err error) {
		names := rules.SplitNames(text)
		*field(v) = names
		v.rules, err = rules.NewConfig(v.disabledRules, v.enabledRules)
		return strings.Join(names, ","), err
	}
}

var listItem = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")*)"|([^\s,"][^\s,]*))\s*(,|$)`)

// splitNames reads names between commas. One that is not quoted is folded to lower case.
func splitNames(text string) (names []string, ok bool) {
	if strings.TrimSpace(text) == "" {
		return nil, true
	}
	for {
		item := listItem.FindStringSubmatch(text)
		if item == nil {
			return nil, false
		}
		names = append(names, strings.ReplaceAll(item[1], `""`, `"`)+strings.ToLower(item[2]))
		if item[3] == "" {
			return names, true
		}
		text = text[len(item[0]):]
	}
}
