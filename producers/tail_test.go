package producers_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/credence-health/credence/producers"
)

const tailed = "test.reputation"

func (b *broker) tail(topics ...string) (messages []producers.Message) {
	b.t.Helper()
	for m, err := range producers.Tail(b.ctx, b.settings, topics, false) {
		b.must(err)
		messages = append(messages, m)
	}
	return messages
}

func (b *broker) wantTail(want ...string) {
	b.t.Helper()
	var got []string
	for _, m := range b.tail("reputation") {
		got = append(got, string(m.Value))
	}
	if !slices.Equal(got, want) {
		b.t.Errorf("tail gave %q, want %q", got, want)
	}
}

// produce keys each value by its first letter.
func (b *broker) produce(client *kgo.Client, partition int32, values ...string) {
	b.t.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: tailed, Partition: partition, Key: []byte(value[:1]), Value: []byte(value)})
	}
	b.must(client.ProduceSync(b.ctx, records...).FirstErr())
}

func TestTailReadsToThePresentEnd(t *testing.T) {
	b := newBroker(t)
	b.createTopic(tailed, 3, nil)
	b.wantTail()

	client, sent := b.client(), time.UnixMilli(1774384200123)
	b.produce(client, 0, "trimmed", "kept")
	b.must(client.ProduceSync(b.ctx, &kgo.Record{
		Topic: tailed, Partition: 2, Timestamp: sent, Value: []byte("v"), Headers: []kgo.RecordHeader{{Key: "ce_id", Value: []byte("7")}},
	}).FirstErr())
	_, err := kadm.NewClient(client).DeleteRecords(b.ctx, kadm.Offsets{tailed: {0: {Topic: tailed, At: 1}}})
	b.must(err)
	b.wantTail("kept", "v")

	messages := b.tail(tailed)
	if m := messages[0]; m.Offset != 1 || string(m.Key) != "k" {
		t.Errorf("the first message is %+v", m)
	}
	if m := messages[1]; m.Topic != tailed || m.Partition != 2 || !m.Time.Equal(sent) || m.Key != nil ||
		len(m.Headers) != 1 || m.Headers[0].Key != "ce_id" || string(m.Headers[0].Value) != "7" {
		t.Errorf("the second message is %+v", m)
	}
}

func TestTailShowsOnlyWhatWasCommitted(t *testing.T) {
	b := newBroker(t)
	b.createTopic(tailed, 1, nil)
	plain, one, other := b.client(), b.client(kgo.TransactionalID("one")), b.client(kgo.TransactionalID("other"))
	begin := func(client *kgo.Client, values ...string) {
		b.must(client.BeginTransaction())
		b.produce(client, 0, values...)
	}
	begin(one, "aborted")
	begin(other, "committed beside it")
	b.produce(plain, 0, "plain")
	b.must(one.EndTransaction(b.ctx, kgo.TryAbort))
	b.must(other.EndTransaction(b.ctx, kgo.TryCommit))
	begin(one, "committed after it")
	b.must(one.EndTransaction(b.ctx, kgo.TryCommit))
	begin(one, "aborted", "at the end")
	b.must(one.EndTransaction(b.ctx, kgo.TryAbort))
	want := []string{"committed beside it", "plain", "committed after it"}
	b.wantTail(want...)

	begin(other, "still open")
	b.wantTail(want...)
}

// The stable offset then follows an aborted message, whose marker lies beyond it.
func TestTailEndsWhereNoMessageMarksTheEnd(t *testing.T) {
	b := newBroker(t)
	b.createTopic(tailed, 1, nil)
	b.produce(b.client(), 0, "plain")
	aborted, open := b.client(kgo.TransactionalID("aborted")), b.client(kgo.TransactionalID("open"))
	for _, client := range []*kgo.Client{aborted, open} {
		b.must(client.BeginTransaction())
		b.produce(client, 0, "uncommitted")
	}
	b.must(aborted.EndTransaction(b.ctx, kgo.TryAbort))
	b.wantTail("plain")
}

func TestTailOutlastsAnOutageAndAMovedLeader(t *testing.T) {
	b := newBroker(t)
	b.createTopic(tailed, 2, nil)
	client := b.client()
	b.produce(client, 0, "before")
	b.produce(client, 1, "after")
	var got []string
	for m, err := range producers.Tail(b.ctx, b.settings, []string{tailed}, false) {
		b.must(err)
		if got = append(got, string(m.Value)); len(got) == 1 {
			b.must(b.MoveTopicPartition(tailed, 1, 1-b.LeaderFor(tailed, 1)))
			for _, key := range []kmsg.Key{kmsg.Fetch, kmsg.Metadata} {
				b.ControlKey(int16(key), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, errors.New("hang up"), true })
			}
		}
	}
	if !slices.Equal(got, []string{"before", "after"}) {
		t.Errorf("tail gave %q", got)
	}
}

func TestTailFollowsANewTopicAndPartition(t *testing.T) {
	b := newBroker(t)
	b.createTopic("test.reliability", 1, nil)
	b.must(b.client().ProduceSync(b.ctx, &kgo.Record{Topic: "test.reliability", Value: []byte("old")}).FirstErr())
	for m, err := range producers.Tail(b.ctx, b.settings, []string{"reputation", "reliability"}, true) {
		b.must(err)
		switch string(m.Value) {
		case "old":
			b.createTopic(tailed, 1, nil)
			b.produce(b.client(), 0, "new topic")
		case "new topic":
			_, err := kadm.NewClient(b.client()).CreatePartitions(b.ctx, 1, tailed)
			b.must(err)
			b.produce(b.client(), 1, "new partition")
		case "new partition":
			return
		}
	}
	t.Error("following ended early")
}

func TestTailStepsOverCompactedOffsets(t *testing.T) {
	b := newBroker(t)
	b.createTopic(tailed, 1, map[string]*string{"cleanup.policy": new("compact")})
	client := b.client()
	b.produce(client, 0, "a1", "b1", "c1")
	b.produce(client, 0, "a2")
	b.produce(client, 0, "c2")
	b.produce(client, 0, "a3")
	b.produce(client, 0, "d1")
	b.Compact()
	b.wantTail("b1", "c2", "a3", "d1")
}

func TestTailFollows(t *testing.T) {
	b := newBroker(t)
	b.createTopic(tailed, 2, nil)
	client := b.client()
	b.produce(client, 1, "first")
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel()
	var got []string
	var last error
	for m, err := range producers.Tail(ctx, b.settings, []string{"reliability", "reputation"}, true) {
		if last = err; err != nil {
			continue
		}
		switch got = append(got, string(m.Value)); len(got) {
		case 1:
			b.produce(client, 0, "second")
		case 2:
			b.produce(client, 1, "third")
		default:
			cancel()
		}
	}
	if !slices.Equal(got, []string{"first", "second", "third"}) || !errors.Is(last, context.Canceled) {
		t.Errorf("following gave %q, then %v", got, last)
	}
}

func TestTailNamesWhatIsWrong(t *testing.T) {
	b := newBroker(t)
	for topic, want := range map[string]string{"verdicts": "the topics are experiences", "reliability": "--namespace", "reputation": "allowed to read"} {
		var last error
		for _, last = range producers.Tail(b.ctx, b.settings, []string{topic}, false) {
		}
		if last == nil || !strings.Contains(last.Error(), want) {
			t.Errorf("%s gave the error %v", topic, last)
		}
	}
}
