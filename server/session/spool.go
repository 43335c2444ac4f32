package session

import (
	"context"
	"slices"
	"sort"

	"github.com/winnowdb/winnow/executor/spill"
	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// spoolMemory is how much of a cursor's rows stays in memory. The rest goes to a temporary file.
const spoolMemory = 1 << 20

// spool keeps the rows of a source, so that they can be read again, or after the source has had to end.
type spool struct {
	// source is nil once all its rows are kept.
	source  rowSource
	columns []types.Type
	config  *Config
	account *memory.Account
	held    int64
	file    *spill.File
	buffer  spill.Buffer

	blocks []spoolBlock
	// rows counts those that are kept, and next is the one, from 0, with which Next goes on.
	rows, next int64
}

// spoolBlock is a batch, which is in the file if it is nil.
type spoolBlock struct {
	first  int64
	batch  *vector.Batch
	stored spill.Block
}

func (s *Session) newSpool(source rowSource, columns []Column) *spool {
	sp := &spool{source: source, config: s.config, account: s.config.Budget.Open()}
	for _, c := range columns {
		sp.columns = append(sp.columns, c.Type)
	}
	return sp
}

func cloneBatch(batch *vector.Batch) *vector.Batch {
	copied := &vector.Batch{Len: batch.Len}
	for _, column := range batch.Cols {
		copied.Cols = append(copied.Cols, column.Clone())
	}
	return copied
}

func (sp *spool) keep(batch *vector.Batch) (err error) {
	block := spoolBlock{first: sp.rows}
	if sp.file == nil {
		block.batch = cloneBatch(batch)
		var size int64
		for _, column := range block.batch.Cols {
			size += column.Size()
		}
		if sp.held += size; sp.held > spoolMemory || sp.config.SpillBytes > 0 || sp.account.Reserve(size) != nil {
			if sp.file, err = spill.Create(sp.config.SpillDir, sp.columns); err != nil {
				return err
			}
		}
	}
	if sp.file != nil {
		block.batch = nil
		if block.stored, err = sp.file.Write(batch, &sp.buffer); err != nil {
			return err
		}
	}
	sp.blocks, sp.rows = append(sp.blocks, block), sp.rows+int64(batch.Len)
	return nil
}

// fill reads the source until n rows are kept, or to its end.
func (sp *spool) fill(ctx context.Context, n int64) error {
	for sp.source != nil && sp.rows < n {
		batch, err := sp.source.Next(ctx)
		switch {
		case err != nil:
			return err
		case batch == nil:
			sp.closeSource()
		default:
			if err := sp.keep(batch); err != nil {
				return err
			}
		}
	}
	return nil
}

// take returns a copy of kept rows that lie in one block: from row on, either way, and at most limit.
func (sp *spool) take(row, limit int64, backward bool) (_ *vector.Batch, err error) {
	block := sp.blocks[sort.Search(len(sp.blocks), func(i int) bool { return sp.blocks[i].first > row })-1]
	whole := block.batch
	if whole == nil {
		if whole, err = sp.file.Read(block.stored, &sp.buffer); err != nil {
			return nil, err
		}
	}
	at := row - block.first
	picks := vector.Sequence(nil, int(at), int(min(limit, int64(whole.Len)-at)))
	if backward {
		n := min(limit, at+1)
		picks = vector.Sequence(picks, int(at+1-n), int(n))
		slices.Reverse(picks)
	}
	part := &vector.Batch{Len: len(picks)}
	for i, column := range whole.Cols {
		part.Cols = append(part.Cols, vector.New(sp.columns[i], 0))
		part.Cols[i].Append(column, picks)
	}
	return part, nil
}

func (sp *spool) Next(ctx context.Context) (*vector.Batch, error) {
	if err := sp.fill(ctx, sp.next+1); err != nil || sp.next >= sp.rows {
		return nil, err
	}
	batch, err := sp.take(sp.next, allRows, false)
	if err == nil {
		sp.next += int64(batch.Len)
	}
	return batch, err
}

// Close does nothing, since a cursor may come back from its end. free is for its closing.
func (sp *spool) Close() {}

func (sp *spool) closeSource() {
	if sp.source != nil {
		sp.source.Close()
		sp.source = nil
	}
}

func (sp *spool) free() {
	sp.closeSource()
	if sp.file != nil {
		sp.file.Close()
	}
	sp.account.Close()
	sp.blocks, sp.rows = nil, 0
}
