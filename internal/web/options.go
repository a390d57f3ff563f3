package web

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/credence-health/credence/internal/auth"
)

// Options say where to listen and whom to believe.
type Options struct {
	Listen       string    `name:"listen" default:"127.0.0.1:8480" placeholder:"HOST:PORT" help:"Address of the API and the dashboard. Beyond loopback it needs --http.tls.cert or --http.behind-proxy."`
	Cert         string    `name:"http.tls.cert" placeholder:"FILE" help:"Certificate chain to serve HTTPS with, in PEM."`
	Key          string    `name:"http.tls.key" placeholder:"FILE" help:"Private key of that certificate, in PEM."`
	BehindProxy  bool      `name:"http.behind-proxy" help:"State that a proxy in front provides TLS."`
	URL          string    `name:"http.url" placeholder:"URL" help:"Where browsers reach Credence, for sign-in links. By default --listen tells."`
	MaxBodyMiB   int       `name:"http.max-body-mib" default:"32" help:"Largest body of POST /v1/events, before and after decompression."`
	TokenRate    int       `name:"http.token-rate" default:"1000" help:"Requests a second that one token may make of one worker. It may send ten seconds' worth at once."`
	TokenStreams int       `name:"http.token-streams" default:"64" help:"Streams that one token may have open on one worker, up to 256."`
	OIDC         auth.OIDC `embed:"" prefix:"oidc."`
	CDS          CDS       `embed:"" prefix:"cds."`
}

// What a zero in [Options] stands for.
const (
	defaultMaxBodyMiB   = 32
	defaultTokenRate    = 1000
	defaultTokenStreams = 64
)

const (
	maxTokenRate    = 1_000_000
	maxTokenStreams = maxStreams / 2
)

// Validate reports the first setting that cannot work or is not safe. It reads no files.
func (o Options) Validate() error {
	host, _, err := net.SplitHostPort(o.Listen)
	switch {
	case err != nil:
		return errors.New("--listen must be HOST:PORT, such as 127.0.0.1:8480")
	case (o.Cert == "") != (o.Key == ""):
		return errors.New("set both --http.tls.cert and --http.tls.key, or neither")
	case o.plain() && !auth.IsLoopback(host):
		return fmt.Errorf("--listen %s would send tokens and patient data over the network in the clear: "+
			"set --http.tls.cert and --http.tls.key, or --http.behind-proxy if a proxy provides TLS", o.Listen)
	case o.MaxBodyMiB < 0 || o.MaxBodyMiB > 1024:
		return errors.New("--http.max-body-mib must be from 1 to 1024")
	case o.TokenRate < 0 || o.TokenRate > maxTokenRate:
		return fmt.Errorf("--http.token-rate must be from 1 to %d", maxTokenRate)
	case o.TokenStreams < 0 || o.TokenStreams > maxTokenStreams:
		return fmt.Errorf("--http.token-streams must be from 1 to %d", maxTokenStreams)
	}
	if o.URL != "" && !auth.IsPrivateURL(o.URL) {
		return errors.New("--http.url must be an https URL, such as https://credence.example.org, or http on loopback")
	}
	return cmp.Or(o.OIDC.Validate(), o.validateCDS())
}

// plain reports that nothing provides TLS.
func (o Options) plain() bool { return o.Cert == "" && !o.BehindProxy }

// tls returns nil where there is no certificate.
func (o Options) tls() (*tls.Config, error) {
	if o.Cert == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(o.Cert, o.Key)
	if err != nil {
		return nil, fmt.Errorf("load --http.tls.cert and --http.tls.key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}

// base is the URL at which a browser finds the server, with no final slash.
func (o Options) base() string {
	if o.URL != "" {
		return strings.TrimSuffix(o.URL, "/")
	}
	u := url.URL{Scheme: "http", Host: o.Listen}
	if o.Cert != "" {
		u.Scheme = "https"
	}
	if host := u.Hostname(); host == "" || net.ParseIP(host).IsUnspecified() {
		u.Host = net.JoinHostPort("localhost", u.Port())
	}
	return u.String()
}

// Link returns the sign-in link for a secret. The secret is in the fragment,
// which a browser sends to no server or proxy.
func (o Options) Link(secret string) string { return o.base() + "/#sign-in=" + secret }
