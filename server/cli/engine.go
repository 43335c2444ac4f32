package cli

import (
	"errors"
	"log/slog"
	"os"
	"runtime/pprof"

	"github.com/spf13/cobra"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/server/session"
	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/s3"
	"github.com/winnowdb/winnow/storage/table"
)

// cacheShare divides the memory limit, to give the size of the stored tables' caches. Queries get the rest.
const cacheShare = 4

// engineFlags is the flags that serve and query share.
type engineFlags struct {
	data        string
	allowPaths  []string
	memoryLimit byteSize
	cpuProfile  string
	objects     s3.Options
	// allowAny lets SQL use every path if no --allow-path is given.
	allowAny bool
}

func (f *engineFlags) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.data, "data", f.data, "`DIR` of the stored tables and the catalog, created if missing")
	flags.StringArrayVar(&f.allowPaths, "allow-path", nil, "a `DIR` or s3:// prefix that SQL may read and write; repeatable")
	declareObjectFlags(cmd, &f.objects)
	flags.Var(&f.memoryLimit, "memory-limit", "`SIZE` for caches and queries, as in 256MB or 4GB (default half the machine's or the container's)")
	flags.StringVar(&f.cpuProfile, "cpu-profile", "", "write a CPU profile of the whole run to `FILE`")
	flags.Lookup("cpu-profile").Hidden = true
}

func declareObjectFlags(cmd *cobra.Command, objects *s3.Options) {
	cmd.Flags().BoolVar(&objects.Metadata, "s3-metadata-credentials", false, "let S3 credentials come from instance or container metadata")
}

// with calls work with an engine that presents paths as tables. It adds the data and the memory to config.
func (f *engineFlags) with(paths []string, config session.Config, work func(*session.Engine) error) (err error) {
	if files.IsURL(f.data) {
		return errors.New("--data must be a folder on this machine")
	}
	limit := int64(f.memoryLimit)
	if limit == 0 {
		if limit, err = defaultMemoryLimit(); err != nil {
			return err
		}
	}
	budget := memory.NewBudget(limit - limit/cacheShare)
	tables, err := catalog.Open(catalog.Options{
		Storage:    table.Options{Dir: f.data, CacheBytes: limit / cacheShare, Budget: budget, Logger: config.Log},
		Paths:      paths,
		AllowPaths: f.allowPaths,
		Objects:    f.objects,
		AllowAny:   f.allowAny && len(f.allowPaths) == 0,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tables.Close()) }()
	defer tuneCollector(limit)()
	defer memory.SetCeiling(limit)()
	config.Catalog, config.Budget, config.SpillDir = tables, budget, f.data
	engine := session.NewEngine(config)
	defer func() { err = errors.Join(err, engine.Close()) }()
	return profiled(f.cpuProfile, func() error { return work(engine) })
}

// profiled runs work under the CPU profiler, unless path is empty.
func profiled(path string, work func() error) error {
	if path == "" {
		return work()
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = work()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}

func newLogger(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}
