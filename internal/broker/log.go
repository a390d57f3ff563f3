package broker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/state"
)

// How much a fetch asks for. A broker sends at least one whole batch.
const (
	OneBatch      = 1
	MaxFetchBytes = 4 << 20
)

// fetchTimeout leaves room for the largest batch on a slow link.
const fetchTimeout = 30 * time.Second

// A LogReader reads any offset of any partition, outside the consumer group. It
// is slower than a consumer, but accounts for every offset: see [batchWalk].
//
// It has a client of its own, or its fetches would queue behind the consumer's long polls.
type LogReader struct {
	Inspector    *kgo.Client
	namespace    string
	decompressor kgo.Decompressor

	topicsMu sync.Mutex
	topics   map[string]kmsg.MetadataResponseTopic // as last described, by name without the namespace
	stale    map[string]bool                       // a request that relied on that has failed
}

// NewLogReader makes its client with the options. The caller closes that.
func NewLogReader(namespace string, options ...kgo.Opt) (*LogReader, error) {
	decompressor, err := newDecompressor()
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(options...)
	return &LogReader{
		Inspector: client, namespace: namespace, decompressor: decompressor,
		topics: map[string]kmsg.MetadataResponseTopic{}, stale: map[string]bool{},
	}, err
}

// NoNamespace is for reading the topics of others, which go by their full names.
const NoNamespace = ""

func prefixOf(namespace string) string {
	if namespace == NoNamespace {
		return ""
	}
	return namespace + "."
}

func (r *LogReader) fullName(topic string) string { return prefixOf(r.namespace) + topic }

// Read returns about maxBytes of a partition, with a flaw for each offset left out and not aborted.
func (r *LogReader) Read(ctx context.Context, p state.Partition, from int64, maxBytes int32) (Run, error) {
	for {
		// Only input waits for transactions: we open none on the other topics.
		w, err := r.fetch(ctx, p, from, maxBytes, r.namespace == NoNamespace || IsInput(p.Topic))
		if err != nil || len(w.run.Records) > 0 || w.next == from {
			return w.run, err
		}
		from, maxBytes = w.next, MaxFetchBytes // all of that was aborted
	}
}

// MarkAt says what it can of the message that is now at an offset.
func (r *LogReader) MarkAt(ctx context.Context, p state.Partition, offset int64) (state.Mark, error) {
	w, err := r.fetch(ctx, p, offset, OneBatch, false)
	if err != nil || len(w.run.Records) == 0 {
		return state.Mark{Offset: offset, Epoch: -1}, err
	}
	mark := w.run.Mark(w.run.Records[0]) // a flaw that goes past the offset has its epoch at least
	mark.Offset = offset
	return mark, nil
}

// Divergence returns an offset before which a partition is as it was.
//
// The end of the mark's leader epoch is where a later leader began to write
// (KIP-320). That is too late if the log also went back within the epoch, so
// the first message that is newer than the mark's counts too.
func (r *LogReader) Divergence(ctx context.Context, p state.Partition, mark state.Mark) (int64, error) {
	r.distrust(p)
	described, err := r.describe(ctx, p)
	if err != nil {
		return 0, err
	}
	leader, err := connect.Leader(described, p.Number)
	if err != nil || mark.Epoch < 0 || mark.Epoch >= leader.LeaderEpoch {
		return 0, err
	}
	topic := r.fullName(p.Topic)
	epochs, err := kadm.NewClient(r.Inspector).OffsetForLeaderEpoch(ctx, kadm.OffsetForLeaderEpochRequest{topic: {p.Number: mark.Epoch}})
	epoch := epochs[topic][p.Number]
	if err := errors.Join(err, epoch.Err); err != nil {
		return 0, fmt.Errorf("find the end of leader epoch %d of %s/%d: %w", mark.Epoch, topic, p.Number, err)
	}
	if epoch.EndOffset < 0 || epoch.EndOffset > mark.Offset {
		return 0, nil
	}
	newer, err := r.OffsetsSince(ctx, p.Topic, time.UnixMilli(mark.Millis+1))
	return min(epoch.EndOffset, newer[p]), err
}

// OffsetsSince returns each partition's first offset from a time on, or else its end.
func (r *LogReader) OffsetsSince(ctx context.Context, topic string, since time.Time) (state.Offsets, error) {
	listed, err := kadm.NewClient(r.Inspector).ListOffsetsAfterMilli(ctx, max(0, since.UnixMilli()), r.fullName(topic))
	if err := errors.Join(err, listed.Error()); err != nil {
		return nil, fmt.Errorf("list offsets of %s by time: %w", r.fullName(topic), err)
	}
	offsets := state.Offsets{}
	listed.Each(func(o kadm.ListedOffset) {
		offsets[state.Partition{Topic: topic, Number: o.Partition}] = max(0, o.Offset)
	})
	return offsets, nil
}

// fetch makes one attempt, and walks the batches that it gets.
func (r *LogReader) fetch(ctx context.Context, p state.Partition, from int64, maxBytes int32, committed bool) (*batchWalk, error) {
	w := &batchWalk{run: Run{Partition: p}, topic: r.fullName(p.Topic), next: from, decompressor: r.decompressor}
	reply, err := r.request(ctx, p, from, maxBytes, committed)
	if errors.Is(err, kerr.OffsetOutOfRange) {
		err = fmt.Errorf("%w: %w", ErrTopicChanged, err)
	}
	if err != nil {
		r.distrust(p)
		return w, fmt.Errorf("fetch %s/%d@%d: %w", w.topic, p.Number, from, err)
	}
	w.end, w.aborted = reply.HighWatermark, reply.AbortedTransactions
	w.walk(reply.RecordBatches)
	return w, nil
}

func (r *LogReader) request(ctx context.Context, p state.Partition, from int64, maxBytes int32, committed bool) (*kmsg.FetchResponseTopicPartition, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	topic, err := r.describe(ctx, p)
	if err != nil {
		return nil, err
	}
	return connect.Fetch{Topic: topic, Partition: p.Number, From: from, MaxBytes: maxBytes, Committed: committed}.Send(ctx, r.Inspector)
}

func (r *LogReader) distrust(p state.Partition) {
	r.topicsMu.Lock()
	defer r.topicsMu.Unlock()
	r.stale[p.Topic] = true
}

// describe returns the id and the leaders of a partition's topic. It asks again only
// if they are in doubt, and fails if a topic of ours has been recreated.
func (r *LogReader) describe(ctx context.Context, p state.Partition) (kmsg.MetadataResponseTopic, error) {
	r.topicsMu.Lock()
	before, known := r.topics[p.Topic]
	stale := r.stale[p.Topic]
	r.topicsMu.Unlock()
	if !stale && int(p.Number) < len(before.Partitions) {
		return before, nil
	}
	topic, err := r.leaders(ctx, p.Topic)
	if err != nil {
		return topic, err
	}
	if known && topic.TopicID != before.TopicID && r.namespace != NoNamespace {
		return topic, ErrTopicChanged
	}
	r.topicsMu.Lock()
	defer r.topicsMu.Unlock()
	r.topics[p.Topic], r.stale[p.Topic] = topic, false
	return topic, nil
}

// leaders asks a broker, since the client's cache may name an earlier leader.
func (r *LogReader) leaders(ctx context.Context, name string) (topic kmsg.MetadataResponseTopic, err error) {
	topics, err := connect.DescribeTopics(ctx, r.Inspector, r.fullName(name))
	if err != nil {
		return topic, err
	}
	if len(topics) == 0 || topics[0].ErrorCode == kerr.UnknownTopicOrPartition.Code {
		return topic, ErrTopicChanged
	}
	return topics[0], kerr.ErrorForCode(topics[0].ErrorCode)
}
