package logictest

import (
	"path/filepath"
	"testing"
)

const logicDir = "../../testdata/logic"

func TestLogic(t *testing.T) {
	tables := t.TempDir()
	fixtures, err := LoadFixtures(logicDir)
	if err == nil {
		err = WriteParquet(tables, fixtures)
	}
	if err != nil {
		t.Fatal(err)
	}
	paths, err := Find(logicDir)
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d scripts: %v", len(paths), err)
	}
	for _, mode := range Modes {
		for _, path := range paths {
			t.Run(mode.Name+"/"+filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				for _, failure := range failures(t, mode, tables, mustLoad(t, path)) {
					t.Errorf("%s:%d\n%s\n%v", path, failure.Line, failure.SQL, failure.Err)
				}
			})
		}
	}
}

func mustLoad(t *testing.T, path string) *Script {
	script, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return script
}

// connect starts a server for the rest of the test, by whose end its queries must have freed their memory.
func connect(t *testing.T, mode Mode, tables string) *Client {
	server, client, err := mode.Start(t.Context(), tables)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		client.Close()
		server.Stop()
		if used := server.Budget.Used(); used != 0 {
			t.Errorf("%d bytes are still reserved", used)
		}
	})
	return client
}

func failures(t *testing.T, mode Mode, tables string, script *Script) (failed []Outcome) {
	for outcome := range connect(t, mode.For(script), tables).Run(t.Context(), script) {
		if outcome.Err != nil {
			failed = append(failed, outcome)
		}
	}
	return failed
}
