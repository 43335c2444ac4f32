package pgwire

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"github.com/xdg-go/scram"
)

// TLS is a server's certificate.
type TLS struct {
	// Required refuses clients that do not ask for encryption.
	Required bool

	config *tls.Config
	// binding ties a SCRAM exchange to the certificate. It is empty if the certificate's signature names no hash.
	binding scram.ChannelBinding
}

// LoadTLS reads a chain of certificates and its key from PEM files.
func LoadTLS(certificateFile, keyFile string) (*TLS, error) {
	certificate, err := tls.LoadX509KeyPair(certificateFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("could not load the TLS certificate: %w", err)
	}
	t := &TLS{config: &tls.Config{
		Certificates:           []tls.Certificate{certificate},
		MinVersion:             tls.VersionTLS12,
		NextProtos:             []string{"postgresql"},
		SessionTicketsDisabled: true,
	}}
	if certificate.Leaf != nil && certificate.Leaf.SignatureAlgorithm != x509.PureEd25519 {
		// The binding is the same for every connection: a hash of the certificate that the client sees.
		asSeen := &tls.ConnectionState{PeerCertificates: []*x509.Certificate{certificate.Leaf}}
		if binding, err := scram.NewTLSServerEndpointBinding(asSeen); err == nil {
			t.binding = binding
		}
	}
	return t, nil
}

// encrypt answers an SSLRequest with a handshake, after which the connection's stream is encrypted.
func (c *conn) encrypt() error {
	if _, err := c.socket.Write([]byte{'S'}); err != nil {
		return err
	}
	secure := tls.Server(c.socket, c.server.TLS.config)
	if err := secure.Handshake(); err != nil {
		c.server.log.Warn("TLS handshake failed", "client", c.socket.RemoteAddr(), "error", err)
		return err
	}
	state := secure.ConnectionState()
	c.socket, c.out.socket, c.tls = secure, secure, &state
	return nil
}
