package consumers_test

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/schemas"
)

const rating = `{"id":"r","time":"2026-12-01","provider":"lab","level":3}`

func TestWorkerLogsWhereAnUnknownKeyIsAndNotItsName(t *testing.T) {
	t.Parallel()
	c := fakeCluster(t)
	var log bytes.Buffer
	stop := c.start(consumers.WorkerOptions{}, consumers.Settings{Now: today, Log: slog.New(slog.NewTextHandler(&log, nil))})
	c.send(&kgo.Record{Topic: c.topic("ratings"), Value: []byte(`{"hiv_status":true,` + rating[1:])})
	c.wait()
	check(t, stop())
	if got := log.String(); strings.Contains(got, "hiv") || !strings.Contains(got, "unknown key") || !strings.Contains(got, "test.ratings/") {
		t.Errorf("the log says:\n%s", got)
	}
}

func TestWorkerStepsOverABatchThatIsTooLargeToUnpack(t *testing.T) {
	t.Parallel()
	c := fakeCluster(t)
	producer, err := kgo.NewClient(kgo.SeedBrokers(c.kafka.Brokers...), kgo.ProducerBatchMaxBytes(80<<20), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	check(t, err)
	defer producer.Close()
	for _, padding := range []int{0, 64 << 20, 0} {
		message := &kgo.Record{Topic: c.topic("ratings"), Value: append(bytes.Repeat([]byte(" "), padding), rating...)}
		check(t, producer.ProduceSync(t.Context(), message).FirstErr())
	}
	c.withWorker()
	if totals := c.wait().Totals; totals.Refused != 1 || totals.Taken[schemas.TypeRating] != 2 {
		t.Errorf("got %+v, want one refused and the ratings around it taken", totals)
	}
	if letters := c.messages(schemas.DeadLetterTopic()); len(letters) != 1 || !strings.Contains(headerOf(letters[0], schemas.HeaderErrorDetail), "offsets 1 to 1 is over the limit of 64 MiB") {
		t.Errorf("got %d dead letters, want one that names the offsets and the limit", len(letters))
	}
}

// A worker that wakes from a pause can write old vectors, and then joins the group again.
func TestARebalanceMendsTheVectors(t *testing.T) {
	t.Parallel()
	c := fakeCluster(t)
	c.withWorker()(parseEvents(t, story))
	redis := c.redisClient()
	check(t, redis.HSet(t.Context(), "test:practitioner:tony", "experiences", "old").Err())
	added, err := kadm.NewClient(c.client).CreatePartitions(t.Context(), 1, c.topic("aliases"))
	check(t, errors.Join(err, added.Error()))
	for began := time.Now(); time.Since(began) < time.Minute && redis.HGet(t.Context(), "test:practitioner:tony", "experiences").Val() == "old"; {
		time.Sleep(20 * time.Millisecond)
	}
	mustShowVectors(t, c)
}

// Stepping over such a batch covers all offsets before it too. That is right only
// while the client holds its error back until it has handed those messages over.
func TestMessagesAheadOfABatchThatIsTooLargeAllCount(t *testing.T) {
	t.Parallel()
	c := fakeCluster(t)
	producer, err := kgo.NewClient(kgo.SeedBrokers(c.kafka.Brokers...), kgo.ProducerBatchMaxBytes(80<<20),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	check(t, err)
	defer producer.Close()
	ahead := make([]*kgo.Record, 40_000) // more than one poll takes
	for i := range ahead {
		ahead[i] = &kgo.Record{Topic: c.topic("ratings"), Value: []byte(rating)}
	}
	check(t, producer.ProduceSync(t.Context(), ahead...).FirstErr())
	check(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: c.topic("ratings"), Value: bytes.Repeat([]byte(" "), 64<<20)}).FirstErr())
	c.withWorker()
	if totals := c.wait().Totals; totals.Refused != 1 || totals.Taken[schemas.TypeRating] != int64(len(ahead)) {
		t.Errorf("got %d ratings and %d refusals, want %d and 1", totals.Taken[schemas.TypeRating], totals.Refused, len(ahead))
	}
}

func TestWorkerWarnsOfInputTopicsThatDropMessages(t *testing.T) {
	t.Parallel()
	c := fakeCluster(t)
	for topic, config := range map[string]kadm.AlterConfig{
		"ratings": {Name: "retention.ms", Value: new("604800000")},
		"records": {Name: "retention.bytes", Value: new("1000000")},
	} {
		altered, err := kadm.NewClient(c.client).AlterTopicConfigs(t.Context(), []kadm.AlterConfig{config}, c.topic(topic))
		check(t, err)
		check(t, altered[0].Err)
	}
	var log bytes.Buffer
	stop := c.start(consumers.WorkerOptions{}, consumers.Settings{Log: slog.New(slog.NewTextHandler(&log, nil))})
	c.wait()
	check(t, stop())
	if got := log.String(); strings.Count(got, "drops messages") != 2 ||
		!strings.Contains(got, `test.ratings has="retention.ms=604800000"`) || !strings.Contains(got, `test.records has="retention.bytes=1000000"`) {
		t.Errorf("the log says:\n%s", got)
	}
}

// A snapshot from before a change of settings names workers that are long gone.
func TestWorkerGoesOnAfterARollbackToOtherSettings(t *testing.T) {
	t.Parallel()
	c := fakeCluster(t)
	drive, seen := c.withWorker(), newReader(t)
	seen.take(drive(parseEvents(t, story)))
	check(t, c.redisClient().HSet(t.Context(), "test:{journal}:head", "settings", "earlier", "seen", 1).Err())
	mustSee(t, seen.take(drive(parseEvents(t, complaint))), "record sara/mole uncertain [uncertain] was reliable")
}
