package copyformat

import (
	"slices"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// fuzzDecoder checks that the rows and the SQLSTATE do not depend on how the input is cut into blocks.
func fuzzDecoder(f *testing.F, options ...string) {
	for i, o := range options {
		data, err := encode(strings.Replace(o, "force_null=b", "", 1), batchOf(types.Null, types.TextValue(""), types.TextValue("é,'\"\t\\\r\n\\.")))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(i), uint8(i), string(data))
		f.Add(uint8(i), uint8(3), string(data)+"\\.\n")
	}
	f.Fuzz(func(t *testing.T, which, size uint8, input string) {
		o := options[int(which)%len(options)]
		whole, cut := decode(o, input, blockBytes), decode(o, input, 1+int(size))
		for _, lines := range [][]string{whole, cut} {
			if len(lines) > 0 && strings.HasPrefix(lines[len(lines)-1], string(pgerror.InternalError)) {
				t.Fatal(lines[len(lines)-1])
			}
		}
		if !slices.Equal(whole, cut) {
			t.Fatalf("with options %q, whole: %q\nin blocks: %q", o, whole, cut)
		}
	})
}

func FuzzText(f *testing.F) { fuzzDecoder(f, "", "delimiter=| header null=-", "encoding=win1252") }

func FuzzCSV(f *testing.F) {
	fuzzDecoder(f, "format=csv", "format=csv header", "format=csv quote=' escape=\\ null=N force_null=b")
}

func FuzzBinary(f *testing.F) { fuzzDecoder(f, "format=binary") }
