package session

import (
	"context"
	"math"

	pg_query "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// A prepared statement is late if it cannot be analyzed without its arguments, as with read_parquet($1).
// It describes itself as having no rows, as a FETCH from an unknown cursor does, and its portals tell their columns.

// argumentFunc returns the value of a parameter, counted from 0, once its type is known.
type argumentFunc = func(index int, t types.Type) (types.Value, error)

func valuesOf(args []types.Value) argumentFunc {
	return func(index int, _ types.Type) (types.Value, error) { return args[index], nil }
}

// analyzeToPrepare returns just the parameters of a late statement, with the zero Type where none is declared.
func (s *Session) analyzeToPrepare(ctx context.Context, stmt statement, declared []types.Type) (cmd *command, late bool, err error) {
	cmd, err = s.analyze(ctx, stmt, parameters{types: declared, open: true, argument: func(int, types.Type) (types.Value, error) {
		late = true
		return types.Null, pgerror.Unsupported("analysis without the arguments")
	}})
	if !late {
		return cmd, false, err
	}
	params := make([]types.Type, max(len(declared), lastParameter(stmt.Node)))
	copy(params, declared)
	return &command{params: params}, true, s.fixIsolation()
}

// lastParameter returns the highest number of a parameter in the tree that the protocol can bind.
func lastParameter(node *pg_query.Node) (last int) {
	_ = protorange.Range(node.ProtoReflect(), func(path protopath.Values) error { // Only this function could fail.
		if m, ok := path.Index(-1).Value.Interface().(protoreflect.Message); ok {
			if ref, ok := m.Interface().(*pg_query.ParamRef); ok && ref.Number <= math.MaxUint16 {
				last = max(last, int(ref.Number))
			}
		}
		return nil
	})
	return last
}

// parameters returns what the statement is analyzed with for a run.
func (p *prepared) parameters(argument argumentFunc) parameters {
	if !p.late {
		return parameters{types: p.params}
	}
	return parameters{types: p.params, open: true, argument: argument}
}

// paramsOf returns the types of the arguments for a run as cmd.
func (p *prepared) paramsOf(cmd *command) []types.Type {
	if p.late {
		return cmd.params
	}
	return p.params
}

// checkDescribed refuses to send rows to a client that would take them for others.
func (p *portal) checkDescribed() error {
	switch {
	case p.undescribed == nil || !p.ReturnsRows || sameResult(p.Description, p.undescribed.told):
		return nil
	case p.undescribed.told.ReturnsRows:
		return errResultChanged
	}
	return pgerror.New(pgerror.FeatureNotSupported, "the result's columns depend on a parameter, and the client has not asked for them").
		WithHint("Write the path into the statement, or have the driver describe the portal.")
}
