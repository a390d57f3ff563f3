//go:build chaos

package chaos

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/stacktest"
	"github.com/credence-health/credence/schemas"
)

// testCompactedInput lets the broker's cleaner remove the one report that makes
// a doctor's record unreliable, since later reports on him share its key.
func testCompactedInput(t *testing.T, kafka broker) {
	store := startRedis(t)
	s := newSiteOn(t, kafka, redisURL("redis", store.Addr()))
	const topic = "malpractice-reports"
	report := func(id any, severity string) string {
		return fmt.Sprintf(`{"id":"%v","time":%q,"practitioner":"tony","severity":%q}`, id, today.Add(-time.Hour).Format(time.RFC3339), severity)
	}
	w := s.serve()
	s.sendLines(topic, report("grave", "extreme"))
	s.sendLines("records", recordLines("r", 1)...)
	s.wantAnswered(1)
	if verdict := s.results.first["r-0"]; verdict != schemas.Unreliable {
		t.Fatalf("the verdict is %q, so the test would show nothing", verdict)
	}

	s.alter(topic, "segment.ms", "100")
	s.alter(topic, "min.cleanable.dirty.ratio", "0.01")
	s.alter(topic, "cleanup.policy", "compact")
	compacted := []string{s.topic(topic), "is compacted", "set its cleanup.policy to delete"}
	w.wantExit(1, compacted...)
	sent := 0
	eventually(t, "the cleaner", func() error {
		sent++
		s.sendLines(topic, report(sent, "none"))
		reader := s.client(kgo.ConsumeTopics(s.topic(topic)))
		defer reader.Close()
		oldest := reader.PollRecords(t.Context(), 1).Records()
		return unless(len(oldest) == 1 && oldest[0].Offset > 0, "the first report is still there")
	})
	check(t, redisAdmin(t, store).FlushAll(t.Context()).Err())
	s.serve().wantExit(1, compacted...)

	before := s.read().count
	s.alter(topic, "cleanup.policy", "delete")
	s.serve().wantExit(1, s.topic(topic), "has holes", "partition 0 lacks offsets 0 to", "--accept-gaps")
	if after := s.read().count; after != before {
		t.Errorf("the rebuild gave %d results before it stopped", after-before)
	}
	s.serve("--accept-gaps").awaitReady()
	s.sendLines("records", recordLines("later", 1)...)
	s.wantAnswered(2)
}

// A padder is a compressor that writes zeros after the stream.
type padder struct {
	kgo.Compressor
	zeros int
}

func (p padder) Compress(dst *bytes.Buffer, src []byte, flags ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	compressed, codec := p.Compressor.Compress(dst, src, flags...)
	return slices.Concat(compressed, make([]byte, p.zeros)), codec
}

// testPaddedBatches requires that every batch is read which the broker acknowledges.
func testPaddedBatches(t *testing.T, kafka broker) {
	s := newSite(t, kafka)
	s.serve()
	acknowledged := 0
	for name, codec := range map[string]kgo.CompressionCodec{
		"gzip": kgo.GzipCompression(), "lz4": kgo.Lz4Compression(), "snappy": kgo.SnappyCompression(), "zstd": kgo.ZstdCompression(),
	} {
		compressor, err := kgo.DefaultCompressor(codec)
		check(t, err)
		for _, zeros := range []int{1, 16} {
			producer := s.client(kgo.WithCompressor(padder{compressor, zeros}), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableIdempotentWrite(), kgo.RecordRetries(3))
			// The client compresses only what gets smaller by it.
			value := recordLines(fmt.Sprint(name, zeros), 1)[0] + strings.Repeat(" ", 1000)
			switch err := producer.ProduceSync(t.Context(), &kgo.Record{Topic: s.topic("records"), Value: []byte(value)}).FirstErr(); {
			case err == nil:
				acknowledged++
			case name == "gzip":
				t.Fatalf("the broker refuses gzip with %d zeros, so the test would show nothing: %v", zeros, err)
			default:
				t.Logf("the broker refuses %s with %d zeros: %v", name, zeros, err)
			}
		}
	}
	s.sendLines("records", recordLines("after", 2)...)
	s.wantAnswered(acknowledged + 2)
	if letters := s.listLetters(); len(letters) > 0 {
		t.Errorf("got the dead letters %v", letters)
	}
}

// testDeadProducer leaves a transaction open on every input topic, and then
// follows two of the remedies that are named.
func testDeadProducer(t *testing.T, kafka broker) {
	s := newSite(t, kafka)
	w := s.serve()
	s.sendLines("aliases", `{"id":"a","time":"2024-01-01","kind":"provider","same_as":["x","y"]}`)
	s.wait()
	transactional := func() *kgo.Client {
		return s.client(kgo.TransactionalID(s.kafka.Namespace), kgo.TransactionTimeout(10*time.Minute), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	}
	producer, topics := transactional(), schemas.InputTopics()
	check(t, producer.BeginTransaction())
	for _, topic := range topics {
		check(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: s.topic(topic.Name), Value: []byte(mark)}).FirstErr())
	}
	producer.Close() // this ends no transaction
	s.sendLines("records", recordLines("behind", 1)...)

	awaitBlocked := func(topics []schemas.Topic) {
		t.Helper()
		eventually(t, "the gauge", func() error {
			_, text, err := w.get("/metrics")
			for _, topic := range topics {
				series := fmt.Sprintf(`credence_barrier_blocked_seconds{cause="open_transaction",partition="0",topic=%q}`, topic.Name)
				err = errors.Join(err, unless(strings.Contains(text, series), "it lacks %s", series))
			}
			got := strings.Count(text, "credence_barrier_blocked_seconds{")
			return errors.Join(err, unless(got == len(topics), "it has %d series, want %d", got, len(topics)))
		})
	}
	awaitBlocked(topics)
	abort := fmt.Sprintf("abort --topic %s --partition 0 --start-offset 1", s.topic("aliases"))
	eventually(t, "the log", func() error {
		return unless(strings.Contains(w.stderr.String(), "kafka-transactions.sh "+abort), "it does not name the remedy")
	})
	s.credence("status", "--wait=2s").wantExit(1, "not all results are out", "for an open transaction on ")
	wantPhrases(t, s.table("status"), "for an open transaction on ", "/0, from offset ", "restart it with the same transactional.id",
		fmt.Sprint(len(topics)-3, " other partitions"))

	tool := []string{"java", "-XX:TieredStopAtLevel=1", "-cp", stacktest.KafkaJars(t) + "/*", "org.apache.kafka.tools.TransactionsCommand", "--bootstrap-server", kafka.Addr()}
	command(t, nil, append(tool, strings.Fields(abort)...)...).start().wantExit(0)
	awaitBlocked(slices.DeleteFunc(topics, func(topic schemas.Topic) bool { return topic.Name == "aliases" }))

	_, _, err := transactional().ProducerID(t.Context())
	check(t, err)
	awaitBlocked(nil)
	s.wantAnswered(1)
	if status := s.wait(); status.Totals.Refused > 0 {
		t.Errorf("%d aborted messages were read", status.Totals.Refused)
	}
}
