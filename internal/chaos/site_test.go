//go:build chaos

package chaos

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/stacktest"
	"github.com/credence-health/credence/schemas"
)

const (
	password       = mark + "-password"
	sessionTimeout = 3 * time.Second
)

func startRedis(t *testing.T, settings ...string) *stacktest.Server {
	return stacktest.NewRedis(t, append(settings, "requirepass "+password, "masterauth "+password)...)
}

func redisURL(scheme, rest string) string { return scheme + "://:" + password + "@" + rest }

func redisAdmin(t *testing.T, server *stacktest.Server) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: server.Addr(), Password: password, ReadTimeout: time.Minute})
	t.Cleanup(func() { client.Close() })
	return client
}

// A site is one installation: a namespace, a store, workers, and a producer
// that remembers all it has sent.
type site struct {
	*hospital
	t     *testing.T
	kafka consumers.Kafka
	redis consumers.Redis

	producer *kgo.Client
	admin    *kadm.Client
	keyless  bool
	sent     []message

	detour  []string  // variables that only the workers get
	workers []*worker // all that were ever started
	results *results
}

// newSite makes a site with a Redis of its own.
func newSite(t *testing.T, kafka broker) *site {
	return newSiteOn(t, kafka, redisURL("redis", startRedis(t).Addr()))
}

func newSiteOn(t *testing.T, kafka broker, url string) *site {
	s := openSite(t, kafka, rand.Text()[:10], url)
	eventually(t, "the topics", func() error { return s.kafka.EnsureTopics(t.Context(), schemas.Topics()...) })
	return s
}

// openSite creates no topics.
func openSite(t *testing.T, kafka broker, namespace, url string) *site {
	s := &site{
		hospital: newHospital(*seed), t: t,
		kafka: consumers.Kafka{Brokers: kafka.addrs(), Namespace: namespace, Partitions: 3},
		redis: consumers.Redis{URL: consumers.Secret(url)},
	}
	s.producer = s.client()
	s.admin = kadm.NewClient(s.producer)
	s.results = newResults()
	t.Cleanup(func() {
		for i, w := range s.workers {
			wantPrivate(t, "a worker's output", w.stdout.String()+w.stderr.String())
			if t.Failed() && i >= len(s.workers)-3 {
				t.Logf("with -chaos.seed=%d, worker %d said last:\n%s", *seed, i, w.stderr.tail())
			}
		}
	})
	return s
}

// client is idempotent and never gives up, so each message is on its topic once.
func (s *site) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(s.kafka.Brokers...), kgo.MetadataMinAge(100 * time.Millisecond), kgo.UnknownTopicRetries(-1),
		kgo.RecordPartitioner(kgo.UniformBytesPartitioner(2<<10, false, true, nil)),
		kgo.ProducerBatchMaxBytes(1 << 28), kgo.BrokerMaxWriteBytes(1 << 29), kgo.MaxBufferedRecords(1 << 20),
	}, options...)...)
	check(s.t, err)
	s.t.Cleanup(client.Close)
	return client
}

func (s *site) topic(name string) string { return s.kafka.Namespace + "." + name }

// onEachBroker waits for a change to reach all brokers, each of which learns of
// it in its own time. A new client asks the one broker that it was given.
func (s *site) onEachBroker(what string, try func(*kadm.Client) error) {
	s.t.Helper()
	for _, broker := range s.kafka.Brokers {
		eventually(s.t, what, func() error {
			client := s.client(kgo.SeedBrokers(broker))
			defer client.Close()
			return try(kadm.NewClient(client))
		})
	}
}

// alter changes a setting of a topic.
func (s *site) alter(topic, key, value string) {
	s.t.Helper()
	_, err := s.admin.AlterTopicConfigs(s.t.Context(), []kadm.AlterConfig{{Name: key, Value: &value}}, s.topic(topic))
	check(s.t, err)
	s.onEachBroker(key, func(admin *kadm.Client) error {
		configs, err := connect.TopicConfigs(s.t.Context(), admin, s.topic(topic))
		return errors.Join(err, unless(configs[key] == value, "it is %s", configs[key]))
	})
}

// records encodes messages and counts them as sent.
func (s *site) records(messages []message) []*kgo.Record {
	records := make([]*kgo.Record, len(messages))
	for i, m := range messages {
		n := len(s.sent)
		topic, value, err := m.encode(n)
		check(s.t, err)
		records[i] = &kgo.Record{Topic: s.topic(topic), Value: value}
		if !s.keyless {
			records[i].Key = []byte(cmp.Or(m.key, fmt.Sprint(mark, n%97)))
		}
		s.sent = append(s.sent, m)
	}
	return records
}

// send returns once Kafka has acknowledged the messages.
func (s *site) send(messages []message) {
	s.t.Helper()
	for batch := range slices.Chunk(messages, 5000) {
		check(s.t, s.producer.ProduceSync(s.t.Context(), s.records(batch)...).FirstErr())
	}
}

// post is send without the wait. The methods ask and wait make up for that.
func (s *site) post(messages []message) {
	for _, record := range s.records(messages) {
		s.producer.Produce(s.t.Context(), record, func(_ *kgo.Record, err error) {
			if err != nil && s.t.Context().Err() == nil {
				s.t.Error(err)
			}
		})
	}
}

// feed sends the hospital's next n messages.
func (s *site) feed(n int) { s.t.Helper(); s.send(s.take(n)) }

// ask ends the hospital's first phase, once Kafka has all of it.
func (s *site) ask() {
	check(s.t, s.producer.Flush(s.t.Context()))
	s.startAsking()
}

// busy keeps the workers fed until w has taken something, and returns with more
// input on its way. A fault that follows lands in the middle of work.
func (s *site) busy(w *worker) {
	s.t.Helper()
	before := w.taken()
	eventually(s.t, "a worker to take input", func() error {
		s.feed(50)
		return unless(w.taken() > before, "it has taken none")
	})
	s.post(s.take(2000))
}

func (s *site) env() []string {
	return []string{
		"CREDENCE_BROKERS=" + strings.Join(s.kafka.Brokers, ","), "CREDENCE_NAMESPACE=" + s.kafka.Namespace,
		"CREDENCE_REDIS=" + string(s.redis.URL), "CREDENCE_SESSION_TIMEOUT=" + sessionTimeout.String(),
		fmt.Sprint("CREDENCE_PARTITIONS=", s.kafka.Partitions),
	}
}

// credence starts a command with the site's settings.
func (s *site) credence(args ...string) *process {
	return command(s.t, s.env(), append([]string{binary}, args...)...).start()
}

// serve starts a worker, with a cap on its memory.
func (s *site) serve(flags ...string) *worker { return s.serveCapped(size(1024, 2048), flags...) }

func (s *site) serveCapped(mebibytes int, flags ...string) *worker {
	w := &worker{addr: freeAddr(s.t)}
	w.process = command(s.t, append(s.env(), s.detour...), append(capped(mebibytes, binary, "serve", "--listen", w.addr), flags...)...).start()
	s.workers = append(s.workers, w)
	return w
}

// wait returns the status once all that was sent is processed and its results are out.
func (s *site) wait() (status consumers.Status) {
	s.t.Helper()
	check(s.t, s.producer.Flush(s.t.Context()))
	p := s.credence("status", "--wait", (patience() - 10*time.Second).String(), "--format", "json").wantExit(0)
	wantPrivate(s.t, "status", p.stdout.String()+p.stderr.String())
	check(s.t, json.Unmarshal([]byte(p.stdout.String()), &status))
	return status
}

// awaitMembers waits for the consumer group to settle with n workers.
func (s *site) awaitMembers(n int) {
	s.t.Helper()
	eventually(s.t, "the group", func() error {
		groups, err := s.admin.DescribeGroups(s.t.Context(), s.kafka.Namespace)
		group := groups[s.kafka.Namespace]
		return errors.Join(err, unless(len(group.Members) == n && (group.State == "Stable" || n == 0), "it is %s with %d members, want %d", group.State, len(group.Members), n))
	})
}

// awaitCheckpoint waits until the store is more than a journal.
func (s *site) awaitCheckpoint() {
	s.t.Helper()
	eventually(s.t, "a checkpoint", func() error { return unless(s.wait().Store.Checkpoint > 0, "there is none") })
}
