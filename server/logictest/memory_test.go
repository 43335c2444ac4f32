package logictest

import (
	"testing"

	"github.com/winnowdb/winnow/server/servertest"
)

func TestQueriesFinishBeyondMemory(t *testing.T) {
	t.Parallel()
	mode := Mode{server: servertest.Options{MemoryLimit: 24 << 20}, settings: map[string]string{"winnow.threads": "2"}}
	for _, failure := range failures(t, mode, "", mustLoad(t, "testdata/beyond_memory.slt")) {
		t.Errorf("line %d\n%s\n%v", failure.Line, failure.SQL, failure.Err)
	}
}
