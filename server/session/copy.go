package session

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/copyformat"
	"github.com/winnowdb/winnow/storage/parquet"
)

// CopyClient is the other end of STDIN and STDOUT.
type CopyClient interface {
	// Receive asks for the data of a COPY FROM.
	Receive(ctx context.Context, binary bool, columns int) (io.Reader, error)
	// Send takes the data of a COPY TO, which write gives a row at a time.
	Send(binary bool, columns int, write func(io.Writer) error) error
}

// copyRequest is a COPY with its options checked.
type copyRequest struct {
	*pg_query.CopyStmt
	// format is nil for Parquet, which has the other options.
	format      *copyformat.Options
	parquet     parquet.WriteOptions
	partitionBy []string
}

func (s *Session) analyzeCopy(analysis *env, stmt *pg_query.CopyStmt) (*command, error) {
	r, err := parseCopy(stmt)
	switch {
	case err != nil:
		return nil, err
	case stmt.IsProgram:
		return nil, pgerror.Unsupported("COPY with a PROGRAM")
	case stmt.Filename == "" && r.format == nil:
		return nil, pgerror.Unsupported("Parquet through STDIN or STDOUT").WithHint("Name a file.")
	case stmt.Filename == "" && s.login.Copy == nil:
		return nil, pgerror.Unsupported("COPY through STDIN or STDOUT without a client").WithHint("Name a file.")
	case stmt.Filename != "" && stmt.IsFrom:
		err = analysis.Statement().Rights().CheckReadFiles()
	case stmt.Filename != "":
		err = analysis.Statement().Rights().CheckWriteFiles()
	}
	if err != nil {
		return nil, err
	}
	if stmt.IsFrom {
		return s.analyzeCopyFrom(analysis, r)
	}
	return s.analyzeCopyTo(analysis, r)
}

func parseCopy(stmt *pg_query.CopyStmt) (r copyRequest, err error) {
	r.CopyStmt = stmt
	options := make([]copyformat.Option, len(stmt.Options))
	for i, node := range stmt.Options {
		options[i] = copyOption(node.GetDefElem())
	}
	if slices.ContainsFunc(options, func(o copyformat.Option) bool { return o.Name == "format" && strings.EqualFold(o.Value, "parquet") }) {
		return r, r.setParquet(options)
	}
	direction := copyformat.To
	if stmt.IsFrom {
		direction = copyformat.From
	}
	r.format, err = copyformat.ParseOptions(options, direction)
	return r, err
}

func copyOption(def *pg_query.DefElem) copyformat.Option {
	o := copyformat.Option{Name: def.Defname, Location: def.Location}
	switch arg := def.Arg.GetNode().(type) {
	case *pg_query.Node_AStar:
		o.All = true
	case *pg_query.Node_List:
		for _, item := range arg.List.Items {
			o.Columns = append(o.Columns, item.GetString_().GetSval())
		}
	case *pg_query.Node_Boolean:
		o.Value, o.HasValue = strconv.FormatBool(arg.Boolean.Boolval), true
	case *pg_query.Node_Integer:
		o.Value, o.HasValue = strconv.Itoa(int(arg.Integer.Ival)), true
	case *pg_query.Node_Float:
		o.Value, o.HasValue = arg.Float.Fval, true
	case *pg_query.Node_String_:
		o.Value, o.HasValue = arg.String_.Sval, true
	}
	return o
}

func (r *copyRequest) setParquet(options []copyformat.Option) error {
	for i, o := range options {
		needs := func(what string) error {
			return pgerror.New(pgerror.SyntaxError, "%s requires %s", o.Name, what).At(o.Location)
		}
		switch {
		case slices.ContainsFunc(options[:i], func(earlier copyformat.Option) bool { return earlier.Name == o.Name }):
			return pgerror.New(pgerror.SyntaxError, "conflicting or redundant options").At(o.Location)
		case o.Name == "format":
		case r.IsFrom:
			return pgerror.New(pgerror.SyntaxError, `option "%s" not recognized for reading Parquet`, o.Name).At(o.Location)
		case o.Name == "compression", o.Name == "codec":
			if r.parquet.Codec = o.Value; o.Value == "" {
				return needs("a parameter")
			} else if strings.EqualFold(o.Value, "uncompressed") {
				r.parquet.Codec = "none"
			}
		case o.Name == "row_group_size":
			if r.parquet.RowGroupRows, _ = strconv.Atoi(o.Value); r.parquet.RowGroupRows <= 0 {
				return needs("a positive number of rows")
			}
		case o.Name == "partition_by":
			if r.partitionBy = o.Columns; o.HasValue {
				r.partitionBy = []string{o.Value}
			} else if o.Columns == nil {
				return needs("a list of column names")
			}
		default:
			return pgerror.New(pgerror.SyntaxError, `option "%s" not recognized for writing Parquet`, o.Name).At(o.Location).
				WithHint("The options are COMPRESSION, ROW_GROUP_SIZE and PARTITION_BY.")
		}
	}
	return nil
}

func copied(rows int64) outcome { return outcome{tag: "COPY " + strconv.FormatInt(rows, 10)} }
