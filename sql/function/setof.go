package function

import (
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// lister returns all the rows of one call, one value after another.
type lister func(argTypes []types.Type, args []types.Value) ([]types.Value, error)

// setOf registers a strict set-returning function whose rows are about as large as its arguments.
func setOf(name string, args []types.Type, result types.Type, list lister, columns ...Column) *Func {
	return register(&Func{
		Name: name, Kind: SetReturning, Args: args, Result: result, Columns: columns, Strict: true, CanFail: true,
		Generate: func(_ Env, argTypes []types.Type, args []types.Value) (Generator, error) {
			values, err := list(argTypes, args)
			return &listGenerator{values}, err
		},
	})
}

type listGenerator struct{ values []types.Value }

func (g *listGenerator) Next(out []*vector.Vector) (int, error) {
	n := min(out[0].Len, len(g.values)/len(out))
	for i, value := range g.values[:n*len(out)] {
		out[i%len(out)].Set(i/len(out), value)
	}
	g.values = g.values[n*len(out):]
	return n, nil
}
