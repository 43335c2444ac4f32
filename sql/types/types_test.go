package types

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// What input accepts and output prints is checked against PostgreSQL's answers in package function.

// ascending lists values of each type in PostgreSQL's order. Equal ones are joined by " = ".
var ascending = map[string][]string{
	"bool":        {"f", "t"},
	"int2":        {"-32768", "0", "32767"},
	"int4":        {"-2147483648", "-1", "7"},
	"int8":        {"-9223372036854775808", "9223372036854775807"},
	"oid":         {"0", "4294967295"},
	"float4":      {"-1.5", "1.1", "NaN"},
	"float8":      {"-Infinity", "-1", "-0 = 0", "5e-324", "Infinity", "NaN"},
	"numeric":     {"-Infinity", "-100", "-1.01", "-1 = -1.00", "0 = 0.0", "0.0001", "1", "1.001", "10000", "Infinity", "NaN"},
	"text":        {"", "a", "a\t", "a ", "é"},
	"name":        {"A", "a"},
	"bpchar":      {" =  ", "a = a ", "a\t", "a b"},
	"char":        {"", "a", `\377`},
	"bytea":       {`\x`, `\x00`, `\x0000`, `\x0001`, `\x00ff`, `\x01`},
	"uuid":        {"00000000-0000-0000-0000-000000000001", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
	"date":        {"-infinity", "0001-01-01 BC", "2000-01-01", "infinity"},
	"time":        {"00:00:00", "24:00:00"},
	"timetz":      {"01:00:00+05", "12:00:00+01", "11:00:00+00", "10:00:00-01:30"},
	"timestamp":   {"-infinity", "1999-12-31 23:59:59.999999", "infinity"},
	"timestamptz": {"0044-03-15 12:00:00+00 BC", "2000-01-01 00:00:00+00"},
	"interval":    {"-1 mons", "-00:00:01", "00:00:00 = 1 day -24:00:00", "1 day = 24:00:00", "1 mon = 30 days", "178000000 years"},
	"jsonb":       {"[]", "null", `"a"`, `"b"`, "-1", "1 = 1.0", "false", "true", "[9]", "[[]]", "[1, 2]", "{}", `{"aa": 1}`, `{"b": 1}`, `{"a": 1, "b": 1}`},
	"_int4":       {"{}", "{1}", "[0:1]={1,2}", "{1,2}", "{{1,2}}", "{{1},{2}}", "{1,NULL}", "{2}", "{NULL}"},
	"_text":       {`{""}`, `{"",a}`, `{"NULL"}`, "{a}", "{NULL}"},
	"_numeric":    {"{1} = {1.0}", "{2}"},
}

func TestOrderKeysAndRoundTrips(t *testing.T) {
	for name, groups := range ascending {
		typ := must(Lookup(name, nil))
		ranks := map[Value]int{}
		for rank, group := range groups {
			for text := range strings.SplitSeq(group, " = ") {
				v := must(Parse(typ, text, nil))
				ranks[v] = rank
				if got := AppendText(nil, typ, must(ParseBinary(typ, AppendBinary(nil, typ, v))), nil); string(got) != text {
					t.Errorf("%s %q comes back as %q", name, text, got)
				}
			}
		}
		for a, i := range ranks {
			for b, j := range ranks {
				keyA, keyB, want := AppendKey(nil, typ, a), AppendKey(nil, typ, b), cmp.Compare(i, j)
				if Compare(typ, a, b) != want || bytes.Compare(keyA, keyB) != want || i != j && bytes.HasPrefix(keyA, keyB) {
					t.Errorf("%s: %q and %q are out of order", name, groups[i], groups[j])
				}
			}
		}
	}
}

func TestRecords(t *testing.T) {
	record := func(n Value, s string) Value {
		return bytesValue(AppendRecord(nil, []Field{{"n", Int4, n}, {"s", Text, TextValue(s)}}))
	}
	low, high := record(IntValue(1), "z z"), record(Null, "a")
	if Compare(Record, low, high) >= 0 || bytes.Compare(AppendKey(nil, Record, low), AppendKey(nil, Record, high)) >= 0 {
		t.Error("a NULL field does not sort last")
	}
	if got := hex.EncodeToString(AppendBinary(nil, Record, high)); got != "0000000200000017ffffffff000000190000000161" {
		t.Errorf("the binary form is %s", got)
	}
	var err error
	func() {
		defer pgerror.Recover(&err)
		Compare(Record, low, bytesValue(AppendRecord(nil, []Field{{"d", Date, IntValue(1)}})))
	}()
	if err == nil || pgerror.From(err).Code != pgerror.DatatypeMismatch {
		t.Errorf("comparing unlike records: %v", err)
	}
}

func TestBinaryForms(t *testing.T) {
	for _, c := range [][3]string{
		{"numeric", "-12345.0670", "000300014000000400010929029e"},
		{"numeric", "0.00005", "0001fffe000000051388"},
		{"numeric", "100000000", "00010002000000000001"},
		{"numeric", "0.00", "0000000000000002"},
		{"timetz", "00:00:01+01", "00000000000f4240fffff1f0"},
		{"interval", "1 mon 2 days 3 us", "00000000000000030000000200000001"},
		{"jsonb", "1", "0131"},
		{"_int2", "[0:1]={1,NULL}", "0000000100000001000000150000000200000000000000020001ffffffff"},
		{"_int2", "{}", "000000000000000000000015"},
	} {
		typ := must(Lookup(c[0], nil))
		if got := hex.EncodeToString(AppendBinary(nil, typ, must(Parse(typ, c[1], nil)))); got != c[2] {
			t.Errorf("%s %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

// Damaged input is refused as the client's fault, or else is a value that prints.
func TestDamagedInput(t *testing.T) {
	for name, texts := range ascending {
		typ := must(Lookup(name, nil))
		check := func(v Value, err error) {
			if err == nil {
				AppendText(nil, typ, v, nil)
			} else if pgerror.From(err).Code == pgerror.InternalError {
				t.Errorf("%s: %v", name, err)
			}
		}
		for _, text := range texts {
			text, _, _ = strings.Cut(text, " = ")
			wire := AppendBinary(nil, typ, must(Parse(typ, text, nil)))
			for _, c := range []byte("\x00\x7f\xff-+.:eT\"\\{[ 9") {
				for i := range wire {
					check(ParseBinary(typ, wire[:i]))
					check(ParseBinary(typ, append(append(wire[:i:i], c), wire[i+1:]...)))
				}
				for i := range text {
					check(Parse(typ, text[:i]+string(c), nil))
					check(Parse(typ, text[:i]+string(c)+text[i+1:], nil))
				}
			}
		}
	}
}

func TestLookup(t *testing.T) {
	for _, c := range []struct {
		name string
		mods []int32
		want string
	}{
		{"numeric", []int32{15, -2}, "numeric(15,-2)"},
		{"_varchar", []int32{3}, "character varying(3)[]"},
		{"timestamptz", []int32{9}, "timestamp(6) with time zone"},
		{"interval", []int32{minuteField | secondField, 2}, "interval minute to second(2)"},
		{"bpchar", []int32{0}, "22023"},
		{"text", []int32{1}, "42601"},
		{"integer", nil, "42704"},
		{"inet", nil, "0A000"},
	} {
		typ, err := Lookup(c.name, c.mods)
		got := typ.String()
		if err != nil {
			got = string(pgerror.From(err).Code)
		}
		if got != c.want {
			t.Errorf("%s%v: got %s, want %s", c.name, c.mods, got, c.want)
		}
	}
}

func TestCalendar(t *testing.T) {
	for date := int64(MinDate); date < EndDate; date += 1 + max(date, -date)/5000 {
		want := time.Date(2000, 1, 1+int(date), 0, 0, 0, 0, time.UTC)
		year, month, day := CivilOf(date)
		if year != int64(want.Year()) || month != int64(want.Month()) || day != int64(want.Day()) ||
			YearOf(date) != year || DateOf(year, month, day) != date || Weekday(date) != want.Weekday() {
			t.Fatalf("day %d is %d-%d-%d, want %v", date, year, month, day, want)
		}
	}
}

func TestLoadZone(t *testing.T) {
	for name, want := range map[string]string{
		"utc":               "UTC 2000-01-01 00:00:00+00",
		"america/new_york":  "America/New_York 1999-12-31 19:00:00-05",
		"-7":                "<-07>+07 1999-12-31 17:00:00-07",
		"5.5":               "<+05:30>-05:30 2000-01-01 05:30:00+05:30",
		"INTERVAL '-08:00'": "<-08>+08 1999-12-31 16:00:00-08",
		"+05:30":            "+05:30 1999-12-31 18:30:00-05:30",
		"gmt+3":             "GMT+3 1999-12-31 21:00:00-03",
		"PST":               "", "Local": "", "": "", "../UTC": "", "A999": "", "A1B,M13.1.0,M1.1.0": "",
	} {
		got := ""
		if zone, err := LoadZone(name); err == nil {
			got = zone.String() + " " + string(AppendText(nil, TimestampTZ, IntValue(0), &Style{Zone: zone}))
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
	for name := range strings.FieldsSeq(zoneNameList) {
		if findZone(name) == nil {
			t.Errorf("%s does not load", name)
		}
	}
}
