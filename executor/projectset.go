package executor

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// generators runs the calls of a ProjectSet side by side.
type generators struct {
	r       *run
	node    *plan.ProjectSet
	calls   []generatorCall
	count   int64
	padding []vector.Vector
	numbers vector.Vector
	out     vector.Batch
}

// generatorCall is one call's generator, which is nil once it has ended, and its rows from at that are not yet output.
type generatorCall struct {
	generator function.Generator
	argTypes  []types.Type
	rows      *vector.Batch
	at        int
	view      taker
}

func (r *run) projectSet(n *plan.ProjectSet, cols []expr.ColID) flow {
	var args []*expr.Expr
	for _, call := range n.Calls {
		args = append(args, r.bindAll(call.Args)...)
	}
	input := offeredBy(n.Input, withInputs(cols, args...))
	added := n.Output()[len(n.Input.Output()):]
	return r.expand(r.open(n.Input, input), input, args, r.meta.Types(added), func() (expander, error) {
		g := &generators{r: r, node: n, padding: make([]vector.Vector, len(added))}
		for _, call := range n.Calls {
			g.calls = append(g.calls, generatorCall{argTypes: typesOf(call.Args), rows: newBatch(r.meta.Types(call.Cols))})
		}
		return g, nil
	}).arrange(slices.Concat(input, added), cols)
}

func (g *generators) start(args []types.Value, _ *vector.Batch, _ int) (err error) {
	g.count = 0
	for i, call := range g.node.Calls {
		c, own := &g.calls[i], slices.Clone(args[:len(call.Args)])
		c.generator, c.at, c.rows.Len, args = nil, 0, 0, args[len(own):]
		if !call.Func.Strict || !slices.ContainsFunc(own, func(v types.Value) bool { return v.Null }) {
			if c.generator, err = call.Func.Generate(g.r.Env, c.argTypes, own); err != nil {
				return err
			}
		}
	}
	return nil
}

// refill asks the generator for more rows, if it has none waiting.
func (c *generatorCall) refill(rows int) (err error) {
	if c.generator == nil || c.at < c.rows.Len {
		return nil
	}
	for _, v := range c.rows.Cols {
		v.Reset(v.Type, rows)
	}
	c.at = 0
	if c.rows.Len, err = c.generator.Next(c.rows.Cols); c.rows.Len == 0 {
		c.generator = nil
	}
	return err
}

func (g *generators) more() (*vector.Batch, error) {
	n := 0
	for i := range g.calls {
		c := &g.calls[i]
		if err := c.refill(g.r.BatchRows); err != nil {
			return nil, err
		}
		if waiting := c.rows.Len - c.at; waiting > 0 && (n == 0 || waiting < n) {
			n = waiting
		}
	}
	if n == 0 {
		return nil, nil
	}
	g.out.Len, g.out.Cols = n, g.out.Cols[:0]
	for i := range g.calls {
		c := &g.calls[i]
		if c.generator != nil {
			g.out.Cols = append(g.out.Cols, c.view.slice(c.rows.Cols, c.at, c.at+n).Cols...)
			c.at += n
			continue
		}
		for _, v := range c.rows.Cols {
			pad := &g.padding[len(g.out.Cols)]
			pad.Fill(v.Type, types.Null, n)
			g.out.Cols = append(g.out.Cols, pad)
		}
	}
	if g.node.Ordinality != 0 {
		g.numbers.Reset(types.Int8, n)
		for i := range g.numbers.Words {
			g.numbers.Words[i] = g.count + int64(i) + 1
		}
		g.count, g.out.Cols = g.count+int64(n), append(g.out.Cols, &g.numbers)
	}
	return &g.out, nil
}

func (g *generators) close() {}
