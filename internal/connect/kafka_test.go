package connect_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/schemas"
)

func TestBadKafkaSettings(t *testing.T) {
	type kafka = connect.Kafka
	for _, test := range []struct {
		want   string
		change func(*kafka)
	}{
		{"set --brokers", func(k *kafka) { k.Brokers = nil }},
		{"entry 2", func(k *kafka) { k.Brokers = []string{"localhost:9092", "localhost"} }},
		{"entry 1", func(k *kafka) { k.Brokers = []string{"kafka://localhost:9092"} }},
		{"entry 1", func(k *kafka) { k.Brokers = []string{marked + "@localhost:9092"} }},
		{"entry 1", func(k *kafka) { k.Brokers = []string{"localhost:99999"} }},
		{"--namespace", func(k *kafka) { k.Namespace = "" }},
		{"--namespace", func(k *kafka) { k.Namespace = "a.b" }},
		{"--namespace", func(k *kafka) { k.Namespace = "a}b" }},
		{"--namespace", func(k *kafka) { k.Namespace = "a*" }},
		{"--namespace", func(k *kafka) { k.Namespace = strings.Repeat("a", 65) }},
		{"--partitions", func(k *kafka) { k.Partitions = -1 }},
		{"--replication", func(k *kafka) { k.Replication = -1 }},
		{"read --tls.ca", func(k *kafka) { k.TLS.CA = t.TempDir() }},
		{"no PEM certificate", func(k *kafka) { k.TLS.CA = writeFile(t, marked) }},
		{"both --tls.cert and --tls.key", func(k *kafka) { k.TLS.Cert = "cert.pem" }},
		{"load --tls.cert", func(k *kafka) { k.TLS = connect.TLS{Cert: writeFile(t, marked), Key: writeFile(t, marked)} }},
		{"SASL needs --user", func(k *kafka) { k.SASL.Password = marked }},
		{"SASL needs --user", func(k *kafka) { k.SASL.User = "app" }},
		{"--sasl.mechanism", func(k *kafka) { k.SASL = connect.SASL{Mechanism: "GSSAPI", User: "app", Password: marked} }},
		{"SCRAM forbids", func(k *kafka) { k.SASL = connect.SASL{User: "app", Password: marked + "\x07"} }},
	} {
		settings := kafka{Brokers: []string{"localhost:9092", "[::1]:9092"}, Namespace: "ward_7-b"}
		if _, err := settings.Franz(); err != nil {
			t.Fatal(err)
		}
		test.change(&settings)
		_, err := settings.Franz()
		wantError(t, err, test.want)
		_, err = settings.Transport()
		wantError(t, err, test.want)
	}
}

func fakeKafka(t *testing.T, opts ...kfake.Opt) (*kfake.Cluster, connect.Kafka) {
	t.Helper()
	cluster, err := kfake.NewCluster(opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster, connect.Kafka{Brokers: cluster.ListenAddrs(), Namespace: "ns"}
}

func franzClient(t *testing.T, settings connect.Kafka) *kgo.Client {
	t.Helper()
	opts, err := settings.Franz()
	if err != nil {
		t.Fatal(err)
	}
	client, err := kgo.NewClient(opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

// testEnsureTopics has several callers race, and checks what they made.
func testEnsureTopics(t *testing.T, settings connect.Kafka) {
	var racers sync.WaitGroup
	for range 4 {
		racers.Go(func() {
			if err := settings.EnsureTopics(t.Context(), schemas.Topics()...); err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()

	admin := kadm.NewClient(franzClient(t, settings))
	for name, want := range map[string]map[string]string{
		"experiences":  {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1", "max.message.bytes": "17825792", "message.timestamp.type": "LogAppendTime"},
		"reputation":   {"cleanup.policy": "compact"},
		"dead-letters": {"cleanup.policy": "delete", "retention.ms": "2592000000"},
	} {
		topic := settings.Namespace + "." + name
		details, err := admin.ListTopics(t.Context(), topic)
		if got := len(details[topic].Partitions); err != nil || got != 6 {
			t.Errorf("%s has %d partitions (error %v), want 6", topic, got, err)
		}
		described, err := admin.DescribeTopicConfigs(t.Context(), topic)
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]string{}
		for _, config := range described[0].Configs {
			got[config.Key] = config.MaybeValue()
		}
		for key, value := range want {
			if got[key] != value {
				t.Errorf("%s has %s=%s, want %s", topic, key, got[key], value)
			}
		}
	}
}

func TestEnsureTopics(t *testing.T) {
	_, settings := fakeKafka(t, kfake.AllowAutoTopicCreation())
	testEnsureTopics(t, settings)
}

func TestEnsureTopicsCreatesNothingThatExists(t *testing.T) {
	cluster, settings := fakeKafka(t, kfake.SeedTopics(1, "ns.dead-letters"))
	cluster.ControlKey(kmsg.CreateTopics.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		t.Error("asked to create a topic, which takes a right that workers may lack")
		return nil, nil, false
	})
	if err := settings.EnsureTopics(t.Context(), schemas.DeadLetterTopic()); err != nil {
		t.Error(err)
	}
}

func TestEnsureTopicsNamesTheRemedy(t *testing.T) {
	_, settings := fakeKafka(t, kfake.NumBrokers(1))
	settings.Replication = 3
	wantError(t, settings.EnsureTopics(t.Context(), schemas.DeadLetterTopic()), "set --replication")
}
