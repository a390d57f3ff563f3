package listeners

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/connect"
)

// Options say where to listen and whom to believe. The zero value listens nowhere.
type Options struct {
	MLLP   string `name:"mllp.listen" placeholder:"HOST:PORT" help:"Take HL7 v2 over MLLP here, such as 127.0.0.1:2575. Beyond loopback it needs all of --feeds.tls.*."`
	Syslog string `name:"syslog.listen" placeholder:"HOST:PORT" help:"Take ATNA over syslog here, such as 127.0.0.1:6514. Beyond loopback it needs all of --feeds.tls.*."`
	Cert   string `name:"feeds.tls.cert" placeholder:"FILE" help:"Certificate chain of those two listeners, in PEM."`
	Key    string `name:"feeds.tls.key" placeholder:"FILE" help:"Private key of that certificate, in PEM."`
	CA     string `name:"feeds.tls.ca" placeholder:"FILE" help:"PEM file of the authorities that sign the senders' certificates. Whoever has such a certificate may send."`
}

// Validate reports the first setting that cannot work or is not safe. It reads no files.
func (o Options) Validate() error {
	if (o.Cert == "") != (o.Key == "") || o.CA != "" && o.Cert == "" {
		return errors.New("TLS for the listeners needs both --feeds.tls.cert and --feeds.tls.key")
	}
	for _, listener := range [...]struct{ flag, address string }{{"--mllp.listen", o.MLLP}, {"--syslog.listen", o.Syslog}} {
		switch host, _, err := net.SplitHostPort(listener.address); {
		case listener.address == "":
		case err != nil:
			return fmt.Errorf("%s must be HOST:PORT, such as 127.0.0.1:2575", listener.flag)
		case o.CA == "" && !auth.IsLoopback(host):
			return fmt.Errorf("%s %s would let anyone on the network send: set --feeds.tls.cert, --feeds.tls.key and --feeds.tls.ca for mutual TLS",
				listener.flag, listener.address)
		}
	}
	return nil
}

// tls returns nil where there is no certificate.
func (o Options) tls() (*tls.Config, error) {
	config, err := connect.TLSConfig(connect.TLS{CA: o.CA, Cert: o.Cert, Key: o.Key}, "feeds.tls.")
	if config == nil {
		return nil, err
	}
	if config.RootCAs != nil {
		config.ClientCAs, config.ClientAuth = config.RootCAs, tls.RequireAndVerifyClientCert
	}
	// Many senders of syslog never read. A ticket left unread makes their close a reset, which can discard what they sent last.
	config.SessionTicketsDisabled = true
	return config, nil
}
