package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/winnowdb/winnow/server/session"
	"github.com/winnowdb/winnow/sql/pgerror"
)

func queryCommand() *cobra.Command {
	flags := engineFlags{allowAny: true}
	var formatName string
	cmd := &cobra.Command{
		Use:                   "query [flags] SQL [PATH...]",
		DisableFlagsInUseLine: true,
		Short:                 "Run statements with no server",
		Long: "Run statements and print their results. If SQL is -, they are read from standard input.\n" +
			"SQL may name any path, unless --allow-path is given.\n\n" + pathHelp,
		Example: "  winnow query 'SELECT count(*) FROM events' events.parquet\n" +
			"  winnow query --format csv \"SELECT * FROM read_parquet('events/*.parquet')\"",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return withUsage(cmd, errors.New("no SQL was given"))
			}
			newFormat, ok := formats[formatName]
			if !ok {
				return fmt.Errorf("unknown format %q: use table, csv or json", formatName)
			}
			sql, err := readSQL(cmd.Context(), args[0], cmd.InOrStdin())
			if err != nil {
				return err
			}
			return flags.with(args[1:], session.Config{Log: newLogger(cmd)}, func(engine *session.Engine) error {
				return runQuery(cmd, engine, sql, newFormat())
			})
		},
	}
	flags.declare(cmd)
	cmd.Flags().StringVar(&formatName, "format", "table", "how to print rows: table, csv or json")
	return cmd
}

// readSQL returns arg, or all of stdin if that is "-". An interrupt ends the wait.
func readSQL(ctx context.Context, arg string, stdin io.Reader) (string, error) {
	if arg != "-" {
		return arg, nil
	}
	text, err := io.ReadAll(&interruptible{ctx: ctx, from: stdin})
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return string(text), err
}

func runQuery(cmd *cobra.Command, engine *session.Engine, sql string, format format) error {
	ctx, std, stop := showProgress(cmd.Context(), streams{cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()})
	defer stop()
	w := bufio.NewWriterSize(std.out, 64<<10)
	s, err := engine.Open(ctx, session.Login{
		User:     session.Superuser,
		Database: session.Superuser,
		Copy:     standardStreams{std.in, w},
		Notify: func(severity string, notice *pgerror.Error) {
			_, _ = fmt.Fprintf(std.err, "%s:  %s\n", severity, notice.Message)
		},
	})
	if err != nil {
		return err
	}
	defer s.Close()
	out := &printer{w: w, format: format}
	err = s.Run(sql, out)
	if err := out.w.Flush(); err != nil {
		return err
	}
	if err == nil {
		return nil
	}
	if cmd.Context().Err() != nil {
		err = context.Canceled
	}
	return &statementError{pgerror.From(err), sql}
}

// statementError is the failure of a statement of sql, which it shows much as psql does.
type statementError struct {
	cause *pgerror.Error
	sql   string
}

func (e *statementError) Error() string {
	text := fmt.Sprintf("ERROR:  %s (SQLSTATE %s)", e.cause.Message, e.cause.Code)
	if e.cause.Position > 0 {
		text += "\n" + pointAt(e.sql, min(e.cause.Position-1, len(e.sql)))
	}
	if e.cause.Detail != "" {
		text += "\nDETAIL:  " + e.cause.Detail
	}
	if e.cause.Hint != "" {
		text += "\nHINT:  " + e.cause.Hint
	}
	return text
}

// pointAt returns the line of sql that holds a byte offset, with a mark below it.
func pointAt(sql string, offset int) string {
	start := strings.LastIndexByte(sql[:offset], '\n') + 1
	line, _, _ := strings.Cut(sql[start:], "\n")
	label := fmt.Sprintf("LINE %d: ", strings.Count(sql[:start], "\n")+1)
	indent := len(label) + utf8.RuneCountInString(sql[start:offset])
	return label + strings.ReplaceAll(line, "\t", " ") + "\n" + strings.Repeat(" ", indent) + "^"
}
