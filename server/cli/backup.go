package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/winnowdb/winnow/server/backup"
	"github.com/winnowdb/winnow/storage/s3"
)

func backupCommand() *cobra.Command {
	var objects s3.Options
	cmd := &cobra.Command{
		Use:                   "backup [flags] URL DIR",
		DisableFlagsInUseLine: true,
		Short:                 "Copy the data of a running server",
		Long: "Copy all databases of the server at URL, as they are at one moment, while it goes on serving.\n" +
			"URL names a superuser, whose password may also come from PGPASSWORD or ~/.pgpass.\n" +
			"DIR is a folder or an s3:// prefix that is missing or empty. To restore, serve it with --data.",
		Example: "  winnow backup postgres://postgres@127.0.0.1:5433/postgres backups/monday\n  winnow serve --data backups/monday",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return withUsage(cmd, errors.New("give the server's URL and a folder"))
			}
			switch err := backup.Take(cmd.Context(), args[0], args[1], objects); {
			case err == nil:
				return nil
			case cmd.Context().Err() != nil:
				return errors.New("the backup was interrupted")
			default:
				return fmt.Errorf("the backup failed: %w", err)
			}
		},
	}
	declareObjectFlags(cmd, &objects)
	return cmd
}
