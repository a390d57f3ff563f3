package consumers

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/state"
)

// errSteppedOver ends a session, since the client will not read on in a
// partition where it met such a batch. The next session starts behind it.
var errSteppedOver = errors.New("refused a batch that cannot be read")

// reread takes the offsets of a run that leaves some out, or that ends in
// something the client cannot parse, by a way of reading that says why.
func (in *intake) reread(ctx context.Context, doubtful broker.Run) error {
	to := in.offsetOf(doubtful.Partition) + 1
	if len(doubtful.Records) > 0 {
		to = doubtful.Next()
		if doubtful.Failure != nil {
			to++
		}
	}
	unreadable, err := in.takeSlowly(ctx, doubtful.Partition, to)
	switch {
	case err != nil || doubtful.Failure == nil:
		return err
	case unreadable:
		return errSteppedOver
	}
	return fmt.Errorf("fetch %s: %w", in.nameOf(doubtful.Partition), doubtful.Failure)
}

// unblock takes a partition on if a flaw is next in it, and reports whether a
// message is next instead. The client reports neither a hole nor a batch that it
// can parse in part, and where no message follows one, no run shows it either.
func (in *intake) unblock(ctx context.Context, p state.Partition) (readable bool, err error) {
	run, err := in.read(ctx, p, broker.OneBatch)
	if err != nil || len(run.Records) == 0 {
		return false, err
	}
	if _, flawed := run.Flaws[run.Records[0].Offset]; !flawed {
		return true, nil
	}
	unreadable, err := in.takeSlowly(ctx, p, run.Next())
	if err == nil && unreadable {
		err = errSteppedOver
	}
	return false, err
}

// takeSlowly takes a partition at least up to an offset, and on for as long as
// it has flaws, so that many of them cost one new session. It reports whether
// any was an unreadable batch.
func (in *intake) takeSlowly(ctx context.Context, p state.Partition, to int64) (unreadable bool, err error) {
	if err := in.rereading.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer in.rereading.Release(1)
	for flawed := false; flawed || in.offsetOf(p) < to; {
		run, err := in.read(ctx, p, broker.MaxFetchBytes)
		if err != nil {
			return unreadable, err
		}
		if len(run.Records) == 0 {
			break
		}
		if err := in.takeChecked(ctx, run); err != nil {
			return unreadable, err
		}
		flawed = len(run.Flaws) > 0
		for _, flaw := range run.Flaws {
			unreadable = unreadable || flaw.Unreadable != nil
		}
	}
	return unreadable, nil
}

// read returns what the journal lacks next of a partition.
func (in *intake) read(ctx context.Context, p state.Partition, maxBytes int32) (run broker.Run, err error) {
	err = in.outages.retry(ctx, "fetch", func() (err error) {
		run, err = in.broker.Read(ctx, p, in.offsetOf(p), maxBytes)
		return err
	})
	return run, err
}

// stepOver gives an unreadable batch its dead letter. A hole stops the worker
// unless the operator accepts it: verdicts would change for want of the events.
func (in *intake) stepOver(f broker.Flaw, standIn *kgo.Record) error {
	switch {
	case f.Unreadable != nil:
		in.refuse(standIn, f.Unreadable)
	case !in.acceptGaps:
		return fmt.Errorf("%w: the topic %s has holes, as compaction leaves: partition %d lacks offsets %d to %d, which the store has not read; %s",
			broker.ErrStop, standIn.Topic, standIn.Partition, f.First, standIn.Offset, gapRemedy)
	case !in.warnedOfHoles[standIn.Topic]:
		in.warnedOfHoles[standIn.Topic] = true
		in.log.Warn("going on past holes", "topic", standIn.Topic, "partition", standIn.Partition, "from", f.First)
	}
	return nil
}
