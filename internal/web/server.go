// Package web serves the HTTP API, which openapi.yaml describes.
//
// A request is authorised from one table of routes, and patient data is written
// only after the log of reads has it. There are no cookies: a browser sends its
// token as any client does, so no other site, and no other port of this host,
// can borrow it. No client is waited for while the pipeline's lock is held.
// Paths and queries hold patient ids, so logs and metrics name only the route.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/net/netutil"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/daily"
	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/internal/memo"
	"github.com/credence-health/credence/producers"
)

// Settings are what the process lends to a server. The zero value is ready to use.
type Settings struct {
	Log       *slog.Logger         // nil logs nothing
	Metrics   *prometheus.Registry // what /metrics shows; the server adds its own
	Dashboard http.Handler         // gets each GET outside the API, with no token
	// Terminal is where the first start's sign-in link is printed. It must be
	// nil unless a person is reading, and no log is kept of it.
	Terminal io.Writer
	// Reading says how to read a body, as far as its query does not.
	Reading producers.Options
	// Model is the pipeline's, for dry runs. Nil is the default one.
	Model *consumers.Model
	// Memos has what CDS Hooks must remember between calls. Without it no EHR can be set.
	Memos *memo.Memos

	patience time.Duration // tests shorten it
}

// The bounds on what all clients together can hold. quota.go gives each its share.
const (
	maxConnections = 2048
	maxHeaderBytes = 64 << 10
	maxCalls       = 128 // under way at once, apart from streams and uploads
	maxUploads     = 4   // of the largest size, in memory at once
	maxParsing     = 3   // uploads being decompressed and read

	// defaultPatience is how long a client may stall, and a call wait for its turn.
	defaultPatience = 10 * time.Second
	// minRate is the slowest that a body may move on average, in bytes a second.
	minRate = 64 << 10

	callTimeout   = 30 * time.Second // as behind a backlog
	ingestTimeout = 5 * time.Minute
	idleTimeout   = time.Minute
	drainTimeout  = 5 * time.Second
)

// A Server is the API on one address.
type Server struct {
	options  Options
	settings Settings
	backend  Backend
	listener net.Listener
	http     *http.Server
	metrics  *metrics

	ledger ledger.Store
	tokens *auth.Tokens
	issuer *auth.Issuer
	ehrs   *auth.EHRs
	reads  auth.Reads
	hub    *hub

	maxBody  int64
	loads    *daily.Loads // of subscriptions and confirmations
	quotas   *quotas
	handling sync.RWMutex // held for reading by each call of the API
}

// Listen binds the address. The caller must go on to [Server.Serve].
func Listen(options Options, backend Backend, settings Settings) (*Server, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	if _, err := producers.NewReader(settings.Reading); err != nil {
		return nil, err
	}
	tlsConfig, err := options.tls()
	if err != nil {
		return nil, err
	}
	if len(options.CDS.EHRs) > 0 && settings.Memos == nil {
		return nil, errors.New("--cds.ehr needs a store, so it is for credence serve")
	}
	ehrs, err := auth.NewEHRs(options.CDS.EHRs, settings.Memos)
	if err != nil {
		return nil, err
	}
	store, err := backend.openLedger()
	if err != nil {
		return nil, err
	}
	listener, err := listen(options.Listen)
	if err != nil {
		store.Close()
		return nil, fmt.Errorf("%w (choose another address with --listen)", err)
	}
	host, _, _ := net.SplitHostPort(options.Listen)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	options.Listen = net.JoinHostPort(host, port)

	settings.Log = cmp.Or(settings.Log, slog.New(slog.DiscardHandler))
	settings.Metrics = cmp.Or(settings.Metrics, prometheus.NewRegistry())
	settings.patience = cmp.Or(settings.patience, defaultPatience)
	maxBody := int64(cmp.Or(options.MaxBodyMiB, defaultMaxBodyMiB)) << 20
	s := &Server{
		options: options, settings: settings, backend: backend,
		listener: netutil.LimitListener(listener, maxConnections),
		metrics:  newMetrics(settings.Metrics),
		ledger:   store, tokens: auth.NewTokens(store), issuer: auth.NewIssuer(options.OIDC), ehrs: ehrs, reads: auth.NewReads(store),
		hub:     newHub(backend.Watch, cmp.Or(options.TokenStreams, defaultTokenStreams), settings.Log),
		maxBody: maxBody, loads: daily.New(backend.Undone),
		quotas: newQuotas(cmp.Or(options.TokenRate, defaultTokenRate), maxBody),
	}
	s.http = &http.Server{
		Handler:        s.handler(),
		TLSConfig:      tlsConfig,
		MaxHeaderBytes: maxHeaderBytes,
		// Handlers extend these two while a body keeps moving.
		ReadTimeout:  settings.patience,
		WriteTimeout: callTimeout + settings.patience,
		IdleTimeout:  idleTimeout,
		HTTP2:        &http.HTTP2Config{MaxConcurrentStreams: 32, WriteByteTimeout: settings.patience},
		ErrorLog:     slog.NewLogLogger(settings.Log.Handler(), slog.LevelWarn),
	}
	return s, nil
}

// URL is where a browser finds the server.
func (s *Server) URL() string { return s.options.base() }

// Tokens returns the tokens that the server accepts.
func (s *Server) Tokens() *auth.Tokens { return s.tokens }

// Serve answers until ctx ends. It then gives calls a few seconds to finish and
// returns nil, after which it no longer touches the backend.
func (s *Server) Serve(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	tasks.Go(func() { s.welcome(ctx) })
	tasks.Go(func() {
		<-ctx.Done()
		s.drain()
	})

	s.settings.Log.Info("listening", "url", s.URL())
	var err error
	if s.http.TLSConfig != nil {
		err = s.http.ServeTLS(s.listener, "", "")
	} else {
		err = s.http.Serve(s.listener)
	}
	stop()
	tasks.Wait()
	s.ledger.Close()
	if errors.Is(err, http.ErrServerClosed) {
		err = nil
	}
	return errors.Join(err, s.backend.close())
}

func (s *Server) drain() {
	s.hub.close()
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
	s.handling.Lock() // for good: Close does not wait for handlers
}
