package pgwire

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/winnowdb/winnow/server/session"
	"github.com/winnowdb/winnow/sql/pgerror"
)

const (
	plainMechanism = "SCRAM-SHA-256"
	boundMechanism = "SCRAM-SHA-256-PLUS"
)

// identify finds out, within the time for a login, who the client is. It returns nil if no session is to follow.
func (c *conn) identify(draining context.Context) (*session.Login, error) {
	_ = c.socket.SetDeadline(time.Now().Add(c.server.LoginTimeout))
	defer func() { _ = c.socket.SetDeadline(time.Time{}) }()
	login, err := c.readStartup(draining)
	if login == nil {
		return nil, err
	}
	if remote, ok := c.socket.RemoteAddr().(*net.TCPAddr); ok {
		login.Client = netip.AddrPortFrom(remote.AddrPort().Addr().Unmap(), remote.AddrPort().Port())
	}
	if login.TLS = c.tls; c.tls == nil && c.server.TLS != nil && c.server.TLS.Required {
		return nil, pgerror.New(pgerror.InvalidAuthorizationSpecification, "the server takes only encrypted connections").
			WithHint("Connect with sslmode=require or stricter.")
	}
	keys, passwordless := c.server.engine.Credentials(login.User)
	if passwordless && login.Client.Addr().IsLoopback() {
		return login, nil
	}
	switch proven, err := c.challenge(keys); {
	case err != nil:
		return nil, err
	case !proven:
		c.server.log.Warn("login failed", "user", login.User, "client", login.Client)
		return nil, pgerror.New(pgerror.InvalidPassword, `password authentication failed for user "%s"`, login.User)
	}
	return login, nil
}

// challenge runs a SCRAM exchange, and reports whether the client knows the password.
func (c *conn) challenge(keys scram.StoredCredentials) (proven bool, err error) {
	// The name in the exchange does not count: the one of the start-up message does.
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return keys, nil })
	if err != nil {
		return false, err
	}
	mechanisms, exchange := []string{plainMechanism}, server.NewConversation()
	if c.tls != nil && c.server.TLS.binding.IsSupported() {
		mechanisms, exchange = []string{boundMechanism, plainMechanism}, server.NewConversationWithChannelBinding(c.server.TLS.binding)
	}
	first, err := c.offer(mechanisms)
	if err != nil {
		return false, err
	}
	// The library's errors quote the message, which from a confused client may be a password.
	answer, err := exchange.Step(first)
	if err != nil || exchange.AuthzID() != "" {
		return false, violation("malformed SCRAM message, or a wrong choice of channel binding")
	}
	proof, err := c.ask(&pgproto3.AuthenticationSASLContinue{Data: []byte(answer)})
	if err != nil {
		return false, err
	}
	if answer, _ = exchange.Step(string(proof)); exchange.Valid() {
		c.out.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(answer)})
	}
	return exchange.Valid(), nil
}

// offer returns the client's first message in one of the mechanisms.
func (c *conn) offer(mechanisms []string) (string, error) {
	body, err := c.ask(&pgproto3.AuthenticationSASL{AuthMechanisms: mechanisms})
	if err != nil {
		return "", err
	}
	var choice pgproto3.SASLInitialResponse
	if err := decode(&choice, body); err != nil {
		return "", err
	}
	first := string(choice.Data)
	if !slices.Contains(mechanisms, choice.AuthMechanism) || (choice.AuthMechanism == boundMechanism) != strings.HasPrefix(first, "p=") {
		return "", violation("client selected an invalid SASL authentication mechanism")
	}
	return first, nil
}

// ask sends a step of the exchange, and returns the body of the client's reply.
func (c *conn) ask(msg pgproto3.BackendMessage) ([]byte, error) {
	c.out.send(msg)
	if err := c.out.flush(); err != nil {
		return nil, err
	}
	var header [5]byte
	if _, err := io.ReadFull(c.socket, header[:]); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(header[1:])
	switch {
	case header[0] != 'p':
		return nil, violation("expected SASL response, got message type %d", header[0])
	case length < 4 || length > maxSmallBody:
		return nil, violation("invalid message length")
	}
	body := make([]byte, length-4)
	_, err := io.ReadFull(c.socket, body)
	return body, err
}
