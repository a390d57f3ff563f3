package consumers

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

func (b *kafkaBroker) poll(ctx context.Context) (runs []fetched, err error) {
	fetches := b.client.PollRecords(ctx, maxPollMessages)
	b.unpacker.unpacked.Store(0)
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		run := fetched{Partition: b.partition(p.Topic, p.Partition), records: p.Records}
		_, lostGroup := errors.AsType[*kgo.ErrGroupSession](p.Err)
		switch {
		case p.Err == nil, errors.Is(p.Err, errPollFull):
		case lostGroup && !isRefusal(p.Err): // the client joins again by itself
		case p.Topic != "" && isParseError(p.Err):
			run.failure = p.Err
		case err == nil:
			err = fmt.Errorf("fetch %s/%d: %w", p.Topic, p.Partition, p.Err)
		}
		if len(run.records) > 0 || run.failure != nil {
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

func (b *kafkaBroker) replay(ctx context.Context, from state.Offsets, visit func([]fetched) (bool, error)) error {
	for idle := 0; ; idle++ {
		for p, offset := range from {
			var run fetched
			err := b.retry(ctx, "fetch", func() (err error) {
				run, err = b.read(ctx, p, offset, maxFetchBytes)
				return err
			})
			if err != nil {
				return err
			}
			if len(run.records) == 0 {
				continue
			}
			idle, from[p] = 0, run.next()
			if enough, err := visit([]fetched{run}); enough || err != nil {
				return err
			}
		}
		if err := sleep(ctx, time.Duration(min(idle, 10))*100*time.Millisecond); err != nil {
			return err
		}
	}
}

func (b *kafkaBroker) stableOffsets(ctx context.Context) state.Offsets {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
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

func (b *kafkaBroker) reconnects() uint64 { return b.connects.Load() }

// A connectCounter counts the connections that clients have made.
type connectCounter struct{ atomic.Uint64 }

// OnBrokerConnect implements [kgo.HookBrokerConnect].
func (c *connectCounter) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err == nil {
		c.Add(1)
	}
}
