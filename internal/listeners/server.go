// Package listeners takes HL7 v2 over MLLP, and ATNA over syslog.
//
// It only moves frames: package producers reads them, and the caller's [Take]
// stores the events. An MLLP message is acknowledged after that has returned.
// Syslog has no acknowledgements, so its senders are held back while the store is
// away. Logs and metrics name senders' addresses and causes, never a message's content.
package listeners

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/daily"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// Take returns once the events are durable. It calls refuse with each item that is not taken.
type Take func(ctx context.Context, load schemas.Load, items iter.Seq2[producers.Item, error], refuse func(producers.Item)) error

// Settings are what the process lends to the listeners.
type Settings struct {
	Take    Take
	Loads   *daily.Loads
	Reading producers.Options
	Log     *slog.Logger
	Metrics prometheus.Registerer

	patience time.Duration // tests shorten it
}

const (
	maxConnections = 256 // of each listener; more wait to be accepted

	// defaultPatience is how long a sender may stall within a handshake or a frame, or over an acknowledgement.
	defaultPatience = 10 * time.Second
	storeTimeout    = 30 * time.Second
	drainTimeout    = 5 * time.Second
	retryInterval   = time.Second
)

// The names of the feeds, in logs, metrics and the origins of refusals.
const (
	mllp   = "mllp"
	syslog = "syslog"
)

// An outcome is what became of a message.
type outcome string

const (
	stored  outcome = "stored"
	skipped outcome = "skipped"
	refused outcome = "refused"
	failed  outcome = "failed" // the store was away, or the frame did not come whole
)

// A Server is the listeners that were asked for, which may be none.
type Server struct {
	Settings
	tls       *tls.Config
	listeners map[string]*net.TCPListener // by feed

	largeFrames chan struct{} // has an entry for each frame in memory that is over smallFrameBytes
	auditQueue  chan auditItem

	messages *prometheus.CounterVec
	warnings *rate.Limiter
	noticed  sync.Map
}

// Listen binds the addresses. The caller must go on to [Server.Serve] or [Server.Close].
func Listen(options Options, settings Settings) (*Server, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	settings.patience = cmp.Or(settings.patience, defaultPatience)
	s := &Server{
		Settings: settings, listeners: map[string]*net.TCPListener{},
		largeFrames: make(chan struct{}, maxLargeFrames), auditQueue: make(chan auditItem, auditBatch),
		warnings: rate.NewLimiter(1, 100),
		messages: promauto.With(settings.Metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "credence_feed_messages_total", Help: "Messages over MLLP and syslog, by what became of them.",
		}, []string{"feed", "outcome"}),
	}
	var err error
	if s.tls, err = options.tls(); err != nil {
		return nil, err
	}
	if _, err := producers.NewReader(settings.Reading); err != nil {
		return nil, err
	}
	for feed, address := range map[string]string{mllp: options.MLLP, syslog: options.Syslog} {
		if address == "" {
			continue
		}
		listener, err := net.Listen("tcp", address)
		if err != nil {
			s.Close()
			return nil, fmt.Errorf("%w (choose another address with --%s.listen)", err, feed)
		}
		s.listeners[feed] = listener.(*net.TCPListener)
	}
	return s, nil
}

// Close stops accepting connections.
func (s *Server) Close() {
	for _, listener := range s.listeners {
		listener.Close()
	}
}

// Serve takes messages until ctx ends. It then gives those that have arrived a few
// seconds to be stored, after which it no longer calls [Take].
func (s *Server) Serve(ctx context.Context) {
	draining, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	var connections, storing sync.WaitGroup
	storing.Go(func() { s.storeAuditMessages(draining) })
	for feed, listener := range s.listeners {
		s.Log.Info("listening", "feed", feed, "address", listener.Addr().String(), "tls", s.tls != nil)
		connections.Go(func() { s.accept(ctx, draining, feed, &connections) })
	}
	<-ctx.Done()
	s.Close()
	defer time.AfterFunc(drainTimeout, abandon).Stop()
	connections.Wait()
	close(s.auditQueue)
	storing.Wait()
}

// accept serves each connection until ctx ends and what it has sent is read, or until draining ends.
func (s *Server) accept(ctx, draining context.Context, feed string, connections *sync.WaitGroup) {
	open := make(chan struct{}, maxConnections)
	for {
		select {
		case open <- struct{}{}:
		case <-ctx.Done():
			return
		}
		socket, err := s.listeners[feed].AcceptTCP()
		if err != nil {
			if <-open; ctx.Err() == nil { // as when the process is out of file descriptors
				s.warn("cannot accept a connection", "feed", feed, "error", err)
				_ = connect.Pause(ctx, retryInterval) // the loop sees if ctx has ended
			}
			continue
		}
		connections.Go(func() {
			defer func() { <-open }()
			defer context.AfterFunc(ctx, func() { _ = socket.CloseRead() })()
			defer context.AfterFunc(draining, func() { socket.Close() })()
			if err := s.serve(draining, feed, socket); err != nil && !errors.Is(err, io.EOF) {
				s.warn("connection dropped", "feed", feed, "sender", socket.RemoteAddr().String(), "error", err)
			}
		})
	}
}

func (s *Server) serve(ctx context.Context, feed string, socket net.Conn) error {
	if s.tls != nil {
		socket = tls.Server(socket, s.tls)
	}
	defer socket.Close()
	sender, _, _ := net.SplitHostPort(socket.RemoteAddr().String())
	if secured, ok := socket.(*tls.Conn); ok {
		handshake, cancel := context.WithTimeout(ctx, s.patience)
		defer cancel()
		if err := secured.HandshakeContext(handshake); err != nil {
			return fmt.Errorf("TLS handshake: %w", err)
		}
		if certificates := secured.ConnectionState().PeerCertificates; len(certificates) > 0 {
			sender = cmp.Or(certificates[0].Subject.CommonName, sender) // behind a load balancer, all have one address
		}
	}
	reader, err := producers.NewReader(s.Reading)
	if err != nil {
		return err
	}
	reader.Durable, reader.Notice = true, s.notice
	c := newConnection(socket, s.patience, s.largeFrames)
	c.sender = sender
	defer c.release()
	if feed == mllp {
		return s.serveMLLP(ctx, c, reader)
	}
	return s.serveSyslog(ctx, c, reader)
}

// store returns once the items are durable in their sender's load of the day, with those that were refused.
func (s *Server) store(ctx context.Context, feed, sender string, items []producers.Item) (refusals []producers.Item, err error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	err = s.Take(ctx, s.Loads.For(feed, sender), func(yield func(producers.Item, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}, func(item producers.Item) { refusals = append(refusals, item) })
	return refusals, err
}

func collect(all iter.Seq2[producers.Item, error]) (items []producers.Item, err error) {
	for item, err := range all {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func (s *Server) count(feed string, o outcome, n int) {
	s.messages.WithLabelValues(feed, string(o)).Add(float64(n))
}

func (s *Server) countRefusal(feed string, item producers.Item) {
	s.count(feed, refused, 1)
	s.warn("message refused", "origin", item.Origin.Path, "cause", item.Err.Cause, "detail", item.Err.Detail)
}

// warn keeps a sender whose every message is refused from filling the log. The metric counts them all.
func (s *Server) warn(message string, args ...any) {
	if s.warnings.Allow() {
		s.Log.Warn(message, args...)
	}
}

func (s *Server) notice(text string) {
	if _, seen := s.noticed.LoadOrStore(text, true); !seen {
		s.Log.Warn(text)
	}
}
