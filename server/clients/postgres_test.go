//go:build clients

package clients

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// newPostgres starts a PostgreSQL that lasts as long as the test, on loopback in a scratch folder.
// Each test has its own, so that the names of databases and roles can be the same as in Winnow.
func newPostgres(t *testing.T) database {
	t.Helper()
	// Not t.TempDir, whose parent only this user may enter.
	dir, err := os.MkdirTemp("", "winnow-postgres")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	account := handOver(t, dir)
	control := func(program string, args ...string) {
		cmd := exec.Command(pgProgram(program), append(args, "--pgdata", filepath.Join(dir, "data"))...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"TZ=UTC"}, &syscall.SysProcAttr{Credential: account}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
	}
	d := database{"127.0.0.1", freePort(t), "postgres"}
	control("initdb", "--username=postgres", "--auth=trust", "--locale=C", "--encoding=UTF8", "--no-sync")
	options := fmt.Sprintf("-h %s -p %s -k '' -c fsync=off -c autovacuum=off", d.host, d.port)
	control("pg_ctl", "start", "--wait", "--log", filepath.Join(dir, "log"), "--options", options)
	t.Cleanup(func() { control("pg_ctl", "stop", "--mode=immediate") })
	return d
}

// handOver gives dir to the account that is to run PostgreSQL, which refuses root. Nil is the present one.
func handOver(t *testing.T, dir string) *syscall.Credential {
	t.Helper()
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		t.Fatal(err)
	}
	var uid, gid uint32
	if _, err := fmt.Sscan(nobody.Uid+" "+nobody.Gid, &uid, &gid); err != nil {
		t.Fatal(err)
	}
	if err := os.Chown(dir, int(uid), int(gid)); err != nil {
		t.Fatal(err)
	}
	return &syscall.Credential{Uid: uid, Gid: gid}
}

func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	if err := listener.Close(); err != nil {
		t.Fatal(err)
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}
