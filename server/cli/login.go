package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/winnowdb/winnow/server/pgwire"
	"github.com/winnowdb/winnow/server/session"
)

// passwordVariable holds the first password. There is no flag for it, since others can read a command line.
const passwordVariable = "WINNOW_PASSWORD"

// loginFlags is how clients of serve log in.
type loginFlags struct {
	passwordFile, certificate, key string
	requireTLS                     bool
}

func (f *loginFlags) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.passwordFile, "password-file", "", "a `FILE` with the password for postgres, if it has none yet; or set "+passwordVariable)
	flags.StringVar(&f.certificate, "tls-cert", "", "the PEM `FILE` of the server's certificate and its chain")
	flags.StringVar(&f.key, "tls-key", "", "the PEM `FILE` of the certificate's key")
	flags.BoolVar(&f.requireTLS, "require-tls", false, "refuse clients that do not encrypt")
}

// apply gives the server its certificate, and the superuser a first password.
func (f *loginFlags) apply(ctx context.Context, server *pgwire.Server, engine *session.Engine, log *slog.Logger) (err error) {
	switch {
	case f.certificate != "" && f.key != "":
		if server.TLS, err = pgwire.LoadTLS(f.certificate, f.key); err != nil {
			return err
		}
		server.TLS.Required = f.requireTLS
	case f.certificate != "" || f.key != "" || f.requireTLS:
		return errors.New("TLS needs both --tls-cert and --tls-key")
	}
	password, err := f.password()
	switch {
	case password == "":
		return err
	case engine.Protected():
		log.Info("the superuser keeps the password that it has; ALTER ROLE changes it")
		return nil
	}
	return engine.Protect(ctx, password)
}

func (f *loginFlags) password() (string, error) {
	password := os.Getenv(passwordVariable)
	if f.passwordFile == "" {
		return password, nil
	}
	if password != "" {
		return "", fmt.Errorf("give either --password-file or %s, not both", passwordVariable)
	}
	data, err := os.ReadFile(f.passwordFile)
	if err != nil {
		return "", fmt.Errorf("could not read the password: %w", err)
	}
	line, _, _ := strings.Cut(string(data), "\n")
	if line = strings.TrimSuffix(line, "\r"); line == "" {
		return "", fmt.Errorf("the first line of %s is empty", f.passwordFile)
	}
	return line, nil
}
