package servertest

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// PostgresProgram returns the path of one of PostgreSQL 15's programs. PGBIN names another folder.
func PostgresProgram(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("PGBIN"), "/usr/lib/postgresql/15/bin"), name)
}

// Postgres is a real PostgreSQL to compare with, on loopback in a scratch folder.
type Postgres struct {
	Port string

	dir string
	// account runs it, since it refuses root. Nil is the present one.
	account *syscall.Credential
}

// StartPostgres returns a new PostgreSQL that is listening, in the C locale and UTC.
func StartPostgres() (*Postgres, error) {
	dir, err := os.MkdirTemp("", "winnow-postgres")
	if err != nil {
		return nil, err
	}
	p := &Postgres{dir: dir}
	if err := p.start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return p, nil
}

func (p *Postgres) start() (err error) {
	if p.account, err = handOver(p.dir); err != nil {
		return err
	}
	if err := p.control("initdb", "--username=postgres", "--auth=trust", "--locale=C", "--encoding=UTF8", "--no-sync"); err != nil {
		return err
	}
	if p.Port, err = freePort(); err != nil {
		return err
	}
	options := fmt.Sprintf("-h 127.0.0.1 -p %s -k '' -c fsync=off -c autovacuum=off", p.Port)
	return p.control("pg_ctl", "start", "--wait", "--log", filepath.Join(p.dir, "log"), "--options", options)
}

// URL is where clients connect.
func (p *Postgres) URL() string { return urlOf("127.0.0.1:" + p.Port) }

// Stop ends the server and removes its folder.
func (p *Postgres) Stop() {
	if err := errors.Join(p.control("pg_ctl", "stop", "--mode=immediate"), os.RemoveAll(p.dir)); err != nil {
		slog.Error("could not stop PostgreSQL", "error", err)
	}
}

func (p *Postgres) control(program string, args ...string) error {
	cmd := exec.Command(PostgresProgram(program), append(args, "--pgdata", filepath.Join(p.dir, "data"))...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = p.dir, []string{"TZ=UTC"}, &syscall.SysProcAttr{Credential: p.account}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// handOver gives dir to the account nobody if this is root, and returns that account.
func handOver(dir string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	var uid, gid uint32
	if _, err := fmt.Sscan(nobody.Uid+" "+nobody.Gid, &uid, &gid); err != nil {
		return nil, err
	}
	return &syscall.Credential{Uid: uid, Gid: gid}, os.Chown(dir, int(uid), int(gid))
}

func freePort() (string, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}
