package consumers_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/schemas"
)

func TestWorkerOnFakes(t *testing.T) { runWorkerTests(t, fakeCluster) }

// runWorkerTests covers what only the Kafka driver does.
func runWorkerTests(t *testing.T, open func(*testing.T) *cluster) {
	t.Parallel()
	for name, test := range map[string]func(*testing.T, *cluster){
		"dead letters":       testDeadLetters,
		"large results":      testLargeResults,
		"vectors in Redis":   testVectors,
		"rebuild":            testRebuild,
		"undo":               testUndo,
		"second FHIR server": testSecondServer,
		"erasure":            testErasure,
		"cases":              testCases,
		"two workers":        testTwoWorkers,
		"trimmed topic":      testTrimmed,
		"recreated topic":    testRecreated,
		"changed settings":   testChangedSettings,
		"CloudEvents heads":  testHeaders,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

const story = `3 {"type":"experience","id":"t#","time":"2026-12-01","practitioner":"tony","outcome":"good"}
{"type":"rating","id":"r","time":"2026-12-01","practitioner":"tony","level":4.7}
{"type":"record","id":"mole","patient":"sara","practitioner":"tony","fields":[{"name":"diagnosis"}]}
`

const complaint = `{"type":"report","id":"case","time":"2026-12-02","practitioner":"tony","severity":"extreme"}`

func headerOf(m *kgo.Record, key string) string {
	for _, h := range m.Headers {
		if h.Key == key {
			return string(h.Value)
		}
	}
	return ""
}

func (c *cluster) send(records ...*kgo.Record) {
	c.t.Helper()
	check(c.t, c.client.ProduceSync(c.t.Context(), records...).FirstErr())
}

func (c *cluster) limit(topic string, bytes int) {
	config := []kadm.AlterConfig{{Name: "max.message.bytes", Value: new(strconv.Itoa(bytes))}}
	admin := kadm.NewClient(c.client)
	altered, err := admin.AlterTopicConfigs(c.t.Context(), config, c.topic(topic))
	check(c.t, err)
	check(c.t, altered[0].Err)
	for taken := false; !taken; { // the broker applies it a moment after the controller
		described, err := admin.DescribeTopicConfigs(c.t.Context(), c.topic(topic))
		check(c.t, err)
		taken = slices.ContainsFunc(described[0].Configs, func(set kadm.Config) bool {
			return set.Key == config[0].Name && set.MaybeValue() == *config[0].Value
		})
	}
}

func (c *cluster) redisClient() redis.UniversalClient {
	client, err := c.redis.Client()
	check(c.t, err)
	c.t.Cleanup(func() { _ = client.Close() })
	return client
}

// wipe deletes all of the namespace that Redis holds.
func (c *cluster) wipe() {
	client := c.redisClient()
	keys, err := client.Keys(c.t.Context(), c.kafka.Namespace+":*").Result()
	check(c.t, err)
	check(c.t, client.Del(c.t.Context(), keys...).Err())
}

func mustSee(t *testing.T, news []string, want string) {
	t.Helper()
	if !slices.Contains(news, want) {
		t.Fatalf("got %q, want %q among it", news, want)
	}
}

// noise is text that does not compress.
func noise(n int) []byte {
	dice, text := rand.New(rand.NewPCG(1, uint64(n))), make([]byte, n)
	for i := range text {
		text[i] = byte('a' + dice.IntN(26))
	}
	return text
}

func testDeadLetters(t *testing.T, c *cluster) {
	c.limit("dead-letters", 100_000)
	c.withWorker()
	small := &kgo.Record{Topic: c.topic("ratings"), Key: []byte("k"), Value: []byte("{broken"), Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("7")}}}
	large := &kgo.Record{Topic: c.topic("ratings"), Key: []byte("k"), Value: noise(350_000)}
	c.send(small, large, &kgo.Record{Topic: c.topic("ratings"), Key: []byte("k"), Value: []byte(`{"id":"r","time":"2026-12-01","provider":"lab","level":3}`)})
	if totals := c.wait().Totals; totals.Refused != 2 || totals.Taken[schemas.TypeRating] != 1 {
		t.Errorf("got %+v, want two refused and the rating behind them taken", totals)
	}
	letters := c.messages(schemas.DeadLetterTopic())
	first := letters[0]
	got := []string{string(first.Key), string(first.Value), headerOf(first, "trace"), headerOf(first, schemas.HeaderErrorTopic), headerOf(first, schemas.HeaderErrorOffset), headerOf(first, schemas.HeaderErrorCause)}
	if want := []string{"k", "{broken", "7", c.topic("ratings"), "0", "malformed"}; !slices.Equal(got, want) {
		t.Errorf("the first letter has %q, want %q", got, want)
	}
	var joined []byte
	for _, part := range letters[1:] {
		joined = append(joined, part.Value...)
	}
	if len(letters) != 5 || !bytes.Equal(joined, large.Value) {
		t.Errorf("%d parts join to %d bytes, want 4 parts and the %d that were sent", len(letters)-1, len(joined), len(large.Value))
	}
}

func testLargeResults(t *testing.T, c *cluster) {
	c.limit("reliability", 100_000)
	c.withWorker()
	record := &schemas.Record{ID: "wide", Patient: "sara", Practitioner: "tony"}
	for name := range slices.Chunk(noise(400_000), 200) {
		record.Fields = append(record.Fields, schemas.Field{Name: string(name)})
	}
	parts, fields := c.step([]schemas.Event{record}), 0
	for i, result := range parts {
		r := result.(*schemas.Reliability)
		if r.Part != i+1 || r.Parts != len(parts) || r.Revision != parts[0].(*schemas.Reliability).Revision {
			t.Errorf("message %d is part %d of %d, revision %d", i+1, r.Part, r.Parts, r.Revision)
		}
		fields += len(r.Fields)
	}
	if len(parts) < 5 || fields != len(record.Fields) {
		t.Errorf("got %d fields in %d parts, want all %d", fields, len(parts), len(record.Fields))
	}
}

func testHeaders(t *testing.T, c *cluster) {
	c.withWorker()
	c.publish(parseEvents(t, story))
	c.wait()
	m := c.messages(schemas.ResultTopics()[0])[0]
	result, err := schemas.DecodeResult(m.Value)
	check(t, err)
	got := []string{string(m.Key), headerOf(m, "ce_specversion"), headerOf(m, "ce_id"), headerOf(m, "ce_source"), headerOf(m, "ce_type"), headerOf(m, "content-type")}
	want := []string{"sara/mole", "1.0", fmt.Sprint(result.(*schemas.Reliability).Revision, "-1"), "/" + c.kafka.Namespace, "credence.reliability", "application/json"}
	if !slices.Equal(got, want) || headerOf(m, "ce_time") == "" {
		t.Errorf("got %q, want %q and a time", got, want)
	}
}

func mustShowVectors(t *testing.T, c *cluster) {
	t.Helper()
	client := c.redisClient()
	tony := client.HGetAll(t.Context(), c.kafka.Namespace+":practitioner:tony").Val()
	community := client.HGetAll(t.Context(), c.kafka.Namespace+":community:practitioner").Val()
	got := fmt.Sprint(tony, community)
	if want := "map[experiences:3 0 ratings:0 0 0 0.3 0.7 reports:0 0 0 0 0] map[bad:0 base_rate:0.8 good:3]"; got != want {
		t.Errorf("Redis shows %s, want %s", got, want)
	}
}

func testVectors(t *testing.T, c *cluster) {
	c.withWorker()(parseEvents(t, story))
	mustShowVectors(t, c)
}

func testRebuild(t *testing.T, c *cluster) {
	drive, seen := c.withWorker(), newReader(t)
	seen.take(drive(parseEvents(t, story)))
	c.wipe()
	if again := c.results(); len(again) > 0 {
		t.Errorf("the rebuild said %q again", newReader(t).take(again))
	}
	mustShowVectors(t, c)
	mustSee(t, seen.take(drive(parseEvents(t, complaint))), "record sara/mole uncertain [uncertain] was reliable")
}

func testTwoWorkers(t *testing.T, c *cluster) {
	settings, seen := consumers.Settings{Now: today}, newReader(t)
	stop := c.start(consumers.WorkerOptions{}, settings)
	c.start(consumers.WorkerOptions{}, settings)
	seen.take(c.step(parseEvents(t, story+`200 {"type":"record","id":"r","patient":"p#","practitioner":"tony","fields":[{"name":"x"}]}`)))
	check(t, stop())
	revised := 0
	for _, line := range seen.take(c.step(parseEvents(t, complaint))) {
		revised += strings.Count(line, "was reliable")
	}
	if revised != 201 {
		t.Errorf("%d records were revised, want 201", revised)
	}
}

// mustNameRemedy checks that the worker stops over a topic, and goes on when told to.
func mustNameRemedy(t *testing.T, c *cluster, problem string) {
	t.Helper()
	settings := consumers.Settings{Now: today}
	err := c.mustStop(settings)
	for _, want := range []string{c.topic("ratings"), problem, "--accept-gaps"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %v, want an error with %q", err, want)
		}
	}
	c.start(consumers.WorkerOptions{AcceptGaps: true}, settings)
	c.publish(parseEvents(t, `{"type":"rating","id":"new","time":"2026-12-01","practitioner":"tony","level":5}`))
	if taken := c.wait().Totals.Taken[schemas.TypeRating]; taken != 2 {
		t.Errorf("%d ratings were taken, want the one before the gap and the one after", taken)
	}
}

func (c *cluster) serveOnce(input string) {
	stop := c.start(consumers.WorkerOptions{}, consumers.Settings{Now: today})
	c.step(parseEvents(c.t, input))
	check(c.t, stop())
}

func testTrimmed(t *testing.T, c *cluster) {
	c.serveOnce(story)
	c.publish(parseEvents(t, `{"type":"rating","id":"lost","time":"2026-12-01","practitioner":"tony","level":1}`))
	admin := kadm.NewClient(c.client)
	ends, err := admin.ListEndOffsets(t.Context(), c.topic("ratings"))
	check(t, err)
	_, err = admin.DeleteRecords(t.Context(), ends.Offsets())
	check(t, err)
	mustNameRemedy(t, c, "trimmed")
}

func testRecreated(t *testing.T, c *cluster) {
	c.serveOnce(story)
	_, err := kadm.NewClient(c.client).DeleteTopic(t.Context(), c.topic("ratings"))
	check(t, err)
	mustNameRemedy(t, c, "recreated")
}

func testChangedSettings(t *testing.T, c *cluster) {
	strict := consumers.Settings{Now: today, Model: consumers.DefaultModel()}
	strict.Model.Reliability.ReliableScore = 0.99
	stop, seen := c.start(consumers.WorkerOptions{}, consumers.Settings{Now: today}), newReader(t)
	seen.take(c.step(parseEvents(t, story)))
	if err := c.mustStop(strict); err == nil || !strings.Contains(err.Error(), "same model settings") {
		t.Fatalf("beside a worker with other settings: got %v", err)
	}
	check(t, stop())
	c.start(consumers.WorkerOptions{}, strict)
	mustSee(t, seen.take(c.results()), "record sara/mole uncertain [uncertain] was reliable")
}
