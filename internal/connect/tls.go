package connect

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// TLS says how to encrypt a connection. Naming any file turns TLS on, so that a
// forgotten switch cannot send data in the clear. The server's certificate and
// host name are always verified.
type TLS struct {
	Enabled bool   `name:"enabled" help:"Connect with TLS. Naming a CA or a certificate implies it."`
	CA      string `name:"ca" placeholder:"FILE" help:"PEM file of the authorities to trust in place of the system's."`
	Cert    string `name:"cert" placeholder:"FILE" help:"PEM client certificate, for mutual TLS."`
	Key     string `name:"key" placeholder:"FILE" help:"PEM private key of the client certificate."`
}

// TLSConfig returns nil if TLS is off. prefix is that of the flags, for errors.
//
// ServerName stays empty: each client fills in the host that it dials, which
// differs between the nodes of a cluster.
func TLSConfig(t TLS, prefix string) (*tls.Config, error) {
	if t == (TLS{}) {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CA != "" {
		pem, err := os.ReadFile(t.CA)
		if err != nil {
			return nil, fmt.Errorf("read --%sca: %w", prefix, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--%sca: %s holds no PEM certificate", prefix, t.CA)
		}
	}
	if (t.Cert == "") != (t.Key == "") {
		return nil, fmt.Errorf("mutual TLS needs both --%[1]scert and --%[1]skey", prefix)
	}
	if t.Cert != "" {
		pair, err := tls.LoadX509KeyPair(t.Cert, t.Key)
		if err != nil {
			return nil, fmt.Errorf("load --%[1]scert and --%[1]skey (unencrypted PEM): %[2]w", prefix, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
