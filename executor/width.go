package executor

import (
	"math/bits"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/vector"
)

// Batches are bounded by bytes as well as by rows. Those that only point at wide values cost nothing until they
// are copied, so they are cut where they enter a sink. Those that hold new values are kept short by a pace.

// batchBytes is about the most bytes of strings in a batch of more than one row.
const batchBytes = 4 << 20

// stringBytes returns what copying b's strings takes, or some more if that is far below batchBytes.
func stringBytes(b *vector.Batch) (size int) {
	for _, v := range b.Cols {
		size += columnBytes(v)
	}
	return size
}

func columnBytes(v *vector.Vector) (size int) {
	values := v
	if v.Dict != nil {
		values = v.Dict
	}
	switch most := len(values.Data) * v.Len; {
	case !values.Spanned():
	case most < batchBytes/64:
		return most
	case v.Dict != nil:
		for _, code := range v.Codes {
			size += int(values.Words[code] >> 32)
		}
	default:
		for _, w := range v.Words {
			size += int(w >> 32)
		}
	}
	return size
}

// cutter divides batches into slices.
type cutter struct {
	// left is the rows that have not been returned, or nil.
	left *vector.Batch
	out  taker
}

// head returns the first n rows that are left, or all if there are no more.
func (c *cutter) head(n int) *vector.Batch {
	if n >= c.left.Len {
		return c.left
	}
	return c.out.slice(c.left.Cols, 0, n)
}

// drop leaves only the rows after head, and returns that.
func (c *cutter) drop(head *vector.Batch) *vector.Batch {
	if head == c.left {
		c.left = nil
		return head
	}
	c.left = new(taker).slice(c.left.Cols, head.Len, c.left.Len)
	return head
}

// nextWithin returns the next rows whose strings take at most that many bytes, or else one row.
func (c *cutter) nextWithin(bytes int) *vector.Batch {
	head := c.left
	for size := stringBytes(head); size > bytes && head.Len > 1; size = stringBytes(head) {
		head = c.head(max(min(head.Len/2, head.Len*bytes/size), 1))
	}
	return c.drop(head)
}

// cutCursor passes on its input in the slices that cut chooses.
type cutCursor struct {
	cursor
	cutter
	cut func(*cutter) *vector.Batch
}

func (c *cutCursor) seek(task int) error {
	c.left = nil
	return c.cursor.seek(task)
}

func (c *cutCursor) next() (_ *vector.Batch, err error) {
	if c.left == nil {
		if c.left, err = c.cursor.next(); c.left == nil {
			return nil, err
		}
	}
	return c.cut(&c.cutter), nil
}

// bounded returns in's rows in batches that are safe to copy.
func bounded(in cursor) cursor {
	return &cutCursor{cursor: in, cut: func(c *cutter) *vector.Batch { return c.nextWithin(batchBytes) }}
}

// pace chooses how many rows to work on at once, where the width of the values that result is not known beforehand.
// It starts with few, and follows what the last ones took. The number is a power of two. The zero value is ready.
type pace struct{ limit int }

// mostPacedRows is more than any batch has.
const mostPacedRows = 1 << 20

func (p *pace) rows() int {
	const first = 32
	if p.limit == 0 {
		return first
	}
	return p.limit
}

// note records that some rows made that many bytes.
func (p *pace) note(rows, bytes int) {
	const growth = 8
	fit := max(batchBytes*rows/max(bytes, 1), 1)
	p.limit = 1 << (bits.Len(uint(min(fit, max(p.rows(), growth*rows), mostPacedRows))) - 1)
}

// paced returns what cuts the input of expressions so that the strings they make stay within batchBytes.
func paced(made *expr.Made) func(*cutter) *vector.Batch {
	var p pace
	last := 0
	return func(c *cutter) *vector.Batch {
		if made == nil {
			return c.drop(c.left)
		}
		if last > 0 {
			p.note(last, made.Bytes())
		}
		head := c.head(p.rows())
		last = head.Len
		return c.drop(head)
	}
}

// pacedStep passes in's rows through a step that evaluates expressions.
func pacedStep(in cursor, made *expr.Made, s step) cursor {
	if made != nil {
		in = &cutCursor{cursor: in, cut: paced(made)}
	}
	return &stepCursor{in, s}
}
