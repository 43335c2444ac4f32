package delimited

import (
	"bytes"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// split is the dialect's rules, a byte at a time.
func split(d Dialect, data []byte) (records [][]string) {
	var fields []string
	start, closed, inside := 0, -2, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == d.Escape && c != d.Quote && (inside || d.Quote == 0):
			i++
		case c == d.Quote && inside:
			inside, closed = false, i
		case c == d.Quote:
			inside = !d.Lenient || closed == i-1 || len(bytes.Trim(data[start:i], " ")) == 0
		case !inside && (c == d.Delimiter || c == d.End):
			if fields, start = append(fields, string(data[start:i])), i+1; c == d.End {
				records, fields = append(records, fields), nil
			}
		}
	}
	if start < len(data) || fields != nil {
		records = append(records, append(fields, string(data[start:])))
	}
	return records
}

func TestBlocksSplitAsOneByteAtATime(t *testing.T) {
	dialects := []Dialect{
		{Quote: '"'}, {Quote: '"', Escape: '"'}, {Quote: '"', Escape: '\\'}, {Escape: '\\'}, {},
		{Quote: '"', Lenient: true}, {Quote: '"', Escape: '\\', Lenient: true},
	}
	rapid.Check(t, func(t *rapid.T) {
		d := rapid.SampledFrom(dialects).Draw(t, "dialect")
		d.Delimiter, d.End = ',', '\n'
		pieces := []string{",", "\n", `"`, `""`, `,"`, `\`, " ", "é", "a", "\r", "0123456789012345678901234567890"}
		var data []byte
		for _, piece := range rapid.SliceOfN(rapid.SampledFrom(pieces), 100, 1500).Draw(t, "data") {
			data = append(data, piece...)
		}
		cutter := NewCutter(iotest.HalfReader(bytes.NewReader(data)), d, rapid.IntRange(1, 6000).Draw(t, "size"))
		var got [][]string
		var x Index
		for {
			block, err := cutter.Next(x.Data)
			if err == io.EOF {
				break
			}
			x.Build(d, block)
			for record := range x.Len() {
				var fields []string
				for field := x.Records[record]; field < x.Records[record+1]; field++ {
					fields = append(fields, string(x.Field(field)))
				}
				got = append(got, fields)
			}
		}
		if want := split(d, data); !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestKernelAgreesWithGo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.SliceOfN(rapid.Byte(), 3*wordBytes, 3*wordBytes).Draw(t, "data")
		n := needles{data[0], data[70], data[191], 0, 0xff}
		var got, want [3]masks
		classify(got[:], data, &n)
		if classifyWords(want[:], data, &n); got != want {
			t.Fatalf("got %x, want %x", got, want)
		}
	})
}

func TestConvertAgreesWithInputFunctions(t *testing.T) {
	zone, err := types.LoadZone("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	const (
		integer = `-?[0-9]{1,4}|[-+ ]?[0-9]{1,20}`
		number  = `-?[0-9]{1,3}\.[0-9]{2}|-?[0-9]{0,9}\.?[0-9]{0,12}|NaN|1e3|-0\.0`
		date    = `(000[01]|19[0-9]{2}|202[0-4])-(0[0-9]|1[0-3])-[0-3][0-9]`
		stamp   = `2024-(03-10|11-03|02-29)[ T][0-2][0-4]:[0-6]0:[0-6]0(\.[0-9]{0,7})?(Z|[-+][01][0-7](:[036]0)?)?`
	)
	for _, c := range []struct {
		t       types.Type
		pattern string
	}{
		{types.Int2, integer}, {types.Int8, integer}, {types.Int4, number}, {types.Float4, number}, {types.Float8, number},
		{types.Numeric, number}, {types.NumericOf(5, 2), number}, {types.NumericOf(30, 12), number}, {types.NumericOf(2, 3), number},
		{types.Date, date}, {types.Timestamp, stamp}, {types.TimestampTZ, stamp}, {types.Type{OID: types.OIDTimestamp, Mod: 1}, stamp},
		{types.Type{OID: types.OIDBpchar, Mod: 7}, `[aé ]{0,4}`}, {types.Type{OID: types.OIDVarchar, Mod: 7}, `[aé ]{0,4}`},
	} {
		t.Run(c.t.String(), rapid.MakeCheck(func(t *rapid.T) {
			style := &types.Style{Zone: zone}
			values := []types.Value{types.Null}
			for _, s := range rapid.SliceOfN(rapid.StringMatching(c.pattern), 1, 4).Draw(t, "cells") {
				values = append(values, types.TextValue(s))
			}
			text, got := vector.FromValues(types.Text, values...), new(vector.Vector)
			text.Data = append(text.Data, "99999999"...)
			row, err := Convert(got, c.t, text, style)
			for i := 1; i < len(values); i++ {
				want, wantErr := types.Parse(c.t, values[i].Bytes, style)
				if (wantErr != nil) != (err != nil && row == i) || err == nil && (got.Value(i) != want || !got.IsNull(0)) {
					t.Fatalf("%q: got row %d, %v; want %v, %v", values[i].Bytes, row, err, want, wantErr)
				}
				if wantErr != nil {
					break
				}
			}
		}))
	}
}
