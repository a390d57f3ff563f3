package consumers_test

import (
	"bytes"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/stacktest"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// A diskCluster is a fake Kafka whose disk a test can copy and put back.
type diskCluster struct {
	*cluster
	dir string
}

func newDiskCluster(t *testing.T) *diskCluster {
	dir := t.TempDir()
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DataDir(dir))
	check(t, err)
	c := &diskCluster{newCluster(t, fake.ListenAddrs(), "redis://"+miniredis.RunT(t).Addr(), "test"), dir}
	c.fake = fake
	t.Cleanup(func() { c.fake.Close() })
	return c
}

func (c *diskCluster) restartOn(dir string) {
	var err error
	c.dir = dir
	c.fake, err = kfake.NewCluster(kfake.Ports(int(netip.MustParseAddrPort(c.kafka.Brokers[0]).Port())), kfake.DataDir(dir))
	check(c.t, err)
}

// snapshot returns a function that takes Kafka back to the present moment. That
// calls meanwhile with a cluster at another address, out of the workers' reach.
func (c *diskCluster) snapshot() (restore func(meanwhile func(*cluster))) {
	saved := c.t.TempDir()
	c.fake.Close()
	check(c.t, os.CopyFS(saved, os.DirFS(c.dir)))
	c.restartOn(c.dir)
	return func(meanwhile func(*cluster)) {
		c.fake.Close()
		hidden, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DataDir(saved))
		check(c.t, err)
		elsewhere := newCluster(c.t, hidden.ListenAddrs(), "", "test")
		elsewhere.fake = hidden
		meanwhile(elsewhere)
		hidden.Close()
		c.restartOn(saved)
	}
}

// producer returns a client that writes where it is told: to partition 0 by default.
func (c *cluster) producer(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(c.kafka.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	check(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

// sendRecords writes n records of one patient to partition 0, all with one key.
func (c *cluster) sendRecords(producer *kgo.Client, prefix string, n int) {
	for i := range n {
		value := fmt.Appendf(nil, `{"id":"%s-%d","patient":"p","fields":[{"name":"n"}]}`, prefix, i)
		check(c.t, producer.ProduceSync(c.t.Context(), &kgo.Record{Topic: c.topic("records"), Key: []byte("p"), Value: value}).FirstErr())
	}
}

// stopping runs a worker, and returns a function that waits for it to give up.
func (c *cluster) stopping() (why func() error) {
	stopped := make(chan error, 1)
	go func() { stopped <- c.mustStop(consumers.Settings{Now: today}) }()
	return func() error { return <-stopped }
}

func mustSay(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got %v, want an error with %q", err, phrase)
		}
	}
}

func (c *cluster) mustHaveRecords(want int) consumers.Totals {
	c.t.Helper()
	totals := c.wait().Totals
	if totals.Records != want {
		c.t.Fatalf("the state has %d records, want %d", totals.Records, want)
	}
	return totals
}

func TestALostTailStopsWorkersUntilItIsAccepted(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name               string
		refill             int
		running, newLeader bool
	}{
		{"refilled past our offset", 15, false, false},
		{"refilled up to our offset", 10, false, false},
		{"refilled in part", 4, false, false},
		{"under a running worker", 15, true, false},
		{"by a new leader", 15, false, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			c, settings := newDiskCluster(t), consumers.Settings{Now: today}
			c.sendRecords(c.producer(), "kept", 20)
			restore := c.snapshot()
			c.sendRecords(c.producer(), "lost", 10)
			var why func() error
			if test.running {
				why = c.stopping()
				c.wait()
			} else {
				c.serveOnce("")
			}
			restore(func(hidden *cluster) {
				if test.newLeader {
					check(t, hidden.fake.MoveTopicPartition(c.topic("records"), 0, 0))
				}
				hidden.sendRecords(hidden.producer(), "new", test.refill)
			})
			phrases := []string{c.topic("records"), "has lost messages", "partition 0", "--accept-gaps"}
			if test.running {
				mustSay(t, why(), phrases...)
			}
			mustSay(t, c.mustStop(settings), phrases...)

			stop := c.start(consumers.WorkerOptions{AcceptGaps: true}, settings)
			c.awaitRecords(30 + test.refill)
			if taken := c.wait().Totals.Taken[schemas.TypeRecord]; test.newLeader && taken != 45 {
				t.Errorf("%d records were taken, want 45: the leader epoch tells where the loss began", taken)
			}
			check(t, stop())
			c.start(consumers.WorkerOptions{}, settings)
			c.sendRecords(c.producer(), "later", 1)
			c.mustHaveRecords(31 + test.refill)
			clear(c.read)
			answered := map[string]bool{}
			for _, m := range c.messages(schemas.Topic{Name: "reliability"}) {
				answered[string(m.Key)] = true
			}
			if len(answered) != 31+test.refill {
				t.Errorf("%d records have a result on the topic, want all %d", len(answered), 31+test.refill)
			}
		})
	}
}

func (c *cluster) awaitRecords(want int) {
	c.t.Helper()
	stacktest.Eventually(c.t, "take the records", func() error {
		if got := c.wait().Totals.Records; got != want {
			return fmt.Errorf("the state has %d, want %d", got, want)
		}
		return nil
	})
}

func TestALossIsRememberedOnceItsTracesAreGone(t *testing.T) {
	t.Parallel()
	c, settings := newDiskCluster(t), consumers.Settings{Now: today}
	restore := c.snapshot()
	c.sendRecords(c.producer(), "lost", 3)
	c.serveOnce("")
	restore(func(hidden *cluster) { hidden.sendRecords(hidden.producer(), "new", 5) })
	mustSay(t, c.mustStop(settings), "has lost messages")
	check(t, c.fake.DeleteRecords(c.topic("records"), 0, 3))
	mustSay(t, c.mustStop(settings), "has lost messages")
}

func TestLostResultsAreGivenAgainAndNoOthers(t *testing.T) {
	t.Parallel()
	for _, running := range []bool{false, true} {
		t.Run(fmt.Sprint("running=", running), func(t *testing.T) {
			t.Parallel()
			c := newDiskCluster(t)
			c.serveOnce(story)
			c.publish(parseEvents(t, `{"type":"rating","id":"r","time":"2026-12-01","provider":"lab","level":3}
5 {"type":"record","id":"r#","patient":"ann","fields":[{"name":"x"}]}
{"type":"audit_command","id":"a","time":"2026-12-01","patient":"ann"}
{"type":"recommendation_request","id":"q","patient":"ann"}`))
			restore := c.snapshot()
			stop := c.start(consumers.WorkerOptions{}, consumers.Settings{Now: today})
			keys := func() (keys []string) {
				c.wait()
				for _, m := range c.messages(schemas.ResultTopics()...) {
					key := fmt.Sprintf("%s %s", m.Topic, m.Key)
					if m.Topic == c.topic("audit-results") || m.Topic == c.topic("recommendations") {
						key += " " + headerOf(m, schemas.HeaderID) // a patient may have got it before the loss
					}
					keys = append(keys, key)
				}
				return slices.Sorted(slices.Values(keys))
			}
			read := map[string]map[int32]int64{}
			for topic, offsets := range c.read {
				read[topic] = maps.Clone(offsets)
			}
			lost := keys()
			if !running {
				check(t, stop())
			}
			restore(func(*cluster) {})
			if c.read = read; !running {
				c.withWorker()
			}
			var again []string
			stacktest.Eventually(t, "give the results again", func() error {
				if again = append(again, keys()...); len(again) < len(lost) {
					return fmt.Errorf("got %q", again)
				}
				return nil
			})
			if slices.Sort(again); len(lost) < 8 || !slices.Equal(again, lost) {
				t.Errorf("got %q, want the lost %q", again, lost)
			}
		})
	}
}

func (c *cluster) setPolicy(topic, policy string) {
	altered, err := kadm.NewClient(c.client).AlterTopicConfigs(c.t.Context(), []kadm.AlterConfig{{Name: "cleanup.policy", Value: &policy}}, c.topic(topic))
	check(c.t, err)
	check(c.t, altered[0].Err)
}

func TestCompactionIsRefused(t *testing.T) {
	t.Parallel()
	c, settings := fakeCluster(t), consumers.Settings{Now: today}
	why := c.stopping()
	c.sendRecords(c.producer(), "r", 5)
	c.mustHaveRecords(5)
	c.setPolicy("records", "compact")
	mustSay(t, why(), c.topic("records"), "is compacted", "cleanup.policy")
	mustSay(t, c.mustStop(settings), c.topic("records"), "is compacted", "cleanup.policy")

	c.fake.Compact()
	c.setPolicy("records", "delete")
	c.serveOnce("") // the store has all that was removed
	c.wipe()
	mustSay(t, c.mustStop(settings), c.topic("records"), "--accept-gaps")
	c.start(consumers.WorkerOptions{AcceptGaps: true}, settings)
	c.mustHaveRecords(2) // the fake compacts all but the last batch
}

func TestARebuildStopsAtHolesButNotAtAbortedMessages(t *testing.T) {
	t.Parallel()
	c := fakeCluster(t)
	producer := c.producer(kgo.TransactionalID("ehr"))
	for i, commit := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		check(t, producer.BeginTransaction())
		c.sendRecords(producer, fmt.Sprint(i), 3)
		check(t, producer.EndTransaction(t.Context(), commit))
	}
	for _, key := range []string{"first", "same", "same", "last"} {
		check(t, c.producer().ProduceSync(t.Context(), &kgo.Record{Topic: c.topic("ratings"), Key: []byte(key), Value: []byte(rating)}).FirstErr())
	}
	stop := c.start(consumers.WorkerOptions{}, consumers.Settings{Now: today})
	if totals := c.mustHaveRecords(6); totals.Refused != 0 {
		t.Errorf("%d were refused, want none", totals.Refused)
	}
	check(t, stop())
	c.setPolicy("ratings", "compact")
	c.fake.Compact()
	c.setPolicy("ratings", "delete")
	c.wipe()
	mustSay(t, c.mustStop(consumers.Settings{Now: today}), c.topic("ratings"), "has holes", "partition 0 lacks offsets 1 to 1")
}

// A tamperer is a compressor that changes what it has compressed.
type tamperer struct {
	kgo.Compressor
	tamper func(compressed []byte) []byte
}

func (c tamperer) Compress(dst *bytes.Buffer, src []byte, flags ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	compressed, codec := c.Compressor.Compress(dst, src, flags...)
	return c.tamper(slices.Clone(compressed)), codec
}

func TestOddBatchesAreReadOrGetOneDeadLetter(t *testing.T) {
	t.Parallel()
	pad := func(n int) func([]byte) []byte { return func(b []byte) []byte { return append(b, make([]byte, n)...) } }
	garble := func(b []byte) []byte { return bytes.Repeat([]byte{0xff}, len(b)) }
	cutShort := func([]byte) []byte { return []byte{2, 1 << 2, 0x7e, 0} } // snappy for a record that claims 63 bytes and has one
	for _, test := range []struct {
		name           string
		codec          kgo.CompressionCodec
		tamper         func([]byte) []byte
		readable, last bool
	}{
		{"gzip and 16 zeros", kgo.GzipCompression(), pad(16), true, false},
		{"gzip and 3 zeros", kgo.GzipCompression(), pad(3), true, false},
		{"lz4 and 16 zeros", kgo.Lz4Compression(), pad(16), true, false},
		{"garbled gzip", kgo.GzipCompression(), garble, false, false},
		{"garbled zstd at the end", kgo.ZstdCompression(), garble, false, true},
		{"broken records", kgo.SnappyCompression(), cutShort, false, false},
		{"broken records at the end", kgo.SnappyCompression(), cutShort, false, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			c := fakeCluster(t)
			compressor, err := kgo.DefaultCompressor(test.codec)
			check(t, err)
			odd := c.producer(kgo.WithCompressor(tamperer{compressor, test.tamper}), kgo.ManualFlushing())
			c.sendRecords(c.producer(), "before", 2)
			for i := range 3 {
				value := fmt.Appendf(nil, `{"id":"odd-%d","patient":"p","fields":[{"name":"n"}]}%999s`, i, "")
				odd.Produce(t.Context(), &kgo.Record{Topic: c.topic("records"), Value: value}, nil)
			}
			check(t, odd.Flush(t.Context()))
			if test.last {
				c.withWorker()
				c.wait()
			}
			c.sendRecords(c.producer(), "after", 2)
			if !test.last {
				c.withWorker()
			}
			records, details := 7, []string(nil)
			if !test.readable {
				records, details = 4, []string{"offsets 2 to 4"}
			}
			c.mustHaveRecords(records)
			if test.readable {
				tailed := 0
				for _, err := range producers.Tail(t.Context(), c.kafka, []string{"records"}, false) {
					check(t, err)
					tailed++
				}
				if tailed != records {
					t.Errorf("Tail gives %d messages, want %d", tailed, records)
				}
			}
			if letters := c.messages(schemas.DeadLetterTopic()); !slices.EqualFunc(letters, details, func(m *kgo.Record, want string) bool {
				return strings.HasPrefix(headerOf(m, schemas.HeaderErrorDetail), want)
			}) {
				t.Errorf("got %d dead letters, want those that begin %q", len(letters), details)
			}
		})
	}
}
