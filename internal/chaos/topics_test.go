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

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/stacktest"
	"github.com/credence-health/credence/schemas"
)

// TestTopicsOnThreeBrokers runs before the parallel tests, so that their brokers
// and these are never up together.
func TestTopicsOnThreeBrokers(t *testing.T) {
	plugins := t.TempDir()
	command(t, nil, "javac", "-proc:none", "-cp", stacktest.KafkaJars(t)+"/*", "-d", plugins, "testdata/Policy.java").start().wantExit(0)
	t.Setenv("STACK_KAFKA_PLUGINS", plugins)
	kafka := startCluster(t, "create.topic.policy.class.name=Policy")

	t.Run("all up", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T, broker){
			"replicas":         testReplicas,
			"capped messages":  testCappedMessages,
			"refused topics":   testRefusedTopics,
			"producer's clock": testProducersClock,
			"ledgers":          testUnfitLedgers,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, kafka)
			})
		}
	})
	t.Run("one down", func(t *testing.T) { testBrokerLost(t, kafka) })
}

// emptySite is a site with no topics yet. Those that it gets have one partition, to be quick.
func emptySite(t *testing.T, kafka broker, namespace string) *site {
	s := openSite(t, kafka, namespace, redisURL("redis", startRedis(t).Addr()))
	s.kafka.Partitions = 1
	return s
}

func allTopics() []schemas.Topic { return append(schemas.Topics(), connect.LedgerTopics()...) }

// wantShape checks the replicas, min.insync.replicas and max.message.bytes of topics.
func (s *site) wantShape(replicas, inSync, maxBytes int, topics ...schemas.Topic) {
	s.t.Helper()
	want := fmt.Sprint(replicas, inSync, maxBytes, " LogAppendTime")
	for _, topic := range topics {
		name, got := s.topic(topic.Name), ""
		eventually(s.t, name, func() error {
			details, err := s.admin.ListTopics(s.t.Context(), name)
			configs, configsErr := connect.TopicConfigs(s.t.Context(), s.admin, name)
			got = fmt.Sprintf("%d %s %s %s", details[name].Partitions.NumReplicas(),
				configs["min.insync.replicas"], configs["max.message.bytes"], configs["message.timestamp.type"])
			return errors.Join(err, details.Error(), configsErr)
		})
		if got != want {
			s.t.Errorf("%s has %s, want %s", name, got, want)
		}
	}
}

func testReplicas(t *testing.T, kafka broker) {
	s := emptySite(t, kafka, "defaults")
	w := s.serve()
	w.awaitAccepted(s.createToken(), "/v1/patients/p/records") // a read, for the log of reads
	s.wantShape(3, 2, 17<<20, allTopics()...)

	thrifty := emptySite(t, kafka, "thrifty")
	thrifty.createToken()
	thrifty.wantShape(2, 1, 17<<20, schemas.Topic{Name: "ledger"})

	// What was asked for stays, and a worker with default settings names it.
	single := emptySite(t, kafka, "single")
	single.credence("token", "create", "--role=officer", "--replication=1").wantExit(0)
	warned := single.serve()
	warned.awaitReady()
	single.wantShape(1, 1, 17<<20, schemas.Topic{Name: "ledger"})
	if text := warned.stderr.String(); !strings.Contains(text, "1 of 3 replicas") || !strings.Contains(text, "single.ledger") {
		t.Errorf("the worker does not name the single replica:\n%s", text)
	}
	if w.awaitReady(); strings.Contains(w.stderr.String(), "remedy") {
		t.Errorf("the worker finds fault with its own topics:\n%s", w.stderr.String())
	}
}

// testProducersClock has a producer whose clock is far ahead, and then a
// correction from one whose clock is right.
func testProducersClock(t *testing.T, kafka broker) {
	s := emptySite(t, kafka, "clock")
	s.serve().awaitReady()
	s.trusted("right")
	mistake := s.records(events(recordBy("wrong", "corrected")))[0]
	mistake.Timestamp = time.Now().Add(50 * time.Minute) // Kafka refuses more than an hour
	check(t, s.producer.ProduceSync(t.Context(), mistake).FirstErr())
	s.wait()
	s.send(events(recordBy("right", "corrected")))
	s.verify()
}

func testCappedMessages(t *testing.T, kafka broker) {
	s := emptySite(t, kafka, "capped")
	large := func(id string, fields int) *schemas.Record {
		noise := func() (text string) { // since the broker measures what is left after compression
			for range 30 {
				text += fmt.Sprintf("%016x", s.dice.Uint64())
			}
			return text
		}
		record := recordBy("dr-1", id)
		for range fields {
			record.Fields = append(record.Fields, schemas.Field{Name: noise(), Display: noise()})
		}
		return record
	}
	var lines []byte
	for _, record := range []*schemas.Record{large("fits", 7000), large("too-large", 9999), recordBy("dr-1", "small")} {
		line, err := schemas.AppendEvent(nil, record)
		check(t, err)
		lines = fmt.Appendf(lines, "%s\n", line)
	}
	publish := command(t, s.env(), binary, "publish", "-")
	publish.cmd.Stdin = bytes.NewReader(lines)
	publish.start().wantExit(3, "max.message.bytes of the topic capped.records")

	s.serve()
	s.wait()
	if first := s.read().first; len(first) != 2 || first["fits"] == "" || first["small"] == "" {
		t.Errorf("the verdicts are %v", first)
	}
	s.createToken()
	s.wantShape(3, 2, 8<<20, append(schemas.Topics(), schemas.Topic{Name: "ledger"})...)
}

func testRefusedTopics(t *testing.T, kafka broker) {
	const words = "nothing is kept for ever here"
	for namespace, code := range map[string]string{"violation": "POLICY_VIOLATION", "invalid": "INVALID_CONFIG"} {
		s := emptySite(t, kafka, namespace)
		s.serve().wantExit(1, code, words)
		s.credence("publish", "-").wantExit(1, code, words)
		s.credence("token", "list").wantExit(1, code, words)
	}
}

// testBrokerLost kills a broker under a busy worker, and brings it back without
// its copy of a ledger that had no other.
func testBrokerLost(t *testing.T, kafka broker) {
	fragile := emptySite(t, kafka, "fragile")
	fragile.credence("token", "create", "--role=officer", "--replication=1").wantExit(0)
	details, err := fragile.admin.ListTopics(t.Context(), fragile.topic("ledger"))
	check(t, err)
	id := details[fragile.topic("ledger")].Partitions[0].Leader
	lost := kafka.cluster.Broker(id)
	api := fragile.serve()
	secret := fragile.createToken()
	api.awaitAccepted(secret, "/v1/me")

	s := newSite(t, kafka)
	s.busy(s.serve())
	lost.Kill()
	eventually(t, "the broker to be missed", func() error {
		brokers, err := kadm.NewClient(s.client()).ListBrokers(t.Context())
		return errors.Join(err, unless(len(brokers) == 2 && !slices.Contains(brokers.NodeIDs(), id), "it is listed"))
	})
	late := emptySite(t, kafka, "late")
	late.createToken()
	late.wantShape(3, 2, 17<<20, schemas.Topic{Name: "ledger"})
	s.ask()
	s.feed(1000)
	s.verify()

	wantLostTokenRefused(fragile, lost, api, secret)
}
