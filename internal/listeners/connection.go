package listeners

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"time"
)

const (
	// Any connection may hold a small frame. Larger ones take turns, which bounds the memory of all together.
	smallFrameBytes = 64 << 10
	maxLargeFrames  = 2

	// minRate is the slowest that a frame may move on average, in bytes a second.
	minRate = 64 << 10
)

var (
	errTooLarge = errors.New("the frame is over the limit")
	errTooSlow  = errors.New("the frame came too slowly")
	errCutShort = errors.New("the connection ended within a frame")
)

// A connection reads frames. It may be idle between them for any time, as feeds are
// at night. Within one it is cut off if it stalls or trickles.
type connection struct {
	socket   net.Conn
	sender   string // the name in its certificate, or else its host
	in       *bufio.Reader
	patience time.Duration

	deadline time.Time // of the frame at hand, or zero between frames
	skipping bool      // the frame is refused, so its bytes earn no more time

	frame       []byte
	largeFrames chan struct{}
	large       bool // it has an entry in largeFrames
}

func newConnection(socket net.Conn, patience time.Duration, largeFrames chan struct{}) *connection {
	c := &connection{socket: socket, patience: patience, largeFrames: largeFrames}
	c.in = bufio.NewReaderSize(c, 16<<10)
	return c
}

// origin names the sender in refusals.
func (c *connection) origin(feed string) string {
	return feed + " from " + c.socket.RemoteAddr().String()
}

// Read is for c.in alone.
func (c *connection) Read(p []byte) (int, error) {
	inFrame, deadline := !c.deadline.IsZero(), c.deadline
	if stalled := time.Now().Add(c.patience); inFrame && stalled.Before(deadline) {
		deadline = stalled
	}
	if err := c.socket.SetReadDeadline(deadline); err != nil {
		return 0, err
	}
	n, err := c.socket.Read(p)
	if inFrame && !c.skipping {
		c.deadline = c.deadline.Add(time.Duration(n) * time.Second / minRate)
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = errTooSlow
	case errors.Is(err, io.EOF) && inFrame:
		err = errCutShort
	}
	return n, err
}

// awaitFrame lets go of the last frame, and returns the first byte of the next, unread.
func (c *connection) awaitFrame() (byte, error) {
	c.release()
	c.deadline, c.skipping = time.Time{}, false
	for {
		first, err := c.in.ReadByte()
		if err != nil {
			return 0, err
		}
		if first != '\r' && first != '\n' && first != ' ' && first != 0 {
			c.deadline = time.Now().Add(c.patience)
			return first, c.in.UnreadByte()
		}
	}
}

func (c *connection) release() {
	if c.frame = c.frame[:0]; c.large {
		c.frame, c.large = nil, false
		<-c.largeFrames
	}
}

// grow adds to the frame, having waited for its turn if that makes it a large one.
func (c *connection) grow(ctx context.Context, data []byte) error {
	if len(c.frame)+len(data) > smallFrameBytes && !c.large {
		waitingSince := time.Now()
		select {
		case c.largeFrames <- struct{}{}:
			c.large, c.deadline = true, c.deadline.Add(time.Since(waitingSince))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	c.frame = append(c.frame, data...)
	return nil
}

// readUntil reads a frame that ends in a mark. After errTooLarge, c.frame has its start.
func (c *connection) readUntil(ctx context.Context, mark byte, limit int) error {
	for {
		data, err := c.in.ReadSlice(mark)
		ended := err == nil
		if ended {
			data = data[:len(data)-1]
		}
		if len(c.frame)+len(data) > limit {
			if ended {
				_ = c.in.UnreadByte() // for skipUntil; it cannot fail after a read
			}
			return errTooLarge
		}
		if err := c.grow(ctx, data); err != nil {
			return err
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

// readCounted reads a frame of a known size.
func (c *connection) readCounted(ctx context.Context, size int) error {
	for len(c.frame) < size {
		data, err := c.in.Peek(min(size-len(c.frame), c.in.Size()))
		if err == nil {
			err = c.grow(ctx, data)
		}
		if err != nil {
			return err
		}
		_, _ = c.in.Discard(len(data)) // which is buffered
	}
	return nil
}

// beginSkipping lets go of a refused frame. The rest of it is read and dropped rather
// than the connection closed, which would lose the messages that were sent after it.
func (c *connection) beginSkipping() {
	c.release()
	c.deadline, c.skipping = time.Now().Add(c.patience), true
}

func (c *connection) skipUntil(mark byte) error {
	for c.beginSkipping(); ; {
		if _, err := c.in.ReadSlice(mark); !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

func (c *connection) skip(size int) error {
	c.beginSkipping()
	_, err := c.in.Discard(size)
	return err
}

func (c *connection) write(data []byte) error {
	if err := c.socket.SetWriteDeadline(time.Now().Add(c.patience)); err != nil {
		return err
	}
	_, err := c.socket.Write(data)
	return err
}
