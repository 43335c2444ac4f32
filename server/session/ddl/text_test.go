package ddl

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/sql/parser"
)

func TestStoredTextKeepsItsMeaning(t *testing.T) {
	operands := []string{"a", "-1", "-a", "a + b", "a || b", "NOT a", "a AND b", "a = b", "a IS NULL", "a IS TRUE", "a IN (1, 2)",
		"a IN (SELECT 1)", "a BETWEEN b AND c", "a LIKE b", "a IS DISTINCT FROM b", `a COLLATE "C"`, "a AT TIME ZONE b", "a::int", "f('parentheses(')"}
	forms := []string{"(@) * (@)", "(@) = (@)", "-(@)", "(@)::text", "(@)[1]", "(@) IS NULL", "(@) IS NOT TRUE", "(@) IN ((@))", "(@) BETWEEN (@) AND (@)",
		"(@) LIKE (@)", "(@) IS NOT DISTINCT FROM (@)", `(@) COLLATE "C"`, "(@) AT TIME ZONE (@)", "(@) = ANY ((@))", "NOT (@)", "(@) IN (SELECT 1)", "position((@) IN (@))"}
	for _, form := range forms {
		for _, operand := range operands {
			sql := "SELECT " + strings.ReplaceAll(form, "@", operand)
			node, err := parseQuery(sql)
			if err != nil {
				t.Fatalf("%s: %v", sql, err)
			}
			if text, err := queryText(node); err != nil || !means(text, node) {
				t.Errorf("%s is stored as %q: %v", sql, text, err)
			}
		}
	}
}

// TestEveryQueryCanBeAView takes the queries of the logic files as samples of all syntax.
func TestEveryQueryCanBeAView(t *testing.T) {
	paths, err := filepath.Glob("../../../testdata/logic/*.slt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d scripts: %v", len(paths), err)
	}
	for _, path := range paths {
		script, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range queryRecord.FindAllSubmatch(script, -1) {
			stmts, err := parser.Parse(string(match[1]))
			if err != nil || len(stmts) != 1 || stmts[0].Node.GetSelectStmt() == nil {
				continue
			}
			if _, err := queryText(stmts[0].Node); err != nil {
				text, _ := parser.Deparse(stmts[0].Node)
				t.Errorf("%s\nbecomes %s", match[1], text)
			}
		}
	}
}

var queryRecord = regexp.MustCompile(`(?m)^query [ITR]+.*\n((?:.+\n)+?)----`)
