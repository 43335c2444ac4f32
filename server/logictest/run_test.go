package logictest

import "testing"

func mustParse(t *testing.T, text string) *Script {
	script, err := parse("script", text)
	if err != nil {
		t.Fatal(err)
	}
	return script
}

func TestRunTellsRightFromWrong(t *testing.T) {
	const pairs = "VALUES (2, 'b'), (1, '')\n----\n"
	for _, c := range []struct {
		name, script string
		failures     int
	}{
		{"a value a line", "query IT nosort\n" + pairs + "2\nb\n1\n(empty)", 0},
		{"a row a line", "query IT rowsort\n" + pairs + "1 | (empty)\n2 | b", 0},
		{"valuesort", "query IT valuesort\n" + pairs + "(empty)\n1\n2\nb", 0},
		{"wrong order", "query IT nosort\n" + pairs + "1 | (empty)\n2 | b", 1},
		{"missing row", "query IT nosort\n" + pairs + "2\nb", 1},
		{"wrong width", "query I nosort\n" + pairs + "2\n1", 1},
		{"letters", "query IIIRT\nSELECT -2.9, 4294967297, true, 1, NULL\n----\n-2 | 1 | 1 | 1.000 | NULL", 0},
		{"hash", "query I\nSELECT 1\n----\n1 values hashing to b026324c6904b2a9cb4b88d6d61c81d1", 0},
		{"wrong hash", "query I\nSELECT 2\n----\n1 values hashing to b026324c6904b2a9cb4b88d6d61c81d1", 1},
		{"label", "query I nosort a\nSELECT 1\n----\n1\n\nquery I nosort a\nSELECT 1\n\nquery I nosort a\nSELECT 2", 1},
		{"errors", "statement error\nSELECT 1/0\n\nquery error 22012\nSELECT 1/0", 0},
		{"wrong errors", "statement error 22003\nSELECT 1/0\n\nstatement error\nSELECT 1\n\nstatement ok\nSELECT 1/0", 3},
		{"unsupported is not any error", "statement error\nLISTEN x", 1},
		{"conditions", "skipif postgresql # why\nstatement ok\nx\n\nonlyif mysql\nstatement ok\nx\n\nonlyif winnow\nstatement ok\nx", 1},
		{"halt", "onlyif mysql\nhalt\n\nstatement ok\nx\n\nhalt\n\nstatement ok\nx", 1},
		{"describe", "describe\nSELECT 1 AS a\n----\na | integer\n\ndescribe\nSELECT 1.0 AS a\n----\na | integer", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			if failed := failures(t, Modes[0], t.TempDir(), mustParse(t, c.script)); len(failed) != c.failures {
				t.Errorf("expected %d failures, got %v", c.failures, failed)
			}
		})
	}
}

func TestFill(t *testing.T) {
	script := mustParse(t, "# Kept.\nquery T rowsort\nVALUES (2, 3), (1, NULL)\n----\nstale\n\nquery error\nSELECT 1/0\n")
	want := "# Kept.\nquery TT rowsort\nVALUES (2, 3), (1, NULL)\n----\n1 | NULL\n2 | 3\n\nquery error 22012\nSELECT 1/0\n"
	if got, err := connect(t, Modes[0], t.TempDir()).Fill(t.Context(), script); err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestParseRefusesUnknownRecords(t *testing.T) {
	for _, text := range []string{"statement maybe\nx", "query X\nx", "query I anysort\nx", "hash-threshold x", "SELECT 1"} {
		if _, err := parse("script", text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
