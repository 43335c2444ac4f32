package pgwire

import (
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/server/session"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// extended handles a message of the extended query protocol. text is the SQL in it, if any.
func (c *conn) extended(kind byte, body []byte) (text string, err error) {
	switch kind {
	case 'P':
		return c.parse(body)
	case 'B':
		return "", c.bind(body)
	case 'D':
		return "", c.describe(body)
	case 'E':
		return "", c.execute(body)
	default:
		return "", c.close(body)
	}
}

func (c *conn) parse(body []byte) (text string, err error) {
	var msg pgproto3.Parse
	if err := decode(&msg, body); err != nil {
		return "", err
	}
	declared := make([]types.OID, len(msg.ParameterOIDs))
	for i, oid := range msg.ParameterOIDs {
		declared[i] = types.OID(oid)
	}
	if err := c.session.Prepare(msg.Name, msg.Query, declared); err != nil {
		return msg.Query, err
	}
	c.out.send(&pgproto3.ParseComplete{})
	return "", nil
}

func (c *conn) bind(body []byte) error {
	var msg pgproto3.Bind
	if err := decode(&msg, body); err != nil {
		return err
	}
	params, _, err := c.session.DescribeStatement(msg.PreparedStatement)
	if err != nil {
		return err
	}
	if n := len(msg.ParameterFormatCodes); n > 1 && n != len(msg.Parameters) {
		return violation("bind message has %d parameter formats but %d parameters", n, len(msg.Parameters))
	}
	if len(msg.Parameters) != len(params) {
		return violation("bind message supplies %d parameters, but prepared statement \"%s\" requires %d",
			len(msg.Parameters), msg.PreparedStatement, len(params))
	}
	binaryParams, err := expandFormats(msg.ParameterFormatCodes, len(params))
	if err != nil {
		return err
	}
	binaryResults, err := expandFormats(msg.ResultFormatCodes, len(msg.ResultFormatCodes))
	if err != nil {
		return err
	}
	args := make([]session.Argument, len(params))
	for i, data := range msg.Parameters {
		args[i] = session.Argument{Data: data, Null: data == nil, Binary: binaryParams[i]}
	}
	if err := c.session.Bind(msg.DestinationPortal, msg.PreparedStatement, args, binaryResults); err != nil {
		return err
	}
	c.out.send(&pgproto3.BindComplete{})
	return nil
}

// expandFormats says which of n values are binary. No code means text, and a single one holds for all.
func expandFormats(codes []int16, n int) ([]bool, error) {
	binary := make([]bool, n)
	if len(codes) == 0 {
		return binary, nil
	}
	for i := range binary {
		code := codes[min(i, len(codes)-1)]
		if code != pgproto3.TextFormat && code != pgproto3.BinaryFormat {
			return nil, pgerror.New(pgerror.InvalidParameterValue, "unsupported format code: %d", code)
		}
		binary[i] = code == pgproto3.BinaryFormat
	}
	return binary, nil
}

func (c *conn) describe(body []byte) error {
	var msg pgproto3.Describe
	if err := decode(&msg, body); err != nil {
		return err
	}
	var description session.Description
	var err error
	switch msg.ObjectType {
	case 'S':
		description, err = c.describeStatement(msg.Name)
	case 'P':
		description, err = c.session.DescribePortal(msg.Name)
	default:
		err = violation("invalid DESCRIBE message subtype %d", msg.ObjectType)
	}
	if err != nil {
		return err
	}
	if !description.ReturnsRows {
		c.out.send(&pgproto3.NoData{})
		return nil
	}
	return c.out.Describe(description.Columns)
}

func (c *conn) describeStatement(name string) (session.Description, error) {
	params, description, err := c.session.DescribeStatement(name)
	if err != nil {
		return description, err
	}
	oids := make([]uint32, len(params))
	for i, t := range params {
		oids[i] = uint32(t.OID)
	}
	c.out.send(&pgproto3.ParameterDescription{ParameterOIDs: oids})
	return description, nil
}

func (c *conn) execute(body []byte) error {
	var msg pgproto3.Execute
	if err := decode(&msg, body); err != nil {
		return err
	}
	// The limit is signed on the wire, and a negative one is none.
	suspended, err := c.session.Execute(msg.Portal, max(int64(int32(msg.MaxRows)), 0), c.out)
	if suspended {
		c.out.send(&pgproto3.PortalSuspended{})
	}
	return err
}

func (c *conn) close(body []byte) error {
	var msg pgproto3.Close
	if err := decode(&msg, body); err != nil {
		return err
	}
	switch msg.ObjectType {
	case 'S':
		c.session.CloseStatement(msg.Name)
	case 'P':
		c.session.ClosePortal(msg.Name)
	default:
		return violation("invalid CLOSE message subtype %d", msg.ObjectType)
	}
	c.out.send(&pgproto3.CloseComplete{})
	return nil
}
