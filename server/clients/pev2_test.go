//go:build clients

package clients

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/winnowdb/winnow/server/servertest"
)

type planNode struct {
	Type  string `json:"Node Type"`
	Plans []planNode
}

func (n planNode) count() int {
	total := 1
	for _, child := range n.Plans {
		total += child.count()
	}
	return total
}

// PEV2_SCREENSHOT names a file in which to keep the picture.
func TestPev2DrawsThePlanWithItsTimes(t *testing.T) {
	plan := newWinnow(t, servertest.Options{}).psql(t, readFile(t, "drivers/plan.sql"))
	var explained []struct{ Plan planNode }
	if err := json.Unmarshal([]byte(plan), &explained); err != nil {
		t.Fatal(err)
	}
	picture := cmp.Or(os.Getenv("PEV2_SCREENSHOT"), filepath.Join(t.TempDir(), "plan.png"))
	var drawn struct {
		Nodes, Durations []string
		Summary          string
	}
	if err := json.Unmarshal([]byte(run(t, plan, "node", nodeProgram(t, "pev2.mjs"), picture)), &drawn); err != nil {
		t.Fatal(err)
	}
	want := explained[0].Plan.count()
	if len(drawn.Nodes) != want || len(drawn.Durations) != want {
		t.Errorf("the plan has %d nodes, and pev2 shows %q with the times %q", want, drawn.Nodes, drawn.Durations)
	}
	for _, duration := range drawn.Durations {
		if !regexp.MustCompile(`^\d`).MatchString(duration) {
			t.Errorf("a node has the time %q", duration)
		}
	}
	if !regexp.MustCompile(`Execution time:\s*\d.*Planning time:\s*\d`).MatchString(drawn.Summary) {
		t.Errorf("the summary is %q", drawn.Summary)
	}
}
