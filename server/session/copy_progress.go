package session

import (
	"io"
	"sync/atomic"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/executor/modify"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/progress"
)

// copyProgress is how far a COPY has come. Bytes are not counted for Parquet.
type copyProgress struct {
	relation        catalog.OID
	command, medium string
	bytes, total    atomic.Int64
	rows            atomic.Int64
	// step counts the rows too, for a terminal.
	step *progress.Step
}

// startProgress shows a COPY in pg_stat_progress_copy until stop is called.
func (s *Session) startProgress(r copyRequest, relation catalog.OID) (p *copyProgress, stop func()) {
	p = &copyProgress{relation: relation, command: "COPY TO", medium: "PIPE"}
	if r.IsFrom {
		p.command = "COPY FROM"
	}
	if r.Filename != "" {
		p.medium = "FILE"
	}
	p.step = progress.Of(s.life).Begin("copying", "", 0)
	s.activity.update(func(d *doing) { d.copying = p })
	return p, func() {
		p.step.End()
		s.activity.update(func(d *doing) { d.copying = nil })
	}
}

func (p *copyProgress) addRows(n int) {
	p.rows.Add(int64(n))
	p.step.Advance(int64(n))
}

// metered counts the bytes that pass to or from one of its streams.
type metered struct {
	from  io.Reader
	to    io.Writer
	bytes *atomic.Int64
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	m.bytes.Add(int64(n))
	return n, err
}

func (m metered) Write(p []byte) (int, error) {
	m.bytes.Add(int64(len(p)))
	return m.to.Write(p)
}

// countedStream counts the rows that are read.
type countedStream struct {
	modify.Stream
	progress *copyProgress
}

func (s countedStream) Next() (*vector.Batch, error) {
	batch, err := s.Stream.Next()
	if batch != nil {
		s.progress.addRows(batch.Len)
	}
	return batch, err
}

var copyColumns = []sessionColumn{
	pidColumn, datidColumn, datnameColumn,
	{"relid", types.Oid, private(func(s sighting) types.Value { return types.IntValue(int64(s.copying.relation)) })},
	{"command", types.Text, private(func(s sighting) types.Value { return types.TextValue(s.copying.command) })},
	{"type", types.Text, private(func(s sighting) types.Value { return types.TextValue(s.copying.medium) })},
	{"bytes_processed", types.Int8, private(func(s sighting) types.Value { return types.IntValue(s.copying.bytes.Load()) })},
	{"bytes_total", types.Int8, private(func(s sighting) types.Value { return types.IntValue(s.copying.total.Load()) })},
	{"tuples_processed", types.Int8, private(func(s sighting) types.Value { return types.IntValue(s.copying.rows.Load()) })},
	{"tuples_excluded", types.Int8, nil},
}
