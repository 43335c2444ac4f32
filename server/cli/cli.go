// Package cli is the command line: arguments come in, and a server runs or results are
// printed. Read cli.go; each command has a file.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// interruptedStatus is what shells give a program that Ctrl-C has ended.
const interruptedStatus = 130

// Main runs the program's command line, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks for a clean end. A second one then ends the program at once.
	context.AfterFunc(ctx, stop)
	return run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "winnow",
		Short:         "Winnow answers PostgreSQL's SQL over Parquet files",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(serveCommand(), queryCommand(), backupCommand(), versionCommand())
	root.SetFlagErrorFunc(withUsage)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	var failed *statementError
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.As(err, &failed):
		if root.PrintErrln(failed); ctx.Err() != nil {
			return interruptedStatus
		}
	default:
		root.PrintErrln("winnow:", err)
		if e, ok := errors.AsType[*pgerror.Error](err); ok && e.Hint != "" {
			root.PrintErrln(e.Hint)
		}
	}
	return 1
}

func withUsage(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nUsage: %s\nRun '%s --help' for more", err, cmd.UseLine(), cmd.CommandPath())
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "winnow %s (%s %s/%s)\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}

// release is set by make dist.
var release string

// version is the release, or else the tag or commit that the Go tool recorded in the program.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
