package session

import (
	"io"
	"slices"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/copyformat"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/progress"
)

func (s *Session) analyzeCopyFrom(analysis *env, r copyRequest) (_ *command, err error) {
	s.settings.noteQuery()
	var source *catalog.Table
	if r.format == nil {
		if source, err = analysis.ReadFiles(analysis.ctx, "read_parquet", []string{r.Filename}, nil); err != nil {
			return nil, err
		}
	}
	options := analysis.binderOptions(parameters{})
	options.Statement = analysis.Statement()
	bound, err := binder.BindCopyFrom(analysis.ctx, r.CopyStmt, source, options)
	if err != nil {
		return nil, err
	}
	return &command{start: func(env *env, _ []types.Value) (outcome, error) {
		n, err := s.copyFrom(env, r, bound)
		return copied(n), err
	}}, nil
}

func (s *Session) copyFrom(env *env, r copyRequest, bound *plan.Query) (int64, error) {
	if !bound.Main.Targets[0].Table.Relation.Temporary {
		if err := s.checkWritable("COPY FROM"); err != nil {
			return 0, err
		}
	}
	copying, stop := s.startProgress(r, bound.Main.Targets[0].Table.OID)
	defer stop()
	runner := s.newRunner(env, nil, s.planner(env, new(reusable), nil))
	defer runner.Close()
	if r.format == nil {
		return runner.Run(bound)
	}
	// The options are checked before the client is asked for anything.
	var input struct{ io.Reader }
	target := streamTarget(env, bound)
	decoder, err := copyformat.NewDecoder(&input, r.format, target, runner.Options.Threads)
	if err != nil {
		return 0, err
	}
	defer decoder.Close()
	if r.Filename != "" {
		file, err := s.config.Catalog.Files().Open(env.ctx, r.Filename)
		if err != nil {
			return 0, err
		}
		defer file.Close()
		reading := progress.Of(env.ctx).Begin("reading", r.Filename, file.Info().Size)
		defer reading.End()
		input.Reader = reading.Reader(files.Whole(env.ctx, file))
		copying.total.Store(file.Info().Size)
	} else if input.Reader, err = s.login.Copy.Receive(env.ctx, r.format.Binary, len(target.Columns)); err != nil {
		return 0, err
	}
	input.Reader = metered{from: input.Reader, bytes: &copying.bytes}
	runner.Stream = countedStream{decoder, copying}
	return runner.Run(bound)
}

func streamTarget(env *env, bound *plan.Query) copyformat.Target {
	insert := bound.Main.Insert
	target := copyformat.Target{Table: bound.Main.Targets[0].Table.Name, Style: env.style}
	for _, id := range insert.Cols {
		c := bound.Meta.Column(id)
		target.Columns = append(target.Columns, storage.Column{Name: c.Name, Type: c.Type})
	}
	for _, id := range insert.RowCols {
		if !slices.Contains(insert.Cols, id) {
			target.Unlisted = append(target.Unlisted, bound.Meta.Column(id).Name)
		}
	}
	return target
}
