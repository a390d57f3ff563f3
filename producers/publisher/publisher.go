// Package publisher sends events to Credence's Kafka topics. It is what an EHR
// imports, and so it links none of the file readers of package producers.
//
// It writes with segmentio/kafka-go, while Credence reads with franz-go, so that
// two independent clients are always tested against each other.
package publisher

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/metadata"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/schemas"
)

// A Publisher sends events to Credence's topics. An event counts as sent only
// when every in-sync replica has it. A retry may send it twice, which Credence
// counts once.
//
// All versions of an event, and its withdrawal, go to one partition in the order
// given. A Publisher is safe for concurrent use.
type Publisher struct {
	writer    *kafka.Writer
	transport *closingTransport
	topics    map[schemas.Type]string

	mu   sync.Mutex
	last time.Time // the newest timestamp given out
}

// New connects to Kafka and creates the input topics that are missing.
func New(ctx context.Context, k Kafka) (*Publisher, error) {
	transport, err := k.Transport()
	if err != nil {
		return nil, err
	}
	if err := k.EnsureTopics(ctx, schemas.InputTopics()...); err != nil {
		return nil, err
	}
	p := &Publisher{transport: newClosingTransport(transport), topics: map[schemas.Type]string{}}
	for _, topic := range schemas.InputTopics() {
		p.topics[topic.Type] = topic.In(k.Namespace)
	}
	p.writer = &kafka.Writer{
		Addr:         kafka.TCP(k.Brokers...),
		Transport:    p.transport,
		RequiredAcks: kafka.RequireAll,
		Balancer:     kafka.Murmur2Balancer{}, // Java's, so that other producers' keys agree with ours
		Compression:  kafka.Snappy,
		BatchSize:    batchMessages,
		BatchBytes:   connect.MaxBatchBytes,
		BatchTimeout: time.Millisecond, // batches are formed here, so waiting gains little
		MaxAttempts:  60,               // about a minute of backoff: an election or a restart
	}
	return p, nil
}

// Close releases the connections. Nothing is buffered between calls, so there
// is nothing to flush; a call still under way fails.
func (p *Publisher) Close() error {
	defer p.transport.CloseIdleConnections()
	p.transport.close()
	return p.writer.Close()
}

// A closingTransport fails its requests once closed. Without it, closing a Writer
// waits out all the retries of a batch whose caller has long given up.
type closingTransport struct {
	*kafka.Transport
	closed context.Context
	close  context.CancelFunc
}

func newClosingTransport(t *kafka.Transport) *closingTransport {
	closed, cancel := context.WithCancel(context.Background())
	return &closingTransport{t, closed, cancel}
}

func (t *closingTransport) RoundTrip(ctx context.Context, addr net.Addr, request kafka.Request) (kafka.Response, error) {
	if err := t.closed.Err(); err != nil {
		return nil, err
	}
	if _, cached := request.(*metadata.Request); cached { // a Writer asks once for each message
		return t.Transport.RoundTrip(ctx, addr, request)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.closed, cancel)()
	return t.Transport.RoundTrip(ctx, addr, request)
}

// Publish sends events and returns once Kafka has acknowledged them. It does not
// put evidence before questions; see [Publisher.PublishAll].
//
// Events that are invalid or too large for the broker are reported in a
// [*RefusedError], and all the others have then been sent. After any other
// error some may have been; publishing them all again is safe.
func (p *Publisher) Publish(ctx context.Context, events ...schemas.Event) error {
	var refused RefusedError
	b := batch{Publisher: p, refused: refused.add}
	for i, event := range events {
		if m, ok := b.encode(Item{Event: event, Origin: Origin{Line: i + 1}}); ok {
			if err := b.add(ctx, m); err != nil {
				return err
			}
		}
	}
	return cmp.Or(b.flush(ctx), refused.orNil())
}

// A RefusedError lists the events that could not be published.
type RefusedError struct {
	Count    int
	Refusals []Refusal // the first 1,000
}

// A Refusal is an event that could not be published.
type Refusal struct {
	Index int // among the events given, from 0
	Err   *schemas.InvalidError
}

func (e *RefusedError) Error() string {
	first := e.Refusals[0]
	return fmt.Sprintf("%d of the events not published; the one at index %d: %v", e.Count, first.Index, first.Err)
}

// Unwrap returns the first refusal's cause.
func (e *RefusedError) Unwrap() error { return e.Refusals[0].Err }

func (e *RefusedError) add(item Item) {
	if e.Count++; e.Count <= 1000 {
		e.Refusals = append(e.Refusals, Refusal{Index: item.Origin.Line - 1, Err: item.Err})
	}
}

func (e *RefusedError) orNil() error {
	if e.Count == 0 {
		return nil
	}
	return e
}

// timestamp returns the time, or the last one returned if the clock has gone back.
// It counts only on topics that lack LogAppendTime, such as those that others created.
func (p *Publisher) timestamp() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := time.Now().Round(0); now.After(p.last) {
		p.last = now
	}
	return p.last
}
