package pgwire

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"io"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/server/session"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// What a start-up packet can have in place of a protocol version.
const (
	cancelRequest = 1234<<16 | 5678
	sslRequest    = 1234<<16 | 5679
	gssRequest    = 1234<<16 | 5680
)

// readStartup answers what comes before login. It returns nil if no session is to follow.
// The socket is read without a buffer, so that nothing sent in the clear can pass for part of a later handshake.
func (c *conn) readStartup(draining context.Context) (*session.Login, error) {
	refused := map[uint32]bool{}
	for draining.Err() == nil {
		code, body, err := readPacket(c.socket)
		switch {
		case err != nil:
			return nil, err
		case code == cancelRequest:
			if len(body) >= 4 {
				c.server.cancel(int32(binary.BigEndian.Uint32(body)), body[4:])
			}
			return nil, nil
		case code == sslRequest && c.server.TLS != nil && c.tls == nil:
			if err := c.encrypt(); err != nil {
				return nil, err
			}
		case (code == sslRequest || code == gssRequest) && !refused[code] && c.tls == nil:
			refused[code] = true
			if _, err := c.socket.Write([]byte{'N'}); err != nil {
				return nil, err
			}
		case code>>16 != 3:
			return nil, pgerror.New(pgerror.FeatureNotSupported,
				"unsupported frontend protocol %d.%d: server supports 3.0 to 3.0", code>>16, code&0xffff)
		default:
			return c.negotiate(code, body)
		}
	}
	return nil, errShutdown
}

func readPacket(r io.Reader) (code uint32, body []byte, err error) {
	var header [4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, nil, err
	}
	length := binary.BigEndian.Uint32(header[:])
	if length < 8 || length > maxSmallBody {
		return 0, nil, violation("invalid length of startup packet")
	}
	body = make([]byte, length-4)
	if _, err := io.ReadFull(r, body); err != nil {
		return 0, nil, err
	}
	return binary.BigEndian.Uint32(body), body[4:], nil
}

// negotiate reads a start-up message, and tells the client if it asked for more than version 3.0.
func (c *conn) negotiate(version uint32, body []byte) (*session.Login, error) {
	login, extensions, err := parseStartup(body)
	if err != nil {
		return nil, err
	}
	if version != pgproto3.ProtocolVersion30 || len(extensions) > 0 {
		// Despite its name the field holds the whole version: libpq checks the major number.
		c.out.send(&pgproto3.NegotiateProtocolVersion{
			NewestMinorProtocol: pgproto3.ProtocolVersion30,
			UnrecognizedOptions: extensions,
		})
	}
	return login, nil
}

// parseStartup reads the names and values of a start-up message. extensions lists the protocol options among them.
func parseStartup(body []byte) (login *session.Login, extensions []string, err error) {
	fields := strings.Split(string(body), "\x00")
	n := len(fields) - 2
	if n < 0 || n%2 != 0 || fields[n] != "" || fields[n+1] != "" {
		return nil, nil, violation("invalid startup packet layout: expected terminator as last byte")
	}
	login = new(session.Login)
	var options []session.Setting
	for i := 0; i < n; i += 2 {
		switch name, value := fields[i], fields[i+1]; {
		case name == "user":
			login.User = value
		case name == "database":
			login.Database = value
		case name == "options":
			if options, err = parseOptions(value); err != nil {
				return nil, nil, err
			}
		case name == "replication":
			if on, ok := session.ParseBool(value); on || !ok {
				return nil, nil, pgerror.Unsupported("replication")
			}
		case strings.HasPrefix(name, "_pq_."):
			extensions = append(extensions, name)
		default:
			login.Settings = append(login.Settings, session.Setting{Name: name, Value: value})
		}
	}
	if login.User == "" {
		return nil, nil, pgerror.New(pgerror.InvalidAuthorizationSpecification, "no PostgreSQL user name specified in startup packet")
	}
	if login.Database == "" {
		login.Database = login.User
	}
	login.Settings = append(options, login.Settings...)
	return login, extensions, nil
}

// parseOptions reads settings written as command-line arguments: -c name=value, or --name=value.
func parseOptions(options string) ([]session.Setting, error) {
	var settings []session.Setting
	words := splitWords(options)
	for i := 0; i < len(words); i++ {
		word := words[i]
		if word == "-c" && i+1 < len(words) {
			i++
			word += words[i]
		}
		name, value, ok := strings.Cut(word, "=")
		if !ok || !strings.HasPrefix(name, "-c") && !strings.HasPrefix(name, "--") {
			return nil, pgerror.New(pgerror.SyntaxError, "invalid command-line argument for server process: %s", words[i])
		}
		settings = append(settings, session.Setting{Name: strings.ReplaceAll(name[2:], "-", "_"), Value: value})
	}
	return settings, nil
}

// splitWords splits at white space. A backslash makes the next character an ordinary one.
func splitWords(text string) []string {
	var words []string
	var word []rune
	escaped := false
	for _, r := range text {
		switch {
		case escaped || r != '\\' && !unicode.IsSpace(r):
			word, escaped = append(word, r), false
		case r == '\\':
			escaped = true
		case len(word) > 0:
			words, word = append(words, string(word)), nil
		}
	}
	if len(word) > 0 {
		words = append(words, string(word))
	}
	return words
}

// greet admits the connection and tells the client that it is logged in.
func (c *conn) greet() error {
	_, _ = rand.Read(c.secret[:]) // It never fails.
	if err := c.server.admit(c); err != nil {
		return err
	}
	c.out.send(&pgproto3.AuthenticationOk{})
	c.sendChangedSettings()
	c.out.send(&pgproto3.BackendKeyData{ProcessID: uint32(c.session.PID()), SecretKey: c.secret[:]})
	return nil
}
