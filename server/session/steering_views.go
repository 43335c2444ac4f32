package session

import (
	"context"
	"strings"
	"time"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/rules"
	"github.com/winnowdb/winnow/optimizer/steering"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/memtable"
)

// viewRow gathers the values of a row, and with them the view's columns.
type viewRow struct {
	columns []storage.Column
	values  []types.Value
}

func (r *viewRow) add(name string, t types.Type, v types.Value) {
	r.columns, r.values = append(r.columns, storage.Column{Name: name, Type: t}), append(r.values, v)
}

func (r *viewRow) text(name, text string)   { r.add(name, types.Text, types.TextValue(text)) }
func (r *viewRow) int(name string, n int64) { r.add(name, types.Int8, types.IntValue(n)) }

// float is NULL unless known.
func (r *viewRow) float(name string, f float64, known bool) {
	value := types.Null
	if known {
		value = types.FloatValue(f)
	}
	r.add(name, types.Float8, value)
}

// config has the two lists as the settings of the same names take them.
func (r *viewRow) config(c rules.Config) {
	r.text("disabled_rules", c.Disabled().String())
	r.text("enabled_rules", c.Enabled().String())
}

// usage is NULL if nothing was measured.
func (r *viewRow) usage(prefix string, u steering.Usage) {
	known := u.Runtime > 0
	r.float(prefix+"runtime_ms", float64(u.Runtime)/float64(time.Millisecond), known)
	r.float(prefix+"cpu_ms", float64(u.CPU)/float64(time.Millisecond), known)
	r.add(prefix+"bytes_read", types.Int8, types.Value{Word: u.Bytes, Null: !known})
}

func steeringView[T any](e *Engine, name string, items func(steering.Report) []T, describe func(*viewRow, T)) {
	e.config.Catalog.Register("winnow", name, func(_ context.Context, s *catalog.Statement) (storage.Source, error) {
		var header viewRow
		describe(&header, *new(T))
		var rows [][]types.Value
		for _, item := range items(e.advisor.Report(viewerOf(s))) {
			var row viewRow
			describe(&row, item)
			rows = append(rows, row.values)
		}
		return memtable.FromRows(header.columns, rows, 0), nil
	})
}

func (e *Engine) registerSteering() {
	queries := func(r steering.Report) []steering.QueryReport { return r.Queries }
	steeringView(e, "queries", queries, func(r *viewRow, q steering.QueryReport) {
		r.int("query_id", int64(q.ID))
		r.int("group_id", int64(q.Group))
		r.text("owner", e.config.Catalog.Snapshot().Rights(q.Owner.Role).Role.Name)
		r.text("query", q.SQL)
		r.int("samples", int64(q.Samples))
		r.int("runs", q.Runs)
		r.float("cost", q.Cost, q.Cost > 0)
		r.usage("total_", q.Total)
		r.usage("last_", q.Last)
	})
	steeringView(e, "gains", queries, func(r *viewRow, q steering.QueryReport) {
		r.int("query_id", int64(q.ID))
		r.int("group_id", int64(q.Group))
		r.text("metric", q.Metric.String())
		r.text("state", q.State)
		r.config(q.Config)
		r.float("gain", q.Gain, q.Default.Runtime > 0)
		r.usage("default_", q.Default)
		r.int("steered_runs", q.Steered)
		r.add("withdrawn", types.Text, textOrNull(strings.Join(q.Withdrawn, "\n")))
	})
	steeringView(e, "groups", func(r steering.Report) []steering.GroupReport { return r.Groups }, describeGroup)
	steeringView(e, "candidates", func(r steering.Report) []steering.CandidateReport { return r.Candidates }, describeCandidate)
	steeringView(e, "trials", func(r steering.Report) []steering.TrialReport { return r.Trials }, describeTrial)
}

func describeGroup(r *viewRow, g steering.GroupReport) {
	r.int("group_id", int64(g.ID))
	r.text("signature", g.Signature)
	r.int("queries", int64(g.Queries))
	r.int("runs", g.Runs)
	r.usage("total_", g.Total)
	r.text("metric", g.Metric.String())
	r.int("candidates", int64(g.Candidates))
	r.config(g.Best)
	r.add("has_model", types.Bool, types.BoolValue(g.HasModel))
}

func describeCandidate(r *viewRow, c steering.CandidateReport) {
	r.int("group_id", int64(c.Group))
	r.text("metric", c.Metric.String())
	r.config(c.Config)
	r.int("trials", int64(c.Trials))
	r.int("wins", int64(c.Wins))
	r.int("losses", int64(c.Losses))
	r.float("ratio", c.Ratio, c.Trials > 0)
	r.int("explored_runs", int64(c.Explored))
	r.int("withdrawn", int64(c.Withdrawn))
}

func describeTrial(r *viewRow, t steering.TrialReport) {
	r.int("query_id", int64(t.Query))
	r.int("group_id", int64(t.Group))
	r.int("sample", int64(t.Sample))
	r.text("metric", t.Metric.String())
	r.config(t.Config)
	r.text("outcome", string(t.Outcome))
	r.int("runs", int64(t.Runs))
	r.float("ratio", t.Ratio(t.Metric), t.Outcome == steering.Measured)
	r.float("cost_ratio", t.CostRatio, t.CostRatio > 0)
	r.usage("", t.Usage)
	r.usage("default_", t.Default)
}
