package producers_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// A broker is a Kafka cluster in memory, with franz-go as the other party.
type broker struct {
	*kfake.Cluster
	t        *testing.T
	ctx      context.Context
	settings producers.Kafka
}

func newBroker(t *testing.T) *broker {
	t.Helper()
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(2))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return &broker{cluster, t, ctx, producers.Kafka{Brokers: cluster.ListenAddrs(), Namespace: "test", Partitions: 3}}
}

func (b *broker) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *broker) client(opts ...kgo.Opt) *kgo.Client {
	b.t.Helper()
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(b.settings.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	b.must(err)
	b.t.Cleanup(client.Close)
	return client
}

func (b *broker) createTopic(name string, partitions int32, configs map[string]*string) {
	b.t.Helper()
	_, err := kadm.NewClient(b.client()).CreateTopic(b.ctx, partitions, 1, configs, name)
	b.must(err)
}

func (b *broker) publisher() *producers.Publisher {
	b.t.Helper()
	p, err := producers.NewPublisher(b.ctx, b.settings)
	b.must(err)
	b.t.Cleanup(func() { p.Close() })
	return p
}

// records returns all that a topic holds, by partition and offset.
func (b *broker) records(topic string) (records []*kgo.Record) {
	b.t.Helper()
	client := b.client(kgo.ConsumeTopics(topic))
	ends, err := kadm.NewClient(client).ListEndOffsets(b.ctx, topic)
	b.must(err)
	total := 0
	ends.Each(func(end kadm.ListedOffset) { total += int(end.Offset) })
	for len(records) < total {
		fetches := client.PollFetches(b.ctx)
		b.must(fetches.Err())
		records = append(records, fetches.Records()...)
	}
	slices.SortStableFunc(records, func(x, y *kgo.Record) int { return int(x.Partition - y.Partition) })
	return records
}

// watchProduce lists the topics of the requests to produce, without repeats in a row.
func (b *broker) watchProduce() (topics func() []string) {
	var mu sync.Mutex
	var seen []string
	b.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		mu.Lock()
		defer mu.Unlock()
		produce := request.(*kmsg.ProduceRequest)
		if produce.Acks != -1 {
			b.t.Errorf("acks is %d, not all", produce.Acks)
		}
		seen = append(seen, strings.TrimPrefix(produce.Topics[0].Topic, "test."))
		return nil, nil, false
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Compact(slices.Clone(seen))
	}
}

const brokersWords = "ask the platform team"

// failProduce answers the next request to produce with an error.
func (b *broker) failProduce(code *kerr.Error, meanwhile func()) {
	b.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		meanwhile()
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: code.Code, ErrorMessage: new(brokersWords)}}}}
		return response, nil, true
	})
}

func (b *broker) publishText(p *producers.Publisher, text string) (refused []string) {
	b.t.Helper()
	items := newReader(b.t, none).Stream(b.ctx, "in", strings.NewReader(text))
	b.must(p.PublishItems(b.ctx, items, func(item producers.Item) { refused = append(refused, fmt.Sprint(item.Origin, " ", item.Err)) }))
	return refused
}

func TestPublishRoutesAndKeys(t *testing.T) {
	b := newBroker(t)
	want := map[string][2]string{ // the key and the value on each topic
		"experiences":             {"a", experience("a")},
		"ratings":                 {"r", `{"type":"rating","id":"r","time":"2026-03-04T00:00:00Z","provider":"h","level":4.5}`},
		"malpractice-reports":     {"c", `{"type":"report","id":"c","time":"2026-03-04T00:00:00Z","practitioner":"d","severity":"low"}`},
		"aliases":                 {"d", `{"type":"alias","id":"d","time":"2026-03-04T00:00:00Z","kind":"practitioner","same_as":["e"]}`},
		"accesses":                {"p", accessAt("2026-03-04T00:00:00Z")},
		"records":                 {"p", `{"type":"record","id":"r","patient":"p","fields":[{"name":"x"}]}`},
		"audit-commands":          {"p", `{"type":"audit_command","id":"a","time":"2026-03-04T00:00:00Z","patient":"p"}`},
		"recommendation-requests": {"p", `{"type":"recommendation_request","id":"q","patient":"p"}`},
		"fhir":                    {"Patient/p", `{"resourceType":"Patient","id":"p"}`},
	}
	var text string
	for _, message := range want {
		text += message[1] + "\n"
	}
	if refused := b.publishText(b.publisher(), text+"broken\n"); !slices.Equal(refused, []string{"in:10 not a JSON object"}) {
		t.Errorf("refused: %q", refused)
	}
	for topic, message := range want {
		records := b.records("test." + topic)
		if len(records) != 1 || [2]string{string(records[0].Key), string(records[0].Value)} != message || records[0].Attrs.CompressionType() == 0 {
			t.Errorf("%s holds %+v, want %q compressed", topic, records, message)
		}
	}
}

func TestEvidenceGoesBeforeQuestions(t *testing.T) {
	b := newBroker(t)
	topics := b.watchProduce()
	b.publishText(b.publisher(), `{"type":"recommendation_request","id":"q","patient":"p"}
{"type":"audit_command","id":"a","time":"2026-03-04","patient":"p"}
`+observation("1")+"\n"+experience("a"))
	if got, want := topics(), []string{"experiences", "fhir", "audit-commands", "recommendation-requests"}; !slices.Equal(got, want) {
		t.Errorf("the order was %q, want %q", got, want)
	}
}

func TestHistoryIsEvidenceAndKeepsItsPlaceAmongVersions(t *testing.T) {
	b := newBroker(t)
	command := func(id, more string) string {
		return `{"type":"audit_command","id":"` + id + `","time":"2026-03-04T00:00:00Z","patient":"p"` + more + "}"
	}
	asked, superseding, old := command("a", ""), command("a", `,"history":true`), command("b", `,"history":true`)
	b.publishText(b.publisher(), asked+superseding+old)
	var got []string
	for _, r := range b.records("test.audit-commands") {
		got = append(got, string(r.Value))
	}
	if want := []string{old, asked, superseding}; !slices.Equal(got, want) {
		t.Errorf("the topic holds %q, want %q", got, want)
	}
}

func TestNoQuestionFollowsAFailure(t *testing.T) {
	b := newBroker(t)
	p, failure := b.publisher(), errors.New("disk gone")
	err := p.PublishItems(b.ctx, func(yield func(producers.Item, error) bool) {
		_ = yield(producers.Item{Event: record("p", 0, 1)}, nil) && yield(producers.Item{}, failure)
	}, nil)
	if !errors.Is(err, failure) {
		t.Errorf("a failed read gave the error %v", err)
	}

	b.failProduce(kerr.TopicAuthorizationFailed, func() {})
	access := &schemas.Access{Time: time.Now(), Doctor: "d", Patient: "p"}
	if err := p.PublishAll(b.ctx, slices.Values([]schemas.Event{record("p", 0, 1), access})); err == nil || !strings.Contains(err.Error(), "test.accesses") {
		t.Errorf("refused evidence gave the error %v", err)
	}
	if records := b.records("test.records"); len(records) > 0 {
		t.Errorf("%d questions were sent", len(records))
	}
}

func TestOutageIsRetriedUntilClose(t *testing.T) {
	b := newBroker(t)
	p := b.publisher()
	b.failProduce(kerr.NotEnoughReplicas, func() {})
	b.must(p.Publish(b.ctx, record("p", 0, 1)))
	wantVersionsInOrder(t, b.records("test.records"), 1)

	ctx, giveUp := context.WithCancel(b.ctx)
	var attempts atomic.Int32
	b.failProduce(kerr.NotEnoughReplicas, func() {
		b.KeepControl()
		attempts.Add(1)
		giveUp()
	})
	if err := p.Publish(ctx, record("p", 1, 1)); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
	if b.must(p.Close()); attempts.Load() > 10 {
		t.Errorf("closing waited for %d attempts", attempts.Load())
	}
}

// record returns a version of a patient's record with fields of 1 kB that do not compress well.
func record(patient string, version, fields int) *schemas.Record {
	r := &schemas.Record{ID: "r", Patient: patient, Provider: fmt.Sprintf("v%05d", version)}
	random, noise := rand.NewChaCha8([32]byte{byte(version)}), make([]byte, 500)
	for range fields {
		_, _ = random.Read(noise) // it never fails
		r.Fields = append(r.Fields, schemas.Field{Name: hex.EncodeToString(noise[:250]), Display: hex.EncodeToString(noise[250:])})
	}
	return r
}

// wantVersionsInOrder checks what Credence relies on to find the later version.
func wantVersionsInOrder(t *testing.T, records []*kgo.Record, count int) {
	t.Helper()
	if len(records) != count {
		t.Errorf("the topic has %d records, want %d", len(records), count)
	}
	latest := map[string]*kgo.Record{}
	for _, r := range records {
		if before := latest[string(r.Key)]; before != nil &&
			(before.Partition != r.Partition || before.Timestamp.After(r.Timestamp) || string(before.Value) >= string(r.Value)) {
			t.Fatalf("%.70s at %d/%d follows %.70s at %d/%d", r.Value, r.Partition, r.Offset, before.Value, before.Partition, before.Offset)
		}
		latest[string(r.Key)] = r
	}
}

func TestVersionsKeepTheirOrder(t *testing.T) {
	b := newBroker(t)
	const count = 5000 // several batches, and more than is held in memory
	b.must(b.publisher().PublishAll(b.ctx, func(yield func(schemas.Event) bool) {
		for i := 0; i < count && yield(record(fmt.Sprint("p", i%7), i, 1)); i++ {
		}
	}))
	wantVersionsInOrder(t, b.records("test.records"), count)
}

func TestVersionsAndWithdrawalsShareAPartitionInFileOrder(t *testing.T) {
	b := newBroker(t)
	b.settings.Partitions = 50
	const composed, decomposed = "Zo\u00eb", "Zoe\u0308"
	const day = `"time":"2026-03-04T00:00:00Z"`
	versions := map[string][]string{
		"experiences": { // the doctor is corrected, and then the provider's share is taken back
			`{"type":"experience","id":"e",` + day + `,"provider":"h","practitioner":"d1","outcome":"bad"}`,
			`{"type":"experience","id":"e",` + day + `,"provider":"h","practitioner":"d2","outcome":"good"}`,
			`{"type":"experience","id":"e",` + day + `,"provider":"h","withdrawn":true}`,
		},
		"ratings": {
			`{"type":"rating","id":"1",` + day + `,"provider":"h","practitioner":"d","level":1,"rater":"r"}`,
			`{"type":"rating","id":"2",` + day + `,"provider":"h","level":2,"rater":"r"}`,
		},
		"records": {
			`{"type":"record","id":"r","patient":"` + composed + `","fields":[{"name":"x"}]}`,
			`{"type":"record","id":"r","patient":"` + decomposed + `","withdrawn":true}`,
		},
		"accesses": {
			`{"type":"access",` + day + `,"doctor":"d","patient":"` + composed + `"}`,
			`{"type":"access",` + day + `,"doctor":"d","patient":"` + decomposed + `","withdrawn":true}`,
		},
		"audit-commands": {
			`{"type":"audit_command","id":"a",` + day + `,"patient":"` + composed + `"}`,
			`{"type":"audit_command","id":"a",` + day + `,"patient":"` + decomposed + `","history":true}`,
			`{"type":"audit_command","id":"a",` + day + `,"patient":"` + composed + `","withdrawn":true}`,
		},
	}
	p := b.publisher()
	for topic, lines := range versions {
		var events []schemas.Event
		var want, got []string
		for _, line := range lines {
			event, err := new(schemas.Decoder).Decode([]byte(line), "")
			b.must(err)
			value, err := schemas.AppendEvent(nil, event)
			b.must(err)
			events, want = append(events, event), append(want, string(value))
		}
		b.must(p.PublishAll(b.ctx, slices.Values(events)))
		records := b.records("test." + topic)
		for _, r := range records {
			if r.Partition == records[0].Partition {
				got = append(got, string(r.Value))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("one partition of %s holds %q, want %q", topic, got, want)
		}
	}
}

func TestARefusalOfTheBrokerIsNotRetried(t *testing.T) {
	b := newBroker(t)
	p := b.publisher()
	for _, code := range []*kerr.Error{kerr.InvalidConfig, kerr.PolicyViolation} {
		b.failProduce(code, func() {}) // a second attempt would succeed
		if err := p.Publish(b.ctx, record("p", 0, 1)); err == nil || !strings.Contains(err.Error(), brokersWords) {
			t.Errorf("%s gave the error %v", code.Message, err)
		}
	}
}

func TestRefusedEventsCostOnlyThemselves(t *testing.T) {
	b := newBroker(t)
	b.createTopic("test.records", 1, map[string]*string{"max.message.bytes": new("20000")})
	var events []schemas.Event
	for i := range 60 {
		events = append(events, record("p", i, 1))
	}
	events[5], events[40], events[41] = &schemas.Record{ID: "no patient"}, record("p", 40, 100), nil
	refused, ok := errors.AsType[*producers.RefusedError](b.publisher().Publish(b.ctx, events...))
	if !ok {
		t.Fatal("nothing was refused")
	}
	causes := map[string]int{}
	for _, r := range refused.Refusals {
		causes[string(r.Err.Cause)] = r.Index
	}
	wantCounts(t, causes, map[string]int{"missing_field": 5, "over_limit": 40, "unknown_type": 41})
	wantVersionsInOrder(t, b.records("test.records"), 57)
}

func TestEventsUpToTheLimit(t *testing.T) {
	b := newBroker(t)
	widen := func(r *schemas.Record, bytes int) *schemas.Record {
		for i := range r.Fields {
			f := &r.Fields[i]
			f.Provider, f.Practitioner = f.Name[:bytes], f.Display[:bytes]
		}
		return r
	}
	err := b.publisher().Publish(b.ctx, widen(record("p", 0, 10_000), 300), widen(record("p", 1, 10_000), 320))
	if refused, ok := errors.AsType[*producers.RefusedError](err); !ok || refused.Count != 1 || !strings.Contains(err.Error(), "index 1: over the limit of 16 MiB") {
		t.Errorf("the error is %v", err)
	}
	if messages := b.tail("records"); len(messages) != 1 || len(messages[0].Value) < 15<<20 {
		t.Errorf("%d messages arrived", len(messages))
	}
}
