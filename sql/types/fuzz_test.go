package types

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/sql/pgerror"
)

var fuzzedTypes = append(slices.Sorted(maps.Keys(ascending)), "json", "varchar", "_timestamptz", "_jsonb", "_bytea", "int2vector", "aclitem")

// otherSpellings reach the parts of input that output never needs.
var otherSpellings = map[string][]string{
	"timestamptz": {"Fri Dec 25 10:37:19.5 2026 PST", "20240229T235960 America/New_York", "J2451187.5", "1999.008 4:05 PM -8:00", "epoch"},
	"date":        {"1/8/99", "08-Jan-1999 AD", "990108"},
	"timetz":      {"040506.7-0830", "allballs"},
	"interval":    {"P1Y2M3DT4H5M6.5S", "P0001-02-03T04:05:06", "@ 1.5 years 2-3 4 5:06 ago", "1 millennium -2 weeks"},
	"numeric":     {" +1.5e-3 "},
	"float8":      {"0x1p3", "-inf"},
	"bytea":       {`a\\\001`},
	"uuid":        {"{A0EEBC999C0B4EF8-BB6D6BB9BD380A11}"},
	"json":        {`{"a": [1.0e2, "\ud83d\ude00", null], "a": {}}`},
	"_jsonb":      {`{"{\"a\": 1}"}`},
	"int2vector":  {"1 2"},
}

func eachSpelling(f func(which uint8, t Type, text string)) {
	for i, name := range fuzzedTypes {
		for _, group := range append(slices.Clone(ascending[name]), otherSpellings[name]...) {
			for text := range strings.SplitSeq(group, " = ") {
				f(uint8(i), must(Lookup(name, nil)), text)
			}
		}
	}
}

// checkInput demands a SQLSTATE of what was refused, and of what was not that both its forms read back the same.
func checkInput(t *testing.T, typ Type, v Value, err error) {
	if err != nil {
		if pgerror.From(err).Code == pgerror.InternalError {
			t.Fatalf("%s: %v", typ, err)
		}
		return
	}
	text, wire := AppendText(nil, typ, v, nil), AppendBinary(nil, typ, v)
	if again, err := Parse(typ, string(text), nil); err != nil || !bytes.Equal(AppendText(nil, typ, again, nil), text) {
		t.Fatalf("%s prints as %.200q, which does not read back: %v", typ, text, err)
	}
	if again, err := ParseBinary(typ, wire); err != nil || typ.Ordered() && Compare(typ, v, again) != 0 {
		t.Fatalf("%s %.200q is sent as %.200x, which does not read back: %v", typ, text, wire, err)
	}
}

func fuzzedType(which uint8) Type { return must(Lookup(fuzzedTypes[int(which)%len(fuzzedTypes)], nil)) }

func FuzzTextInput(f *testing.F) {
	eachSpelling(func(which uint8, _ Type, text string) { f.Add(which, text) })
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		// Callers check the encoding first.
		if CheckEncoding(text) == nil {
			v, err := Parse(fuzzedType(which), text, nil)
			checkInput(t, fuzzedType(which), v, err)
		}
	})
}

func FuzzBinaryInput(f *testing.F) {
	eachSpelling(func(which uint8, t Type, text string) {
		if v, err := Parse(t, text, nil); err == nil {
			f.Add(which, AppendBinary(nil, t, v))
		}
	})
	f.Fuzz(func(t *testing.T, which uint8, wire []byte) {
		v, err := ParseBinary(fuzzedType(which), wire)
		checkInput(t, fuzzedType(which), v, err)
	})
}
