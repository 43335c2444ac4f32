package copyformat

import (
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/copyformat/delimited"
)

const (
	// blockBytes is small enough that a block and its index stay in a core's cache.
	blockBytes = 256 << 10
	// maxAheadBytes bounds the input that is read ahead, which matters only when rows are very long.
	maxAheadBytes = 16 << 20
	maxWorkers    = 8
)

// Decoder reads the rows of a COPY FROM. It reads its input only within Next, on
// the caller's goroutine, and parses a few blocks ahead on others.
type Decoder struct {
	options                 *Options
	target                  Target
	forceNotNull, forceNull []bool
	input                   io.Reader
	blockBytes, ahead       int

	// One of these divides the input.
	cutter *delimited.Cutter
	rows   *binaryReader

	queue, spare     []*block
	started, drained bool
	// current holds the batches being handed out, of which taken are gone. It comes after linesBefore lines.
	current     *block
	taken       int
	linesBefore int64
	err         error
}

// block is a piece of the input, and what became of it.
type block struct {
	data []byte
	// first and crlf describe text: whether it starts the input, and how its lines end.
	first, crlf bool
	dialect     delimited.Dialect
	// spans holds the fields of binary rows, row after row. It is negative for NULL.
	spans []int64
	done  chan struct{}

	// batches hold rows, which follow skipped records that are none. All but the last are full.
	batches []*vector.Batch
	skipped int
	// records counts the records, and lineOf holds their line numbers if some take several lines.
	records int
	lineOf  []int
	// failure follows the rows. So does the end of the data, if last.
	failure *failure
	last    bool

	index   delimited.Index
	decoded []byte
	text    vector.Vector
}

// failure is an error at one of a block's records, whose line is known only once the blocks before it are parsed.
type failure struct {
	err    error
	record int
	// context follows the line number.
	context string
}

// NewDecoder returns a decoder of r that parses on up to workers goroutines.
func NewDecoder(r io.Reader, options *Options, target Target, workers int) (d *Decoder, err error) {
	d = &Decoder{options: options, target: target, input: r, blockBytes: blockBytes, ahead: 2 * min(max(workers, 1), maxWorkers)}
	if d.forceNotNull, err = options.forced("force_not_null", target); err != nil {
		return nil, err
	}
	if d.forceNull, err = options.forced("force_null", target); err != nil {
		return nil, err
	}
	return d, nil
}

// Next returns the next rows, at most vector.BatchRows of them in flat vectors that are valid
// until the next call, or nil once the input is read to its end. The rows before a bad one come before its error.
func (d *Decoder) Next() (*vector.Batch, error) {
	for d.err == nil {
		switch b := d.current; {
		case b != nil && d.taken < len(b.batches):
			d.taken++
			return b.batches[d.taken-1], nil
		case b != nil && b.failure != nil:
			d.err = d.locate(b.failure.err, d.linesBefore+int64(b.line(b.failure.record)), b.failure.context)
		case b != nil && b.last:
			if _, d.err = io.Copy(io.Discard, d.input); d.err == nil {
				d.err = io.EOF
			}
		default:
			d.advance()
		}
	}
	if d.err == io.EOF {
		return nil, nil
	}
	return nil, d.err
}

// Line returns the line number of a row of the latest batch, as PostgreSQL counts.
func (d *Decoder) Line(row int) int64 {
	return d.linesBefore + int64(d.current.line(d.current.skipped+(d.taken-1)*vector.BatchRows+row))
}

// Locate returns err with the context of a row of the latest batch.
func (d *Decoder) Locate(err error, row int) error { return d.locate(err, d.Line(row), "") }

// Close waits for the blocks that are still being parsed. It does not read or close the input.
func (d *Decoder) Close() {
	for _, b := range d.queue {
		<-b.done
	}
	d.queue, d.spare, d.err = nil, nil, io.EOF
}

// locate leaves as they are the errors of the input itself, such as a lost connection.
func (d *Decoder) locate(err error, line int64, context string) error {
	var known *pgerror.Error
	if !errors.As(err, &known) {
		return err
	}
	located := *known
	located.Where = fmt.Sprintf("COPY %s, line %d%s", d.target.Table, line, context)
	return &located
}

// line returns the line on which a record ends, counted from the start of the block.
func (b *block) line(record int) int {
	if n := min(record+1, len(b.lineOf)); n > 0 {
		return b.lineOf[n-1] + record + 1 - n
	}
	return record + 1
}

// advance makes the next block the current one.
func (d *Decoder) advance() {
	if b := d.current; b != nil {
		d.linesBefore += int64(b.line(b.records - 1))
		if cap(b.data) <= 4*blockBytes {
			d.spare = append(d.spare, b)
		}
	}
	for !d.drained && len(d.queue) < d.ahead && d.queuedBytes() < maxAheadBytes {
		d.queue = append(d.queue, d.readBlock())
	}
	d.current, d.taken = d.queue[0], 0
	d.queue = append(d.queue[:0], d.queue[1:]...)
	<-d.current.done
}

func (d *Decoder) queuedBytes() (n int) {
	for _, b := range d.queue {
		n += len(b.data)
	}
	return n
}

// readBlock reads a block and starts to parse it.
func (d *Decoder) readBlock() *block {
	b := new(block)
	if n := len(d.spare); n > 0 {
		b, d.spare = d.spare[n-1], d.spare[:n-1]
	}
	b.batches, b.lineOf, b.skipped, b.records = b.batches[:0], b.lineOf[:0], 0, 0
	b.first, b.done, d.started = !d.started, make(chan struct{}), true
	read, parse := d.readLines, d.parseLines
	if d.options.Binary {
		read, parse = d.readBinary, d.parseBinary
	}
	read(b)
	d.drained = b.last || b.failure != nil
	go func() {
		defer close(b.done)
		if err := guard(parse, b); err != nil {
			b.batches, b.failure = nil, &failure{err: err}
		}
	}()
	return b
}

func guard(parse func(*block), b *block) (err error) {
	defer pgerror.Recover(&err)
	parse(b)
	return nil
}

// columnReader makes dst one column of n records from the first. It may fail at any of them.
type columnReader func(dst *vector.Vector, column, first, n int) *failure

// fill reads the records up to end into batches, or as far as the first that fails.
func (b *block) fill(columns, end int, read columnReader) {
	for first := b.skipped; first < end; first += vector.BatchRows {
		batch := b.addBatch(columns)
		batch.Len = min(end-first, vector.BatchRows)
		for column := 0; column < columns && batch.Len > 0; column++ {
			if f := read(batch.Cols[column], column, first, batch.Len); f != nil {
				b.failure, end, batch.Len = f, f.record, f.record-first
			}
		}
		if batch.Len == 0 {
			b.batches = b.batches[:len(b.batches)-1]
			return
		}
		for _, v := range batch.Cols {
			if v.Len, v.Words = batch.Len, v.Words[:batch.Len]; v.Nulls != nil {
				v.Nulls = v.Nulls[:batch.Len]
			}
		}
	}
}

func (b *block) addBatch(columns int) *vector.Batch {
	n := len(b.batches)
	if n < cap(b.batches) && b.batches[:n+1][n] != nil {
		b.batches = b.batches[:n+1]
		return b.batches[n]
	}
	batch := &vector.Batch{Cols: make([]*vector.Vector, columns)}
	for i := range batch.Cols {
		batch.Cols[i] = new(vector.Vector)
	}
	b.batches = append(b.batches, batch)
	return batch
}

func badFormat(format string, args ...any) *pgerror.Error {
	return pgerror.New(pgerror.BadCopyFileFormat, format, args...)
}

// shown returns a line or a value as an error's context has it.
func shown(b []byte) string {
	n := 100
	if len(b) <= n {
		return `: "` + string(b) + `"`
	}
	for n > 0 && !utf8.RuneStart(b[n]) {
		n--
	}
	return `: "` + string(b[:n]) + `..."`
}
