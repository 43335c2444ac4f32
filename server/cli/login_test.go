package cli

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// stopAtListening ends a server as soon as it logs its address.
type stopAtListening struct {
	bytes.Buffer
	stop context.CancelFunc
}

func (w *stopAtListening) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("listening")) {
		w.stop()
	}
	return w.Buffer.Write(p)
}

func TestFirstPassword(t *testing.T) {
	dir := t.TempDir()
	file, empty := filepath.Join(dir, "password"), filepath.Join(dir, "empty")
	for path, text := range map[string]string{file: "sesame\n", empty: "\n"} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		variable string
		args     []string
		want     string
	}{
		{"", []string{"--password-file", empty}, "is empty"},
		{"sesame", []string{"--password-file", file}, "not both"},
		{"", []string{"--require-tls"}, "needs both"},
		{"", []string{"--tls-cert", file, "--tls-key", file}, "could not load"},
		{"", []string{"--password-file", file}, "stopped"},
		{"sesame", nil, "keeps the password"},
	} {
		t.Setenv(passwordVariable, c.variable)
		ctx, stop := context.WithCancel(t.Context())
		out := &stopAtListening{stop: stop}
		run(ctx, append([]string{"serve", "--data", filepath.Join(dir, "data"), "--listen", "127.0.0.1:0"}, c.args...), nil, out, out)
		if got := out.String(); !strings.Contains(got, c.want) || strings.Contains(got, "sesame") {
			t.Errorf("%v: expected %q, got:\n%s", c.args, c.want, got)
		}
	}
}
