package csv

import (
	"strings"
	"testing"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// What the survey decides of a file must let it be read, or else be refused with a reason.
func FuzzFile(f *testing.F) {
	for _, text := range []string{
		"a,b\n1,x\n2,\"y\"\"\n\"\n", "\xef\xbb\xbfn;d\r\n1,5;31.12.2024\r\n-2,25;01.02.2024\r\n", "\xff\xfea\x00\t\x00b\x00\n\x001\x00\t\x002\x00",
		"sep=|\nt|u\n2024-01-02T03:04:05.6Z|true\nNULL|\n", "1/2/2024 3:04 PM,1e400,0123,\"1,234.50\"\n", "# note\n\nname\n\xe9\r12:30\r",
		"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff",
	} {
		f.Add(text, uint8(5))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string, unitBytes uint8) {
		got := show(storeOf(1+int(unitBytes)), write(t, dir, "t.csv", text), nil)
		if strings.HasPrefix(got, string(pgerror.InternalError)+" ") && !strings.Contains(text, string(pgerror.InternalError)) {
			t.Fatal(got)
		}
	})
}
