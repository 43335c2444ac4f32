package session

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/copyformat"
	"github.com/winnowdb/winnow/storage/parquet"
)

// fileBuffer is how much of a text file is gathered before a write.
const fileBuffer = 256 << 10

// export is a COPY TO.
type export struct {
	copyRequest
	target copyformat.Target
	// keys holds the positions of PARTITION_BY's columns.
	keys []int

	env      *env
	rows     rowSource
	first    *vector.Batch
	peeked   bool
	count    int64
	relation catalog.OID
	progress *copyProgress
}

func (s *Session) analyzeCopyTo(analysis *env, r copyRequest) (_ *command, err error) {
	x := export{copyRequest: r}
	query := r.Query
	if query == nil {
		if query, err = x.selectFromTable(analysis); err != nil {
			return nil, err
		}
	}
	bound, err := s.bind(analysis, query, parameters{})
	if err != nil {
		return nil, err
	}
	if bound.Root == nil {
		return nil, pgerror.New(pgerror.FeatureNotSupported, "COPY query must have a RETURNING clause")
	}
	for _, result := range bound.Results {
		x.target.Columns = append(x.target.Columns, storage.Column{Name: result.Name, Type: result.Type})
	}
	if err := x.sortByPartition(bound); err != nil {
		return nil, err
	}
	source := s.queryCommand(bound)
	return &command{start: func(env *env, _ []types.Value) (outcome, error) {
		started, err := source.start(env, nil)
		if err != nil {
			return outcome{}, err
		}
		defer started.rows.Close()
		progress, stop := s.startProgress(r, x.relation)
		defer stop()
		x.progress = progress
		x.env, x.rows, x.target.Style = env, started.rows, env.style
		if x.format == nil {
			err = x.writeParquet(source.Columns)
		} else {
			err = x.writeStream()
		}
		return copied(x.count), err
	}}, nil
}

// selectFromTable returns the query that COPY of a table stands for.
func (x *export) selectFromTable(analysis *env) (*pg_query.Node, error) {
	v := x.Relation
	table, err := analysis.Table(analysis.ctx, v.Schemaname, v.Relname)
	if err != nil {
		return nil, err
	}
	columns := x.Attlist
	if table != nil {
		x.target.Table, x.relation = table.Name, table.OID
		switch r := table.Relation; r.Kind {
		case catalog.KindView, catalog.KindMaterialized, catalog.KindSequence:
			return nil, pgerror.New(pgerror.WrongObjectType, `cannot copy from %s "%s"`, r.Kind, r.Name).
				WithHint("Try the COPY (SELECT ...) TO variant.")
		case catalog.KindTable:
			if columns, err = x.listColumns(r); err != nil {
				return nil, err
			}
		default:
			if len(columns) == 0 {
				columns = []*pg_query.Node{pg_query.MakeAStarNode()}
			}
		}
	}
	stmt := &pg_query.SelectStmt{Op: pg_query.SetOperation_SETOP_NONE, FromClause: []*pg_query.Node{{Node: &pg_query.Node_RangeVar{RangeVar: v}}}}
	for _, name := range columns {
		stmt.TargetList = append(stmt.TargetList, pg_query.MakeResTargetNodeWithVal(pg_query.MakeColumnRefNode([]*pg_query.Node{name}, -1), -1))
	}
	return &pg_query.Node{Node: &pg_query.Node_SelectStmt{SelectStmt: stmt}}, nil
}

func (x *export) listColumns(r *catalog.Relation) (names []*pg_query.Node, err error) {
	positions, err := binder.CopiedColumns(r, x.Attlist)
	for _, position := range positions {
		names = append(names, pg_query.MakeStrNode(r.Columns[position].Name))
	}
	for i, c := range r.Columns {
		if !slices.Contains(positions, i) {
			x.target.Unlisted = append(x.target.Unlisted, c.Name)
		}
	}
	return names, err
}

// sortByPartition brings each partition's rows together, so that only one file is open at a time.
func (x *export) sortByPartition(bound *plan.Query) error {
	sort := &plan.Sort{Input: bound.Root}
	for _, name := range x.partitionBy {
		i := slices.IndexFunc(bound.Results, func(r plan.Result) bool { return r.Name == name })
		if i < 0 {
			i = slices.IndexFunc(bound.Results, func(r plan.Result) bool { return strings.EqualFold(r.Name, name) })
		}
		switch {
		case i < 0:
			return pgerror.New(pgerror.UndefinedColumn, `PARTITION_BY column "%s" does not exist`, name)
		case slices.Contains(x.keys, i):
			return pgerror.New(pgerror.DuplicateColumn, `column "%s" specified more than once`, name)
		case !bound.Results[i].Type.Ordered():
			return pgerror.New(pgerror.UndefinedFunction, "could not identify an ordering operator for type %s", bound.Results[i].Type)
		}
		x.keys, sort.Keys = append(x.keys, i), append(sort.Keys, plan.SortKey{Col: bound.Results[i].ID})
	}
	if len(x.keys) > 0 {
		sort.Keys = append(sort.Keys, orderOf(bound.Root)...)
		bound.Root = sort
	}
	return nil
}

// orderOf returns the ORDER BY of a bound query, which its rows keep within each partition.
func orderOf(root plan.Node) []plan.SortKey {
	switch n := root.(type) {
	case *plan.Sort:
		return n.Keys
	case *plan.With:
		return orderOf(n.Body)
	case *plan.Limit, *plan.DistinctOn:
		return orderOf(n.Inputs()[0])
	}
	return nil
}

// peek computes the first rows before anything is written.
func (x *export) peek() (err error) {
	x.first, err = x.rows.Next(x.env.ctx)
	x.peeked = true
	return err
}

func (x *export) next() (batch *vector.Batch, err error) {
	if x.peeked {
		batch, x.peeked = x.first, false
	} else {
		batch, err = x.rows.Next(x.env.ctx)
	}
	if batch != nil {
		x.count += int64(batch.Len)
		x.progress.addRows(batch.Len)
	}
	return batch, err
}

// observedRows shows each batch to observe as it passes.
type observedRows struct {
	rowSource
	observe func(*vector.Batch)
}

func (r observedRows) Next(ctx context.Context) (*vector.Batch, error) {
	batch, err := r.rowSource.Next(ctx)
	if batch != nil {
		r.observe(batch)
	}
	return batch, err
}

func (x *export) writeParquet(columns []Column) error {
	// A file names a numeric's scale before its first row, so the rows wait until all have been seen.
	if sizer := parquet.NewNumericSizer(x.target.Columns); sizer != nil {
		kept := x.env.session.newSpool(observedRows{x.rows, sizer.Observe}, columns)
		defer kept.free()
		if err := kept.fill(x.env.ctx, allRows); err != nil {
			return err
		}
		sizer.Apply(x.target.Columns)
		x.rows = kept
	}
	x.parquet.Style = x.env.style
	ctx, system := x.env.ctx, x.env.session.config.Catalog.Files()
	if len(x.keys) > 0 {
		return parquet.WritePartitions(ctx, system, x.Filename, x.target.Columns, x.keys, x.parquet, x.next)
	}
	return parquet.Write(ctx, system, x.Filename, x.target.Columns, x.parquet, x.next)
}

func (x *export) writeStream() error {
	encoder, err := copyformat.NewEncoder(x.format, x.target)
	if err != nil {
		return err
	}
	s := x.env.session
	if x.Filename == "" {
		if x.env.Statement().ReadsFiles() {
			if err := x.peek(); err != nil {
				return err
			}
		}
		return irrevocable(s.login.Copy.Send(x.format.Binary, len(x.target.Columns), func(w io.Writer) error { return x.encode(encoder, w) }))
	}
	return s.config.Catalog.Files().Create(x.env.ctx, x.Filename, func(file io.Writer) error {
		w := bufio.NewWriterSize(file, fileBuffer)
		return cmp.Or(x.encode(encoder, w), w.Flush())
	})
}

// encode writes each row with a call of its own. As in PostgreSQL, the binary header goes with the first.
func (x *export) encode(encoder *copyformat.Encoder, w io.Writer) error {
	w = metered{to: w, bytes: &x.progress.bytes}
	buf, err := encoder.AppendHeader(nil)
	flush := func() {
		if err == nil && len(buf) > 0 {
			_, err = w.Write(buf)
		}
		buf = buf[:0]
	}
	if !x.format.Binary {
		flush()
	}
	for err == nil {
		var batch *vector.Batch
		if batch, err = x.next(); batch == nil {
			break
		}
		for row := 0; row < batch.Len && err == nil; row++ {
			buf, err = encoder.AppendRow(buf, batch, row)
			flush()
		}
	}
	buf = encoder.AppendTrailer(buf)
	flush()
	return err
}
