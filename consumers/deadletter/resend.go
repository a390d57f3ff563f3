package deadletter

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// headerFirstPublished is on a resent message: the timestamp in milliseconds,
// the partition and the offset that it had before. Versions are ordered by their
// first publication, so without it an old version would pass for a correction.
const (
	headerFirstPublished = "credence_first_published"
	firstPublishedFormat = "%d/%d@%d"
)

// FirstPublished returns the earliest stamp that a message has had. A header can
// make it earlier and never later, so none can make a version outlast its correction.
func FirstPublished(m *kgo.Record, topicRank uint8) schemas.Stamp {
	first := schemas.Stamp{Millis: m.Timestamp.UnixMilli(), Topic: topicRank, Partition: m.Partition, Offset: m.Offset}
	for _, h := range m.Headers {
		if h.Key != headerFirstPublished {
			continue
		}
		claimed := schemas.Stamp{Topic: topicRank}
		_, err := fmt.Sscanf(string(h.Value), firstPublishedFormat, &claimed.Millis, &claimed.Partition, &claimed.Offset)
		if err == nil && claimed.Millis > 0 && claimed.Partition >= 0 && claimed.Offset >= 0 && claimed.Compare(first) < 0 {
			first = claimed
		}
	}
	return first
}

// resent returns a letter's message, with the stamp of its first publication.
func (d Letter) resent() *kgo.Record {
	m := &kgo.Record{Topic: d.Topic, Key: d.Key, Value: d.Value, Headers: slices.Clone(d.Headers)}
	first := FirstPublished(&kgo.Record{Timestamp: d.Time, Partition: int32(d.Partition), Offset: d.Offset, Headers: m.Headers}, 0)
	m.Headers = append(slices.DeleteFunc(m.Headers, func(h kgo.RecordHeader) bool { return h.Key == headerFirstPublished }),
		broker.Header(headerFirstPublished, fmt.Sprintf(firstPublishedFormat, max(first.Millis, 1), first.Partition, first.Offset)))
	return m
}

// lookUpPublished returns the timestamp of a letter's message from its topic.
// Failing that it returns the zero time, with which the message replaces no other version.
func (d Letter) lookUpPublished(ctx context.Context, logs *broker.LogReader, namespace string) time.Time {
	mark, err := logs.MarkAt(ctx, state.Partition{Topic: strings.TrimPrefix(d.Topic, namespace+"."), Number: int32(d.Partition)}, d.Offset)
	if err != nil || mark.Digest != broker.ContentDigest(&kgo.Record{Key: d.Key, Value: d.Value}) {
		return time.Time{}
	}
	return time.UnixMilli(mark.Millis)
}

var errNotInput = errors.New("its topic is no input of this namespace")

// Resend publishes the letters' original messages to the topics that they came
// from, and returns how many Kafka acknowledged. Each keeps its place among the
// versions of its event, so it cannot undo a correction that followed it.
//
// It calls refused for a letter that cannot be sent, and goes on with the others.
func Resend(ctx context.Context, kafka connect.Kafka, letters iter.Seq2[Letter, error], refused func(Letter, error)) (sent int, err error) {
	options, err := kafka.Franz()
	if err != nil {
		return 0, err
	}
	logs, err := broker.NewLogReader(kafka.Namespace, append(options,
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytes(2*schemas.MaxMessageBytes), // the broker took it once
		kgo.RecordDeliveryTimeout(time.Minute),
	)...)
	if err != nil {
		return 0, err
	}
	defer logs.Inspector.Close()
	for letter, err := range letters {
		if err != nil {
			return sent, err
		}
		// Whoever can write a dead letter must not get to write anywhere through us.
		if !slices.ContainsFunc(schemas.InputTopics(), func(t schemas.Topic) bool { return t.In(kafka.Namespace) == letter.Topic }) {
			refused(letter, errNotInput)
			continue
		}
		if letter.Time.IsZero() {
			letter.Time = letter.lookUpPublished(ctx, logs, kafka.Namespace)
		}
		// One at a time, so that a message too large takes no other with it.
		switch err := logs.Inspector.ProduceSync(ctx, letter.resent()).FirstErr(); {
		case errors.Is(err, kerr.MessageTooLarge), errors.Is(err, kerr.RecordListTooLarge):
			refused(letter, err)
		case err != nil:
			return sent, fmt.Errorf("resend %s: %w", letter.Origin(), err)
		default:
			sent++
		}
	}
	return sent, nil
}
