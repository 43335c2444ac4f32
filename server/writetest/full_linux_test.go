package writetest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// inNamespace tells a test that what it mounts is seen by nobody else, and goes when it ends.
const inNamespace = "WINNOW_TEST_IN_NAMESPACE"

// onSmallDisk runs the test again in a process of its own, where test gets an empty file system of that size.
func onSmallDisk(t *testing.T, size string, test func(dir string)) {
	if os.Getenv(inNamespace) != "" {
		dir := t.TempDir()
		if err := syscall.Mount("small", dir, "tmpfs", 0, "size="+size); err != nil {
			t.Skipf("cannot mount a small file system: %v", err)
		}
		t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
		test(dir)
		return
	}
	t.Parallel()
	cmd := exec.Command(os.Args[0], "-test.v", "-test.timeout=5m", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), inNamespace+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	switch out, err := cmd.CombinedOutput(); {
	case errors.As(err, new(*exec.ExitError)):
		t.Fatalf("%s", out)
	case err != nil || strings.Contains(string(out), "--- SKIP"):
		t.Skipf("this system gives a test no file system of its own: %v\n%s", err, out)
	}
}

// fill takes every free byte of a disk, and returns what frees them.
func fill(t *testing.T, dir string) (free func()) {
	f, err := os.CreateTemp(dir, "filler")
	for block := make([]byte, 1<<20); err == nil; {
		_, err = f.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	return func() {
		if err := errors.Join(f.Close(), os.Remove(f.Name())); err != nil {
			t.Fatal(err)
		}
	}
}

// noise is a query of n rows that do not compress.
func noise(n int) string {
	return fmt.Sprintf("SELECT g, md5(g::text) AS a, md5(g || 'b') AS b FROM generate_series(1, %d) g", n)
}

func TestDiskFilledByOthers(t *testing.T) {
	onSmallDisk(t, "128m", func(dir string) {
		data := filepath.Join(dir, "data")
		server := serve(t, data, "--allow-path", dir, "--memory-limit", "48MB")
		c := connect(t, server.url)
		c.run("CREATE TABLE t AS " + noise(100_000) + "; CREATE TABLE small (n int PRIMARY KEY); CREATE SEQUENCE s")
		refused := []string{
			"INSERT INTO small VALUES (1)",
			"UPDATE t SET a = b WHERE g = 1",
			"CREATE TABLE copied AS TABLE t",
			"CREATE INDEX ON t (a)",
			"SELECT count(*) FROM (SELECT row_number() OVER (PARTITION BY a ORDER BY b) AS r FROM (" + noise(400_000) + ") n) w WHERE r = 1",
			"BEGIN; DECLARE held CURSOR WITH HOLD FOR TABLE t; COMMIT",
			fmt.Sprintf("COPY t TO '%s/t.csv' (FORMAT csv)", dir),
			fmt.Sprintf("COPY t TO '%s/t.parquet' (FORMAT parquet)", dir),
			fmt.Sprintf("COPY (SELECT g %% 3 AS k, a FROM t) TO '%s/parts/' (FORMAT parquet, PARTITION_BY (k))", dir),
		}
		free := fill(t, dir)
		// Free room is looked at ten times a second, and until then the log has some of its own.
		c.eventually("BEGIN; INSERT INTO small VALUES (0); ROLLBACK", "53100")
		c.run("ROLLBACK")
		for _, sql := range refused {
			c.expect(sql, "53100")
		}
		// Statements that add no rows may use up the log's own room. Then it fails, and so do flushes.
		comments := 0
		for ; ; comments++ {
			if got := c.try(fmt.Sprintf("COMMENT ON TABLE t IS '%d %s'", comments+1, strings.Repeat("x", 100_000))); got != "COMMENT" {
				if got != "53100" {
					t.Fatalf("a comment gives %s", got)
				}
				break
			}
		}
		unharmed := func(c client) {
			c.expect("SELECT count(*), sum(g) FROM t WHERE b = md5(g || 'b')", "100000,5000050000")
			c.expect("SELECT coalesce(split_part(obj_description('t'::regclass), ' ', 1), '0')", fmt.Sprint(comments))
		}
		unharmed(connect(t, server.url))
		if left, _ := filepath.Glob(filepath.Join(dir, "*.*")); len(left) > 0 {
			t.Errorf("a failed COPY has left %s", left)
		}

		free()
		c.eventually("SELECT nextval('s') > 0; INSERT INTO small VALUES (2)", "INSERT 0 1")
		for _, sql := range refused {
			c.run(sql)
		}
		server.kill()
		c = connect(t, serve(t, data).url)
		unharmed(c)
		c.expect("SELECT n, (SELECT count(*) FROM copied) FROM small ORDER BY 1", "1,100000 2,100000")
	})
}

func TestDiskFilledByTables(t *testing.T) {
	onSmallDisk(t, "96m", func(dir string) {
		server := serve(t, dir, "--memory-limit", "128MB")
		c := connect(t, server.url)
		c.run("CREATE TABLE source AS " + noise(50_000) + "; CREATE TABLE t (LIKE source)")
		const insert = "INSERT INTO t TABLE source"
		loads := 0
		for c.try(insert) == "INSERT 0 50000" {
			loads++
		}
		c.expect("INSERT INTO t SELECT source.* FROM source, generate_series(1, 20)", "53100")
		c.expect("SELECT count(*), count(DISTINCT a) FROM t", fmt.Sprintf("%d,50000", loads*50_000))
		c.run("TRUNCATE t")
		for range loads / 2 {
			c.eventually(insert, "INSERT 0 50000")
		}

		free := fill(t, dir)
		server.terminate(t)
		server.expectCleanEnd(t)
		free()
		connect(t, serve(t, dir).url).expect("SELECT count(*) FROM t", fmt.Sprint(loads/2*50_000))
	})
}
