package listeners

import (
	"context"
	"errors"
	"strconv"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/producers/atna"
)

// auditBatch is the most audit messages that are stored at once, and that wait behind those.
const auditBatch = 128

// An auditItem is what a message gave, while it waits to be stored.
type auditItem struct {
	sender string
	producers.Item
}

var errNotSyslog = errors.New("not syslog: each message must start with its length or its <priority>")

func (s *Server) serveSyslog(ctx context.Context, c *connection, reader *producers.Reader) error {
	for {
		first, err := c.awaitFrame()
		if err != nil {
			return err
		}
		var items []producers.Item
		skip, err := readSyslogFrame(ctx, c, first)
		if errors.Is(err, errTooLarge) {
			items, err = []producers.Item{{Err: atna.ErrTooLarge, Origin: producers.Origin{Path: c.origin(syslog)}}}, nil
		} else if err == nil {
			items, err = collect(reader.ATNA(ctx, c.origin(syslog), c.frame))
		}
		if err != nil {
			s.count(syslog, failed, 1)
			return err
		}
		if c.release(); len(items) == 0 {
			s.count(syslog, skipped, 1)
		}
		for _, item := range items {
			s.auditQueue <- auditItem{c.sender, item}
		}
		if skip != nil {
			if err := skip(); err != nil {
				return err
			}
		}
	}
}

// readSyslogFrame reads a frame that starts with its length, as RFC 5425 has it, or
// that ends with its line, as RFC 6587 also allows. With errTooLarge it returns how to pass over the rest.
func readSyslogFrame(ctx context.Context, c *connection, first byte) (skip func() error, err error) {
	if first == '<' {
		if err = c.readUntil(ctx, '\n', atna.MaxMessageBytes); errors.Is(err, errTooLarge) {
			skip = func() error { return c.skipUntil('\n') }
		}
		if errors.Is(err, errCutShort) { // the last line needs no line feed, and its XML shows whether it is whole
			err = nil
		}
		return skip, err
	}
	const maxDigits = 10
	if first < '1' || first > '9' {
		return nil, errNotSyslog
	}
	if err = c.readUntil(ctx, ' ', maxDigits); err != nil && !errors.Is(err, errTooLarge) {
		return nil, err
	}
	size, notNumber := strconv.Atoi(string(c.frame))
	switch c.release(); {
	case err != nil, notNumber != nil:
		return nil, errNotSyslog
	case size > atna.MaxMessageBytes:
		return func() error { return c.skip(size) }, errTooLarge
	}
	return nil, c.readCounted(ctx, size)
}

// storeAuditMessages stores what is queued, in batches, until the queue is closed.
func (s *Server) storeAuditMessages(ctx context.Context) {
	for first := range s.auditQueue {
		batches := map[string][]producers.Item{first.sender: {first.Item}}
		for range min(len(s.auditQueue), auditBatch-1) {
			next := <-s.auditQueue
			batches[next.sender] = append(batches[next.sender], next.Item)
		}
		for sender, batch := range batches {
			s.storeAuditBatch(ctx, sender, batch)
		}
	}
}

// storeAuditBatch waits out an outage, since no sender would repeat the messages.
// The queue fills meanwhile, and TCP then holds the senders back.
func (s *Server) storeAuditBatch(ctx context.Context, sender string, batch []producers.Item) {
	for ctx.Err() == nil {
		refusals, err := s.store(ctx, syslog, sender, batch)
		if err == nil {
			s.count(syslog, stored, len(batch)-len(refusals))
			for _, item := range refusals {
				s.countRefusal(syslog, item)
			}
			return
		}
		s.warn("cannot store audit messages, and will try again", "feed", syslog, "error", err)
		_ = connect.Pause(ctx, retryInterval) // the loop sees if ctx has ended
	}
	s.count(syslog, failed, len(batch))
	s.Log.Error("stopped before some audit messages were stored: have them sent again", "feed", syslog, "messages", len(batch))
}
