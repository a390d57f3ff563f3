package listeners

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/producers/hl7"
	"github.com/credence-health/credence/schemas"
)

// An MLLP frame is startBlock, a message, endBlock and a carriage return.
const (
	startBlock = 0x0b
	endBlock   = 0x1c
)

// Passing over other bytes to find a frame would let a web page send one to a
// listener on loopback, in the body of an HTTP request.
var errNotMLLP = errors.New("not MLLP: each message must start with the byte 0x0B")

// serveMLLP answers each message before it reads the next.
func (s *Server) serveMLLP(ctx context.Context, c *connection, reader *producers.Reader) error {
	unheard := false // the sender asks for no acknowledgements, and has stopped taking them
	for {
		first, err := c.awaitFrame()
		if err != nil {
			return err
		}
		if first != startBlock {
			return errNotMLLP
		}
		var items []producers.Item
		err = c.readUntil(ctx, endBlock, 1+schemas.MaxMessageBytes)
		tooLarge := errors.Is(err, errTooLarge)
		if tooLarge {
			items, err = []producers.Item{{Err: hl7.ErrTooLarge, Origin: producers.Origin{Path: c.origin(mllp)}}}, nil
		} else if err == nil {
			items, err = collect(reader.HL7(ctx, c.origin(mllp), c.frame[1:]))
		}
		if err != nil {
			s.count(mllp, failed, 1)
			return err
		}

		// An answer goes out even where MSH-15 and MSH-16 ask for none: most senders wait
		// for one whatever the header says, since they only pass the message on.
		const controlIDLength = 20 // the most that old versions allow
		ack, expected := hl7.Ack{Err: s.storeMessage(ctx, c.sender, items), ControlID: rand.Text()[:controlIDLength], Time: time.Now()}.To(c.frame)
		if c.release(); ack != nil && (expected || !unheard) {
			err := c.write(slices.Concat([]byte{startBlock}, ack, []byte{endBlock, '\r'}))
			if unheard = err != nil; unheard && expected {
				return fmt.Errorf("acknowledge: %w", err)
			}
		}
		if tooLarge {
			if err := c.skipUntil(endBlock); err != nil {
				return err
			}
		}
	}
}

// storeMessage returns nil once all that a message gave is durable.
func (s *Server) storeMessage(ctx context.Context, sender string, items []producers.Item) error {
	if len(items) == 0 {
		s.count(mllp, skipped, 1)
		return nil
	}
	refusals, err := s.store(ctx, mllp, sender, items)
	switch {
	case err != nil:
		s.count(mllp, failed, 1)
		s.warn("cannot store a message, and asked its sender to repeat it", "feed", mllp, "error", err)
		return err
	case len(refusals) > 0:
		s.countRefusal(mllp, refusals[0])
		return refusals[0].Err
	}
	s.count(mllp, stored, 1)
	return nil
}
