package cli

import (
	"context"
	"errors"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/winnowdb/winnow/server/pgwire"
	"github.com/winnowdb/winnow/server/session"
)

const pathHelp = `Each PATH appears as read-only tables in schema public: a file x.parquet as table x,
and a folder as one table for each Parquet file and each subfolder of Parquet files in it.`

func serveCommand() *cobra.Command {
	flags := engineFlags{data: "winnow-data"}
	var address string
	var login loginFlags
	var observe observeFlags
	cmd := &cobra.Command{
		Use:                   "serve [flags] [PATH...]",
		DisableFlagsInUseLine: true,
		Short:                 "Run the server",
		Long:                  "Run the server until it is interrupted.\n\n" + pathHelp,
		Example:               "  winnow serve events/\n  psql -h 127.0.0.1 -p 5433 -U postgres",
		RunE: func(cmd *cobra.Command, paths []string) error {
			// While workers fill every processor, Go looks at the network only every 10 ms. With one to
			// spare, a short statement starts at once. The number of workers was settled before this.
			runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
			config, err := observe.configure(cmd)
			if err != nil {
				return err
			}
			log := config.Log
			return flags.with(paths, config, func(engine *session.Engine) error {
				server := pgwire.NewServer(engine, log)
				if err := login.apply(cmd.Context(), server, engine, log); err != nil {
					return err
				}
				listener, err := server.Listen(address)
				if err != nil {
					return err
				}
				stop, err := observe.serve(cmd.Context(), engine, log)
				if err != nil {
					return errors.Join(err, listener.Close())
				}
				defer stop()
				log.Info("listening", "version", version(), "data", flags.data, "url", "postgres://postgres@"+listener.Addr().String()+"/postgres")
				serving, drain := context.WithCancel(context.WithoutCancel(cmd.Context()))
				defer drain()
				context.AfterFunc(cmd.Context(), func() { log.Info("stopping"); drain() })
				server.Serve(serving, listener)
				log.Info("stopped")
				return nil
			})
		},
	}
	flags.declare(cmd)
	login.declare(cmd)
	observe.declare(cmd)
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:5433", "the `HOST:PORT` to listen on")
	return cmd
}
