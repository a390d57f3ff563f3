package broker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/state"
)

// Poll returns the next committed messages of the assigned partitions, markers included.
func (b *Client) Poll(ctx context.Context) (runs []Run, err error) {
	fetches := b.client.PollRecords(ctx, maxPollMessages)
	b.unpacker.unpacked.Store(0)
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		run := Run{Partition: b.partition(p.Topic, p.Partition), Records: p.Records}
		_, lostGroup := errors.AsType[*kgo.ErrGroupSession](p.Err)
		switch {
		case p.Err == nil, errors.Is(p.Err, errPollFull):
		case lostGroup && !IsRefusal(p.Err): // the client joins again by itself
		case p.Topic != "" && isParseError(p.Err):
			run.Failure = p.Err
		case err == nil:
			err = fmt.Errorf("fetch %s/%d: %w", p.Topic, p.Partition, p.Err)
		}
		if len(run.Records) > 0 || run.Failure != nil {
			runs = append(runs, run)
		}
	})
	return runs, err
}

// isParseError reports whether a partition's error may be about its bytes. The
// client has no type for those, so this rules out the others.
func isParseError(err error) bool {
	_, fromBroker := errors.AsType[*kerr.Error](err)
	_, lost := errors.AsType[*kgo.ErrDataLoss](err)
	return !fromBroker && !lost
}

// Replay reads partitions from some offsets, outside the group, until visit has had enough.
func (b *Client) Replay(ctx context.Context, from state.Offsets, visit func([]Run) (bool, error)) error {
	for idle := 0; ; idle++ {
		for p, offset := range from {
			var run Run
			err := b.retry(ctx, "fetch", func() (err error) {
				run, err = b.Read(ctx, p, offset, MaxFetchBytes)
				return err
			})
			if err != nil {
				return err
			}
			if len(run.Records) == 0 {
				continue
			}
			idle, from[p] = 0, run.Next()
			if enough, err := visit([]Run{run}); enough || err != nil {
				return err
			}
		}
		select {
		case <-time.After(time.Duration(min(idle, 10)) * 100 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// StableOffsets returns where each input partition's oldest open transaction begins, or else its end.
func (b *Client) StableOffsets(ctx context.Context) state.Offsets {
	ctx, cancel := context.WithTimeout(ctx, ListTimeout)
	defer cancel()
	stable := state.Offsets{}
	listed, _ := kadm.NewClient(b.client).ListCommittedOffsets(ctx, b.inputNames()...) // on an error it has those that were listed
	listed.Each(func(o kadm.ListedOffset) {
		if o.Err == nil {
			stable[b.partition(o.Topic, o.Partition)] = o.Offset
		}
	})
	return stable
}

// Reconnects grows with every connection to Kafka.
func (b *Client) Reconnects() uint64 { return b.connects.Load() }

// A connectCounter counts the connections that clients have made.
type connectCounter struct{ atomic.Uint64 }

// OnBrokerConnect implements [kgo.HookBrokerConnect].
func (c *connectCounter) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err == nil {
		c.Add(1)
	}
}
