package pgwire

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/server/encode"
	"github.com/winnowdb/winnow/server/session"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

const (
	// flushSize is how much is gathered before a write. A full socket then blocks the
	// session's goroutine, which is what holds a query back for a slow client.
	flushSize = 64 << 10
	// maxRowSize is the largest message that PostgreSQL sends, and so that clients expect.
	maxRowSize = 1<<30 - 1
	nullLength = 1<<32 - 1
)

// sender buffers a connection's messages. It is the session's Output. After a failed write it drops everything.
type sender struct {
	socket  io.Writer
	outlet  *outlet
	lost    context.CancelCauseFunc
	err     error
	buf     []byte
	columns []encode.Column
}

func (s *sender) send(msg pgproto3.BackendMessage) {
	buf, err := msg.Encode(s.buf)
	if err != nil {
		// The client cannot make sense of what follows a missing message.
		s.lost(pgerror.New(pgerror.ProgramLimitExceeded, "could not send a message: %v", err))
		return
	}
	if s.buf = buf; len(buf) >= flushSize {
		_ = s.flush()
	}
}

// flush writes the buffer. A failure also ends the connection's life, so a caller need not pass it on.
func (s *sender) flush() error {
	var err error
	switch {
	case s.err != nil:
	case len(s.buf) > 0:
		_, err = s.socket.Write(s.buf)
	case s.outlet.hasUnsent():
		_, err = s.outlet.Write(nil)
	}
	if err != nil {
		s.err = errClientLost
		s.lost(s.err)
	}
	s.buf = s.buf[:0]
	if cap(s.buf) > 4*flushSize {
		s.buf = nil
	}
	return s.err
}

// Describe implements session.Output.
func (s *sender) Describe(columns []session.Column) error {
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, c := range columns {
		fields[i] = pgproto3.FieldDescription{
			Name:                 []byte(cString(c.Name)),
			TableOID:             c.TableOID,
			TableAttributeNumber: uint16(c.Attribute),
			DataTypeOID:          uint32(c.Type.OID),
			DataTypeSize:         c.Type.Size(),
			TypeModifier:         c.Type.Mod,
		}
		if c.Binary {
			fields[i].Format = pgproto3.BinaryFormat
		}
	}
	s.send(&pgproto3.RowDescription{Fields: fields})
	return s.err
}

// Rows implements session.Output.
func (s *sender) Rows(columns []session.Column, batch *vector.Batch, style *types.Style) error {
	s.columns = s.columns[:0]
	defer func() { clear(s.columns) }()
	for i, c := range columns {
		if c.Binary {
			s.columns = append(s.columns, encode.Binary(c.Type, batch.Cols[i]))
		} else {
			s.columns = append(s.columns, encode.Text(c.Type, batch.Cols[i], style))
		}
	}
	for row := range batch.Len {
		// s.buf takes only whole rows, so the stream stays sound if one fails midway.
		buf := appendRow(s.buf, s.columns, row)
		if len(buf)-len(s.buf) > maxRowSize {
			return pgerror.New(pgerror.ProgramLimitExceeded, "a result row exceeds 1 GB")
		}
		if s.buf = buf; len(buf) >= flushSize {
			if err := cmp.Or(s.flush(), s.outlet.interruption()); err != nil {
				return err
			}
		}
	}
	return nil
}

// appendRow appends a DataRow message. Lengths are filled in once what they measure is written.
func appendRow(buf []byte, columns []encode.Column, row int) []byte {
	start := len(buf) + 1
	buf = append(buf, 'D', 0, 0, 0, 0, byte(len(columns)>>8), byte(len(columns)))
	for i := range columns {
		c := &columns[i]
		buf = binary.BigEndian.AppendUint32(buf, nullLength)
		if !c.IsNull(row) {
			value := len(buf)
			buf = c.Append(buf, row)
			binary.BigEndian.PutUint32(buf[value-4:], uint32(len(buf)-value))
		}
	}
	binary.BigEndian.PutUint32(buf[start:], uint32(len(buf)-start))
	return buf
}

// Complete implements session.Output.
func (s *sender) Complete(tag string) error {
	if tag == "" {
		s.send(&pgproto3.EmptyQueryResponse{})
	} else {
		s.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
	}
	return s.err
}

// sendError sends e, whose position refers to text.
func (s *sender) sendError(severity string, e *pgerror.Error, text string) {
	msg := errorResponse(severity, e)
	if e.Position > 0 && text != "" {
		msg.Position = int32(utf8.RuneCountInString(text[:min(e.Position-1, len(text))]) + 1)
	}
	s.send(msg)
}

func (s *sender) sendNotice(severity string, e *pgerror.Error) {
	s.send((*pgproto3.NoticeResponse)(errorResponse(severity, e)))
	// It may report the progress of a long statement.
	_ = s.flush()
}

func errorResponse(severity string, e *pgerror.Error) *pgproto3.ErrorResponse {
	return &pgproto3.ErrorResponse{
		Severity:            severity,
		SeverityUnlocalized: severity,
		Code:                string(e.Code),
		Message:             cString(e.Message),
		Detail:              cString(e.Detail),
		Hint:                cString(e.Hint),
		Where:               cString(e.Where),
		SchemaName:          e.Schema,
		TableName:           e.Table,
		ColumnName:          e.Column,
		ConstraintName:      e.Constraint,
	}
}

// cString makes text that may come from a file or a client fit for a field that a zero byte ends.
func cString(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
