package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"syscall"
)

// PostgresProgram returns the path of one of PostgreSQL 15's programs. PGBIN names another folder.
func PostgresProgram(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("PGBIN"), "/usr/lib/postgresql/15/bin"), name)
}

// Postgres is a PostgreSQL with its default settings, on loopback in a scratch folder.
type Postgres struct {
	URL string

	dir string
	// account runs it, since it refuses root. Nil is the present one.
	account *syscall.Credential
}

// StartPostgres returns a new PostgreSQL that is listening.
func StartPostgres(ctx context.Context) (*Postgres, error) {
	dir, err := os.MkdirTemp("", "winnow-bench-postgres-")
	if err != nil {
		return nil, err
	}
	p := &Postgres{dir: dir}
	if err := p.start(ctx); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Postgres) start(ctx context.Context) error {
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return err
		}
		p.account = new(syscall.Credential)
		_, err = fmt.Sscan(nobody.Uid+" "+nobody.Gid, &p.account.Uid, &p.account.Gid)
		if err := errors.Join(err, os.Chown(p.dir, int(p.account.Uid), int(p.account.Gid))); err != nil {
			return err
		}
	}
	if err := p.control(ctx, "initdb", "--username=postgres", "--auth=trust", "--locale=C", "--encoding=UTF8", "--no-sync"); err != nil {
		return err
	}
	address, err := freeAddress()
	if err != nil {
		return err
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	p.URL = "postgres://postgres@" + address + "/postgres?sslmode=disable"
	return p.control(ctx, "pg_ctl", "start", "--wait", "--log", filepath.Join(p.dir, "log"), "--options", fmt.Sprintf("-h %s -p %s -k ''", host, port))
}

func (p *Postgres) control(ctx context.Context, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, PostgresProgram(program), append(args, "--pgdata", filepath.Join(p.dir, "data"))...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = p.dir, []string{"TZ=UTC"}, &syscall.SysProcAttr{Credential: p.account}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// Close stops the server, if it runs, and removes its folder.
func (p *Postgres) Close() {
	_ = p.control(context.Background(), "pg_ctl", "stop", "--mode=immediate")
	_ = os.RemoveAll(p.dir)
}
